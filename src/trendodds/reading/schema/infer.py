"""Inference of the meaning of each column, where the options do not specify it."""

from dataclasses import dataclass

from trendodds._arguments import make_value_error
from trendodds.errors import InputError
from trendodds.reading.options import ReadOptions, as_scalar_list, is_none_keyword, parse_column_keys
from trendodds.reading.schema.error_columns import detect_error_columns
from trendodds.reading.schema.error_scaling import ErrorLevel, detect_error_level, parse_error_level
from trendodds.reading.schema.metadata import detect_baseline, detect_unit
from trendodds.reading.schema.time_columns import TimeColumns, detect_time_columns, resolve_time_columns
from trendodds.reading.schema.value_columns import find_value_candidates, select_value_column
from trendodds.reading.table import Table


@dataclass(frozen=True, kw_only=True)
class TableSchema:
    """The meaning of the columns of a table, which applies to any subset of its rows."""

    time_columns: TimeColumns
    value_column: int
    alternative_value_columns: list[int]  # empty if the `value` argument was given
    error_columns: list[int]  # none, one, or the lower and upper limits
    error_level: ErrorLevel
    exposure_column: int | None
    missing_value_markers: list[object]  # from the `missing` argument
    unit: str
    baseline: str


def infer_schema(table: Table, options: ReadOptions, filter_columns: list[int]) -> TableSchema:
    """Resolve the columns in `options`, and detect the others. `filter_columns` select or group the rows."""
    requested_value_column = _resolve_value_column(table, options.value)
    exposure_column = None if options.exposure is None else table.find_column(options.exposure, "exposure")
    if exposure_column is not None:
        if exposure_column == requested_value_column:
            message = f"{table.format_columns(exposure_column)} cannot be both `value` and `exposure`. Change one."
            raise InputError(message, "conflicting_arguments")
        filter_columns = [*filter_columns, exposure_column]
    error_keys = parse_column_keys("error", options.error, table)
    error_columns = [table.find_column(key, "error") for key in error_keys if not is_none_keyword(key)]
    if len(error_columns) > 2:
        raise make_value_error("error", "one column of error bars or two columns of limits", options.error)

    if time_keys := parse_column_keys("time", options.time, table):
        time_columns = resolve_time_columns(table, time_keys)
    else:
        reserved_columns = error_columns if requested_value_column is None else [requested_value_column, *error_columns]
        time_columns = detect_time_columns(table, reserved_columns, filter_columns)

    candidates = find_value_candidates(table, time_columns, filter_columns + error_columns)
    if requested_value_column is None:
        value_column = select_value_column(table, time_columns, candidates)
    elif requested_value_column in time_columns.columns:
        message = f"{table.format_columns(requested_value_column)} cannot be both `time` and `value`. Change one."
        raise InputError(message, "conflicting_arguments")
    else:
        value_column = requested_value_column

    if not error_keys and exposure_column is None:
        error_columns = detect_error_columns(
            table, time_columns, value_column, is_only_value_candidate=candidates == [value_column]
        )
    unused_candidates = [column for column in candidates if column not in (value_column, *error_columns)]
    return TableSchema(
        time_columns=time_columns,
        value_column=value_column,
        alternative_value_columns=unused_candidates if requested_value_column is None else [],
        error_columns=error_columns,
        error_level=_resolve_error_level(table, error_columns, options.error_level),
        exposure_column=exposure_column,
        missing_value_markers=as_scalar_list("missing", options.missing, "a number, a string or a list of them"),
        unit=detect_unit(table, value_column, is_primary_column=value_column in candidates[:1]),
        baseline=detect_baseline(table, value_column),
    )


def _resolve_value_column(table: Table, value: object) -> int | None:
    """Return the column that the `value` argument names, if any."""
    requirement = "one column name or number (an array is accepted only without a source)"
    column_keys = as_scalar_list("value", value, requirement)
    if len(column_keys) > 1:
        raise make_value_error("value", requirement, value)
    return table.find_column(column_keys[0], "value") if column_keys else None


def _resolve_error_level(table: Table, error_columns: list[int], error_level: float | str | None) -> ErrorLevel:
    """Parse the `error_level` argument, or detect the level if it is None."""
    if error_level is None:
        return detect_error_level(table, error_columns)
    if not error_columns:
        message = "`error_level` needs error bars, and there are none. Name their column with `error`."
        raise InputError(message, "conflicting_arguments")
    return parse_error_level(error_level)
