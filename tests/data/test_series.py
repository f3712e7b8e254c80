from calendar import isleap

import numpy as np
import pytest

import trendodds as to
from trendodds.data.calendar import count_days_in_year, to_decimal_years

from helpers import make_monthly_times, make_noisy_series


@pytest.mark.parametrize("year", [4, 900, 1900, 1969, 2000, 2023, 2024])
def test_decimal_year_of_the_first_of_march_allows_for_leap_years(year):
    assert count_days_in_year(np.array(year)) == 365 + isleap(year)
    expected = year + (59 + isleap(year)) / (365 + isleap(year))
    assert to_decimal_years(np.array([f"{year:04}-03-01"], "M8[D]")) == pytest.approx([expected], abs=1e-10)


@pytest.mark.parametrize(
    ("when", "expected"),
    [(2001, (2001, 2002)), ("2001-12", (2001 + 334 / 365, 2002)), ("20000229", (2000 + 59 / 366, 2000 + 60 / 366))],
)
def test_period_is_the_interval_of_a_year_month_or_day(when, expected):
    assert make_noisy_series(make_monthly_times(30), 0, 1).parse_period(when) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("average", ["year", 1.0])
def test_explicit_average_fits_the_annual_means(average):
    series = make_noisy_series(make_monthly_times(120), 0, 1)
    fitted = to.fit(series, "constant:white", average=average).series
    np.testing.assert_allclose(fitted.value, series.value.reshape(10, 12).mean(axis=1))
    np.testing.assert_allclose(fitted.time, 2000.5 + np.arange(10))
