"""Independent comparisons of the cells of a grid."""

from collections.abc import Callable, MutableMapping
from functools import partial
from hashlib import blake2b
from itertools import batched
from typing import Any

import numpy as np
import xarray as xr

from trendodds import __version__
from trendodds._parallel import Jobs, ProgressCallback, iterate_tasks
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.reading.netcdf.grid import Grid
from trendodds.studies.summary import Summary, SummaryRequest

CELLS_PER_TASK = 4
SUCCESS = "ok"
CROSSING_VARIABLES = {
    "median": "median crossing time; infinite if not reached within the horizon",
    "lower": "lower limit of the credible interval of the crossing time",
    "upper": "upper limit of the credible interval of the crossing time",
    "already_crossed": "time of the first observed crossing",
    "probability_not_reached": "probability of no crossing within the horizon",
}
CELL_VARIABLES = {
    "probability_trend": "probability of a trend, against the deterministic curves",
    "growth": "median growth rate at the end of the series",
    "log_evidence_error": "largest standard error of the log evidence of a probable model",
}


def compare_grid(
    grid: Grid,
    request: SummaryRequest,
    jobs: Jobs,
    progress: ProgressCallback | None = None,
    *,
    prepare_series: Callable[[Series], Series] = lambda series: series,
    journal: MutableMapping[str, Summary] | None = None,
) -> xr.Dataset:
    """Compare the models in every cell. `journal` holds and receives summaries, by a digest of their data."""
    maps, finished_count = _allocate_maps(grid, request), 0
    arrays = {str(name): variable.to_numpy() for name, variable in maps.data_vars.items()}
    model_names, cell_count = maps["model"].to_numpy().tolist(), maps["status"].size
    for slab in grid.iterate_slabs():
        pending = []
        for indices, source in slab:
            try:
                series = source if isinstance(source, InputError) else prepare_series(source)
            except InputError as error:
                series = error
            if isinstance(series, InputError):
                _store_summary(arrays, indices, {"error": str(series)}, model_names)
            elif journal is not None and (key := _compute_digest(series)) in journal:
                _store_summary(arrays, indices, journal[key], model_names)
            else:
                pending.append((indices, series))
        finished_count += len(slab) - len(pending)
        groups = list(batched(pending, CELLS_PER_TASK, strict=False))
        tasks = [partial(request.summarize_all, [series for _, series in group]) for group in groups]
        for index, summaries in iterate_tasks(tasks, jobs):
            for (indices, series), summary in zip(groups[index], summaries, strict=True):
                _store_summary(arrays, indices, summary, model_names)
                if journal is not None:
                    journal[_compute_digest(series)] = summary
            finished_count += len(summaries)
            if progress:
                progress(finished_count, cell_count)
    return maps.squeeze("threshold") if len(request.thresholds) == 1 else maps


def _allocate_maps(grid: Grid, request: SummaryRequest) -> xr.Dataset:
    template, reader = grid.template, grid.reader
    names = [candidate.model.name for candidate in request.config.candidates]
    if reserved := {"model", "threshold"} & {*template.dims, *template.coords}:
        raise InputError(f"The result needs the coordinate name '{reserved.pop()}'. Rename yours.", "unsuitable_data")
    unit = str(grid.variable.attrs.get("units", "1"))
    axis_unit = "year" if reader.is_calendar else str(reader.dataset[reader.axis].attrs.get("units", "1"))
    coordinates = {name: coordinate.variable.compute() for name, coordinate in template.coords.items()}
    maps = xr.Dataset(coords=coordinates | {"model": names})
    maps.attrs = {"Conventions": "CF-1.11", "source": f"trendodds {__version__}", "level": request.level}
    maps.attrs |= {"title": str(grid.variable.attrs.get("long_name", reader.value)), "seed": request.config.seed}

    def add_variable(name: str, description: str, fill: Any, leading: tuple[str, ...] = (), **attributes: str) -> None:
        shape = (*(maps.sizes[dimension] for dimension in leading), *template.shape)
        values = np.full(shape, fill, dtype=object if isinstance(fill, str) else float)
        maps[name] = (*leading, *template.dims), values, {"long_name": description, **attributes}

    if request.thresholds:
        maps.coords["threshold"] = "threshold", list(request.thresholds), {"units": unit}
        for name, description in CROSSING_VARIABLES.items():
            add_variable(name, description, np.nan, ("threshold",), units="1" if "probability" in name else axis_unit)
        add_variable("direction", "direction of the crossing", "", ("threshold",))
    for name, description in CELL_VARIABLES.items():
        add_variable(name, description, np.nan, units=f"({unit})/({axis_unit})" if name == "growth" else "1")
    add_variable("probability", "posterior probability of each model", np.nan, ("model",), units="1")
    add_variable("best", "most probable model", "")
    add_variable("status", f"{SUCCESS}, or why the cell has no result", SUCCESS)
    return maps


def _store_summary(arrays: dict[str, Any], indices: tuple[int, ...], summary: Summary, model_names: list[str]) -> None:
    if "error" in summary:
        arrays["status"][indices] = summary["error"]
        return
    for name in (*CELL_VARIABLES, "best"):
        arrays[name][indices] = np.nan if summary[name] is None else summary[name]
    arrays["probability"][:, *indices] = [summary["probabilities"].get(name, 0.0) for name in model_names]
    for index, crossing in enumerate(summary["crossings"]):
        for name in (*CROSSING_VARIABLES, "direction"):
            arrays[name][index, *indices] = crossing[name]


def _compute_digest(series: Series) -> str:
    columns = series.time, series.value, *series.optional_columns.values()
    return blake2b(np.concatenate(columns).tobytes() + series.label.encode(), digest_size=12).hexdigest()
