"""Importance sampling without a nested run, for many fits and for decisions that need no precise evidence."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from trendodds._typing import FloatArray
from trendodds.inference.importance import MIN_LOG_RATIO, MODE_SEARCH_ROUND_COUNT, ROUND_SIZES, ImportanceSampler
from trendodds.inference.mixture import Draws
from trendodds.inference.samples import Convergence, WeightedSamples
from trendodds.inference.target import EvidenceEstimator, Target

SMALL_ROUND_SIZES = (256,) * 6 + (512,) * 3  # before ROUND_SIZES
MAX_COMPONENTS = 5  # in those rounds
MAX_UNSETTLED_ROUND_COUNT = 14
MAX_BEST_POINT_ROUND_COUNT = 7
NEGLIGIBLE_Z_SCORE = 3.0
MAX_EVEN_ERROR, MAX_SETTLED_ERROR = 0.4, 0.5
MAX_SETTLED_GAIN = 1.0  # nats by which the last round may raise the highest likelihood
# The Kullback-Leibler divergence in nats above which the prior's draws would miss a rival mode of the posterior's size.
MAX_INFORMATION = 5.5
MIN_NARROW_ERROR = 0.1  # the search for such modes can miss a minor one, which the weights do not show


@dataclass(frozen=True)
class AdaptiveEstimator:
    """Adapts a proposal until `target_error` is met, and resorts to `fallback` if that fails."""

    target_error: float
    fallback: EvidenceEstimator
    pilot: WeightedSamples | None = None  # defines the first proposal, in place of the prior

    def estimate_evidence(self, target: Target, rng: np.random.Generator) -> tuple[WeightedSamples, Convergence]:
        """Estimate the evidence by the cheapest method whose diagnostics pass."""
        return AdaptiveRun(self, target, rng).advance(self.target_error)


class AdaptiveRun:
    """An adaptive estimate that can be continued once it is known how much it matters.

    `first_draws` are the points of the first round, such as those that suited a similar model.
    """

    def __init__(
        self, estimator: AdaptiveEstimator, target: Target, rng: np.random.Generator, first_draws: Draws | None = None
    ) -> None:
        self._fallback, self._sampler = estimator.fallback, ImportanceSampler(target, estimator.pilot, rng)
        self._schedule, self._search_count = _schedule_rounds(target), 0
        self._fallback_result: tuple[WeightedSamples, Convergence] | None = None
        if first_draws:
            self._sampler.add_round(first_draws)

    def advance(
        self, target_error: float, negligible_log_evidence: float = -np.inf, *, seeks_modes: bool = True
    ) -> tuple[WeightedSamples, Convergence]:
        """Sample until the error meets its target, or until the evidence is clearly negligible."""
        sampler = self._sampler
        while not self._fallback_result:
            is_settled, needs_search = bool(sampler.rounds) and _has_settled(sampler), False
            if is_settled:
                samples = sampler.samples
                is_negligible = samples.log_evidence + NEGLIGIBLE_Z_SCORE * samples.error < negligible_log_evidence
                if seeks_modes and not is_negligible and self._search_count < MODE_SEARCH_ROUND_COUNT:
                    needs_search = _estimate_information(sampler) > MAX_INFORMATION
                if is_negligible or (samples.error <= target_error and not needs_search):
                    if self._search_count:
                        samples.error = max(samples.error, min(MIN_NARROW_ERROR, target_error / 2))
                    return samples, _describe_samples(samples, sampler.target)
            size, max_components = next(self._schedule, (0, 0))
            if size and (is_settled or len(sampler.rounds) < MAX_UNSETTLED_ROUND_COUNT):
                sampler.run_round(2 * size if needs_search else size, max_components, seeks_modes=needs_search)
                self._search_count += needs_search
            else:
                self._fallback_result = self._fallback.estimate_evidence(sampler.target, sampler.rng)
        return self._fallback_result


def find_best_point(target: Target, rng: np.random.Generator) -> FloatArray:
    """Adapt a proposal until it has reached the posterior, and return its point of highest likelihood."""
    sampler = ImportanceSampler(target, None, rng)
    for size in SMALL_ROUND_SIZES[:MAX_BEST_POINT_ROUND_COUNT]:
        sampler.run_round(size, MAX_COMPONENTS)
        if len(sampler.rounds) > 1 and _has_settled(sampler):
            break
    return ndtr(sampler.points[:, sampler.log_likelihoods.argmax()])


def _schedule_rounds(target: Target) -> Iterator[tuple[int, int]]:
    """Yield the size of each round, and the most components of its proposal."""
    for size in SMALL_ROUND_SIZES:
        yield size * (1 + target.dimension_count // 10), MAX_COMPONENTS
    for index, size in enumerate(ROUND_SIZES[2:], start=1):
        yield size, MAX_COMPONENTS + 2 * index


def _has_settled(sampler: ImportanceSampler) -> bool:
    """Return whether the error is meaningful: the weights are even, or the maximum likelihood has plateaued."""
    values, size = sampler.log_likelihoods, len(sampler.rounds[-1].weights)
    has_plateaued = values[-size:].max() < values[:-size].max(initial=-np.inf) + MAX_SETTLED_GAIN
    return sampler.samples.error < (MAX_SETTLED_ERROR if has_plateaued else MAX_EVEN_ERROR)


def _estimate_information(sampler: ImportanceSampler) -> float:
    last = sampler.rounds[-1]
    return float(
        last.weights @ np.maximum(sampler.log_likelihoods[-len(last.weights) :], MIN_LOG_RATIO) - last.log_evidence
    )


def _describe_samples(samples: WeightedSamples, target: Target) -> Convergence:
    return Convergence(
        estimator="adaptive",
        converged=True,
        nested_log_evidence=np.nan,
        nested_error=np.nan,
        effective_sample_size=samples.effective_sample_size,
        pareto_k=None,
        live_points=0,
        likelihood_call_count=target.call_count,
    )
