"""Deciding a table that is larger than memory, with any capacity shared over the whole of it.

A row whose first choice is not limited gets it whatever the others do. The rest are claims, which wait on
disk until the allowances are known. They then compete in rounds, each for the whole allowance: a claim that
loses among some of the rows would lose among all of them, so only the winners need stay in memory.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats, Ints
from netgain.case.case import Case
from netgain.case.columns import period_column, to_codes
from netgain.case.history import ACTION, CONSULT, EXPECTED_GAIN
from netgain.case.rows import Rows
from netgain.decide import capacity, rationing
from netgain.decide.argmax import best_action
from netgain.decide.scores import Scores
from netgain.deploy import deciding
from netgain.deploy.deciding import columns_to_decide
from netgain.deploy.exploration import Exploration
from netgain.deploy.fitted_policy import Decisions, FittedPolicy
from netgain.errors import Check, find
from netgain.files.readers import Needs, Reading, Table, read_batches
from netgain.files.sources import open_source
from netgain.summary.schema import DecisionTotals, OrderLine

SHEET_LINES = 60
ROUND = 500_000  # new claims

Batches = Iterator[tuple[pl.DataFrame, Table]]  # each as it was, and typed


class Batch(NamedTuple):
    frame: pl.DataFrame  # as it was, with its decisions
    notes: tuple[Check, ...]  # on how it was read
    decisions: Decisions


def decide_batches(
    case: Case,
    fitted: FittedPolicy,
    data: Any,
    reading: Reading,
    one_at_a_time: bool | None,
    explain: bool,
    exploration: Exploration | None,
) -> Iterator[Batch]:
    source = open_source(data, reading)
    needs = columns_to_decide(case, fitted, source.names)
    batches = _add_checks(case, fitted, read_batches(source, needs, reading))
    first = list(islice(batches, 2))
    size = sum(raw.height for raw, _ in first)
    exploration = exploration.for_lone_row(first[0][0].rows()) if exploration and size == 1 else exploration
    batches = chain((first.pop(0) for _ in range(len(first))), batches)
    alone: bool | None = size == 1 if one_at_a_time is None else one_at_a_time
    start = 0

    def append(raw: pl.DataFrame, table: Table, start: int, decisions: Decisions) -> Batch:
        why = deciding.explain_table(case, fitted, table.frame, decisions.actions, start) if explain else {}
        frame = deciding.append_columns(raw, deciding.name_decisions(case, decisions) | why)
        return Batch(frame, table.notes, decisions)

    is_shared = case.capacity and not alone and (exploration or case.quantity or case.sources)
    if size and (is_shared or case.budget):  # a row then moves others, in any batch
        raws, typed = zip(*batches, strict=True)
        notes = tuple(note for table in typed for note in table.notes)
        frame = pl.concat([table.frame for table in typed], how="vertical_relaxed")
        batches, alone = iter([(pl.concat(raws), replace(typed[0], frame=frame, notes=notes))]), one_at_a_time
    elif case.capacity and size and not alone:
        tables = (table for _, table in batches)
        actions, expected, notes = allocate_batches(case, fitted, tables, is_hard=one_at_a_time is False)
        # The second pass types the columns only if the explanation needs them.
        for raw, table in read_batches(source, needs if explain else Needs(others=False), reading):
            own = slice(start, start := start + raw.height)
            table = replace(table, notes=() if own.start else notes)
            yield append(raw, table, own.start, Decisions(actions[own], expected[own]))
        return
    for raw, table in batches:
        decisions = deciding.decide_table(
            case, fitted, table.frame, start, one_at_a_time=alone, exploration=exploration
        )
        yield append(raw, table, start, decisions)
        start += raw.height


def _add_checks(case: Case, fitted: FittedPolicy, batches: Batches) -> Batches:
    """With a note on each unusual column, in the first batch that shows it."""
    told, start = set[str](), 0
    for raw, table in batches:
        checks = deciding.check_batch(case, fitted, table.frame, start, told)
        yield raw, replace(table, notes=(*table.notes, *checks.values()))
        told.update(checks)
        start += raw.height


@dataclass
class Totals:
    """Running totals of the batches that were decided."""

    case: Case
    exploration: Exploration | None
    rows: int = 0
    explored: int = 0
    exploration_cost: float = 0.0
    expected_gain: float = 0.0
    actions: dict[str, float] = field(default_factory=dict)  # the count of each, or the total quantity
    consult: dict[str, int] = field(default_factory=dict)
    notes: tuple[Check, ...] = ()
    sheet: list[OrderLine] = field(default_factory=list)  # the first orders, where they have series

    def add(self, batch: pl.DataFrame, notes: tuple[Check, ...], decisions: Decisions) -> pl.DataFrame:
        self.explored += decisions.explored
        self.exploration_cost += decisions.exploration_cost
        self.rows += batch.height
        self.expected_gain += float(batch[EXPECTED_GAIN].sum())
        self.notes += notes
        if quantity := self.case.quantity:
            added = {quantity.name: float(batch[ACTION].sum())}
            self.sheet += _list_orders(self.case, batch.head(SHEET_LINES - len(self.sheet)))
        else:
            added = dict.fromkeys(self.case.actions, 0) | dict(
                batch[ACTION].drop_nulls().value_counts().iter_rows()
            )
        for name in self.case.sources:
            self.consult[name] = self.consult.get(name, 0) + int((batch[CONSULT] == name).sum())
        self.actions = {name: self.actions.get(name, 0) + size for name, size in added.items()}
        return batch

    def to_dict(self) -> DecisionTotals:
        totals: DecisionTotals = {
            "rows": self.rows,
            "unit": self.case.unit,
            "expected_gain": self.expected_gain,
            "actions": self.actions,
            "checks": [note.to_dict() for note in self.notes],
        }
        if self.consult:
            totals["consult"] = self.consult
        if self.sheet:
            totals["sheet"] = self.sheet
        if self.exploration:
            share, cost = self.exploration.share, self.exploration_cost
            totals["exploration"] = {"share": share, "rows": self.explored, "cost": cost}
        return totals


def _list_orders(case: Case, decided: pl.DataFrame) -> list[OrderLine]:
    roles = case.columns
    if not (roles.series or case.lead_days):
        return []
    names = [found for name in (roles.time, *roles.series) if name and (found := find(name, decided.columns))]
    return [
        {
            "row": {name: str(line[name]).removesuffix(" 00:00:00") for name in names},
            "action": line[ACTION],
            "expected_gain": line[EXPECTED_GAIN],
        }
        for line in decided.iter_rows(named=True)
    ]


@dataclass
class _Periods:
    """The periods of one limit. Each batch numbers its own, and they are matched up by name at the end."""

    per: str | None
    names: list[pl.Series] = field(default_factory=list)
    weights: list[Array] = field(default_factory=list)

    def places(self, table: pl.DataFrame, rows: Rows) -> Ints:
        """Notes a batch's periods, and gives each row's place among all that were noted."""
        own = rows.periods[self.per] if self.per else np.zeros(rows.size, np.intp)
        names = period_column(table, self.per, rows.case) if self.per else pl.Series([0])
        before = sum(map(len, self.names))
        self.names.append(names.gather(np.unique(own, return_index=True)[1]))
        self.weights.append(np.bincount(own, rows.weight))
        return own + before

    @cached_property
    def of_place(self) -> Ints:
        return to_codes(pl.concat(self.names))

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.of_place, np.concatenate(self.weights))


def allocate_batches(
    case: Case, fitted: FittedPolicy, tables: Iterator[Table], *, is_hard: bool
) -> tuple[Array, Floats, tuple[Check, ...]]:
    """Every row's action and expected gain, and the notes on how the table was read."""
    periods = [_Periods(limit.per) for _, limit in capacity.stated_limits(case)]
    wanted, gains, notes, start = [], [], tuple[Check, ...](), 0
    with tempfile.TemporaryFile() as waiting:
        for table in (table for table in tables if table.frame.height):
            rows, scores = deciding.score_table(case, fitted, table.frame, start)
            places = [each.places(table.frame, rows) for each in periods]
            records = _make_records(fitted, rows, scores, places)
            wanted.append(best_action(records["utility"], records["prefer"]).astype(np.int8))
            gains.append(records["gains"][np.arange(rows.size), wanted[-1]])
            np.save(waiting, records[_is_limited(case, wanted[-1])])
            notes, start = notes + table.notes, start + rows.size
        batches, actions, expected = len(wanted), np.concatenate(wanted), np.concatenate(gains)
        del wanted, gains
        waiting.seek(0)
        claims, winners = records[:0], 0
        is_hard = is_hard or not rationing.can_price(
            _bind_limits(case, claims, periods, False), fitted.prices
        )
        for left in reversed(range(batches)):
            claims = np.concatenate([claims, np.load(waiting)])
            if len(claims) > winners and (len(claims) >= winners + ROUND or not left):
                limits = _bind_limits(case, claims, periods, is_hard)
                given = rationing.allocate_at_prices(
                    claims["utility"], limits, claims["prefer"], fitted.prices
                )
                actions[claims["row"]] = given
                expected[claims["row"]] = claims["gains"][np.arange(len(claims)), given]
                claims = claims[_is_limited(case, given)]
                winners = len(claims)
    return actions, expected, notes


def _make_records(fitted: FittedPolicy, rows: Rows, scores: Scores, places: list[Ints]) -> Array:
    """A record for each row, with all that allocating needs."""
    utility = rows.weighted(fitted.utility(rows, scores))
    uses = [rows.weighted(capacity.unit_use(rows, limit)) for _, limit in capacity.stated_limits(rows.case)]
    is_gain = not (fitted.own_rule or fitted.kept_actions)
    gains = utility if is_gain else rows.weighted(fitted.calibrator.decision_function(rows, scores))
    parts = {
        "row": rows.position[0] + np.arange(rows.size),
        "utility": utility,
        "gains": gains if scores.purchases is None else gains - (rows.weight * scores.bill(rows))[:, None],
        "use": np.column_stack(uses),
        "place": np.column_stack(places).astype(np.int32),
        "prefer": np.broadcast_to(fitted.preferred_actions(rows), rows.size).astype(np.int8),
    }
    records = np.empty(rows.size, [(name, part.dtype, part.shape[1:]) for name, part in parts.items()])
    for name, part in parts.items():
        records[name] = part
    return records


def _is_limited(case: Case, actions: Ints) -> Array:
    return np.isin(actions, [action for action, _ in capacity.stated_limits(case)])


def _bind_limits(
    case: Case, claims: Array, periods: list[_Periods], is_hard: bool
) -> list[capacity.BoundLimit]:
    stated = zip(capacity.stated_limits(case), periods, claims["use"].T, claims["place"].T, strict=True)
    return [
        capacity.bind_to_batch(case, action, limit, use, own.of_place[place], own.sizes, is_hard=is_hard)
        for (action, limit), own, use, place in stated
    ]
