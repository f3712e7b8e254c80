"""White noise passed through a cascade of leaky integrators: AR(1), the random walks and the Matérn processes."""

from abc import abstractmethod
from collections.abc import Mapping
from math import factorial
from typing import override

import numpy as np
from scipy.special import gammainc

from trendodds._arguments import make_value_error
from trendodds._frozen import FrozenDict
from trendodds._typing import FloatArray, Parameters
from trendodds.linalg.solver import Matrix
from trendodds.terms.base import TIME, VALUE, Dimension, TermTraits
from trendodds.terms.latent.base import (
    StateSpaceTerm,
    compute_min_amplitude,
    make_kernel_priors,
    make_time_scale_prior,
)
from trendodds.terms.priors import LogUniform, Prior, PriorLike
from trendodds.terms.registry import register_term
from trendodds.terms.scale import DataScale


class IntegratorCascade(StateSpaceTerm):
    """`order` integrators in series, each of which decays at the same rate, driven by white noise."""

    order = 1

    @abstractmethod
    def compute_spectral_density(self, theta: Parameters) -> FloatArray:
        """Compute the variance that the driving white noise adds per unit of time."""

    def compute_decay_rate(self, theta: Parameters) -> FloatArray | None:
        """Compute the decay rate of each integrator, or None if there is no decay."""
        return None

    @override
    def compute_transition(self, time_step: FloatArray, theta: Parameters) -> Matrix:
        decay_rate, states = self.compute_decay_rate(theta), range(self.order)
        decay = 1.0 if decay_rate is None else np.exp(np.maximum(decay_rate * -time_step, -700))
        diagonals = [decay, *(decay * time_step**offset / factorial(offset) for offset in states[1:])]
        return [[diagonals[j - i] if j >= i else 0.0 for j in states] for i in states]

    @override
    def compute_process_covariance(self, time_step: FloatArray, theta: Parameters) -> Matrix:
        decay_rate, density = self.compute_decay_rate(theta), self.compute_spectral_density(theta)

        def integrate_moment(power: int) -> FloatArray:
            """Integrate density·u^(power − 1)·exp(−2·decay_rate·u) over the time step."""
            if decay_rate is None:
                return density * (time_step**power / power)
            if power == 1:
                rate = -2 * decay_rate
                return density / rate * np.expm1(rate * time_step)
            return (
                factorial(power - 1) * density / (2 * decay_rate) ** power * gammainc(power, 2 * decay_rate * time_step)
            )

        moments = [integrate_moment(power) for power in range(1, 2 * self.order)]
        depths = range(self.order - 1, -1, -1)  # the number of integrations between the last state and each one
        return [[moments[a + b] / (factorial(a) * factorial(b)) for b in depths] for a in depths]


@register_term("ar1")
class AR1(IntegratorCascade):
    """A continuous-time AR(1) process, also known as the Ornstein-Uhlenbeck process.

    Parameters
    ----------
    **priors : Prior, float or SciPy distribution
        Priors of `ar_sd`, the stationary standard deviation, and `ar_time`, the e-folding time of the correlation.
    """

    dimensions = FrozenDict({"ar_sd": VALUE, "ar_time": TIME})
    traits = TermTraits(description="a continuous-time AR(1) process", is_differentiable=False)
    formula = "noise with covariance ar_sd²·exp(−|t − t′| / ar_time)"
    positive = ("ar_sd", "ar_time")

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        amplitude = LogUniform(compute_min_amplitude(record, 1e-3), 2 * record.sd)
        return {"ar_sd": amplitude, "ar_time": make_time_scale_prior(record, 0.5)}

    @override
    def compute_spectral_density(self, theta: Parameters) -> FloatArray:
        return 2 * theta["ar_sd"] ** 2 / theta["ar_time"]

    @override
    def compute_decay_rate(self, theta: Parameters) -> FloatArray:
        return 1 / theta["ar_time"]


@register_term("random_walk", {"walk": {}})
class RandomWalk(IntegratorCascade):
    """A random walk in level, or Wiener process, that starts at zero.

    Parameters
    ----------
    **priors : Prior, float or SciPy distribution
        Prior of `walk`, the standard deviation of the increment over one unit of time.
    """

    dimensions = FrozenDict({"walk": Dimension(1, -0.5)})
    traits = TermTraits(description="a random walk", component="trend", is_differentiable=False)
    formula = "a random walk in level that gains the variance walk² in each unit of t"
    positive = ("walk",)

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        root_span = record.span**0.5
        return {"walk": LogUniform(compute_min_amplitude(record, 0.01) / root_span, 4 * record.sd / root_span)}

    @override
    def compute_spectral_density(self, theta: Parameters) -> FloatArray:
        return theta["walk"] ** 2


@register_term("slope_walk", {"slope": {}})
class SlopeWalk(IntegratorCascade):
    """An integrated random walk: the slope is a Wiener process that starts at zero.

    Parameters
    ----------
    **priors : Prior, float or SciPy distribution
        Prior of `slope_walk`, the standard deviation of the slope's increment over one unit of time.
    """

    dimensions = FrozenDict({"slope_walk": Dimension(1, -1.5)})
    traits = TermTraits(
        description="an integrated random walk", component="trend", trend_shape="stochastic", is_structural=True
    )
    formula = "a random walk in slope that gains the variance slope_walk² in each unit of t"
    positive = ("slope_walk",)
    order = 2

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        unit = record.sd / record.span**1.5
        return {"slope_walk": LogUniform(0.1 * unit, 100 * unit)}

    @override
    def compute_spectral_density(self, theta: Parameters) -> FloatArray:
        return theta["slope_walk"] ** 2


@register_term("matern", {"matern32": {"nu": 1.5}, "matern52": {"nu": 2.5}})
class Matern(IntegratorCascade):
    """A Matérn Gaussian process, computed exactly in linear time.

    Parameters
    ----------
    nu : {0.5, 1.5, 2.5}, default 1.5
        Smoothness.
    **priors : Prior, float or SciPy distribution
        Priors of `gp_sd`, the stationary standard deviation, and `gp_time`, the time scale.
    """

    dimensions = FrozenDict({"gp_sd": VALUE, "gp_time": TIME})
    positive = ("gp_sd", "gp_time")
    setting_names = ("nu",)

    def __init__(self, nu: float = 1.5, **priors: PriorLike) -> None:
        if np.ndim(nu) or nu not in (0.5, 1.5, 2.5):
            raise make_value_error("nu", "0.5, 1.5 or 2.5 (SquaredExponential is smoother)", nu)
        self.nu, self.order = float(nu), round(nu + 0.5)
        super().__init__(**priors)

    @property
    @override
    def traits(self) -> TermTraits:
        if self.order == 1:
            return TermTraits(description="a Matérn process", is_differentiable=False)
        return TermTraits(description="a Matérn process", time_scale_parameter="gp_time")

    @property
    @override
    def formula(self) -> str:
        return f"a Matérn-{self.nu:g} process of standard deviation gp_sd and time scale gp_time"

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        return make_kernel_priors(record)

    @override
    def compute_spectral_density(self, theta: Parameters) -> FloatArray:
        constant = factorial(self.order - 1) ** 2 / factorial(2 * self.order - 2)
        return theta["gp_sd"] ** 2 * constant * (2 * self.compute_decay_rate(theta)) ** (2 * self.order - 1)

    @override
    def compute_decay_rate(self, theta: Parameters) -> FloatArray:
        return np.sqrt(2 * self.nu) / theta["gp_time"]
