"""Gaussian elimination of regression coefficients from a Gram matrix, vectorized over draws.

The kernels work on the posterior precision of the coefficients in units of their prior sds, bordered by the data in
the last row. Eliminating a coefficient integrates it out, and the last pivot is then the minimum χ².
"""

from trendodds._typing import FloatArray, IntArray
from trendodds.linalg._compiled.jit import compile_helper, compile_kernel
from trendodds.linalg._compiled.simd import SIMD_WIDTH, as_vectors, broadcast, disable_unrolling, maximum, sqrt
from trendodds.linalg._compiled.vector_math import Vector, VectorArray, allocate_vectors, exp, log


@compile_kernel
def integrate_subsets(
    gram_matrices: FloatArray,
    order: IntArray,
    means: FloatArray,
    sds: FloatArray,
    log_priors: FloatArray,
    required_count: int,
    log_weights_out: FloatArray,
    log_total_out: FloatArray,
) -> None:
    """Integrate over the coefficients, for each subset of the optional ones and each component of their prior."""
    disable_unrolling()
    size, (subset_count, component_count) = len(order), log_priors.shape
    optional_count = size - 1 - required_count
    # The matrix at level b has had the coefficient of bit b eliminated last. The top level has none of the optional.
    matrices, log_determinants = allocate_vectors((optional_count + 1) * size, size), allocate_vectors(1, size)
    prior, top = allocate_vectors(2, size), optional_count * size

    for first in range(0, log_total_out.shape[1], SIMD_WIDTH):
        log_weights, largest = as_vectors(log_weights_out, first), broadcast(-1e308)
        for component in range(component_count):
            for i in range(size - 1):
                prior[0, i], prior[1, i] = broadcast(sds[i, component]), broadcast(means[i] / sds[i, component])
            _assemble_precision(as_vectors(gram_matrices, first), order, prior, matrices, top)
            log_determinant = broadcast(0)
            for index in range(required_count):
                log_determinant += log(_eliminate(matrices, top, top, index, size))
            log_determinants[0, optional_count] = log_determinant
            for subset in range(subset_count):
                # In counting order, the subset without its lowest bit is still on its own level.
                level = _find_lowest_bit(subset, optional_count)
                if subset:
                    parent = _find_lowest_bit(subset & (subset - 1), optional_count)
                    pivot = _eliminate(matrices, parent * size, level * size, size - 2 - level, size)
                    log_determinants[0, level] = log_determinants[0, parent] + log(pivot)
                chi_squared = maximum(matrices[level * size + size - 1, size - 1], 0)
                log_weight = log_priors[subset, component] - 0.5 * (chi_squared + log_determinants[0, level])
                log_weights[subset, component], largest = log_weight, maximum(largest, log_weight)
        total = broadcast(0)
        for subset in range(subset_count):
            for component in range(component_count):
                total += exp(log_weights[subset, component] - largest)
        as_vectors(log_total_out, first)[0] = largest + log(total)


@compile_kernel
def solve_coefficients(
    gram_matrices: FloatArray,
    order: IntArray,
    priors: FloatArray,
    normals: FloatArray,
    solution_out: FloatArray,
) -> None:
    """Map standard normals to the posterior of the scaled coefficients. The last row gets the minimum χ²."""
    disable_unrolling()
    size = len(order)
    matrix = allocate_vectors(size, size)
    for first in range(0, solution_out.shape[1], SIMD_WIDTH):
        normal, solution = as_vectors(normals, first), as_vectors(solution_out, first)
        _assemble_precision(as_vectors(gram_matrices, first), order, as_vectors(priors, first), matrix, 0)
        for index in range(size - 1):
            matrix[index, index] = _eliminate(matrix, 0, 0, index, size)
        solution[size - 1] = maximum(matrix[size - 1, size - 1], 0)
        for index in range(size - 2, -1, -1):
            total = matrix[size - 1, index] + sqrt(matrix[index, index]) * normal[index]
            for i in range(index + 1, size - 1):
                total -= matrix[i, index] * solution[i]
            solution[index] = total / matrix[index, index]


@compile_helper
def _assemble_precision(
    gram: VectorArray, order: IntArray, prior: VectorArray, matrix: VectorArray, start: int
) -> None:
    """Write the lower triangle from the row `start` on. `prior` holds the sds, and the means in units of them."""
    last = len(order) - 1
    chi_squared = gram[order[last], order[last]]
    for i in range(last):
        scale, offset = prior[0, i], prior[1, i]
        for j in range(i + 1):
            matrix[start + i, j] = gram[max(order[i], order[j]), min(order[i], order[j])] * scale * prior[0, j]
        matrix[start + i, i] += 1
        matrix[start + last, i] = gram[max(order[i], order[last]), min(order[i], order[last])] * scale + offset
        chi_squared = chi_squared + offset * offset
    matrix[start + last, last] = chi_squared


@compile_helper
def _eliminate(matrices: VectorArray, source: int, target: int, index: int, size: int) -> Vector:
    """Write the Schur complement of one coefficient, and return its pivot, which the prior keeps at 1 or more."""
    pivot = maximum(matrices[source + index, index], 1)
    inverse_pivot = 1 / pivot
    for i in range(index + 1, size):
        factor = matrices[source + i, index] * inverse_pivot
        for j in range(index + 1, i + 1):
            matrices[target + i, j] = matrices[source + i, j] - factor * matrices[source + j, index]
    return pivot


@compile_helper
def _find_lowest_bit(bits: int, bit_count: int) -> int:
    """Return the index of the lowest set bit, or `bit_count` if there is none."""
    index = 0
    while index < bit_count and not bits >> index & 1:
        index += 1
    return index
