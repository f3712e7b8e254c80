"""The presenters of results that are data frames: a batch, or any other table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import override

import numpy as np
import pandas as pd

from trendodds.data.series import Series
from trendodds.report.document import Block, Document, Paragraph, TableFile, TableView
from trendodds.report.presenter import (
    INTERVAL_COLUMNS,
    NOT_REACHED,
    Json,
    Presenter,
    describe_extrapolation,
    format_interval_name,
    summarize_rows,
)
from trendodds.report.tables import ColumnFormat, Table
from trendodds.studies.batch import MODEL_COLUMNS

TIME_COLUMNS = [*INTERVAL_COLUMNS, "already_crossed"]
BATCH_FORMATS: dict[str, ColumnFormat] = {
    **dict.fromkeys(TIME_COLUMNS, lambda time: f"{time:.6g}" if np.isfinite(time) else NOT_REACHED),
    "probability": ".2f",
    "probability_not_reached": ".0%",
}


@dataclass(frozen=True, eq=False)
class FramePresenter(Presenter):
    """Presents a data frame whose series and settings are unknown."""

    frame: pd.DataFrame

    @override
    def build_document(self) -> Document:
        if {*MODEL_COLUMNS, "warnings", "error"} <= set(self.frame.columns):
            return Document("Results", list(_build_batch_blocks(self.frame, None)))
        return Document("Results", build_results_blocks(self.frame))

    @override
    def build_summary(self) -> Json:
        return {"rows": summarize_rows(self.frame)}


@dataclass(frozen=True, eq=False)
class BatchPresenter(Presenter):
    """Presents the table of `batch`, with the series that were readable in each group of the column `by`."""

    frame: pd.DataFrame
    series_by_name: Mapping[str, Series]
    by: str
    level: float

    @cached_property
    def _translated_frame(self) -> pd.DataFrame:
        return self.frame.assign(**{column: self.frame[column].map(self.translate) for column in ("warnings", "error")})

    @override
    def build_document(self) -> Document:
        first = next(iter(self.series_by_name.values()), None)
        blocks = list(_build_batch_blocks(self._translated_frame, first))
        if first:
            text = f"{self.frame.index.nunique()} series by {self.by}. The first: {self.describe_series(first)}"
            blocks = [Paragraph(text, medium="terminal"), *blocks, *self.build_data_section(first)]
        return Document(f"Each {self.by}, with {format_interval_name(self.level)}s", blocks)

    @override
    def build_summary(self) -> Json:
        data = {name: self.summarize_series(series) for name, series in self.series_by_name.items()}
        rows = [row | {"data": data.get(row["name"])} for row in summarize_rows(self._translated_frame)]
        return {"level": self.level, "series": rows}


def build_results_blocks(frame: pd.DataFrame) -> list[Block]:
    """Display a frame, and write it to the files of the table "results"."""
    table = Table(frame, dict.fromkeys(frame.columns, ".5g"))
    note = Paragraph("The table is also in tables/results.csv.", "note", medium="html")
    return [TableFile("results", table), TableView(table), note]


def _build_batch_blocks(frame: pd.DataFrame, first: Series | None) -> Iterator[Block]:
    """Build one wide table for the terminal, and several narrow ones for the page."""
    yield TableFile("results", Table(frame, BATCH_FORMATS))
    errors, fitted = frame["error"][frame["error"] != ""], frame[frame["error"] == ""]
    hidden_columns = ["warnings", "trend"] if len(errors) else ["warnings", "trend", "error"]
    yield TableView(
        Table(frame.drop(columns=hidden_columns).dropna(axis=1, how="all"), BATCH_FORMATS), medium="terminal"
    )
    best_models = Table(fitted.loc[~fitted.index.duplicated(), MODEL_COLUMNS], BATCH_FORMATS)
    yield TableView(best_models, "The best model of each series.", medium="html")
    if "median" in frame:
        for (threshold, definition), rows in fitted.groupby(["threshold", "definition"], sort=False):
            crossings = rows[["direction", *TIME_COLUMNS, "probability_not_reached"]].dropna(axis=1, how="all")
            caption = f"The {definition} crossing of {threshold:.13g}."
            yield TableView(Table(crossings, BATCH_FORMATS), caption, medium="html")
        yield Paragraph(describe_extrapolation(first), "note")
    yield from (Paragraph(f"{name}: {error}", "warning", medium="html") for name, error in errors.items())
    yield from (Paragraph(f"{name}: {text}", "warning") for name, text in frame["warnings"].items() if text)
