"""An argument of the wrong type gives an InputError, and never another exception."""

import inspect
from functools import partial

import numpy as np

import trendodds as to
from trendodds.comparison.settings import CompareSettings

from helpers import make_annual_times, make_noisy_series

SERIES = make_noisy_series(make_annual_times(30), np.arange(30.0), 0.5)
MODEL = to.Model(to.Line(), to.White(sigma=0.5), name="line")
INVALID_VALUES = [object(), "ten", [object(), "x"], {"a": object()}, float("nan"), 1j, np.ones((2, 2)), -1]


def list_calls():
    """Each public callable, with the keywords of a valid call."""
    result, point_fit = to.compare(SERIES, MODEL), to.least_squares(SERIES, "line")
    crossing, data = result.crossing(40), {"series": SERIES, "models": MODEL}
    study = to.backtest(**data, origins=[1970])
    return [
        (to.compare, {"series": SERIES, "models": "line:white"}),
        (to.fit, {"series": SERIES, "model": MODEL}),
        (to.map_fit, {"series": SERIES, "model": MODEL}),
        (to.least_squares, {"series": SERIES, "model": "line"}),
        (to.backtest, data | {"origins": [1970]}),
        (to.validate, data),
        (to.sensitivity, data | {"threshold": 40}),
        (to.batch, {"source": {"a": SERIES}, "models": MODEL, "threshold": 40}),
        (to.cross_check, {"fit": result.best}),
        (to.to_arviz, {"fit": result}),
        (to.save, {"result": result, "path": "result.nc", "overwrite": True}),
        (to.reopen, {"path": "result.nc"}),
        (to.Comparison, {"fits": result.best}),
        (to.Sampler, {}),
        (to.Series, {"time": [1, 2], "value": [3, 4]}),
        (to.Model, {"curve": to.Line()}),
        (to.Normal, {"mean": 0, "sd": 1}),
        (to.LogUniform, {"low": 1, "high": 2}),
        (to.Polynomial, {"degree": 2}),
        (to.Covariate, {"name": "x", "values": SERIES}),
        *((term, {}) for term in (to.Line, to.Exponential, to.BrokenLine, to.Harmonics, to.Matern)),
        (lambda function: to.Function(function), {}),
        (lambda sigma: to.White(sigma=sigma), {}),
        (lambda like: MODEL.simulate(like), {}),
        (lambda c0: MODEL.log_likelihood(SERIES, c0=c0, c1=1), {}),
        (partial(MODEL.simulate, SERIES), {}),
        (MODEL.prior_predictive, {"like": SERIES}),
        (MODEL.bind, {}),
        (SERIES.between, {}),
        (result.crossing, {"threshold": 40}),
        (result.crossings, {"thresholds": [40]}),
        (result.value, {"when": 1990}),
        (result.at, {"when": 1990}),
        (result.bayes_factor, {"first": "line", "second": "line"}),
        (point_fit.crossing, {"threshold": 40}),
        *((method, {}) for method in (result.forecast, result.growth, result.parameter)),
        (result.reweighted, {"weights": "evidence"}),
        *((method, {}) for method in (crossing.quantile, crossing.describe, crossing.probability_by)),
        *((method, {}) for method in (crossing.probability_above, result.best.summary, study.by_lead)),
        *((method, {}) for method in (point_fit.predict, point_fit.rmse, point_fit.powers, point_fit.first_year)),
    ]


def test_invalid_arguments_raise_only_input_errors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    internal, failures, rejection_count = {"crossing_cache", "fit_warnings", "original", "width"}, [], 0
    for function, valid in list_calls():
        parameters = inspect.signature(function).parameters
        names = [
            name for name, each in parameters.items() if each.kind is not each.VAR_KEYWORD and name not in internal
        ]
        names += list(CompareSettings.__annotations__) if function is to.compare else []
        for name in names:
            for value in INVALID_VALUES:
                try:
                    function(**valid | {name: value})
                except to.InputError:
                    rejection_count += 1
                except Exception as error:
                    failures.append(f"{getattr(function, '__qualname__', function)}({name}={value!r}): {error!r}")
    assert failures == []
    assert rejection_count > 800
