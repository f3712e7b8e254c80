"""Sensitivity of a comparison to its priors, noise model, model list and data range."""

import html
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np
import pandas as pd

from trendodds._arguments import get_interval_probabilities
from trendodds._parallel import Jobs, ProgressCallback, run_tasks
from trendodds.comparison.candidates import parse_noise
from trendodds.comparison.quantity_request import QuantityRequest
from trendodds.comparison.result import Comparison
from trendodds.comparison.run import run_comparison
from trendodds.comparison.settings import BoundCandidates, CompareSettings, ComparisonConfig, ModelsLike
from trendodds.data.calendar import TimeLike
from trendodds.data.formatting import join_words
from trendodds.data.series import Series, SeriesLike
from trendodds.errors import InputError
from trendodds.forecast.crossing import Crossing
from trendodds.forecast.crossing_spec import CrossingOptions, CrossingSpec
from trendodds.inference.estimators import QUICK_SAMPLER
from trendodds.inference.shared import Effort
from trendodds.model.model import Model
from trendodds.terms.base import Sum
from trendodds.terms.priors import Prior, Uniform

type VariantKind = Literal["base", "priors", "noise", "record", "model"]

BASE_VARIANT = "as given"
PRIOR_WIDTH_FACTOR = 10.0
# Two AR(1) terms can exchange roles, so the posterior is multimodal. At the usual error it would dominate the cost.
MIN_TARGET_ERRORS_BY_NOISE = {"white": 0.0, "ar1": 0.0, "ar1+walk": 0.0, "ar1+ar1+walk": 0.1}
MIN_EVIDENCE_CHANGE = -10.0  # nats: a noise or model variant below this is shown, but does not count
MIN_OMITTED_PROBABILITY = 0.05
MAX_WIDTH_RATIO = 2.0
EFFORT = Effort(draw_count=2000, min_draw_count=128, negligible_probability=0.005)


class Variant(NamedTuple):
    """One modified comparison."""

    label: str
    kind: VariantKind
    config: ComparisonConfig
    candidates: BoundCandidates


class VariantResult(NamedTuple):
    """The comparison of a variant, and the crossing specification that applies to its series."""

    label: str
    kind: VariantKind
    comparison: Comparison
    specs: list[CrossingSpec]  # one, or none if there is no threshold


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity:
    """The results of a comparison under each variant.

    Attributes
    ----------
    series : Series
        The data.
    crossing : Crossing or None
        The crossing of the unmodified comparison, if a threshold was given.
    level : float
        Probability inside each credible interval.
    variants : pandas.DataFrame
        By variant: kind, best, probability, evidence_change and ruled_out. With a threshold, also median, lower, upper
        and not_reached.
    probabilities : pandas.DataFrame
        The probability of each model (columns) under each variant (rows).
    quantities : dict of pandas.DataFrame
        For each other quantity that was followed: its median, lower and upper limit by variant.
    """

    series: Series
    crossing: Crossing | None
    level: float
    variants: pd.DataFrame
    probabilities: pd.DataFrame
    quantities: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    def table(self) -> pd.DataFrame:
        """Return `variants`."""
        return self.variants

    @property
    def conclusion(self) -> str:
        """Which results are robust, over the variants that the data do not rule out."""
        robust, sensitive = [], []
        for subject, effect, labels in self._find_changes():
            if labels:
                conditions = " or ".join(each if each.startswith("without") else f"with {each}" for each in labels)
                sensitive.append(f"{subject}, which {effect} {conditions}")
            else:
                robust.append(subject)
        return (
            f"What holds: {join_words(robust or ['nothing'])}; what does not: {', and '.join(sensitive) or 'nothing'}."
        )

    def _find_changes(self) -> Iterator[tuple[str, str, list[str]]]:
        """Yield each result, how it can change, and the labels of the variants that change it."""
        rows = self.variants[~self.variants["ruled_out"]]
        base = rows.loc[BASE_VARIANT].to_dict()
        has_other_best = (rows["best"] != base["best"]) & (rows["kind"] != "model")  # omitting the best must change it
        yield f"the best model ({base['best']})", "changes", list(rows.index[has_other_best])
        for name, table in self.quantities.items():
            _, lower, upper = table.loc[[BASE_VARIANT]].to_numpy()[0]
            is_stable = table["median"][rows.index].between(lower, upper) | (lower == upper)  # the latter was observed
            yield f"the {name}", "leaves its interval", list(rows.index[~is_stable])
        if not self.crossing:
            return
        if base["lower"] == base["upper"] == self.crossing.already_crossed:
            rows = rows[rows["kind"] != "record"]  # the crossing was observed, and a shorter series may not include it
        medians = rows["median"]
        is_stable = medians.between(base["lower"], base["upper"]) & (np.isinf(medians) == np.isinf(base["median"]))
        extremes = (
            "never" if np.isinf(time) else self.series.format_time(time) for time in (medians.min(), medians.max())
        )
        yield f"the median ({' to '.join(dict.fromkeys(extremes))})", "moves too far", list(rows.index[~is_stable])
        if np.isfinite(base["upper"]) and (width := base["upper"] - base["lower"]):
            is_narrow = rows["upper"] - rows["lower"] <= MAX_WIDTH_RATIO * width
            yield "the interval's width", "more than doubles", list(rows.index[~is_narrow])

    def __repr__(self) -> str:
        return f"{self.variants.round(2).to_string()}\n{self.conclusion}"

    def _repr_html_(self) -> str:
        return f"{self.variants.round(2).to_html()}<p>{html.escape(self.conclusion)}</p>"


def sensitivity(
    series: SeriesLike,
    models: ModelsLike = None,
    *,
    threshold: float | None = None,
    definition: str | None = None,
    direction: str | None = None,
    horizon: float | None = None,
    window: float | None = None,
    at: TimeLike | Sequence[TimeLike] | None = None,
    over: float | None = None,
    changes: Sequence[tuple[TimeLike, TimeLike]] | None = None,
    level: float = 0.9,
    jobs: Jobs = 1,
    progress: ProgressCallback | None = None,
    **settings: Unpack[CompareSettings],
) -> Sensitivity:
    """Repeat a comparison with other prior widths, other noise models, a model omitted, and a shorter series.

    Parameters
    ----------
    series, models, jobs, **settings
        As in `compare`, except that the default `sampler` is "adaptive".
    threshold, definition, direction, horizon, window : optional
        The crossing to follow, as in `Comparison.crossing`.
    at, over, changes : optional
        Dates at which to follow the value, the growth and the acceleration, and changes of the level, as in
        `write_report`.
    level : float, default 0.9
        Probability inside each credible interval.
    progress : callable, optional
        Called with the finished and the total number of variants.

    Returns
    -------
    Sensitivity
        The best model and the crossing under each variant.
    """
    config = ComparisonConfig.from_settings(models, settings, QUICK_SAMPLER)
    series = config.read_series(series)
    config = config.resolve_family(series)
    options = CrossingOptions(definition, direction, horizon, window)
    get_interval_probabilities(level)
    request = QuantityRequest.parse(series, at, over, changes)
    base = config.bind_candidates(series)
    specs = [] if threshold is None else [options.resolve_spec(base.series, base.models, threshold)]
    variants = list(_build_variants(series, config, base))

    # The variant with a relaxed error is the slowest, so it starts first.
    schedule = sorted(variants, key=lambda variant: -variant.config.sampler.target_error)
    tasks = [partial(_run_variant, variant, specs, base.series.end) for variant in schedule]
    finished = {result.label: result for result in run_tasks(tasks, jobs, progress)}
    results = [finished[variant.label] for variant in variants]
    reference = finished[BASE_VARIANT].comparison
    for name, probability in reference.probabilities.items():
        has_alternative = any(weight for other, weight in reference.weights.items() if other != name)
        if probability >= MIN_OMITTED_PROBABILITY and has_alternative:
            results.append(VariantResult(f"without {name}", "model", reference.reweighted({name: 0}), specs))

    index = pd.Index([result.label for result in results], name="variant")
    table = pd.DataFrame([_summarize_variant(result, reference, level) for result in results], index)
    probabilities = pd.DataFrame([dict(result.comparison.probabilities) for result in results], index)
    crossing = next(iter(reference.average.compute_crossings(specs)), None)
    estimates = (
        run_tasks([partial(_estimate_quantities, each.comparison, request, level) for each in results], jobs)
        if request
        else [{}]
    )
    quantities = {
        name: pd.DataFrame([each[name] for each in estimates], index, ["median", "lower", "upper"])
        for name in estimates[0]
    }
    return Sensitivity(series, crossing, level, table, probabilities, quantities)


def _estimate_quantities(result: Comparison, request: QuantityRequest, level: float) -> dict[str, list[float]]:
    posteriors = {
        f"{name} at {when}": each for when in request.at for name, each in result.at(when, request.over).items()
    }
    posteriors |= {f"change from {start} to {end}": result.change(start, end) for start, end in request.changes}
    return {name: [each.median, *each.interval(level)] for name, each in posteriors.items()}


def _build_variants(series: Series, config: ComparisonConfig, base: BoundCandidates) -> Iterator[Variant]:
    yield Variant(BASE_VARIANT, "base", config, base)
    for adjective, factor in (("narrower", 1 / PRIOR_WIDTH_FACTOR), ("wider", PRIOR_WIDTH_FACTOR)):
        candidates = base.map_models(partial(_scale_prior_widths, factor=factor))
        yield Variant(f"priors {PRIOR_WIDTH_FACTOR:g} times {adjective}", "priors", config, candidates)
    for noise, min_target_error in MIN_TARGET_ERRORS_BY_NOISE.items():
        with suppress(InputError):  # the noise does not apply to this series
            candidates = base.map_models(partial(_replace_noise, noise=noise, series=base.series))
            if candidates.models != base.models:
                sampler = replace(config.sampler, target_error=max(config.sampler.target_error, min_target_error))
                yield Variant(f"{noise} noise", "noise", replace(config, sampler=sampler), candidates)
    start, end = series.start + series.span / 4, series.end - series.span / 10
    ranges = {
        f"data from {series.format_time(start)}": (start, None),
        f"data until {series.format_time(end)}": (None, end),
    }
    for label, limits in ranges.items():
        with suppress(InputError):  # the part is too short for these models, or there is no series
            yield Variant(label, "record", config, config.bind_candidates(series.between(*limits)))


def _run_variant(variant: Variant, specs: list[CrossingSpec], base_end: float) -> VariantResult:
    # A shorter series gets a longer horizon, so that all forecasts end at the same time.
    specs = [replace(spec, horizon=spec.horizon + base_end - variant.candidates.series.end) for spec in specs]
    return VariantResult(
        variant.label,
        variant.kind,
        run_comparison(variant.config, variant.candidates, specs=specs, effort=EFFORT),
        specs,
    )


def _summarize_variant(result: VariantResult, reference: Comparison, level: float) -> dict[str, Any]:
    comparison = result.comparison
    evidence_change = np.nan if result.kind == "record" else comparison.log_evidence - reference.log_evidence
    row = {
        "kind": result.kind,
        "best": comparison.best.name,
        "probability": comparison.probabilities[comparison.best.name],
        "evidence_change": evidence_change,
        "ruled_out": result.kind in ("noise", "model") and evidence_change < MIN_EVIDENCE_CHANGE,
    }
    for crossing in comparison.average.compute_crossings(result.specs):
        lower, upper = crossing.interval(level)
        row |= {
            "median": crossing.median,
            "lower": lower,
            "upper": upper,
            "not_reached": crossing.probability_not_reached,
        }
    return row


def _scale_prior_widths(model: Model, factor: float) -> Model:
    """Dates keep their priors, because a change point far outside the series is a different hypothesis."""
    priors: dict[str, Prior] = {}
    named_terms = model.parameter_space.named_terms
    unscaled_names = [names[name] for term, names in named_terms for name in term.unscaled_parameters]
    for name, prior in model.parameter_space.bound_priors.items():
        if name not in {*model.date_parameters, *unscaled_names}:
            scaled = prior.scale_width(factor)
            (low, _), (scaled_low, scaled_high) = prior.support, scaled.support
            priors[name] = Uniform(0, scaled_high) if low >= 0 > scaled_low else scaled
    return model.with_priors(**priors)


def _replace_noise(model: Model, noise: str, series: Series) -> Model:
    """Replace the noise, but keep its structural terms. Return the same model if that changes nothing."""
    new_terms = tuple(term.bind(model.noise_terms[0].record) for term in parse_noise(noise).terms)
    terms = Sum(new_terms + tuple(term for term in model.noise_terms if term.traits.is_structural))
    if not model.curves or list(map(type, terms.terms)) == list(map(type, model.noise_terms)):
        return model
    return replace(model, noise=terms).bind(series)
