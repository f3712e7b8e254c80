"""Conversion of the time columns (dates, components, ages and offsets) to one position for each row."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trendodds._typing import FloatArray
from trendodds.data.dates import MIN_ROWS_FOR_EXCEPTION, compute_period_midpoints, convert_dates
from trendodds.errors import InputError
from trendodds.reading.patterns import ELAPSED_TIME, TIME_COMPONENT_NAMES, YEAR_ENDING_WORD
from trendodds.reading.schema import dates
from trendodds.reading.schema.date_columns import convert_date_column
from trendodds.reading.schema.time_columns import ColumnsByRole, TimeColumns, has_time_name, is_in_year_range
from trendodds.reading.schema.time_components import MAX_COMPONENT_VALUES, parse_component
from trendodds.reading.table import Table

SECONDS_PER_DAY = 86_400
SPREADSHEET_EPOCH = "1899-12-30"
UNIX_EPOCH = "1970-01-01"
TWO_DIGIT_YEAR_DATE = re.compile(r"(?!.*\d{4}).*\d\d.*")
TWO_DIGIT_ENCODING = "two-digit years that end within the last century"
MAX_COMPONENT_YEAR = 99_999  # a larger number beside a month is a compact date
MIN_ISOLATION_RATIO = 20  # of the gap to a lone time, to the largest other gap


@dataclass(frozen=True, eq=False)
class ParsedTimes:
    """The position of each row on the axis, which is NaN if the row has none."""

    time: FloatArray
    is_calendar: bool = True  # if so, `time` is in decimal years
    encoding: str = ""  # for the notes, if the numbers were decoded


def parse_times(table: Table, time_columns: TimeColumns) -> ParsedTimes:
    """Compute the position of each row from the time columns."""
    by_role = time_columns.by_role
    if "date" in by_role:
        time = convert_date_column(table, by_role["date"], time_columns.date_order, by_role.get("time_of_day"))
        has_short_year = TWO_DIGIT_YEAR_DATE.fullmatch(table.get_first_cell(by_role["date"]).strip())
        return ParsedTimes(time, encoding=TWO_DIGIT_ENCODING if has_short_year else "")
    if "age" in by_role:
        return _parse_ages(table, by_role["age"])
    if "number" in by_role:
        return _parse_numeric_column(table, by_role["number"])
    return _parse_components(table, by_role)


def check_lone_time(table: Table, time_columns: TimeColumns, time: FloatArray) -> None:
    """Reject a single time that lies far from all others, or that is the only one with a fraction."""
    distinct = np.unique(time[np.isfinite(time)])
    if time_columns.is_literal or len(distinct) < MIN_ROWS_FOR_EXCEPTION:
        return
    keys = ",".join(map(table.get_column_key, time_columns.columns))
    remedy = f'Correct it or, if it is right, add `time="{keys}:literal"`.'
    for lone, others in (distinct[0], distinct[1:]), (distinct[-1], distinct[:-1]):
        gap = abs(others - lone).min()
        if gap > max(MIN_ISOLATION_RATIO * np.diff(others).max(), np.ptp(others) / 2) and (time == lone).sum() == 1:
            table.raise_for_invalid_rows(time == lone, time_columns.columns, f"lies far from all other times. {remedy}")
    if (
        "number" in time_columns.by_role
        and (has_fraction := table.get_numbers(time_columns.columns[0]) % 1 > 0).sum() == 1
    ):
        table.raise_for_invalid_rows(has_fraction, time_columns.columns, f"is the only time with a fraction. {remedy}")


def _parse_ages(table: Table, column: int) -> ParsedTimes:
    """Convert ages before 1950, or before 2000 for b2k, in the unit that the column name states."""
    name = table.normalized_names[column]
    if re.search(r"\b(ma|myr)", name):
        years_per_unit = 1e6
    elif re.search(r"\b(cal)?k(a|y|bp)", name):
        years_per_unit = 1e3
    else:
        years_per_unit = 1.0
    reference_year = 2000 if "b2k" in name else 1950
    time = reference_year - years_per_unit * table.get_numbers(column)
    return ParsedTimes(time, encoding=f"ages before {reference_year}")


def _parse_components(table: Table, by_role: ColumnsByRole) -> ParsedTimes:
    """Combine a year with the other components."""
    components = {role: parse_component(table, column) for role, column in by_role.items()}
    year, hours = _parse_years(table, by_role["year"]), None
    if "month" in components:
        year = _fill_omitted_years(year, components["month"])
        year = _convert_to_calendar_years(year, components["month"], table, by_role["year"])
    if "hour" in components:
        hours = components["hour"] + components.get("minute", 0) / 60 + components.get("second", 0) / 3600
    if "month" in components and "day" in components:
        return ParsedTimes(convert_dates(year, components["month"], components["day"], hours))
    for role in "day_of_year", "day":  # without a month, a day is counted through the year
        if role in components:
            return ParsedTimes(dates.convert_days_of_year(year, components[role], hours))
    for role in "month", "quarter", "week":
        if role in components:
            periods_per_year = MAX_COMPONENT_VALUES[role]
            return ParsedTimes(compute_period_midpoints(np.floor(year), components[role], periods_per_year))
    return _parse_numeric_column(table, by_role["year"])


def _parse_years(table: Table, column: int) -> FloatArray:
    """Return a column of years. They have two digits if the name says so, or if they wrap from 99 to 00."""
    years = parse_component(table, column)
    if np.fmax.reduce(abs(years)) < 100 and (
        table.normalized_names[column] == "yy" or (abs(np.diff(years)) == 99).any()
    ):
        return dates.expand_two_digit_years(years)
    return np.where(abs(years) <= MAX_COMPONENT_YEAR, years, np.nan)


def _fill_omitted_years(year: FloatArray, month: FloatArray) -> FloatArray:
    """Forward-fill a year that is written only for its first month, as in the merged cells of a spreadsheet."""
    if np.isnan(year).any() and (np.isfinite(year[1:]) | (np.diff(month) > 0)).all():
        return np.asarray(pd.Series(year).ffill(), dtype=np.float64)
    return year


def _convert_to_calendar_years(year: FloatArray, month: FloatArray, table: Table, year_column: int) -> FloatArray:
    """Convert years that start in another month than January, and are numbered by the year in which they end."""
    change_indices = np.flatnonzero(year[1:] != year[:-1])
    if not len(change_indices):
        return year
    month_before, month_after = month[change_indices], month[change_indices + 1]
    is_descending, is_ascending = (month_before - month_after) % 12 == 1, (month_after - month_before) % 12 == 1
    start_months = np.select([is_descending, is_ascending], [month_before, month_after], np.nan)
    start_month = start_months[0]
    has_shifted_start = start_month > 1 and (start_months == start_month).mean() >= 0.8
    crosses_new_year = (np.abs(np.diff(month)) == 11).any()
    if not (has_shifted_start and crosses_new_year):
        return year
    if start_month != 12 and not YEAR_ENDING_WORD.search(table.normalized_names[year_column]):
        raise InputError(
            f"The years in {table.format_columns(year_column)} start in month {start_month:.0f}, so each could be "
            "numbered by the calendar year in which it starts or ends. Give the latter, in a column named "
            "'year ending'.",
            "ambiguous_table",
        )
    return np.where(month >= start_month, year - 1, year)


def _parse_numeric_column(table: Table, column: int) -> ParsedTimes:
    """Interpret one column as offsets from an origin, compact dates, years or a non-calendar axis."""
    numbers, name = table.get_numbers(column), table.normalized_names[column]
    if match := ELAPSED_TIME.search(table.names[column]):
        return _parse_elapsed_times(table, column, match)
    is_named_time = has_time_name(table, column)
    may_be_compact = is_named_time or name in ("", "month", "day")
    if may_be_compact and (time := dates.convert_compact_dates(numbers)) is not None:
        return ParsedTimes(time, encoding="compact dates")
    minimum, maximum = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    # Under an unknown name, such as "rpm" or "rok", numbers are years only if they are also closely spaced.
    resembles_years = is_in_year_range(numbers) and (not name or maximum - minimum <= 10 * len(numbers))
    if not (is_named_time or resembles_years):
        return ParsedTimes(numbers, is_calendar=False)
    if re.search("dat|excel", name) and minimum > 0 and 1e4 < maximum < 8e4:
        time = dates.convert_elapsed_seconds(SPREADSHEET_EPOCH, numbers * SECONDS_PER_DAY)
        return ParsedTimes(time, encoding="spreadsheet serial dates")
    if re.search("time|date|epoch", name) and 1e8 < maximum < 1e13:
        is_milliseconds = maximum > 1e10
        seconds = numbers / 1000 if is_milliseconds else numbers
        return ParsedTimes(dates.convert_elapsed_seconds(UNIX_EPOCH, seconds), encoding="Unix time")
    if maximum < 100 and TIME_COMPONENT_NAMES["year"].fullmatch(name):
        numbers = _parse_years(table, column)
    has_fractions = (numbers > np.floor(numbers)).any()
    return ParsedTimes(numbers if has_fractions else numbers + 0.5)


def _parse_elapsed_times(table: Table, column: int, name_match: re.Match[str]) -> ParsedTimes:
    """Convert a column with a name such as "days since 1850-01-01"."""
    origin = "{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute}".format_map(name_match.groupdict("00"))
    seconds_per_unit = pd.Timedelta(f"1 {name_match['unit'].lower()}").total_seconds()
    try:
        return ParsedTimes(dates.convert_elapsed_seconds(origin, table.get_numbers(column) * seconds_per_unit))
    except ValueError:
        message = f"The origin in {table.format_columns(column)} is not a valid date. Correct it."
        raise InputError(message, "malformed_table") from None
