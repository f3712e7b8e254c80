"""Polynomial trends."""

from collections.abc import Mapping, Sequence
from typing import Any, Self, override

import numpy as np

from trendodds._arguments import check_integer, check_number, check_positive
from trendodds._typing import FloatArray, Parameters
from trendodds.terms.base import Dimension, TermTraits, TrendShape
from trendodds.terms.mean.base import Curve, Design
from trendodds.terms.priors import Fixed, Normal, NormalMixture, Prior, PriorLike, SpikeAndSlab
from trendodds.terms.registry import register_term
from trendodds.terms.scale import DataScale

# The prior of each degree is narrower than the previous one by a shared factor. Most series have little curvature
# and forecast best under the smallest factor; without the larger two, a random walk absorbs real curvature.
SHRINKAGE_FACTORS = (0.1, 0.3, 1.0)
SHRINKAGE_WEIGHTS = (0.90, 0.05, 0.05)
MAX_DEGREE = 30
NAMES_BY_DEGREE = ("constant", "line", "quadratic", "cubic", "quartic", "quintic")
TREND_SHAPES_BY_DEGREE: tuple[TrendShape, ...] = ("none", "linear", "nonlinear")


@register_term("polynomial", {"quintic": {"degree": 5}, "polynomial_N": {}})
class Polynomial(Curve):
    """A polynomial with the coefficients c0, c1, and so on.

    By default they multiply Legendre polynomials over the observed time range. If a prior, `origin` or `scale` is
    given, they multiply powers of x = (t − origin) / scale.

    Parameters
    ----------
    degree : int
        From 0 to 30.
    origin : float, optional
        Time at which x is zero. The default is the middle of the series.
    scale : float, optional
        Time per unit of x. The default is 1.
    **priors : Prior, float or SciPy distribution
        Priors of the coefficients.
    """

    smooth = True
    setting_names: tuple[str, ...] = ("degree", "origin", "scale")

    def __init__(
        self, degree: int, *, origin: float | None = None, scale: float | None = None, **priors: PriorLike
    ) -> None:
        self.degree = check_integer("degree", degree, 0, MAX_DEGREE)
        self.origin = None if origin is None else check_number("origin", origin)
        self.scale = None if scale is None else check_positive("scale", scale)
        super().__init__(**priors)

    @property
    @override
    def name(self) -> str:
        return NAMES_BY_DEGREE[self.degree] if self.degree < len(NAMES_BY_DEGREE) else f"polynomial_{self.degree}"

    @property
    @override
    def traits(self) -> TermTraits:
        powers = [power for power, prior in enumerate(self.priors.values()) if prior != Fixed(0)]
        trend_shape = TREND_SHAPES_BY_DEGREE[min(max(powers, default=0), 2)]
        return TermTraits(description=self.name, component="trend", trend_shape=trend_shape)

    @override
    def bind(self, record: DataScale) -> Self:
        if self.is_bound or not (self._priors or self.origin is not None or self.scale is not None):
            return super().bind(record)
        origin = record.middle if self.origin is None else self.origin
        return Curve.bind(self._copy_with(origin=origin, scale=self.scale or 1.0), record)

    @override
    def unbind(self) -> Self:
        return super().unbind()._copy_with(origin=None if self.origin == self.record.middle else self.origin)

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        half_span = record.span / 2
        relative_scale = (self.scale or half_span) / half_span
        # With a distant origin, the low powers must be large to cancel the high ones.
        origin_factor = 1.0 if self.origin is None else 1 + abs(self.origin - record.middle) / half_span
        priors: dict[str, Prior] = {}
        for power in range(self.degree + 1):
            data_sd = record.sd if power else record.whole_sd
            sd = 2 * data_sd * relative_scale**power * origin_factor ** (self.degree - power)
            if power < 2:
                priors[f"c{power}"] = Normal(0 if power else record.mean, sd)
            else:
                sds = tuple(sd * factor ** (power - 1) for factor in SHRINKAGE_FACTORS)
                priors[f"c{power}"] = NormalMixture(0.0, sds, SHRINKAGE_WEIGHTS)
        return priors

    @override
    def design(self, t: FloatArray, theta: Parameters) -> Design:
        powers = range(self.degree + 1)
        if self.origin is None or self.scale is None:
            basis: Any = np.polynomial.legendre.legvander(
                (t - self.record.middle) / (self.record.span / 2), self.degree
            )
            return 0.0, {f"c{power}": basis[..., power] for power in powers}
        return 0.0, {f"c{power}": ((t - self.origin) / self.scale) ** power for power in powers}

    @override
    def get_dimension(self, name: str) -> Dimension:
        return Dimension(1, -int(name.removeprefix("c")) if self.scale == 1 else 0)

    def convert_to_powers(self, coefficients: Sequence[float], origin: float, scale: float) -> FloatArray:
        """Convert coefficients of this bound term to those of 1, x, x², … for x = (t − origin) / scale."""
        series: Any = np.polynomial.Legendre(coefficients, domain=(self.record.start, self.record.end))
        if self.origin is not None and self.scale is not None:
            series = np.polynomial.Polynomial(coefficients, domain=(self.origin - self.scale, self.origin + self.scale))
        converted = series.convert(kind=np.polynomial.Polynomial, domain=(origin - scale, origin + scale)).coef
        return np.pad(converted, (0, self.degree + 1 - len(converted)))

    @property
    @override
    def formula(self) -> str:
        if self.degree == 0:
            return "c0"
        if self.origin is None:
            x = f"(t − {self.record.middle:.6g}) / {self.record.span / 2:.6g}"
            return f"Σ ck·Pk(x), with Legendre polynomials Pk up to degree {self.degree} and x = {x}"
        return f"Σ ck·x^k up to degree {self.degree}, with x = (t − {self.origin:.6g}) / {self.scale or 1:.6g}"


class _FixedDegreePolynomial(Polynomial):
    setting_names = ("origin", "scale")

    def __init__(self, *, origin: float | None = None, scale: float | None = None, **priors: PriorLike) -> None:
        super().__init__(self.degree, origin=origin, scale=scale, **priors)


@register_term("constant")
class Constant(_FixedDegreePolynomial):
    """A `Polynomial` of degree 0."""

    degree = 0


@register_term("line")
class Line(_FixedDegreePolynomial):
    """A `Polynomial` of degree 1."""

    degree = 1


@register_term("optional_line", names={})
class OptionalLine(Line):
    """A `Line` whose slope may be exactly zero: the drift under a stochastic trend or a cycle."""

    @override
    def default_priors(self, record: DataScale) -> Mapping[str, Prior]:
        return {"c0": Normal(record.mean, 2 * record.whole_sd), "c1": SpikeAndSlab(0.6, 1.5 * record.sd)}


@register_term("quadratic")
class Quadratic(_FixedDegreePolynomial):
    """A `Polynomial` of degree 2."""

    degree = 2


@register_term("cubic")
class Cubic(_FixedDegreePolynomial):
    """A `Polynomial` of degree 3."""

    degree = 3


@register_term("quartic")
class Quartic(_FixedDegreePolynomial):
    """A `Polynomial` of degree 4."""

    degree = 4
