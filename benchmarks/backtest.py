"""The defaults against the forecasting peers, on the same origins, targets and scores.

    python benchmarks/backtest.py [--files DIRECTORY] [--datasets mauna_loa,barrow] [--methods trendodds,Prophet]

The bundled datasets always run. The others need their publishers' files in DIRECTORY, under the patterns below.
"""

import argparse
import logging
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import trendodds as to
from trendodds._parallel import run_tasks
from trendodds.forecast.distribution import Distribution
from trendodds.studies.backtest import build_origins, score_forecast

# The source, the first and last origin (every second year), and the rises.
DATASETS = {
    "mauna_loa": ("mauna_loa", 1980, 2020, [10, 20, 30]),
    "barrow": ("barrow", 1990, 2020, [10, 20, 30]),
    "south_pole": ("south_pole", 1990, 2020, [10, 20, 30]),
    "methane": ("*ch4_global_monthly*", 1994, 2020, [20, 40, 60]),
    "n2o": ("*n2o_global_monthly*", 2010, 2022, [2, 4, 6]),
    "sf6": ("*sf6_global_monthly*", 2006, 2022, [1, 2, 3]),
    "sea_level": ("csiro_sea_level_annual*", 1930, 2004, [20, 40, 60]),
}
PATH_COUNT = 500


def simulate_statsmodels(values, step_count, steps_per_year, kind):
    import statsmodels.api as sm

    seasonal = steps_per_year > 1
    if kind == "ETS":
        filled = values.interpolate()  # ETS takes no gaps
        model = sm.tsa.ETSModel(
            filled, trend="add", seasonal="add" if seasonal else None, seasonal_periods=steps_per_year
        )
    elif kind == "SARIMA":
        model = sm.tsa.SARIMAX(
            values,
            order=(1, 1, 1),
            seasonal_order=(0, 1, 1, 12) if seasonal else (0, 0, 0, 0),
            trend=None if seasonal else "c",
        )
    else:
        harmonics = [{"period": 12, "harmonics": 3}] if seasonal else None
        model = sm.tsa.UnobservedComponents(values, "local linear trend", freq_seasonal=harmonics, autoregressive=1)
    fitted = model.fit(disp=False, maxiter=200)
    return np.asarray(fitted.simulate(step_count, anchor="end", repetitions=PATH_COUNT, rng=np.random.default_rng(0)))


def simulate_prophet(values, step_count, steps_per_year):
    from prophet import Prophet

    logging.disable()
    times = pd.date_range("1900-01-01", periods=len(values) + step_count, freq=f"{12 // steps_per_year}MS")
    model = Prophet(uncertainty_samples=PATH_COUNT).fit(pd.DataFrame({"ds": times[: len(values)], "y": values}))
    return model.predictive_samples(pd.DataFrame({"ds": times[len(values) :]}))["yhat"]


PEERS = {
    **{kind: partial(simulate_statsmodels, kind=kind) for kind in ("local linear trend", "SARIMA", "ETS")},
    "Prophet": simulate_prophet,
}


def score_peer(peer, origin, rises):
    warnings.simplefilter("ignore")
    training, censoring_time = origin.training, origin.test_times[-1]
    steps_per_year, years = round(1 / training.step), round(censoring_time - origin.time)
    period_indices = np.floor(training.time * steps_per_year).astype(int)
    values = (
        pd.Series(training.value, period_indices)
        .reindex(range(period_indices[0], int(origin.time + 1) * steps_per_year))
        .reset_index(drop=True)
    )
    with warnings.catch_warnings(record=True):
        means = (
            PEERS[peer](values, years * steps_per_year, steps_per_year).reshape(years, steps_per_year, -1).mean(axis=1)
        )
    changes = np.vstack([np.zeros(PATH_COUNT), means - origin.test_values[0]])
    rows = []
    for rise in rises:
        first = (changes >= rise).argmax(axis=0)
        before, after = changes[first - 1, range(PATH_COUNT)], changes[first, range(PATH_COUNT)]
        times = np.where(first > 0, origin.time + first - (after - rise) / (after - before), np.inf)
        rows.append(
            score_forecast(Distribution(times, np.ones(PATH_COUNT)), origin.find_outcome(rise), 0.9, censoring_time)
        )
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=Path)
    parser.add_argument("--datasets", default=",".join(DATASETS))
    parser.add_argument("--methods", default=",".join(["trendodds", *PEERS]))
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    for name in options.datasets.split(","):
        source, first, last, rises = DATASETS[name]
        if "*" in source and not (source := options.files and next(options.files.glob(source), None)):
            print(f"{name}: no file")
            continue
        series, years = to.read(source), range(first, last + 1, 2)
        for method in options.methods.split(","):
            if method == "trendodds":
                forecasts = to.backtest(
                    series, origins=years, rises=rises, jobs=options.jobs, sampler="tuned"
                ).forecasts
                scores = forecasts.query("kind == 'crossing' and model == 'average'")
            else:
                origins, _ = build_origins(series, years)
                tasks = [partial(score_peer, method, origin, rises) for origin in origins]
                scores = pd.DataFrame([row for rows in run_tasks(tasks, options.jobs) for row in rows])
            crps, coverage = scores["crps"].mean(), scores["covered"].mean()
            print(
                f"{name:11} {method:19} CRPS {crps:5.2f}  coverage {coverage:4.0%}  of {len(scores)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
