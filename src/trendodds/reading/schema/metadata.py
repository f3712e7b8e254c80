"""Detection of the unit and the baseline in column names and comments."""

import html
import re
from typing import NamedTuple

from trendodds.reading.patterns import ANOMALY_WORD
from trendodds.reading.table import Table


class _ExtractionRule(NamedTuple):
    """A pattern for comments and the result that it implies. By default, the result is its captured groups."""

    pattern: str
    result: str | None = None


_UNIT_RULES = [
    _ExtractionRule(r"abbreviated as (pp[mbt])|\((pp[mbt])\)|equivalent to (pp[mbt])"),
    _ExtractionRule(r"in 0?\.01 degrees C", "0.01 °C"),
    _ExtractionRule(r"(?:in|units:)(?: degrees)? Celsius|Land-Ocean: Global Means", "°C"),
    _ExtractionRule(r"^\W*units?\s*[:=] *+((?![^\n]*(?:--|   ))[^,;\t\n]{1,30})"),
]
_BASELINE_RULES = [
    _ExtractionRule(
        r"(?:relative to|base ?(?:line|period)|reference (?:period|for)|respect to|w\.?r\.?t|against)"
        r"\D{0,30}(\d{4}) ?(?:-|–|to)\D{0,10}(\d{4})"
    ),
    _ExtractionRule(r"Land-Ocean: Global Means", "1951-1980"),  # GISTEMP
    _ExtractionRule(r"Anomaly \(deg C\)\W+Lower confidence limit \(2\.5%\)", "1961-1990"),  # HadCRUT5
]


def detect_unit(table: Table, column: int, *, is_primary_column: bool) -> str:
    """Return the unit of a column, or "". A unit that is stated for the whole file applies to the primary column."""
    unit = table.split_name(column).unit or _find_scaled_unit(table.names[column], table.comment_text)
    if not unit and (row := re.search(r"^\W*units?\s*:(.*)", table.comment_text, re.I | re.M)):
        cells = re.split(r"[\s,;]+", row[1].strip())
        if len(cells) > 2 and len(table.columns) - len(cells) in (0, 1):  # the label may stand in the first column
            return ["", *cells][column - len(table.columns)].strip("-")
    if not unit and is_primary_column:
        return _apply_rules(_UNIT_RULES, table.comment_text)
    return unit


def detect_baseline(table: Table, column: int) -> str:
    """Return the stated reference period of a column, or "" if there is none or it applies to another column."""
    is_anomaly = [bool(ANOMALY_WORD.search(name)) for name in table.normalized_names]
    if any(is_anomaly) and not is_anomaly[column]:
        return ""
    return _apply_rules(_BASELINE_RULES, f"{table.comment_text}\n{','.join(table.names)}")


def _apply_rules(rules: list[_ExtractionRule], text: str) -> str:
    """Return the result of the first rule that matches, or ""."""
    for rule in rules:
        if match := re.search(rule.pattern, text, re.I | re.M):
            return rule.result or "-".join(filter(None, match.groups())).strip()
    return ""


def _find_scaled_unit(name: str, comment_text: str) -> str:
    """Return the unit in a comment such as "TG = temperature in 0.1 °C" about the column `name`, or ""."""
    pattern = rf"\b{re.escape(name)} *[:=][^:=]{{0,250}}?\bin (?P<unit>0\.0*1 (?:degrees )?[^\s),]+)"
    if name and (match := re.search(pattern, comment_text)):
        return html.unescape(match["unit"]).rstrip(";.")
    return ""
