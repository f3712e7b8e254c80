"""Figures, captions and verdicts state what the fit says, whatever the seed."""

import html
import re

import emcee
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import trendodds as to

from helpers import compute_dense_covariance, load_study, make_annual_times, make_noisy_series

TIME = make_annual_times(50)
SERIES = make_noisy_series(TIME, np.arange(50.0), 0.5)


def get_plotted_residuals(fit):
    axes = to.plot.residuals(fit)
    plt.close(axes.figure)
    return axes.lines[1].get_ydata()


@pytest.fixture(scope="module")
def mauna_loa_fits():
    return [to.fit("mauna_loa", "quadratic", seed=seed) for seed in range(3)]


def test_residual_figure_does_not_depend_on_the_seed(mauna_loa_fits):
    residuals = np.array([get_plotted_residuals(fit) for fit in mauna_loa_fits])
    assert np.ptp(residuals, axis=0).max() < 0.1 * residuals.std()


def test_residual_figure_shows_the_generalized_least_squares_residuals():
    model = to.Model(
        to.Line(origin=1950, c0=to.Normal(0, 9), c1=to.Normal(0, 2)), to.White(sigma=0.5) + to.RandomWalk(walk=2)
    )
    design = np.column_stack([np.ones(50), TIME - 1950])
    noise = compute_dense_covariance(model.noise_terms, TIME, {"walk": 2}) + 0.25 * np.eye(50)
    expected = noise @ np.linalg.solve(noise + design * [81, 4] @ design.T, SERIES.value)
    np.testing.assert_allclose(get_plotted_residuals(to.fit(SERIES, model)), expected, atol=1e-6)


def test_autocorrelation_caption_counts_the_points_in_its_figure(mauna_loa_fits, tmp_path):
    axes = to.plot.autocorrelation(mauna_loa_fits[0])
    plt.close(axes.figure)
    outside_count = (abs(axes.lines[2].get_ydata()) > 1.96 / np.sqrt(821)).sum()
    to.write_report(mauna_loa_fits[0], tmp_path)
    text = html.unescape((tmp_path / "report.html").read_text("utf-8"))
    assert outside_count > stats.binom(24, 0.05).isf(0.05)
    assert re.search(f"Of the 24 filled dots, {outside_count} lie outside.*leaves some correlation", text)


def test_verdict_establishes_no_trend_when_a_trendless_process_wins():
    models = load_study("warming_pause.py")
    series = to.load("global_temperature").between(end=2014)
    result = to.compare(series, [models[name] for name in ("constant", "quintic", "correlated_noise")])
    assert (result.best.name, result.verdict.trend) == ("correlated_noise", False)


@pytest.mark.parametrize(
    "flat_model",
    [
        to.Model(to.Line(c0=0, c1=0), to.White(sigma=1), name="flat"),
        to.Model(noise=to.Likelihood(lambda: 0.0), name="flat"),
    ],
    ids=["zero slope", "bare likelihood"],
)
def test_verdict_claims_no_trend_for_a_winner_that_has_none(flat_model):
    wrong = [to.Model(curve, to.White(sigma=1)) for curve in (to.Constant(c0=5), to.Line(c0=9, c1=1))]
    verdict = to.compare(make_noisy_series(TIME, 0, 1), [flat_model, *wrong]).verdict
    assert (verdict.best, bool(verdict.trend)) == ("flat", False)


def test_pandas_weights_are_matched_by_label():
    weights = pd.Series({"quadratic": 100, "line": 1})
    result = to.compare(SERIES, "line,quadratic", noise="white", weights=weights)
    assert result.weights == {"line": 1, "quadratic": 100}
    assert to.Comparison(result.fits.values(), weights).weights == result.weights


def test_weights_and_probabilities_are_read_only():
    result = to.compare(SERIES, "line:white")
    for mapping in (result.weights, result.probabilities, result.fits):
        with pytest.raises(TypeError, match="read-only"):
            mapping["line:white"] = 0
    with pytest.raises(AttributeError):
        result.weights = {}


def test_crossing_of_a_reweighted_result_is_not_saved_with_its_parent(command, tmp_path):
    result = to.compare(SERIES, "line:white")
    result.reweighted({}).crossing(60)
    to.save(result, tmp_path / "result.nc")
    assert command("report", tmp_path, "--json").json["crossings"] == []


def test_default_priors_of_standardized_data_are_reported_as_scaled():
    series = to.Series(np.linspace(0, 1, 40), np.resize([1.0, -1.0], 40))
    assert to.fit(series, to.Model(to.Line())).summary()["scaled_from_record"].all()


def make_covariate_model(future_slope, **priors):
    time = make_annual_times(80)
    path = np.minimum(time, 2000) + future_slope * np.maximum(time - 2000, 0)
    return to.Model(to.Constant() + to.Covariate("driver", (time, path)), to.White(**priors), name="driven")


def test_reopen_rejects_a_changed_model_of_the_same_name(tmp_path):
    to.save(to.compare(SERIES, make_covariate_model(1)), tmp_path / "result.nc")
    assert to.reopen(tmp_path, [make_covariate_model(1)]).crossing(60).median == pytest.approx(2010.5, abs=1)
    for changed in (make_covariate_model(2), make_covariate_model(1, sigma=1)):
        with pytest.raises(to.InputError, match="differs from the saved model"):
            to.reopen(tmp_path, [changed])


def test_supplied_code_that_differs_only_in_the_future_gives_its_own_crossing(tmp_path):
    def make_model(future_slope):
        curve = to.Function(lambda t, a: a * (t - 1950.5) + (future_slope - 1) * np.maximum(t - 2000.5, 0), a=1)
        return to.Model(curve, to.White(sigma=0.5))

    result = to.compare(SERIES, make_model(1))
    assert result.crossing(60, "trend").median == pytest.approx(2010.5)
    to.save(result, tmp_path / "result.nc")
    assert to.reopen(tmp_path, make_model(2)).crossing(60, "trend").median == pytest.approx(2005.5)


def test_plain_sampler_error_covers_the_scatter_on_a_plateau():
    model = to.Likelihood(lambda x: 0.0 if x < 0.05 else -30.0, x=to.Uniform(0, 1))
    fits = [to.fit(None, model, sampler=to.Sampler("plain", 300), seed=seed) for seed in range(12)]
    binomial_error = np.sqrt(
        0.95 / 0.05 / 2400
    )  # of the log of the fraction of the 8 × 300 first points on the plateau
    assert np.mean([fit.error for fit in fits]) == pytest.approx(binomial_error, rel=0.25)
    assert all(abs(fit.log_evidence - np.log(0.05)) < 3.5 * fit.error for fit in fits)


def test_plain_sampler_error_does_not_depend_on_a_constant_in_the_log_likelihood():
    def estimate_error(offset):
        model = to.Likelihood(lambda x: offset - x**2 / 2, x=to.Uniform(-50, 50))
        return to.fit(None, model, sampler=to.Sampler("plain", 100)).error

    assert estimate_error(-1e9) == pytest.approx(estimate_error(0), rel=0.1)


def test_r_hat_detects_a_drift_that_all_walkers_share(monkeypatch):
    def make_drifting_chain(sampler, **options):
        return np.random.default_rng(0).normal(size=(100, 64, 1)) + np.linspace(0, 1, 100)[:, None, None]

    run_mcmc = emcee.EnsembleSampler.run_mcmc
    monkeypatch.setattr(emcee.EnsembleSampler, "get_chain", make_drifting_chain)
    monkeypatch.setattr(
        emcee.EnsembleSampler, "run_mcmc", lambda self, state, *_, **options: run_mcmc(self, state, 1, **options)
    )
    chains = to.mcmc(None, to.Likelihood(lambda x: 0.0, x=to.Uniform(0, 1)))
    # The halves have the means 1/4 and 3/4, and each the variance 1 + 1/48.
    assert chains.diagnostics.loc["x", "r_hat"] == pytest.approx(np.sqrt(1 + (8 / 7 / 16) / (1 + 1 / 48)), abs=0.01)
    assert not chains.converged


@pytest.mark.parametrize(
    ("call", "parameter"),
    [
        (lambda: to.compare(SERIES, "line:white", jobs="1"), "jobs"),
        (lambda: to.compare(SERIES, "line:white", weights=2), "weights"),
        (lambda: to.compare(SERIES, "line:white", sampler=None), "sampler"),
        (lambda: to.compare(SERIES, "line:white").growth(over="10"), "over"),
        (lambda: to.compare(SERIES, "line:white").reweighted([1, 2]), "weights"),
    ],
)
def test_argument_of_the_wrong_type_is_named(call, parameter):
    with pytest.raises(to.InputError) as caught:
        call()
    assert caught.value.parameter == parameter


def test_scipy_random_variables_are_priors():
    assert to.Line(c1=stats.Normal(mu=1, sigma=2)).priors["c1"] == to.Normal(1, 2)
    coin = to.Likelihood(lambda p: 7 * np.log(p) + 3 * np.log(1 - p), p=stats.Uniform(a=0, b=1))
    assert to.fit(None, coin).log_evidence == pytest.approx(np.log(1 / 1320), abs=0.05)
