"""Evidences that are known exactly, or from an independent computation."""

import numpy as np
import pytest
from scipy import stats

import trendodds as to
from trendodds.inference import importance
from trendodds.inference.importance import estimate_pareto_k

from helpers import REFERENCE, get_shared_file, load_study, make_annual_times, make_noisy_series

BOX = to.Uniform(-10, 10)


@pytest.mark.parametrize("name", REFERENCE.index)
def test_reference_models_match_independent_evidences_and_crossings(name):
    expected = REFERENCE.loc[name]
    result = to.compare("mauna_loa", [load_study("reference.py")[name]])
    assert result.best.log_evidence == pytest.approx(expected["log_evidence"], abs=0.15)
    assert result.best.error <= 0.05
    crossing = result.crossing(450, horizon=50)
    assert crossing.probability_not_reached == pytest.approx(expected["probability_not_reached"], abs=0.05)
    lower, upper = crossing.interval()
    wide = name in ("line:ar1+walk:2", "quartic:ar1+walk:2")
    assert [lower, upper] == pytest.approx([expected["crossing_5"], expected["crossing_95"]], abs=0.3 if wide else 0.15)
    if not name.startswith("stop_open"):
        assert crossing.median == pytest.approx(expected["crossing_50"], abs=0.15)


def compute_bimodal_log_density(x, y):
    first, second = -((x - 4) ** 2 + y**2) / 0.02, -((x + 5) ** 2 + (y - 3) ** 2) / 0.18
    return np.logaddexp(first + np.log(0.3 / (2 * np.pi * 0.01)), second + np.log(0.7 / (2 * np.pi * 0.09)))


@pytest.mark.parametrize("method", ["tuned", "plain"])
@pytest.mark.parametrize(
    ("function", "exact"),
    [
        (compute_bimodal_log_density, -np.log(400)),
        (lambda x, y: 0.0, 0.0),
        (lambda x, y: 0.0 if x > 0 else -np.inf, -np.log(2)),
        (lambda x, y: -(x * x + y * y) / 2 if x > 0 else -np.inf, np.log(np.pi / 400)),
    ],
    ids=["bimodal", "flat", "truncated flat", "truncated normal"],
)
def test_evidence_is_correct_for_multimodal_flat_and_truncated_likelihoods(function, exact, method):
    fit = to.fit(None, to.Likelihood(function, x=BOX, y=BOX), sampler=to.Sampler(method, live_points=300))
    assert abs(fit.log_evidence - exact) <= 3 * fit.error + 1e-9
    if function is compute_bimodal_log_density:
        assert np.mean(fit.draws["x"] > 0) == pytest.approx(0.3, abs=0.05 if method == "tuned" else 0.15)


@pytest.mark.parametrize(("column", "exact"), [("x", -310.1283), ("z", -301.7046)])
def test_evidence_matches_the_radiata_pine_benchmark(column, exact):
    def regression(series, a, b, precision):
        """The coefficients' priors depend on the precision, so a and b are in units of their widths."""
        alpha, beta = 3000 + a / np.sqrt(0.06 * precision), 185 + b / np.sqrt(6 * precision)
        residuals = series.value - alpha - beta * (series.time - series.time.mean())
        return len(series) / 2 * np.log(precision / (2 * np.pi)) - precision * (residuals @ residuals) / 2

    model = to.Likelihood(
        regression, a=to.Normal(0, 1), b=to.Normal(0, 1), precision=stats.gamma(3, scale=1 / (2 * 300**2))
    )
    pines = to.read(get_shared_file("williams_radiata_pine_1959.dat"), time=column, value="y")
    assert to.fit(pines, model).log_evidence == pytest.approx(exact, abs=0.1)


def test_evidence_and_occam_penalty_match_the_conjugate_gaussian():
    series = make_noisy_series(make_annual_times(30), np.linspace(0, 3, 30), 0.5)
    fit = to.fit(series, to.Model(to.Line(origin=1950, c0=to.Normal(1, 2), c1=to.Normal(0, 0.3)), to.White(sigma=0.5)))
    design, mean, prior = (
        np.column_stack([np.ones(30), series.time - 1950]),
        np.array([1, 0]),
        np.diag([4, 0.09]),
    )
    exact = stats.multivariate_normal.logpdf(series.value, design @ mean, design @ prior @ design.T + 0.25 * np.eye(30))
    assert (fit.log_evidence, fit.error) == pytest.approx((exact, 0))
    posterior = np.linalg.inv(np.linalg.inv(prior) + design.T @ design / 0.25)
    shift = posterior @ design.T @ (series.value - design @ mean) / 0.25
    ratio = np.linalg.solve(prior, posterior)
    divergence = (np.trace(ratio) + shift @ np.linalg.solve(prior, shift) - 2 - np.linalg.slogdet(ratio)[1]) / 2
    assert fit.occam_penalty == pytest.approx(divergence, abs=0.06)
    assert np.cov(fit.draws["c0"], fit.draws["c1"]) == pytest.approx(posterior, rel=0.1)


def test_evidence_includes_the_plateau_of_a_future_stop():
    series = make_noisy_series(make_annual_times(60), np.exp(np.arange(60) / 25), 0.1)
    result = to.compare(series, [to.Exponential(), to.ExponentialStop(stop=to.Uniform(1950, 2069))])
    growth, stop = result["exponential"], result["exponential_stop"]
    assert stop.log_evidence >= growth.log_evidence + np.log(0.5) - 3 * np.hypot(stop.error, growth.error)


def test_stated_errors_cover_the_scatter_between_seeds():
    fits = [to.fit("global_temperature", "line", seed=seed) for seed in range(20)]
    evidences, stated = np.array([fit.log_evidence for fit in fits]), np.array([fit.error for fit in fits])
    assert stated.max() <= 0.05
    assert evidences.std(ddof=1) <= 1.5 * stated.mean()
    assert (abs(evidences - evidences.mean()) <= 4 * stated).all()


def test_unconverged_fit_is_reported_in_verdict_and_warnings(monkeypatch):
    monkeypatch.setattr(importance, "ROUND_SIZES", (32,))
    result = to.compare("global_temperature", ["line", "exponential"])
    assert not result.best.convergence.converged
    assert result.best.error > 0.1
    assert result.verdict.too_close
    assert "not converged" in result.verdict.text
    assert result.warnings()[0].code == "not_converged"


@pytest.mark.parametrize("shape", [0.1, 0.5, 0.9])
def test_pareto_k_recovers_a_known_tail_shape(shape):
    assert estimate_pareto_k(stats.genpareto(shape).ppf((np.arange(20_000) + 0.5) / 20_000)) == pytest.approx(
        shape, abs=0.03
    )


def test_change_point_of_the_nile_is_in_1898():
    result = to.compare(get_shared_file("nile_annual_flow_1970.csv"), ["constant", "line", "stepped_line"])
    assert result.best.name == "stepped_line"
    assert 1898 <= result.parameter("change1").median < 1900
