"""Contrasts against the closed forms of conjugate models."""

import pickle

import numpy as np
import pytest
from scipy import stats

import trendodds as to

from helpers import get_error, make_annual_times, make_noisy_series, write_csv

TIME = make_annual_times(40, 1980)
SERIES = make_noisy_series(TIME, 50 - 0.5 * (TIME - 2000) + np.sin(TIME / 3), 0.5)
LINE = to.Line(origin=2000, c0=to.Normal(50, 5), c1=to.Normal(0, 1))
PROBABILITIES = [0.05, 0.5, 0.95]


@pytest.fixture(scope="module")
def result():
    return to.compare(SERIES, to.Model(LINE, to.White(sigma=0.5) + to.RandomWalk(walk=0.4)))


def compute_level_covariance(s, t):
    return 25 + np.outer(s - 2000, t - 2000) + 0.4**2 * (np.minimum.outer(s, t) - TIME[0])


def assert_matches_linear_functional(distribution, times, coefficients, noise_variance=0.0):
    """Compare with the Gaussian-process posterior of Σ coefficient × level(time)."""
    times, coefficients = np.array(times), np.array(coefficients)
    cross = compute_level_covariance(times, TIME)
    gain = cross @ np.linalg.inv(compute_level_covariance(TIME, TIME) + 0.25 * np.eye(40))
    mean = coefficients @ (50 + gain @ (SERIES.value - 50))
    sd = np.sqrt(
        coefficients @ (compute_level_covariance(times, times) - gain @ cross.T) @ coefficients + noise_variance
    )
    assert distribution.quantile(PROBABILITIES) == pytest.approx(stats.norm.ppf(PROBABILITIES, mean, sd), abs=0.12 * sd)


def test_difference_of_growth_rates_includes_their_correlation(result):
    contrast = result.growth(2014.5, over=10) - result.growth(2004.5, over=30)
    assert_matches_linear_functional(contrast, [1989.5, 2009.5, 2019.5], [1 / 30, -1 / 10, 1 / 10 - 1 / 30])


def test_arithmetic_with_numbers_and_nested_contrasts(result):
    first, second, third = (result.value(year, "trend") for year in (2030, 2031, 2035))
    assert_matches_linear_functional(second - first, [2030.5, 2031.5], [-1, 1])
    assert_matches_linear_functional(2 * third - (first + second) / 1, [2030.5, 2031.5, 2035.5], [-1, -1, 2])
    assert (100 - first).median == pytest.approx(100 - first.median, abs=0.02)
    assert (first - first).probability_of(0) == 1
    assert pickle.loads(pickle.dumps(second - first)).median == (second - first).median


def test_difference_of_annual_means_includes_their_noise(result):
    assert_matches_linear_functional(result.value(2032) - result.value(2030), [2030.5, 2032.5], [-1, 1], 2 * 0.25)


def test_change_of_the_level(result):
    assert_matches_linear_functional(result.change(1990, 2015), [1990.5, 2015.5], [-1, 1])
    exact = to.compare(SERIES, to.Model(to.Line(origin=2000.5, c0=50, c1=to.Normal(-0.5, 1e-6)), to.White(sigma=1)))
    assert exact.change(2000, 2030, relative=True).median == pytest.approx(-15 / 50, abs=1e-5)


def test_relative_change_needs_a_positive_level():
    anomalies = to.compare(to.Series(TIME, SERIES.value - 50), "line", noise="white")
    assert get_error(anomalies.change, 2010, 2015, relative=True).parameter == "relative"


def test_difference_of_crossings_of_a_line_is_the_gap_over_the_slope():
    result = to.compare(SERIES, to.Model(LINE, to.White(sigma=2)))
    precision = np.linalg.inv(np.diag([1 / 25, 1]) + (design := np.vander(TIME - 2000, 2, True)).T @ design / 4)
    slope = stats.norm((precision @ design.T @ (SERIES.value - 50) / 4)[1], precision[1, 1] ** 0.5)
    gap = result.crossing(25, "trend") - result.crossing(30, "trend")
    assert gap.quantile(PROBABILITIES) == pytest.approx(-5 / slope.ppf(PROBABILITIES), abs=0.08)


def test_difference_of_crossings_leaves_out_the_paths_that_reach_neither(result):
    near, far = result.crossings([35, 33], horizon=12)
    gap, only_near = far - near, far.probability_not_reached - near.probability_not_reached
    assert 0.05 < near.probability_not_reached < far.probability_not_reached
    assert gap.probability_of(np.inf) == pytest.approx(only_near / (1 - near.probability_not_reached))
    assert gap.probability_above(0) == 1


def test_parameters_combine_draw_by_draw(result):
    draws = result.best.draws
    assert (result.parameter("c0") + 10 * result.parameter("c1")).values == pytest.approx(
        draws["c0"] + 10 * draws["c1"]
    )


def test_posteriors_that_share_no_draws_are_refused(result):
    other = to.compare(SERIES, "line")
    pairs = [
        (result.growth(), other.growth()),
        (result.value(2030), result.value(2030, "trend")),
        (result.crossing(30), result.crossing(30, "trend")),
        (result.crossing(30), other.crossing(30)),
        (result.parameter("c1"), result.growth()),
    ]
    assert {get_error(first.__sub__, second).code for first, second in pairs} == {"conflicting_arguments"}


def test_command_reports_a_change_and_keeps_it_in_the_saved_result(command, tmp_path):
    path = write_csv(tmp_path / "series.csv", make_noisy_series(TIME, 50 - 0.5 * (TIME - 2000.5), 0.01))
    printed = command("compare", path, "--models", "line:white", "--change", "2000:2010", "--out", tmp_path / "out").out
    assert "from 2000 to 2010" in printed
    assert "-10" in (tmp_path / "out/tables/changes.csv").read_text("utf-8")
    (change,) = command("report", tmp_path / "out", "--json").json["changes"]
    assert (change["absolute"]["median"], change["relative"]["median"]) == pytest.approx((-5, -0.1), rel=0.01)
    assert "--change" in command("compare", path, "--change", "2000").err
