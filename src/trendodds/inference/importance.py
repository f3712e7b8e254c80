"""Adaptive importance sampling: each round fits a Student-t mixture to all previous samples, and draws from it."""

from math import ceil, exp, hypot, inf, log, sqrt

import numpy as np
from scipy.special import ndtr, ndtri

from trendodds._typing import FloatArray
from trendodds.inference.mixture import Draws, Mixture, count_components
from trendodds.inference.samples import WeightedSamples
from trendodds.inference.target import BATCH_MULTIPLE, UNIT_CUBE_EPSILON, Target

ROUND_SIZES = (512, 640, 768, 896, 1024, 1536, 2304, 3456, 5120, 7680, 11520, 17280, 25920)
MIN_ROUND_COUNT = 4
MODE_SEARCH_ROUND_COUNT = 2
NEW_MODE_WEIGHT, MODE_WEIGHT = 0.4, 0.15  # of a proposal, in the round of a search and after it
TRAINING_POINTS_PER_COMPONENT = 120
RESIDUALS_PER_PARAMETER = 0.4
MAX_COVERED_RATIO, MAX_RESIDUAL_RATIO = 3.0, 100.0  # of the posterior density to that of the proposal
CLIPPED_RESIDUAL_COUNT = 10  # the largest are made equal, so that no component collapses onto one
RESIDUAL_WEIGHT = 0.3  # of the components that are fitted to the points beyond MAX_COVERED_RATIO
MAX_PARETO_K = 0.7
MIN_LOG_RATIO = -1e300
MIN_TRAINING_SIZE = 8  # plus the dimension: with a smaller effective sample size, the weights are tempered
TEMPERING_EXPONENTS = np.append(0.75 ** np.arange(40), 0.0)
# The sample variance of the weights understates the error, because large weights are rare and the best rounds are
# selected. With this factor the stated error covers the scatter between seeds (benchmarks/errors.py).
ERROR_INFLATION_FACTOR = 1.5


class ImportanceSampler:
    """Accumulates rounds of importance sampling. Each round is unbiased, given the earlier ones.

    Parameters
    ----------
    target : Target
        Log likelihood over the unit cube.
    start : WeightedSamples or None
        Samples that define the first proposal. The default is the prior.
    rng : numpy.random.Generator
        Source of the proposal draws.

    Attributes
    ----------
    samples : WeightedSamples
        The pooled rounds. Early rounds, which come from poor proposals, are dropped if they only add variance.
    rounds : list of WeightedSamples
        The samples of each round.
    points, log_likelihoods : ndarray
        All points on the probit scale, and their log likelihoods. Those of `start` come first, with −inf.
    """

    def __init__(self, target: Target, start: WeightedSamples | None, rng: np.random.Generator) -> None:
        self.target, self.start, self.rng = target, start, rng
        self.points = convert_to_probit(start.unit_points) if start else np.empty((target.dimension_count, 0))
        self.log_likelihoods = np.full(self.points.shape[1], -np.inf)
        self.rounds: list[WeightedSamples] = []
        self.modes: list[Mixture] = []
        self.samples: WeightedSamples

    @property
    def history(self) -> list[WeightedSamples]:
        """`start`, if there is one, and the rounds."""
        return [self.start, *self.rounds] if self.start else self.rounds

    def run_round(self, size: int, max_components: int, *, seeks_modes: bool = False) -> None:
        """Draw from a new proposal, optionally after a search for modes that the samples may have missed."""
        if not self.history:
            self.add_round(Draws(self.rng.standard_normal((self.target.dimension_count, size)), np.zeros(size)))
            return
        if seeks_modes:
            groups = self.target.propose_modes(self.history[-1], self.rng)
            self.modes = [Mixture.fit(convert_to_probit(each), np.ones(len(each)), 1, self.rng) for each in groups]
        proposal = self._fit_proposal(max_components)
        proposal = proposal.add_components(self.modes, NEW_MODE_WEIGHT if seeks_modes else MODE_WEIGHT)
        self.add_round(proposal.sample(size, self.rng))

    def add_round(self, draws: Draws) -> None:
        """Evaluate the likelihood at the draws of any proposal."""
        points, log_prior_ratios = draws
        unit_points = ndtr(points).T
        log_likelihoods = self.target.compute_log_likelihood(unit_points)
        self.rounds.append(weight_points(unit_points, log_likelihoods + log_prior_ratios))
        self.points = np.concatenate([self.points, points], axis=1)
        self.log_likelihoods = np.concatenate([self.log_likelihoods, log_likelihoods])
        self.samples = _pool_rounds(self.rounds)

    def _fit_proposal(self, max_components: int) -> Mixture:
        """Fit the posterior, and then add components where that fit is too thin, since those regions set the error."""
        rng, weights = self.rng, self._compute_training_weights()
        count = count_components(weights, len(self.points), max_components)
        # Points of low weight are thinned by unbiased rejection, since the cost is proportional to their number.
        min_weight = weights.sum() / (TRAINING_POINTS_PER_COMPONENT * max_components)
        indices = np.flatnonzero(weights > min_weight * rng.random(len(weights)))
        points, weights = self.points[:, indices], np.maximum(weights[indices], min_weight)
        proposal = Mixture.fit(points, weights, count, rng)
        if not self.rounds or count == 1:
            return proposal
        log_ratios = self.log_likelihoods[indices] + proposal.compute_log_ratios(points) - self.samples.log_evidence
        indices = np.flatnonzero(log_ratios > log(MAX_COVERED_RATIO))
        if len(indices) < 2 * CLIPPED_RESIDUAL_COUNT:
            return proposal
        residuals = weights[indices] * np.exp(np.minimum(log_ratios[indices], log(MAX_RESIDUAL_RATIO)))
        residuals = np.minimum(residuals, np.sort(residuals)[-CLIPPED_RESIDUAL_COUNT])
        count = count_components(residuals, len(points), max_components, RESIDUALS_PER_PARAMETER)
        return proposal.add_components([Mixture.fit(points[:, indices], residuals, count, rng)], RESIDUAL_WEIGHT)

    def _compute_training_weights(self) -> FloatArray:
        """Weight each set by its effective sample size, and down if it has missed most of the evidence."""
        if not self.rounds:
            return self.history[0].weights
        factors = [
            exp(min(each.log_evidence - self.samples.log_evidence, 0)) * each.effective_sample_size
            for each in self.history
        ]
        min_size = MIN_TRAINING_SIZE + self.target.dimension_count
        if sum(factors) >= min_size:
            return np.concatenate([each.weights * factor for each, factor in zip(self.history, factors, strict=True)])
        # Far from the posterior a few points have all the weight, and the proposal would collapse onto them.
        log_weights = np.concatenate([each.log_weights for each in self.history])
        indices = np.argpartition(log_weights, -4 * min_size)[-4 * min_size :]
        tempered = np.exp(TEMPERING_EXPONENTS[:, None] * (log_weights[indices] - log_weights.max()))
        is_usable = tempered.sum(axis=1) ** 2 >= min_size * (tempered**2).sum(axis=1)
        weights = np.zeros(len(log_weights))
        weights[indices] = tempered[is_usable.argmax()]
        return weights


def run_importance_sampling(
    target: Target, initial_samples: WeightedSamples, target_error: float, rng: np.random.Generator
) -> WeightedSamples:
    """Refine an estimate of the evidence. Its error exceeds `target_error` if ROUND_SIZES is exhausted first."""
    sampler, size_factor = ImportanceSampler(target, initial_samples, rng), max(1, round((0.02 / target_error) ** 2))
    missing_count = inf
    for index, size in enumerate(ROUND_SIZES):
        # A round is cut to what the error still needs, with a margin.
        size = BATCH_MULTIPLE * ceil(min(size * size_factor, max(1.3 * missing_count, size / 2)) / BATCH_MULTIPLE)
        sampler.run_round(size, 6 + 2 * index, seeks_modes=index < MODE_SEARCH_ROUND_COUNT)
        samples = sampler.samples
        if index + 1 >= MIN_ROUND_COUNT and is_reliable(samples, target_error):
            break
        missing_count = len(samples.weights) * ((samples.error / target_error) ** 2 - 1)
    return samples


def is_reliable(samples: WeightedSamples, target_error: float) -> bool:
    """Return whether the error meets its target and the weights have a light enough tail."""
    if samples.error > target_error:
        return False
    # If no point has even a thousandth of the weight, the shape of the tail no longer matters.
    return bool(samples.weights.max() < 1e-3) or estimate_pareto_k(samples.weights) <= MAX_PARETO_K


def estimate_pareto_k(weights: FloatArray) -> float:
    """Estimate the generalized Pareto shape of the largest weights. Above 0.7, their mean is unreliable.

    This is the estimator of Zhang and Stephens (2009), with the weak prior of Vehtari and others (2024).
    """
    tail_count = int(np.ceil(min(len(weights) / 5, 3 * np.sqrt(len(weights)))))
    largest = np.sort(weights)[-tail_count - 1 :]
    exceedances = largest[1:] - largest[0]
    quartile = exceedances[int(tail_count / 4 + 0.5) - 1]
    if quartile <= 1e-12 * largest[-1]:  # the weights are all equal, or a few hold all the mass
        return 0.0 if largest[0] > largest[-1] / 2 else np.inf
    grid_size = 30 + int(np.sqrt(tail_count))
    rates = 1 / exceedances[-1] + (1 - np.sqrt(grid_size / (np.arange(grid_size) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * exceedances).mean(axis=1)
    profile_log_likelihood = tail_count * (np.log(-rates / shapes) - shapes - 1)
    rate = np.average(rates, weights=np.exp(profile_log_likelihood - profile_log_likelihood.max()))
    return float((tail_count * np.log1p(-rate * exceedances).mean() + 5) / (tail_count + 10))


def weight_points(unit_points: FloatArray, log_ratios: FloatArray) -> WeightedSamples:
    """Build the samples of one proposal from their log importance ratios."""
    samples = WeightedSamples(unit_points, np.maximum(log_ratios, MIN_LOG_RATIO) - log(len(log_ratios)), 1.0)
    if samples.log_evidence > MIN_LOG_RATIO:
        variance = max(1 / samples.effective_sample_size - 1 / len(log_ratios), 0)
        samples.error = ERROR_INFLATION_FACTOR * sqrt(variance)
    return samples


def _pool_rounds(rounds: list[WeightedSamples]) -> WeightedSamples:
    """Concatenate the last rounds, as many as give the smallest error.

    A round that is lower than the later ones by more than their joint error has probably missed a region that they
    found. It is dropped with all before it, although its even weights might lower the estimated error.
    """
    largest, best_variance, best_count = max(each.log_evidence for each in rounds), inf, 1
    point_count, total, total_square, variance = 0, 0.0, 0.0, inf
    for count, each in enumerate(reversed(rounds), start=1):
        if variance < inf:
            deficit = log(total / point_count) + largest - each.log_evidence
            if deficit > hypot(each.error, ERROR_INFLATION_FACTOR * sqrt(variance)):
                break
        round_total = len(each.log_weights) * exp(each.log_evidence - largest)
        point_count, total = point_count + len(each.log_weights), total + round_total
        total_square += round_total**2 / each.effective_sample_size
        if total > 1e-100 and (variance := max(total_square / total**2 - 1 / point_count, 0)) < best_variance:
            best_variance, best_count = variance, count
    if best_count == 1:
        return rounds[-1]
    log_ratios = np.concatenate([each.log_weights + log(len(each.log_weights)) for each in rounds[-best_count:]])
    return weight_points(np.concatenate([each.unit_points for each in rounds[-best_count:]]), log_ratios)


def convert_to_probit(unit_points: FloatArray) -> FloatArray:
    """Map points of the unit cube to the scale on which the prior is standard normal, and transpose them."""
    return ndtri(unit_points.T.clip(UNIT_CUBE_EPSILON, 1 - UNIT_CUBE_EPSILON))
