"""A first pass that finds the candidates for outliers and level shifts.

Every observation could be either, and the sum over all subsets is out of reach. So a flexible reference model proposes
the few that matter, and each model of the comparison then sums over their subsets exactly. A candidate has the prior
probability that any one observation has, so the search is paid for.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from trendodds._blas import limit_blas_threads
from trendodds._rng import make_rng
from trendodds._typing import FloatArray, IntArray
from trendodds.comparison.harmonics import count_identifiable_harmonics
from trendodds.data.series import Series
from trendodds.inference.adaptive import find_best_point
from trendodds.inference.target import build_target
from trendodds.model.model import DEFAULT_NOISE, Model
from trendodds.terms.base import Term
from trendodds.terms.latent.damped_slope import DampedSlope
from trendodds.terms.mean.polynomial import Line
from trendodds.terms.mean.seasonal import Harmonics
from trendodds.terms.mean.shifts import LevelShifts
from trendodds.terms.observation.outliers import Outliers
from trendodds.terms.priors import Normal, SpikeAndSlab
from trendodds.terms.variance import VarianceTrend

type Kind = Literal["outlier", "outlier_pair", "shift"]

# In one series, a priori. At its end the kinds look alike, so these also divide the probability there.
EXPECTED_COUNTS: dict[Kind, float] = {"outlier": 0.25, "outlier_pair": 0.15, "shift": 0.05}
OUTLIER_LENGTHS = {"outlier": 1, "outlier_pair": 2}
# The prior of a size is a heavy-tailed mixture of normals, of which a candidate keeps the dominant component.
SLAB_WIDTHS = np.logspace(1, 19, 19, base=4)  # in standard errors
SLAB_WEIGHTS = np.logspace(1, 19, 19, base=0.5)
MIN_ROW_COUNT = 8
MIN_ROWS_BEFORE_SHIFT = 3  # fewer are outliers
MAX_ITERATIONS = 8
SHORTLIST_ROW_COUNT = 16  # in each iteration
MAX_SELECTED_COUNT = 64
MAX_OPTIONAL_COUNT = 6  # the cost of a likelihood doubles with each
# The reference noise has absorbed part of any event that is not yet selected, so these limits are lenient.
SELECTION_BONUS = 2.0
MIN_LOG_ODDS = -3.0
MIN_CERTAIN_LOG_ODDS = 3.0
MAX_NEGLIGIBLE_VARIANCE_TREND = 0.7  # the last noise sd is then within a fifth of its mean over the series


class Event(NamedTuple):
    """An error that starts at a row and lasts one or two observations, or a level shift from that row on."""

    kind: Kind
    row: int

    def build_column(self, row_count: int) -> FloatArray:
        """Build the design column."""
        column = np.zeros(row_count)
        column[self.row : self.row + OUTLIER_LENGTHS.get(self.kind, row_count)] = 1
        return column


@dataclass(frozen=True, eq=False)
class Detection:
    """The terms for the candidates, if there are any, and the series without its probable outliers."""

    cleaned: Series
    candidate_terms: tuple[Term, ...] = ()
    selected_terms: tuple[Term, ...] = ()  # the most probable subset of the candidates
    has_constant_variance: bool = False  # whether the variance trend is known to be too small to matter


def detect_events(series: Series, *, allows_variance_trend: bool = True) -> Detection:
    """Alternate between fitting the reference noise and selecting events, until the selection is stable."""
    if len(series) < MIN_ROW_COUNT or np.median(abs(np.diff(series.value))) == 0:
        return Detection(series)  # where most values repeat, every change would count as an event
    sizes: dict[Event, float] = {}
    for _ in range(MAX_ITERATIONS):
        with limit_blas_threads():
            regression = EventRegression(series, sizes, allows_variance_trend)
        previous, sizes = sizes, regression.select_events()
        if previous.keys() == sizes.keys():
            break
    priors = regression.build_priors(list(sizes))
    outlier_sizes = {event: size for event, size in sizes.items() if event.kind != "shift"}
    cleaned = _subtract_events(series, outlier_sizes)
    has_constant_variance = regression.variance_trend_size < MAX_NEGLIGIBLE_VARIANCE_TREND
    selected_priors = {event: prior for event, prior in priors.items() if event in sizes}
    return Detection(
        cleaned, _build_terms(series, priors), _build_terms(series, selected_priors), has_constant_variance
    )


class EventRegression:
    """Generalized least squares on shortlisted events, with the reference curve integrated out.

    Parameters
    ----------
    series : Series
        The data.
    sizes : dict
        The events selected so far. The noise is fitted after they are subtracted.
    allows_variance_trend : bool
        Whether the models will have one, and so the reference noise too.
    """

    def __init__(self, series: Series, sizes: dict[Event, float], allows_variance_trend: bool) -> None:
        self.row_count, adjusted = len(series), _subtract_events(series, sizes)
        curve = Line() + Harmonics(count_identifiable_harmonics(series))
        variance_trend = VarianceTrend(variance_trend=None if allows_variance_trend else 0)
        model = Model(curve, DEFAULT_NOISE + DampedSlope() + variance_trend).scale_priors(adjusted)
        target = build_target(model, adjusted)
        best_point = find_best_point(target, make_rng(0, "detection"))
        theta, _ = target.complete_draws(best_point[None], np.zeros(1, dtype=int), None)
        observations = model.transform_series(adjusted)
        solver = model.noise_structure.build_gaussian_solver(observations, theta)
        innovations = solver.compute_innovations(model.compute_residuals(observations, theta))[:, 0]
        self.variance_trend_size = _estimate_variance_trend_size(series, innovations, theta["variance_trend"][0])
        self.events = list(dict.fromkeys([*sizes, *_shortlist_events(series, innovations, sizes)]))

        # The curve's columns are scaled by their prior sds, so that its prior precision is the identity matrix.
        curve_columns = [
            np.broadcast_to(column, (self.row_count, 1)) * prior.sd
            for term in model.curves
            for name, column in term.design(series.time[:, None], {})[1].items()
            if isinstance(prior := term.priors[name], Normal)
        ]
        columns = np.column_stack([*curve_columns, *(event.build_column(self.row_count) for event in self.events)])
        residuals = series.value[:, None] - model.mean(series.time, theta)
        lower_triangle = np.tril(solver.compute_gram_matrix(columns, residuals[None])[0][..., 0])
        gram_matrix, count = lower_triangle + np.tril(lower_triangle, -1).T, len(curve_columns)
        gram_matrix[range(count), range(count)] += 1
        self.gram_matrix = _eliminate_columns(gram_matrix, range(count))[count:, count:]
        self.probabilities = np.array([EXPECTED_COUNTS[event.kind] / self.row_count for event in self.events])

    def select_events(self) -> dict[Event, float]:
        """Add events greedily, keep the best number of them, and return their sizes.

        The scale of the noise is profiled, so that large events do not mask each other.
        """
        path: list[int] = []
        gram_matrix, log_odds = self.gram_matrix, [0.0]
        while len(path) < min(MAX_SELECTED_COUNT, self.row_count // 5, len(self.events)):
            explained_fractions = self._compute_chi_squared(gram_matrix) / max(gram_matrix[-1, -1], 1e-300)
            chi_squared = -(self.row_count - len(path) - 2) * np.log1p(-explained_fractions.clip(0, 1 - 1e-12))
            gains, _ = self._compute_log_odds(chi_squared)
            if not chi_squared[best := int(gains.argmax())]:
                break
            path.append(best)
            log_odds.append(log_odds[-1] + gains[best] + SELECTION_BONUS)
            gram_matrix = _eliminate_columns(gram_matrix, [best])
            if gram_matrix[-1, -1] < self.row_count / 3:
                break  # these events had distorted the fitted noise, so it is fitted again before smaller ones count
        selected = path[: np.argmax(log_odds)]
        sizes = np.linalg.solve(self.gram_matrix[np.ix_(selected, selected)], self.gram_matrix[selected, -1])
        return {self.events[index]: float(size) for index, size in zip(selected, sizes, strict=True)}

    def build_priors(self, selection: Sequence[Event]) -> dict[Event, SpikeAndSlab]:
        """Build the priors of the events that are plausible in the selection, beside it, or in place of a member."""
        selected = [self.events.index(event) for event in selection]
        log_odds, sds, weights = self._score_additions(selected)
        for index in selected:
            other_log_odds, other_sds, other_weights = self._score_additions([i for i in selected if i != index])
            swap_log_odds = other_log_odds - max(other_log_odds[index], 0)
            swap_log_odds[selected] = -np.inf
            is_updated = (swap_log_odds > log_odds) | (np.arange(len(self.events)) == index)
            swap_log_odds[index] = min(other_log_odds[index], -swap_log_odds.max())
            for values, updates in ((log_odds, swap_log_odds), (sds, other_sds), (weights, other_weights)):
                values[is_updated] = updates[is_updated]
        ranking = [index for index in np.argsort(-log_odds, kind="stable") if log_odds[index] > MIN_LOG_ODDS]
        excess_count = max(len(ranking) - MAX_OPTIONAL_COUNT, 0)
        certain = [index for index in ranking[:excess_count] if log_odds[index] > MIN_CERTAIN_LOG_ODDS]
        return {
            self.events[index]: SpikeAndSlab(self.probabilities[index] * weights[index], sds[index], index in certain)
            for index in ranking[: len(certain) + MAX_OPTIONAL_COUNT]
        }

    def _score_additions(self, selected: Sequence[int]) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the log odds of adding each event to the selected ones, and the sd and the weight of its slab."""
        gram_matrix = _eliminate_columns(self.gram_matrix, selected)
        log_odds, slabs = self._compute_log_odds(self._compute_chi_squared(gram_matrix))
        standard_errors = np.maximum(gram_matrix.diagonal()[:-1], 1e-300) ** -0.5
        return log_odds, SLAB_WIDTHS[slabs] * standard_errors, SLAB_WEIGHTS[slabs]

    def _compute_chi_squared(self, gram_matrix: FloatArray) -> FloatArray:
        """Compute how much each event would lower χ². That is zero if the eliminated columns span it."""
        precisions = gram_matrix.diagonal()[:-1]
        is_independent = precisions > 1e-9 * self.gram_matrix.diagonal()[:-1]
        return np.divide(gram_matrix[-1, :-1] ** 2, precisions, out=np.zeros(len(precisions)), where=is_independent)

    def _compute_log_odds(self, chi_squared: FloatArray) -> tuple[FloatArray, IntArray]:
        """Return the posterior log odds of each event under its best slab, and the index of that slab."""
        variances = SLAB_WIDTHS[:, None] ** 2
        log_factors = -chi_squared / (1 + variances) / 2 - np.log1p(variances) / 2 + np.log(SLAB_WEIGHTS[:, None])
        return chi_squared / 2 + log_factors.max(axis=0) + np.log(self.probabilities), log_factors.argmax(axis=0)


def _estimate_variance_trend_size(series: Series, innovations: FloatArray, fitted_trend: float) -> float:
    """Estimate the posterior root mean square of the variance trend, by one step of Fisher scoring."""
    if np.mean(innovations**2) < 0.05:
        return 0.0  # the data are exact, so a variance trend would only lower the noise beyond its prior's limit
    position = (series.time - series.time.mean()) / series.span
    correction = position @ innovations**2 / np.mean(innovations**2) / (position @ position)
    return float(np.sqrt((fitted_trend + correction) ** 2 + 2 / (position @ position)))


def _shortlist_events(series: Series, innovations: FloatArray, selection: Iterable[Event]) -> list[Event]:
    """List the alternatives to the selected events, and the events that could cause the largest innovations."""
    rows = np.argsort(-abs(innovations), kind="stable")[:SHORTLIST_ROW_COUNT].tolist()
    rows += [min(event.row + offset, len(series) - 1) for event in selection for offset in (0, 1)]
    # A filter cannot see an outlier in the first rows.
    outlier_rows = [0, 1, *rows, *(row - 1 for row in rows if row)]
    outliers = [Event("outlier", row) for row in outlier_rows]
    outliers += [Event("outlier_pair", row) for row in outlier_rows if row + 1 < len(series)]
    first_rows = np.searchsorted(series.time, series.time[rows]).tolist()  # a shift applies to all replicates
    return [*outliers, *(Event("shift", row) for row in first_rows if row >= MIN_ROWS_BEFORE_SHIFT)]


def _eliminate_columns(gram_matrix: FloatArray, indices: Sequence[int]) -> FloatArray:
    """Return the Schur complement of some columns, at the size of the original matrix."""
    cross = gram_matrix[list(indices)]
    return gram_matrix - cross.T @ np.linalg.solve(cross[:, list(indices)], cross)


def _subtract_events(series: Series, sizes: dict[Event, float]) -> Series:
    value = series.value - sum(size * event.build_column(len(series)) for event, size in sizes.items())
    return replace(series, value=value) if np.ptp(value) > 1e-12 * np.ptp(series.value) else series


def _build_terms(series: Series, priors: dict[Event, SpikeAndSlab]) -> tuple[Term, ...]:
    return tuple(term for term in (_build_shifts(series, priors), _build_outliers(series, priors)) if term)


def _build_shifts(series: Series, priors: dict[Event, SpikeAndSlab]) -> LevelShifts | None:
    events = sorted(event for event in priors if event.kind == "shift")
    named_priors = {f"shift{number}": priors[event] for number, event in enumerate(events, start=1)}
    return LevelShifts([series.time[event.row] for event in events], **named_priors) if events else None


def _build_outliers(series: Series, priors: dict[Event, SpikeAndSlab]) -> Outliers | None:
    events = sorted((event for event in priors if event.kind != "shift"), key=lambda event: event.row)
    rows = np.array([event.row for event in events], dtype=int)
    named_priors = {f"outlier{number}": priors[event] for number, event in enumerate(events, start=1)}
    replicates = rows - np.searchsorted(series.time, series.time[rows])
    lengths = [OUTLIER_LENGTHS[event.kind] for event in events]
    return Outliers(series.time[rows].tolist(), replicates.tolist(), lengths, **named_priors) if events else None
