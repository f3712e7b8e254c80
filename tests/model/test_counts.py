"""Count models against quadrature, and their path through the rest of the package."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import trendodds as to

from helpers import ROOT, compute_dense_covariance, get_error, make_annual_times, make_monthly_times

TIME = make_annual_times(40)
EXPOSURE = np.random.default_rng(0).uniform(0.5, 3, 40)
LINE = to.Line(origin=1970, scale=20, c0=to.Normal(0, 2), c1=to.Normal(0, 2))
COAL = ROOT / "models/data/coal_disasters.csv"


def make_counts(mean, seed=0, time=TIME, **keywords):
    return to.Series(time, np.random.default_rng(seed).poisson(mean, len(time)), **keywords)


def compute_log_mass(counts, mean, dispersion=0):
    if dispersion:
        return stats.nbinom.logpmf(counts, 1 / dispersion, 1 / (1 + dispersion * mean))
    return stats.poisson.logpmf(counts, mean)


def assert_evidence(fit, expected, oracle_error=0.0):
    assert fit.convergence.converged and fit.error < 0.06
    assert fit.log_evidence == pytest.approx(expected, abs=3 * np.hypot(fit.error, oracle_error))


@pytest.mark.parametrize("dispersion", [0, 0.5])
@pytest.mark.parametrize(
    "series",
    [
        make_counts(4 * EXPOSURE * np.exp(-0.03 * (TIME - 1970)), exposure=EXPOSURE),
        make_counts(4 * np.exp(-0.4 * (TIME - 1950)), seed=1),
        to.Series(TIME, np.arange(40) == 7),
    ],
    ids=["exposure", "decline to zero", "one event"],
)
def test_evidence_and_posterior_match_quadrature_without_a_latent_process(series, dispersion):
    c0, c1 = np.meshgrid(*[np.linspace(-12, 6, 361)] * 2)
    mean = np.exp(c0[..., None] + c1[..., None] * (TIME - 1970) / 20) * series.optional_columns.get("exposure", 1)
    log_likelihood = compute_log_mass(series.value, mean, dispersion).sum(axis=-1)
    log_joint = log_likelihood + stats.norm.logpdf([c0, c1], 0, 2).sum(axis=0)
    weights = special.softmax(log_joint)
    fit = to.fit(series, to.Model(LINE, to.NegativeBinomial(dispersion=dispersion) if dispersion else to.Poisson()))
    assert_evidence(fit, special.logsumexp(log_joint) + 2 * np.log(0.05))
    assert fit.mean_fit == pytest.approx((weights * log_likelihood).sum(), abs=0.1)
    for name, grid in {"c0": c0, "c1": c1}.items():
        sd = np.sqrt((weights * grid**2).sum() - (weights * grid).sum() ** 2)
        assert fit.draws[name].mean() == pytest.approx((weights * grid).sum(), abs=0.08 * sd)
        assert fit.draws[name].std() == pytest.approx(sd, rel=0.07)


def run_grid_filter(counts, level, sd, correlation, dispersion=0):
    """The exact log probability of counts on an AR(1) process, and the mean of the next count."""
    grid = np.linspace(-6, 6, 161) * sd
    transition = special.softmax(
        -((grid - correlation * grid[:, None]) ** 2) / (2 * sd**2 * (1 - correlation**2)), axis=1
    )
    state, total = special.softmax(-(grid**2) / (2 * sd**2)), 0.0
    for mass in np.exp(compute_log_mass(counts[:, None], np.exp(level + grid), dispersion)):
        total += np.log(state @ mass)
        state = (state * mass / (state @ mass)) @ transition
    return total, state @ np.exp(level + grid)


@pytest.mark.parametrize(("row_count", "dispersion"), [(40, 0), (40, 0.3), (400, 0)])
def test_evidence_and_forecast_match_a_grid_filter_with_a_latent_process(row_count, dispersion):
    term = to.NegativeBinomial(dispersion=dispersion) if dispersion else to.Poisson()
    model = to.Model(to.Constant(c0=to.Normal(0.5, 0.5)), to.AR1(ar_sd=to.Uniform(0.5, 1.2), ar_time=3) + term)
    series = model.simulate(make_annual_times(row_count), seed=1, c0=0.3, ar_sd=0.9)
    levels, sds = np.linspace(-1.5, 2.5, 41), 0.5 + 0.7 * (np.arange(14) + 0.5) / 14
    filtered = [[run_grid_filter(series.value, c0, sd, np.exp(-1 / 3), dispersion) for c0 in levels] for sd in sds]
    log_likelihoods, next_means = np.moveaxis(filtered, -1, 0)
    log_joint = log_likelihoods + stats.norm.logpdf(levels, 0.5, 0.5) + np.log(0.1 / 14)
    result = to.compare(series, model)
    assert_evidence(result.best, special.logsumexp(log_joint))
    forecast = result.value(int(series.end) + 1).values
    assert not (forecast % 1).any()
    assert forecast.mean() == pytest.approx((special.softmax(log_joint) * next_means).sum(), rel=0.08)


@pytest.mark.parametrize(
    "noise",
    [
        to.White(sigma=0.4) + to.RandomWalk(walk=0.2),
        to.SlopeWalk(slope_walk=0.05),
        to.DampedSlope(slope_sd=0.1, slope_time=4),
        to.Matern(2.5, gp_sd=0.6, gp_time=4),
        to.StochasticCycle(cycle_sd=0.5, period=5, coherence=3),
        to.SquaredExponential(gp_sd=0.6, gp_time=2),
        to.AR1(ar_sd=0.5, ar_time=2) + to.VarianceTrend(variance_trend=1),
    ],
    ids=lambda noise: noise.terms[-1].name,
)
def test_evidence_matches_prior_sampling_under_every_latent_term(noise):
    time, counts = np.array([0, 1, 1, 2.5, 4, 5, 7, 8, 9.5]) + 1970, np.array([1, 0, 2, 3, 1, 0, 0, 4, 2])
    parameters = {name: prior.value for term in noise.terms for name, prior in term.priors.items()}
    covariance = compute_dense_covariance(noise.terms, time, parameters, with_white=True) + 0.25
    log_rates = np.random.default_rng(0).multivariate_normal(np.zeros(9), covariance, 400_000, method="eigh")
    ratios = np.exp(stats.poisson.logpmf(counts, np.exp(log_rates)).sum(axis=1))
    fit = to.fit(to.Series(time, counts), to.Model(to.Constant(c0=to.Normal(0, 0.5)), noise + to.Poisson()))
    assert_evidence(fit, np.log(ratios.mean()), ratios.std() / ratios.mean() / len(ratios) ** 0.5)


@pytest.mark.parametrize("sampler", ["tuned", "plain"])
def test_evidence_with_sampled_coefficient_and_dispersion_matches_quadrature(sampler):
    series, midpoints = make_counts(3 * np.random.default_rng(0).gamma(2, 0.5, 40)), (np.arange(200) + 0.5) / 200
    means = np.exp(2 * midpoints)[:, None]
    table = [compute_log_mass(series.value, means, 0.01 * 300**each).sum(axis=1) for each in midpoints]
    model = to.Model(to.Constant(c0=to.Uniform(0, 2)), to.NegativeBinomial(dispersion=to.LogUniform(0.01, 3)))
    fit = to.fit(series, model, sampler=sampler)
    assert fit.log_evidence == pytest.approx(special.logsumexp(table) - 2 * np.log(200), abs=3 * fit.error)
    assert to.cross_check(fit)["agree"].all()


def test_coal_disasters_change_near_1890_and_are_never_forecast_below_zero():
    """Carlin, Gelfand and Smith (1992) find the mode at 1891."""
    result = to.compare(COAL, ["line", "stepped_line"], family="poisson", noise="poisson")
    assert result.best.name == "stepped_line"
    assert result.parameter("change1").median == pytest.approx(1891, abs=2)
    assert result.forecast(level=0.999)["lower"].min() == 0


@pytest.mark.parametrize(
    ("series", "keywords", "is_count"),
    [
        (make_counts(5), {}, True),
        (make_counts(0.2), {}, True),
        (make_counts(500), {}, False),
        (make_counts(500 * EXPOSURE), {"exposure": EXPOSURE}, True),
        (make_counts(5, unit="mm"), {}, False),
        (make_counts(5, error=np.ones(40)), {}, False),
        (to.Series(TIME, np.arange(40) + np.arange(40) % 2), {}, False),
        (to.Series(TIME, make_counts(5).value - 6), {}, False),
        (make_counts(5), {"family": "gaussian"}, False),
        (make_counts(5), {"noise": "white"}, False),
        (make_counts(5), {"transform": "identity"}, False),
    ],
)
def test_default_family_is_a_count_model_only_for_small_counts(series, keywords, is_count):
    result = to.compare(series, "constant", **keywords)
    assert bool(result.best.model.count_term) == ("Fitted as counts" in repr(result)) == is_count


def test_priors_in_the_unit_of_the_data_keep_a_gaussian_model():
    assert not to.fit(make_counts(5), to.Constant(c0=to.Normal(5, 1))).model.count_term


def test_growing_effort_is_not_a_trend_and_forecasts_are_at_its_last_value(tmp_path, command):
    effort = np.linspace(1, 8, 40)
    frame = pd.DataFrame({"year": TIME.astype(int), "effort": effort, "birds": make_counts(5 * effort).value})
    frame.loc[40] = [1949, 0, 0]
    frame.iloc[::-1].to_csv(tmp_path / "birds.csv", index=False)
    result = to.compare(frame, "constant,line", exposure="effort")
    assert result.best.name == "constant"
    assert result.value(1995).median == pytest.approx(40, abs=4)
    assert result.value(1955, "trend").median == pytest.approx(40, abs=4)
    assert to.read(frame[["year", "birds"]], exposure=frame["effort"]).exposure == pytest.approx(effort)
    arguments = tmp_path / "birds.csv", "--exposure", "effort", "--models", "constant,line"
    summary = command("compare", *arguments, "--threshold", 20, "--out", tmp_path / "out", "--json").json
    assert summary["models"][0]["log_evidence"] == pytest.approx(result.best.log_evidence)
    assert "Not shown" not in (tmp_path / "out/report.html").read_text("utf-8")
    assert to.reopen(tmp_path / "out").forecast(5).equals(result.forecast(5))
    scores = command("backtest", *arguments, "--origins", "1970,1980", "--json").json["values"][0]
    assert scores["coverage"] > 0.7
    assert command("sensitivity", *arguments, "--json").json["variants"][0]["best"] == "constant"
    assert command("validate", *arguments, "--method", "bayes", "--json").json["test_rmse"] < 10


def test_mistyped_last_count_is_an_outlier():
    series = make_counts(8)
    result = to.compare(replace(series, value=np.append(series.value[:-1], 80)), "constant,line")
    assert result.events()[["time", "kind"]].to_numpy().tolist() == [[1989.5, "outlier"]]
    assert result.value(1992).median == pytest.approx(8, abs=1.5)
    assert to.plot.residuals(result).get_legend()


def test_season_of_monthly_counts_is_recovered():
    time = make_monthly_times(120)
    result = to.compare(make_counts(np.exp(1 + np.sin(2 * np.pi * time)), time=time), "constant")
    assert result.parameter("sin1").median == pytest.approx(1, abs=0.2)
    assert result.value(2012).median == pytest.approx(np.e * special.i0(1), rel=0.15)


def test_mass_and_density_are_not_compared():
    series, models = make_counts(5), [to.Model(LINE, to.Poisson(), name="a"), to.Model(LINE, to.White(), name="b")]
    assert "cannot be compared" in str(get_error(to.compare, series, models))
    assert "cannot be compared" in str(get_error(to.Comparison, [to.fit(series, model) for model in models]))


@pytest.mark.parametrize(
    ("series", "keywords", "message"),
    [
        (to.Series(TIME, EXPOSURE), {"family": "poisson"}, "whole numbers"),
        (make_counts(5), {"family": "binomial"}, "negative_binomial"),
        (make_counts(5), {"family": "poisson", "transform": "sqrt"}, "log link"),
        (make_counts(5), {"family": "poisson", "average": 2}, "gives means"),
        (make_counts(5), {"family": "gaussian", "exposure": EXPOSURE}, "not a count model"),
        (make_counts(5), {"exposure": -EXPOSURE}, "above zero"),
        ((TIME, make_counts(5).value), {"exposure": EXPOSURE[1:]}, "each of the 40 rows"),
        (make_counts(5, time=np.arange(5001.0)), {"family": "poisson"}, "at most 5,000"),
    ],
)
def test_invalid_count_request_names_its_cause(series, keywords, message):
    assert message in str(get_error(to.compare, series, "line", **keywords))
