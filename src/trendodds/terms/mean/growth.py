"""Growth curves: the exponentials, the logistic and the power law."""

from collections.abc import Mapping
from typing import override

import numpy as np

from trendodds._arguments import check_number
from trendodds._frozen import FrozenDict
from trendodds._typing import FloatArray, Parameters
from trendodds.errors import InputError
from trendodds.linalg.elementwise import exponentiate
from trendodds.terms.base import RATE, TIME, VALUE
from trendodds.terms.mean.base import Curve, Design
from trendodds.terms.priors import LogUniform, Normal, Prior, PriorLike, Uniform
from trendodds.terms.registry import register_term
from trendodds.terms.scale import DataScale

MAX_EXPONENT = 300.0  # far beyond any data, and its exponential is finite when squared


@register_term("exponential")
class Exponential(Curve):
    """Exponential growth at `rate` per unit of time.

    By default the curve runs from level − rise/2 at the start of the series to level + rise/2 at its end.

    Parameters
    ----------
    origin : float, optional
        If given, the curve is baseline + amplitude·exp(rate·(t − origin)).
    **priors : Prior, float or SciPy distribution
        Priors of `rate`, and of `level` and `rise` or `baseline` and `amplitude`.
    """

    dimensions = FrozenDict(
        {"level": VALUE, "rise": VALUE, "baseline": VALUE, "amplitude": VALUE, "rate": RATE, "stop": TIME}
    )
    smooth = True
    setting_names = ("origin",)
    _rate_sign = 1
    _e_folding_range = (0.1, 10.0)  # of rate × span

    def __init__(self, *, origin: float | None = None, **priors: PriorLike) -> None:
        if origin is None and {"baseline", "amplitude"} & set(priors):
            raise InputError(
                "'baseline' and 'amplitude' belong to baseline + amplitude·exp(rate·(t − origin)). "
                "Give the origin too, such as `origin=1990`.",
                "invalid_model",
            )
        self.origin = None if origin is None else check_number("origin", origin)
        super().__init__(**priors)

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        rate = LogUniform(*(count / record.span for count in self._e_folding_range))
        if self.origin is None:
            return {"level": Normal(record.mean, 2 * record.whole_sd), "rise": Normal(0, 4 * record.sd), "rate": rate}
        sd = 20 * record.whole_sd
        return {"baseline": Normal(record.mean, sd), "amplitude": Normal(0, sd), "rate": rate}

    @override
    def design(self, t: FloatArray, theta: Parameters) -> Design:
        return self._build_design(t - self.record.start, self.record.span, theta)

    def _build_design(self, elapsed: FloatArray, observed_duration: FloatArray | float, theta: Parameters) -> Design:
        """Build the design from the time since the start. `rise` is the change over `observed_duration`."""
        rate = self._rate_sign * theta["rate"]
        if self.origin is not None:
            growth = exponentiate(rate * (elapsed + (self.record.start - self.origin)), upper_limit=MAX_EXPONENT)
            return 0.0, {"baseline": 1.0, "amplitude": growth}
        rate = np.where(rate == 0, 1e-12 / self.record.span, rate)  # the limit is a line
        total_growth = np.expm1(np.minimum(rate * np.maximum(observed_duration, self.record.step), MAX_EXPONENT))
        # In place, because this array is a large part of the cost of a fit.
        column = exponentiate(rate * elapsed, upper_limit=MAX_EXPONENT, subtrahend=1.0)
        column *= 1 / total_growth
        column -= 0.5
        return 0.0, {"level": 1.0, "rise": column}

    @property
    @override
    def formula(self) -> str:
        rate = "rate" if self._rate_sign > 0 else "−rate"
        if self.origin is not None:
            return f"baseline + amplitude·exp({rate}·(t − {self.origin:.6g}))"
        return f"level + rise·g(t), where g is exp({rate}·t) rescaled to run from −½ to ½ over the series"


@register_term("saturating")
class Saturating(Exponential):
    """An `Exponential` approach to an asymptote. `rate` is positive, and the distance decays as exp(−rate·t)."""

    _rate_sign = -1
    _e_folding_range = (1.0, 30.0)


@register_term("exponential_stop")
class ExponentialStop(Exponential):
    """An `Exponential` that is constant from the time `stop` on."""

    dates = ("stop",)

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        # A few flat final observations resemble a stop, so the last 5% of the series is excluded.
        return {**super().default_priors(record), "stop": Uniform(record.start, record.end - record.span / 20)}

    @override
    def design(self, t: FloatArray, theta: Parameters) -> Design:
        duration = theta["stop"] - self.record.start
        elapsed = np.minimum(t - self.record.start, duration)
        return self._build_design(elapsed, np.minimum(self.record.span, duration), theta)

    @property
    @override
    def formula(self) -> str:
        return f"{super().formula}, with t held at stop from then on"


@register_term("logistic")
class Logistic(Curve):
    """A sigmoid of height `rise` around `level`, steepest at `midpoint`, with `rate` per unit of time.

    Parameters
    ----------
    **priors : Prior, float or SciPy distribution
        Priors of `level`, `rise`, `midpoint` and `rate`.
    """

    dimensions = FrozenDict({"level": VALUE, "rise": VALUE, "midpoint": TIME, "rate": RATE})
    formula = "level + rise·(1 / (1 + exp(−rate·(t − midpoint))) − ½)"
    smooth = True
    positive = ("rate",)
    dates = ("midpoint",)

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        return {
            "level": Normal(record.mean, 4 * record.whole_sd),
            "rise": Normal(0, 8 * record.sd),
            "midpoint": Uniform(record.start - record.span / 4, record.end + record.span / 4),
            "rate": LogUniform(2 / record.span, 50 / record.span),
        }

    @override
    def design(self, t: FloatArray, theta: Parameters) -> Design:
        column = 1 / exponentiate(theta["rate"] * (theta["midpoint"] - t), subtrahend=-1.0)
        column -= 0.5
        return 0.0, {"level": 1.0, "rise": column}


@register_term("power_law")
class PowerLaw(Curve):
    """A constant plus a power of the position, for learning curves and capacity fade. The axis cannot be negative.

    The curve runs from level − rise/2 at the start of the series to level + rise/2 at its end.

    Parameters
    ----------
    **priors : Prior, float or SciPy distribution
        Priors of `level`, `rise` and `exponent`. An exponent of 0 is the logarithm.
    """

    dimensions = FrozenDict({"level": VALUE, "rise": VALUE})
    formula = "level + rise·g(t), where g is t^exponent rescaled to run from −½ to ½ over the series"
    smooth = True

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        if record.start < 0:
            message = f"A power law needs positions of 0 or more, and the axis starts at {record.start:g}. Shift it."
            raise InputError(message, "unsuitable_data")
        exponent = Uniform(-3, 3) if record.start else Uniform(0.05, 3)  # a negative power is infinite at zero
        return {
            "level": Normal(record.mean, 4 * record.whole_sd),
            "rise": Normal(0, 8 * record.sd),
            "exponent": exponent,
        }

    @override
    def design(self, t: FloatArray, theta: Parameters) -> Design:
        exponent = np.where(theta["exponent"] == 0, 1e-12, theta["exponent"])
        with np.errstate(divide="ignore"):
            power, initial_power = (
                np.expm1(exponent * np.log(np.maximum(x, 0) / self.record.end)) for x in (t, self.record.start)
            )
        return 0.0, {"level": 1.0, "rise": 0.5 - power / initial_power}
