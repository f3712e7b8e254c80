"""The posterior distribution of one number."""

import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trendodds._arguments import as_float_array, check_number, get_interval_probabilities, make_value_error
from trendodds._typing import BoolArray, FloatArray
from trendodds.errors import InputError

type Operation = Callable[[Any, Any], FloatArray]

PERCENTILES = np.arange(1, 100) / 100


@dataclass(frozen=True, eq=False, repr=False)
class Distribution:
    """A weighted empirical distribution. Infinite values, such as crossings that do not occur, are part of it.

    The operators +, −, * and / combine it with a number, or draw by draw with another posterior of the same result.

    Attributes
    ----------
    values, weights : ndarray of shape (sample_count,)
        The samples and their unnormalized weights.
    pairing_key : hashable, optional
        Two distributions with equal keys have their samples from the same draws, in the same order.
    """

    values: FloatArray
    weights: FloatArray
    pairing_key: Hashable = field(default=None, kw_only=True)
    __array_ufunc__ = None  # so that a NumPy scalar on the left defers to the reflected operators

    def __add__(self, other: Distribution | float) -> Distribution:
        return self._apply(operator.add, other)

    def __sub__(self, other: Distribution | float) -> Distribution:
        return self._apply(operator.sub, other)

    def __mul__(self, other: Distribution | float) -> Distribution:
        return self._apply(operator.mul, other)

    def __truediv__(self, other: Distribution | float) -> Distribution:
        return self._apply(operator.truediv, other)

    def __rsub__(self, other: float) -> Distribution:
        return self._apply(partial(_apply_reflected, operator.sub), other)

    def __rtruediv__(self, other: float) -> Distribution:
        return self._apply(partial(_apply_reflected, operator.truediv), other)

    def __neg__(self) -> Distribution:
        return self * -1

    __radd__, __rmul__ = __add__, __mul__

    def _apply(self, operation: Operation, other: Distribution | float) -> Distribution:
        with np.errstate(all="ignore"):
            return self._combine(operation, other if isinstance(other, Distribution) else check_number("other", other))

    def _combine(self, operation: Operation, other: Distribution | float) -> Distribution:
        """Pair the samples. One whose result is undefined, as for two crossings that never occur, gets no weight."""
        operand: FloatArray | float
        if not isinstance(other, Distribution):
            operand, weights = other, self.weights
        elif self.pairing_key is not None and self.pairing_key == other.pairing_key:
            operand, weights = other.values, np.minimum(self.weights, other.weights)
        else:
            raise InputError(
                "These posteriors share no draws. From one result, combine values and derivatives, or crossings of one "
                "definition and horizon, or parameters of the same models.",
                "conflicting_arguments",
            )
        values = operation(self.values, operand)
        is_defined = ~np.isnan(values)
        if not weights[is_defined].any():
            raise InputError("The result is undefined in every draw. Lengthen `horizon`.", "insufficient_data")
        return Distribution(np.where(is_defined, values, np.inf), weights * is_defined, pairing_key=self.pairing_key)

    @cached_property
    def _cumulative(self) -> tuple[FloatArray, FloatArray]:
        """The sorted values and their cumulative weights, which numpy.quantile would recompute on every call."""
        order = np.argsort(self.values, kind="stable")
        return self.values[order], np.cumsum(self.weights[order])

    def quantile(self, shares: ArrayLike) -> FloatArray:
        """Compute quantiles by the inverse of the empirical distribution function.

        Parameters
        ----------
        shares : float or array_like
            Probabilities from 0 to 1.

        Returns
        -------
        ndarray
            The quantiles, with the shape of `shares`.
        """
        probabilities = as_float_array("shares", shares).reshape(np.shape(shares))
        if ((probabilities < 0) | (probabilities > 1)).any():
            raise make_value_error("shares", "probabilities from 0 to 1, such as 0.5 for the median", shares)
        values, cumulative_weights = self._cumulative
        return np.asarray(values[np.searchsorted(cumulative_weights, probabilities * cumulative_weights[-1])])

    @property
    def median(self) -> float:
        """The posterior median."""
        return float(self.quantile(0.5))

    def interval(self, level: float = 0.9) -> tuple[float, float]:
        """Compute a central credible interval.

        Parameters
        ----------
        level : float, default 0.9
            Probability inside the interval.

        Returns
        -------
        tuple of float
            The lower and the upper limit.
        """
        lower, upper = self.quantile(get_interval_probabilities(level))
        return float(lower), float(upper)

    def probability_above(self, value: float = 0.0) -> float:
        """Return the probability of a value strictly above `value`, which is 0 by default."""
        return self._sum_probability(self.values > check_number("value", value))

    def probability_of(self, value: float) -> float:
        """Return the probability of exactly `value`. The acceleration of a line, for example, is exactly zero."""
        return self._sum_probability(self.values == value)

    def _sum_probability(self, is_included: BoolArray) -> float:
        return float(self.weights[is_included].sum() / self.weights.sum())

    def __repr__(self) -> str:
        lower, upper = self.interval()
        return f"{self.median:.6g} (90% interval {lower:.6g} to {upper:.6g})"


def _apply_reflected(operation: Operation, left: Any, right: Any) -> FloatArray:
    return operation(right, left)


def pool_samples(
    samples: Sequence[FloatArray], probabilities: Sequence[float], pairing_key: Hashable = None
) -> Distribution:
    """Mix sets of equally weighted samples with the given probabilities."""
    pairs = zip(samples, probabilities, strict=True)
    weights = [np.full(len(values), probability / len(values)) for values, probability in pairs]
    return Distribution(np.concatenate(samples), np.concatenate(weights), pairing_key=pairing_key)
