"""The commands that run a study: backtest, validate, sensitivity, crosscheck and compare --by."""

from dataclasses import asdict
from typing import Any

from trendodds._parallel import Jobs
from trendodds.cli import inputs
from trendodds.cli.console import show_progress
from trendodds.cli.flags import translate_message
from trendodds.cli.options import CrossingArguments, FitArguments, OutputArguments, SourceArguments
from trendodds.cli.outputs import output_result, reserve_directory
from trendodds.comparison.run import compare
from trendodds.data.series import Series
from trendodds.diagnostics.cross_check import cross_check
from trendodds.report.frames import BatchPresenter
from trendodds.report.studies import BacktestPresenter, CrossCheckPresenter, SensitivityPresenter, ValidationPresenter
from trendodds.studies.backtest import backtest
from trendodds.studies.batch import batch
from trendodds.studies.sensitivity import sensitivity
from trendodds.studies.validation import validate


def run_backtest(
    source: SourceArguments,
    fitting: FitArguments,
    output: OutputArguments,
    jobs: Jobs,
    origins: str | None,
    rises: str | None,
    **options: Any,
) -> None:
    """Run and output a backtest. `options` are keywords of `backtest`."""
    series, models = inputs.read_series(source), inputs.select_models(fitting)
    keywords: dict[str, Any] = options | dict(inputs.build_settings(fitting, "adaptive"))
    times, changes = inputs.parse_numbers("--origins", origins), inputs.parse_numbers("--rises", rises)
    output_directory = reserve_directory(output, source)
    with show_progress("Refitting") as progress:
        study = backtest(series, models, origins=times, rises=changes, jobs=jobs, progress=progress, **keywords)
    output_result(BacktestPresenter(study, translate=translate_message), output.as_json, output_directory)


def run_validate(
    source: SourceArguments,
    fitting: FitArguments,
    output: OutputArguments,
    jobs: Jobs,
    train_until: str | None,
    validate_until: str | None,
    method: str,
    thresholds: tuple[float, ...],
) -> None:
    """Run and output a validation."""
    series, models, settings = inputs.read_series(source), inputs.select_models(fitting), inputs.build_settings(fitting)
    resolved_thresholds = inputs.resolve_thresholds(source, thresholds)
    output_directory = reserve_directory(output, source)
    with show_progress("Fitting") as progress:
        study = validate(
            series,
            models,
            train_until=train_until,
            validate_until=validate_until,
            method=method,  # type: ignore[arg-type]
            jobs=jobs,
            progress=progress,
            **settings,
        )
    presenter = ValidationPresenter(study, resolved_thresholds, translate=translate_message)
    output_result(presenter, output.as_json, output_directory)


def run_sensitivity(
    source: SourceArguments,
    fitting: FitArguments,
    crossing: CrossingArguments,
    output: OutputArguments,
    jobs: Jobs,
    at: tuple[str, ...],
    over: float | None,
    changes: tuple[str, ...],
) -> None:
    """Run and output a sensitivity study."""
    series, models = inputs.read_series(source), inputs.select_models(fitting)
    settings = dict(inputs.build_settings(fitting, "adaptive")) | {"at": at, "over": over}
    settings["changes"] = inputs.parse_date_pairs(changes, series)
    keywords: dict[str, Any] = asdict(inputs.build_crossing_options(crossing)) | settings
    threshold = next(iter(inputs.resolve_thresholds(source, crossing.thresholds)), None)
    output_directory = reserve_directory(output, source)
    with show_progress("Fitting variants") as progress:
        study = sensitivity(
            series, models, threshold=threshold, level=crossing.level, jobs=jobs, progress=progress, **keywords
        )
    output_result(SensitivityPresenter(study, translate=translate_message), output.as_json, output_directory)


def run_cross_check(source: SourceArguments, fitting: FitArguments, output: OutputArguments, jobs: Jobs) -> None:
    """Cross-check the best model, and output the table."""
    series, models, settings = inputs.read_series(source), inputs.select_models(fitting), inputs.build_settings(fitting)
    output_directory = reserve_directory(output, source)
    with show_progress("Sampling"):
        best = compare(series, models, jobs=jobs, **settings).best
        presenter = CrossCheckPresenter(cross_check(best), best.name, series, translate=translate_message)
    output_result(presenter, output.as_json, output_directory)


def run_batch(
    source: SourceArguments,
    fitting: FitArguments,
    crossing: CrossingArguments,
    output: OutputArguments,
    jobs: Jobs,
    by: str,
) -> None:
    """Compare each series of a long table, and output one table."""
    groups, models, level = inputs.read_series_groups(source, by), inputs.select_models(fitting), crossing.level
    keywords: dict[str, Any] = asdict(inputs.build_crossing_options(crossing)) | dict(
        inputs.build_settings(fitting, "adaptive")
    )
    output_directory = reserve_directory(output, source)
    with show_progress("Comparing") as progress:
        frame = batch(
            groups, models, threshold=crossing.thresholds, level=level, jobs=jobs, progress=progress, **keywords
        )
    readable = {name: series for name, series in groups.items() if isinstance(series, Series)}
    presenter = BatchPresenter(frame, readable, by, level, translate=translate_message)
    output_result(presenter, output.as_json, output_directory)
