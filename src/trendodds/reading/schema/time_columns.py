"""Detection of the columns that give the time."""

import re
from dataclasses import dataclass

import numpy as np

from trendodds._typing import FloatArray
from trendodds.errors import InputError
from trendodds.reading import patterns
from trendodds.reading.cells import TIME_OF_DAY
from trendodds.reading.schema.dates import convert_compact_dates
from trendodds.reading.schema.time_components import (
    classify_component,
    find_named_components,
    find_unnamed_components,
    parse_component,
)
from trendodds.reading.table import Table, make_sample_slice

# The column of each role: "date" with an optional "time_of_day"; "year" with other components; "age"; or "number".
type ColumnsByRole = dict[str, int]

_COMPONENT_ORDER = ("year", "month", "day", "hour", "minute", "second")


@dataclass(frozen=True)
class TimeColumns:
    """The columns that give the time, or the position on another axis."""

    by_role: ColumnsByRole
    redundant_columns: frozenset[int]  # other representations of the same time
    date_order: str | None = None  # "dmy" or "mdy"
    is_literal: bool = False  # whether a time that breaks the pattern of the others is accepted

    @property
    def columns(self) -> list[int]:
        """The columns that have a role."""
        return list(self.by_role.values())


@dataclass
class _TimeCandidates:
    """The columns that could give the time, by the evidence for it."""

    date_columns: list[int]
    named_columns: list[int]  # numeric, with a name such as "time"
    age_columns: list[int]
    components: ColumnsByRole

    def assign_roles(self, by_role: ColumnsByRole) -> TimeColumns:
        """Use the columns in `by_role`, and mark all other candidates as redundant."""
        columns = frozenset([*self.date_columns, *self.named_columns, *self.age_columns, *self.components.values()])
        return TimeColumns(by_role, columns - set(by_role.values()))


def resolve_time_columns(table: Table, column_keys: list[str]) -> TimeColumns:
    """Assign roles to the columns that the `time` argument lists."""
    date_order, is_literal = None, column_keys[-1].lower().endswith(":literal")
    if is_literal:
        column_keys = [*column_keys[:-1], column_keys[-1].rpartition(":")[0]]
    if match := re.fullmatch(r"(?P<key>.*):(?P<order>dmy|mdy)", column_keys[0], re.I):
        column_keys, date_order = [match["key"], *column_keys[1:]], match["order"].lower()
    columns = [table.find_column(key, "time") for key in column_keys]
    redundant_columns = frozenset(
        column
        for column in table.columns
        if column not in columns and (has_time_name(table, column) or classify_component(table, column))
    )
    if (table.is_date_column(columns[0]) and len(columns) <= 2) or (
        len(columns) == 2 and _holds_compact_days(table, columns[0])
    ):
        by_role = dict(zip(("date", "time_of_day"), columns, strict=False))
    elif len(columns) == 1:
        by_role = {"age" if _is_age_column(table, columns[0]) else "number": columns[0]}
    else:
        by_role = {component: column for column in columns if (component := classify_component(table, column))}
        if "year" not in by_role or len(by_role) < len(columns):
            by_role = dict(zip(_COMPONENT_ORDER, columns, strict=False))
    return TimeColumns(by_role, redundant_columns, date_order, is_literal)


def detect_time_columns(table: Table, reserved_columns: list[int], filter_columns: list[int]) -> TimeColumns:
    """Detect the time from the column names, or else from the cells. `filter_columns` qualify only by name."""
    free_columns = [column for column in table.columns if column not in reserved_columns]
    numeric_columns = [column for column in table.numeric_columns if column in free_columns]
    candidates = _find_candidates(table, free_columns, numeric_columns)
    named_columns, components = candidates.named_columns, candidates.components
    if not (candidates.date_columns or named_columns or candidates.age_columns or "year" in components):
        column = _detect_axis_by_content(table, [column for column in numeric_columns if column not in filter_columns])
        if not is_in_year_range(table.get_numbers(column)):
            return candidates.assign_roles({"number": column})
        components["year"] = column
    starts_with_unnamed_number = not table.names[0] and 0 in numeric_columns
    if named_columns and starts_with_unnamed_number and _is_decimal_year_of(table, named_columns[0], year_column=0):
        components["year"] = 0
    if "year" in components:
        components |= find_unnamed_components(table, components["year"], free_columns)
    return candidates.assign_roles(_select_roles(table, candidates, free_columns, numeric_columns))


def has_time_name(table: Table, column: int) -> bool:
    """Return whether the name of a column denotes a time."""
    raw_name, name = table.names[column], table.normalized_names[column]
    if raw_name in ("T", "AD", "CE"):  # in any other column, these are more often quantities
        return column == 0
    return bool(
        patterns.TIME_NAME.fullmatch(name)
        or patterns.TIME_COMPONENT_NAMES["year"].fullmatch(name)
        or patterns.ELAPSED_TIME.search(raw_name)
    )


def is_in_year_range(numbers: FloatArray) -> bool:
    """Return whether all finite numbers lie between 1000 and 2600, and there is at least one."""
    finite_numbers = numbers[np.isfinite(numbers)]
    return bool(len(finite_numbers) and finite_numbers.min() >= 1000 and finite_numbers.max() <= 2600)


def _find_candidates(table: Table, free_columns: list[int], numeric_columns: list[int]) -> _TimeCandidates:
    """Find the columns of dates, and those whose name denotes a time, an age or a component."""
    names = table.normalized_names
    date_columns = [column for column in free_columns if table.is_date_column(column)]
    named_columns = [column for column in numeric_columns if has_time_name(table, column)]
    observation_date_columns = [column for column in date_columns if not patterns.REVISION_WORD.search(names[column])]
    if named_columns or observation_date_columns:
        date_columns = observation_date_columns
    # "t" may be a temperature, so it is a candidate only if there is no other.
    unambiguous_columns = [column for column in named_columns if names[column] != "t"]
    return _TimeCandidates(
        date_columns=date_columns,
        named_columns=unambiguous_columns if unambiguous_columns or date_columns else named_columns[:1],
        components=find_named_components(table, free_columns, has_date_column=bool(date_columns)),
        age_columns=[column for column in numeric_columns if _is_age_column(table, column)],
    )


def _select_roles(
    table: Table, candidates: _TimeCandidates, free_columns: list[int], numeric_columns: list[int]
) -> ColumnsByRole:
    """Prefer decimal years, then components, dates, other numbers with a time name, and ages."""
    components = candidates.components
    if "year" in components:
        if (column := _find_decimal_year_column(table, candidates, numeric_columns)) is not None:
            return {"number": column}
        if len(components) > 1 and ("day" in components or not candidates.date_columns):
            return {role: components[role] for role in sorted(components, key=components.__getitem__)}
    if candidates.date_columns:
        return _select_date_roles(table, candidates, free_columns)
    for column in candidates.named_columns:
        if convert_compact_dates(table.get_numbers(column)) is not None:
            time_of_day = _find_time_of_day_column(table, free_columns) if _holds_compact_days(table, column) else None
            return {"number": column} if time_of_day is None else {"date": column, "time_of_day": time_of_day}
    if "year" in components:
        return {"number": components["year"]}
    if candidates.named_columns:
        return {"number": candidates.named_columns[0]}
    if len(candidates.age_columns) > 1:
        message = f"Several columns hold ages: {table.format_columns(*candidates.age_columns)}. Choose one with `time`."
        raise InputError(message, "ambiguous_table")
    return {"age": candidates.age_columns[0]}


def _find_decimal_year_column(table: Table, candidates: _TimeCandidates, numeric_columns: list[int]) -> int | None:
    """Return the first column of decimal years that agrees with the year component, if any."""
    components = candidates.components
    if "day" in components and np.ptp(table.get_numbers(components["day"])) == 0:
        return None  # the decimal years would be the start of each month, not its midpoint
    for column in numeric_columns:
        is_eligible = column != components["year"] and (column in candidates.named_columns or "month" in components)
        if is_eligible and _is_decimal_year_of(table, column, components["year"]):
            return column
    return None


def _select_date_roles(table: Table, candidates: _TimeCandidates, free_columns: list[int]) -> ColumnsByRole:
    """Select a column that is named as decimal years, or else the first date column with its time of day."""
    for column in candidates.named_columns:
        if "dec" in table.normalized_names[column]:
            return {"number": column}
    date_column, components = candidates.date_columns[0], candidates.components
    if "year" in components and not _agrees_with_years(table, date_column, components["year"]):
        choices = table.format_columns(components["year"], *candidates.date_columns)
        message = f"Several columns could be the time, and they disagree: {choices}. Choose one with `time`."
        raise InputError(message, "ambiguous_table")
    time_of_day = _find_time_of_day_column(table, free_columns)
    return {"date": date_column} if time_of_day is None else {"date": date_column, "time_of_day": time_of_day}


def _find_time_of_day_column(table: Table, free_columns: list[int]) -> int | None:
    """Return the first column of times of day, or else of hours."""
    for column in free_columns:
        if re.fullmatch(TIME_OF_DAY, table.get_first_cell(column).strip(), re.I):
            return column
    return find_named_components(table, free_columns, has_date_column=True).get("hour")


def _holds_compact_days(table: Table, column: int) -> bool:
    """Return whether most cells of a column are numbers such as 20240131."""
    numbers = table.get_numbers(column)
    return bool(((numbers > 1e7) & (numbers < 4e7)).mean() > 0.5)


def _agrees_with_years(table: Table, date_column: int, year_column: int) -> bool:
    """Return whether most dates are within one year of the year column."""
    rows = make_sample_slice(len(table), 100)
    dates = table.frame[date_column].iloc[rows].astype(str)
    date_years = dates.str.extract(r"(\d{4})", expand=False).astype(float).to_numpy()
    return bool((np.abs(date_years - parse_component(table, year_column)[rows]) > 1).mean() < 0.5)


def _is_age_column(table: Table, column: int) -> bool:
    """Return whether a column holds ages before present, according to its name or the comments."""
    name = table.normalized_names[column]
    is_uncertainty = patterns.ERROR_WORD.search(name) or patterns.STANDARD_DEVIATION_WORD.search(name)
    if not patterns.AGE_WORD.search(name) or is_uncertainty or has_time_name(table, column):
        return False
    return bool(
        patterns.BEFORE_PRESENT_WORD.search(name)
        or re.search(r"\bB\.?P\b|(?i:before (present|(year )?1950))", table.comment_text)
    )


def _is_decimal_year_of(table: Table, column: int, year_column: int) -> bool:
    """Return whether a column mostly holds fractional numbers whose integer part is in `year_column`."""
    rows = make_sample_slice(len(table), 1000)
    numbers, years = table.get_numbers(column)[rows], table.get_numbers(year_column)[rows]
    return bool((np.floor(numbers) == years).mean() > 0.9 and (numbers != years).mean() > 0.5)


def _detect_axis_by_content(table: Table, numeric_columns: list[int]) -> int:
    """Select the axis of a table in which no numeric column has a time name."""
    names = table.normalized_names
    for column in table.columns:
        if has_time_name(table, column) and column not in table.numeric_columns:
            reason = "is not a time. Write years or dates (2024-01-31), or choose another column with `time`."
            table.raise_for_invalid_rows(np.ones(len(table), dtype=bool), [column], reason)
    columns = [
        column
        for column in numeric_columns
        if not patterns.VALUE_NAME.fullmatch(names[column]) and not patterns.ERROR_WORD.search(names[column])
    ]
    if not columns:
        raise InputError("No column holds dates or numbers for the time. Name one with `time`.", "malformed_table")
    if len(columns) <= 2 and "x" in names and names.index("x") in columns:
        return names.index("x")

    first_column = columns[0]
    is_first_monotonic = _is_monotonic(table.get_numbers(first_column))
    is_first_year = is_in_year_range(table.get_numbers(first_column))
    if is_first_monotonic and (len(columns) <= 2 or is_first_year):
        return first_column
    for column in columns:
        if _is_calendar_sequence(table.get_numbers(column)):
            return first_column if is_first_year and _is_decimal_year_of(table, column, first_column) else column
    if len(columns) <= 2 or is_first_year or (is_first_monotonic and not any(table.names)):
        return first_column
    message = f"The time column is ambiguous. Choose among {table.format_columns(*columns)} with `time`."
    raise InputError(message, "ambiguous_table")


def _is_monotonic(numbers: FloatArray) -> bool:
    """Return whether the numbers vary, and either never decrease or never increase."""
    steps = np.diff(numbers)
    return bool(steps.any() and not ((steps < 0).any() and (steps > 0).any()))


def _is_calendar_sequence(numbers: FloatArray) -> bool:
    """Return whether the numbers are regularly spaced years or compact dates."""
    step_sizes = np.abs(np.diff(numbers))
    is_regular = _is_monotonic(numbers) and (step_sizes.max() == 1 or step_sizes.min() > 0.9 * step_sizes.max())
    return (is_regular and is_in_year_range(numbers)) or convert_compact_dates(numbers) is not None
