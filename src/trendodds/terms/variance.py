"""Noise whose variance changes along the series."""

from collections.abc import Mapping
from typing import override

import numpy as np

from trendodds._typing import FloatArray, Parameters
from trendodds.linalg.elementwise import exponentiate
from trendodds.terms.base import Term, TermTraits
from trendodds.terms.priors import Prior, SignedSquare
from trendodds.terms.registry import register_term
from trendodds.terms.scale import DataScale


@register_term("variance_trend")
class VarianceTrend(Term):
    """Makes the variance of all fitted noise change exponentially over the series. Error bars are not scaled.

    The other noise parameters then describe the last observation, and the future.

    Parameters
    ----------
    **priors : Prior, float or SciPy distribution
        Prior of `variance_trend`, the natural logarithm of the last variance divided by the first.
    """

    traits = TermTraits(description="a trend in the variance", is_structural=True)
    formula = "every fitted variance changes by the factor exp(variance_trend) over the series"
    smooth = True

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        return {"variance_trend": SignedSquare(8.0)}

    def compute_factors(self, time: FloatArray, theta: Parameters) -> FloatArray:
        """Compute each observation's variance relative to the last one's, with the shape (row_count, draw_count)."""
        end = min(time[-1], self.record.end)  # later times keep the last variance
        return exponentiate(np.einsum("i,j->ij", np.minimum(time - end, 0) / self.record.span, theta["variance_trend"]))
