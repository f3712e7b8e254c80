import distributed
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import trendodds as to
from trendodds.forecast.distribution import Distribution
from trendodds.studies.backtest import build_origins, score_forecast

from helpers import get_error, make_annual_times, make_monthly_times, make_noisy_series

T = make_annual_times(60)
LINE = make_noisy_series(T, np.arange(60.0), 0.3)


def test_crps_of_a_normal_matches_its_closed_form():
    draws = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    exact = 0.7 * (2 * stats.norm.cdf(0.7) - 1) + 2 * stats.norm.pdf(0.7) - 1 / np.sqrt(np.pi)
    actual = score_forecast(Distribution(draws, np.ones_like(draws)), 0.7, 0.9)
    assert (actual["crps"], actual["width"], actual["covered"]) == (
        pytest.approx(exact, rel=0.015),
        pytest.approx(3.29, abs=0.01),
        True,
    )


def test_default_origins_of_mauna_loa_follow_the_reference_protocol():
    assert [origin.time for origin in build_origins(to.load("mauna_loa"))[0]] == [
        year + 0.5 for year in range(1980, 2021, 2)
    ]


def test_backtest_scores_true_outcomes_and_uses_no_future_data():
    settings = {"origins": [1980, 2000], "rises": [5, 20]}
    original = to.backtest(LINE, "line,quadratic", **settings)
    crossings = original.forecasts.query("kind == 'crossing' and model == 'average'")
    assert crossings["outcome"].tolist() == pytest.approx([1985.5, 2000.5, 2005.5, 2009.5], abs=0.9)
    assert crossings["median"].iloc[-1] == 2009.5  # cut off where the record ends
    assert crossings["cut_off"].tolist() == [False, False, False, True]
    assert original.table().loc["average", "crps"] < 0.5
    changed = to.backtest(to.Series(T, np.where(T > 2001, 1e3, LINE.value)), "line,quadratic", **settings, jobs=2)
    assert changed.forecasts[["median", "lower", "upper"]].equals(original.forecasts[["median", "lower", "upper"]])


def test_backtest_reports_skipped_origins():
    actual = to.backtest(LINE, "line", origins=[1900, 1990, 2009, 2050], rises=[5])
    assert actual.forecasts["origin"].unique().tolist() == [1990.5]
    assert actual.skipped_origins == (1900, 2009, 2050)
    assert get_error(to.backtest, LINE, "line", origins=[1990, np.nan]).parameter == "origins"


def test_validation_handles_a_short_series_and_a_gap():
    assert to.validate(LINE.select(np.arange(10)), "constant,line").chosen == "line"
    assert to.validate(LINE.select(np.r_[:20, 52:60]), "constant,line").chosen == "line"


def test_bayesian_validation_selects_the_true_curve():
    t = make_monthly_times(240)
    series = make_noisy_series(t, 0.05 * (t - 2000) ** 2 + np.sin(2 * np.pi * t), 0.1)
    study = to.validate(series, "line,quadratic", method="bayes", train_until=2011, validate_until=2015)
    assert study.chosen == "quadratic"
    assert study.test_rmse == pytest.approx(0.1, abs=0.06)


def test_sensitivity_to_prior_width_matches_the_occam_factor():
    model = to.Model(to.Line(origin=1950, c0=to.Normal(0, 100), c1=to.Normal(0, 100)), to.White(sigma=0.3))
    study = to.sensitivity(LINE, model, threshold=70)
    changes = study.variants["evidence_change"]
    assert changes["priors 10 times wider"] == pytest.approx(-2 * np.log(10), abs=0.01)
    assert changes["priors 10 times narrower"] == pytest.approx(2 * np.log(10), abs=0.02)
    assert study.variants["median"].tolist() == pytest.approx([2020.5] * len(changes), abs=0.5)
    assert study.conclusion.startswith("What holds: the best model")


def test_sensitivity_detects_dependence_on_the_last_years():
    study = to.sensitivity(
        make_noisy_series(T, np.maximum(np.arange(60.0) - 53, 0) + 0.1 * np.arange(60), 0.1),
        "line,broken_line",
        noise="white",
        threshold=20,
    )
    assert "data until" in study.conclusion.partition("what does not")[2]


@pytest.fixture(scope="module")
def stations():
    rows = [
        pd.DataFrame({"station": name, "year": T, "value": slope * LINE.value})
        for name, slope in (("a", 1), ("flat", 0), ("b", 2))
    ]
    return pd.concat(rows)


def test_batch_reports_an_invalid_series_in_its_row(stations):
    table = to.batch(stations, "constant,line", by="station", threshold=130)
    assert "constant" in table.loc["flat", "error"]
    assert table.loc[["a", "b"], "best"].tolist() == ["line", "line"]
    assert table.loc[["a", "b"], "median"].tolist() == pytest.approx([2080.5, 2015.5], abs=1.5)


def test_batch_on_a_non_calendar_axis_omits_the_policy_caveat(stations, command, tmp_path):
    stations.assign(height=stations["year"] - 1900).drop(columns="year").to_csv(tmp_path / "long.csv", index=False)
    options = ["--by", "station", "--time", "height", "--models", "line", "--threshold", 130, "--out", tmp_path / "out"]
    printed = command("compare", tmp_path / "long.csv", *options).out
    for text in printed, (tmp_path / "out/report.html").read_text("utf-8"):
        assert "long.csv" in text and "An extrapolation assumes" in text and "policy" not in text


def test_dask_cluster_gives_the_same_results(stations, command, tmp_path):
    stations.to_csv(tmp_path / "long.csv", index=False)
    arguments = [
        "compare",
        tmp_path / "long.csv",
        "--by",
        "station",
        "--models",
        "line",
        "--threshold",
        130,
        "--json",
    ]
    field = xr.DataArray([LINE.value, 2 * LINE.value], {"cell": [0, 1], "year": np.arange(1950, 2010)})
    with distributed.LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        assert command(*arguments, "--scheduler", cluster.scheduler_address).json == command(*arguments).json
        with distributed.Client(cluster) as client:
            remote = to.backtest(LINE, "line", origins=[1990, 2000], jobs=client.get_executor())
            remote_maps = to.batch(field, "line", threshold=130, jobs=client.get_executor())
    assert remote_maps["median"].to_numpy() == pytest.approx([2080.5, 2015.5], abs=1.5)
    assert remote_maps.identical(to.batch(field, "line", threshold=130))
    assert remote.forecasts.equals(to.backtest(LINE, "line", origins=[1990, 2000]).forecasts)


def test_intervals_and_probabilities_are_calibrated_on_data_from_the_priors():
    noise = to.White(sigma=to.LogUniform(0.3, 1))
    level = to.Normal(0, 1)
    models = [
        to.Model(to.Constant(c0=level), noise),
        to.Model(to.Line(origin=1965, c0=level, c1=to.Normal(0, 0.03)), noise),
    ]
    covered, wins, stated = [], [], []
    for seed in range(80):
        model = models[seed % 2].bind(LINE)
        truth = {
            name: values[0]
            for name, values in model.parameter_space.sample_prior(1, np.random.default_rng(seed)).items()
        }
        result = to.compare(model.simulate(make_annual_times(30), seed=1000 + seed, **truth), models)
        summary = result[model.name].summary()
        covered += [summary.loc[name, "lower"] <= value <= summary.loc[name, "upper"] for name, value in truth.items()]
        wins.append(result.best.name == model.name)
        stated.append(max(result.probabilities.values()))
    assert np.mean(covered) == pytest.approx(0.9, abs=3 * np.sqrt(0.09 / len(covered)))
    assert np.mean(wins) == pytest.approx(np.mean(stated), abs=3 * np.sqrt(0.16 / 80))


def test_sensitivity_ignores_shorter_series_for_an_observed_crossing():
    study = to.sensitivity(LINE, "line:white", threshold=57)  # later than the shortened record's end
    assert "the median (2007." in study.conclusion.split(";")[0]
