"""The proposal of importance sampling: a defensive mixture of Student-t distributions.

It is defined on the probit of the unit cube, where the prior is standard normal and unbounded. Points have the shape
(dimension_count, point_count).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from trendodds._typing import FloatArray
from trendodds.linalg._compiled import mixtures as kernels
from trendodds.linalg._compiled.vector_math import count_padded_draws, pad_draws

# A draw comes from a component as fitted, from an inflated one, from one with a coordinate redrawn from the prior
# (which reaches the ridges where a noise term is negligible), or from the prior.
FITTED_WEIGHT, INFLATED_WEIGHT, REDRAWN_WEIGHT, PRIOR_WEIGHT = 0.78, 0.08, 0.12, 0.02
EM_ITERATION_COUNT = 6


class Draws(NamedTuple):
    """Points from a proposal, and the log ratio of the prior density to that of the proposal."""

    points: FloatArray
    log_prior_ratios: FloatArray


@dataclass(frozen=True, eq=False)
class Mixture:
    """Weights, centres and scale matrices of the components."""

    weights: FloatArray  # (component_count,)
    centres: FloatArray  # (dimension_count, component_count)
    scale_factors: FloatArray  # (dimension_count, dimension_count, component_count): Cholesky factors

    @classmethod
    def fit(cls, points: FloatArray, weights: FloatArray, count: int, rng: np.random.Generator) -> Self:
        """Fit `count` components by weighted expectation-maximization."""
        dimension_count, padded_weights = len(points), np.zeros((1, count_padded_draws(len(weights))))
        padded_weights[0, : len(weights)] = weights = weights / weights.sum()
        points, shape = pad_draws(points), (dimension_count, count)
        parameters = np.empty(count), np.empty(shape), np.empty((dimension_count, *shape))
        assigned = np.zeros((count, points.shape[1]))
        kernels.assign_to_seeds(points, padded_weights[0], rng.random(count), assigned)
        # Shrinkage keeps a small component from collapsing, and offsets the exaggerated correlations of few points.
        pseudo_mass = (dimension_count + 1) * float(weights @ weights)
        shrinkage = min(pseudo_mass, 1.0) / 2 if count == 1 else 0.0
        for iteration in range(1 if count == 1 else EM_ITERATION_COUNT):
            if iteration:
                kernels.assign_to_components(points, padded_weights, *parameters, assigned)
            kernels.maximize_components(points, assigned, pseudo_mass, shrinkage, *parameters)
        return cls(*parameters)

    def add_components(self, others: Sequence[Mixture], total_weight: float) -> Mixture:
        """Return a mixture in which the others share `total_weight`."""
        if not others:
            return self
        return Mixture(
            np.concatenate(
                [(1 - total_weight) * self.weights, *(total_weight / len(others) * each.weights for each in others)]
            ),
            np.concatenate([each.centres for each in (self, *others)], axis=-1),
            np.concatenate([each.scale_factors for each in (self, *others)], axis=-1),
        )

    def sample(self, count: int, rng: np.random.Generator) -> Draws:
        """Sample points, stratified by component and form."""
        cases = self._case_weights.cumsum()[:-1].searchsorted((np.arange(count) + rng.random()) / count)
        normals = rng.standard_normal((len(self.centres) + 1, count))
        chi_squared = rng.chisquare(kernels.DEGREES_OF_FREEDOM, count)
        kernels.transform_normals(self.centres, self.scale_factors, cases, chi_squared, normals)
        return Draws(normals[:-1], self.compute_log_ratios(normals[:-1]))

    def compute_log_ratios(self, points: FloatArray) -> FloatArray:
        """Compute the log ratio of the prior density to that of the mixture."""
        padded, log_weights = pad_draws(points), np.log(self._case_weights)
        log_ratios = np.empty((1, padded.shape[1]))
        kernels.compute_log_ratios(padded, self.centres, self.scale_factors, log_weights, log_ratios)
        return log_ratios[0, : points.shape[1]]

    @cached_property
    def _case_weights(self) -> FloatArray:
        tempered = np.sqrt(self.weights)  # the exploring forms favour small components
        tempered /= tempered.sum()
        redrawn = [REDRAWN_WEIGHT / len(self.centres) * tempered] * len(self.centres)
        return np.concatenate([FITTED_WEIGHT * self.weights, INFLATED_WEIGHT * tempered, *redrawn, [PRIOR_WEIGHT]])


def count_components(
    weights: FloatArray, dimension_count: int, max_count: int, points_per_parameter: float = 1.0
) -> int:
    """Count the components that the effective sample size of the weights can determine."""
    effective_size = weights.sum() ** 2 / (weights @ weights)
    parameter_count = (dimension_count + 1) * (dimension_count + 2) / 2
    return max(min(int(effective_size / (points_per_parameter * parameter_count)), max_count), 1)
