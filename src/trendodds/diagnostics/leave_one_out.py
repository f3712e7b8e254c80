"""Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry 2017)."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from trendodds._blas import limit_blas_threads
from trendodds._typing import FloatArray
from trendodds.forecast.predictive import divide_draws
from trendodds.inference.fit import Fit
from trendodds.linalg.elementwise import exponentiate
from trendodds.model.pointwise import compute_pointwise_log_likelihood

MIN_SMOOTHED_ROW_COUNT = 16
MAX_UNSMOOTHED_WEIGHT_RATIO = 5.0  # to the mean weight; lighter tails gain nothing from smoothing


class PointwiseScores(NamedTuple):
    """The log predictive density of some observations under one model."""

    times: FloatArray
    log_densities: FloatArray
    error: float  # Monte Carlo standard error of their sum
    pareto_k: float  # the largest over the observations


def score_leave_one_out(fit: Fit) -> PointwiseScores:
    """Estimate the density of each observation given all others, over the variants of a fit."""
    from arviz_stats.base import array_stats  # slow to import

    with limit_blas_threads():
        parts = [
            compute_pointwise_log_likelihood(variant.model, fit.series, variant.draws, count, "loo")
            for variant, count in divide_draws(fit, None)
        ]
    log_likelihoods = np.hstack(parts)
    # The raw weights are inverse densities, and an observation's score is then the harmonic mean of its densities.
    draw_count, lowest = log_likelihoods.shape[1], log_likelihoods.min(axis=1)
    weights = exponentiate(lowest[:, None] - log_likelihoods)
    ratios = 1 / weights.mean(axis=1)  # of the largest weight to the mean
    weights *= ratios[:, None] / draw_count
    log_densities, shapes = lowest + np.log(ratios), np.zeros(1)
    # The observations share their draws, so the errors are summed over them before they are squared.
    influences = len(weights) / draw_count - weights.sum(axis=0)
    rows = np.argsort(-ratios)[: max(MIN_SMOOTHED_ROW_COUNT, (ratios > MAX_UNSMOOTHED_WEIGHT_RATIO).sum())]
    if len(rows := rows[ratios[rows] > 1 + 1e-9]):  # equal weights have no tail
        log_weights, shapes = array_stats.psislw(log_likelihoods[rows])
        log_weights -= logsumexp(log_weights, axis=1, keepdims=True)
        log_terms = log_weights + log_likelihoods[rows]
        log_densities[rows] = logsumexp(log_terms, axis=1)
        smoothed = np.exp(log_terms - log_densities[rows, None]) - np.exp(log_weights)
        influences += (smoothed - (1 / draw_count - weights[rows])).sum(axis=0)
    duplication = 1 + draw_count / fit.convergence.effective_sample_size  # the draws were resampled
    error = np.sqrt(duplication * influences @ influences)
    return PointwiseScores(fit.series.time, log_densities, float(error), float(np.nanmax(shapes)))
