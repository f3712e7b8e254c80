"""The dates at which a report or a study gives the value, the derivatives and the changes of the level."""

from dataclasses import dataclass
from datetime import date
from numbers import Real
from typing import Self

from trendodds._arguments import as_list, check_positive, check_type, make_value_error
from trendodds.data.series import Series
from trendodds.errors import InputError


@dataclass(frozen=True)
class QuantityRequest:
    """The validated arguments `at`, `over` and `changes`."""

    at: tuple[str, ...]
    over: float | None
    changes: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, series: Series, at: object, over: float | None, changes: object) -> Self:
        """Require dates on the axis of the series."""
        dates, pairs = as_list(at), as_list(changes)
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise make_value_error("changes", "pairs of dates, such as [(2010, 2025)]", changes)
        for when in dates:
            check_type("at", when, Real | str | date, "one or more dates or positions on the axis")
        for when in (*dates, *(when for pair in pairs for when in pair)):
            series.parse_period(when)
        if over is not None and check_positive("over", over) and not dates:
            raise InputError("`over` is an interval around a date. Give that date as `at`.", "conflicting_arguments")
        return cls(tuple(map(str, dates)), over, tuple((str(start), str(end)) for start, end in pairs))

    def __bool__(self) -> bool:
        return bool(self.at or self.changes)
