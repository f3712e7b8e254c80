"""The definitions of a crossing. Each names a statistic of the series that is compared with the threshold."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import override

import numpy as np

from trendodds._typing import FloatArray
from trendodds.data.annual_means import TimedValues, get_annual_mean_step
from trendodds.data.sampling import build_time_grid, count_replicates
from trendodds.forecast.predictive import PathBlocks, PosteriorPredictive

MAX_LEVEL_TIMES = 400  # on each side of the end of the series
CONFIRMATION_STEP_COUNT = 10  # or years, if those are longer


@dataclass(frozen=True)
class MonitoredStatistic:
    """The past values and the future paths of a statistic."""

    past: TimedValues  # the values have the shape (time_count, 1) if observed, or (time_count, path_count) if inferred
    future: PathBlocks


class CrossingDefinition(ABC):
    """A statistic, with the rule that dates its crossing and the words that describe both.

    Attributes
    ----------
    subject : str
        The statistic, as the subject of a sentence.
    method : str
        Completes "The crossing was placed …".
    is_interpolated : bool
        Whether the statistic is linear between its times.
    is_last_exit : bool
        Whether the crossing is the last time on the near side, and not the first on the far side.
    uses_annual_means : bool
        Whether the statistic is computed from annual means.
    path_count : int or None
        Number of paths, if fewer than the number of draws.
    """

    subject: str
    method: str
    is_interpolated = True
    is_last_exit = False
    uses_annual_means = False
    path_count: int | None = None

    @abstractmethod
    def build_statistic(
        self, predictive: PosteriorPredictive, horizon: float, window: float | None, sign: int
    ) -> MonitoredStatistic:
        """Build the statistic up to `horizon` after the series. `sign` is 1 for an upward crossing, else −1."""


class AnnualMean(CrossingDefinition):
    """Calendar-year means of the observations."""

    subject = "the annual mean"
    method = "where the calendar-year means, noise included and linearly interpolated, reach it"
    uses_annual_means = True

    @override
    def build_statistic(
        self, predictive: PosteriorPredictive, horizon: float, window: float | None, sign: int
    ) -> MonitoredStatistic:
        times, means = predictive.get_complete_annual_means()
        future = predictive.sample_annual_means(predictive.series.end + horizon)
        return MonitoredStatistic(TimedValues(times, means[:, None]), future)


class Trend(CrossingDefinition):
    """The underlying level."""

    subject = "the underlying level"
    method = "where the underlying level, without the season and stationary noise, reaches it"
    path_count = 2048  # each path needs a smoother over the whole series

    @override
    def build_statistic(
        self, predictive: PosteriorPredictive, horizon: float, window: float | None, sign: int
    ) -> MonitoredStatistic:
        series = predictive.series
        past_rows = np.linspace(0, len(series) - 1, min(len(series), MAX_LEVEL_TIMES)).astype(int)
        past_times = np.unique(series.time[past_rows])
        step_count = int(np.clip(np.ceil(horizon / series.step), 1, MAX_LEVEL_TIMES))
        future_times = series.end + horizon * np.arange(1, step_count + 1) / step_count
        past, future = np.split(predictive.sample_level(np.append(past_times, future_times)), [len(past_times)])
        return MonitoredStatistic(TimedValues(past_times, past), iter([TimedValues(future_times, future)]))


class FirstTouch(CrossingDefinition):
    """Single observations, including the season."""

    subject = "an observation"
    method = "at the first observation that reaches it"
    is_interpolated = False

    @override
    def build_statistic(
        self, predictive: PosteriorPredictive, horizon: float, window: float | None, sign: int
    ) -> MonitoredStatistic:
        return _monitor_observations(predictive, predictive.series.end + horizon, sign)


class LastBelow(CrossingDefinition):
    """Single observations, of which the last on the near side counts."""

    subject = "every later observation"
    method = "at the last observation on its near side"
    is_interpolated = False
    is_last_exit = True

    @override
    def build_statistic(
        self, predictive: PosteriorPredictive, horizon: float, window: float | None, sign: int
    ) -> MonitoredStatistic:
        # The paths continue past the horizon, to confirm that no later observation returns to the near side.
        series = predictive.series
        confirmation_step = max(series.step, 1.0) if series.calendar else series.step
        end = series.end + horizon
        confirmed_end = end + min(horizon, CONFIRMATION_STEP_COUNT * confirmation_step)
        max_time = min((curve.max_time - series.step for curve in predictive.model.curves), default=np.inf)
        return _monitor_observations(predictive, max(end, min(confirmed_end, max_time)), -sign)


class RunningMean(CrossingDefinition):
    """Means over full windows of annual means, each placed at the mean of its times."""

    subject = "the running mean"
    method = "where the running mean reaches it"
    uses_annual_means = True

    @override
    def build_statistic(
        self, predictive: PosteriorPredictive, horizon: float, window: float | None, sign: int
    ) -> MonitoredStatistic:
        series, width = predictive.series, window or 0.0
        step, past = get_annual_mean_step(series), predictive.get_complete_annual_means()
        origin = past.times[0] if len(past.times) else series.start

        def compute_running_means(times: FloatArray, values: FloatArray, new_count: int) -> TimedValues:
            """Average over the full windows that end at each of the last `new_count` times."""
            ends = np.arange(len(times) - new_count, len(times))
            next_times = np.append(times[1:], times[-1:] + step)  # a window may end in a gap
            ends = ends[next_times[ends] - origin > width - step / 2]
            starts = np.searchsorted(times, times[ends] - width + step / 2)
            table = np.column_stack([times - origin, values])
            sums = np.vstack([np.zeros(table.shape[1]), np.cumsum(table, axis=0)])
            means = (sums[ends + 1] - sums[starts]) / (ends + 1 - starts)[:, None]
            return TimedValues(origin + means[:, 0], means[:, 1:])

        def iterate_future() -> PathBlocks:
            times, values = past.times, np.broadcast_to(past.values[:, None], (len(past.times), predictive.path_count))
            for block in predictive.sample_annual_means(series.end + horizon + (width - step) / 2):
                is_recent = times > block.times[0] - width
                times, values = np.append(times[is_recent], block.times), np.vstack([values[is_recent], block.values])
                yield compute_running_means(times, values, len(block.times))

        past_means = compute_running_means(past.times, past.values[:, None], len(past.times))
        return MonitoredStatistic(past_means, iterate_future())


DEFINITIONS: dict[str, CrossingDefinition] = {
    "annual-mean": AnnualMean(),
    "trend": Trend(),
    "first-touch": FirstTouch(),
    "last-below": LastBelow(),
    "running-mean": RunningMean(),
}


def _monitor_observations(predictive: PosteriorPredictive, until: float, extreme_sign: int) -> MonitoredStatistic:
    series, observed = predictive.series, predictive.series.observed
    times = np.repeat(build_time_grid(series, series.end, until), count_replicates(series))
    future = predictive.sample_observations(times)
    if series.original:
        future = _add_within_bin_extremes(predictive, future, extreme_sign)
    return MonitoredStatistic(TimedValues(observed.time, observed.value[:, None]), future)


def _add_within_bin_extremes(predictive: PosteriorPredictive, bin_means: PathBlocks, sign: int) -> PathBlocks:
    """Convert future bin means to bin maxima (or minima), by resampling the observed bins of the same season."""
    series, observed = predictive.series, predictive.series.observed
    first_indices, counts = observed.find_bins(series.step)
    deviations = sign * (observed.value - np.repeat(series.value, counts))
    extremes = sign * np.maximum.reduceat(deviations, first_indices)
    phase_order = np.argsort(series.time % 1) if series.calendar else np.arange(len(series))
    radius = max(1, len(series) // (24 if series.calendar else 2))  # on a calendar, half a month either way
    for times, means in bin_means:
        nearest = np.searchsorted(series.time[phase_order] % 1, times % 1)[:, None]
        ranks = (nearest + predictive.rng.integers(-radius, radius + 1, means.shape)) % len(series)
        yield TimedValues(times, predictive.bounds.clip_values(means + extremes[phase_order[ranks]]))
