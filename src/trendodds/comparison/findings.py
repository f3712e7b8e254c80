"""What a comparison says about the transform, the variance, outliers and level shifts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from trendodds.comparison.harmonics import HarmonicSelection
from trendodds.comparison.joint import SHARING_STRUCTURES, get_sharing_structure
from trendodds.data.formatting import MIN_PRINTED_PROBABILITY, format_probability, join_words
from trendodds.data.joint import JointSeries
from trendodds.data.series import Series
from trendodds.forecast.distribution import pool_samples
from trendodds.forecast.events import list_events
from trendodds.inference.fit import WeightedFit

EVENT_COLUMNS = {"time": float, "kind": str, "value": float, "size": float, "probability": float}
MIN_EVENT_PROBABILITY = 0.05
SHIFT_ROW_TOLERANCE = 2  # candidates this close may be alternative dates of one shift
MAX_LISTED_EVENTS = 6


def sum_transform_probabilities(variants: Sequence[WeightedFit]) -> dict[str, float]:
    """Sum the posterior probability of each transform, in descending order."""
    probabilities: dict[str, float] = defaultdict(float)
    for fit, probability in variants:
        probabilities[fit.model.transform.name] += probability
    return dict(sorted(probabilities.items(), key=lambda item: -item[1]))


def sum_sharing_probabilities(variants: Sequence[WeightedFit]) -> dict[str, float]:
    """Sum the posterior probability of each structure of a joint model, in descending order."""
    probabilities = dict.fromkeys(SHARING_STRUCTURES, 0.0)
    for fit, probability in variants:
        probabilities[get_sharing_structure(fit.model)] += probability
    return dict(sorted(probabilities.items(), key=lambda item: -item[1]))


def tabulate_events(variants: Sequence[WeightedFit], series: Series) -> pd.DataFrame:
    """Average the events over the variants. Keep those at which some event is more probable than none."""
    sums: dict[tuple[int, str], np.ndarray] = defaultdict(lambda: np.zeros(2))
    for fit, weight in variants:
        for event in list_events(fit):
            sums[event.row, event.kind] += weight * event.probability * np.array([1, event.size])
    rows, event_rows, values = [], [], series.standardize_exposure().value
    for (row, kind), (probability, weighted_size) in sorted(sums.items()):
        tolerance = SHIFT_ROW_TOLERANCE if kind == "shift" else 0
        nearby = sum(each[0] for (other_row, _), each in sums.items() if abs(other_row - row) <= tolerance)
        if probability >= MIN_EVENT_PROBABILITY and nearby > 0.5:
            event_rows.append(row)
            rows.append([series.time[row], kind, values[row], weighted_size / probability, min(probability, 1.0)])
    events = pd.DataFrame(rows, columns=list(EVENT_COLUMNS)).astype(EVENT_COLUMNS)
    if isinstance(series, JointSeries):
        events["series"] = np.array(series.member_names)[series.group_indices[event_rows]]
    return events


def describe_season(season: HarmonicSelection, variants: Sequence[WeightedFit]) -> str:
    """State the selected number of harmonics or, for a short series, the probability of a season."""
    if not season.is_deferred:
        return season.describe()
    probability = sum(each for fit, each in variants if any(curve.traits.period for curve in fit.model.curves))
    return f"Season: {format_probability(probability)} probable; in under two years it competes with the trend."


def describe_findings(variants: Sequence[WeightedFit], series: Series) -> Iterator[str]:
    """Yield a sentence each on the transform, the variance, the events and the bounds, where they apply."""
    probabilities = sum_transform_probabilities(variants)
    if count_term := variants[0].fit.model.count_term:
        yield f"Fitted as counts with {count_term.traits.description}, on the log link (`family`)."
        if series.exposure is not None:
            yield f"Counts are shown and forecast at the last exposure, {series.exposure[-1]:g}."
    elif series.member_names:
        sharing = sum_sharing_probabilities(variants).items()
        listing = [f"{SHARING_STRUCTURES[name]} {format_probability(each)}" for name, each in sharing]
        yield f"Sharing: {'; '.join(listing)}. Unless a series is named, results are for the mean of all."
    elif any(fit.prior_probability < 1 for fit, _ in variants) or "identity" not in probabilities:
        listing = [
            f"{name} {format_probability(each)}"
            for name, each in probabilities.items()
            if each >= MIN_PRINTED_PROBABILITY
        ]
        yield f"Transform: {', '.join(listing)}."
    with_variance_trend = [each for each in variants if "variance_trend" in each.fit.draws]
    if sum(probability for _, probability in with_variance_trend) > 0.5:
        yield _describe_variance(with_variance_trend)
    events = tabulate_events(variants, series)
    if len(events):
        yield _describe_events(events, series)
    elif with_variance_trend:
        yield "No outlier or level shift."
    bounds = variants[0].fit.model.bounds
    if (limits := bounds.describe()) and (bounds.is_interval or not count_term):
        yield f"Forecasts stay {limits} (`bounds`)."


def _describe_variance(variants: Sequence[WeightedFit]) -> str:
    sd_ratios = [np.exp(fit.draws["variance_trend"] / 2) for fit, _ in variants]
    ratio = pool_samples(sd_ratios, [probability for _, probability in variants])
    lower, upper = ratio.interval(0.95)
    if lower <= 1 <= upper:
        return "No clear change of variance."
    return f"The noise at the end is {ratio.median:.2g} times as large as at the start."


def _describe_events(events: pd.DataFrame, series: Series) -> str:
    descriptions = []
    for event in events.nlargest(MAX_LISTED_EVENTS, "probability").sort_index().to_dict("records"):
        subject = f"an outlier of {event['value']:.6g}"
        if event["kind"] == "shift":
            subject = f"a level shift of {event['size']:+.3g}"
        date, probability = series.format_date(event["time"]), format_probability(event["probability"])
        subject += f" in {event['series']}" if "series" in event else ""
        descriptions.append(f"{subject} at {date} ({probability})")
    if len(events) > MAX_LISTED_EVENTS:
        descriptions.append(f"{len(events) - MAX_LISTED_EVENTS} more")
    return f"Found {join_words(descriptions)}."
