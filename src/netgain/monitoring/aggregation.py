"""From the rows that a policy decided, wherever they are, to the monitor's sums by period and bucket."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Protocol

import polars as pl

from netgain.case.case import Case
from netgain.case.history import ACTION, EARLIER, EXPECTED_GAIN, PLANNED, PROPENSITY
from netgain.deploy.deciding import check_features, columns_to_decide
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.engines.lazy_table import LazyTable
from netgain.errors import Check, InputError, find
from netgain.files.options import Needs, Source
from netgain.monitoring.in_memory import Batch, MemoryTable, Request, add_up, aggregate_batch
from netgain.monitoring.periods import Periods

TIMESTAMPS_A_PERIOD = 20  # with this many, the rows of one timestamp are taken to vary together


class DecidedTable(Protocol):
    """Rows that share a value of the column `unit` share a bucket. With no unit, each falls at random."""

    @property
    def periods(self) -> Periods: ...

    def has_distinct(self, column: str, least: int) -> bool: ...

    def aggregate(self, unit: str | None) -> pl.DataFrame | None:
        """The sums, if they can be had without handing over the rows."""

    def batches(self, unit: str | None) -> Iterator[Batch]: ...


class Aggregated(NamedTuple):
    sums: pl.DataFrame
    periods: Periods
    resampled: str  # what the buckets keep whole
    checks: tuple[Check, ...] = ()


def find_baseline_column(case: Case, names: list[str]) -> Case:
    """Where the baseline is an earlier policy's column of actions, deciding again has renamed that."""
    if case.baseline_column not in (ACTION, PLANNED):
        return case
    if EARLIER + PLANNED in names and case.baseline_column == PLANNED:
        return case.changed(baseline={"column": EARLIER + PLANNED})
    if EARLIER + ACTION not in names:
        if EXPECTED_GAIN not in names:  # the table was not decided, so the column is still the baseline's
            return case
        raise InputError(
            f"This policy's baseline is the earlier one's {ACTION!r}, so the table needs it as {EARLIER + ACTION!r}. "
            "Decide with the earlier policy first, and then with this one."
        )
    return case.changed(baseline={"column": EARLIER + ACTION})


def columns_to_monitor(case: Case, fitted: FittedPolicy, names: list[str]) -> tuple[Needs, bool]:
    """The columns to read, and whether the actions taken are among them."""
    list_needs = partial(columns_to_decide, case, fitted, names, outcomes=True, history=False)
    reads_action = ACTION in list_needs().columns
    if reads_action and EARLIER + ACTION in names:
        raise InputError(
            f"This policy reads a column {ACTION!r}, which deciding renamed to {EARLIER + ACTION!r}. "
            "Remove the decided column and give that one its name back, so that the policy decides afresh."
        )
    is_decided, roles = ACTION in names and not reads_action, case.columns
    if not is_decided and case.gain and case.history and (taken := case.history.action) in names:
        raise InputError(
            f"The outcomes follow from the actions in {taken!r}, which may not be this policy's. Monitor the table "
            "that decide wrote, or value the policy on rows that others decided with compare --policy."
        )
    needs = list_needs(actions=[ACTION] if is_decided else [], history=case.is_capped)
    if is_decided and (case.history or case.converts) and PROPENSITY in names:
        needs = replace(needs, numbers=needs.numbers | {PROPENSITY})
    optional = {case.outcome, roles.group, roles.time, roles.weight, *roles.known_later}
    required = columns_to_decide(case, fitted, names).columns
    absent = {name for name in optional if name and not find(name, names)} - required
    numbers, labels, timestamps = (each - absent for each in (needs.numbers, needs.labels, needs.timestamps))
    return replace(needs, numbers=numbers, labels=labels, timestamps=timestamps), is_decided


def aggregate_table(request: Request, source: Source, in_memory: bool | None) -> Aggregated:
    table = _open(request, source, in_memory)
    periods, roles = table.periods, request.case.columns
    unit, resampled = None, "rows"
    for name, kind, least in (
        (roles.group, "groups", 1),
        (roles.time, "moments", TIMESTAMPS_A_PERIOD * len(periods.names)),
    ):
        if not unit and name in request.needs.columns and table.has_distinct(name, least):
            unit, resampled = name, f"whole {kind} of {name}"
    if (sums := table.aggregate(unit)) is not None:
        return Aggregated(sums, periods, resampled)

    parts, notes, unusual, start = list[pl.DataFrame](), tuple[Check, ...](), tuple[Check, ...](), 0
    for batch in table.batches(unit):
        latest = batch.table.frame.filter(batch.period == len(periods.names) - 1)
        notes += batch.table.notes
        unusual = unusual or check_features(request.case, request.fitted, latest)
        parts = [add_up(pl.concat([*parts, *aggregate_batch(request, batch, start)]))]
        start += batch.table.frame.height
    return Aggregated(parts[0], periods, resampled, notes + unusual)


def _open(request: Request, source: Source, in_memory: bool | None) -> DecidedTable:
    if not isinstance(source, LazyTable) or in_memory:
        return MemoryTable(request, source)
    case = request.case
    if case.quantity and (case.lead_days or case.columns.series or case.capacity or case.is_capped):
        source.allow_collecting(
            "Each order is judged beside others of its series", "Take fewer periods.", in_memory
        )
        return MemoryTable(request, source)
    has_fixed_mix = request.reference.baseline is None and request.case.baseline is None
    if request.case.capacity and (has_fixed_mix or not request.is_decided):
        remedy = "Take fewer periods, or give the column `action` and a case with a `baseline`."
        source.allow_collecting("A capacity is shared out among the rows", remedy, in_memory)
        return MemoryTable(request, source)
    from netgain.monitoring.in_engine import EngineTable

    return EngineTable(request, source)
