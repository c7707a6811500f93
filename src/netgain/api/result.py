"""What `evaluate` and `compare` return."""

import copy
from dataclasses import dataclass
from functools import cached_property
from os import PathLike, fspath
from typing import TYPE_CHECKING

import polars as pl

from netgain.api.display import Displayable
from netgain.arrays import limit_blas
from netgain.decide.problems import problem_of
from netgain.errors import InputError, find, suggest
from netgain.evaluation.checks import is_indifferent
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.history_summary import HistoryFindings
from netgain.evaluation.ledger_table import tabulate_ledger
from netgain.evaluation.mistakes import check_unpriced
from netgain.evaluation.saved_scores import Refit
from netgain.evaluation.sensitivity import Scenarios
from netgain.evaluation.summary import RunInfo, summarise
from netgain.evaluation.verdict import Verdict, reach_verdict
from netgain.files.writers import write_batches
from netgain.summary import schema

if TYPE_CHECKING:
    from netgain.api.policy import Policy
    from netgain.report.memo.what_if import WhatIf

COLUMNS = ("name", "gain", "uplift", "uplift_low", "uplift_high", "lift", "chance_best")
OPTIONAL_COLUMNS = ("effect", "npv", "npv_low", "npv_high", "fit_seconds", "predict_seconds")


@dataclass(frozen=True, repr=False, eq=False)
class Result(Displayable):
    """Candidates valued in money, with a verdict.

    >>> table = {"fraud": [0, 0, 1], "action": ["approve", "block", "block"]}
    >>> case = netgain.Case(outcome="fraud", baseline="approve", gain={"approve": {0: 2, 1: -50}, "block": 0})
    >>> result = netgain.evaluate(table, case, decisions="action")
    >>> result.verdict.decision, result.ledger()["uplift"].to_list()
    ('keep', [0.0, -2.0, 50.0])
    """

    _comparison: Comparison
    _info: RunInfo
    _refit: Refit

    def __post_init__(self) -> None:
        # Bad input fails now, and an engine is read while its connection is open and its table is as it was.
        list(check_unpriced(self._comparison.selection))
        if self._comparison.evaluation_set.engine:
            _ = self._summary

    @cached_property
    def verdict(self) -> Verdict:
        """Whether to adopt a candidate or keep the baseline, with the reason and the leader's uplift."""
        trial = self._history.trial if self._history else None
        return reach_verdict(self._comparison.selection, is_indifferent(self._comparison), trial)

    @cached_property
    def _history(self) -> HistoryFindings | None:
        return HistoryFindings.from_comparison(self._comparison)

    @cached_property
    def _scenarios(self) -> Scenarios:
        """Shared by the thresholds, the tornado and the memo's controls, so that they agree."""
        return Scenarios.from_comparison(self._comparison)

    @cached_property
    def _summary(self) -> schema.ComparisonSummary:
        return summarise(self._scenarios, self._info, self.verdict, self._history)

    def to_dict(self) -> schema.ComparisonSummary:
        """The summary that the terminal, the JSON and the memo all show."""
        return copy.deepcopy(self._summary)

    def table(self) -> pl.DataFrame:
        """One line for each candidate, best first."""
        found = self._summary["candidates"]
        keys = [*COLUMNS, *(key for key in OPTIONAL_COLUMNS if any(c.get(key) is not None for c in found))]
        rows = [{key: c.get(key) for key in keys} | c["metrics"] for c in found]
        return pl.DataFrame(rows, infer_schema_length=None)

    def ledger(self, candidate: str | None = None) -> pl.DataFrame:
        """One line for each judged row, for a candidate or else the leading model."""
        return tabulate_ledger(self._comparison, self._info.table, self._index(candidate))

    def save_ledger(self, path: str | PathLike[str], candidate: str | None = None) -> None:
        """Write the ledger in the format that the suffix names. A workbook also has totals and the assumptions."""
        if fspath(path).lower().endswith(".xlsx"):
            from netgain.report.excel import write_workbook

            name = self._comparison.names[self._index(candidate)]
            write_workbook(self.to_dict(), self.ledger(name), name, path)
        else:
            write_batches([self.ledger(candidate)], path)

    def policy(self, candidate: str | None = None) -> "Policy":
        """A candidate, or else the leading model, trained on all of the rows and ready to decide new ones."""
        from netgain.api.policy import Policy  # with every learner's class, which takes 0.08 s
        from netgain.policy_file.save_load import Validation

        comparison, index = self._comparison, self._index(candidate)
        chosen = comparison.candidates[index]
        problem_of(comparison.case).require_payoff("A policy")
        if chosen.rule_spec is None:
            raise InputError(f"{chosen.name} has no rule to save. A policy is made from scores and a payoff.")
        fitted, table = self._refit(chosen.model, chosen.rule_spec)

        def validate() -> Validation:
            return Validation.from_comparison(comparison, index, self._summary)

        validation = validate() if comparison.evaluation_set.engine else validate
        return Policy._from_training(comparison.case, chosen.name, fitted, table, validation)

    def _what_if(self) -> "WhatIf | None":
        from netgain.report.memo.what_if import precompute_what_if

        with limit_blas(with_scipy=False):
            return precompute_what_if(self._scenarios, self._summary)

    def _index(self, candidate: str | None) -> int:
        names = self._comparison.names
        if candidate is None:
            return self._comparison.selection.leading_model
        if (name := find(candidate, names)) is None:
            raise InputError(f"There is no candidate {candidate!r}. {suggest(candidate, names)}")
        return names.index(name)
