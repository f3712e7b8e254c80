"""A piecewise linear trend with unknown change points."""

from collections.abc import Mapping
from itertools import pairwise
from typing import override

import numpy as np

from trendodds._arguments import check_flag, check_integer
from trendodds._frozen import FrozenDict
from trendodds._typing import FloatArray, Parameters
from trendodds.terms.base import SLOPE, TIME, VALUE
from trendodds.terms.mean.base import Column, Curve, Design
from trendodds.terms.priors import Normal, Prior, PriorLike, Uniform
from trendodds.terms.registry import register_term
from trendodds.terms.scale import DataScale

MAX_CHANGE_POINTS = 6


@register_term(
    "broken_line",
    {"broken_line": {}, "broken_line_N": {}, "stepped_line": {"step": True}, "stepped_line_N": {"step": True}},
)
class BrokenLine(Curve):
    """A piecewise linear trend with the ordered change points change1, change2, and so on.

    `level` is the value at the start of the series, and slope0, slope1, … are the slopes of the segments. A slope
    fixed at 0 is a pause.

    Parameters
    ----------
    changes : int, default 1
        Number of change points, from 1 to 6.
    step : bool, default False
        Whether the level also jumps, by step1, step2, …, at each change point.
    **priors : Prior, float or SciPy distribution
        Priors by parameter name.
    """

    dimensions = FrozenDict({"level": VALUE, "slope": SLOPE, "step": VALUE, "change": TIME})
    setting_names = ("changes", "step")

    def __init__(self, changes: int = 1, *, step: bool = False, **priors: PriorLike) -> None:
        self.changes = check_integer("changes", changes, 1, MAX_CHANGE_POINTS)
        self.step = check_flag("step", step)
        self.dates = self.ordered = tuple(f"change{number}" for number in range(1, self.changes + 1))
        super().__init__(**priors)

    @property
    @override
    def name(self) -> str:
        name = "stepped_line" if self.step else "broken_line"
        return name if self.changes == 1 else f"{name}_{self.changes}"

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        slope = Normal(0, 4 * record.sd / record.span)
        margin = record.span / 20  # a segment of a few observations would only fit noise
        priors: dict[str, Prior] = {"level": Normal(record.mean, 2 * record.whole_sd), "slope0": slope}
        for number in range(1, self.changes + 1):
            priors[f"change{number}"] = Uniform(record.start + margin, record.end - margin)
            priors[f"slope{number}"] = slope
            if self.step:
                priors[f"step{number}"] = Normal(0, 2 * record.sd)
        return priors

    @override
    def design(self, t: FloatArray, theta: Parameters) -> Design:
        change_points = [theta[name] for name in self.dates]
        columns: dict[str, Column] = {"level": 1.0, "slope0": np.minimum(t, change_points[0]) - self.record.start}
        for number, (start, end) in enumerate(pairwise([*change_points, np.array(np.inf)]), start=1):
            columns[f"slope{number}"] = np.clip(t, start, end) - start
            if self.step:
                columns[f"step{number}"] = (t > start).astype(float)
        return 0.0, columns

    @property
    @override
    def formula(self) -> str:
        jumps = " and a jump of stepk" if self.step else ""
        return f"level at {self.record.start:.6g}, then slope0, with slopek{jumps} from each changek on"
