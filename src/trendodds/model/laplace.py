"""The Laplace approximation of counts on a Gaussian process, and its importance weights.

Each count is replaced by a Gaussian pseudo-observation of the log rate, which has the same slope and curvature at the
posterior mode (Durbin and Koopman 1997). Every array has the shape (row_count, draw_count).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from trendodds._typing import FloatArray, Parameters
from trendodds.data.series import Series
from trendodds.linalg.elementwise import exponentiate
from trendodds.linalg.solver import GaussianSolver
from trendodds.terms.observation.counts import CountTerm

MAX_ITERATIONS = 12
MAX_STEP = 2.0  # of a log mean in one iteration, since Newton's method overshoots an exponential
TOLERANCE = 0.2  # χ² of the last step. The importance weights correct what is left.
LOG_MEAN_RANGE = (-15.0, 40.0)  # of the expansion points, which keeps the pseudo-observations finite
MAX_LOG_RATE = 1e3  # a mode beyond this has no likelihood, and its terms would cancel catastrophically


class PseudoObservations(NamedTuple):
    """Gaussian observations of the log rates, and the solver whose noise includes their errors."""

    values: FloatArray
    variances: FloatArray
    solver: GaussianSolver[Any]


@dataclass(frozen=True, eq=False)
class CountData:
    """Observed counts, and their distribution at a batch of parameter draws."""

    series: Series
    term: CountTerm
    theta: Parameters

    @cached_property
    def counts(self) -> FloatArray:
        """The counts, as a column."""
        return self.series.value[:, None]

    @cached_property
    def log_exposure(self) -> FloatArray:
        """The log of each exposure, as a column."""
        return np.zeros_like(self.counts) if self.series.exposure is None else np.log(self.series.exposure)[:, None]


class LaplaceApproximation:
    """Finds the mode of the log rates by Newton's method, for each draw independently of the others.

    Parameters
    ----------
    data : CountData
        The counts.
    solver : GaussianSolver
        The Gaussian noise of the log rates.
    start : ndarray of shape (row_count, 1)
        The first guess of the log rates.
    subtract_mean : callable
        Returns the residuals of pseudo-observations from the mean function, which it may fit to them.

    Attributes
    ----------
    pseudo : PseudoObservations
        Those of the last iteration.
    residuals, mode : ndarray
        Their residuals, and the posterior mean of the log rates under them.
    """

    def __init__(
        self,
        data: CountData,
        solver: GaussianSolver[Any],
        start: FloatArray,
        subtract_mean: Callable[[PseudoObservations], FloatArray],
    ) -> None:
        self.data = data
        log_mean = np.repeat(start + data.log_exposure, solver.draw_count, axis=1)
        for _ in range(MAX_ITERATIONS):
            slope, curvature = data.term.differentiate(data.counts, exponentiate(log_mean.copy()), data.theta)
            variances = 1 / curvature
            solver = solver.with_pseudo_variances(variances)
            self.pseudo = PseudoObservations(log_mean - data.log_exposure + slope * variances, variances, solver)
            self.residuals = subtract_mean(self.pseudo)
            self.mode = self.pseudo.values - variances * solver.solve(self.residuals)
            step = (self.mode + data.log_exposure).clip(*LOG_MEAN_RANGE) - log_mean
            step[np.isnan(step)] = 0.0
            is_moving = np.einsum("ij,ij,ij->j", step, step, curvature) > TOLERANCE
            if not is_moving.any():
                break
            log_mean += step.clip(-MAX_STEP, MAX_STEP) * is_moving

    @cached_property
    def _log_ratio_at_mode(self) -> FloatArray:
        return self._sum_log_ratios(self.mode, slice(None))

    def correct_log_density(self, gaussian_log_density: FloatArray) -> FloatArray:
        """Convert the log density of the pseudo-observations to the approximate log probability of the counts."""
        data = self.data
        constants = (
            data.term.compute_log_constant(data.counts, data.theta) + np.log(2 * np.pi * self.pseudo.variances) / 2
        )
        is_impossible = np.isneginf(gaussian_log_density) | (abs(self.mode).max(axis=0) > MAX_LOG_RATE)
        return np.where(is_impossible, -np.inf, gaussian_log_density + constants.sum(axis=0) + self._log_ratio_at_mode)

    def sample_log_rates(
        self, residuals: FloatArray, particle_count: int, rng: np.random.Generator
    ) -> tuple[FloatArray, FloatArray]:
        """Run a particle smoother whose proposal is this approximation.

        Parameters
        ----------
        residuals : ndarray of shape (row_count, draw_count)
            The pseudo-observations minus the mean function.
        particle_count : int
            Number of particles for each draw.
        rng : numpy.random.Generator
            Source of the draws.

        Returns
        -------
        log_rates : ndarray of shape (row_count, draw_count)
            One path for each draw.
        log_weights : ndarray of shape (draw_count,)
            The log of an unbiased estimate of the exact likelihood divided by the approximate one.
        """
        draws, log_weights, blocks = np.arange(residuals.shape[1]), -self._log_ratio_at_mode, []
        for rows, errors, state in self.pseudo.solver.sample_pseudo_errors(residuals, particle_count, rng):
            particles = self.pseudo.values[rows] - errors
            log_ratios = np.maximum(self._sum_log_ratios(particles, rows), -1e300)
            cumulative = np.exp(log_ratios - log_ratios.max(axis=0)).cumsum(axis=0)
            log_weights = log_weights + log_ratios.max(axis=0) + np.log(cumulative[-1] / particle_count)
            positions = (np.arange(particle_count)[:, None] + rng.random(len(draws))) / particle_count
            ancestors = (cumulative[:-1, None] < positions * cumulative[-1]).sum(axis=0)  # systematic resampling
            state[:] = np.take_along_axis(state, ancestors[:, None], axis=0)
            blocks.append((rows, particles, ancestors))
        log_rates, indices = np.empty_like(residuals), rng.integers(particle_count, size=len(draws))
        for rows, particles, ancestors in reversed(blocks):
            indices = ancestors[indices, draws]
            log_rates[rows] = particles[indices, :, draws].T
        return log_rates, log_weights

    def _sum_log_ratios(self, log_rates: FloatArray, rows: slice) -> FloatArray:
        """Sum the log mass of the counts minus the log density of the pseudo-observations, without constants."""
        data, pseudo = self.data, self.pseudo
        ratios = data.term.compute_log_kernel(data.counts[rows], log_rates + data.log_exposure[rows], data.theta)
        return (ratios + (pseudo.values[rows] - log_rates) ** 2 / (2 * pseudo.variances[rows])).sum(axis=-2)
