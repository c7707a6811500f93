"""From what users pass to a checked table and its rows."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import polars as pl

from netgain.case.case import Case
from netgain.case.columns import to_time
from netgain.case.history import read_as_decided
from netgain.case.rows import Rows
from netgain.decide.problems import problem_of
from netgain.engines.lazy_table import LazyTable
from netgain.errors import Check, InputError, find, plain, suggest
from netgain.evaluation.history_signs import check_history_signs, list_suspects
from netgain.evaluation.leakage import refuse_blank_giveaways
from netgain.evaluation.mistakes import check_quoted_text
from netgain.evaluation.sold_out import check_sold_out, refuse_sales_above_stock
from netgain.files.dates import is_date
from netgain.files.options import Source
from netgain.files.readers import Needs, Reading, read_table
from netgain.files.sources import open_source
from netgain.inputs.binding import bind, list_outcomes
from netgain.inputs.population import weigh_to_population
from netgain.inputs.required_columns import required_columns

Data = Any  # a path, or a pandas, Polars or Arrow frame
CaseLike = Case | str | PathLike[str]


@dataclass(frozen=True)
class Input:
    """A table that is yet to be read, and the case to read it by."""

    table: Source
    case: Case
    reading: Reading

    @classmethod
    def open(cls, data: Data, case: CaseLike, reading: Reading | None) -> "Input":
        case, reading = load_case(case), reading or Reading()
        table = open_source(data, reading)
        source = cls(table, case := read_as_decided(case, table.names), reading)
        source.check_formula_names()
        if case.outcome_names or problem_of(case).task == "regression":
            return source
        values: Any = table
        if isinstance(table, LazyTable):
            from netgain.engines.columns import EngineColumns

            distinct = EngineColumns.select(table, [case.outcome]).distinct(case.outcome)
            values = {case.outcome: distinct["value"]}
        outcome = read_table(values, Needs(labels=frozenset([case.outcome]), others=False), reading).frame
        names = list_outcomes(outcome[case.outcome])
        return replace(source, case=case.changed(outcomes={name: name for name in names}))

    @property
    def names(self) -> list[str]:
        return self.table.names

    def check_formula_names(self) -> None:
        case = self.case
        for place, formula in case.all_formulas.items():
            for name in sorted(formula.names):
                if name in case.assumptions and name in self.names:
                    raise InputError(
                        f"`{place}` uses {name!r}, which is both an assumption and a column. Rename the assumption."
                    )
                is_absent = len(self.names) > 1 and plain(name) not in map(plain, self.names)
                if name in case.payoff_columns and is_absent:
                    raise InputError(
                        f"`{place}` uses {name!r}, but the table has no column {name!r} and the case no such "
                        f"assumption. {suggest(name, [*self.names, *case.assumptions])}"
                    )

    def needs(self, *, scores: Iterable[str] = (), actions: Iterable[str] = (), roles: bool = True) -> Needs:
        """The case's columns, with these columns of scores and of actions."""
        needs = required_columns(self.case, self.names, outcomes=True, roles=roles, actions=actions)
        return replace(needs, numbers=needs.numbers | {*scores})

    def load(
        self,
        *,
        scores: Iterable[str] = (),
        actions: Iterable[str] = (),
        roles: bool = True,
        features: bool = False,
    ) -> tuple[pl.DataFrame, Rows, tuple[Check, ...]]:
        """The table of those columns and, if asked, the features; its rows; and notes on how it was read."""
        needs, columns = self.needs(scores=scores, actions=actions, roles=roles), self.case.columns
        if not roles:
            self.require_plain_table()
        if features:  # a trusted column is listed as one that must be present just to report its absence
            absent = (name for name in columns.trusted if not find(name, self.names))
            present = frozenset([*columns.ignore, *columns.known_later, *absent])
            needs = replace(needs, present=present, others=True)
        table = read_table(self.table, needs, self.reading)
        try:
            rows = bind(table.frame, self.case)
        except InputError:
            if not table.frame[self.case.outcome].has_nulls():
                refuse_blank_giveaways(table.frame.fill_nan(None), self.case)
            raise
        if roles and (time := columns.time) and time in table.offsets:  # clocks go back, and UTC doesn't
            rows = replace(rows, time=to_time(table.frame[time] - table.offsets[time]))
        list(check_quoted_text(rows, is_whole_table=False))
        refuse_sales_above_stock(rows)
        notes = (*table.notes, *check_sold_out(table.frame, rows))
        return table.frame, weigh_to_population(rows), notes

    def read_optional(self, names: list[str]) -> pl.DataFrame:
        """Columns that the case doesn't need, so that a fault in them can't stop the run."""
        if names:
            with suppress(InputError):
                return read_table(
                    self.table, Needs(labels=frozenset(names), others=False), self.reading
                ).frame
        return pl.DataFrame()

    def check_history(
        self, table: pl.DataFrame, rows: Rows, actions: Collection[str] = ()
    ) -> tuple[Check, ...]:
        """For signs of a history, in the loaded `table` and in any other column that is named like an action."""
        unread = self.read_optional(
            [name for name in list_suspects(self.case, self.names) if not find(name, table.columns)]
        )
        return check_history_signs(table.hstack(unread.get_columns()), rows, actions)

    def require_plain_table(self) -> None:
        """For the jobs that take each row's outcome as it stands, and its columns as free."""
        if self.case.sources:
            raise InputError("A case with [sources] can only be valued by evaluate, compare or fit. Use one.")
        if self.case.history_column:
            raise InputError(
                "A table with a [history] can only be valued by evaluate, compare or fit. Use one."
            )

    def read_segments(self, table: pl.DataFrame, by: str | None) -> pl.Series | None:
        """The column `by`, from the loaded `table` if it is there."""
        if by is None:
            return None
        problem_of(self.case).require_payoff("A breakdown of the uplift (--by)")
        if name := find(by, table.columns):
            return table[name]
        labels = read_table(self.table, Needs(labels=frozenset([by]), others=False), self.reading).frame[by]
        first = labels.drop_nulls().first()
        if not (isinstance(first, str) and ":" in first and is_date(first)):
            return labels
        needs = Needs(lenient_timestamps=frozenset([by]), others=False)  # times of day go by their dates
        return read_table(self.table, needs, self.reading).frame[by]


def load_case(case: CaseLike) -> Case:
    if not isinstance(case, Case | str | PathLike):
        raise InputError(
            f"Expected a Case or the path of a case file, and got {type(case).__name__}. "
            "The table comes first, and then the case."
        )
    return case if isinstance(case, Case) else Case.from_toml(case)


def as_names(given: str | Iterable[str] | None) -> list[str]:
    names = [given] if isinstance(given, str) else list(() if given is None else given)
    if not all(isinstance(name, str) for name in names):
        raise InputError("Give the names of columns. To value an array, add it to the table first.")
    return list(dict.fromkeys(names))
