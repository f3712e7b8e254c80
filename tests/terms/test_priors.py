import numpy as np
import pytest
from scipy import stats

import trendodds as to
from trendodds.terms.priors import NormalMixture, as_prior

from helpers import make_annual_times, make_noisy_series

PROBABILITIES = np.array([1e-6, 0.01, 0.3, 0.5, 0.9, 1 - 1e-6])
SDS, WEIGHTS = (0.1, 1.0, 5.0), (0.6, 0.3, 0.1)


@pytest.mark.parametrize(
    ("prior", "oracle"),
    [
        (to.Normal(1, 2), stats.norm(1, 2)),
        (to.Uniform(-1, 3), stats.uniform(-1, 4)),
        (to.LogUniform(0.01, 7), stats.loguniform(0.01, 7)),
        (
            NormalMixture(2.0, SDS, WEIGHTS),
            stats.Mixture([stats.Normal(mu=2, sigma=sd) for sd in SDS], weights=WEIGHTS),
        ),
        (as_prior(stats.gamma(3), "x"), stats.gamma(3)),
        (as_prior(2 * stats.Normal() + 1, "x"), stats.norm(1, 2)),
    ],
    ids=["normal", "uniform", "log-uniform", "mixture", "frozen", "random variable"],
)
def test_quantile_and_cdf_match_scipy(prior, oracle):
    values = prior.quantile(PROBABILITIES)
    np.testing.assert_allclose(oracle.cdf(values), PROBABILITIES, rtol=1e-6)
    np.testing.assert_allclose(prior.cdf(values), PROBABILITIES, rtol=1e-6)


def test_normal_mixtures_in_one_model_share_their_component():
    """Given the component the coefficients are independent, so E|c2·c3| = (2/π)·Σ weight·sd2·sd3."""
    priors = {"c2": NormalMixture(0.0, SDS, WEIGHTS), "c3": NormalMixture(0.0, (0.2, 2.0, 3.0), WEIGHTS)}
    model = to.Model(to.Cubic(**priors)).bind(make_noisy_series(make_annual_times(20), 0, 1))
    draws = model.parameter_space.sample_prior(40_000, np.random.default_rng(0))
    expected = 2 / np.pi * (0.6 * 0.1 * 0.2 + 0.3 * 1 * 2 + 0.1 * 5 * 3)
    assert abs(draws["c2"] * draws["c3"]).mean() == pytest.approx(expected, rel=0.06)


def test_student_t_simulates_its_own_density():
    theta = {"sigma": np.array([0.3]), "nu": np.array([2.5])}
    noise = to.StudentT().simulate(np.full((5000, 1), 0.4), theta, np.random.default_rng(0))
    assert stats.kstest(noise[:, 0], stats.t(2.5, scale=0.5).cdf).pvalue > 0.001
