"""A trained policy: it decides new rows, remembers what it promised, and saves as one file."""

import copy
import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from netgain.api.display import Displayable
from netgain.api.inputs import Data
from netgain.case.case import Case
from netgain.decide.capacity import list_volume_figures, stated_limits
from netgain.deploy import deciding
from netgain.deploy.batches import Totals, decide_batches
from netgain.deploy.column_summary import summarise_columns
from netgain.deploy.deciding import check_batch, columns_to_decide, decide_table
from netgain.deploy.exploration import Exploration
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.deploy.recent import read_recent
from netgain.errors import Check, InputError
from netgain.evaluation.folds import check_seed
from netgain.evaluation.promise import Promise
from netgain.evaluation.saved_rule import describe_rule
from netgain.files.forking import refuse_broken_fork
from netgain.files.readers import Reading, detect_dialect, read_as_written, read_table
from netgain.files.sources import open_source
from netgain.files.writers import refuse_long_workbook, write_batches
from netgain.policy_file import save_load
from netgain.policy_file.save_load import Validation
from netgain.policy_file.self_check import make_probe_rows
from netgain.summary.lookup import find_single_action
from netgain.summary.schema import DecisionTotals, PayoffSummary
from netgain.summary.wording import classify_verdict

_UNSAID = Reading()


@dataclass(frozen=True, repr=False, eq=False)
class Policy(Displayable):
    """A model with its rule and its case. `fit`, `Result.policy` and `load` make one.

    >>> data, case, _ = netgain.example("perishables")
    >>> policy = netgain.fit(data, case, "constant")
    >>> policy.decide(data)["action"][0], policy.set(cost=8).decide(data)["action"][0]
    (23, 15)
    """

    case: Case
    name: str
    fitted: FittedPolicy
    probe_rows: pl.DataFrame
    _validation: Validation | Callable[[], Validation] | None  # `fit` leaves it until it is asked for

    @classmethod
    def _from_training(
        cls,
        case: Case,
        name: str,
        fitted: FittedPolicy,
        table: pl.DataFrame,
        validation: Validation | Callable[[], Validation],
    ) -> "Policy":
        needs = columns_to_decide(case, fitted, [*case.paid_columns])
        columns = summarise_columns(
            table, needs.columns, (needs.numbers | needs.lenient_numbers) - case.paid_columns
        )
        fitted = replace(fitted, columns=fitted.columns + columns)
        return cls(case, name, fitted, make_probe_rows(case, fitted, table), validation)

    @cached_property
    def validation(self) -> Validation | None:
        return self._validation() if callable(self._validation) else self._validation

    @property
    def promise(self) -> Promise | None:
        """What it earned beyond the baseline on unseen rows. None once `set` has changed the economics."""
        return self.validation.promise if self.validation else None

    def decide(
        self,
        data: Data,
        *,
        recent: Data = None,
        explain: bool = False,
        explore: float | None = None,
        seed: int = 0,
        one_at_a_time: bool | None = None,
        reading: Reading | None = None,
    ) -> Any:
        """The rows in order with all of their columns, then `action` and `expected_gain`.

        With priced sources, `consult` comes first: the source that a row needs before it can have an action.
        Fill in that source's columns for those rows, and call this again.

        pandas and Arrow frames come back as such, and anything else as a Polars frame.

        Args:
            data: A frame, a path, a dict of one row or of columns, or a list of dicts.
            recent: For a case with `lead_days`, a table of the latest outcomes. Each row uses only those at
                least `lead_days` before its own time. Without it, the policy knows what it was trained on.
            explain: Add `p_<outcome>` for each outcome, `runner_up`, `margin` (the expected gain over the
                runner-up) and `reasons` (the features that moved the row most).
            explore: Give this share of the rows another action at random, where that teaches something, and
                add `propensity`: the chance that each row had of its action.
            seed: The same seed and rows give the same draw.
            one_at_a_time: Under a capacity, decide each row by the stored prices instead of sharing the
                capacity among these rows. By default, prices serve for a lone row, and for a limit that
                the batch is too small to hold.
            reading: How to read a file that is ambiguous.
        """
        source = open_source(data, reading := reading or _UNSAID)
        fitted = read_recent(self.case, self.fitted, recent, reading)
        table = read_table(source, columns_to_decide(self.case, fitted, source.names), reading)
        _warn((*table.notes, *check_batch(self.case, fitted, table.frame).values()))
        if (exploration := self._explore(explore, seed)) and table.frame.height == 1:
            exploration = exploration.for_lone_row(read_as_written(source).rows())
        decisions = decide_table(
            self.case, fitted, table.frame, one_at_a_time=one_at_a_time, exploration=exploration
        )
        added = deciding.name_decisions(self.case, decisions)
        if explain:
            added |= deciding.explain_table(self.case, fitted, table.frame, decisions.actions)
        if not (deciding.is_pandas(data) or deciding.is_arrow(data)):
            data = read_as_written(source)
        return deciding.append_columns(data, added)

    def decide_batches(
        self,
        data: Data,
        *,
        recent: Data = None,
        explain: bool = False,
        explore: float | None = None,
        seed: int = 0,
        one_at_a_time: bool | None = None,
        reading: Reading | None = None,
    ) -> Iterator[pl.DataFrame]:
        """`decide` for a table larger than memory, as Polars frames. A capacity binds on the whole table."""
        options = reading or _UNSAID, one_at_a_time, explain, self._explore(explore, seed)
        fitted = read_recent(self.case, self.fitted, recent, reading or _UNSAID)
        for batch in decide_batches(self.case, fitted, data, *options):
            _warn(batch.notes)
            yield batch.frame

    def decide_file(
        self,
        data: Data,
        out: str | os.PathLike[str],
        *,
        recent: Data = None,
        explain: bool = False,
        explore: float | None = None,
        seed: int = 0,
        one_at_a_time: bool | None = None,
        reading: Reading | None = None,
    ) -> DecisionTotals:
        """Write `decide_batches` to `out`, whole or not at all. Returns the totals, and any checks."""
        totals = Totals(self.case, exploration := self._explore(explore, seed))
        source = open_source(data, reading := reading or _UNSAID)
        refuse_long_workbook(out, source, reading)
        fitted = read_recent(self.case, self.fitted, recent, reading)
        batches = decide_batches(self.case, fitted, source, reading, one_at_a_time, explain, exploration)
        dialect = detect_dialect(source, reading)
        write_batches((totals.add(*each) for each in batches), out, [data, recent], dialect)
        return totals.to_dict()

    def _explore(self, share: float | None, seed: int) -> Exploration | None:
        check_seed(seed)
        return Exploration.from_arguments(self.case, share, seed)

    def set(self, **values: float) -> "Policy":
        """A copy that decides under other assumptions, without retraining. The promise doesn't carry over."""
        case = self.case.set(**values)
        changed = {name for name, was in self.case.figures.items() if case.figures[name].value != was.value}
        if changed & {*case.assumptions}:
            return replace(self, case=case, fitted=self.fitted.without_payoff_tuning(), _validation=None)
        if changed & {*list_volume_figures(case)} and any(c.share is None for _, c in stated_limits(case)):
            # A count or a budget now has to suffice for another number of rows.
            return replace(self, case=case, fitted=replace(self.fitted, prices=()), _validation=None)
        return replace(self, case=case, _validation=self.__dict__.get("validation", self._validation))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the policy as one file, which holds no code, and of its rows only a lead's latest outcomes."""
        save_load.check_model(self.fitted)
        save_load.check_policy_name(path)
        save_load.write_policy(path, self.case, self.name, self.fitted, self.probe_rows, self.validation)

    def to_dict(self) -> PayoffSummary:
        """The summary of its validation on unseen rows, led by the promise."""
        if self.validation is None:
            raise InputError(
                "This policy has no promise, as its assumptions were changed. Fit it again with them."
            )
        summary, promise = copy.deepcopy(self.validation.summary), self.validation.promise
        verdict = summary["verdict"]
        # The promise says whether there is a lead, but not whether it is worthwhile, or needs a model.
        is_said = classify_verdict(verdict) in ("shown", "unproven", "no-better", "level", "identical")
        is_said = is_said and not verdict.get("trial") and not find_single_action(summary, verdict["leader"])
        verdict["text"] = promise.text if is_said else f"{promise.text} {verdict['text']}"
        rule = describe_rule(self.case, self.fitted)
        return {**summary, "policy": self.name, "promise": promise.to_dict(), "saved_rule": rule}

    def __repr__(self) -> str:
        if self.validation is None:
            return f"The policy {self.name}, under changed assumptions."
        return super().__repr__()

    def _repr_html_(self) -> Any:
        return super()._repr_html_() if self.validation else None


def load(path: str | os.PathLike[str]) -> Policy:
    """A saved policy. No code in the file is run, and the policy must still decide its probe rows as it did.

    >>> data, case, _ = netgain.example("perishables")
    >>> netgain.fit(data, case, "constant").save("orders.policy")
    >>> netgain.load("orders.policy").name
    'constant'
    """
    refuse_broken_fork()
    return Policy(*save_load.read_policy(path))


def _warn(notes: tuple[Check, ...]) -> None:
    for note in notes:
        warnings.warn(note.message, stacklevel=3)
