"""Whether a joint comparison finds how simulated series share their trend, and whether its intervals hold.

A group has 3 to 5 annual series of 35 to 50 values. They share white and AR(1) noise, and each has an offset and white
noise of its own. A trend is a parabola plus a random walk: one for all, one with slopes 15% apart, or one each.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import trendodds as to
from trendodds._parallel import run_tasks

TIME = 1970.5 + np.arange(60)
X = (TIME - 1995) / 25


def simulate_trend(rng):
    return rng.normal(0, 10) * X + rng.normal(0, 1) * X**2 + rng.normal(0, 0.15, len(X)).cumsum()


def score_group(structure, seed):
    rng = np.random.default_rng(seed)
    trend = simulate_trend(rng) + 15 * X
    shared_noise = lfilter([1], [1, -0.5], rng.normal(0, 0.4, len(X))) + rng.normal(0, 0.3, len(X))
    values, group = {}, {}
    for name in "abcde"[: rng.integers(3, 6)]:
        own_trend = simulate_trend(rng) + 15 * X if structure == "independent" else trend
        own_trend = own_trend + (structure == "slopes") * rng.normal(0, 0.15 * abs(trend[49] - trend[0]) / 2) * X
        values[name] = own_trend + shared_noise + rng.normal(0, 5) + rng.normal(0, rng.uniform(0.2, 0.8), len(X))
        group[name] = to.Series(TIME, values[name]).select(np.arange(rng.integers(0, 13), rng.integers(48, 51)))
    result = to.compare_joint(group, bounds="none")
    forecasts = {
        "covers one series": (result.value(2029, series="a"), values["a"][-1]),
        "covers the mean": (result.value(2029), np.mean([each[-1] for each in values.values()])),
        "covers a difference": (
            result.value(2029, series="a") - result.value(2029, series="b"),
            values["a"][-1] - values["b"][-1],
        ),
    }
    coverage = {
        name: forecast.interval()[0] <= truth <= forecast.interval()[1] for name, (forecast, truth) in forecasts.items()
    }
    return {"structure": structure, "wins": next(iter(result.sharing)) == structure} | coverage


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, default=15, help="of each structure")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    structures = ["shared", "slopes", "independent"] * options.groups
    scores = pd.DataFrame(
        run_tasks([partial(score_group, each, seed) for seed, each in enumerate(structures)], options.jobs)
    )
    table = scores.groupby("structure", sort=False).mean()
    print(pd.concat([table, table.mean().rename("all").to_frame().T]).round(2).to_string())


if __name__ == "__main__":
    main()
