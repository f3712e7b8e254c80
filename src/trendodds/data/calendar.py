"""Decimal years: conversion from dates, and parsing of periods."""

import re
from datetime import date

import numpy as np

from trendodds._typing import FloatArray, IntArray

type TimeLike = float | str | date

# The first instant of a month, written to four decimals, must not fall into the previous month.
TIME_TOLERANCE_YEARS = 1e-3


def to_decimal_years(timestamps: np.ndarray) -> FloatArray:
    """Convert `numpy.datetime64` values to decimal years. NaT becomes NaN."""
    year = timestamps.astype("M8[Y]")
    year_start, next_year_start = year.astype("M8[D]"), (year + np.timedelta64(1, "Y")).astype("M8[D]")
    return year.astype(np.int64) + 1970 + (timestamps - year_start) / (next_year_start - year_start)


def format_timestamp(time: float, *, with_time_of_day: bool) -> str:
    """Format a decimal year as an ISO 8601 date, optionally with the hour and minute."""
    year, fraction = divmod(time, 1)
    minutes = round(fraction * float(count_days_in_year(np.array(year))) * 24 * 60)
    timestamp = np.datetime64(f"{int(year):04d}-01-01") + np.timedelta64(minutes, "m")
    return str(np.datetime_as_string(timestamp, "m" if with_time_of_day else "D")).replace("T", " ")


def count_days_in_year(year: FloatArray | IntArray) -> FloatArray:
    """Return 365 or 366 for each Gregorian year."""
    is_leap_year = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0))
    return 365.0 + is_leap_year


def get_year(time: FloatArray) -> IntArray:
    """Return the calendar year of each decimal year."""
    return np.floor(time + TIME_TOLERANCE_YEARS / 10).astype(int)


def get_month_index(time: FloatArray) -> IntArray:
    """Return the month of each decimal year, from 0 for January."""
    return np.floor((time + TIME_TOLERANCE_YEARS) % 1 * 12).astype(int)


def parse_calendar_period(text: str, *, allow_compact: bool) -> tuple[float, float] | None:
    """Return the half-open interval of a year, month or day, or None if `text` has none of those forms.

    With `allow_compact`, 200006 and 20000630 are a month and a day. An impossible date raises ValueError.
    """
    match = re.fullmatch(r"(\d{4})[-/](\d\d?)(?:[-/](\d\d?)(?:[ T].*)?)?", text)
    if allow_compact and not match:
        match = re.fullmatch(r"(\d{4})(\d\d)(\d\d)?", text)
    if match:
        first = np.datetime64("-".join(part.zfill(2) for part in match.groups() if part))
        start, end = to_decimal_years(first + np.arange(2).astype(first.dtype.str.replace("M8", "m8"))).tolist()
        return start, end
    if re.fullmatch(r"-?\d+", text):
        return int(text), int(text) + 1
    return None
