"""The contents of a report, which are saved with its result so that the report can be repeated."""

from dataclasses import dataclass

from trendodds._arguments import check_positive, get_interval_probabilities
from trendodds.comparison.scenarios import Scenarios
from trendodds.comparison.scores import parse_score_kinds
from trendodds.forecast.crossing_spec import CrossingSpec


@dataclass(frozen=True)
class ReportOptions:
    """What a report of a comparison shows.

    Attributes
    ----------
    specs : tuple of CrossingSpec
        The crossings.
    level : float
        Probability inside each credible interval.
    at : tuple of str
        Dates at which the value, growth and acceleration are given.
    over : float, optional
        Length of the interval over which that growth and acceleration are averaged.
    changes : tuple of (str, str)
        Pairs of dates between which the change of the level is given.
    scenarios : Scenarios, optional
        Paths of the covariates, and the crossings under each.
    scores : tuple of str
        The kinds of cross-validation to report.
    lead : float, optional
        That of leave-future-out.
    command : str
        The command line that fitted the models, if one did.
    """

    specs: tuple[CrossingSpec, ...] = ()
    level: float = 0.9
    at: tuple[str, ...] = ()
    over: float | None = None
    changes: tuple[tuple[str, str], ...] = ()
    scenarios: Scenarios | None = None
    scores: tuple[str, ...] = ()
    lead: float | None = None
    command: str = ""

    def __post_init__(self) -> None:
        get_interval_probabilities(self.level)
        if self.over is not None:
            check_positive("over", self.over)
        if self.lead is not None:
            check_positive("lead", self.lead)
        object.__setattr__(self, "scores", tuple(parse_score_kinds(self.scores)))
