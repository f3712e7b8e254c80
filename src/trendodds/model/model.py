"""A model: a transform, curves, latent processes and observation terms."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trendodds._arguments import as_float_array, check_choice, check_flag, check_integer, check_type, make_value_error
from trendodds._typing import FloatArray, Parameters
from trendodds.data.series import Series, SeriesLike, as_series
from trendodds.errors import InputError
from trendodds.model.noise import (
    NoiseProcess,
    NoiseStructure,
    Observations,
    transform_observations,
)
from trendodds.model.parameters import NamedTerm, ParameterSpace
from trendodds.model.validation import check_noise_covariance, check_noise_terms, check_series
from trendodds.terms.base import Sum, Term, count_draws
from trendodds.terms.bounds import Bounds
from trendodds.terms.latent.base import LatentTerm
from trendodds.terms.latent.integrated import AR1, RandomWalk
from trendodds.terms.mean.base import Curve, Design, is_shared_column
from trendodds.terms.mean.seasonal import summarize_seasonal_series
from trendodds.terms.mean.shifts import LevelShifts
from trendodds.terms.observation.base import ObservationTerm
from trendodds.terms.observation.counts import CountTerm, compute_log_rates
from trendodds.terms.observation.gaussian import ErrorBars, White
from trendodds.terms.observation.outliers import Outliers
from trendodds.terms.priors import Prior, PriorLike
from trendodds.terms.scale import DataScale
from trendodds.terms.transforms import Identity, Log, LogLink, Transform, make_transform
from trendodds.terms.variance import VarianceTrend

DEFAULT_NOISE = White() + AR1() + RandomWalk()
LOG_RATE_JITTER = 1e-4  # the error bar of a sampled log rate, which keeps its covariance regular


class EventRow(NamedTuple):
    """An outlier at a row, or a level shift from that row on."""

    kind: Literal["outlier", "shift"]
    row: int


class LinearTerm(NamedTuple):
    """A term that adds design columns to the mean of the observations."""

    term: Curve | Outliers
    named: NamedTerm

    def build_design(self, time: FloatArray, theta: Parameters, rows: Series | None) -> Design:
        """Evaluate the design under the model's parameter names, with the loading that it has in a joint model."""
        offset, columns = self.term.design(time[:, None], self.named.select_parameters(theta))
        if self.term.membership:
            loading = self.named.compute_loading(rows)
            offset = offset * loading if np.any(offset) else 0.0
            columns = {name: column * loading for name, column in columns.items()}
        return offset, {self.named.names[name]: column for name, column in columns.items()}


@dataclass(frozen=True, init=False, repr=False)
class Model:
    """An immutable model: transform(value) = curves + latent processes + observation noise.

    Parameters
    ----------
    curve : Curve or sum of curves, optional
        The mean function. The default is zero.
    noise : noise term or sum of noise terms, optional
        Latent processes and observation terms. The default is `White() + AR1() + RandomWalk()`. With
        `Poisson()` or `NegativeBinomial()` among them, the other terms describe the log of the expected count.
    name : str, optional
        Label in results, and of the model's random stream. By default it is built from the terms.
    log : bool, default False
        True is short for `transform="log"`.
    transform : {"identity", "sqrt", "log", "logit"}, default "identity"
        The function of the values that the terms describe. Evidences, thresholds and forecasts stay in the unit of
        the data. The logit needs two finite `bounds`.
    bounds : pair of float, optional
        Limits that forecasts stay within, in the unit of the data. Either may be None.
    error_bars : bool, default True
        Whether the error bars of the series add to the noise.
    """

    curve: Term | Sum | None
    noise: Term | Sum | None
    name: str
    transform: Transform
    bounds: Bounds
    error_bars: bool

    def __init__(
        self,
        curve: Term | Sum | None = None,
        noise: Term | Sum | None = None,
        *,
        name: str = "",
        log: bool = False,
        transform: Transform | str = "identity",
        bounds: Bounds | tuple[float | None, float | None] | None = None,
        error_bars: bool = True,
    ) -> None:
        _check_term_types("curve", curve, Curve)
        _check_term_types("noise", noise, LatentTerm | ObservationTerm | VarianceTrend)
        check_type("name", name, str, "a string")
        bounds = Bounds.parse(bounds)
        if not isinstance(transform, Transform):
            transform = make_transform(transform, bounds)
        if check_flag("log", log):
            if transform not in (Identity(), Log()):
                raise InputError(f"`log` conflicts with the `transform` {transform.name}. Omit one.", "invalid_model")
            transform = Log()
        vars(self).update(curve=curve, noise=noise, transform=transform, bounds=bounds)
        check_noise_terms(self.noise_terms)
        if self.count_term and not isinstance(transform, LogLink):
            if transform not in (Identity(), Log()):
                message = (
                    f"A count model has the log link, so it cannot have the `transform` {transform.name}. Omit it."
                )
                raise InputError(message, "invalid_model")
            vars(self).update(transform=LogLink())
        if not name:
            groups = [self.curves] if noise is None else [self.curves, self.noise_terms]
            name = ":".join("+".join(term.name for term in terms) for terms in groups if terms) or "noise"
            if not transform.is_linear and not self.count_term:
                name = f"{transform.name}_{name}"
        vars(self).update(name=name, error_bars=check_flag("error_bars", error_bars))

    # The parts

    @property
    def log(self) -> bool:
        """Whether the transform is the logarithm."""
        return self.transform == Log()

    @cached_property
    def curves(self) -> tuple[Curve, ...]:
        """The terms of the mean function."""
        return tuple(term for term in (self.curve or Sum()).terms if isinstance(term, Curve))

    @cached_property
    def latent_terms(self) -> tuple[LatentTerm, ...]:
        """The latent Gaussian processes."""
        return tuple(term for term in self.noise_terms if isinstance(term, LatentTerm))

    @cached_property
    def observation_terms(self) -> tuple[ObservationTerm, ...]:
        """The terms of the observation distribution."""
        return tuple(term for term in self.noise_terms if isinstance(term, ObservationTerm))

    @cached_property
    def count_term(self) -> CountTerm | None:
        """The distribution of the counts, if this is a count model."""
        return next((term for term in self.noise_terms if isinstance(term, CountTerm)), None)

    # Structure

    @property
    def noise_terms(self) -> tuple[Term, ...]:
        """The latent and observation terms, in the order given."""
        return (self.noise or DEFAULT_NOISE).terms

    @property
    def terms(self) -> tuple[Term, ...]:
        """All terms, in the order of their parameters."""
        return (*self.curves, *self.noise_terms)

    @cached_property
    def linear_terms(self) -> list[LinearTerm]:
        """The curves and the outliers, with the names of their parameters."""
        named_terms = self.parameter_space.named_terms
        return [LinearTerm(named.term, named) for named in named_terms if isinstance(named.term, Curve | Outliers)]

    @cached_property
    def noise_structure(self) -> NoiseStructure:
        """The noise terms by their roles."""
        return NoiseStructure(self.parameter_space.named_terms)

    @property
    def is_gaussian(self) -> bool:
        """Whether the noise is jointly normal."""
        return not (self.noise_structure.independent or self.count_term)

    @property
    def is_dense(self) -> bool:
        """Whether the likelihood costs cubic time."""
        return self.noise_structure.is_dense

    @property
    def is_bare_likelihood(self) -> bool:
        """Whether this is a custom likelihood with no curve, which cannot be plotted or forecast."""
        return not self.curves and any(term.traits.is_standalone for term in self.observation_terms)

    @property
    def formula(self) -> str:
        """The mathematical form, for reports."""
        mean, noise = _join_formulas(self.curves, " + ") or "0", _join_formulas(self.noise_terms, "; ")
        return f"{self.transform.description} = {mean}. Noise: {noise}."

    @property
    def target_member(self) -> str:
        """The series that a joint model forecasts, or an empty string for their mean or for any other model."""
        memberships = (term.membership for term in self.terms if term.membership)
        return next((each.member for each in memberships if each.member and each.weight == 1), "")

    def __repr__(self) -> str:
        lines, data_dependent = [f"Model '{self.name}': {self.formula}"], self.parameter_space.data_dependent_names
        for name, prior in self.priors.items():
            remark = " (scaled from the series)" if name in data_dependent else ""
            lines.append(f"  {name} ~ {prior or 'to be scaled from the series'}{remark}")
        return "\n".join(lines)

    # Parameters

    @cached_property
    def parameter_space(self) -> ParameterSpace:
        """The names and priors of the parameters."""
        return ParameterSpace(self.terms)

    @property
    def priors(self) -> Mapping[str, Prior | None]:
        """The prior of each parameter, or None for one that `bind` will scale from the series."""
        return self.parameter_space.priors

    @property
    def date_parameters(self) -> list[str]:
        """The parameters that are positions on the axis, such as change points."""
        named_terms = self.parameter_space.named_terms
        dates = (names[name] for term, names in named_terms if isinstance(term, Curve) for name in term.dates)
        return list(dict.fromkeys(dates))

    def find_event_rows(self, series: Series) -> dict[str, list[EventRow]]:
        """Find the rows of each outlier and the first row of each level shift, by the name of its size."""
        events = {}
        for term, named in self.linear_terms:
            names = named.names
            if isinstance(term, Outliers):
                for name, rows in term.find_rows(series.time).items():
                    events[names[name]] = [EventRow("outlier", row) for row in rows]
            elif isinstance(term, LevelShifts):
                is_loaded = np.ravel(named.compute_loading(series)) > 0
                for name, time in zip(names.values(), term.times, strict=True):
                    if (is_shifted := is_loaded & (series.time >= time)).any():
                        events[name] = [EventRow("shift", int(is_shifted.argmax()))]
        return events

    def with_priors(self, **priors: PriorLike) -> Self:
        """Replace priors.

        Parameters
        ----------
        **priors : Prior, float or SciPy distribution
            New priors by parameter name.

        Returns
        -------
        Model
            A copy with those priors.
        """
        self._check_parameter_names(priors)
        return self.with_terms(
            named.term.with_priors(**named.select_parameters(priors)) for named in self.parameter_space.named_terms
        )

    def with_terms(self, terms: Iterable[Term]) -> Self:
        """Return a copy with other terms, which correspond one to one to `self.terms`."""
        terms, curve_count = tuple(terms), len(self.curves)
        return replace(self, curve=Sum(terms[:curve_count]), noise=Sum(terms[curve_count:]))

    def map_curves(self, function: Callable[[Curve], Curve]) -> Self:
        """Return a copy in which `function` has been applied to each curve."""
        return replace(self, curve=Sum(tuple(map(function, self.curves))))

    def with_paths(self, paths: Mapping[str, Series]) -> Self:
        """Return a copy in which each covariate that is among `paths` follows its path."""
        return self.map_curves(lambda curve: curve.with_paths(paths))

    def with_target(self, member: str) -> Self:
        """Return a copy of a joint model that forecasts one of its series."""
        return self.with_terms(
            term.with_membership(replace(role, weight=float(role.member == member)))
            if (role := term.membership) and role.member
            else term
            for term in self.terms
        )

    def bind(self, series: SeriesLike) -> Self:
        """Scale the default priors from a series, after checking that the model applies to it.

        Parameters
        ----------
        series : Series, any source of `trendodds.read`, or None
            The data. None is for a `Likelihood` that takes none.

        Returns
        -------
        Model
            A copy in which every prior is explicit. A bound model keeps its priors.
        """
        series = as_series(series)
        takes_data = not self.is_bare_likelihood or any(getattr(term, "data_arguments", ()) for term in self.terms)
        if series.is_placeholder and takes_data:
            raise InputError(f"The model '{self.name}' describes a series. Give `series`.", "insufficient_data")
        if self.is_bare_likelihood:
            return self._bind_terms(DataScale())
        return self.scale_priors(self.check_series(series)).link_to_exposure(series)

    def link_to_exposure(self, series: Series) -> Self:
        """Return a count model whose predictions are at the last exposure of the series, or any other unchanged."""
        exposure = 1.0 if series.exposure is None else float(series.exposure[-1])
        return replace(self, transform=LogLink(exposure)) if self.count_term else self

    def check_series(self, series: Series) -> Series:
        """Require a series to which this model applies, and return it on the transformed scale."""
        transformed = self.transform_series(series).series
        check_series(self.name, self.terms, transformed)
        check_noise_covariance(self.name, self.terms, transformed)
        return transformed

    def scale_priors(self, transformed: Series) -> Self:
        """Bind the terms to a series that is already on the transformed scale."""
        if all(term.is_bound for term in self.terms):
            return self
        return self._bind_terms(summarize_seasonal_series(transformed, self.curves))

    def _bind_terms(self, scale: DataScale) -> Self:
        return self.with_terms(term.bind(scale) for term in self.terms)

    def _check_parameter_names(self, names: Iterable[str]) -> None:
        for name in names:
            check_choice(f"{self.name} parameter", name, self.priors)

    def _complete_parameters(self, values: Mapping[str, ArrayLike], defaults: Parameters) -> Parameters:
        """Convert a user's values to a batch of all parameters."""
        self._check_parameter_names(values)
        theta = {**defaults, **{name: as_float_array(name, value) for name, value in values.items()}}
        if missing := [name for name in self.priors if name not in theta]:
            raise InputError(f"The model '{self.name}' also needs values for: {', '.join(missing)}.")
        return theta

    # Evaluation

    def transform_series(self, series: Series) -> Observations:
        """Apply the transform, and drop the error bars if the model ignores them."""
        if self.count_term:
            return Observations(
                replace(compute_log_rates(series), error=np.full(len(series), LOG_RATE_JITTER)), 0.0, series
            )
        if series.exposure is not None and not any(term.traits.is_standalone for term in self.noise_terms):
            raise InputError(
                f"The series has an `exposure`, and '{self.name}' is not a count model. Give a count `family`, or "
                "divide the values by the exposure.",
                "conflicting_arguments",
            )
        uses_error_bars = self.error_bars or any(isinstance(term, ErrorBars) for term in self.observation_terms)
        try:
            return transform_observations(series, self.transform, uses_error_bars)
        except InputError as error:
            raise InputError(f"The model '{self.name}' {error}", error.code) from None

    def mean(
        self,
        time: FloatArray,
        theta: Parameters,
        *,
        trend_only: bool = False,
        differentiable_only: bool = False,
        rows: Series | None = None,
    ) -> FloatArray:
        """Evaluate the mean function of a bound model, on the transformed scale.

        Parameters
        ----------
        time : ndarray of shape (time_count,)
            Positions on the axis.
        theta : dict of ndarray of shape (draw_count,)
            Parameter draws, such as `Fit.draws`.
        trend_only : bool, default False
            Whether to omit the seasonal and transient curves.
        differentiable_only : bool, default False
            Whether to omit level shifts.
        rows : Series, optional
            For a joint model, the series whose rows are at `time`. The default is the target of the forecasts.

        Returns
        -------
        ndarray of shape (time_count, draw_count)
            The sum of the curves.
        """
        draw_count = count_draws(theta)
        shared_columns, varying_parts = [], []
        for curve, term in zip(self.curves, self.linear_terms, strict=False):
            if (trend_only and not curve.trend) or (differentiable_only and not curve.traits.is_differentiable):
                continue
            offset, columns = term.build_design(time, theta, rows)
            if np.ndim(offset) or offset:
                varying_parts.append(offset)
            for name, column in columns.items():
                if is_shared_column(column):  # these are combined in one matrix product
                    shared_columns.append((name, column))
                else:
                    varying_parts.append(theta[name] * column)
        design, table = np.empty((len(time), len(shared_columns))), np.empty((len(shared_columns), draw_count))
        for index, (name, column) in enumerate(shared_columns):
            design[:, index : index + 1], table[index] = column, theta[name]
        total = design @ table
        for part in varying_parts:
            total += part
        return total

    def compute_residuals(self, observations: Observations, theta: Parameters) -> FloatArray:
        """Subtract the mean function and the outliers' errors. The result has the shape (row_count, draw_count)."""
        residuals = observations.series.value[:, None] - self.mean(
            observations.series.time, theta, rows=observations.series
        )
        for name, events in self.find_event_rows(observations.series).items():
            residuals[[row for kind, row in events if kind == "outlier"]] -= theta[name]
        return residuals

    def build_noise_process(self, observations: Observations, theta: Parameters) -> NoiseProcess:
        """Build the noise at a batch of parameter draws."""
        return self.noise_structure.build_process(observations, theta)

    def compute_log_density(self, observations: Observations, theta: Parameters) -> FloatArray:
        """Compute the log likelihood of each draw of all parameters, in the unit of the data."""
        residuals = self.compute_residuals(observations, theta)
        return self.build_noise_process(observations, theta).compute_log_density(residuals) + observations.log_jacobian

    def sample_values(self, template: Series, theta: Parameters, rng: np.random.Generator) -> FloatArray:
        """Simulate data of shape (row_count, draw_count), with the times and error bars of `template`."""
        noise = self.build_noise_process(self.transform_series(template), theta).sample_noise(rng)
        transformed = self.mean(template.time, theta, rows=template) + noise
        if template.exposure is not None:
            transformed += np.log(template.exposure / template.exposure[-1])[:, None]
        return self.sample_responses(transformed, theta, rng)

    def sample_responses(self, transformed: FloatArray, theta: Parameters, rng: np.random.Generator) -> FloatArray:
        """Convert the curves plus the noise to observations: invert the transform and, for a count model, sample."""
        values = self.transform.apply_inverse(transformed)
        for named in self.parameter_space.named_terms:
            if isinstance(named.term, CountTerm):
                return named.term.sample_counts(values, named.select_parameters(theta), rng)
        return values

    def log_likelihood(self, series: SeriesLike, /, **parameters: ArrayLike) -> Any:
        """Compute the log density of the data at given parameter values.

        Parameters
        ----------
        series : Series, any source of `trendodds.read`, or None
            The data.
        **parameters : float or array_like of shape (draw_count,)
            A value for each parameter that is not fixed.

        Returns
        -------
        float or ndarray of shape (draw_count,)
            An array if any parameter is one.
        """
        series = as_series(series)
        model = self.bind(series)
        theta = model._complete_parameters(parameters, model.parameter_space.fixed_values)
        log_density = model.compute_log_density(model.transform_series(series), theta)
        return log_density if any(np.ndim(value) for value in parameters.values()) else float(log_density[0])

    def prior_predictive(self, like: SeriesLike, count: int = 100, seed: int = 0) -> FloatArray:
        """Sample the prior predictive distribution.

        Parameters
        ----------
        like : Series or any source of `trendodds.read`
            Supplies the times, the error bars and the scale of the default priors.
        count : int, default 100
            Number of simulated series.
        seed : int, default 0
            Seed of the random stream.

        Returns
        -------
        ndarray of shape (row_count, count)
            Simulated values, in the unit of the data.
        """
        template, rng = as_series(like), np.random.default_rng(check_integer("seed", seed, 0))
        model = self.bind(template)
        theta = model.parameter_space.sample_prior(check_integer("count", count, 1), rng)
        return model.sample_values(template, theta, rng)

    def simulate(self, like: SeriesLike, /, seed: int = 0, **parameters: float) -> Series:
        """Simulate one series.

        Parameters
        ----------
        like : Series, pandas object, path, or array_like of times
            Supplies the times and, unless it is an array, the error bars and the scale of the default priors.
        seed : int, default 0
            Seed of the random stream.
        **parameters : float
            Parameter values. The others are drawn from their priors.

        Returns
        -------
        Series
            The simulated data.
        """
        if isinstance(like, Series | pd.Series | pd.DataFrame | str | PathLike):
            template = as_series(like)
            model = self.bind(template)
        else:
            time = as_float_array("like", like)
            template = Series(time, np.ones(len(time)))
            if not template.span:
                raise make_value_error("like", "a series, or at least two distinct times", like)
            model = self._bind_terms(DataScale(template.start, template.end, template.step)).link_to_exposure(template)
            check_noise_covariance(model.name, model.terms, template)
        rng = np.random.default_rng(check_integer("seed", seed, 0))
        theta = model._complete_parameters(parameters, model.parameter_space.sample_prior(1, rng))
        value = model.sample_values(template, theta, rng)[:, 0]
        return replace(template, value=value, source=f"simulated from {self.name}", vintage="", credit="", notes=())


def _join_formulas(terms: Iterable[Term], separator: str) -> str:
    """Join the formulas, with one entry for the terms that several members of a joint model have alike."""
    formulas: list[str] = []
    for term in terms:
        if not (term.membership and term.membership.member):
            formulas.append(term.formula)
        elif (formula := f"({term.formula}, by series)") not in formulas:
            formulas.append(formula)
    return separator.join(formulas)


def _check_term_types(parameter: str, value: object, term_class: Any) -> None:
    if value is None:
        return
    for term in value.terms if isinstance(value, Term | Sum) else [value]:
        if not isinstance(term, term_class):
            raise InputError(
                f"{term!r} is not a {parameter} term, so it cannot be part of `{parameter}`. Write a model as "
                "Model(Line() + Harmonics(2), noise=White() + AR1()), with a plain function wrapped in Function.",
                "invalid_model",
            )
