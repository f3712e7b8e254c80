"""The outcomes of a backtest that depend on a definition or on the underlying level, from the whole series."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from trendodds.comparison.result import Comparison
from trendodds.data.annual_means import TimedValues, get_annual_mean_step
from trendodds.data.series import Series
from trendodds.forecast.crossing_definitions import DEFINITIONS
from trendodds.forecast.crossing_spec import CrossingSpec
from trendodds.forecast.first_passage import make_detector
from trendodds.forecast.predictive import PosteriorPredictive

LEVEL_PATH_COUNT = 256


@dataclass(frozen=True, eq=False)
class HindsightStatistic:
    """The statistic of a crossing definition over the whole series. The underlying level is a posterior median."""

    definition: str
    window: float | None
    delay: float  # from the time of a value to that of the last observation that it needs
    history: TimedValues

    @classmethod
    def compute(cls, result: Comparison, definition: str, window: float | None) -> Self:
        """Evaluate the statistic under the best model of the whole series."""
        predictive = PosteriorPredictive(result.best, "hindsight", LEVEL_PATH_COUNT)
        times, values = DEFINITIONS[definition].build_statistic(predictive, result.series.step, window, 1).past
        delay = (window - get_annual_mean_step(result.series)) / 2 if window else 0.0
        return cls(definition, window, delay, TimedValues(times, np.median(values, axis=1, keepdims=True)))

    def split(self, training: Series) -> Iterator[TimedValues]:
        """Yield the part of the statistic that was known at the end of `training`, and then the rest."""
        is_known = self.history.times + self.delay <= training.observed.end + 1e-9
        for rows in (is_known, ~is_known):
            yield TimedValues(self.history.times[rows], self.history.values[rows])

    def find_outcome(self, training: Series, spec: CrossingSpec) -> float:
        """Date the crossing by the rule that the forecast follows, censored at the end of the statistic."""
        past, future = self.split(training)
        detector = make_detector(spec, training, 1, past)
        detector.process_block(future)
        return float(min(detector.get_samples().times[0], self.history.times[-1]))
