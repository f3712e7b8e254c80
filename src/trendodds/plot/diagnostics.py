"""Residual diagnostics."""

import numpy as np
from matplotlib.axes import Axes

from trendodds._arguments import check_integer
from trendodds.comparison.result import Comparison, as_fit
from trendodds.diagnostics.residuals import (
    DEFAULT_LAG_COUNT,
    compute_autocorrelation,
    compute_residuals,
    compute_white_noise_band,
)
from trendodds.inference.fit import Fit
from trendodds.plot import style


def residuals(fit: Fit | Comparison, *, ax: Axes | None = None) -> Axes:
    """Plot the observations minus the posterior mean curve, on the transformed scale.

    An outlier is marked at its observed value, and its dot is the residual without its error.

    Parameters
    ----------
    fit : Fit or Comparison
        A comparison stands for its best fit.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    fit = as_fit(fit)
    fit_residuals, events, ax = compute_residuals(fit), Comparison(fit).events(), style.prepare_axes(ax, 2.8)
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    style.draw_points(ax, fit.series.time, fit_residuals.raw_residuals, style.get_model_color(fit.name))
    if len(events):
        values = fit.series.standardize_exposure().value
        rows = [
            np.flatnonzero((fit.series.time == time) & (values == value))[0]
            for time, value in events[["time", "value"]].to_numpy()
        ]
        style.mark_events(ax, events, (fit.model.transform_series(fit.series).series.value - fit_residuals.curve)[rows])
        style.add_legend_above(ax, 2)
    return style.label_axes(ax, fit.series.axis, style.format_residual_label("curve", fit), f"{fit.name}: residuals")


def autocorrelation(fit: Fit | Comparison, *, lags: int = DEFAULT_LAG_COUNT, ax: Axes | None = None) -> Axes:
    """Plot the sample autocorrelation of the residuals and of the standardized innovations.

    Parameters
    ----------
    fit : Fit or Comparison
        A comparison stands for its best fit.
    lags : int, default 24
        Largest lag, in observations. It is limited to a quarter of the length of the series.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    fit, lag_count = as_fit(fit), check_integer("lags", lags, 1)
    fit_residuals = compute_residuals(fit)
    of_residuals = compute_autocorrelation(fit_residuals.raw_residuals, lag_count)
    of_innovations = compute_autocorrelation(fit_residuals.standardized_innovations, lag_count)
    lag_numbers, band = np.arange(1, len(of_residuals) + 1), compute_white_noise_band(len(fit.series))
    ax, color = style.prepare_axes(ax, 3.0), style.get_model_color(fit.name)
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.plot(lag_numbers, of_residuals, "o", color=style.GREY, markerfacecolor="white", markersize=4, label="residuals")
    ax.vlines(lag_numbers, 0, of_innovations, color=color)
    ax.plot(lag_numbers, of_innovations, "o", color=color, markersize=4, label="standardized innovations")
    ax.axhspan(-band, band, color=style.LIGHT_GREY, alpha=0.6, linewidth=0, zorder=0, label="white noise (95%)")
    ax.locator_params(axis="x", integer=True)
    ax.set_ylim(top=1.25)  # leaves space for the legend
    bottom, _ = ax.get_ylim()
    ax.set_yticks([tick for tick in ax.get_yticks() if bottom <= tick <= 1.001])
    style.add_legend(ax, loc="upper center", ncols=3, borderaxespad=0, columnspacing=1.2)
    return style.label_axes(ax, "lag (observations)", "autocorrelation", f"{fit.name}: residual autocorrelation")
