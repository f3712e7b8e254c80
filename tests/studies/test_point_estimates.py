"""Published least-squares figures, and NIST's certified values."""

import re

import numpy as np
import pandas as pd
import pytest

import trendodds as to

from helpers import get_shared_file, make_annual_times, make_noisy_series

DEGREES = ["line", "quadratic", "cubic", "quartic"]


@pytest.mark.parametrize(
    ("record", "train", "validation", "test", "first_years", "swing"),
    [
        (
            "mauna_loa",
            [1.92, 0.97, 0.82, 0.82],
            [6.85, 0.77, 4.51, 3.31],
            2.13,
            [2046, 2034, 2034, 2032],
            (5.6, "April", "October"),
        ),
        (
            "barrow",
            [2.55, 2.52, 2.52, 2.45],
            [4.69, 3.23, 4.94, 19.30],
            3.84,
            [2041, 2034, 2033, 2033],
            (14.3, "March", "September"),
        ),
        (
            "south_pole",
            [0.60, 0.60, 0.50, 0.46],
            [3.15, 3.49, 1.65, 11.08],
            4.79,
            [2044, 2036, 2034, 2036],
            (1.0, "September", "March"),
        ),
    ],
)
def test_validation_reproduces_the_berkeley_lesson(record, train, validation, test, first_years, swing):
    study = to.validate(record, train_until=2000, validate_until=2010)
    assert study.scores["train_rmse"].tolist() == pytest.approx(train, abs=0.0051)
    assert study.scores["validation_rmse"].tolist() == pytest.approx(validation, abs=0.0051)
    assert study.chosen == DEGREES[np.argmin(validation)]
    assert study.test_rmse == pytest.approx(test, abs=0.0051)
    assert [fit.first_year(450) for fit in study.full_fits.values()] == first_years
    actual = study.full_fits[study.chosen].swing
    assert (round(actual.size, 1), actual.high, actual.low) == swing


def test_validation_reproduces_the_berkeley_lesson_without_harmonics():
    study = to.validate("mauna_loa", DEGREES[:2], harmonics=0, train_until=2000, validate_until=2010)
    assert study.scores["validation_rmse"].tolist() == pytest.approx([7.18, 2.20], abs=0.0051)


def test_least_squares_reproduces_published_sums_of_squares():
    values = to.read(get_shared_file("noaa_co2_mlo_monthly_old_layout_2018-10.txt"), value=5).value
    series = to.Series(np.arange(728.0), values, calendar=False)
    curves = [
        to.Quadratic(),
        to.Quadratic() + to.Harmonics(1, 12, sin1=0),
        to.Quadratic() + to.Harmonics(1, 12),
    ]
    assert [to.least_squares(series, curve).sum_of_squares for curve in curves] == pytest.approx(
        [3563.41, 1654.67, 645.521], abs=0.0051
    )


def test_least_squares_reproduces_the_sheffield_lesson():
    days = pd.read_csv(
        get_shared_file("scripps_co2_mlo_daily_com6018_2024-10.csv"), comment="%", header=None, skipinitialspace=True
    ).dropna(subset=3)
    series = to.Series(days[0] + (days[1] - 1) / 12 + (days[2] - 1) / 365, days[3])
    early, late = series.between(end=1999), series.between(start=2000)
    assert [to.least_squares(series, name).rmse() for name in DEGREES] == pytest.approx(
        [4.91, 2.28, 2.26, 2.24], abs=0.0051
    )
    assert [to.least_squares(early, name).rmse(late) for name in DEGREES] == pytest.approx(
        [15.08, 2.66, 16.84, 11.80], abs=0.0051
    )
    seasonal = [to.least_squares(early, "quadratic", harmonics=count).rmse(late) for count in (1, 2, 3)]
    assert seasonal == pytest.approx([1.27, 1.15, 1.16], abs=0.0051)
    whole = to.least_squares(series, "quadratic", harmonics=2)
    assert [whole.crossing(450, "first-touch"), whole.crossing(450, "last-below")] == pytest.approx(
        [2034.17, 2035.77], abs=0.0051
    )


def test_least_squares_finds_the_lapse_rate_and_overfits_at_high_degree():
    sounding = to.read(get_shared_file("uwyo_sounding_perth_2010-03-22.txt"), time="HGHT", value="TEMP")
    assert 1000 * to.least_squares(sounding.between(end=12_000), "line").powers()[1] == pytest.approx(-6, abs=0.6)
    few = sounding.select(np.arange(0, 97, 5))
    line, high_degree = (to.least_squares(few, to.Polynomial(degree)) for degree in (1, 15))
    assert high_degree.rmse() < line.rmse() / 10
    assert high_degree.rmse(sounding) > 5 * high_degree.rmse()


@pytest.mark.parametrize("name", ["filip", "wampler1", "wampler4"])
@pytest.mark.parametrize("basis", [{}, {"origin": 0}], ids=["legendre", "powers"])
def test_least_squares_matches_nist_certified_values(name, basis):
    path = get_shared_file(f"nist_strd_{name}.dat")
    certified = [float(number) for number in re.findall(r"^\s+B\d+\s+(\S+)", path.read_text(), re.MULTILINE)]
    fit = to.least_squares(to.read(path, time="x", value="y"), to.Polynomial(len(certified) - 1, **basis))
    assert fit.powers() == pytest.approx(certified, rel=1e-6)


def test_information_criteria_and_map_match_closed_forms():
    series = make_noisy_series(make_annual_times(30), np.linspace(0, 3, 30), 0.5)
    design = np.column_stack([np.ones(30), series.time - 1950])
    squares = np.linalg.lstsq(design, series.value)[1][0]
    fit, deviance = to.least_squares(series, "line"), 30 * (np.log(2 * np.pi * squares / 30) + 1)
    assert (fit.aic, fit.bic) == pytest.approx((deviance + 6, deviance + 3 * np.log(30)))
    ridge = np.linalg.solve(design.T @ design + np.eye(2) * (0.5 / 0.1) ** 2, design.T @ series.value)
    model = to.Model(to.Line(origin=1950, c0=to.Normal(0, 0.1), c1=to.Normal(0, 0.1)), to.White(sigma=0.5))
    assert to.map_fit(series, model).powers(origin=1950) == pytest.approx(ridge)


def test_map_includes_the_density_of_a_sampled_prior():
    series = make_noisy_series(make_annual_times(16), 2, 1)
    model = to.Model(to.Function(lambda t, a: a, a=to.Normal(0, 0.25)), to.White(sigma=1))
    assert to.map_fit(series, model).parameters["a"] == pytest.approx(series.value.mean() / 2, abs=1e-3)


def test_least_squares_rejects_a_nonlinear_parameter():
    with pytest.raises(to.InputError, match="not linear in rate"):
        to.least_squares("global_temperature", "exponential")
