"""The contract of a presenter, and the wording and JSON that several presenters share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.forecast.crossing_spec import CrossingSpec
from trendodds.report.document import Block, Document, Heading, Paragraph
from trendodds.report.tables import ColumnFormat

type Json = dict[str, Any]
type MessageTranslator = Callable[[str | InputError], str]

INTERVAL_COLUMNS = ["median", "lower", "upper"]
NOT_REACHED = "not reached"


@dataclass(frozen=True, eq=False)
class Presenter(ABC):
    """Describes one type of result for the terminal, HTML and JSON.

    Attributes
    ----------
    translate : callable, default str
        Rewrites the library's errors, warnings and notes. The command line replaces parameter names by its flags.
    """

    translate: MessageTranslator = field(default=str, kw_only=True)

    @abstractmethod
    def build_document(self) -> Document:
        """Describe the result for the terminal and HTML renderers."""

    @abstractmethod
    def build_summary(self) -> Json:
        """Describe the result for `dump_json`."""

    def build_data_files(self) -> dict[str, bytes]:
        """Serialize the result itself, by file name, if it can be reopened."""
        return {}

    def describe_series(self, series: Series) -> str:
        """Describe the observations and how they were read."""
        return replace(series.observed, notes=tuple(map(self.translate, series.observed.notes))).describe()

    def build_data_section(self, series: Series) -> list[Block]:
        """Build the last section of an HTML report."""
        return [
            Heading("The data", medium="html"),
            Paragraph(self.describe_series(series), medium="html"),
            Paragraph(format_credit(series), medium="html"),
        ]

    def summarize_series(self, series: Series) -> Json:
        """Build the JSON of the observations."""
        observed = series.observed
        return {
            "n": len(observed),
            "start": observed.start,
            "end": observed.end,
            "first_value": observed.value[0],
            "last_value": observed.value[-1],
            "step": observed.step,
            "median_error": None if observed.error is None else np.median(observed.error),
            "averaged": {"n": len(series), "width": series.width} if series.original else None,
            "name": observed.name,
            "unit": observed.unit,
            "axis": observed.axis,
            "calendar": observed.calendar,
            "baseline": observed.baseline,
            "source": observed.source,
            "vintage": observed.vintage,
            "credit": observed.credit,
            "notes": list(map(self.translate, observed.notes)),
        }


def dump_json(summary: Json) -> str:
    """Encode as strict JSON, in which a missing or infinite number is null."""
    return json.dumps(_convert_to_builtins(summary), indent=1, allow_nan=False)


def _convert_to_builtins(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _convert_to_builtins(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_convert_to_builtins(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if value is pd.NA or (isinstance(value, float) and not np.isfinite(value)) else value


def summarize_rows(frame: pd.DataFrame, index_key: str = "name") -> list[Any]:
    """Build a JSON object for each row, with its index under `index_key`."""
    return frame.rename_axis(index_key).reset_index().to_dict("records")


def summarize_spec(spec: CrossingSpec) -> Json:
    """Build the JSON of a crossing specification."""
    return {
        "threshold": spec.threshold,
        "definition": spec.definition,
        "direction": spec.direction,
        "horizon": spec.horizon,
        "window": spec.window,
    }


def format_title(series: Series) -> str:
    """Name the quantity and its source."""
    return f"{series.label}, {series.source}" if series.source else series.label


def format_credit(series: Series) -> str:
    """Credit the data, or return an empty string."""
    return f"Credit: {series.credit}." if series.credit else ""


def format_interval_name(level: float) -> str:
    """Format as "90% interval"."""
    return f"{100 * level:g}% interval"


def format_crossing_time(series: Series, time: float) -> str:
    """Format a time that may be infinite."""
    return series.format_time(time) if np.isfinite(time) else NOT_REACHED


def make_time_formats(series: Series, columns: Iterable[str]) -> dict[str, ColumnFormat]:
    """Make the formats of columns of crossing times."""
    return dict.fromkeys(columns, partial(format_crossing_time, series))


def describe_extrapolation(series: Series | None) -> str:
    """State the assumption of every forecast."""
    if series is None or series.calendar:
        return "An extrapolation assumes that the past pattern continues. It is not a statement about policy."
    return "An extrapolation assumes that the pattern of the series continues."
