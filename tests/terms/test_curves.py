"""The power law, and covariates whose sampling differs from that of the series."""

import numpy as np
import pytest

import trendodds as to

from helpers import get_error, make_annual_times, make_monthly_times, make_noisy_series

YEARS = make_annual_times(60)


@pytest.mark.parametrize(("exponent", "first_position"), [(-0.32, 1.0), (0.5, 0.0), (2.0, 10.0)])
def test_power_law_recovers_its_exponent_and_extrapolates(exponent, first_position):
    position = np.linspace(first_position, 1000, 80)
    truth = 3 + 20 * (position / 1000) ** exponent
    series = to.Series(position, truth + np.random.default_rng(0).normal(0, 0.05, 80), axis="cycle", calendar=False)
    result = to.compare(series, "power_law,line,saturating,exponential", noise="white", transform="identity")
    assert result.best.name == "power_law"
    assert result.parameter("exponent").median == pytest.approx(exponent, abs=0.01)
    assert result.crossing(3 + 20 * 1.5**exponent).median == pytest.approx(1500, rel=0.03)


def test_power_law_needs_an_axis_that_is_not_negative():
    series = to.Series(np.arange(-5.0, 25), np.arange(30.0) ** 2, calendar=False)
    assert get_error(to.fit, series, "power_law").code == "unsuitable_data"


def test_finer_covariate_is_averaged_over_each_period(tmp_path):
    months = make_monthly_times(12 * 60, 1950)
    index = np.random.default_rng(1).normal(size=len(months))
    series = make_noisy_series(YEARS, 5 * index.reshape(60, 12).mean(axis=1), 0.05)
    model = to.Model(to.Constant() + to.Covariate("index", to.Series(months, index)), to.White(), name="driven")
    result = to.compare(series, model)
    assert result.parameter("index").median == pytest.approx(5, abs=0.08)
    assert result.parameter("sigma").median == pytest.approx(0.05, rel=0.2)
    to.save(result, tmp_path / "result.nc")
    assert to.reopen(tmp_path / "result.nc", model).value(1980, "trend").median == result.value(1980, "trend").median


def test_long_hole_in_a_covariate_is_an_error_only_within_the_series():
    times = np.r_[make_annual_times(10), make_annual_times(10, 2000), 2030, 2050, 2100]
    model = to.Model(to.Constant() + to.Covariate("driver", to.Series(times, np.sqrt(times))), to.White())
    assert "1959.5 to 2000.5" in str(get_error(to.fit, make_noisy_series(YEARS, 0.0, 1), model))
    assert to.fit(make_noisy_series(YEARS[50:], 0.0, 1), model).convergence.converged
