"""Curves sampled from a prior or a posterior."""

from calendar import month_abbr

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from trendodds._arguments import check_integer, check_type, get_interval_probabilities
from trendodds._typing import FloatArray, Parameters
from trendodds.comparison.candidates import ModelLike
from trendodds.comparison.result import Comparison, as_fit
from trendodds.comparison.settings import ComparisonConfig
from trendodds.data.series import Series, SeriesLike
from trendodds.diagnostics.residuals import compute_residuals
from trendodds.errors import InputError
from trendodds.inference.fit import Fit
from trendodds.model.model import Model
from trendodds.plot import style
from trendodds.terms.base import Sum, Term

GRID_SIZE = 240
MIN_WINDOW_ROWS = 4


def prior_curves(
    model: Fit | Comparison | ModelLike,
    series: SeriesLike = None,
    *,
    count: int = 40,
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot trends sampled from the prior, over the observations.

    Parameters
    ----------
    model : Fit, Comparison, str, curve or Model
        A fit, a comparison for its best fit, or a model as in `trendodds.fit`.
    series : Series or any source of `trendodds.read`, optional
        The data. The default is the series of the fit; an unfitted model requires it.
    count : int, default 40
        Number of curves.
    seed : int, default 0
        Seed of the random stream.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    check_type("model", model, Fit | Comparison | Model | Term | Sum | str | list | tuple, "a fit or a model")
    count, rng = check_integer("count", count, 1), np.random.default_rng(check_integer("seed", seed, 0))
    if isinstance(model, Fit | Comparison):
        fit = as_fit(model)
        bound_model, series = fit.model, fit.series if series is None else style.read_series_argument(series)
    else:
        config = ComparisonConfig(model, harmonics=None if isinstance(model, Model) else 0).disable_automatic_terms()
        candidates = config.bind_candidates(style.read_series_argument(series))
        bound_model, series = candidates.get_only_model(), candidates.series
    return _draw_curves(bound_model, series, bound_model.parameter_space.sample_prior(count, rng), "prior", ax)


def posterior_curves(fit: Fit | Comparison, *, count: int = 40, ax: Axes | None = None) -> Axes:
    """Plot trends sampled from the posterior, without season or noise, over the observations.

    Parameters
    ----------
    fit : Fit or Comparison
        A comparison stands for its best fit.
    count : int, default 40
        Number of curves.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    fit = as_fit(fit)
    return _draw_curves(fit.model, fit.series, fit.get_first_draws(check_integer("count", count, 1)), "posterior", ax)


def season(fit: Fit | Comparison, *, level: float = 0.9, ax: Axes | None = None) -> Axes:
    """Plot the seasonal cycle at the middle of the series, over the detrended observations folded by phase.

    Parameters
    ----------
    fit : Fit or Comparison
        A fit with a seasonal term; the longest period is shown. A comparison stands for its best fit.
    level : float, default 0.9
        Probability inside the credible band.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    fit, probabilities = as_fit(fit), [0.5, *get_interval_probabilities(level)]
    series, period = fit.series, find_longest_period(fit.model)
    if period is None:
        raise InputError(f"The model '{fit.name}' has no season. Fit one with `harmonics=2`.", "invalid_model")
    phases, cycle_start = np.linspace(0, period, GRID_SIZE), (series.start + series.end) / 2 // period * period
    cycles = _evaluate_season(fit.model, period, cycle_start + phases, fit.draws)
    median, lower, upper = np.quantile(cycles, probabilities, axis=1)
    residuals = compute_residuals(fit).raw_residuals
    residuals -= _compute_running_mean(series.time, residuals, period)  # low-frequency noise would obscure the cycle
    posterior_means = {name: draws.mean(keepdims=True) for name, draws in fit.draws.items()}
    detrended = residuals + _evaluate_season(fit.model, period, series.time, posterior_means)[:, 0]

    ax, color = style.prepare_axes(ax), style.get_model_color(fit.name)
    style.draw_points(ax, series.time % period, detrended, style.GREY, label="observed, detrended")
    ax.plot(phases, median, color=color, label="median")
    ax.fill_between(phases, lower, upper, color=color, alpha=0.3, linewidth=0, label=f"{100 * level:g}% interval")
    ax.set_xlim(0, period)
    x_label = f"{series.axis}, within a cycle of {period:g}"
    if series.calendar and period == 1:
        ax.set_xticks((np.arange(12) + 0.5) / 12, month_abbr[1:])
        x_label = "month"
    style.add_legend(ax, loc="best" if len(series) < 1000 else "upper right")
    return style.label_axes(ax, x_label, style.format_residual_label("trend", fit), f"{fit.name}: seasonal cycle")


def find_longest_period(model: Model) -> float | None:
    """Return the longest period among the seasonal curves that have parameters and apply to all rows, or None."""
    return max(
        (
            curve.traits.period
            for curve in model.curves
            if curve.traits.period and curve.parameters and not curve.membership
        ),
        default=None,
    )


def _draw_curves(model: Model, series: Series, theta: Parameters, distribution: str, ax: Axes | None) -> Axes:
    if model.is_bare_likelihood:
        message = f"The model '{model.name}' is a likelihood with no curve. Plot its parameters."
        raise InputError(message, "invalid_model")
    times, has_trend = np.linspace(series.start, series.end, GRID_SIZE), any(curve.trend for curve in model.curves)
    with np.errstate(all="ignore"):
        values = model.transform.apply_inverse(model.mean(times, theta, trend_only=has_trend))
    ax = style.prepare_axes(ax)
    style.draw_series(ax, series)
    lines = [np.column_stack([times, curve]) for curve in values.T]
    ax.add_collection(LineCollection(lines, colors=style.get_model_color(model.name), linewidths=0.7, alpha=0.4))
    low, high = np.quantile(values[np.isfinite(values)], [0.01, 0.99])  # extreme draws must not set the scale
    observed = series.standardize_exposure().value
    low, high = min(low, observed.min()), max(high, observed.max())
    ax.set_ylim(low - 0.05 * (high - low), high + 0.05 * (high - low))
    return style.label_series_axes(ax, series, f"{model.name}: {len(lines)} curves from the {distribution}")


def _evaluate_season(model: Model, period: float, times: FloatArray, theta: Parameters) -> FloatArray:
    """Sum the curves of this period. The result has the shape (time_count, draw_count)."""
    total = np.zeros((len(times), 1))
    for curve, named_term in zip(model.curves, model.parameter_space.named_terms, strict=False):
        if curve.traits.period == period:
            curve_theta = named_term.select_parameters(theta)
            offset, columns = curve.design(times[:, None], curve_theta)
            total = total + offset + sum(curve_theta[name] * column for name, column in columns.items())
    return total


def _compute_running_mean(time: FloatArray, value: FloatArray, width: float) -> FloatArray:
    """Average over a centred window. Where it holds too few rows, use the overall mean."""
    starts, ends = np.searchsorted(time, [time - width / 2, time + width / 2])
    sums = np.append(0, np.cumsum(value))
    means = (sums[ends] - sums[starts]) / np.maximum(ends - starts, 1)
    return np.where(ends - starts >= MIN_WINDOW_ROWS, means, value.mean())
