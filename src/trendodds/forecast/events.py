"""The posterior of the outliers and level shifts of a fit."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

from trendodds._typing import FloatArray
from trendodds.data.series import Series
from trendodds.inference.fit import Fit
from trendodds.terms.priors import Prior, SpikeAndSlab


class EventPosterior(NamedTuple):
    """An outlier at a row, or a level shift from that row on."""

    kind: Literal["outlier", "shift"]
    row: int
    probability: float
    size: float  # the posterior median given that it occurred, in the unit of the data


def list_events(fit: Fit) -> list[EventPosterior]:
    """Summarize the candidate events of the fit's own model."""
    model, series, posteriors = fit.model, fit.series, []
    names_by_event, values = defaultdict(list), series.standardize_exposure().value
    for name, events in model.find_event_rows(series).items():
        for event in events:
            names_by_event[event].append(name)
    for (kind, row), names in names_by_event.items():
        sizes = np.sum([fit.draws[name] for name in names], axis=0)
        if sizes.any():
            priors = [model.parameter_space.bound_priors[name] for name in names]
            transformed = model.transform_series(series).series.value[row] - np.median(sizes[sizes != 0])
            size = float(values[row] - model.transform.apply_inverse(transformed))
            posteriors.append(EventPosterior(kind, row, _estimate_inclusion_probability(sizes, priors), size))
    return posteriors


def remove_outliers(fit: Fit) -> Series:
    """Return the series with each probable outlier replaced by its estimate without the error."""
    series = fit.series.standardize_exposure()
    outliers = [event for event in list_events(fit) if event.kind == "outlier" and event.probability > 0.5]
    if not outliers:
        return series
    rows, value, original = [event.row for event in outliers], series.value.copy(), series.original
    value[rows] -= [event.size for event in outliers]
    if original:  # it is unknown which observation of an outlying bin is wrong, so all take the bin's estimate
        _, counts = original.find_bins(series.step)
        is_replaced = np.repeat(np.isin(np.arange(len(series)), rows), counts)
        original = replace(original, value=np.where(is_replaced, np.repeat(value, counts), original.value))
    return replace(series, value=value, original=original)


def _estimate_inclusion_probability(draws: FloatArray, priors: Sequence[Prior]) -> float:
    prior = next((each for each in priors if isinstance(each, SpikeAndSlab) and each.is_certain), None)
    if prior is None:
        return float(np.mean(draws != 0))
    # No draw is zero, so this uses the Savage-Dickey ratio, with a normal approximation of the posterior.
    log_bayes_factor = np.log(draws.std() / prior.sd) + (draws.mean() / draws.std()) ** 2 / 2
    return float(expit(logit(prior.probability) + log_bayes_factor))
