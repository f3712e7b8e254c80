"""What a forecast assumes beyond the fit: the future paths of its covariates, and which series it is of."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from trendodds._arguments import check_choice, check_type
from trendodds.data.series import Series, SeriesLike, as_series
from trendodds.inference.fit import Fit
from trendodds.model.model import Model

type Paths = Mapping[str, SeriesLike]  # by the name of a covariate


@dataclass(frozen=True, eq=False)
class Condition:
    """A change of the fitted models that leaves their posterior as it is."""

    paths: Mapping[str, Series]
    member: str = ""  # of a joint model

    @classmethod
    def parse(cls, models: Iterable[Model], covariates: Paths | None) -> Self:
        """Validate the argument `covariates`, and read its sources."""
        check_type("covariates", covariates, Mapping | None, "a mapping from names to paths")
        names = list_covariate_names(models)
        return cls(
            {check_choice("covariate", name, names): as_series(path) for name, path in (covariates or {}).items()}
        )

    def __bool__(self) -> bool:
        return bool(self.paths or self.member)

    def apply(self, fit: Fit) -> Fit:
        """Return a fit with the same draws and random streams, whose forecasts follow this condition."""
        if not self:
            return fit
        model = fit.model.with_paths(self.paths)
        model = model.with_target(self.member) if self.member else model
        return replace(fit, model=model, variant_fits=tuple(map(self.apply, fit.variant_fits)))


def list_covariate_names(models: Iterable[Model]) -> list[str]:
    """List the distinct covariates of some models."""
    return list(
        dict.fromkeys(curve.covariate_name for model in models for curve in model.curves if curve.covariate_name)
    )
