"""Validation of arguments, with messages that name the parameter."""

from collections.abc import Collection, Iterable, Mapping
from math import inf, isfinite
from numbers import Integral, Real
from reprlib import repr as abbreviate
from types import UnionType
from typing import Any

import numpy as np

from trendodds._typing import FloatArray
from trendodds.errors import InputError, make_unknown_name_error


def make_value_error(name: str, requirement: str, value: object) -> InputError:
    """Build the error for a parameter whose value does not meet a requirement."""
    return InputError(f"`{name}` must be {requirement}, got {abbreviate(value)}.")


def check_type(name: str, value: object, expected: type | UnionType, description: str) -> None:
    """Require an instance of `expected`, which the message calls `description`."""
    if not isinstance(value, expected):
        raise InputError(f"`{name}` must be {description}, got an object of type {type(value).__name__}.")


def check_integer(name: str, value: object, minimum: int, maximum: float = inf) -> int:
    """Return an integer from `minimum` to `maximum` inclusive."""
    if not isinstance(value, Integral) or not minimum <= int(value) <= maximum:
        limits = f"of at least {minimum}" if maximum == inf else f"between {minimum} and {maximum}"
        raise make_value_error(name, f"an integer {limits}", value)
    return int(value)


def check_number(name: str, value: object, minimum: float = -inf, maximum: float = inf) -> float:
    """Return a finite number from `minimum` to `maximum` inclusive."""
    if not isinstance(value, Real) or not isfinite(value):
        raise make_value_error(name, "a finite number", value)
    if not minimum <= float(value) <= maximum:
        limits = f"at least {minimum:g}" if maximum == inf else f"between {minimum:g} and {maximum:g}"
        raise make_value_error(name, limits, value)
    return float(value)


def check_positive(name: str, value: object) -> float:
    """Return a finite number above zero."""
    if not isinstance(value, Real) or not 0 < float(value) < inf:
        raise make_value_error(name, "a finite number above zero", value)
    return float(value)


def get_interval_probabilities(level: object) -> tuple[float, float]:
    """Return the cumulative probabilities at the limits of the central interval of probability `level`."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise make_value_error("level", "a probability between 0 and 1, such as 0.9 for 90%", level)
    return (1 - float(level)) / 2, (1 + float(level)) / 2


def check_flag(name: str, value: object) -> bool:
    """Return a boolean. Other truthy values, such as the string "false", are errors."""
    if not isinstance(value, Integral | np.bool) or value not in (0, 1):
        raise make_value_error(name, "True or False", value)
    return bool(value)


def as_float_array(name: str, value: Any) -> FloatArray:
    """Convert a number or a flat sequence of numbers to a one-dimensional array."""
    try:
        array = np.atleast_1d(np.asarray(value, dtype=float))
    except TypeError, ValueError:
        array = None
    if array is None or array.ndim != 1 or np.isnan(array).any():
        raise make_value_error(name, "a number or a flat sequence of numbers", value)
    return array


def check_choice(kind: str, value: object, choices: Collection[str]) -> str:
    """Return one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise make_unknown_name_error(kind, value, choices)
    return value


def as_list(value: object) -> list[Any]:
    """Convert None, a single item or an iterable to a list. A string or a mapping is a single item."""
    if value is None:
        return []
    is_scalar = isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", None) == 0
    return list(value) if isinstance(value, Iterable) and not is_scalar else [value]


def split_names(value: object) -> list[Any]:
    """Convert to a list as `as_list` does, but split a string at its commas."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return as_list(value)
