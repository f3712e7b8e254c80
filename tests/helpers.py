"""Test data and dense oracles that several tests use."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, special

import trendodds as to
from trendodds.terms.observation.outliers import Outliers

ROOT = Path(__file__).parents[1]
NONLATENT_CLASSES = to.White | to.ErrorBars | to.VarianceTrend | Outliers
# Each evidence is from 40,000 importance draws of an independent Kalman likelihood, cross-checked by nested sampling.
# The crossing quantiles are from that posterior, and are accurate to about 0.1 year.
REFERENCE = pd.read_csv(ROOT / "tests/reference_evidence.csv", index_col="model")


def get_shared_file(name):
    path = ROOT.parent / "shared/data/files" / name
    if not path.exists():
        pytest.skip("the publishers' files are not beside this checkout")
    return path


def load_study(name):
    return {model.name: model for model in runpy.run_path(str(ROOT / "models" / name))["models"]}


def make_monthly_times(count, first=2000):
    return first + (np.arange(count) + 0.5) / 12


def make_annual_times(count, first=1950):
    return first + np.arange(count) + 0.5


def make_noisy_series(time, curve, sd, seed=0):
    return to.Series(time, curve + np.random.default_rng(seed).normal(0, sd, len(time)))


def write_csv(path, series, name="value"):
    pd.DataFrame({"time": series.time, name: series.value}).to_csv(path, index=False)
    return path


def compute_dense_covariance(terms, time, parameters, with_white=False):
    """The textbook covariance of the latent processes among `terms`, written without the package's own."""
    factors = np.exp(parameters.get("variance_trend", 0) * (time - time[-1]) / np.ptp(time))
    total = np.diag(factors * parameters.get("sigma", 0) ** 2 * with_white)
    if not parameters.get("variance_trend"):
        return total + compute_homogeneous_covariance(terms, time, parameters)
    # A variance trend scales the disturbances of each step, so this adds up their contributions.
    for term in terms:
        if dynamics := get_dynamics(term, parameters):
            drift, diffusion, initial = (np.atleast_2d(matrix) for matrix in dynamics)
            for row, step in enumerate(np.diff(time, prepend=time[0])):
                # Van Loan's method
                blocks = linalg.expm(step * np.block([[-drift, diffusion], [0 * drift, drift.T]]))
                gained = blocks[len(drift) :, len(drift) :].T @ blocks[: len(drift), len(drift) :] if row else initial
                responses = linalg.expm((time[row:] - time[row])[:, None, None] * drift)[:, 0]
                total[row:, row:] += factors[row] * responses @ gained @ responses.T
    return total


def get_dynamics(term, p):
    """The drift, the diffusion and the initial covariance of a process's stochastic differential equation."""
    match term:
        case to.AR1():
            return -1 / p["ar_time"], 2 * p["ar_sd"] ** 2 / p["ar_time"], p["ar_sd"] ** 2
        case to.RandomWalk():
            return 0, p["walk"] ** 2, 0
        case to.DampedSlope():
            variance = np.diag([0, p["slope_sd"] ** 2])
            return [[0, 1], [0, -1 / p["slope_time"]]], 2 * variance / p["slope_time"], variance
    assert isinstance(term, NONLATENT_CLASSES), f"no oracle for {term}"
    return None


def compute_homogeneous_covariance(terms, time, parameters):
    t = time - time[0]
    lag, earlier, later = abs(t[:, None] - t), np.minimum.outer(t, t), np.maximum.outer(t, t)
    total = np.zeros_like(lag)
    for term in terms:
        match term:
            case to.AR1():
                total += parameters["ar_sd"] ** 2 * np.exp(-lag / parameters["ar_time"])
            case to.RandomWalk():
                total += parameters["walk"] ** 2 * earlier
            case to.SlopeWalk():
                total += parameters["slope_walk"] ** 2 * (earlier**2 * later / 2 - earlier**3 / 6)
            case to.DampedSlope():
                tau = parameters["slope_time"]
                decays = np.exp(-earlier / tau) + np.exp(-later / tau) - np.exp(-lag / tau) - 1
                total += parameters["slope_sd"] ** 2 * tau * (2 * earlier + tau * decays)
            case to.StochasticCycle():
                cycles = lag / parameters["period"]
                total += (
                    parameters["cycle_sd"] ** 2 * np.cos(2 * np.pi * cycles) * np.exp(-cycles / parameters["coherence"])
                )
            case to.SquaredExponential():
                total += parameters["gp_sd"] ** 2 * np.exp(-(lag**2) / (2 * parameters["gp_time"] ** 2))
            case to.Matern(nu=nu):
                x = np.maximum(np.sqrt(2 * nu) * lag / parameters["gp_time"], 1e-12)
                total += parameters["gp_sd"] ** 2 * 2 ** (1 - nu) / special.gamma(nu) * x**nu * special.kv(nu, x)
            case _:
                assert isinstance(term, NONLATENT_CLASSES), f"no oracle for {term}"
    return total


def get_error(function, *arguments, **keywords):
    """The InputError that a call raises."""
    with pytest.raises(to.InputError) as caught:
        function(*arguments, **keywords)
    return caught.value
