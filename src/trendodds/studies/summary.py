"""The quick comparison of one series among many, reduced to a few numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trendodds.comparison.posteriors import AveragedPosteriors
from trendodds.comparison.run import run_comparison
from trendodds.comparison.settings import ComparisonConfig
from trendodds.data.series import SeriesLike
from trendodds.errors import InputError
from trendodds.forecast.crossing_spec import CrossingOptions
from trendodds.inference.shared import Effort

EFFORT = Effort(draw_count=640, min_draw_count=32, negligible_probability=0.03)
MIN_FORECAST_WEIGHT = 0.01

type Summary = dict[str, Any]  # JSON types only; of a series that fails, just the key "error"


@dataclass(frozen=True, eq=False)
class SummaryRequest:
    """What to compute for each series. A table reports the warnings, and a map the growth rate."""

    config: ComparisonConfig
    thresholds: Sequence[float]
    options: CrossingOptions
    level: float
    is_for_map: bool = False

    def summarize_all(self, sources: Sequence[SeriesLike]) -> list[Summary]:
        """Summarize each series, or say why that fails."""
        summaries = []
        for source in sources:
            try:
                # The readers return an error for a series that they cannot read.
                summaries.append({"error": str(source)} if isinstance(source, InputError) else self._summarize(source))
            except InputError as error:
                summaries.append({"error": str(error)})
            except Exception as error:  # a failure in a user's curve may also be specific to this series
                summaries.append({"error": " ".join([repr(error), *getattr(error, "__notes__", [])])})
        return summaries

    def _summarize(self, source: SeriesLike) -> Summary:
        series = self.config.read_series(source)
        result = run_comparison(self.config, self.config.bind_candidates(series), effort=EFFORT)
        verdict, probable = result.verdict, result.average.omit_negligible(MIN_FORECAST_WEIGHT)
        specs = [self.options.resolve_spec(result.series, result.models, each) for each in self.thresholds]
        summary: Summary = {
            "n": len(series),
            "best": verdict.best,
            "probability": result.probabilities[verdict.best],
            "probabilities": dict(result.probabilities),
            "log_evidence_error": max(fit.error for fit in [result.best, *result.probable_fits]),
            "too_close": verdict.too_close,
            "trend": verdict.trend,
            "probability_trend": verdict.trend_probability,
            "crossings": [],
        }
        if self.is_for_map:
            summary["growth"] = AveragedPosteriors(probable).growth().median
        else:
            summary["warnings"] = " ".join(result.warnings())
        for crossing in probable.compute_crossings(specs):
            lower, upper = crossing.interval(self.level)
            row = {
                "threshold": crossing.spec.threshold,
                "definition": crossing.spec.definition,
                "direction": crossing.spec.direction,
                "median": crossing.median,
                "lower": lower,
                "upper": upper,
                "probability_not_reached": crossing.probability_not_reached,
                "already_crossed": np.nan if crossing.already_crossed is None else crossing.already_crossed,
            }
            summary["crossings"].append(
                row if self.is_for_map else row | {"warnings": " ".join(result.warnings(crossing))}
            )
        return summary
