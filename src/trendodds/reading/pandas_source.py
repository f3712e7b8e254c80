"""Conversion of pandas objects and arrays to tables."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trendodds.data.dates import restore_periods
from trendodds.errors import InputError
from trendodds.reading.options import ReadOptions, is_none_keyword
from trendodds.reading.patterns import TIME_WORD
from trendodds.reading.table import Table

_ARRAY_PARAMETERS = ("time", "value", "error")
_ARRAY_COLUMN_NAMES = ("time", "value", "sigma")
_ACCEPTED_SOURCES = (
    "Give a path, a pandas Series or DataFrame, or one-dimensional arrays of equal length: (time, value[, error])."
)


def convert_keyword_arrays(options: ReadOptions) -> tuple[Table, ReadOptions]:
    """Convert the arrays in `options.time`, `options.value` and `options.error`."""
    if options.time is None and options.value is None:
        raise InputError(f"`source` is required, unless `time` and `value` are arrays. {_ACCEPTED_SOURCES}")
    arrays = (options.time, options.value, options.error)
    return convert_arrays(arrays, replace(options, time=None, value=None, error=None), _ARRAY_PARAMETERS)


def convert_arrays(
    arrays: Sequence[Any], options: ReadOptions, parameters: Sequence[str] = ("source", "source", "source")
) -> tuple[Table, ReadOptions]:
    """Convert one array for each column. Two or three are time, value and error, which errors call `parameters`."""
    if len(arrays) not in (2, 3):
        return _build_table([_as_column(array) for array in arrays], [""] * len(arrays)), options
    time, value, error = arrays if len(arrays) == 3 else (*arrays, None)
    time_parameter, value_parameter, error_parameter = parameters
    time_column = _as_column(time, time_parameter)
    columns = [time_column, _as_column(value, value_parameter)]
    has_error = error is not None and not is_none_keyword(error)
    if has_error:
        error_bars = np.full(len(time_column), error) if np.isscalar(error) else error
        columns.append(_as_column(error_bars, error_parameter))
    if options.time is None and options.value is None:
        options = _set_defaults(options, time=1, value=2, error=3 if has_error else None)
    return _build_table(columns, _ARRAY_COLUMN_NAMES[: len(columns)], time_parameter), options


def convert_matrix(matrix: list[Any] | np.ndarray, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """Convert a two-dimensional array. One with two or three rows and more columns is transposed."""
    try:
        frame = pd.DataFrame(matrix)
    except ValueError, TypeError:
        raise InputError(f"`source` is not a two-dimensional {type(matrix).__name__}. {_ACCEPTED_SOURCES}") from None
    if len(frame) in (2, 3) and len(frame.columns) > 3:
        frame = frame.T
    return convert_arrays([column for _, column in frame.items()], options)


def convert_dict(arrays: dict[Any, Any]) -> Table:
    """Convert a dict of column names to arrays."""
    return _build_table([_as_column(array) for array in arrays.values()], list(arrays))


def convert_pandas_series(series: pd.Series, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """Convert a pandas Series, whose index is the time."""
    frame = series.set_axis(restore_periods(series.index)).to_frame("value" if series.name is None else series.name)
    if frame.index.nlevels == 1:
        frame = frame.reset_index(names=str(frame.index.name or "time"), allow_duplicates=True)
        options = _set_defaults(options, time=1, value=2)
    return convert_frame(frame), options


def convert_frame(frame: pd.DataFrame) -> Table:
    """Convert a DataFrame. The levels of its index become the first columns, unless they are row numbers."""
    index, column_count = restore_periods(frame.index), len(frame.columns)
    columns = [column for _, column in frame.items()]
    has_default_names = frame.columns.equals(pd.RangeIndex(column_count))
    names = [""] * column_count if has_default_names else list(frame.columns)
    if any(index.names) or column_count == 1 or not _has_row_number_index(frame):
        default_name = "time" if column_count == 1 and index.nlevels == 1 else ""
        index_names = [name or default_name for name in index.names]
        index_columns = [pd.Series(index.get_level_values(level)) for level in range(index.nlevels)]
        return _build_table([*index_columns, *columns], [*index_names, *names])
    return _build_table(columns, names)


def _has_row_number_index(frame: pd.DataFrame) -> bool:
    """Return whether the index holds integers that are not years."""
    if frame.index.dtype.kind not in "iu":
        return False
    has_time_column = any(TIME_WORD.search(str(name)) for name in frame.columns)
    return has_time_column or not len(frame) or frame.index.min() < 1000


def _set_defaults(options: ReadOptions, **defaults: Any) -> ReadOptions:
    """Replace each option that is None by its default."""
    return replace(options, **{name: default for name, default in defaults.items() if getattr(options, name) is None})


def _as_column(array: Any, parameter: str = "source") -> pd.Series:
    """Convert a one-dimensional array to a pandas Series."""
    with suppress(ValueError, TypeError):
        if np.ndim(array) == 1:
            return pd.Series(restore_periods(array))
    raise InputError(
        f"`{parameter}` has an object of type {type(array).__name__} where a one-dimensional array is required. "
        f"{_ACCEPTED_SOURCES}"
    )


def _build_table(columns: list[pd.Series], names: Sequence[object], parameter: str = "source") -> Table:
    """Join two or more columns of equal length, and convert their non-numeric objects to text."""
    lengths = [len(column) for column in columns]
    if len(columns) < 2 or len(set(lengths)) > 1 or 0 in lengths:
        raise InputError(f"Cannot read `{parameter}`: the columns have the lengths {lengths}. {_ACCEPTED_SOURCES}")
    frame = pd.concat([column.reset_index(drop=True) for column in columns], axis=1, ignore_index=True)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    for column in range(len(columns)):
        if frame[column].dtype == object or isinstance(frame[column].dtype, pd.CategoricalDtype):
            frame[column] = frame[column].astype(object).map(str, na_action="ignore").astype(object)
    return Table(frame, [str(name).strip() for name in names], index_label="row")
