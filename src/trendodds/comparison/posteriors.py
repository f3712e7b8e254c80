"""The model-averaged posteriors of a comparison: crossings, forecasts, values and derivatives."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from trendodds._arguments import (
    as_list,
    check_choice,
    check_flag,
    check_positive,
    get_interval_probabilities,
)
from trendodds.comparison.scenarios import Scenarios, tabulate_scenarios
from trendodds.data.calendar import TimeLike
from trendodds.data.sampling import MAX_ANNUAL_STEP
from trendodds.errors import InputError
from trendodds.forecast.average import ModelAverage
from trendodds.forecast.conditions import Condition, Paths, list_covariate_names
from trendodds.forecast.contrasts import CONTRAST_STREAM, Combination, ConditionalQuantity, QuantityPosterior
from trendodds.forecast.crossing import Crossing
from trendodds.forecast.crossing_spec import CrossingOptions, resolve_horizon
from trendodds.forecast.distribution import Distribution, Operation
from trendodds.forecast.quantities import FORECAST_STREAM, Derivative, Level, Quantity, YearMean

MAX_NONPOSITIVE_PROBABILITY = 0.001  # of the level from which a relative change is taken


class AveragedPosteriors:
    """The methods of `Comparison` that depend only on its model average."""

    average: ModelAverage

    def __init__(self, average: ModelAverage) -> None:
        self.average = average

    def crossing(
        self,
        threshold: float,
        definition: str | None = None,
        *,
        direction: str | None = None,
        horizon: float | None = None,
        window: float | None = None,
        covariates: Paths | None = None,
        series: str | None = None,
    ) -> Crossing:
        """Compute the model-averaged distribution of a threshold-crossing time.

        Parameters
        ----------
        threshold : float
            Threshold in the unit of the data.
        definition : {"annual-mean", "trend", "first-touch", "last-below", "running-mean"}, optional
            The statistic that is compared with `threshold`. The default is "running-mean" if `window` is given,
            "annual-mean" for a calendar series of about a year or more, and otherwise "trend".
        direction : {"up", "down"}, optional
            By default, from the start of the series towards `threshold`.
        horizon : float, optional
            Length of the forecast after the last observation, in the unit of the axis. The default is twice the span
            of the series, or up to the last value of a covariate.
        window : float, optional
            Length of the running mean. The default is 20 years.
        covariates : dict, optional
            A scenario: the future path of each covariate by its name, as a Series or any source of `trendodds.read`.
            Nothing is refitted.
        series : str, optional
            In a joint result, the name of one series. The default is the mean of all.

        Returns
        -------
        Crossing
            Weighted crossing times. A path that does not cross within `horizon` is `inf`.
        """
        return self.crossings(
            [threshold],
            definition,
            direction=direction,
            horizon=horizon,
            window=window,
            covariates=covariates,
            series=series,
        )[0]

    def crossings(
        self,
        thresholds: Sequence[float],
        definition: str | None = None,
        *,
        direction: str | None = None,
        horizon: float | None = None,
        window: float | None = None,
        covariates: Paths | None = None,
        series: str | None = None,
    ) -> list[Crossing]:
        """Compute `crossing` for each of several thresholds, from one set of paths."""
        options = CrossingOptions(definition, direction, horizon, window)
        average = self.average.condition(self._parse_condition(covariates, series))
        if horizon is None and series is not None and not list_covariate_names(average.models):
            # The crossings of all series end at one time, so that they can be subtracted.
            common = self.average.series
            options = replace(options, horizon=common.end + resolve_horizon(common, [], None) - average.series.end)
        specs = [options.resolve_spec(average.series, average.models, threshold) for threshold in as_list(thresholds)]
        return average.compute_crossings(specs)

    def scenarios(
        self,
        threshold: float | Sequence[float],
        scenarios: Mapping[str, Paths],
        definition: str | None = None,
        *,
        direction: str | None = None,
        horizon: float | None = None,
        window: float | None = None,
        level: float = 0.9,
    ) -> pd.DataFrame:
        """Tabulate crossing times under several scenarios, without refitting.

        Parameters
        ----------
        threshold : float or sequence of float
            Thresholds in the unit of the data.
        scenarios : dict
            For each scenario's name, the `covariates` of `crossing`.
        definition, direction, horizon, window : optional
            As in `crossing`. The default horizon ends with the shortest path.
        level : float, default 0.9
            Probability inside each credible interval.

        Returns
        -------
        pandas.DataFrame
            By scenario: threshold, median, lower, upper and probability_not_reached.
        """
        get_interval_probabilities(level)
        options = CrossingOptions(definition, direction, horizon, window)
        resolved = Scenarios.resolve(self.average.series, self.average.models, scenarios, as_list(threshold), options)
        return tabulate_scenarios(resolved.compute_forecasts(self.average), level)

    def forecast(
        self,
        horizon: float | None = None,
        level: float = 0.9,
        *,
        covariates: Paths | None = None,
        series: str | None = None,
    ) -> pd.DataFrame:
        """Forecast the annual means, or the observations of a series with at most one a year.

        Parameters
        ----------
        horizon : float, optional
            Length of the forecast, with the default of `crossing`.
        level : float, default 0.9
            Probability inside the central credible interval.
        covariates, series : optional
            A scenario, and one series of a joint result, as in `crossing`.

        Returns
        -------
        pandas.DataFrame
            The columns median, lower and upper, in the unit of the data, indexed by time.
        """
        probabilities = [0.5, *get_interval_probabilities(level)]
        average = self.average.condition(self._parse_condition(covariates, series))
        times, paths = average.sample_paths(resolve_horizon(average.series, average.models, horizon))
        quantiles = np.quantile(paths, probabilities, axis=1, method="inverted_cdf")
        return pd.DataFrame(quantiles.T, pd.Index(times, name=average.series.axis), ["median", "lower", "upper"])

    def value(
        self,
        when: TimeLike,
        definition: str | None = None,
        *,
        covariates: Paths | None = None,
        series: str | None = None,
    ) -> Distribution:
        """Compute the posterior of the value at a date.

        Parameters
        ----------
        when : int, float, str or datetime.date
            A year, a month, a day or a position on the axis.
        definition : {"annual-mean", "trend"}, optional
            The default for a year is its mean, including noise. For any other date it is the underlying level.
        covariates, series : optional
            A scenario, and one series of a joint result, as in `crossing`.

        Returns
        -------
        Distribution
            In the unit of the data.
        """
        condition = self._parse_condition(covariates, series)
        data = self.average.condition(condition).series
        start, end = data.parse_period(when)
        has_annual_mean = data.calendar and end - start == 1 and data.step <= MAX_ANNUAL_STEP
        choices = ["annual-mean", "trend"] if has_annual_mean else ["trend"]
        if (
            check_choice(f"`definition` at {when}", choices[0] if definition is None else definition, choices)
            == "trend"
        ):
            return self._sample_quantity(Level((start + end) / 2), condition, "value")
        return self._sample_quantity(YearMean(int(start)), condition, FORECAST_STREAM)

    def change(
        self,
        start: TimeLike,
        end: TimeLike,
        *,
        relative: bool = False,
        covariates: Paths | None = None,
        series: str | None = None,
    ) -> Distribution:
        """Compute the posterior of the change of the underlying level between two dates.

        Parameters
        ----------
        start, end : int, float, str or datetime.date
            The dates. A year or a month stands for its middle.
        relative : bool, default False
            Whether to divide by the level at `start`, which must be above zero. A decline of 30% is −0.3.
        covariates, series : optional
            A scenario, and one series of a joint result, as in `crossing`.

        Returns
        -------
        Distribution
            In the unit of the data, or a fraction.
        """
        condition = self._parse_condition(covariates, series)
        data = self.average.condition(condition).series
        levels = Level(sum(data.parse_period(start)) / 2), Level(sum(data.parse_period(end)) / 2)

        def sample_operation(operation: Operation) -> Distribution:
            """All operations on these levels share one set of paths."""
            return self._sample_quantity(Combination(operation, levels), condition, CONTRAST_STREAM)

        if not check_flag("relative", relative):
            return sample_operation(lambda first, last: last - first)
        if sample_operation(lambda first, _: first).quantile(MAX_NONPOSITIVE_PROBABILITY) <= 0:
            message = f"The level at {start} may be zero or negative, so a `relative` change has no meaning. Omit it."
            raise InputError(message, "unsuitable_data")
        return sample_operation(lambda first, last: last / first - 1)

    def growth(
        self,
        when: TimeLike | None = None,
        over: float | None = None,
        *,
        covariates: Paths | None = None,
        series: str | None = None,
    ) -> Distribution:
        """Compute the posterior of the slope of the underlying level.

        Parameters
        ----------
        when : int, float, str or datetime.date, optional
            The date. The default is the end of the series.
        over : float, optional
            Length of an interval centred on `when`, over which the slope is averaged. The default is the
            instantaneous slope, which omits a random walk in level.
        covariates, series : optional
            A scenario, and one series of a joint result, as in `crossing`.

        Returns
        -------
        Distribution
            In the unit of the data per unit of the axis.
        """
        return self._compute_derivative(when, 1, over, self._parse_condition(covariates, series))

    def acceleration(
        self,
        when: TimeLike | None = None,
        over: float | None = None,
        *,
        covariates: Paths | None = None,
        series: str | None = None,
    ) -> Distribution:
        """Compute the posterior of the second derivative, with the arguments of `growth`.

        That of a piecewise linear trend or an integrated random walk is meaningful only with `over`.
        """
        return self._compute_derivative(when, 2, over, self._parse_condition(covariates, series))

    def at(self, when: TimeLike, over: float | None = None) -> dict[str, Distribution]:
        """Return `value`, `growth` and `acceleration` at a date, under those names."""
        return {
            "value": self.value(when),
            "growth": self.growth(when, over),
            "acceleration": self.acceleration(when, over),
        }

    def _compute_derivative(
        self, when: TimeLike | None, order: int, over: float | None, condition: Condition
    ) -> Distribution:
        data = self.average.condition(condition).series
        time = data.end if when is None else sum(data.parse_period(when)) / 2
        half_width = data.span / 400 if over is None else check_positive("over", over) / 2
        return self._sample_quantity(Derivative(time, order, half_width, over is None), condition, "derivative")

    def _parse_condition(self, covariates: Paths | None, series: str | None = None) -> Condition:
        member_names = next(iter(self.average.fits.values())).series.member_names
        member = "" if series is None else check_choice("`series` of a joint result", series, member_names)
        return replace(Condition.parse(self.average.models, covariates), member=member)

    def _sample_quantity(self, quantity: Quantity, condition: Condition, stream_label: str) -> Distribution:
        conditional = ConditionalQuantity(quantity, condition)
        return QuantityPosterior.sample(
            self.average, conditional, stream_label, is_of_level=not isinstance(quantity, YearMean)
        )
