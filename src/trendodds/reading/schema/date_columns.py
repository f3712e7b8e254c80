"""Conversion of a column of date strings, timestamps or periods to decimal years."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from trendodds._typing import FloatArray
from trendodds.data.dates import compute_period_midpoints, convert_dates, convert_time_index, convert_timestamps
from trendodds.errors import InputError
from trendodds.reading.cells import DATE
from trendodds.reading.schema.dates import expand_two_digit_years
from trendodds.reading.table import FactorizedCells, Table, make_sample_slice

# The formats apply to normalized dates.
_DAY_FORMATS = ["%Y %m %d", "%Y%m%d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %m %Y", "%m %d %Y"]
_MONTH_FORMATS = ["%Y %m", "%m %Y", "%b %Y", "%Y %b", "%Y m %m", "%b %y"]
_TWO_DIGIT_DAY_FORMATS = ["%d %b %y", "%b %d %y", "%d %m %y", "%m %d %y", "%y %m %d"]
_RESOLUTIONS = [re.compile(r"[12]\d{3}"), re.compile(r"\d{4}[- ]?q\d", re.I), DATE]
MAX_MIXED_ROWS = 20_000  # more are not a table of years, quarters and months
_ISO_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.]+)?")


class YearRanges(NamedTuple):
    """The first and the last year of each row."""

    first_year: FloatArray
    last_year: FloatArray


class _ParsedDates(NamedTuple):
    """The components of dates in one format, with NaN where it does not match."""

    date_format: str
    year: FloatArray
    month: FloatArray
    day: FloatArray

    @property
    def valid_count(self) -> int:
        """The number of dates that match the format."""
        return int(np.isfinite(self.year).sum())

    @property
    def is_sorted(self) -> bool:
        """Whether dates with two-digit years ascend or descend, over at most a century for each 100 dates."""
        keys = (expand_two_digit_years(self.year) + self.month / 13 + self.day / 416)[np.isfinite(self.year)]
        return bool(abs(np.sign(np.diff(keys)).sum()) == len(keys) - 1 and np.ptp(keys) < max(100, len(keys)))


def convert_date_column(
    table: Table, column: int, date_order: str | None, time_of_day_column: int | None
) -> FloatArray:
    """Convert a column of dates. `date_order` is "dmy", "mdy" or None to detect it."""
    cells = table.frame[column]
    if isinstance(cells.dtype, pd.PeriodDtype) or cells.dtype.kind == "M":
        return convert_time_index(pd.Index(cells))
    if time_of_day_column is not None and not table.is_date_column(column):  # numbers such as 20240131
        numbers = table.get_numbers(column)
        year = np.where((numbers > 1e7) & (numbers < 4e7), numbers // 10_000, np.nan)
        return convert_dates(year, numbers // 100 % 100, numbers % 100, _read_hours(table, time_of_day_column))
    if time_of_day_column is None and _ISO_TIMESTAMP.fullmatch(table.get_first_cell(column)):
        # The general parser is much slower, but handles empty cells, time zones and invalid dates.
        with suppress(ValueError):
            timestamps = pd.to_datetime(cells, format="ISO8601")
            if not timestamps.hasnans:
                return convert_timestamps(timestamps.to_numpy().astype("M8[ms]"))
    return _convert_date_strings(table, column, date_order, time_of_day_column)


def parse_year_ranges(cells: FactorizedCells) -> YearRanges | None:
    """Parse a column whose cells are all like 2010/11 or 1950-1954. Any other column gives None."""
    texts = cells.texts[:-1]
    first_years, last_years = [], []
    for text in texts:
        match = re.fullmatch(r"(?P<first>\d{4})[-/–](?P<last>\d\d|\d{4})", text)
        if not match:
            return None
        first_year, last_year = int(match["first"]), int(match["last"])
        if len(match["last"]) == 2:
            if len(texts) < 2 or (first_year + 1) % 100 != last_year:
                return None  # a year and a month
            last_year = first_year + 1
        first_years.append(first_year)
        last_years.append(last_year)
    return YearRanges(np.array([*first_years, np.nan])[cells.codes], np.array([*last_years, np.nan])[cells.codes])


def select_finest_resolution(table: Table) -> Table:
    """Keep only the monthly (or quarterly) rows, if the first column also has a block of quarters or years."""
    if table.frame[0].dtype.kind != "O" or len(table) > MAX_MIXED_ROWS:
        return table
    codes, texts = table.factorize_cells(0)
    ranks = np.array(
        [next((rank for rank, pattern in enumerate(_RESOLUTIONS) if pattern.fullmatch(text)), -1) for text in texts]
    )[codes]
    counts = np.bincount(ranks[ranks >= 0], minlength=len(_RESOLUTIONS))
    if len(blocks := np.flatnonzero(counts > 1)) < 2:
        return table
    is_coarser = np.isin(ranks, blocks[:-1])
    note = f"Read the finest periods in {table.format_columns(0)}, and left out {is_coarser.sum():,} longer ones."
    return table.select_rows(~is_coarser, note)


def _convert_date_strings(
    table: Table, column: int, date_order: str | None, time_of_day_column: int | None
) -> FloatArray:
    """Convert year ranges, quarters, months or days in any supported format."""
    cells = table.factorize_cells(column)
    if year_ranges := parse_year_ranges(cells):
        return (year_ranges.first_year + year_ranges.last_year) / 2 + 0.5
    matches = [DATE.fullmatch(text) for text in cells.texts]
    dates = [_normalize_date(match["date"]) if match else "" for match in matches]
    if any("q" in date for date in dates):
        year, quarter = pd.Series(dates).str.extract(r"^(\d{4}) q (\d)$").astype(float).to_numpy()[cells.codes].T
        return compute_period_midpoints(year, quarter, 4)

    if date_order is None and re.match(r"\d+\. ?\d+\.", cells.texts[0]):
        date_order = "dmy"  # the convention for dates with dots
    date_codes, distinct_dates = pd.factorize(np.array(dates, dtype=object))
    parsed = _parse_with_best_format(distinct_dates, date_order, table, column)
    row_codes = date_codes[cells.codes]
    year, month, day = parsed.year[row_codes], parsed.month[row_codes], parsed.day[row_codes]
    if "%y" in parsed.date_format:
        year = expand_two_digit_years(year)
    if parsed.date_format in _MONTH_FORMATS:
        return compute_period_midpoints(year, month, 12)
    if time_of_day_column is None:
        hours = _parse_hours([match["time_of_day"] if match else None for match in matches])[cells.codes]
    else:
        hours = _read_hours(table, time_of_day_column)
    return convert_dates(year, month, day, hours)


def _normalize_date(date: str) -> str:
    """Convert 31-January-2024 to "31 jan 2024", so that a few formats cover all spellings."""
    return " ".join(token[:3] if token.isalpha() else token for token in re.findall(r"\d+|[a-z]+", date.lower()))


def _read_hours(table: Table, column: int) -> FloatArray:
    """Return the hours since midnight in a column of numbers or of times of day."""
    if column in table.numeric_columns:
        return table.get_numbers(column)
    codes, texts = table.factorize_cells(column)
    return _parse_hours(texts)[codes]


def _parse_hours(times_of_day: Sequence[str | None]) -> FloatArray:
    """Convert times of day to hours since midnight. An absent one is 0."""
    codes, distinct_times = pd.factorize(np.array([text or "0:00" for text in times_of_day], dtype=object))
    timestamps = pd.to_datetime([f"2000-01-01 {text}" for text in distinct_times], format="mixed", errors="coerce")
    hours = ((timestamps - pd.Timestamp("2000-01-01")) / pd.Timedelta(hours=1)).to_numpy()
    is_end_of_day = [text.startswith("24:00") for text in distinct_times]
    return np.where(is_end_of_day, 24, hours)[codes]


def _parse_dates(dates: np.ndarray, date_format: str) -> _ParsedDates:
    """Parse normalized dates with one format."""
    timestamps = pd.to_datetime(dates, format=date_format, errors="coerce")
    components = (timestamps.year, timestamps.month, timestamps.day)
    return _ParsedDates(date_format, *(component.to_numpy(dtype=float) for component in components))


def _parse_with_best_format(dates: np.ndarray, date_order: str | None, table: Table, column: int) -> _ParsedDates:
    """Parse the distinct normalized dates of a column with the format that matches the most of them."""
    excluded_prefixes = {None: (), "dmy": ("%m %d", "%y"), "mdy": ("%d %m", "%y")}[date_order]
    date_formats = [
        each
        for each in _MONTH_FORMATS + _DAY_FORMATS + _TWO_DIGIT_DAY_FORMATS
        if not each.startswith(excluded_prefixes)
    ]
    sample = dates[make_sample_slice(len(dates), 20)]
    candidates = [
        _parse_dates(dates, date_format)
        for date_format in date_formats
        if _parse_dates(sample, date_format).valid_count
    ]
    if not candidates:
        reason = "is not a date. Write 2024-01-31."
        table.raise_for_invalid_rows(~table.find_missing_cells(column), [column], reason)
        raise InputError(f"{table.format_columns(column)} holds no dates.", "malformed_table")
    max_valid_count = max(parsed.valid_count for parsed in candidates)
    best = [parsed for parsed in candidates if parsed.valid_count == max_valid_count]
    if "%y" in best[0].date_format:  # the year could be at either end, and the order of the rows shows which
        best = [parsed for parsed in best if parsed.is_sorted] or best
    if [parsed.date_format[:5] for parsed in best[:2]] == ["%d %m", "%m %d"]:
        return _resolve_date_order(best[0], best[1], table, column)
    return best[0]


def _resolve_date_order(day_first: _ParsedDates, month_first: _ParsedDates, table: Table, column: int) -> _ParsedDates:
    """Choose between two orders of day and month that match equally many dates."""
    if np.array_equal(day_first.day, month_first.day, equal_nan=True):
        return day_first
    for parsed in day_first, month_first:
        # More than a year of first days is a monthly series, not the first 12 days of each January.
        if len(parsed.day) > 14 and np.nanmax(parsed.day) == 1:
            return parsed
    column_key = table.get_column_key(column)
    raise InputError(
        f"The order of day and month is ambiguous in every date of {table.format_columns(column)}, such as "
        f'\'{table.get_first_cell(column)}\'. Add `time="{column_key}:dmy"` or `time="{column_key}:mdy"`.',
        "ambiguous_table",
    )
