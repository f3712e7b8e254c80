"""Conversion of a series to anomalies against a reference period."""

import re
from dataclasses import dataclass, replace

from trendodds._arguments import as_list, make_value_error
from trendodds.data.series import Series
from trendodds.errors import InputError

type BaselineLike = str | tuple[int, int]


@dataclass(frozen=True)
class BaselinePeriod:
    """A range of calendar years that includes both ends."""

    first_year: int
    last_year: int

    def __str__(self) -> str:
        return f"{self.first_year}-{self.last_year}"


def parse_baseline(baseline: BaselineLike | None) -> BaselinePeriod | None:
    """Parse "1850-1900" or (1850, 1900). None stays None."""
    if baseline is None:
        return None
    text = "-".join(map(str, as_list(baseline))).strip()
    match = re.fullmatch(r"(?P<first>-?\d+) ?(?:[-–:,/]|to) ?(?P<last>-?\d+)", text)
    if not match or int(match["first"]) > int(match["last"]):
        raise make_value_error("baseline", "a first and a last year, such as 1850-1900", baseline)
    return BaselinePeriod(int(match["first"]), int(match["last"]))


def apply_baseline(series: Series, period: BaselinePeriod | None) -> Series:
    """Subtract the mean over `period`, unless it is None or already the baseline of the series."""
    if period is None:
        return series
    if not series.calendar:
        raise InputError(
            f"`baseline` needs a calendar axis, but the axis is {series.axis}. Omit it.", "unsuitable_data"
        )
    if str(period) == series.baseline:
        return series
    start, end = period.first_year, period.last_year + 1
    is_in_period = (series.time >= start) & (series.time < end)
    tolerance_years = max(1, series.step)
    if not is_in_period.any() or series.start > start + tolerance_years or series.end < end - tolerance_years:
        raise InputError(
            f"The series, from {series.format_time(series.start)} to {series.format_time(series.end)}, "
            f"does not cover {period}. Choose a `baseline` inside it.",
            "insufficient_data",
        )
    mean = series.value[is_in_period].mean()
    note = f"Subtracted {mean:.5g}, the mean of the {is_in_period.sum():,} values in {period}."
    return replace(series, value=series.value - mean, baseline=str(period), notes=(*series.notes, note))
