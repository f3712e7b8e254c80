"""The Kalman filter, vectorized over draws."""

from functools import cache
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np

from trendodds._typing import FloatArray, IntArray
from trendodds.linalg._compiled.jit import compile_kernel
from trendodds.linalg._compiled.simd import SIMD_WIDTH, allocate_locals, as_vectors, broadcast, prefetch, sqrt
from trendodds.linalg._compiled.vector_math import (
    LOG_TWO,
    allocate_vectors,
    count_padded_draws,
    fill_zeros,
    log,
    pad_draws,
    split_exponent,
)

BLOCK_SIZE = 6  # rows whose products are accumulated together: as many as fit in the registers of AVX2
ZERO, VARIABLE, ONE = range(3)  # what is known about an entry of the transition matrix


class FilterResult(NamedTuple):
    """Output of the Kalman filter for the design matrix X and the noise covariance C.

    The last three arrays have no rows unless a trace was requested, and they refer to the last column of X.
    """

    state_mean: FloatArray  # (state_count, column_count, draw_count), after the last observation
    state_covariance: FloatArray  # (state_count, state_count, draw_count), likewise
    gram_matrix: FloatArray  # (column_count, column_count, draw_count): the lower triangle of Xᵀ·C⁻¹·X
    log_determinant: FloatArray  # (draw_count,): log det C
    scaled_gains: FloatArray  # (row_count, state_count, draw_count): covariance of state and standardized innovation
    standardized_innovations: FloatArray  # (row_count, draw_count)
    inverse_innovation_sds: FloatArray  # (row_count, draw_count)


def run_kalman_filter(
    *,
    transition_entries: IntArray,
    observed_state_indices: IntArray,
    groups: IntArray,
    step_indices: IntArray,
    white_factors: FloatArray,
    measurement_variance: FloatArray,
    shared_columns: FloatArray,
    varying_columns: FloatArray,
    white_variance: FloatArray,
    variance_factors: FloatArray | None,
    pseudo_variances: FloatArray | None,
    transitions: FloatArray,
    process_covariances: FloatArray,
    with_trace: bool,
) -> FilterResult:
    """Filter every column of a design matrix through one state-space model for each draw.

    Parameters
    ----------
    transition_entries : ndarray of shape (entry_count, 3)
        Row and column of each entry of the diagonal blocks of the transition matrix, in row-major order, and
        whether the entry is ZERO, VARIABLE or ONE.
    observed_state_indices : ndarray of shape (group_count, observed_count)
        The states whose sum each group observes.
    groups : ndarray of shape (row_count,)
        The group of each row.
    step_indices : ndarray of shape (row_count,)
        Index of the time step that precedes each row. The state is zero before the first step.
    white_factors : ndarray of shape (group_count,)
        Multiplies the white variance in each group.
    measurement_variance : ndarray of shape (row_count,)
        Variance of the error bars.
    shared_columns : ndarray of shape (row_count, shared_count)
        Columns that are equal for all draws.
    varying_columns : ndarray of shape (varying_count, row_count, draw_count)
        The other columns.
    white_variance : ndarray of shape (draw_count,)
        Variance of the white noise.
    variance_factors : ndarray of shape (row_count, draw_count), optional
        Multiplies the white variance at each row, and the process covariance of the step before it.
    pseudo_variances : ndarray of shape (row_count, draw_count), optional
        Adds to `measurement_variance`.
    transitions, process_covariances : ndarray of shape (step_count, entry_count, draw_count)
        Values of the entries for each distinct time step.
    with_trace : bool
        Whether to keep the gains and innovations of every row.

    Returns
    -------
    FilterResult
        The final state, the Gram matrix, the log determinant and the trace.
    """
    draw_count, column_count = len(white_variance), shared_columns.shape[1] + len(varying_columns)
    state_count = int(transition_entries[-1, 0]) + 1 if len(transition_entries) else 0
    padded_count = count_padded_draws(draw_count)
    by_row = [np.empty((0, padded_count)) if array is None else array for array in (variance_factors, pseudo_variances)]
    arrays = varying_columns, white_variance[None], *by_row, transitions, process_covariances
    draw_inputs = [pad_draws(array, padded_count) for array in arrays]
    trace_length = len(step_indices) if with_trace else 0
    outputs = (
        np.empty((state_count, column_count + state_count, padded_count)),
        np.zeros((column_count, column_count, padded_count)),
        np.empty((1, padded_count)),
        np.empty((trace_length, state_count, padded_count)),
        np.empty((2, trace_length, padded_count)),
    )
    row_inputs = (np.ascontiguousarray(array, float) for array in (white_factors, measurement_variance, shared_columns))
    kernel = _compile_filter(
        *(tuple(map(tuple, each.tolist())) for each in (transition_entries, observed_state_indices))
    )
    kernel(groups, step_indices, *row_inputs, *draw_inputs, *outputs)
    state, gram_matrix, log_determinant, gains, trace = (array[..., :draw_count] for array in outputs)
    return FilterResult(
        state_mean=state[:, :column_count],
        state_covariance=state[:, column_count:],
        gram_matrix=gram_matrix,
        log_determinant=log_determinant[0],
        scaled_gains=gains,
        standardized_innovations=trace[0],
        inverse_innovation_sds=trace[1],
    )


@cache
def _compile_filter(entries: tuple[tuple[int, ...], ...], observed_states: tuple[tuple[int, ...], ...]) -> Any:
    """Build the filter for one structure.

    Its loops over the states run through constant tables. The compiler unrolls them for a small system, and keeps
    the covariance in registers, which doubles the speed.
    """
    state_count, observed_indices = entries[-1][0] + 1 if entries else 0, np.array(observed_states, np.int64)
    (group_count, observed_count), pair_count = observed_indices.shape, state_count * (state_count + 1) // 2
    # The covariance is stored as its lower triangle: (i, j) for each index, and the index for each (i, j).
    pairs, pair_indices = np.transpose(np.tril_indices(state_count)).copy(), np.zeros((state_count, state_count), int)
    pair_indices[*pairs.T] = pair_indices[*pairs.T[::-1]] = range(pair_count)
    # Each term of T·mean, of T·covariance·Tᵀ and of the process covariance. An entry of −1 is the factor 1.
    nonzero = [(i, j, -1 if kind == ONE else entry) for entry, (i, j, kind) in enumerate(entries) if kind != ZERO]
    mean_terms = _tabulate(nonzero, 3)
    products = [(pair_indices[i, j], pair_indices[k, m], a, b) for i, k, a in nonzero for j, m, b in nonzero if j <= i]
    covariance_terms = _tabulate(products, 4)
    noise_terms = _tabulate([(pair_indices[i, j], entry) for entry, (i, j, _) in enumerate(entries) if j <= i], 2)

    def filter_columns(
        groups: IntArray,
        step_indices: IntArray,
        white_factors: FloatArray,
        measurement_variance: FloatArray,
        shared_columns: FloatArray,
        varying_columns: FloatArray,
        white_variances: FloatArray,
        variance_factors: FloatArray,
        pseudo_variances: FloatArray,
        transitions: FloatArray,
        process_covariances: FloatArray,
        state_out: FloatArray,
        gram_out: FloatArray,
        log_determinant_out: FloatArray,
        gains_out: FloatArray,
        trace_out: FloatArray,
    ) -> None:
        (row_count, shared_count), column_count = shared_columns.shape, len(gram_out)
        covariance, predicted = allocate_locals(pair_count), allocate_locals(pair_count)
        mean, cross, gain = allocate_locals(state_count), allocate_locals(state_count), allocate_locals(state_count)
        means, innovations = allocate_vectors(column_count, state_count), allocate_vectors(column_count, BLOCK_SIZE)
        gram, block = allocate_vectors(column_count, column_count), allocate_locals(BLOCK_SIZE)

        for first in range(0, white_variances.shape[1], SIMD_WIDTH):
            varying, trace = as_vectors(varying_columns, first), as_vectors(trace_out, first)
            transition, process_covariance = as_vectors(transitions, first), as_vectors(process_covariances, first)
            factors, pseudo_variance = as_vectors(variance_factors, first), as_vectors(pseudo_variances, first)
            white_variance = as_vectors(white_variances, first)[0]
            determinant_mantissa, determinant_exponent = broadcast(1), broadcast(0)
            fill_zeros(means, column_count, state_count)
            fill_zeros(gram, column_count, column_count)
            for pair in range(pair_count):
                covariance[pair] = broadcast(0)

            for row in range(row_count):
                step, group, offset = step_indices[row], groups[row] if group_count > 1 else 0, row % BLOCK_SIZE
                variance_factor = factors[row] if len(variance_factors) else broadcast(1)

                # The rows of one vector are too far apart for the processor to prefetch them by itself.
                for c in range(column_count - shared_count):
                    prefetch(varying, (c, row + BLOCK_SIZE))
                prefetch(factors, row + BLOCK_SIZE)

                # Predict the covariance.
                for pair in range(pair_count):
                    predicted[pair] = broadcast(-0.0)  # unlike +0, adding it can be optimized away
                for term in range(len(covariance_terms)):
                    value = covariance[covariance_terms[term, 1]]
                    for side in range(2, 4):
                        if covariance_terms[term, side] >= 0:
                            value = value * transition[step, covariance_terms[term, side]]
                    predicted[covariance_terms[term, 0]] += value
                for term in range(len(noise_terms)):
                    predicted[noise_terms[term, 0]] += variance_factor * process_covariance[step, noise_terms[term, 1]]

                # Compute the gain, and update the covariance.
                variance = variance_factor * (white_variance * white_factors[group]) + measurement_variance[row]
                if len(pseudo_variances):
                    variance = variance + pseudo_variance[row]
                for i in range(state_count):
                    cross[i] = broadcast(-0.0)
                    for s in range(observed_count):
                        cross[i] += predicted[pair_indices[i, observed_indices[group, s]]]
                for s in range(observed_count):
                    variance = variance + cross[observed_indices[group, s]]
                precision = 1 / variance
                for i in range(state_count):
                    gain[i] = cross[i] * precision
                for pair in range(pair_count):
                    covariance[pair] = predicted[pair] - gain[pairs[pair, 0]] * cross[pairs[pair, 1]]
                determinant_mantissa, exponent = split_exponent(determinant_mantissa * variance)
                determinant_exponent, inverse_sd = determinant_exponent + exponent, sqrt(precision)

                # Predict and update the mean of each column.
                for c in range(column_count):
                    for i in range(state_count):
                        mean[i] = broadcast(-0.0)
                    for term in range(len(mean_terms)):
                        value = means[c, mean_terms[term, 1]]
                        if mean_terms[term, 2] >= 0:
                            value = value * transition[step, mean_terms[term, 2]]
                        mean[mean_terms[term, 0]] += value
                    innovation = (
                        broadcast(shared_columns[row, c]) if c < shared_count else varying[c - shared_count, row]
                    )
                    for s in range(observed_count):
                        innovation = innovation - mean[observed_indices[group, s]]
                    for i in range(state_count):
                        means[c, i] = mean[i] + gain[i] * innovation
                    innovations[c, offset] = innovation * inverse_sd

                if len(gains_out):
                    for i in range(state_count):
                        as_vectors(gains_out, first)[row, i] = cross[i] * inverse_sd
                    trace[0, row], trace[1, row] = innovations[column_count - 1, offset], inverse_sd

                # Accumulate the Gram matrix at the end of each block.
                if offset == BLOCK_SIZE - 1 or row == row_count - 1:
                    for i in range(column_count):
                        for unused in range(offset + 1, BLOCK_SIZE):
                            innovations[i, unused] = broadcast(0)
                        for k in range(BLOCK_SIZE):
                            block[k] = innovations[i, k]
                        for j in range(i + 1):
                            total = gram[i, j]
                            for k in range(BLOCK_SIZE):
                                total = total + block[k] * innovations[j, k]
                            gram[i, j] = total

            state, gram_result = as_vectors(state_out, first), as_vectors(gram_out, first)
            for pair in range(pair_count):
                i, j = pairs[pair, 0], pairs[pair, 1]
                state[i, column_count + j] = state[j, column_count + i] = covariance[pair]
            for c in range(column_count):
                for i in range(state_count):
                    state[i, c] = means[c, i]
                for j in range(c + 1):
                    gram_result[c, j] = gram[c, j]
            as_vectors(log_determinant_out, first)[0] = log(determinant_mantissa) + LOG_TWO * determinant_exponent

    # The name selects the cache files. Processes that wrote different kernels to the same ones could mix them up.
    filter_columns.__qualname__ = f"filter_{sha256(repr((entries, observed_states)).encode()).hexdigest()[:16]}"
    return compile_kernel(filter_columns)


def _tabulate(rows: list[Any], column_count: int) -> IntArray:
    return np.array(rows, np.int64).reshape(-1, column_count)
