"""Leave-future-out cross-validation, by refitting each model at past origins."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import logsumexp

from trendodds._arguments import check_positive
from trendodds._blas import limit_blas_threads
from trendodds._parallel import Jobs, run_tasks
from trendodds._typing import FloatArray, IntArray
from trendodds.comparison.candidates import CandidateModel
from trendodds.comparison.harmonics import select_harmonics
from trendodds.comparison.variants import VariantBuilder
from trendodds.data.series import Series
from trendodds.diagnostics.leave_one_out import PointwiseScores
from trendodds.errors import InputError
from trendodds.inference.estimators import QUICK_SAMPLER
from trendodds.inference.fit import Fit
from trendodds.inference.importance import estimate_pareto_k
from trendodds.inference.shared import Effort, fit_mixtures_quickly
from trendodds.model.likelihood import build_likelihood
from trendodds.model.mixture import ModelMixture, Recipe
from trendodds.terms.base import Sum
from trendodds.terms.transforms import Identity

MAX_ORIGIN_COUNT = 20
DEFAULT_LEAD_FRACTION = 0.1  # of the span
EFFORT = Effort(draw_count=0, min_draw_count=256)


def resolve_lead(series: Series, lead: float | None) -> float:
    """Validate a lead. The default is a tenth of the span, in whole time steps."""
    if lead is None:
        return max(round(DEFAULT_LEAD_FRACTION * series.span / series.step), 1) * series.step
    return check_positive("lead", lead)


def score_leave_future_out(fits: Sequence[Fit], lead: float, jobs: Jobs = 1) -> dict[str, PointwiseScores]:
    """Compute the density of the observation `lead` after each origin, given only the data up to that origin."""
    series = fits[0].series
    if series.member_names or series.is_placeholder:
        raise InputError("Leave-future-out needs a comparison of one series. Use the `scores` loo.", "unsuitable_data")
    recipes = [_recover_candidate(fit) for fit in fits]
    row_counts, target_rows = _choose_origins(series, lead, [candidate for candidate, _ in recipes])
    tasks = [
        partial(_score_origin, recipes, series, count, row, fits[0].seed)
        for count, row in zip(row_counts.tolist(), target_rows.tolist(), strict=True)
    ]
    log_densities, variances, shapes = np.transpose(run_tasks(tasks, jobs), (2, 1, 0))
    return {
        fit.name: PointwiseScores(
            series.time[target_rows], log_densities[index], variances[index].sum() ** 0.5, shapes[index].max()
        )
        for index, fit in enumerate(fits)
    }


def _recover_candidate(fit: Fit) -> tuple[CandidateModel, str]:
    """Undo everything that was derived from the data. Also return the setting `transform`."""
    model = fit.model
    recipe = fit.recipe or Recipe(len(model.curves), len(model.noise_terms), 0, False, model.transform.name)
    curves = Sum(tuple(term.unbind() for term in model.curves[: recipe.curve_count]))
    noise = Sum(tuple(term.unbind() for term in model.noise_terms[: recipe.noise_count]))
    transform = Identity() if recipe.transform == "auto" else model.transform
    model = replace(model, curve=curves, noise=noise, transform=transform)
    return CandidateModel(model, recipe.harmonic_count, True, fit.recipe is None, recipe.is_robust), recipe.transform


def _choose_origins(series: Series, lead: float, candidates: Sequence[CandidateModel]) -> tuple[IntArray, IntArray]:
    """Spread origins over the second half of the series. Return the rows up to each, and the row that it predicts."""
    row_counts = np.unique(np.searchsorted(series.time, series.time, side="right"))
    target_rows = np.searchsorted(series.time, series.time[row_counts - 1] + lead - min(series.step, lead) / 2)
    min_row_count = max(len(series) // 2, *(len(candidate.model.priors) + 2 for candidate in candidates))
    usable = np.flatnonzero((row_counts >= min_row_count) & (target_rows < len(series)))
    if len(usable) < 3:
        message = f"A `lead` of {lead:g} leaves fewer than 3 origins for these models. Shorten it, or give more data."
        raise InputError(message, "insufficient_data")
    chosen = usable[np.unique(np.linspace(0, len(usable) - 1, MAX_ORIGIN_COUNT).round().astype(int))]
    return row_counts[chosen], target_rows[chosen]


def _score_origin(
    recipes: Sequence[tuple[CandidateModel, str]], series: Series, row_count: int, target_row: int, seed: int
) -> list[tuple[float, float, float]]:
    training, extended = series.select(np.arange(row_count)), series.select(np.r_[:row_count, target_row])
    builder, season = VariantBuilder(training, "auto", None), None
    if any(candidate.harmonic_count is None for candidate, _ in recipes):
        season = select_harmonics(builder.prepare_seasonal_series([each for each, _ in recipes]), seed)
    mixtures: list[ModelMixture] = []
    for candidate, transform in recipes:
        builder.transform_name = "auto" if transform == "auto" else "identity"  # any other is already in the model
        mixtures.append(builder.build_mixture(candidate, season))
    weights = {mixture.name: 1.0 for mixture in mixtures}
    with limit_blas_threads(), np.errstate(all="ignore"):
        return [
            _score_fit(fit, extended)
            for fit in fit_mixtures_quickly(mixtures, weights, training, seed, QUICK_SAMPLER, EFFORT)
        ]


def _score_fit(fit: Fit, extended: Series) -> tuple[float, float, float]:
    """Return the log predictive density of the last row, its Monte Carlo variance, and the Pareto k of its terms."""
    parts: list[FloatArray] = []
    for variant, probability in fit.variants:
        log_ratios = np.full(variant.draw_count, -np.inf)
        with suppress(InputError):  # the new value is outside the domain of this variant's transform
            after, before = (build_likelihood(variant.model, each) for each in (extended, fit.series))
            log_ratios[:] = after.compute_log_likelihood(variant.draws) - before.compute_log_likelihood(variant.draws)
        parts.append(log_ratios + np.log(probability / variant.draw_count))
    log_density = float(logsumexp(log_terms := np.concatenate(parts)))
    if np.isneginf(log_density):
        return log_density, 0.0, 0.0
    fractions = np.exp(log_terms - log_density)
    duplication = 1 + fit.draw_count / fit.convergence.effective_sample_size  # the draws were resampled
    variance = duplication * len(fractions) * fractions.var()
    return (
        log_density,
        float(variance),
        min(estimate_pareto_k(np.unique(fractions)) if len(np.unique(fractions)) > 25 else 0.0, 99.0),
    )
