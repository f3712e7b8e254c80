"""Writing of an output directory, from Python and from the command line."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from trendodds._arguments import (
    as_list,
    check_flag,
    check_type,
    get_interval_probabilities,
    split_names,
)
from trendodds._blas import limit_blas_threads
from trendodds.comparison.quantity_request import QuantityRequest
from trendodds.comparison.result import Comparison, as_comparison
from trendodds.comparison.scenarios import Scenarios
from trendodds.data.calendar import TimeLike
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.forecast.conditions import Paths
from trendodds.forecast.crossing import Crossing
from trendodds.forecast.crossing_spec import CrossingOptions
from trendodds.inference.fit import Fit
from trendodds.report.comparison import ComparisonPresenter
from trendodds.report.frames import FramePresenter
from trendodds.report.html import render_files
from trendodds.report.maps import MapsPresenter
from trendodds.report.presenter import Presenter, dump_json
from trendodds.report.series import SeriesPresenter
from trendodds.report.studies import BacktestPresenter, SensitivityPresenter, ValidationPresenter
from trendodds.storage.output_directory import SUMMARY_FILE, OutputDirectory
from trendodds.storage.report_options import ReportOptions
from trendodds.studies.backtest import Backtest
from trendodds.studies.sensitivity import Sensitivity
from trendodds.studies.validation import Validation

PRESENTERS_BY_TYPE: dict[type, Callable[[Any], Presenter]] = {
    Backtest: BacktestPresenter,
    Validation: ValidationPresenter,
    Sensitivity: SensitivityPresenter,
    Series: SeriesPresenter,
    pd.DataFrame: FramePresenter,
}


def write_report(
    result: Comparison | Fit | Backtest | Validation | Sensitivity | Series | pd.DataFrame | xr.Dataset,
    path: str | PathLike[str],
    *,
    threshold: float | Crossing | Sequence[float | Crossing] | None = None,
    level: float = 0.9,
    at: TimeLike | Sequence[TimeLike] | None = None,
    over: float | None = None,
    changes: Sequence[tuple[TimeLike, TimeLike]] | None = None,
    scenarios: Mapping[str, Paths] | None = None,
    scores: str | Sequence[str] | None = None,
    lead: float | None = None,
    overwrite: bool = False,
) -> None:
    """Write report.html, summary.json, the figures and the tables, as the command line does with ``--out``.

    Parameters
    ----------
    result : Comparison, Fit, Backtest, Validation, Sensitivity, Series, or the result of batch
        The result to report. A comparison or a fit is also saved, as result.nc. Only those two accept `threshold`,
        `at`, `over`, `changes`, `scenarios` and `scores`, and use `level`.
    path : path-like
        The output directory. It is created if necessary.
    threshold : float, Crossing, or a sequence of them, optional
        The crossings to report. A `Crossing` supplies its threshold and options. The default is none.
    level : float, default 0.9
        Probability inside each credible interval.
    at : int, float, str, datetime.date, or a sequence of them, optional
        Dates at which to report the value, growth and acceleration. The default is none.
    over : float, optional
        Length of the interval around each date over which the growth and acceleration are averaged. By default they
        are instantaneous.
    changes : sequence of pairs of dates, optional
        Dates between which to report the change of the underlying level.
    scenarios : dict, optional
        As in `Comparison.scenarios`. The thresholds are then reported under each scenario.
    scores, lead : optional
        Cross-validations to report, as in `Comparison.table`.
    overwrite : bool, default False
        Whether earlier output may be replaced. A file that trendodds did not write, or that has changed, never is.

    Returns
    -------
    None
        The result is the files in `path`.
    """
    check_type("path", path, str | PathLike, "a path")
    check_flag("overwrite", overwrite)
    get_interval_probabilities(level)
    if isinstance(result, Comparison | Fit):
        comparison = as_comparison(result)
        request = QuantityRequest.parse(comparison.series, at, over, changes)
        options = ReportOptions((), level, request.at, over, request.changes, None, tuple(split_names(scores)), lead)
        presenter: Presenter = ComparisonPresenter(
            comparison, _add_crossings(comparison, options, threshold, scenarios)
        )
    else:
        presenter = _make_presenter(result)
        arguments = {
            "threshold": threshold,
            "at": at,
            "over": over,
            "changes": changes,
            "scenarios": scenarios,
            "scores": scores,
        }
        for name, value in arguments.items():
            if value is not None:
                message = f"`{name}` applies only to a comparison or a fit. A study keeps the options it was run with."
                raise InputError(message, "conflicting_arguments")
    # A series knows only the name of its file, so a table of that name counts as its input.
    series = getattr(result, "series", result)
    input_paths = [Path(path, "tables", series.source)] if isinstance(series, Series) and series.source else []
    write_output(presenter, OutputDirectory(path, overwrite=overwrite, input_paths=input_paths))


def write_output(presenter: Presenter, output_directory: OutputDirectory, jobs: int = 1) -> None:
    """Render every file in memory, and then write all of them in one operation."""
    with limit_blas_threads():
        files = render_files(presenter.build_document(), presenter.translate, jobs)
        files[SUMMARY_FILE] = f"{dump_json(presenter.build_summary())}\n".encode()
        files |= presenter.build_data_files()
    output_directory.write_files(files)


def _make_presenter(result: object) -> Presenter:
    if isinstance(result, xr.Dataset) and "status" in result:
        return MapsPresenter(result)
    for result_type, make_presenter in PRESENTERS_BY_TYPE.items():
        if isinstance(result, result_type):
            return make_presenter(result)
    raise InputError(
        "`result` must be a comparison, a fit, a study, a series or a data frame, got an object of type "
        f"{type(result).__name__}."
    )


def _add_crossings(
    result: Comparison, options: ReportOptions, threshold: object, scenarios: Mapping[str, Paths] | None
) -> ReportOptions:
    requests = as_list(threshold)
    if scenarios is None:
        crossings = [each if isinstance(each, Crossing) else result.crossing(each) for each in requests]
        return replace(options, specs=tuple(crossing.spec for crossing in crossings))
    numbers = [each for each in requests if not isinstance(each, Crossing)]
    resolved = Scenarios.resolve(result.series, result.models, scenarios, numbers, CrossingOptions())
    specs = (*(each.spec for each in requests if isinstance(each, Crossing)), *resolved.specs)
    return replace(options, scenarios=replace(resolved, specs=specs))
