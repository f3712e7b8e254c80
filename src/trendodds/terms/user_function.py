"""What the terms that wrap a user's function share."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, override

import numpy as np

from trendodds._arguments import check_choice, check_type
from trendodds._typing import Parameters
from trendodds.errors import InputError
from trendodds.terms.base import Term
from trendodds.terms.priors import PriorLike
from trendodds.terms.scale import DataScale


class UserFunctionTerm(Term):
    """A term whose parameters are arguments of a function, which is called for one draw at a time."""

    def __init__(
        self, function: Callable[..., Any], arguments: Sequence[inspect.Parameter], priors: Mapping[str, PriorLike]
    ) -> None:
        self.function, self.argument_names = function, tuple(priors)
        named = [each for each in arguments if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
        if not any(each.kind is each.VAR_KEYWORD for each in arguments):
            for name in priors:
                check_choice(f"argument of {self.name}", name, [each.name for each in named])
        required = [each.name for each in named if each.default is each.empty]
        if missing := [name for name in (*required, *priors) if priors.get(name) is None]:
            raise InputError(
                f"The argument '{missing[0]}' of {self.name} has no prior. "
                f"Give it one, such as {missing[0]}=Normal(0, 1), or a number to fix it.",
                "invalid_model",
            )
        super().__init__(**priors)

    @property
    @override
    def name(self) -> str:
        return getattr(self.function, "__name__", "function").replace("<lambda>", "function")

    @property
    @override
    def formula(self) -> str:
        return f"the function {self.name}({', '.join(self.argument_names)})"

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, PriorLike]:
        return dict.fromkeys(self.argument_names, 0.0)  # only the names matter, since every prior is given

    def _evaluate_draws(
        self, theta: Parameters, draw_count: int, evaluate: Callable[[int, dict[str, float]], None]
    ) -> None:
        """Call `evaluate(draw, arguments)` for each draw, and add the arguments as a note to any exception."""
        columns = {name: np.broadcast_to(theta[name], draw_count).tolist() for name in self.argument_names}
        for draw in range(draw_count):
            arguments = {name: column[draw] for name, column in columns.items()}
            try:
                evaluate(draw, arguments)
            except Exception as error:
                values = ", ".join(f"{name}={value:.6g}" for name, value in arguments.items())
                error.add_note(f"Raised by {self.name} at {values}.")
                raise


def list_arguments(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """List the arguments of a user's function."""
    check_type("function", function, Callable, "a function")  # type: ignore[arg-type]
    return list(inspect.signature(function).parameters.values())
