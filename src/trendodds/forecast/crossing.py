"""The distribution of a threshold-crossing time, for one model or averaged over several."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from trendodds._arguments import get_interval_probabilities
from trendodds.data.annual_means import compute_annual_means, get_annual_mean_step
from trendodds.data.calendar import TimeLike
from trendodds.data.formatting import MIN_PRINTED_PROBABILITY, format_probability
from trendodds.data.sampling import MAX_ANNUAL_STEP, is_sub_annual
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.forecast.crossing_definitions import DEFINITIONS
from trendodds.forecast.crossing_spec import CrossingSpec
from trendodds.forecast.distribution import Distribution, pool_samples
from trendodds.forecast.first_passage import CrossingSamples


@dataclass(frozen=True, eq=False, repr=False)
class Crossing(Distribution):
    """The posterior of a crossing time, in decimal years or in the unit of the axis.

    Attributes
    ----------
    values, weights : ndarray of shape (sample_count,)
        The crossing time of each path, and its weight. A path that does not cross within the horizon is `inf`.
    spec : CrossingSpec
        The threshold, definition, direction, horizon and window.
    series : Series
        The data.
    samples_by_model : dict
        The crossing times of each model.
    probabilities : dict
        The weight of each model.
    """

    spec: CrossingSpec
    series: Series
    samples_by_model: Mapping[str, CrossingSamples]
    probabilities: Mapping[str, float]

    @classmethod
    def from_samples(
        cls,
        spec: CrossingSpec,
        series: Series,
        samples_by_model: Mapping[str, CrossingSamples],
        probabilities: Mapping[str, float],
        source_id: Hashable,
    ) -> Self:
        """Average the crossing times of several models. `source_id` identifies the fits that they come from."""
        times = [samples.times for samples in samples_by_model.values()]
        pooled = pool_samples(times, [probabilities[name] for name in samples_by_model])
        # The threshold and the direction do not affect the paths.
        key = (
            spec.definition,
            round(series.end + spec.horizon, 6),
            spec.window,
            source_id,
            *((name, probabilities[name]) for name in samples_by_model),
        )
        return cls(pooled.values, pooled.weights, spec, series, samples_by_model, probabilities, pairing_key=key)

    @cached_property
    def by_model(self) -> dict[str, Self]:
        """The crossing under each model alone."""
        return {
            name: self.from_samples(self.spec, self.series, {name: samples}, {name: 1.0}, self.pairing_key)
            for name, samples in self.samples_by_model.items()
        }

    @property
    def horizon_end(self) -> float:
        """The time after which a crossing counts as not reached."""
        return self.series.end + self.spec.horizon

    @property
    def probability_not_reached(self) -> float:
        """The probability of no crossing within the horizon."""
        return self.probability_of(np.inf)

    @property
    def not_reached_by_model(self) -> dict[str, float]:
        """Each model's contribution to `probability_not_reached`."""
        return {name: self.probabilities[name] * each.probability_not_reached for name, each in self.by_model.items()}

    @cached_property
    def _first_observed(self) -> Distribution:
        times = [samples.first_observed_times for samples in self.samples_by_model.values()]
        return Distribution(np.concatenate(times), self.weights)

    @property
    def already_crossed(self) -> float | None:
        """The time of the first crossing within the observed range, or None."""
        median = self._first_observed.median
        return median if np.isfinite(median) else None

    @property
    def gone_back(self) -> bool:
        """Whether the series has crossed and returned. The distribution is then that of the next crossing."""
        return self._sum_probability(self._first_observed.values < self.values) > 0.5

    @property
    def is_of_annual_means(self) -> bool:
        """Whether the statistic has one value for each calendar year."""
        return self.spec.definition == "annual-mean" and self.series.step <= MAX_ANNUAL_STEP

    @cached_property
    def years(self) -> Distribution:
        """The calendar year of the crossing. For "annual-mean", the first year whose mean reaches the threshold."""
        if not self.series.calendar:
            message = f"The axis '{self.series.axis}' is not time. Use quantile or probability_by."
            raise InputError(message, "unsuitable_data")
        if not self.is_of_annual_means:
            return Distribution(np.floor(self.values), self.weights)
        phase = 0.5 if is_sub_annual(self.series) else self.series.end % 1
        return Distribution(np.ceil(self.values - phase - 1e-6), self.weights)

    def by_year(self) -> pd.Series:
        """Tabulate the distribution of `years`.

        Returns
        -------
        pandas.Series
            The probability of each year. The remainder to 1 is `probability_not_reached`.
        """
        is_reached = np.isfinite(self.values) & (self.weights > 0)
        probabilities = pd.Series(self.weights[is_reached] / self.weights.sum(), name="probability")
        return probabilities.groupby(self.years.values[is_reached].astype(int)).sum().rename_axis("year")

    def probability_by(self, when: TimeLike) -> float:
        """Compute the probability that the crossing (the next one, if `gone_back`) has occurred by a date.

        Parameters
        ----------
        when : int, float, str or datetime.date
            A year, month or day, which is included whole, or a position on the axis.

        Returns
        -------
        float
            The cumulative probability. For a year it agrees with `by_year`.
        """
        start, end = self.series.parse_period(when)
        is_year = self.series.calendar and end - start == 1
        last_time = end - 0.5 if is_year and self.spec.definition == "annual-mean" else end
        if last_time > self.horizon_end + 1e-9 and self.probability_not_reached:
            raise InputError(
                f"This crossing was simulated only to {self.series.format_time(self.horizon_end)}, which is before "
                f"{when}. Compute it with `horizon={np.ceil(end - self.series.end):g}` or more."
            )
        return self._sum_probability(self.years.values <= start if is_year else self.values < end)

    @property
    def title(self) -> str:
        """The specification in words."""
        spec, series, definition = self.spec, self.series, DEFINITIONS[self.spec.definition]
        subject = definition.subject
        if spec.window:
            subject = f"the {spec.window:g}-{'year' if series.calendar else 'wide'} mean"
        verbs = ("stays at or above", "stays at or below") if definition.is_last_exit else ("reaches", "falls to")
        verb = dict(zip(("up", "down"), verbs, strict=True))[spec.direction]
        opening = "When" if series.calendar else f"At what {series.axis}"
        return f"{opening} {subject} {verb} {series.format_quantity(spec.threshold)} ({spec.definition})"

    def describe(self, level: float = 0.9) -> str:
        """State the result in one or two sentences.

        Parameters
        ----------
        level : float, default 0.9
            Probability inside the credible interval.

        Returns
        -------
        str
            The median, the interval and the probability of not reaching the threshold.
        """
        format_time, (lower, upper) = self.series.format_time, self.interval(level)
        limit, not_reached = format_time(self.horizon_end), format_probability(self.probability_not_reached)
        history = ""
        if self.already_crossed is not None and self.gone_back:
            history = f"Crossed at {format_time(self.already_crossed)}, but gone back since. Next: "
        elif self.already_crossed is not None and lower == upper:
            is_at_start = self.median <= self._find_first_statistic_time() + 1e-9
            return (
                f"Already {'so when the series begins' if is_at_start else 'crossed'}, at {format_time(self.median)}."
            )
        if np.isinf(lower):
            return f"{history}Not reached by {limit}, with probability {not_reached}."
        median = format_time(self.median) if np.isfinite(self.median) else f"Probably not by {limit}"
        interval = f"{format_time(lower)} to {format_time(upper)}"
        if np.isinf(upper):
            interval = f"from {format_time(lower)}, with no upper end"
        sentence = f"{history}{median} ({100 * level:g}% interval {interval})."
        if self.probability_not_reached >= MIN_PRINTED_PROBABILITY:
            return f"{sentence} Not reached by {limit}: {not_reached}."
        return sentence

    def _find_first_statistic_time(self) -> float:
        if not DEFINITIONS[self.spec.definition].uses_annual_means:
            return self.series.observed.start
        times, step = compute_annual_means(self.series).times, get_annual_mean_step(self.series)
        if not len(times):
            return np.inf
        return float(times[times < times[0] + (self.spec.window or step) - step / 2].mean())

    def __repr__(self) -> str:
        return f"{self.title}: {self.describe()}"


def choose_horizon(series: Series, crossings: Sequence[Crossing], level: float) -> float:
    """Choose the length of a plotted forecast, which ends shortly after the last crossing."""
    horizon = max(0.2 * series.span, 3 * series.step)
    for each in crossings:
        lower, median, upper = each.quantile(np.insert(get_interval_probabilities(level), 1, 0.5)) - series.end
        if np.isfinite(median):
            horizon = max(horizon, 1.15 * min(upper, 2 * median))  # a long upper tail must not compress the series
        elif np.isfinite(lower):
            horizon = max(horizon, 1.15 * lower)
    return float(min(horizon, max((each.spec.horizon for each in crossings), default=horizon)))
