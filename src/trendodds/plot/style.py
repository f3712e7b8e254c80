"""The axes, colours and labels that all figures share."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import cycle
from math import ceil
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from trendodds._arguments import check_type, make_value_error
from trendodds._typing import FloatArray
from trendodds.data.formatting import replace_control_characters
from trendodds.data.joint import JointSeries
from trendodds.data.series import Series, SeriesLike, as_series
from trendodds.errors import InputError
from trendodds.inference.fit import Fit

type AxesArray = NDArray[Any]
type AxesLike = Axes | Sequence[Axes] | AxesArray

WIDTH_INCHES, HEIGHT_INCHES = 6.4, 3.6
BLACK, GREY, LIGHT_GREY = "#222222", "#777777", "#d5d5d5"
AVERAGE_COLOR, HIGHLIGHT_COLOR = "#004488", "#bb5566"
# The palette of Okabe and Ito, with colours of Paul Tol in place of black and yellow.
COLORS_BY_MODEL = {
    "constant": "#999933",
    "line": "#e69f00",
    "quadratic": "#0072b2",
    "cubic": "#009e73",
    "quartic": "#cc79a7",
    "exponential": "#d55e00",
    "saturating": "#56b4e9",
    "exponential_stop": "#332288",
    "logistic": "#117733",
    "drifting_slope": "#882255",
    "damped_slope": "#44aa99",
    "cycle": "#aa4499",
}
OTHER_COLORS = ("#663333", "#117733", "#44aa99", "#aa4499", "#cc6677", "#6699cc", "#997700")
CATEGORY_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933")
HATCHES = ("", "////", "....", "xxxx")  # distinguish areas of one colour
MAX_VECTOR_POINTS = 5000  # more are rasterized in a PDF
MAX_ERROR_BARS = 200


class ReportFigure(Figure):
    """A figure that is not registered with pyplot, and whose height the plot function sets."""

    def __init__(self) -> None:
        super().__init__(figsize=(WIDTH_INCHES, HEIGHT_INCHES))
        FigureCanvasAgg(self)


def read_series_argument(series: SeriesLike) -> Series:
    """Convert the parameter `series` of a plot function, and name it in errors."""
    if series is None:
        raise make_value_error("series", "a series or a source of trendodds.read", series)
    try:
        return as_series(series)
    except InputError as error:
        raise InputError(str(error).replace("`source`", "`series`"), error.code) from None


def get_model_color(name: str) -> str:
    """Return a colour that depends only on the name, and so is equal in all figures."""
    return COLORS_BY_MODEL.get(name) or OTHER_COLORS[crc32(name.encode()) % len(OTHER_COLORS)]


def escape_label(text: str, width: int = 64) -> str:
    """Wrap text, and prevent Matplotlib from parsing it as mathtext or omitting it from a legend."""
    wrapped = textwrap.fill(replace_control_characters(text, " "), width, break_on_hyphens=False).replace("$", r"\$")
    return f"\u200b{wrapped}" if wrapped.startswith("_") else wrapped


def append_unit(label: str, unit: str) -> str:
    """Add a unit in brackets, unless it is empty."""
    return f"{label} ({unit})" if unit else label


def format_residual_label(reference: str, fit: Fit) -> str:
    """Label a difference from `reference` on the transformed scale."""
    transform = fit.model.transform
    unit = fit.series.unit if transform.is_linear else transform.description
    return append_unit(f"departure from the {reference}", unit)


def compute_height(row_count: float) -> float:
    """Compute the height in inches of a figure with labelled rows."""
    return 1.3 + 0.32 * row_count


def prepare_axes(ax: Axes | None, height: float = HEIGHT_INCHES) -> Axes:
    """Return styled axes. `height` applies to a new figure or a `ReportFigure`, and not to the user's own."""
    check_type("ax", ax, Axes | None, "Matplotlib axes")
    if ax is None:
        import matplotlib.pyplot as plt  # a report needs neither pyplot nor a display

        ax = plt.figure(figsize=(WIDTH_INCHES, height), layout="constrained").add_subplot()
    elif isinstance(ax.figure, ReportFigure):
        ax.figure.set_figheight(height)
    return _apply_style(ax)


def prepare_grid(ax: AxesLike | None, panel_count: int, column_count: int, row_height: float) -> AxesArray:
    """Return a flat array of styled axes: those supplied, or a grid that replaces the single `ax`."""
    if ax is not None and not isinstance(ax, Axes):
        panels = np.array(ax, dtype=object).ravel()
        for panel in panels:
            check_type("ax", panel, Axes, "Matplotlib axes or an array of them")
        if len(panels) < panel_count:
            raise InputError(f"This plot has {panel_count} panels, and `ax` holds {len(panels)}. Give more, or one.")
        return np.array([_apply_style(panel) for panel in panels[:panel_count]])
    column_count = min(column_count, panel_count)
    row_count = ceil(panel_count / column_count)
    parent = prepare_axes(ax, 0.6 + row_count * row_height)
    figure, subplot_spec = parent.figure, parent.get_subplotspec()
    if subplot_spec is None:
        raise InputError("`ax` belongs to no grid, so it cannot be divided. Create it with plt.subplots.")
    parent.remove()
    if isinstance(figure, ReportFigure):  # its tight layout cannot space a nested grid
        cells: Any = figure.add_gridspec(row_count, column_count)
    else:
        cells = subplot_spec.subgridspec(row_count, column_count)
    return np.array([_apply_style(figure.add_subplot(cells[index])) for index in range(panel_count)])


def _apply_style(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize="small")
    if ax.get_xscale() == ax.get_yscale() == "linear" and not ax.has_data():
        ax.ticklabel_format(useOffset=False)
    return ax


def label_axes(ax: Axes, x_label: str, y_label: str = "", title: str = "") -> Axes:
    """Set the axis labels and the title."""
    ax.set_xlabel(escape_label(x_label))
    ax.set_ylabel(escape_label(y_label, 38))
    ax.set_title(escape_label(title), loc="left", fontsize="medium")
    return ax


def label_series_axes(ax: Axes, series: Series, title: str = "") -> Axes:
    """Label axes that show values against time."""
    ax.locator_params(axis="x", steps=[1, 2, 5, 10])  # avoids ticks such as 2007.5
    exposure = "" if series.exposure is None else f" at exposure {series.exposure[-1]:g}"
    return label_axes(ax, series.axis, series.label + series.format_baseline() + exposure, title)


def label_rows(ax: Axes, names: Iterable[str]) -> None:
    """Label the rows 0, 1, … from the top."""
    labels = [escape_label(name, 32) for name in names]
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def add_row_text(ax: Axes, x_fraction: float, row: int, text: str, **options: Any) -> None:
    """Add text to a row, at a fraction of the width of the axes."""
    ax.text(x_fraction, row, text, transform=ax.get_yaxis_transform(), fontsize="small", va="center", **options)


def add_legend(ax: Axes, **options: Any) -> None:
    """Add a legend whose markers are legible even if those of the data are tiny."""
    for handle in ax.legend(frameon=False, fontsize="small", **options).legend_handles:
        if isinstance(handle, Line2D):
            handle.set_markersize(max(handle.get_markersize(), 4))


def add_legend_above(ax: Axes, column_count: int) -> None:
    """Add a legend outside the data area."""
    add_legend(ax, loc="lower right", bbox_to_anchor=(1, 1), ncols=column_count, borderaxespad=0, columnspacing=1.2)


def draw_points(ax: Axes, time: FloatArray, value: FloatArray, color: str = BLACK, **options: Any) -> None:
    """Draw markers whose size decreases with their number."""
    size, is_rasterized = float(np.clip(45 / np.sqrt(len(time)), 1.0, 4.0)), len(time) > MAX_VECTOR_POINTS
    ax.plot(time, value, "o", color=color, markersize=size, markeredgewidth=0, rasterized=is_rasterized, **options)


def mark_events(ax: Axes, events: pd.DataFrame, values: FloatArray) -> None:
    """Circle the outliers of `Comparison.events` at `values`, and draw its level shifts as vertical lines.

    The value axis keeps its limits. An outlier beyond them is shown as an arrowhead at the edge.
    """
    times, is_outlier = events["time"].to_numpy(), (events["kind"] == "outlier").to_numpy()
    bottom, top = ax.set_ylim(ax.get_ylim())
    masks_by_marker = {"o": (values >= bottom) & (values <= top), "^": values > top, "v": values < bottom}
    label = "outlier"
    for marker, mask in masks_by_marker.items():
        if (rows := mask & is_outlier).any():
            position = times[rows], values[rows].clip(bottom, top)
            ax.plot(
                *position, marker, color=HIGHLIGHT_COLOR, fillstyle="none", markersize=8, clip_on=False, label=label
            )
            label = "_nolegend_"
    if not is_outlier.all():
        ax.vlines(
            times[~is_outlier], bottom, top, color=HIGHLIGHT_COLOR, linestyle=":", linewidth=1, label="level shift"
        )


def draw_series(ax: Axes, series: Series) -> None:
    """Draw the observations, with error bars if there are few. Counts are scaled to the last exposure."""
    if isinstance(series, JointSeries):
        for (name, member), color in zip(series.members.items(), cycle(CATEGORY_COLORS)):
            draw_points(ax, member.time, member.value, color, label=escape_label(name, 20), zorder=3)
        return
    series = series.standardize_exposure()
    if series.error is not None and len(series) <= MAX_ERROR_BARS:
        lower, upper = series.value - series.error, series.value + series.error
        ax.vlines(series.time, lower, upper, color=BLACK, linewidth=0.6, alpha=0.5)
    draw_points(ax, series.time, series.value, label="observed", zorder=3)


def limit_value_axis(ax: Axes, required_values: FloatArray) -> None:
    """Show the required values with a margin for labels, and clip a band that diverges."""
    finite = required_values[np.isfinite(required_values)]
    low, high, spread = finite.min(), finite.max(), np.ptp(finite)
    bottom, top = ax.get_ylim()
    ax.set_ylim(
        np.clip(bottom, low - spread / 2, low - spread / 10), np.clip(top, high + spread / 10, high + spread / 2)
    )
