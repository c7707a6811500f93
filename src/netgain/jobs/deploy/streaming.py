"""Deciding a table that is larger than memory, with any capacity shared over the whole of it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import polars as pl

from netgain.case.case import Case
from netgain.check import Check
from netgain.files.sources import open_source
from netgain.files.tables import Reading, read_batches
from netgain.jobs.deploy.deciding import ACTION, EXPECTED_GAIN, beside, decided, needs_of, surprises
from netgain.jobs.deploy.sharing import shared_out
from netgain.jobs.inputs import Data
from netgain.learn.decider import Decider


def decided_batches(
    case: Case, decider: Decider, data: Data, reading: Reading, one_at_a_time: bool | None
) -> Iterator[tuple[pl.DataFrame, tuple[Check, ...]]]:
    """Each batch as it was, with its decisions; and any notes on how it was read."""
    source = open_source(data, reading)
    batches = read_batches(source, needs_of(case, decider, source.names), reading)
    first = list(islice(batches, 2))
    size = sum(raw.height for raw, _ in first)
    odd = surprises(case, decider, first[0][1].frame)
    batches = chain((first.pop(0) for _ in range(len(first))), batches)
    alone, start = size == 1 if one_at_a_time is None else one_at_a_time, 0
    if case.capacity and size and not alone:
        actions, expected, notes = shared_out(case, decider, (table for _, table in batches))
        for part in source.parts(source.names, True):
            own = slice(start, start := start + part.frame.height)
            yield beside(part.frame, case, actions[own], expected[own]), () if own.start else notes + odd
        return
    for raw, table in batches:
        decisions = decided(case, decider, table.frame, start, one_at_a_time=alone)
        yield beside(raw, case, *decisions), table.notes + (() if start else odd)
        start += raw.height


@dataclass
class Totals:
    """What has passed so far."""

    case: Case
    rows: int = 0
    expected_gain: float = 0.0
    quantity: float = 0.0
    actions: Counter[str] = field(default_factory=Counter)
    notes: tuple[Check, ...] = ()

    def counted(self, batch: pl.DataFrame, notes: tuple[Check, ...]) -> pl.DataFrame:
        self.rows += batch.height
        self.expected_gain += float(batch[EXPECTED_GAIN].sum())
        self.notes += notes
        if self.case.quantity:
            self.quantity += float(batch[ACTION].sum())
        else:
            self.actions.update(dict(batch[ACTION].value_counts().iter_rows()))
        return batch

    def to_dict(self) -> dict[str, Any]:
        quantity = self.case.quantity
        return {
            "rows": self.rows,
            "unit": self.case.unit,
            "expected_gain": self.expected_gain,
            "actions": {quantity.name: self.quantity}
            if quantity
            else {a: self.actions[a] for a in self.case.actions},
            "checks": [note.to_dict() for note in self.notes],
        }
