"""Warnings about a fit or a crossing. Each has a stated effect size and a remedy."""

from collections.abc import Iterator
from typing import Literal, Self

import numpy as np
from scipy.special import bdtrc

from trendodds._typing import FloatArray
from trendodds.diagnostics.residuals import compute_autocorrelation, compute_residuals, compute_white_noise_band
from trendodds.forecast.crossing import Crossing
from trendodds.inference.fit import Fit
from trendodds.terms.mean.base import Curve
from trendodds.terms.priors import SpikeAndSlab

type WarningCode = Literal[
    "not_converged",
    "prior_boundary",
    "prior_tail",
    "residual_autocorrelation",
    "overdispersion",
    "heavy_tails",
    "unexplained_shape",
    "distant_crossing",
    "unclassified",  # from a saved result of format 1
]

MAX_AUTOCORRELATION = 0.2
MAX_DISPERSION_RATIO = 1.3
MAX_OUTLIER_FRACTION = 0.01  # beyond 4 standard deviations, where a normal distribution has 0.00006
MAX_UNEXPLAINED_FRACTION = 0.25
MAX_SMOOTH_UNEXPLAINED_FRACTION = 0.05  # where the residuals are far larger than their increments
MAX_LEAD_FRACTION = 0.5  # of the span
MIN_Z_SCORE = 4.0  # an effect must also be this many standard errors, or short series would give false alarms


class Diagnostic(str):
    """The text of a warning. Its attribute `code` identifies the check."""

    code: WarningCode

    def __new__(cls, message: str, code: WarningCode = "unclassified") -> Self:
        """Attach a code to a message."""
        diagnostic = super().__new__(cls, message)
        diagnostic.code = code
        return diagnostic


def check_convergence(fit: Fit) -> Iterator[Diagnostic]:
    """Warn if the evidence did not converge."""
    if not fit.convergence.converged:
        yield Diagnostic(
            f"The evidence of '{fit.name}' has not converged: its error is at least {fit.error:.2g}, which also "
            "affects the probabilities. Narrow its priors, or increase `live_points`.",
            "not_converged",
        )


def check_prior_bounds(fit: Fit) -> Iterator[Diagnostic]:
    """Warn if a posterior is concentrated at a limit of its prior, or lies far in its tail."""
    space = fit.model.parameter_space
    noise_names = {name for term, names in space.named_terms if not isinstance(term, Curve) for name in names.values()}
    # A joint model has two versions of a noise term, of which one may not be needed.
    default_noise_names = noise_names if fit.series.member_names else noise_names & space.data_dependent_names
    for name, prior in space.free_priors.items():
        if isinstance(prior, SpikeAndSlab):
            continue  # any value but zero lies in its tail
        # A posterior that only follows the slope of a tilted prior is not pressed against a limit.
        positions = np.array([prior.cdf(fit.draws[name]), prior.compute_position(fit.draws[name])])
        sides = zip(("lower", "upper"), (positions.max(axis=0), 1 - positions.min(axis=0)), prior.support, strict=True)
        for side, tail_probabilities, limit in sides:
            if side == "lower" and name in default_noise_names:
                continue  # this only means that the noise term is not needed
            fifth_percentile, median = np.quantile(tail_probabilities, [0.05, 0.5])
            remedy = f"of its prior, {prior}. The prior affects the result: widen it unless that is intended."
            if np.isfinite(limit) and median < 0.05 and fifth_percentile < median / 5:
                yield Diagnostic(
                    f"In '{fit.name}', {name} is concentrated at the {side} limit {remedy}", "prior_boundary"
                )
            elif np.isinf(limit) and median < 5e-4:
                yield Diagnostic(f"In '{fit.name}', {name} is far in the {side} tail {remedy}", "prior_tail")


def check_goodness_of_fit(fit: Fit) -> Iterator[Diagnostic]:
    """Warn if the residuals of the most probable model contradict it."""
    if fit.model.is_bare_likelihood:
        return
    residuals = compute_residuals(fit)
    data_sd = float((residuals.curve + residuals.raw_residuals).std())
    if abs(residuals.raw_residuals).max() < 1e-3 * data_sd:
        return  # an exact curve leaves only rounding error
    subject = f"'{fit.name}', the best model"
    yield from _check_autocorrelation(subject, residuals.standardized_innovations)
    if fit.model.is_gaussian or fit.model.count_term:
        yield from _check_dispersion(subject, residuals.standardized_innovations, is_normal=fit.model.is_gaussian)
    has_cycle = any(term.traits.is_structural and term.traits.component != "trend" for term in fit.model.latent_terms)
    if not has_cycle:
        yield from _check_shape(subject, residuals.raw_residuals, data_sd)


def check_extrapolation(crossing: Crossing) -> Iterator[Diagnostic]:
    """Warn if a crossing is far ahead, relative to the length of the series."""
    series, (lower, _) = crossing.series, crossing.interval()
    time = crossing.median if np.isfinite(crossing.median) else lower
    lead_fraction = (time - series.end) / series.span
    if MAX_LEAD_FRACTION < lead_fraction < np.inf:
        yield Diagnostic(
            f"The crossing of {series.format_quantity(crossing.spec.threshold)} lies at least {lead_fraction:.2f} "
            f"times the length of the series past its end (the limit is {MAX_LEAD_FRACTION}). It depends on the "
            "curves more than on the data: quote it as a scenario, or use a longer series.",
            "distant_crossing",
        )


def describe_autocorrelation(fit: Fit) -> str:
    """Compare the autocorrelations of the standardized innovations with their 95% band and the warning limit."""
    correlations, row_count = compute_autocorrelation(compute_residuals(fit).standardized_innovations), len(fit.series)
    if not len(correlations):
        return "The series is too short to estimate an autocorrelation."
    outside_count = int((abs(correlations) > compute_white_noise_band(row_count)).sum())
    finding = (
        f"Of the {len(correlations)} filled dots, {outside_count} {'lies' if outside_count == 1 else 'lie'} outside "
        f"the grey band; a correct noise model would leave about {0.05 * len(correlations):.1f}."
    )
    index, limit = int(abs(correlations).argmax()), _get_autocorrelation_limit(row_count)
    exceeds_limit = abs(correlations[index]) > limit
    if bdtrc(outside_count - 1, len(correlations), 0.05) > 0.05 and not exceeds_limit:
        return f"{finding} That is consistent with chance."
    return (
        f"{finding} The noise model leaves some correlation. The largest is {correlations[index]:.2f} at lag "
        f"{index + 1}, which is {'above' if exceeds_limit else 'below'} the limit of {limit:.2g} for a warning."
    )


def _get_autocorrelation_limit(row_count: int) -> float:
    return max(MAX_AUTOCORRELATION, MIN_Z_SCORE / row_count**0.5)


def _check_autocorrelation(subject: str, innovations: FloatArray) -> Iterator[Diagnostic]:
    correlations, limit = compute_autocorrelation(innovations), _get_autocorrelation_limit(len(innovations))
    if len(correlations) and abs(correlations).max() > limit:
        index = int(abs(correlations).argmax())
        yield Diagnostic(
            f"The innovations of {subject}, are autocorrelated: {correlations[index]:.2f} at lag {index + 1} "
            f"(the limit is {limit:.2g}). Its intervals may be miscalibrated. Compare other noise models, such as "
            "ar1+walk and ar1+ar1+walk, add harmonics, or fit means.",
            "residual_autocorrelation",
        )


def _check_dispersion(subject: str, innovations: FloatArray, *, is_normal: bool) -> Iterator[Diagnostic]:
    dispersion_ratio, outlier_count = np.sqrt(np.mean(innovations**2)), int((abs(innovations) > 4).sum())
    if dispersion_ratio > max(MAX_DISPERSION_RATIO, 1 + MIN_Z_SCORE / len(innovations) ** 0.5):
        yield Diagnostic(
            f"No model fits well: the data scatter {dispersion_ratio:.1f} times as widely as {subject}, allows (the "
            f"limit is {MAX_DISPERSION_RATIO}). Add fitted noise, such as White(), or other curves.",
            "overdispersion",
        )
    elif is_normal and outlier_count > MAX_OUTLIER_FRACTION * len(innovations):
        yield Diagnostic(
            f"No model fits well: {outlier_count} of {len(innovations)} observations lie over 4 standard deviations "
            f"from {subject} (the limit is {MAX_OUTLIER_FRACTION:.0%}). Check them. A name or a bare "
            "curve with `robust` allows for outliers and level shifts.",
            "heavy_tails",
        )


def _check_shape(subject: str, residuals: FloatArray, data_sd: float) -> Iterator[Diagnostic]:
    """Warn if large, slowly varying residuals show a shape that the noise has absorbed."""
    unexplained_fraction = residuals.var() / data_sd**2
    durbin_watson = np.diff(residuals).var() / residuals.var()
    limit = MAX_SMOOTH_UNEXPLAINED_FRACTION if durbin_watson < 0.05 else MAX_UNEXPLAINED_FRACTION
    if durbin_watson < 0.4 and unexplained_fraction > limit:
        yield Diagnostic(
            f"No model fits the shape of the series: in {subject}, low-frequency noise accounts for "
            f"{min(unexplained_fraction, 1):.0%} of the variance (the limit is {limit:.0%}). If that shape has a "
            "cause, add a curve for it; otherwise the forecast treats it as random.",
            "unexplained_shape",
        )
