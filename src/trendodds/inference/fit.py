"""The evidence and posterior of one model."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from time import perf_counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from trendodds._arguments import check_choice, get_interval_probabilities
from trendodds._blas import limit_blas_threads
from trendodds._frozen import FrozenDict
from trendodds._rng import make_rng
from trendodds._typing import FloatArray, Parameters
from trendodds.data.series import Series
from trendodds.inference.correction import Posterior, correct_approximation
from trendodds.inference.estimators import DRAW_COUNT, Sampler
from trendodds.inference.samples import Convergence, WeightedSamples
from trendodds.inference.target import UnitCubeTarget, build_target
from trendodds.model.mixture import Recipe
from trendodds.model.model import Model

MAX_CORRECTION_ERROR = 0.1  # nats


class WeightedFit(NamedTuple):
    """The fit of one variant of a model, and its posterior probability."""

    fit: Fit
    probability: float


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The evidence and the posterior of one model.

    If the model has several `variants`, such as transforms, the evidence and all forecasts are summed over them, and
    `model`, `draws` and `log_likelihoods` are those of the most probable one.

    Attributes
    ----------
    model : Model
        The model, with every prior explicit.
    series : Series
        The data that it was fitted to.
    log_evidence : float
        Natural logarithm of the marginal likelihood, as a density in the unit of the data or a probability of counts.
    error : float
        Monte Carlo standard error of `log_evidence`, in nats.
    draws : dict of ndarray of shape (draw_count,)
        4,000 equally weighted posterior draws of every parameter, in random order.
    log_likelihoods : ndarray of shape (draw_count,)
        The log likelihood of each draw.
    convergence : Convergence
        Diagnostics of the estimate.
    seed : int
        Seed of the fit and of all forecasts from it.
    seconds : float
        Wall-clock time of the fit.
    prior_probability : float
        For a variant, its prior probability within its model.
    variant_fits : tuple of Fit
        The fits that are summed, if any, from the most probable down.
    recipe : Recipe or None
        How the model was completed for the series. None if it was taken literally.
    """

    model: Model
    series: Series
    log_evidence: float
    error: float
    draws: Parameters
    log_likelihoods: FloatArray
    convergence: Convergence
    seed: int
    seconds: float
    prior_probability: float = 1.0
    variant_fits: tuple[Fit, ...] = ()
    recipe: Recipe | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "draws", FrozenDict(self.draws))

    @property
    def name(self) -> str:
        """The name of the model."""
        return self.model.name

    @cached_property
    def target_series(self) -> Series:
        """The series that forecasts continue. For a joint model, that is one member or the mean of all."""
        return self.series.get_target(self.model.target_member)

    @property
    def variants(self) -> list[WeightedFit]:
        """The fit and the posterior probability of each variant, in descending order. Without any, this fit itself."""
        return [
            WeightedFit(fit, float(fit.prior_probability * np.exp(fit.log_evidence - self.log_evidence)))
            for fit in self.variant_fits
        ] or [WeightedFit(self, 1.0)]

    @property
    def draw_count(self) -> int:
        """The number of posterior draws."""
        return len(self.log_likelihoods)

    @property
    def mean_fit(self) -> float:
        """The posterior mean of the log likelihood."""
        return float(sum(probability * fit.log_likelihoods.mean() for fit, probability in self.variants))

    @property
    def occam_penalty(self) -> float:
        """The Kullback-Leibler divergence of the posterior from the prior: `mean_fit` minus `log_evidence`."""
        return self.mean_fit - self.log_evidence

    def get_first_draws(self, count: int) -> dict[str, FloatArray]:
        """Return the first `count` draws, which are a random subset."""
        return {name: values[:count] for name, values in self.draws.items()}

    def format_unit(self, name: str) -> str:
        """Format the unit of a parameter.

        Parameters
        ----------
        name : str
            The parameter.

        Returns
        -------
        str
            Such as "ppm/year". It is empty for a pure number, or if the term declares no dimension.
        """
        series, transform, named_terms = self.series, self.model.transform, self.model.parameter_space.named_terms
        dimensions = {each: term.get_dimension(key) for term, names in named_terms for key, each in names.items()}
        value_power, time_power = dimensions[check_choice("parameter", name, list(dimensions))]
        value_unit = (series.unit if transform.is_linear else transform.description) if value_power else ""
        time_unit = "year" if series.calendar else series.axis
        if time_power >= 0:
            return time_unit if time_power else value_unit
        divisors = {-0.5: f"√{time_unit}", -1: time_unit, -2: f"{time_unit}²", -3: f"{time_unit}³"}
        divisor = divisors.get(time_power, f"{time_unit}^{-time_power:g}")
        return f"{value_unit}/{divisor}" if value_unit else f"per {divisor}"

    def summary(self, level: float = 0.9) -> pd.DataFrame:
        """Tabulate the prior and the posterior of each parameter.

        Parameters
        ----------
        level : float, default 0.9
            Probability inside the central credible interval.

        Returns
        -------
        pandas.DataFrame
            A row for each parameter, with the columns prior, scaled_from_record, mean, sd, median, lower and upper.
        """
        probabilities, space = [0.5, *get_interval_probabilities(level)], self.model.parameter_space
        data_dependent, rows = space.data_dependent_names, []
        for name, prior in space.bound_priors.items():
            draws = self.draws[name]
            rows.append(
                [str(prior), name in data_dependent, draws.mean(), draws.std(), *np.quantile(draws, probabilities)]
            )
        columns = ["prior", "scaled_from_record", "mean", "sd", "median", "lower", "upper"]
        return pd.DataFrame(rows, pd.Index(list(space.priors), name="parameter"), columns)

    def __repr__(self) -> str:
        remark = "" if self.convergence.converged else " (not converged)"
        return f"Fit of '{self.name}': log evidence {self.log_evidence:.2f} ± {self.error:.2f}{remark}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self))}</p>{self.summary().to_html()}"


class FitRun:
    """The fit of a bound model. Its pilot run can be done first, to decide whether the rest is worthwhile."""

    def __init__(self, model: Model, series: Series, seed: int, sampler: Sampler) -> None:
        self.model, self.series, self.seed, self.sampler = model, series, seed, sampler
        self._rng, self._seconds = make_rng(seed, model.name), 0.0
        self._pilot: WeightedSamples | None = None
        with self._measure_time():
            # An event's size has so little prior mass that no sampler would find it.
            marginalize = sampler.marginalizes or bool(model.find_event_rows(series))
            self._target = build_target(model, series, marginalize=marginalize)

    def run_pilot(self) -> WeightedSamples:
        """Estimate the evidence roughly."""
        with self._measure_time():
            target = self._target if self.sampler.marginalizes else build_target(self.model, self.series)
            self._pilot = self.sampler.run_pilot(target, self._rng)
        return self._pilot

    def finish(self) -> Fit:
        """Estimate the evidence, and resample the posterior."""
        target, rng = self._target, self._rng
        with self._measure_time():
            samples, convergence = self.sampler.select_estimator(target, self._pilot).estimate_evidence(target, rng)
            fit = complete_fit(target, samples, convergence, self.series, self.seed, self.sampler, rng)
        return replace(fit, seconds=self._seconds)

    @contextmanager
    def _measure_time(self) -> Iterator[None]:
        start_time = perf_counter()
        with limit_blas_threads():
            yield
        self._seconds += perf_counter() - start_time


def complete_fit(
    target: UnitCubeTarget,
    samples: WeightedSamples,
    convergence: Convergence,
    series: Series,
    seed: int,
    sampler: Sampler,
    rng: np.random.Generator,
    draw_count: int = DRAW_COUNT,
) -> Fit:
    """Resample the posterior, draw the marginalized coefficients, and correct any approximation of the likelihood."""
    model = target.likelihood.model
    if model.count_term:
        posterior = correct_approximation(target, samples, sampler.target_error, rng, draw_count)
    else:
        indices = rng.permutation(samples.resample(draw_count, rng))
        posterior = Posterior(*target.complete_draws(samples.unit_points, indices, rng))
    draws, log_likelihoods, log_correction, correction_error = posterior
    if correction_error > max(MAX_CORRECTION_ERROR, sampler.target_error):
        convergence = replace(convergence, converged=False)
    log_evidence, error = samples.log_evidence + log_correction, float(np.hypot(samples.error, correction_error))
    return Fit(model, series, log_evidence, error, draws, log_likelihoods, convergence, seed, 0.0)
