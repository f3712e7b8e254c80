"""Least-squares and maximum a posteriori fits."""

import calendar
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import lstsq
from scipy.special import ndtr, ndtri

from trendodds._arguments import as_float_array, check_choice, check_flag, check_number, check_positive
from trendodds._blas import limit_blas_threads
from trendodds._rng import make_rng
from trendodds._typing import FloatArray
from trendodds.comparison.candidates import ModelLike
from trendodds.comparison.settings import CompareSettings, ComparisonConfig
from trendodds.data.series import Series, SeriesLike, as_series
from trendodds.errors import InputError
from trendodds.inference.nested import run_nested_sampling
from trendodds.inference.target import UnitCubeTarget, build_target
from trendodds.model.model import Model
from trendodds.terms.mean.polynomial import Polynomial
from trendodds.terms.observation.gaussian import White
from trendodds.terms.priors import LogUniform, Uniform

MAP_EPSILON = 1e-6  # the smallest prior probability beyond a posterior mode
CROSSING_GRID_SIZE = 200_001


@dataclass(frozen=True)
class Swing:
    """The peak-to-trough amplitude of the annual cycle, and the names of its highest and lowest months."""

    size: float
    high: str
    low: str


@dataclass(frozen=True, eq=False, repr=False)
class PointFit:
    """A point estimate of every parameter.

    Attributes
    ----------
    model : Model
        The bound model.
    series : Series
        The data.
    method : {"least-squares", "MAP"}
        The estimator.
    parameters : dict
        The estimates by name.
    """

    model: Model
    series: Series
    method: str
    parameters: dict[str, float]

    def predict(self, time: ArrayLike | None = None, *, trend_only: bool = False, **changes: float) -> FloatArray:
        """Evaluate the fitted curve.

        Parameters
        ----------
        time : array_like, optional
            Positions on the axis. The default is the observation times.
        trend_only : bool, default False
            Whether to omit the seasonal and transient curves.
        **changes : float
            Parameter values to use in place of the estimates.

        Returns
        -------
        ndarray of shape (time_count,)
            The curve, in the unit of the data.
        """
        check_flag("trend_only", trend_only)
        theta = {name: np.array([value]) for name, value in self.parameters.items()}
        for name, value in changes.items():
            theta[check_choice("parameter", name, self.parameters)] = np.array([check_number(name, value)])
        times = self.series.time if time is None else as_float_array("time", time)
        return self.model.transform.apply_inverse(self.model.mean(times, theta, trend_only=trend_only)[:, 0])

    @cached_property
    def residuals(self) -> FloatArray:
        """The observations minus the fitted curve."""
        return self.series.standardize_exposure().value - self.predict()

    @property
    def sum_of_squares(self) -> float:
        """The residual sum of squares."""
        return float(self.residuals @ self.residuals)

    def rmse(self, series: SeriesLike = None) -> float:
        """Compute the root mean square error on `series`, which is the fitted data by default."""
        series = self.series if series is None else as_series(series)
        exposure_ratio = (
            1.0 if series.exposure is None else series.exposure / getattr(self.model.transform, "exposure", 1)
        )
        return float(np.sqrt(np.mean((series.value - self.predict(series.time) * exposure_ratio) ** 2)))

    @cached_property
    def log_likelihood(self) -> float:
        """The log likelihood at the estimates."""
        return float(self.model.log_likelihood(self.series, **self.parameters))

    @property
    def free_parameter_count(self) -> int:
        """The number of estimated parameters, including those of the noise."""
        return len(self.model.parameter_space.free_priors)

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * self.free_parameter_count - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        return self.free_parameter_count * float(np.log(len(self.series))) - 2 * self.log_likelihood

    @property
    def swing(self) -> Swing | None:
        """The seasonal amplitude in the last year, or None if the model has no annual cycle."""
        if not any(curve.traits.period == 1 and curve.parameters for curve in self.model.curves):
            return None
        months = np.floor(self.series.end) + (np.arange(12) + 0.5) / 12
        season = self.predict(months) - self.predict(months, trend_only=True)
        high, low = (calendar.month_name[1 + int(index)] for index in (season.argmax(), season.argmin()))
        return Swing(float(np.ptp(season)), high, low)

    def crossing(self, threshold: float, definition: str = "trend") -> float:
        """Find the time at which the fitted curve crosses a threshold.

        Parameters
        ----------
        threshold : float
            In the unit of the data.
        definition : {"trend", "first-touch", "last-below"}, default "trend"
            As in `Comparison.crossing`, but without noise.

        Returns
        -------
        float
            The time, or `inf` if there is none within twice the span after the series.
        """
        check_number("threshold", threshold)
        check_choice("`definition`", definition, ("trend", "first-touch", "last-below"))
        times = np.linspace(self.series.start, self.series.end + 2 * self.series.span, CROSSING_GRID_SIZE)
        curve = self.predict(times, trend_only=definition == "trend")
        has_reached = curve >= threshold if threshold >= curve[0] else curve <= threshold
        if definition == "last-below":
            has_reached = np.logical_and.accumulate(has_reached[::-1])[::-1]
        return float(times[has_reached.argmax()]) if has_reached.any() else np.inf

    def first_year(self, threshold: float) -> int | None:
        """Return the first year at whose middle the trend has reached `threshold`, or None."""
        time = self.crossing(threshold)
        return int(np.ceil(time - 0.5)) if np.isfinite(time) else None

    def powers(self, origin: float = 0.0, scale: float = 1.0) -> FloatArray:
        """Return a polynomial trend's coefficients of 1, x, x², … for x = (t − origin) / scale."""
        origin, scale = check_number("origin", origin), check_positive("scale", scale)
        for term, names in self.model.parameter_space.named_terms:
            if isinstance(term, Polynomial):
                return term.convert_to_powers([self.parameters[name] for name in names.values()], origin, scale)
        raise InputError(f"The model '{self.model.name}' has no polynomial. Read its parameters.", "invalid_model")

    def __repr__(self) -> str:
        scores = f"RMSE {self.rmse():.4g}, AIC {self.aic:.1f}, BIC {self.bic:.1f}"
        return f"{self.method} fit of '{self.model.name}': {scores}\n{pd.Series(self.parameters).to_string()}"


def least_squares(series: SeriesLike, model: ModelLike, *, harmonics: int = 0) -> PointFit:
    """Fit a curve that is linear in its free parameters by ordinary least squares.

    Priors and error bars are ignored, except that a fixed parameter stays fixed.

    Parameters
    ----------
    series : Series or any source of `trendodds.read`
        The data.
    model : str, curve or Model
        The curve.
    harmonics : int, default 0
        Number of annual harmonics to add to a name or a bare curve.

    Returns
    -------
    PointFit
        The coefficients, and the maximum-likelihood `sigma`.
    """
    series = as_series(series)
    if isinstance(model, Model):
        config = ComparisonConfig(replace(model, noise=White(), error_bars=False), None, harmonics, average="none")
    else:
        config = ComparisonConfig(model, White(), harmonics, average="none")
    bound = replace(config.disable_automatic_terms().bind_candidates(series).get_only_model(), error_bars=False)
    if [type(term) for term in bound.noise_terms] != [White]:
        message = f"'{bound.name}' has its own noise model, which least squares cannot fit. Use `method=\"bayes\"`."
        raise InputError(message, "invalid_model")
    observations, space = bound.transform_series(series), bound.parameter_space
    theta, columns = space.sample_prior(1, np.random.default_rng(0)), {}
    for curve, named in zip(bound.curves, space.named_terms, strict=False):
        _, curve_columns = curve.design(series.time[:, None], named.select_parameters(theta))
        for name, column in curve_columns.items():
            if named.names[name] in space.free_priors:
                columns[named.names[name]] = np.broadcast_to(column, (len(series), 1))
    if nonlinear := [name for name in space.free_priors if name not in {*columns, "sigma"}]:
        raise InputError(
            f"'{bound.name}' is not linear in {', '.join(nonlinear)}, so it has no least-squares fit. "
            'Fix that parameter, or use map_fit or `method="bayes"`.',
            "invalid_model",
        )
    if columns:
        theta |= {name: np.zeros(1) for name in columns}
        design = np.hstack(list(columns.values()))
        norms = np.linalg.norm(design, axis=0)
        norms[norms < 1e-9 * np.sqrt(len(series))] = np.inf  # a harmonic that is sampled only at its zeros
        solution, *_ = lstsq(design / norms, bound.compute_residuals(observations, theta)[:, 0], cond=1e-13)
        theta |= dict(zip(columns, (solution / norms)[:, None], strict=True))
    rmse = np.sqrt((bound.compute_residuals(observations, theta) ** 2).mean(axis=0))
    theta["sigma"] = np.maximum(rmse, 1e-16 * observations.series.value.std())
    return PointFit(bound, series, "least-squares", {name: float(theta[name][0]) for name in bound.priors})


def map_fit(series: SeriesLike, model: ModelLike, **settings: Unpack[CompareSettings]) -> PointFit:
    """Find the maximum a posteriori estimate.

    The sampled parameters maximize their marginal posterior, a log-uniform one on the log scale. The linear
    coefficients then take their conditional mode. With known noise and normal priors this is ridge regression.

    Parameters
    ----------
    series : Series or any source of `trendodds.read`
        The data.
    model : str, curve or Model
        The model, as in `compare`.
    **settings
        As in `compare`, except that `transform` and `robust` apply only if they are given.

    Returns
    -------
    PointFit
        The estimates.
    """
    config = ComparisonConfig.from_settings(model, settings).disable_automatic_terms()
    candidates = config.bind_candidates(config.read_series(series))
    bound = candidates.get_only_model()
    with limit_blas_threads():
        target = build_target(bound, candidates.series)
        mode = _find_posterior_mode(target, make_rng(config.seed, bound.name, "map"))
        draws, _ = target.complete_draws(mode[None], np.zeros(1, dtype=int), None)
    return PointFit(bound, candidates.series, "MAP", {name: float(values[0]) for name, values in draws.items()})


def _find_posterior_mode(target: UnitCubeTarget, rng: np.random.Generator) -> FloatArray:
    from scipy.optimize import minimize  # slow to import

    if not target.dimension_count:
        return np.empty(0)

    def convert_to_unit(probit_point: FloatArray) -> FloatArray:
        return ndtr(probit_point).clip(MAP_EPSILON, 1 - MAP_EPSILON)

    def compute_negative_log_posterior(probit_point: FloatArray) -> float:
        point = convert_to_unit(probit_point)
        total = -target.compute_log_likelihood(point[None])[0]
        for prior, probability in zip(target.likelihood.sampled_priors.values(), point, strict=True):
            # Uniform and LogUniform are flat on their own scales. Any other density is 1 / (slope of the quantile).
            if type(prior) not in (Uniform, LogUniform):
                total += np.log(np.ptp(prior.quantile(probability + np.array([-0.1, 0.1]) * MAP_EPSILON)))
        return float(total)

    # The search is on the probit scale, since a simplex that is clipped to the cube collapses on its faces.
    start = ndtri(run_nested_sampling(target, 100, rng, is_pilot=True).unit_points[-1].clip(1e-4, 1 - 1e-4))
    simplex = start + 0.05 * np.eye(len(start) + 1, len(start), -1)
    options = {"xatol": 1e-8, "fatol": 1e-7, "adaptive": True, "initial_simplex": simplex}
    return convert_to_unit(minimize(compute_negative_log_posterior, start, method="Nelder-Mead", options=options).x)
