"""Fitting, sampling and evaluation of a mixture of elliptical distributions, vectorized over points.

Points have the shape (dimension_count, point_count), padded to a multiple of SIMD_WIDTH. The last axis of `centres`
and of `factors`, the Cholesky factors of the scale matrices, is over the components.
"""

import math

import numpy as np

from trendodds._typing import FloatArray, IntArray
from trendodds.linalg._compiled.cholesky import factorize_in_place
from trendodds.linalg._compiled.jit import compile_helper, compile_kernel
from trendodds.linalg._compiled.simd import SIMD_WIDTH, as_vectors, broadcast, disable_unrolling, maximum, sum_elements
from trendodds.linalg._compiled.vector_math import Vector, VectorArray, allocate_vectors, exp, log

DEGREES_OF_FREEDOM = 6.0
INFLATION_FACTOR = 2.2
# The forms of a component. In the form REDRAWN + i, the coordinate i is standard normal instead.
FITTED, INFLATED, REDRAWN = range(3)
MIN_MASS = 1e-12


@compile_kernel
def assign_to_seeds(points: FloatArray, weights: FloatArray, uniforms: FloatArray, assigned_out: FloatArray) -> None:
    """Choose a k-means++ seed for each of `uniforms`, and give each weight to the nearest seed."""
    disable_unrolling()
    (dimension_count, point_count), total = points.shape, 0.0
    distances, precisions = np.ones(point_count), np.empty(dimension_count)
    for i in range(dimension_count):
        mean = variance = 0.0
        for point in range(point_count):
            mean += weights[point] * points[i, point]
        for point in range(point_count):
            variance += weights[point] * (points[i, point] - mean) ** 2
        precisions[i] = 1 / (variance + 1e-28)
    for cluster in range(len(uniforms)):
        seed, remainder, total = 0, uniforms[cluster] * (total if cluster else 1.0), 0.0
        while seed < point_count - 1 and (remainder := remainder - weights[seed] * distances[seed]) > 0:
            seed += 1
        for point in range(point_count):
            distance = 0.0
            for i in range(dimension_count):
                distance += precisions[i] * (points[i, point] - points[i, seed]) ** 2
            if cluster == 0 or distance < distances[point]:
                distances[point], assigned_out[cluster, point] = distance, weights[point]
                for earlier in range(cluster):
                    assigned_out[earlier, point] = 0.0
            total += weights[point] * distances[point]


@compile_kernel
def maximize_components(
    points: FloatArray,
    assigned: FloatArray,
    pseudo_mass: float,
    shrinkage: float,
    masses: FloatArray,
    centres: FloatArray,
    factors: FloatArray,
) -> None:
    """Perform the M step, from the weight that each component has at each point.

    Each covariance is shrunk towards the pooled one by `pseudo_mass`, and towards its diagonal by `shrinkage`.
    """
    disable_unrolling()
    dimension_count, point_count = points.shape
    for k in range(len(masses)):
        total = broadcast(0)
        for first in range(0, point_count, SIMD_WIDTH):
            total += as_vectors(assigned, first)[k]
        masses[k] = max(sum_elements(total), MIN_MASS)
        for i in range(dimension_count):
            total = broadcast(0)
            for first in range(0, point_count, SIMD_WIDTH):
                total += as_vectors(assigned, first)[k] * as_vectors(points, first)[i]
            centres[i, k] = sum_elements(total) / masses[k]
            for j in range(i + 1):
                total = broadcast(0)
                for first in range(0, point_count, SIMD_WIDTH):
                    x = as_vectors(points, first)
                    total += as_vectors(assigned, first)[k] * (x[i] - centres[i, k]) * (x[j] - centres[j, k])
                factors[i, j, k] = sum_elements(total)
    for i in range(dimension_count):
        for j in range(i + 1):
            pooled = 0.0
            for k in range(len(masses)):
                pooled += factors[i, j, k]
            for k in range(len(masses)):
                covariance = (factors[i, j, k] + pseudo_mass * pooled) / (masses[k] + pseudo_mass)
                factors[i, j, k] = covariance + 1e-10 * pooled + 1e-28 if i == j else (1 - shrinkage) * covariance
    factorize_in_place(factors)


@compile_kernel
def assign_to_components(
    points: FloatArray,
    weights: FloatArray,
    masses: FloatArray,
    centres: FloatArray,
    factors: FloatArray,
    assigned_out: FloatArray,
) -> None:
    """Perform the E step of a normal mixture: divide the weight of each point among the components."""
    disable_unrolling()
    component_count, log_volumes = len(masses), _compute_log_volumes(factors)
    whitened, log_densities = allocate_vectors(1, len(points)), allocate_vectors(1, component_count)
    for k in range(component_count):
        log_volumes[k] -= math.log(masses[k])
    for first in range(0, points.shape[1], SIMD_WIDTH):
        for k in range(component_count):
            log_densities[0, k] = -log_volumes[k] - 0.5 * _whiten(
                as_vectors(points, first), centres, factors, k, whitened
            )
        log_total = _log_sum_exp(log_densities, component_count)
        for k in range(component_count):
            as_vectors(assigned_out, first)[k] = as_vectors(weights, first)[0] * exp(log_densities[0, k] - log_total)


@compile_kernel
def transform_normals(
    centres: FloatArray, factors: FloatArray, cases: IntArray, chi_squared: FloatArray, normals: FloatArray
) -> None:
    """Turn the leading rows of `normals` into points. The last row supplies the redrawn coordinates.

    A case is form × component_count + component. One case follows those, in which the point stays standard normal.
    """
    disable_unrolling()
    dimension_count, component_count = centres.shape
    for point in range(len(cases)):
        form, k = divmod(cases[point], component_count)
        scale = math.sqrt(DEGREES_OF_FREEDOM / chi_squared[point]) * (INFLATION_FACTOR if form == INFLATED else 1.0)
        for i in range(dimension_count - 1 if form < REDRAWN + dimension_count else -1, -1, -1):
            offset = 0.0
            for j in range(i + 1):
                offset += factors[i, j, k] * normals[j, point]
            normals[i, point] = normals[-1, point] if form == REDRAWN + i else centres[i, k] + scale * offset


@compile_kernel
def compute_log_ratios(
    points: FloatArray, centres: FloatArray, factors: FloatArray, log_weights: FloatArray, result: FloatArray
) -> None:
    """Compute the log of the standard normal density over that of the mixture, whose cases have `log_weights`."""
    disable_unrolling()
    dimension_count, component_count = centres.shape
    log_volumes, precisions = _compute_log_volumes(factors), np.zeros(centres.shape)
    whitened, terms = allocate_vectors(1, dimension_count), allocate_vectors(1, len(log_weights))
    # The marginal of a Student-t distribution without one coordinate is a Student-t distribution of the others.
    # Its volume and its distance follow from the diagonal of the precision matrix.
    inverses, log_constants = np.zeros(factors.shape), log_weights.copy()
    for k in range(component_count):
        for j in range(dimension_count):
            for i in range(j, dimension_count):
                remainder = 1.0 if i == j else 0.0
                for between in range(j, i):
                    remainder -= factors[i, between, k] * inverses[between, j, k]
                inverses[i, j, k] = remainder / factors[i, i, k]
                precisions[j, k] += inverses[i, j, k] ** 2
        for form in range(REDRAWN + dimension_count):
            log_volume = log_volumes[k] + (dimension_count * math.log(INFLATION_FACTOR) if form == INFLATED else 0.0)
            count = dimension_count
            if form >= REDRAWN:
                count, log_volume = count - 1, log_volume + math.log(precisions[form - REDRAWN, k]) / 2
            # Every density here omits the factor (2π)^(−dimension_count/2).
            log_gamma_ratio = math.lgamma((DEGREES_OF_FREEDOM + count) / 2) - math.lgamma(DEGREES_OF_FREEDOM / 2)
            log_constant = log_gamma_ratio - count / 2 * math.log(DEGREES_OF_FREEDOM / 2) - log_volume
            log_constants[form * component_count + k] += log_constant

    for first in range(0, points.shape[1], SIMD_WIDTH):
        x, log_normal = as_vectors(points, first), broadcast(0)
        for i in range(dimension_count):
            log_normal -= 0.5 * x[i] * x[i]
        for k in range(component_count):
            full_distance = _whiten(x, centres, factors, k, whitened)
            for form in range(REDRAWN + dimension_count):
                case, axis, exponent = form * component_count + k, form - REDRAWN, DEGREES_OF_FREEDOM + dimension_count
                distance = full_distance * (INFLATION_FACTOR**-2 if form == INFLATED else 1.0)
                term = broadcast(log_constants[case])
                if axis >= 0:
                    projection = broadcast(0)
                    for i in range(axis, dimension_count):
                        projection += inverses[i, axis, k] * whitened[0, i]
                    distance = maximum(distance - projection * projection * (1 / precisions[axis, k]), 0)
                    term, exponent = term - 0.5 * x[axis] * x[axis], exponent - 1
                terms[0, case] = term - exponent / 2 * log(1 + distance * (1 / DEGREES_OF_FREEDOM))
        terms[0, len(log_weights) - 1] = log_weights[-1] + log_normal
        as_vectors(result, first)[0] = log_normal - _log_sum_exp(terms, len(log_weights))


@compile_helper
def _compute_log_volumes(factors: FloatArray) -> FloatArray:
    log_volumes = np.zeros(factors.shape[2])
    for k in range(len(log_volumes)):
        for i in range(len(factors)):
            log_volumes[k] += math.log(factors[i, i, k])
    return log_volumes


@compile_helper
def _whiten(points: VectorArray, centres: FloatArray, factors: FloatArray, k: int, whitened: VectorArray) -> Vector:
    """Whiten by the component k, and return the squared Mahalanobis distance."""
    distance = broadcast(0)
    for i in range(len(centres)):
        remainder = points[i] - centres[i, k]
        for j in range(i):
            remainder -= factors[i, j, k] * whitened[0, j]
        whitened[0, i] = remainder = remainder * (1 / factors[i, i, k])
        distance += remainder * remainder
    return distance


@compile_helper
def _log_sum_exp(terms: VectorArray, count: int) -> Vector:
    largest, total = terms[0, 0], broadcast(0)
    for index in range(count):
        largest = maximum(largest, terms[0, index])
    for index in range(count):
        total += exp(terms[0, index] - largest)
    return largest + log(total)
