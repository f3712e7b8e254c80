"""Detection of columns that hold one component of a time, such as the month."""

import re

import numpy as np

from trendodds._typing import FloatArray
from trendodds.data.dates import is_ordinal
from trendodds.reading.patterns import TIME_COMPONENT_NAMES, parse_month_name
from trendodds.reading.table import Table, make_sample_slice

MAX_COMPONENT_VALUES = {
    "month": 12,
    "day": 31,
    "day_of_year": 366,
    "quarter": 4,
    "week": 53,
    "hour": 24,
    "minute": 60,
    "second": 60,
}


def classify_component(table: Table, column: int) -> str | None:
    """Return the component that both the name and the cells of a column indicate, if any."""
    name = table.normalized_names[column]
    if name == "period" and re.fullmatch(r"\s*M\d\d\s*", table.get_first_cell(column)):
        return "month"
    if name in ("mm", "mn") and column > 0 and table.normalized_names[column - 1] == "hh":
        return "minute"
    name = _remove_shared_prefix(name, table.normalized_names)
    for component, pattern in TIME_COMPONENT_NAMES.items():
        if pattern.fullmatch(name) and not table.is_date_column(column):
            sample = parse_component(table, column)[make_sample_slice(len(table), 1000)]
            if _is_in_component_range(sample, component):
                return component
    return None


def parse_component(table: Table, column: int) -> FloatArray:
    """Return a column as floats, with the names of months and quarters converted to their numbers."""
    if column in table.numeric_columns:
        return table.get_numbers(column)
    codes, texts = table.factorize_cells(column)
    return np.array([_parse_period_name(text) for text in texts])[codes]


def find_named_components(table: Table, columns: list[int], *, has_date_column: bool) -> dict[str, int]:
    """Return the first column of each component, except likely values, such as "min" in a table without hours."""
    components = {}
    for column in reversed(columns):
        if component := classify_component(table, column):
            components[component] = column
    if not (has_date_column or "day" in components or "day_of_year" in components):
        components.pop("hour", None)
    if "hour" not in components:
        components.pop("minute", None)
    if "minute" not in components:
        components.pop("second", None)
    if len(table.columns) == 2:  # one of them is the value
        return {
            component: column
            for component, column in components.items()
            if component == "year" or table.normalized_names[column] == "month"
        }
    return components


def find_unnamed_components(table: Table, year_column: int, columns: list[int]) -> dict[str, int]:
    """Assign the unnamed columns after the year to month, day and hour, until the times are unique."""
    components = {"year": year_column}
    for column, component in enumerate(("month", "day", "hour"), year_column + 1):
        if column not in columns or table.names[column] or column == table.columns[-1]:
            break
        numbers = parse_component(table, column)
        if not table.frame[list(components.values())].head(1000).duplicated().any():
            break
        if component == "month" and (counter := _classify_annual_counter(numbers)):
            return components | {counter: column}
        ordinals = numbers + 1 if component == "hour" else numbers
        if is_ordinal(ordinals, MAX_COMPONENT_VALUES[component]).mean() <= 0.9:
            break
        components[component] = column
    return components


def _remove_shared_prefix(name: str, all_names: list[str]) -> str:
    """Remove a prefix that a year and a month column share, as "sample year" and "sample month" do."""
    prefix, _, last_word = name.rpartition(" ")
    suffixes = {other.removeprefix(f"{prefix} ") for other in all_names if other.startswith(f"{prefix} ")}
    return last_word if suffixes >= {"year", "month"} or suffixes >= {"yyyy", "mm"} else name


def _is_in_component_range(numbers: FloatArray, component: str) -> bool:
    """Return whether most numbers are possible values of a component. Any number is a possible year."""
    if component == "year":
        return bool(np.isfinite(numbers).any())
    return bool(((numbers == 0) | is_ordinal(numbers, MAX_COMPONENT_VALUES[component])).mean() > 0.7)


def _parse_period_name(text: str) -> float:
    """Return the number of a quarter such as Q2 or of a month name, or NaN."""
    if quarter := re.fullmatch(r"[Qq](?P<number>\d)", text):
        return int(quarter["number"])
    return parse_month_name(text) or np.nan


def _classify_annual_counter(numbers: FloatArray) -> str | None:
    """Return "day_of_year" or "week" if the numbers increase through the year as those do."""
    if not (is_ordinal(numbers, 366).all() and (np.diff(numbers) > 0).mean() > 0.9):
        return None
    if numbers.max() > 53:
        return "day_of_year"
    return "week" if numbers.max() >= 52 else None
