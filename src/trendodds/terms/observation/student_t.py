"""Heavy-tailed observation noise."""

from collections.abc import Mapping
from typing import override

import numpy as np
from scipy.special import gammaln

from trendodds._frozen import FrozenDict
from trendodds._typing import FloatArray, Parameters
from trendodds.data.series import Series
from trendodds.terms.base import VALUE, TermTraits
from trendodds.terms.observation.base import Independent
from trendodds.terms.priors import LogUniform, Prior
from trendodds.terms.registry import register_term
from trendodds.terms.scale import DataScale


@register_term("student_t", {"student": {}})
class StudentT(Independent):
    """Independent Student-t noise. Error bars add to its scale in quadrature.

    Parameters
    ----------
    **priors : Prior, float or SciPy distribution
        Priors of `sigma`, the scale, and `nu`, the degrees of freedom.
    """

    dimensions = FrozenDict({"sigma": VALUE})
    traits = TermTraits(description="independent Student-t noise")
    formula = "independent Student-t noise of scale sigma with nu degrees of freedom"
    positive = ("sigma", "nu")
    smooth = True

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        return {"sigma": LogUniform(1e-4 * record.sd, 2 * record.sd), "nu": LogUniform(1.5, 50)}

    @override
    def log_density(self, series: Series, residuals: FloatArray, theta: Parameters) -> FloatArray:
        nu, measurement_variance = theta["nu"], 0.0 if series.error is None else series.error[:, None] ** 2
        denominator = nu * (theta["sigma"] ** 2 + measurement_variance)
        pointwise = -(nu + 1) / 2 * np.log1p(residuals**2 / denominator) - np.log(np.pi * denominator) / 2
        return pointwise.sum(axis=0) + len(series) * (gammaln((nu + 1) / 2) - gammaln(nu / 2))

    @override
    def simulate(self, error: FloatArray, theta: Parameters, rng: np.random.Generator) -> FloatArray:
        return np.hypot(theta["sigma"], error) * rng.standard_t(theta["nu"], error.shape)
