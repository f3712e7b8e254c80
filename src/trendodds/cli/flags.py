"""Translation of the Python parameters in library messages to command-line flags."""

import re
import shlex
from functools import cache

import click

from trendodds.errors import PARAMETER_REFERENCE, InputError

# The library puts a user's text in single quotes. Backticks there, or inside a word such as a file name, are kept.
QUOTED_TEXT_OR_REFERENCE = re.compile(rf"(?<!\w)(?:'[^'\n]*'|{PARAMETER_REFERENCE.pattern})(?!\w)")
STUDY_ERROR_CODES = ("missing_user_code", "model_mismatch")  # in these, `models` is the code that --study supplies


def translate_message(message: str | InputError, root: click.Command | None = None) -> str:
    """Replace parameter references by the flags of `root`, which is the running program by default."""
    options = _index_options(root or click.get_current_context().find_root().command)
    if isinstance(message, InputError) and message.code in STUDY_ERROR_CODES:
        options = options | {"models": options["study"]}

    def translate_match(match: re.Match[str]) -> str:
        if match["name"] is None:
            return match[0]
        if match["name"] not in options:
            return match[0].strip("`")
        return _format_option(options[match["name"]], match["value"])

    return QUOTED_TEXT_OR_REFERENCE.sub(translate_match, str(message))


@cache
def _index_options(command: click.Command) -> dict[str, click.Option]:
    """Index the options of a command and its subcommands, by their Python names and by their flags in snake case."""
    options: dict[str, click.Option] = {}
    for option in command.params:
        if isinstance(option, click.Option):
            options.setdefault(option.opts[0].removeprefix("--").replace("-", "_"), option)
            options[str(option.name)] = option
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            options = _index_options(subcommand) | options
    return options


def _format_option(option: click.Option, python_value: str | None) -> str:
    flag = option.opts[0]
    if python_value is None or option.is_flag:
        return flag
    value = python_value.removeprefix('"').removesuffix('"')
    separator = "=" if value.startswith("-") else " "
    return f"{flag}{separator}{shlex.quote(value)}"
