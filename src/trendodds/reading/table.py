"""A table of raw cells, from a file or from memory, whose columns have no meaning yet."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from trendodds._typing import BoolArray, FloatArray, IntArray
from trendodds.errors import InputError, make_unknown_name_error
from trendodds.reading import cells
from trendodds.reading.patterns import normalize_name

type ColumnKey = str | int  # a name, or a number from 1

MAX_LISTED_COLUMNS = 20
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=(se|sd|err)$)")


class ColumnName(NamedTuple):
    """The two parts of a name such as "GMSL (mm)"."""

    quantity: str
    unit: str


class FactorizedCells(NamedTuple):
    """A column as one code for each row, which indexes its distinct texts. The last text is the empty one."""

    codes: IntArray
    texts: list[str]


@dataclass(frozen=True, eq=False)
class Table:
    """Raw cells in columns that are indexed from 0. The index of `frame` holds the line or row numbers, from 1."""

    frame: pd.DataFrame
    names: list[str]  # "" for an unnamed column
    comment_text: str = ""  # all lines that are not data rows: titles, comments, headers and footers
    notes: tuple[str, ...] = ()
    decimal_mark: str = ""  # "" if no cell determines it
    section_start_lines: tuple[int, ...] = ()  # the data rows that follow a line of text inside the table
    index_label: Literal["line", "row"] = "line"
    _number_cache: dict[int, FloatArray] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> range:
        """The indices of all columns."""
        return range(len(self.names))

    @cached_property
    def normalized_names(self) -> list[str]:
        """Each name as lower-case words: "Gas_ageBP" is "gas age bp", and "NHse" is "nh se"."""
        spaced_names = (_CAMEL_CASE_BOUNDARY.sub(" ", name).replace("+/-", "±") for name in self.names)
        return [" ".join(re.findall(r"[^\W_]+|±", name.lower())) for name in spaced_names]

    @cached_property
    def numeric_columns(self) -> list[int]:
        """The columns with more numbers than unparsable cells."""
        return [
            column
            for column in self.columns
            if np.count_nonzero(~np.isnan(self.get_numbers(column))) > self.find_unparsable_cells(column).sum()
        ]

    def split_name(self, column: int) -> ColumnName:
        """Split the name of a column into its quantity and its unit in brackets, if any."""
        if match := re.fullmatch(r"(?P<quantity>.*?)[(\[](?P<unit>[^()\[\]]*)[)\]]", self.names[column]):
            return ColumnName(match["quantity"].strip(), match["unit"].strip())
        return ColumnName(self.names[column], "")

    def get_normalized_quantity(self, column: int) -> str:
        """Return the name of a column as lower-case words, without its unit."""
        return normalize_name(self.split_name(column).quantity)

    def get_column_key(self, column: int) -> str:
        """Return the name of a column, or its number if it is unnamed."""
        return self.names[column] or str(column + 1)

    def format_columns(self, *columns: int) -> str:
        """Format columns for a message: by name where that is unique, otherwise by number."""
        labels = []
        for column in columns[:MAX_LISTED_COLUMNS]:
            name = self.names[column]
            if not name:
                labels.append(f"column {column + 1}")
            elif self.names.count(name) > 1:
                labels.append(f"column {column + 1} ('{name}')")
            else:
                labels.append(f"'{name}'")
        if len(columns) > MAX_LISTED_COLUMNS:
            labels.append("...")
        return ", ".join(labels)

    def find_column(self, column_key: ColumnKey, parameter: str) -> int:
        """Return the index of the column with this name (in any case, with or without its unit) or number."""
        key = str(column_key).strip()
        if key and key in self.names:
            return self.names.index(key)
        quantities = [self.split_name(column).quantity for column in self.columns]
        for names in self.names, quantities:
            casefolded_names = [name.casefold() for name in names]
            if key and key.casefold() in casefolded_names:
                return casefolded_names.index(key.casefold())
        if key.isdecimal() and 1 <= int(key) <= len(self.names):
            return int(key) - 1
        raise make_unknown_name_error(f"`{parameter}` column", key, map(self.get_column_key, self.columns))

    def get_numbers(self, column: int) -> FloatArray:
        """Return a column as floats, with NaN for each cell that is not a number."""
        if column not in self._number_cache:
            if self._has_numeric_dtype(column):
                numbers = self.frame[column].to_numpy(dtype=float, na_value=np.nan)
            elif self.is_date_column(column):
                numbers = np.full(len(self), np.nan)
            else:
                codes, texts = self.factorize_cells(column)
                numbers = cells.parse_numbers(texts, self.decimal_mark)[codes]
            self._number_cache[column] = numbers
        return self._number_cache[column]

    def get_first_cell(self, column: int) -> str:
        """Return the first cell of a column as text."""
        return str(self.frame[column].iloc[0])

    def factorize_cells(self, column: int) -> FactorizedCells:
        """Encode a column as indices into its distinct cells, as normalized text."""
        codes, distinct_cells = pd.factorize(self.frame[column])
        if distinct_cells.dtype.kind == "f":
            texts = [f"{number:.15g}" for number in distinct_cells]
        else:
            texts = [cells.normalize_cell(cell) for cell in distinct_cells.tolist()]
        return FactorizedCells(codes, [*texts, ""])  # pandas encodes a null cell as -1

    def list_distinct_cells(self, column: int) -> list[str]:
        """List the distinct non-empty cells of a column, in order of appearance."""
        return list(dict.fromkeys(filter(None, self.factorize_cells(column).texts)))

    def is_date_column(self, column: int) -> bool:
        """Return whether a column has a date type, or most cells in a sample of it are dates."""
        column_cells = self.frame[column]
        if column_cells.dtype.kind == "M" or isinstance(column_cells.dtype, pd.PeriodDtype):
            return True
        if column_cells.dtype.kind != "O":
            return False
        sample = column_cells.iloc[make_sample_slice(len(self), 50)].dropna()
        date_count = sum(bool(cells.DATE.fullmatch(cells.normalize_cell(cell))) for cell in sample)
        return date_count > len(sample) / 2

    def find_unparsable_cells(self, column: int) -> BoolArray:
        """Return the mask of cells that are neither a number nor a missing-value marker."""
        if self._has_numeric_dtype(column) or self.is_date_column(column):
            return np.zeros(len(self), dtype=bool)
        return np.isnan(self.get_numbers(column)) & ~self.find_missing_cells(column)

    def find_missing_cells(self, column: int) -> BoolArray:
        """Return the mask of cells that are empty or hold a textual missing-value marker."""
        codes, texts = self.factorize_cells(column)
        return np.array([bool(cells.MISSING_TEXT.fullmatch(text)) for text in texts])[codes]

    def find_matching_cells(self, column: int, value: object) -> BoolArray:
        """Return the mask of cells that equal `value`, as a number or as text in any case."""
        value_text = cells.normalize_cell(value).casefold()
        is_match = self.get_numbers(column) == cells.parse_numbers([value_text], ".")[0]
        if not self._has_numeric_dtype(column):
            codes, texts = self.factorize_cells(column)
            is_match |= np.array([text.casefold() == value_text for text in texts])[codes]
        return is_match

    def raise_for_invalid_rows(self, is_invalid: BoolArray, columns: list[int], reason: str) -> None:
        """Raise an InputError with the line number and the cells of the first invalid row, if there is one."""
        if not is_invalid.any():
            return
        row = int(is_invalid.argmax())
        row_cells = [self.frame[column].iloc[row] for column in columns]
        content = " ".join(str(cell) for cell in row_cells if pd.notna(cell))[: cells.MAX_QUOTED_LENGTH]
        location = f"{self.index_label.title()} {self.frame.index[row]}"
        message = f"{location} has '{content}' in {self.format_columns(*columns)}, which {reason}"
        raise InputError(message, "malformed_table")

    def select_rows(self, rows: BoolArray | IntArray | slice, *notes: str) -> Self:
        """Return the selected rows, with `notes` appended."""
        return replace(self, frame=self.frame.iloc[rows], notes=self.notes + notes)

    def _has_numeric_dtype(self, column: int) -> bool:
        """Return whether a column is stored as floats or integers."""
        return self.frame[column].dtype.kind in "fiu"


def make_sample_slice(length: int, max_count: int) -> slice:
    """Build the slice that selects at most `max_count` evenly spaced elements out of `length`."""
    return slice(None, None, length // max_count + 1)
