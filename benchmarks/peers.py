"""trendodds against general nested samplers, side by side in one run.

Each peer samples every parameter of a reference model, with its documented settings and a compiled Kalman
likelihood written for that one job. Times are warm CPU seconds on one core, without imports. A shared machine's
speed drifts, so trendodds is timed just before and just after every run of a peer.

    python benchmarks/peers.py [--models quadratic] [--peers dynesty] [--timeout SECONDS]
"""

import argparse
import logging
import runpy
import subprocess
import sys
import time
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import dynesty
import numba
import numpy as np
import pandas as pd
from scipy.special import ndtri
from threadpoolctl import threadpool_limits

import trendodds as to
from trendodds.inference.target import build_target

ROOT = Path(__file__).parents[1]
CO2 = to.load("mauna_loa")
TIME, VALUE = np.array(CO2.time), np.array(CO2.value)
FOURIER_BASIS = np.column_stack([function(2 * np.pi * k * TIME) for k in (1, 2) for function in (np.sin, np.cos)])
MODELS = {model.name: model for model in runpy.run_path(str(ROOT / "models/reference.py"))["models"]}
REFERENCE_EVIDENCES = pd.read_csv(ROOT / "tests/reference_evidence.csv", index_col="model")["log_evidence"]
SEED_COUNT = 10
DYNESTY_RUN_COUNT = 4  # the fastest peer sets the headline ratio, so it is run several times


@numba.njit(fastmath=True)
def compute_noise_log_density(residuals, sigma, amplitude, time_scale, walk):
    """White noise + AR(1) + a walk, on monthly steps."""
    ar_coefficient = np.exp(-1 / (12 * time_scale))
    ar_process_variance, walk_process_variance = amplitude**2 * (1 - ar_coefficient**2), walk**2 / 12
    ar = level = cross = level_variance = total = 0.0
    ar_variance = amplitude**2
    for residual in residuals:
        ar_covariance, level_covariance = ar_variance + cross, level_variance + cross
        variance = ar_covariance + level_covariance + sigma**2
        innovation = residual - ar - level
        total += np.log(variance) + innovation**2 / variance
        ar = ar_coefficient * (ar + ar_covariance * innovation / variance)
        level += level_covariance * innovation / variance
        ar_variance = ar_coefficient**2 * (ar_variance - ar_covariance**2 / variance) + ar_process_variance
        cross = ar_coefficient * (cross - ar_covariance * level_covariance / variance)
        level_variance += walk_process_variance - level_covariance**2 / variance
    return -(total + len(residuals) * np.log(2 * np.pi)) / 2


@numba.njit(fastmath=True)
def compute_log_likelihood(p, is_polynomial):
    """The parameters are the trend's (with the stop, if any), four Fourier coefficients and four of the noise."""
    residuals = np.empty(len(TIME))
    stop = p[3] if len(p) == 12 else 1e4
    for i, t in enumerate(TIME):
        x = (t - 1990) / 10
        trend = p[0] + p[1] * x + p[2] * x * x if is_polynomial else p[0] + p[1] * np.exp(p[2] * (min(t, stop) - 1990))
        season = (
            FOURIER_BASIS[i, 0] * p[-8]
            + FOURIER_BASIS[i, 1] * p[-7]
            + FOURIER_BASIS[i, 2] * p[-6]
            + FOURIER_BASIS[i, 3] * p[-5]
        )
        residuals[i] = VALUE[i] - trend - season
    return compute_noise_log_density(residuals, p[-4], p[-3], p[-2], p[-1])


def tabulate_priors(model):
    priors = list(model.priors.values())
    is_normal = np.array([isinstance(prior, to.Normal) for prior in priors])
    is_log_uniform = np.array([isinstance(prior, to.LogUniform) for prior in priors])
    first, second = np.array([list(vars(prior).values()) for prior in priors]).T
    first[is_log_uniform], second[is_log_uniform] = np.log(first[is_log_uniform]), np.log(second[is_log_uniform])
    return is_normal, is_log_uniform, first, np.where(is_normal, second, second - first)


def build_full_problem(name):
    """A prior transform and a likelihood of every parameter, checked against trendodds's own."""
    model = MODELS[name].bind(CO2)
    is_normal, is_log_uniform, first, width = tabulate_priors(model)

    def transform(unit_point):
        values = first + width * np.where(is_normal, ndtri(unit_point), unit_point)
        return np.where(is_log_uniform, np.exp(values * is_log_uniform), values)

    is_polynomial = name.startswith("quadratic")
    point = transform(np.full(len(model.priors), 0.55))
    own = model.log_likelihood(CO2, **dict(zip(model.priors, point, strict=True)))
    assert np.isclose(compute_log_likelihood(point, is_polynomial), own, rtol=1e-7)
    return transform, lambda p: compute_log_likelihood(p, is_polynomial), list(model.priors)


class TimeLimitExceeded(BaseException):
    pass


def limit_cpu_time(function, seconds):
    deadline = time.process_time() + seconds

    def call(p):
        if time.process_time() > deadline:
            raise TimeLimitExceeded
        return function(p)

    return call


def run_dynesty(transform, log_likelihood, names, seed, **settings):
    rng = np.random.default_rng(seed)
    sampler = dynesty.NestedSampler(log_likelihood, transform, len(names), nlive=500, rstate=rng, **settings)
    sampler.run_nested(print_progress=False)
    return sampler.results["logz"][-1], sampler.results["logzerr"][-1]


def run_ultranest(transform, log_likelihood, names, seed):
    import ultranest
    from ultranest.stepsampler import SliceSampler, generate_mixture_random_direction

    logging.disable()
    np.random.seed(seed)  # noqa: NPY002
    sampler = ultranest.ReactiveNestedSampler(names, log_likelihood, transform)
    sampler.stepsampler = SliceSampler(nsteps=2 * len(names), generate_direction=generate_mixture_random_direction)
    result = sampler.run(show_status=False, viz_callback=False)
    return result["logz"], result["logzerr"]


def run_nautilus(transform, log_likelihood, names, seed):
    import nautilus

    sampler = nautilus.Sampler(transform, log_likelihood, n_dim=len(names), seed=seed)
    sampler.run()
    return sampler.log_z, 1 / np.sqrt(sampler.n_eff)


def build_jax_problem(name):
    """The likelihood of `build_full_problem` in JAX, on parameters whose priors are standard normal."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    is_normal, is_log_uniform, first, width = tabulate_priors(MODELS[name].bind(CO2))

    def compute_jax_log_likelihood(point):
        p = first + width * jnp.where(is_normal, point, jax.scipy.special.ndtr(point))
        p = jnp.where(is_log_uniform, jnp.exp(p * is_log_uniform), p)
        if name.startswith("quadratic"):
            trend = jnp.polyval(p[2::-1], (TIME - 1990) / 10)
        else:
            trend = p[0] + p[1] * jnp.exp(p[2] * (jnp.minimum(TIME, p[3] if len(p) == 12 else 1e4) - 1990))
        sigma, amplitude, time_scale, walk = p[-4:]
        coefficient = jnp.exp(-1 / (12 * time_scale))

        def filter_row(state, residual):
            ar, level, ar_variance, cross, level_variance = state
            ar_covariance, level_covariance = ar_variance + cross, level_variance + cross
            variance, innovation = ar_covariance + level_covariance + sigma**2, residual - ar - level
            return (
                coefficient * (ar + ar_covariance * innovation / variance),
                level + level_covariance * innovation / variance,
                coefficient**2 * (ar_variance - ar_covariance**2 / variance) + amplitude**2 * (1 - coefficient**2),
                coefficient * (cross - ar_covariance * level_covariance / variance),
                level_variance + walk**2 / 12 - level_covariance**2 / variance,
            ), jnp.log(2 * np.pi * variance) + innovation**2 / variance

        residuals = VALUE - trend - FOURIER_BASIS @ p[-8:-4]
        return -jax.lax.scan(filter_row, (0.0, 0.0, amplitude**2, 0.0, 0.0), residuals)[1].sum() / 2

    transform, log_likelihood, names = build_full_problem(name)
    unit_point = np.full(len(names), 0.55)
    assert np.isclose(compute_jax_log_likelihood(ndtri(unit_point)), log_likelihood(transform(unit_point)), rtol=1e-7)
    return None, compute_jax_log_likelihood, names


def run_blackjax(_, log_likelihood, names, seed):
    """Its time includes the compilation of one step, and it ignores the timeout."""
    import blackjax
    import jax
    from blackjax.ns.utils import finalise, log_weights

    sampler = blackjax.nss(
        lambda point: jax.scipy.stats.norm.logpdf(point).sum(), log_likelihood, 2 * len(names), num_delete=50
    )
    key, step, dead = jax.random.key(seed), jax.jit(sampler.step), []
    state = sampler.init(jax.random.normal(key, (500, len(names))))
    while not state.integrator.logZ_live - state.integrator.logZ < -3:
        key, step_key = jax.random.split(key)
        state, info = step(step_key, state)
        dead.append(jax.device_get(info))
    estimates = jax.scipy.special.logsumexp(log_weights(key, finalise(state, dead, update_info=False)), axis=0)
    return float(estimates.mean()), float(estimates.std())


def build_marginal_problem(name):
    """trendodds's own integrated likelihood, one point at a time."""
    target = build_target(MODELS[name].bind(CO2), CO2)
    return (
        lambda unit_point: unit_point,
        lambda unit_point: target.compute_log_likelihood(unit_point[None])[0],
        target.parameter_names,
    )


PEERS = {
    "dynesty": (run_dynesty, build_full_problem, DYNESTY_RUN_COUNT),
    "blackjax": (run_blackjax, build_jax_problem, 1),
    "ultranest": (run_ultranest, build_full_problem, 1),
    "nautilus": (run_nautilus, build_full_problem, 1),
    # Random walks are what dynesty picks for the whole problem. Its pick for few dimensions is slower here.
    "integrated": (partial(run_dynesty, sample="rwalk"), build_marginal_problem, 1),
}


def time_peer(peer, name, seed, timeout):
    """The estimate, its stated error and the seconds. A run stopped at the timeout has no estimate."""
    run, problem, _ = PEERS[peer]
    transform, log_likelihood, names = problem(name)
    start_time = time.process_time()
    try:
        with redirect_stdout(sys.stderr):
            estimate, stated = run(transform, limit_cpu_time(log_likelihood, timeout), names, seed)
    except TimeLimitExceeded:
        estimate = stated = np.nan
    return estimate, stated, time.process_time() - start_time


def time_trendodds(name):
    """The same three figures, for each seed."""
    rows = []
    for seed in range(SEED_COUNT):
        start_time = time.process_time()
        fit = to.fit(CO2, MODELS[name], seed=seed)
        rows.append((fit.log_evidence, fit.error, time.process_time() - start_time))
    return rows


def time_default_command():
    start_time = time.perf_counter()
    subprocess.run([sys.executable, "-m", "trendodds", "compare", "--json"], check=True, capture_output=True)
    return time.perf_counter() - start_time


def format_runs(name, runs):
    estimates, stated, seconds = np.transpose(runs)
    rms_error = np.sqrt(np.mean((estimates - REFERENCE_EVIDENCES[name]) ** 2))
    return f"{seconds.mean():9.2f}{stated.mean():8.3f}{rms_error:7.3f}"


def time_side_by_side(name, peer, timeout, max_run_count):
    has_command = peer == "dynesty" and name.startswith("quadratic")
    own, peer_runs, commands = time_trendodds(name), [], []
    for seed in range(1, min(PEERS[peer][2], max_run_count) + 1):
        peer_runs.append(time_peer(peer, name, seed, timeout))
        own += time_trendodds(name)
        commands += [time_default_command() for _ in range(2 * has_command)]
    seconds = np.mean(peer_runs, axis=0)[-1]
    ratio = seconds / np.mean(own, axis=0)[-1]
    print(f"{name:24}{peer:11}{format_runs(name, peer_runs)}{format_runs(name, own)}{ratio:7.0f}", flush=True)
    if commands:
        print(f"  The default command: {np.mean(commands):.2f} s of wall time, 1/{seconds / np.mean(commands):.1f}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default="quadratic,exponential,stop_past")
    parser.add_argument("--peers", default=",".join(PEERS))
    parser.add_argument("--timeout", type=float, default=150, help="CPU seconds for each run of a peer")
    parser.add_argument("--runs", type=int, default=DYNESTY_RUN_COUNT, help="the most runs of one peer")
    options = parser.parse_args()
    to.fit(CO2, "line")  # compiles, for this process and for the command
    print(f"{'model':24}{'peer':11}{'CPU s':>9}{'stated':>8}{'real':>7}{'ours':>9}{'stated':>8}{'real':>7}{'ratio':>7}")
    for peer in options.peers.split(","):
        for trend in options.models.split(","):
            time_side_by_side(f"{trend}:ar1+walk:2", peer, options.timeout, options.runs)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
