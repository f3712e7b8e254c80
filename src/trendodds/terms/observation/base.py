"""The contracts of observation terms."""

from abc import abstractmethod
from typing import override

import numpy as np

from trendodds._typing import FloatArray, Parameters
from trendodds.data.series import Series
from trendodds.terms.base import Term, TermTraits


class ObservationTerm(Term):
    """Noise that is independent between observations."""


class GaussianTerm(ObservationTerm):
    """Normal observation noise. It adds to latent processes, and lets linear coefficients be marginalized."""

    smooth = True

    @abstractmethod
    def compute_variance(self, theta: Parameters) -> FloatArray | float:
        """Compute the variance, of shape (draw_count,), that this term adds to the error bars."""

    def compute_variogram(self, lag: FloatArray, theta: Parameters) -> FloatArray:
        """Compute the variance of the difference between two observations."""
        return 2 * np.asarray(self.compute_variance(theta))


class Independent(ObservationTerm):
    """Observation noise of any distribution. It cannot be combined with other noise terms.

    A subclass defines `default_priors`, `log_density` and `simulate`.

    Parameters
    ----------
    **priors : Prior, float or SciPy distribution
        Priors by parameter name. The others are scaled from the series by `default_priors`.
    """

    @property
    @override
    def traits(self) -> TermTraits:
        return TermTraits(description=f"a custom term ({self.name})")

    @abstractmethod
    def log_density(self, series: Series, residuals: FloatArray, theta: Parameters) -> FloatArray:
        """Compute the joint log density of the residuals.

        Parameters
        ----------
        series : Series
            The data, on the scale that the model is fitted on.
        residuals : ndarray of shape (row_count, draw_count)
            Observations minus the mean function.
        theta : dict of ndarray of shape (draw_count,)
            The term's parameters.

        Returns
        -------
        ndarray of shape (draw_count,)
            The sum over the observations.
        """

    @abstractmethod
    def simulate(self, error: FloatArray, theta: Parameters, rng: np.random.Generator) -> FloatArray:
        """Sample noise.

        Parameters
        ----------
        error : ndarray of shape (time_count, draw_count)
            Standard deviations of the error bars, or zeros.
        theta : dict of ndarray of shape (draw_count,)
            The term's parameters.
        rng : numpy.random.Generator
            Source of the draws.

        Returns
        -------
        ndarray of shape (time_count, draw_count)
            Independent samples.
        """
