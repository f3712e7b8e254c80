"""Filters of a series in which each value represents the period around its time."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_toeplitz

from trendodds._typing import FloatArray
from trendodds.data.series import Series

MAX_AUTOREGRESSIVE_ORDER = 24
MAX_TIME_SCALE = 1e12  # in time steps; stands for no decay


def compute_running_mean(series: Series, width: float) -> Series:
    """Average over a centred window, at every time at which that mean changes its slope."""
    series = _fill_gaps(series)
    edges = _compute_period_edges(series)
    integral = np.append(0, np.cumsum(series.value * np.diff(edges)))
    centres = np.union1d(edges - width / 2, edges + width / 2).clip(edges[0] + width / 2, edges[-1] - width / 2)
    centres = centres[np.diff(centres, prepend=-np.inf) > 1e-6 * series.step]
    sums = np.interp(centres + width / 2, edges, integral) - np.interp(centres - width / 2, edges, integral)
    return Series(centres, sums / width, width=series.step)


def accumulate_flux(flux: Series, response: Sequence[Sequence[float]]) -> Series:
    """Convolve a flux with Σ fraction·exp(−age / time scale), which gives a stock that starts at zero."""
    flux = _fill_gaps(flux)
    edges = _compute_period_edges(flux)
    fractions, time_scales = np.transpose(response)
    time_scales = np.minimum(time_scales, MAX_TIME_SCALE * flux.step)
    stocks = np.zeros((len(edges), len(fractions)))
    for index, decayed in enumerate(-np.expm1(-np.diff(edges)[:, None] / time_scales)):
        stocks[index + 1] = stocks[index] + decayed * (flux.value[index] * time_scales - stocks[index])
    return Series(edges, stocks @ fractions, width=flux.step)


class AutoregressivePaths:
    """Continuations of equally spaced values, by the Yule-Walker autoregression that has the lowest AIC."""

    def __init__(self, values: FloatArray, path_count: int, rng: np.random.Generator) -> None:
        self.mean, self.rng, count = values.mean(), rng, len(values)
        centred, max_order = values - self.mean, min(MAX_AUTOREGRESSIVE_ORDER, count // 5)
        covariances = np.array([centred[lag:] @ centred[: count - lag] for lag in range(max_order + 1)]) / count
        orders = range(1, max_order + 1 if covariances[0] else 0)
        fits = [np.empty(0), *(solve_toeplitz(covariances[:order], covariances[1 : order + 1]) for order in orders)]
        variances = np.array([covariances[0] - each @ covariances[1 : len(each) + 1] for each in fits]).clip(1e-300)
        order = int(np.argmin(count * np.log(variances) + 2 * np.arange(len(fits))))
        self.coefficients, self.sd = fits[order][::-1], np.sqrt(variances[order])
        self.last_observed_row = order
        self.rows = np.repeat(centred[count - order - 1 :, None], path_count, axis=1)

    def get_values(self, leads: FloatArray) -> FloatArray:
        """Return each path at the nearest whole number of steps after the last value. `leads` has two axes."""
        indices, known_count = self.last_observed_row + np.rint(leads).clip(0).astype(int), len(self.rows)
        if indices.max() >= known_count:
            # Doubling keeps the copies linear in the horizon.
            shape = max(indices.max() + 1 - known_count, known_count), self.rows.shape[1]
            self.rows = np.vstack([self.rows, self.sd * self.rng.standard_normal(shape)])
            for row in range(known_count, len(self.rows)):
                self.rows[row] += self.coefficients @ self.rows[row - len(self.coefficients) : row]
        return self.mean + np.take_along_axis(self.rows, indices, axis=0)


def _fill_gaps(series: Series) -> Series:
    """Interpolate where several time steps are missing, as between the points of a coarse scenario."""
    positions = np.append(0, np.cumsum(np.maximum(np.rint(np.diff(series.time) / series.step), 1)))
    time, value = (np.interp(np.arange(positions[-1] + 1), positions, each) for each in (series.time, series.value))
    return Series(time, value, width=series.step)


def _compute_period_edges(series: Series) -> FloatArray:
    time, half_step = series.time, series.step / 2
    return np.concatenate([time[:1] - half_step, (time[1:] + time[:-1]) / 2, time[-1:] + half_step])
