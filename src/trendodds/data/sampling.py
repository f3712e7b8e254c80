"""The sampling pattern of a series, and its continuation into the future."""

from functools import lru_cache

import numpy as np

from trendodds._typing import FloatArray, IntArray
from trendodds.data.calendar import get_month_index, get_year
from trendodds.data.series import MIN_ANNUAL_STEP, Series
from trendodds.errors import InputError

MAX_FUTURE_TIMES = 600_000
MAX_REPLICATES = 50  # more would slow a forecast and hardly change it
MAX_ANNUAL_STEP = 1.05  # years: with a time step up to this, every year has an observation
MIN_ANNUAL_SPAN = 0.85  # years: twelve monthly observations span 11/12


def is_sub_annual(series: Series) -> bool:
    """Return whether a calendar year holds several observations."""
    return series.calendar and series.step < MIN_ANNUAL_STEP


def covers_a_year(series: Series) -> bool:
    """Return whether the series is long enough to have an annual mean."""
    return series.calendar and series.span > MIN_ANNUAL_SPAN


def find_sampled_months(series: Series) -> IntArray:
    """Find the month indices that are observed. A series of under three years is assumed to cover all."""
    return np.unique(get_month_index(series.time)) if series.span > 3 else np.arange(12)


@lru_cache(maxsize=4)  # every model of a comparison asks
def count_replicates(series: Series) -> int:
    """Count the observations that recently shared each time. Future times are assumed to have as many."""
    _, counts = np.unique(series.time, return_counts=True)
    return min(int(np.median(counts[-12:])), MAX_REPLICATES)


def get_regular_step(series: Series) -> float:
    """Return the time step, rounded to an exact fraction of a year on a calendar axis."""
    return 1 / round(1 / series.step) if series.calendar and series.step < MAX_ANNUAL_STEP else series.step


def build_time_grid(series: Series, after: float, until: float) -> FloatArray:
    """Continue the sampling pattern over the times later than `after`, up to the first at or past `until`."""
    step, anchor = get_regular_step(series), series.end
    if is_sub_annual(series) and anchor % 1 == 0.5 and anchor - series.time[-2] >= MIN_ANNUAL_STEP:
        anchor -= step / 2  # the series ends with annual means, and mid-year lies between two months
    first, last = np.floor((after - anchor) / step + 1e-6) + 1, np.ceil((until - anchor) / step - 1e-6)
    if last - first > MAX_FUTURE_TIMES:
        raise InputError(
            f"This forecast needs {last - first:,.0f} time steps, and the limit is {MAX_FUTURE_TIMES:,}. "
            'Shorten `horizon`, or use `definition="trend"`.',
            "limit_exceeded",
        )
    times = anchor + step * np.arange(first, max(first, last) + 1)
    if is_sub_annual(series) and step < 0.1:
        sampled_times = times[np.isin(get_month_index(times), find_sampled_months(series))]
        return sampled_times if len(sampled_times) else times
    return times


def group_times_by_year(series: Series, until: float) -> tuple[FloatArray, list[FloatArray]]:
    """Return the middle and the times of each year, from the last observed one to the first that reaches `until`.

    The times of the first year include its observed part.
    """
    first_year = int(get_year(series.time[-1:])[0])
    last_year = max(first_year, int(np.ceil(until - 0.5)))
    times, years = build_time_grid(series, first_year - 1, last_year + 1), np.arange(first_year, last_year + 1)
    boundaries = np.searchsorted(get_year(times), np.append(years, last_year + 1))
    return np.add(years, 0.5), np.split(times, boundaries)[1:-1]
