"""Weighted samples of the unit cube, and the diagnostics of an evidence estimate."""

from dataclasses import dataclass
from math import log

import numpy as np

from trendodds._typing import FloatArray, IntArray


class WeightedSamples:
    """Points whose weights sum to the evidence.

    Attributes
    ----------
    unit_points : ndarray of shape (sample_count, dimension_count)
        The points.
    log_weights : ndarray of shape (sample_count,)
        Their log weights.
    error : float
        Standard error of the log evidence, in nats.
    log_evidence : float
        The log of the sum of the weights.
    weights : ndarray of shape (sample_count,)
        The normalized weights.
    effective_sample_size : float
        Kish's effective sample size.
    """

    def __init__(self, unit_points: FloatArray, log_weights: FloatArray, error: float) -> None:
        self.unit_points, self.log_weights, self.error = unit_points, log_weights, error
        largest = float(log_weights.max())
        weights = np.exp(log_weights - largest) if largest > -np.inf else np.ones(len(log_weights))
        total = float(weights.sum())
        self.log_evidence, self.weights = largest + log(total), weights / total
        self.effective_sample_size = float(1 / (self.weights @ self.weights))

    def resample(self, count: int, rng: np.random.Generator) -> IntArray:
        """Select the indices of equally weighted points by systematic resampling."""
        cumulative = np.cumsum(self.weights)
        return np.searchsorted(cumulative, cumulative[-1] * (np.arange(count) + rng.random()) / count, side="right")


@dataclass(frozen=True, kw_only=True)
class Convergence:
    """Diagnostics of an evidence estimate.

    Attributes
    ----------
    estimator : {"exact", "tuned", "plain", "adaptive"}
        The method that gave the estimate.
    converged : bool
        Whether the estimate met its error target and agrees with the nested-sampling estimate.
    nested_log_evidence, nested_error : float
        The estimate of nested sampling alone, and its standard error, in nats. NaN if it did not run.
    effective_sample_size : float
        Of the weighted samples from which the draws were resampled.
    pareto_k : float or None
        Tail shape of the importance weights, if importance sampling was used.
    live_points : int
        Number of live points of the last nested run.
    likelihood_call_count : int
        Number of points at which the likelihood was evaluated.
    """

    estimator: str
    converged: bool
    nested_log_evidence: float
    nested_error: float
    effective_sample_size: float
    pareto_k: float | None
    live_points: int
    likelihood_call_count: int
