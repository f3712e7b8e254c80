"""Extraction of the first table from a text, with its header and the surrounding comments."""

import re

import numpy as np
import pandas as pd

from trendodds._typing import BoolArray, IntArray
from trendodds.errors import InputError
from trendodds.reading.cells import WHITESPACE, CellType
from trendodds.reading.table import Table
from trendodds.reading.text import delimiters, header
from trendodds.reading.text.lines import Lines
from trendodds.reading.text.row_parsing import DataRows, check_truncation, parse_rows
from trendodds.reading.text.rows import classify_line, detect_row_pattern, find_data_rows, find_metadata_end

MAX_HEADER_LINES = 12
MAX_COMMENT_LINES = 1000
MAX_COMMENT_LINE_LENGTH = 500
ALIGNMENT_SAMPLE_ROWS = 20


def parse_table(text: str, *, as_text: bool = False) -> Table:
    """Parse the first table in a text. With `as_text`, numeric cells stay strings."""
    lines = Lines(text)
    delimiter = delimiters.detect_delimiter(lines)
    if delimiter == WHITESPACE and delimiters.has_adjacent_numbers(lines):
        lines = Lines(delimiters.separate_adjacent_numbers(text))
    template_types = [classify_line(template, delimiter) for template in lines.templates]
    pattern = detect_row_pattern(lines, template_types)
    is_row = find_data_rows(lines, template_types, pattern, delimiter)
    metadata_end = find_metadata_end(lines, is_row, delimiter, pattern.width)
    is_row[:metadata_end] = False
    is_comment = lines.map_booleans([bool(re.search(r"\w", template)) for template in lines.templates]) & ~is_row
    table_start = int(is_row.argmax())
    header_lines = [lines[index] for index in range(max(metadata_end, table_start - MAX_HEADER_LINES), table_start)]

    notes = []
    second_header_index = _find_second_header(lines, is_row, is_comment, header_lines, delimiter, pattern.width)
    if second_header_index is not None:
        is_row[second_header_index:] = False
        notes.append(f"Read only the first table; another starts at line {second_header_index + 1}.")
    rows = DataRows(lines, is_row, template_types, pattern, delimiter)
    if len(skipped_indices := _find_skipped_numeric_lines(rows, is_comment)):
        notes.append(
            f"Lines with numbers that do not fit the table: {len(skipped_indices):,}, "
            f"from line {skipped_indices[0] + 1}."
        )

    check_truncation(rows)
    decimal_mark = delimiters.detect_table_decimal_mark(lines.get_templates(rows.line_indices), delimiter)
    sample_rows = [lines[index] for index in rows.line_indices[-ALIGNMENT_SAMPLE_ROWS:]]
    names = header.find_column_names(header_lines, sample_rows, delimiter, pattern.width)
    # Numbers with a decimal comma are parsed later, because the thousands separator is detected for each column.
    frame = parse_rows(rows, len(names), as_text=as_text or decimal_mark == ",")
    if any(names) and len(names) < pattern.width and frame[len(names)].notna().any():
        names = _align_short_header(names, frame, may_have_decimal_commas=delimiter == "," and not decimal_mark)
        notes.append("The header has fewer names than the rows have cells.")

    comment_indices = np.flatnonzero(is_comment)
    comment_text = "\n".join(lines[index][:MAX_COMMENT_LINE_LENGTH] for index in comment_indices[:MAX_COMMENT_LINES])
    if not any(names):
        names = header.parse_column_list(comment_text, pattern.width)
    column_count = len(frame.columns)
    return Table(
        frame,
        names=(names + [""] * column_count)[:column_count],
        comment_text=comment_text,
        notes=tuple(notes),
        decimal_mark=decimal_mark,
        section_start_lines=_find_section_start_lines(rows.line_indices, comment_indices),
    )


def _find_second_header(
    lines: Lines, is_row: BoolArray, is_comment: BoolArray, header_lines: list[str], delimiter: str, width: int
) -> int | None:
    """Return the index of the first line among the data rows that is the header of another table."""
    first_index, last_index = np.flatnonzero(is_row)[[0, -1]]
    for index in (np.flatnonzero(is_comment[first_index:last_index]) + first_index).tolist():
        if header.is_new_header(lines[index], header_lines, delimiter, width):
            return index
    return None


def _find_skipped_numeric_lines(rows: DataRows, is_comment: BoolArray) -> IntArray:
    """Return the indices of lines after the first row that have several cells and a number, but are not rows."""
    resembles_row = rows.lines.map_booleans(
        [CellType.NUMBER in types and len(types) > 1 for types in rows.template_types]
    )
    skipped_indices = np.flatnonzero(is_comment & resembles_row)
    return skipped_indices[skipped_indices >= rows.line_indices[0]]


def _find_section_start_lines(row_indices: IntArray, comment_indices: IntArray) -> tuple[int, ...]:
    """Return the line number of each data row, other than the first, that follows a comment."""
    following_rows = np.unique(np.searchsorted(row_indices, comment_indices))
    return tuple(int(row_indices[row]) + 1 for row in following_rows if 0 < row < len(row_indices))


def _align_short_header(names: list[str], frame: pd.DataFrame, *, may_have_decimal_commas: bool) -> list[str]:
    """Assign a header with too few names to the columns."""
    row_numbers = [str(number) for number in range(1, len(frame) + 1)]
    if frame[0].astype(str).tolist() == row_numbers:  # R writes its row numbers without a name
        return ["row", *names]
    if may_have_decimal_commas:
        raise InputError(
            f"Line {frame.index[0]} has more cells than the header has names, so the comma may be both the "
            "decimal mark and the delimiter. Save the file with decimal points or with semicolons.",
            "ambiguous_table",
        )
    return names
