"""Deciding a table that is larger than memory, with any capacity shared over the whole of it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats, Ints
from netgain.case.case import Case
from netgain.case.rows import codes, period_column
from netgain.decide import capacity
from netgain.decide.allocation import Limit, allocate, best_action
from netgain.files.sources import open_source
from netgain.files.tables import Note, Reading, Table, read_batches
from netgain.jobs.deciding import ACTION, EXPECTED_GAIN, beside, decided, needs_of, scored
from netgain.jobs.inputs import Data
from netgain.learn.decider import Decider


def decided_batches(
    case: Case, decider: Decider, data: Data, reading: Reading, one_at_a_time: bool | None
) -> Iterator[tuple[pl.DataFrame, tuple[Note, ...]]]:
    """Each batch as it was, with its decisions; and any notes on how it was read."""
    source = open_source(data, reading)
    batches = read_batches(source, needs_of(case, decider, source.names), reading)
    first = list(islice(batches, 2))
    size = sum(raw.height for raw, _ in first)
    batches = chain((first.pop(0) for _ in range(len(first))), batches)
    alone, start = size == 1 if one_at_a_time is None else one_at_a_time, 0
    if case.capacity and size and not alone:
        actions, expected, notes = _shared(case, decider, (table for _, table in batches))
        for part in source.parts(source.names, True):
            own = slice(start, start := start + part.frame.height)
            yield beside(part.frame, case, actions[own], expected[own]), () if own.start else notes
        return
    for raw, table in batches:
        yield beside(raw, case, *decided(case, decider, table.frame, start, one_at_a_time=alone)), table.notes
        start += raw.height


@dataclass
class Totals:
    """What has passed so far."""

    case: Case
    rows: int = 0
    expected_gain: float = 0.0
    quantity: float = 0.0
    actions: Counter[str] = field(default_factory=Counter)
    notes: tuple[Note, ...] = ()

    def counted(self, batch: pl.DataFrame, notes: tuple[Note, ...]) -> pl.DataFrame:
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
            "checks": [asdict(note) for note in self.notes],
        }


@dataclass
class _Claims:
    """The claims on one limit, gathered batch by batch. Each batch numbers its periods in its own way."""

    use: list[Floats] = field(default_factory=list)
    period: list[Ints] = field(default_factory=list)  # places in `names`
    names: list[pl.Series] = field(default_factory=list)  # of each batch's periods
    sizes: list[Array] = field(default_factory=list)  # the weight of all rows in each of those

    def add_periods(self, names: pl.Series, period: Ints, weight: Floats, claiming: Ints) -> None:
        self.period.append((period[claiming] + sum(map(len, self.names))).astype(np.int32))
        self.names.append(names.gather(np.unique(period, return_index=True)[1]))
        self.sizes.append(np.bincount(period, weight))

    def limit(self, case: Case, number: int, weight: float) -> Limit:
        period, sizes = None, np.array([weight])
        if self.names:
            shared = codes(pl.concat(self.names))
            period, sizes = shared[_joined(self.period)], np.bincount(shared, _joined(self.sizes))
        return capacity.limit_on(case, *capacity.stated(case)[number], _joined(self.use), period, sizes)


def _shared(case: Case, decider: Decider, tables: Iterator[Table]) -> tuple[Array, Floats, tuple[Note, ...]]:
    """Every row's action and expected gain under the capacity, from one pass.

    A row whose first choice is not limited gets it whatever the others do, so only the rest are remembered.
    """
    stated = capacity.stated(case)
    claims = [_Claims() for _ in stated]
    kept: dict[str, list[Array]] = {
        name: [] for name in ("action", "expected", "claims", "merit", "gains", "prefer")
    }
    notes, start, weight = tuple[Note, ...](), 0, 0.0
    for table in (table for table in tables if table.frame.height):
        rows, scores = scored(case, decider, table.frame, start)
        merit = rows.weighted(decider.rule.propose(rows, scores))
        gains = merit if decider.acts_on_belief else rows.weighted(decider.belief.propose(rows, scores))
        prefer = np.broadcast_to(decider.preferred(rows), rows.size).astype(np.int8)
        wanted = best_action(merit, prefer).astype(np.int8)
        is_claim = np.isin(wanted, [action for action, _ in stated])
        claiming = np.flatnonzero(is_claim)
        found = {"action": wanted, "claims": is_claim, "merit": merit[claiming], "prefer": prefer[claiming]}
        found["expected"] = gains[np.arange(rows.size), wanted][~is_claim]
        if not decider.acts_on_belief:
            found["gains"] = gains[claiming]
        for name, values in found.items():
            kept[name].append(values)
        for claim, (_, limit) in zip(claims, stated, strict=True):
            claim.use.append(rows.weighted(capacity.unit_use(rows, limit))[claiming])
            if limit.per:
                names = period_column(table.frame, limit.per, case)
                claim.add_periods(names, rows.periods[limit.per], rows.weight, claiming)
        notes, start, weight = notes + table.notes, start + rows.size, weight + rows.total_weight

    merit, limits = _joined(kept["merit"]), [claim.limit(case, n, weight) for n, claim in enumerate(claims)]
    given = allocate(merit, limits, _joined(kept["prefer"])).actions if len(merit) else np.zeros(0, np.intp)
    gains = _joined(kept["gains"]) if kept["gains"] else merit
    actions, is_claim, expected = _joined(kept["action"]), _joined(kept["claims"]), np.empty(start)
    actions[is_claim] = given
    expected[is_claim], expected[~is_claim] = gains[np.arange(len(given)), given], _joined(kept["expected"])
    return actions, expected, notes


def _joined(parts: list[Array]) -> Array:
    """The parts as one array. The list is emptied, so that they aren't held twice."""
    whole = np.concatenate(parts)
    parts.clear()
    return whole
