"""The command report."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import click
from click.core import ParameterSource

from trendodds._arguments import split_names
from trendodds.cli import inputs
from trendodds.cli.console import print_message, show_progress
from trendodds.cli.flags import translate_message
from trendodds.cli.options import CrossingArguments, DetailArguments, OutputArguments
from trendodds.cli.outputs import output_result, reserve_directory
from trendodds.comparison.scenarios import Scenarios
from trendodds.data.series import Series
from trendodds.errors import MissingUserCodeError
from trendodds.forecast.crossing_spec import CrossingOptions, CrossingSpec
from trendodds.model.model import Model
from trendodds.report.comparison import ComparisonPresenter
from trendodds.storage.report_options import ReportOptions
from trendodds.storage.results import SavedResult, load_result


def run_report(
    path: Path,
    study: Path | None,
    covariates: tuple[str, ...],
    crossing: CrossingArguments,
    details: DetailArguments,
    output: OutputArguments,
) -> None:
    """Output a saved comparison. Every option that is not given keeps its saved value."""
    crossing_options = inputs.build_crossing_options(crossing)
    with show_progress("Forecasting"):
        saved = load_result(path, inputs.load_study_models(study) if study else None)
        if covariates:
            saved = saved._replace(comparison=saved.comparison.with_covariates(inputs.read_covariates(covariates)))
        lead = saved.report_options.lead if details.lead is None else details.lead
        if details.weighting:
            saved = saved._replace(comparison=saved.comparison.reweighted(details.weighting, lead=lead))
        scenarios = _resolve_scenarios(saved, details.scenarios, crossing.thresholds, crossing_options)
        has_level = click.get_current_context().get_parameter_source("level") is not ParameterSource.DEFAULT
        options = ReportOptions(
            ()
            if scenarios
            else _resolve_specs(
                saved.report_options.specs,
                saved.comparison.series,
                saved.comparison.models,
                crossing.thresholds,
                crossing_options,
                has_new_paths=bool(covariates),
            ),
            crossing.level if has_level else saved.report_options.level,
            details.at or saved.report_options.at,
            saved.report_options.over if details.over is None else details.over,
            inputs.parse_date_pairs(details.changes, saved.comparison.series) or saved.report_options.changes,
            scenarios,
            tuple(split_names(details.scores)) or saved.report_options.scores,
            lead,
            saved.report_options.command,
        )
        output_directory = reserve_directory(output)
        saved.comparison.average.compute_crossings(options.specs)
        try:
            for start, end in options.changes:
                saved.comparison.change(start, end)
        except MissingUserCodeError:
            if details.changes:
                raise
            options = replace(options, changes=())
            print_message("The changes need your own code. Supply it with --study.")
        presenter = ComparisonPresenter(saved.comparison, options, details.priors, translate=translate_message)
        for when, outcome in presenter.quantities_by_date.items():
            if isinstance(outcome, MissingUserCodeError):
                if when not in saved.report_options.at:
                    raise outcome
                print_message(f"The estimates at {when} need your own code. Supply it with --study.")
    output_result(presenter, output.as_json, output_directory)


def _resolve_scenarios(
    saved: SavedResult, files: tuple[Path, ...], thresholds: tuple[float, ...], requested: CrossingOptions
) -> Scenarios | None:
    """Return the scenarios of the files or else the saved ones, with the saved or the requested crossings."""
    series, models, previous = saved.comparison.series, saved.comparison.models, saved.report_options.scenarios
    scenarios = previous
    if files:
        scenarios = Scenarios.resolve(series, models, inputs.read_scenarios(files, models), [], requested)
    if scenarios is None:
        return None
    models = [model.with_paths(condition.paths) for condition in scenarios.conditions.values() for model in models]
    saved_specs = previous.specs if previous else saved.report_options.specs
    return replace(
        scenarios, specs=_resolve_specs(saved_specs, series, models, thresholds, requested, has_new_paths=bool(files))
    )


def _resolve_specs(
    saved_specs: Sequence[CrossingSpec],
    series: Series,
    models: Sequence[Model],
    thresholds: tuple[float, ...],
    requested: CrossingOptions,
    *,
    has_new_paths: bool,
) -> tuple[CrossingSpec, ...]:
    """Apply the requested options to the saved crossings. A new threshold copies the latest, except its direction."""
    changes = {name: value for name, value in asdict(requested).items() if value is not None}
    if requested.definition or requested.window:
        changes |= {"definition": requested.definition, "window": requested.window}  # each implies the other's default
    if has_new_paths:
        changes["horizon"] = requested.horizon  # the saved one may be that of other paths

    def resolve_spec(threshold: float, template: CrossingSpec | None) -> CrossingSpec:
        options = CrossingOptions()
        if template:
            direction = template.direction if template.threshold == threshold else None
            options = CrossingOptions(template.definition, direction, template.horizon, template.window)
        return replace(options, **changes).resolve_spec(series, models, threshold)

    if thresholds:
        latest = next(iter(saved_specs), None)
        by_threshold = {spec.threshold: spec for spec in reversed(saved_specs)}
        specs = [resolve_spec(threshold, by_threshold.get(threshold, latest)) for threshold in thresholds]
    else:
        specs = [resolve_spec(spec.threshold, spec) for spec in saved_specs]
    return tuple(dict.fromkeys(specs))
