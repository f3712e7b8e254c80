"""A validated series of observations."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

import trendodds
from trendodds._typing import BoolArray, FloatArray, IntArray
from trendodds.data.calendar import TIME_TOLERANCE_YEARS, TimeLike, format_timestamp, parse_calendar_period
from trendodds.data.dates import convert_time_index
from trendodds.errors import InputError

type SeriesLike = Any  # a Series, or any source that `trendodds.read` accepts

MIN_ANNUAL_STEP = 0.75  # years: with a time step this long, an observation represents its year
MAX_DAILY_STEP = 1.5 / 365
MAX_HOURLY_SPAN = 7 / 365  # a shorter series is printed with the time of day
MAX_SUB_ANNUAL_STEP = 0.3  # years: 12 consecutive steps this short make a spliced series sub-annual


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    """Finite observations, sorted by time. `trendodds.read` builds one from a file or a pandas object.

    Parameters
    ----------
    time : array_like of shape (row_count,)
        Positions on the axis. On a calendar axis they are decimal years, and a period is placed at its midpoint.
        NumPy and pandas dates are converted. A row that is masked in any array is dropped.
    value : array_like of shape (row_count,)
        Observed values, in `unit`.
    error : array_like of shape (row_count,), optional
        Standard deviation of each measurement, in `unit`.
    name, unit : str
        Labels of the quantity.
    axis : str, default "year"
        Label of the axis.
    calendar : bool, default True
        False for an axis such as height, which has no season and no dates.
    baseline : str
        Reference period of anomalies, such as "1850-1900".
    source, vintage, credit : str
        Provenance of the data.
    notes : tuple of str
        How the source was read.
    original : Series, optional
        For an aggregated series, the observations that it averages.
    width : float, optional
        For an aggregated series, the bin width on the axis.
    exposure : array_like of shape (row_count,), optional
        For counts, what each is proportional to, such as the survey effort or the population.
    """

    time: FloatArray
    value: FloatArray
    error: FloatArray | None = None
    name: str = "value"
    unit: str = ""
    axis: str = "year"
    calendar: bool = True
    baseline: str = ""
    source: str = ""
    vintage: str = ""
    credit: str = ""
    notes: tuple[str, ...] = ()
    original: Series | None = None
    width: float | None = None
    exposure: FloatArray | None = None
    member_names = tuple[str, ...]()  # of a JointSeries

    def __post_init__(self) -> None:
        inputs = {"time": self.time, "value": self.value} | self.optional_columns
        arrays = {name: _as_vector(name, values) for name, values in inputs.items()}
        is_kept = np.ones(len(arrays["time"]), dtype=bool)
        for name, array in arrays.items():
            if len(array) != len(is_kept):
                raise InputError(
                    f"`{name}` has {len(array)} elements and `time` has {len(is_kept)}. Give equal lengths."
                )
            if isinstance(inputs[name], np.ma.MaskedArray):
                is_kept &= ~np.ma.getmaskarray(inputs[name])
        for name, array in arrays.items():
            if len(invalid_rows := np.flatnonzero(is_kept & ~np.isfinite(array))):
                raise InputError(
                    f"{len(invalid_rows)} elements of `{name}` are infinite or NaN, first in row "
                    f"{invalid_rows[0] + 1}. Correct or remove those rows."
                )
        arrays = {name: array[is_kept] for name, array in arrays.items()}
        time = arrays["time"]
        if not len(time):
            raise InputError("The series has no observations. Give at least one time and value.", "insufficient_data")
        if "error" in arrays and (arrays["error"] <= 0).any():
            raise InputError("Every `error` must be above zero. trendodds.read imputes unknown error bars.")
        if "exposure" in arrays and (arrays["exposure"] <= 0).any():
            raise InputError("Every `exposure` must be above zero. Remove the rows that have none.")
        is_sorted = (time[1:] >= time[:-1]).all()
        order = None if is_sorted else np.argsort(time, kind="stable")
        for name, array in arrays.items():
            sorted_array = array if order is None else array[order]
            sorted_array.flags.writeable = False
            object.__setattr__(self, name, sorted_array)

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return self.describe()

    @property
    def optional_columns(self) -> dict[str, FloatArray]:
        """The error bars and the exposures, where the series has them, by attribute name."""
        return {name: column for name in ("error", "exposure") if (column := getattr(self, name)) is not None}

    @property
    def start(self) -> float:
        """The first time."""
        return float(self.time[0])

    @property
    def end(self) -> float:
        """The last time."""
        return float(self.time[-1])

    @property
    def span(self) -> float:
        """The last time minus the first."""
        return self.end - self.start

    @cached_property
    def step(self) -> float:
        """The median time step; for a spliced series, that of its sub-annual part."""
        if self.width:
            return self.width
        time_steps = np.diff(self.time)
        time_steps = time_steps[time_steps > 0]
        if not len(time_steps):
            return 1.0
        median_step, is_short = float(np.median(time_steps)), time_steps < MAX_SUB_ANNUAL_STEP
        if self.calendar and median_step >= MIN_ANNUAL_STEP and np.convolve(is_short, np.ones(12)).max() == 12:
            return float(np.median(time_steps[is_short]))
        return median_step

    @property
    def observed(self) -> Series:
        """The observations before any aggregation."""
        return self.original or self

    @property
    def label(self) -> str:
        """The name of the quantity with its unit."""
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def is_placeholder(self) -> bool:
        """Whether this is `NO_DATA`, or a copy of it."""
        return len(self) == 1 and self.name == NO_DATA.name

    @property
    def _is_daily(self) -> bool:
        return self.calendar and self.observed.step < MAX_DAILY_STEP

    def get_target(self, member_name: str = "") -> Series:
        """Return the series that a forecast continues: this one or, of a `JointSeries`, a member or their mean."""
        return self

    def select(self, keep: BoolArray | IntArray) -> Self:
        """Return the observations that a mask or an index array selects."""
        columns: dict[str, Any] = {name: column[keep] for name, column in self.optional_columns.items()}
        return replace(self, time=self.time[keep], value=self.value[keep], original=None, **columns)

    def standardize_exposure(self) -> Self:
        """Scale counts to the last exposure, at which they are forecast. Any other series is returned unchanged."""
        if self.exposure is None:
            return self
        return replace(self, value=self.value * (self.exposure[-1] / self.exposure), exposure=None)

    def between(self, start: TimeLike | None = None, end: TimeLike | None = None) -> Self:
        """Select a time range.

        Parameters
        ----------
        start, end : int, float, str or datetime.date, optional
            A year, month or day, which is included whole, or a position on the axis. `end=2000` keeps all of 2000.

        Returns
        -------
        Series
            The observations in the range.
        """
        is_selected = np.ones(len(self), dtype=bool)
        if start is not None:
            is_selected &= self.time >= self.parse_period(start)[0]
        if end is not None:
            is_selected &= self.time < self.parse_period(end)[1]
        if not is_selected.any():
            raise InputError(
                f"No observations lie between {'the start' if start is None else start} and "
                f"{'the end' if end is None else end}. Choose a range inside the series, which runs from "
                f"{self.format_time(self.start)} to {self.format_time(self.end)}.",
                "insufficient_data",
            )
        return self.select(is_selected)

    def parse_period(self, when: TimeLike) -> tuple[float, float]:
        """Return the half-open interval of the axis that a year, month, day or number denotes."""
        text = str(when).strip()
        try:
            if self.calendar and (period := parse_calendar_period(text, allow_compact=self.end < 10_000)):
                return period
            time = float(np.asarray_chkfinite(float(text)))
        except ValueError:
            examples = "2000, 2000-06, 2000-06-30 or 2000.5" if self.calendar else "a number"
            raise InputError(f"Cannot read '{when}' as a position on the axis. Write {examples}.") from None
        return time, float(np.nextafter(time, np.inf))

    def find_bins(self, width: float) -> tuple[IntArray, IntArray]:
        """Return the index of the first observation in each non-empty bin, and the number of observations in it."""
        bin_numbers = np.floor(self.time / width + 1e-9)
        _, first_indices, counts = np.unique(bin_numbers, return_index=True, return_counts=True)
        return first_indices, counts

    def aggregate(self, width: float) -> Self:
        """Return the mean of each bin of this width, placed at the mean of its times."""
        first_indices, counts = self.find_bins(width)
        time = np.add.reduceat(self.time, first_indices) / counts
        value = np.add.reduceat(self.value, first_indices) / counts
        within_bin_sd = np.std(self.value - np.repeat(value, counts))
        if self.error is not None:
            error = np.sqrt(np.add.reduceat(self.error**2, first_indices)) / counts
        elif within_bin_sd and counts.min() < np.median(counts):
            # A mean of fewer values than usual has a larger variance, and must not appear to be an outlier.
            error = within_bin_sd * np.sqrt(np.maximum(1 / counts - 1 / np.median(counts), 1e-12))
        else:
            error = None
        return replace(self, time=time, value=value, error=error, original=self, width=width)

    def describe(self) -> str:
        """Summarize the series and how it was read, in one or two lines."""
        origin = f"{self.source} ({self.vintage})" if self.vintage else self.source
        prefix = f"{origin}: " if origin else ""
        quantity = "" if self.label == "value" else f" of {self.label}"
        axis = "" if self.calendar else f"{self.axis} "
        extent = f"{axis}{self.format_date(self.start)} to {self.format_date(self.end)}"
        headline = f"{prefix}{len(self):,} values{quantity}{self.format_baseline()}, {extent}."
        return f"{headline}\n{' '.join(self.notes)}" if self.notes else headline

    def format_baseline(self) -> str:
        """Return " against BASELINE" for an anomaly, and otherwise an empty string."""
        return f" against {self.baseline}" if self.baseline else ""

    def format_quantity(self, value: float) -> str:
        """Format a value with its unit and baseline."""
        return f"{value:.13g} {self.unit}".rstrip() + self.format_baseline()

    def format_time(self, time: float) -> str:
        """Format a position on the axis, with a precision that suits the span. Daily or finer data get a date."""
        if self._is_daily and 1000 <= time < 10_000:
            return format_timestamp(time, with_time_of_day=self.span < MAX_HOURLY_SPAN)
        decimals = max(int(self.span < 3000), 2 - int(np.floor(np.log10(3 * self.span or 1))))
        return f"{time:.{decimals}f}"

    def format_date(self, time: float) -> str:
        """Format the time of an observation as its year, or as its year and month."""
        if not self.calendar or self.span < 0.5:
            return self.format_time(time)
        year, month_index = divmod(int(np.floor(12 * (time + TIME_TOLERANCE_YEARS))), 12)
        return f"{year}" if self.step > MIN_ANNUAL_STEP else f"{year}-{month_index + 1:02d}"


def _as_vector(name: str, values: Any) -> FloatArray:
    dtype = getattr(values, "dtype", None)
    kind = "M" if isinstance(dtype, pd.PeriodDtype) else getattr(dtype, "kind", "")
    if isinstance(values, list | tuple) and values and isinstance(values[0], np.datetime64 | np.timedelta64):
        kind = values[0].dtype.kind
    if kind == "M" and name == "time" and np.ndim(values) == 1:
        return convert_time_index(values if isinstance(values, pd.Index) else pd.Index(pd.Series(values)))
    try:
        array = None if kind in ("m", "M") else np.asarray(values, dtype=float)
    except TypeError, ValueError:
        array = None
    if array is None:
        raise InputError(f"`{name}` must hold numbers. trendodds.read converts text, and a duration needs a unit.")
    if array.ndim != 1:
        raise InputError(f"`{name}` must be one-dimensional, got the shape {array.shape}.")
    return array


NO_DATA = Series(np.zeros(1), np.zeros(1), name="no data", calendar=False)  # for a likelihood that takes no data


def as_series(source: SeriesLike) -> Series:
    """Convert an argument of the public API to a Series. None becomes `NO_DATA`.

    This is the only link from the numerical core to the reader, which is not loaded when `source` is a Series.
    """
    if source is None:
        return NO_DATA
    return source if isinstance(source, Series) else trendodds.read(source)
