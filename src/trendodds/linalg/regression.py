"""Bayesian linear regression from the Gram matrix of each draw."""

from collections.abc import Sequence

import numpy as np

from trendodds._typing import FloatArray, IntArray
from trendodds.linalg._compiled.elimination import integrate_subsets, solve_coefficients
from trendodds.linalg._compiled.vector_math import pad_draws


class BayesianRegression:
    """Coefficients whose priors are a scale mixture of normals, and of which the last few may also be exactly zero.

    A Gram matrix has the shape (size, size, draw_count), where size is the number of coefficients plus one for the
    data. Only its lower triangle is read. In the index of a subset, the last optional coefficient is the lowest bit.

    Parameters
    ----------
    order : ndarray of shape (size,)
        The index in the Gram matrix of each coefficient, and lastly of the data.
    means : ndarray of shape (coefficient_count,)
        The prior means. That of an optional coefficient is zero.
    sds : ndarray of shape (coefficient_count, component_count)
        The prior standard deviations.
    log_component_weights : ndarray of shape (component_count,)
        The log prior probability of each component.
    inclusion_probabilities : sequence of float
        The prior probability that each optional coefficient is nonzero.
    """

    def __init__(
        self,
        order: IntArray,
        means: FloatArray,
        sds: FloatArray,
        log_component_weights: FloatArray,
        inclusion_probabilities: Sequence[float],
    ) -> None:
        self.order, self.means, self.sds = order, means, sds
        self.required_count, self.log_priors = len(means) - len(inclusion_probabilities), log_component_weights[None]
        for probability in reversed(inclusion_probabilities):
            self.log_priors = np.vstack(
                [self.log_priors + np.log1p(-probability), self.log_priors + np.log(probability)]
            )

    def integrate(self, gram_matrix: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Integrate exp(−χ²/2) over the prior.

        Returns
        -------
        log_weights : ndarray of shape (subset_count, component_count, draw_count)
            The log of each case's prior probability times its integral.
        log_integral : ndarray of shape (draw_count,)
            The log of their sum.
        """
        draw_count, padded = gram_matrix.shape[-1], pad_draws(gram_matrix)
        log_weights, total = np.empty((*self.log_priors.shape, padded.shape[-1])), np.empty((1, padded.shape[-1]))
        prior = self.order, self.means, self.sds, self.log_priors, self.required_count
        integrate_subsets(padded, *prior, log_weights, total)
        return log_weights[..., :draw_count], total[0, :draw_count]

    def solve(
        self, gram_matrix: FloatArray, subsets: IntArray, components: IntArray, normals: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Map standard normals to the posterior of the coefficients. Zeros give its mean.

        Parameters
        ----------
        gram_matrix : ndarray of shape (size, size, draw_count)
            The Gram matrices.
        subsets, components : ndarray of shape (draw_count,)
            The case on which each draw is conditioned.
        normals : ndarray of shape (coefficient_count, draw_count)
            Standard normal deviates.

        Returns
        -------
        coefficients : ndarray of shape (coefficient_count, draw_count)
            The coefficients.
        chi_squared : ndarray of shape (draw_count,)
            The χ² of the data at them.
        """
        scales = self.sds[:, components]
        offsets, bits = self.means[:, None] / scales, np.arange(len(self.means) - self.required_count)[::-1]
        scales[self.required_count :] *= subsets >> bits[:, None] & 1
        gram_matrix, *inputs = map(pad_draws, (gram_matrix, np.array([scales, offsets]), normals))
        solution = np.empty((len(self.order), gram_matrix.shape[-1]))
        solve_coefficients(gram_matrix, self.order, *inputs, solution)
        scaled, min_chi_squared = solution[:-1, : len(subsets)], solution[-1, : len(subsets)]
        return scaled * scales, min_chi_squared + (normals**2 - (scaled - offsets) ** 2).sum(axis=0)
