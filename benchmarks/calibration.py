"""Calibration of probabilities and intervals, on simulations with a known truth.

python benchmarks/calibration.py [priors] [trendless] [curves] [shapes]
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

import trendodds as to
from trendodds._parallel import run_tasks

TRAINING_COUNT, TEST_COUNT = 60, 60
TIME = 1960.5 + np.arange(TRAINING_COUNT + TEST_COUNT)
X = np.arange(TRAINING_COUNT + TEST_COUNT) / (TRAINING_COUNT - 1)


def make_fixed_prior_models():
    noise = (
        to.White(sigma=to.LogUniform(0.1, 0.5))
        + to.AR1(ar_sd=to.LogUniform(0.1, 0.5), ar_time=to.LogUniform(1, 5))
        + to.RandomWalk(walk=to.LogUniform(0.01, 0.1))
    )
    line = {"origin": 1990, "scale": 30, "c0": to.Normal(0, 2), "c1": to.Normal(3, 1)}
    growth = to.Exponential(
        origin=1990, baseline=to.Normal(-4, 2), amplitude=to.Normal(4, 1), rate=to.LogUniform(0.01, 0.04)
    )
    curves = [to.Line(**line), to.Quadratic(**line, c2=to.Normal(0.5, 0.5)), growth]
    return [to.Model(curve, noise, name=curve.name) for curve in curves]


def simulate_from_priors(seed):
    models = make_fixed_prior_models()
    model = models[seed % len(models)].bind(to.Series(TIME, X))
    truth = {
        name: values[0] for name, values in model.parameter_space.sample_prior(1, np.random.default_rng(seed)).items()
    }
    series = model.simulate(TIME, seed=10_000 + seed, **truth)
    result = to.compare(series.select(np.arange(TRAINING_COUNT)), models, seed=seed)
    summary = result[model.name].summary()
    threshold = series.value[:TRAINING_COUNT].max() + 1.5
    after = np.argmax(series.value >= threshold)
    date = np.interp(threshold, series.value[after - 1 : after + 1], TIME[after - 1 : after + 1]) if after else np.inf
    lower, upper = result.crossing(threshold, horizon=TEST_COUNT, direction="up").interval()
    return {
        "stated": result.probabilities[result.best.name],
        "won": result.best.name == model.name,
        "parameters": [summary["lower"][name] <= value <= summary["upper"][name] for name, value in truth.items()],
        "date": lower <= date <= upper,
    }


def check_prior_calibration():
    runs = pd.DataFrame(run_tasks([partial(simulate_from_priors, seed) for seed in range(500)], 2))
    parameters = np.concatenate(runs["parameters"])
    print(f"90% intervals hold {parameters.mean():.1%} of parameters and {runs['date'].mean():.1%} of dates;")
    print(
        f"pooled, {np.append(parameters, runs['date']).mean():.1%}. The best model's stated probability and its wins:"
    )
    print(
        runs.groupby(pd.cut(runs["stated"], [0, 0.5, 0.7, 0.9, 1]), observed=True)[["stated", "won"]]
        .agg(["mean", "size"])
        .round(2)
    )
    print(f"In all, stated {runs['stated'].mean():.1%}, won {runs['won'].mean():.1%}.")


def detect_false_trend(seed):
    rng = np.random.default_rng(seed)
    noise = to.White(sigma=rng.uniform(0.1, 1)) + to.AR1(ar_sd=1, ar_time=np.exp(rng.uniform(0, np.log(10))))
    if seed % 2:
        noise += to.RandomWalk(walk=np.exp(rng.uniform(np.log(0.05), 0)))
    return to.compare(to.Model(noise=noise).simulate(TIME[:100], seed=seed), seed=seed).verdict.trend


def check_false_trend_rate():
    detections = run_tasks([partial(detect_false_trend, seed) for seed in range(200)], 2)
    print(f"A trend is reported in {sum(detections)} of {len(detections)} trendless runs.")


MISFIT_CODES = {"overdispersion", "heavy_tails", "unexplained_shape"}
POLYNOMIALS = {"quadratic", "cubic", "quartic"}
CURVES = {
    "flat": (0 * X, {"constant"}),
    "line": (5 * X, {"line"}),
    "parabola": (12 * (X - 0.4) ** 2, POLYNOMIALS),
    "cubic": (30 * (X - 0.1) * (X - 0.5) * (X - 0.9), POLYNOMIALS),
    "growth": (0.1 * np.exp(4 * X), {"exponential"}),
    "decay": (5 * np.exp(-6 * X), {"saturating"}),
    "stop": (np.exp(3 * np.minimum(X, 0.6)), {"exponential_stop"}),
}
SHAPES = {
    "sine": (2 * np.sin(2 * np.pi * 1.5 * X), set()),
    "slow sine": (3 * np.sin(2 * np.pi * 0.6 * X), set()),
    "square root": (6 * np.sqrt(X), set()),
    "sounding": (np.interp(X, [0, 0.45, 0.65, 2], [3, -3, -3, 3]), set()),
}


def evaluate_curve(truth, expected_models, seed):
    noise = to.Model(noise=to.White(sigma=0.1) + to.AR1(ar_sd=0.08, ar_time=2)).simulate(TIME, seed=seed).value
    result = to.compare(to.Series(TIME[:TRAINING_COUNT], (truth + noise)[:TRAINING_COUNT]), seed=seed)
    forecast, outcome = result.forecast(15).iloc[-1], (truth + noise)[TRAINING_COUNT + 14]
    covered, warned = (
        forecast["lower"] <= outcome <= forecast["upper"],
        any(warning.code in MISFIT_CODES for warning in result.warnings()),
    )
    return {
        "named": result.best.name in expected_models,
        "covered": covered,
        "warned": warned,
        "either": covered or warned,
    }


def check_curves(curves):
    rows = {
        name: pd.DataFrame(run_tasks([partial(evaluate_curve, *case, seed) for seed in range(12)], 2)).mean()
        for name, case in curves.items()
    }
    print("Fractions of 12 runs, a quarter of the span ahead:", pd.DataFrame(rows).T.round(2), sep="\n")


SECTIONS = {
    "priors": check_prior_calibration,
    "trendless": check_false_trend_rate,
    "curves": partial(check_curves, CURVES),
    "shapes": partial(check_curves, SHAPES),
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
        sys.stdout.flush()
