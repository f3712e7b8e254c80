"""Every state-space term is the exact discretization of a linear stochastic differential equation."""

import numpy as np
import pytest
from scipy.linalg import expm

import trendodds as to
from trendodds.terms.latent.base import StateSpaceTerm
from trendodds.terms.registry import CLASSES_BY_TAG

TERMS = [
    each() for each in CLASSES_BY_TAG.values() if issubclass(each, StateSpaceTerm) and "trendodds." in each.__module__
]
TERMS += [to.Matern(0.5), to.Matern(2.5)]

pytestmark = pytest.mark.parametrize("term", TERMS, ids=lambda term: f"{term.name}{getattr(term, 'nu', '')}")


def make_parameters(term):
    return {name: np.array([0.7 + 0.6 * index]) for index, name in enumerate(term.parameters)}


def to_array(matrix):
    return np.array([[np.ravel(entry)[0] for entry in row] for row in matrix], dtype=float)


def evaluate_system(term, time_step):
    arguments = np.array([[time_step]]), make_parameters(term)
    return to_array(term.compute_transition(*arguments)), to_array(term.compute_process_covariance(*arguments))


@pytest.mark.parametrize("time_step", [0, 1e-6, 0.01, 1, 3])
def test_system_matrices_match_van_loans_method(term, time_step):
    """The drift and the diffusion are the derivatives at zero, by Richardson extrapolation."""
    (transition, covariance), (double_transition, double_covariance) = (
        evaluate_system(term, 1e-5),
        evaluate_system(term, 2e-5),
    )
    size = len(transition)
    drift = (4 * transition - double_transition - 3 * np.eye(size)) / 2e-5
    diffusion = (4 * covariance - double_covariance) / 2e-5
    exponential = expm(np.block([[-drift, diffusion], [np.zeros((size, size)), drift.T]]) * time_step)
    expected_transition = exponential[size:, size:].T
    transition, covariance = evaluate_system(term, time_step)
    np.testing.assert_allclose(transition, expected_transition, atol=1e-7)
    np.testing.assert_allclose(
        covariance, expected_transition @ exponential[:size, size:], atol=1e-7 * time_step, rtol=1e-6
    )


@pytest.mark.parametrize("time_step", [1e-9, 1e3, 1e9])
def test_two_steps_compose_into_one(term, time_step):
    transition, covariance = evaluate_system(term, time_step)
    double_transition, double_covariance = evaluate_system(term, 2 * time_step)
    np.testing.assert_allclose(transition @ transition, double_transition, rtol=1e-9, atol=1e-200)
    sds = np.sqrt(double_covariance.diagonal())
    difference = transition @ covariance @ transition.T + covariance - double_covariance
    np.testing.assert_allclose(difference / np.outer(sds, sds), 0, atol=1e-8)


def test_initial_state_is_stationary_or_has_a_level_of_zero(term):
    initial = to_array(term.compute_initial_covariance(make_parameters(term)))
    transition, covariance = evaluate_system(term, 0.4)
    if term.traits.component == "trend":
        assert initial[0, 0] == 0
    else:
        np.testing.assert_allclose(transition @ initial @ transition.T + covariance, initial, atol=1e-15)
