"""Another series as a regressor."""

from collections.abc import Mapping, Sequence
from math import inf
from numbers import Real
from typing import Any, Self, override

import numpy as np

from trendodds._arguments import check_flag, check_number, check_type, make_value_error
from trendodds._typing import FloatArray, Parameters
from trendodds.data.series import Series, SeriesLike, as_series
from trendodds.data.signal import AutoregressivePaths, accumulate_flux, compute_running_mean
from trendodds.errors import InputError
from trendodds.terms.base import count_draws
from trendodds.terms.mean.base import Continuation, Curve, Design
from trendodds.terms.priors import Fixed, Normal, Prior, PriorLike
from trendodds.terms.registry import register_term
from trendodds.terms.scale import DataScale

MIN_STEP_RATIO = 1.5  # of the series to a covariate that is averaged
MAX_HOLE_STEPS = 5
MAX_PAST_DIFFERENCE = 0.25  # between a path and the fitted values, in their standard deviations
LAG_PROBABILITIES = np.array([0.001, 0.5, 0.999])


@register_term("covariate", names={})
class Covariate(Curve):
    """A coefficient times another series, centred on its mean over the observed time range.

    The covariate is interpolated. One that is finer than the series is averaged over the time step of the series.

    Parameters
    ----------
    name : str
        Name of the term and of its coefficient.
    values : Series or any source of `trendodds.read`
        The covariate.
    prior : Prior, float or SciPy distribution, optional
        Prior of the coefficient. By default it is scaled from the two series.
    lag : float, Prior or SciPy distribution, default 0.0
        Delay of the covariate's effect, in the unit of the axis. With a prior, it is the parameter NAME_lag.
    trend : bool, default True
        Whether the term is part of the underlying level, in which case a forecast needs its future values. Use False
        for a transient influence such as El Niño, whose unknown future is simulated from its past.
    response : sequence of (float, float), optional
        Makes the covariate a flux that accumulates. Each pair is a fraction, and the e-folding time over which that
        fraction decays, which may be infinite.
    """

    setting_names = ("name", "time", "value", "step", "trend", "lag", "has_lag_prior", "response", "window")

    def __init__(
        self,
        name: str,
        values: SeriesLike,
        *,
        prior: PriorLike = None,
        lag: PriorLike = 0.0,
        trend: bool = True,
        response: Sequence[Sequence[float]] | None = None,
    ) -> None:
        check_type("name", name, str, "a string")
        series, has_lag_prior = as_series(values), isinstance(lag, Prior) or hasattr(lag, "cdf")
        self.covariate_name, self.trend = name, check_flag("trend", trend)
        self.lag: float | None = 0.0 if has_lag_prior else check_number("lag", lag)  # None if it was not recorded
        self.unscaled_parameters = (f"{name}_lag",) if has_lag_prior else ()
        self.response, self.window = _check_response(response), 0.0
        self.lagged = Series(series.time + self.lag, series.value, width=series.step)
        self.regressor = self._build_regressor()
        super().__init__(**{name: prior}, **dict.fromkeys(self.unscaled_parameters, lag))

    @property
    @override
    def name(self) -> str:
        return self.covariate_name

    @property
    @override
    def max_time(self) -> float:
        return self._last_known_time + self._lag_quantiles[0] if self.trend else inf

    @override
    def bind(self, record: DataScale) -> Self:
        if self.is_bound:
            return self
        self._check_holes(record)
        is_finer = MIN_STEP_RATIO * self.lagged.step < record.step < self.lagged.span
        return Curve.bind(self._derive(window=record.step) if is_finer else self, record)

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        coefficient = Normal(0, 2 * record.sd / float(self._resample(record).std() or 1.0))
        return {self.name: coefficient, **dict.fromkeys(self.unscaled_parameters, Fixed(0))}

    @override
    def design(self, t: FloatArray, theta: Parameters) -> Design:
        self._check_coverage(t.min(), t.max() if self.trend else min(t.max(), self.record.end))
        times, regressor = self._subtract_lag(t, theta), self.regressor
        column = np.interp(times, regressor.time, regressor.value) - self._resample(self.record).mean()
        return 0.0, {self.name: column if self.trend else np.where(self._is_unknown(times), 0.0, column)}

    @override
    def sample_continuation(self, theta: Parameters, rng: np.random.Generator) -> Continuation | None:
        """Simulate a transient covariate after its last value."""
        if self.trend:
            return None
        regressor, step = self.regressor, self.window or self.lagged.step
        past_times = regressor.end - step * np.arange(int(regressor.span / step + 1e-6), -1, -1)
        past = np.interp(past_times, regressor.time, regressor.value) - self._resample(self.record).mean()
        paths = AutoregressivePaths(past, count_draws(theta), rng.spawn(1)[0])

        def evaluate_paths(t: FloatArray) -> FloatArray:
            times = self._subtract_lag(t, theta)
            return theta[self.name] * paths.get_values((times - regressor.end) / step) * self._is_unknown(times)

        return evaluate_paths

    @override
    def with_paths(self, paths: Mapping[str, Series]) -> Self:
        if self.name not in paths:
            return self
        if self.lag is None:
            message = f"This saved result does not record the lag of '{self.name}'. Fit it again to use `covariates`."
            raise InputError(message, "unsupported_format")
        own, given = self.lagged, paths[self.name]
        path = Series(given.time + self.lag, given.value, width=given.step if len(given) > 1 else own.step)
        if MIN_STEP_RATIO * path.step < own.step < path.span and not self.response:
            path = compute_running_mean(path, own.step)
        is_kept = own.time < path.start - own.step / 2
        if self.is_bound:
            is_fitted = (
                own.time - own.step / 2 < self.record.end + self.window / 2 - self._lag_quantiles[0] - 1e-6 * own.step
            )
            self._check_same_past(own.select(is_fitted), path)
            is_kept |= is_fitted
        is_new = path.time > own.time[is_kept].max(initial=-inf) + min(own.step, path.step) / 2
        time, value = np.append(own.time[is_kept], path.time[is_new]), np.append(own.value[is_kept], path.value[is_new])
        return self._derive(lagged=Series(time, value, width=own.step))

    @override
    def omit_future(self) -> Self:
        is_known = self.lagged.time - (self.lag or 0.0) < self.record.end + self.record.step / 2
        return self if self.trend else self._derive(lagged=self.lagged.select(is_known))

    @property
    @override
    def formula(self) -> str:
        subject = "the accumulated covariate" if self.response else "the covariate"
        delay = "".join(f", delayed by {name}" for name in self.unscaled_parameters)
        return f"{self.name} × ({subject} − {self._resample(self.record).mean():.6g}){delay}"

    @override
    def get_settings(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "time": self.lagged.time.tolist(),
            "value": self.lagged.value.tolist(),
            "step": self.lagged.step,
            "trend": self.trend,
            "lag": self.lag,
            "has_lag_prior": bool(self.unscaled_parameters),
            "response": self.response,
            "window": self.window,
        }

    @classmethod
    @override
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        series = Series(settings["time"], settings["value"], width=settings["step"])
        lag = Fixed(0) if settings["has_lag_prior"] else 0.0
        term = cls(settings["name"], series, lag=lag, trend=settings["trend"], response=settings["response"])
        return term._derive(lag=settings["lag"], window=settings["window"])

    def _derive(self, **attributes: Any) -> Self:
        term = self._copy_with(**attributes)
        return term._copy_with(regressor=term._build_regressor())

    def _build_regressor(self) -> Series:
        series = accumulate_flux(self.lagged, self.response) if self.response else self.lagged
        return compute_running_mean(series, self.window) if self.window else series

    @property
    def _last_known_time(self) -> float:
        return self.regressor.end + (0.0 if self.response else self.regressor.step / 2)  # a value represents its period

    @property
    def _lag_quantiles(self) -> list[float]:
        """The lowest, the median and the highest lag that is not already in the times."""
        priors = [prior for name, prior in vars(self).get("_priors", {}).items() if name in self.unscaled_parameters]
        return next(iter(priors), Fixed(0)).quantile(LAG_PROBABILITIES).tolist()

    def _subtract_lag(self, t: FloatArray, theta: Parameters) -> FloatArray:
        return t - sum(theta[name] for name in self.unscaled_parameters)

    def _is_unknown(self, times: FloatArray) -> Any:
        return times > self._last_known_time + self.lagged.step / 100

    def _resample(self, record: DataScale) -> FloatArray:
        """Interpolate the regressor on a regular grid over the observed time range."""
        times = np.linspace(record.start, record.end, 1001) - self._lag_quantiles[1]
        return np.interp(times, self.regressor.time, self.regressor.value)

    def _check_coverage(self, start: float, end: float) -> None:
        regressor, (min_lag, _, max_lag) = self.regressor, self._lag_quantiles
        if start - max_lag < regressor.start - 0.51 * regressor.step or self._is_unknown(np.array(end - min_lag)):
            raise InputError(
                f"The covariate '{self.name}' runs from {regressor.start:.6g} to {regressor.end:.6g}, but it is "
                f"needed from {start - max_lag:.6g} to {end - min_lag:.6g}. Give its values for all of that time, "
                "future ones included, or shorten the series or `horizon`.",
                "insufficient_data",
            )

    def _check_holes(self, record: DataScale) -> None:
        """Reject a gap within the series that is far longer than the steps around it. A scenario may be coarse."""
        time = np.unique(self.lagged.time)
        gaps, overlaps = np.diff(time), np.diff(time.clip(record.start, record.end))
        neighbours = np.maximum(np.append(gaps[1:], 0), np.append(0, gaps[:-1]))
        is_hole = (overlaps > MAX_HOLE_STEPS * np.maximum(neighbours, self.lagged.step)) & (overlaps > record.step)
        if is_hole.any():
            index = int(is_hole.argmax())
            raise InputError(
                f"The covariate '{self.name}' has no values from {time[index]:.6g} to {time[index + 1]:.6g}. "
                "Fill that interval, or fit only a part of the series.",
                "insufficient_data",
            )

    def _check_same_past(self, fitted: Series, path: Series) -> None:
        """Reject a path that contradicts the fitted values, as one in another unit would."""
        if path.step > MIN_STEP_RATIO * fitted.step:  # a coarse path has no short-term variation to compare
            fitted = compute_running_mean(fitted, min(path.step, fitted.span))
        times = fitted.time[(fitted.time >= path.start) & (fitted.time <= path.end)]
        before, after = (np.interp(times, each.time, each.value) for each in (fitted, path))
        if len(times) and abs(after - before).mean() > MAX_PAST_DIFFERENCE * fitted.value.std():
            index = abs(after - before).argmax()
            raise InputError(
                f"The path of '{self.name}' is {after[index]:.6g} at {times[index] - (self.lag or 0):.6g}, where the "
                f"fit used {before[index]:.6g}. Check its unit, give only its future values, or fit again with it.",
                "conflicting_arguments",
            )


def _check_response(response: Any) -> list[list[float]] | None:
    if response is None:
        return None
    table = np.array(response, dtype=object)
    is_table = table.ndim == 2 and table.shape[1] == 2 and all(isinstance(number, Real) for number in table.flat)
    if not is_table or not all(abs(fraction) < inf and time_scale > 0 for fraction, time_scale in table):
        raise make_value_error("response", "pairs of a fraction and a time scale above zero", response)
    return table.astype(float).tolist()
