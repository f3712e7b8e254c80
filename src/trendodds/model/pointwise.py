"""The log likelihood of each observation, and the log prior of each parameter."""

from typing import Literal

import numpy as np
from scipy.special import logsumexp

from trendodds._typing import FloatArray, Parameters
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.model.model import Model
from trendodds.model.noise import CountNoise, IndependentNoise
from trendodds.terms.priors import SpikeAndSlab

type Conditioning = Literal["loo", "sequential"]

QUADRATURE_NODES, QUADRATURE_WEIGHTS = np.polynomial.hermite_e.hermegauss(24)
MAX_BATCH_SIZE = 150_000  # rows × draws, few enough for the processor's cache


def compute_pointwise_log_likelihood(
    model: Model, series: Series, theta: Parameters, draw_count: int, conditioning: Conditioning
) -> FloatArray:
    """Compute the log density of each observation given all others ("loo") or all earlier ones ("sequential").

    The result has the shape (row_count, draw_count), and is in the unit of the data. Only the sequential terms sum to
    the joint log likelihood, unless the noise is independent.
    """
    if any(term.traits.is_standalone for term in model.noise_terms):
        message = f"The likelihood of '{model.name}' is one number for all the data. Subclass trendodds.Independent."
        raise InputError(message, "invalid_model")
    parts, batch_size = [], max(MAX_BATCH_SIZE // len(series), 32)
    for start in range(0, draw_count, batch_size):
        batch = {name: values[start : min(start + batch_size, draw_count)] for name, values in theta.items()}
        part = _compute_batch(model, series, batch, conditioning)
        parts.append(np.broadcast_to(part, (len(series), min(batch_size, draw_count - start))))
    log_jacobians = 0.0 if model.count_term else np.log(model.transform.compute_derivative(series.value))[:, None]
    return np.hstack(parts) + log_jacobians


def _compute_batch(model: Model, series: Series, theta: Parameters, conditioning: Conditioning) -> FloatArray:
    observations = model.transform_series(series)
    residuals, process = model.compute_residuals(observations, theta), model.build_noise_process(observations, theta)
    if isinstance(process, IndependentNoise):
        rows = (observations.series.select(np.array([row])) for row in range(len(series)))
        return np.array(
            [
                process.term.log_density(row, each[None], process.theta)
                for row, each in zip(rows, residuals, strict=True)
            ]
        )
    approximation = process.approximate(residuals) if isinstance(process, CountNoise) else None
    if approximation:
        process, residuals = approximation.pseudo.solver, approximation.residuals
    assert not isinstance(process, CountNoise)
    if conditioning == "loo":  # Bürkner, Gabry and Vehtari (2021)
        variances = 1 / process.compute_precisions()
        errors = process.solve(residuals) * variances
    else:
        sds = process.compute_innovation_sds()
        errors, variances = process.compute_innovations(residuals) * sds, sds**2
    if approximation:
        # Without its own pseudo-observation, a log rate is normal. The count's mass is integrated over that.
        data, pseudo = approximation.data, approximation.pseudo
        means, sds = pseudo.values - errors + data.log_exposure, np.sqrt(np.maximum(variances - pseudo.variances, 0))
        kernels = data.term.compute_log_kernel(data.counts, means + sds * QUADRATURE_NODES[:, None, None], data.theta)
        weights = (QUADRATURE_WEIGHTS / QUADRATURE_WEIGHTS.sum())[:, None, None]
        return logsumexp(kernels, axis=0, b=weights) + data.term.compute_log_constant(data.counts, data.theta)
    log_densities = _compute_log_normal(errors, variances)
    for name, events in model.find_event_rows(series).items() if conditioning == "loo" else ():
        # Only its own observation determines the size of an outlier, so that size is integrated over its prior.
        if [event.kind for event in events] == ["outlier"] and isinstance(prior := model.priors[name], SpikeAndSlab):
            row = events[0].row
            spike, slab = (
                _compute_log_normal(errors[row] + theta[name], variances[row] + sd**2) for sd in (0, prior.sd)
            )
            log_densities[row] = np.logaddexp(spike + np.log1p(-prior.probability), slab + np.log(prior.probability))
    return log_densities


def _compute_log_normal(errors: FloatArray, variances: FloatArray) -> FloatArray:
    return -(errors**2 / variances + np.log(2 * np.pi * variances)) / 2
