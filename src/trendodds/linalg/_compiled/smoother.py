"""The recursions of simulation, and of the disturbance and simulation smoothers (de Jong and Shephard 1995).

The arrays are those of `run_kalman_filter`, with the draws on the last axis. C is the covariance of the observations.
"""

import numpy as np

from trendodds._typing import FloatArray, IntArray
from trendodds.linalg._compiled.jit import compile_kernel

MIN_VARIANCE_FRACTION = 1e-9  # an error that the later ones determine would otherwise have no variance


@compile_kernel
def smooth_innovations(
    entries: IntArray,
    observed_indices: IntArray,
    groups: IntArray,
    step_indices: IntArray,
    transitions: FloatArray,
    scaled_gains: FloatArray,
    inverse_sds: FloatArray,
    innovations: FloatArray,
    noise_gains: FloatArray,
    noise: FloatArray,
    vectors: FloatArray,
) -> FloatArray:
    """Compute C⁻¹·residuals for each particle, given the `noise` that it has added to the later errors.

    `vectors`, of shape (particle_count, state_count, draw_count), carries the recursion from later rows, and is
    updated. `noise` and the result have the shape (particle_count, row_count, draw_count); `noise` may be empty.
    """
    particle_count, state_count, draw_count = vectors.shape
    result, previous = np.empty((particle_count, len(step_indices), draw_count)), np.empty((state_count, draw_count))
    for particle in range(particle_count):
        vector = vectors[particle]
        for row in range(len(step_indices) - 1, -1, -1):
            smoothed = result[particle, row]
            for draw in range(draw_count):
                smoothed[draw] = innovations[row, draw]
            for i in range(state_count):
                for draw in range(draw_count):
                    smoothed[draw] -= scaled_gains[row, i, draw] * vector[i, draw]
                    previous[i, draw] = vector[i, draw]
                    vector[i, draw] = 0.0
            for draw in range(draw_count):
                smoothed[draw] *= inverse_sds[row, draw]
            for i in observed_indices[groups[row]]:
                for draw in range(draw_count):
                    previous[i, draw] += smoothed[draw]
            for i in range(state_count if len(noise) else 0):
                for draw in range(draw_count):
                    previous[i, draw] -= noise_gains[row, i, draw] * noise[particle, row, draw]
            for entry in range(len(entries)):
                i, j, factors = entries[entry, 0], entries[entry, 1], transitions[step_indices[row], entry]
                for draw in range(draw_count):
                    vector[j, draw] += factors[draw] * previous[i, draw]
    return result


@compile_kernel
def smooth_variances(
    entries: IntArray,
    observed_indices: IntArray,
    groups: IntArray,
    step_indices: IntArray,
    transitions: FloatArray,
    scaled_gains: FloatArray,
    inverse_sds: FloatArray,
    error_variances: FloatArray,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Condition each error of prior variance `error_variances` on the data and on the later errors.

    Returns
    -------
    precisions : ndarray of shape (row_count, draw_count)
        The diagonal of C⁻¹, if `error_variances` is zero.
    variances : ndarray of shape (row_count, draw_count)
        The conditional variance of each error.
    noise_gains : ndarray of shape (row_count, state_count, draw_count)
        For `smooth_innovations`.
    """
    row_count, state_count, draw_count = scaled_gains.shape
    precisions, variances = np.empty((row_count, draw_count)), np.empty((row_count, draw_count))
    noise_gains, loadings = np.empty(scaled_gains.shape), np.zeros(state_count)
    matrix, product = np.zeros((state_count, state_count, draw_count)), np.empty((state_count, state_count, draw_count))
    weighted_gain = np.empty((state_count, draw_count))
    for row in range(row_count - 1, -1, -1):
        loadings.fill(0.0)
        for i in observed_indices[groups[row]]:
            loadings[i] = 1.0
        precision, variance, noise_gain = precisions[row], variances[row], noise_gains[row]
        weighted_gain.fill(0.0)
        for draw in range(draw_count):
            precision[draw] = inverse_sds[row, draw] ** 2
        for i in range(state_count):
            for j in range(state_count):
                for draw in range(draw_count):
                    weighted_gain[i, draw] += matrix[i, j, draw] * scaled_gains[row, j, draw] * inverse_sds[row, draw]
            for draw in range(draw_count):
                precision[draw] += weighted_gain[i, draw] * scaled_gains[row, i, draw] * inverse_sds[row, draw]
        for draw in range(draw_count):
            fraction = max(1 - error_variances[row, draw] * precision[draw], MIN_VARIANCE_FRACTION)
            variance[draw] = error_variances[row, draw] * fraction
            for i in range(state_count):
                noise_gain[i, draw] = (precision[draw] * loadings[i] - weighted_gain[i, draw]) / fraction
        for i in range(state_count):
            for j in range(state_count):
                for draw in range(draw_count):
                    matrix[i, j, draw] += (
                        precision[draw] * loadings[i] * loadings[j]
                        - weighted_gain[i, draw] * loadings[j]
                        - weighted_gain[j, draw] * loadings[i]
                        + noise_gain[i, draw] * noise_gain[j, draw] * variance[draw]
                    )
        for source, target in ((matrix, product), (product, matrix)):  # Tᵀ·matrix·T, as two transposed products
            target.fill(0.0)
            for entry in range(len(entries)):
                i, j, factors = entries[entry, 0], entries[entry, 1], transitions[step_indices[row], entry]
                for k in range(state_count):
                    for draw in range(draw_count):
                        target[k, j, draw] += factors[draw] * source[i, k, draw]
    return precisions, variances, noise_gains


@compile_kernel
def smooth_states(
    entries: IntArray,
    observed_indices: IntArray,
    groups: IntArray,
    step_indices: IntArray,
    transitions: FloatArray,
    process_covariances: FloatArray,
    variance_factors: FloatArray,
    solution: FloatArray,
    state_weights: FloatArray,
) -> FloatArray:
    """Compute the smoothed mean of a weighted sum of the states, from `solution` = C⁻¹·residuals."""
    (row_count, draw_count), state_count = solution.shape, len(state_weights)
    vectors, result = np.zeros((row_count, state_count, draw_count)), np.zeros((row_count, draw_count))
    for row in range(row_count - 1, -1, -1):
        for i in observed_indices[groups[row]]:
            for draw in range(draw_count):
                vectors[row, i, draw] += solution[row, draw]
        for entry in range(len(entries) if row else 0):
            i, j, factors = entries[entry, 0], entries[entry, 1], transitions[step_indices[row], entry]
            for draw in range(draw_count):
                vectors[row - 1, j, draw] += factors[draw] * vectors[row, i, draw]
    state, previous = np.zeros((state_count, draw_count)), np.zeros((state_count, draw_count))
    for row in range(row_count):
        state, previous, step = previous, state, step_indices[row]
        state.fill(0.0)
        for entry in range(len(entries)):
            i, j = entries[entry, 0], entries[entry, 1]
            for draw in range(draw_count):
                factor = variance_factors[row, draw] if len(variance_factors) else 1.0
                disturbance = factor * process_covariances[step, entry, draw] * vectors[row, j, draw]
                state[i, draw] += transitions[step, entry, draw] * previous[j, draw] + disturbance
        for i in range(state_count):
            for draw in range(draw_count):
                result[row, draw] += state_weights[i] * state[i, draw]
    return result


@compile_kernel
def propagate_state(matrix: FloatArray, noise_factor: FloatArray, normals: FloatArray, state: FloatArray) -> None:
    """Apply one `AugmentedTransition` repeatedly. Each row of `normals` becomes its output, and `state` is updated."""
    step_count, size, draw_count = normals.shape
    for step in range(step_count):
        joint = normals[step]
        for i in range(size - 1, -1, -1):  # the factor is lower triangular, so the rows above are still unchanged
            for draw in range(draw_count):
                joint[i, draw] *= noise_factor[i, i, draw]
            for j in range(i):
                for draw in range(draw_count):
                    joint[i, draw] += noise_factor[i, j, draw] * joint[j, draw]
            for j in range(len(state)):
                for draw in range(draw_count):
                    joint[i, draw] += matrix[i, j, draw] * state[j, draw]
        for i in range(len(state)):
            for draw in range(draw_count):
                state[i, draw] = joint[i, draw]
