"""The specification of a threshold crossing, and its defaults."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isfinite

import numpy as np

from trendodds._arguments import check_choice, check_number, check_positive, make_value_error
from trendodds.data.annual_means import compute_annual_means, get_annual_mean_step
from trendodds.data.calendar import TIME_TOLERANCE_YEARS
from trendodds.data.sampling import covers_a_year, get_regular_step, is_sub_annual
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.forecast.crossing_definitions import DEFINITIONS
from trendodds.model.model import Model

DEFAULT_WINDOW_YEARS = 20.0  # as in the usual definition of a global warming level


@dataclass(frozen=True)
class CrossingSpec:
    """A complete specification of a crossing. `Comparison.crossing` documents the fields."""

    threshold: float
    definition: str
    direction: str
    horizon: float
    window: float | None = None

    @property
    def sign(self) -> int:
        """1 for an upward crossing, and −1 for a downward one."""
        return 1 if self.direction == "up" else -1


@dataclass(frozen=True)
class CrossingOptions:
    """The validated options of a crossing. None stands for a default that depends on the series."""

    definition: str | None = None
    direction: str | None = None
    horizon: float | None = None
    window: float | None = None

    def __post_init__(self) -> None:
        for name, choices in (("definition", DEFINITIONS), ("direction", ("up", "down"))):
            if (value := getattr(self, name)) is not None:
                normalized = str(value).lower().replace("_", "-")
                object.__setattr__(self, name, check_choice(f"`{name}`", normalized, choices))
        if self.horizon is not None:
            check_positive("horizon", self.horizon)
        if self.window is not None:
            check_positive("window", self.window)
            if self.definition not in (None, "running-mean"):
                message = f"`window` applies to running-mean, and `definition` is {self.definition}. Omit one of them."
                raise InputError(message, "conflicting_arguments")

    def resolve_spec(self, series: Series, models: Sequence[Model], threshold: float) -> CrossingSpec:
        """Fill in the defaults for a series and its models."""
        if isinstance(threshold, list | tuple):
            raise make_value_error("threshold", "one number (the method crossings takes several)", threshold)
        series = series.get_target()
        threshold, definition = check_number("threshold", threshold), self._resolve_definition(series)
        window = self._resolve_window(series) if definition == "running-mean" else None
        direction = self.direction or _infer_direction(_select_reliable_rows(series, models), definition, threshold)
        return CrossingSpec(
            threshold, definition, direction, resolve_horizon(series, models, self.horizon, window), window
        )

    def _resolve_definition(self, series: Series) -> str:
        if self.definition == "annual-mean" and not series.calendar:
            message = f"The axis '{series.axis}' is not time, so it has no annual means. Use `definition=\"trend\"`."
            raise InputError(message, "unsuitable_data")
        if self.definition is not None:
            return self.definition
        if self.window is not None:
            return "running-mean"
        return "annual-mean" if covers_a_year(series) else "trend"

    def _resolve_window(self, series: Series) -> float:
        if self.window is None and not series.calendar:
            raise InputError(f"A running mean along '{series.axis}' needs a length. Give `window`.")
        window, step = self.window or DEFAULT_WINDOW_YEARS, get_annual_mean_step(series)
        if step > series.span:
            message = 'A running mean needs a series of over a year. Use `definition="trend"`.'
            raise InputError(message, "insufficient_data")
        if not step <= window <= series.span or (is_sub_annual(series) and window % 1):
            kind = "a whole number of years" if is_sub_annual(series) else "a length"
            raise make_value_error("window", f"{kind} from {step:g} to {series.span:.4g}", window)
        return float(window)


def resolve_horizon(
    series: Series, models: Iterable[Model], horizon: float | None, window: float | None = None
) -> float:
    """Validate a horizon. The default is twice the span, or as far as every covariate is known."""
    if horizon is not None:
        horizon = check_positive("horizon", horizon)
        lead = horizon - series.end
        if series.calendar and horizon % 1 == 0 and 0 < lead < 300 and horizon > max(1000, 4 * series.span):
            message = f"`horizon` is a length, and {horizon:g} looks like a date. To reach it, give {lead + 1:.1f}."
            raise InputError(message)
        return horizon
    horizon, step = 2 * series.span, get_regular_step(series)
    for curve in (curve for model in models for curve in model.curves if isfinite(curve.max_time)):
        last_time = np.floor(curve.max_time + TIME_TOLERANCE_YEARS) - 0.5 if is_sub_annual(series) else curve.max_time
        max_horizon = (last_time - series.end) // step * step - (window or 0) / 2
        if max_horizon < step / 2:
            raise InputError(
                f"A forecast needs future values of the covariate '{curve.name}', which ends at "
                f"{series.format_time(curve.max_time)}. Give its path with `covariates`, or give no threshold.",
                "insufficient_data",
            )
        horizon = min(horizon, float(max_horizon))
    return horizon


def can_forecast(series: Series, models: Sequence[Model]) -> bool:
    """Return whether every model has a curve, and future values of its covariates."""
    try:
        resolve_horizon(series, models, None)
    except InputError:
        return False
    return not any(model.is_bare_likelihood for model in models)


def _select_reliable_rows(series: Series, models: Sequence[Model]) -> Series:
    """Omit the rows that every robust model suspects as outliers, and those with an uninformative error bar."""
    event_sets = [set().union(*events.values()) for model in models if (events := model.find_event_rows(series))]
    is_reliable = np.ones(len(series), dtype=bool)
    if event_sets:
        is_reliable[[row for kind, row in set.intersection(*event_sets) if kind == "outlier"]] = False
    if series.error is not None:
        is_reliable &= series.error <= max(series.value.std() / 2, 5 * np.median(series.error))
    return series if is_reliable.all() else series.select(is_reliable)


def _infer_direction(series: Series, definition: str, threshold: float) -> str:
    """Return the direction from the initial value of the statistic towards the threshold.

    If the threshold is within the noise of that value and the series has a clear slope, the slope decides.
    """
    observed = series.observed.standardize_exposure()
    times, means = compute_annual_means(series)
    if definition == "first-touch" and is_sub_annual(series):
        times, means = observed.time[:1], observed.value[:1]
    elif not len(means):
        first_row = 0 if series is observed else 1  # the first bin may hold only part of a cycle
        times, means = series.time[first_row:], series.value[first_row:]
    x, y = (times, means) if len(means) > 1 else (observed.time, observed.value)
    slope = np.cov(x, y)[0, 1] / x.var(ddof=1)
    initial_value = means[0] - slope * (times[0] - observed.start)
    # For white noise, this is about two standard deviations.
    noise_margin = 1.2 * np.median(abs(np.diff(means, 2))) if len(means) > 2 else 0.0
    if abs(threshold - initial_value) < noise_margin < abs(slope) * observed.span:
        return "up" if slope > 0 else "down"
    return "up" if threshold >= initial_value else "down"
