"""Scenarios against fresh fits, and the lags, responses and simulated futures of covariates."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import trendodds as to

from helpers import get_error, make_annual_times, make_monthly_times, make_noisy_series, write_csv

TIME = make_annual_times(100)
DRIVER = np.cumsum(np.random.default_rng(0).uniform(0, 2, 100))
SERIES = make_noisy_series(TIME[:60], 2 * DRIVER[:60], 0.5)
PAST, RISING = to.Series(TIME[:60], DRIVER[:60]), to.Series(TIME, DRIVER)
FLAT = to.Series(TIME[60:], np.full(40, DRIVER[59]))
THRESHOLD = 2 * DRIVER[80]


def make_model(values, **keywords):
    return to.Model(to.Constant() + to.Covariate("x", values, **keywords), to.White() + to.AR1(), name="driven")


@pytest.fixture(scope="module")
def result():
    return to.compare(SERIES, make_model(PAST))


@pytest.mark.parametrize("keywords", [{}, {"lag": 0.3}, {"response": [(0.5, np.inf), (0.5, 4)]}])
@pytest.mark.parametrize("first_row", [0, 60], ids=["whole path", "future only"])
def test_scenario_equals_a_fresh_fit_with_that_path(keywords, first_row):
    scenario, series = {"x": RISING.select(np.arange(first_row, 100))}, SERIES.between(1951)
    fitted, fresh = (to.compare(series, make_model(values, **keywords)) for values in (PAST, RISING))
    assert fitted.crossing(THRESHOLD, covariates=scenario).values == pytest.approx(fresh.crossing(THRESHOLD).values)
    assert fitted.value(2030, covariates=scenario).values == pytest.approx(fresh.value(2030).values)
    assert fitted.forecast(covariates=scenario).to_numpy() == pytest.approx(fresh.forecast().to_numpy())


def test_scenarios_subtract_draw_by_draw(result):
    difference = result.value(2040, covariates={"x": RISING}) - result.value(2040, covariates={"x": FLAT})
    assert difference.values == pytest.approx(result.best.draws["x"] * (DRIVER[90] - DRIVER[59]))


def test_coarse_path_is_interpolated(result):
    path = to.Series([2019.5, 2049.5], [DRIVER[59] + 10, DRIVER[59] + 40])
    assert result.change(2010, 2040, covariates={"x": path}).median == pytest.approx(60, abs=0.5)


def test_invalid_scenario_names_its_cause(result):
    assert "Check its unit" in str(get_error(result.crossing, 1, covariates={"x": (TIME, 3.664 * DRIVER)}))
    assert "Unknown covariate 'y'" in str(get_error(result.crossing, 1, covariates={"y": RISING}))
    assert "`covariates`" in str(get_error(result.crossing, THRESHOLD))


def test_scenarios_give_one_table_and_one_figure_and_are_saved(tmp_path, command):
    files = [write_csv(tmp_path / f"{name}.csv", path, "x") for name, path in {"rising": RISING, "flat": FLAT}.items()]
    arguments = write_csv(tmp_path / "y.csv", SERIES), "--models", "constant", "--noise", "white"
    covariate = "--covariate", f"x={write_csv(tmp_path / 'past.csv', PAST)}"
    scenarios = "--threshold", THRESHOLD, "--scenario", files[0], "--scenario", files[1]
    summary = command("compare", *arguments, *covariate, *scenarios, "--out", tmp_path / "a", "--json").json
    rising, flat = (scenario["crossings"][0] for scenario in summary["scenarios"])
    assert rising["median"] == pytest.approx(TIME[80], abs=0.5) and flat["probability_not_reached"] == 1
    assert pd.read_csv(tmp_path / "a/tables/scenarios.csv")["scenario"].tolist() == ["rising", "flat"]
    assert (tmp_path / "a/figures/scenarios.png").exists()
    assert command("report", tmp_path / "a", "--json").json["scenarios"] == summary["scenarios"]

    assert command("compare", *arguments, *covariate, "--out", tmp_path / "b").status == 0
    assert command("report", tmp_path / "b", *scenarios, "--json").json["scenarios"] == summary["scenarios"]
    single = command("report", tmp_path / "b", *scenarios[:2], "--covariate", f"x={files[0]}", "--json").json
    assert single["crossings"][0]["median"] == rising["median"]

    reopened, paths = to.reopen(tmp_path / "b"), {"rising": {"x": RISING}, "flat": {"x": FLAT}}
    assert reopened.scenarios(THRESHOLD, paths)["median"].tolist() == pytest.approx([rising["median"], np.inf])
    assert len(to.plot.scenarios(reopened, paths, THRESHOLD).get_legend().texts) == 3
    to.write_report(reopened, tmp_path / "c", threshold=THRESHOLD, scenarios=paths, changes=[(1960, 2000)])
    assert (tmp_path / "c/tables/scenarios.md").read_text() == (tmp_path / "a/tables/scenarios.md").read_text()
    assert (tmp_path / "c/tables/changes.csv").exists()


def test_response_to_a_constant_flux_has_its_closed_form():
    term = to.Covariate("x", to.Series(TIME, np.full(100, 3.0)), response=[(0.2, np.inf), (0.8, 7)])
    ages = np.arange(0, 100.0, 9)
    stock = to.Model(term).bind(SERIES).mean(1950 + ages, {"x": np.ones(1)})[:, 0]
    assert stock - stock[0] == pytest.approx(3 * (0.2 * ages - 0.8 * 7 * np.expm1(-ages / 7)))


def test_lag_with_a_prior_is_recovered_and_saved(tmp_path):
    months = make_monthly_times(12 * 64, 1948)
    index = signal.lfilter([1], [1, -0.9], np.random.default_rng(2).normal(size=len(months)))
    series = make_noisy_series(TIME[:60], index[18:738].reshape(60, 12).mean(axis=1), 0.1)
    model = make_model(to.Series(months, index), lag=to.Uniform(0, 1.5), trend=False)
    result = to.compare(series, model)
    assert result.parameter("x_lag").median == pytest.approx(0.5, abs=0.03)
    to.save(result, tmp_path / "result.nc")
    assert to.reopen(tmp_path / "result.nc", model).forecast(5).equals(result.forecast(5))
    assert "priors 10 times wider" in to.sensitivity(series, model, sampler=to.Sampler(live_points=60)).variants.index


def test_transient_covariate_keeps_the_horizon_and_its_variance():
    time = make_annual_times(400, 1600)
    index = signal.lfilter([1], [1, -0.6], np.random.default_rng(3).normal(size=400))
    index[-1] = 4
    series = make_noisy_series(time, 3 * index, 0.01)
    result = to.compare(series, make_model(to.Series(time, index), trend=False))
    assert result.crossing(100).spec.horizon == 2 * series.span
    next_year, distant = result.value(2000).values, result.value(2050).values
    assert (next_year.mean(), next_year.std()) == pytest.approx((3 * 0.6 * 4, 3), rel=0.15)
    assert distant.std() == pytest.approx(3 / np.sqrt(1 - 0.6**2), rel=0.1)
    assert result.value(2050, "trend").values.std() < 0.05


def test_backtest_does_not_know_the_future_of_a_transient_covariate():
    index = np.random.default_rng(4).normal(size=60)
    model = make_model(to.Series(TIME[:60], index), trend=False)
    study = to.backtest(make_noisy_series(TIME[:60], index, 0.01), model, origins=[1990])
    assert study.table("value")["width"]["average"] == pytest.approx(3.3, rel=0.3)
