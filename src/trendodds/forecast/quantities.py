"""Posterior samples of derived quantities of one fit: forecasts, annual means and derivatives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from typing import NamedTuple, override

import numpy as np

from trendodds._typing import FloatArray
from trendodds.data.annual_means import TimedValues
from trendodds.data.calendar import get_year
from trendodds.data.sampling import covers_a_year, get_regular_step, is_sub_annual
from trendodds.errors import InputError
from trendodds.forecast.predictive import build_predictives, concatenate_blocks, concatenate_paths
from trendodds.inference.fit import Fit

MAX_FORECAST_TIMES = 400
# Each path of the level needs a smoother over the whole series, so a model of little weight gets fewer.
LEVEL_PATHS_PER_WEIGHT, MIN_LEVEL_PATH_COUNT = 16_000, 256
FORECAST_STREAM = "outlook"  # the label of the random stream, on which published numbers depend


def sample_forecast_paths(
    fit: Fit, horizon: float, path_count: int | None = None, thresholds: Sequence[float] = ()
) -> TimedValues:
    """Sample future annual means, or future observations if the series has no annual means of its own."""
    predictives, series = build_predictives(fit, FORECAST_STREAM, path_count, thresholds), fit.target_series
    if is_sub_annual(series) and covers_a_year(series):
        streams = [predictive.sample_annual_means(series.end + horizon) for predictive in predictives]
    else:
        step = get_regular_step(series)
        step *= np.ceil(horizon / step / MAX_FORECAST_TIMES)
        times = series.end + step * np.arange(1, max(np.ceil(horizon / step - 1e-6), 1) + 1)
        streams = [predictive.sample_replicate_means(times) for predictive in predictives]
    with np.errstate(all="ignore"):
        return concatenate_paths([concatenate_blocks(stream) for stream in streams])


class PathRequest(NamedTuple):
    """All times at which a contrast needs the paths, and their random stream. Equal requests give equal paths."""

    times: FloatArray
    stream_label: str
    model_weight: float


class Quantity(ABC):
    """A scalar function of a path."""

    @property
    @abstractmethod
    def times(self) -> tuple[float, ...]:
        """The times at which the path is needed."""

    @abstractmethod
    def sample(self, fit: Fit, request: PathRequest) -> FloatArray:
        """Evaluate the quantity on each path of a fit."""


@dataclass(frozen=True)
class YearMean(Quantity):
    """The mean of a calendar year, including noise. For an observed year it is the mean without outliers."""

    year: int

    @property
    @override
    def times(self) -> tuple[float, ...]:
        return (self.year,)

    @override
    def sample(self, fit: Fit, request: PathRequest) -> FloatArray:
        samples = []
        for predictive in build_predictives(fit, request.stream_label):
            times, values = predictive.get_complete_annual_means()
            if self.year > (times[-1] if len(times) else fit.target_series.start):
                until = request.times[-1] + 0.5 if is_sub_annual(fit.target_series) else request.times[-1]
                times, values = concatenate_blocks(predictive.sample_annual_means(until))
            if not (is_requested := get_year(times) == self.year).any():
                message = (
                    f"The series has no complete year {self.year}. Ask for the level at a date, such as {self.year}-07."
                )
                raise InputError(message, "insufficient_data")
            samples.append(np.broadcast_to(values[is_requested][0], predictive.path_count))
        return np.concatenate(samples)


@dataclass(frozen=True)
class Level(Quantity):
    """The underlying level at one time."""

    time: float

    @property
    @override
    def times(self) -> tuple[float, ...]:
        return (self.time,)

    @override
    def sample(self, fit: Fit, request: PathRequest) -> FloatArray:
        return _sample_levels(fit, request, self.times, differentiable_only=False)[0]


@dataclass(frozen=True)
class Derivative(Quantity):
    """The first or second derivative of the level, by a central difference.

    An instantaneous one omits the terms that are not differentiable.
    """

    time: float
    order: int
    half_width: float
    is_instantaneous: bool

    @property
    @override
    def times(self) -> tuple[float, ...]:
        return self.time - self.half_width, self.time, self.time + self.half_width

    @override
    def sample(self, fit: Fit, request: PathRequest) -> FloatArray:
        before, centre, after = _sample_levels(fit, request, self.times, differentiable_only=self.is_instantaneous)
        difference = (after - before) / 2 if self.order == 1 else after - 2 * centre + before
        # A linear segment has exactly zero acceleration, and rounding error must not give it a sign.
        is_rounding_error = abs(difference) < 1e-13 * (abs(centre) + fit.series.value.std())
        return np.where(is_rounding_error, 0.0, difference) / self.half_width**self.order


def _sample_levels(fit: Fit, request: PathRequest, times: Sequence[float], *, differentiable_only: bool) -> FloatArray:
    path_count = max(ceil(LEVEL_PATHS_PER_WEIGHT * request.model_weight), MIN_LEVEL_PATH_COUNT)
    levels = _smooth_levels(fit, request.stream_label, tuple(request.times), path_count, differentiable_only)
    return levels[np.searchsorted(request.times, times)]


@lru_cache(maxsize=64)  # the operands of a contrast, and related quantities, ask for the same paths
def _smooth_levels(
    fit: Fit, stream_label: str, times: tuple[float, ...], path_count: int, differentiable_only: bool
) -> FloatArray:
    predictives = build_predictives(fit, stream_label, path_count)
    return np.hstack(
        [each.sample_level(np.array(times), differentiable_only=differentiable_only) for each in predictives]
    )
