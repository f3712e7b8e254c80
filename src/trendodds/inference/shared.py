"""Quick fits of several models of one series, which share what they learn about the noise."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from math import ceil, exp, inf, log
from time import perf_counter
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from trendodds._blas import limit_blas_threads
from trendodds._rng import make_rng
from trendodds.data.series import Series
from trendodds.inference.adaptive import MAX_COMPONENTS, AdaptiveEstimator, AdaptiveRun
from trendodds.inference.estimators import DRAW_COUNT, Sampler
from trendodds.inference.fit import Fit, complete_fit
from trendodds.inference.importance import convert_to_probit
from trendodds.inference.mixture import Draws, Mixture, count_components
from trendodds.inference.target import UnitCubeTarget, build_target
from trendodds.inference.variants import MIN_INFLUENTIAL_PROBABILITY, combine_variants
from trendodds.model.mixture import ModelMixture
from trendodds.terms.transforms import Transform

MIN_REFINED_PROBABILITY = 0.035
EQUAL_ERROR_FRACTION = 0.15  # of the error of a model, to which its variants contribute equally
SHARED_DRAW_COUNT = 512
TRAINING_POINT_COUNT = 256
MAX_SOURCE_ERROR = 0.15
MIN_SOURCE_GAIN = 1.0  # nats


class Effort(NamedTuple):
    """How precisely the quick fits describe each model.

    Attributes
    ----------
    draw_count : int
        Draws that the models share in proportion to their probabilities.
    min_draw_count : int
        Draws that every model gets.
    negligible_probability : float
        A model that is clearly less probable than this may have a larger error. With 0, none may.
    refined_error : float
        The error to which models with at least `MIN_REFINED_PROBABILITY` are refined, if it is below the sampler's.
    """

    draw_count: int = DRAW_COUNT
    min_draw_count: int = DRAW_COUNT
    negligible_probability: float = 0.0
    refined_error: float = inf


class VariantKind(NamedTuple):
    """Identifies the variants of different models whose noise is alike."""

    transform: Transform
    position: int  # among the variants with that transform, which differ in their season or in what they share


class Estimate:
    """The evidence of one variant, before any draws are made. It starts as rough as the estimator allows."""

    def __init__(
        self,
        target: UnitCubeTarget,
        prior_probability: float,
        sampler: Sampler,
        rng: np.random.Generator,
        first_draws: Draws | None,
    ) -> None:
        self.target, self.prior_probability, start_time = target, prior_probability, perf_counter()
        estimator = sampler.select_estimator(target)
        self._run = (
            AdaptiveRun(estimator, target, rng, first_draws) if isinstance(estimator, AdaptiveEstimator) else None
        )
        self.samples, self.convergence = (
            self._run.advance(inf, seeks_modes=False) if self._run else estimator.estimate_evidence(target, rng)
        )
        self.seconds = perf_counter() - start_time

    @property
    def log_contribution(self) -> float:
        """The log of the variant's part in the evidence of its model."""
        return self.samples.log_evidence + log(self.prior_probability)

    def refine(self, target_error: float, negligible_contribution: float = -inf, *, seeks_modes: bool = True) -> None:
        """Lower the error to its target, unless the log contribution is clearly below `negligible_contribution`."""
        if self._run:
            start_time, floor = perf_counter(), negligible_contribution - log(self.prior_probability)
            self.samples, self.convergence = self._run.advance(target_error, floor, seeks_modes=seeks_modes)
            self.seconds += perf_counter() - start_time


class SharedDraws:
    """Draws from the noise posterior of the best variant of each kind so far, at which the next ones start."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.best_by_kind: dict[VariantKind, Estimate] = {}
        self._draws: dict[tuple[UnitCubeTarget, tuple[str, ...]], Draws] = {}  # by their source and their parameters

    def record(self, kind: VariantKind, estimate: Estimate) -> None:
        """Keep the estimate if it is clearly the best of its kind, and give it enough samples to fit a proposal."""
        best = self.best_by_kind.get(kind)
        if not best or estimate.log_contribution > best.log_contribution + MIN_SOURCE_GAIN:
            estimate.refine(MAX_SOURCE_ERROR, seeks_modes=False)
            self.best_by_kind[kind] = estimate

    def propose(self, kind: VariantKind, target: UnitCubeTarget) -> Draws | None:
        """Return shared draws of the noise parameters, with prior draws of the other parameters of `target`."""
        if not self.best_by_kind:
            return None
        source = self.best_by_kind.get(kind) or max(self.best_by_kind.values(), key=lambda each: each.log_contribution)
        if not (names := tuple(name for name in source.target.noise_names if name in target.parameter_names)):
            return None
        if (key := (source.target, names)) not in self._draws:
            self._draws[key] = self._sample_marginal(source, names)
        rows = dict(zip(names, self._draws[key].points, strict=True))
        points = [
            rows[name] if name in rows else self.rng.standard_normal(SHARED_DRAW_COUNT)
            for name in target.parameter_names
        ]
        return Draws(np.array(points), self._draws[key].log_prior_ratios)

    def _sample_marginal(self, source: Estimate, names: Sequence[str]) -> Draws:
        counts = np.bincount(source.samples.resample(TRAINING_POINT_COUNT, self.rng))
        indices, axes = np.flatnonzero(counts), list(map(source.target.parameter_names.index, names))
        points, weights = convert_to_probit(source.samples.unit_points[indices][:, axes]), counts[indices].astype(float)
        mixture = Mixture.fit(points, weights, count_components(weights, len(axes), MAX_COMPONENTS), self.rng)
        return mixture.sample(SHARED_DRAW_COUNT, self.rng)


def fit_mixtures_quickly(
    mixtures: Sequence[ModelMixture],
    weights: Mapping[str, float],
    series: Series,
    seed: int,
    sampler: Sampler,
    effort: Effort,
    thread_count: int = 1,
) -> list[Fit]:
    """Estimate every evidence roughly, refine those that matter, and then draw in proportion to the probabilities."""
    rng, fits = make_rng(seed, "adaptive"), []
    with limit_blas_threads(), np.errstate(divide="ignore"), ThreadPoolExecutor(thread_count) as executor:
        estimates, shared_draws = dict[str, list[Estimate]](), SharedDraws(rng)
        for mixture in sorted(mixtures, key=lambda each: -weights[each.name]):
            variants = zip(_list_variant_kinds(mixture), mixture.variants, mixture.prior_probabilities, strict=True)
            for kind, model, prior_probability in variants:
                target = build_target(model, series)
                target.executor = executor if thread_count > 1 else None
                estimate = Estimate(target, prior_probability, sampler, rng, shared_draws.propose(kind, target))
                shared_draws.record(kind, estimate)
                estimates.setdefault(mixture.name, []).append(estimate)

        probabilities = _refine_estimates(estimates, weights, sampler.target_error, effort)
        for mixture in mixtures:
            log_evidence, variant_fits = _sum_contributions(estimates[mixture.name]), []
            draw_count = max(effort.min_draw_count, ceil(effort.draw_count * probabilities[mixture.name]))
            for each in estimates[mixture.name]:
                if each.log_contribution - log_evidence >= log(MIN_INFLUENTIAL_PROBABILITY):
                    fit = complete_fit(
                        each.target, each.samples, each.convergence, series, seed, sampler, rng, draw_count
                    )
                    variant_fits.append(
                        replace(
                            fit, prior_probability=each.prior_probability, seconds=each.seconds, recipe=mixture.recipe
                        )
                    )
            fits.append(combine_variants(variant_fits))
    return fits


def _refine_estimates(
    estimates: Mapping[str, Sequence[Estimate]], weights: Mapping[str, float], target_error: float, effort: Effort
) -> dict[str, float]:
    """Refine the models from the most probable down, and return their probabilities."""
    log_joint = {name: np.log(weights[name]) + _sum_contributions(variants) for name, variants in estimates.items()}
    for name in sorted(log_joint, key=lambda name: -log_joint[name]):
        variants, log_total = estimates[name], np.logaddexp.reduce(list(log_joint.values()))
        is_probable = log_joint[name] - log_total >= log(MIN_REFINED_PROBABILITY)
        error = min(target_error, effort.refined_error) if is_probable else target_error
        floor = -inf  # of a variant's log contribution. A model without weight is refined, as it may be given one.
        if weights[name] and not is_probable:
            floor = np.log(effort.negligible_probability / weights[name]) + log_total
        for each in sorted(variants, key=lambda each: -each.log_contribution):
            log_evidence = _sum_contributions(variants)
            # The errors of the variants add in proportion to their probabilities, so a minor one may be larger.
            relative_size = len(variants) * max(exp(each.log_contribution - log_evidence), 1e-9)
            variant_error = error * (1 - EQUAL_ERROR_FRACTION + EQUAL_ERROR_FRACTION / relative_size)
            each.refine(variant_error, max(floor, log_evidence + log(MIN_INFLUENTIAL_PROBABILITY)))
        log_joint[name] = np.log(weights[name]) + _sum_contributions(variants)
    return dict(zip(log_joint, softmax(list(log_joint.values())).tolist(), strict=True))


def _sum_contributions(estimates: Sequence[Estimate]) -> float:
    return float(np.logaddexp.reduce([each.log_contribution for each in estimates]))


def _list_variant_kinds(mixture: ModelMixture) -> list[VariantKind]:
    transforms = [model.transform for model in mixture.variants]
    return [VariantKind(each, transforms[:index].count(each)) for index, each in enumerate(transforms)]
