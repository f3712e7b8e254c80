"""Classification of cells, and parsing of numbers."""

import csv
import re
import unicodedata
from collections.abc import Iterable
from enum import StrEnum, auto
from functools import lru_cache

import numpy as np

from trendodds._typing import FloatArray
from trendodds.errors import InputError

WHITESPACE = " "  # as a delimiter, any run of spaces and tabs
MAX_QUOTED_LENGTH = 60  # characters of the input that a message may quote

MISSING_TEXT = re.compile(
    r"[-–—*.?:_/]*|-?nan|<?n[./]?[ad]\.?>?|nat|null|none|missing|no data|m|: ?[a-z]{1,3}|#[a-z/0]+[!?]?", re.I
)
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
TIME_OF_DAY = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?"
DATE = re.compile(
    rf"(?P<date>\d{{1,4}}([-/.]) ?\d\d?\2 ?\d{{1,4}}|\d{{4}}[-/]\d\d?|[12]\d{{3}}[-/–][12]\d{{3}}"
    rf"|\d\d?/\d{{4}}|\d\d-\d{{4}}|\d{{4}}[- ]?[qm]\d\d?|\d{{8}}(?=[t ])"
    rf"|(?:\d{{1,4}}\.?[-/ ]?)?{_MONTH_NAME}[-/ ]?\d{{1,4}}(?:,?[-/ ]\d{{2,4}})?|\d{{4}}[-/ ]{_MONTH_NAME})"
    rf"(?:(?:t|,? +)(?P<time_of_day>{TIME_OF_DAY}) ?(?:z|utc|gmt|[-+]\d\d:?(?:\d\d)?)?)?",
    re.I,
)
_NUMERAL = re.compile(
    rf"[-+]?(?:(?:\d{{1,3}}(?:[,.' ]\d{{3}})+(?:[.,]\d+)?|\d+(?:[.,]\d*)?|[.,]\d+)(?:[ed][-+]?\d+)?[*#%]?"
    rf"|inf(?:inity)?|∞)|{TIME_OF_DAY}",
    re.I,
)


# Letters that mark a value as a break, an estimate, provisional and so on. None of them is a multiplier such as k.
_STATUS_SUFFIX = re.compile(r"(?<=\d)(?: [bdefprsuz]{1,3}| ?[(\[][a-zA-Z]{1,3}[)\]]| ?[EPR])$")
_ACCOUNTING_NEGATIVE = re.compile(r"\((\d[\d.,' ]*)\)|(\d[\d.,' ]*)-")


class CellType(StrEnum):
    """The syntactic class of a cell."""

    NUMBER = auto()  # includes dates and times of day
    MISSING = auto()
    MALFORMED = auto()  # starts like a number, such as "12..5" or "<3"
    TEXT = auto()


def normalize_cell(cell: object) -> str:
    """Strip padding, and convert Unicode spaces, minus signs and digits to ASCII."""
    return unicodedata.normalize("NFKC", str(cell)).replace("−", "-").strip()


def split_line(line: str, delimiter: str) -> list[str]:
    """Split a line into unquoted cells."""
    if delimiter == WHITESPACE:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|[^ \t]+', line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


@lru_cache(maxsize=4096)
def classify_cell(cell: str) -> CellType:
    """Return the type of a cell."""
    cell = normalize_cell(cell)
    if MISSING_TEXT.fullmatch(cell):
        return CellType.MISSING
    if re.fullmatch(r"\(\d\d?\)", cell):  # a negative number, or the number of a column or a footnote
        return CellType.MALFORMED
    if _NUMERAL.fullmatch(_remove_annotations(cell)) or DATE.fullmatch(cell):
        return CellType.NUMBER
    return CellType.MALFORMED if re.match(r"[-+<>~$€£]?\.?\d", cell) else CellType.TEXT


def detect_decimal_mark(cells: Iterable[str]) -> str:
    """Return the decimal mark that the cells determine, or "" if all are ambiguous, as 1,234 and 1.234 are."""
    numerals = [cell for cell in map(_remove_annotations, cells) if _is_number(cell)]
    for decimal_mark, thousands_separator in (",", "."), (".", ","):
        if any(cell.count(decimal_mark) == 1 and not _has_digit_groups(cell, decimal_mark) for cell in numerals):
            return decimal_mark
        if any(cell.count(thousands_separator) > 1 for cell in numerals):
            return decimal_mark
    return ""


def parse_numbers(cells: list[str], default_decimal_mark: str) -> FloatArray:
    """Parse the normalized cells of a column, with NaN for each that is not a number."""
    cells = [_remove_annotations(cell) for cell in cells]
    decimal_mark = detect_decimal_mark(cells) or default_decimal_mark
    if not decimal_mark:
        _check_commas(cells)
    thousands_separator = "." if decimal_mark == "," else ","
    replacements = {",": ".", "d": "e", "D": "e", "∞": "inf"}
    deletions = dict.fromkeys(thousands_separator + "' *#%", "")
    translation = str.maketrans(replacements | deletions)

    def parse_number(cell: str) -> float:
        """Parse one cell."""
        if not _is_number(cell) or (thousands_separator in cell and not _has_digit_groups(cell, thousands_separator)):
            return np.nan
        numeral = cell.translate(translation)
        return float(numeral) if numeral.count(".") <= 1 else np.nan

    return np.array([parse_number(cell) for cell in cells], dtype=float)


def _remove_annotations(cell: str) -> str:
    """Drop status letters, and write (2.5) and 2.5- as -2.5."""
    if cell[-1:].isdigit():
        return cell
    cell = _STATUS_SUFFIX.sub("", cell)
    negative = _ACCOUNTING_NEGATIVE.fullmatch(cell)
    return f"-{negative[1] or negative[2]}" if negative else cell


def _check_commas(cells: list[str]) -> None:
    """Reject a number such as 1,120, unless another such as 963 shows that the comma separates thousands."""
    ambiguous_cells = [cell for cell in cells if _has_digit_groups(cell, ",")]
    if ambiguous_cells and not any(re.fullmatch(r"-?\d{3}", cell) for cell in cells):
        raise InputError(
            f"The comma in '{ambiguous_cells[0]}' could be a decimal mark or a thousands separator. "
            "Save the file with decimal points and without thousands separators.",
            "ambiguous_table",
        )


def _is_number(cell: str) -> bool:
    """Return whether a cell is a numeral other than a time of day."""
    return bool(_NUMERAL.fullmatch(cell)) and ":" not in cell


def _has_digit_groups(cell: str, separator: str) -> bool:
    """Return whether `separator` could be the thousands separator of a cell."""
    return bool(re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:[{separator}]\d{{3}})+(?:[^{separator}\d]\d+)?", cell))
