"""Sources in memory: arrays, pandas objects and Series."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from trendodds import InputError, Series, read

TIMES, VALUES = 1990 + (np.arange(4) + 0.5) / 12, np.array([1.0, 2.0, 4.0, 3.0])
MONTH_STARTS = pd.date_range("1990-01-01", periods=4, freq="MS")


@pytest.mark.parametrize(
    "source",
    [
        (TIMES, VALUES),
        (list(TIMES), list(VALUES), None),
        (MONTH_STARTS.to_numpy(), VALUES),
        ([date(1990, month, 15) for month in (1, 2, 3, 4)], VALUES),
        np.column_stack([TIMES, VALUES]),
        np.array([TIMES, VALUES]),
        np.column_stack([TIMES, VALUES]).tolist(),
        {"time": TIMES, "level": VALUES},
        pd.Series(VALUES, TIMES),
        pd.Series(VALUES, MONTH_STARTS),
        pd.Series(VALUES, MONTH_STARTS.tz_localize("Asia/Tokyo")),
        pd.Series(VALUES, MONTH_STARTS.to_period("M"), dtype="Float64"),
        pd.Series(VALUES, pd.date_range("1990-01-01", periods=4, freq="ME")),
        pd.DataFrame({"level": VALUES}, MONTH_STARTS),
        pd.DataFrame({"year": 1990, "month": [1, 2, 3, 4], "level": VALUES}, index=[7, 8, 9, 12]),
        pd.DataFrame({"year": 1990, "month": [1, 2, 3, 4], "level": VALUES}, index=[5007, 5008, 5009, 5012]),
        pd.DataFrame({"year": 1990, "month": [1, 2, 3, 4], "level": VALUES}).set_index(["year", "month"]).level,
    ],
)
def test_read_accepts_arrays_and_pandas_objects(source):
    series = read(source)
    np.testing.assert_allclose(series.time, TIMES, rtol=0, atol=1e-9)
    assert series.value.tolist() == VALUES.tolist()


def test_read_accepts_arrays_as_keywords():
    series = read(time=[1, 2, 3], value=[5, np.nan, 7], error=[0.2, 0.2, 0.4], error_level="2sigma")
    assert (series.time.tolist(), series.error.tolist()) == ([1.5, 3.5], [0.1, 0.2])


def test_read_broadcasts_scalar_error():
    assert read((TIMES, VALUES, 0.5)).error.tolist() == [0.5] * 4


@pytest.mark.parametrize(
    "source", [None, VALUES, (TIMES, VALUES[:2]), ([], []), np.ones((2, 2, 2)), pd.DataFrame(), (1, 2), {"v": 1}]
)
def test_read_rejects_source_with_invalid_shape(source):
    with pytest.raises(InputError) as raised:
        read(source)
    assert (raised.value.code, raised.value.parameter) == ("invalid_value", "source")


def test_read_reports_row_of_infinite_value():
    with pytest.raises(InputError, match=r"Row 2 .*'inf'") as raised:
        read(([1, 2, 3], [1, np.inf, 2]))
    assert raised.value.code == "malformed_table"


def test_read_returns_series_unchanged():
    series = Series(TIMES, VALUES)
    assert read(series) is series


def test_read_applies_baseline_and_unit_to_series():
    series = read(Series(np.arange(1990.5, 1994), VALUES), baseline=(1990, 1991), unit="m")
    assert (series.value.tolist(), series.baseline, series.unit) == ([-0.5, 0.5, 2.5, 1.5], "1990-1991", "m")


def test_read_removes_error_bars_from_series():
    assert read(Series(TIMES, VALUES, VALUES), error="none").error is None


def test_read_rejects_table_option_for_series():
    with pytest.raises(InputError) as raised:
        read(Series(TIMES, VALUES), error_level=95)
    assert (raised.value.code, raised.value.parameter) == ("conflicting_arguments", "error_level")
