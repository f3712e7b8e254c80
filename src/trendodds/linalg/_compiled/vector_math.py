"""Storage and elementary functions for the vectors of `simd`.

LLVM and, without AVX-512, NumPy evaluate exp and log one element at a time, which is five times slower.
"""

import math
from typing import Any

import numpy as np

from trendodds._typing import FloatArray
from trendodds.linalg._compiled.jit import compile_helper, compile_kernel
from trendodds.linalg._compiled.simd import (
    SIMD_WIDTH,
    as_vectors,
    broadcast,
    get_exponent,
    make_power_of_two,
    maximum,
    minimum,
)

type Vector = Any
type VectorArray = Any

LOG_TWO = math.log(2)
# Its leading bits, whose product with an exponent is exact, and the rest (Cody and Waite 1980).
LOG_TWO_HIGH, LOG_TWO_LOW = 0.693359375, -2.1219444005469058e-4
ROUNDING_OFFSET = 1.5 * 2.0**52  # adding and subtracting it rounds to a whole number
MAX_EXPONENT = 700.0
# Taylor coefficients from the highest order down, to double precision on the reduced ranges.
EXPM1_COEFFICIENTS = tuple(1 / math.factorial(order) for order in range(13, 0, -1))
ARTANH_COEFFICIENTS = tuple(1 / order for order in range(19, 0, -2))


def count_padded_draws(draw_count: int) -> int:
    """Round up to a multiple of SIMD_WIDTH."""
    return -(-draw_count // SIMD_WIDTH) * SIMD_WIDTH


def pad_draws(array: FloatArray, padded_count: int | None = None) -> FloatArray:
    """Return a contiguous array whose last axis is filled with its last element, by default to whole vectors."""
    padded_count = count_padded_draws(array.shape[-1]) if padded_count is None else padded_count
    if array.shape[-1] != padded_count:
        array = array.take(np.arange(padded_count), axis=-1, mode="clip")
    return np.ascontiguousarray(array, float)


@compile_helper
def allocate_vectors(row_count: int, column_count: int) -> VectorArray:
    """Allocate a matrix of vectors that starts on a cache line."""
    size = row_count * column_count * SIMD_WIDTH
    buffer = np.empty(size + 8)
    start = 8 - np.int64(buffer.ctypes.data) // 8 % 8
    return as_vectors(buffer[start : start + size].reshape(row_count, column_count, SIMD_WIDTH), 0)


@compile_helper
def fill_zeros(matrix: VectorArray, row_count: int, column_count: int) -> None:
    """Clear the leading block of a matrix of vectors."""
    for i in range(row_count):
        for j in range(column_count):
            matrix[i, j] = broadcast(0)


@compile_helper
def split_exponent(x: Vector) -> tuple[Vector, Vector]:
    """Write positive numbers as mantissa·2^exponent, with a mantissa from √½ to √2."""
    exponent = get_exponent(x * math.sqrt(2))
    return x * make_power_of_two(0 - exponent), exponent


@compile_helper
def log(x: Vector) -> Vector:
    """Compute the logarithm of positive normal numbers. NaN stays NaN."""
    mantissa, exponent = split_exponent(x)
    ratio = (mantissa - 1) / (mantissa + 1)
    return 2 * ratio * _evaluate_polynomial(ARTANH_COEFFICIENTS, ratio * ratio) + LOG_TWO * exponent


@compile_helper
def exp(x: Vector, subtrahend: float = 0.0) -> Vector:
    """Compute exp(x) − subtrahend, precisely also for expm1. `x` is clipped to ±MAX_EXPONENT."""
    x = minimum(maximum(x, -MAX_EXPONENT), MAX_EXPONENT)
    exponent = (x * (1 / LOG_TWO) + ROUNDING_OFFSET) - ROUNDING_OFFSET
    remainder, power = x - exponent * LOG_TWO_HIGH - exponent * LOG_TWO_LOW, make_power_of_two(exponent)
    return power * (remainder * _evaluate_polynomial(EXPM1_COEFFICIENTS, remainder)) + (power - subtrahend)


@compile_kernel
def exponentiate_in_place(values: FloatArray, upper_limit: float, subtrahend: float, takes_log1p: bool) -> None:
    """Apply `exp` to a one-dimensional array after clipping it to `upper_limit`, and optionally log(1 + x) then."""
    tail, tail_start = np.zeros((1, SIMD_WIDTH)), len(values) - len(values) % SIMD_WIDTH
    rows = values[:tail_start].reshape(-1, SIMD_WIDTH)
    for index in range(tail_start, len(values)):
        tail[0, index - tail_start] = values[index]
    for part in rows, tail:
        vectors = as_vectors(part, 0)
        for row in range(len(part)):
            x = exp(minimum(vectors[row], upper_limit), subtrahend)
            if takes_log1p:  # the further terms restore what the rounding of 1 + x and the clipping in exp lose
                x = log(1 + x) + (x - ((1 + x) - 1)) / (1 + x) + maximum(vectors[row] - MAX_EXPONENT, 0)
            vectors[row] = x
    for index in range(tail_start, len(values)):
        values[index] = tail[0, index - tail_start]


@compile_helper
def _evaluate_polynomial(coefficients: tuple[float, ...], x: Vector) -> Vector:
    total = broadcast(coefficients[0])
    for index in range(1, len(coefficients)):
        total = total * x + coefficients[index]
    return total
