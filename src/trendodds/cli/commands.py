"""The declarations of the commands.

Each imports its implementation when it runs, so that `--help` loads no numerical library and the workers start first.
"""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import click

from trendodds import __version__
from trendodds.cli import options
from trendodds.cli.options import CrossingArguments, DetailArguments, FitArguments, OutputArguments, SourceArguments
from trendodds.cli.workers import start_jobs


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__)
def command_group() -> None:
    """Compare trend models by their evidence, and forecast when a series crosses a threshold.

    Start with `trendodds compare`, which asks when CO2 at Mauna Loa reaches 450 ppm.
    """


@command_group.command()
@options.add_crossing_options
@options.add_fit_options
@options.add_source_options
@options.add_detail_options
@options.add_output_options
@click.option("--by", metavar="COL", help="Compare each series of a long table, and give one table of results.")
@click.option("--joint", is_flag=True, help="Fit the series of --by, or several sources A,B,..., in one model.")
def compare(
    source: SourceArguments,
    fitting: FitArguments,
    crossing: CrossingArguments,
    details: DetailArguments,
    output: OutputArguments,
    by: str | None,
    joint: bool,
) -> None:
    """Weigh curves by their evidence, and date the crossing of a threshold.

    SOURCE is a file, - for standard input, or a bundled dataset: mauna_loa (the default), barrow, south_pole
    or global_temperature. With --out, a netCDF grid gives maps. The lists of models, noises and harmonics are crossed.
    """
    if by and not joint:
        details.check_none_requested()
    if details.over is not None and not details.at:
        raise click.UsageError("--over is an interval around a date. Give that date with --at.")
    with start_jobs(fitting) as jobs:
        if by and not joint:
            from trendodds.cli.studies import run_batch

            run_batch(source, fitting, crossing, output, jobs, by)
        else:
            from trendodds.cli.compare import run_compare
            from trendodds.cli.inputs import open_source_grid, read_joint_series, read_series

            with open_source_grid(source) if output.out and not joint else nullcontext() as grid:
                if grid:
                    from trendodds.cli.maps import run_maps

                    details.check_none_requested()
                    run_maps(grid, source, fitting, crossing, output, jobs)
                    return
            series = read_joint_series(source, by) if joint else read_series(source)
            run_compare(series, source, fitting, crossing, details, output, jobs)


@command_group.command()
@click.argument("saved_path", metavar="DIR", type=click.Path(path_type=Path))
@options.add_crossing_options
@options.add_study_option
@options.add_covariate_option
@options.add_detail_options
@options.add_output_options
def report(
    saved_path: Path,
    study: Path | None,
    covariates: tuple[str, ...],
    crossing: CrossingArguments,
    details: DetailArguments,
    output: OutputArguments,
) -> None:
    """Open a result that `compare --out` saved, without refitting.

    It reports the saved crossings, or new ones. No code is run unless --study supplies it.
    """
    from trendodds.cli.report import run_report

    run_report(saved_path, study, covariates, crossing, details, output)


@command_group.command()
@click.option("--origins", metavar="FIRST:LAST:STEP", help="Or a list. [default: about 20, after the first 30%]")
@click.option("--rises", metavar="A,B,...", help="Changes to date; a fall is negative. [default: scaled to the series]")
@click.option("--definition", metavar="NAME", help="Of the crossings, as in compare. [default: annual-mean]")
@click.option("--window", type=float, metavar="YEARS", help="Of running-mean. [default: 20]")
@click.option("--over", type=float, metavar="YEARS", help="Also score the growth and acceleration over this interval.")
@options.add_level_option
@options.add_fit_options
@options.add_source_options
@options.add_output_options
def backtest(
    source: SourceArguments,
    fitting: FitArguments,
    output: OutputArguments,
    origins: str | None,
    rises: str | None,
    definition: str | None,
    window: float | None,
    over: float | None,
    level: float,
) -> None:
    """Forecast from past origins, and score against the later observations."""
    with start_jobs(fitting) as jobs:
        from trendodds.cli.studies import run_backtest

        run_backtest(
            source, fitting, output, jobs, origins, rises, level=level, definition=definition, window=window, over=over
        )


@command_group.command()
@click.option("--train-until", metavar="DATE", help="[default: 60% of the way through the series]")
@click.option("--validate-until", metavar="DATE", help="[default: half of the rest]")
@click.option("--method", default="least-squares", show_default=True, help="least-squares or bayes.")
@options.add_threshold_option
@options.add_fit_options
@options.add_source_options
@options.add_output_options
def validate(
    source: SourceArguments,
    fitting: FitArguments,
    output: OutputArguments,
    train_until: str | None,
    validate_until: str | None,
    method: str,
    thresholds: tuple[float, ...],
) -> None:
    """Choose a model on held-out years, then test it once.

    By default, least squares tries the polynomials of degree 1 to 4 with one harmonic.
    """
    if method != "bayes":
        fitting = replace(fitting, jobs=1)  # least squares finishes before a worker could start
    with start_jobs(fitting) as jobs:
        from trendodds.cli.studies import run_validate

        run_validate(source, fitting, output, jobs, train_until, validate_until, method, thresholds)


@command_group.command()
@options.add_crossing_options
@options.add_fit_options
@options.add_source_options
@options.add_at_option
@options.add_over_option
@options.add_change_option
@options.add_output_options
def sensitivity(
    source: SourceArguments,
    fitting: FitArguments,
    crossing: CrossingArguments,
    output: OutputArguments,
    at: tuple[str, ...],
    over: float | None,
    changes: tuple[str, ...],
) -> None:
    """Show how the result depends on the priors, the noise, the models and the data range."""
    if len(crossing.thresholds) > 1:
        raise click.UsageError("sensitivity takes one threshold. Give --threshold once.")
    with start_jobs(fitting) as jobs:
        from trendodds.cli.studies import run_sensitivity

        run_sensitivity(source, fitting, crossing, output, jobs, at, over, changes)


@command_group.command()
@options.add_fit_options
@options.add_source_options
@options.add_output_options
def crosscheck(source: SourceArguments, fitting: FitArguments, output: OutputArguments) -> None:
    """Check the best model's posterior against emcee, an independent sampler."""
    with start_jobs(fitting) as jobs:
        from trendodds.cli.studies import run_cross_check

        run_cross_check(source, fitting, output, jobs)


@command_group.command()
@options.add_source_options
@options.add_output_options
def inspect(source: SourceArguments, output: OutputArguments) -> None:
    """Show how a file is read, without fitting."""
    from trendodds.cli.data import run_inspect

    run_inspect(source, output)


@command_group.group("data")
def data_commands() -> None:
    """List or update the bundled datasets."""


@data_commands.command("list")
@options.add_json_option
def list_command(as_json: bool) -> None:
    """List the bundled datasets, with their vintage and credit."""
    from trendodds.cli.data import list_datasets

    list_datasets(as_json)


@data_commands.command()
@click.argument("name", required=False)
@click.option("--url", help="Download NAME from here, not from its publisher.")
def update(name: str | None, url: str | None) -> None:
    """Download the publisher's current file of one dataset, or of all, into your cache."""
    if url and not name:
        raise click.UsageError("--url is the address of one dataset. Give its NAME too.")
    from trendodds.cli.data import update_datasets

    update_datasets(name, url)


@command_group.command()
@click.argument("directory", default="trendodds-examples", type=click.Path(file_okay=False, path_type=Path))
def examples(directory: Path) -> None:
    """Copy the notebooks and study files into DIRECTORY. Existing files are not replaced."""
    from trendodds.cli.examples import copy_examples

    copy_examples(directory)
