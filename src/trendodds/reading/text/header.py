"""Detection of column names in the lines above the data rows."""

import re
from itertools import zip_longest

import numpy as np

from trendodds.reading.cells import WHITESPACE, CellType, classify_cell, split_line
from trendodds.reading.patterns import AGE_WORD, TIME_NAME, TIME_WORD, UNIT_CELL, normalize_name
from trendodds.reading.text.lines import find_runs

COMMENT_PREFIX = re.compile(r'\s*"?(?:#(?![A-Z/01]+[!?]|N/A)|%|//|!)+')
MAX_HEADER_DISTANCE = 2  # non-blank lines between the header and the first data row

_SENTENCE_WORD = re.compile(r"\b(?:the|of|by|for|from|and|is|are|in|with|per|vs)\b|[:=]", re.I)
_COLUMN_LIST_TITLE = re.compile(r"\bcolumns?\b.{0,20}\n(?:\W|HDR){0,20}1\b", re.I)
_COLUMN_LIST_ENTRY = re.compile(
    r"^(?:[^\w\n]|HDR){0,20}(?P<prefix>col(?:umn)?\.? *)?(?P<number>\d+)[ \t:.)=-]+(?P<name>[a-z].*)", re.I | re.M
)


def find_column_names(header_lines: list[str], sample_rows: list[str], delimiter: str, width: int) -> list[str]:
    """Return the column names in `header_lines`, or no names if those lines are only comments."""
    header_lines = [line for line in header_lines if re.search(r"\w", line)]
    header_rows = _find_header_rows(header_lines, delimiter, width)
    if not header_rows:
        return _find_aligned_names(header_lines[-2:], sample_rows) if delimiter == WHITESPACE else []
    name_row = _select_name_row(header_rows, width)
    following_rows = header_rows[header_rows.index(name_row) + 1 :]
    has_duplicates = len(set(name_row[:width])) < len(name_row[:width])
    is_multiline = has_duplicates or not all(name_row[1:width])
    return [
        _join_name(name, following_cells, is_multiline=is_multiline)
        for name, *following_cells in zip_longest(name_row, *following_rows, fillvalue="")
    ]


def parse_column_list(comment_text: str, width: int) -> list[str]:
    """Return the names in a numbered list of the columns, without their reference levels, or no names."""
    entries = list(_COLUMN_LIST_ENTRY.finditer(comment_text))
    is_column_list = all(entry["prefix"] for entry in entries) or _COLUMN_LIST_TITLE.search(comment_text)
    if not is_column_list or [int(entry["number"]) for entry in entries] != list(range(1, width + 1)):
        return []
    names = [re.sub(r" (with respect|relative) to [^()]*$", "", entry["name"]).strip() for entry in entries]
    # Without a name for the time, detection by column order is more reliable.
    has_time_name = any(TIME_NAME.fullmatch(name) or AGE_WORD.search(name) for name in map(normalize_name, names))
    return names if has_time_name else []


def find_column_spans(rows: list[str]) -> list[tuple[int, int]]:
    """Return the half-open character interval of each column in fixed-width rows."""
    rows = [row.expandtabs() for row in rows]
    is_occupied = np.zeros(max(map(len, rows)), dtype=bool)
    for row in rows:
        for cell in re.finditer(r"\S+", row):
            is_occupied[cell.start() : cell.end()] = True
    return find_runs(is_occupied)


def is_year_header(cells: list[str]) -> bool:
    """Return whether the cells name label columns, followed by one column for each of several regular years."""
    years = [int(cell[:4]) for cell in cells if re.fullmatch(r"[12]\d{3}(\.0| \[YR\d+\])?", cell)]
    if len(years) <= 3 or classify_cell(cells[0]) not in (CellType.TEXT, CellType.MISSING):
        return False
    year_steps = set(np.diff(years).tolist())
    return len(year_steps) == 1 and 0 < min(year_steps) <= 10


def is_header(line: str, delimiter: str, width: int) -> bool:
    """Return whether a line has text in every column, and is not a comment."""
    cell_types = [classify_cell(cell) for cell in split_line(line, delimiter)]
    has_only_names = cell_types[:width].count(CellType.TEXT) == width and CellType.NUMBER not in cell_types
    return (
        has_only_names and bool(re.search(r"[^\W\d]{2}|^\W*[^\W\d]\W+[^\W\d]", line)) and not COMMENT_PREFIX.match(line)
    )


def is_new_header(line: str, header_lines: list[str], delimiter: str, width: int) -> bool:
    """Return whether a line is a header that does not repeat one of `header_lines`."""
    cells = split_line(line, delimiter)
    is_repeated = any(cells == split_line(header_line, delimiter) for header_line in header_lines)
    return not is_repeated and len(cells) == width and is_header(line, delimiter, width)


def _find_header_rows(header_lines: list[str], delimiter: str, width: int) -> list[list[str]]:
    """Return the cells of the last consecutive lines that can be split into names or units."""
    header_rows: list[list[str]] = []
    for distance, line in enumerate(reversed(header_lines)):
        cells = _split_header_line(line, delimiter, width)
        if not cells:
            if header_rows or distance == MAX_HEADER_DISTANCE:
                break
            continue
        is_title = delimiter != WHITESPACE and delimiter not in line and delimiter in header_lines[-1]
        is_metadata = len(cells) < width and _has_number(cells)
        if header_rows and (is_title or is_metadata):
            break
        header_rows.insert(0, cells)
        is_unit_row = 3 * sum(bool(UNIT_CELL.fullmatch(cell)) for cell in cells) > len(cells)
        if COMMENT_PREFIX.match(line) and not is_unit_row:  # the names precede a row of units
            break
    return header_rows


def _select_name_row(header_rows: list[list[str]], width: int) -> list[str]:
    """Return the fullest row that names the time, else the first complete row without numbers, else the last row."""
    time_rows = [row for row in header_rows if any(TIME_WORD.fullmatch(re.sub(r" *[(\[].*", "", cell)) for cell in row)]
    if time_rows:
        return max(time_rows, key=lambda row: len(row) - row.count(""))
    for row in header_rows:
        if all(row[1:width]) and not _has_number(row):
            return row
    return header_rows[-1]


def _join_name(name: str, following_cells: list[str], *, is_multiline: bool) -> str:
    """Join the header cells of one column as "name (unit)"."""
    words = name.split()
    if is_multiline:
        words += [word for cell in following_cells if not UNIT_CELL.fullmatch(cell) for word in cell.split()]
    if units := [cell.strip("()[]") for cell in following_cells if UNIT_CELL.fullmatch(cell)]:
        words.append(f"({units[0]})")
    return " ".join(words)


def _split_header_line(line: str, delimiter: str, width: int) -> list[str]:
    """Split a line into one name for each column, or return no names if it is a title or a sentence."""
    comment_prefix = COMMENT_PREFIX.match(line)
    if comment_prefix:
        line = line[comment_prefix.end() :]
    line = re.sub(r"^\s*\w+:\s", "", line)  # a label such as "Columns: "
    if delimiter != WHITESPACE:
        cells = split_line(line, delimiter)
        if len(cells) == width or (len(cells) > 1 and not comment_prefix):
            is_title = width > 2 and cells[0] and not any(cells[1:])
            is_sentence = comment_prefix and any(len(cell) > 40 for cell in cells)
            return [] if is_title or is_sentence else cells
    for cells in split_line(line, ","), split_line(line, "\t"), re.split(r"\s{2,}", line.strip()):
        if len(cells) == width and all(len(cell) < 60 and '"' not in cell for cell in cells):
            return cells
    words = re.findall(r'"[^"]*"|\S+(?: [(\[][^)\]]*[)\]])?', line)  # a unit stays with its name
    if len(words) == width and not _SENTENCE_WORD.search(line):
        return [word.strip('",') for word in words]
    is_fully_quoted = len(words) > 1 and line.count('"') == 2 * len(words)
    if is_fully_quoted and len(words) == width - 1:  # R writes no name for its row numbers
        return split_line(line, WHITESPACE)
    return []


def _find_aligned_names(header_lines: list[str], sample_rows: list[str]) -> list[str]:
    """Assign each phrase in `header_lines` to the only fixed-width column that it overlaps."""
    spans = find_column_spans(sample_rows)
    column_phrases: list[list[str]] = [[] for _ in spans]
    for line in header_lines:
        if COMMENT_PREFIX.match(line):
            line = COMMENT_PREFIX.sub(lambda prefix: " " * len(prefix[0]), line.expandtabs(), count=1)
        phrases = list(re.finditer(r"\S+(?: \S+)*", line))
        if len(phrases) < 2 or re.fullmatch(r"[\d\s]+", line):
            continue
        for phrase in phrases:
            columns = [
                index for index, (start, end) in enumerate(spans) if start < phrase.end() and phrase.start() < end
            ]
            if len(columns) == 1:
                column_phrases[columns[0]].append(phrase[0])
    return [" ".join(phrases) for phrases in column_phrases]


def _has_number(cells: list[str]) -> bool:
    """Return whether any cell is a number."""
    return CellType.NUMBER in map(classify_cell, cells)
