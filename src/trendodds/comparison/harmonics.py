"""Selection of the number of annual harmonics by evidence."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trendodds._blas import limit_blas_threads
from trendodds._rng import make_rng
from trendodds.data.calendar import get_month_index
from trendodds.data.formatting import format_count
from trendodds.data.sampling import is_sub_annual
from trendodds.data.series import Series
from trendodds.inference.nested import run_nested_sampling
from trendodds.inference.target import UnitCubeTarget
from trendodds.model.marginal import MarginalLikelihood
from trendodds.model.model import Model
from trendodds.terms.mean.polynomial import Cubic
from trendodds.terms.mean.seasonal import MIN_CYCLE_COUNT, Harmonics
from trendodds.terms.priors import Normal, NormalMixture, Prior

MAX_HARMONIC_COUNT = 6
NONSEASONAL_PARAMETER_COUNT = 9  # of the largest default model
LIVE_POINTS = 32
DRAW_COUNT = 128
SHORT_SERIES_PROBABILITIES = {0: 0.5, 1: 0.3, 2: 0.2}
MIN_SEASONAL_SPAN = 0.4  # years
SPIKE_WIDTH = 1e-9  # relative prior width that switches a harmonic off


@dataclass(frozen=True)
class HarmonicSelection:
    """The selected number of annual harmonics, and the posterior probability of each number from 0."""

    count: int
    probabilities: tuple[float, ...]
    is_deferred: bool = False  # the series is too short, so each robust model sums over the numbers itself

    def get_variant_probabilities(self, is_robust: bool) -> Mapping[int, float]:
        """Return the prior probability of each number of harmonics among the variants of a model."""
        return SHORT_SERIES_PROBABILITIES if self.is_deferred and is_robust else {self.count: 1.0}

    def describe(self) -> str:
        """State the selection in one sentence."""
        if len(self.probabilities) == 1:
            return "No season: this sampling cannot show one."
        selected = format_count(self.count, "annual harmonic") if self.count else "none"
        return f"Season: {selected}, chosen by evidence from 0 to {len(self.probabilities) - 1}."


def count_identifiable_harmonics(series: Series) -> int:
    """Count the annual harmonics that the length and sampling of a series can resolve."""
    if not is_sub_annual(series) or series.span < MIN_CYCLE_COUNT:
        return 0
    month_count = min(len(np.unique(get_month_index(series.time))), round(1 / series.step))
    affordable_count = (len(series) - NONSEASONAL_PARAMETER_COUNT - 1) // 2
    return max(min(affordable_count, MAX_HARMONIC_COUNT, month_count // 2), 0)


def select_harmonics(series: Series, seed: int) -> HarmonicSelection:
    """Compare all counts in one run, as the components of a spike-and-slab prior on the Fourier coefficients."""
    max_count = count_identifiable_harmonics(series)
    if not max_count:
        return HarmonicSelection(0, (1.0,), is_sub_annual(series) and MIN_SEASONAL_SPAN < series.span < MIN_CYCLE_COUNT)
    harmonics, counts = Harmonics(max_count), range(max_count + 1)
    model = Model(Cubic() + harmonics).bind(series)
    priors: dict[str, Prior] = {}
    for name, prior in model.priors.items():
        if isinstance(prior, NormalMixture):
            priors[name] = Normal(prior.mean, prior.sds[1])  # a model has one mixture, so the cubic's is fixed
        elif isinstance(prior, Normal) and (number := harmonics.harmonic_numbers.get(name)):
            sds = tuple(prior.sd if number <= count else prior.sd * SPIKE_WIDTH for count in counts)
            priors[name] = NormalMixture(0.0, sds, (1 / len(counts),) * len(counts))
    with limit_blas_threads():
        likelihood, rng = MarginalLikelihood(model.with_priors(**priors), series), make_rng(seed, "season")
        target = UnitCubeTarget(likelihood, len(series))
        samples = run_nested_sampling(target, LIVE_POINTS, rng, is_pilot=True)
        theta = target.transform_prior(samples.unit_points[samples.resample(DRAW_COUNT, rng)])
        probabilities = likelihood.compute_component_probabilities(theta).mean(axis=1)
    return HarmonicSelection(int(probabilities.argmax()), tuple(probabilities.tolist()))
