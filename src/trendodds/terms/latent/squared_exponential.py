"""The squared-exponential Gaussian process."""

from collections.abc import Mapping
from typing import override

import numpy as np

from trendodds._frozen import FrozenDict
from trendodds._typing import FloatArray, Parameters
from trendodds.terms.base import TIME, VALUE, TermTraits
from trendodds.terms.latent.base import LatentTerm, make_kernel_priors
from trendodds.terms.priors import Prior
from trendodds.terms.registry import register_term
from trendodds.terms.scale import DataScale

MIN_EXPONENT = -60  # keeps subnormal numbers, which are very slow, out of the factorization


@register_term("squared_exponential")
class SquaredExponential(LatentTerm):
    """An infinitely differentiable Gaussian process. It costs cubic time, and takes at most 1,000 observations.

    Parameters
    ----------
    **priors : Prior, float or SciPy distribution
        Priors of `gp_sd`, the stationary standard deviation, and `gp_time`, the time scale.
    """

    dimensions = FrozenDict({"gp_sd": VALUE, "gp_time": TIME})
    traits = TermTraits(description="a squared-exponential process", time_scale_parameter="gp_time")
    formula = "a Gaussian process with covariance gp_sd²·exp(−(t − t′)² / (2·gp_time²))"
    positive = ("gp_sd", "gp_time")

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        return make_kernel_priors(record)

    @override
    def compute_covariance(self, s: FloatArray, t: FloatArray, theta: Parameters) -> FloatArray:
        exponent = (s - t) ** 2 * (-0.5 / theta["gp_time"] ** 2)
        return theta["gp_sd"] ** 2 * np.exp(np.maximum(exponent, MIN_EXPONENT))
