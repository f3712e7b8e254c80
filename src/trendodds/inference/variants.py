"""The evidence and posterior of a mixture of model variants."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from trendodds.data.series import Series
from trendodds.inference.estimators import Sampler
from trendodds.inference.fit import Fit, FitRun
from trendodds.inference.samples import WeightedSamples
from trendodds.model.mixture import ModelMixture
from trendodds.model.model import Model

MIN_INFLUENTIAL_PROBABILITY = 0.01  # a variant with less is not fitted, and cannot make a mixture fail to converge
PILOT_Z_SCORE = 3.0


class ScreenedVariant(NamedTuple):
    """A variant, with the pilot run of its nested sampling."""

    run: FitRun
    prior_probability: float
    pilot: WeightedSamples

    @property
    def log_contribution(self) -> float:
        """The log of the prior probability times the evidence."""
        return self.pilot.log_evidence + np.log(self.prior_probability)


def fit_mixture(mixture: ModelMixture, series: Series, seed: int, sampler: Sampler) -> Fit:
    """Fit the variants from the most promising down, except those that are clearly negligible, and sum them."""
    if len(mixture.variants) == 1:
        return replace(FitRun(mixture.variants[0], series, seed, sampler).finish(), recipe=mixture.recipe)
    fits: list[Fit] = []
    for variant in _screen_variants(mixture, series, seed, sampler):
        upper_limit = variant.log_contribution + PILOT_Z_SCORE * variant.pilot.error
        if not fits or upper_limit > combine_variants(fits).log_evidence + np.log(MIN_INFLUENTIAL_PROBABILITY):
            fit = variant.run.finish()
            fits.append(replace(fit, prior_probability=variant.prior_probability, recipe=mixture.recipe))
    return combine_variants(fits)


def select_variant(mixture: ModelMixture, series: Series) -> Model:
    """Return the variant that pilot runs find the most probable."""
    if len(mixture.variants) == 1:
        return mixture.variants[0]
    return _screen_variants(mixture, series, 0, Sampler())[0].run.model


def combine_variants(fits: Sequence[Fit]) -> Fit:
    """Sum the evidences of the variants of one model. The most probable one supplies the model and the draws."""
    if len(fits) == 1 and fits[0].prior_probability == 1:
        return fits[0]
    fits = sorted(fits, key=lambda fit: -fit.log_evidence - np.log(fit.prior_probability))
    log_joint = [fit.log_evidence + np.log(fit.prior_probability) for fit in fits]
    probabilities = softmax(log_joint)
    converged = all(
        fit.convergence.converged or probability < MIN_INFLUENTIAL_PROBABILITY
        for fit, probability in zip(fits, probabilities, strict=True)
    )
    return replace(
        fits[0],
        log_evidence=float(np.logaddexp.reduce(log_joint)),
        error=float(probabilities @ [fit.error for fit in fits]),  # the variants share a random stream
        convergence=replace(fits[0].convergence, converged=converged),
        seconds=sum(fit.seconds for fit in fits),
        prior_probability=1.0,
        variant_fits=tuple(fits),
    )


def combine_by_name(fits: Sequence[Fit]) -> list[Fit]:
    """Combine each run of fits that share a name."""
    return [combine_variants(list(group)) for _, group in groupby(fits, key=lambda fit: fit.name)]


def _screen_variants(mixture: ModelMixture, series: Series, seed: int, sampler: Sampler) -> list[ScreenedVariant]:
    """Run the pilot of each variant, and sort them in descending order of their contributions."""
    runs = [FitRun(model, series, seed, sampler) for model in mixture.variants]
    pairs = zip(runs, mixture.prior_probabilities, strict=True)
    variants = [ScreenedVariant(run, prior_probability, run.run_pilot()) for run, prior_probability in pairs]
    return sorted(variants, key=lambda variant: -variant.log_contribution)
