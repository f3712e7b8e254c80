"""The `trendodds` command."""

import io
import sys

from trendodds.cli.commands import command_group
from trendodds.cli.console import print_message
from trendodds.cli.flags import translate_message
from trendodds.errors import InputError


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit. Invalid input gives one message and the status 2."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        command_group(arguments, prog_name="trendodds")
    except InputError as error:
        print_message(f"Error: {translate_message(error, command_group)}")
        sys.exit(2)
