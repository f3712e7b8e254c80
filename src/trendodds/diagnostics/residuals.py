"""Posterior mean residuals and innovations."""

from dataclasses import dataclass

import numpy as np

from trendodds._blas import limit_blas_threads
from trendodds._typing import FloatArray
from trendodds.forecast.predictive import PosteriorPredictive
from trendodds.inference.fit import Fit
from trendodds.model.likelihood import build_likelihood
from trendodds.terms.observation.counts import choose_pseudo_rate

MARGINALIZED_DRAW_COUNT = 1024
DENSE_DRAW_COUNT = 64
DEFAULT_LAG_COUNT = 24


@dataclass(frozen=True, eq=False)
class Residuals:
    """Posterior means on the transformed scale, each of shape (row_count,)."""

    raw_residuals: FloatArray  # the observations minus the mean function and the outliers' errors
    curve: FloatArray  # the mean function
    standardized_innovations: FloatArray  # one-step prediction errors, in standard deviations


def compute_residuals(fit: Fit) -> Residuals:
    """Average the residuals and innovations over the posterior."""
    model = fit.model
    is_marginalized = model.is_gaussian or model.count_term
    predictive = PosteriorPredictive(fit, "residuals", MARGINALIZED_DRAW_COUNT if is_marginalized else None)
    theta = fit.get_first_draws(DENSE_DRAW_COUNT if model.is_dense else predictive.path_count)
    with limit_blas_threads():
        # Rao-Blackwellization: under a random walk, the level varies far more between draws than its mean does.
        theta |= build_likelihood(model, fit.series).compute_coefficient_means(theta)
        residuals = model.compute_residuals(predictive.observations, theta)
        innovations = model.build_noise_process(predictive.observations, theta).compute_innovations(residuals)
        curve = model.mean(fit.series.time, theta, rows=fit.series)
    if model.count_term:  # the rough log rates include a pseudo-count, so the curve needs it too
        residuals += curve - np.logaddexp(curve, np.log(choose_pseudo_rate(fit.series)))
    return Residuals(residuals.mean(axis=1), curve.mean(axis=1), innovations.mean(axis=1))


def compute_autocorrelation(values: FloatArray, lag_count: int = DEFAULT_LAG_COUNT) -> FloatArray:
    """Compute the sample autocorrelation at the lags from 1 to `lag_count`, or to a quarter of the length."""
    centred = values - values.mean()
    products = [centred[lag:] @ centred[:-lag] for lag in range(1, min(lag_count, len(centred) // 4) + 1)]
    return np.divide(products, centred @ centred or 1.0)


def compute_white_noise_band(row_count: int) -> float:
    """Compute the limit that 95% of the sample autocorrelations of white noise stay within."""
    return 1.96 / row_count**0.5
