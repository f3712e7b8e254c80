"""Crossings of nearly exact curves, whose dates follow from arithmetic."""

import numpy as np
import pytest
from scipy import stats

import trendodds as to

from helpers import get_error, make_annual_times, make_monthly_times, make_noisy_series

TIME = make_monthly_times(246)  # January 2000 to June 2020
EXTENDED_TIME = make_monthly_times(1200)


def evaluate_curve(t):
    return 100 + 2 * (t - 2000) + 3 * np.sin(2 * np.pi * t)


@pytest.fixture(scope="module", params=[1, -1], ids=["rising", "falling"])
def exact(request):
    return request.param, to.compare(
        make_noisy_series(TIME, request.param * evaluate_curve(TIME), 1e-3), "line:white:1"
    )


@pytest.mark.parametrize("threshold", [120.3, 141.2, 160.3], ids=["past", "this year", "ahead"])
def test_crossing_of_an_exact_curve_matches_each_definition(exact, threshold):
    sign, result = exact
    on_the_line = 2000 + (threshold - 100) / 2
    expected = {
        "annual-mean": on_the_line,
        "trend": on_the_line,
        "running-mean": on_the_line,
        "first-touch": EXTENDED_TIME[evaluate_curve(EXTENDED_TIME) >= threshold][0],
        "last-below": EXTENDED_TIME[evaluate_curve(EXTENDED_TIME) < threshold][-1],
    }
    for definition, date in expected.items():
        crossing = result.crossing(sign * threshold, definition)
        actual = crossing.already_crossed if crossing.gone_back else crossing.median
        assert actual == pytest.approx(date, abs=0.01), definition
        assert crossing.spec.direction == ("up" if sign > 0 else "down")
    assert result.crossing(sign * threshold).by_year().to_dict() == pytest.approx({np.ceil(on_the_line - 0.5): 1})


@pytest.mark.parametrize("missing", [0.03, 0.3, 0.6])
def test_annual_mean_is_unbiased_by_missing_months(missing):
    time = TIME[np.random.default_rng(1).random(len(TIME)) > missing]
    result = to.compare(
        make_noisy_series(time, evaluate_curve(time) + 20 * np.cos(2 * np.pi * time), 1e-3), "line:white:1"
    )
    for date in np.arange(2003.2, 2018):
        assert result.crossing(100 + 2 * (date - 2000)).median == pytest.approx(date, abs=0.01)


def test_last_annual_mean_of_a_summer_only_series_is_complete():
    time = make_monthly_times(240)[np.isin(np.arange(240) % 12, range(3, 9))]  # April to September, centred on mid-year
    result = to.compare(make_noisy_series(time, 2 * (time - 2000), 1e-3), "line:white:0")
    assert result.value(2019).median == pytest.approx(39, abs=0.01)
    assert result.crossing(38).already_crossed == pytest.approx(2019, abs=0.01)


QUARTERS = 2000 + (np.arange(160) + 0.5) / 4
SPLICED = {
    "monthly, quarterly": np.append(make_monthly_times(300), QUARTERS[100:]),
    "quarterly, monthly": np.append(QUARTERS[:60], make_monthly_times(300, 2015)),
    "annual, monthly": np.append(make_annual_times(38, 2000), make_monthly_times(24, 2038)),
    "monthly, annual": np.append(make_monthly_times(24), make_annual_times(38, 2002)),
    "a long gap": np.append(make_annual_times(8, 2000), make_annual_times(8, 2032)),
}


@pytest.mark.parametrize("time", SPLICED.values(), ids=SPLICED)
def test_crossing_is_correct_when_the_sampling_changes(time):
    result = to.compare(make_noisy_series(time, time - 2000, 1e-3), "line:white:0")
    for date in 2011.2, 2028.2, 2045.2:
        assert result.crossing(date - 2000).median == pytest.approx(date, abs=0.01)
        assert result.crossing(date - 2000, window=20).median == pytest.approx(date, abs=0.01)
    assert result.value(2039).median == pytest.approx(39.5, abs=0.01)


def test_future_mean_has_as_many_replicates_as_past_means():
    time = np.repeat(make_annual_times(30), 16)
    model = to.Model(to.Constant(c0=0), to.White(sigma=1))
    lower, upper = to.compare(make_noisy_series(time, 0, 1), model).value(1990).interval(0.6827)
    assert (upper - lower) / 2 == pytest.approx(1 / 4, rel=0.06)


def test_last_exit_of_white_noise_is_not_reached():
    result = to.compare(make_noisy_series(make_annual_times(40), 0, 1), to.Model(to.Constant(c0=0), to.White(sigma=1)))
    assert result.crossing(0, "last-below", direction="up").probability_not_reached > 0.99  # 1 − 2⁻¹⁰


@pytest.mark.parametrize("process", [to.Matern(2.5), to.SquaredExponential()], ids=["matern", "dense"])
def test_smooth_process_is_the_level_of_a_model_without_trend(process):
    time = make_annual_times(30)
    result = to.compare(
        make_noisy_series(time, (time - 1965) / 10, 0.01), to.Model(to.Constant(), to.White() + process)
    )
    assert result.growth(1965, over=10).median == pytest.approx(0.1, rel=0.05)
    assert result.crossing(0.5, "trend", horizon=5).median == pytest.approx(1970, abs=0.3)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda t, a: a * (t - t[0]), "depends on the other times"), (lambda t, a: a * np.sqrt(1990 - t), "NaN at 1990")],
)
def test_crossing_rejects_a_curve_that_cannot_be_extrapolated(function, message):
    time = make_annual_times(30)
    result = to.compare(
        make_noisy_series(time, function(time, 1), 0.1), to.Model(to.Function(function, a=1), to.White())
    )
    with pytest.raises(to.InputError, match=message):
        result.crossing(100)


def test_crossing_rejects_calendar_year_as_horizon(exact):
    error = get_error(exact[1].crossing, 160, horizon=2040)
    assert (error.parameter, "20.5" in str(error)) == ("horizon", True)


def test_crossing_rejects_several_thresholds(exact):
    assert get_error(exact[1].crossing, [150, 160]).parameter == "threshold"


def test_compare_rejects_a_threshold(exact):
    assert get_error(to.compare, exact[1].series, "line", threshold=160).code == "unknown_name"


def test_crossing_is_not_reached_beyond_the_horizon(exact):
    sign, result = exact
    for definition in ("annual-mean", "trend", "first-touch", "last-below", "running-mean"):
        assert result.crossing(sign * 50, definition).probability_not_reached == 1
        assert result.crossing(sign * 160, definition, horizon=5).median == np.inf
    assert "Not reached by 2025.5" in result.crossing(sign * 160, horizon=5).describe()


def test_explicit_direction_overrides_the_default(exact):
    sign, result = exact
    against = "down" if sign > 0 else "up"
    assert result.crossing(sign * 120, direction=against).median == np.inf
    assert "when the series begins" in result.crossing(sign * 500, direction=against).describe()


def test_crossings_equal_separately_computed_crossings(exact):
    sign, result = exact
    together = to.Comparison(result.fits.values()).crossings([sign * 150, sign * 170])
    assert np.array_equal(together[0].values, result.crossing(sign * 150).values)


def test_value_growth_and_acceleration_match_an_exact_quadratic():
    result = to.compare(
        make_noisy_series(TIME, evaluate_curve(TIME) + 0.05 * (TIME - 2000) ** 2, 1e-3), "quadratic:white:1"
    )
    assert result.growth(2010.0).median == pytest.approx(3, abs=1e-3)
    assert result.acceleration(2010).median == pytest.approx(0.1, abs=1e-3)
    assert result.acceleration(2010).probability_above(0) == 1
    for year in (2005, 2020, 2030):
        t = make_monthly_times(12, year)
        assert result.value(year).median == pytest.approx(np.mean(evaluate_curve(t) + 0.05 * (t - 2000) ** 2), abs=0.01)
    assert result.value(2030.25).median == pytest.approx(160.5 + 0.05 * 30.25**2, abs=0.01)
    assert result.forecast(3).loc[2022.5, "median"] == pytest.approx(145 + 0.05 * 22.5**2, abs=0.02)


def test_acceleration_of_a_line_is_exactly_zero(exact):
    assert exact[1].acceleration().interval() == (0, 0)


def test_partially_observed_year_conditions_on_its_observed_months():
    series = to.Series(TIME, np.where(TIME > 2020, 10.0, 0.0) + np.resize([1, -1], 246))
    result = to.compare(series, to.Model(to.Constant(c0=0), to.White(sigma=1)))
    assert result.value(2020).interval() == pytest.approx(stats.norm(5, 6**0.5 / 12).interval(0.9), abs=0.03)


def test_first_passage_of_white_noise_is_geometric():
    """With independent yearly values the wait is geometric."""
    result = to.compare(
        make_noisy_series(make_annual_times(30), 0, 0.1), to.Model(to.Constant(c0=0), to.White(sigma=1))
    )
    crossing, miss = result.crossing(2, "first-touch", horizon=20), stats.norm.cdf(2)
    assert crossing.probability_not_reached == pytest.approx(miss**20, abs=0.025)
    assert crossing.probability_by(1989) == pytest.approx(1 - miss**10, abs=0.025)
    assert crossing.median == np.inf
    assert crossing.by_year().sum() + crossing.probability_not_reached == pytest.approx(1)


def test_crossing_after_a_return_is_the_next_one():
    values = np.linspace(0, 2.9, 30)
    values[27] = 4.6
    model = to.Model(to.Line(origin=1950.5, c0=0, c1=0.1), to.White(sigma=1e-3))
    crossing = to.compare(to.Series(make_annual_times(30), values), model).crossing(3.6)
    assert (crossing.already_crossed, crossing.gone_back) == (pytest.approx(1977), True)
    assert crossing.median == pytest.approx(1986.5, abs=0.02)
    assert "gone back" in crossing.describe()


def test_annual_observation_keeps_its_time_within_the_year():
    september = 1980 + 8.5 / 12 + np.arange(30)
    crossing = to.compare(make_noisy_series(september, 8 - 0.1 * np.arange(30), 1e-3), "line:white").crossing(3.99)
    assert crossing.median == pytest.approx(september[0] + 40.1, abs=0.02)
    assert crossing.years.median == 2021


def test_log_model_stays_positive_and_compares_in_the_data_unit():
    t = make_annual_times(40)
    series = to.Series(t, np.exp(make_noisy_series(t, 2 - 0.08 * np.arange(40), 0.02).value))
    result = to.compare(series, ["line:white", "log_line:white"])
    assert result.best.name == "log_line:white"
    assert result.crossing(0).by_model["log_line:white"].probability_not_reached == 1
    assert result.crossing(np.exp(-2), "trend").median == pytest.approx(2000.5, abs=0.3)


def test_covariate_forecast_requires_future_values():
    t = make_annual_times(60)
    driver = np.cumsum(np.random.default_rng(0).uniform(0.5, 1.5, 60))
    series = make_noisy_series(t[:40], 2 * driver[:40], 1e-2)
    ahead, past = (to.Model(to.Constant() + to.Covariate("x", (t[:n], driver[:n])), to.White()) for n in (60, 40))
    assert to.compare(series, ahead).crossing(2 * driver[50]).median == pytest.approx(t[50], abs=0.05)
    with pytest.raises(to.InputError, match="future values of the covariate 'x'"):
        to.compare(series, past).crossing(200)
    with pytest.raises(to.InputError, match="future ones included"):
        to.compare(series, ahead).crossing(500, horizon=30)


def test_crossing_on_a_non_calendar_axis_uses_no_calendar():
    height = np.linspace(0, 5000, 40)
    series = to.Series(
        height, make_noisy_series(height, 20 - 0.006 * height, 0.01).value, axis="height", calendar=False
    )
    result = to.compare(series, "line")
    crossing = result.crossing(-22)
    assert crossing.median == pytest.approx(7000, abs=30)
    assert not {"year", "annual", "season"} & set(f"{crossing} {result}".lower().replace(":", " ").split())
    with pytest.raises(to.InputError, match="not time"):
        result.crossing(-22, "annual-mean")


def test_first_touch_of_weekly_means_refers_to_daily_observations():
    t = 2000 + (np.arange(3650) + 0.5) / 365
    result = to.compare(make_noisy_series(t, t - 2000, 1.0), "line", harmonics=0)
    assert len(result.series) == 520
    assert "520 means, one for each week" in result.notes[0]
    future = 2010 + (np.arange(3650) + 0.5) / 365
    still_below = np.cumprod(stats.norm.cdf(16 - (future - 2000)))
    assert result.crossing(16, "first-touch").median == pytest.approx(future[still_below < 0.5][0], abs=0.25)
    assert result.crossing(16).median == pytest.approx(2016, abs=0.25)


def test_aggregated_mean_of_fewer_values_has_a_larger_error():
    t = 2000 + (np.arange(7 * 300 + 1) + 0.5) / 364
    errors = make_noisy_series(t, 0, 1.0).aggregate(1 / 52).error
    assert errors[:-1] == pytest.approx(0, abs=1e-5)
    assert errors[-1] == pytest.approx(np.sqrt(1 - 1 / 7), rel=0.12)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "time", [2023 + (np.arange(365) + 0.5) / 365, make_monthly_times(120)[6:]], ids=["one year", "from July"]
)
def test_direction_is_correct_for_a_threshold_before_the_first_annual_mean(time, sign):
    result = to.compare(make_noisy_series(time, sign * (time - time[0]), 1e-4), "line:white:0")
    assert result.crossing(sign * 0.25, "trend").median == pytest.approx(time[0] + 0.25, abs=0.01)
    assert result.crossing(sign * -0.25, "trend").probability_not_reached == 1


def test_direction_is_robust_to_a_noisy_first_value():
    result = to.compare(
        to.Series(make_annual_times(40), 10 - 0.1 * np.arange(40) - 0.3 * (-1) ** np.arange(40)), "line:white"
    )
    assert [result.crossing(each).spec.direction for each in (5, 9.9, 12)] == ["down", "down", "up"]
    assert result.crossing(9.9).already_crossed == pytest.approx(1951.5 + 0.3 / 0.7)  # from 9.7 by 10.2 to 9.5


def test_direction_follows_a_real_initial_decrease():
    x = np.arange(200)
    crossing = to.compare(
        make_noisy_series(make_annual_times(200), 100 * np.exp(-x / 5) + 0.25 * x, 0.1), "line:white"
    ).crossing(60)
    assert (crossing.spec.direction, crossing.median) == ("down", pytest.approx(1953.1, abs=0.1))


def test_level_of_drifting_slope_follows_the_data():
    dose = np.linspace(0, 10, 60)
    series = to.Series(
        dose, make_noisy_series(dose, stats.logistic.cdf(dose, 5, 0.7), 0.01).value, axis="dose", calendar=False
    )
    assert to.compare(series, "drifting_slope").crossing(0.5).interval() == pytest.approx((5, 5), abs=0.15)


def test_growth_over_an_interval_includes_the_random_walk():
    walk = np.cumsum(np.random.default_rng(3).normal(size=60))
    noise = to.White(sigma=0.001) + to.RandomWalk(walk=1)
    result = to.compare(to.Series(make_annual_times(60), walk), to.Model(to.Line(), noise))
    assert result.growth(1980, over=10).interval() == pytest.approx([(walk[35] - walk[25]) / 10] * 2, abs=0.001)


def test_running_mean_that_starts_past_the_threshold_is_described_as_such(exact):
    sign, result = exact
    assert result.crossing(sign * 104, window=10).describe() == "Already so when the series begins, at 2005.0."
    assert result.crossing(sign * 111, window=10).describe() == "Already crossed, at 2005.5."


def test_probability_by_rejects_a_date_past_the_horizon(exact):
    sign, result = exact  # it gets to 200 in 2050
    with pytest.raises(to.InputError, match="horizon=41"):
        result.crossing(sign * 200, horizon=10).probability_by(2060)
    assert result.crossing(sign * 200, horizon=10).probability_by(2029) == 0
    assert result.crossing(sign * 200, horizon=41).probability_by(2200) == 1
