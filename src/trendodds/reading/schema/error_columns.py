"""Detection of the columns that give the error bars."""

import re

import numpy as np
import pandas as pd

from trendodds.reading.patterns import (
    COMBINED_ERROR_WORD,
    DERIVED_WORD,
    ERROR_WORD,
    LOWER_LIMIT_WORD,
    STANDARD_DEVIATION_WORD,
    UPPER_LIMIT_WORD,
)
from trendodds.reading.schema.missing_values import find_sentinels
from trendodds.reading.schema.time_columns import TimeColumns
from trendodds.reading.table import Table


def detect_error_columns(
    table: Table, time_columns: TimeColumns, value_column: int, *, is_only_value_candidate: bool
) -> list[int]:
    """Return one column of error bars, the columns of the lower and upper limits, or none."""
    names = table.normalized_names
    used_columns = {value_column, *time_columns.columns, *time_columns.redundant_columns}
    free_columns = [column for column in table.numeric_columns if column not in used_columns]
    candidates = _find_named_candidates(table, free_columns, value_column, is_only_value_candidate)
    candidates = [column for column in candidates if COMBINED_ERROR_WORD.search(names[column])] or candidates

    lower_columns = [column for column in candidates if LOWER_LIMIT_WORD.search(names[column])]
    upper_columns = [column for column in candidates if UPPER_LIMIT_WORD.search(names[column])]
    if lower_columns and upper_columns:
        limit_columns = [lower_columns[0], upper_columns[0]]
        if _encloses_values(table, limit_columns, value_column) or holds_offsets(table, limit_columns, value_column):
            return limit_columns
    symmetric_columns = [
        column
        for column in candidates
        if column not in lower_columns + upper_columns and not _is_within_period_spread(table, column, value_column)
    ]
    if symmetric_columns:  # the error of a mean is preferred to a standard deviation
        standard_error_columns = [column for column in symmetric_columns if ERROR_WORD.search(names[column])]
        return (standard_error_columns or symmetric_columns)[:1]
    return _find_unnamed_error_columns(table, free_columns, value_column)


def has_error_name(table: Table, column: int) -> bool:
    """Return whether a column is named as an error, a standard deviation or a limit."""
    error_patterns = (ERROR_WORD, STANDARD_DEVIATION_WORD, LOWER_LIMIT_WORD, UPPER_LIMIT_WORD)
    return any(pattern.search(table.normalized_names[column]) for pattern in error_patterns)


def holds_offsets(table: Table, limit_columns: list[int], value_column: int) -> bool:
    """Return whether two columns hold the distances from the value to its limits, instead of the limits."""
    offset_name = re.compile(r"(?!.*(bound|limit)).*\b(err|unc|sigma)")
    has_offset_names = all(offset_name.match(table.normalized_names[column]) for column in limit_columns)
    return has_offset_names and not _encloses_values(table, limit_columns, value_column)


def resembles_error_bars(table: Table, column: int, value_column: int) -> bool:
    """Return whether a column is fractional, small relative to the values, and positive apart from one sentinel."""
    errors, values = table.get_numbers(column), table.get_numbers(value_column)
    values = values[np.isfinite(values) & ~find_sentinels(values, table.comment_text)]
    positive_errors = errors[np.isfinite(errors) & (errors > 0)]
    if len(np.unique(errors[errors < 0])) > 1 or not len(values) or not (positive_errors % 1).any():
        return False
    return bool(np.median(positive_errors) < max(1.5 * values.std(), 0.2 * np.abs(values).min()))


def _find_named_candidates(
    table: Table, free_columns: list[int], value_column: int, is_only_value_candidate: bool
) -> list[int]:
    """Return the error columns that name the value, or else those that name no quantity and can belong to it."""
    names = table.normalized_names
    error_columns = [column for column in free_columns if has_error_name(table, column)]

    def refers_to(error_column: int, column: int) -> bool:
        """Return whether the name of `error_column` contains the quantity of `column`."""
        quantity = table.get_normalized_quantity(column)
        return bool(quantity) and column not in error_columns and f" {quantity} " in f" {names[error_column]} "

    explicit_columns = [column for column in error_columns if refers_to(column, value_column)]
    generic_columns = [
        column
        for column in error_columns
        if not any(refers_to(column, other_column) for other_column in table.columns)
        and not re.search(r"\b(age|depth|time)\b", names[column])
    ]
    adjacent_columns = [
        column
        for column in generic_columns
        if column > value_column and set(range(value_column + 1, column)) <= set(error_columns)
    ]
    other_columns = [
        column for column in generic_columns if is_only_value_candidate and not DERIVED_WORD.search(names[column])
    ]
    nearest_columns = explicit_columns or adjacent_columns or other_columns
    # An uncertainty further away is preferred to a standard deviation nearby, and a combined one to any other.
    has_error = any(
        ERROR_WORD.search(names[column]) or LOWER_LIMIT_WORD.search(names[column]) for column in nearest_columns
    )
    pattern = COMBINED_ERROR_WORD if has_error else ERROR_WORD
    return nearest_columns + [column for column in adjacent_columns + other_columns if pattern.search(names[column])]


def _find_unnamed_error_columns(table: Table, free_columns: list[int], value_column: int) -> list[int]:
    """Return the unnamed column next to the value, or the only one after a named value, if it resembles errors."""
    columns = [column for column in free_columns if not table.names[column] and column > value_column]
    if len(columns) > 1 or not table.names[value_column]:
        columns = [column for column in columns if column == value_column + 1]
    return [column for column in columns if resembles_error_bars(table, column, value_column)]


def _is_within_period_spread(table: Table, column: int, value_column: int) -> bool:
    """Return whether a standard deviation is too large to be an error, so that it describes the averaged data."""
    name = table.normalized_names[column]
    if ERROR_WORD.search(name) or re.search(r"\ds", name) or len(table) <= 10:
        return False
    value_sd = pd.Series(table.get_numbers(value_column)).std()
    return bool(0 < 2 * value_sd < np.nanmedian(table.get_numbers(column)))


def _encloses_values(table: Table, limit_columns: list[int], value_column: int) -> bool:
    """Return whether at least 75% of the values lie between the limits, unlike the limits of a fitted line."""
    values = table.get_numbers(value_column)
    lower, upper = (table.get_numbers(column) for column in limit_columns)
    offset_products = (lower - values) * (upper - values)  # positive if both limits are on the same side
    return bool((offset_products > 0).sum() <= 0.25 * np.isfinite(offset_products).sum())
