"""Several series of one quantity, merged in the order of time."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, override

import numpy as np

from trendodds._typing import FloatArray, IntArray
from trendodds.data.calendar import TIME_TOLERANCE_YEARS, get_month_index
from trendodds.data.formatting import join_words
from trendodds.data.sampling import get_regular_step, is_sub_annual
from trendodds.data.series import Series
from trendodds.errors import InputError

MAX_MEMBERS = 24
BACKFITTING_ITERATIONS = 50


class AlignedMembers(NamedTuple):
    """The members as the columns of one table, which is NaN where a member has no value."""

    time: FloatArray  # (bin_count,)
    anomalies: FloatArray  # (bin_count, member_count): without each member's effect
    effects: FloatArray  # the same shape: each member's offset and season, relative to the mean of all


@dataclass(frozen=True, eq=False, repr=False)
class JointSeries(Series):
    """The observations of all members. `group` holds the index of each row's member in `member_names`."""

    group: Any = None
    member_names: tuple[str, ...] = ()

    @classmethod
    def merge(cls, members: Mapping[str, Series]) -> Self:
        """Merge series that have the same unit and the same kind of axis."""
        if len(members) > MAX_MEMBERS:
            message = (
                f"A joint model takes at most {MAX_MEMBERS} series, got {len(members)}. Use batch, or average some."
            )
            raise InputError(message, "limit_exceeded")
        parts = list(members.values())
        for label in "unit", "calendar":
            if len(distinct := {str(getattr(each, label)).lower() for each in parts} - {""}) > 1:
                difference = f"units ({join_words(sorted(distinct))})" if label == "unit" else "kinds of axis"
                raise InputError(f"The series have different {difference}. Convert them to one.", "unsuitable_data")
        if any(each.exposure is not None for each in parts):
            raise InputError(
                "A joint model is Gaussian, so it takes no `exposure`. Give rates.", "conflicting_arguments"
            )
        columns = {name: np.concatenate([getattr(each, name) for each in parts]) for name in ("time", "value")}
        if any(each.error is not None for each in parts):
            negligible = 1e-9 * (columns["value"].std() or 1.0)
            errors = [np.full(len(each), negligible) if each.error is None else each.error for each in parts]
            columns["error"] = np.concatenate(errors)
        labels = {
            label: "; ".join(dict.fromkeys(filter(None, (getattr(each, label) for each in parts))))
            for label in ("name", "unit", "baseline", "credit")
        }
        arguments: dict[str, Any] = columns | labels
        return cls(
            **arguments,
            axis=parts[0].axis,
            calendar=parts[0].calendar,
            source=join_words(members),
            notes=tuple(
                dict.fromkeys(note for each in parts for note in each.notes if not note.startswith("Kept the"))
            ),
            width=min(each.step for each in parts),
            group=np.repeat(np.arange(len(parts)), list(map(len, parts))),
            member_names=tuple(members),
        )

    @property
    @override
    def optional_columns(self) -> dict[str, FloatArray]:
        return super().optional_columns | {"group": self.group}

    @cached_property
    def group_indices(self) -> IntArray:
        """`group` as integers."""
        return self.group.astype(np.int64)

    @cached_property
    def members(self) -> dict[str, Series]:
        """Each member as a series of its own."""
        merged = replace(Series(**{field.name: getattr(self, field.name) for field in fields(Series)}), width=None)
        return {
            name: replace(merged.select(self.group == index), source=name)
            for index, name in enumerate(self.member_names)
        }

    @cached_property
    def aligned(self) -> AlignedMembers:
        """The means of each member in bins of the coarsest time step, fitted by a common value plus member effects."""
        coarsest = max(self.members.values(), key=lambda member: member.step)
        step = get_regular_step(coarsest)
        origin = -TIME_TOLERANCE_YEARS if self.calendar and 1 / 53 < step <= 1 else coarsest.start - step / 2
        _, bins = np.unique(np.floor((self.time - origin) / step), return_inverse=True)
        time, shape = np.bincount(bins, self.time) / np.bincount(bins), (bins.max() + 1, len(self.member_names))
        sums, counts = np.zeros((2, *shape))
        np.add.at(sums, (bins, self.group_indices), self.value)
        np.add.at(counts, (bins, self.group_indices), 1)
        is_observed, table = counts > 0, sums / np.maximum(counts, 1)
        months = get_month_index(time) if is_sub_annual(coarsest) and self.span > 3 else np.zeros(len(time), int)
        indicators, effects = np.eye(12)[months], np.zeros(shape)
        for _ in range(BACKFITTING_ITERATIONS):
            common = ((table - effects) * is_observed).sum(axis=1) / is_observed.sum(axis=1)
            deviations, month_counts = (table - common[:, None]) * is_observed, indicators.T @ is_observed
            offsets = deviations.sum(axis=0) / is_observed.sum(axis=0)
            by_month = np.where(month_counts, indicators.T @ deviations / np.maximum(month_counts, 1), offsets)
            effects = (by_month - by_month.mean(axis=1, keepdims=True))[months]
        return AlignedMembers(time, np.where(is_observed, table - effects, np.nan), effects)

    @override
    def get_target(self, member_name: str = "") -> Series:
        if member_name:
            return self.members[member_name]
        time, anomalies, _ = self.aligned
        template = next(iter(self.members.values()))
        return replace(template, time=time, value=np.nanmean(anomalies, axis=1), error=None, source=self.source)
