"""Cross-validation against dense closed forms and exact refits, and stacking."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import trendodds as to

from helpers import compute_dense_covariance, get_error, make_annual_times, make_noisy_series, write_csv

TIME = make_annual_times(40)
CORRELATED = to.AR1(ar_sd=0.8, ar_time=3) + to.RandomWalk(walk=0.2)
SIGMAS = 0.2 * 10 ** ((np.arange(60) + 0.5) / 60)


def make_case(latent_terms):
    noise = sum(latent_terms.terms if latent_terms else (), to.White(sigma=to.LogUniform(0.2, 2)))
    model = to.Model(to.Line(), noise, name="line")
    return model, model.simulate(TIME, seed=2, c0=5, c1=3, sigma=0.6)


def compute_log_evidence(series, model, rows):
    """Integrate the bound line analytically, and sigma by quadrature, over some rows."""
    priors, record = model.priors, model.curves[0].record
    parameters = {name: prior.value for name, prior in priors.items() if isinstance(prior, to.Fixed)}
    x = (series.time - record.middle) / (record.span / 2)
    covariance = compute_dense_covariance(model.latent_terms, series.time, parameters)
    covariance = (covariance + priors["c0"].sd ** 2 + priors["c1"].sd ** 2 * np.outer(x, x))[np.ix_(rows, rows)]
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    projections = (series.value[rows] - priors["c0"].mean) @ eigenvectors
    return special.logsumexp(stats.norm.logpdf(projections, 0, np.sqrt(eigenvalues + SIGMAS[:, None] ** 2)).sum(axis=1))


@pytest.mark.parametrize(
    "latent_terms", [None, CORRELATED, to.SquaredExponential(gp_sd=1, gp_time=3)], ids=["white", "correlated", "dense"]
)
def test_leave_one_out_matches_the_dense_closed_form(latent_terms):
    model, series = make_case(latent_terms)
    result, rows = to.compare(series, model), np.arange(40)
    total = compute_log_evidence(series, result.best.model, rows)
    expected = [total - compute_log_evidence(series, result.best.model, np.delete(rows, row)) for row in rows]
    scores = result.table(scores="loo").iloc[0]
    assert result.scores("loo").pointwise["line"].to_numpy() == pytest.approx(expected, rel=0.03)
    assert scores["elpd_loo"] == pytest.approx(sum(expected), abs=3 * scores["loo_error"])
    assert scores["loo_error"] < 0.15 and scores["loo_pareto_k"] < 0.7


@pytest.mark.parametrize("lead", [1, 5])
@pytest.mark.parametrize("latent_terms", [None, CORRELATED], ids=["white", "correlated"])
def test_leave_future_out_matches_exact_refits_with_rescaled_priors(latent_terms, lead):
    model, series = make_case(latent_terms)
    scores, expected = to.compare(series, model).scores("lfo", lead=lead), []
    for target in np.searchsorted(TIME, scores.pointwise.index):
        rows = np.arange(target - lead + 1)
        bound = model.bind(series.select(rows))
        expected.append(
            compute_log_evidence(series, bound, np.r_[rows, target]) - compute_log_evidence(series, bound, rows)
        )
    elpd, error = scores.table().iloc[0, :2]
    assert len(expected) > 15 and error < 0.3
    assert elpd == pytest.approx(sum(expected), abs=3 * error)


def test_leave_future_out_uses_no_later_data_even_for_transforms_and_outliers():
    series = make_noisy_series(TIME, 30 + 0.3 * (TIME - 1950), 1.0)
    changed = to.Series(TIME, np.where(TIME > 1984, 4 * series.value, series.value))
    first, second = (to.compare(each, "constant,line").scores("lfo", lead=2).pointwise for each in (series, changed))
    assert first.loc[:1984].equals(second.loc[:1984]) and not first.equals(second)


def test_scores_are_in_the_unit_of_the_data_under_a_transform():
    logs = make_noisy_series(TIME, 0.1 * (TIME - 1950), 0.2)
    plain = to.compare(logs, to.Model(to.Line(), to.White(), name="line"))
    transformed = to.compare(
        to.Series(TIME, np.exp(logs.value)), to.Model(to.Line(), to.White(), name="line", log=True)
    )
    for kind in "loo", "lfo":
        expected = plain.scores(kind).pointwise["line"]
        expected -= np.interp(expected.index, TIME, logs.value)
        assert transformed.scores(kind).pointwise["line"].to_numpy() == pytest.approx(expected.to_numpy(), abs=0.02)


def test_scores_of_counts_match_the_gamma_poisson_closed_form():
    """Under a wide prior on the log rate, the predictive distribution is negative binomial."""
    counts = np.random.default_rng(0).poisson(3, 40)
    result = to.compare(to.Series(TIME, counts), to.Model(to.Constant(c0=to.Normal(1, 20)), to.Poisson(), name="m"))
    assert result.scores("loo").pointwise["m"].to_numpy() == pytest.approx(
        stats.nbinom.logpmf(counts, counts.sum() - counts, 39 / 40), abs=0.02
    )
    rows = np.arange(20, 40)
    expected = stats.nbinom.logpmf(counts[rows], counts.cumsum()[rows - 1], rows / (rows + 1))
    assert result.scores("lfo", lead=1).pointwise["m"].to_numpy() == pytest.approx(expected, abs=0.02)


def test_left_out_outlier_is_predicted_by_its_prior():
    series = make_noisy_series(TIME, 20 * (TIME == 1970.5), 1.0)
    result = to.compare(series, "constant", noise="white", robust=True)
    prior = result.best.model.priors["outlier1"]
    expected = np.log(prior.probability) + stats.norm.logpdf(series.value[20], 0, np.hypot(prior.sd, 1))
    assert result.scores("loo").pointwise["constant"][1970.5] == pytest.approx(expected, abs=0.05)


def test_stacking_maximizes_the_score_of_the_mixture_and_is_saved(tmp_path, command):
    series = make_noisy_series(TIME, 0.004 * (TIME - 1950) ** 2, 1.0)
    result = to.compare(series, "constant,line,quadratic", noise="white", transform="identity")
    stacked, densities = result.reweighted("stacking"), np.exp(result.scores("lfo").pointwise)
    best = optimize.minimize(lambda x: -np.log(densities @ special.softmax(x)).sum(), np.zeros(3))
    weights = [stacked.probabilities[name] for name in densities]
    assert np.log(densities @ weights).sum() == pytest.approx(-best.fun, abs=0.01)
    assert stacked.crossing(9).probabilities == stacked.probabilities != result.probabilities
    assert stacked.reweighted("evidence").probabilities == result.probabilities
    assert "with the evidence" in result.table(scores=["loo", "lfo"]).attrs["conclusion"]

    arguments = write_csv(tmp_path / "y.csv", series), "--models", "constant,line,quadratic", "--noise", "white"
    assert command("compare", *arguments, "--transform", "identity", "--out", tmp_path / "a").status == 0
    summary = command(
        "report", tmp_path / "a", "--scores", "loo,lfo", "--weights", "stacking", "--out", tmp_path / "b", "--json"
    ).json
    assert {each["name"]: each["probability"] for each in summary["models"]} == pytest.approx(
        stacked.probabilities, abs=0.02
    )
    assert command("report", tmp_path / "b", "--json").json == summary


def test_conclusion_reports_a_clear_disagreement():
    """A very wide prior loses by Lindley's paradox, and cross-validation does not mind it."""
    models = [to.Model(to.Line(c1=to.Normal(0, 1e30)), to.White(), name="wide"), to.Model(to.Constant(), to.White())]
    table = to.compare(make_noisy_series(TIME, 0.15 * TIME, 1.0), models).table(scores="loo")
    assert table.attrs["conclusion"].startswith("Leave-one-out disagrees with the evidence (wide leads")


def test_invalid_score_request_names_its_cause():
    result = to.compare(make_noisy_series(TIME, 0.0, 1.0), "constant:white")
    assert "loo, lfo" in str(get_error(result.table, scores="waic"))
    assert "`lead`" in str(get_error(result.scores, "lfo", lead=30))
