"""The underlying level under each model, over the series and beyond it."""

import numpy as np
from matplotlib.axes import Axes

from trendodds.comparison.result import Comparison, as_comparison
from trendodds.data.formatting import format_probability
from trendodds.forecast.crossing_spec import resolve_horizon
from trendodds.forecast.events import remove_outliers
from trendodds.forecast.predictive import build_predictives
from trendodds.inference.fit import Fit
from trendodds.plot import style

MAX_MODEL_COUNT = 12
PATH_COUNT = 256
TIME_COUNT = 60  # of the past, and of the future
MIN_EMPHASIZED_PROBABILITY = 0.01


def rivals(result: Comparison | Fit, *, horizon: float | None = None, ax: Axes | None = None) -> Axes:
    """Plot the median underlying level of each model, which all follow the series and then diverge.

    Parameters
    ----------
    result : Comparison or Fit
        The fitted models, of which the 12 most probable are shown. Those under 1% are dashed.
    horizon : float, optional
        Length of the forecast, in the unit of the axis. The default is half the span.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    result = as_comparison(result)
    series, max_horizon = result.series, resolve_horizon(result.series, result.models, horizon)
    end = series.end + (min(series.span / 2, max_horizon) if horizon is None else max_horizon)
    times = np.union1d(np.linspace(series.start, series.end, TIME_COUNT), np.linspace(series.end, end, TIME_COUNT))
    probabilities = dict(list(result.probabilities.items())[:MAX_MODEL_COUNT])
    medians = {}
    for name in probabilities:
        with np.errstate(all="ignore"):
            levels = [each.sample_level(times) for each in build_predictives(result[name], "rivals", PATH_COUNT)]
        medians[name] = np.quantile(np.hstack(levels), 0.5, axis=1, method="inverted_cdf")

    ax, required_values = style.prepare_axes(ax, style.HEIGHT_INCHES + 0.4), [remove_outliers(result.best).value]
    style.draw_series(ax, series)
    for line in ax.lines:
        line.set(color=style.GREY, label="_nolegend_", zorder=1)
    for name, probability in probabilities.items():
        is_probable = probability >= MIN_EMPHASIZED_PROBABILITY
        ax.plot(
            times,
            medians[name],
            color=style.get_model_color(name),
            linestyle="-" if is_probable else "--",
            linewidth=1.6 if is_probable else 0.9,
            zorder=2 + probability,
            label=style.escape_label(f"{name} ({format_probability(probability)})", 32),
        )
        if is_probable:
            required_values.append(medians[name])
    ax.axvline(series.end, color=style.LIGHT_GREY, linewidth=0.8, zorder=0)
    style.limit_value_axis(ax, np.concatenate(required_values))
    style.add_legend(ax, loc="upper center", bbox_to_anchor=(0.45, -0.2), ncols=2, columnspacing=1.2)
    return style.label_series_axes(ax, series)
