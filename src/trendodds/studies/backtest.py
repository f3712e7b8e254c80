"""Rolling-origin evaluation: forecasts from past origins, scored against the later observations."""

import html
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from trendodds._arguments import (
    as_float_array,
    check_choice,
    check_positive,
    get_interval_probabilities,
    make_value_error,
    split_names,
)
from trendodds._parallel import Jobs, ProgressCallback, run_tasks
from trendodds._typing import FloatArray
from trendodds.comparison.posteriors import AveragedPosteriors
from trendodds.comparison.result import Comparison
from trendodds.comparison.run import run_comparison
from trendodds.comparison.settings import CompareSettings, ComparisonConfig, ModelsLike
from trendodds.data.annual_means import compute_annual_means
from trendodds.data.sampling import is_sub_annual
from trendodds.data.series import Series, SeriesLike
from trendodds.errors import InputError
from trendodds.forecast.average import ModelAverage
from trendodds.forecast.crossing_spec import CrossingOptions, CrossingSpec
from trendodds.forecast.distribution import PERCENTILES, Distribution, pool_samples
from trendodds.forecast.quantities import sample_forecast_paths
from trendodds.inference.estimators import QUICK_SAMPLER
from trendodds.inference.shared import Effort
from trendodds.studies.hindsight import HindsightStatistic

AVERAGE = "average"  # the model name of the model-averaged forecast
MAX_ORIGINS = 200
MIN_TRAINING_ROWS = 15
VALUE_PATH_COUNT = 1024
EFFORT = Effort(draw_count=1500, min_draw_count=192, negligible_probability=0.01)
VALUE_LEADS = (1, 2, 5, 10, 20)

type Row = dict[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """The scored forecasts of a backtest.

    Attributes
    ----------
    series : Series
        The data.
    level : float
        Probability inside each credible interval.
    forecasts : pandas.DataFrame
        A row for each origin, model and target. Its `kind` is "crossing", the time at which the annual mean has
        changed by `target`, or "value", the annual mean `target` steps later; with `over`, also "growth" and
        "acceleration". Forecast and outcome times are censored at the end; `cut_off` marks a censored outcome.
    skipped_origins : tuple of float
        Requested origins that cannot be scored.
    definition : str
        That of the crossings.
    """

    series: Series
    level: float
    forecasts: pd.DataFrame
    skipped_origins: tuple[float, ...] = ()
    definition: str = "annual-mean"

    @property
    def kinds(self) -> list[str]:
        """The kinds of forecast that were scored."""
        return list(self.forecasts["kind"].unique())

    def table(self, kind: str = "crossing") -> pd.DataFrame:
        """Tabulate the mean CRPS, width and coverage of each model, for one of the `kinds`."""
        scores = _aggregate_scores(self.select_forecasts(kind), "model").drop(columns="lead")
        return scores.loc[sorted(scores.index, key=lambda name: (name != AVERAGE, scores["crps"][name]))]

    def by_lead(self, kind: str = "crossing", model: str = AVERAGE) -> pd.DataFrame:
        """Tabulate the scores of one model by target, with the mean lead time of each target."""
        return _aggregate_scores(self.select_forecasts(kind, model), "target")

    def select_forecasts(self, kind: str, model: str | None = None) -> pd.DataFrame:
        """Select the rows of `forecasts` of one kind and, optionally, of one model."""
        rows = self.forecasts[self.forecasts["kind"] == check_choice("`kind`", kind, self.kinds)]
        if model is None:
            return rows
        return rows[rows["model"] == check_choice("model", model, list(rows["model"].unique()))]

    @property
    def conclusion(self) -> str:
        """The scores of the model-averaged crossings, in words."""
        rows, unit = self.select_forecasts("crossing", AVERAGE), " years" if self.series.calendar else ""
        sentences = [
            f"Over {len(rows)} crossings forecast from {rows['origin'].nunique()} origins, the average has a CRPS of "
            f"{rows['crps'].mean():.3g}{unit}, and its {100 * self.level:g}% intervals hold "
            f"{rows['covered'].mean():.0%} of the outcomes."
        ]
        if censored_count := rows["cut_off"].sum():
            sentences.append(f"Not yet observed, and so censored at the end of the series: {censored_count}.")
            if len(observed := rows[~rows["cut_off"]]):
                sentences.append(
                    f"The others score {observed['crps'].mean():.3g} and {observed['covered'].mean():.0%}."
                )
        if self.skipped_origins:
            origins = ", ".join(f"{origin:g}" for origin in self.skipped_origins)
            sentences.append(f"Origins skipped, as they need a complete last year and a later one: {origins}.")
        return " ".join([*sentences, "The forecasts overlap, so small differences are noise."])

    def __repr__(self) -> str:
        return f"{self.table().to_string(float_format='{:.3g}'.format)}\n{self.conclusion}"

    def _repr_html_(self) -> str:
        return f"{self.table().to_html(float_format='{:.3g}'.format)}<p>{html.escape(self.conclusion)}</p>"


@dataclass(frozen=True, eq=False)
class Origin:
    """The training data at one origin, and the annual means from its last one on."""

    training: Series
    test_times: FloatArray
    test_values: FloatArray

    @property
    def time(self) -> float:
        """The time of the last annual mean of the training data."""
        return float(self.test_times[0])

    def find_outcome(self, change: float) -> float:
        """Find when the interpolated annual means first changed by `change`, censored at their end."""
        progress = (self.test_values - self.test_values[0]) / change
        if not len(reached := np.flatnonzero(progress >= 1)):
            return float(self.test_times[-1])
        bracket = slice(reached[0] - 1, reached[0] + 1)
        return float(np.interp(1, progress[bracket], self.test_times[bracket]))


class Targets(NamedTuple):
    """What is scored at every origin."""

    changes: Sequence[float]
    leads: Sequence[int]
    level: float
    statistic: HindsightStatistic | None  # of a crossing definition other than the annual mean
    over: float | None
    derivatives: Mapping[float, Mapping[str, float]]  # the outcomes, by origin and kind


def backtest(
    series: SeriesLike,
    models: ModelsLike = None,
    *,
    origins: Sequence[float] | None = None,
    rises: Sequence[float] | None = None,
    definition: str | None = None,
    window: float | None = None,
    over: float | None = None,
    level: float = 0.9,
    jobs: Jobs = 1,
    progress: ProgressCallback | None = None,
    **settings: Unpack[CompareSettings],
) -> Backtest:
    """Repeat a comparison at past origins, including the scaling of priors, and score its forecasts.

    Parameters
    ----------
    series, models, jobs, **settings
        As in `compare`, except that the default `sampler` is "adaptive".
    origins : sequence of float, optional
        Last time of each training set. A year is included whole. The default is about 20 origins after the first 30%
        of the series.
    rises : sequence of float, optional
        Changes of the annual mean whose times are forecast, in the unit of the data. A decrease is negative. The
        default is round numbers near 10%, 20% and 30% of the total change.
    definition, window : optional
        The crossings to score, as in `Comparison.crossing`. The default is "annual-mean".
    over : float, optional
        Length of an interval around each origin, over which the growth and the acceleration are scored too. Their
        outcomes, and those of "trend", are posterior medians from the whole series.
    level : float, default 0.9
        Probability inside each credible interval.
    progress : callable, optional
        Called with the finished and the total number of origins.

    Returns
    -------
    Backtest
        Every forecast with its CRPS, coverage and width.
    """
    config = ComparisonConfig.from_settings(models, settings, QUICK_SAMPLER)
    series = config.read_series(series)
    get_interval_probabilities(level)
    requested = None if origins is None else _parse_numbers("origins", origins)
    usable_origins, skipped_origins = build_origins(series, requested)
    changes = _choose_default_changes(series) if rises is None else _parse_numbers("rises", rises)
    if not changes or not all(changes):
        raise make_value_error("rises", "one or more changes other than zero", rises)
    leads = [lead for lead in VALUE_LEADS if lead == 1 or lead <= len(usable_origins[0].test_times) / 2]
    options, statistic, derivatives = CrossingOptions(definition, window=window), None, {}
    spec = options.resolve_spec(series, [], 0.0) if definition or window else CrossingSpec(0, "annual-mean", "up", 0)
    if spec.definition != "annual-mean" or over is not None:
        hindsight = run_comparison(config, config.bind_candidates(series), effort=EFFORT)
        if spec.definition != "annual-mean":
            statistic = HindsightStatistic.compute(hindsight, spec.definition, spec.window)
        if over is not None:
            times = [
                each.time
                for each in usable_origins
                if series.start <= each.time - check_positive("over", over) / 2 <= series.end - over
            ]
            derivatives = {time: _compute_derivatives(hindsight.average, time, over) for time in times}
    targets = Targets(
        changes,
        leads,
        level,
        statistic,
        over,
        {time: {kind: each.median for kind, each in by_kind.items()} for time, by_kind in derivatives.items()},
    )
    # The longest training sets start first.
    tasks = [partial(_score_origin, origin, config, targets) for origin in reversed(usable_origins)]
    rows = [row for origin_rows in reversed(run_tasks(tasks, jobs, progress)) for row in origin_rows]
    if not any(row["kind"] == "crossing" for row in rows):
        raise InputError("No origin has a full `window` of data before it. Give later `origins`.", "insufficient_data")
    return Backtest(series, level, pd.DataFrame(rows), skipped_origins, spec.definition)


def build_origins(series: Series, requested: Sequence[float] | None = None) -> tuple[list[Origin], tuple[float, ...]]:
    """Return the origins that have a complete last year and a later one, and the requested times that do not."""
    times, values = compute_annual_means(series)
    if len(times) < 4:
        message = f"A backtest needs at least 4 complete years, and there are {len(times)}. Use a longer series."
        raise InputError(message, "insufficient_data")
    candidates = _choose_default_origins(series) if requested is None else requested
    if len(candidates) > MAX_ORIGINS:
        raise InputError(f"There are {len(candidates)} `origins`, and the limit is {MAX_ORIGINS}.", "limit_exceeded")
    origins_by_index, skipped = {}, []
    for time in sorted(candidates):
        is_year = series.calendar and (time % 1 == 0 or is_sub_annual(series))
        end = int(np.floor(time)) if is_year else time
        _, period_end = series.parse_period(end)
        index = int(np.searchsorted(times, period_end)) - 1
        if not 0 <= index < len(times) - 1 or (is_sub_annual(series) and times[index] < end):
            skipped.append(time)
            continue
        training = series.between(end=end)
        exposure_ratio = 1.0 if series.exposure is None else series.exposure[len(training) - 1] / series.exposure[-1]
        if requested is not None or len(training) >= MIN_TRAINING_ROWS:
            origins_by_index[index] = Origin(training, times[index:], values[index:] * exposure_ratio)
    if not origins_by_index:
        raise InputError(
            "No origin has enough data before it and a complete year after it. Give `origins` between "
            f"{series.format_time(times[1])} and {series.format_time(times[-2])}, or use a longer series.",
            "insufficient_data",
        )
    return list(origins_by_index.values()), () if requested is None else tuple(skipped)


def score_forecast(forecast: Distribution, outcome: float, level: float, censoring_time: float = np.inf) -> Row:
    """Score one forecast. The CRPS is twice the mean pinball loss over the percentiles."""
    errors = outcome - np.minimum(forecast.quantile(PERCENTILES), censoring_time)
    median, lower, upper = np.minimum(forecast.quantile([0.5, *get_interval_probabilities(level)]), censoring_time)
    return {
        "median": median,
        "lower": lower,
        "upper": upper,
        "outcome": outcome,
        "crps": 2 * np.mean(errors * (PERCENTILES - (errors < 0))),
        "covered": bool(lower <= outcome <= upper),
        "width": upper - lower,
        "cut_off": bool(outcome >= censoring_time),
    }


def _aggregate_scores(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    means = {column: (column, "mean") for column in ("lead", "crps", "width")}
    return rows.groupby(key).agg(**means, coverage=("covered", "mean"), forecasts=("crps", "size"))


def _score_origin(origin: Origin, config: ComparisonConfig, targets: Targets) -> list[Row]:
    candidates = config.bind_candidates(origin.training)
    result = run_comparison(
        config, candidates.map_models(lambda model: model.map_curves(lambda each: each.omit_future())), effort=EFFORT
    )
    rows = [*_score_crossings(origin, result, targets), *_score_values(origin, result, targets.leads, targets.level)]
    return [*rows, *_score_derivatives(origin, result, targets)]


def _compute_derivatives(average: ModelAverage, time: float, over: float) -> dict[str, Distribution]:
    posteriors = AveragedPosteriors(average)
    return {"growth": posteriors.growth(time, over), "acceleration": posteriors.acceleration(time, over)}


def _score_derivatives(origin: Origin, result: Comparison, targets: Targets) -> Iterator[Row]:
    if targets.over and (outcomes := targets.derivatives.get(origin.time)):
        averages = {name: ModelAverage({name: fit}, {name: 1.0}) for name, fit in result.fits.items()}
        for name, average in {AVERAGE: result.average, **averages}.items():
            for kind, forecast in _compute_derivatives(average, origin.time, targets.over).items():
                row = {"origin": origin.time, "model": name, "kind": kind, "target": targets.over}
                yield row | {"lead": targets.over / 2} | score_forecast(forecast, outcomes[kind], targets.level)


def _score_crossings(origin: Origin, result: Comparison, targets: Targets) -> Iterator[Row]:
    censoring_time, initial_value, statistic = origin.test_times[-1], origin.test_values[0], targets.statistic
    changes, level, definition, window = targets.changes, targets.level, "annual-mean", None
    if statistic:
        censoring_time, definition, window = statistic.history.times[-1], statistic.definition, statistic.window
        past, future = statistic.split(origin.training)
        if not len(past.times) or not len(future.times):
            return
        initial_value = past.values[-1, 0] if window else initial_value
    horizon = max(censoring_time - result.series.end, result.series.step)
    specs = [
        CrossingSpec(initial_value + each, definition, "up" if each > 0 else "down", horizon, window)
        for each in changes
    ]
    for change, crossing in zip(changes, result.average.compute_crossings(specs), strict=True):
        outcome = statistic.find_outcome(origin.training, crossing.spec) if statistic else origin.find_outcome(change)
        for name, forecast in {AVERAGE: crossing, **crossing.by_model}.items():
            row = {"origin": origin.time, "model": name, "kind": "crossing", "target": change}
            yield row | {"lead": outcome - origin.time} | score_forecast(forecast, outcome, level, censoring_time)


def _score_values(origin: Origin, result: Comparison, leads: Sequence[int], level: float) -> Iterator[Row]:
    leads = [lead for lead in leads if lead < len(origin.test_times)]
    horizon = origin.test_times[leads[-1]] - result.series.end
    paths = {name: sample_forecast_paths(result[name], horizon, VALUE_PATH_COUNT) for name in result.probabilities}
    for lead in leads:
        time, outcome = origin.test_times[lead], origin.test_values[lead]
        samples = {name: values[abs(times - time).argmin()] for name, (times, values) in paths.items()}
        forecasts = {AVERAGE: pool_samples(list(samples.values()), list(result.probabilities.values()))}
        forecasts |= {name: pool_samples([values], [1]) for name, values in samples.items()}
        for name, forecast in forecasts.items():
            row = {"origin": origin.time, "model": name, "kind": "value", "target": lead}
            yield row | {"lead": time - origin.time} | score_forecast(forecast, outcome, level)


def _parse_numbers(name: str, values: object) -> list[float]:
    numbers = as_float_array(name, split_names(values))
    if not np.isfinite(numbers).all():
        raise make_value_error(name, "finite numbers", values)
    return list(dict.fromkeys(numbers.tolist()))


def _round_to_preferred_number(size: float) -> float:
    """Round to the nearest of 1, 2 and 5 times a power of ten."""
    choices = 10 ** np.floor(np.log10(size)) * np.array([1, 2, 5, 10])
    return float(choices[abs(np.log(choices / size)).argmin()])


def _choose_default_origins(series: Series) -> list[float]:
    first, last = series.start + 0.3 * series.span, series.end - 0.08 * series.span
    spacing = max(_round_to_preferred_number((last - first) / 20), 1.0 if series.calendar else 0.0)
    return [float(index * spacing) for index in range(int(np.ceil(first / spacing)), int(last // spacing) + 1)]


def _choose_default_changes(series: Series) -> list[float]:
    values = compute_annual_means(series).values
    edge_count = max(1, len(values) // 20)
    total_change = values[-edge_count:].mean() - values[:edge_count].mean()
    unit = _round_to_preferred_number(
        float(max(abs(total_change), 3 * values.std(), series.standardize_exposure().value.std())) / 10
    )
    return [float(f"{np.copysign(multiple * unit, total_change):.12g}") for multiple in (1, 2, 3)]
