"""Conversion of a netCDF file or an xarray object to series."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from numbers import Real
from pathlib import Path
from typing import Literal

import numpy as np
import xarray as xr

from trendodds._arguments import as_list, make_value_error, split_names
from trendodds._typing import FloatArray
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.reading.netcdf import selection
from trendodds.reading.netcdf.cf_time import convert_times, is_time_variable
from trendodds.reading.options import ReadOptions, is_none_keyword, parse_row_filters
from trendodds.reading.schema.error_scaling import parse_error_level

DEFAULT_FILL_VALUE = 9.9692099683868690e36  # of netCDF, for a float variable that declares none


@contextmanager
def open_dataset(source: Path | bytes | xr.DataArray | xr.Dataset) -> Iterator[xr.Dataset]:
    """Open a file lazily, with its fill values and packing decoded but not its times."""
    if isinstance(source, xr.DataArray):
        source = source.to_dataset(name="value" if source.name in (None, *source.coords) else source.name)
    if isinstance(source, xr.Dataset):
        yield xr.decode_cf(source, decode_times=False, decode_timedelta=False)
        return
    with BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        engine: Literal["scipy", "h5netcdf"] = "scipy" if file.read(3) == b"CDF" else "h5netcdf"
    try:
        location = BytesIO(source) if isinstance(source, bytes) else source
        with xr.open_dataset(location, engine=engine, decode_times=False, decode_timedelta=False) as dataset:
            yield dataset
    except InputError:
        raise
    except (OSError, ValueError, TypeError, KeyError, IndexError, RuntimeError) as error:
        raise InputError(
            f"Cannot read this as netCDF-4 or classic netCDF ({str(error).strip().partition('\n')[0]}). "
            "Download it again, or convert it with nccopy -k nc4.",
            "unreadable_file",
        ) from None


@dataclass(frozen=True, eq=False)
class DatasetReader:
    """The variables that the options select, and the axis that every series of a dataset shares."""

    dataset: xr.Dataset
    axis: str
    value: str
    errors: list[str]
    exposure: str | None
    time: FloatArray
    is_calendar: bool
    options: ReadOptions
    notes: tuple[str, ...]

    def read_series(self, source_name: str, indices: dict[str, int] | None = None) -> Series:
        """Read the series at some indices of the other dimensions."""
        dataset, attributes = self.dataset.isel(indices or {}), self.dataset[self.value].attrs
        value = self._read_numbers(dataset, self.value)
        is_kept = np.isfinite(value) & np.isfinite(self.time)
        exposure = self._read_numbers(dataset, self.exposure) if self.exposure else None
        if exposure is not None:
            is_kept &= (exposure > 0) | (value > 0)
        if not is_kept.any():
            raise InputError(
                f"Every value of '{self.value}' is missing there. Choose another `where`.", "insufficient_data"
            )
        notes = [
            *self.notes,
            f"{'Time' if self.is_calendar else 'Axis'} from '{self.axis}'; values from '{self.value}'.",
        ]
        if not is_kept.all():
            notes.append(f"Dropped {(~is_kept).sum():,} missing.")
        error, error_note = self._read_error_bars(dataset, np.flatnonzero(is_kept))
        unit = str(attributes.get("units", ""))
        return Series(
            self.time[is_kept],
            value[is_kept],
            error,
            name=str(attributes.get("long_name", self.value)),
            unit="" if unit == "1" else unit,
            axis="year" if self.is_calendar else self.axis,
            calendar=self.is_calendar,
            source=source_name,
            notes=(*notes, error_note),
            exposure=None if exposure is None else exposure[is_kept],
        )

    def read_groups(self, by: object, source_name: str) -> dict[str, Series | InputError]:
        """Read one series for each value of a coordinate."""
        coordinate = self.dataset[selection.find_name(self.dataset, by, "by")]
        labels = selection.list_labels(coordinate)
        if coordinate.ndim != 1 or coordinate.dims == self.dataset[self.axis].dims or len(set(labels)) < len(labels):
            raise make_value_error("by", "a coordinate with distinct values, along a dimension other than time", by)
        dimension = str(coordinate.dims[0])
        selection.check_one_dimension(self.dataset.isel({dimension: 0})[self.value], self.dataset[self.axis])
        groups: dict[str, Series | InputError] = {}
        for index, label in enumerate(labels):
            try:
                groups[label] = self.read_series(source_name, {dimension: index})
            except InputError as error:
                groups[label] = error
        return groups

    def _read_numbers(self, dataset: xr.Dataset, name: str) -> FloatArray:
        """Return a variable along the axis, with NaN where a value is missing or outside its valid range."""
        variable = selection.check_one_dimension(dataset[name], dataset[self.axis])
        if variable.dtype.kind not in "fiub":
            raise InputError(f"'{name}' does not hold numbers. Choose another variable.", "malformed_table")
        stored, attributes = variable.to_numpy(), variable.attrs
        markers = [DEFAULT_FILL_VALUE, *(_parse_marker(marker) for marker in as_list(self.options.missing))]
        is_missing = np.isin(stored, np.array(markers, stored.dtype if stored.dtype.kind == "f" else float))
        if not {"scale_factor", "add_offset"} & variable.encoding.keys():  # otherwise the range may be in either unit
            limits = attributes.get("valid_min", -np.inf), attributes.get("valid_max", np.inf)
            lower, upper = np.asarray(attributes.get("valid_range", limits), dtype=float)
            is_missing |= (stored < lower) | (stored > upper)
        return np.where(is_missing, np.nan, stored.astype(float))

    def _read_error_bars(self, dataset: xr.Dataset, rows: np.ndarray) -> tuple[FloatArray | None, str]:
        columns = [self._read_numbers(dataset, name)[rows] for name in self.errors]
        half_widths = abs(columns[1] - columns[0]) / 2 if len(columns) == 2 else next(iter(columns), np.zeros(1))
        if not (is_known := half_widths > 0).any():
            return None, "No error bars."
        level = parse_error_level(self.options.error_level or ("95%" if len(columns) == 2 else "1sigma"))
        error = np.where(is_known, half_widths, np.median(half_widths[is_known])) / level.sigma_count
        return error, f"Error bars from {', '.join(map(repr, self.errors))} ({level.description})."


def make_dataset_reader(dataset: xr.Dataset, options: ReadOptions) -> DatasetReader:
    """Resolve the variables in `options`, detect the others, and apply `where`."""
    if options.sheet is not None:
        raise InputError("`sheet` applies only to a workbook. Omit it.", "conflicting_arguments")
    axis = selection.find_axis(dataset) if options.time is None else selection.find_name(dataset, options.time, "time")
    if dataset[axis].ndim != 1 or not dataset[axis].size:
        raise make_value_error("time", "a one-dimensional variable that is not empty", axis)
    exposure = None if options.exposure is None else selection.find_name(dataset, options.exposure, "exposure")
    value = (
        selection.find_value(dataset.drop_vars(exposure or []), axis)
        if options.value is None
        else selection.find_name(dataset, options.value, "value")
    )
    errors = selection.find_standard_error(dataset, value)
    if options.error is not None:
        errors = [
            selection.find_name(dataset, key, "error") for key in split_names(options.error) if not is_none_keyword(key)
        ]
    if len(errors) > 2:
        raise make_value_error("error", "one variable of error bars or two of limits", options.error)
    if options.error_level is not None and not errors:
        raise InputError("`error_level` needs error bars. Name their variable with `error`.", "conflicting_arguments")
    is_calendar = is_time_variable(dataset[axis])
    if not is_calendar and dataset[axis].dtype.kind not in "fiu":
        raise InputError(f"'{axis}' holds neither dates nor numbers. Choose another `time`.", "malformed_table")
    time = convert_times(dataset, axis) if is_calendar else dataset[axis].to_numpy().astype(float)
    dataset, notes = selection.select_location(dataset, parse_row_filters(options.where))
    if not dataset[axis].ndim:
        raise InputError(f"`where` selects a single point of '{axis}'. Omit that condition.", "conflicting_arguments")
    return DatasetReader(dataset, axis, value, errors, exposure, time, is_calendar, options, tuple(notes))


def _parse_marker(marker: object) -> float:
    try:
        return float(marker if isinstance(marker, Real) else str(marker))
    except ValueError:
        raise make_value_error("missing", "a number, for netCDF data", marker) from None
