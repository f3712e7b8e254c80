"""Figures. Each function draws on `ax`, or on a new pyplot figure, and returns the axes.

No submodule has the name of a function, so that `plot.forecast`, for example, is always the function.
"""

from trendodds.plot.curves import posterior_curves, prior_curves, season
from trendodds.plot.diagnostics import autocorrelation, residuals
from trendodds.plot.forecasts import crossing, forecast, record
from trendodds.plot.maps import grid
from trendodds.plot.model_evidence import bayes_factors, evidence
from trendodds.plot.posteriors import change, pairs, parameters
from trendodds.plot.rival_forecasts import rivals
from trendodds.plot.scenario_forecasts import scenarios
from trendodds.plot.studies import backtest, sensitivity, validation

__all__ = [
    "autocorrelation",
    "backtest",
    "bayes_factors",
    "change",
    "crossing",
    "evidence",
    "forecast",
    "grid",
    "pairs",
    "parameters",
    "posterior_curves",
    "prior_curves",
    "record",
    "residuals",
    "rivals",
    "scenarios",
    "season",
    "sensitivity",
    "validation",
]
