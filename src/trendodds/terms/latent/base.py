"""The contracts of latent Gaussian processes."""

from abc import abstractmethod
from typing import override

import numpy as np

from trendodds._typing import FloatArray, Parameters
from trendodds.linalg.solver import Matrix
from trendodds.terms.base import Term
from trendodds.terms.priors import LogUniform, Prior
from trendodds.terms.scale import DataScale


class LatentTerm(Term):
    """A zero-mean Gaussian process. A subclass defines `traits`, `default_priors` and `compute_covariance`.

    The dense solver handles it in cubic time. Prefer `StateSpaceTerm` where the process is Markov.
    """

    smooth = True

    @abstractmethod
    def compute_covariance(self, s: FloatArray, t: FloatArray, theta: Parameters) -> FloatArray:
        """Evaluate the covariance function elementwise.

        Parameters
        ----------
        s, t : ndarray
            Times since the first observation.
        theta : dict of ndarray
            The term's parameters. They broadcast against `s` and `t`.

        Returns
        -------
        ndarray
            The covariance between the process at `s` and at `t`.
        """

    def compute_variogram(self, lag: FloatArray, theta: Parameters) -> FloatArray:
        """Compute the variance of the increment over `lag`, starting at the first observation."""
        start = np.zeros_like(lag)
        variances = self.compute_covariance(start, start, theta) + self.compute_covariance(lag, lag, theta)
        return variances - 2 * self.compute_covariance(start, lag, theta)


class StateSpaceTerm(LatentTerm):
    """A Gauss-Markov process, which the Kalman filter handles in linear time.

    A subclass defines `traits`, `default_priors`, `compute_transition` and `compute_process_covariance`. The first
    state is the one that is observed. A matrix is a list of rows, and each entry is a number or an array.
    """

    @abstractmethod
    def compute_transition(self, time_step: FloatArray, theta: Parameters) -> Matrix:
        """Compute the transition matrix.

        Parameters
        ----------
        time_step : ndarray of shape (step_count, 1)
            Time steps, which may be zero.
        theta : dict of ndarray of shape (draw_count,)
            The term's parameters.

        Returns
        -------
        list of list
            The matrix of size state_count. The filter skips entries that are a literal 0 or 1.
        """

    @abstractmethod
    def compute_process_covariance(self, time_step: FloatArray, theta: Parameters) -> Matrix:
        """Compute the covariance that the state gains over a time step. The shapes are as in `compute_transition`."""

    def compute_initial_covariance(self, theta: Parameters) -> Matrix:
        """Compute the covariance of the state at the first observation.

        By default it is zero for a trend component. For any other it is the stationary covariance, which is the
        process covariance of an infinite time step.
        """
        return self.compute_process_covariance(np.array(0.0 if self.traits.component == "trend" else np.inf), theta)

    @override
    def compute_covariance(self, s: FloatArray, t: FloatArray, theta: Parameters) -> FloatArray:
        initial = self.compute_initial_covariance(theta)
        states = range(len(initial))
        # The covariance of each state with the observed state, at the earlier of the two times.
        cross_covariance = [initial[i][0] for i in states]
        if self.traits.component == "trend":
            earlier = np.maximum(np.minimum(s, t), 0)
            transition, gained = (
                self.compute_transition(earlier, theta),
                self.compute_process_covariance(earlier, theta),
            )
            cross_covariance = [
                gained[i][0] + sum(transition[i][j] * initial[j][k] * transition[0][k] for j in states for k in states)
                for i in states
            ]
        first_row = self.compute_transition(abs(s - t), theta)[0]
        return np.asarray(sum(first_row[i] * cross_covariance[i] for i in states))


def compute_min_amplitude(record: DataScale, fraction_of_sd: float) -> float:
    """Compute the lower limit of an amplitude. On precise data it is lower, so that the term can vanish."""
    return min(fraction_of_sd * record.sd, record.local_noise_scale / 4)


def make_time_scale_prior(record: DataScale, span_count: float) -> Prior:
    """Make a prior from one time step, below which a process is white noise, to a multiple of the span."""
    longest = span_count * record.span
    return LogUniform(min(record.step, longest / 2), longest)


def make_kernel_priors(record: DataScale) -> dict[str, Prior]:
    """Make the default priors of the amplitude and time scale of a stationary kernel."""
    return {"gp_sd": LogUniform(1e-2 * record.sd, 10 * record.sd), "gp_time": make_time_scale_prior(record, 4)}
