"""The relative CRPS of the default forecasts, on a panel of real series and on the yearly competition series.

    python benchmarks/forecast_accuracy.py --panel DIRECTORY
    python benchmarks/forecast_accuracy.py --competitions M3 --peers SCORES.csv

DIRECTORY holds series.csv, sources.csv and peer_scores.csv. SCORES.csv comes from forecast_peers.py.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from forecast_tasks import PROBABILITIES, compute_log_ratios, load_competition, load_panel, score_quantiles

import trendodds as to
from trendodds._parallel import run_tasks


def add_task_arguments(parser):
    parser.add_argument("--panel", type=Path)
    parser.add_argument("--competitions", default="")
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--jobs", type=int, default=2)


def load_tasks(options):
    """Return the tasks, and the peers' scores by name, origin and method."""
    tasks = [task for corpus in options.competitions.split(",") if corpus for task in load_competition(corpus)]
    paths = [options.peers] if tasks else []
    if options.panel:
        tasks += load_panel(options.panel)
        paths.append(options.panel / "peer_scores.csv")
    return tasks, pd.concat(map(pd.read_csv, paths))


def select_target_rows(times, task):
    return np.searchsorted(np.floor(times), task.target_years)


def score_average(average, task):
    """Return the CRPS and the coverage of a model average."""
    times, paths = average.sample_paths(task.target_years[-1] + 0.75 - task.time[-1])
    quantiles = np.quantile(paths[select_target_rows(times, task)], PROBABILITIES, axis=1).T
    return score_quantiles(quantiles, task.target_values)


def score_task(task, with_stacking):
    result = to.compare(to.Series(task.time, task.value, unit=task.unit))
    results = {"trendodds": result}
    if with_stacking:
        try:
            results["trendodds, stacked"] = result.reweighted("stacking")
        except to.InputError:  # the series is too short
            results["trendodds, stacked"] = result
    return [[task.name, task.origin, name, *score_average(each.average, task)] for name, each in results.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_task_arguments(parser)
    parser.add_argument("--output", type=Path, help="write the score of every forecast to this CSV file")
    parser.add_argument("--stacking", action="store_true", help="also score the stacking weights")
    parser.add_argument("--stride", type=int, default=1, help="score only every N-th forecast")
    options = parser.parse_args()
    tasks, peer_scores = load_tasks(options)
    tasks = tasks[:: options.stride]
    rows_by_task = run_tasks([partial(score_task, task, options.stacking) for task in tasks], options.jobs)
    rows = [row for task_rows in rows_by_task for row in task_rows]
    scores = pd.concat([peer_scores, pd.DataFrame(rows, columns=peer_scores.columns)])
    scores = scores.merge(pd.DataFrame(tasks)[["corpus", "name", "origin"]])
    reference = scores.query("method == 'combination'")[["name", "origin", "crps"]]
    scores = scores.merge(reference.rename(columns={"crps": "reference_crps"}))
    scores["log_ratio"] = compute_log_ratios(scores["crps"], scores["reference_crps"])
    if options.output:
        scores.to_csv(options.output, index=False)
    for (corpus, method), group in scores.groupby(["corpus", "method"]):
        relative_crps, coverage = np.exp(group["log_ratio"].mean()), group["coverage"].mean()
        print(f"{corpus:8} {method:18} relative CRPS {relative_crps:.3f}  coverage {coverage:.1%}  of {len(group)}")


if __name__ == "__main__":
    main()
