"""The variants of one model, which a comparison shows as one row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from trendodds.model.model import Model


class Recipe(NamedTuple):
    """How the variants of a model were derived from a series, so that a part of the series can repeat that."""

    curve_count: int  # the later curves and noise terms were added for the series
    noise_count: int
    harmonic_count: int | None  # None if the evidence selected it
    is_robust: bool
    transform: str  # "auto", or the name of the only one


@dataclass(frozen=True)
class ModelMixture:
    """Bound models of one name, such as a curve under each transform, with prior probabilities that sum to 1."""

    variants: tuple[Model, ...]
    prior_probabilities: tuple[float, ...] = (1.0,)
    recipe: Recipe | None = None  # None for a literal model

    @property
    def name(self) -> str:
        """The name that all variants share."""
        return self.variants[0].name

    def map_variants(self, function: Callable[[Model], Model]) -> Self:
        """Return a copy in which `function` has been applied to each variant."""
        return replace(self, variants=tuple(map(function, self.variants)))
