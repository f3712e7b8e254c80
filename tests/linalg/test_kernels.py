"""The elementary functions and the regression kernels, against NumPy and dense algebra."""

from itertools import product

import numpy as np
import pytest
from scipy import special, stats

from trendodds.linalg.elementwise import compute_softplus, exponentiate
from trendodds.linalg.regression import BayesianRegression


@pytest.mark.parametrize("count", [0, 1, 7, 8, 9, 5003])
def test_exponential_is_within_a_few_rounding_errors(count):
    rng = np.random.default_rng(count)
    exponents = rng.choice([-1, 1], count) * np.exp(
        rng.uniform(np.log(1e-300), np.log(700), count) * rng.random(count) ** 9
    )
    exponents = np.append(exponents, rng.uniform(-700, 700, count))
    np.testing.assert_allclose(exponentiate(exponents.copy()), np.exp(exponents), rtol=1e-15)
    np.testing.assert_allclose(exponentiate(exponents.copy(), subtrahend=1.0), np.expm1(exponents), rtol=2e-15)
    np.testing.assert_allclose(compute_softplus(exponents.copy()), np.logaddexp(0, exponents), rtol=2e-15)


def test_exponential_clips_extremes_and_keeps_nan():
    actual = exponentiate(np.array([[-np.inf, 0], [1e300, np.nan]]).T, upper_limit=3.0)
    np.testing.assert_allclose(actual, [[0, np.exp(3)], [1, np.nan]], atol=1e-300)
    np.testing.assert_allclose(compute_softplus(np.array([900, np.inf, np.nan])), [900, np.inf, np.nan])


@pytest.mark.parametrize(("required_count", "optional_count"), [(0, 0), (2, 0), (0, 1), (2, 3), (1, 5)])
def test_regression_matches_the_dense_posterior_of_every_case(required_count, optional_count):
    rng, count, row_count = np.random.default_rng(optional_count), required_count + optional_count, 9
    design, data = rng.normal(size=(row_count, count)), rng.normal(size=row_count)
    means, sds = rng.normal(size=count) * (np.arange(count) < required_count), rng.uniform(0.2, 3, (count, 2))
    probabilities, weights, order = rng.random(optional_count), np.array([0.3, 0.7]), rng.permutation(count + 1)
    columns = np.column_stack([design, data])[:, order.argsort()]
    gram_matrix = np.tril(columns.T @ columns)[..., None]
    regression = BayesianRegression(order, means, sds, np.log(weights), probabilities.tolist())
    log_weights, log_integral = regression.integrate(gram_matrix)
    assert log_integral == pytest.approx(special.logsumexp(log_weights))

    for (subset, is_chosen), component in product(enumerate(product([0, 1], repeat=optional_count)), range(2)):
        scales = sds[:, component] * [*[1] * required_count, *is_chosen]
        covariance = np.eye(row_count) + design * scales**2 @ design.T
        log_prior = np.log(weights[component] * np.where(is_chosen, probabilities, 1 - probabilities).prod())
        log_density = stats.multivariate_normal.logpdf(data, design @ means, covariance)
        assert log_weights[subset, component, 0] == pytest.approx(
            log_prior + log_density + row_count / 2 * np.log(2 * np.pi)
        )

        # Zero gives the mean, and the unit vectors give a square root of the covariance.
        normals, gain = np.eye(count, count + 1, 1), scales[:, None] ** 2 * design.T @ np.linalg.inv(covariance)
        cases = np.full(count + 1, subset), np.full(count + 1, component)
        coefficients, chi_squared = regression.solve(gram_matrix.repeat(count + 1, axis=-1), *cases, normals)
        root = coefficients[:, 1:] - coefficients[:, :1]
        assert coefficients[:, 0] == pytest.approx(means + gain @ (data - design @ means))
        assert root @ root.T == pytest.approx((np.eye(count) - gain @ design) * scales**2, abs=1e-10)
        assert chi_squared == pytest.approx(((data[:, None] - design @ coefficients) ** 2).sum(axis=0))
