"""The components of the estimators, each against an independent oracle."""

import arviz
import numpy as np
import pytest
from scipy import special, stats

import trendodds as to
from trendodds.inference.importance import ImportanceSampler, estimate_pareto_k
from trendodds.inference.mixture import Draws, Mixture
from trendodds.inference.nested import ConstrainedPriorSampler
from trendodds.inference.samples import WeightedSamples
from trendodds.inference.target import build_target

from helpers import compute_dense_covariance, make_annual_times, make_noisy_series

TIME = make_annual_times(40)


@pytest.mark.parametrize("dimension_count", [1, 3])
def test_mixture_importance_ratios_recover_the_prior(dimension_count):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(600, dimension_count)) * 0.4 + rng.choice([-1, 1], (600, 1))
    samples, log_ratios = Mixture.fit(points.T, np.ones(600), 3, rng).sample(200_000, rng)
    for statistic in (np.exp(log_ratios), np.exp(log_ratios) * samples[0] ** 2):
        assert statistic.mean() == pytest.approx(1, abs=4 * statistic.std() / np.sqrt(len(statistic)))


def test_mixture_fit_recovers_weighted_clusters():
    rng, covariance = np.random.default_rng(0), [[0.04, 0.03], [0.03, 0.09]]
    points = rng.multivariate_normal([0, 0], covariance, 4001).T + np.where(np.arange(4001) < 2000, -2, 2)
    mixture = Mixture.fit(points, np.where(points[0] < 0, 1.0, 3.0), 2, rng)
    order = mixture.centres[0].argsort()
    assert mixture.weights[order] == pytest.approx([0.25, 0.75], abs=0.001)
    assert mixture.centres[:, order] == pytest.approx(np.array([[-2, 2], [-2, 2]]), abs=0.03)
    for factor in np.moveaxis(mixture.scale_factors, -1, 0):
        assert factor @ factor.T == pytest.approx(np.array(covariance), rel=0.12)


def test_mixture_density_matches_scipy():
    rng, centre, factor = (
        np.random.default_rng(0),
        np.array([0.5, -1, 2]),
        np.array([[1, 0, 0], [2, 1, 0], [1, -1, 3]]) / 4,
    )
    points, scale = centre + rng.normal(size=(21, 3)), factor @ factor.T
    prior = stats.norm.pdf(points)
    density = 0.78 * stats.multivariate_t.pdf(points, centre, scale, df=6) + 0.02 * prior.prod(axis=1)
    density += 0.08 * stats.multivariate_t.pdf(points, centre, 2.2**2 * scale, df=6)
    for axis, kept in enumerate([[1, 2], [0, 2], [0, 1]]):
        marginal = stats.multivariate_t.pdf(points[:, kept], centre[kept], scale[np.ix_(kept, kept)], df=6)
        density += 0.12 / 3 * marginal * prior[:, axis]
    actual = Mixture(np.ones(1), centre[:, None], factor[..., None]).compute_log_ratios(points.T)
    assert actual == pytest.approx(np.log(prior.prod(axis=1) / density), abs=1e-10)


class FlatTarget:
    dimension_count = 1

    def compute_log_likelihood(self, unit_points):
        return np.zeros(len(unit_points))


@pytest.mark.parametrize(("earlier_log_ratio", "expected_count"), [(0.0, 400), (-0.5, 200)])
def test_round_that_missed_part_of_the_evidence_is_not_pooled(earlier_log_ratio, expected_count):
    sampler = ImportanceSampler(FlatTarget(), None, np.random.default_rng(0))
    sampler.add_round(Draws(np.zeros((1, 200)), np.full(200, earlier_log_ratio)))
    sampler.add_round(Draws(np.zeros((1, 200)), np.log(np.tile([0.1, 0.1, 0.1, 3.7], 50))))
    assert (len(sampler.samples.weights), sampler.samples.log_evidence) == (expected_count, pytest.approx(0))


@pytest.mark.parametrize("method", ["tuned", "plain"])
def test_nested_sampling_ends_at_the_resolution_of_floats(method):
    """The likelihood rises without limit towards a face of the cube, so only rounding stops the run."""
    fit = to.fit(None, to.Likelihood(lambda x: -3 * np.log1p(-x), x=to.Uniform(0, 1)), sampler=to.Sampler(method, 30))
    assert np.median(fit.draws["x"]) > 1 - 1e-14


class RingTarget:
    """The contour at −width is an annulus of radius 0.35 ± width."""

    dimension_count = 2

    def compute_log_likelihood(self, unit_points):
        return -abs(np.hypot(*(unit_points - 0.5).T) - 0.35)


@pytest.mark.parametrize("width", [0.1, 0.002], ids=["ellipsoid", "random walk"])
def test_constrained_samples_are_uniform_inside_a_known_contour(width):
    rng, target = np.random.default_rng(0), RingTarget()
    squared_radius = stats.uniform((0.35 - width) ** 2, 4 * 0.35 * width)
    radii, angles = np.sqrt(squared_radius.rvs(2000, rng)), rng.uniform(-np.pi, np.pi, 2000)
    live_points = 0.5 + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    sampler, live_values = ConstrainedPriorSampler(target, 2000, 20, rng), target.compute_log_likelihood(live_points)
    batches = [sampler.sample_above(-width, live_points, live_values)[0] for _ in range(2)]  # the first is an ellipsoid
    assert len(batches[1]) > 500
    x, y = batches[1].T - 0.5
    assert stats.kstest(x**2 + y**2, squared_radius.cdf).pvalue > 0.001
    assert stats.kstest(np.arctan2(y, x), stats.uniform(-np.pi, 2 * np.pi).cdf).pvalue > 0.001


def test_mode_proposals_find_an_ar1_term_that_replaces_white_noise():
    noise = to.White(sigma=to.LogUniform(0.01, 10)) + to.AR1(
        ar_sd=to.LogUniform(0.01, 10), ar_time=to.LogUniform(0.01, 100)
    )
    series = make_noisy_series(TIME, 0, 1)
    target = build_target(to.Model(noise=noise).bind(series), series)
    white_only = WeightedSamples(np.array([[2 / 3, 0.01, 0.5]]), np.zeros(1), 0.0)  # sigma = 1, and ar_sd is negligible
    theta = target.transform_prior(np.vstack(target.propose_modes(white_only, np.random.default_rng(0))))
    assert ((theta["sigma"] < 0.3) & (abs(theta["ar_sd"] - 1) < 0.1) & (theta["ar_time"] < 0.5)).sum() >= 10


@pytest.mark.parametrize("method", ["tuned", "plain"])
def test_evidence_of_two_noise_parameters_matches_quadrature(method):
    series = make_noisy_series(TIME, np.random.default_rng(1).normal(0, 0.4, 40).cumsum(), 0.5)
    prior, grid = to.LogUniform(0.05, 3), np.geomspace(0.05, 3, 121)[1::2]
    unit_walk = compute_dense_covariance([to.RandomWalk()], TIME, {"walk": 1})
    log_densities = [
        stats.multivariate_normal.logpdf(series.value, cov=4 + walk**2 * unit_walk + sigma**2 * np.eye(40))
        for sigma in grid
        for walk in grid
    ]
    model = to.Model(to.Constant(c0=to.Normal(0, 2)), to.White(sigma=prior) + to.RandomWalk(walk=prior))
    fit = to.fit(series, model, sampler=method)
    assert fit.error < (0.04 if method == "tuned" else 0.12)
    assert fit.log_evidence == pytest.approx(special.logsumexp(log_densities) - 2 * np.log(60), abs=4 * fit.error)


def test_posterior_ranks_are_uniform_under_correlated_noise():
    """Simulation-based calibration. The log likelihood is among the statistics, so returning the prior fails."""
    amplitude = to.LogUniform(0.2, 2)
    noise = to.White(sigma=amplitude) + to.AR1(ar_sd=amplitude, ar_time=to.LogUniform(1, 10))
    model, ranks = to.Model(to.Line(origin=1970, c0=to.Normal(0, 2), c1=to.Normal(0, 0.1)), noise), []
    for seed in range(100):
        draws = model.bind(make_noisy_series(TIME, 0, 1)).parameter_space.sample_prior(1, np.random.default_rng(seed))
        truth = {name: values[0] for name, values in draws.items()}
        series = model.simulate(TIME, seed=1000 + seed, **truth)
        fit = to.fit(series, model, seed=seed)
        log_likelihood_rank = np.mean(fit.log_likelihoods < model.log_likelihood(series, **truth))
        ranks.append([log_likelihood_rank, *(np.mean(fit.draws[name] < value) for name, value in truth.items())])
    assert stats.kstest(ranks, "uniform", axis=0).pvalue.min() > 0.001


def test_pareto_k_matches_arviz():
    log_weights = np.random.default_rng(0).normal(size=4000)
    _, expected = arviz.base.array_stats.psislw(-log_weights)
    assert estimate_pareto_k(np.exp(log_weights)) == pytest.approx(expected, abs=0.02)
