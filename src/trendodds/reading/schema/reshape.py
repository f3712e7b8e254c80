"""Conversion of wide tables, with one column for each month, quarter or year, to long format."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trendodds.data.dates import is_ordinal
from trendodds.errors import InputError
from trendodds.reading.patterns import SEASON_NAMES, TIME_COMPONENT_NAMES, parse_month_name
from trendodds.reading.schema.date_columns import parse_year_ranges
from trendodds.reading.table import Table
from trendodds.reading.text.header import is_year_header

type PeriodsByColumn = dict[int, int]  # the year, or the number of the month or quarter, of each value column

_MONTHS = range(1, 13)
_QUARTER_NAMES = ["q1", "q2", "q3", "q4"]


def melt_table(table: Table) -> Table:
    """Convert a wide table to one observation per row. Any other table is returned unchanged."""
    if is_year_header(table.names):
        years = {column: int(name[:4]) for column, name in enumerate(table.names) if name[:4].isdecimal()}
        first_year_column = min(years)
        return _melt_columns(table, dict(enumerate(table.names[:first_year_column])), "year", years)
    if months := _find_month_columns(table):
        return _melt_annual_rows(table, "month", months)
    if set(_QUARTER_NAMES) <= set(table.normalized_names):
        quarters = {table.normalized_names.index(name): quarter for quarter, name in enumerate(_QUARTER_NAMES, 1)}
        return _melt_annual_rows(table, "quarter", quarters)
    return table


def _melt_annual_rows(table: Table, period_name: str, periods: PeriodsByColumn) -> Table:
    """Melt a table with one row for each year and one column for each month or quarter."""
    table = _replace_year_ranges(table)
    first_period_column = min(periods)
    other_columns = [column for column in table.columns if column not in periods]
    integer_columns = [
        column
        for column in other_columns
        if column in table.numeric_columns and not (table.get_numbers(column) % 1 > 0).any()
    ]
    year_named_columns = [
        column for column in other_columns if TIME_COMPONENT_NAMES["year"].fullmatch(table.normalized_names[column])
    ]
    # A column named "year" after the months is their annual mean if the first column holds integers.
    named_integer_columns = [
        column
        for column in year_named_columns
        if column in integer_columns and (column < first_period_column or 0 not in integer_columns)
    ]
    year_candidates = named_integer_columns or integer_columns or year_named_columns
    if not year_candidates:
        message = f"There is one column for each {period_name}, but no column of years. Add one."
        raise InputError(message, "malformed_table")
    year_column = year_candidates[0]

    # The columns that identify a row are kept, and annual and seasonal means are dropped.
    identifier_names = {
        column: table.names[column]
        for column in other_columns
        if column not in table.numeric_columns or (column in integer_columns and column < first_period_column)
    }
    identifier_names[year_column] = table.names[year_column] if named_integer_columns else "year"
    if identifier_names.get(year_column + 1) == "" and year_column + 1 in integer_columns:
        identifier_names[year_column + 1] = "day"
    if len(identifier_names) == 1 and not table.section_start_lines:
        table = _drop_coverage_rows(table, year_column, first_period_column)
        is_duplicate = table.frame[year_column].duplicated().to_numpy()
        reason = f"is that year's second row of {period_name}s. Keep one row for each year."
        table.raise_for_invalid_rows(is_duplicate, [year_column], reason)
    return _melt_columns(table, identifier_names, period_name, dict(sorted(periods.items())))


def _replace_year_ranges(table: Table) -> Table:
    """Replace a first column of ranges such as 1990-91 by the year in which each ends."""
    if table.is_date_column(0) and (year_ranges := parse_year_ranges(table.factorize_cells(0))):
        frame = table.frame.copy()
        frame[0] = year_ranges.last_year
        return replace(table, frame=frame, names=["year ending", *table.names[1:]])
    return table


def _drop_coverage_rows(table: Table, year_column: int, period_column: int) -> Table:
    """Drop the second row of each year, if it holds integer percentages after a row of fractional values."""
    years, values = table.get_numbers(year_column), table.get_numbers(period_column)
    has_two_rows_per_year = np.array_equal(years[::2], years[1::2])
    if has_two_rows_per_year and (values[::2] % 1 > 0).any() and np.isin(values[1::2], range(101)).all():
        return table.select_rows(slice(None, None, 2), "Dropped each year's second row, interpreted as its coverage.")
    return table


def _find_month_columns(table: Table) -> PeriodsByColumn:
    """Return the columns of all twelve months, or none."""
    names = table.normalized_names
    has_all_seasons = set(SEASON_NAMES) <= set(names)
    months_by_name = [parse_month_name(name) if has_all_seasons or name not in SEASON_NAMES else None for name in names]
    months_by_number = [int(float(name)) if name.removesuffix(".0").isdecimal() else None for name in table.names]
    for column_months in months_by_name, months_by_number:
        if set(_MONTHS) <= set(column_months):
            return {column_months.index(month): month for month in _MONTHS}
    return {} if any(table.names) else _find_unnamed_month_columns(table)


def _find_unnamed_month_columns(table: Table) -> PeriodsByColumn:
    """Detect a year, an optional day, twelve columns of similar magnitude and an optional annual mean or sum."""
    numeric_columns = table.numeric_columns
    if len(numeric_columns) not in (13, 14) or numeric_columns[0] != 0:
        return {}
    years = table.get_numbers(0)
    has_day_column = len(numeric_columns) == 14 and is_ordinal(table.get_numbers(1), 31).all() and years[0] in years[1:]
    month_columns = numeric_columns[2:14] if has_day_column else numeric_columns[1:13]
    magnitudes = [np.nanpercentile(np.abs(table.get_numbers(column)), 75) for column in month_columns]
    is_long_format = is_ordinal(table.get_numbers(month_columns[0]), 12).all()
    if not is_long_format and max(magnitudes) <= 50 * min(magnitudes) and is_ordinal(years, 2600).all():
        return dict(zip(month_columns, _MONTHS, strict=True))
    return {}


def _melt_columns(table: Table, identifier_names: dict[int, str], period_name: str, periods: PeriodsByColumn) -> Table:
    """Build the table of the identifier columns, the period and the value, in row-major order."""
    identifier_count = len(identifier_names)
    frame = table.frame[list(identifier_names)].iloc[np.repeat(np.arange(len(table)), len(periods))]
    frame = frame.set_axis(pd.RangeIndex(identifier_count), axis=1)
    frame[identifier_count] = np.tile(list(periods.values()), len(table))
    frame[identifier_count + 1] = table.frame[list(periods)].to_numpy().ravel()
    first_label, last_label = table.format_columns(min(periods)), table.format_columns(max(periods))
    note = f"Read one column for each {period_name}, {first_label} to {last_label}."
    names = [*identifier_names.values(), period_name, "value"]
    return replace(table, frame=frame, names=names, notes=(*table.notes, note))
