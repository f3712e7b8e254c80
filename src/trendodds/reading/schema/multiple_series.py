"""Detection of tables that hold more than one series."""

import numpy as np
import pandas as pd

from trendodds._typing import FloatArray
from trendodds.errors import InputError
from trendodds.reading.options import format_filter_choices
from trendodds.reading.patterns import METADATA_NAME, SERIES_LABEL_WORD
from trendodds.reading.schema.infer import TableSchema
from trendodds.reading.table import Table


def check_single_series(table: Table, schema: TableSchema, time: FloatArray) -> None:
    """Reject a table in which a column labels several series."""
    column = find_label_column(table, schema, time)
    if column is None:
        return
    message = f"{table.format_columns(column)} labels several series. {format_filter_choices(table, column)}"
    if not SERIES_LABEL_WORD.search(table.normalized_names[column]):
        message += " If it is a component of the time, list all components in `time`."
    raise InputError(message, "ambiguous_table")


def find_label_column(table: Table, schema: TableSchema, time: FloatArray) -> int | None:
    """Return the first column whose cells divide the rows into several series, if any."""
    time_columns = schema.time_columns
    used_columns = {schema.value_column, *schema.error_columns, *time_columns.columns, *time_columns.redundant_columns}
    for column in table.columns:
        if column in used_columns or column == schema.exposure_column:
            continue
        name = table.normalized_names[column]
        has_label_name = bool(SERIES_LABEL_WORD.search(name))
        is_metadata = column not in table.numeric_columns or METADATA_NAME.fullmatch(name)
        may_be_label = has_label_name or is_metadata or column < schema.value_column
        if may_be_label and _separates_series(table.frame[column], time, has_label_name=has_label_name):
            return column
    return None


def find_second_table_start(table: Table, time: FloatArray) -> int | None:
    """Return the row at which the time restarts after a line of text or a blank line, if any."""
    line_numbers = table.frame.index.to_numpy()
    if table.index_label != "line" or line_numbers[-1] - line_numbers[0] == len(line_numbers) - 1:
        return None
    step_signs = np.sign(np.diff(time))
    initial_sign = step_signs[np.abs(np.nan_to_num(step_signs)).argmax()]
    reversal_rows = np.flatnonzero(step_signs == -initial_sign) + 1
    if not len(reversal_rows):
        return None
    row = int(reversal_rows[0])
    follows_skipped_line = line_numbers[row] - line_numbers[row - 1] > 1
    is_sorted_otherwise = len(reversal_rows) <= max(1, len(time) / 5)
    if not (follows_skipped_line and is_sorted_otherwise and step_signs[: row - 1].any()):
        return None
    if initial_sign * (np.median(time[row : row + 3]) - np.median(time[max(row - 5, 0) : row])) > 0:
        return None  # a single row is out of order, and the table continues after it
    return row if line_numbers[row] in table.section_start_lines or time[row] == time[0] else None


def count_duplicate_times(time: FloatArray) -> int:
    """Count the rows whose time equals that of an earlier row."""
    if (time[1:] > time[:-1]).all():
        return 0
    return int((np.diff(np.sort(time)) == 0).sum())


def _separates_series(labels: pd.Series, time: FloatArray, *, has_label_name: bool) -> bool:
    """Return whether labels form several large groups under a name such as "site", or explain duplicate times."""
    codes, _ = pd.factorize(labels)
    label_counts = np.bincount(codes[codes >= 0])
    has_few_labels = len(label_counts) <= len(labels) / 2
    if len(label_counts) < 2 or not (has_few_labels or has_label_name):
        return False
    # One label in 90% of the rows is a single series with a temporary substitute site.
    if has_label_name and has_few_labels and label_counts.max() < 0.9 * label_counts.sum():
        return True
    duplicate_count = count_duplicate_times(time)
    if not duplicate_count:
        return False
    explained_count = duplicate_count - pd.DataFrame({"time": time, "label": codes}).duplicated().sum()
    return bool(explained_count > (0 if has_label_name else len(labels) / 10))
