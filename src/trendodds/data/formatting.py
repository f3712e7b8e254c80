"""Wording that all messages and reports share."""

import re
from collections.abc import Iterable

MIN_PRINTED_PROBABILITY = 0.005  # a smaller one is printed as "under 1%"


def format_probability(probability: float) -> str:
    """Format as a percentage other than 0% and 100%, which a finite sample cannot establish."""
    if probability < MIN_PRINTED_PROBABILITY:
        return "under 1%"
    if probability > 1 - MIN_PRINTED_PROBABILITY:
        return "over 99%"
    return f"{probability:.0%}"


def format_count(count: int, noun: str) -> str:
    """Format a count with its noun, in the regular plural unless the count is 1."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def join_words(words: Iterable[str]) -> str:
    """Join as "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def replace_control_characters(text: str, replacement: str) -> str:
    """Replace every control character, line breaks included."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", replacement, text)
