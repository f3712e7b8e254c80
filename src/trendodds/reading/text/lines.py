"""An index of the lines of a text, grouped by template."""

import numpy as np
import pandas as pd

from trendodds._typing import BoolArray, IntArray
from trendodds.errors import InputError

MAX_LINE_LENGTH = 100_000
_DIGITS_TO_ONES = bytes.maketrans(b"0123456789", b"1" * 10)


class Lines:
    """The lines of a text, indexed from 0.

    The template of a line is its text with every digit replaced by 1. A million data rows have only a few distinct
    templates, so the layout is detected from those.
    """

    def __init__(self, text: str) -> None:
        self._data = text.encode()
        line_templates = np.array(self._data.translate(_DIGITS_TO_ONES).split(b"\n"), dtype=object)
        template_indices, templates = pd.factorize(line_templates)
        self.template_indices: IntArray = template_indices
        self.templates: list[str] = [template.decode() for template in templates]
        self.template_counts = np.bincount(template_indices)
        lengths = self.map_integers([len(template) + 1 for template in templates])
        self._offsets = np.concatenate([[0], np.cumsum(lengths)])
        if lengths.max() > MAX_LINE_LENGTH:
            raise InputError(
                f"Line {lengths.argmax() + 1} is longer than the limit of {MAX_LINE_LENGTH:,} characters. "
                "Give a table with one observation per line.",
                "limit_exceeded",
            )

    def __len__(self) -> int:
        return len(self.template_indices)

    def __getitem__(self, index: int) -> str:
        return self._data[self._offsets[index] : self._offsets[index + 1] - 1].decode()

    def map_booleans(self, template_values: list[bool]) -> BoolArray:
        """Expand one boolean for each template to one for each line."""
        return np.array(template_values, dtype=bool)[self.template_indices]

    def map_integers(self, template_values: list[int]) -> IntArray:
        """Expand one integer for each template to one for each line."""
        return np.array(template_values, dtype=int)[self.template_indices]

    def get_templates(self, line_indices: IntArray) -> list[str]:
        """Return the distinct templates of the selected lines."""
        return [self.templates[index] for index in np.flatnonzero(np.bincount(self.template_indices[line_indices]))]

    def join_lines(self, is_selected: BoolArray) -> bytes:
        """Concatenate the selected lines, in UTF-8."""
        return b"".join(self._data[self._offsets[start] : self._offsets[end]] for start, end in find_runs(is_selected))


def find_runs(mask: BoolArray) -> list[tuple[int, int]]:
    """Return the half-open index interval of each run of True."""
    boundaries = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [(start, end) for start, end in boundaries.reshape(-1, 2).tolist()]
