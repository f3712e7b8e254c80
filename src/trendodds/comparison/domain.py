"""What the unit and the range of a series imply for its bounds and its transforms."""

import re
from math import inf

import numpy as np

from trendodds._typing import FloatArray
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.terms.bounds import Bounds
from trendodds.terms.transforms import Identity, Log, Logit, Sqrt, Transform

PERCENTAGE = re.compile(r"%|\bper ?cent(age)?\b|\bpct\b", re.IGNORECASE)
# Quantities whose zero is a convention, or which are differences.
SIGNED_QUANTITY = re.compile(
    r"[°º℃℉‰]|\bdeg(rees?)? ?[cf]?\b|celsius|fahrenheit|anomal|\b(change|growth|balance|difference|net)\b",
    re.IGNORECASE,
)
SIGNED_UNITS = ("c", "f")
# Units of a continuous quantity, which make whole numbers rounded measurements.
PHYSICAL_UNIT = re.compile(r"[kcdmµμn]?([mglsw]|pa|wh|hz)[²³23]?|pp[mbt]v?|[kmg]?t|ha|in|ft|lbs?|k|h|min|days?|years?")
MIN_RANGE_RATIO = 2.0  # over a narrower range, every transform is nearly linear


def infer_bounds(series: Series) -> Bounds:
    """Bound a series without negative values at zero, and a percentage at 100 too."""
    values = series.observed.value
    if values.min() < 0 or _may_be_negative(series):
        return Bounds()
    upper = 100.0 if PERCENTAGE.search(_get_label(series)) and values.max() <= 100 else inf
    is_count = upper == inf and not (values % 1).any()
    return Bounds(0.0, upper, is_assumed=not is_count)


def is_measurement(series: Series) -> bool:
    """Return whether the name or the unit shows that the values are not counts of events or individuals."""
    has_physical_unit = PHYSICAL_UNIT.fullmatch(series.unit.lower().partition("/")[0].strip())
    return bool(has_physical_unit or PERCENTAGE.search(_get_label(series)) or _may_be_negative(series))


def check_bounds(series: Series, bounds: Bounds) -> None:
    """Require bounds that contain most of the observations. A few may lie outside, by measurement error."""
    values = series.observed.value
    if np.mean((values < bounds.lower) | (values > bounds.upper)) > 0.5:
        raise InputError(
            f"The values run from {values.min():g} to {values.max():g}, and most are not {bounds.describe()}. "
            "Give `bounds` in the unit of the data.",
            "unsuitable_data",
        )


def list_plausible_transforms(series: Series, cleaned_values: FloatArray, bounds: Bounds) -> list[Transform]:
    """List the transforms that the evidence chooses among. `cleaned_values` are without outliers."""
    transforms: list[Transform] = [Identity()]
    minimum, maximum = series.value.min(), series.value.max()
    if minimum > 0 and not _may_be_negative(series) and cleaned_values.max() > MIN_RANGE_RATIO * cleaned_values.min():
        transforms += [Sqrt(), Log()]
    if bounds.is_interval and bounds.lower < minimum and maximum < bounds.upper:
        transforms.append(Logit(bounds.lower, bounds.upper))
    return transforms


def choose_logit_bounds(series: Series, bounds: Bounds) -> Bounds:
    """Return the bounds if both are finite, and otherwise those of a proportion or a percentage."""
    return bounds if bounds.is_interval else Bounds(0.0, 1.0 if series.value.max() <= 1 else 100.0)


def _get_label(series: Series) -> str:
    return series.label.replace("_", " ")


def _may_be_negative(series: Series) -> bool:
    return bool(series.baseline or SIGNED_QUANTITY.search(_get_label(series)) or series.unit.lower() in SIGNED_UNITS)
