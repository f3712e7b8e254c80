"""The change of the underlying level between two dates, for the terminal, HTML and JSON."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

import pandas as pd

from trendodds.comparison.result import Comparison
from trendodds.errors import InputError
from trendodds.forecast.distribution import Distribution
from trendodds.report.crossings import summarize_distribution
from trendodds.report.document import Block, TableFile, TableView
from trendodds.report.presenter import INTERVAL_COLUMNS, Json, format_interval_name
from trendodds.report.tables import Table


class Change(NamedTuple):
    """The posteriors of one change. The relative one is None where the level is not clearly positive."""

    start: str
    end: str
    absolute: Distribution
    relative: Distribution | None

    @classmethod
    def compute(cls, result: Comparison, start: str, end: str) -> Self:
        """Compute both posteriors."""
        absolute, relative = result.change(start, end), None
        with suppress(InputError):
            relative = result.change(start, end, relative=True)
        return cls(start, end, absolute, relative)

    def summarize(self, level: float) -> Json:
        """Build the JSON object."""
        return {
            "from": self.start,
            "to": self.end,
            "absolute": summarize_distribution(self.absolute, level),
            "relative": summarize_distribution(self.relative, level) if self.relative else None,
            "probability_positive": self.absolute.probability_above(0),
        }


def build_change_blocks(changes: Sequence[Change], unit: str, level: float) -> Iterator[Block]:
    """Tabulate the changes, in the unit of the data and in percent."""
    rows = {}
    for start, end, absolute, relative in changes:
        distributions = {unit or "absolute": absolute} | ({"percent": 100 * relative} if relative else {})
        for label, each in distributions.items():
            rows[f"from {start} to {end} ({label})"] = [each.median, *each.interval(level), each.probability_above(0)]
    if rows:
        frame = pd.DataFrame.from_dict(rows, orient="index", columns=[*INTERVAL_COLUMNS, "probability_positive"])
        table = Table(
            frame.rename_axis("change"), dict.fromkeys(INTERVAL_COLUMNS, ".4g") | {"probability_positive": ".2f"}
        )
        yield TableFile("changes", table)
        yield TableView(table, f"The change of the underlying level, with its {format_interval_name(level)}.")
