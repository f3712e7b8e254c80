"""The text, tables and JSON of a crossing, for the presenter of a comparison."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import pandas as pd

from trendodds.data.formatting import MIN_PRINTED_PROBABILITY, format_probability, join_words
from trendodds.data.series import Series
from trendodds.forecast.crossing import Crossing
from trendodds.forecast.crossing_spec import CrossingSpec
from trendodds.forecast.distribution import PERCENTILES, Distribution
from trendodds.report.document import BAR_CHARACTER
from trendodds.report.presenter import INTERVAL_COLUMNS, Json, format_crossing_time, make_time_formats, summarize_spec
from trendodds.report.tables import Table

MAX_BAR_WIDTH = 36
MAX_BAR_COUNT = 14


def summarize_distribution(distribution: Distribution, level: float) -> Json:
    """Build the JSON of a median and a credible interval."""
    lower, upper = distribution.interval(level)
    return {"level": level, "median": distribution.median, "lower": lower, "upper": upper}


def summarize_crossing(crossing: Crossing, level: float) -> Json:
    """Build the JSON of a crossing."""
    by_year = crossing.by_year().to_dict() if crossing.series.calendar else None
    return {
        **summarize_spec(crossing.spec),
        **summarize_distribution(crossing, level),
        "percentiles": crossing.quantile(PERCENTILES),
        "probability_not_reached": crossing.probability_not_reached,
        "already_crossed": crossing.already_crossed,
        "gone_back": crossing.gone_back,
        "median_year": int(crossing.years.median) if by_year and np.isfinite(crossing.median) else None,
        "probability_by_year": by_year,
    }


def tabulate_crossings(crossings: Sequence[Crossing], level: float) -> Table:
    """Tabulate each crossing, averaged and by model."""
    rows = [
        {
            "model": name,
            "threshold": each.spec.threshold,
            "definition": each.spec.definition,
            "direction": each.spec.direction,
            **summarize_distribution(each, level),
            "not_reached": each.probability_not_reached,
            "followed_until": each.horizon_end,
            "already_crossed": each.already_crossed,
        }
        for crossing in crossings
        for name, each in [("average", crossing), *crossing.by_model.items()]
    ]
    formats = make_time_formats(crossings[0].series, [*INTERVAL_COLUMNS, "followed_until", "already_crossed"])
    return Table(pd.DataFrame(rows).set_index("model"), formats | {"not_reached": ".3f", "threshold": ".13g"})


def format_crossing_cell(crossing: Crossing, level: float) -> str:
    """Format the median and the interval for one table cell."""
    series, (lower, upper) = crossing.series, crossing.interval(level)
    median = format_crossing_time(series, crossing.median)
    if lower == upper:
        return median
    if np.isinf(upper):
        return f"{median} (from {series.format_time(lower)})"
    return f"{median} ({series.format_time(lower)} to {series.format_time(upper)})"


def describe_not_reached(crossing: Crossing) -> str:
    """Attribute the probability of no crossing to the models. The text is empty if there is nothing to attribute."""
    contributions = pd.Series(crossing.not_reached_by_model).sort_values(ascending=False, kind="stable")
    contributions = contributions[contributions >= MIN_PRINTED_PROBABILITY]
    if len(crossing.by_model) == 1 or contributions.empty:
        return ""
    listing = ", ".join(f"{format_probability(value)} from {name}" for name, value in contributions.items())
    return f'"Not reached" has {format_probability(crossing.probability_not_reached)}, including {listing}.'


def tabulate_years(crossing: Crossing) -> pd.DataFrame:
    """Tabulate the likely years of a crossing, in at most `MAX_BAR_COUNT` bins. It is empty if there is no spread."""
    lower, upper = crossing.quantile([0.005, 0.995])
    if not crossing.series.calendar or lower == upper:
        return pd.DataFrame()
    by_year = crossing.by_year()
    cumulative = by_year.cumsum() / by_year.sum()
    years = by_year.index[(cumulative > 0.002) & (cumulative.shift(fill_value=0) < 0.98)]
    if len(years) < 2 and crossing.series.span < 2:
        return pd.DataFrame()
    bin_width, rows = ceil((years[-1] - years[0] + 1) / MAX_BAR_COUNT), {}
    for start in range(years[0], years[-1] + 1, bin_width):
        end = start + bin_width - 1
        rows[f"{start}-{end}" if end > start else str(start)] = by_year.loc[start:end].sum(), by_year.loc[:end].sum()
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="year"), ["probability", "by_end"])


def describe_years(crossing: Crossing) -> str:
    """Say what the year of a crossing means."""
    if crossing.is_of_annual_means:
        return "The first calendar year whose mean reaches it"
    return "The year of the crossing"


def format_year_histogram(crossing: Crossing) -> str:
    """Format `tabulate_years` as a bar chart."""
    if (years := tabulate_years(crossing)).empty:
        return ""
    lines = [f"{describe_years(crossing)}:"]
    for label, probability in years["probability"].items():
        bar = BAR_CHARACTER * round(MAX_BAR_WIDTH * probability / years["probability"].max())
        lines.append(f"{label} {probability:6.1%} {bar}".rstrip())
    return "\n".join(lines)


def format_question(series: Series, specs: Sequence[CrossingSpec]) -> str:
    """Phrase the question that a comparison answers."""
    if series.is_placeholder:
        return "Which model do the data favour?"
    subject = series.name or "the series"
    if not specs:
        return f"Which trend does {subject} follow?"
    opening = "When" if series.calendar else f"At what {series.axis}"
    verb = "fall to" if all(spec.direction == "down" for spec in specs) else "reach"
    thresholds = join_words(dict.fromkeys(series.format_quantity(spec.threshold) for spec in specs))
    return f"{opening} does {subject} {verb} {thresholds}?"
