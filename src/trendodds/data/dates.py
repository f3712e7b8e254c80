"""Conversion of dates to decimal years. A date that only labels a period is placed at the period's midpoint."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from trendodds._typing import BoolArray, FloatArray
from trendodds.data.calendar import count_days_in_year

MAX_ABSOLUTE_YEAR = 1e12  # within the range of numpy.datetime64 in days
MIN_ROWS_FOR_EXCEPTION = 10  # with this many rows, a single one may break a pattern that all others follow
MONTHS_BY_FREQUENCY = {"Y": 12, "Q": 3}


class DateFields(NamedTuple):
    """Valid dates in any calendar. Each array has the shape (row_count,)."""

    year: FloatArray
    month: FloatArray
    day: FloatArray
    hours: FloatArray
    day_of_year: FloatArray
    days_in_month: FloatArray
    days_in_year: FloatArray

    def to_decimal_years(self) -> FloatArray:
        """Convert the dates. A time of day counts only where it varies, and otherwise a day is placed at noon."""
        has_usual_hour = _equals_median(self.hours)
        if not holds_for_nearly_all(has_usual_hour):
            return self.year + (self.day_of_year + (self.hours / 24 - 1)) / self.days_in_year
        time = self.year + (self.day_of_year - 0.5) / self.days_in_year
        is_first_day, is_last_day = self.day == 1, self.day == self.days_in_month
        labels = [
            (1, (is_first_day & (self.month == 1))),
            (1, (is_last_day & (self.month == 12))),
            (4, (is_first_day & (self.month % 3 == 1))),
            (4, (is_last_day & (self.month % 3 == 0))),
            (12, is_last_day),
            (12, _equals_median(self.day)),
        ]
        for period_count, is_label in labels:
            has_every_quarter = period_count != 4 or len(np.unique(self.month[is_label])) == 4
            if holds_for_nearly_all(is_label) and has_every_quarter:
                period = np.ceil(self.month * period_count / 12)
                return np.where(is_label, compute_period_midpoints(self.year, period, period_count), time)
        return time


def holds_for_nearly_all(mask: BoolArray) -> bool:
    """Return whether a mask is true everywhere or, if it is long, everywhere but once."""
    return bool((~mask).sum() <= (len(mask) >= MIN_ROWS_FOR_EXCEPTION))


def is_ordinal(numbers: FloatArray, maximum: int) -> BoolArray:
    """Return the mask of numbers that are integers from 1 to `maximum`."""
    return (numbers >= 1) & (numbers <= maximum) & (numbers == np.floor(numbers))


def compute_period_midpoints(year: FloatArray, period: FloatArray, periods_per_year: int) -> FloatArray:
    """Return the midpoint of each month, quarter or week, which `period` numbers from 1."""
    return np.where(is_ordinal(period, periods_per_year), year + (period - 0.5) / periods_per_year, np.nan)


def convert_dates(year: FloatArray, month: FloatArray, day: FloatArray, hours: FloatArray | None) -> FloatArray:
    """Convert Gregorian dates. An impossible one becomes NaN."""
    is_valid = is_ordinal(month, 12) & np.isfinite(year)
    whole_year = np.clip(np.where(is_valid, year, 1970), -MAX_ABSOLUTE_YEAR, MAX_ABSOLUTE_YEAR).astype(np.int64)
    january = (whole_year - 1970).astype("M8[Y]")
    calendar_month = january + (np.where(is_valid, month, 1).astype(np.int64) - 1).astype("m8[M]")
    month_start = calendar_month.astype("M8[D]")
    days_in_month = ((calendar_month + np.timedelta64(1, "M")) - month_start).astype(np.int64)
    hours = np.zeros(len(year)) if hours is None else hours
    is_valid &= is_ordinal(day, 31) & (day <= days_in_month) & (hours >= 0) & (hours < 25)
    day_of_year = (month_start - january).astype(np.int64) + day
    fields = (year, month, day, hours, day_of_year, days_in_month, count_days_in_year(whole_year))
    time = np.full(len(year), np.nan)
    if is_valid.any():
        time[is_valid] = DateFields(*(field[is_valid] for field in fields)).to_decimal_years()
    return time


def convert_timestamps(timestamps: np.ndarray) -> FloatArray:
    """Convert `numpy.datetime64` values. NaT becomes NaN."""
    index = pd.DatetimeIndex(timestamps)
    hours = (timestamps - timestamps.astype("M8[D]")) / np.timedelta64(1, "h")
    return convert_dates(index.year.to_numpy(), index.month.to_numpy(), index.day.to_numpy(), hours)


def convert_time_index(index: pd.Index) -> FloatArray:
    """Convert pandas timestamps or periods. A time zone is ignored."""
    index = restore_periods(index)
    if not isinstance(index, pd.PeriodIndex):
        return convert_timestamps(pd.DatetimeIndex(index).tz_localize(None).to_numpy())
    first, last = index.start_time, index.end_time
    if index.freqstr.lstrip("0123456789")[0] in "YQM":
        return np.asarray((first.year + last.year + (first.month - 1 + last.month) / 12) / 2, dtype=float)
    return convert_timestamps((first + (last - first) / 2).round("s").to_numpy())


def restore_periods[Index](index: Index) -> Index | pd.PeriodIndex:
    """Convert timestamps whose frequency marks them as the starts or ends of years or quarters, such as "YE-SEP"."""
    if not isinstance(index, pd.DatetimeIndex) or index.freqstr is None:
        return index
    frequency = index.freqstr.removeprefix("B")
    if not (month_count := MONTHS_BY_FREQUENCY.get(frequency[0])):
        return index
    months = index.tz_localize(None).to_period("M")
    first_months = months if frequency[1] == "S" else months - (month_count - 1)
    return first_months.asfreq(f"{month_count}M", how="S")


def _equals_median(numbers: FloatArray) -> BoolArray:
    return numbers == np.median(numbers)
