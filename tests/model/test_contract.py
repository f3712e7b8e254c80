"""One contract over every curve and every noise."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import trendodds as to
from trendodds.inference.target import build_target
from trendodds.model.marginal import MarginalLikelihood
from trendodds.terms.mean.polynomial import OptionalLine
from trendodds.terms.mean.shifts import LevelShifts
from trendodds.terms.observation.outliers import Outliers
from trendodds.terms.registry import CLASSES_BY_TAG

from helpers import compute_dense_covariance

WHITE = to.White(sigma=to.LogUniform(0.1, 0.4))
AMPLITUDE, TIME_SCALE = to.LogUniform(0.2, 0.8), to.LogUniform(0.5, 3)
CURVES = [
    *(to.Constant(), to.Line(), to.Quadratic(), to.Cubic(), to.Quartic(), to.Polynomial(6)),
    to.Quadratic(origin=2000, scale=10, c1=to.Uniform(-3, 3), c2=stats.laplace(0, 1)),
    *(to.Exponential(), to.Saturating(), to.ExponentialStop(), to.Logistic()),
    to.Exponential(origin=2005, baseline=to.Normal(1, 2), amplitude=to.Normal(3, 1), rate=to.Uniform(0.05, 0.2)),
    *(to.BrokenLine(), to.BrokenLine(2), to.BrokenLine(step=True)),
    to.Line() + to.Harmonics(1, period=3),
    to.Constant() + to.GrowingHarmonics(1),
    to.Line() + to.Covariate("index", (np.linspace(1999, 2013, 50), np.sin(np.arange(50)))),
    to.Function(lambda t, a, b: a + np.sqrt(b * (t - 1999)), a=to.Normal(0, 1), b=to.Uniform(0.5, 3)),
]
NOISES = [
    to.ErrorBars(),
    WHITE + to.AR1(ar_sd=AMPLITUDE, ar_time=TIME_SCALE),
    WHITE + to.RandomWalk(walk=AMPLITUDE),
    WHITE + to.SlopeWalk(slope_walk=AMPLITUDE),
    WHITE + to.AR1() + to.RandomWalk() + to.SlopeWalk(),
    *(WHITE + to.Matern(nu, gp_sd=AMPLITUDE, gp_time=TIME_SCALE) for nu in (0.5, 1.5, 2.5)),
    WHITE + to.SquaredExponential(gp_sd=AMPLITUDE, gp_time=TIME_SCALE),
    to.StudentT(sigma=AMPLITUDE),
]
MODELS = [
    *(to.Model(curve, WHITE) for curve in CURVES),
    *(to.Model(to.Line(), noise) for noise in NOISES),
    to.Model(noise=NOISES[6]),
    to.Model(to.Quadratic(), to.StudentT(sigma=AMPLITUDE)),
    to.Model(to.Line(), to.White(sigma=to.LogUniform(0.01, 0.05)), log=True, error_bars=False),
    to.Model(OptionalLine() + LevelShifts([2004, 2009.5]), WHITE),
    to.Model(to.Line(), WHITE + to.DampedSlope()),
    to.Model(to.Line(), WHITE + to.RandomWalk(walk=AMPLITUDE) + to.StochasticCycle()),
    to.Model(to.Line(), NOISES[1] + to.RandomWalk(walk=AMPLITUDE) + to.VarianceTrend()),
    to.Model(to.PowerLaw(), WHITE),
]


@pytest.fixture(params=range(len(MODELS)), ids=[model.name for model in MODELS])
def case(request):
    """A bound model, true parameters from its priors, and uneven data from those, with one time repeated."""
    rng = np.random.default_rng(request.param)
    time = np.sort(rng.uniform(2000, 2012, 45))
    time[7] = time[6]
    template = to.Series(time, rng.normal(8, 1.5, 45), rng.uniform(0.05, 0.2, 45))
    model = MODELS[request.param].bind(template)
    truth = {name: float(values[0]) for name, values in model.parameter_space.sample_prior(1, rng).items()}
    return model, truth, model.simulate(template, seed=request.param, **truth)


def compute_dense_log_likelihood(model, series, p):
    value = np.log(series.value) if model.log else series.value
    residuals = value - model.mean(series.time, {name: np.array([v]) for name, v in p.items()})[:, 0]
    variance = series.error**2 * model.error_bars
    if "nu" in p:
        return stats.t.logpdf(residuals, p["nu"], scale=np.sqrt(p["sigma"] ** 2 + variance)).sum()
    matrix = compute_dense_covariance(model.noise_terms, series.time, p, with_white=True) + np.diag(variance)
    return stats.multivariate_normal.logpdf(residuals, cov=matrix) - value.sum() * model.log


def test_log_likelihood_matches_the_dense_oracle(case):
    model, truth, series = case
    assert model.log_likelihood(series, **truth) == pytest.approx(
        compute_dense_log_likelihood(model, series, truth), abs=1e-5
    )
    draws = model.parameter_space.sample_prior(37, np.random.default_rng(1))
    expected = [
        compute_dense_log_likelihood(model, series, {k: v[i % len(v)] for k, v in draws.items()}) for i in range(37)
    ]
    assert model.log_likelihood(series, **draws) == pytest.approx(expected, rel=1e-6, abs=1e-5)


def test_contract_covers_every_registered_term():
    built_in = {each for each in CLASSES_BY_TAG.values() if each.__module__.startswith("trendodds.")}
    # Outliers are tied to the times of one series. Their oracle is in test_robust_terms.py, and that of
    # the counts in test_counts.py.
    assert built_in - {Outliers, to.Poisson, to.NegativeBinomial} <= {
        type(term) for model in MODELS for term in model.terms
    }


def test_evidence_and_posterior_match_monte_carlo_integration_over_the_prior(case):
    """A series of 14 observations keeps the posterior wide enough for plain Monte Carlo."""
    model, _, series = case
    series = replace(series, error=4 * series.error).select(np.arange(0, 42, 3))
    fit, target = to.fit(series, model), build_target(model, series)
    sample_count = 4_000 if model.is_dense else 150_000
    points = np.random.default_rng(0).random((sample_count, target.dimension_count))
    log_likelihoods = target.compute_log_likelihood(points)
    ratios = np.exp(log_likelihoods - log_likelihoods.max())
    error = ratios.std() / ratios.mean() / np.sqrt(sample_count)
    assert fit.convergence.converged
    assert max(fit.error, error / 3) <= 0.05
    assert fit.log_evidence == pytest.approx(
        np.log(ratios.mean()) + log_likelihoods.max(), abs=4 * np.hypot(fit.error, error) + 1e-9
    )
    for name, values in target.transform_prior(points).items():
        expected = np.average(np.broadcast_to(values, sample_count), weights=ratios)
        assert fit.draws[name].mean() == pytest.approx(
            expected, abs=(0.1 + 4 * error) * fit.draws[name].std() + 1e-9
        ), name


def test_stored_log_likelihoods_match_the_dense_oracle(case):
    model, _, series = case
    fit = to.fit(series, model)
    assert fit.convergence.converged
    for draw in range(3):
        p = {name: values[draw] for name, values in fit.draws.items()}
        assert fit.log_likelihoods[draw] == pytest.approx(compute_dense_log_likelihood(model, series, p), abs=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_marginal_likelihood_matches_the_dense_gaussian_mixture(seed):
    rng = np.random.default_rng(seed)
    time = np.sort(rng.uniform(1990, 2020, rng.integers(20, 90)))
    series = to.Series(time, 300 + rng.normal(size=len(time)).cumsum(), rng.uniform(0.1, 1, len(time)))
    model = to.Model(to.Cubic() + to.Harmonics(1)).bind(series)
    p = {name: values[0] for name, values in model.parameter_space.sample_prior(1, rng).items()}
    x, sd = (2 * time - time[0] - time[-1]) / np.ptp(time), series.value.std()
    columns = np.column_stack(
        [
            x**0,
            x,
            (3 * x**2 - 1) / 2,
            (5 * x**3 - 3 * x) / 2,
            np.sin(2 * np.pi * time),
            np.cos(2 * np.pi * time),
        ]
    )
    noise = compute_dense_covariance(model.noise_terms, time, p) + np.diag(p["sigma"] ** 2 + series.error**2)
    deseasonalized_sd = (series.value - columns[:, 4:] @ np.linalg.lstsq(columns, series.value)[0][4:]).std()
    scales = np.array([sd, *[min(deseasonalized_sd, sd)] * 3, sd, sd])
    log_densities = [
        np.log(weight)
        + stats.multivariate_normal.logpdf(
            series.value - series.value.mean(),
            cov=noise + columns * (scales * np.array([2, 2, 2 * d, 2 * d * d, 0.5, 0.5])) ** 2 @ columns.T,
        )
        for d, weight in ((0.1, 0.9), (0.3, 0.05), (1, 0.05))
    ]
    marginal = MarginalLikelihood(model, series)
    assert list(marginal.sampled_priors) == ["sigma", "ar_sd", "ar_time", "walk"]
    fast = marginal.compute_log_likelihood({name: np.array([p[name]]) for name in marginal.sampled_priors})
    assert fast[0] == pytest.approx(np.logaddexp.reduce(log_densities), abs=1e-6)
