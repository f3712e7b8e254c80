"""Stand-ins for user-defined terms in a reopened result, which holds no code."""

from typing import Any, NoReturn, override

from trendodds.errors import MissingUserCodeError
from trendodds.storage.format_v2 import StoredTermDescription
from trendodds.terms.base import Term, TermTraits
from trendodds.terms.latent.base import LatentTerm
from trendodds.terms.mean.base import Curve
from trendodds.terms.observation.base import Independent


class UserTermPlaceholder(Term):
    """Has the name, formula and traits of the original term, and raises an error when it is evaluated."""

    def __init__(self, stored: StoredTermDescription) -> None:
        self.stored, self.ordered = stored, tuple(stored.ordered)
        self.trend, self.dates = stored.component == "trend", tuple(stored.dates)
        super().__init__()

    @property
    @override
    def name(self) -> str:
        return self.stored.name

    @property
    @override
    def formula(self) -> str:
        return self.stored.formula

    @property
    @override
    def traits(self) -> TermTraits:
        return TermTraits(
            description=self.stored.description,
            component=self.stored.component,
            trend_shape=self.stored.trend_shape,
            is_standalone=self.stored.is_standalone,
        )

    @override
    def unbind(self) -> NoReturn:
        self._raise_missing_code()

    def _raise_missing_code(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise MissingUserCodeError(
            f"This needs your own code for '{self.name}', and a saved result holds no code. The saved evidences, "
            "draws and crossings are available. For anything new, supply the code through `models`."
        )


class _CurvePlaceholder(UserTermPlaceholder, Curve):
    design = UserTermPlaceholder._raise_missing_code


class _LatentPlaceholder(UserTermPlaceholder, LatentTerm):
    compute_covariance = UserTermPlaceholder._raise_missing_code


class _IndependentPlaceholder(UserTermPlaceholder, Independent):
    log_density = simulate = UserTermPlaceholder._raise_missing_code


def make_placeholder(stored: StoredTermDescription) -> UserTermPlaceholder:
    """Construct the placeholder for a term's role."""
    classes = {"curve": _CurvePlaceholder, "latent": _LatentPlaceholder, "independent": _IndependentPlaceholder}
    return classes[stored.role](stored)
