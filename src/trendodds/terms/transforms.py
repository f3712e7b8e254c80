"""Monotonic transforms from the unit of the data to the scale on which a model is additive."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import override

import numpy as np
from scipy.special import expit, logit

from trendodds._arguments import check_choice
from trendodds._typing import FloatArray
from trendodds.errors import InputError
from trendodds.terms.bounds import Bounds

MAX_EXPONENT = 700.0  # exp of this is finite


class Transform(ABC):
    """An increasing function of the values, applied elementwise.

    Attributes
    ----------
    name : str
        Identifier for users and in saved results.
    domain : str
        Completes "only on values …".
    description : str
        Noun phrase for the transformed values.
    is_linear : bool
        Whether a mean of values corresponds to the mean of the transformed values.
    """

    name: str
    domain = "above zero"
    description: str
    is_linear = False

    @abstractmethod
    def apply_forward(self, value: FloatArray) -> FloatArray:
        """Transform values. The result is not finite outside the domain."""

    @abstractmethod
    def apply_inverse(self, transformed: FloatArray) -> FloatArray:
        """Convert transformed values to the unit of the data."""

    @abstractmethod
    def compute_derivative(self, value: FloatArray) -> FloatArray:
        """Differentiate `apply_forward`. This is the Jacobian of the density, and the factor of an error bar."""


@dataclass(frozen=True)
class Identity(Transform):
    """No transform."""

    name = "identity"
    description = "value"
    is_linear = True

    @override
    def apply_forward(self, value: FloatArray) -> FloatArray:
        return value

    @override
    def apply_inverse(self, transformed: FloatArray) -> FloatArray:
        return transformed

    @override
    def compute_derivative(self, value: FloatArray) -> FloatArray:
        return np.ones_like(value)


@dataclass(frozen=True)
class Log(Transform):
    """The natural logarithm, for values above zero."""

    name = "log"
    description = "log value"

    @override
    def apply_forward(self, value: FloatArray) -> FloatArray:
        return np.log(value)

    @override
    def apply_inverse(self, transformed: FloatArray) -> FloatArray:
        return np.exp(np.minimum(transformed, MAX_EXPONENT))

    @override
    def compute_derivative(self, value: FloatArray) -> FloatArray:
        return 1 / value


@dataclass(frozen=True)
class Sqrt(Transform):
    """The square root, for values above zero. A negative root stands for zero."""

    name = "sqrt"
    description = "√value"

    @override
    def apply_forward(self, value: FloatArray) -> FloatArray:
        return np.sqrt(value)

    @override
    def apply_inverse(self, transformed: FloatArray) -> FloatArray:
        return np.maximum(transformed, 0) ** 2

    @override
    def compute_derivative(self, value: FloatArray) -> FloatArray:
        return 0.5 / np.sqrt(value)


@dataclass(frozen=True)
class Logit(Transform):
    """The log odds of the position between `lower` and `upper`."""

    lower: float
    upper: float
    name = "logit"
    domain = "strictly inside the `bounds`"
    description = "logit value"

    @override
    def apply_forward(self, value: FloatArray) -> FloatArray:
        return logit((value - self.lower) / (self.upper - self.lower))

    @override
    def apply_inverse(self, transformed: FloatArray) -> FloatArray:
        return self.lower + (self.upper - self.lower) * expit(transformed)

    @override
    def compute_derivative(self, value: FloatArray) -> FloatArray:
        return 1 / (value - self.lower) + 1 / (self.upper - value)


@dataclass(frozen=True)
class LogLink(Transform):
    """The link of a count model, from the expected count at `exposure` to the log count per unit of exposure."""

    exposure: float = field(default=1.0, compare=False)
    name = "log_link"
    description = "log expected count"

    @override
    def apply_forward(self, value: FloatArray) -> FloatArray:
        return np.log(value / self.exposure)

    @override
    def apply_inverse(self, transformed: FloatArray) -> FloatArray:
        return Log().apply_inverse(transformed + np.log(self.exposure))

    @override
    def compute_derivative(self, value: FloatArray) -> FloatArray:
        return 1 / value


TRANSFORM_CLASSES: dict[str, type[Transform]] = {each.name: each for each in (Identity, Sqrt, Log, Logit)}


def make_transform(name: str, bounds: Bounds) -> Transform:
    """Construct a transform by name. The logit takes its limits from `bounds`."""
    if check_choice("`transform`", name, TRANSFORM_CLASSES) != Logit.name:
        return TRANSFORM_CLASSES[name]()
    if not bounds.is_interval:
        raise InputError("The logit `transform` needs two finite `bounds`, such as 0 and 100.", "invalid_model")
    return Logit(bounds.lower, bounds.upper)
