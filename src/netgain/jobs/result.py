"""What `evaluate` and `compare` return."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

import polars as pl

from netgain.appraise.checks import is_indifferent
from netgain.appraise.comparison import Comparison
from netgain.appraise.verdict import Verdict, verdict
from netgain.errors import InputError, find, suggest
from netgain.files.writers import write_batches
from netgain.jobs.shown import Shown
from netgain.report.details import Context, summary
from netgain.report.ledger import ledger_table

if TYPE_CHECKING:
    from netgain.jobs.deploy.policy import Policy
    from netgain.learn.decider import Decider
    from netgain.report.memo.whatif import WhatIf

COLUMNS = ("name", "gain", "uplift", "uplift_low", "uplift_high", "lift", "chance_best")
OPTIONAL_COLUMNS = ("effect", "npv", "npv_low", "npv_high", "fit_seconds", "predict_seconds")


@dataclass(frozen=True, repr=False, eq=False)
class Result(Shown):
    """Candidates valued in money, with a verdict. Each part is worked out when it is first asked for."""

    _comparison: Comparison
    _context: Context
    _deploy: Callable[[int], "Decider"]

    @cached_property
    def verdict(self) -> Verdict:
        return verdict(self._comparison.standing, is_indifferent(self._comparison.trial))

    @cached_property
    def _summary(self) -> dict[str, Any]:
        return summary(self._comparison, self._context, self.verdict)

    def to_dict(self) -> dict[str, Any]:
        """The summary that the terminal, the JSON and the memo all show."""
        return copy.deepcopy(self._summary)

    def table(self) -> pl.DataFrame:
        """One line for each candidate, best first."""
        found = self._summary["candidates"]
        keys = [*COLUMNS, *(key for key in OPTIONAL_COLUMNS if any(c.get(key) is not None for c in found))]
        return pl.DataFrame(
            [{key: c.get(key) for key in keys} | c["metrics"] for c in found], infer_schema_length=None
        )

    def ledger(self, candidate: str | None = None) -> pl.DataFrame:
        """One line for each judged row, for a candidate or else the leading one."""
        return ledger_table(self._comparison, self._context, self._index(candidate))

    def save_ledger(self, path: str | PathLike[str], candidate: str | None = None) -> None:
        """Write the ledger in the format that the suffix names. A workbook also has totals and the assumptions."""
        if fspath(path).lower().endswith(".xlsx"):
            from netgain.report.workbook import write_workbook

            name = self._comparison.names[self._index(candidate)]
            write_workbook(self._summary, self.ledger(name), name, path)
        else:
            write_batches([self.ledger(candidate)], path)

    def policy(self, candidate: str | None = None) -> "Policy":
        """A candidate, or else the leading one, trained on all of the rows and ready to decide new ones."""
        from netgain.jobs.deploy.policy import Policy
        from netgain.jobs.deploy.probes import made_up
        from netgain.jobs.deploy.proof import Proof

        comparison, index = self._comparison, self._index(candidate)
        decider = self._deploy(index)
        probes = made_up(comparison.case, decider, self._context.table)
        name = comparison.names[index]
        return Policy(
            comparison.case, name, decider, probes, lambda: Proof.of(comparison, index, self._summary)
        )

    def _what_if(self) -> "WhatIf | None":
        from netgain.report.memo.whatif import what_if

        return what_if(self._comparison, self._summary)

    def _index(self, candidate: str | None) -> int:
        names = self._comparison.names
        if candidate is None:
            return self._comparison.standing.choice.leader
        if (name := find(candidate, names)) is None:
            raise InputError(f"There is no candidate {candidate!r}. {suggest(candidate, names)}")
        return names.index(name)
