"""Gauss-Markov noise in linear time: filtering, forecasting and simulation smoothing."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import batched, groupby, islice, pairwise
from typing import NamedTuple, override

import numpy as np

from trendodds._typing import FloatArray, IntArray, Parameters
from trendodds.linalg._compiled.filter import FilterResult, run_kalman_filter
from trendodds.linalg._compiled.smoother import propagate_state, smooth_innovations, smooth_states, smooth_variances
from trendodds.linalg.batched import compute_cholesky, multiply_matrices, sample_normal
from trendodds.linalg.solver import (
    TIMES_PER_BLOCK,
    ErrorBlock,
    GaussianSolver,
    ObservationGrid,
    StateSpaceForm,
    count_groups_per_block,
    quantize_time_steps,
)
from trendodds.linalg.state_space import GroupLayout, PackedMatrices, StateSpaceSystem

CACHED_STEP_COUNT = 32
ROWS_PER_ERROR_BLOCK = 32


class AugmentedTransition(NamedTuple):
    """A Gaussian map from a state to a later state, augmented by each group's mean observation in between."""

    matrix: FloatArray  # (state_count + group_count, state_count, draw_count)
    noise_factor: FloatArray  # square in the first axis of `matrix`: Cholesky factor of the covariance

    def sample_steps(
        self, state: FloatArray, count: int, rng: np.random.Generator, variance_factors: FloatArray | None = None
    ) -> FloatArray:
        """Advance `state` in place `count` times. Return each later state, followed by the means of the groups."""
        samples = rng.standard_normal((count, *self.noise_factor.shape[1:]))
        if variance_factors is not None:
            samples *= np.sqrt(variance_factors)[:, None]
        propagate_state(self.matrix, self.noise_factor, samples, state)
        return samples


class FilterTrace(NamedTuple):
    """The system and the output of the filter, as the first arguments of the smoothers."""

    entries: IntArray
    observed_indices: IntArray
    groups: IntArray
    step_indices: IntArray
    transitions: FloatArray
    scaled_gains: FloatArray
    inverse_sds: FloatArray
    innovations: FloatArray

    def select_rows(self, rows: slice) -> FilterTrace:
        """Return the trace of some consecutive rows."""
        names = "groups", "step_indices", "scaled_gains", "inverse_sds", "innovations"
        return self._replace(**{name: getattr(self, name)[rows] for name in names})


class KalmanSolver(GaussianSolver[StateSpaceForm]):
    """The solver for processes with a state-space form.

    Parameters
    ----------
    processes, white_variance, grid
        As in `GaussianSolver`.
    layout : GroupLayout
        Which series observes which process.
    variance_factors : ndarray of shape (row_count, draw_count), optional
        Multiplies the white variance at each row, and the process noise since the previous row. The last is 1.
    """

    def __init__(
        self,
        processes: Sequence[tuple[StateSpaceForm, Parameters]],
        white_variance: FloatArray,
        grid: ObservationGrid,
        layout: GroupLayout,
        variance_factors: FloatArray | None = None,
    ) -> None:
        super().__init__(processes, white_variance, grid)
        self.layout, self.variance_factors = layout, variance_factors
        self.system = StateSpaceSystem(processes, self.draw_count, layout)

    @override
    def _compute_gram_matrix(
        self, shared_columns: FloatArray, varying_columns: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        result = self._run_filter(shared_columns, varying_columns)
        return result.gram_matrix, result.log_determinant

    @override
    def solve(self, residuals: FloatArray) -> FloatArray:
        empty, state = np.empty((0, 0, 0)), np.zeros((1, self.system.state_count, self.draw_count))
        return smooth_innovations(*self._trace_filter(residuals), empty, empty, state)[0]

    @override
    def compute_precisions(self) -> FloatArray:
        zeros = np.zeros((len(self.grid.time), self.draw_count))
        return smooth_variances(*self._trace_filter(zeros)[:-1], zeros)[0]

    @override
    def compute_innovation_sds(self) -> FloatArray:
        return 1 / self._trace_filter(np.zeros((len(self.grid.time), self.draw_count))).inverse_sds

    @override
    def sample_pseudo_errors(
        self, residuals: FloatArray, particle_count: int, rng: np.random.Generator
    ) -> Iterator[ErrorBlock]:
        assert self.pseudo_variances is not None
        trace = self._trace_filter(residuals)
        _, variances, noise_gains = smooth_variances(*trace[:-1], self.pseudo_variances)
        state = np.zeros((particle_count, self.system.state_count, self.draw_count))
        for end in range(len(residuals), 0, -ROWS_PER_ERROR_BLOCK):
            rows = slice(max(end - ROWS_PER_ERROR_BLOCK, 0), end)
            noise = np.sqrt(variances[rows]) * rng.standard_normal((particle_count, *variances[rows].shape))
            smoothed = smooth_innovations(*trace.select_rows(rows), noise_gains[rows], noise, state)
            yield ErrorBlock(rows, self.pseudo_variances[rows] * smoothed + noise, state)

    @override
    def compute_innovations(self, residuals: FloatArray) -> FloatArray:
        return self._filter_residuals(residuals, with_trace=True).standardized_innovations

    @override
    def sample_noise(self, rng: np.random.Generator) -> FloatArray:
        noise, _ = self._sample_prior(self.grid, np.zeros(self.system.state_count), rng)
        return noise + self._sample_measurement_errors(rng)

    @override
    def sample_forecast(
        self, residuals: FloatArray, time_groups: Sequence[FloatArray], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        filtered = self._filter_residuals(residuals)
        state = filtered.state_mean[:, 0] + sample_normal(compute_cholesky(filtered.state_covariance), rng)
        compose_transitions = lru_cache(CACHED_STEP_COUNT)(self._compose_transitions)
        previous_time, measurement_variances = self.grid.time[-1], self.grid.future_measurement_variances
        # One series of a joint model may end before the others.
        past_groups = [times for times in time_groups if times[-1] <= previous_time]
        if past_groups:
            yield from self._sample_past_means(residuals, past_groups, rng.spawn(1)[0])
        if not (time_groups := time_groups[len(past_groups) :]):
            return
        times = np.maximum(np.concatenate(time_groups), previous_time)
        time_steps = iter(quantize_time_steps(np.diff(times, prepend=previous_time)).tolist())
        steps_by_group = [tuple(islice(time_steps, len(each))) for each in time_groups]
        for block in batched(steps_by_group, count_groups_per_block(time_groups, self.draw_count), strict=False):
            samples = [
                compose_transitions(steps, measurement_variances).sample_steps(state, len(list(run)), rng)
                for steps, run in groupby(block)
            ]
            yield from self.layout.weights @ np.concatenate(samples)[:, len(state) :]

    @override
    def sample_components(
        self, process_indices: Sequence[int], residuals: FloatArray, times: FloatArray, rng: np.random.Generator
    ) -> FloatArray:
        # The simulation smoother of Durbin and Koopman: a prior sample plus the smoothed difference from the data.
        is_selected = np.isin(range(self.system.state_count), self.system.first_states[list(process_indices)])
        state_weights = is_selected * (self.layout.weights @ self.system.loadings)
        times = np.maximum(times, self.grid.time[0])
        # The requested times join the grid as observations of infinite variance.
        extra_times = np.setdiff1d(times, self.grid.time)
        all_times = np.append(self.grid.time, extra_times)
        all_variances = np.append(self.grid.measurement_variance, np.full(len(extra_times), np.inf))
        order = np.argsort(all_times, kind="stable")
        merged = ObservationGrid(
            all_times[order], all_variances[order], np.pad(self.grid.groups, (0, len(extra_times)))[order]
        )
        observed_rows = np.argsort(order)[: len(residuals)]
        difference, prior_sample = self._sample_prior(merged, state_weights, rng)
        difference[observed_rows] = residuals - self._sample_measurement_errors(rng) - difference[observed_rows]
        sample = prior_sample + self._compute_smoothed_sum(merged, difference, state_weights)
        return sample[np.searchsorted(merged.time, times)]

    def _sample_past_means(
        self, residuals: FloatArray, time_groups: Sequence[FloatArray], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        """Sample the mean of new observations in each group of times within the observed range."""
        latent = self.sample_components(range(len(self.processes)), residuals, np.concatenate(time_groups), rng)
        variance = self.layout.weights**2 @ self._compute_white_variances(self.grid.future_measurement_variances)
        for part in np.split(latent, np.cumsum(list(map(len, time_groups)))[:-1]):
            yield part.mean(axis=0) + np.sqrt(variance / len(part)) * rng.standard_normal(self.draw_count)

    def _compute_white_variances(self, measurement_variances: tuple[float, ...]) -> FloatArray:
        return np.outer(self.layout.white_factors, self.white_variance) + np.array(measurement_variances)[:, None]

    @cached_property
    def _packed_matrices(self) -> PackedMatrices:
        return self.system.pack_matrices(self.grid.steps.lengths)

    def _build_matrices(self, time_step: float | None) -> tuple[FloatArray, FloatArray]:
        """Build the transition and the process covariance of a time step, or of the initial state for None."""
        lengths = self.grid.steps.lengths
        if time_step is None:
            return self.system.unpack_matrices(self._packed_matrices, len(lengths))
        if (index := int(lengths.searchsorted(time_step))) < len(lengths) and lengths[index] == time_step:
            return self.system.unpack_matrices(self._packed_matrices, index)
        return self.system.unpack_matrices(self.system.pack_matrices(np.array([time_step])), 0)

    def _trace_filter(self, residuals: FloatArray) -> FilterTrace:
        filtered, packed = self._filter_residuals(residuals, with_trace=True), self._packed_matrices
        arrays = filtered.scaled_gains, filtered.inverse_innovation_sds, filtered.standardized_innovations
        indices = self.system.observed_state_indices, self.grid.groups, self.grid.steps.indices
        return FilterTrace(packed.entries, *indices, packed.transitions, *map(np.ascontiguousarray, arrays))

    def _run_filter(
        self, shared_columns: FloatArray, varying_columns: FloatArray, with_trace: bool = False
    ) -> FilterResult:
        packed, grid = self._packed_matrices, self.grid
        return run_kalman_filter(
            transition_entries=packed.entries,
            observed_state_indices=self.system.observed_state_indices,
            groups=grid.groups,
            step_indices=grid.steps.indices,
            white_factors=self.layout.white_factors,
            measurement_variance=grid.measurement_variance,
            shared_columns=shared_columns,
            varying_columns=varying_columns,
            white_variance=self.white_variance,
            variance_factors=self.variance_factors,
            pseudo_variances=self.pseudo_variances,
            transitions=packed.transitions,
            process_covariances=packed.process_covariances,
            with_trace=with_trace,
        )

    def _get_variance_factors(self, grid: ObservationGrid) -> FloatArray | None:
        """Return the factors on any grid. A time between observations has the factor of the next one."""
        if self.variance_factors is None or grid is self.grid:
            return self.variance_factors
        return self.variance_factors.take(np.searchsorted(self.grid.time, grid.time), axis=0, mode="clip")

    def _filter_residuals(self, residuals: FloatArray, with_trace: bool = False) -> FilterResult:
        return self._run_filter(np.empty((len(residuals), 0)), residuals[None], with_trace)

    def _sample_measurement_errors(self, rng: np.random.Generator) -> FloatArray:
        sds = np.sqrt(self.grid.measurement_variance)
        return sds[:, None] * rng.standard_normal((len(sds), self.draw_count))

    def _compose_transitions(
        self, time_steps: tuple[float | None, ...], measurement_variances: tuple[float, ...]
    ) -> AugmentedTransition:
        """Combine consecutive steps into one, so that the mean of their observations costs one draw."""
        state_count, loadings = self.system.state_count, self.system.loadings
        size = state_count + len(loadings)
        augment, mean_rows = np.vstack([np.eye(state_count), loadings / len(time_steps)]), np.arange(state_count, size)
        step_matrix = np.zeros((size, size, self.draw_count))
        step_matrix[mean_rows, mean_rows] = 1
        for index, time_step in enumerate(time_steps):
            if index == 0 or time_step != time_steps[index - 1]:
                transition, process_covariance = self._build_matrices(time_step)
                step_matrix[:, :state_count] = np.einsum("ij,jkb->ikb", augment, transition)
                step_covariance = augment @ np.einsum("ij,jkb->ikb", augment, process_covariance)
            if index == 0:
                matrix, covariance = step_matrix[:, :state_count].copy(), step_covariance.copy()
                continue
            matrix = multiply_matrices(step_matrix, matrix)
            covariance = multiply_matrices(multiply_matrices(step_matrix, covariance), step_matrix.swapaxes(0, 1))
            covariance += step_covariance
        covariance[mean_rows, mean_rows] += self._compute_white_variances(measurement_variances) / len(time_steps)
        return AugmentedTransition(np.ascontiguousarray(matrix), compute_cholesky(covariance))

    def _sample_prior(
        self, grid: ObservationGrid, state_weights: FloatArray, rng: np.random.Generator
    ) -> tuple[FloatArray, FloatArray]:
        """Sample the noise without measurement errors, and a weighted sum of the states."""
        compose_transitions = lru_cache(CACHED_STEP_COUNT)(self._compose_transitions)
        noise, state_sum = np.empty((2, len(grid.time), self.draw_count))
        state: FloatArray = np.zeros((self.system.state_count, self.draw_count))
        factors, indices, time_steps = (
            self._get_variance_factors(grid),
            grid.steps.indices,
            [*grid.steps.lengths.tolist(), None],
        )
        starts = np.union1d(np.flatnonzero(np.diff(indices)) + 1, range(0, len(indices), TIMES_PER_BLOCK)).tolist()
        for start, end in pairwise([*starts, len(indices)]):
            transition, rows = compose_transitions((time_steps[indices[start]],), (0.0,)), slice(start, end)
            samples = transition.sample_steps(state, end - start, rng, None if factors is None else factors[rows])
            noise[rows] = samples[range(end - start), len(state) + grid.groups[rows]]
            state_sum[rows] = state_weights @ samples[:, : len(state)]
        return noise, state_sum

    def _compute_smoothed_sum(
        self, grid: ObservationGrid, residuals: FloatArray, state_weights: FloatArray
    ) -> FloatArray:
        """Compute the mean of a weighted sum of the states given all residuals, by the fast state smoother."""
        merged = KalmanSolver(self.processes, self.white_variance, grid, self.layout, self._get_variance_factors(grid))
        packed, factors = merged._packed_matrices, merged.variance_factors
        return smooth_states(
            packed.entries,
            self.system.observed_state_indices,
            grid.groups,
            grid.steps.indices,
            packed.transitions,
            packed.process_covariances,
            np.empty((0, 0)) if factors is None else np.array(factors),
            merged.solve(residuals),
            state_weights,
        )
