"""A likelihood defined by a user's function."""

from collections.abc import Callable
from typing import Any, override

import numpy as np

from trendodds._typing import FloatArray, Parameters
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.terms.base import TermTraits
from trendodds.terms.observation.base import Independent
from trendodds.terms.priors import PriorLike
from trendodds.terms.user_function import UserFunctionTerm, list_arguments


class Likelihood(UserFunctionTerm, Independent):
    """A log likelihood given by a function. It is a complete model by itself, or the noise of a `Model`.

    Parameters
    ----------
    function : callable
        Called with one number for each parameter, and returns the log likelihood of all the data. An argument named
        `series` receives the data, and one named `residuals` receives the data minus the model's curve.
    **priors : Prior, float or SciPy distribution
        A prior for each other argument.
    """

    def __init__(self, function: Callable[..., Any], /, **priors: PriorLike) -> None:
        arguments = list_arguments(function)
        self.data_arguments = tuple(each.name for each in arguments if each.name in ("series", "residuals"))
        super().__init__(function, [each for each in arguments if each.name not in self.data_arguments], priors)

    @property
    @override
    def traits(self) -> TermTraits:
        return TermTraits(description=f"a custom term ({self.name})", is_standalone=True)

    @override
    def log_density(self, series: Series, residuals: FloatArray, theta: Parameters) -> FloatArray:
        log_likelihoods = np.empty(residuals.shape[1])

        def evaluate(draw: int, arguments: dict[str, float]) -> None:
            data = {"series": series, "residuals": residuals[:, draw]}
            result = self.function(**{name: data[name] for name in self.data_arguments}, **arguments)
            if result is None or np.ndim(result):
                message = f"{self.name} must return one number: the log likelihood of all the data."
                raise InputError(message, "invalid_model")
            log_likelihoods[draw] = result

        self._evaluate_draws(theta, len(log_likelihoods), evaluate)
        return log_likelihoods

    @override
    def simulate(self, error: FloatArray, theta: Parameters, rng: np.random.Generator) -> FloatArray:
        raise InputError(
            f'The likelihood {self.name} cannot simulate observations. Use `definition="trend"` for a crossing '
            "and predictive=False for ArviZ, or subclass trendodds.Independent.",
            "invalid_model",
        )
