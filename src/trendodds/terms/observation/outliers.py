"""Gross errors of single observations."""

from collections.abc import Mapping, Sequence
from typing import override

import numpy as np

from trendodds._frozen import FrozenDict
from trendodds._typing import FloatArray, Parameters
from trendodds.terms.base import VALUE, TermTraits
from trendodds.terms.mean.base import Design
from trendodds.terms.observation.base import ObservationTerm
from trendodds.terms.priors import Normal, Prior, PriorLike
from trendodds.terms.registry import register_term
from trendodds.terms.scale import DataScale


@register_term("outliers", names={})
class Outliers(ObservationTerm):
    """Additive errors of the sizes outlier1, outlier2, and so on. They are not part of any forecast.

    Parameters
    ----------
    times : sequence of float
        The time of the first observation that each error affects.
    replicates : sequence of int
        The index of each among the observations at its time.
    lengths : sequence of int
        The number of consecutive observations that share each error.
    **priors : Prior, float or SciPy distribution
        Priors of the sizes. Under a spike-and-slab prior, an error may be absent.
    """

    dimensions = FrozenDict({"outlier": VALUE})
    traits = TermTraits(description="possible outliers", is_structural=True)
    smooth = True
    setting_names = ("times", "replicates", "lengths")

    def __init__(
        self, times: Sequence[float], replicates: Sequence[int], lengths: Sequence[int], **priors: PriorLike
    ) -> None:
        self.times, self.replicates = [float(time) for time in times], [int(index) for index in replicates]
        self.lengths = [int(length) for length in lengths]
        super().__init__(**priors)

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        return {f"outlier{index + 1}": Normal(0, 10 * record.sd) for index in range(len(self.times))}

    def find_rows(self, observation_times: FloatArray) -> dict[str, range]:
        """Find the rows of each outlier, by parameter name. One that is not among the observations is omitted."""
        rows = np.searchsorted(observation_times, self.times) + np.array(self.replicates, dtype=int)
        return {
            name: range(row, row + length)
            for name, row, time, length in zip(self.parameters, rows, self.times, self.lengths, strict=True)
            if row + length <= len(observation_times) and observation_times[row] == time
        }

    def design(self, t: FloatArray, theta: Parameters) -> Design:
        """Build an indicator column for each outlier, as `Curve.design` does. `t` must be the observation times."""
        indices = np.arange(len(t))[:, None]
        return 0.0, {name: np.isin(indices, rows).astype(float) for name, rows in self.find_rows(t[:, 0]).items()}

    @property
    @override
    def formula(self) -> str:
        locations = (
            f"{time:.7g}" if length == 1 else f"{time:.7g} ({length} observations)"
            for time, length in zip(self.times, self.lengths, strict=True)
        )
        return f"an error of outlierk at each of the times {', '.join(locations)}"
