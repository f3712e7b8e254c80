"""The presenters of series that have been read but not fitted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import override

import numpy as np
import pandas as pd

import trendodds  # trendodds.plot is loaded on first use, so terminal output does not import Matplotlib
from trendodds.data.series import Series
from trendodds.reading import DATASETS
from trendodds.report.document import Block, Document, Figure, Paragraph, TableFile, TableView
from trendodds.report.presenter import Json, Presenter, format_credit, format_title
from trendodds.report.tables import Table

ROWS_AT_EACH_END = 5


@dataclass(frozen=True, eq=False)
class SeriesPresenter(Presenter):
    """Presents how a series was read."""

    series: Series

    @override
    def build_document(self) -> Document:
        series = self.series
        frame = pd.DataFrame({series.label: series.value}, pd.Index(series.time, name=series.axis))
        for name, column in series.optional_columns.items():
            frame.insert(len(frame.columns), name, column, allow_duplicates=True)
        rows = np.arange(len(series))
        ends = frame[(rows < ROWS_AT_EACH_END) | (rows >= len(series) - ROWS_AT_EACH_END)]
        blocks = [
            Paragraph(self.describe_series(series), medium="terminal"),
            Figure("record", "The series as it was read.", lambda ax: trendodds.plot.record(series, ax=ax)),
            TableFile("series", Table(frame), is_csv_only=True),
            TableView(Table(ends, dict.fromkeys([series.axis, *frame.columns], ".8g")), "The first and last rows."),
            Paragraph("All rows are in tables/series.csv.", "note", medium="html"),
            Paragraph(format_credit(series), medium="terminal"),
        ]
        return Document(format_title(series), [*blocks, *self.build_data_section(series)])

    @override
    def build_summary(self) -> Json:
        return self.summarize_series(self.series)


@dataclass(frozen=True, eq=False)
class DatasetsPresenter(Presenter):
    """Presents bundled datasets, with their vintage and credit."""

    series_by_name: Mapping[str, Series]

    @override
    def build_document(self) -> Document:
        blocks: list[Block] = []
        for name, series in self.series_by_name.items():
            headline, *_ = series.describe().splitlines()
            blocks += [Paragraph(headline), Paragraph(f"{DATASETS[name].title}. {series.credit}.", "detail")]
        return Document("Bundled datasets", blocks)

    @override
    def build_summary(self) -> Json:
        return {name: self.summarize_series(series) for name, series in self.series_by_name.items()}
