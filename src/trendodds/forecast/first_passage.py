"""Detection of crossing times in streamed paths, so that memory does not grow with the horizon."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import override

import numpy as np

from trendodds._blas import limit_blas_threads
from trendodds._typing import FloatArray
from trendodds.data.annual_means import TimedValues
from trendodds.data.series import Series
from trendodds.forecast.crossing_definitions import DEFINITIONS
from trendodds.forecast.crossing_spec import CrossingSpec
from trendodds.forecast.predictive import PosteriorPredictive, build_predictives
from trendodds.inference.fit import Fit
from trendodds.terms.bounds import Bounds


@dataclass(frozen=True, eq=False)
class CrossingSamples:
    """The crossing of each path. Infinity means that the threshold is not reached."""

    times: FloatArray  # (path_count,)
    first_observed_times: FloatArray  # (path_count,): the first crossing within the observed range


def sample_crossings(fit: Fit, specs: Sequence[CrossingSpec]) -> dict[CrossingSpec, CrossingSamples]:
    """Sample crossing times. Specifications that differ only in their thresholds share one set of paths."""
    groups: dict[tuple[CrossingSpec, Bounds], list[CrossingSpec]] = {}
    for spec in specs:
        key = replace(spec, threshold=0.0), fit.model.bounds.admit_thresholds([spec.threshold])
        groups.setdefault(key, []).append(spec)
    samples: dict[CrossingSpec, CrossingSamples] = {}
    for group in groups.values():
        with limit_blas_threads(), np.errstate(all="ignore"):
            path_count = DEFINITIONS[group[0].definition].path_count
            predictives = build_predictives(fit, "crossing", path_count, [group[0].threshold])
            samples_by_variant = [_detect_crossings(predictive, group) for predictive in predictives]
        for spec, *parts in zip(group, *samples_by_variant, strict=True):
            samples[spec] = CrossingSamples(
                np.concatenate([part.times for part in parts]),
                np.concatenate([part.first_observed_times for part in parts]),
            )
    return samples


def _detect_crossings(predictive: PosteriorPredictive, specs: Sequence[CrossingSpec]) -> list[CrossingSamples]:
    """Follow one set of paths, for specifications that differ only in their thresholds."""
    common, definition = specs[0], DEFINITIONS[specs[0].definition]
    statistic = definition.build_statistic(predictive, common.horizon, common.window, common.sign)
    detectors = [make_detector(spec, predictive.series, predictive.path_count, statistic.past) for spec in specs]
    while not all(each.is_finished for each in detectors) and (block := next(statistic.future, None)):
        for detector in detectors:
            detector.process_block(block)
    return [detector.get_samples() for detector in detectors]


def make_detector(spec: CrossingSpec, series: Series, path_count: int, past: TimedValues) -> CrossingDetector:
    """Make the detector of a definition, which has seen the past of the statistic."""
    detector_class = LastExitDetector if DEFINITIONS[spec.definition].is_last_exit else FirstPassageDetector
    return detector_class(spec, series, path_count, past)


class CrossingDetector(ABC):
    """Tracks the crossing time of every path, one block of times after another."""

    def __init__(self, spec: CrossingSpec, series: Series, path_count: int) -> None:
        self.spec, self.series, self.path_count = spec, series, path_count

    @property
    def is_finished(self) -> bool:
        """Whether later blocks cannot change the result."""
        return False

    @abstractmethod
    def process_block(self, block: TimedValues) -> None:
        """Update the crossing times with the next values of the statistic."""

    @abstractmethod
    def get_samples(self) -> CrossingSamples:
        """Return the crossing times."""

    def _compute_excess(self, values: FloatArray) -> FloatArray:
        """Compute the signed distance past the threshold. Zero or more has reached it."""
        return self.spec.sign * (values - self.spec.threshold)

    def _build_samples(self, times: FloatArray, first_observed_times: FloatArray) -> CrossingSamples:
        times = np.where(times <= self.series.end + self.spec.horizon + 1e-9, times, np.inf)
        return CrossingSamples(np.resize(times, self.path_count), np.resize(first_observed_times, self.path_count))


class FirstPassageDetector(CrossingDetector):
    """Finds the first passage; or the next one, if the observed series has crossed and returned."""

    def __init__(self, spec: CrossingSpec, series: Series, path_count: int, past: TimedValues) -> None:
        super().__init__(spec, series, path_count)
        excess = self._compute_excess(past.values)
        self.previous = TimedValues(past.times[-1:], excess[-1:])
        self.first_observed_times = self.times = np.full(1, np.inf)
        if len(past.times):
            self.first_observed_times = self._find_first_upcrossings(past.times, excess)
            self.first_observed_times[(excess >= 0).all(axis=0)] = past.times[0]
            self.times = np.where(excess[-1] >= 0, self.first_observed_times, np.inf)

    @property
    @override
    def is_finished(self) -> bool:
        return bool(np.isfinite(self.times).all())

    @override
    def process_block(self, block: TimedValues) -> None:
        if not len(block.times):
            return
        excess = self._compute_excess(block.values)
        if not len(self.previous.times):
            self.times = np.where(excess[0] >= 0, block.times[0], np.inf)
        times = np.append(self.previous.times, block.times)
        previous_excess = np.broadcast_to(self.previous.values, (len(self.previous.times), self.path_count))
        excess = np.vstack([previous_excess, excess])
        self.times = np.minimum(self.times, self._find_first_upcrossings(times, excess))
        self.previous = TimedValues(times[-1:], excess[-1:])

    @override
    def get_samples(self) -> CrossingSamples:
        return self._build_samples(self.times, self.first_observed_times)

    def _find_first_upcrossings(self, times: FloatArray, excess: FloatArray) -> FloatArray:
        crossing_times = np.full(excess.shape[1], np.inf)
        is_upcrossing = (excess[:-1] < 0) & (excess[1:] >= 0)
        if len(paths := np.flatnonzero(is_upcrossing.any(axis=0))):
            rows = is_upcrossing[:, paths].argmax(axis=0)
            before, after = excess[rows, paths], excess[rows + 1, paths]
            fraction = before / (before - after) if DEFINITIONS[self.spec.definition].is_interpolated else 1.0
            crossing_times[paths] = times[rows + 1] - (1 - fraction) * (times[rows + 1] - times[rows])
        return crossing_times


class LastExitDetector(CrossingDetector):
    """Finds the last observation on the near side. It counts only if a full seasonal cycle follows it."""

    def __init__(self, spec: CrossingSpec, series: Series, path_count: int, past: TimedValues) -> None:
        super().__init__(spec, series, path_count)
        self.times = np.full(self.path_count, past.times[0])
        self.process_block(past)

    @override
    def process_block(self, block: TimedValues) -> None:
        is_near_side = self._compute_excess(block.values) < 0
        last_near_times = block.times[::-1][is_near_side[::-1].argmax(axis=0)]
        self.times = np.where(is_near_side.any(axis=0), last_near_times, self.times)
        self.last_time = block.times[-1]

    @override
    def get_samples(self) -> CrossingSamples:
        cycle_length = min(1.0, self.spec.horizon / 2) if self.series.calendar else 0.0
        times = np.where(self.times < self.last_time - 0.99 * cycle_length, self.times, np.inf)
        return self._build_samples(times, np.where(times < self.series.observed.end, times, np.inf))
