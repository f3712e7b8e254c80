"""Normal observation noise."""

from collections.abc import Mapping
from typing import override

from trendodds._frozen import FrozenDict
from trendodds._typing import FloatArray, Parameters
from trendodds.terms.base import VALUE, TermTraits
from trendodds.terms.observation.base import GaussianTerm
from trendodds.terms.priors import LogUniform, Prior
from trendodds.terms.registry import register_term
from trendodds.terms.scale import DataScale


@register_term("white")
class White(GaussianTerm):
    """Gaussian white noise.

    Parameters
    ----------
    **priors : Prior, float or SciPy distribution
        Prior of `sigma`, the standard deviation.
    """

    dimensions = FrozenDict({"sigma": VALUE})
    traits = TermTraits(description="white noise")
    formula = "independent noise of standard deviation sigma"
    positive = ("sigma",)

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        return {"sigma": LogUniform(1e-4 * record.sd, 2 * record.sd)}

    @override
    def compute_variance(self, theta: Parameters) -> FloatArray:
        return theta["sigma"] ** 2


@register_term("error_bars", {"errors": {}})
class ErrorBars(GaussianTerm):
    """The measurement errors of the series. Every model includes them; name this term to have no other noise."""

    traits = TermTraits(description="the stated error bars")
    formula = "the series' error bars"

    @override
    def compute_variance(self, theta: Parameters) -> float:
        return 0.0
