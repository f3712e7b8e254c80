"""Estimate the weights and hyperpriors of `trendodds.comparison.learned_priors`, with cross-validation by series.

    python benchmarks/default_priors.py --panel DIRECTORY --competitions M1,M3,Tourism --peers SCORES.csv

Every variant of every default model is fitted once, roughly, under equal weights and log-uniform priors. Any other
choice then only reweights its forecast paths. The loss is the mean log relative CRPS, with a ridge penalty.
"""

import argparse
from functools import partial
from typing import NamedTuple
from unittest.mock import patch
from zlib import crc32

import numpy as np
from forecast_accuracy import add_task_arguments, load_tasks, select_target_rows
from forecast_tasks import compute_log_ratios
from scipy.optimize import minimize
from scipy.special import softmax

import trendodds as to
from trendodds._blas import limit_blas_threads
from trendodds._parallel import run_tasks
from trendodds.comparison import learned_priors
from trendodds.comparison.settings import ComparisonConfig
from trendodds.forecast.quantities import sample_forecast_paths
from trendodds.inference.estimators import QUICK_SAMPLER
from trendodds.inference.target import build_target
from trendodds.terms.registry import get_tag

WEIGHT_NAMES = [*learned_priors.MODEL_WEIGHTS, *learned_priors.TRANSFORM_WEIGHTS]
TILTED_PARAMETERS = dict(learned_priors.PARETO_SHAPES)
PATH_COUNT = 512
BIN_COUNT = 6  # of a tilted parameter's log-uniform prior
GRID_PROBABILITIES = np.r_[0.0005, 0.002, np.linspace(0.005, 0.995, 40), 0.998, 0.9995]
FOLD_COUNT = 4
RIDGE_PENALTY = 2e-4
PANEL_WEIGHT = 4  # the panel has few series, but they are the kind that trendodds is for


class Component(NamedTuple):
    """The paths of one variant whose tilted parameter lies in one bin."""

    log_weight: float
    has_weight: list[bool]  # for each of WEIGHT_NAMES
    log_ranges: list[float]  # for each tilted parameter: log(high / low) of its prior, or 0 if the model lacks it
    bin_index: int
    paths: np.ndarray


class ReweightableForecast(NamedTuple):
    log_weights: np.ndarray  # (component_count,)
    has_weight: np.ndarray  # (component_count, weight_count)
    log_ranges: np.ndarray  # (component_count, tilt_count)
    bin_indices: np.ndarray  # (component_count,)
    tail_probabilities: np.ndarray  # (component_count, grid_size): of being beyond a grid point, seen from the outcome
    grid_widths: np.ndarray  # (grid_size,)

    def compute_crps(self, parameters):
        """Integrate the squared tail probability between the levels 2.5% and 97.5%, as the 19 quantiles do."""
        log_factors, shapes = np.split(parameters, [len(WEIGHT_NAMES)])
        bin_log_weights = -np.outer(self.log_ranges @ shapes, np.arange(BIN_COUNT) / BIN_COUNT)
        tilts = softmax(bin_log_weights, axis=1)[np.arange(len(bin_log_weights)), self.bin_indices]
        weights = softmax(self.log_weights + self.has_weight @ log_factors + np.log(tilts))
        return ((weights @ self.tail_probabilities).clip(0.025, 0.975) ** 2 - 0.025**2) @ self.grid_widths / 0.95


def sample_components(task):
    series, rng = to.Series(task.time, task.value, unit=task.unit), np.random.default_rng(0)
    with patch.dict(learned_priors.PARETO_SHAPES, clear=True):
        candidates = ComparisonConfig().bind_candidates(series)
    for model in candidates.models:
        target = build_target(model, candidates.series)
        samples = QUICK_SAMPLER.select_estimator(target).estimate_evidence(target, rng)[0]
        indices = rng.permutation(samples.resample(PATH_COUNT, rng))
        fit = to.Fit(
            model, candidates.series, 0, 0, *target.complete_draws(samples.unit_points, indices, rng), None, 0, 0
        )
        times, paths = sample_forecast_paths(fit, task.target_years[-1] + 0.75 - task.time[-1])
        tags, log_ranges, bins = set(map(get_tag, model.terms)), [], np.zeros(paths.shape[1], dtype=int)
        for tag, (name, _) in TILTED_PARAMETERS.items():
            log_ranges.append(np.log(model.priors[name].high / model.priors[name].low) if tag in tags else 0.0)
            if tag in tags:
                bins = (BIN_COUNT * 0.999 * model.priors[name].cdf(fit.draws[name][: len(bins)])).astype(int)
        has_weight = [name in (model.name, model.transform.name) for name in WEIGHT_NAMES]
        for index in np.unique(bins):
            selected_paths = paths[select_target_rows(times, task)][:, bins == index].clip(-1e30, 1e30)
            log_weight = samples.log_evidence + np.log(np.mean(bins == index))
            yield Component(log_weight, has_weight, log_ranges, index, np.sort(selected_paths))


def prepare_forecast(task):
    with limit_blas_threads():
        components = list(sample_components(task))
    largest = max(each.log_weight for each in components)
    components = [each for each in components if each.log_weight > largest - 14]
    counts = [each.paths.shape[1] for each in components]
    weights = np.repeat(softmax([0.3 * each.log_weight for each in components]) / counts, counts)
    pooled = np.hstack([each.paths for each in components])
    quantiles = np.quantile(pooled, GRID_PROBABILITIES, axis=1, weights=weights, method="inverted_cdf").T
    grid = np.sort(np.column_stack([quantiles, task.target_values]))
    midpoints = (grid[:, 1:] + grid[:, :-1]) / 2
    cdfs = (
        np.array([list(map(np.searchsorted, each.paths, midpoints, strict=True)) for each in components])
        / np.c_[counts][..., None]
    )
    tails = np.where(midpoints > task.target_values[:, None], 1 - cdfs, cdfs).reshape(len(components), -1)
    *columns, _ = zip(*components, strict=True)
    return ReweightableForecast(*map(np.array, columns), tails, np.diff(grid).ravel() / len(grid))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_task_arguments(parser)
    options = parser.parse_args()
    tasks, peer_scores = load_tasks(options)
    reference = peer_scores.query("method == 'combination'").set_index(["name", "origin"])["crps"]
    reference_crps = np.array([reference[task.name, task.origin] for task in tasks])
    forecasts = run_tasks([partial(prepare_forecast, task) for task in tasks], options.jobs)
    corpora = np.array([task.corpus for task in tasks])
    folds = np.array([crc32(task.name.encode()) % FOLD_COUNT for task in tasks])
    equal_weights = np.zeros(len(WEIGHT_NAMES) + len(TILTED_PARAMETERS))

    def compute_losses(parameters, is_selected):
        crps = np.array([forecasts[index].compute_crps(parameters) for index in np.flatnonzero(is_selected)])
        return compute_log_ratios(crps, reference_crps[is_selected])

    def estimate_parameters(is_selected):
        weights = np.where(corpora[is_selected] == "panel", PANEL_WEIGHT, 1)

        def compute_objective(parameters):
            loss = np.average(compute_losses(parameters, is_selected), weights=weights)
            return 100 * (loss + RIDGE_PENALTY * parameters @ parameters)

        return minimize(compute_objective, equal_weights, method="L-BFGS-B", options={"maxiter": 15}).x

    held_out_losses = np.empty(len(tasks))
    for fold in range(FOLD_COUNT):
        held_out_losses[folds == fold] = compute_losses(estimate_parameters(folds != fold), folds == fold)
    estimates = estimate_parameters(folds >= 0)
    log_weights = np.log([*learned_priors.MODEL_WEIGHTS.values(), *learned_priors.TRANSFORM_WEIGHTS.values()])
    in_use = np.append(log_weights, [shape for _, shape in TILTED_PARAMETERS.values()])
    results = {
        "equal weights": compute_losses(equal_weights, folds >= 0),
        "cross-validated": held_out_losses,
        "values in use": compute_losses(in_use, folds >= 0),
    }
    for label, losses in results.items():
        scores = (f"{corpus} {np.exp(losses[corpora == corpus].mean()):.3f}" for corpus in dict.fromkeys(corpora))
        print(f"{label:16}", *scores, sep="  ")
    log_factors, shapes = np.split(estimates, [len(WEIGHT_NAMES)])
    print("weights:", *(f"{name} {np.exp(value):.2g}" for name, value in zip(WEIGHT_NAMES, log_factors, strict=True)))
    print("Pareto shapes:", *(f"{tag} {shape:.2f}" for tag, shape in zip(TILTED_PARAMETERS, shapes, strict=True)))


if __name__ == "__main__":
    main()
