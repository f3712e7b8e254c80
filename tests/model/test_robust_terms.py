"""Outliers, level shifts, the variance trend and the transforms, against dense and enumerated oracles."""

from itertools import product

import numpy as np
import pytest
from scipy import integrate, stats

import trendodds as to
from trendodds.model.marginal import MarginalLikelihood
from trendodds.terms.mean.shifts import LevelShifts
from trendodds.terms.observation.outliers import Outliers
from trendodds.terms.priors import SignedSquare, SpikeAndSlab, TruncatedPareto

from helpers import compute_dense_covariance

ROWS = np.arange(30)
SPARSE_PRIORS = {"outlier1": (0.2, 3.0), "outlier2": (0.05, 8.0), "shift1": (0.1, 2.0), "shift2": (0.3, 5.0)}
SPARSE_COLUMNS = np.column_stack([(ROWS == 4) | (ROWS == 5), ROWS == 29, ROWS >= 12, ROWS >= 29])


def build_case(seed, noise, certain=()):
    rng = np.random.default_rng(seed)
    time = np.sort(rng.uniform(2000, 2030, 30))
    series = to.Series(time, 0.1 * (time - 2000) + rng.normal(0, 0.5, 30) + SPARSE_COLUMNS @ [1.7, 4, 0.8, 0])
    priors = {name: SpikeAndSlab(*arguments, name in certain) for name, arguments in SPARSE_PRIORS.items()}
    line = to.Line(origin=2015, c0=to.Normal(1, 2), c1=to.Normal(0, 0.3))
    shifts = LevelShifts(time[[12, 29]], shift1=priors["shift1"], shift2=priors["shift2"])
    outliers = Outliers(time[[4, 29]], [0, 0], [2, 1], outlier1=priors["outlier1"], outlier2=priors["outlier2"])
    return to.Model(line + shifts, noise + outliers).bind(series), series


def enumerate_subsets(series, noise_covariance):
    """The prior probability times the likelihood of each subset of the four events."""
    probabilities, sds = np.transpose(list(SPARSE_PRIORS.values()))
    line_covariance = 2**2 + 0.3**2 * np.outer(series.time - 2015, series.time - 2015)
    for mask in map(np.array, product([0, 1], repeat=4)):
        covariance = noise_covariance + line_covariance + SPARSE_COLUMNS * mask * sds**2 @ SPARSE_COLUMNS.T
        prior = np.where(mask, probabilities, 1 - probabilities).prod()
        yield mask, prior * stats.multivariate_normal.pdf(series.value - 1, cov=covariance)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("certain", [(), ("outlier1",)])
def test_marginal_likelihood_sums_over_the_subsets(seed, certain):
    model, series = build_case(seed, to.White() + to.AR1() + to.DampedSlope() + to.VarianceTrend(), certain)
    p = {"sigma": 0.4, "ar_sd": 0.3, "ar_time": 2.0, "slope_sd": 0.1, "slope_time": 4.0, "variance_trend": seed - 1.5}
    subsets = enumerate_subsets(series, compute_dense_covariance(model.noise_terms, series.time, p, with_white=True))
    expected = np.log(sum(value for mask, value in subsets if mask[0] or not certain))
    actual = MarginalLikelihood(model, series).compute_log_likelihood({name: np.array([p[name]]) for name in p})
    assert actual == pytest.approx([expected], abs=1e-6)


def test_evidence_and_event_probabilities_match_quadrature():
    model, series = build_case(0, to.White(sigma=to.Uniform(0.2, 1.2)))
    sigmas = np.linspace(0.2, 1.2, 101)
    tables = [list(enumerate_subsets(series, sigma**2 * np.eye(30))) for sigma in sigmas]
    masks = np.array([mask for mask, _ in tables[0]])
    evidences = integrate.simpson([[value for _, value in table] for table in tables], x=sigmas, axis=0)
    fit = to.fit(series, model)
    assert fit.log_evidence == pytest.approx(np.log(evidences.sum()), abs=0.04)
    actual = [np.mean(fit.draws[name] != 0) for name in SPARSE_PRIORS]
    assert actual == pytest.approx(evidences @ masks / evidences.sum(), abs=0.03)


def test_smoother_under_a_variance_trend_matches_the_dense_posterior():
    time, draw_count = np.array([0.0, 1, 1.5, 3, 4, 6, 6.5, 8, 9, 10]), 20_000
    series = to.Series(time, np.sin(time))
    model = to.Model(noise=to.White() + to.RandomWalk() + to.VarianceTrend()).bind(series)
    p = {"sigma": 0.5, "walk": 0.7, "variance_trend": 3.0}
    theta = {name: np.full(draw_count, value) for name, value in p.items()}
    solver = model.noise_structure.build_gaussian_solver(model.transform_series(series), theta)
    residuals = np.repeat(series.value[:, None], draw_count, axis=1)
    samples = solver.sample_components([0], residuals, np.array([1.5, 5, 12]), np.random.default_rng(0))

    # The walk's variance is piecewise linear in time, with the last slope after the series.
    factors = np.exp(3 * (time / 10 - 1))
    variances = 0.7**2 * np.cumsum(np.diff([*time, 12], prepend=0) * [*factors, 1])
    observed, requested = variances[:-1], np.interp([1.5, 5, 12], [*time, 12], variances)
    cross = np.minimum.outer(requested, observed)
    gain = cross @ np.linalg.inv(np.minimum.outer(observed, observed) + np.diag(0.5**2 * factors))
    assert samples.mean(axis=1) == pytest.approx(gain @ series.value, abs=0.03)
    assert samples.var(axis=1) == pytest.approx(requested - (gain * cross).sum(axis=1), rel=0.04)


@pytest.mark.parametrize(("transform", "bounds"), [("sqrt", None), ("log", None), ("logit", (0, 12))])
def test_density_of_an_observation_integrates_to_one_in_the_unit_of_the_data(transform, bounds):
    model = to.Model(to.Constant(c0=2), to.White(sigma=0.2), transform=transform, bounds=bounds)

    def compute_log_likelihood(*values):
        return model.log_likelihood(to.Series([0, 1], values))

    upper = 12 - 1e-9 if bounds else 30
    # The joint density is the product of two equal marginals, so f(x, 7) / ∫f(x, 7)dx at x = 7.01 is the marginal.
    integral, _ = integrate.quad(lambda x: np.exp(compute_log_likelihood(x, 7)), 1e-9, upper, points=[4, 7.4, 10.5])
    assert np.log(integral) == pytest.approx(compute_log_likelihood(7 + 1e-9, 7) / 2, abs=1e-5)


@pytest.mark.parametrize(
    ("prior", "sample"),
    [
        (SignedSquare(8), lambda rng: rng.choice([-8, 8], 10**5) * rng.random(10**5) ** 2),
        (SpikeAndSlab(0.3, 2), lambda rng: (rng.random(10**5) < 0.3) * rng.normal(0, 2, 10**5)),
        (
            TruncatedPareto(2, 50, 1.5),
            lambda rng: stats.truncpareto.rvs(1.5, 25, scale=2, size=10**5, random_state=rng),
        ),
    ],
)
def test_prior_matches_its_sampling_definition(prior, sample):
    samples, probabilities = sample(np.random.default_rng(0)), np.array([0.02, 0.1, 0.4, 0.6, 0.9, 0.98])
    quantiles = prior.quantile(probabilities)
    assert quantiles == pytest.approx(np.quantile(samples, probabilities), rel=0.06, abs=0.02)
    assert prior.cdf(quantiles) == pytest.approx([np.mean(samples <= each) for each in quantiles], abs=0.006)
