"""The command compare, for one series or one joint model."""

from dataclasses import replace

from trendodds._arguments import split_names
from trendodds._parallel import Jobs
from trendodds.cli import inputs
from trendodds.cli.console import print_message, show_progress
from trendodds.cli.flags import translate_message
from trendodds.cli.options import CrossingArguments, DetailArguments, FitArguments, OutputArguments, SourceArguments
from trendodds.cli.outputs import output_result, reserve_directory
from trendodds.cli.reproduction import format_current_command
from trendodds.comparison.run import run_comparison
from trendodds.comparison.scenarios import Scenarios
from trendodds.comparison.settings import ComparisonConfig
from trendodds.data.series import Series
from trendodds.forecast.crossing_spec import can_forecast
from trendodds.inference.fit import Fit
from trendodds.report.comparison import ComparisonPresenter
from trendodds.storage.report_options import ReportOptions


def run_compare(
    series: Series,
    source: SourceArguments,
    fitting: FitArguments,
    crossing: CrossingArguments,
    details: DetailArguments,
    output: OutputArguments,
    jobs: Jobs,
) -> None:
    """Fit the models, resuming from any checkpoints in the output directory, and output the comparison."""
    settings = inputs.build_settings(fitting, "adaptive" if series.member_names else "tuned")
    config = ComparisonConfig.from_settings(inputs.select_models(fitting), settings)
    crossing_options = inputs.build_crossing_options(crossing)
    thresholds = inputs.resolve_thresholds(source, crossing.thresholds)
    options = ReportOptions(
        level=crossing.level,
        at=details.at,
        over=details.over,
        changes=inputs.parse_date_pairs(details.changes, series),
        scores=tuple(split_names(details.scores)),
        lead=details.lead,
    )
    for when in options.at:
        series.parse_period(when)
    with show_progress("Fitting") as update_progress:
        candidates = config.bind_candidates(series).map_models(
            lambda model: replace(model, bounds=model.bounds.admit_thresholds(thresholds))
        )
        if details.scenarios:
            paths = inputs.read_scenarios(details.scenarios, candidates.models)
            scenarios = Scenarios.resolve(candidates.series, candidates.models, paths, thresholds, crossing_options)
            options, thresholds = replace(options, scenarios=scenarios), []
        elif not crossing.thresholds and not can_forecast(candidates.series, candidates.models):
            thresholds = []  # a default threshold must not cause an error
        specs = [crossing_options.resolve_spec(candidates.series, candidates.models, each) for each in thresholds]
        options = replace(options, specs=tuple(specs))
        output_directory, checkpoints, resumed_fits = None, None, []
        if output.out:
            from trendodds.storage.checkpoints import Checkpoints  # imports the netCDF libraries

            checkpoints = Checkpoints(output.out, config, candidates)
            run_id = repr([checkpoints.keys, candidates.weights, options, series])
            output_directory, resumed_fits = reserve_directory(output, source, run_id), checkpoints.load_fits()
        finished_count, model_count = len(resumed_fits), len(candidates.mixtures)
        if resumed_fits:
            print_message(f"Resuming an interrupted run: {finished_count} of {model_count} models are done.")

        def record_fit(fit: Fit) -> None:
            nonlocal finished_count
            finished_count += 1
            update_progress(finished_count, model_count)
            if checkpoints:
                checkpoints.save_fit(fit)

        result = run_comparison(config, candidates, jobs, specs=specs, finished_fits=resumed_fits, on_fit=record_fit)
        result.average.compute_crossings(specs)  # checkpoints hold no crossings
        for kind in [*options.scores, *(["lfo"] if details.weighting == "stacking" else [])]:
            result.scores(kind, lead=options.lead, jobs=jobs)
        if details.weighting:
            result = result.reweighted(details.weighting, lead=options.lead)
    options = replace(options, command=format_current_command())
    presenter = ComparisonPresenter(result, options, details.priors, translate=translate_message)
    output_result(presenter, output.as_json, output_directory, jobs)
    if checkpoints:
        checkpoints.delete_files()
