"""The range that forecasts stay within."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import inf, isfinite
from typing import Self

import numpy as np

from trendodds._arguments import make_value_error, split_names
from trendodds._typing import FloatArray


@dataclass(frozen=True)
class Bounds:
    """Limits in the unit of the data. A simulated value beyond a limit is set to it; the likelihood is unaffected.

    Attributes
    ----------
    lower, upper : float
        The limits, which may be infinite.
    is_assumed : bool
        Whether the limits were only inferred from the observed range, so that a threshold beyond one removes it.
    """

    lower: float = -inf
    upper: float = inf
    is_assumed: bool = False

    @classmethod
    def parse(cls, value: object) -> Self:
        """Convert "none", or two limits in a sequence or a string. A limit of None or "none" is infinite."""
        if isinstance(value, cls):
            return value
        parts = [str(part).strip().lower() for part in split_names(value)]
        if parts in ([], ["none"]):
            return cls()
        try:
            limits = zip(parts, (-inf, inf), strict=True)
            lower, upper = (default if part == "none" else float(part) for part, default in limits)
        except ValueError:
            lower = upper = np.nan
        if not lower < upper:
            raise make_value_error("bounds", "none, or a lower and a higher limit such as 0,100 or 0,inf", value)
        return cls(lower, upper)

    @property
    def is_interval(self) -> bool:
        """Whether both limits are finite."""
        return isfinite(self.lower) and isfinite(self.upper)

    def clip_values(self, values: FloatArray) -> FloatArray:
        """Set the values beyond a limit to that limit."""
        return values if self == Bounds() else values.clip(self.lower, self.upper)

    def admit_thresholds(self, thresholds: Iterable[float]) -> Self:
        """Remove each assumed limit that a threshold lies beyond."""
        if not self.is_assumed:
            return self
        thresholds = list(thresholds)
        lower = -inf if min(thresholds, default=inf) < self.lower else self.lower
        upper = inf if max(thresholds, default=-inf) > self.upper else self.upper
        return replace(self, lower=lower, upper=upper)

    def describe(self) -> str:
        """Complete "Forecasts stay …", or return an empty string if there is no limit."""
        if self.is_interval:
            return f"between {self.lower:g} and {self.upper:g}"
        if isfinite(self.lower):
            return f"at or above {self.lower:g}"
        return f"at or below {self.upper:g}" if isfinite(self.upper) else ""
