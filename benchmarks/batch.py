"""The speed of `batch` against Rbeast, its accuracy against `compare`, and its scaling on grids.

python benchmarks/batch.py speed
python benchmarks/batch.py accuracy --panel DIRECTORY
python benchmarks/batch.py grid [--cells 1000] [--models constant,line]
"""

import argparse
import os
import subprocess
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import xarray as xr
from forecast_accuracy import score_average
from forecast_tasks import compute_log_ratios, load_panel
from scipy.signal import lfilter

import trendodds as to
from trendodds._parallel import run_tasks
from trendodds.comparison.run import run_comparison
from trendodds.comparison.settings import ComparisonConfig
from trendodds.inference.estimators import QUICK_SAMPLER
from trendodds.studies.summary import EFFORT, MIN_FORECAST_WEIGHT


def simulate_anomalies(count, year_count, rng):
    """Warming of 0.01 to 0.04 a year, which passes 0 at the year 50, with AR(1) noise."""
    noise = lfilter([1], [1, -0.3], rng.normal(size=(year_count + 20, count)), axis=0)[20:] * rng.uniform(
        0.1, 0.3, count
    )
    return rng.uniform(0.01, 0.04, count) * (np.arange(year_count)[:, None] - 49) + noise


def time_side_by_side(source, values, threshold):
    """Return the CPU seconds for each series, of trendodds and of Rbeast."""
    import Rbeast

    start = time.process_time()
    to.batch(source, threshold=threshold)
    middle = time.process_time()
    for column in values.T:
        Rbeast.beast(column.copy(), start=1960, season="none", quiet=1, print_param=0, print_progress=0)
    return np.diff([start, middle, time.process_time()]) / values.shape[1]


def measure_speed(options):
    """A shared machine's speed drifts, so the two tools alternate after every ten series."""
    sys.unraisablehook = lambda _: None  # under Python 3.14, each call of Rbeast reports an ignored exception
    rng, years, seconds = np.random.default_rng(0), np.arange(1960, 2020), defaultdict(list)
    for _ in range(13):
        anomalies = simulate_anomalies(10, 60, rng)
        growth = 10 * np.exp(anomalies)
        own_years = [{i: to.Series(years + i + 0.5, each[:, i]) for i in range(10)} for each in (anomalies, growth)]
        grid = xr.DataArray(anomalies, {"year": years, "cell": range(10)})
        seconds["anomalies, own years"].append(time_side_by_side(own_years[0], anomalies, 1))
        seconds["anomalies, one grid"].append(time_side_by_side(grid, anomalies, 1))
        seconds["growth, three transforms"].append(time_side_by_side(own_years[1], growth, 30))
    for name, rows in seconds.items():
        own, peer = np.mean(rows[1:], axis=0)  # the first round loads the compiled code
        print(f"{name:26} trendodds {own:.3f} s  Rbeast {peer:.3f} s  ratio {own / peer:.2f}", flush=True)


def compare_estimators(task):
    series, config = to.Series(task.time, task.value, unit=task.unit), ComparisonConfig(sampler=QUICK_SAMPLER)
    nested, quick = to.compare(series), run_comparison(config, config.bind_candidates(series), effort=EFFORT)
    evidences = nested.table().join(quick.table().add_suffix("_quick"))
    averages = nested.average, quick.average.omit_negligible(MIN_FORECAST_WEIGHT)
    return evidences, [task.name, task.origin, *(score_average(each, task)[0] for each in averages)]


def measure_accuracy(options):
    tables, rows = zip(
        *run_tasks([partial(compare_estimators, task) for task in load_panel(options.panel)], 2), strict=True
    )
    evidences = pd.concat(tables)
    evidences["z"] = (evidences["log_evidence_quick"] - evidences["log_evidence"]) / np.hypot(
        evidences["error"], evidences["error_quick"]
    )
    for name, part in {"all models": evidences, "models over 5%": evidences.query("probability > 0.05")}.items():
        fractions = ", ".join(f"{(part['z'].abs() <= limit).mean():.1%} within {limit}" for limit in (1, 2, 3))
        print(f"{name} ({len(part)}): {fractions} stated errors; the largest error is {part['error_quick'].max():.2f}")
    peers = pd.read_csv(options.panel / "peer_scores.csv").query("method == 'combination'")
    scores = pd.DataFrame(rows, columns=["name", "origin", "compare", "batch"]).merge(peers)
    for name in "compare", "batch":
        print(f"{name}: relative CRPS {np.exp(compute_log_ratios(scores[name], scores['crps']).mean()):.3f}")


def run_grid_command(cell_count, jobs, models):
    """Return the seconds, the peak memory in MB, and the fraction of intervals that hold the true crossing."""
    values, threshold = simulate_anomalies(cell_count, 150, np.random.default_rng(0)), 0.6
    coordinates = {
        "time": pd.date_range("1970", periods=50, freq="YS"),
        "lat": np.arange(cell_count // 50),
        "lon": np.arange(50),
    }
    with TemporaryDirectory() as directory:
        xr.DataArray(values[:50].reshape(50, -1, 50), coordinates, name="tas").to_netcdf(f"{directory}/grid.nc")
        arguments = f"compare grid.nc --threshold {threshold} --direction up --jobs {jobs} --out maps {models}".split()
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "trendodds", *arguments], cwd=directory, stdout=subprocess.DEVNULL
        )
        usage = os.wait4(process.pid, 0)[2]
        seconds, maps = time.perf_counter() - start, xr.load_dataset(f"{directory}/maps/maps.nc")
    excess, cells = values[49:] - threshold, np.arange(cell_count)
    rows = (excess >= 0).argmax(axis=0)
    truth = 2019.5 + rows - excess[rows, cells] / (excess[rows, cells] - excess[rows - 1, cells])
    is_covered = (maps["lower"].to_numpy().ravel() <= truth) & (truth <= maps["upper"].to_numpy().ravel())
    return seconds, usage.ru_maxrss / 1024, is_covered[rows > 0].mean()


def measure_grid(options):
    models = f"--models {options.models}" if options.models else ""
    for cell_count, jobs in (options.cells, 1), (options.cells, 2), (10 * options.cells, 2):
        seconds, memory, coverage = run_grid_command(cell_count, jobs, models)
        print(
            f"{cell_count:6} cells, {jobs} jobs: {seconds:6.1f} s, {memory:.0f} MB, coverage {coverage:.1%}", flush=True
        )


def main():
    sections = {"speed": measure_speed, "accuracy": measure_accuracy, "grid": measure_grid}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("section", choices=sections)
    parser.add_argument("--panel", type=Path)
    parser.add_argument("--cells", type=int, default=1000)
    parser.add_argument("--models")
    options = parser.parse_args()
    sections[options.section](options)


if __name__ == "__main__":
    main()
