"""Validation, backtest and sensitivity studies."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from trendodds._arguments import check_type
from trendodds.data.formatting import MIN_PRINTED_PROBABILITY
from trendodds.forecast.crossing_spec import CrossingSpec
from trendodds.plot import style
from trendodds.studies.backtest import AVERAGE, Backtest
from trendodds.studies.sensitivity import BASE_VARIANT, Sensitivity
from trendodds.studies.validation import Validation

MAX_LINEAR_ERROR_RATIO = 30  # a wider range of errors gets a log axis
MAX_HORIZONTAL_LABEL_LENGTH = 50  # characters in all tick labels


def validation(study: Validation, *, ax: Axes | None = None) -> Axes:
    """Plot the training and validation error of each model, and the test error of the chosen one.

    Parameters
    ----------
    study : Validation
        The result of `trendodds.validate`.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    check_type("study", study, Validation, "the result of validate")
    scores, ax = study.scores, style.prepare_axes(ax)
    positions, colors = np.arange(len(scores)), [style.get_model_color(name) for name in scores.index]
    ax.plot(positions, scores["train_rmse"], "o--", color=style.GREY, markerfacecolor="white", label="training")
    ax.plot(positions, scores["validation_rmse"], "o-", color=style.GREY, label="validation")
    ax.scatter(positions, scores["validation_rmse"], s=55, color=colors, zorder=3)
    if study.test_rmse is not None:
        index = list(scores.index).index(study.chosen)
        ax.plot(index, study.test_rmse, "*", color=style.BLACK, markersize=10, zorder=4, label="test, after refitting")
    errors = scores[["train_rmse", "validation_rmse"]].to_numpy()
    if errors.max() > MAX_LINEAR_ERROR_RATIO * errors.min() > 0:
        ax.set_yscale("log")
    else:
        ax.set_ylim(bottom=0)
    labels = [style.escape_label(name, 32) for name in scores.index]
    if sum(map(len, labels)) > MAX_HORIZONTAL_LABEL_LENGTH:
        ax.set_xticks(positions, labels, rotation=30, ha="right")
    else:
        ax.set_xticks(positions, labels)
    style.add_legend(ax)
    y_label = style.append_unit("root mean square error", study.series.unit)
    return style.label_axes(ax, "model", y_label, f"Validation chooses {study.chosen}")


def backtest(study: Backtest, model: str = AVERAGE, *, ax: Axes | None = None) -> Axes:
    """Plot each forecast of a crossing time minus its outcome. An interval that covers the outcome includes zero.

    Parameters
    ----------
    study : Backtest
        The result of `trendodds.backtest`.
    model : str, default "average"
        The model whose forecasts are shown. The default is the model average.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    check_type("study", study, Backtest, "the result of backtest")
    check_type("model", model, str, "a model name")
    forecasts, series, ax = study.select_forecasts("crossing", model), study.series, style.prepare_axes(ax)
    targets = forecasts["target"].unique()
    color = style.AVERAGE_COLOR if model == AVERAGE else style.get_model_color(model)
    spacing = min(np.diff(np.unique(forecasts["origin"])), default=series.step)
    offsets = 0.6 * spacing * (np.arange(len(targets)) - (len(targets) - 1) / 2) / len(targets)
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    for target, offset, marker in zip(targets, offsets, cycle("os^Dv")):
        rows = forecasts[forecasts["target"] == target]
        median, lower, upper = (rows[column] - rows["outcome"] for column in ("median", "lower", "upper"))
        positions, colors = rows["origin"] + offset, np.where(rows["covered"], color, style.HIGHLIGHT_COLOR).tolist()
        face_colors = np.where(rows["cut_off"], "white", colors).tolist()
        ax.vlines(positions, lower, upper, colors=colors, linewidth=1)
        ax.scatter(positions, median, s=16, facecolors=face_colors, edgecolors=colors, marker=marker, zorder=3)
        ax.plot([], [], marker, color=color, markersize=4, label=style.escape_label(f"{target:+g} {series.unit}"))
    if not forecasts["covered"].all():
        ax.plot([], [], color=style.HIGHLIGHT_COLOR, label="missed")
    if forecasts["cut_off"].any():
        ax.plot([], [], "o", color=color, markerfacecolor="white", markersize=4, label="censored")
    ax.margins(y=0.15)
    style.add_legend(ax, loc="upper center", ncols=min(len(targets) + 2, 5), borderaxespad=0)
    title = f"{model}: {100 * study.level:g}% intervals hold {forecasts['covered'].mean():.0%} of the outcomes"
    unit = "years" if series.calendar else series.axis
    return style.label_axes(ax, f"{series.axis} of the forecast's origin", f"forecast − outcome ({unit})", title)


def sensitivity(study: Sensitivity, *, ax: Axes | None = None) -> Axes:
    """Plot the crossing time under each variant or, if there is no threshold, the model probabilities.

    Parameters
    ----------
    study : Sensitivity
        The result of `trendodds.sensitivity`.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    check_type("study", study, Sensitivity, "the result of sensitivity")
    ax = style.prepare_axes(ax, style.compute_height(len(study.variants)) + 0.2)
    if study.crossing:
        _draw_crossing_times(ax, study, study.crossing.spec)
    else:
        _draw_probabilities(ax, study)
    ruled_out = study.variants["ruled_out"]
    style.label_rows(ax, [f"{name} (ruled out)" if is_out else str(name) for name, is_out in ruled_out.items()])
    return ax


def _draw_crossing_times(ax: Axes, study: Sensitivity, spec: CrossingSpec) -> None:
    series, variants = study.series, study.variants
    times = variants[["lower", "median", "upper"]].to_numpy(float)
    finite = times[np.isfinite(times)]
    first, last = (finite.min(), finite.max()) if len(finite) else (series.end, series.end + spec.horizon)
    margin = 0.06 * (last - first) or 0.05 * series.span
    max_time = last + margin
    base_limits = [min(variants[column][BASE_VARIANT], max_time) for column in ("lower", "upper")]
    ax.axvspan(*base_limits, color=style.LIGHT_GREY, alpha=0.45, linewidth=0)
    for row, ((lower, median, upper), best) in enumerate(zip(times, variants["best"], strict=True)):
        color = style.get_model_color(best)
        ax.plot(np.minimum([lower, upper], max_time), [row, row], color=color, solid_capstyle="butt")
        if np.isfinite(median):
            ax.plot(median, row, "o", color=color)
        if np.isinf(upper):
            ax.plot(max_time, row, ">", color=color, clip_on=False)
        style.add_row_text(ax, 1.04, row, style.escape_label(best, 24))
    ax.text(1.04, 1, "best model", transform=ax.transAxes, fontsize="small", color=style.GREY, va="bottom")
    ax.set_xlim(first - margin, max_time)
    x_label = f"{series.axis}, with the median and {100 * study.level:g}% interval"
    if np.isinf(times).any():
        x_label += "; an arrow is not reached"
    style.label_axes(ax, x_label, title=f"{series.format_quantity(spec.threshold)} ({spec.definition})")


def _draw_probabilities(ax: Axes, study: Sensitivity) -> None:
    probabilities = study.probabilities.fillna(0)
    starts, rows = probabilities.cumsum(axis=1) - probabilities, range(len(probabilities))
    used_colors: list[str] = []
    for name in probabilities.columns[probabilities.max() >= MIN_PRINTED_PROBABILITY]:
        color, label = style.get_model_color(name), style.escape_label(name, 24)
        hatch = style.HATCHES[used_colors.count(color) % len(style.HATCHES)]
        ax.barh(rows, probabilities[name], 0.7, starts[name], color=color, edgecolor="white", hatch=hatch, label=label)
        used_colors.append(color)
    ax.set_xlim(0, 1)
    style.add_legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
    style.label_axes(ax, "probability of each model")
