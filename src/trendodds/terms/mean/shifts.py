"""Permanent jumps of the level."""

from collections.abc import Mapping, Sequence
from typing import override

import numpy as np

from trendodds._frozen import FrozenDict
from trendodds._typing import FloatArray, Parameters
from trendodds.terms.base import VALUE, TermTraits
from trendodds.terms.mean.base import Continuation, Curve, Design
from trendodds.terms.priors import Normal, Prior, PriorLike
from trendodds.terms.registry import register_term
from trendodds.terms.scale import DataScale

MAX_FUTURE_SHIFTS = 12  # in one path


@register_term("level_shifts", names={})
class LevelShifts(Curve):
    """Steps of the sizes shift1, shift2, and so on.

    Parameters
    ----------
    times : sequence of float
        The first time at which each step applies.
    **priors : Prior, float or SciPy distribution
        Priors of the sizes. Under a spike-and-slab prior, a step may be absent.
    """

    dimensions = FrozenDict({"shift": VALUE})
    traits = TermTraits(description="level shifts", component="trend", is_differentiable=False)
    smooth = True
    setting_names = ("times",)

    def __init__(self, times: Sequence[float], **priors: PriorLike) -> None:
        self.times = [float(time) for time in times]
        super().__init__(**priors)

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        return {f"shift{index + 1}": Normal(0, 2 * record.sd) for index in range(len(self.times))}

    @override
    def design(self, t: FloatArray, theta: Parameters) -> Design:
        return 0.0, {name: (t >= time).astype(float) for name, time in zip(self.parameters, self.times, strict=True)}

    @override
    def sample_continuation(self, theta: Parameters, rng: np.random.Generator) -> Continuation:
        """Sample future shifts as a Poisson process, with the rate and the typical size of each draw's own."""
        past_sizes = np.array([theta[name] for name in self.parameters])
        counts = np.count_nonzero(past_sizes, axis=0)
        # The rate is the posterior mean under a prior that counts as one more series without shifts.
        rates, shape = counts / (2 * self.record.span), (MAX_FUTURE_SHIFTS, len(counts))
        with np.errstate(divide="ignore"):
            times = self.record.end + rng.exponential(size=shape).cumsum(axis=0) / rates
        sizes = rng.standard_normal(shape) * np.sqrt((past_sizes**2).sum(axis=0) / np.maximum(counts, 1))
        return lambda t: sum(
            size * (t >= time) for size, time in zip(sizes, times, strict=True) if time.min() <= t.max()
        )

    @property
    @override
    def formula(self) -> str:
        return f"a step of shiftk from each of the times {', '.join(f'{time:.7g}' for time in self.times)} on"
