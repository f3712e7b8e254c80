"""The contract of a curve."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from math import inf
from typing import Self, override

import numpy as np

from trendodds._typing import FloatArray, Parameters
from trendodds.data.series import Series
from trendodds.terms.base import Term, TermTraits

type Column = FloatArray | float  # broadcasts to (time_count, draw_count)
type Design = tuple[Column, Mapping[str, Column]]  # an offset, and a column for each linear coefficient
type Continuation = Callable[[FloatArray], Column]  # maps times of shape (time_count, 1) to an addition to each path


class Curve(Term):
    """A term of the mean function. A subclass defines `default_priors` and `design`.

    Parameters
    ----------
    **priors : Prior, float or SciPy distribution
        Priors by parameter name. The others are scaled from the series by `default_priors`.

    Attributes
    ----------
    record : DataScale
        Summary of the series to which the curve is bound.
    trend : bool, default True
        Whether the curve is part of the underlying level. False for a season or a transient influence.
    smooth : bool, default False
        True declares a unimodal posterior, for which few live points suffice.
    dates : tuple of str
        Parameters that are positions on the axis, such as a change point.
    formula : str
        The mathematical form, for reports.
    """

    trend = True
    dates: tuple[str, ...] = ()
    covariate_name = ""  # of a curve that follows another series

    @abstractmethod
    def design(self, t: FloatArray, theta: Parameters) -> Design:
        """Evaluate the curve in the form offset + Σ coefficient × column.

        Parameters
        ----------
        t : ndarray of shape (time_count, 1)
            Positions on the axis.
        theta : dict of ndarray of shape (draw_count,)
            The nonlinear parameters. Neither the offset nor a column may depend on a coefficient.

        Returns
        -------
        offset : ndarray or float
            The part that no coefficient multiplies.
        columns : dict
            The design column of each linear coefficient, by its name. The offset and every column broadcast to
            (time_count, draw_count).
        """

    def sample_continuation(self, theta: Parameters, rng: np.random.Generator) -> Continuation | None:
        """Sample random changes of the curve after the series, for each draw in `theta`. Most curves have none."""
        return None

    def with_paths(self, paths: Mapping[str, Series]) -> Self:
        """Return a copy that follows the path of its covariate, if that is among `paths`. A fitted past is kept."""
        return self

    def omit_future(self) -> Self:
        """Return a copy of a bound curve without the later information that a forecaster could not have assumed."""
        return self

    @property
    @override
    def traits(self) -> TermTraits:
        if self.trend:
            return TermTraits(description=self.name, component="trend", trend_shape="nonlinear")
        return TermTraits(description=self.name)

    @property
    def max_time(self) -> float:
        """The last time at which the curve can be evaluated."""
        return inf

    @property
    def max_bin_width(self) -> float:
        """The widest bin over which observations can be averaged without distorting this curve."""
        return inf if self.smooth else 0.0


def is_shared_column(column: Column) -> bool:
    """Return whether a column is equal for all draws."""
    return np.shape(column)[-1:] in ((), (1,))
