"""The presenter of the results on a grid."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, override

import numpy as np
import pandas as pd
import xarray as xr

import trendodds  # trendodds.plot is loaded on first use, so terminal output does not import Matplotlib
from trendodds.report.document import Block, Document, Figure, Paragraph, TableFile, TableView
from trendodds.report.presenter import Json, Presenter, describe_extrapolation, summarize_rows
from trendodds.report.tables import Table
from trendodds.studies.maps import CROSSING_VARIABLES, SUCCESS

MAPS_FILE = "maps.nc"
MAX_LISTED_REASONS = 5
CAPTIONS = {
    "median": "The median crossing time. Grey cells probably do not reach the threshold within the horizon.",
    "probability_not_reached": "The probability of no crossing within the horizon.",
    "probability_trend": "The probability of a trend, against the deterministic curves.",
    "growth": "The median growth rate at the end of the series.",
    "best": "The most probable model.",
}


@dataclass(frozen=True, eq=False)
class MapsPresenter(Presenter):
    """Presents the dataset that `batch` returns for a grid."""

    maps: xr.Dataset

    @cached_property
    def _status_counts(self) -> pd.Series:
        return pd.Series(self.maps["status"].to_numpy().ravel()).value_counts().rename(self.translate)

    @cached_property
    def _layers(self) -> dict[str, xr.Dataset]:
        """The results for each threshold, by a suffix for names."""
        if "threshold" not in self.maps.dims:
            return {"": self.maps}
        return {f"_{index + 1}": self.maps.isel(threshold=index) for index in range(self.maps.sizes["threshold"])}

    @cached_property
    def _quantiles(self) -> pd.DataFrame:
        rows = {}
        for suffix, layer in self._layers.items():
            for name in [name for name in CAPTIONS if name != "best" and name in layer]:
                values = layer[name].to_numpy()[layer["status"].to_numpy() == SUCCESS]
                if len(values) and not np.isnan(values).all():
                    label = (
                        f"{name} ({layer['threshold'].item():g})"
                        if suffix and "threshold" in self.maps[name].dims
                        else name
                    )
                    rows[label] = np.nanquantile(values, [0.05, 0.5, 0.95], method="inverted_cdf")
        return pd.DataFrame.from_dict(rows, orient="index", columns=["5%", "50%", "95%"]).rename_axis("variable")

    @override
    def build_document(self) -> Document:
        return Document(f"Maps of {self.maps.attrs.get('title', 'the trend')}", list(self._build_blocks()))

    def _build_blocks(self) -> Iterator[Block]:
        status, counts = self.maps["status"], self._status_counts
        shape = " × ".join(f"{size} {name}" for name, size in status.sizes.items())
        yield Paragraph(f"{counts.get(SUCCESS, 0):,} of {status.size:,} cells ({shape}) have a result.", "lead")
        for reason, count in counts.drop(SUCCESS, errors="ignore").head(MAX_LISTED_REASONS).items():
            yield Paragraph(f"{count:,}: {reason}", "detail")
        table = Table(self._quantiles, dict.fromkeys(self._quantiles.columns, _format_value))
        yield from (TableFile("quantiles", table), TableView(table, "Quantiles over the cells, not weighted by area."))
        for index, (suffix, layer) in enumerate(self._layers.items()):
            for name, caption in CAPTIONS.items():
                is_crossing = name in CROSSING_VARIABLES
                if name in layer and (is_crossing or index == 0):
                    prefix = f"Threshold {layer['threshold'].item():g}. " if is_crossing else ""
                    yield Figure(
                        name + (suffix if is_crossing else ""), prefix + caption, partial(_draw_map, layer, name)
                    )
        yield Paragraph(
            f"{describe_extrapolation(None)} With an output directory, {MAPS_FILE} holds every cell.", "note"
        )

    @override
    def build_summary(self) -> Json:
        return {
            "sizes": dict(self.maps["status"].sizes),
            "status": self._status_counts.to_dict(),
            "level": self.maps.attrs.get("level"),
            "quantiles": summarize_rows(self._quantiles),
        }

    @override
    def build_data_files(self) -> dict[str, bytes]:
        maps = self.maps.drop_encoding()
        maps["status"] = maps["status"].copy(data=np.frompyfunc(self.translate, 1, 1)(maps["status"].to_numpy()))
        encoding = {name: {"_FillValue": None} for name in maps.coords}  # CF allows no missing coordinates
        return {MAPS_FILE: bytes(maps.to_netcdf(engine="h5netcdf", encoding=encoding))}


def _draw_map(maps: xr.Dataset, name: str, ax: Any) -> None:
    trendodds.plot.grid(maps, name, ax=ax)


def _format_value(value: float) -> str:
    return f"{value:.5g}" if np.isfinite(value) else "not reached"
