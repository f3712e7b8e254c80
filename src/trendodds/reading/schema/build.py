"""Construction of a Series from the rows of a table and its schema."""

import re
from typing import NamedTuple

import numpy as np

from trendodds._typing import BoolArray, FloatArray
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.reading.schema import multiple_series, quality_flags
from trendodds.reading.schema.error_columns import holds_offsets
from trendodds.reading.schema.error_scaling import find_unit_conversion
from trendodds.reading.schema.infer import TableSchema
from trendodds.reading.schema.missing_values import (
    describe_suspected_sentinels,
    find_gap_markers,
    find_sentinels,
)
from trendodds.reading.schema.time_parsing import ParsedTimes, check_lone_time, parse_times
from trendodds.reading.table import Table


class _ErrorBars(NamedTuple):
    """The standard deviation of each observation, if known, with a note on its origin."""

    standard_deviations: FloatArray | None
    note: str


def build_series(table: Table, schema: TableSchema, source_name: str) -> Series:
    """Convert the rows that have a time and a value, with notes on how they were read."""
    table = quality_flags.drop_rejected_rows(table, schema.value_column)
    parsed_times = parse_times(table, schema.time_columns)
    table, time = _select_first_table(table, schema, parsed_times.time)
    value = _parse_column(table, schema.value_column, schema.missing_value_markers)
    is_sentinel = find_sentinels(value, table.comment_text)
    if not schema.missing_value_markers and schema.exposure_column is None:
        is_sentinel |= find_gap_markers(np.where(is_sentinel, np.nan, value))
    exposure = None
    if schema.exposure_column is not None:
        exposure = _parse_column(table, schema.exposure_column, schema.missing_value_markers)
        reason = "is not an exposure above zero, and its row has a count. Correct it, or remove the row."
        table.raise_for_invalid_rows(~(exposure > 0) & (value > 0) & ~is_sentinel, [schema.exposure_column], reason)
        value = np.where(exposure > 0, value, np.nan)
    has_value = ~np.isnan(value) & ~is_sentinel
    lacks_time = has_value & ~np.isfinite(time)
    _check_empty_times(table, schema.time_columns.columns, lacks_time)
    is_kept = has_value & ~lacks_time
    if not is_kept.any():
        message = f"Every value in {table.format_columns(schema.value_column)} is missing. Choose another `value`."
        raise InputError(message, "insufficient_data")
    multiple_series.check_single_series(table, schema, time)
    if parsed_times.is_calendar:
        check_lone_time(table, schema.time_columns, np.where(is_kept, time, np.nan))

    notes = [*table.notes, *_describe_columns(table, schema, parsed_times)]
    if not has_value.all():
        notes.append(_describe_missing_values(value, is_sentinel))
    if lacks_time.any():
        notes.append(f"Dropped {lacks_time.sum():,} with no time.")
    time, value = time[is_kept], value[is_kept]
    if duplicate_count := multiple_series.count_duplicate_times(time):
        notes.append(f"Kept {duplicate_count:,} at a repeated {'time' if parsed_times.is_calendar else 'position'}.")
    notes += quality_flags.describe_flags(table.select_rows(is_kept), schema.value_column)
    if sentinel_note := describe_suspected_sentinels(value):
        notes.append(sentinel_note)
    error_bars = _compute_error_bars(table, schema, is_kept)
    axis_name = table.names[schema.time_columns.columns[0]] or "x"
    return Series(
        time,
        value,
        error_bars.standard_deviations,
        name=table.split_name(schema.value_column).quantity or "value",
        unit=schema.unit,
        axis="year" if parsed_times.is_calendar else axis_name,
        calendar=parsed_times.is_calendar,
        baseline=schema.baseline,
        source=source_name,
        notes=(*notes, error_bars.note),
        exposure=None if exposure is None else exposure[is_kept],
    )


def _select_first_table(table: Table, schema: TableSchema, time: FloatArray) -> tuple[Table, FloatArray]:
    """Return the rows and times before a second table, unless a column labels the series."""
    end = multiple_series.find_second_table_start(table, time)
    if end is None or multiple_series.find_label_column(table, schema, time) is not None:
        return table, time
    note = f"Read only the first table; another starts at line {table.frame.index[end]}."
    return table.select_rows(slice(end), note), time[:end]


def _parse_column(table: Table, column: int, missing_value_markers: list[object]) -> FloatArray:
    """Return a column as floats with NaN for missing values, and reject any other text and infinities."""
    is_marker = np.zeros(len(table), dtype=bool)
    for marker in missing_value_markers:
        is_marker |= table.find_matching_cells(column, marker)
    numbers = np.where(is_marker, np.nan, table.get_numbers(column))
    remedy = "Correct it or, if it denotes a missing value, pass it as `missing`."
    is_unparsable = table.find_unparsable_cells(column) & ~is_marker
    if is_unparsable.any() and re.search(r"\d", str(table.frame[column].iloc[int(is_unparsable.argmax())])):
        remedy = "Write it as a plain number."
    table.raise_for_invalid_rows(is_unparsable, [column], f"is not a number. {remedy}")
    table.raise_for_invalid_rows(np.isinf(numbers), [column], f"is infinite. {remedy}")
    return numbers


def _check_empty_times(table: Table, time_columns: list[int], lacks_time: BoolArray) -> None:
    """Require that the time cells are empty in each row that has no valid time."""
    if lacks_time.any():
        is_empty = np.all([table.find_missing_cells(column) for column in time_columns], axis=0)
        reason = "is not a time. Correct it, or choose other columns with `time`."
        table.raise_for_invalid_rows(lacks_time & ~is_empty, time_columns, reason)


def _compute_error_bars(table: Table, schema: TableSchema, is_kept: BoolArray) -> _ErrorBars:
    """Compute the standard deviation of each kept row. An unknown one is imputed with the median."""
    if not schema.error_columns:
        return _ErrorBars(None, "No error bars.")
    table = table.select_rows(is_kept)
    conversion = find_unit_conversion(table, schema.error_columns[0], schema.value_column)
    error = _compute_half_widths(table, schema) / schema.error_level.sigma_count * conversion.factor
    is_known = error > 0
    column_labels = table.format_columns(*schema.error_columns)
    if not is_known.any():
        return _ErrorBars(None, f"No error bars: none in {column_labels} is above zero.")
    note = f"Error bars from {column_labels} ({schema.error_level.description})"
    if conversion.description:
        note += f", {conversion.description}"
    if not is_known.all():
        note += f"; {(~is_known).sum():,} unknown, imputed with the median"
    return _ErrorBars(np.where(is_known, error, np.median(error[is_known])), f"{note}.")


def _compute_half_widths(table: Table, schema: TableSchema) -> FloatArray:
    """Compute half the width of each error bar, with NaN where it is missing."""
    columns = [_parse_column(table, column, schema.missing_value_markers) for column in schema.error_columns]
    columns = [np.where(find_sentinels(numbers, table.comment_text), np.nan, numbers) for numbers in columns]
    if len(columns) == 1:
        return columns[0]
    lower, upper = columns
    if holds_offsets(table, schema.error_columns, schema.value_column):
        lower = -np.abs(lower)
    return np.abs(upper - lower) / 2


def _describe_columns(table: Table, schema: TableSchema, parsed_times: ParsedTimes) -> list[str]:
    """Return the notes on the time and value columns."""
    axis_label = "Time" if parsed_times.is_calendar else "Axis"
    time_origin = table.format_columns(*schema.time_columns.columns)
    if parsed_times.encoding:
        time_origin += f", as {parsed_times.encoding}"
    notes = [f"{axis_label} from {time_origin}; values from {table.format_columns(schema.value_column)}."]
    if schema.exposure_column is not None:
        notes.append(f"Exposure from {table.format_columns(schema.exposure_column)}.")
    if schema.alternative_value_columns:
        notes.append(f"`value` could also select {table.format_columns(*schema.alternative_value_columns)}.")
    return notes


def _describe_missing_values(value: FloatArray, is_sentinel: BoolArray) -> str:
    """Return the note on the number and the markers of the missing values."""
    markers = [f"{sentinel:g}" for sentinel in np.unique(value[is_sentinel])]
    if np.isnan(value).any():
        markers.append("no number")
    return f"Dropped {(np.isnan(value) | is_sentinel).sum():,} missing ({', '.join(markers)})."
