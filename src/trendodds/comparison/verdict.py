"""A summary in words of what a comparison establishes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trendodds.data.formatting import format_probability, join_words
from trendodds.inference.fit import Fit
from trendodds.terms.base import TrendShape
from trendodds.terms.priors import SpikeAndSlab

MAX_EXCLUDED_PROBABILITY = 0.02  # a class of models with less is ruled out
MIN_DECISIVE_ODDS = 3.0
MIN_DECISIVE_Z_SCORE = 3.0
ADVERBS_BY_MIN_ODDS = {150: "very strongly ", 20: "strongly ", 0: ""}  # Kass and Raftery (1995)
TREND_SHAPES: tuple[TrendShape, ...] = ("none", "linear", "nonlinear", "stochastic")  # by increasing generality


@dataclass(frozen=True)
class Verdict:
    """The conclusions of a comparison.

    Attributes
    ----------
    best : str
        Name of the most probable model.
    too_close : bool
        Whether another model is about as probable, or an evidence that matters has not converged.
    trend : bool or None
        Whether a trend is established. None if the models do not test that.
    text : str
        The conclusions in words.
    trend_probability : float or None
        The probability of a trend, among the models that test it.
    """

    best: str
    too_close: bool
    trend: bool | None
    text: str
    trend_probability: float | None = None

    def __str__(self) -> str:
        return self.text


def build_verdict(fits: Mapping[str, Fit], log_probabilities: Mapping[str, float]) -> Verdict:
    """Build the verdict from log posterior probabilities in descending order."""
    log_probabilities = {name: value for name, value in log_probabilities.items() if value > -np.inf}
    best, *others = log_probabilities
    if not others:
        return Verdict(best, False, None, f"Only {best} was a candidate, so nothing was compared.")
    unconverged = [
        name
        for name, log_probability in log_probabilities.items()
        if not fits[name].convergence.converged
        and log_probability + 5 * fits[name].error > np.log(MAX_EXCLUDED_PROBABILITY)
    ]
    if unconverged:
        text = f"Too close to call for now: the evidence of {join_words(unconverged)} has not converged."
        return Verdict(best, True, None, text)
    too_close, ranking_text = _describe_ranking(fits, log_probabilities)
    trend_probability, trend_text = _classify_trend(fits, log_probabilities)
    trend = None if trend_probability is None else 1 - trend_probability < MAX_EXCLUDED_PROBABILITY
    return Verdict(best, too_close, trend, f"{trend_text} {ranking_text}".strip(), trend_probability)


def _describe_ranking(fits: Mapping[str, Fit], log_probabilities: Mapping[str, float]) -> tuple[bool, str]:
    """Return whether the best model has close competitors, and a sentence about its lead."""
    best, *others = log_probabilities
    labels = {
        name: f"{_format_name(fits[name])} ({format_probability(np.exp(value))})"
        for name, value in log_probabilities.items()
    }
    log_odds = {name: log_probabilities[best] - log_probabilities[name] for name in others}
    within_error = [
        name for name in others if log_odds[name] < MIN_DECISIVE_Z_SCORE * np.hypot(fits[best].error, fits[name].error)
    ]
    competitors = [name for name in others if name in within_error or log_odds[name] < np.log(MIN_DECISIVE_ODDS)]
    if competitors:
        reason = "within the numerical error" if competitors == within_error else f"under {MIN_DECISIVE_ODDS:g} to 1"
        names = join_words(labels[name] for name in (best, *competitors))
        return True, f"Too close to call between {names}: the odds are {reason}."
    lead = log_odds[others[0]]
    odds = np.exp(min(lead, 99))
    adverb = next(words for min_odds, words in ADVERBS_BY_MIN_ODDS.items() if odds > min_odds)
    margin = f"{odds:.0f} to 1" if lead < 7 else f"{lead:.0f} nats"
    return False, f"The data {adverb}favour {labels[best]}, by {margin} over {others[0]}."


def _classify_trend(fits: Mapping[str, Fit], log_probabilities: Mapping[str, float]) -> tuple[float | None, str]:
    """Return the probability of a trend, and a sentence about its existence and linearity."""
    if any(fits[name].model.is_bare_likelihood for name in log_probabilities):
        return None, ""  # its shape is unknown
    log_weights = [
        (shape, log_probability + np.log(variant.probability * fraction))
        for name, log_probability in log_probabilities.items()
        for variant in fits[name].variants
        for shape, fraction in _compute_shape_fractions(variant.fit).items()
        if variant.probability * fraction
    ]
    present = {shape for shape, _ in log_weights}

    def sum_log_probabilities(*included: TrendShape) -> float:
        return float(np.logaddexp.reduce([value for shape, value in log_weights if shape in included]))

    trend = None
    if "none" in present and present & {"linear", "nonlinear"}:
        # A stochastic slope also fits smooth stationary noise, so it is left out of this test.
        no_trend_probability = np.exp(
            sum_log_probabilities("none") - sum_log_probabilities("none", "linear", "nonlinear")
        )
        trend = float(1 - no_trend_probability)
        if no_trend_probability >= MAX_EXCLUDED_PROBABILITY:
            probability = format_probability(no_trend_probability)
            return trend, f"No trend is established: against the deterministic curves, having none keeps {probability}."
    if "linear" not in present or not present & {"nonlinear", "stochastic"}:
        return trend, "There is a trend." if trend else ""
    linear_probability = np.exp(sum_log_probabilities("none", "linear"))
    if linear_probability < MAX_EXCLUDED_PROBABILITY:
        return trend, "There is a trend, and it is not straight." if trend else "The trend is not straight."
    return (
        trend,
        f"There is a trend, which may be straight ({format_probability(linear_probability)})." if trend else "",
    )


def _format_name(fit: Fit) -> str:
    """Add the transform to the name of a model, unless the name shows it."""
    transform = fit.model.transform
    if transform.is_linear or transform.name in fit.name or fit.model.count_term:
        return fit.name
    return f"{fit.name} on the {transform.name} scale"


def _compute_shape_fractions(fit: Fit) -> dict[TrendShape, float]:
    """Compute the fraction of the draws that has each shape: the most general among the terms, in the data's unit."""
    ranks = np.zeros(fit.draw_count, dtype=int)
    for term, names in fit.model.parameter_space.named_terms:
        # A term with optional coefficients has its shape only in the draws in which one of them is not zero.
        optional = [fit.draws[names[name]] for name, prior in term.priors.items() if isinstance(prior, SpikeAndSlab)]
        if (shape := term.traits.trend_shape) == "none":
            continue
        is_present = np.any(optional, axis=0) if optional else True
        if shape == "linear" and not fit.model.transform.is_linear:
            shape = "nonlinear"
        ranks = np.maximum(ranks, np.where(is_present, TREND_SHAPES.index(shape), 0))
    return dict(zip(TREND_SHAPES, (np.bincount(ranks, minlength=len(TREND_SHAPES)) / len(ranks)).tolist(), strict=True))
