"""The time coordinate of an xarray dataset, in decimal years."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from trendodds._typing import FloatArray
from trendodds.data.dates import DateFields, convert_time_index, restore_periods
from trendodds.errors import InputError
from trendodds.reading.patterns import TIME_NAME, normalize_name

# CF defines these as fixed lengths and xarray refuses them, but files use them for calendar months and years.
CALENDAR_UNITS = re.compile(r"(?P<unit>month|year)s? since +(?P<year>-?\d+)(?:-(?P<month>\d+)(?:-(?P<day>\d+))?)?")
MIDPOINT_TOLERANCE_YEARS = 3 / 365


def is_time_variable(variable: xr.DataArray) -> bool:
    """Return whether the type, the attributes or the name of a one-dimensional variable mark it as the time."""
    attributes = variable.attrs
    has_time_attribute = " since " in str(attributes.get("units")) or attributes.get("axis") == "T"
    has_time_name = TIME_NAME.fullmatch(normalize_name(str(attributes.get("standard_name", variable.name))))
    return variable.ndim == 1 and (_holds_dates(variable) or has_time_attribute or bool(has_time_name))


def convert_times(dataset: xr.Dataset, name: str) -> FloatArray:
    """Convert a time variable. If it has cell bounds, each time is the midpoint of its cell."""
    variable = dataset[name]
    bounds_name = variable.attrs.get("bounds", variable.encoding.get("bounds"))
    if bounds_name in dataset.variables and dataset[bounds_name].ndim == 2:
        bounds = dataset[bounds_name].transpose(*variable.dims, ...)
        edges = xr.DataArray(bounds.to_numpy().ravel(), name=bounds_name, attrs=variable.attrs | bounds.attrs)
        time = _convert_instants(_decode(edges)).reshape(bounds.shape).mean(axis=1)
        return _choose_period_midpoints(time, default=time)
    if isinstance(periods := restore_periods(dataset.indexes.get(name)), pd.PeriodIndex):
        return convert_time_index(periods)
    variable = _decode(variable)
    is_valid, time = variable.notnull().to_numpy(), np.full(len(variable), np.nan)
    if is_valid.any():
        instants = _convert_instants(variable[is_valid])
        time[is_valid] = _choose_period_midpoints(instants, default=_convert_labels(variable[is_valid], instants))
    return time


def _convert_labels(variable: xr.DataArray, instants: FloatArray) -> FloatArray:
    """Convert times that may label the days, months or years that they start or end."""
    if _holds_dates(variable):
        return _get_date_fields(variable).to_decimal_years()
    periods_per_year = 12 if str(variable.attrs.get("units")).startswith("month") else 1
    is_period_start = np.allclose(instants * periods_per_year, np.round(instants * periods_per_year), rtol=0, atol=1e-6)
    return instants + 0.5 / periods_per_year if is_period_start else instants


def _holds_dates(variable: xr.DataArray) -> bool:
    return variable.dtype.kind == "M" or (variable.dtype.kind == "O" and hasattr(variable, "dt"))


def _decode(variable: xr.DataArray) -> xr.DataArray:
    """Decode offsets such as "days since 1850-01-01", in the variable's calendar."""
    units = str(variable.attrs.get("units"))
    if " since " not in units or CALENDAR_UNITS.match(units) or _holds_dates(variable):
        return variable
    calendar = str(variable.attrs.get("calendar", "standard"))
    encoded = xr.Dataset({"time": ("row", variable.to_numpy(), {"units": units, "calendar": calendar})})
    try:
        # Only cftime knows the other calendars, and the Julian part of the standard one.
        use_cftime = calendar != "proleptic_gregorian" and not np.isnan(encoded["time"]).any()
        return xr.decode_cf(encoded, decode_times=xr.coders.CFDatetimeCoder(use_cftime, "us"))["time"].load()
    except ValueError, OverflowError:
        message = f"Cannot decode '{variable.name}' as '{units}' in the calendar '{calendar}'. Correct its attributes."
        raise InputError(message, "malformed_table") from None


def _get_date_fields(variable: xr.DataArray) -> DateFields:
    dates = variable.dt
    hours = dates.hour + dates.minute / 60 + (dates.second + dates.microsecond / 1e6) / 3600
    fields = dates.year, dates.month, dates.day, hours, dates.dayofyear, dates.days_in_month, dates.days_in_year
    return DateFields(*(field.to_numpy().astype(float) for field in fields))


def _convert_instants(variable: xr.DataArray) -> FloatArray:
    """Convert dates, calendar offsets or decimal years, taking each as an instant and not as the label of a period."""
    if _holds_dates(variable):
        fields = _get_date_fields(variable)
        if (fields.day == 1).all() and not fields.hours.any():
            return fields.year + (fields.month - 1) / 12
        return fields.year + (fields.day_of_year - 1 + fields.hours / 24) / fields.days_in_year
    if variable.dtype.kind not in "fiu":
        raise InputError(
            f"'{variable.name}' holds neither dates nor numbers. Choose another `time`.", "malformed_table"
        )
    numbers, units = variable.to_numpy().astype(float), str(variable.attrs.get("units", "year"))
    if match := CALENDAR_UNITS.match(units):
        origin = int(match["year"]) + (int(match["month"] or 1) - 1 + (int(match["day"] or 1) - 1) / 30) / 12
        return origin + (numbers / 12 if match["unit"] == "month" else numbers)
    if not re.fullmatch(r"|1|a|yr|.*\byears?\b(?!.*(before|bp|ago)).*", units, re.I):
        message = (
            f"'{variable.name}' has the units '{units}', which give no date. Write them as 'days since 2000-01-01'."
        )
        raise InputError(message, "malformed_table")
    return numbers


def _choose_period_midpoints(time: FloatArray, default: FloatArray) -> FloatArray:
    """Return the middles of the years or months if each time lies within days of a different one, else `default`."""
    for periods_per_year in 1, 12:
        midpoints = (np.floor(time * periods_per_year) + 0.5) / periods_per_year
        if (abs(time - midpoints) < MIDPOINT_TOLERANCE_YEARS).all() and len(np.unique(midpoints)) == len(time):
            return midpoints
    return default
