"""The summary statistics of a series from which default priors are scaled."""

from dataclasses import dataclass
from math import hypot, sqrt
from typing import Self

import numpy as np

from trendodds._typing import FloatArray
from trendodds.data.series import Series


@dataclass(frozen=True)
class DataScale:
    """Everything that a default prior may depend on, so that the unit and offset of the data have no effect.

    Attributes
    ----------
    start, end, step : float
        First time, last time and typical time step.
    mean : float
        Mean of the values.
    sd : float
        Standard deviation after the model's seasonal cycles are subtracted, since a strong season says nothing
        about the size of a trend.
    local_noise_scale : float
        Typical deviation of an observation from the line through its neighbours.
    whole_sd : float
        Total standard deviation, cycles included.
    """

    start: float = 0.0
    end: float = 1.0
    step: float = 0.01
    mean: float = 0.0
    sd: float = 1.0
    local_noise_scale: float = 1.0
    whole_sd: float = 1.0

    @classmethod
    def from_series(cls, series: Series, seasonal_component: FloatArray | float = 0.0) -> Self:
        """Summarize a series, given an estimate of its seasonal component."""
        whole_sd = float(series.value.std())
        sd = float(np.clip((series.value - seasonal_component).std(), 1e-4 * whole_sd, whole_sd))
        local_noise_scale = max(_estimate_local_noise_scale(series), 4e-5 * sd)
        return cls(series.start, series.end, series.step, float(series.value.mean()), sd, local_noise_scale, whole_sd)

    @property
    def span(self) -> float:
        """The last time minus the first."""
        return self.end - self.start

    @property
    def middle(self) -> float:
        """The midpoint of the time range."""
        return (self.start + self.end) / 2

    @property
    def coarse_step(self) -> float:
        """The time step or, for a dense series, a hundredth of the span. Priors of slow processes start from it."""
        return max(self.step, self.span / 100)

    @property
    def increment_scale(self) -> float:
        """The typical change over `coarse_step`: that of a line with this sd, plus the noise of a mean over it."""
        trend_part = sqrt(12) * self.sd * self.coarse_step / self.span
        return hypot(trend_part, self.local_noise_scale * sqrt(self.step / self.coarse_step))


def _estimate_local_noise_scale(series: Series) -> float:
    if len(series) < 3:
        return float(series.value.std())
    steps, increments = np.diff(series.time) + 1e-9 * series.step, np.diff(series.value)
    deviations = (increments[:-1] * steps[1:] - increments[1:] * steps[:-1]) / (steps[:-1] + steps[1:])
    scale = abs(deviations).mean()  # a median would be zero for coarsely rounded values
    annual_lag = round(1 / series.step) if series.calendar else 0
    if 1 < annual_lag < len(deviations) / 2:
        scale = min(scale, abs(deviations[annual_lag:] - deviations[:-annual_lag]).mean())
    return float(scale)
