"""The requirements that a model places on a series."""

from collections.abc import Sequence

import numpy as np

from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.linalg import dense
from trendodds.model.noise import needs_dense_solver
from trendodds.terms.base import Term
from trendodds.terms.latent.base import StateSpaceTerm
from trendodds.terms.observation.base import GaussianTerm, Independent
from trendodds.terms.observation.counts import CountTerm
from trendodds.terms.observation.gaussian import ErrorBars
from trendodds.terms.priors import Fixed, SpikeAndSlab
from trendodds.terms.variance import VarianceTrend

MAX_OBSERVATIONS = 250_000
MAX_COUNT_OBSERVATIONS = 5000


def check_noise_terms(terms: Sequence[Term]) -> None:
    """Require noise terms that can be added."""
    fitted_terms = [term for term in terms if not isinstance(term, ErrorBars)]
    for term in fitted_terms:
        if isinstance(term, Independent) and len(fitted_terms) > 1:
            message = f"{term.name} is not Gaussian, so it cannot be added to other `noise`. Use it alone."
            raise InputError(message, "invalid_model")
    if (
        any(isinstance(term, CountTerm) for term in terms)
        and sum(isinstance(term, CountTerm | ErrorBars) for term in terms) > 1
    ):
        raise InputError("`noise` takes one distribution of counts, and no error bars with it.", "invalid_model")
    if sum(isinstance(term, VarianceTrend) for term in terms) > (0 if needs_dense_solver(terms) else 1):
        message = "`noise` takes one variance trend, and only with state-space processes, such as Matern(2.5)."
        raise InputError(message, "invalid_model")


def check_series(model_name: str, terms: Sequence[Term], series: Series) -> None:
    """Require a series whose length and range suit the terms."""
    free_count = sum(not isinstance(prior, Fixed | SpikeAndSlab) for term in terms for prior in term.priors.values())
    if len(series) <= max(free_count, 1):
        raise InputError(
            f"The model '{model_name}' has {free_count} free parameters, and {len(series)} observations are too "
            f"few for it. Give at least {max(free_count, 1) + 1}, or choose simpler models, such as "
            '`models="constant,line"` with `noise="white"`.',
            "insufficient_data",
        )
    if not series.span:
        raise InputError(
            f"Every observation has the time {series.start:g}. Check the `time` column.", "unsuitable_data"
        )
    if not np.ptp(series.value):
        message = "The series is constant, so there is no trend or noise to fit. Check the `value` column."
        raise InputError(message, "unsuitable_data")
    if not 1e-100 < np.ptp(series.value) < 1e100:
        message = "The range of the values is above 1e100 or below 1e-100. Convert them to another unit."
        raise InputError(message, "unsuitable_data")
    limit, remedy = MAX_OBSERVATIONS, "Fit means with `average`, or select a part of the series."
    if any(isinstance(term, CountTerm) for term in terms):
        limit, remedy = MAX_COUNT_OBSERVATIONS, "Sum the counts over longer periods, or select a part of the series."
    if needs_dense_solver(terms):
        limit, remedy = dense.MAX_OBSERVATIONS, f"{remedy} Matern(2.5) runs in linear time."
    if len(series) > limit:
        raise InputError(
            f"The model '{model_name}' takes at most {limit:,} observations, and there are {len(series):,}. {remedy}",
            "limit_exceeded",
        )


def check_noise_covariance(model_name: str, terms: Sequence[Term], series: Series) -> None:
    """Require noise that gives every observation a conditional variance above zero."""
    if series.error is not None:
        return
    if any(isinstance(term, ErrorBars) for term in terms):
        raise InputError(
            f"The model '{model_name}' needs error bars, and the series has none. "
            "Name their column with `error`, or use White() noise.",
            "unsuitable_data",
        )
    has_observation_noise = any(isinstance(term, GaussianTerm | Independent | CountTerm) for term in terms)
    is_stationary = any(isinstance(term, StateSpaceTerm) and term.traits.component != "trend" for term in terms)
    if not has_observation_noise and not (is_stationary and np.diff(series.time).all()):
        raise InputError(
            f"The noise covariance of the model '{model_name}' is singular: it has no white-noise term, and the "
            "series has no error bars. Add White() to `noise`, or supply error bars.",
            "invalid_model",
        )
