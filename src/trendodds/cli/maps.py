"""The command compare, for a grid."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from trendodds import __version__
from trendodds._parallel import Jobs
from trendodds.cli import inputs
from trendodds.cli.console import print_message, show_progress
from trendodds.cli.flags import translate_message
from trendodds.cli.options import CrossingArguments, FitArguments, OutputArguments, SourceArguments
from trendodds.cli.outputs import output_result, reserve_directory
from trendodds.data.series import Series
from trendodds.reading import read
from trendodds.reading.netcdf.grid import Grid
from trendodds.report.maps import MapsPresenter
from trendodds.storage.checkpoints import CHECKPOINT_DIRECTORY, KEY_LENGTH
from trendodds.storage.journal import Journal
from trendodds.studies.batch import build_request
from trendodds.studies.maps import compare_grid


def run_maps(
    grid: Grid,
    source: SourceArguments,
    fitting: FitArguments,
    crossing: CrossingArguments,
    output: OutputArguments,
    jobs: Jobs,
) -> None:
    """Compare the models in every cell, resuming from any journal in the output directory, and output the maps."""
    assert output.out
    models, options = inputs.select_models(fitting), inputs.build_crossing_options(crossing)
    request = build_request(
        models, inputs.build_settings(fitting, "adaptive"), crossing.thresholds, options, crossing.level
    )
    settings = [__version__, source, replace(fitting, jobs=None, scheduler=None), crossing]
    files = [*filter(None, [fitting.study]), *(Path(text.partition("=")[2]) for text in fitting.covariates)]
    run_id = sha256(repr([settings, [path.read_bytes() for path in files if path.is_file()]]).encode()).hexdigest()
    output_directory = reserve_directory(output, source)
    journal = Journal(output.out / CHECKPOINT_DIRECTORY / f"{run_id[:KEY_LENGTH]}.jsonl")
    if journal:
        print_message(f"Resuming an interrupted run: {len(journal):,} cells are done.")

    def prepare_series(series: Series) -> Series:
        return read(series, baseline=source.baseline, unit=source.unit).between(source.start, source.end)

    with show_progress("Comparing") as progress:
        request = replace(request, is_for_map=True)
        maps = compare_grid(grid, request, jobs, progress, prepare_series=prepare_series, journal=journal)
    output_result(MapsPresenter(maps, translate=translate_message), output.as_json, output_directory)
    journal.delete_file()
