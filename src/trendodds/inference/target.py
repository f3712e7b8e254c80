"""The contract between a model and an evidence estimator: a log likelihood over the unit cube."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from typing import Protocol

import numpy as np

from trendodds._typing import FloatArray, IntArray
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.inference.samples import Convergence, WeightedSamples
from trendodds.model.likelihood import ModelLikelihood, build_likelihood
from trendodds.model.model import Model
from trendodds.model.proposals import VarianceTransfer

UNIT_CUBE_EPSILON = 2.0**-53  # under a normal prior, the faces of the cube map to infinity
BATCH_MULTIPLE = 32  # batch sizes are multiples of this, and seeded results depend on them
MODE_PROPOSAL_COUNT = 64  # for each pair of noise terms
SCAN_POINT_COUNT = 384
MODE_TOLERANCE = 5.0  # nats below the median log likelihood of the posterior

# Freeing a block of this size raises glibc's mmap threshold. The arrays of each batch are then reused, and not
# returned to the system, whose page faults would take a third of the time.
bytes(30 << 20)


class Target(Protocol):
    """Everything that an estimator may use. The prior is uniform on the unit cube.

    Attributes
    ----------
    name : str
        Label for error messages.
    dimension_count : int
        Dimension of the cube.
    is_unimodal : bool
        Whether the posterior is known to have one mode.
    call_count : int
        Number of points evaluated so far.
    """

    name: str
    dimension_count: int
    is_unimodal: bool
    call_count: int

    def compute_log_likelihood(self, unit_points: FloatArray) -> FloatArray:
        """Evaluate points of shape (point_count, dimension_count). The result may be −inf, but not NaN."""

    def propose_modes(self, samples: WeightedSamples, rng: np.random.Generator) -> list[FloatArray]:
        """Return groups of points in regions of high likelihood that `samples` may have missed."""


class EvidenceEstimator(Protocol):
    """An algorithm that integrates a target."""

    def estimate_evidence(self, target: Target, rng: np.random.Generator) -> tuple[WeightedSamples, Convergence]:
        """Return posterior samples whose weights sum to the evidence, and their diagnostics."""


class UnitCubeTarget:
    """The `Target` of a model's likelihood."""

    def __init__(self, likelihood: ModelLikelihood, row_count: int) -> None:
        self.likelihood, self.parameter_space = likelihood, likelihood.model.parameter_space
        self.name, self.parameter_names = likelihood.model.name, tuple(likelihood.sampled_priors)
        self.dimension_count, self.call_count = len(self.parameter_names), 0
        self.executor: ThreadPoolExecutor | None = None  # evaluates batches in parallel, as the kernels release the GIL
        self.is_unimodal = all(
            term.smooth or set(names.values()).isdisjoint(self.parameter_names)
            for term, names in self.parameter_space.named_terms
        )
        self.batch_size = BATCH_MULTIPLE * min(max(5000 // row_count, 1), 32)  # limits the memory of long series

    @cached_property
    def noise_names(self) -> list[str]:
        """The `parameter_names` that do not belong to a curve."""
        curve_names = {name for term in self.likelihood.model.linear_terms for name in term.named.names.values()}
        return [name for name in self.parameter_names if name not in curve_names]

    def transform_prior(self, unit_points: FloatArray) -> dict[str, FloatArray]:
        """Map points of shape (point_count, dimension_count) to the sampled and the fixed parameters."""
        unit_points = unit_points.clip(UNIT_CUBE_EPSILON, 1 - UNIT_CUBE_EPSILON)
        return self.parameter_space.transform_prior(self.likelihood.sampled_priors, unit_points)

    def compute_log_likelihood(self, unit_points: FloatArray) -> FloatArray:
        """Evaluate the likelihood in batches, and reject NaN and +inf."""
        self.call_count += len(unit_points)
        batches = [
            unit_points[start : start + self.batch_size] for start in range(0, len(unit_points), self.batch_size)
        ]
        results = (
            self.executor.map(self._evaluate_batch, batches) if self.executor else map(self._evaluate_batch, batches)
        )
        log_likelihoods = np.concatenate([np.empty(0), *results])
        if len(invalid := np.flatnonzero(~(log_likelihoods < np.inf))):
            theta = self.transform_prior(unit_points[invalid[:1]])
            raise InputError(
                f"The likelihood of '{self.name}' is {'NaN' if np.isnan(log_likelihoods[invalid[0]]) else '+inf'} at "
                f"{', '.join(f'{name}={values[0]:.6g}' for name, values in theta.items())}. "
                "Narrow the priors to where the model is defined, or return -inf for impossible values.",
                "invalid_model",
            )
        return log_likelihoods

    def _evaluate_batch(self, unit_points: FloatArray) -> FloatArray:
        log_likelihoods = np.empty(len(unit_points))
        with annotate_errors(self.name):
            log_likelihoods[:] = self.likelihood.compute_log_likelihood(self.transform_prior(unit_points))
        return log_likelihoods

    def propose_modes(self, samples: WeightedSamples, rng: np.random.Generator) -> list[FloatArray]:
        """Move posterior draws along the degeneracies of the noise, and to the best value of each date parameter."""
        originals = samples.unit_points[samples.resample(MODE_PROPOSAL_COUNT, rng)]
        transfer = VarianceTransfer(self.parameter_space, self.likelihood.sampled_priors)
        groups = list(transfer.propose_points(originals, rng)) if len(transfer.terms) > 1 else []
        date_axes = [
            axis for axis, name in enumerate(self.parameter_names) if name in self.likelihood.model.date_parameters
        ]
        groups += [self._scan_axis(originals, axis, rng) for axis in date_axes]
        if not groups:
            return []
        reference, *scores = self.compute_log_likelihood(np.vstack([originals, *groups])).reshape(-1, len(originals))
        threshold = np.median(reference) - MODE_TOLERANCE
        accepted = (points[score > threshold] for points, score in zip(groups, scores, strict=True))
        return [points for points in accepted if len(points) > self.dimension_count / 2 + 1]

    def _scan_axis(self, unit_points: FloatArray, axis: int, rng: np.random.Generator) -> FloatArray:
        """Move points to the peak of the likelihood along one axis, which may be only one time step wide."""
        scan, moved = np.tile(unit_points[rng.integers(len(unit_points))], (SCAN_POINT_COUNT, 1)), unit_points.copy()
        scan[:, axis] = (np.arange(SCAN_POINT_COUNT) + rng.random()) / SCAN_POINT_COUNT
        peak = scan[self.compute_log_likelihood(scan).argmax(), axis]
        moved[:, axis] = rng.uniform(
            max(peak - 1 / SCAN_POINT_COUNT, 0), min(peak + 1 / SCAN_POINT_COUNT, 1), len(moved)
        )
        return moved

    def complete_draws(
        self, unit_points: FloatArray, indices: IntArray, rng: np.random.Generator | None
    ) -> tuple[dict[str, FloatArray], FloatArray]:
        """Return all parameters and the full log likelihood at the indexed points. No `rng` gives the mode."""
        distinct, positions = np.unique(indices, return_inverse=True)
        draws: dict[str, FloatArray] = {name: np.empty(len(indices)) for name in self.parameter_space.priors}
        log_likelihoods = np.empty(len(indices))
        with annotate_errors(self.name):
            for start in range(0, len(distinct), self.batch_size):
                theta = self.transform_prior(unit_points[distinct[start : start + self.batch_size]])
                in_batch = (positions >= start) & (positions < start + self.batch_size)
                batch_indices = positions[in_batch] - start
                coefficients, log_likelihoods[in_batch] = self.likelihood.sample_coefficients(theta, batch_indices, rng)
                for name, values in theta.items():
                    draws[name][in_batch] = values[batch_indices % len(values)]
                for name, values in coefficients.items():
                    draws[name][in_batch] = values
        return draws, log_likelihoods


def build_target(model: Model, series: Series, *, marginalize: bool = True) -> UnitCubeTarget:
    """Build the target of a bound model."""
    with annotate_errors(model.name):
        return UnitCubeTarget(build_likelihood(model, series, marginalize=marginalize), len(series))


@contextmanager
def annotate_errors(model_name: str) -> Iterator[None]:
    """Name the model in any exception. Overflow is expected in the tails of a prior, so it gives no warning."""
    try:
        with np.errstate(all="ignore"):
            yield
    except Exception as error:
        error.add_note(f"While fitting the model '{model_name}'.")
        raise
