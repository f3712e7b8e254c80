"""Forecasts under several scenarios."""

from collections.abc import Iterable, Mapping
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from trendodds._arguments import as_list, get_interval_probabilities
from trendodds.comparison.result import Comparison, as_comparison
from trendodds.comparison.scenarios import ScenarioForecast, Scenarios
from trendodds.forecast.conditions import Paths
from trendodds.forecast.crossing_spec import CrossingOptions, resolve_horizon
from trendodds.inference.fit import Fit
from trendodds.plot import style


def scenarios(
    result: Comparison | Fit,
    scenarios: Mapping[str, Paths],
    threshold: float | Iterable[float] | None = None,
    *,
    horizon: float | None = None,
    level: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Plot the series, and its model-averaged forecast under each scenario.

    Parameters
    ----------
    result : Comparison or Fit
        The fitted models.
    scenarios : dict
        For each scenario's name, the paths of the covariates by their names.
    threshold : float or iterable of float, optional
        Thresholds to mark, with the median of each crossing time. The default is none.
    horizon : float, optional
        Length of the forecasts, in the unit of the axis. By default they end with the shortest path.
    level : float, default 0.9
        Probability inside the credible bands.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    average = as_comparison(result).average
    get_interval_probabilities(level)
    resolved = Scenarios.resolve(
        average.series, average.models, scenarios, as_list(threshold), CrossingOptions(horizon=horizon)
    )
    return draw_scenarios(resolved.compute_forecasts(average), horizon, level, ax=ax)


def draw_scenarios(
    forecasts: Mapping[str, ScenarioForecast], horizon: float | None, level: float, *, ax: Axes | None
) -> Axes:
    """Draw forecasts whose crossings are already computed."""
    first, models = (
        next(iter(forecasts.values())),
        [model for each in forecasts.values() for model in each.average.models],
    )
    series, thresholds = first.average.series, [crossing.spec.threshold for crossing in first.crossings]
    horizon, ax = resolve_horizon(series, models, horizon), style.prepare_axes(ax)
    data = next(iter(first.average.fits.values())).series
    style.draw_series(ax, data)
    required_values = [data.standardize_exposure().value, np.array(thresholds)]
    for (name, forecast), color in zip(forecasts.items(), cycle(style.CATEGORY_COLORS)):
        times, paths = forecast.average.sample_paths(horizon + series.end - forecast.average.series.end, thresholds)
        median, lower, upper = np.quantile(paths, [0.5, *get_interval_probabilities(level)], axis=1)
        required_values.append(median)
        label = "_nolegend_" if name in data.member_names else style.escape_label(name, 30)
        ax.plot(times, median, color=color, linewidth=1.4, label=label)
        ax.fill_between(times, lower, upper, color=color, alpha=0.2, linewidth=0)
        for crossing in forecast.crossings:
            ax.plot(crossing.median, crossing.spec.threshold, "o", color=color, markeredgecolor="white", zorder=5)
    for threshold in thresholds:
        ax.axhline(threshold, color=style.HIGHLIGHT_COLOR, linewidth=0.9, linestyle="--")
    style.limit_value_axis(ax, np.concatenate(required_values))
    style.add_legend_above(ax, min(len(forecasts) + 1, 4))
    return style.label_series_axes(ax, series)
