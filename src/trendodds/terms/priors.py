"""Proper prior distributions of one parameter."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from math import isfinite, log
from numbers import Real
from typing import Any, Self, override

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from trendodds._typing import FloatArray
from trendodds.errors import InputError

type PriorLike = Any  # a Prior, a number or a SciPy distribution

BISECTION_STEP_COUNT = 36
TABULATED_PROBABILITIES = np.linspace(0, 1, 1001)


class Prior(ABC):
    """A proper univariate distribution."""

    @abstractmethod
    def quantile(self, probability: FloatArray) -> FloatArray:
        """Evaluate the inverse distribution function, which maps the unit interval to the prior."""

    @abstractmethod
    def cdf(self, value: FloatArray) -> FloatArray:
        """Evaluate the distribution function."""

    def compute_log_density(self, value: FloatArray) -> FloatArray:
        """Evaluate the log density. By default it is the slope of the distribution function."""
        half_width = 1e-6 * np.ptp(self.quantile(np.array([0.25, 0.75]))) + 1e-9 * abs(value)
        return np.log(
            np.maximum(self.cdf(value + half_width) - self.cdf(value - half_width), 1e-300) / (2 * half_width)
        )

    def compute_position(self, value: FloatArray) -> FloatArray:
        """Locate values within the prior's range, from 0 to 1, for the check of its limits."""
        return self.cdf(value)

    def scale_width(self, factor: float) -> Self:
        """Return a prior that is `factor` times as wide, or this one if it has no defined width."""
        return self

    @property
    def support(self) -> tuple[float, float]:
        """The lower and upper limits, which may be infinite."""
        low, high = self.quantile(np.array([0.0, 1.0]))
        return float(low), float(high)


class _ParametricPrior(Prior):
    """A prior whose dataclass fields are finite numbers."""

    def __post_init__(self) -> None:
        for name, number in vars(self).items():
            if not isinstance(number, float | Real) or not isfinite(number):
                raise InputError(
                    f"The prior {type(self).__name__} has `{name}={number!r}`. An improper prior has no "
                    "evidence: give finite numbers that cover the plausible values."
                )
            object.__setattr__(self, name, float(number))
        self._check_fields()

    def _check_fields(self) -> None:
        pass

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{number:.6g}' for number in vars(self).values())})"


@dataclass(frozen=True, repr=False)
class Normal(_ParametricPrior):
    """Normal prior. On a linear coefficient it is marginalized exactly, which is the fastest choice.

    Parameters
    ----------
    mean : float
        Mean, in the unit of the parameter.
    sd : float
        Standard deviation, above zero.
    """

    mean: float
    sd: float

    @override
    def _check_fields(self) -> None:
        if self.sd <= 0:
            raise InputError(f"The prior {self} needs `sd` above zero. For a single value use Fixed.")

    @override
    def quantile(self, probability: FloatArray) -> FloatArray:
        return self.mean + self.sd * ndtri(probability)

    @override
    def cdf(self, value: FloatArray) -> FloatArray:
        return ndtr((value - self.mean) / self.sd)

    @override
    def compute_log_density(self, value: FloatArray) -> FloatArray:
        return -(((value - self.mean) / self.sd) ** 2 + np.log(2 * np.pi * self.sd**2)) / 2

    @override
    def scale_width(self, factor: float) -> Self:
        return replace(self, sd=self.sd * factor)


@dataclass(frozen=True, repr=False)
class Uniform(_ParametricPrior):
    """Uniform prior.

    Parameters
    ----------
    low, high : float
        Finite limits, in the unit of the parameter.
    """

    low: float
    high: float

    @override
    def _check_fields(self) -> None:
        if self.low >= self.high:
            raise InputError(f"The prior {self} is reversed or empty. Give `low` first, or use Fixed for one value.")

    @override
    def quantile(self, probability: FloatArray) -> FloatArray:
        return self.low + probability * (self.high - self.low)

    @override
    def cdf(self, value: FloatArray) -> FloatArray:
        return np.clip((value - self.low) / (self.high - self.low), 0, 1)

    @override
    def scale_width(self, factor: float) -> Self:
        middle, half_width = (self.low + self.high) / 2, factor * (self.high - self.low) / 2
        return replace(self, low=middle - half_width, high=middle + half_width)


@dataclass(frozen=True, repr=False)
class LogUniform(Uniform):
    """Prior that is uniform in the logarithm of the parameter.

    Parameters
    ----------
    low, high : float
        Finite limits above zero, in the unit of the parameter.
    """

    @override
    def _check_fields(self) -> None:
        if self.low <= 0:
            raise InputError(f"The prior {self} is improper. Give `low` above zero.")
        super()._check_fields()

    @override
    def quantile(self, probability: FloatArray) -> FloatArray:
        return self.low * np.exp(log(self.high / self.low) * probability)

    @override
    def cdf(self, value: FloatArray) -> FloatArray:
        return np.log(np.clip(value, self.low, self.high) / self.low) / np.log(self.high / self.low)

    @override
    def scale_width(self, factor: float) -> Self:
        """Multiply the ratio of the limits by `factor`, but keep at least its square root."""
        limit_factor = max(factor, (self.low / self.high) ** 0.5) ** 0.5
        return replace(self, low=self.low / limit_factor, high=self.high * limit_factor)


@dataclass(frozen=True, repr=False)
class TruncatedPareto(LogUniform):
    """A `LogUniform` density multiplied by x^(−shape), so that small values are more probable."""

    shape: float

    @override
    def quantile(self, probability: FloatArray) -> FloatArray:
        return self.low * (1 - probability * self._untruncated_mass) ** (-1 / self.shape)

    @override
    def cdf(self, value: FloatArray) -> FloatArray:
        return (1 - (self.low / np.clip(value, self.low, self.high)) ** self.shape) / self._untruncated_mass

    @override
    def compute_position(self, value: FloatArray) -> FloatArray:
        return super().cdf(value)

    @property
    def _untruncated_mass(self) -> float:
        return 1 - (self.low / self.high) ** self.shape


@dataclass(frozen=True, repr=False)
class Fixed(_ParametricPrior):
    """Point mass at a known value. A plain number in place of a prior means the same.

    Parameters
    ----------
    value : float
        The value of the parameter.
    """

    value: float

    @override
    def quantile(self, probability: FloatArray) -> FloatArray:
        return np.full(np.shape(probability), self.value)

    @override
    def cdf(self, value: FloatArray) -> FloatArray:
        return np.asarray(value >= self.value, dtype=float)


@dataclass(frozen=True, repr=False)
class SignedSquare(_ParametricPrior):
    """The distribution of ±limit·U² for a uniform U. Values near zero are the most probable."""

    limit: float

    @override
    def quantile(self, probability: FloatArray) -> FloatArray:
        return self.limit * (2 * probability - 1) * abs(2 * probability - 1)

    @override
    def cdf(self, value: FloatArray) -> FloatArray:
        return (1 + np.sign(value) * np.sqrt(np.minimum(abs(value) / self.limit, 1))) / 2


@dataclass(frozen=True, repr=False)
class SpikeAndSlab(Prior):
    """Normal(0, sd) with `probability`, and otherwise exactly zero.

    `is_certain` says that the data exclude zero, so that a marginal likelihood may omit that case from its sum.
    """

    probability: float
    sd: float
    is_certain: bool = False
    mean = 0.0

    @override
    def quantile(self, probability: FloatArray) -> FloatArray:
        tail_probability = np.minimum(np.minimum(probability, 1 - probability) / self.probability, 0.5)
        return np.sign(0.5 - probability) * self.sd * ndtri(tail_probability)

    @override
    def cdf(self, value: FloatArray) -> FloatArray:
        return self.probability * ndtr(value / self.sd) + (1 - self.probability) * (value >= 0)

    @override
    def compute_log_density(self, value: FloatArray) -> FloatArray:
        """Give the log probability of the spike at zero, and the log density of the slab elsewhere."""
        slab = np.log(self.probability) + Normal(0, self.sd).compute_log_density(value)
        return np.where(value == 0, np.log1p(-self.probability), slab)

    @override
    def scale_width(self, factor: float) -> Self:
        return replace(self, sd=self.sd * factor)

    def __repr__(self) -> str:
        return f"Normal(0, {self.sd:.3g}) with probability {self.probability:.2g}, else 0"


@dataclass(frozen=True, repr=False)
class NormalMixture(Prior):
    """Scale mixture of normal distributions. All such priors in one model share the mixture component."""

    mean: float
    sds: tuple[float, ...]
    weights: tuple[float, ...]

    @override
    def quantile(self, probability: FloatArray) -> FloatArray:
        value, _ = self.compute_conditional_quantile(np.log(self.weights), probability)
        return value

    def compute_conditional_quantile(
        self, log_weights: FloatArray, probability: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the quantile under these component weights, and the weights conditional on that value.

        Applied to one coefficient after another, this maps the unit cube to their joint prior.
        """
        weights, sds = softmax(log_weights, axis=-1), np.array(self.sds)
        tail_probability = np.minimum(probability, 1 - probability)
        z_score = ndtri(tail_probability)[..., None]
        # Bisect, on a log scale, for the standard deviation of the normal that has the same quantile.
        sd, factor = np.full_like(z_score, (sds.min() * sds.max()) ** 0.5), (sds.max() / sds.min()) ** 0.25
        for _ in range(BISECTION_STEP_COUNT):
            is_too_small = (weights * ndtr(z_score * sd / sds)).sum(axis=-1) > tail_probability
            sd, factor = np.where(is_too_small[..., None], sd * factor, sd / factor), factor**0.5
        distance = -z_score * sd
        value = self.mean + np.sign(probability - 0.5) * distance[..., 0]
        return value, log_weights - np.log(sds) - (distance / sds) ** 2 / 2

    @override
    def cdf(self, value: FloatArray) -> FloatArray:
        return ndtr(np.divide.outer(value - self.mean, self.sds)) @ self.weights

    @override
    def scale_width(self, factor: float) -> Self:
        return replace(self, sds=tuple(sd * factor for sd in self.sds))

    @property
    @override
    def support(self) -> tuple[float, float]:
        return -np.inf, np.inf

    def __repr__(self) -> str:
        sds, weights = (" | ".join(f"{number:.3g}" for number in numbers) for numbers in (self.sds, self.weights))
        return f"Normal({self.mean:.6g}, {sds}) at weights {weights}"


@dataclass(frozen=True, repr=False)
class ScipyPrior(Prior):
    """A SciPy distribution. Two are equal if their descriptions are."""

    description: str
    distribution: Any = field(compare=False)

    @override
    def quantile(self, probability: FloatArray) -> FloatArray:
        inverse_cdf = getattr(self.distribution, "ppf", None) or self.distribution.icdf
        return np.asarray(inverse_cdf(probability))

    @override
    def cdf(self, value: FloatArray) -> FloatArray:
        return np.asarray(self.distribution.cdf(value))

    def __repr__(self) -> str:
        return self.description


@dataclass(frozen=True, repr=False)
class TabulatedPrior(Prior):
    """A prior known by its quantiles at `TABULATED_PROBABILITIES`, as a saved result stores a SciPy distribution."""

    description: str
    quantiles: tuple[float, ...]

    @override
    def quantile(self, probability: FloatArray) -> FloatArray:
        return np.interp(probability, TABULATED_PROBABILITIES, self.quantiles)

    @override
    def cdf(self, value: FloatArray) -> FloatArray:
        return np.interp(value, self.quantiles, TABULATED_PROBABILITIES)

    def __repr__(self) -> str:
        return self.description


def as_prior(value: PriorLike, name: str) -> Prior:
    """Convert a prior, a number or a SciPy distribution to a prior of the parameter `name`."""
    if isinstance(value, Prior):
        return value
    if isinstance(value, Real):
        return Fixed(float(value))
    if hasattr(value, "ppf") and hasattr(value, "dist"):  # a frozen distribution, such as stats.gamma(3)
        arguments = [*map(str, value.args), *(f"{key}={argument}" for key, argument in value.kwds.items())]
        prior = ScipyPrior(f"scipy.stats.{value.dist.name}({', '.join(arguments)})", value)
    elif hasattr(value, "icdf") and not isinstance(value, type):  # a random variable, such as stats.Normal()
        prior = ScipyPrior(f"scipy.stats.{' '.join(str(value).split())}", value)
    else:
        raise InputError(
            f"The prior of '{name}' is {value!r}. Give Normal, Uniform, LogUniform, a number, "
            "or a SciPy distribution such as scipy.stats.gamma(3, scale=2).",
            "invalid_model",
        )
    with np.errstate(all="ignore"):
        median = prior.quantile(np.array(0.5))
    if median.ndim or not np.isfinite(median):
        message = f"The prior of '{name}', {prior}, is not a proper univariate distribution. Check its arguments."
        raise InputError(message, "invalid_model")
    if type(getattr(value, "dist", value)).__name__ in ("norm_gen", "Normal", "StandardNormal"):
        compute_sd = getattr(value, "std", None) or value.standard_deviation
        return Normal(float(value.mean()), float(compute_sd()))  # so that a linear coefficient is marginalized
    return prior
