"""Proposals that transfer variance between noise terms.

Noise terms can substitute for one another: an AR(1) process with a short time scale for white noise, or one with a
long time scale for a random walk. Each such degeneracy is a narrow ridge of the posterior that can hold a tenth of
the evidence, and nested sampling with few live points often loses it.
"""

from collections.abc import Mapping
from itertools import permutations
from typing import NamedTuple

import numpy as np

from trendodds._typing import FloatArray
from trendodds.model.parameters import NamedTerm, ParameterSpace
from trendodds.terms.latent.base import LatentTerm
from trendodds.terms.observation.base import GaussianTerm
from trendodds.terms.priors import Prior


class VarianceTerm(NamedTuple):
    """A Gaussian noise term whose amplitude is sampled."""

    term: LatentTerm | GaussianTerm
    named: NamedTerm
    amplitude_name: str


class VarianceTransfer:
    """Moves points of the unit cube along the degeneracies between noise terms."""

    def __init__(self, parameter_space: ParameterSpace, sampled_priors: Mapping[str, Prior]) -> None:
        self.parameter_space, self.sampled_priors = parameter_space, sampled_priors
        terms = []
        for named in parameter_space.named_terms:
            if isinstance(named.term, LatentTerm | GaussianTerm) and named.term.positive:
                terms.append(VarianceTerm(named.term, named, named.names[named.term.positive[0]]))
        self.terms = list(
            {each.amplitude_name: each for each in terms if each.amplitude_name in sampled_priors}.values()
        )

    def propose_points(self, unit_points: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Return a moved copy of the points for each ordered pair of terms, stacked on a new first axis.

        The source term shrinks, and the target is reshaped and enlarged so that the variogram at a random lag is
        unchanged.
        """
        pairs, names = list(permutations(range(len(self.terms)), 2)), list(self.sampled_priors)
        original = np.tile(unit_points, (len(pairs), 1, 1))
        moved, scale, shape = original.copy(), self.terms[0].term.record, original.shape[:2]
        lag = scale.step * (scale.span / scale.step) ** rng.random(shape) ** 3
        for points, (source, target) in zip(moved, pairs, strict=True):
            points[:, names.index(self.terms[source].amplitude_name)] *= rng.random(len(points))
            for name in self.terms[target].named.names.values():
                if name != self.terms[target].amplitude_name and name in names:
                    # The degeneracies lie at the extremes.
                    points[:, names.index(name)] = rng.beta(0.3, 0.3, len(points))

        theta = self.parameter_space.transform_prior(self.sampled_priors, np.vstack([*original, *moved]))
        with np.errstate(all="ignore"):
            lags = np.tile(lag.ravel(), 2)
            variograms = [each.term.compute_variogram(lags, each.named.select_parameters(theta)) for each in self.terms]
            before, after = np.reshape(variograms, (len(self.terms), 2, *shape)).swapaxes(0, 1)
            for pair, (source, target) in enumerate(pairs):
                name, total = self.terms[target].amplitude_name, before[source, pair] + before[target, pair]
                variance_ratio = (total - after[source, pair]) / after[target, pair]
                amplitude = theta[name].reshape(2, *shape)[1, pair] * np.sqrt(np.fmax(variance_ratio, 0))
                moved[pair, :, names.index(name)] = self.sampled_priors[name].cdf(amplitude)
        return moved.clip(1e-3, 1 - 1e-3)
