"""Forecasts of one result under several paths of its covariates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import pandas as pd

from trendodds._arguments import check_type
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.forecast.average import ModelAverage
from trendodds.forecast.conditions import Condition, Paths
from trendodds.forecast.crossing import Crossing
from trendodds.forecast.crossing_spec import CrossingOptions, CrossingSpec
from trendodds.model.model import Model

MAX_SCENARIOS = 20
MIN_MEMBER_WEIGHT = 1e-3  # each series needs paths of its own, so the negligible models are left out


class ScenarioForecast(NamedTuple):
    """The model average under one scenario, and its crossings."""

    average: ModelAverage
    crossings: list[Crossing]


@dataclass(frozen=True, eq=False)
class Scenarios:
    """Named conditions, and the crossings to compute under each. All share the shortest horizon."""

    conditions: Mapping[str, Condition]
    specs: tuple[CrossingSpec, ...]

    @classmethod
    def resolve(
        cls,
        series: Series,
        models: Sequence[Model],
        scenarios: Mapping[str, Paths],
        thresholds: Sequence[float],
        options: CrossingOptions,
    ) -> Self:
        """Validate the argument `scenarios`, and fill in the defaults of the crossings."""
        check_type("scenarios", scenarios, Mapping, "a mapping from names to the paths of covariates")
        if not 0 < len(scenarios) <= MAX_SCENARIOS:
            raise InputError(f"Give from 1 to {MAX_SCENARIOS} `scenarios`, got {len(scenarios)}.", "limit_exceeded")
        conditions = {str(name): Condition.parse(models, paths) for name, paths in scenarios.items()}
        models = [model.with_paths(condition.paths) for condition in conditions.values() for model in models]
        return cls(conditions, tuple(options.resolve_spec(series, models, each) for each in thresholds))

    def compute_forecasts(self, average: ModelAverage) -> dict[str, ScenarioForecast]:
        """Compute the crossings under each scenario."""
        averages = {name: average.condition(condition) for name, condition in self.conditions.items()}
        return {name: ScenarioForecast(each, each.compute_crossings(self.specs)) for name, each in averages.items()}


def tabulate_scenarios(forecasts: Mapping[str, ScenarioForecast], level: float) -> pd.DataFrame:
    """Tabulate each crossing under each scenario."""
    rows = [
        [name, crossing.spec.threshold, crossing.median, *crossing.interval(level), crossing.probability_not_reached]
        for name, forecast in forecasts.items()
        for crossing in forecast.crossings
    ]
    columns = ["scenario", "threshold", "median", "lower", "upper", "probability_not_reached"]
    return pd.DataFrame(rows, columns=columns).set_index("scenario")


def compute_member_forecasts(average: ModelAverage, specs: Sequence[CrossingSpec]) -> dict[str, ScenarioForecast]:
    """Compute the crossings of each series of a joint result, up to the time at which those of their mean end."""
    forecasts = {}
    for name in next(iter(average.fits.values())).series.member_names:
        member = average.omit_negligible(MIN_MEMBER_WEIGHT).condition(Condition({}, name))
        member_specs = [replace(spec, horizon=spec.horizon + average.series.end - member.series.end) for spec in specs]
        forecasts[name] = ScenarioForecast(member, member.compute_crossings(member_specs))
    return forecasts
