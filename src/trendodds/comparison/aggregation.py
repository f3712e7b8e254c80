"""Aggregation of a dense series into bin means before fitting.

On daily data the AR(1) term fits the day-to-day variation, the random walk doubles to cover the slower variation,
and every forecast is too wide. Bin means avoid that, lose nothing of a smooth trend, and are much faster.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from trendodds._arguments import make_value_error
from trendodds.data.calendar import count_days_in_year
from trendodds.data.sampling import is_sub_annual
from trendodds.data.series import Series
from trendodds.errors import make_unknown_name_error
from trendodds.model.model import Model

BIN_WIDTHS = {"day": 1 / 365, "week": 1 / 52, "month": 1 / 12, "year": 1.0}
MAX_UNAGGREGATED_ROWS = 5000
MIN_DAY_COUNT = 13.5  # fewer daily means would be too few for the default models


def aggregate_series(series: Series, models: Sequence[Model], average: str | float) -> Series:
    """Apply the setting `average`: "auto", "none", the name of a period, or a bin width."""
    width = _select_bin_width(series, models) if str(average) == "auto" else _parse_bin_width(series, average)
    if width is None:
        return series
    _, counts = series.find_bins(width)
    return series.aggregate(width) if counts.max() > 1 else series


def describe_aggregation(series: Series) -> str | None:
    """Describe the aggregation of a series, if it has any."""
    if series.original is None or series.width is None:
        return None
    period_names = {width: name for name, width in BIN_WIDTHS.items() if series.calendar}
    period = period_names.get(series.width, f"bin of width {series.width:.3g}")
    return f"Fitted as {len(series):,} means, one for each {period}; the evidences are those of the means (`average`)."


def _select_bin_width(series: Series, models: Sequence[Model]) -> float | None:
    if series.original:
        return None
    if series.calendar and series.span > 5 and series.step < 0.6 * BIN_WIDTHS["week"]:
        width = BIN_WIDTHS["week"]
    elif series.calendar and series.span > MIN_DAY_COUNT * BIN_WIDTHS["day"] and _has_diurnal_cycle(series):
        width = BIN_WIDTHS["day"]
    elif len(series) > MAX_UNAGGREGATED_ROWS:
        max_width = BIN_WIDTHS["month"] if is_sub_annual(series) else series.span
        width = min(2 * series.span / MAX_UNAGGREGATED_ROWS, max_width)
    else:
        return None
    distorts_a_curve = any(width > curve.max_bin_width for model in models for curve in model.curves)
    return None if distorts_a_curve or width < 1.5 * series.step else width


def _has_diurnal_cycle(series: Series) -> bool:
    """Return whether one cycle a day explains a quarter of the variance around the running daily mean."""
    rows_per_day = round(BIN_WIDTHS["day"] / series.step)
    if rows_per_day < 3:
        return False
    anomalies = series.value - pd.Series(series.value).rolling(rows_per_day, 1, center=True).mean().to_numpy()
    days = series.time % 1 * count_days_in_year(np.floor(series.time))
    cycle_variance = 2 * abs(np.mean(anomalies * np.exp(2j * np.pi * days))) ** 2
    return bool(cycle_variance > anomalies.var() / 4)


def _parse_bin_width(series: Series, average: str | float) -> float | None:
    name, periods = str(average).lower(), BIN_WIDTHS if series.calendar else {}
    if name == "none":
        return None
    if name in periods:
        return periods[name]
    try:
        width = float(name)
    except ValueError:
        raise make_unknown_name_error("`average`", name, ["auto", "none", *periods, "a bin width"]) from None
    if not 0 < width < series.span:
        raise make_value_error("average", f"a bin width above zero and below {series.span:g}", width)
    return width
