"""Messages and progress, on standard error. Standard output holds only results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout


def print_message(text: str) -> None:
    """Print to standard error."""
    from trendodds.report.terminal import sanitize_text

    print(sanitize_text(text), file=sys.stderr)


@contextmanager
def show_progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar if standard error is a terminal, and redirect the output of user code to it."""
    from numba.core import event
    from rich.console import Console
    from rich.progress import Progress

    class CompilationListener(event.Listener):  # type: ignore[misc]
        has_printed = False

        def on_start(self, _: object) -> None:
            if not self.has_printed:
                print_message("Compiling for this machine. This takes some seconds, and is done only once.")
            self.has_printed = True

        def on_end(self, _: object) -> None:
            pass

    progress = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = progress.add_task(description, total=None)
    with (
        redirect_stdout(sys.stderr),
        event.install_listener("numba:compile", CompilationListener()),
        progress if sys.stderr.isatty() else nullcontext(),
    ):
        yield lambda finished_count, total_count: progress.update(task, completed=finished_count, total=total_count)
