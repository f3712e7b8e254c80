"""A level whose slope is an Ornstein-Uhlenbeck process."""

from collections.abc import Mapping
from typing import override

import numpy as np

from trendodds._frozen import FrozenDict
from trendodds._typing import FloatArray, Parameters
from trendodds.linalg.solver import Matrix
from trendodds.terms.base import SLOPE, TIME, TermTraits
from trendodds.terms.latent.base import StateSpaceTerm
from trendodds.terms.priors import LogUniform, Prior
from trendodds.terms.registry import register_term
from trendodds.terms.scale import DataScale


@register_term("damped_slope", {"damped": {}})
class DampedSlope(StateSpaceTerm):
    """An integrated Ornstein-Uhlenbeck process that starts at zero: a deviation of the slope that decays.

    It contains the damped trend of exponential smoothing and, for a long time scale, the local linear trend.

    Parameters
    ----------
    **priors : Prior, float or SciPy distribution
        Priors of `slope_sd`, the stationary standard deviation of the slope, and `slope_time`, its e-folding time.
    """

    dimensions = FrozenDict({"slope_sd": SLOPE, "slope_time": TIME})
    traits = TermTraits(description="a damped slope", component="trend", trend_shape="stochastic", is_structural=True)
    formula = "a level whose slope has the covariance slope_sd²·exp(−|t − t′| / slope_time)"
    positive = ("slope_sd", "slope_time")

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        step = record.coarse_step
        typical_slope = record.increment_scale / step
        return {
            "slope_sd": LogUniform(0.1 * typical_slope, 2 * typical_slope),
            "slope_time": LogUniform(1.5 * step, 100 * step),
        }

    @override
    def compute_transition(self, time_step: FloatArray, theta: Parameters) -> Matrix:
        decayed_fraction = -np.expm1(-time_step / theta["slope_time"])
        return [[1.0, theta["slope_time"] * decayed_fraction], [0.0, 1 - decayed_fraction]]

    @override
    def compute_process_covariance(self, time_step: FloatArray, theta: Parameters) -> Matrix:
        variance, time_scale = theta["slope_sd"] ** 2, theta["slope_time"]
        x = time_step / time_scale
        decayed = -np.expm1(-x)
        # The closed form cancels for a short step, where its Taylor series is used.
        integral = np.where(x < 1e-3, x**3 * (2 / 3 - x / 2 + 7 * x**2 / 30), 2 * (x - decayed) - decayed**2)
        cross_covariance = variance * time_scale * decayed**2
        return [
            [variance * time_scale**2 * integral, cross_covariance],
            [cross_covariance, variance * decayed * (2 - decayed)],
        ]

    @override
    def compute_initial_covariance(self, theta: Parameters) -> Matrix:
        return [[0.0, 0.0], [0.0, theta["slope_sd"] ** 2]]
