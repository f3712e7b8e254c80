"""Importance sampling from the Laplace approximation of a count model to its exact evidence and posterior."""

from typing import NamedTuple

import numpy as np

from trendodds._typing import FloatArray
from trendodds.inference.estimators import DRAW_COUNT
from trendodds.inference.importance import weight_points
from trendodds.inference.samples import WeightedSamples
from trendodds.inference.target import UnitCubeTarget, annotate_errors
from trendodds.model.count_likelihood import CountLikelihood

MAX_ROUND_COUNT = 12
MIN_ROUND_SIZE = 256


class Posterior(NamedTuple):
    """Equally weighted draws of all parameters, and the correction of the evidence that was made for them."""

    draws: dict[str, FloatArray]
    log_likelihoods: FloatArray
    log_correction: float = 0.0
    correction_error: float = 0.0


def correct_approximation(
    target: UnitCubeTarget,
    samples: WeightedSamples,
    target_error: float,
    rng: np.random.Generator,
    draw_count: int = DRAW_COUNT,
) -> Posterior:
    """Weight draws from the approximate posterior until their mean weight has a standard error of `target_error`."""
    likelihood, names = target.likelihood, list(target.parameter_space.priors)
    assert isinstance(likelihood, CountLikelihood)
    proposals, log_weights = [], []
    with annotate_errors(target.name):
        for _ in range(MAX_ROUND_COUNT):
            points = samples.unit_points[samples.resample(max(draw_count, MIN_ROUND_SIZE), rng)]
            for batch in _split_rows(points, target.batch_size):
                # The unnamed entry sets the number of draws, even if every parameter is marginalized.
                theta = target.transform_prior(batch) | {"": np.zeros(len(batch))}
                coefficients, batch_log_weights = likelihood.propose_coefficients(theta, rng)
                theta |= coefficients
                proposals.append(np.reshape([np.resize(theta[name], len(batch)) for name in names], (-1, len(batch))).T)
                log_weights.append(batch_log_weights)
            weighted = weight_points(np.vstack(proposals), np.concatenate(log_weights))
            if weighted.error <= target_error:
                break
        distinct, positions = np.unique(rng.permutation(weighted.resample(draw_count, rng)), return_inverse=True)
        table, log_likelihoods = weighted.unit_points[distinct], []
        for batch in _split_rows(table, target.batch_size):
            theta = dict(zip(names, batch.T, strict=True)) | {"": np.zeros(len(batch))}
            log_likelihoods.append(likelihood.model.compute_log_density(likelihood.observations, theta))
    draws = dict(zip(names, table.T[:, positions], strict=True))
    return Posterior(draws, np.concatenate(log_likelihoods)[positions], weighted.log_evidence, weighted.error)


def _split_rows(table: FloatArray, row_count: int) -> list[FloatArray]:
    return np.split(table, range(row_count, len(table), row_count))
