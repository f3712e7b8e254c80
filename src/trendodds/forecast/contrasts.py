"""Model-averaged quantities that can be combined draw by draw."""

from dataclasses import dataclass
from typing import Self, override

import numpy as np

from trendodds._typing import FloatArray
from trendodds.errors import InputError
from trendodds.forecast.average import ModelAverage
from trendodds.forecast.conditions import Condition
from trendodds.forecast.distribution import Distribution, Operation
from trendodds.forecast.quantities import PathRequest, Quantity
from trendodds.inference.fit import Fit

CONTRAST_STREAM = "contrast"


@dataclass(frozen=True)
class Combination(Quantity):
    """An arithmetic operation on two operands, each a quantity or a number."""

    operation: Operation
    operands: tuple[Quantity | float, Quantity | float]

    @property
    @override
    def times(self) -> tuple[float, ...]:
        return tuple(time for operand in self.operands if isinstance(operand, Quantity) for time in operand.times)

    @override
    def sample(self, fit: Fit, request: PathRequest) -> FloatArray:
        return self.operation(
            *(each.sample(fit, request) if isinstance(each, Quantity) else each for each in self.operands)
        )


@dataclass(frozen=True)
class ConditionalQuantity(Quantity):
    """A quantity under a condition."""

    quantity: Quantity
    condition: Condition

    @property
    @override
    def times(self) -> tuple[float, ...]:
        return self.quantity.times

    @override
    def sample(self, fit: Fit, request: PathRequest) -> FloatArray:
        return self.quantity.sample(self.condition.apply(fit), request)


@dataclass(frozen=True, eq=False, repr=False)
class QuantityPosterior(Distribution):
    """The posterior of a quantity. A contrast samples both operands again, from common paths."""

    average: ModelAverage
    quantity: Quantity
    stream_label: str
    is_of_level: bool  # otherwise it is of annual means, whose paths include noise

    @classmethod
    def sample(cls, average: ModelAverage, quantity: Quantity, stream_label: str, *, is_of_level: bool = True) -> Self:
        """Sample a quantity under every model, and pool the samples."""
        times = np.unique(quantity.times)
        pooled = average.pool_quantity(
            lambda fit, weight: quantity.sample(fit, PathRequest(times, stream_label, weight))
        )
        return cls(pooled.values, pooled.weights, average, quantity, stream_label, is_of_level)

    @override
    def _combine(self, operation: Operation, other: Distribution | float) -> Distribution:
        if not isinstance(other, Distribution):
            quantity = Combination(operation, (self.quantity, other))
            values = operation(self.values, other)
            return QuantityPosterior(values, self.weights, self.average, quantity, self.stream_label, self.is_of_level)
        if not isinstance(other, QuantityPosterior) or other.average is not self.average:
            return super()._combine(operation, other)
        if other.is_of_level != self.is_of_level:
            message = 'An annual mean includes noise, so it cannot be combined with the level. Use value(…, "trend").'
            raise InputError(message, "conflicting_arguments")
        quantity = Combination(operation, (self.quantity, other.quantity))
        stream_label = CONTRAST_STREAM if self.is_of_level else self.stream_label
        return self.sample(self.average, quantity, stream_label, is_of_level=self.is_of_level)
