"""Validation of the data rows of a text, and their conversion to a DataFrame."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from trendodds._typing import BoolArray, IntArray
from trendodds.errors import InputError
from trendodds.reading.cells import MAX_QUOTED_LENGTH, WHITESPACE, CellType, split_line
from trendodds.reading.text.header import find_column_spans
from trendodds.reading.text.lines import Lines
from trendodds.reading.text.rows import LineTypes, RowPattern


@dataclass(frozen=True, eq=False)
class DataRows:
    """The lines of a text that are the rows of its first table."""

    lines: Lines
    is_row: BoolArray  # one element for each line
    template_types: list[LineTypes]
    pattern: RowPattern
    delimiter: str

    @cached_property
    def line_indices(self) -> IntArray:
        """The line index of each row."""
        return np.flatnonzero(self.is_row)

    @cached_property
    def widths(self) -> IntArray:
        """The number of cells in each row."""
        return self.lines.map_integers([len(types) for types in self.template_types])[self.line_indices]


def check_truncation(rows: DataRows) -> None:
    """Reject a last row that has no line break, and fewer cells or decimals than all other rows."""
    lines, line_indices = rows.lines, rows.line_indices
    if line_indices[-1] != len(lines) - 1 or len(line_indices) < 3:
        return
    last_line = lines[len(lines) - 1]
    (last_template,) = lines.get_templates(line_indices[-1:])
    other_templates = lines.get_templates(line_indices[:-1])
    decimal_counts = {_count_last_decimals(template, rows.delimiter) for template in other_templates}
    has_fixed_precision = len(line_indices) > 20 and len(decimal_counts) == 1
    lacks_decimals = has_fixed_precision and _count_last_decimals(last_template, rows.delimiter) < min(decimal_counts)
    ends_with_missing_value = re.fullmatch(r"\D*|-?99[9.,]*", split_line(last_line, rows.delimiter)[-1])
    lacks_cells = rows.widths[-1] < rows.widths[:-1].min()
    if lacks_cells or (lacks_decimals and not ends_with_missing_value):
        raise InputError(
            f"The file is truncated in line {len(lines)} ('{last_line[-MAX_QUOTED_LENGTH:]}'). "
            "Download it again or, if that line is complete, end it with a line break.",
            "malformed_table",
        )


def parse_rows(rows: DataRows, name_count: int, *, as_text: bool) -> pd.DataFrame:
    """Parse the rows into a DataFrame that is indexed by line number, given the number of names in the header."""
    is_too_wide = rows.widths > 2 * rows.pattern.width + 20
    if rows.delimiter == WHITESPACE:
        _raise_for_invalid_widths(rows, is_too_wide)
        frame = _parse_whitespace_rows(rows, as_text=as_text)
    else:
        numeric_widths = rows.lines.map_integers([_get_numeric_width(types) for types in rows.template_types])
        has_extra_number = numeric_widths[rows.line_indices] > max(rows.pattern.width, name_count)
        _raise_for_invalid_widths(rows, is_too_wide | has_extra_number)
        frame = _parse_delimited_rows(rows, as_text=as_text)
    frame.index = pd.Index(rows.line_indices + 1)
    return frame


def _parse_whitespace_rows(rows: DataRows, *, as_text: bool) -> pd.DataFrame:
    """Parse whitespace-delimited rows. If their widths differ, only alignment shows which cell is absent."""
    lines, widths, pattern = rows.lines, rows.widths, rows.pattern
    if (widths != pattern.width).any():
        spans = find_column_spans(lines.get_templates(rows.line_indices))
        if pattern.width <= len(spans) <= widths.max():
            text = io.StringIO(lines.join_lines(rows.is_row).decode().expandtabs())
            return pd.read_fwf(text, colspecs=spans, header=None, dtype=str)
        lacks_number = (widths > 1) & (widths <= pattern.numeric_columns[-1])
        lacks_number[-1] = False  # the last row may be an incomplete year
        has_extra_number = lines.map_booleans(
            [CellType.NUMBER in types[pattern.width :] for types in rows.template_types]
        )
        _raise_for_invalid_widths(rows, lacks_number | has_extra_number[rows.line_indices])
    return _parse_delimited_rows(rows, as_text=as_text)


def _parse_delimited_rows(rows: DataRows, *, as_text: bool) -> pd.DataFrame:
    """Parse one row from each line. Unless `as_text` is set, a column that holds only numbers becomes numeric."""
    with suppress(pd.errors.ParserError):
        frame = pd.read_csv(
            io.BytesIO(rows.lines.join_lines(rows.is_row)),
            sep=r"\s+" if rows.delimiter == WHITESPACE else rows.delimiter,
            header=None,
            names=range(rows.widths.max()),
            dtype=str if as_text else None,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=["", "NaN", "nan"],
            low_memory=False,
        )
        if len(frame) == len(rows.line_indices):
            return frame
    has_unclosed_quote = rows.lines.map_booleans([template.count('"') % 2 == 1 for template in rows.lines.templates])
    line_number = (rows.is_row & has_unclosed_quote).argmax() + 1
    raise InputError(f"Line {line_number} has an unclosed quotation mark. Correct that line.", "malformed_table")


def _raise_for_invalid_widths(rows: DataRows, is_invalid: BoolArray) -> None:
    """Raise an InputError for the first row with an invalid number of cells, if there is one."""
    if is_invalid.any():
        row = is_invalid.argmax()
        raise InputError(
            f"Line {rows.line_indices[row] + 1} has {rows.widths[row]} cells where most rows have "
            f"{np.bincount(rows.widths).argmax()}. Correct that line, and write NaN for a missing value.",
            "malformed_table",
        )


def _get_numeric_width(line_types: LineTypes) -> int:
    """Return the width of a line without its trailing text and missing values."""
    width = len(line_types)
    while width and line_types[width - 1] in (CellType.MISSING, CellType.TEXT):
        width -= 1
    return width


def _count_last_decimals(template: str, delimiter: str) -> int:
    """Count the decimals of the last cell in a line template."""
    match = re.search(r"[.,](?P<decimals>1+)\s*$", split_line(template, delimiter)[-1])
    return len(match["decimals"]) if match else 0
