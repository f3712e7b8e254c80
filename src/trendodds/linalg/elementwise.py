"""Elementwise functions of large arrays, computed by the SIMD kernels."""

import numpy as np

from trendodds._typing import FloatArray
from trendodds.linalg._compiled.vector_math import exponentiate_in_place


def exponentiate(exponents: FloatArray, *, upper_limit: float = np.inf, subtrahend: float = 0.0) -> FloatArray:
    """Compute exp(min(exponents, upper_limit)) − subtrahend, as precisely as expm1. It may overwrite `exponents`."""
    result = np.asarray(exponents, float, order="C")
    exponentiate_in_place(result.reshape(-1), upper_limit, subtrahend, False)
    return result


def compute_softplus(exponents: FloatArray) -> FloatArray:
    """Compute log(1 + exp(exponents)). It may overwrite `exponents`."""
    result = np.asarray(exponents, float, order="C")
    exponentiate_in_place(result.reshape(-1), np.inf, 0.0, True)
    return result
