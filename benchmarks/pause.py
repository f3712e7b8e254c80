"""The five-model pause study beside plain dynesty run to the same error.

    python benchmarks/pause.py [FILE.csv]

dynesty runs with 500 live points on a hand-written numpy likelihood. Its time grows in proportion to its live
points and its error falls as their square root, so the time to reach trendodds's error follows from that run.
"""

import runpy
import sys
import time
from pathlib import Path

import dynesty
import numpy as np
from scipy.linalg import cho_factor, cho_solve
from threadpoolctl import threadpool_limits

import trendodds as to


def build_dynesty_problems(series):
    t, y, error = series.time, series.value, series.error
    powers, lags = np.vander((t - t.mean()) / series.span, 6), np.subtract.outer(t, t) ** 2
    constant = np.log(2 * np.pi * error**2).sum()

    def make_log_likelihood(curve):
        return lambda p: -(constant + (((y - curve(p)) / error) ** 2).sum()) / 2

    def compute_process_log_likelihood(p):
        factor = cho_factor(np.exp(p[0] - lags / (2 * np.exp(p[1]))) + np.diag(error**2), check_finite=False)
        return -(y @ cho_solve(factor, y) + len(y) * np.log(2 * np.pi)) / 2 - np.log(factor[0].diagonal()).sum()

    growth = [(-1, 0), (0, 0.1), (1500, 2500)]
    return {
        "constant": (make_log_likelihood(lambda p: p[0]), [(-25, 25)]),
        "quintic": (make_log_likelihood(lambda p: powers @ p), [(-1e4, 1e4)] * 6),
        "exponential": (make_log_likelihood(lambda p: p[0] + np.exp(p[1] * (t - p[2]))), growth),
        "exponential_stop": (
            make_log_likelihood(lambda p: p[0] + np.exp(p[1] * (np.minimum(t, p[3]) - p[2]))),
            [*growth, (1990, 2020)],
        ),
        "correlated_noise": (compute_process_log_likelihood, [(-10, 5), (-5, 20)]),
    }


def main():
    series = to.read(sys.argv[1]) if sys.argv[1:] else to.load("global_temperature").between(end=2014)
    models = runpy.run_path(str(Path(__file__).parents[1] / "models/warming_pause.py"))["models"]
    to.fit(series, models[0])
    totals = np.zeros(3)
    print(f"{'model':18}{'trendodds':>24}{'dynesty, 500 live points':>30}{'to the same error':>20}")
    for model in models:
        start_time = time.process_time()
        fit = to.fit(series, model)
        own_seconds, start_time = time.process_time() - start_time, time.process_time()
        likelihood, limits = build_dynesty_problems(series)[model.name]
        low, high = np.array(limits).T
        sampler = dynesty.NestedSampler(
            likelihood,
            lambda u, low=low, high=high: low + u * (high - low),
            len(low),
            rstate=np.random.default_rng(1),
        )
        sampler.run_nested(print_progress=False)
        peer_seconds, evidence, error = (
            time.process_time() - start_time,
            sampler.results["logz"][-1],
            sampler.results["logzerr"][-1],
        )
        extrapolated_seconds = (
            peer_seconds * (error / max(fit.error, 0.04)) ** 2
        )  # our target, where we happened to do better
        totals += own_seconds, peer_seconds, extrapolated_seconds
        print(
            f"{model.name:18}{fit.log_evidence:10.2f} ±{fit.error:5.2f}{own_seconds:6.2f}s"
            f"{evidence:15.2f} ±{error:5.2f}{peer_seconds:7.1f}s{extrapolated_seconds:19.0f}s",
            flush=True,
        )
    own_seconds, peer_seconds, extrapolated_seconds = totals
    print(f"In all, trendodds takes {own_seconds:.1f} s.")
    for label, seconds in (("500 live points", peer_seconds), ("the same error", extrapolated_seconds)):
        print(f"dynesty at {label}: {seconds:.0f} s ({seconds / own_seconds:.0f}×).")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
