"""The table formatter of all renderers, and its export to CSV and Markdown."""

import html
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trendodds.data.formatting import replace_control_characters

type ColumnFormat = str | Callable[[Any], str]

DEFAULT_FLOAT_FORMAT = ".6g"
MAX_WORD_LENGTH = 38  # only a longer word is split across lines
# Any other column, such as one named by the user, keeps its underscores.
HEADINGS = {
    "aic": "AIC",
    "already_crossed": "already crossed",
    "bic": "BIC",
    "by_end": "by its end",
    "crps": "CRPS",
    "rmse": "RMSE",
    "effective_size": "effective size",
    "emcee_median": "emcee median",
    "evidence_change": "evidence change",
    "followed_until": "followed until",
    "log_evidence": "log evidence",
    "mean_fit": "mean fit",
    "nested_median": "nested median",
    "not_reached": "not reached",
    "occam_penalty": "Occam penalty",
    "probability_not_reached": "not reached",
    "probability_positive": "probability positive",
    "r_hat": "R-hat",
    "ruled_out": "ruled out",
    "scaled_from_record": "scaled from series",
    "steps_ahead": "steps ahead",
    "too_close": "too close",
    "train_rmse": "training RMSE",
    "validation_rmse": "validation RMSE",
    "width_ratio": "width ratio",
}


@dataclass(frozen=True, eq=False)
class Table:
    """A frame whose index is the first column, with a format specification or a function for some columns."""

    frame: pd.DataFrame
    formats: Mapping[str, ColumnFormat] = field(default_factory=dict)
    headings: Mapping[str, str] = field(default_factory=dict)  # besides `HEADINGS`
    displayed_frame: pd.DataFrame | None = None  # replaces `frame`, except in CSV

    @cached_property
    def _flat_frame(self) -> pd.DataFrame:
        return self._shown_frame.reset_index(allow_duplicates=True)

    @property
    def _shown_frame(self) -> pd.DataFrame:
        return self.frame if self.displayed_frame is None else self.displayed_frame

    @property
    def header(self) -> list[str]:
        """The column headings."""
        headings = HEADINGS | dict(self.headings)
        return [headings.get(name, replace_control_characters(name, " ")) for name in map(str, self._flat_frame)]

    @property
    def is_numeric(self) -> list[bool]:
        """Whether each column is numeric, and so right-aligned."""
        numeric_names = set(self.frame.select_dtypes("number"))
        return [dtype.kind in "iuf" or name in numeric_names for name, dtype in self._flat_frame.dtypes.items()]

    @cached_property
    def rows(self) -> list[list[str]]:
        """The formatted cells."""
        formats = [self.formats.get(str(column)) for column in self._flat_frame]
        return [list(map(_format_cell, row, formats, strict=True)) for row in self._flat_frame.itertuples(index=False)]

    def measure_columns(self, max_length: int) -> list[int]:
        """Count the characters that each column needs, if headings and long text wrap at spaces."""
        lengths = []
        for heading, *cells in zip(self.header, *self.rows, strict=True):
            word_length = max((len(word) for text in (heading, *cells) for word in text.split()), default=0)
            cell_length = max(map(len, cells), default=0)
            lengths.append(max(min(word_length, MAX_WORD_LENGTH), min(cell_length, max_length)))
        return lengths

    def group_columns(self, widths: Sequence[float], max_width: float) -> list[list[int]]:
        """Split the column indices into groups that fit `max_width`. Each group starts with the index columns."""
        label_count = self._shown_frame.index.nlevels
        groups = [list(range(min(label_count + 1, len(widths))))]
        for column in range(label_count + 1, len(widths)):
            if sum(widths[each] for each in (*groups[-1], column)) > max_width:
                groups.append(list(range(label_count)))
            groups[-1].append(column)
        return groups

    def to_csv(self) -> str:
        """Export at full precision, ignoring `formats`. A time that is not reached is `inf`."""
        escaped = self.frame.reset_index(allow_duplicates=True).astype(object).map(_escape_formula)
        header = [_escape_formula(replace_control_characters(str(column), " ")) for column in escaped]
        return escaped.to_csv(index=False, header=header, lineterminator="\n")

    def to_markdown(self) -> str:
        """Export as a pipe table."""
        header, *rows = (list(map(_escape_markdown, row)) for row in (self.header, *self.rows))
        alignments = ["---:" if is_numeric else "---" for is_numeric in self.is_numeric]
        return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, alignments, *rows))


def _format_cell(value: Any, column_format: ColumnFormat | None) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return replace_control_characters(value, " ")
    if callable(column_format):
        return column_format(value)
    default_format = DEFAULT_FLOAT_FORMAT if isinstance(value, float) else ""
    return replace_control_characters(format(value, column_format or default_format), " ")


def _escape_markdown(text: str) -> str:
    return html.escape(re.sub(r"([\\`*_\[\]|$~])", r"\\\1", text), quote=False)


def _escape_formula(value: Any) -> Any:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) and not re.fullmatch(r"[+-]?[\d.]+", value):
        return f"'{value}"
    return value
