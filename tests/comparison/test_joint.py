"""Joint models against a dense Gaussian oracle, and their path through the rest of the package."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import trendodds as to
from trendodds.comparison.run import merge_series
from trendodds.comparison.settings import ComparisonConfig
from trendodds.inference.fit import FitRun
from trendodds.inference.variants import fit_mixture
from trendodds.terms.priors import SpikeAndSlab

from helpers import compute_dense_covariance, get_error, make_annual_times, make_monthly_times, make_noisy_series

TIME = make_annual_times(50)
QUICK = {"sampler": "adaptive"}


def make_group(slopes=(1, 1, 1), seed=0):
    """Lines with their own offsets, noise levels and ranges, on a common walk."""
    rng = np.random.default_rng(seed)
    common = rng.normal(0, 0.3, 50).cumsum() + rng.normal(0, 0.5, 50)
    rows = [np.arange(50), np.arange(5, 50), np.delete(np.arange(44), [10, 11])]
    return {
        name: to.Series(TIME, common + slope * (TIME - 1975) + offset + rng.normal(0, sd, 50)).select(kept)
        for name, slope, offset, sd, kept in zip("abc", slopes, (0, 10, -4), (0.2, 0.4, 0.8), rows, strict=True)
    }


@pytest.fixture(scope="module")
def result():
    return to.compare_joint(make_group(), "constant,line")


def build_dense_moments(model, parameters, time, member):
    """The mean and covariance of observations of the members, written out from the names of the parameters."""
    p, is_same = parameters, member[:, None] == member
    x = (time - model.curves[0].record.middle) / (model.curves[0].record.span / 2)
    own = {
        key: np.array([p.get(f"{key}[{name}]", 0) for name in member])
        for key in ("c0", "c1", "offset", "slope_deviation", "sin1", "cos1")
    }
    mean = p.get("c0", 0) + own["c0"] + own["offset"] + (p.get("c1", 0) + own["c1"] + own["slope_deviation"]) * x
    mean += own["sin1"] * np.sin(2 * np.pi * time) + own["cos1"] * np.cos(2 * np.pi * time)
    by_name = {
        term.membership.member: term.membership.scale for term in model.noise_terms if isinstance(term, to.White)
    }
    scales, lag = np.array([by_name[name] for name in member]), abs(time[:, None] - time)
    covariance = compute_dense_covariance([to.RandomWalk()], time, p) * (1 if "c0" in p else is_same)
    covariance += p["ar_sd"] ** 2 * np.exp(-lag / p["ar_time"]) + p["shared_sigma"] ** 2 * np.exp(
        -lag / p["shared_sigma_time"]
    )
    own_covariance = p["own_ar_sd"] ** 2 * np.exp(-lag / p["own_ar_time"]) + p["own_sigma"] ** 2 * np.eye(len(time))
    return mean, covariance + own_covariance * is_same * np.outer(scales, scales)


@pytest.mark.parametrize("structure", range(3), ids=["shared", "slopes", "independent"])
def test_likelihood_and_forecast_match_a_dense_oracle(structure):
    from trendodds.comparison.settings import ComparisonConfig

    rng, months = np.random.default_rng(structure), make_monthly_times(48)
    members = {
        "a": make_noisy_series(months, months - 2000, 0.3, seed=1),
        "b": replace(make_noisy_series(months[:30:2], months[:30:2] - 1997, 0.5), error=rng.uniform(0.1, 0.3, 15)),
        "c": make_noisy_series(np.sort(rng.uniform(2000.5, 2003.9, 25)), 2.0, 1.0),
    }
    series = merge_series(members)
    model = ComparisonConfig("line", harmonics=1, robust=False).bind_candidates(series).mixtures[0].variants[structure]
    parameters = {name: float(values[0]) for name, values in model.parameter_space.sample_prior(1, rng).items()}
    names = np.array(series.member_names)[series.group_indices]
    mean, covariance = build_dense_moments(model, parameters, series.time, names)
    covariance += np.diag(series.error**2)
    assert model.log_likelihood(series, **parameters) == pytest.approx(
        stats.multivariate_normal.logpdf(series.value, mean, covariance), abs=1e-5
    )

    result = to.Comparison(FitRun(model.with_priors(**parameters), series, 0, to.Sampler()).finish())
    future, count = make_monthly_times(12, 2005), len(series)
    all_names = np.r_[names, ["a"] * 12]
    mean, joint = build_dense_moments(model, parameters, np.r_[series.time, future], all_names)
    gain = np.linalg.solve(covariance, joint[:count, count:]).T
    expected_mean = (mean[count:] + gain @ (series.value - mean[:count])).mean()
    expected_sd = np.sqrt((joint[count:, count:] - gain @ joint[:count, count:]).mean())
    samples = result.value(2005, series="a").values
    assert samples.mean() == pytest.approx(expected_mean, abs=0.07 * expected_sd)
    assert samples.std() == pytest.approx(expected_sd, rel=0.05)


def test_one_series_alone_has_the_evidence_of_compare():
    series = make_group()["a"]
    assert to.compare_joint({"a": series}, "line").log_evidence == to.compare(series, "line").log_evidence


def test_copies_of_one_series_do_not_narrow_the_interval():
    series = make_group()["c"]
    single = to.compare(series, "line", robust=False, transform="identity")  # a joint model has no variance trend
    triple = to.compare_joint(dict.fromkeys("abc", series), "line")
    assert np.ptp(triple.value(2010).interval()) == pytest.approx(np.ptp(single.value(2010).interval()), rel=0.1)
    assert np.ptp(triple.growth().interval()) == pytest.approx(np.ptp(single.growth().interval()), rel=0.15)


@pytest.mark.parametrize(
    ("slopes", "expected"), [((1, 1, 1), "shared"), ((1, 1.1, 0.93), "slopes"), ((1, -1, 3), "independent")]
)
def test_evidence_finds_the_sharing_structure(slopes, expected):
    assert next(iter(to.compare_joint(make_group(slopes), "line", **QUICK).sharing)) == expected


def test_common_signal_is_the_mean_and_differences_are_contrasts(result):
    levels = {name: result.value(2010, "trend", series=name) for name in "abc"}
    residual = (levels["a"] + levels["b"] + levels["c"]) / 3 - result.value(2010, "trend")
    assert abs(residual.values).max() < 1e-9
    assert (levels["b"] - levels["a"]).interval() == pytest.approx((10, 10), abs=0.25)
    # The common walk cancels, although the series c ends six years earlier.
    lower, upper = (result.value(2030, series="a") - result.value(2030, series="c")).interval()
    assert (lower, upper) == pytest.approx((4 - 1.36, 4 + 1.36), abs=0.45)
    assert (result.crossing(50, series="c") - result.crossing(50, series="b")).median == pytest.approx(14, abs=1.5)


def test_other_series_inform_the_years_after_one_has_ended(result):
    assert result.forecast(3, series="c").index.tolist() == [1994.5, 1995.5, 1996.5]
    assert result.value(1998, series="c").median == pytest.approx(make_group()["a"].value[48] - 4, abs=0.5)


def test_outlier_is_attributed_to_its_series():
    group = make_group()
    group["b"] = replace(group["b"], value=group["b"].value + 30 * (group["b"].time == 1980.5))
    events = to.compare_joint(group, "line", **QUICK).events()
    assert events[["series", "time", "kind"]].to_numpy().tolist() == [["b", 1980.5, "outlier"]]


def test_joint_result_is_saved_reopened_and_reported(result, tmp_path, command):
    frames = [pd.DataFrame({"site": name, "time": each.time, "y": each.value}) for name, each in make_group().items()]
    pd.concat(frames).to_csv(tmp_path / "long.csv", index=False)
    arguments = (
        "--by",
        "site",
        "--joint",
        "--models",
        "constant,line",
        "--threshold",
        50,
        "--at",
        2010,
        "--scores",
        "loo",
    )
    summary = command("compare", tmp_path / "long.csv", *arguments, "--out", tmp_path / "out", "--json").json
    assert summary["sharing"] == pytest.approx(result.sharing, abs=0.03)
    assert [each["name"] for each in summary["series"]] == list("abc")
    assert summary["series"][1]["crossings"][0]["median"] == pytest.approx(
        result.crossing(50, series="b").median, abs=0.2
    )
    assert (tmp_path / "out/figures/by_series.png").exists()
    assert command("report", tmp_path / "out", "--json").json == summary
    to.save(result, tmp_path / "result.nc")
    assert to.reopen(tmp_path / "result.nc").forecast(5, series="c").equals(result.forecast(5, series="c"))


def test_invalid_joint_request_names_its_cause(result):
    series = make_group()["a"]
    assert "at most 24" in str(get_error(to.compare_joint, dict.fromkeys(map(str, range(25)), series)))
    assert "units" in str(get_error(to.compare_joint, {"a": replace(series, unit="m"), "b": replace(series, unit="K")}))
    assert "Gaussian" in str(get_error(to.compare_joint, make_group(), "line", noise="student"))
    assert "a, b, c" in str(get_error(result.crossing, 50, series="d"))


def test_pilot_runs_keep_every_sharing_structure_that_matters():
    config = ComparisonConfig("line")
    candidates = config.bind_candidates(merge_series(make_group((1, 1.03, 1))))
    (mixture,), series = candidates.mixtures, candidates.series
    evidences = [FitRun(model, series, 1, to.Sampler()).finish().log_evidence for model in mixture.variants]
    actual = fit_mixture(mixture, series, 0, to.Sampler())
    assert actual.log_evidence == pytest.approx(special.logsumexp(evidences, b=1 / 3), abs=0.15)


def test_threads_do_not_change_a_joint_result(result):
    threaded = to.compare_joint(make_group(), "constant,line", jobs=2)
    assert threaded.best.log_evidence == result.best.log_evidence
    assert (threaded.best.log_likelihoods == result.best.log_likelihoods).all()


def test_cases_that_a_likelihood_sums_do_not_multiply_with_the_series():
    group = {str(seed): make_noisy_series(TIME + seed / 100, TIME - 1950, 1) for seed in range(24)}
    candidates = ComparisonConfig("damped_slope,cycle", robust=False).bind_candidates(merge_series(group))
    for model in candidates.models:
        assert sum(isinstance(prior, SpikeAndSlab) for prior in model.priors.values()) <= 1
