"""Predictive scores of the models of a comparison, and stacking weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import softmax

from trendodds._arguments import check_choice, split_names
from trendodds.diagnostics.leave_one_out import PointwiseScores

SCORE_NAMES = {"loo": "leave-one-out", "lfo": "leave-future-out"}
MIN_DECISIVE_Z_SCORE = 2.0
MIN_DECISIVE_DIFFERENCE = 1.0  # nats
MAX_PARETO_K = 0.7
STACKING_ITERATIONS = 5000


@dataclass(frozen=True, eq=False)
class Scores:
    """One kind of cross-validation of several models.

    Attributes
    ----------
    kind : {"loo", "lfo"}
        Leave-one-out, or leave-future-out.
    by_model : dict
        The pointwise scores of each model.
    lead : float
        For "lfo", how far each observation is ahead of its origin, in the unit of the axis.
    """

    kind: str
    by_model: Mapping[str, PointwiseScores]
    lead: float = 0.0

    @cached_property
    def pointwise(self) -> pd.DataFrame:
        """The log predictive density of each scored observation (rows) under each model (columns)."""
        times = pd.Index(next(iter(self.by_model.values())).times, name="time")
        return pd.DataFrame({name: scores.log_densities for name, scores in self.by_model.items()}, times)

    def table(self) -> pd.DataFrame:
        """Tabulate by model: the elpd, its Monte Carlo error, its difference from the best, that one's error, and k."""
        elpd = self.pointwise.sum()
        differences = self.pointwise.sub(self.pointwise[elpd.idxmax()], axis=0).to_numpy()
        with np.errstate(invalid="ignore"):
            centred = differences - differences.mean(axis=0)
        # Forecasts whose lead times overlap are correlated, so their covariances count (Newey and West 1987).
        times = self.pointwise.index.to_numpy()
        overlapped = centred
        if self.lead:
            overlapped = (1 - abs(times[:, None] - times) / self.lead).clip(0) @ centred
        columns = {
            f"elpd_{self.kind}": elpd,
            f"{self.kind}_error": [scores.error for scores in self.by_model.values()],
            f"{self.kind}_difference": elpd - elpd.max(),
            f"{self.kind}_difference_se": np.sqrt((centred * overlapped).sum(axis=0).clip(0)),
            f"{self.kind}_pareto_k": [scores.pareto_k for scores in self.by_model.values()],
        }
        return pd.DataFrame(columns, elpd.index).rename_axis("model")

    def describe(self, best_name: str) -> str:
        """Say whether these scores agree that the model `best_name` is the best."""
        table = self.table()
        _, _, difference, standard_error, pareto_k = table.loc[[best_name]].to_numpy()[0]
        subject, winner = SCORE_NAMES[self.kind], table.iloc[:, 0].idxmax()
        subject += f" at a lead of {self.lead:.3g}" if self.lead else ""
        caveat = f", though unreliably (Pareto k {pareto_k:.2f})" if pareto_k > MAX_PARETO_K else ""
        if winner == best_name:
            return f"{subject} agrees with the evidence on {best_name}{caveat}"
        margin = f"{winner} leads {best_name} by {-difference:.1f} ± {standard_error:.1f}{caveat}"
        if -difference > max(MIN_DECISIVE_Z_SCORE * np.nan_to_num(standard_error), MIN_DECISIVE_DIFFERENCE):
            return f"{subject} disagrees with the evidence ({margin})"
        return f"{subject} does not contradict the evidence ({margin})"

    def compute_stacking_weights(self, names: list[str]) -> dict[str, float]:
        """Find the mixture of these models that has the highest score (Yao and others 2018)."""
        log_densities = self.pointwise[names].to_numpy()
        densities = softmax(log_densities[np.isfinite(log_densities).any(axis=1)], axis=1)
        weights = np.full(len(names), 1 / len(names))
        for _ in range(STACKING_ITERATIONS):  # expectation-maximization of a concave objective
            weights *= (densities / (densities @ weights)[:, None]).mean(axis=0)
        return dict(zip(names, weights.tolist(), strict=True))


def parse_score_kinds(scores: object) -> list[str]:
    """Validate the argument `scores`."""
    return list(dict.fromkeys(check_choice("`scores`", str(kind).lower(), SCORE_NAMES) for kind in split_names(scores)))


def describe_scores(scores: list[Scores], best_name: str) -> str:
    """Say in one sentence whether the scores agree with the evidence, which favours `best_name`."""
    sentence = ", and ".join(each.describe(best_name) for each in scores)
    return f"{sentence[0].upper()}{sentence[1:]}." if scores else ""
