"""The contracts between a Gaussian solver and its callers."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np

from trendodds._typing import FloatArray, IntArray, Parameters

type Matrix = Sequence[Sequence[FloatArray | float]]  # rows of entries; the entries broadcast against each other

RECENT_ROW_COUNT = 12
TIMES_PER_BLOCK = 48  # that are simulated together


class CovarianceFunction(Protocol):
    """A zero-mean Gaussian process, as the dense solver sees it. `LatentTerm` documents the method."""

    def compute_covariance(self, s: FloatArray, t: FloatArray, theta: Parameters) -> FloatArray:
        """Evaluate the covariance between two times."""


class StateSpaceForm(Protocol):
    """A Gauss-Markov process, as the Kalman solver sees it. `StateSpaceTerm` documents the methods."""

    def compute_transition(self, time_step: FloatArray, theta: Parameters) -> Matrix:
        """Compute the transition matrix of a time step."""

    def compute_process_covariance(self, time_step: FloatArray, theta: Parameters) -> Matrix:
        """Compute the covariance gained over a time step."""

    def compute_initial_covariance(self, theta: Parameters) -> Matrix:
        """Compute the covariance at the first observation."""


class DistinctSteps(NamedTuple):
    """The distinct time steps of a grid. The first row has the index `len(lengths)`, which is the initial state."""

    lengths: FloatArray
    indices: IntArray  # (row_count,): the step that precedes each row


class ErrorBlock(NamedTuple):
    """Samples of the errors in some rows. Reordering the particles of `state` in place resamples the later blocks."""

    rows: slice
    errors: FloatArray  # (particle_count, row_count, draw_count)
    state: FloatArray  # (particle_count, state_count, draw_count)


@dataclass(frozen=True, eq=False)
class ObservationGrid:
    """Sorted observation times, the variances of their error bars, and their series, each of shape (row_count,)."""

    time: FloatArray
    measurement_variance: FloatArray
    groups: IntArray

    @cached_property
    def steps(self) -> DistinctSteps:
        """The distinct time steps, whose system matrices are computed once each."""
        lengths, indices = np.unique(quantize_time_steps(np.diff(self.time)), return_inverse=True)
        return DistinctSteps(lengths, np.append(len(lengths), indices))

    @cached_property
    def future_measurement_variances(self) -> tuple[float, ...]:
        """For each group, the variance assumed for future error bars: the median of the most recent ones."""
        variances = (self.measurement_variance[self.groups == group] for group in range(self.groups.max() + 1))
        return tuple(float(np.median(each[-RECENT_ROW_COUNT:])) for each in variances)


def count_groups_per_block(time_groups: Sequence[FloatArray], draw_count: int) -> int:
    """Count the groups of times that are simulated together. Few draws get longer blocks, for less overhead."""
    return max(TIMES_PER_BLOCK * max(256 // draw_count, 1) // len(time_groups[-1]), 1)


def quantize_time_steps(time_steps: FloatArray) -> FloatArray:
    """Round to 30 significant bits, so that steps which differ only by rounding error become equal."""
    mantissa, exponent = np.frexp(time_steps)
    return np.ldexp(np.round(mantissa * 2**30), exponent - 30)


class GaussianSolver[Process](ABC):
    """Operations on the sum of latent Gaussian processes, white noise and error bars, for a batch of draws.

    Parameters
    ----------
    processes : sequence of (process, Parameters)
        Each latent process with the draws of its parameters.
    white_variance : ndarray of shape (draw_count,)
        Variance of the white noise.
    grid : ObservationGrid
        The observation times and error bars.
    """

    def __init__(
        self, processes: Sequence[tuple[Process, Parameters]], white_variance: FloatArray, grid: ObservationGrid
    ) -> None:
        self.processes, self.white_variance, self.grid = processes, white_variance, grid
        self.draw_count = len(white_variance)
        self.pseudo_variances: FloatArray | None = None

    def with_pseudo_variances(self, variances: FloatArray) -> Self:
        """Return a copy whose observations have further errors, with variances of shape (row_count, draw_count)."""
        solver = copy.copy(self)
        solver.pseudo_variances = variances
        return solver

    def compute_gram_matrix(
        self, shared_columns: FloatArray, varying_columns: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Compute Xᵀ·C⁻¹·X for a design matrix X and the noise covariance C.

        Parameters
        ----------
        shared_columns : ndarray of shape (row_count, shared_count)
            The first columns of X, which are equal for all draws.
        varying_columns : ndarray of shape (varying_count, row_count, draw_count)
            The other columns of X.

        Returns
        -------
        gram_matrix : ndarray of shape (column_count, column_count, draw_count)
            Only the lower triangle is defined.
        log_normalizer : ndarray of shape (draw_count,)
            The log of the normal density's constant, −½·log det(2π·C).
        """
        gram_matrix, log_determinant = self._compute_gram_matrix(shared_columns, varying_columns)
        log_normalizer = -(log_determinant + len(self.grid.time) * np.log(2 * np.pi)) / 2
        # A column that overflows has zero likelihood. A NaN is an error in the model, and is passed on.
        if not (is_finite := np.isfinite(gram_matrix.trace() + log_determinant)).all():
            overflowed = np.flatnonzero(~is_finite)
            overflowed = overflowed[~np.isnan(varying_columns[..., overflowed]).any(axis=(0, 1))]
            gram_matrix[..., overflowed], log_normalizer[overflowed] = 0.0, -np.inf
        return gram_matrix, log_normalizer

    def compute_log_density(self, residuals: FloatArray) -> FloatArray:
        """Compute the joint log density of residuals of shape (row_count, draw_count), for each draw."""
        gram_matrix, log_normalizer = self.compute_gram_matrix(np.empty((len(residuals), 0)), residuals[None])
        return log_normalizer - gram_matrix[0, 0] / 2

    @abstractmethod
    def _compute_gram_matrix(
        self, shared_columns: FloatArray, varying_columns: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the Gram matrix and log det C."""

    @abstractmethod
    def solve(self, residuals: FloatArray) -> FloatArray:
        """Compute C⁻¹·residuals. Both arrays have the shape (row_count, draw_count)."""

    @abstractmethod
    def compute_precisions(self) -> FloatArray:
        """Compute the diagonal of C⁻¹, with the shape (row_count, draw_count)."""

    @abstractmethod
    def compute_innovation_sds(self) -> FloatArray:
        """Compute the standard deviation of each one-step prediction, with the shape (row_count, draw_count)."""

    @abstractmethod
    def sample_pseudo_errors(
        self, residuals: FloatArray, particle_count: int, rng: np.random.Generator
    ) -> Iterator[ErrorBlock]:
        """Sample the errors of `with_pseudo_variances`, conditional on the residuals, in blocks that cover all rows."""

    @abstractmethod
    def compute_innovations(self, residuals: FloatArray) -> FloatArray:
        """Standardize each one-step prediction error. Both arrays have the shape (row_count, draw_count)."""

    @abstractmethod
    def sample_noise(self, rng: np.random.Generator) -> FloatArray:
        """Sample unconditional noise at the observation times, with the shape (row_count, draw_count)."""

    @abstractmethod
    def sample_forecast(
        self, residuals: FloatArray, time_groups: Sequence[FloatArray], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        """Sample future noise, conditional on the residuals.

        Parameters
        ----------
        residuals : ndarray of shape (row_count, draw_count)
            Observations minus the mean function, on the transformed scale.
        time_groups : sequence of ndarray
            Ascending groups of times after the last observation.
        rng : numpy.random.Generator
            Source of the draws.

        Yields
        ------
        ndarray of shape (draw_count,)
            The mean of the noise over each group in turn.
        """

    @abstractmethod
    def sample_components(
        self, process_indices: Sequence[int], residuals: FloatArray, times: FloatArray, rng: np.random.Generator
    ) -> FloatArray:
        """Sample a sum of latent processes from their smoothing distribution.

        Parameters
        ----------
        process_indices : sequence of int
            The processes to include in the sum.
        residuals : ndarray of shape (row_count, draw_count)
            Observations minus the mean function, on the transformed scale.
        times : ndarray of shape (time_count,)
            Evaluation times, inside or after the observed range.
        rng : numpy.random.Generator
            Source of the draws.

        Returns
        -------
        ndarray of shape (time_count, draw_count)
            One conditional sample for each parameter draw.
        """
