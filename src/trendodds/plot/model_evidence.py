"""Evidences and Bayes factors."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm

from trendodds.comparison.result import Comparison, as_comparison
from trendodds.data.formatting import format_probability
from trendodds.inference.fit import Fit
from trendodds.plot import style

MAX_MATRIX_SIZE = 8
DECISIVE_LOG_BAYES_FACTOR = 5.0  # odds of 150 to 1


def evidence(result: Comparison | Fit, *, ax: Axes | None = None) -> Axes:
    """Plot each log evidence as the posterior mean log likelihood minus the Occam penalty.

    Parameters
    ----------
    result : Comparison or Fit
        The fitted models.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    table = as_comparison(result).table()
    ax = style.prepare_axes(ax, style.compute_height(len(table)) + 0.3)
    rows, colors = np.arange(len(table)), [style.get_model_color(name) for name in table.index]
    log_evidences = table["log_evidence"] - table["log_evidence"].max()
    mean_log_likelihoods = table["mean_fit"] - table["log_evidence"].max()
    ax.axvline(0, color=style.LIGHT_GREY, linewidth=0.8, zorder=0)
    ax.hlines(rows, log_evidences, mean_log_likelihoods, colors=colors, linewidth=5, alpha=0.4)
    ax.scatter(mean_log_likelihoods, rows, facecolors="white", edgecolors=colors, linewidths=1.4, zorder=3)
    ax.scatter(log_evidences, rows, color=colors, zorder=4)
    ax.plot([], [], "o", color=style.GREY, label="log evidence")
    ax.plot([], [], color=style.GREY, linewidth=5, alpha=0.4, label="Occam penalty")
    ax.plot([], [], "o", color=style.GREY, markerfacecolor="white", label="mean fit")
    style.label_rows(ax, [f"{name} ({format_probability(value)})" for name, value in table["probability"].items()])
    style.add_legend_above(ax, 3)
    return style.label_axes(ax, "nats above the highest log evidence")


def bayes_factors(result: Comparison | Fit, *, ax: Axes | None = None) -> Axes:
    """Plot the matrix of log Bayes factors, of each row over each column.

    Parameters
    ----------
    result : Comparison or Fit
        The fitted models, of which the 8 most probable are shown.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    factors = as_comparison(result).log_bayes_factors().iloc[:MAX_MATRIX_SIZE, :MAX_MATRIX_SIZE]
    model_count = len(factors)
    ax = style.prepare_axes(ax, style.compute_height(model_count) + 0.6)
    edges, limit = np.arange(model_count + 1) - 0.5, 10 * DECISIVE_LOG_BAYES_FACTOR
    norm = SymLogNorm(DECISIVE_LOG_BAYES_FACTOR / 2, vmin=-limit, vmax=limit)
    ax.pcolormesh(edges, edges, factors.to_numpy(), cmap="RdBu", norm=norm, edgecolors="white", linewidth=1)
    for (row, column), factor in np.ndenumerate(factors.to_numpy()):
        if row != column:
            ax.text(
                column,
                row,
                format(factor, "+z.1f" if abs(factor) < 100 else "+.0f").replace("-", "−"),
                color="white" if abs(factor) > DECISIVE_LOG_BAYES_FACTOR else style.BLACK,
                fontsize=min(8.5, 80 / model_count),
                ha="center",
                va="center",
                in_layout=False,
            )
    style.label_rows(ax, factors.index)
    labels = [style.escape_label(name, 32) for name in factors.index]
    ax.set_xticks(range(model_count), labels, rotation=30, ha="right", rotation_mode="anchor")
    ax.tick_params(length=0)
    ax.spines["bottom"].set_visible(False)
    return style.label_axes(ax, "", title="Log Bayes factor, row over column (nats)")
