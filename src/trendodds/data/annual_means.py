"""Calendar-year means of a series with missing months."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from trendodds._typing import BoolArray, FloatArray, IntArray
from trendodds.data.calendar import TIME_TOLERANCE_YEARS
from trendodds.data.sampling import find_sampled_months, get_regular_step, is_sub_annual
from trendodds.data.series import Series


class TimedValues(NamedTuple):
    """Values whose first axis runs along `times`. A second axis, if any, runs over paths."""

    times: FloatArray
    values: FloatArray


@lru_cache(maxsize=4)  # the forecast of every model needs them
def compute_annual_means(series: Series) -> TimedValues:
    """Compute the mean of each sufficiently complete year, at mid-year.

    A series with at most one observation time a year keeps its times, and only its replicates are averaged.
    """
    series = series.get_target().observed.standardize_exposure()
    if not is_sub_annual(series):
        return TimedValues(*_average_by_key(series.time, series.value))
    # Months are averaged first, so that a densely sampled season does not outweigh the others.
    months, monthly_means = _average_by_key(np.floor((series.time + TIME_TOLERANCE_YEARS) * 12), series.value)
    years, year_indices, month_counts = np.unique(months // 12, return_inverse=True, return_counts=True)
    table = np.full((len(years), 12), np.nan)
    table[year_indices, (months % 12).astype(int)] = monthly_means
    # A single value exactly at mid-year is already an annual mean, as in a spliced series.
    is_annual_value = (month_counts == 1) & np.isin(years + 0.5, series.time)
    means = np.where(is_annual_value, np.nanmean(table, axis=1), _compute_season_adjusted_means(table))
    expected_count = min(len(find_sampled_months(series)), round(1 / series.step))
    is_complete = is_annual_value | _find_complete_years(month_counts, expected_count)
    return TimedValues(years[is_complete] + 0.5, means[is_complete])


def get_annual_mean_step(series: Series) -> float:
    """Return the typical time step between the values of `compute_annual_means`."""
    return 1.0 if is_sub_annual(series) else get_regular_step(series)


def _average_by_key(keys: FloatArray, values: FloatArray) -> tuple[FloatArray, FloatArray]:
    distinct_keys, indices = np.unique(keys, return_inverse=True)
    return distinct_keys, np.bincount(indices, values) / np.bincount(indices)


def _find_complete_years(month_counts: IntArray, expected_count: int) -> BoolArray:
    """Compare each year's number of months with that of its neighbours, since the sampling may change."""
    if len(month_counts) < 5:
        return month_counts >= min(expected_count, 11)
    typical_counts = np.pad(np.median(sliding_window_view(month_counts, 5), axis=1), 2, mode="edge")
    required_counts = np.where(typical_counts >= 11, 11, typical_counts / 2)
    required_counts[[0, -1]] = np.minimum(typical_counts[[0, -1]], 11)  # the series may start or end in mid-year
    return month_counts >= required_counts


def _compute_season_adjusted_means(table: FloatArray) -> FloatArray:
    """Average each row of months, with missing ones imputed by a least-squares fit of year and month effects."""
    is_observed, raw_means = np.isfinite(table), np.nanmean(table, axis=1)
    counts = is_observed.sum(axis=1)
    normal_matrix = np.diag(is_observed.sum(axis=0)) - is_observed.T @ (is_observed / counts[:, None])
    anomaly_sums = np.nansum(table - raw_means[:, None], axis=0)
    month_effects, *_ = np.linalg.lstsq(normal_matrix, anomaly_sums, rcond=1e-9)  # the solution sums to zero
    return raw_means + ~is_observed @ month_effects / counts
