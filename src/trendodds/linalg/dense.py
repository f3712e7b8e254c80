"""Gaussian noise through its full covariance matrix, for processes with no state-space form."""

from collections.abc import Iterator, Sequence
from typing import override

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from trendodds._typing import FloatArray, IntArray
from trendodds.errors import InputError
from trendodds.linalg.solver import CovarianceFunction, ErrorBlock, GaussianSolver

MAX_OBSERVATIONS = 1000  # the cost of one likelihood is cubic in this
MAX_FORECAST_TIMES = 4000
RELATIVE_JITTER = 1e-11  # of the largest variance, because rounding can make a smooth kernel indefinite
ERROR_JITTER = 1e-8


class DenseSolver(GaussianSolver[CovarianceFunction]):
    """The solver for any covariance function, in cubic time."""

    @override
    def _compute_gram_matrix(
        self, shared_columns: FloatArray, varying_columns: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        column_count = shared_columns.shape[1] + len(varying_columns)
        gram_matrix = np.empty((column_count, column_count, self.draw_count))
        log_determinant = np.empty(self.draw_count)
        for draws, factor in self._iterate_factors():
            log_determinant[draws] = 2 * np.log(factor.diagonal()).sum()
            for draw in draws:
                design = np.hstack([shared_columns, varying_columns[..., draw].T])
                whitened = solve_triangular(factor, design, lower=True, check_finite=False)
                gram_matrix[..., draw] = whitened.T @ whitened
        return gram_matrix, log_determinant

    @override
    def solve(self, residuals: FloatArray) -> FloatArray:
        solution = np.empty_like(residuals)
        for draws, factor in self._iterate_factors():
            solution[:, draws] = cho_solve((factor, True), residuals[:, draws], check_finite=False)
        return solution

    @override
    def compute_precisions(self) -> FloatArray:
        precisions = np.empty((len(self.grid.time), self.draw_count))
        for draws, factor in self._iterate_factors():
            precisions[:, draws] = cho_solve((factor, True), np.eye(len(factor))).diagonal()[:, None]
        return precisions

    @override
    def compute_innovation_sds(self) -> FloatArray:
        sds = np.empty((len(self.grid.time), self.draw_count))
        for draws, factor in self._iterate_factors():
            sds[:, draws] = factor.diagonal()[:, None]
        return sds

    @override
    def sample_pseudo_errors(
        self, residuals: FloatArray, particle_count: int, rng: np.random.Generator
    ) -> Iterator[ErrorBlock]:
        assert self.pseudo_variances is not None
        errors = rng.standard_normal((particle_count, *residuals.shape))
        for (draw,), factor in self._iterate_factors():
            sds = np.sqrt(self.pseudo_variances[:, draw])
            gain = sds[:, None] * cho_solve((factor, True), np.diag(sds))  # in units of those sds
            square_root = cholesky((1 + ERROR_JITTER) * np.eye(len(sds)) - gain, check_finite=False)
            errors[..., draw] = sds * (gain @ (residuals[:, draw] / sds) + errors[..., draw] @ square_root)
        yield ErrorBlock(slice(None), errors, np.empty((particle_count, 0, self.draw_count)))

    @override
    def compute_innovations(self, residuals: FloatArray) -> FloatArray:
        innovations = np.empty_like(residuals)
        for draws, factor in self._iterate_factors():
            innovations[:, draws] = solve_triangular(factor, residuals[:, draws], lower=True)
        return innovations

    @override
    def sample_noise(self, rng: np.random.Generator) -> FloatArray:
        noise = rng.standard_normal((len(self.grid.time), self.draw_count))
        for draws, factor in self._iterate_factors():
            noise[:, draws] = factor @ noise[:, draws]
        return noise

    @override
    def sample_forecast(
        self, residuals: FloatArray, time_groups: Sequence[FloatArray], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        group_sizes, all_indices = np.array([len(times) for times in time_groups]), range(len(self.processes))
        means = self._sample_group_means(all_indices, residuals, np.concatenate(time_groups), group_sizes, rng)
        white_sd = np.sqrt((self.white_variance + self.grid.future_measurement_variances[0]) / group_sizes[:, None])
        yield from means + white_sd * rng.standard_normal(means.shape)

    @override
    def sample_components(
        self, process_indices: Sequence[int], residuals: FloatArray, times: FloatArray, rng: np.random.Generator
    ) -> FloatArray:
        return self._sample_group_means(process_indices, residuals, times, np.ones(len(times), dtype=int), rng)

    def _sample_group_means(
        self,
        process_indices: Sequence[int],
        residuals: FloatArray,
        times: FloatArray,
        group_sizes: IntArray,
        rng: np.random.Generator,
    ) -> FloatArray:
        """Sample the mean of a sum of processes over consecutive groups of `times`, conditional on the residuals."""
        if len(times) > MAX_FORECAST_TIMES:
            raise InputError(
                f"This forecast needs {len(times):,} times, and a process with a dense covariance allows "
                f"{MAX_FORECAST_TIMES:,}. Shorten `horizon`, or use Matern(2.5), which has no limit.",
                "limit_exceeded",
            )

        def average_rows(matrix: FloatArray) -> FloatArray:
            return np.add.reduceat(matrix, np.cumsum(group_sizes) - group_sizes) / group_sizes[:, None]

        samples = rng.standard_normal((len(group_sizes), self.draw_count))
        for draws, factor in self._iterate_factors():
            prior = average_rows(average_rows(self._compute_covariance(process_indices, times, times, draws[0])).T)
            cross = average_rows(self._compute_covariance(process_indices, times, self.grid.time, draws[0]))
            gain = cho_solve((factor, True), cross.T).T
            eigenvalues, eigenvectors = np.linalg.eigh(prior - gain @ cross.T)
            square_root = eigenvectors * np.sqrt(eigenvalues.clip(0))
            samples[:, draws] = gain @ residuals[:, draws] + square_root @ samples[:, draws]
        return samples

    def _compute_covariance(
        self, process_indices: Sequence[int], s: FloatArray, t: FloatArray, draw: int
    ) -> FloatArray:
        start, covariance = self.grid.time[0], np.zeros((len(s), len(t)))
        for process, theta in (self.processes[index] for index in process_indices):
            one_draw = {name: values[draw % len(values)] for name, values in theta.items()}
            covariance += process.compute_covariance(s[:, None] - start, t - start, one_draw)
        return covariance

    def _iterate_factors(self) -> Iterator[tuple[IntArray, FloatArray]]:
        """Yield each set of draws with equal noise parameters, and the Cholesky factor of their covariance."""
        parameters = [self.white_variance, *(values for _, theta in self.processes for values in theta.values())]
        if self.pseudo_variances is not None:
            parameters.append(np.arange(self.draw_count, dtype=float))
        _, set_indices = np.unique(np.broadcast_arrays(*parameters), axis=1, return_inverse=True)
        time = self.grid.time
        for set_index in range(set_indices.max() + 1):
            draws = np.flatnonzero(set_indices == set_index)
            covariance = self._compute_covariance(range(len(self.processes)), time, time, draws[0])
            jitter = RELATIVE_JITTER * covariance.diagonal().max()
            covariance.flat[:: len(time) + 1] += self.white_variance[draws[0]] + self.grid.measurement_variance + jitter
            if self.pseudo_variances is not None:
                covariance.flat[:: len(time) + 1] += self.pseudo_variances[:, draws[0]]
            yield draws, cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
