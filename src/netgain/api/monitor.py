"""Set what a policy earned against what it promised, period by period."""

import copy
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike

import numpy as np
import polars as pl

from netgain.api.display import Displayable
from netgain.api.folds import check_seed
from netgain.api.inputs import Data
from netgain.api.policy import Policy, load
from netgain.arrays import Ints
from netgain.case import messages
from netgain.case.binding import codes
from netgain.case.case import Case
from netgain.deploy.deciding import ACTION, EARLIER, check_features, columns_to_decide
from netgain.engines.lazy_table import LazyTable, locate
from netgain.errors import InputError, find
from netgain.files.readers import Needs, Reading, read_table
from netgain.files.sources import open_source
from netgain.monitoring.in_memory import tally_of
from netgain.monitoring.periods import TIMESTAMPS_A_PERIOD, Periods, period_values, periods_of
from netgain.monitoring.statistics import BUCKETS
from netgain.monitoring.summary import MonitorInfo, summarise_monitor
from netgain.summary import schema


@dataclass(frozen=True, repr=False, eq=False)
class Monitoring(Displayable):
    """What `monitor` returns."""

    _summary: schema.MonitorSummary

    @property
    def alarm(self) -> bool:
        """Whether the model has got worse."""
        return bool(self._summary["verdict"]["alarm"])

    @property
    def verdict(self) -> str:
        return str(self._summary["verdict"]["text"])

    def to_dict(self) -> schema.MonitorSummary:
        return copy.deepcopy(self._summary)

    def table(self) -> pl.DataFrame:
        """One line for each period."""
        return pl.DataFrame(self._summary["periods"], infer_schema_length=None)


def monitor(
    data: Data,
    policy: Policy | str | PathLike[str],
    *,
    by: str,
    every: str | float | None = None,
    seed: int = 0,
    reading: Reading | None = None,
    in_memory: bool | None = None,
) -> Monitoring:
    """Promised, expected and realised gain for each period, with an alarm if the model has got worse.

    Args:
        data: The rows as they were decided, with the outcomes that have arrived. A blank outcome is pending.
            The column `action` holds the actions taken; without it, the policy decides afresh.
        policy: A policy, or the path of a saved one.
        by: The column that gives each row's period: a label, a number or a date.
        every: Groups dates by `"day"`, `"week"`, `"month"`, `"quarter"` or `"year"`, and numbers by a step.
        seed: The same seed gives the same intervals.
        reading: How to read a file that is ambiguous.
        in_memory: Whether to read the rows into memory. By default DuckDB and Spark keep theirs, and so do
            Parquet and a LazyFrame past 20 million rows.
    """
    if not isinstance(policy, Policy | str | PathLike):
        raise InputError(f"Expected a Policy or the path of a saved one, and got {type(policy).__name__}.")
    policy = policy if isinstance(policy, Policy) else load(policy)
    if (validation := policy.validation) is None:
        raise InputError(
            "This policy has no promise to be held to, as its assumptions were changed. "
            "Monitor the original, or fit it again with the new assumptions."
        )
    check_seed(seed)
    case, source = policy.case, open_source(locate(data, in_memory), reading := reading or Reading())
    needs, is_decided = _needs(policy, source.names)
    tallier = partial(tally_of, policy, validation.reference, is_decided)
    is_mixed = validation.reference.baseline is None and not case.baseline_column
    if isinstance(source, LazyTable) and not in_memory and case.capacity and (is_mixed or not is_decided):
        remedy = "Take fewer periods, or give the column `action` and a case with a `baseline`."
        source.allow_collecting("A capacity is shared out among the rows", remedy, in_memory)
        in_memory = True
    if isinstance(source, LazyTable) and not in_memory:
        from netgain.monitoring.in_engine import tallied_in_engine

        sums, periods, resampled, notes = tallied_in_engine(
            source, policy, validation.reference, needs, is_decided, by, every, seed, reading, tallier
        )
    else:
        read = read_table(source, needs, reading)
        if read.frame.is_empty():
            raise messages.no_rows()
        periods = periods_of(period_values(source, by, reading), every)
        notes = read.notes + check_features(
            case, policy.fitted, read.frame.filter(periods.of_row == len(periods.names) - 1)
        )
        bucket, resampled = _buckets(case, periods, read.frame, seed)
        sums = tallier(read.frame, periods.of_row, bucket, 0)

    watched = MonitorInfo(policy.name, by, periods.names, periods.years, is_decided, resampled, seed, notes)
    return Monitoring(summarise_monitor(sums, case, validation.promise, validation.reference, watched))


def _needs(policy: Policy, names: list[str]) -> tuple[Needs, bool]:
    """The columns to read, and whether the actions taken are among them."""
    case, roles = policy.case, policy.case.columns
    needs = columns_to_decide(case, policy.fitted, names, outcomes=True)
    optional = {case.outcome, roles.group, roles.time, roles.weight, *roles.known_later}
    absent = {name for name in optional if name and not find(name, names)} - columns_to_decide(
        case, policy.fitted, names
    ).columns
    needs = replace(
        needs,
        numbers=needs.numbers - absent,
        labels=needs.labels - absent,
        timestamps=needs.timestamps - absent,
    )
    if ACTION in needs.columns and EARLIER + ACTION in names:
        raise InputError(
            f"This policy reads a column {ACTION!r}, which deciding renamed to {EARLIER + ACTION!r}. "
            "Remove the decided column and give that one its name back, so that the policy decides afresh."
        )
    if ACTION not in names or ACTION in needs.columns:
        return needs, False
    if case.quantity:
        return replace(needs, numbers=needs.numbers | {ACTION}), True
    return replace(needs, labels=needs.labels | {ACTION}), True


def _buckets(case: Case, periods: Periods, table: pl.DataFrame, seed: int) -> tuple[Ints, str]:
    """A bucket for each row, and what the buckets keep whole."""
    roles, rng = case.columns, np.random.default_rng(seed)
    units = codes(table[roles.group]) if roles.group in table.columns else None
    name = f"whole groups of {roles.group}"
    if units is None and roles.time in table.columns:
        units, name = codes(table[roles.time]), f"whole moments of {roles.time}"
        units = units if units.max() + 1 >= TIMESTAMPS_A_PERIOD * len(periods.names) else None
    if units is None:
        return rng.integers(BUCKETS, size=table.height), "rows"
    return rng.integers(BUCKETS, size=units.max() + 1)[units], name
