"""The command line that repeats the current run, for its report."""

import re
import shlex
from pathlib import Path

import click
from click.core import ParameterSource

# These do not affect the result, and some would reveal details of the user's machine.
OMITTED_FLAGS = {"--out", "--overwrite", "--json", "--jobs", "--scheduler", "--priors"}


def format_current_command() -> str:
    """Format the options that were given, with each absolute path reduced to its file name."""
    context = click.get_current_context()
    arguments, options = ["trendodds", str(context.info_name)], []
    for parameter in context.command.params:
        name, flag = str(parameter.name), parameter.opts[0]
        if context.get_parameter_source(name) is not ParameterSource.COMMANDLINE or flag in OMITTED_FLAGS:
            continue
        for value in context.params[name] if parameter.multiple else [context.params[name]]:
            if isinstance(parameter, click.Argument):
                arguments.append(_format_value(value))
            elif isinstance(value, bool):
                options.append(flag if value else parameter.secondary_opts[0])
            else:
                options += [flag, _format_value(value)]
    return shlex.join(arguments + options)


def _format_value(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    parts = re.split(r"([,=])", str(value))  # such as NAME=FILE, or the sources A,B
    return "".join(Path(part).name if _is_absolute_path(part) else part for part in parts)


def _is_absolute_path(text: str) -> bool:
    path = Path(text).expanduser() if text.startswith("~/") else Path(text)
    return path.is_absolute() and path.exists()
