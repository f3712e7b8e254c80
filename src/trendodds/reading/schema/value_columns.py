"""Detection of the value column."""

from collections.abc import Callable

import numpy as np

from trendodds.errors import InputError
from trendodds.reading.patterns import DERIVED_WORD, METADATA_NAME, VALUE_NAME
from trendodds.reading.schema.error_columns import has_error_name, resembles_error_bars
from trendodds.reading.schema.time_columns import TimeColumns
from trendodds.reading.table import Table


def find_value_candidates(table: Table, time_columns: TimeColumns, reserved_columns: list[int]) -> list[int]:
    """Return the columns that could be the value. An exclusion rule that would leave none is skipped."""
    candidates = [column for column in table.numeric_columns if column not in time_columns.columns + reserved_columns]

    def exclude_columns(is_excluded: Callable[[int], bool]) -> None:
        """Apply one exclusion rule to `candidates`."""
        if len(candidates) > 1 and (remaining := [column for column in candidates if not is_excluded(column)]):
            candidates[:] = remaining

    exclude_columns(lambda column: column in time_columns.redundant_columns)
    exclude_columns(lambda column: has_error_name(table, column))
    exclude_columns(lambda column: _has_metadata_name(table, column))
    exclude_columns(lambda column: column < time_columns.columns[0] and _is_row_counter(table, column))
    exclude_columns(lambda column: bool(DERIVED_WORD.search(table.normalized_names[column])))
    exclude_columns(lambda column: column != candidates[0] and _is_unnamed_flag(table, column))
    return candidates


def select_value_column(table: Table, time_columns: TimeColumns, candidates: list[int]) -> int:
    """Select the value column among the candidates."""
    redundant_columns = time_columns.redundant_columns
    if all(column in redundant_columns or has_error_name(table, column) for column in candidates):
        # Reporting an invalid or empty value column is better than fitting the months or the error bars.
        for column in _find_non_numeric_columns(table, time_columns):
            if not candidates or table.find_missing_cells(column).all() or np.isfinite(table.get_numbers(column)).any():
                return column
        if not candidates or (len(table.numeric_columns) > 2 and candidates[0] in redundant_columns):
            time_labels = table.format_columns(*time_columns.columns)
            message = f"No column other than {time_labels} holds values. Name one with `value`."
            raise InputError(message, "malformed_table")
    named_columns = [column for column in candidates if VALUE_NAME.fullmatch(table.get_normalized_quantity(column))]
    if len(named_columns) == 1:
        return named_columns[0]
    first_column = candidates[0]
    if len(candidates) == 1:
        return first_column
    if first_name := table.names[first_column]:
        # Columns with the same name are variants of one quantity, and the primary one is first.
        if all(table.names[column] == first_name for column in candidates):
            return first_column
    elif candidates[1] == first_column + 1 and resembles_error_bars(table, first_column + 1, first_column):
        return first_column
    message = f"Several columns could be the value: {table.format_columns(*candidates)}. Choose one with `value`."
    raise InputError(message, "ambiguous_table")


def _find_non_numeric_columns(table: Table, time_columns: TimeColumns) -> list[int]:
    """Return the named columns after the time that hold neither times nor mostly numbers."""
    excluded_columns = {*time_columns.columns, *time_columns.redundant_columns, *table.numeric_columns}
    following_columns = table.columns[time_columns.columns[0] :]
    return [column for column in following_columns if table.names[column] and column not in excluded_columns]


def _has_metadata_name(table: Table, column: int) -> bool:
    """Return whether a column is named as a count, an identifier, a flag or a coordinate."""
    names = (table.normalized_names[column], table.get_normalized_quantity(column))
    return any(map(METADATA_NAME.fullmatch, names))


def _is_row_counter(table: Table, column: int) -> bool:
    """Return whether a column increases by 1 in each row."""
    return bool((np.diff(table.get_numbers(column)) == 1).all())


def _is_unnamed_flag(table: Table, column: int) -> bool:
    """Return whether a column is unnamed and holds the same integer in at least half of its rows."""
    if table.names[column]:
        return False
    numbers = table.get_numbers(column)
    return bool((numbers == np.round(np.nanmedian(numbers))).mean() >= 0.5)
