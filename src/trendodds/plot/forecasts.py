"""The series, its forecast, and the distribution of a crossing time."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from trendodds._arguments import as_list, check_number, check_type, get_interval_probabilities
from trendodds._typing import FloatArray
from trendodds.comparison.result import Comparison, as_comparison
from trendodds.data.formatting import MIN_PRINTED_PROBABILITY, format_probability
from trendodds.data.sampling import covers_a_year, is_sub_annual
from trendodds.data.series import SeriesLike
from trendodds.forecast.crossing import Crossing, choose_horizon
from trendodds.forecast.crossing_spec import resolve_horizon
from trendodds.forecast.distribution import Distribution
from trendodds.forecast.events import remove_outliers
from trendodds.inference.fit import Fit
from trendodds.plot import style

MIN_VISIBLE_PROBABILITY = 0.01  # a model with less has no row
BIN_COUNT = 60
LABEL_HEIGHT_FRACTION = 0.07  # of the axes


def record(series: SeriesLike, *, ax: Axes | None = None) -> Axes:
    """Plot a series, with its error bars if it has at most 200 observations.

    Parameters
    ----------
    series : Series or any source of `trendodds.read`
        The data.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    series, ax = style.read_series_argument(series), style.prepare_axes(ax)
    style.draw_series(ax, series)
    return style.label_series_axes(ax, series)


def forecast(
    result: Comparison | Fit,
    threshold: float | Crossing | Iterable[float | Crossing] | None = None,
    *,
    start: float | None = None,
    horizon: float | None = None,
    level: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Plot the series and a fan chart of the model-averaged forecast.

    Parameters
    ----------
    result : Comparison or Fit
        The fitted models.
    threshold : float, Crossing, or an iterable of them, optional
        Thresholds to mark, with the median and the interval of their crossing times. The default is none.
    start : float, optional
        The first time shown, for a close-up. The default is that of the series.
    horizon : float, optional
        Length of the forecast, in the unit of the axis. By default it ends shortly after the last crossing.
    level : float, default 0.9
        Probability inside the credible band. The 50% band is always shown.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    result = as_comparison(result)
    get_interval_probabilities(level)
    series = result.series
    start = series.start if start is None else check_number("start", start, maximum=series.end)
    crossings = [each if isinstance(each, Crossing) else result.crossing(each) for each in as_list(threshold)]
    if horizon is None:
        max_horizon = resolve_horizon(
            series, result.models, max((each.spec.horizon for each in crossings), default=None)
        )
        horizon = min(choose_horizon(series, crossings, level), max_horizon)
    thresholds = np.array([each.spec.threshold for each in crossings])
    times, paths = result.average.sample_paths(
        resolve_horizon(series.get_target(), result.models, horizon), thresholds.tolist()
    )

    def compute_quantiles(probabilities: ArrayLike) -> FloatArray:
        return np.quantile(paths, np.asarray(probabilities, dtype=float), axis=1, method="inverted_cdf")

    ax, median = style.prepare_axes(ax), compute_quantiles(0.5)
    style.draw_series(ax, series)
    quantity = "annual mean" if is_sub_annual(series) and covers_a_year(series) else "forecast"
    ax.plot(times, median, color=style.AVERAGE_COLOR, linewidth=1.4, label=f"{quantity}: median")
    for band_level in sorted({0.5, level}):
        lower, upper = compute_quantiles(get_interval_probabilities(band_level))
        alpha, label = 0.17 if band_level == max(level, 0.5) else 0.3, f"{100 * band_level:g}% interval"
        ax.fill_between(times, lower, upper, color=style.AVERAGE_COLOR, alpha=alpha, linewidth=0, label=label)
    ax.set_xlim(start - 0.02 * (series.end - start), times[-1])
    cleaned, events = remove_outliers(result.best), result.events().query("time >= @start")
    if start > series.start:
        ax.set_ylim(lower.min(), upper.max())  # the hidden observations must not set the range
    style.limit_value_axis(ax, np.concatenate([cleaned.value[cleaned.time >= start], median, thresholds]))
    style.mark_events(ax, events, events["value"].to_numpy())
    for each in crossings:
        # The label is on the side away from the first observation, unless it would cover another threshold there.
        label_sign = 1 if each.spec.threshold >= series.value[0] else -1
        distances = label_sign * (thresholds - each.spec.threshold) / np.ptp(ax.get_ylim())
        if ((distances > 0) & (distances < LABEL_HEIGHT_FRACTION)).any():
            label_sign = -label_sign
        _draw_threshold(ax, each, level, float(times[-1]), label_sign)
    style.add_legend_above(ax, 2)
    return style.label_series_axes(ax, series)


def crossing(crossing: Crossing, *, level: float = 0.9, ax: Axes | None = None) -> Axes:
    """Plot the distribution of a crossing time, averaged and by model, with the probability of no crossing.

    Parameters
    ----------
    crossing : Crossing
        A result of `Comparison.crossing`. Models under 1% count in the average, but get no row.
    level : float, default 0.9
        Probability inside each credible interval.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    check_type("crossing", crossing, Crossing, "a result of the method crossing")
    get_interval_probabilities(level)
    series, probabilities = crossing.series, crossing.probabilities
    min_probability = min(MIN_VISIBLE_PROBABILITY, max(probabilities.values()))
    labels = [name for name in crossing.by_model if probabilities[name] >= min_probability]
    distributions, colors = [crossing.by_model[name] for name in labels], list(map(style.get_model_color, labels))
    if len(crossing.by_model) > 1:
        labels = ["average", *(f"{name} ({format_probability(probabilities[name])})" for name in labels)]
        distributions, colors = [crossing, *distributions], [style.AVERAGE_COLOR, *colors]
    ax = style.prepare_axes(ax, style.compute_height(1.4 * len(labels)) + 0.5)
    edges = np.linspace(*_choose_time_range(crossing), BIN_COUNT + 1)
    for row, (distribution, color) in enumerate(zip(distributions, colors, strict=True)):
        _draw_crossing_row(ax, row, distribution, edges, level, color)
    heading = f"not reached\nby {series.format_time(crossing.horizon_end)}"
    ax.text(1.03, 1, heading, transform=ax.transAxes, fontsize="small", va="bottom")
    ax.set_xlim(edges[0], edges[-1])
    ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    style.label_rows(ax, labels)
    style.label_axes(ax, f"{series.axis}, with the median and {100 * level:g}% interval")
    ax.set_title(style.escape_label(crossing.title, 30), loc="left", fontsize="medium")
    return ax


def _draw_threshold(ax: Axes, crossing: Crossing, level: float, max_time: float, label_sign: int) -> None:
    threshold, color, (lower, upper) = crossing.spec.threshold, style.HIGHLIGHT_COLOR, crossing.interval(level)
    ax.axhline(threshold, color=color, linewidth=0.9, linestyle="--")
    if np.isfinite(lower):
        limits = [lower, min(upper, max_time)]
        ax.plot(limits, [threshold, threshold], color=color, linewidth=3, solid_capstyle="butt", zorder=4)
    if np.isfinite(crossing.median):
        ax.plot(crossing.median, threshold, "o", color=color, markeredgecolor="white", markersize=6, zorder=5)
    quantity = f"{threshold:.13g} {crossing.series.unit}".rstrip()
    ax.annotate(
        style.escape_label(f"{quantity} ({crossing.spec.definition}): {_format_crossing_label(crossing, level)}", 80),
        (0.01, threshold),
        (0, 3 * label_sign),
        xycoords=("axes fraction", "data"),
        textcoords="offset points",
        color=color,
        fontsize="small",
        va="bottom" if label_sign > 0 else "top",
        in_layout=False,
        zorder=6,
        bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.5},
    )


def _format_crossing_label(crossing: Crossing, level: float) -> str:
    (lower, upper), format_time = crossing.interval(level), crossing.series.format_time
    if np.isinf(crossing.median):
        return f"probably not by {format_time(crossing.horizon_end)}"
    median = f"next in {format_time(crossing.median)}" if crossing.gone_back else format_time(crossing.median)
    if lower == upper:
        return median
    if np.isinf(upper):
        return f"{median} (from {format_time(lower)})"
    return f"{median} ({format_time(lower)} to {format_time(upper)})"


def _draw_crossing_row(ax: Axes, row: int, crossing: Crossing, edges: FloatArray, level: float, color: str) -> None:
    baseline, median, not_reached = row + 0.3, crossing.median, crossing.probability_not_reached
    probabilities, _ = np.histogram(crossing.values, edges, weights=crossing.weights / crossing.weights.sum())
    if probabilities.any():
        heights = 0.75 * probabilities.sum() * probabilities / probabilities.max()  # scaled by the visible probability
        ax.stairs(baseline - heights, edges, baseline=baseline, fill=True, color=color, alpha=0.45, linewidth=0)
    limits = np.clip(crossing.interval(level), edges[0], edges[-1])
    ax.plot(limits, [baseline, baseline], color=color, solid_capstyle="butt")
    if median < edges[0]:
        style.add_row_text(ax, 0.01, row, f"← {crossing.series.format_time(median)}", ha="left", color=style.GREY)
    elif median <= edges[-1]:
        ax.plot(median, baseline, "o", color=color, markeredgecolor="white", markersize=6)
    elif np.isfinite(median):
        style.add_row_text(ax, 0.99, row, f"{crossing.series.format_time(median)} →", ha="right", color=style.GREY)
    text_color = style.BLACK if not_reached >= MIN_PRINTED_PROBABILITY else style.GREY
    style.add_row_text(ax, 1.03, row, format_probability(not_reached), color=text_color)


def _choose_time_range(crossing: Crossing) -> tuple[float, float]:
    is_reached = np.isfinite(crossing.values) & (crossing.weights > 0)
    if not is_reached.any():
        return crossing.series.end, crossing.horizon_end
    times = Distribution(crossing.values[is_reached], crossing.weights[is_reached]).quantile([0.002, 0.975]).tolist()
    for name, each in crossing.by_model.items():
        if crossing.probabilities[name] >= MIN_VISIBLE_PROBABILITY and np.isfinite(each.median):
            times.append(each.median)
    margin = 0.15 * (max(times) - min(times)) or 0.05 * crossing.series.span
    return min(times) - margin, max(times) + margin
