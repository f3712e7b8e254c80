"""The calibration and the cost of the default comparison on counts.

Each simulated series has 60 annual counts. Its expected count rises or falls exponentially, by a factor of 2 to 8 over
the series, from a start of 2 to 40. Half are Poisson, and half overdispersed; every second pair also has a random walk
in its log. The threshold is the value of the exponential 10 years after the end.
"""

import argparse
import time
from functools import partial

import numpy as np
import pandas as pd

import trendodds as to
from trendodds._parallel import run_tasks

TIME = 1960.5 + np.arange(180)
ROW_COUNT = 60


def simulate_counts(seed):
    """Return the counts and the log of their expectation, both up to the horizon, the threshold and the rate."""
    rng = np.random.default_rng(seed)
    rate = rng.choice([-1, 1]) * rng.uniform(np.log(2), np.log(8)) / ROW_COUNT
    curve = rng.uniform(np.log(2), np.log(10)) + np.log(4) * (rate < 0) + rate * (TIME - TIME[0])
    log_mean = curve + seed // 2 % 2 * rng.normal(0, 0.04, len(TIME)).cumsum()
    factors = rng.gamma(5, 0.2, len(TIME)) if seed % 2 else 1
    return rng.poisson(np.exp(log_mean) * factors), log_mean, np.exp(log_mean[ROW_COUNT - 1] + 10 * rate), rate


def find_crossing(values, threshold, sign):
    """Interpolate the first crossing after the series, as the definitions do. It is infinite if there is none."""
    excess = sign * (values[ROW_COUNT - 1 :] - threshold)
    rows = np.flatnonzero((excess[:-1] < 0) & (excess[1:] >= 0))
    if not len(rows):
        return np.inf
    return TIME[ROW_COUNT - 1 + rows[0]] + excess[rows[0]] / (excess[rows[0]] - excess[rows[0] + 1])


def score_series(seed):
    counts, log_mean, threshold, rate = simulate_counts(seed)
    result = to.compare(to.Series(TIME[:ROW_COUNT], counts[:ROW_COUNT]))
    direction, sign = ("up", 1) if rate > 0 else ("down", -1)
    lower, upper = result.crossing(threshold, "trend", direction=direction).interval()
    truth = find_crossing(np.exp(log_mean), threshold, sign)
    low_change, high_change = result.change(TIME[0], TIME[ROW_COUNT - 1], relative=True).interval()
    score = {
        "is a count model": bool(result.best.model.count_term),
        "has converged": result.best.convergence.converged,
        "reports an event": len(result.events()) > 0,
        "covers the trend crossing": lower <= truth <= upper,
        "covers the relative change": low_change <= np.expm1(log_mean[ROW_COUNT - 1] - log_mean[0]) <= high_change,
    }
    if sign * (counts[ROW_COUNT - 1] - threshold) < 0:  # otherwise the crossing has been observed
        lower, upper = result.crossing(threshold, direction=direction).interval()
        score["covers the crossing of the counts"] = lower <= find_crossing(counts, threshold, sign) <= upper
    return score


def measure_seconds(values, threshold):
    start = time.process_time()
    to.compare(to.Series(TIME[:ROW_COUNT], values[:ROW_COUNT])).crossing(threshold)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    rows = []
    for seed in range(5):
        counts, _, threshold, _ = simulate_counts(seed)
        continuous = counts + 0.5 + np.random.default_rng(seed).uniform(-0.4, 0.4, len(counts))
        cases = {"counts": (counts, 0), "continuous": (continuous, 0), "untransformed": (continuous + 1000, 1000)}
        rows.append({name: measure_seconds(values, threshold + offset) for name, (values, offset) in cases.items()})
    print("CPU seconds of a comparison and a crossing:", pd.DataFrame(rows[1:]).mean().round(2).to_dict(), flush=True)
    scores = pd.DataFrame(run_tasks([partial(score_series, seed) for seed in range(options.series)], options.jobs))
    print(scores.astype(float).agg(["mean", "count"]).T.round(3).to_string())


if __name__ == "__main__":
    main()
