"""The Cholesky factorization of many small matrices."""

import numpy as np

from trendodds._typing import FloatArray
from trendodds.linalg._compiled.jit import compile_kernel


@compile_kernel
def factorize_in_place(matrices: FloatArray) -> None:
    """Replace the lower triangles in an array of shape (size, size, draw_count) by their Cholesky factors.

    A negative pivot counts as zero, so a singular matrix cannot cause a failure.
    """
    size, _, draw_count = matrices.shape
    for j in range(size):
        for i in range(j, size):
            for k in range(j):
                for draw in range(draw_count):
                    matrices[i, j, draw] -= matrices[i, k, draw] * matrices[j, k, draw]
        for draw in range(draw_count):
            pivot = matrices[j, j, draw]
            matrices[j, j, draw] = np.sqrt(0.0 if pivot < 0 else pivot)  # NaN stays NaN
        for i in range(j + 1, size):
            for draw in range(draw_count):
                matrices[i, j, draw] = matrices[i, j, draw] / matrices[j, j, draw] if matrices[j, j, draw] else 0.0
            for draw in range(draw_count):
                matrices[j, i, draw] = 0.0
