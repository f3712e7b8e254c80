"""Exceptions for invalid input.

A message writes a Python parameter in backticks, as `name` or `name=value`. The command line shows its flag instead.
"""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal

type ErrorCode = Literal[
    "invalid_value",  # an argument has the wrong type or range
    "unknown_name",
    "conflicting_arguments",
    "limit_exceeded",
    "invalid_model",
    "insufficient_data",
    "unsuitable_data",  # the model or the request does not apply to this series
    "unreadable_file",
    "malformed_table",
    "ambiguous_table",
    "download_failed",
    "corrupt_result",
    "unsupported_format",
    "missing_user_code",
    "model_mismatch",
    "file_locked",
    "output_conflict",
    "write_failed",
]

PARAMETER_REFERENCE = re.compile(r"`(?P<name>[a-z_]+)(?:=(?P<value>[^`]+))?`")


class InputError(ValueError):
    """An argument or a file cannot be used.

    Parameters
    ----------
    message : str
        The cause and the remedy.
    code : str, default "invalid_value"
        Stable identifier of the kind of error.

    Attributes
    ----------
    parameter : str or None
        The first Python parameter that the message names.
    """

    def __init__(self, message: str, code: ErrorCode = "invalid_value") -> None:
        super().__init__(message)
        self.code = code
        reference = PARAMETER_REFERENCE.search(str(message))
        self.parameter = reference["name"] if reference else None


class MissingUserCodeError(InputError):
    """An operation needs a user-defined term, whose code a saved result does not contain."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "missing_user_code")


def make_unknown_name_error(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """Build the error for a name that is not among `choices`, with the closest match as a suggestion."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(str(name).lower(), by_lowercase, n=1, cutoff=0.5)
    suggestion = f" Did you mean '{by_lowercase[matches[0]]}'?" if matches else ""
    listing = ", ".join(by_lowercase.values()) or "none"
    return InputError(f"Unknown {kind} '{name}'.{suggestion} The choices are: {listing}.", "unknown_name")
