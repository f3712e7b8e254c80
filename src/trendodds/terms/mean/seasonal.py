"""Periodic terms."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import override

import numpy as np

from trendodds._arguments import check_integer, check_positive
from trendodds._blas import limit_blas_threads
from trendodds._frozen import FrozenDict
from trendodds._typing import FloatArray, Parameters
from trendodds.data.series import Series
from trendodds.terms.base import RATE, VALUE, TermTraits
from trendodds.terms.mean.base import Curve, Design
from trendodds.terms.priors import Normal, Prior, PriorLike, Uniform, as_prior
from trendodds.terms.registry import register_term
from trendodds.terms.scale import DataScale

MAX_HARMONICS = 50
MIN_CYCLE_COUNT = 1.9  # periods needed to separate a cycle from a trend


@register_term("harmonics", names={})
class Harmonics(Curve):
    """A Fourier series with the coefficients sin1, cos1, sin2, and so on.

    Parameters
    ----------
    count : int, default 2
        Number of harmonics, from 0 to 50.
    period : float, default 1.0
        Period of the first harmonic, in the unit of the axis.
    each : Prior, float or SciPy distribution, optional
        One prior for all coefficients.
    **priors : Prior, float or SciPy distribution
        Priors by parameter name.
    """

    dimensions = FrozenDict({"sin": VALUE, "cos": VALUE, "growth": RATE})
    trend = False
    smooth = True
    setting_names = ("count", "period")

    def __init__(self, count: int = 2, period: float = 1.0, *, each: PriorLike = None, **priors: PriorLike) -> None:
        self.count = check_integer("count", count, 0, MAX_HARMONICS)
        self.period = check_positive("period", period)
        common_priors = {} if each is None else dict.fromkeys(self.harmonic_numbers, as_prior(each, "each"))
        super().__init__(**(common_priors | priors))

    @property
    def harmonic_numbers(self) -> dict[str, int]:
        """The number of cycles per period, by coefficient name."""
        return {f"{function}{number}": number for number in range(1, self.count + 1) for function in ("sin", "cos")}

    @property
    @override
    def traits(self) -> TermTraits:
        return TermTraits(description=self.name, component="seasonal", period=self.period)

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        return {name: Normal(0, 0.5 * record.whole_sd / number) for name, number in self.harmonic_numbers.items()}

    @override
    def design(self, t: FloatArray, theta: Parameters) -> Design:
        return 0.0, self.compute_fourier_basis(t)

    def compute_fourier_basis(self, t: FloatArray) -> dict[str, FloatArray]:
        """Evaluate the sines and cosines, by coefficient name."""
        angle, basis = 2 * np.pi * (t / self.period % 1), {}
        for number in range(1, self.count + 1):
            basis[f"sin{number}"], basis[f"cos{number}"] = np.sin(number * angle), np.cos(number * angle)
        return basis

    @property
    @override
    def max_bin_width(self) -> float:
        return self.period / (8 * self.count) if self.count else np.inf

    @property
    @override
    def formula(self) -> str:
        angle = "2πkt" if self.period == 1 else f"2πkt / {self.period:.6g}"
        return f"Σ sink·sin({angle}) + cosk·cos({angle}) for k up to {self.count}"


@register_term("growing_harmonics", names={})
class GrowingHarmonics(Harmonics):
    """`Harmonics` whose amplitude changes, per unit of time, by the fraction `growth` of its mid-series value."""

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        # At the limits, the amplitude reaches zero at one end of the series.
        return {**super().default_priors(record), "growth": Uniform(-2 / record.span, 2 / record.span)}

    @override
    def design(self, t: FloatArray, theta: Parameters) -> Design:
        amplitude = 1 + theta["growth"] * (t - self.record.middle)
        return 0.0, {name: amplitude * column for name, column in self.compute_fourier_basis(t).items()}

    @property
    @override
    def formula(self) -> str:
        return f"(1 + growth·(t − {self.record.middle:.6g})) × {super().formula}"


def summarize_seasonal_series(series: Series, curves: Iterable[Curve]) -> DataScale:
    """Summarize a series, without the harmonics among `curves` if those are identifiable."""
    seasons = tuple(
        (curve.count, curve.period)
        for curve in curves
        if isinstance(curve, Harmonics) and series.span > MIN_CYCLE_COUNT * curve.period
    )
    return _summarize_series(series, seasons)


@lru_cache(maxsize=8)  # every model of a comparison needs it
def _summarize_series(series: Series, seasons: tuple[tuple[int, float], ...]) -> DataScale:
    """Fit the harmonics of each count and period by least squares, beside a cubic."""
    columns = [
        column for season in seasons for column in Harmonics(*season).compute_fourier_basis(series.time).values()
    ]
    if not 0 < len(columns) <= len(series) / 2 - 4:
        return DataScale.from_series(series)
    design = np.column_stack([*columns, np.vander((series.time - series.time.mean()) / series.span, 4)])
    with limit_blas_threads():
        coefficients, *_ = np.linalg.lstsq(design, series.value - series.value.mean(), rcond=1e-6)
        return DataScale.from_series(series, design[:, : len(columns)] @ coefficients[: len(columns)])
