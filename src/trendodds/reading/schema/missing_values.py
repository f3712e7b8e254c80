"""Detection of sentinels, which are numbers such as -999 that denote a missing value."""

import re

import numpy as np

from trendodds._typing import BoolArray, FloatArray
from trendodds.data.formatting import format_count

_REPEATED_NINES = [float("9" * digits + "." + "9" * decimals) for digits in range(1, 9) for decimals in range(5)]
_FILL_VALUES = [1e20, 1e30, 1e32, 1e33, 1e34, 1e35, 1e36, 9.96921e36, 9.969209968386869e36, 9.99e33, 9.99e8]
_COMMON_SENTINELS = np.outer([-1, 1], [*_REPEATED_NINES, 888.8, 6999, 7777, 8888, 32767, 32768, *_FILL_VALUES]).ravel()


def find_sentinels(values: FloatArray, comment_text: str) -> BoolArray:
    """Return the mask of sentinels that the comments declare, and of common ones that are outliers."""
    sentinels = [sentinel for sentinel in _find_declared_sentinels(comment_text) if (values == sentinel).any()]
    minimum, maximum = np.fmin.reduce(values), np.fmax.reduce(values)
    is_candidate = np.isin(values, _COMMON_SENTINELS[(minimum <= _COMMON_SENTINELS) & (maximum >= _COMMON_SENTINELS)])
    if is_candidate.any():
        other_values = values[~is_candidate & np.isfinite(values) & ~np.isin(values, sentinels)]
        for candidate, count in zip(*np.unique(values[is_candidate], return_counts=True), strict=True):
            if _is_outlying_sentinel(candidate, count, other_values):
                sentinels.append(candidate)
    if (values == -1).sum() > 2 and _is_minus_one_sentinel(values[~np.isin(values, sentinels)]):
        sentinels.append(-1.0)
    return np.isin(values, sentinels)


def find_gap_markers(values: FloatArray) -> BoolArray:
    """Return the mask of 0 and -1 in a positive series that could not reach zero in ten of its typical steps."""
    is_marker = (values == 0) | (values == -1)
    other_values = values[np.isfinite(values) & ~is_marker]
    if not is_marker.any() or len(other_values) < max(10, 3 * is_marker.sum()) or not np.ptp(other_values):
        return np.zeros(len(values), dtype=bool)
    steps = abs(np.diff(other_values))
    # Rare events among mostly equal values are not gaps, so a step is at least the resolution of the values.
    return is_marker & (other_values.min() > 10 * max(np.median(steps), steps[steps > 0].min()))


def describe_suspected_sentinels(values: FloatArray) -> str:
    """Return a note on a single distinct negative value, or on zeros far below all other values; otherwise ""."""
    suspects = values[values < 0] if (values < 0).any() else values[values == 0]
    if not 0 < len(suspects) < len(values) or suspects.min() != suspects.max():
        return ""
    suspect = suspects[0]
    is_minus_one_among_fractions = suspect == -1 and (values % 1 > 0).mean() > 0.8
    if len(suspects) < 3 and not is_minus_one_among_fractions:
        return ""
    if suspect == 0:
        positive_values = values[values > 0]
        are_counts = not (positive_values % 1).any()
        if are_counts or positive_values.min() < 0.2 * positive_values.max():
            return ""
    count = format_count(len(suspects), "value")
    return f"Kept {count} of {suspect:g}; if that denotes a missing value, add `missing={suspect:g}`."


def _find_declared_sentinels(comment_text: str) -> list[float]:
    """Return the numbers that the comments declare as missing values."""
    relevant_lines = re.findall(r"(?im)^.*(?:missing|fill_?value|no ?data|fehlwert).*$", comment_text)
    nines_pattern = r"(?<![\w.-])(?:-9[9.]*9|9{3,}(?:\.9+)?)0*(?:\.0+)?(?![\w-]|\.\d)"
    numerals = [
        *re.findall(nines_pattern, "\n".join(relevant_lines)),
        *re.findall(r"(?m)^\s*(-9+\.?9*0*)\s*$", comment_text),  # alone on a line
        *re.findall(r"(?i)(?:missing(?:[ _]values?)?|fill_?value)\s*[:=]\s*(-\d+(?:\.\d+)?)", comment_text),
        *re.findall(r"(?i)missing[^:=\n]{0,30}\b(?:flag|code|marker)\s*[:=]\s*(-?\d+(?:\.\d+)?)", comment_text),
    ]
    return [float(numeral) for numeral in numerals if numeral.count(".") < 2]


def _is_minus_one_sentinel(values: FloatArray) -> bool:
    """Return whether -1 is the only negative value of a continuous quantity."""
    other_values = values[np.isfinite(values) & (values != -1)]
    return bool(len(other_values) > 10 and other_values.min() >= 0 and (other_values % 0.5 > 0).mean() > 0.5)


def _is_outlying_sentinel(candidate: float, count: int, other_values: FloatArray) -> bool:
    """Return whether a common sentinel that occurs `count` times is too far from the other values to be data."""
    if len(other_values) < 2:
        return candidate <= -99
    is_repeated, is_large_sample = count > 1, len(other_values) > 10
    if count > 2 and is_large_sample:  # one mistyped sentinel must not make the others look like data
        other_values = np.delete(other_values, abs(other_values - candidate).argmin())
    minimum, maximum = other_values.min(), other_values.max()
    distance, value_range = max(minimum - candidate, candidate - maximum), maximum - minimum
    nine_count = f"{candidate:.12g}".count("9")
    if abs(candidate) in _FILL_VALUES:
        return bool(distance > 1000 * value_range and abs(candidate) > 1000 * max(-minimum, maximum))
    if nine_count == 1 or 0 < candidate < 99:  # 9, 9.9 and -9 are common as data
        return bool(candidate == -9 and is_repeated and minimum >= 0 and is_large_sample)
    if candidate > 0:
        return bool(distance > 3 * value_range and (is_repeated or (nine_count > 2 and len(other_values) > 4)))
    if minimum >= 0 and (nine_count > 2 or is_large_sample):  # the only negative value of a non-negative quantity
        return True
    if not is_large_sample:
        min_distance = 3 * value_range
    elif is_repeated:
        min_distance = 0.25 * value_range
    else:
        min_distance = value_range
    return bool(distance > min_distance and distance > 0.01 * abs(candidate))
