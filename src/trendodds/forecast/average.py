"""Model averaging of posterior quantities."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self
from uuid import UUID, uuid4

from trendodds._typing import FloatArray
from trendodds.data.annual_means import TimedValues
from trendodds.data.series import Series
from trendodds.forecast.conditions import Condition
from trendodds.forecast.crossing import Crossing
from trendodds.forecast.crossing_spec import CrossingSpec
from trendodds.forecast.distribution import Distribution, pool_samples
from trendodds.forecast.first_passage import CrossingSamples, sample_crossings
from trendodds.forecast.predictive import concatenate_paths, count_affordable_paths
from trendodds.forecast.quantities import sample_forecast_paths
from trendodds.inference.fit import Fit
from trendodds.model.model import Model

type CrossingCache = dict[tuple[CrossingSpec, str], CrossingSamples]  # by specification and model name

MIN_WEIGHT = 1e-6  # a model with a smaller weight cannot move a quantile


@dataclass(frozen=True, eq=False)
class ModelAverage:
    """A mixture of fits of one series.

    Attributes
    ----------
    fits : dict
        The fits by name.
    weights : dict
        The mixture weights by name, in descending order. They sum to 1.
    crossing_cache : dict
        The crossing times computed so far. They do not depend on the weights.
    source_id : uuid.UUID
        Marks the posteriors of this mixture, which can be combined with one another.
    """

    fits: Mapping[str, Fit]
    weights: Mapping[str, float]
    crossing_cache: CrossingCache = field(default_factory=dict)
    source_id: UUID = field(default_factory=uuid4)

    @property
    def series(self) -> Series:
        """The data that forecasts continue."""
        return next(iter(self.fits.values())).target_series

    @property
    def models(self) -> list[Model]:
        """The bound models, each as its most probable variant."""
        return [fit.model for fit in self.fits.values()]

    def condition(self, condition: Condition) -> Self:
        """Return the mixture under a condition. Its crossings can be combined with those of this one."""
        if not condition:
            return self
        return replace(self, fits={name: condition.apply(fit) for name, fit in self.fits.items()}, crossing_cache={})

    def omit_negligible(self, min_weight: float) -> Self:
        """Return the mixture of the models that have at least this weight."""
        weights = {name: weight for name, weight in self.weights.items() if weight >= min_weight}
        normalized = {name: weight / sum(weights.values()) for name, weight in weights.items()}
        return replace(self, fits={name: self.fits[name] for name in weights}, weights=normalized)

    def compute_crossings(self, specs: Sequence[CrossingSpec]) -> list[Crossing]:
        """Compute the averaged distribution of each crossing."""
        for name, fit in self.fits.items():
            missing_specs = [spec for spec in specs if (spec, name) not in self.crossing_cache]
            for spec, samples in sample_crossings(fit, missing_specs).items():
                self.crossing_cache[spec, name] = samples
        series, crossings = self.series, []
        for spec in specs:
            samples_by_model = {name: self.crossing_cache[spec, name] for name in self.weights}
            crossings.append(Crossing.from_samples(spec, series, samples_by_model, self.weights, self.source_id))
        return crossings

    def sample_paths(self, horizon: float, thresholds: Sequence[float] = ()) -> TimedValues:
        """Sample equally weighted forecast paths. Each model supplies a number proportional to its weight."""
        total_count = max(count_affordable_paths(fit) for fit in self.fits.values())
        for name, weight in self.weights.items():  # quick fits have fewer draws of the less probable models
            total_count = min(total_count, int(count_affordable_paths(self.fits[name]) / max(weight, MIN_WEIGHT)))
        counts = {name: round(weight * total_count) for name, weight in self.weights.items()}
        return concatenate_paths(
            [
                sample_forecast_paths(self.fits[name], horizon, count, thresholds)
                for name, count in counts.items()
                if count
            ]
        )

    def pool_quantity(self, sample_quantity: Callable[[Fit, float], FloatArray]) -> Distribution:
        """Average a scalar quantity, given a function that samples it from one fit of a given weight."""
        weights = {name: weight for name, weight in self.weights.items() if weight > MIN_WEIGHT}
        return pool_samples(
            [sample_quantity(self.fits[name], weight) for name, weight in weights.items()], list(weights.values())
        )
