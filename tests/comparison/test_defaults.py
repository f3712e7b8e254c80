"""The default comparison on series that are not smooth gas records."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trendodds as to
from trendodds.terms.mean.shifts import LevelShifts

from helpers import get_error, make_annual_times, make_monthly_times, make_noisy_series, write_csv

CASES_DIRECTORY = Path(__file__).parent / "cases"
CASES = pd.read_csv(CASES_DIRECTORY / "expected.tsv", sep="\t", index_col="file")
YEARS, ELAPSED = make_annual_times(60), np.arange(60.0)
LINE = make_noisy_series(YEARS, 100 + ELAPSED, 1.0)
GROWTH = to.Series(YEARS, np.exp(0.08 * ELAPSED + np.random.default_rng(0).normal(0, 0.1, 60)))
DECLINE = make_noisy_series(YEARS, 40.5 - 0.3 * ELAPSED, 0.5)  # reaches zero at 2085.5


def add_errors(series, rows, size):
    value = series.value.copy()
    value[rows] += size
    return replace(series, value=value)


@pytest.mark.parametrize("name", CASES.index)
def test_interval_holds_the_true_crossing(name):
    threshold, truth = CASES.loc[name, ["threshold", "true_crossing"]]
    crossing = to.compare(CASES_DIRECTORY / name).crossing(threshold)
    lower, upper = crossing.interval()
    if truth == "never":
        assert crossing.probability_not_reached > 0.5
    else:
        assert lower <= float(truth) <= upper
        assert crossing.median == pytest.approx(float(truth), abs=2)


@pytest.mark.parametrize("seed", range(6))
def test_outliers_are_located_and_leave_the_crossing_unchanged(seed):
    rng = np.random.default_rng(seed)
    rows, sizes = np.sort(rng.choice(58, 3, replace=False)), rng.choice([-1, 1], 3) * 10 ** rng.uniform(1.2, 5, 3)
    result = to.compare(add_errors(LINE, rows, sizes), "line")
    events = result.events().query("probability > 0.5")
    assert events["time"].tolist() == YEARS[rows].tolist()
    assert set(events["kind"]) == {"outlier"}
    assert events["size"].to_numpy() == pytest.approx(sizes, abs=3.5)
    crossing, expected = (
        result.crossing(175),
        to.compare(LINE.select(np.setdiff1d(range(60), rows)), "line").crossing(175),
    )
    assert (crossing.spec.direction, crossing.already_crossed) == ("up", None)
    assert crossing.interval() == pytest.approx(expected.interval(), abs=0.6)


def test_more_outliers_than_can_be_enumerated_are_all_found():
    times, rows = make_monthly_times(360), np.arange(7, 360, 17)
    result = to.compare(add_errors(make_noisy_series(times, times - 1700, 0.3), rows, 20), "line")
    assert result.events().query("probability > 0.5")["time"].tolist() == times[rows].tolist()


def test_plain_sampler_finds_the_outliers_too():
    series = add_errors(LINE, [20], 900)
    plain, tuned = (to.compare(series, "line", sampler=each) for each in (to.Sampler("plain", 100), "tuned"))
    assert plain.events()["time"].tolist() == [YEARS[20]]
    assert plain.log_evidence == pytest.approx(tuned.log_evidence, abs=4 * plain.best.error)


def test_exact_line_has_no_variance_trend():
    assert "No clear change of variance." in to.compare(to.Series(YEARS, 105 + ELAPSED), "line").findings


def test_tilted_prior_gives_no_warning_and_reopens_with_its_bare_curve(tmp_path):
    result = to.compare(LINE, to.Exponential())
    assert result.warnings() == []
    to.save(result, tmp_path / "result.nc")
    assert to.reopen(tmp_path / "result.nc", to.Exponential()).log_evidence == result.log_evidence


def test_one_bad_replicate_is_an_outlier():
    times = np.repeat(make_annual_times(20), 3)
    series = add_errors(make_noisy_series(times, times - 1800, 0.5), [31], 30)
    assert to.compare(series, "line").events()["value"].tolist() == [series.value[31]]


def test_outlier_in_an_averaged_series_makes_no_crossing():
    times = 2000 + np.arange(2400) / 365
    result = to.compare(add_errors(make_noisy_series(times, 50 + times - 2000, 0.2), [900], 5000), "line", harmonics=0)
    assert result.series.original is not None
    assert [result.crossing(60, name).already_crossed for name in ("annual-mean", "first-touch")] == [None, None]


def test_bad_last_value_is_an_outlier_or_a_shift_at_the_prior_odds():
    probabilities = to.compare(add_errors(LINE, [59], 30), "line").events().set_index("kind")["probability"]
    assert probabilities.to_dict() == pytest.approx({"outlier": 5 / 6, "shift": 1 / 6}, abs=0.03)


@pytest.mark.parametrize(("factor", "seed"), [(0.5, 0), (10, 1000), (10, 1001), (10, 1006)])
def test_two_bad_last_values_leave_the_median_near_the_truth(factor, seed):
    line = make_noisy_series(YEARS, 100 + ELAPSED, 1.0, seed)
    result = to.compare(add_errors(line, [58, 59], (factor - 1) * line.value[58:]), "line")
    assert result.crossing(175).already_crossed is None
    assert result.events().query("probability > 0.5")["kind"].tolist() == ["outlier", "outlier"]
    assert result.crossing(175).median == pytest.approx(YEARS[0] + 75, abs=2)


def test_level_shift_is_part_of_the_level_but_not_of_the_instantaneous_growth(monkeypatch):
    result = to.compare(add_errors(LINE, slice(40, None), 15), "line")
    ((time, kind, _, size, probability),) = result.events().to_numpy()
    assert (time, kind, size) == (YEARS[40], "shift", pytest.approx(15, abs=1.5))
    assert probability > 0.99
    assert result.value(2005, "trend").median == pytest.approx(170, abs=1)
    assert result.growth(YEARS[40]).median == pytest.approx(1, abs=0.1)
    # One shift in 59 years gives the rate 1 / 118 a year. A shift of under 5 has the probability 0.26.
    futures = [result.value(2039, "trend")]
    monkeypatch.setattr(LevelShifts, "sample_continuation", lambda *arguments: None)
    futures.append(to.compare(result.series, "line").value(2039, "trend"))
    with_shifts, without_shifts = (np.mean(abs(each.values - each.median) < 5) for each in futures)
    assert 1 - with_shifts / without_shifts == pytest.approx(0.74 * -np.expm1(-30 / 118), abs=0.025)


@pytest.mark.parametrize("value", [np.tile([3.0, 3, 3, 3, 4], 12), np.where(ELAPSED % 13 == 5, 7.0, 0.0)])
def test_rare_changes_of_a_repeated_value_are_not_outliers(value):
    assert to.compare(to.Series(YEARS, value), "constant").events().empty


def test_growing_variance_is_estimated_and_continues_in_the_forecast():
    times = make_annual_times(300, 1700)
    sds = np.exp(np.linspace(-2, 0, 300))  # the variance trend is 4
    result = to.compare(to.Series(times, sds * np.random.default_rng(1).normal(size=300)), "constant")
    assert result.parameter("variance_trend").median == pytest.approx(4, abs=0.9)
    assert np.ptp(result.value(2005).interval()) == pytest.approx(2 * 1.645, rel=0.25)
    assert any("times as large" in sentence for sentence in result.findings)


def test_evidence_is_the_prior_weighted_sum_over_the_transforms():
    series = make_noisy_series(YEARS[:20], 10 + 0.8 * ELAPSED[:20], 1.5)
    weights = {"identity": 1, "sqrt": 1, "log": 0.01}
    fits = {name: to.fit(series, "line", transform=name) for name in weights}
    contributions = {name: weights[name] / 2.01 * np.exp(fit.log_evidence) for name, fit in fits.items()}
    result, total = to.compare(series, "line"), sum(contributions.values())
    assert result["line"].log_evidence == pytest.approx(np.log(total), abs=0.02)
    assert result.transforms["sqrt"] == pytest.approx(contributions["sqrt"] / total, abs=0.01)
    expected = sum(
        contributions[name] / total * to.Comparison(fit).value(2000).probability_above(58) for name, fit in fits.items()
    )
    assert 0.1 < expected < 0.9
    assert result.value(2000).probability_above(58) == pytest.approx(expected, abs=0.03)


def test_proportional_scatter_selects_the_log_scale_in_any_unit():
    results = [to.compare(replace(GROWTH, value=factor * GROWTH.value), "constant,line") for factor in (1, 1e6)]
    assert results[0].transforms["log"] > 0.95
    assert "line on the log scale" in results[0].verdict.text
    assert results[1].log_evidence == pytest.approx(results[0].log_evidence - 60 * np.log(1e6), abs=0.05)
    assert results[1].crossing(4e8).median == pytest.approx(results[0].crossing(400).median, abs=0.1)


@pytest.mark.parametrize(
    ("series", "models"),
    [
        (GROWTH, to.Model(to.Line())),
        (GROWTH, to.Line(c1=to.Normal(0, 5))),
        (replace(GROWTH, unit="°C"), "line"),
        (replace(GROWTH, baseline="1850-1900"), "line"),
        (LINE, "line"),
    ],
)
def test_transform_is_not_chosen_where_it_would_change_the_meaning(series, models):
    assert to.compare(series, models).transforms == {"identity": pytest.approx(1)}


def test_explicit_model_and_explicit_noise_get_no_robust_terms():
    series = add_errors(LINE, [20], 50)
    assert list(to.fit(series, to.Model(to.Line())).draws) == ["c0", "c1", "sigma", "ar_sd", "ar_time", "walk"]
    assert list(to.fit(series, "line", noise="white").draws) == ["c0", "c1", "sigma"]
    assert to.compare(series, "line", noise="white", robust=True).events()["time"].tolist() == [YEARS[20]]


def test_logit_keeps_a_percentage_below_100():
    log_odds = make_noisy_series(YEARS, 0.1 * (ELAPSED - 30), 0.1).value
    result = to.compare(to.Series(YEARS, 100 / (1 + np.exp(-log_odds)), unit="%"), "line")
    assert result.transforms["logit"] > 0.99
    assert result.crossing(99, "trend").median == pytest.approx(YEARS[30] + 10 * np.log(99), abs=1)


@pytest.mark.parametrize(
    ("series", "settings", "expected_minimum"),
    [
        (DECLINE, {}, 0),
        (DECLINE, {"bounds": (10, None)}, 10),
        (DECLINE, {"bounds": "10,100"}, 10),
        (DECLINE, {"bounds": "none"}, None),
        (replace(DECLINE, unit="degC"), {}, None),
        (replace(DECLINE, baseline="1961-1990"), {}, None),
    ],
)
def test_forecast_stays_within_the_bounds(series, settings, expected_minimum):
    result = to.compare(series, "line", transform="identity", **settings)
    minima = [result.forecast()["lower"].min(), *(result.value(2120, name).quantile(0) for name in (None, "trend"))]
    if expected_minimum is None:
        assert max(minima) < -5
    else:
        assert minima == [expected_minimum] * 3
    assert any("Forecasts stay" in sentence for sentence in result.findings) == (expected_minimum is not None)


def test_threshold_lifts_an_assumed_bound_but_not_that_of_a_count_or_a_given_one():
    assert to.compare(DECLINE, "line").crossing(-3, "trend").median == pytest.approx(2095.5, abs=4)
    for series, settings in (replace(DECLINE, value=DECLINE.value.round()), {}), (DECLINE, {"bounds": (0, 50)}):
        assert to.compare(series, "line", transform="identity", **settings).crossing(-3).probability_not_reached == 1


@pytest.mark.parametrize(
    ("settings", "parameter"),
    [
        ({"bounds": (5, 1)}, "bounds"),
        ({"bounds": "0"}, "bounds"),
        ({"bounds": (0, 1)}, "bounds"),
        ({"bounds": (0, float("nan"))}, "bounds"),
        ({"transform": "cube"}, "transform"),
        ({"transform": "logit"}, "bounds"),
        ({"robust": "no"}, "robust"),
    ],
)
def test_invalid_setting_names_its_parameter(settings, parameter):
    assert get_error(to.compare, LINE, "line", **settings).parameter == parameter


def test_short_series_omits_the_larger_default_models_with_a_note():
    result = to.compare(LINE.select(np.arange(8)))
    assert {"constant", "line", "quadratic"} <= set(result.fits)
    assert "quartic" not in result.fits
    assert "quartic" in result.notes[0]
    assert get_error(to.compare, LINE.select(np.arange(8)), "line,quartic").code == "insufficient_data"


def test_season_competes_with_a_trend_in_a_short_series():
    times = make_monthly_times(18)
    seasonal = to.compare(make_noisy_series(times, 50 + 5 * np.sin(2 * np.pi * times), 0.3), "constant,line")
    rising = to.compare(make_noisy_series(times, 50 + 8 * (times - 2000), 0.3), "constant,line")
    assert (seasonal.verdict.trend, "sin1" in seasonal.best.draws) == (False, True)
    assert (rising.best.name, "sin1" in rising.best.draws) == ("line", False)


def test_variants_events_and_bounds_survive_saving(tmp_path):
    series = add_errors(add_errors(make_noisy_series(YEARS, 20 + 0.6 * ELAPSED, 2), [20], 40), slice(45, None), 25)
    result = to.compare(series, "line,damped_slope,cycle,exponential", bounds=(0, 500))
    to.save(result, tmp_path / "result.nc")
    reopened = to.reopen(tmp_path / "result.nc")
    assert len(result.variants) > 4
    assert set(result.events()["kind"]) == {"outlier", "shift"}
    assert repr(reopened) == repr(result)
    assert [(repr(fit.model), each) for fit, each in reopened.variants] == [
        (repr(fit.model), each) for fit, each in result.variants
    ]
    assert np.array_equal(reopened.crossing(120).values, result.crossing(120).values)


def test_command_lists_the_events_in_the_text_the_json_and_the_tables(command, tmp_path):
    path = write_csv(tmp_path / "series.csv", add_errors(LINE, [20], 900))
    arguments = ["compare", path, "--models", "line", "--threshold", 175, "--bounds", "0,2000", "--jobs", 1]
    text = " ".join(command(*arguments, "--out", tmp_path / "out").out.split())
    assert "at 1970 (over 99%)" in text
    assert "between 0 and 2000 (--bounds)" in text
    assert pd.read_csv(tmp_path / "out/tables/events.csv")["time"].tolist() == [1970.5]
    (event,) = command(*arguments, "--json").json["events"]
    assert (event["time"], event["kind"], event["size"]) == (1970.5, "outlier", pytest.approx(900, abs=3))
    assert command(*arguments, "--no-robust", "--json").json["events"] == []


def test_figures_mark_the_events():
    result = to.compare(add_errors(add_errors(LINE, [20], 900), slice(45, None), 15), "line")
    for ax in to.plot.forecast(result), to.plot.residuals(result):
        assert {"outlier", "level shift"} <= {text.get_text() for text in ax.get_legend().get_texts()}
        assert ax.get_ylim()[1] < 500
