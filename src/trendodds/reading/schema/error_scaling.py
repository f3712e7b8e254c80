"""The level and the unit of error bars, which convert them to standard deviations."""

import re
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

from trendodds._arguments import make_value_error
from trendodds._typing import FloatArray
from trendodds.reading.patterns import STANDARD_DEVIATION_WORD
from trendodds.reading.table import Table

# For each dimension, the size of its units relative to a common one.
_UNIT_SCALES = [
    {"km": 1e3, "m": 1.0, "cm": 1e-2, "mm": 1e-3, "ft": 0.3048, "in": 0.0254},
    {"ppm": 1.0, "ppb": 1e-3, "ppt": 1e-6},
    {"Gt": 1e15, "Mt": 1e12, "kt": 1e9, "t": 1e6, "kg": 1e3, "g": 1.0, "mg": 1e-3},
]
_LEVEL = r"\b([689]\d ?%|[123][ -]?(?:sigma|σ))"
_LEVEL_STATEMENT = re.compile(
    rf"(?:uncertaint|error)[^.]{{0,80}}?{_LEVEL}|{_LEVEL} (?:confidence|uncertaint|error)", re.I
)


@dataclass(frozen=True)
class ErrorLevel:
    """The half-width of an error bar in standard deviations, with its description."""

    sigma_count: float
    description: str


class UnitConversion(NamedTuple):
    """The factor from the unit of the error bars to that of the values, with its description."""

    factor: FloatArray | float = 1.0
    description: str = ""


def parse_error_level(error_level: float | str) -> ErrorLevel:
    """Parse 0.95, 95, "95%" or "2sigma"."""
    text = str(error_level).strip().lower()
    if match := re.fullmatch(r"(?P<number>\d*\.?\d+)[ -]?(?:(?P<percent>%)|(?P<sigma>sigmas?|σ|sd))?", text):
        number = float(match["number"])
        if match["sigma"] and number > 0:
            return ErrorLevel(number, f"{number:g} sigma")
        percentage = number * 100 if number < 1 and not match["percent"] else number
        min_percentage = 0 if match["percent"] else 10  # a bare 2 could mean 2 sigma
        if min_percentage < percentage < 100:
            return ErrorLevel(NormalDist().inv_cdf(0.5 + percentage / 200), f"{percentage:g}%")
    raise make_value_error("error_level", "a level such as 95%, 0.95 or 2sigma", error_level)


def detect_error_level(table: Table, error_columns: list[int]) -> ErrorLevel:
    """Return the level that the column names or the comments state, else 95% for limits and 1 sigma otherwise."""
    names = " ".join(table.names[column] for column in error_columns)
    has_limits = len(error_columns) == 2
    numbers = [float(numeral) for numeral in re.findall(r"(?<![\d.])(?:\d\d?(?:\.\d)?)(?![\d.])", names)]
    if has_limits and len(numbers) >= 2:
        lower_percentile, upper_percentile = numbers[0], numbers[-1]
        if lower_percentile + upper_percentile == 100 and upper_percentile > 60:
            return parse_error_level(f"{upper_percentile - lower_percentile:g}%")
    if match := re.search(r"(?<![a-z\d.])(?P<count>[123])[ _-]?(?:sigma|σ|sd|se|s)(?![a-z])", names, re.I):
        return parse_error_level(f"{match['count']}sigma")
    for number in numbers:
        if number in (68, 80, 90, 95, 99):
            return parse_error_level(number)
    if STANDARD_DEVIATION_WORD.search(names) or re.search(r"\b(sigma|se|sem|stderr|standard error)\b", names, re.I):
        return parse_error_level("1sigma")
    if match := _LEVEL_STATEMENT.search(table.comment_text):
        return parse_error_level("".join(match.groups("")).replace(" ", ""))
    default_level = parse_error_level("95%" if has_limits else "1sigma")
    return replace(default_level, description=f"{default_level.description} by default; see `error_level`")


def find_unit_conversion(table: Table, error_column: int, value_column: int) -> UnitConversion:
    """Return the conversion of error bars that are relative, or in another unit of the same dimension."""
    error_unit, value_unit = table.split_name(error_column).unit, table.split_name(value_column).unit
    if error_unit == value_unit:
        return UnitConversion()
    if error_unit.lower() in ("%", "percent") and not re.search(r"%|percent", table.names[value_column], re.I):
        return UnitConversion(abs(table.get_numbers(value_column)) / 100, "relative to each value")
    for scales in _UNIT_SCALES:
        if error_unit in scales and value_unit in scales:
            return UnitConversion(scales[error_unit] / scales[value_unit], f"converted to {value_unit}")
    return UnitConversion()
