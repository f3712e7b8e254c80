"""Detection of the lines that are data rows."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from trendodds._typing import BoolArray
from trendodds.errors import InputError
from trendodds.reading.cells import MAX_QUOTED_LENGTH, WHITESPACE, CellType, classify_cell, split_line
from trendodds.reading.patterns import TIME_WORD, normalize_name
from trendodds.reading.text import header
from trendodds.reading.text.lines import Lines

type LineTypes = tuple[CellType, ...]  # the type of each cell in a line

MIN_LEADING_TABLE_ROWS = 5
MAX_DESCRIPTION_ROWS = 20


@dataclass(frozen=True)
class RowPattern:
    """The structure that the data rows share."""

    width: int  # number of cells
    numeric_columns: list[int]

    def is_exact_match(self, line_types: LineTypes) -> bool:
        """Return whether a line has the right width, and only numbers or missing values in the numeric columns."""
        cell_types = set(self._select_numeric_columns(line_types))
        return len(line_types) == self.width and cell_types - {CellType.MISSING} == {CellType.NUMBER}

    def is_partial_match(self, line_types: LineTypes) -> bool:
        """Return whether a line matches, apart from its width or an invalid cell. It is read or reported."""
        cell_types = self._select_numeric_columns(line_types)
        if CellType.NUMBER not in cell_types or cell_types[0] == CellType.TEXT:
            return False
        return len(line_types) == self.width or CellType.TEXT not in cell_types

    def _select_numeric_columns(self, line_types: LineTypes) -> list[CellType]:
        """Return the types of the cells that a line has in the numeric columns."""
        return [line_types[column] for column in self.numeric_columns if column < len(line_types)]


def classify_line(line: str, delimiter: str) -> LineTypes:
    """Return the type of each cell in a line. A comment has no cells."""
    if header.COMMENT_PREFIX.match(line):
        return ()
    return tuple(map(classify_cell, split_line(line, delimiter)))


def detect_row_pattern(lines: Lines, template_types: list[LineTypes]) -> RowPattern:
    """Return the pattern of the first table: its width, and the columns in which numbers are the majority."""
    line_counts: Counter[LineTypes] = Counter()
    for line_types, count in zip(template_types, lines.template_counts.tolist(), strict=True):
        if _has_several_numbers(line_types):
            line_counts[line_types] += count
    if not line_counts:
        example_index = int(lines.map_booleans([CellType.NUMBER in types for types in template_types]).argmax())
        raise InputError(
            f"No line holds both a time and a number (line {example_index + 1} is "
            f"'{lines[example_index][:MAX_QUOTED_LENGTH]}'). "
            "Give a table with a column of times and a column of numbers.",
            "malformed_table",
        )
    width = _detect_width(lines, template_types)
    votes = np.zeros(width)
    vote_by_type = {CellType.NUMBER: 1, CellType.MISSING: 0, CellType.MALFORMED: -1, CellType.TEXT: -1}
    for line_types, count in line_counts.items():
        if len(line_types) == width:
            votes += [count * vote_by_type[cell_type] for cell_type in line_types]
    return RowPattern(width, np.flatnonzero(votes > 0).tolist())


def find_data_rows(lines: Lines, template_types: list[LineTypes], pattern: RowPattern, delimiter: str) -> BoolArray:
    """Return the mask of lines that match `pattern` exactly, and of the partial matches next to them."""
    is_exact_match = lines.map_booleans([pattern.is_exact_match(types) for types in template_types])
    if not is_exact_match.any():
        raise InputError("The lines have no numeric columns in common. Save the table as CSV.", "malformed_table")
    is_row = lines.map_booleans([pattern.is_partial_match(types) for types in template_types])
    if (is_row != is_exact_match).any():
        is_blank = lines.map_booleans([not template.strip() for template in lines.templates])
        block_indices = np.cumsum(~is_row & ~is_blank)
        is_row &= np.isin(block_indices, block_indices[is_exact_match])
    # A line with a number between two rows is a row too, whatever else it holds.
    has_number = lines.map_booleans([CellType.NUMBER in types for types in template_types])
    is_row[1:-1] |= is_row[:-2] & is_row[2:] & has_number[1:-1]

    first_index, last_index = np.flatnonzero(is_row)[[0, -1]].tolist()
    first_cells = split_line(lines[first_index], delimiter)
    is_year_range_line = len(first_cells) < min(3, pattern.width - 1)  # such as "1948 2024" above monthly columns
    if header.is_year_header(first_cells) or is_year_range_line:
        is_row[first_index] = False
    if re.fullmatch(r"\s*-9[9.]*0*\s*", lines[last_index]):  # a line that only declares the sentinel
        is_row[last_index] = False
    if not is_row.any():
        message = f"Line {first_index + 1} names columns, but no rows follow. Export the table again."
        raise InputError(message, "malformed_table")
    return is_row


def find_metadata_end(lines: Lines, is_row: BoolArray, delimiter: str, width: int) -> int:
    """Return the index after a few rows of metadata that precede the header of the table, or 0."""
    row_indices = np.flatnonzero(is_row)
    if len(row_indices) <= 10 or delimiter == WHITESPACE:
        return 0
    first_header = lines[max(row_indices[0] - 1, 0)]
    # A longer table is a description only if it has no column for the time.
    has_time_name = any(TIME_WORD.search(cell) for cell in map(normalize_name, split_line(first_header, delimiter)))
    is_description = header.is_header(first_header, delimiter, width) and not has_time_name
    for metadata_row_count in range(min(MAX_DESCRIPTION_ROWS, len(row_indices) // 3) if is_description else 2, 0, -1):
        metadata_end = int(row_indices[metadata_row_count - 1]) + 1
        separating_lines = [lines[index] for index in range(metadata_end, row_indices[metadata_row_count])[-3:]]
        if not separating_lines or first_header in separating_lines:
            continue
        if header.is_header(separating_lines[-1], delimiter, min(width, width // 2 + 2)):
            return metadata_end
    return 0


def _detect_width(lines: Lines, template_types: list[LineTypes]) -> int:
    """Return the most frequent width, or that of an all-numeric table that ends before those lines begin."""
    widths = lines.map_integers([len(types) if _has_several_numbers(types) else 0 for types in template_types])
    modal_width = int(np.bincount(widths)[1:].argmax()) + 1
    first_modal_index = int((widths == modal_width).argmax())
    if first_modal_index == 0 or widths[first_modal_index - 1]:
        return modal_width
    leading_types = (template_types[index] for index in lines.template_indices[:first_modal_index])
    leading_width_counts = Counter(len(types) for types in leading_types if set(types) == {CellType.NUMBER})
    for width, count in leading_width_counts.items():
        if width > 1 and count >= MIN_LEADING_TABLE_ROWS:
            return width
    return modal_width


def _has_several_numbers(line_types: LineTypes) -> bool:
    """Return whether a line could hold both a time and a value."""
    return line_types.count(CellType.NUMBER) > 1
