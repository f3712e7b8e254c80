"""Decoding of dates that are written as numbers. An impossible date becomes NaN."""

from datetime import date

import numpy as np

from trendodds._typing import FloatArray
from trendodds.data.calendar import count_days_in_year
from trendodds.data.dates import (
    compute_period_midpoints,
    convert_dates,
    convert_timestamps,
    holds_for_nearly_all,
    is_ordinal,
)
from trendodds.reading.table import make_sample_slice


def convert_days_of_year(year: FloatArray, day_of_year: FloatArray, hours: FloatArray | None) -> FloatArray:
    """Convert days of the year, from 1. Without `hours`, each is placed at noon."""
    day_fraction = 0.5 if hours is None else hours / 24
    time = year + (day_of_year - 1 + day_fraction) / count_days_in_year(np.trunc(year))
    return np.where(is_ordinal(day_of_year, 366), time, np.nan)


def convert_elapsed_seconds(origin: str, seconds: FloatArray) -> FloatArray:
    """Convert seconds since an ISO 8601 timestamp. An impossible `origin` raises ValueError."""
    elapsed = np.where(np.abs(seconds) < 5e10, np.round(seconds), np.nan).astype("m8[s]")
    return convert_timestamps(np.datetime64(origin, "s") + elapsed)


def convert_compact_dates(numbers: FloatArray) -> FloatArray | None:
    """Convert numbers such as 2024.01, 202401, 20240131, 2024013112 or 202401311230. Other numbers give None."""
    sample = numbers[make_sample_slice(len(numbers), 1000)]
    sample = sample[np.isfinite(sample)]
    if not len(sample) or (typical := np.median(sample)) < 1000:
        return None
    if typical < 3000:
        return _convert_year_dot_month(numbers, sample)
    digit_count = len(str(int(typical)))
    if digit_count not in (6, 8, 10, 12) or not holds_for_nearly_all(sample % 1 == 0):
        return None
    twelve_digits = np.where(numbers % 1 == 0, numbers, np.nan) * 10.0 ** (12 - digit_count)
    year = twelve_digits // 1e8
    month, day, hour, minute = (twelve_digits // 10**exponent % 100 for exponent in (6, 4, 2, 0))
    if digit_count == 12 and _is_month_range(sample):
        last_year, last_month = day * 100 + hour, minute
        return (compute_period_midpoints(year, month, 12) + compute_period_midpoints(last_year, last_month, 12)) / 2
    if digit_count == 6:
        time = compute_period_midpoints(year, month, 12)
    else:
        time = convert_dates(year, month, day, hour + minute / 60)
    is_plausible = (time > 1000) & (time < 4000) & (hour <= 24)
    return np.where(is_plausible, time, np.nan) if is_plausible.sum() > 0.8 * np.isfinite(numbers).sum() else None


def expand_two_digit_years(years: FloatArray) -> FloatArray:
    """Add centuries, so that the years are as contiguous as possible, and end as late as they can before today."""
    is_known, expanded = np.isfinite(years), years.copy()
    known = np.unwrap(years[is_known] % 100, period=100)
    if (np.diff(known) > 0).any() and (np.diff(known) < 0).any():  # unsorted, so the largest gap separates the ends
        distinct = np.unique(known % 100)
        first = distinct[np.diff(distinct, prepend=distinct[-1] - 100).argmax()]
        known = first + (known - first) % 100
    expanded[is_known] = known + (date.today().year - known.max(initial=-np.inf)) // 100 * 100
    return expanded


def _convert_year_dot_month(numbers: FloatArray, sample: FloatArray) -> FloatArray | None:
    """Convert numbers such as 2024.01 for January 2024. Decimal years give None."""
    fractions = sample % 1
    if fractions.max() > 0.121 or not fractions.all() or np.ptp(sample) < 1:
        return None
    month = np.round(numbers % 1 * 100, 6)
    if is_ordinal(month[np.isfinite(numbers)], 12).all() and len(np.unique(month)) > 5:
        return compute_period_midpoints(np.floor(numbers), month, 12)
    return None


def _is_month_range(numbers: FloatArray) -> bool:
    """Return whether 12-digit numbers are a first and a last month, as 202312202402 is."""
    first_year, last_year = numbers // 1e8, numbers // 100 % 1e4
    return bool(np.isin(last_year - first_year, (0, 1)).all()) and bool(np.ptp(first_year))
