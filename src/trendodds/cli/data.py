"""The commands inspect and data."""

from trendodds.cli import inputs
from trendodds.cli.flags import translate_message
from trendodds.cli.options import OutputArguments, SourceArguments
from trendodds.cli.outputs import output_result, reserve_directory
from trendodds.errors import InputError
from trendodds.reading import DATASETS, load, update
from trendodds.report.series import DatasetsPresenter, SeriesPresenter
from trendodds.report.terminal import sanitize_text


def run_inspect(source: SourceArguments, output: OutputArguments) -> None:
    """Output a series as it was read."""
    presenter = SeriesPresenter(inputs.read_series(source), translate=translate_message)
    output_result(presenter, output.as_json, reserve_directory(output, source))


def list_datasets(as_json: bool) -> None:
    """Print the bundled datasets."""
    output_result(DatasetsPresenter({name: load(name) for name in DATASETS}, translate=translate_message), as_json)


def update_datasets(name: str | None, url: str | None) -> None:
    """Update one dataset or all, and raise one error for all that fail."""
    failures = []
    for dataset_name in [name] if name else DATASETS:
        try:
            print(sanitize_text(translate_message(update(dataset_name, url).describe())), flush=True)
        except InputError as error:
            failures.append(error)
    if failures:
        raise InputError("\n".join(map(str, failures)), failures[0].code)
