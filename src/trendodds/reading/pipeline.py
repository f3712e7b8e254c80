"""The steps from a table to a series that all sources share: reshaping, row filters and schema inference."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from trendodds._arguments import make_value_error
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.reading.options import ReadOptions, apply_row_filters
from trendodds.reading.schema.build import build_series
from trendodds.reading.schema.date_columns import select_finest_resolution
from trendodds.reading.schema.infer import infer_schema
from trendodds.reading.schema.reshape import melt_table
from trendodds.reading.table import ColumnKey, Table


@np.errstate(invalid="ignore", over="ignore")  # an infinite cell is reported later, with its line number
def convert_table(table: Table, options: ReadOptions, source_name: str) -> Series:
    """Convert a table that holds one series."""
    table, options = _append_exposure(table, options)
    table, filter_columns = _prepare_table(table, options)
    return build_series(table, infer_schema(table, options, filter_columns), source_name)


@np.errstate(invalid="ignore", over="ignore")
def convert_groups(
    table: Table, options: ReadOptions, by: ColumnKey, source_name: str
) -> dict[str, Series | InputError]:
    """Convert each group of rows with the schema of the whole table. An invalid group maps to its error."""
    table, options = _append_exposure(table, options)
    table, filter_columns = _prepare_table(table, options)
    group_column = table.find_column(by, "by")
    schema = infer_schema(table, options, [*filter_columns, group_column])
    column_label = table.format_columns(group_column)
    codes, labels = table.factorize_cells(group_column)
    row_labels = np.array(labels, dtype=object)[codes]
    groups: dict[str, Series | InputError] = {}
    for label, group_rows in pd.Series(np.arange(len(table))).groupby(row_labels, sort=False):
        row_indices = group_rows.to_numpy()
        if not label:
            message = f"{column_label} is empty in {len(row_indices):,} rows. Give each row a group label."
            groups["(blank)"] = InputError(message, "malformed_table")
            continue
        group = table.select_rows(row_indices, f"Kept the rows where {column_label} is {label}.")
        try:
            groups[str(label)] = build_series(group, schema, source_name)
        except InputError as error:
            groups[str(label)] = error
    return groups


@contextmanager
def prefix_errors(source_name: str) -> Iterator[None]:
    """Prefix the message of an InputError with `source_name`, if any, and keep its code and parameter."""
    try:
        yield
    except InputError as error:
        if source_name:
            error.args = (f"{source_name}: {error}",)
        raise


def _append_exposure(table: Table, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """Turn an array of exposures into a column, so that it stays aligned when rows are dropped or sorted."""
    if not np.ndim(options.exposure):
        return table, options
    if np.shape(options.exposure) != (len(table),):
        raise make_value_error(
            "exposure", f"a column, or one number for each of the {len(table)} rows", options.exposure
        )
    frame = table.frame.copy()
    frame[len(table.names)] = pd.Series(options.exposure).to_numpy()
    return replace(table, frame=frame, names=[*table.names, "exposure"]), replace(
        options, exposure=len(table.names) + 1
    )


def _prepare_table(table: Table, options: ReadOptions) -> tuple[Table, list[int]]:
    """Return the filtered table in long format, and the columns that the row filters use."""
    selects_melted_column = str(options.value).lower() == "value" and "value" not in table.normalized_names
    if options.value is None or selects_melted_column:
        table = melt_table(table)
    table, filter_columns = apply_row_filters(table, options.where)
    return select_finest_resolution(table), filter_columns
