"""Independent comparisons of many series."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import pandas as pd

from trendodds._arguments import as_list, check_number, check_type, get_interval_probabilities
from trendodds._parallel import Jobs, ProgressCallback, run_tasks
from trendodds.comparison.settings import CompareSettings, ComparisonConfig, ModelsLike
from trendodds.data.series import SeriesLike
from trendodds.errors import InputError
from trendodds.forecast.crossing_spec import CrossingOptions
from trendodds.inference.estimators import QUICK_SAMPLER
from trendodds.reading.dispatch import is_netcdf_file, is_xarray_object, open_grid, read_groups
from trendodds.reading.options import ReadOptions
from trendodds.studies.summary import SummaryRequest

MODEL_COLUMNS = ["n", "best", "probability", "too_close", "trend"]
CROSSING_COLUMNS = [
    "threshold",
    "definition",
    "direction",
    "median",
    "lower",
    "upper",
    "probability_not_reached",
    "already_crossed",
]


def batch(
    source: Mapping[str, SeriesLike] | SeriesLike,
    models: ModelsLike = None,
    *,
    by: str | int | None = None,
    threshold: float | Sequence[float] | None = None,
    definition: str | None = None,
    direction: str | None = None,
    horizon: float | None = None,
    window: float | None = None,
    level: float = 0.9,
    jobs: Jobs = 1,
    progress: ProgressCallback | None = None,
    **settings: Unpack[CompareSettings],
) -> Any:
    """Compare the models on each of many series, or in each cell of a grid.

    Parameters
    ----------
    source : dict, xarray object, netCDF file, or any source of `trendodds.read_groups`
        Series by name; a grid with a time dimension; or, with `by`, a table in long format.
    models, jobs, **settings
        As in `compare`, except that the default `sampler` is "adaptive".
    by : str or int, optional
        The column of a long table that identifies the series.
    threshold : float or sequence of float, optional
        Thresholds in the unit of the data.
    definition, direction, horizon, window : optional
        As in `Comparison.crossing`.
    level : float, default 0.9
        Probability inside each credible interval.
    progress : callable, optional
        Called with the finished and the total number of series.

    Returns
    -------
    pandas.DataFrame or xarray.Dataset
        A row for each series and threshold, with the best model and the crossing. If a series fails, its column
        `error` holds the cause. For a grid, a dataset on its other coordinates, in which `status` holds the cause.
    """
    options = CrossingOptions(definition, direction, horizon, window)
    is_grid = by is None and (is_xarray_object(source) or is_netcdf_file(source))
    exposure = settings.pop("exposure", None) if is_grid or by is not None else None
    request = build_request(models, settings, as_list(threshold), options, level)
    if progress is not None:
        check_type("progress", progress, Callable, "a function")  # type: ignore[arg-type]
    if is_grid:
        from trendodds.studies.maps import compare_grid  # imports xarray

        with open_grid(source, ReadOptions(exposure=exposure)) as grid:
            return compare_grid(grid, replace(request, is_for_map=True), jobs, progress)
    if by is None and not isinstance(source, Mapping):
        raise InputError("Name the column that identifies the series with `by`, or give a mapping of series.")
    groups = source if by is None else read_groups(source, by, exposure=exposure)
    tasks = [partial(request.summarize_all, [series]) for series in groups.values()]
    rows = [
        {"series": str(name), "warnings": "", "error": ""} | summary | crossing
        for name, (summary,) in zip(groups, run_tasks(tasks, jobs, progress), strict=True)
        for crossing in summary.get("crossings") or [{}]
    ]
    columns = ["series", *MODEL_COLUMNS, *(CROSSING_COLUMNS if request.thresholds else []), "warnings", "error"]
    return pd.DataFrame(rows, columns=columns).astype({"n": "Int64"}).set_index("series")


def build_request(
    models: ModelsLike, settings: CompareSettings, thresholds: Sequence[float], options: CrossingOptions, level: float
) -> SummaryRequest:
    """Validate the arguments that all series of a batch share."""
    get_interval_probabilities(level)
    config = ComparisonConfig.from_settings(models, settings, QUICK_SAMPLER)
    return SummaryRequest(config, [check_number("threshold", value) for value in thresholds], options, level)
