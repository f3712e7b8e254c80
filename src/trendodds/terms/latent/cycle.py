"""A cycle of unknown period, whose amplitude and phase drift."""

from collections.abc import Mapping
from typing import override

import numpy as np

from trendodds._frozen import FrozenDict
from trendodds._typing import FloatArray, Parameters
from trendodds.linalg.solver import Matrix
from trendodds.terms.base import TIME, VALUE, TermTraits
from trendodds.terms.latent.base import StateSpaceTerm
from trendodds.terms.priors import LogUniform, Prior
from trendodds.terms.registry import register_term
from trendodds.terms.scale import DataScale


@register_term("stochastic_cycle", {"cycle": {}})
class StochasticCycle(StateSpaceTerm):
    """A stationary process whose covariance is a damped cosine.

    Parameters
    ----------
    **priors : Prior, float or SciPy distribution
        Priors of `cycle_sd`, the standard deviation; `period`, in the unit of the axis; and `coherence`, the e-folding
        time of the correlation in periods.
    """

    dimensions = FrozenDict({"cycle_sd": VALUE, "period": TIME})
    traits = TermTraits(description="a stochastic cycle", is_structural=True)
    formula = "a cycle with covariance cycle_sd²·cos(2π·Δt / period)·exp(−|Δt| / (coherence·period))"
    positive = ("cycle_sd", "period", "coherence")

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        # A weak cycle would let this term win as a noise model, whatever the trend.
        longest_period = record.span / 2.5
        return {
            "cycle_sd": LogUniform(0.3 * record.sd, 2 * record.sd),
            "period": LogUniform(min(4 * record.coarse_step, longest_period / 2), longest_period),
            "coherence": LogUniform(0.5, 1000),
        }

    @override
    def compute_transition(self, time_step: FloatArray, theta: Parameters) -> Matrix:
        cycle_count = time_step / theta["period"]
        decay = np.exp(-cycle_count / theta["coherence"])
        cosine, sine = decay * np.cos(2 * np.pi * cycle_count), decay * np.sin(2 * np.pi * cycle_count)
        return [[cosine, sine], [-sine, cosine]]

    @override
    def compute_process_covariance(self, time_step: FloatArray, theta: Parameters) -> Matrix:
        variance = -(theta["cycle_sd"] ** 2) * np.expm1(-2 * time_step / (theta["period"] * theta["coherence"]))
        return [[variance, 0.0], [0.0, variance]]
