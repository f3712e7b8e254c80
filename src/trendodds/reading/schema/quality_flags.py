"""Columns that say whether a row is valid."""

import re

import numpy as np

from trendodds._typing import BoolArray
from trendodds.reading.options import MAX_LISTED_CHOICES
from trendodds.reading.patterns import QUALITY_FLAG_NAME, REJECTED_WORD
from trendodds.reading.table import Table

_BOOLEAN_CELLS = {True: r"true|t|yes|y|1", False: r"false|f|no|n|0"}


def drop_rejected_rows(table: Table, value_column: int) -> Table:
    """Drop the rows whose flag plainly rejects them, unless all rows have it, as after a filter on that flag."""
    for column, name in enumerate(table.normalized_names):
        if column == value_column:
            continue
        if REJECTED_WORD.fullmatch(name.removeprefix("is ")):
            is_rejected = _match_cells(table, column, _BOOLEAN_CELLS[True])
        elif name.removeprefix("is ") == "valid":
            is_rejected = _match_cells(table, column, _BOOLEAN_CELLS[False])
        elif _is_flag(table, column, value_column):
            is_rejected = _match_cells(table, column, REJECTED_WORD.pattern)
        else:
            continue
        if is_rejected.any() and not is_rejected.all():
            note = f"Dropped {is_rejected.sum():,} that {table.format_columns(column)} rejects."
            table = table.select_rows(~is_rejected, note)
    return table


def describe_flags(table: Table, value_column: int) -> list[str]:
    """Return a note for each quality flag that varies."""
    notes = []
    for column in table.columns:
        if _is_flag(table, column, value_column) and table.frame[column].nunique(dropna=False) > 1:
            values = ", ".join(table.list_distinct_cells(column)[:MAX_LISTED_CHOICES])
            notes.append(f"Kept rows regardless of {table.format_columns(column)} ({values}); `where` can filter them.")
    return notes


def _is_flag(table: Table, column: int, value_column: int) -> bool:
    name = table.normalized_names[column].removeprefix(f"{table.get_normalized_quantity(value_column)} ")
    return column != value_column and bool(QUALITY_FLAG_NAME.fullmatch(name))


def _match_cells(table: Table, column: int, pattern: str) -> BoolArray:
    codes, texts = table.factorize_cells(column)
    return np.array([bool(re.fullmatch(pattern, text, re.I)) for text in texts])[codes]
