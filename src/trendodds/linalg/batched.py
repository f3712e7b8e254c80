"""Small-matrix algebra with one matrix for each draw. Matrices have the shape (rows, columns, draw_count)."""

import numpy as np

from trendodds._typing import FloatArray
from trendodds.linalg._compiled.cholesky import factorize_in_place


def multiply_vector(matrix: FloatArray, vector: FloatArray) -> FloatArray:
    """Compute a matrix-vector product for each draw."""
    return np.einsum("ijb,jb->ib", matrix, vector)


def multiply_matrices(left: FloatArray, right: FloatArray) -> FloatArray:
    """Compute a matrix product for each draw."""
    return np.einsum("ijb,jkb->ikb", left, right)


def compute_cholesky(matrix: FloatArray) -> FloatArray:
    """Factorize the lower triangle of a positive semidefinite matrix, which may have several trailing axes."""
    size, factor = len(matrix), np.array(matrix, order="C")
    if size:
        factorize_in_place(factor.reshape(size, size, -1))
    return factor


def sample_normal(factor: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Sample a zero-mean normal vector from the Cholesky factor of its covariance, for each draw."""
    return multiply_vector(factor, rng.standard_normal(factor.shape[1:]))


def load_compiled_kernels() -> None:
    """Initialize numba now, which takes a moment, and not during the first fit."""
    compute_cholesky(np.ones((1, 1, 1)))
