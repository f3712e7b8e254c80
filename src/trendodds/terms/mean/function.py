"""A curve defined by a user's function."""

from collections.abc import Callable
from typing import Any, override

import numpy as np

from trendodds._typing import FloatArray, Parameters
from trendodds.errors import InputError
from trendodds.terms.base import count_draws
from trendodds.terms.mean.base import Curve, Design
from trendodds.terms.priors import PriorLike
from trendodds.terms.user_function import UserFunctionTerm, list_arguments


class Function(UserFunctionTerm, Curve):
    """A curve given by a function of time.

    Parameters
    ----------
    function : callable
        Called as `function(t, a, b, …)` with an array of shape (time_count,) and one number for each parameter.
        Its value at one time must not depend on the other times.
    **priors : Prior, float or SciPy distribution
        A prior for each argument after `t`.
    """

    def __init__(self, function: Callable[..., Any], /, **priors: PriorLike) -> None:
        super().__init__(function, list_arguments(function)[1:], priors)

    @override
    def design(self, t: FloatArray, theta: Parameters) -> Design:
        times, values = t[:, 0], np.empty((count_draws(theta), len(t)))

        def evaluate(draw: int, arguments: dict[str, float]) -> None:
            result = self.function(times, **arguments)
            if result is None or np.shape(result) not in ((), times.shape):
                actual = "nothing" if result is None else f"shape {np.shape(result)}"
                message = f"{self.name} returned {actual} for {len(t)} times. Return one value for each time."
                raise InputError(message, "invalid_model")
            values[draw] = result

        self._evaluate_draws(theta, len(values), evaluate)
        return values.T, {}
