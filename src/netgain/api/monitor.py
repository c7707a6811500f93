"""Set what a policy earned against what it promised, period by period."""

import copy
from dataclasses import dataclass
from os import PathLike

import polars as pl

from netgain.api.display import Displayable
from netgain.api.inputs import Data
from netgain.api.policy import Policy, load
from netgain.engines.lazy_table import locate
from netgain.errors import InputError
from netgain.evaluation.folds import check_seed
from netgain.files.readers import Reading
from netgain.files.sources import open_source
from netgain.monitoring.aggregation import aggregate_table, columns_to_monitor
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
    case, reference = policy.case, validation.reference
    source = open_source(locate(data, in_memory), reading := reading or Reading())
    needs, is_decided = columns_to_monitor(case, policy.fitted, source.names)
    request = Request(case, policy.fitted, reference, needs, is_decided, by, every, seed, reading)
    sums, periods, resampled, checks = aggregate_table(request, source, in_memory)
    info = MonitorInfo(policy.name, by, periods.names, periods.years, is_decided, resampled, seed, checks)
    return Monitoring(summarise_monitor(sums, case, validation.promise, reference, info))
