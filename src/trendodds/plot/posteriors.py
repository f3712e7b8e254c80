"""Marginal and pairwise posteriors of parameters."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import Locator, LogLocator, MaxNLocator, NullLocator

from trendodds._arguments import as_list, check_choice, check_type, get_interval_probabilities
from trendodds._typing import FloatArray
from trendodds.comparison.result import Comparison, as_fit
from trendodds.errors import InputError
from trendodds.inference.fit import Fit
from trendodds.plot import style
from trendodds.plot.style import AxesArray, AxesLike
from trendodds.terms.priors import LogUniform, Prior, SpikeAndSlab

BIN_COUNT = 60
CHANGE_POINT_BIN_COUNT = 80
DEFAULT_PAIRED_COUNT = 5
PAIRED_DRAW_COUNT = 2000


def parameters(fit: Fit | Comparison, names: Sequence[str] | None = None, *, ax: AxesLike | None = None) -> AxesArray:
    """Plot each marginal posterior density (filled) and its prior density (a line), on one scale.

    Parameters
    ----------
    fit : Fit or Comparison
        A comparison stands for its best fit.
    names : str or sequence of str, optional
        The parameters. The default is all that are not fixed. One with a log-uniform prior gets a log axis.
    ax : matplotlib.axes.Axes or array of them, optional
        One for each panel, or a single one whose area is divided. The default is a new figure.

    Returns
    -------
    ndarray of matplotlib.axes.Axes, of shape (parameter_count,)
        The panels.
    """
    fit = as_fit(fit)
    names, priors = _select_parameters(fit, names), fit.model.parameter_space.free_priors
    column_count, row_height = 4 if len(names) > 6 else 3, 1.15 if len(names) > 3 else 1.8
    panels = style.prepare_grid(ax, len(names), column_count, row_height)
    for name, panel in zip(names, panels, strict=True):
        _draw_marginal(panel, priors[name], fit.draws[name], style.get_model_color(fit.name))
        panel.set_xlabel(_format_label(fit, name), fontsize="small")
        panel.set_yticks([])
        panel.spines["left"].set_visible(False)
    style.add_legend(panels[0], loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0, handlelength=1)
    return panels


def pairs(fit: Fit | Comparison, names: Sequence[str] | None = None, *, ax: AxesLike | None = None) -> AxesArray:
    """Plot 2,000 posterior draws for each pair of parameters.

    Parameters
    ----------
    fit : Fit or Comparison
        A comparison stands for its best fit.
    names : sequence of str, optional
        Two or more parameters. The default is the first five that are not fixed.
    ax : matplotlib.axes.Axes or array of them, optional
        One for each panel, or a single one whose area is divided. The default is a new figure.

    Returns
    -------
    ndarray of matplotlib.axes.Axes, of shape (parameter_count − 1, parameter_count − 1)
        The panels. Those above the diagonal are hidden.
    """
    fit = as_fit(fit)
    names = _select_parameters(fit, None)[:DEFAULT_PAIRED_COUNT] if names is None else _select_parameters(fit, names)
    if len(names) < 2:
        raise InputError("`names` must hold two or more free parameters. For one, use plot.parameters.")
    size, draws, color = len(names) - 1, fit.get_first_draws(PAIRED_DRAW_COUNT), style.get_model_color(fit.name)
    row_height = max(5.2 / size, 1.0) if size > 1 else 3.4
    panels = style.prepare_grid(ax, size**2, size, row_height).reshape(size, size)
    for (row, column), panel in np.ndenumerate(panels):
        if column > row:
            panel.set_axis_off()
            continue
        x_name, y_name, is_bottom, is_left = names[column], names[row + 1], row == size - 1, column == 0
        panel.scatter(draws[x_name], draws[y_name], s=6, color=color, alpha=0.3, linewidths=0)
        panel.locator_params(nbins=3)
        panel.tick_params(labelbottom=is_bottom, labelleft=is_left)
        if is_bottom:
            panel.set_xlabel(_format_label(fit, x_name), fontsize="small")
        if is_left:
            panel.set_ylabel(_format_label(fit, y_name), fontsize="small")
    return panels


def change(fit: Fit | Comparison, *, level: float = 0.9, ax: Axes | None = None) -> Axes:
    """Plot the posterior density of each change point, or of the time at which growth stops.

    Parameters
    ----------
    fit : Fit or Comparison
        A comparison stands for its best fit.
    level : float, default 0.9
        Probability inside the credible intervals in the legend.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    fit, probabilities = as_fit(fit), [0.5, *get_interval_probabilities(level)]
    series, names = fit.series, fit.model.date_parameters
    if not names:
        raise InputError(
            f"The model '{fit.name}' has no stop or change point. Give a `fit` of exponential_stop or broken_line.",
            "invalid_model",
        )
    ax = style.prepare_axes(ax, 2.8)
    times = np.concatenate([[series.start, series.end], *(fit.draws[name] for name in names)])
    edges = np.histogram_bin_edges(times, CHANGE_POINT_BIN_COUNT)
    for name, hatch in zip(names, cycle(style.HATCHES)):
        median, lower, upper = map(series.format_time, np.quantile(fit.draws[name], probabilities))
        density, _ = np.histogram(fit.draws[name], edges, density=True)
        ax.stairs(
            density,
            edges,
            fill=True,
            facecolor=style.get_model_color(fit.name),
            edgecolor="white",
            alpha=0.75,
            hatch=hatch,
            label=style.escape_label(f"{name}: {median} ({100 * level:g}% interval {lower} to {upper})"),
        )
    ax.set_xlim(edges[0], edges[-1])
    _, top = ax.get_ylim()
    ax.set_ylim(top=top * (1.05 + 0.12 * len(names)))  # leaves space for the legend
    style.add_legend(ax, loc="upper left")
    y_label = "probability per year" if series.calendar else "probability per unit"
    return style.label_axes(ax, series.axis, y_label, f"{fit.name}: where the trend changes")


def _format_label(fit: Fit, name: str) -> str:
    return style.escape_label(style.append_unit(name, fit.format_unit(name)), 18)


def _select_parameters(fit: Fit, names: Sequence[str] | None) -> list[str]:
    free_names = list(fit.model.parameter_space.free_priors)
    # A histogram cannot show the point mass of a spike-and-slab posterior well.
    default_names = [name for name in free_names if not isinstance(fit.model.priors[name], SpikeAndSlab)]
    if fit.series.member_names:  # a panel for each coefficient of each series would be unreadable
        default_names = [name for name in default_names if not name.endswith("]") or name.startswith("slope_deviation")]
    selected = default_names if names is None else as_list(names)
    for name in selected:
        check_type("names", name, str, "one or more parameter names")
        check_choice("free parameter", name, free_names)
    if not selected:
        raise InputError(f"There is no free parameter of '{fit.name}' to plot. Give one a prior.", "invalid_model")
    return selected


def _draw_marginal(ax: Axes, prior: Prior, draws: FloatArray, color: str) -> None:
    """Draw over four posterior widths, or over the central 99.8% of the prior if that is narrower."""
    is_log_scale = isinstance(prior, LogUniform)
    if is_log_scale:
        ax.set_xscale("log")
    scale = ax.xaxis.get_transform()
    prior_low, prior_high = scale.transform(prior.quantile(np.array([0.001, 0.999])))
    low, high = np.quantile(scale.transform(draws), [0.002, 0.998])
    margin = 1.5 * (high - low) or 1e-3 * (prior_high - prior_low) or 1.0
    low, high = min(low, max(prior_low, low - margin)), max(high, min(prior_high, high + margin))
    if low == high:
        low, high = low - margin, high + margin
    grid = scale.inverted().transform(np.linspace(low, high, 2 * BIN_COUNT + 1))
    edges, centres = grid[::2], grid[1::2]
    counts, _ = np.histogram(draws, edges)
    prior_heights = np.diff(prior.cdf(edges)) * len(draws) / counts.max()
    ax.stairs(counts / counts.max(), edges, fill=True, color=color, alpha=0.7, linewidth=0, label="posterior")
    ax.plot(centres, prior_heights, color=style.BLACK, linewidth=1, label="prior")
    ax.set(xlim=(edges[0], edges[-1]), ylim=(-0.03, 1.05 * max(1, prior_heights.max())))
    ax.xaxis.set_major_locator(_choose_log_locator(low, high) if is_log_scale else MaxNLocator(3))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter("{x:z.8g}")


def _choose_log_locator(low_exponent: float, high_exponent: float) -> Locator:
    """Choose a locator that gives two or three ticks, as a panel has no space for more."""
    if np.floor(high_exponent) > np.ceil(low_exponent):
        return LogLocator(numticks=3)
    return LogLocator(subs=(1, 3)) if high_exponent - low_exponent > 1 else MaxNLocator(3)
