"""The evidence estimators, and the user's choice among them."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from trendodds._arguments import check_choice, check_integer, check_number
from trendodds.inference.adaptive import AdaptiveEstimator
from trendodds.inference.importance import estimate_pareto_k, is_reliable, run_importance_sampling
from trendodds.inference.nested import run_nested_sampling
from trendodds.inference.samples import Convergence, WeightedSamples
from trendodds.inference.target import EvidenceEstimator, Target

DRAW_COUNT = 4000
MAX_ATTEMPTS = 3
MIN_LIVE_POINTS_PER_DIMENSION = 4


@dataclass(frozen=True)
class Sampler:
    """How evidences are estimated.

    Parameters
    ----------
    method : {"tuned", "plain", "adaptive"}, default "tuned"
        "tuned" marginalizes the linear coefficients, runs a short nested sampling, and refines the evidence by
        importance sampling. "plain" is nested sampling of every parameter. "adaptive" is importance sampling alone,
        which falls back on "tuned" where its diagnostics fail. The studies and `batch` use it by default.
    live_points : int, optional
        Mean number of live points, from 20 to 100,000. The default is 500 for "plain". For "tuned" it is at least 36,
        or at least 300 if the posterior may be multimodal.
    target_error : float, default 0.04
        Standard error of the log evidence at which importance sampling stops, from 0.005 to 1 nat.
    """

    method: Literal["tuned", "plain", "adaptive"] = "tuned"
    live_points: int | None = None
    target_error: float = 0.04

    def __post_init__(self) -> None:
        check_choice("`sampler`", self.method, ("tuned", "plain", "adaptive"))
        if self.live_points is not None:
            check_integer("live_points", self.live_points, 20, 100_000)
        check_number("target_error", self.target_error, 0.005, 1)

    @property
    def marginalizes(self) -> bool:
        """Whether linear coefficients are integrated out before sampling."""
        return self.method != "plain"

    def select_estimator(self, target: Target, pilot: WeightedSamples | None = None) -> EvidenceEstimator:
        """Return the estimator for a target. It does not repeat a `pilot` that has been run."""
        if not target.dimension_count:
            return ExactEstimator()
        if self.method == "plain":
            return NestedEstimator(self._count_live_points(target, 500))
        estimator = ImportanceEstimator(self._count_live_points(target), self.target_error, pilot)
        # A single adapting proposal could settle on one mode, with no sign of the others.
        is_adaptive = self.method == "adaptive" and target.is_unimodal
        return AdaptiveEstimator(self.target_error, estimator, pilot) if is_adaptive else estimator

    def run_pilot(self, target: Target, rng: np.random.Generator) -> WeightedSamples:
        """Estimate the evidence roughly, by the short nested run with which "tuned" starts."""
        if not target.dimension_count:
            return ExactEstimator().estimate_evidence(target, rng)[0]
        return run_nested_sampling(target, self._count_live_points(target), rng, is_pilot=True)

    def _count_live_points(self, target: Target, default: int | None = None) -> int:
        # Importance sampling cannot recover a mode that was never found, so a multimodal target needs more points.
        count = target.dimension_count
        pilot_count = max(36, 6 * count) if target.is_unimodal else max(300, 25 * count)
        return max(self.live_points or default or pilot_count, MIN_LIVE_POINTS_PER_DIMENSION * count)


QUICK_SAMPLER = Sampler("adaptive", target_error=0.2)  # for many fits


class ExactEstimator:
    """For a target of dimension zero, whose likelihood is its evidence."""

    def estimate_evidence(self, target: Target, rng: np.random.Generator) -> tuple[WeightedSamples, Convergence]:
        """Evaluate the likelihood once."""
        point = np.empty((1, 0))
        samples = WeightedSamples(point, target.compute_log_likelihood(point), 0.0)
        return samples, replace(_describe_nested_run("exact", samples, target, 0), effective_sample_size=DRAW_COUNT)


@dataclass(frozen=True)
class NestedEstimator:
    """Nested sampling alone."""

    live_points: int

    def estimate_evidence(self, target: Target, rng: np.random.Generator) -> tuple[WeightedSamples, Convergence]:
        """Run nested sampling to convergence."""
        samples = run_nested_sampling(target, self.live_points, rng, is_pilot=False)
        return samples, _describe_nested_run("plain", samples, target, self.live_points)


@dataclass(frozen=True)
class ImportanceEstimator:
    """Importance sampling from the samples of a pilot run of nested sampling."""

    live_points: int
    target_error: float
    pilot: WeightedSamples | None = None  # of the first attempt, if it has been run

    def estimate_evidence(self, target: Target, rng: np.random.Generator) -> tuple[WeightedSamples, Convergence]:
        """Estimate the evidence both ways, and retry with more live points while the estimates disagree."""
        for attempt in range(MAX_ATTEMPTS):
            live_points = self.live_points * 3**attempt
            if self.pilot and attempt == 0:
                pilot = self.pilot
            else:
                pilot = run_nested_sampling(target, live_points, rng, is_pilot=True)
            samples = run_importance_sampling(target, pilot, self.target_error, rng)
            difference = abs(samples.log_evidence - pilot.log_evidence)
            is_consistent = bool(difference <= 3 * np.hypot(pilot.error, samples.error) + 0.1)
            if converged := is_consistent and is_reliable(samples, self.target_error):
                break
        else:
            samples.error = max(samples.error, pilot.error, difference)
        return samples, replace(
            _describe_nested_run("tuned", pilot, target, live_points),
            converged=converged,
            effective_sample_size=samples.effective_sample_size,
            pareto_k=min(estimate_pareto_k(samples.weights), 99.0),
        )


def _describe_nested_run(estimator: str, samples: WeightedSamples, target: Target, live_points: int) -> Convergence:
    return Convergence(
        estimator=estimator,
        converged=True,
        nested_log_evidence=samples.log_evidence,
        nested_error=samples.error,
        effective_sample_size=samples.effective_sample_size,
        pareto_k=None,
        live_points=live_points,
        likelihood_call_count=target.call_count,
    )
