"""The block-diagonal system of several independent Gauss-Markov processes."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from trendodds._typing import FloatArray, IntArray, Parameters
from trendodds.linalg._compiled.filter import ONE, VARIABLE, ZERO
from trendodds.linalg.solver import StateSpaceForm

KINDS_BY_VALUE = {0.0: ZERO, 1.0: ONE}


class PackedMatrices(NamedTuple):
    """The entries of the blocks in row-major order, for each time step and lastly for the initial state."""

    entries: IntArray  # (entry_count, 3): row, column, and whether the transition is ZERO, VARIABLE or ONE
    transitions: FloatArray  # (step_count + 1, entry_count, draw_count)
    process_covariances: FloatArray  # the same shape


class GroupLayout(NamedTuple):
    """How the noise divides among groups of rows. A single series is one group."""

    process_groups: tuple[int, ...]  # the group that observes each process, or −1 for all
    white_factors: FloatArray  # (group_count,): multiplies the white variance
    weights: FloatArray  # (group_count,): forecasts are of this combination of the groups


class StateSpaceSystem:
    """Stacks the states of the processes. A group observes the sum of the first states of its processes."""

    def __init__(
        self, processes: Sequence[tuple[StateSpaceForm, Parameters]], draw_count: int, layout: GroupLayout
    ) -> None:
        self.processes, self.draw_count = processes, draw_count
        self.initial_covariances = [process.compute_initial_covariance(theta) for process, theta in processes]
        *first_states, self.state_count = accumulate(map(len, self.initial_covariances), initial=0)
        self.first_states = np.array(first_states, np.int64)
        pairs = list(zip(first_states, layout.process_groups, strict=True))
        rows = [[state for state, owner in pairs if owner in (-1, group)] for group in range(len(layout.weights))]
        self.observed_state_indices = np.array(rows, np.int64)  # (group_count, observed_count)

    @cached_property
    def loadings(self) -> FloatArray:
        """The observation matrix, of shape (group_count, state_count)."""
        return np.eye(self.state_count)[self.observed_state_indices].sum(axis=1)

    def pack_matrices(self, time_steps: FloatArray) -> PackedMatrices:
        """Evaluate the system matrices in the layout of the compiled filter."""
        entry_count = sum(len(block) ** 2 for block in self.initial_covariances)
        transitions, covariances = np.zeros((2, len(time_steps) + 1, entry_count, self.draw_count))
        entries: list[tuple[int, int, int]] = []
        time_steps = time_steps[:, None]
        blocks = zip(self.processes, self.initial_covariances, self.first_states.tolist(), strict=True)
        for (process, theta), initial_covariance, first in blocks:
            transition = process.compute_transition(time_steps, theta)
            covariance = process.compute_process_covariance(time_steps, theta)
            for i, row in enumerate(transition):
                for j in range(len(row)):
                    transitions[:-1, len(entries)] = row[j]
                    covariances[:-1, len(entries)] = covariance[i][j]
                    covariances[-1, len(entries)] = initial_covariance[i][j]
                    value = row[j]
                    kind = VARIABLE if isinstance(value, np.ndarray) else KINDS_BY_VALUE.get(value, VARIABLE)
                    entries.append((first + i, first + j, kind))
        return PackedMatrices(np.array(entries, np.int64).reshape(-1, 3), transitions, covariances)

    def unpack_matrices(self, packed: PackedMatrices, step_index: int) -> tuple[FloatArray, FloatArray]:
        """Build the full transition and process covariance of one of the packed steps."""
        rows, columns, _ = packed.entries.T
        transition, covariance = np.zeros((2, self.state_count, self.state_count, self.draw_count))
        transition[rows, columns] = packed.transitions[step_index]
        covariance[rows, columns] = packed.process_covariances[step_index]
        return transition, covariance
