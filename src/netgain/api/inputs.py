"""From what users pass to a checked table and its rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import polars as pl

from netgain.case.binding import CALENDAR, bind, list_outcomes
from netgain.case.case import Case
from netgain.case.rows import Rows, has_numeric_outcome
from netgain.engines.lazy_table import LazyTable
from netgain.errors import Check, InputError, find, plain, suggest
from netgain.evaluation.leakage import refuse_blank_giveaways
from netgain.files.options import Source
from netgain.files.readers import Needs, Reading, read_table
from netgain.files.sources import open_source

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
        source = cls(table := open_source(data, reading), case, reading)
        source.check_formula_names()
        if case.outcome_names or has_numeric_outcome(case):
            return source
        values = table.distinct(case.outcome).to_frame() if isinstance(table, LazyTable) else table
        outcome = read_table(values, Needs(labels=frozenset([case.outcome]), others=False), reading).frame
        return replace(
            source, case=case.changed(outcomes={name: name for name in list_outcomes(outcome[case.outcome])})
        )

    @property
    def names(self) -> list[str]:
        return self.table.names

    def check_formula_names(self) -> None:
        case = self.case
        for place, formula in case.formulas.items():
            for name in sorted(formula.names):
                if name in case.assumptions and name in self.names:
                    raise InputError(
                        f"`{place}` uses {name!r}, which is both an assumption and a column. Rename the assumption."
                    )
                if (
                    name in case.payoff_columns
                    and len(self.names) > 1
                    and plain(name) not in map(plain, self.names)
                ):
                    raise InputError(
                        f"`{place}` uses {name!r}, but the table has no column {name!r} and the case no such "
                        f"assumption. {suggest(name, [*self.names, *case.assumptions])}"
                    )

    def load(
        self,
        *,
        numbers: Iterable[str] = (),
        labels: Iterable[str] = (),
        features: bool = False,
        roles: bool = True,
    ) -> tuple[pl.DataFrame, Rows, list[Check]]:
        """The named columns, those of the case and, if asked, the features."""
        needs = required_columns(self.case, self.names, outcomes=True, roles=roles)
        present = {*self.case.columns.ignore, *self.case.columns.known_later}
        # Columns that need only be present are not read, so a trusted one is listed just to report its absence.
        present |= {name for name in self.case.columns.trusted if not find(name, self.names)}
        needs = replace(
            needs,
            numbers=needs.numbers | {*numbers},
            labels=needs.labels | {*labels},
            present=frozenset(present if features else ()),
            others=features,
        )
        table = read_table(self.table, needs, self.reading)
        try:
            rows = bind(table.frame, self.case)
        except InputError:
            refuse_blank_giveaways(table.frame.fill_nan(None), self.case)
            raise
        return table.frame, rows, list(table.notes)


def load_case(case: CaseLike) -> Case:
    if not isinstance(case, Case | str | PathLike):
        raise InputError(
            f"Expected a Case or the path of a case file, and got {type(case).__name__}. "
            "The table comes first, and then the case."
        )
    return case if isinstance(case, Case) else Case.from_toml(case)


def required_columns(case: Case, names: list[str], *, outcomes: bool, roles: bool = True) -> Needs:
    """The columns that the case reads. Before outcomes are known, only those that a decision uses."""
    columns, later = case.columns, () if outcomes else case.columns.known_later
    numbers = {name for name, kind in case.payoff_columns.items() if kind is float and name not in later}
    labels = {name for name, kind in case.payoff_columns.items() if kind is not float}
    pers = {limit.per for limits in case.capacity.values() for limit in limits if limit.per}
    calendar = {per for per in pers if per in CALENDAR and not find(per, names)}
    labels |= pers - calendar
    timestamps = {columns.time} if columns.time and ((outcomes and roles) or calendar) else set()
    if outcomes:
        (numbers if has_numeric_outcome(case) else labels).add(case.outcome)
    if columns.weight and (outcomes or find(columns.weight, names)):
        numbers.add(columns.weight)
    if columns.group and outcomes and roles:
        labels.add(columns.group)
    if (today := case.baseline_column) and roles and (outcomes or find(today, names)):
        (numbers if case.quantity else labels).add(today)
    return Needs(
        frozenset(numbers), frozenset(timestamps), frozenset(labels - numbers - timestamps), others=False
    )


def as_names(given: str | Iterable[str] | None) -> list[str]:
    names = [given] if isinstance(given, str) else list(() if given is None else given)
    if not all(isinstance(name, str) for name in names):
        raise InputError("Give the names of columns. To value an array, add it to the table first.")
    return list(dict.fromkeys(names))
