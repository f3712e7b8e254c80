"""The likelihood that a sampler evaluates."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from trendodds._typing import FloatArray, IntArray, Parameters
from trendodds.data.series import Series
from trendodds.model.count_likelihood import CountLikelihood
from trendodds.model.marginal import MarginalLikelihood
from trendodds.model.model import Model
from trendodds.terms.priors import Prior


class ModelLikelihood(Protocol):
    """The likelihood of a bound model as a function of its sampled parameters.

    Attributes
    ----------
    model : Model
        The bound model.
    sampled_priors : dict
        Priors of the parameters that are neither fixed nor marginalized.
    """

    model: Model
    sampled_priors: Mapping[str, Prior]

    def compute_log_likelihood(self, theta: Parameters) -> FloatArray:
        """Compute the log likelihood, of shape (draw_count,), from the sampled and the fixed parameters."""

    def compute_coefficient_means(self, theta: Parameters) -> dict[str, FloatArray]:
        """Compute the conditional posterior mean of each marginalized coefficient, for each draw."""

    def sample_coefficients(
        self, theta: Parameters, indices: IntArray, rng: np.random.Generator | None
    ) -> tuple[dict[str, FloatArray], FloatArray]:
        """Sample the marginalized coefficients from their conditional posterior.

        Parameters
        ----------
        theta : dict of ndarray of shape (draw_count,)
            The sampled and the fixed parameters.
        indices : ndarray of shape (sample_count,)
            The draws to condition on. They may repeat.
        rng : numpy.random.Generator or None
            Source of the draws. None gives the conditional mode.

        Returns
        -------
        coefficients : dict of ndarray of shape (sample_count,)
            The marginalized coefficients.
        log_likelihoods : ndarray of shape (sample_count,)
            The log likelihood at all parameters, with nothing marginalized.
        """


class FullLikelihood:
    """A `ModelLikelihood` in which every free parameter is sampled."""

    def __init__(self, model: Model, series: Series) -> None:
        self.model, self.observations = model, model.transform_series(series)
        self.sampled_priors = model.parameter_space.free_priors

    def compute_log_likelihood(self, theta: Parameters) -> FloatArray:
        """Compute the log likelihood of each draw."""
        return self.model.compute_log_density(self.observations, theta)

    def compute_coefficient_means(self, theta: Parameters) -> dict[str, FloatArray]:
        """Return no coefficients, since none is marginalized."""
        return {}

    def sample_coefficients(
        self, theta: Parameters, indices: IntArray, rng: np.random.Generator | None
    ) -> tuple[dict[str, FloatArray], FloatArray]:
        """Return no coefficients, and the log likelihood of the selected draws."""
        return {}, self.compute_log_likelihood(theta)[indices]


def build_likelihood(model: Model, series: Series, *, marginalize: bool = True) -> ModelLikelihood:
    """Build the likelihood of a bound model, with its linear coefficients marginalized where that is possible."""
    if model.count_term:
        return CountLikelihood(model, series)
    return MarginalLikelihood(model, series) if marginalize and model.is_gaussian else FullLikelihood(model, series)
