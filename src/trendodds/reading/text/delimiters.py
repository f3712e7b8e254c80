"""Detection of the delimiter and the decimal mark of a text."""

import re
from collections import defaultdict
from itertools import zip_longest

import numpy as np

from trendodds._typing import IntArray
from trendodds.reading.cells import WHITESPACE, CellType, detect_decimal_mark, split_line
from trendodds.reading.table import make_sample_slice
from trendodds.reading.text.lines import Lines
from trendodds.reading.text.rows import classify_line

_DELIMITERS = ("\t", ";", ",", "|", WHITESPACE)  # in order of preference
_NUMBER_BEFORE_MINUS = re.compile(r"(\.\d+|^ *\d{4})(?=-\d*\.\d)", re.M)


def detect_delimiter(lines: Lines) -> str:
    """Return the delimiter that splits the most lines into equally many cells, with numbers among them."""
    by_frequency = np.argsort(-lines.template_counts, kind="stable")
    sample = np.union1d(by_frequency[:100], by_frequency[make_sample_slice(len(by_frequency), 200)])
    scores = {delimiter: _score_delimiter(lines, sample, delimiter) for delimiter in _DELIMITERS}
    if scores[WHITESPACE] > scores["\t"] > 0 and any("\t\t" in lines.templates[index] for index in sample):
        return WHITESPACE  # the tabs are padding
    scores[WHITESPACE] *= 0.6  # spaces also occur inside dates and names
    return max(scores, key=scores.__getitem__)


def has_adjacent_numbers(lines: Lines) -> bool:
    """Return whether minus signs join columns, as in 26.1-0.4: splitting there makes more lines equally wide."""
    separated_templates = [separate_adjacent_numbers(template) for template in lines.templates]
    if separated_templates == lines.templates:
        return False
    return _count_modal_width_lines(lines, separated_templates) > _count_modal_width_lines(lines, lines.templates)


def separate_adjacent_numbers(text: str) -> str:
    """Insert a space before each minus sign that joins two numbers."""
    return _NUMBER_BEFORE_MINUS.sub(r"\1 ", text)


def detect_table_decimal_mark(row_templates: list[str], delimiter: str) -> str:
    """Return the decimal mark of the data rows, or "" if they do not determine it."""
    rows = [split_line(template, delimiter) for template in row_templates]
    cells = {cell for row in rows for cell in row}
    decimal_mark = detect_decimal_mark(cells)
    if decimal_mark or delimiter != ";":
        return decimal_mark
    # With semicolons, 1,234 has a decimal comma, and 1.234 in the same column as 963 has a thousands separator.
    has_decimal_comma = any(re.fullmatch(r"-?1+,111", cell) for cell in cells)
    has_thousands_point = any({"1.111", "111"} <= set(column) for column in zip_longest(*rows, fillvalue=""))
    return "," if has_decimal_comma or has_thousands_point else ""


def _score_delimiter(lines: Lines, template_indices: IntArray, delimiter: str) -> float:
    """Return the largest weighted count of lines that `delimiter` splits into equally many cells."""
    scores_by_width: dict[int, float] = defaultdict(float)
    for index in template_indices:
        cell_types = classify_line(lines.templates[index], delimiter)
        if CellType.NUMBER not in cell_types or len(cell_types) == 1:
            continue
        if cell_types.count(CellType.NUMBER) == 1:
            weight = 0.1
        elif CellType.MALFORMED in cell_types:
            weight = 0.7
        else:
            weight = 1.0
        scores_by_width[len(cell_types)] += weight * lines.template_counts[index]
    return max(scores_by_width.values(), default=0)


def _count_modal_width_lines(lines: Lines, templates: list[str]) -> float:
    """Count the lines with the most frequent non-zero number of whitespace-delimited cells."""
    widths = [len(classify_line(template, WHITESPACE)) for template in templates]
    return float(np.bincount(widths, lines.template_counts)[1:].max(initial=0))
