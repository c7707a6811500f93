"""Set what a policy earned against what it promised, period by period."""

import copy
from dataclasses import dataclass, replace
from os import PathLike

import polars as pl

from netgain.api.display import Displayable
from netgain.api.inputs import CaseLike, Data, load_case
from netgain.api.policy import Policy, load
from netgain.case.case import Case
from netgain.deploy.recent import read_stock_as_decided
from netgain.engines.lazy_table import locate
from netgain.errors import InputError
from netgain.evaluation.folds import check_seed
from netgain.files.readers import Reading
from netgain.files.sources import open_source
from netgain.monitoring.aggregation import aggregate_table, columns_to_monitor, find_baseline_column
from netgain.monitoring.in_memory import Request
from netgain.monitoring.summary import MonitorInfo, summarise_monitor
from netgain.summary.schema import MonitorSummary


@dataclass(frozen=True, repr=False, eq=False)
class Monitoring(Displayable):
    """What `monitor` returns."""

    _summary: MonitorSummary

    @property
    def alarm(self) -> bool:
        """Whether the model has got worse."""
        return self._summary["verdict"]["alarm"]

    @property
    def verdict(self) -> str:
        return self._summary["verdict"]["text"]

    def to_dict(self) -> MonitorSummary:
        return copy.deepcopy(self._summary)

    def table(self) -> pl.DataFrame:
        """One line for each period."""
        return pl.DataFrame(self._summary["periods"], infer_schema_length=None)


def monitor(
    data: Data,
    policy: Policy | str | PathLike[str],
    *,
    by: str,
    case: CaseLike | None = None,
    every: str | float | None = None,
    seed: int = 0,
    reading: Reading | None = None,
    in_memory: bool | None = None,
) -> Monitoring:
    """Promised, expected and realised gain for each period, with an alarm if the model has got worse.

    Args:
        data: The rows as they were decided, with the outcomes that have arrived. A blank outcome is pending,
            unless its action hides it.
            The column `action` holds the actions taken; without it, the policy decides afresh.
        policy: A policy, or the path of a saved one.
        by: The column that gives each row's period: a label, a number or a date.
        case: Stands in for the policy's own, to add a [history] or [converts] that it was fitted without.
        every: Groups dates by `"day"`, `"week"`, `"month"`, `"quarter"` or `"year"`, and numbers by a step.
        seed: The same seed gives the same intervals.
        reading: How to read a file that is ambiguous.
        in_memory: Whether to read the rows into memory. By default DuckDB and Spark keep theirs, and so do
            Parquet and a LazyFrame past 20 million rows.

    >>> data, case, _ = netgain.example("perishables")
    >>> days = pl.read_parquet(data)
    >>> policy = netgain.fit(days[:600], case, "linear")
    >>> netgain.monitor(days[600:], policy, by="date", every="quarter").table()["period"].to_list()
    ['2015-Q2', '2015-Q3', '2015-Q4']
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
    source, reference = (
        open_source(locate(data, in_memory), reading := reading or Reading()),
        validation.reference,
    )
    case = find_baseline_column(
        policy.case if case is None else _add_history(policy.case, load_case(case)), source.names
    )
    case = read_stock_as_decided(case, source.names)
    needs, is_decided = columns_to_monitor(case, policy.fitted, source.names)
    request = Request(case, policy.fitted, reference, needs, is_decided, by, every, seed, reading)
    sums, periods, resampled, checks = aggregate_table(request, source, in_memory)
    info = MonitorInfo(policy.name, by, periods.names, periods.years, is_decided, resampled, seed, checks)
    if case.sources:
        own = next(each for each in validation.summary["candidates"] if each["name"] == policy.name)
        info = replace(
            info, promised={"bill": own["bill"] / validation.summary["weight"], "consulted": own["consulted"]}
        )
    return Monitoring(summarise_monitor(sums, case, validation.promise, reference, info))


def _add_history(own: Case, given: Case) -> Case:
    """The policy's case, with what another says of the actions: their cash flows, and what they do to outcomes."""
    if given.actions != own.actions or given.outcome_names not in (own.outcome_names, ()):
        raise InputError("The case must have the policy's own actions and outcomes, in the same order.")
    keys = given.model_dump(mode="json", include={"gain", "converts", "assumptions", "accept"})
    kinds = given.history.model_dump(include={"hides", "changes", "caps"}) if given.history else None
    return own.changed(**keys, history=own.history if own.has_effects else kinds)
