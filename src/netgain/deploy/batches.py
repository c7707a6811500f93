"""Deciding a table that is larger than memory, with any capacity shared over the whole of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import polars as pl

from netgain.case.case import Case
from netgain.deploy import deciding
from netgain.deploy.batch_capacity import allocate_batches
from netgain.deploy.deciding import ACTION, EXPECTED_GAIN, append_decisions, columns_to_decide
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.errors import Check
from netgain.files.readers import Reading, read_batches
from netgain.files.sources import open_source
from netgain.summary.schema import DecisionTotals


def decide_batches(
    case: Case, fitted: FittedPolicy, data: Any, reading: Reading, one_at_a_time: bool | None
) -> Iterator[tuple[pl.DataFrame, tuple[Check, ...]]]:
    """Each batch as it was, with its decisions; and any notes on how it was read."""
    source = open_source(data, reading)
    batches = read_batches(source, columns_to_decide(case, fitted, source.names), reading)
    first = list(islice(batches, 2))
    size = sum(raw.height for raw, _ in first)
    unusual = deciding.check_features(case, fitted, first[0][1].frame)
    batches = chain((first.pop(0) for _ in range(len(first))), batches)
    alone, start = size == 1 if one_at_a_time is None else one_at_a_time, 0
    if case.capacity and size and not alone:
        actions, expected, notes = allocate_batches(case, fitted, (table for _, table in batches))
        for part in source.parts(source.names, True):
            own = slice(start, start := start + part.frame.height)
            decided = append_decisions(part.frame, case, actions[own], expected[own])
            yield decided, () if own.start else notes + unusual
        return
    for raw, table in batches:
        decisions = deciding.decide_table(case, fitted, table.frame, start, one_at_a_time=alone)
        yield append_decisions(raw, case, *decisions), table.notes + (() if start else unusual)
        start += raw.height


@dataclass
class Totals:
    """Running totals of the batches that were decided."""

    case: Case
    rows: int = 0
    expected_gain: float = 0.0
    actions: dict[str, float] = field(default_factory=dict)  # the count of each, or the total quantity
    notes: tuple[Check, ...] = ()

    def add(self, batch: pl.DataFrame, notes: tuple[Check, ...]) -> pl.DataFrame:
        self.rows += batch.height
        self.expected_gain += float(batch[EXPECTED_GAIN].sum())
        self.notes += notes
        if quantity := self.case.quantity:
            added = {quantity.name: float(batch[ACTION].sum())}
        else:
            added = dict.fromkeys(self.case.actions, 0) | dict(batch[ACTION].value_counts().iter_rows())
        self.actions = {name: self.actions.get(name, 0) + size for name, size in added.items()}
        return batch

    def to_dict(self) -> DecisionTotals:
        return {
            "rows": self.rows,
            "unit": self.case.unit,
            "expected_gain": self.expected_gain,
            "actions": self.actions,
            "checks": [note.to_dict() for note in self.notes],
        }
