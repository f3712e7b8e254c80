"""The options that control how a table is read, and the row filters."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Number
from typing import Any, NamedTuple

from pandas.api.types import is_scalar

from trendodds._arguments import as_list, check_type, make_value_error
from trendodds.errors import InputError
from trendodds.reading.table import ColumnKey, Table

type RowFilters = Mapping[Any, object] | Iterable[str]

MAX_OPTION_COLUMNS = 6  # year, month, day, hour, minute and second
MAX_LISTED_CHOICES = 12


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read` that apply to a table. None selects automatic detection."""

    time: Any = None
    value: Any = None
    error: Any = None
    error_level: float | str | None = None
    sheet: str | int | None = None
    where: RowFilters | None = None
    missing: Any = None
    exposure: Any = None

    def __post_init__(self) -> None:
        check_type("error_level", self.error_level, Number | str | None, "a number or a string")
        check_type("sheet", self.sheet, Integral | str | None, "a name or an integer")


class RowFilter(NamedTuple):
    """The condition that a column has a value."""

    column_key: ColumnKey
    value: object


def is_none_keyword(argument: object) -> bool:
    """Return whether `argument` is the string "none", which disables error bars."""
    return isinstance(argument, str) and argument.lower() == "none"


def as_scalar_list(parameter: str, argument: object, requirement: str) -> list[Any]:
    """Convert None, a scalar or an iterable of scalars to a list."""
    items = as_list(argument)
    if not all(map(is_scalar, items)):
        raise make_value_error(parameter, requirement, argument)
    return items


def parse_column_keys(parameter: str, argument: object, table: Table) -> list[str]:
    """List the columns in an argument, where "year,month" is two unless one column has that name."""
    requirement = f"at most {MAX_OPTION_COLUMNS} column names or numbers (arrays are accepted only without a source)"
    items = as_scalar_list(parameter, argument, requirement)
    if len(items) > MAX_OPTION_COLUMNS:
        raise make_value_error(parameter, requirement, argument)
    column_keys = []
    for item in map(str, items):
        column_keys += [item] if item in table.names else item.split(",")
    return column_keys


def apply_row_filters(table: Table, where: RowFilters | None) -> tuple[Table, list[int]]:
    """Return the rows that satisfy every filter, and the columns that the filters use."""
    filter_columns = []
    for column_key, value in parse_row_filters(where):
        column = table.find_column(column_key, "where")
        column_label = table.format_columns(column)
        is_match = table.find_matching_cells(column, value)
        if not is_match.any():
            message = f"No row has '{value}' in {column_label}. {format_filter_choices(table, column)}"
            raise InputError(message, "insufficient_data")
        table = table.select_rows(is_match, f"Kept the rows where {column_label} is {str(value).strip()}.")
        filter_columns.append(column)
    return table, filter_columns


def format_filter_choices(table: Table, column: int) -> str:
    """Format a sentence that lists the values of a column, with an example of `where`."""
    choices = table.list_distinct_cells(column)
    listing = ", ".join(choices[:MAX_LISTED_CHOICES])
    if len(choices) > MAX_LISTED_CHOICES:
        listing += f" and {len(choices) - MAX_LISTED_CHOICES:,} more"
    example_value = choices[0] if choices else ""
    return f'Choose among {listing}, as in `where="{table.get_column_key(column)}={example_value}"`.'


def parse_row_filters(where: RowFilters | None) -> list[RowFilter]:
    """Convert a mapping, or strings of the form COLUMN=VALUE, to filters."""
    if isinstance(where, Mapping):
        return [RowFilter(column_key, value) for column_key, value in where.items()]
    row_filters = []
    for condition in as_list(where):
        if not isinstance(condition, str) or "=" not in condition:
            raise make_value_error("where", "of the form COLUMN=VALUE", condition)
        row_filters.append(RowFilter(*condition.split("=", 1)))
    return row_filters
