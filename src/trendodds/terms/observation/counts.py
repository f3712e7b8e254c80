"""Distributions of counts, whose log mean is the sum of the curves and the other noise terms."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import override

import numpy as np
from scipy.special import gammaln

from trendodds._typing import FloatArray, Parameters
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.linalg.elementwise import compute_softplus
from trendodds.terms.base import TermTraits
from trendodds.terms.observation.base import ObservationTerm
from trendodds.terms.priors import LogUniform, Prior
from trendodds.terms.registry import register_term
from trendodds.terms.scale import DataScale

MAX_MEAN = 1e15  # NumPy cannot sample a Poisson count of a much larger mean
MIN_DISPERSION = 1e-10  # the formulas divide by it


class CountTerm(ObservationTerm):
    """A distribution of non-negative integers whose log mass is concave in the log mean.

    `counts` has the shape (row_count, 1), and a mean ends in the axes (row_count, draw_count).
    """

    smooth = True

    @abstractmethod
    def compute_log_constant(self, counts: FloatArray, theta: Parameters) -> FloatArray:
        """Compute the part of each log mass that does not depend on the mean."""

    @abstractmethod
    def compute_log_kernel(self, counts: FloatArray, log_mean: FloatArray, theta: Parameters) -> FloatArray:
        """Compute the rest of each log mass."""

    @abstractmethod
    def differentiate(self, counts: FloatArray, mean: FloatArray, theta: Parameters) -> tuple[FloatArray, FloatArray]:
        """Compute the first derivative of the log mass by the log mean, and minus the second."""

    @abstractmethod
    def sample_counts(self, mean: FloatArray, theta: Parameters, rng: np.random.Generator) -> FloatArray:
        """Sample one count for each mean."""


@register_term("poisson")
class Poisson(CountTerm):
    """Poisson counts. Their log mean is the log exposure plus the curves plus any other noise terms."""

    traits = TermTraits(description="Poisson variation", is_structural=True)
    formula = "Poisson counts"

    @override
    def compute_log_constant(self, counts: FloatArray, theta: Parameters) -> FloatArray:
        return -gammaln(counts + 1)

    @override
    def compute_log_kernel(self, counts: FloatArray, log_mean: FloatArray, theta: Parameters) -> FloatArray:
        return counts * log_mean - np.exp(log_mean)

    @override
    def differentiate(self, counts: FloatArray, mean: FloatArray, theta: Parameters) -> tuple[FloatArray, FloatArray]:
        return counts - mean, mean

    @override
    def sample_counts(self, mean: FloatArray, theta: Parameters, rng: np.random.Generator) -> FloatArray:
        return _sample_poisson(mean, rng)


@register_term("negative_binomial")
class NegativeBinomial(CountTerm):
    """Overdispersed counts, with the mean μ of `Poisson` and the variance μ + dispersion·μ².

    Parameters
    ----------
    **priors : Prior, float or SciPy distribution
        Prior of `dispersion`. Near zero, the counts are Poisson.
    """

    name = "negative_binomial"
    traits = TermTraits(description="negative binomial variation", is_structural=True)
    formula = "negative binomial counts of variance μ + dispersion·μ²"
    positive = ("dispersion",)

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        return {"dispersion": LogUniform(min(record.local_noise_scale, 1) ** 2 / 100, 10)}

    @override
    def compute_log_constant(self, counts: FloatArray, theta: Parameters) -> FloatArray:
        distinct, indices = np.unique(counts[:, 0], return_inverse=True)
        column, shape = distinct[:, None], 1 / _get_dispersion(theta)
        return (gammaln(column + shape) - gammaln(shape) - column * np.log(shape) - gammaln(column + 1))[indices]

    @override
    def compute_log_kernel(self, counts: FloatArray, log_mean: FloatArray, theta: Parameters) -> FloatArray:
        dispersion = _get_dispersion(theta)
        return counts * log_mean - (counts + 1 / dispersion) * compute_softplus(log_mean + np.log(dispersion))

    @override
    def differentiate(self, counts: FloatArray, mean: FloatArray, theta: Parameters) -> tuple[FloatArray, FloatArray]:
        dispersion = _get_dispersion(theta)
        shrinkage = 1 / (1 + dispersion * mean)
        return (counts - mean) * shrinkage, mean * (1 + dispersion * counts) * shrinkage**2

    @override
    def sample_counts(self, mean: FloatArray, theta: Parameters, rng: np.random.Generator) -> FloatArray:
        dispersion = _get_dispersion(theta)
        return _sample_poisson(mean * rng.gamma(1 / dispersion, dispersion, mean.shape), rng)


def compute_log_rates(series: Series) -> Series:
    """Estimate each log count per unit of exposure, with its error bar. Default priors are scaled from these."""
    if len(invalid := np.flatnonzero((series.value < 0) | (series.value % 1 > 0))):
        raise InputError(
            f"A count model needs whole numbers of 0 or more, but the value at "
            f"{series.format_date(series.time[invalid[0]])} is {series.value[invalid[0]]:g}. Give the raw counts, "
            'with any divisor as `exposure`, or use `family="gaussian"`.',
            "unsuitable_data",
        )
    exposure = np.ones(len(series)) if series.exposure is None else series.exposure
    counts = series.value + choose_pseudo_rate(series) * exposure
    return replace(series, value=np.log(counts / exposure), error=counts**-0.5, exposure=None)


def choose_pseudo_rate(series: Series) -> float:
    """Choose what is added to each rate to keep its logarithm finite. For rare events it is well below the mean."""
    pseudo_count = float(np.clip(series.value.mean() / 2, 1e-3, 0.5))
    return pseudo_count if series.exposure is None else pseudo_count / float(series.exposure.mean())


def _get_dispersion(theta: Parameters) -> FloatArray:
    return np.maximum(theta["dispersion"], MIN_DISPERSION)


def _sample_poisson(mean: FloatArray, rng: np.random.Generator) -> FloatArray:
    return rng.poisson(np.minimum(mean, MAX_MEAN)).astype(float)
