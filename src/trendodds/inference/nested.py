"""Nested sampling in batches: the lowest points die together, and their replacements are evaluated together."""

from math import expm1, log

import numpy as np
from dynesty.utils import compute_integrals

from trendodds._typing import FloatArray
from trendodds.errors import InputError
from trendodds.inference.samples import WeightedSamples
from trendodds.inference.target import BATCH_MULTIPLE, Target

MAX_PRIOR_DRAWS = 200_000  # spent on finding live points where most of the prior has zero likelihood
MIN_LOG_LIKELIHOOD = -1e299  # dynesty treats -1e300 as zero likelihood
INITIAL_POINTS_PER_LIVE_POINT = 8
MAX_REFILL_BATCHES = 50  # a contour that has shrunk to the resolution of floats has no new points


def run_nested_sampling(
    target: Target, live_points: int, rng: np.random.Generator, *, is_pilot: bool
) -> WeightedSamples:
    """Run nested sampling with about `live_points` live points on average.

    A pilot run only has to locate the posterior mass. It takes shorter walks, stops earlier, and doubles its error.
    """
    pilot_walk_length = 2 * target.dimension_count + (0 if target.is_unimodal else 2)
    walk_length = pilot_walk_length if is_pilot else 20 + 6 * target.dimension_count
    log_tolerance = log(expm1(1.0 if is_pilot else 0.05))  # of the remaining evidence, relative to that so far
    sampler = ConstrainedPriorSampler(target, live_points, walk_length, rng)
    points, values, support = _sample_initial_points(target, live_points, rng)
    support_variance, log_volume, log_evidence = (1 - support) / len(values), 0.0, -np.inf
    survivor_count = round(2 * live_points / 3)
    dead: list[tuple[FloatArray, FloatArray, FloatArray]] = []
    while True:
        order = values.argsort(kind="stable")
        points, values = points[order], values[order]
        # The volume shrinks by one part in the number of points that are left, which also holds on a plateau.
        log_volumes = log_volume - np.cumsum(1 / np.arange(len(values), 0, -1))
        bound = values[max(len(values) - survivor_count - 1, 0)]
        count = int(values.searchsorted(bound, side="right"))
        log_evidence = np.logaddexp.reduce(
            values[:count] + log_volumes[:count] - log(len(values)), initial=log_evidence
        )
        if count == len(values) or values[-1] + log_volumes[count - 1] < log_evidence + log_tolerance:
            dead.append((points, values, log_volumes))
            break
        dead.append((points[:count], values[:count], log_volumes[:count]))
        points, values, log_volume = points[count:], values[count:], log_volumes[count - 1]
        for _ in range(MAX_REFILL_BATCHES):
            if len(values) >= 1.5 * survivor_count:
                break
            new_points, new_values = sampler.sample_above(bound, points, values)
            points, values = np.concatenate([points, new_points]), np.concatenate([values, new_values])

    points, values, log_volumes = map(np.concatenate, zip(*dead, strict=True))
    log_weights, _, variances, _ = compute_integrals(logl=values - values[-1], logvol=log_volumes)
    error = float(np.sqrt(variances[-1] + support_variance))
    return WeightedSamples(points, log_weights + (values[-1] + log(support)), 2 * error if is_pilot else error)


def _sample_initial_points(
    target: Target, live_points: int, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray, float]:
    """Return prior draws whose likelihood is above zero, their log likelihoods, and their fraction of all draws."""
    unit_points, log_likelihoods, attempted_count = np.empty((0, target.dimension_count)), np.empty(0), 0
    while len(unit_points) <= live_points:
        if attempted_count > MAX_PRIOR_DRAWS:
            raise InputError(
                f"The likelihood of '{target.name}' is zero at all but {len(unit_points)} of {attempted_count:,} "
                "draws from the priors. Move the priors to where the model can describe the data.",
                "invalid_model",
            )
        count = max(INITIAL_POINTS_PER_LIVE_POINT * live_points, attempted_count)
        candidates = rng.random((count, target.dimension_count))
        values = target.compute_log_likelihood(candidates)
        attempted_count += count
        unit_points = np.vstack([unit_points, candidates[values > MIN_LOG_LIKELIHOOD]])
        log_likelihoods = np.append(log_likelihoods, values[values > MIN_LOG_LIKELIHOOD])
    return unit_points, log_likelihoods, len(unit_points) / attempted_count


class ConstrainedPriorSampler:
    """Samples the prior above a likelihood bound."""

    def __init__(self, target: Target, live_points: int, walk_length: int, rng: np.random.Generator) -> None:
        self.target, self.live_points, self.walk_length, self.rng = target, live_points, walk_length, rng
        self.walker_count = BATCH_MULTIPLE * round(live_points / BATCH_MULTIPLE + 0.01)
        self.step_scale = 1.7 / np.sqrt(target.dimension_count)
        self.remaining_walk_batches = 0

    def sample_above(
        self, bound: float, live_points: FloatArray, live_values: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return some new points whose log likelihoods exceed `bound`, and those. There may be none."""
        if self.remaining_walk_batches or len(live_points) < self.live_points / 3:
            self.remaining_walk_batches = max(self.remaining_walk_batches - 1, 0)
            points, values = self._sample_by_random_walk(bound, live_points, live_values)
        else:
            points, values = self._sample_ellipsoid(live_points)
            if (values > bound).sum() * self.walk_length < max(len(points), self.walk_length):
                self.remaining_walk_batches = 3  # the contour is currently too curved or split for an ellipsoid
        return points[values > bound], values[values > bound]

    def _sample_ellipsoid(self, live_points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Sample uniformly in an ellipsoid that would contain each live point even if fitted without it."""
        dimension_count, centre = live_points.shape[1], live_points.mean(axis=0)
        whitened, singular_values, axes = np.linalg.svd(live_points - centre, full_matrices=False)
        leverage = min((whitened**2).sum(axis=1).max(), 0.9)
        radius = 1.05 * np.sqrt(leverage / (1 - leverage))
        ball = self.rng.standard_normal((16 * self.walker_count, dimension_count))
        ball *= self.rng.random((len(ball), 1)) ** (1 / dimension_count) / np.linalg.norm(ball, axis=1, keepdims=True)
        points = centre + ball @ (radius * singular_values[:, None] * axes)
        points = points[((points > 0) & (points < 1)).all(axis=1)][: 2 * self.walker_count]
        return points, self.target.compute_log_likelihood(points)

    def _sample_by_random_walk(
        self, bound: float, live_points: FloatArray, live_values: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Evolve copies of live points by differential-evolution steps. A point that never moved is rejected."""
        rng, shape, dimension_count = self.rng, (self.walk_length, self.walker_count), live_points.shape[1]
        start_indices = np.resize(rng.permutation(len(live_points)), self.walker_count)
        points, values = live_points[start_indices], live_values[start_indices]
        # Just above a plateau there may be too few points, and prior draws then supply the differences.
        sources = (
            live_points if len(live_points) > dimension_count + 1 else rng.random((self.walker_count, dimension_count))
        )
        first, second = sources[rng.integers(len(sources), size=(2, *shape))]
        # Half of the steps follow one axis, as the degeneracies do. The others have a random scale, up to the full
        # difference, which jumps between modes.
        axes, random_scales = rng.integers(2 * dimension_count, size=(*shape, 1)), rng.lognormal(size=(*shape, 1))
        steps = zip(
            first - second, axes >= dimension_count, axes == np.arange(dimension_count), random_scales, strict=True
        )
        for differences, moves_all_axes, is_chosen_axis, scales in steps:
            factors = np.where(moves_all_axes, np.minimum(self.step_scale * scales, 1.0), is_chosen_axis)
            proposals = (points + factors * differences) % 1
            proposal_values = self.target.compute_log_likelihood(proposals)
            is_accepted = proposal_values > bound
            points[is_accepted], values[is_accepted] = proposals[is_accepted], proposal_values[is_accepted]
            acceptance_rate = 2 * np.count_nonzero(moves_all_axes[is_accepted]) / self.walker_count
            self.step_scale = min(self.step_scale * np.exp(acceptance_rate - 0.3), 1.0)
        has_moved = (points != live_points[start_indices]).any(axis=1)
        return points, np.where(has_moved, values, -np.inf)
