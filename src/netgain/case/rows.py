"""A case bound to a table: the checked arrays that every figure is worked out from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from netgain.arrays import Array, Floats, Ints
from netgain.case.case import Case
from netgain.case.history import ActionLog
from netgain.case.splits import Splitter, subsample_indices
from netgain.errors import in_rows

RowIndex = Ints | slice


@dataclass(frozen=True)
class Rows:
    case: Case
    size: int
    position: Ints | range  # where each row stands in the table
    columns: Mapping[str, Array]  # those that formulas read
    outcome: Array  # an outcome's index or a quantity; empty while outcomes are unknown
    weights: Floats | None = None
    baseline_actions: Array | None = None  # where a column holds them
    periods: Mapping[str, Ints] = field(default_factory=dict)  # by the `per` of a capacity limit
    groups: Ints | None = None
    time: Array | None = None
    # Amounts known only later, by column and outcome: a few equally likely values for each row.
    delayed_forecasts: Mapping[tuple[str, int], Floats] = field(default_factory=dict)
    # What a capacity takes the rows for: one batch, the real rows of many runs, or a sample of the workload.
    scope: Literal["batch", "runs", "workload"] = "workload"
    periods_a_year: Mapping[str, float] = field(default_factory=dict)  # for each `per` of the calendar
    period_rows: Mapping[str, Ints] = field(default_factory=dict)  # of each period, in the whole table
    log: ActionLog | None = None  # where the past action hid, changed or capped the outcome
    series: Ints | None = None  # a hash of the columns that name it
    rule_of_thumb: Floats | None = None  # with a lead: the mean of the last four such weekdays

    @property
    def weight(self) -> Floats:
        return np.broadcast_to(1.0, self.size) if self.weights is None else self.weights

    @cached_property
    def total_weight(self) -> float:
        return float(self.size if self.weights is None else self.weights.sum())

    @property
    def relative_weight(self) -> Floats:
        """With a mean of 1, as learners expect."""
        return self.weight * self.size / self.total_weight

    @property
    def splitter(self) -> Splitter:
        strata = self.outcome if self.case.outcome_names else None
        return Splitter(self.size, strata, self.groups, self.time, self.case.lead_days or 0.0)

    @cached_property
    def arrival_order(self) -> Ints:
        """By time, and otherwise at random, since a table may be sorted by outcome."""
        order = np.random.default_rng(1).permutation(self.size)
        return order if self.time is None else order[np.argsort(self.time[order], kind="stable")]

    def average_by_series(self, values: Array) -> Floats:
        """For each row, the unweighted mean of `values` in its series, or else in all rows."""
        hashes = np.zeros(self.size, np.intp) if self.series is None else self.series
        series = np.unique(hashes, return_inverse=True)[1]
        return np.asarray((np.bincount(series, values) / np.bincount(series))[series])

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else (values.T * self.weights).T

    def take(self, rows: RowIndex) -> "Rows":
        def take(values: Any) -> Any:
            return None if values is None else values[rows]

        position: Any = self.position
        if isinstance(position, range) and not isinstance(rows, slice):
            position = rows + position.start
        else:
            position = position[rows]
        return Rows(
            self.case,
            len(position),
            position,
            {name: values[rows] for name, values in self.columns.items()},
            self.outcome[rows] if len(self.outcome) else self.outcome,
            take(self.weights),
            take(self.baseline_actions),
            {name: values[rows] for name, values in self.periods.items()},
            take(self.groups),
            take(self.time),
            {key: values[rows] for key, values in self.delayed_forecasts.items()},
            self.scope,
            self.periods_a_year,
            self.period_rows,
            self.log and self.log.take(rows),
            series=take(self.series),
            rule_of_thumb=take(self.rule_of_thumb),
        )

    def sample(self, most: int, seed: int) -> tuple[RowIndex, "Rows"]:
        """A stratified sample of about `most` rows, and its index. Rare outcomes stay, and others are weighted up."""
        if self.size <= most:
            return slice(None), self
        index, factor = subsample_indices(self.splitter, most, seed)
        rows = self.take(index)
        return index, replace(rows, weights=rows.weight * factor)

    @cached_property
    def observed(self) -> tuple[RowIndex, "Rows"]:
        """The rows to learn from, and their index: all but those whose outcome an action hid or converted."""
        if self.log is None or self.log.arm is None or self.case.has_effects:
            return slice(None), self
        index = np.flatnonzero(self.log.arm == 0)
        return index, replace(self.take(index), log=None)

    def restrict(self, actions: Array | int) -> Array | int:
        """The actions, but for the rows in which a policy has to keep to what was done."""
        kept = self.log.kept if self.log else None
        return actions if kept is None else np.where(kept >= 0, kept, actions)

    def with_case(self, case: Case) -> "Rows":
        return replace(self, case=case)

    def describe(self, flags: Array) -> str:
        """The flagged rows for a message, such as '2 rows (rows 3, 17)'."""
        return in_rows(np.unique(np.asarray(self.position)[flags]).tolist())
