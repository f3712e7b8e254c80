"""Selection of one variable, its axis and one location in an xarray dataset."""

from collections.abc import Hashable, Iterable

import numpy as np
import xarray as xr

from trendodds.data.formatting import join_words
from trendodds.errors import InputError, make_unknown_name_error
from trendodds.reading.netcdf.cf_time import is_time_variable
from trendodds.reading.options import MAX_LISTED_CHOICES, RowFilter
from trendodds.reading.patterns import ERROR_WORD, STANDARD_DEVIATION_WORD, VALUE_NAME, normalize_name


def find_name(dataset: xr.Dataset, key: object, parameter: str) -> str:
    """Return the variable or dimension with this name or standard name, in any letter case."""
    names = [str(name) for name in dict.fromkeys([*dataset.variables, *dataset.dims])]
    if str(key) in names:
        return str(key)
    for name in names:
        if str(key).strip().lower() in (name.lower(), dataset[name].attrs.get("standard_name")):
            return name
    raise make_unknown_name_error(f"`{parameter}` variable", key, names)


def find_axis(dataset: xr.Dataset) -> str:
    """Return the time coordinate or, if there is none and only one dimension, that dimension's coordinate."""
    names = [name for name in dataset.variables if is_time_variable(dataset[name])]
    names = [name for name in names if name in dataset.dims] or names
    if not names and len(dataset.dims) == 1:
        names = [name for name in dataset.dims if name in dataset.coords]
    if len(names) != 1:
        cause = f"Several variables could be the time: {_format_names(names)}" if names else "No coordinate is a time"
        raise InputError(f"{cause}. Name one with `time`.", "ambiguous_table")
    return str(names[0])


def find_value(dataset: xr.Dataset, axis: str) -> str:
    """Return the only numeric variable along the axis that does not describe another one."""
    auxiliary = {axis, *(name for key in dataset.variables for name in _list_references(dataset[key]))}
    names = [
        name
        for name, variable in dataset.data_vars.items()
        if name not in auxiliary and dataset[axis].dims[0] in variable.dims and variable.dtype.kind in "fiu"
    ]
    names = [name for name in names if not _has_error_name(name)] or names
    names = [name for name in names if VALUE_NAME.fullmatch(normalize_name(str(name)))] or names
    if len(names) != 1:
        cause = f"There are several variables: {_format_names(names)}" if names else f"No numbers lie along '{axis}'"
        raise InputError(f"{cause}. Choose one with `value`.", "ambiguous_table")
    return str(names[0])


def find_standard_error(dataset: xr.Dataset, value: str) -> list[str]:
    """List the ancillary variable that CF marks as the standard error of the value, if there is one."""
    names = [name for name in _list_references(dataset[value]) if name in dataset.variables]
    return [name for name in names if str(dataset[name].attrs.get("standard_name")).endswith(" standard_error")][:1]


def select_location(dataset: xr.Dataset, filters: Iterable[RowFilter]) -> tuple[xr.Dataset, list[str]]:
    """Select the point that is nearest to all numeric filters and equals the others, with a note on it."""
    targets = {find_name(dataset, key, "where"): value for key, value in filters}
    if not targets:
        return dataset, []
    distances = [_compute_distances(dataset[name], value) ** 2 for name, value in targets.items()]
    distance = sum(distances[1:], distances[0]).fillna(np.inf)
    if not np.isfinite(distance).any():
        raise InputError("No point matches all of `where`. Give fewer conditions.", "insufficient_data")
    indices = dict(zip(distance.dims, np.unravel_index(distance.to_numpy().argmin(), distance.shape), strict=True))
    location = [f"{name} = {list_labels(dataset[name].isel(indices, missing_dims='ignore'))[0]}" for name in targets]
    return dataset.isel(indices), [f"Selected {join_words(location)}."]


def check_one_dimension(variable: xr.DataArray, axis: xr.DataArray) -> xr.DataArray:
    """Return the variable without dimensions of length 1, and require that only that of the axis is left."""
    if axis.ndim != 1 or axis.dims[0] not in variable.dims:
        message = f"'{variable.name}' does not run along '{axis.name}'. Choose another `value` or `time`."
        raise InputError(message, "conflicting_arguments")
    variable = variable.squeeze([name for name, size in variable.sizes.items() if size == 1 and name != axis.dims[0]])
    if others := [name for name in variable.dims if name != axis.dims[0]]:
        examples = join_words(f'`where="{name}={list_labels(variable[name][:1])[0]}"`' for name in others)
        raise InputError(
            f"'{variable.name}' holds several series, along {_format_names(others)}. Select one, as with {examples}. "
            "To map them all, use batch, or compare with `out`.",
            "ambiguous_table",
        )
    return variable


def list_labels(coordinate: xr.DataArray) -> list[str]:
    """Format the values of a coordinate."""
    values = coordinate.to_numpy().ravel()
    return (
        [f"{value:.7g}" for value in values]
        if values.dtype.kind == "f"
        else np.strings.strip(values.astype(str)).tolist()
    )


def _compute_distances(coordinate: xr.DataArray, value: object) -> xr.DataArray:
    """Compute each point's distance from a value. It is infinite for a label or an integer that differs."""
    try:
        target = float(str(value)) if coordinate.dtype.kind in "fiu" else None
    except ValueError:
        target = None
    is_longitude = "east" in str(coordinate.attrs.get("units")).lower() or str(coordinate.name).lower().startswith(
        "lon"
    )
    if target is None:
        is_match = np.strings.lower(list_labels(coordinate)) == str(value).strip().lower()
        distances = np.where(is_match, 0, np.inf).reshape(coordinate.shape)
    else:
        numbers = coordinate.to_numpy().astype(float)
        distances = abs((numbers - target + 180) % 360 - 180) if is_longitude else abs(numbers - target)
        # Beyond the last grid cell, the nearest point is a different place. An identifier has no neighbours.
        steps = np.diff(np.unique(numbers[np.isfinite(numbers)]))
        is_identifier = coordinate.dtype.kind != "f" and not (
            is_longitude or "units" in coordinate.attrs or str(coordinate.name).lower().startswith("lat")
        )
        tolerance = 0 if is_identifier else steps.max(initial=1e-4 * abs(target))
        distances = np.where(distances <= tolerance, distances, np.inf)
    if not np.isfinite(distances).any():
        labels = list(dict.fromkeys(list_labels(coordinate)))
        choices = ", ".join(labels) if len(labels) <= MAX_LISTED_CHOICES else f"{labels[0]} to {labels[-1]}"
        raise InputError(f"'{coordinate.name}' has no '{value}'. In `where`, give {choices}.", "insufficient_data")
    return xr.DataArray(distances, dims=coordinate.dims)


def _list_references(variable: xr.DataArray) -> list[str]:
    attributes = variable.encoding | variable.attrs
    return " ".join(str(attributes.get(key, "")) for key in ("bounds", "climatology", "ancillary_variables")).split()


def _has_error_name(name: Hashable) -> bool:
    return any(pattern.search(normalize_name(str(name))) for pattern in (ERROR_WORD, STANDARD_DEVIATION_WORD))


def _format_names(names: Iterable[Hashable]) -> str:
    return join_words(f"'{name}'" for name in names)
