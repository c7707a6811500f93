"""What `evaluate` and `compare` return."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from netgain.api.display import Displayable
from netgain.errors import InputError, find, suggest
from netgain.evaluation.checks import is_indifferent
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.details import RunInfo, summary
from netgain.evaluation.ledger_table import ledger_table
from netgain.evaluation.verdict import Verdict, reach_verdict
from netgain.files.writers import write_batches
from netgain.summary import schema

if TYPE_CHECKING:
    from netgain.api.policy import Policy
    from netgain.deploy.fitted_policy import FittedPolicy
    from netgain.report.memo.what_if import WhatIf

COLUMNS = ("name", "gain", "uplift", "uplift_low", "uplift_high", "lift", "chance_best")
OPTIONAL_COLUMNS = ("effect", "npv", "npv_low", "npv_high", "fit_seconds", "predict_seconds")


@dataclass(frozen=True, repr=False, eq=False)
class Result(Displayable):
    """Candidates valued in money, with a verdict. Each part is worked out when it is first asked for."""

    _comparison: Comparison
    _context: RunInfo
    _deploy: Callable[[int], "FittedPolicy"]

    @cached_property
    def verdict(self) -> Verdict:
        return reach_verdict(self._comparison.selection, is_indifferent(self._comparison.held_out))

    @cached_property
    def _summary(self) -> dict[str, Any]:
        return summary(self._comparison, self._context, self.verdict)

    def to_dict(self) -> schema.ComparisonSummary:
        """The summary that the terminal, the JSON and the memo all show."""
        return cast(schema.ComparisonSummary, copy.deepcopy(self._summary))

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
            from netgain.report.excel import write_workbook

            name = self._comparison.names[self._index(candidate)]
            write_workbook(self.to_dict(), self.ledger(name), name, path)
        else:
            write_batches([self.ledger(candidate)], path)

    def policy(self, candidate: str | None = None) -> "Policy":
        """A candidate, or else the leading one, trained on all of the rows and ready to decide new ones."""
        from netgain.api.policy import Policy
        from netgain.policy_file.self_check import make_probe_rows
        from netgain.policy_file.validation import Validation

        comparison, index = self._comparison, self._index(candidate)
        fitted = self._deploy(index)
        probes = make_probe_rows(comparison.case, fitted, self._context.table)
        name = comparison.names[index]
        return Policy(
            comparison.case, name, fitted, probes, lambda: Validation.of(comparison, index, self._summary)
        )

    def _what_if(self) -> "WhatIf | None":
        from netgain.report.memo.what_if import precompute_what_if

        return precompute_what_if(self._comparison, self.to_dict())

    def _index(self, candidate: str | None) -> int:
        names = self._comparison.names
        if candidate is None:
            return self._comparison.selection.choice.leader
        if (name := find(candidate, names)) is None:
            raise InputError(f"There is no candidate {candidate!r}. {suggest(candidate, names)}")
        return names.index(name)
