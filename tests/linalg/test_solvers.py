"""Both solvers agree with the conditioning of a dense multivariate normal."""

import numpy as np
import pytest
from scipy import linalg, stats

import trendodds as to

from helpers import compute_dense_covariance

PARAMETERS = {"sigma": 0.3, "ar_sd": 0.7, "ar_time": 1.5, "walk": 0.4, "slope_walk": 0.1, "gp_sd": 0.8, "gp_time": 2.0}
DRAW_COUNT = 40_000
RNG = np.random.default_rng(5)
TIME = np.sort(RNG.uniform(0, 10, 12))
SERIES = to.Series(TIME, RNG.normal(size=12), np.full(12, 0.2))
RESIDUALS = np.tile(SERIES.value[:, None], DRAW_COUNT)
WHITE_VARIANCE = 0.3**2 + 0.2**2


@pytest.fixture(
    params=[
        to.AR1() + to.RandomWalk() + to.SlopeWalk(),
        to.Matern(2.5) + to.RandomWalk(),
        to.SquaredExponential() + to.AR1() + to.RandomWalk() + to.SlopeWalk(),
    ],
    ids=["markov", "matern", "dense"],
)
def model(request):
    return to.Model(noise=to.White() + request.param).bind(SERIES)


def build_solver(model, draw_count=DRAW_COUNT):
    theta = {name: np.full(draw_count, PARAMETERS[name]) for name in model.priors}
    return model.build_noise_process(model.transform_series(SERIES), theta)


def compute_data_covariance(model):
    return compute_dense_covariance(model.latent_terms, TIME, PARAMETERS) + WHITE_VARIANCE * np.eye(12)


def compute_conditional_moments(model, terms, times):
    joint = compute_dense_covariance(terms, np.append(TIME, times), PARAMETERS)
    gain = np.linalg.solve(compute_data_covariance(model), joint[:12, 12:]).T
    return gain @ SERIES.value, joint[12:, 12:] - gain @ joint[:12, 12:]


def assert_moments(samples, mean, covariance):
    sd = np.sqrt(covariance.diagonal())
    assert (abs(samples.mean(axis=1) - mean) < 4.5 * sd / DRAW_COUNT**0.5).all()
    assert (abs(np.cov(samples) - covariance) < 0.035 * np.outer(sd, sd)).all()


def test_innovations_are_the_residuals_whitened_by_the_cholesky_factor(model):
    factor = np.linalg.cholesky(compute_data_covariance(model))
    innovations = build_solver(model, 1).compute_innovations(RESIDUALS[:, :1])[:, 0]
    np.testing.assert_allclose(innovations, linalg.solve_triangular(factor, SERIES.value, lower=True), atol=1e-7)
    pointwise = stats.norm.logpdf(innovations) - np.log(factor.diagonal())
    assert build_solver(model, 1).compute_log_density(RESIDUALS[:, :1])[0] == pytest.approx(pointwise.sum())


def test_sampled_noise_has_the_prior_covariance(model):
    assert_moments(build_solver(model).sample_noise(np.random.default_rng(1)), 0, compute_data_covariance(model))


def test_forecast_group_means_have_the_conditional_moments(model):
    groups = [np.array([10.2]), np.array([10.5, 11, 11.5]), np.array([12, 14.0])]
    averaging = np.repeat(np.diag([1, 1 / 3, 1 / 2]), [1, 3, 2], axis=1)
    mean, covariance = compute_conditional_moments(model, model.latent_terms, np.concatenate(groups))
    samples = np.array(list(build_solver(model).sample_forecast(RESIDUALS, groups, np.random.default_rng(2))))
    assert_moments(samples, averaging @ mean, averaging @ (covariance + WHITE_VARIANCE * np.eye(6)) @ averaging.T)


def test_smoothed_components_have_the_conditional_moments(model):
    walks = {index: term for index, term in enumerate(model.latent_terms) if term.traits.component == "trend"}
    times = np.array([7.7, TIME[3], 13.0])
    samples = build_solver(model).sample_components(list(walks), RESIDUALS, times, np.random.default_rng(3))
    assert_moments(samples, *compute_conditional_moments(model, walks.values(), times))
