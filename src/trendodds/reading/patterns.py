"""Regular expressions for column names.

A ``_NAME`` pattern matches a whole name, and a ``_WORD`` pattern is searched for in it. Unless noted, they apply to
normalized names, which are lower-case words.
"""

import re


def _compile_words(alternatives: str) -> re.Pattern[str]:
    """Compile a case-insensitive pattern that matches only whole words."""
    return re.compile(rf"(?<!\w)(?:{alternatives})(?!\w)", re.I)


TIME_COMPONENT_NAMES = {
    "year": re.compile(
        r"(calendar |water |hydrological |fiscal |age )?(years?|yrs?|yy(yy)?|wy|jahr|ann[ée]e|a[ñn]n?o|jaar|år)"
        r"( ad| ce| c e| nu| ending)?"
    ),
    "month": re.compile(r"months?( nu\w*)?|mon|mo|mn|mm|m|mn?th|monat|mois|m[eê]s|mese|maand|må?n[ae]d|seas|season"),
    "day": re.compile(r"day( nu\w*)?|dy|dd|da|d|tag|jour|d[ií]a|dag|day of month"),
    "day_of_year": re.compile(r"doy|yday|jday|day of year|julian day|day"),
    "quarter": re.compile(r"quarter|qtr"),
    "week": re.compile(r"week|wk"),
    "hour": re.compile(r"hours?|hr|hh"),
    "minute": re.compile(r"minutes?|min"),
    "second": re.compile(r"seconds?|sec|ss"),
}
TIME_WORD = _compile_words(
    r"t|times?|dates?|datum|datetime|timestamp|epoch|years?|yrs?|yy|yyyy\w*|jahr|ann[ée]e|a[ñn]n?o|jaar|fecha|zeit"
    r"|month|day|period|ds|decimal|dec ?(?:year|date|yr)|yearmonth|(?:age )?(?:ce|ad)"
)
# Excludes names that only contain a time word, such as "T max" and "rain per year".
TIME_NAME = re.compile(
    r"t|ds|period|age (ce|ad)|.*age (years?|yrs?) (ce|ad)|yyyy\w*|dec ?(year|date|yr)|year (fraction|negative) .*"
    r"|(?!.* (ago|per|of|since) )"
    r"((decimal|fractional|frac|dec|mid|start|end|obs|observation|sample|mess|calendar|excel|unix) )?"
    r"(times?|dates?|datum|datetime|timestamp|epoch|years?|yrs?|yearmonth|fecha|zeit|decimal)"
    r"( (decimal|date|time|years?|yrs?|month|frac\w*|excel|utc|ad|ce|period|start|end|ende"
    r"|begin\w*|mid|yyyy.*))*"
)
# Applies to the raw name. An origin before 1600 is excluded, because it may be in the Julian calendar.
ELAPSED_TIME = re.compile(
    r"(?P<unit>day|hour|minute|second)s since (?P<year>1[6-9]\d\d|2\d{3})-(?P<month>\d+)-(?P<day>\d+)"
    r"(?:[T ](?P<hour>\d+):(?P<minute>\d\d))?",
    re.I,
)
# A year that does not start in January, and is numbered by the calendar year in which it ends.
YEAR_ENDING_WORD = _compile_words(r"water|hydrological|fiscal|wy|ending")
# The date on which a row was edited or retrieved, which is not its observation time.
REVISION_WORD = _compile_words(r"(?:updat|revis|modifi|creat|publi[sc]|retriev|download|releas|access)\w*")
AGE_WORD = _compile_words(r"age|\w*bp|b2k|kyrs?|ka")
BEFORE_PRESENT_WORD = _compile_words(
    r"(?:cal|k?yrs?|ky|ka|cal ?k?yr|calka|k)?bp|b p|b\.p|b2k|kyrs?|ka|ma|myr|before (?:present|1950)"
)
_MONTH_PREFIXES = [
    *("jan", "feb|f[ée]v", "mar|mär|mrz", "apr|avr|abr", "may|mai|mei", "jun|juin"),
    *("jul|juil", "aug|ao[uû]|ago", "sep", "oct|okt", "nov", "dec|dez|déc|dic"),
]
SEASON_NAMES = ["djf", "jfm", "fma", "mam", "amj", "mjj", "jja", "jas", "aso", "son", "ond", "ndj"]

ERROR_WORD = _compile_words(
    r"unc\w*|[yv]?err|errors?|stderr|se|sem|\d?sigma|σ|ci\d*|confidence|±|dy|fehler|u (?:c|comb\w*|tot\w*)"
)
COMBINED_ERROR_WORD = _compile_words(r"total|comb\w*|overall|u c")
STANDARD_DEVIATION_WORD = _compile_words(r"\d?sd|std|stde?v|sdev|stddev|st dev|standard deviation|[12]s")
LOWER_LIMIT_WORD = _compile_words(
    r"(?:lower|lcl|lwr)\d*|low? ?\d+|(?:ci|conf) low?|low? (?:ci|conf)|2 5(?:th)?|p0?5|q0?5"
)
UPPER_LIMIT_WORD = _compile_words(
    r"(?:upper|ucl|upr)\d*|hi(?:gh)? ?\d+|(?:ci|conf) hi(?:gh)?|hi(?:gh)? (?:ci|conf)|97 5(?:th)?|p95|q95"
)
SERIES_LABEL_WORD = _compile_words(
    r"stations?|sta|stn|site|country|entity|location|city|region|series|variable|indicator"
)
METADATA_NAME = re.compile(
    r"n|nb|no|nr|num|n ?(days?|values?|obs)|days|number of .*|(.* )?(id|code|flags?|status|quality)"
    r"|(.* )?(site|station) n\w*|.* cd|qc.*|qn( .*)?|staid|souid|q (t[gnx]|rr|pp|ss|cc|hu|f[gx])|days of accumulation.*"
    r"|(is )?(valid|invalid|rejected|bad)"
    r"|row|unnamed \d+|scale|missing|lat|latitude|lon|long|longitude|altitude|elevation"
    r"|intake height|instrument|stations?|sta|stn|site|depth( .*)?"
)
DERIVED_WORD = _compile_words(
    r"trend|interpolated|de ?season\w*|seasonally|adjusted|fit|filled|(?<!no )smooth\w*|lowess"
    r"|running|moving|ago|since|(?:five|ten|twenty|\d+) (?:year|yr)"
)
VALUE_NAME = re.compile(r"((monthly|annual|obs|analysis) )?(value|average|mean|anomaly|anom)")
ANOMALY_WORD = _compile_words(r"ano|\w*anom\w*")
QUALITY_FLAG_NAME = re.compile(r"((qc|qa|obs|analysis|data|quality) ?)?(flags?|status|quality|validity)|q[ac]( code)?")
REJECTED_WORD = re.compile(r"reject(ed)?|bad|invalid|not valid|fail(ed)?|erroneous|discard(ed)?|excluded?")

# Applies to a raw cell in a header row.
UNIT_CELL = re.compile(
    r"[(\[].*[)\]]|pp[mbt]v?|[mck]?m|h?Pa|[CKF%‰]|°.*|deg.*|[kMG]?[gt]C?|knots?|\S+/\S+|10\^.*|.*\bBP",
    re.ASCII,
)


def normalize_name(name: str) -> str:
    """Convert a name to lower-case words that are separated by single spaces."""
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


def parse_month_name(name: str) -> int | None:
    """Return the number, from 1, of a month name, of a code such as M01, or of the middle month of a season (DJF)."""
    name = name.lower()
    if re.fullmatch(r"m(0[1-9]|1[012])", name):
        return int(name.removeprefix("m"))
    if name in SEASON_NAMES:
        return SEASON_NAMES.index(name) + 1
    for month, prefix in enumerate(_MONTH_PREFIXES, 1):
        if re.fullmatch(rf"(?:{prefix})\w{{0,6}}\.?", name):
            return month
    return None
