"""The default comparison on simulated series with bad values, level shifts and scatter proportional to the level.

python benchmarks/robustness.py [--seeds 20]
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd

import trendodds as to
from trendodds._parallel import run_tasks

TIME = 1960.5 + np.arange(60)
ELAPSED = np.arange(60.0)
LEAD = 16  # years from the last observation to the true crossing
FIRST_SEED = 1000


def simulate_line(rng, rows=(), factor=1.0, offset=0.0, shift=0.0):
    value = 100 + ELAPSED + rng.normal(size=60) + shift * (ELAPSED >= 45)
    value[list(rows)] = factor * value[list(rows)] + offset
    return value, 159 + LEAD + shift


def simulate_growth(rng, rate):
    return 50 * np.exp(rate * ELAPSED + 0.1 * rng.normal(size=60)), 50 * np.exp(rate * (59 + LEAD))


KINDS = {
    "clean line": simulate_line,
    "growth": partial(simulate_growth, rate=0.08),
    "decay": partial(simulate_growth, rate=-0.08),
    "first value × 10": partial(simulate_line, rows=[0], factor=10),
    "first two + 12 sd": partial(simulate_line, rows=[0, 1], offset=12),
    "inner value + 8 sd": partial(simulate_line, rows=[30], offset=8),
    "two adjacent values halved": partial(simulate_line, rows=[40, 41], factor=0.5),
    "two values × 10": partial(simulate_line, rows=[12, 50], factor=10),
    "last value + 12 sd": partial(simulate_line, rows=[59], offset=12),
    "last two × 10": partial(simulate_line, rows=[58, 59], factor=10),
    "level shift of 8 sd": partial(simulate_line, shift=8),
}


def score_series(kind, seed):
    value, threshold = KINDS[kind](np.random.default_rng(seed))
    result = to.compare(to.Series(TIME, value))
    crossing = result.crossing(threshold)
    (lower, upper), truth = crossing.interval(), TIME[-1] + LEAD
    return {
        "kind": kind,
        "covered": lower <= truth <= upper,
        "median_error": abs(crossing.median - truth),
        "width": upper - lower,
        "has_event": len(result.events()) > 0,
    }


def check_trendless_series(seed):
    """AR(1) noise with a coefficient from 0 to 0.8, around a positive constant."""
    rng = np.random.default_rng(seed)
    coefficient, value = rng.uniform(0, 0.8), rng.normal(size=110)
    for row in range(1, len(value)):
        value[row] += coefficient * value[row - 1]
    result = to.compare(to.Series(TIME, 20 + value[50:]))
    return bool(result.verdict.trend), len(result.events()) > 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--trendless", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
    scores = pd.DataFrame(
        run_tasks([partial(score_series, kind, seed) for kind in KINDS for seed in seeds], options.jobs)
    )
    statistics = {"covered": "sum", "median_error": "median", "width": "median", "has_event": "sum"}
    print(scores.groupby("kind", sort=False).agg(statistics).round(1).to_string(), flush=True)
    tasks = [partial(check_trendless_series, FIRST_SEED + index) for index in range(options.trendless)]
    trend_count, event_count = np.sum(run_tasks(tasks, options.jobs), axis=0)
    print(f"Of {options.trendless} trendless series, {trend_count} report a trend and {event_count} an event.")


if __name__ == "__main__":
    main()
