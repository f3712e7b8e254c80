"""The noise of a model at given parameter values, behind one interface."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from trendodds._typing import FloatArray, Parameters
from trendodds.data.joint import JointSeries
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.linalg.dense import DenseSolver
from trendodds.linalg.kalman import KalmanSolver
from trendodds.linalg.solver import GaussianSolver, ObservationGrid
from trendodds.linalg.state_space import GroupLayout
from trendodds.model.laplace import CountData, LaplaceApproximation
from trendodds.model.parameters import NamedTerm
from trendodds.terms.base import Term, count_draws
from trendodds.terms.latent.base import LatentTerm, StateSpaceTerm
from trendodds.terms.observation.base import GaussianTerm, Independent
from trendodds.terms.observation.counts import CountTerm
from trendodds.terms.transforms import Transform
from trendodds.terms.variance import VarianceTrend

type NoiseProcess = GaussianSolver[Any] | IndependentNoise | CountNoise

LATENT_PARTICLE_COUNT = 4


@dataclass(frozen=True, eq=False)
class Observations:
    """A series on the transformed scale, with the log Jacobian that converts its density to the data's unit.

    For a count model, `series` holds rough log rates, which only serve as the origin of residuals.
    """

    series: Series
    log_jacobian: float
    counts: Series | None = None

    @cached_property
    def grid(self) -> ObservationGrid:
        """The times and measurement variances."""
        error = self.series.error
        variance = np.zeros(len(self.series)) if error is None else error**2
        groups = (
            self.series.group_indices if isinstance(self.series, JointSeries) else np.zeros(len(variance), np.int64)
        )
        return ObservationGrid(self.series.time, variance, groups)


@dataclass(frozen=True, eq=False)
class IndependentNoise:
    """Gives an `Independent` term the methods of `GaussianSolver` that do not need a latent process."""

    term: Independent
    theta: Parameters
    observations: Observations
    draw_count: int

    def compute_log_density(self, residuals: FloatArray) -> FloatArray:
        """Compute the joint log density of the residuals, for each draw."""
        return self.term.log_density(self.observations.series, residuals, self.theta)

    def compute_innovations(self, residuals: FloatArray) -> FloatArray:
        """Standardize by the empirical standard deviation, since the distribution may have no variance."""
        return residuals / (residuals.mean(axis=1).std() or 1.0)

    def sample_noise(self, rng: np.random.Generator) -> FloatArray:
        """Sample noise at the observation times."""
        return self._simulate(self.observations.grid.measurement_variance, rng)

    def sample_forecast(
        self, residuals: FloatArray, time_groups: Sequence[FloatArray], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        """Sample the mean of the noise over each group of future times."""
        variance = self.observations.grid.future_measurement_variances[0]
        return (self._simulate(np.full(len(times), variance), rng).mean(axis=0) for times in time_groups)

    def _simulate(self, measurement_variance: FloatArray, rng: np.random.Generator) -> FloatArray:
        error = np.repeat(np.sqrt(measurement_variance)[:, None], self.draw_count, axis=1)
        return self.term.simulate(error, self.theta, rng)


@dataclass(frozen=True, eq=False)
class CountNoise:
    """Gives counts on Gaussian noise the methods of `GaussianSolver`. The noise is that of the log rates."""

    data: CountData
    solver: GaussianSolver[Any]
    observations: Observations

    @np.errstate(all="ignore")
    def compute_log_density(self, residuals: FloatArray) -> FloatArray:
        """Compute the log probability of the counts. With Gaussian noise, this is its Laplace approximation."""
        approximation = self.approximate(residuals)
        return approximation.correct_log_density(
            approximation.pseudo.solver.compute_log_density(approximation.residuals)
        )

    def compute_innovations(self, residuals: FloatArray) -> FloatArray:
        """Standardize the one-step prediction errors of the pseudo-observations."""
        approximation = self.approximate(residuals)
        return approximation.pseudo.solver.compute_innovations(approximation.residuals)

    def sample_noise(self, rng: np.random.Generator) -> FloatArray:
        """Sample the Gaussian noise at the observation times."""
        return self.solver.sample_noise(rng)

    def sample_past_noise(self, residuals: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Sample the Gaussian noise at the observation times, conditional on the counts."""
        approximation = self.approximate(residuals)
        log_rates, _ = approximation.sample_log_rates(approximation.residuals, LATENT_PARTICLE_COUNT, rng)
        return log_rates - approximation.pseudo.values + approximation.residuals

    def sample_forecast(
        self, residuals: FloatArray, time_groups: Sequence[FloatArray], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        """Continue the noise of `sample_past_noise`."""
        return self.solver.sample_forecast(residuals, time_groups, rng)

    def approximate(self, residuals: FloatArray) -> LaplaceApproximation:
        """Find the Laplace approximation, given the rough log rates minus the mean function."""
        rough_log_rates = self.observations.series.value[:, None]
        mean = rough_log_rates - residuals
        return LaplaceApproximation(self.data, self.solver, rough_log_rates, lambda pseudo: pseudo.values - mean)


@lru_cache(maxsize=4)  # every model of a comparison needs it several times
def transform_observations(series: Series, transform: Transform, uses_error_bars: bool) -> Observations:
    """Transform the values and the error bars. The message of an error continues the name of a model."""
    with np.errstate(all="ignore"):
        value, derivative = transform.apply_forward(series.value), transform.compute_derivative(series.value)
    if len(invalid := np.flatnonzero(~np.isfinite(value) | ~np.isfinite(derivative))):
        raise InputError(
            f"has the {transform.name} transform, but the value at {series.format_time(series.time[invalid[0]])} is "
            f"{series.value[invalid[0]]:g}. Use it only on values {transform.domain}, or choose another `transform`.",
            "unsuitable_data",
        )
    error = series.error * derivative if uses_error_bars and series.error is not None else None
    return Observations(replace(series, value=value, error=error), float(np.log(derivative).sum()))


def needs_dense_solver(terms: Sequence[Term]) -> bool:
    """Return whether a latent process lacks a state-space form."""
    return any(isinstance(term, LatentTerm) and not isinstance(term, StateSpaceTerm) for term in terms)


class NoiseStructure:
    """The noise terms of a model, sorted by their roles. It builds the noise at a batch of parameter draws."""

    def __init__(self, named_terms: Sequence[NamedTerm]) -> None:
        def select_terms(term_class: type) -> list[tuple[Any, NamedTerm]]:
            return [(named.term, named) for named in named_terms if isinstance(named.term, term_class)]

        self.independent, self.counts = select_terms(Independent), select_terms(CountTerm)
        self.latent, self.variance_trends = select_terms(LatentTerm), select_terms(VarianceTrend)
        self.is_dense, white = needs_dense_solver([term for term, _ in self.latent]), select_terms(GaussianTerm)
        # The white noises of the members of a joint model are multiples of the first one's.
        self.white = [(term, named) for term, named in white if not term.membership or term.membership.index == 0]
        members = [(term.membership.scale, term.membership.weight) for term, _ in white if term.membership]
        scales, weights = np.transpose(members or [(1.0, 1.0)])
        groups = tuple(term.membership.index if term.membership else -1 for term, _ in self.latent)
        self.layout = GroupLayout(groups, scales**2, weights)

    def build_process(self, observations: Observations, theta: Parameters) -> NoiseProcess:
        """Select the solver that suits the terms."""
        for term, named in self.independent:
            return IndependentNoise(term, named.select_parameters(theta), observations, count_draws(theta))
        solver = self.build_gaussian_solver(observations, theta)
        if observations.counts:
            return CountNoise(self.build_count_data(observations, theta), solver, observations)
        return solver

    def build_count_data(self, observations: Observations, theta: Parameters) -> CountData:
        """Pair the counts of a count model with their distribution."""
        assert observations.counts
        ((term, named),) = self.counts
        return CountData(observations.counts, term, named.select_parameters(theta))

    def build_gaussian_solver(self, observations: Observations, theta: Parameters) -> GaussianSolver[Any]:
        """Build the solver of the Gaussian terms. Its processes are in the order of `Model.latent_terms`."""
        processes = [(term, named.select_noise_parameters(theta)) for term, named in self.latent]
        white_variance, variance_factors = np.zeros(count_draws(theta)), None
        for term, named in self.white:
            white_variance += term.compute_variance(named.select_parameters(theta))
        if self.is_dense:
            return DenseSolver(processes, white_variance, observations.grid)
        for term, named in self.variance_trends:
            if theta[named.names["variance_trend"]].any():
                variance_factors = term.compute_factors(observations.grid.time, named.select_parameters(theta))
                if variance_factors.shape[1] < len(white_variance):
                    variance_factors = variance_factors.repeat(len(white_variance), axis=1)
        return KalmanSolver(processes, white_variance, observations.grid, self.layout, variance_factors)
