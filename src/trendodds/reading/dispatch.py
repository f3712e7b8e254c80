"""The public readers, which select an adapter by the type of the source."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from trendodds._arguments import check_type
from trendodds.data.series import Series, SeriesLike
from trendodds.errors import InputError
from trendodds.reading import pandas_source
from trendodds.reading.baseline import BaselineLike, apply_baseline, parse_baseline
from trendodds.reading.datasets import DATASETS, get_bundled_path, read_dataset
from trendodds.reading.options import ReadOptions, RowFilters, is_none_keyword
from trendodds.reading.pipeline import convert_groups, convert_table, prefix_errors
from trendodds.reading.table import ColumnKey, Table
from trendodds.reading.text.decode import MAX_BYTES, decode_text, read_bytes
from trendodds.reading.text.layout import parse_table

if TYPE_CHECKING:
    from trendodds.reading.netcdf.grid import Grid

STANDARD_INPUT = "-"
NETCDF_SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")


def read(
    source: SeriesLike = None,
    *,
    time: Any = None,
    value: Any = None,
    error: Any = None,
    error_level: float | str | None = None,
    sheet: str | int | None = None,
    where: RowFilters | None = None,
    missing: Any = None,
    baseline: BaselineLike | None = None,
    unit: str | None = None,
    exposure: Any = None,
) -> Series:
    """Read a series from a file, a bundled dataset, a pandas object or arrays.

    A column is specified by its name, in any letter case and with or without its unit, or by its number from 1.

    Parameters
    ----------
    source : str, path-like, Series, pandas or xarray object, dict, tuple, list or ndarray, optional
        A path, "-" for standard input, the name of a bundled dataset, or data in memory. A tuple is
        ``(time, value)`` or ``(time, value, error)``. By default, `time`, `value` and `error` are the arrays.
    time : str, int or sequence of them, optional
        The time column, or the columns of year, month, day and hour. The suffix ":dmy" or ":mdy" sets the order
        of day and month, and ":literal" accepts a lone time that looks mistyped. Detected by default.
    value : str or int, optional
        The value column or variable. Detected by default.
    error : str, int or sequence of them, optional
        One column of error bars, the two columns of lower and upper limits, or "none". Detected by default.
    error_level : float or str, optional
        Coverage of the error bars, such as "95%", 0.95 or "2sigma". The default is the level that the source
        states, else 1 sigma for one column and 95% for two.
    sheet : str or int, optional
        Name or number of a worksheet. The default is the only one that holds numbers.
    where : mapping, str or sequence of str, optional
        Row filters, as ``{"station": "MLO"}`` or "station=MLO". By default, all rows are kept. In netCDF and
        xarray, they select the nearest coordinates.
    missing : scalar or sequence of scalars, optional
        Missing-value markers, in addition to the detected ones.
    baseline : str or tuple of int, optional
        First and last year of a period whose mean is subtracted, as "1850-1900". By default, nothing is subtracted.
    unit : str, optional
        Unit label; no value is converted. The default is the unit that the source states.
    exposure : str, int or array_like, optional
        For counts, the column or variable that they are proportional to, such as the survey effort; or one number for
        each row of the source. A row whose exposure is zero or missing is dropped, unless it has a count above zero.

    Returns
    -------
    Series
        The observations, with error bars as standard deviations. Its `notes` describe how the source was read.

    Raises
    ------
    InputError
        If an argument is invalid, or the source is unreadable, malformed or ambiguous.
    """
    options = ReadOptions(time, value, error, error_level, sheet, where, missing, exposure)
    baseline_period = parse_baseline(baseline)
    check_type("unit", unit, str | None, "a string")
    if isinstance(source, Series):
        series = _apply_options_to_series(source, options)
    elif isinstance(source, str) and source in DATASETS and not Path(source).is_file():
        series = read_dataset(source, options)
    else:
        source_name = _get_source_name(source)
        with prefix_errors(source_name):
            content = _load_source(source)
            if _is_dataset(content):
                from trendodds.reading.netcdf.convert import (  # xarray is slow to import
                    make_dataset_reader,
                    open_dataset,
                )

                with open_dataset(content) as dataset:
                    series = make_dataset_reader(dataset, options).read_series(source_name)
            else:
                series = convert_table(*_build_table(content, options), source_name)
    return apply_baseline(_set_unit(series, unit), baseline_period)


def read_groups(
    source: Any,
    by: ColumnKey,
    *,
    time: Any = None,
    value: Any = None,
    error: Any = None,
    error_level: float | str | None = None,
    sheet: str | int | None = None,
    where: RowFilters | None = None,
    missing: Any = None,
    baseline: BaselineLike | None = None,
    unit: str | None = None,
    exposure: Any = None,
) -> dict[str, Series | InputError]:
    """Read one series for each group of rows in a long-format table.

    Parameters
    ----------
    source : str, path-like, pandas or xarray object, dict, tuple, list or ndarray
        The table, as for `read`.
    by : str or int
        Name, or number from 1, of the column that labels the groups.
    time, value, error, error_level, sheet, where, missing, baseline, unit, exposure : optional
        As for `read`, with the same defaults. They apply to every group.

    Returns
    -------
    dict of str to Series or InputError
        For each label, in order of appearance, its series or the error that prevents reading it.

    Raises
    ------
    InputError
        If an argument is invalid, or the table as a whole cannot be read.
    """
    options = ReadOptions(time, value, error, error_level, sheet, where, missing, exposure)
    baseline_period = parse_baseline(baseline)
    check_type("unit", unit, str | None, "a string")
    source_name = _get_source_name(source)
    with prefix_errors(source_name):
        content = _load_source(source)
        if _is_dataset(content):
            from trendodds.reading.netcdf.convert import make_dataset_reader, open_dataset

            with open_dataset(content) as dataset:
                groups = make_dataset_reader(dataset, options).read_groups(by, source_name)
        else:
            table, options = _build_table(content, options, as_text=True)  # the labels 007 and 7 must stay distinct
            groups = convert_groups(table, options, by, source_name)
    for label, group in groups.items():
        if isinstance(group, Series):
            try:
                groups[label] = apply_baseline(_set_unit(group, unit), baseline_period)
            except InputError as group_error:
                groups[label] = group_error
    return groups


@contextmanager
def open_grid(source: Any, options: ReadOptions) -> Iterator[Grid]:
    """Open a netCDF file or an xarray object as a grid of series, without loading its values."""
    from trendodds.reading.netcdf.convert import make_dataset_reader, open_dataset
    from trendodds.reading.netcdf.grid import Grid

    source_name = _get_source_name(source)
    with ExitStack() as stack:
        with prefix_errors(source_name):
            dataset = stack.enter_context(open_dataset(_resolve_path(os.fsdecode(source)) if source_name else source))
            reader = make_dataset_reader(dataset, options)
        yield Grid(reader, source_name)


def is_netcdf_file(source: object) -> bool:
    """Return whether a source is the path of a regular file in netCDF format."""
    if isinstance(source, str | os.PathLike) and os.path.isfile(path := os.path.expanduser(source)):  # noqa: PTH111, PTH113
        with suppress(OSError), Path(path).open("rb") as file:
            return file.read(4) in NETCDF_SIGNATURES
    return False


def is_xarray_object(source: object) -> bool:
    """Return whether a source is a DataArray or a Dataset, without importing xarray."""
    xarray = sys.modules.get("xarray")
    return bool(xarray and isinstance(source, xarray.DataArray | xarray.Dataset))


def _load_source(source: object) -> Any:
    """Replace a path by its bytes. A large netCDF file stays a path, so that only the selected series is loaded."""
    if isinstance(source, bytes):
        raise _make_type_error(source)
    if not isinstance(source, str | os.PathLike):
        return source
    path = None if source == STANDARD_INPUT else _resolve_path(os.fsdecode(source))
    if path and is_netcdf_file(path) and path.stat().st_size > MAX_BYTES:
        return path
    return read_bytes(path)


def _is_dataset(content: object) -> bool:
    """Return whether the result of `_load_source` is netCDF or an xarray object."""
    return (
        is_xarray_object(content)
        or isinstance(content, Path)
        or (isinstance(content, bytes) and content.startswith(NETCDF_SIGNATURES))
    )


def _build_table(source: object, options: ReadOptions, *, as_text: bool = False) -> tuple[Table, ReadOptions]:
    """Convert a source to a table, and add to `options` the columns that its structure determines."""
    match source:
        case bytes():
            return parse_table(decode_text(source, options.sheet), as_text=as_text), options
        case None:
            return pandas_source.convert_keyword_arrays(options)
        case pd.Series():
            return pandas_source.convert_pandas_series(source, options)
        case pd.DataFrame():
            return pandas_source.convert_frame(source), options
        case dict():
            return pandas_source.convert_dict(source), options
        case tuple():
            return pandas_source.convert_arrays(source, options)
        case list() | np.ndarray():
            return pandas_source.convert_matrix(source, options)
    raise _make_type_error(source)


def _make_type_error(source: object) -> InputError:
    return InputError(
        "`source` must be a path, a dataset name, a pandas or xarray object, a NumPy array, a dict, a tuple or a "
        f"list, got an object of type {type(source).__module__}.{type(source).__qualname__}."
    )


def _resolve_path(path: str) -> Path:
    """Return the existing file, or else the bundled dataset, that `path` names."""
    # Unlike their pathlib equivalents, these two functions accept an unknown user and an invalid path.
    path = os.path.expanduser(path)  # noqa: PTH111
    if os.path.exists(path):  # noqa: PTH110
        return Path(path)
    if path in DATASETS:
        return get_bundled_path(path)
    if "://" in path:
        raise InputError("This is a URL. Download the file, and give its path.", "unreadable_file")
    matches = get_close_matches(path.lower(), DATASETS, n=1)
    suggestion = f"Did you mean '{matches[0]}'?" if matches else f"Check the path, or use {', '.join(DATASETS)}."
    raise InputError(f"There is no such file or bundled dataset. {suggestion}", "unreadable_file")


def _get_source_name(source: object) -> str:
    """Return the name of a file for messages, or an empty string for data in memory."""
    if not isinstance(source, str | os.PathLike):
        return ""
    return "standard input" if source == STANDARD_INPUT else Path(os.fsdecode(source)).name


def _apply_options_to_series(series: Series, options: ReadOptions) -> Series:
    """Apply `error="none"` and an array of exposures, and reject every option that needs a table."""
    for parameter, argument in vars(options).items():
        if parameter == "error" and is_none_keyword(argument):
            series = replace(series, error=None, notes=(*series.notes, "Its error bars are not used."))
        elif parameter == "exposure" and np.ndim(argument):
            series = replace(series, exposure=argument)
        elif argument is not None:
            raise InputError(f"`{parameter}` does not apply to a Series. Omit it.", "conflicting_arguments")
    return series


def _set_unit(series: Series, unit: str | None) -> Series:
    """Replace the unit label, unless `unit` is None."""
    return series if unit is None else replace(series, unit=unit)
