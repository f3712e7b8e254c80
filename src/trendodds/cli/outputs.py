"""Printing and writing of results."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

from trendodds._parallel import Jobs
from trendodds.cli.console import print_message
from trendodds.cli.options import OutputArguments, SourceArguments
from trendodds.report.presenter import Presenter, dump_json
from trendodds.report.terminal import print_document
from trendodds.storage.output_directory import REPORT_FILE, OutputDirectory


def reserve_directory(
    output: OutputArguments, source: SourceArguments | None = None, run_id: str | None = None
) -> OutputDirectory | None:
    """Check and reserve the directory of --out, if there is one, before the computation."""
    if output.out is None:
        return None
    input_paths = []
    if source:
        for location in {source.location, *source.location.split(",")}:  # --joint takes several
            input_paths.append(Path("/dev/stdin" if location == "-" else location).expanduser())
    return OutputDirectory(output.out, run_id, overwrite=output.overwrite, input_paths=input_paths)


def output_result(
    presenter: Presenter, as_json: bool, output_directory: OutputDirectory | None = None, jobs: Jobs = 1
) -> None:
    """Print the result before writing any file, so that a failed write does not lose it."""
    stdout = sys.stdout
    with redirect_stdout(sys.stderr):  # presenters may call user code that prints
        if as_json:
            print(dump_json(presenter.build_summary()), file=stdout, flush=True)
        else:
            print_document(presenter.build_document(), stdout)
        if output_directory:
            from trendodds.report.write import write_output  # imports Matplotlib and Jinja

            write_output(presenter, output_directory, jobs if isinstance(jobs, int) else 1)
            print_message(f"Wrote {output_directory.path / REPORT_FILE}, with its figures and tables beside it.")
