"""From what users pass to a checked table and its rows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from netgain.appraise.checks import Check
from netgain.appraise.screening import refuse_blank_giveaways
from netgain.case.case import Case
from netgain.case.labels import label
from netgain.case.rows import CALENDAR, Rows, bind, outcomes_in, predicts_number
from netgain.case.sections import Column
from netgain.engines.remote import Remote
from netgain.errors import InputError, find, listing, plain, suggest
from netgain.files.tables import Needs, Reading, column_names, read_table
from netgain.learn.decider import SavedScores

Data = Any  # a path, or a pandas, Polars or Arrow frame
CaseLike = Case | str | PathLike[str]


@dataclass(frozen=True)
class Input:
    """A table that is yet to be read, and the case to read it by."""

    data: Data
    case: Case
    reading: Reading
    names: list[str]

    @classmethod
    def of(cls, data: Data, case: CaseLike, reading: Reading | None) -> "Input":
        if not isinstance(case, Case | str | PathLike):
            raise InputError(f"Expected a Case or the path of a case file, and got {type(case).__name__}.")
        case = case if isinstance(case, Case) else Case.from_toml(case)
        reading = reading or Reading()
        source = cls(data, case, reading, column_names(data, reading))
        source.check_formula_names()
        if case.outcome_names or predicts_number(case):
            return source
        values = data.distinct(case.outcome).to_frame() if isinstance(data, Remote) else data
        outcome = read_table(values, Needs(labels=frozenset([case.outcome]), others=False), reading).frame
        return replace(source, case=case.with_outcomes(outcomes_in(outcome[case.outcome])))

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
        needs = case_needs(self.case, self.names, outcomes=True, roles=roles)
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
        table = read_table(self.data, needs, self.reading)
        refuse_blank_giveaways(table.frame, self.case)
        return (
            table.frame,
            bind(table.frame, self.case),
            [Check(note.code, note.message) for note in table.notes],
        )

    def scored_outcome(self, score_for: object, rows: Rows | None = None) -> int:
        """The outcome that a lone score speaks for. Given `rows`, the rarer one will do if none is named."""
        case = self.case
        if len(case.outcome_names) != 2:
            return 1
        if score_for is not None:
            by_name = {label(name): index for index, name in enumerate(case.outcome_names)}
            if (index := (case.outcome_index | by_name).get(label(score_for))) is None:
                raise InputError(
                    f"There is no outcome {score_for!r}. {suggest(str(score_for), case.outcome_names)}"
                )
            return index
        if "1" in case.outcome_index:
            return case.outcome_index["1"]
        if rows is None:
            raise InputError(
                "No outcome is written 1, true or yes, so say which one the score is for: "
                f"--score-for (score_for in Python) with one of {listing(case.outcome_names)}."
            )
        return int(np.bincount(rows.outcome, minlength=2).argmin())

    def score_columns(self, written: str) -> SavedScores:
        """One column, or a pattern: `p_{outcome}` for probabilities and `q{level}` for quantiles."""
        case = self.case
        if "{outcome}" in written and case.outcome_names:
            spellings = (
                [written.replace("{outcome}", s) for s in (n, *v)] for n, v in case.outcome_values.items()
            )
            return SavedScores(
                tuple(next((s for s in ways if find(s, self.names)), ways[0]) for ways in spellings)
            )
        if "{level}" in written and not case.outcome_names:
            return self._quantiles(written)
        if len(case.outcome_names) > 2:
            raise InputError(
                f"The case has {len(case.outcome_names)} outcomes, so one score is not enough. "
                'Name a column for each with a pattern, such as --score "p_{outcome}".'
            )
        if len(case.outcome_names) == 1:
            raise InputError(
                f"The case has only the outcome {case.outcome_names[0]!r}. Name both under `outcomes`."
            )
        return SavedScores((written,))

    def _quantiles(self, written: str) -> SavedScores:
        pattern = re.compile(r"(\d*\.?\d+)".join(map(re.escape, plain(written).split("{level}", 1))))
        found = {name: float(m.group(1)) for name in self.names if (m := pattern.fullmatch(plain(name)))}
        scale = 100 if any(level >= 1 for level in found.values()) else 1
        levels = sorted(level / scale for level in found.values())
        if not levels or not 0 < levels[0] <= levels[-1] < 1 or len(set(levels)) < len(levels):
            raise InputError(
                f"{written!r} must match one column for each level, such as {written.replace('{level}', '10')!r} "
                f"or {written.replace('{level}', '0.9')!r}. It matches {listing(found) or 'none'}."
            )
        return SavedScores(tuple(sorted(found, key=found.__getitem__)), tuple(levels))


def case_needs(case: Case, names: list[str], *, outcomes: bool, roles: bool = True) -> Needs:
    """The columns that the case reads. Before outcomes are known, only those that a decision uses."""
    columns, later = case.columns, () if outcomes else case.columns.known_later
    numbers = {name for name, kind in case.payoff_columns.items() if kind is float and name not in later}
    labels = {name for name, kind in case.payoff_columns.items() if kind is not float}
    pers = {limit.per for limits in case.capacity.values() for limit in limits if limit.per}
    calendar = {per for per in pers if per in CALENDAR and not find(per, names)}
    labels |= pers - calendar
    moments = {columns.time} if columns.time and ((outcomes and roles) or calendar) else set()
    if outcomes:
        (numbers if predicts_number(case) else labels).add(case.outcome)
    if columns.weight and (outcomes or find(columns.weight, names)):
        numbers.add(columns.weight)
    if columns.group and outcomes and roles:
        labels.add(columns.group)
    if isinstance(case.baseline, Column) and roles and (outcomes or find(case.baseline.column, names)):
        (numbers if case.quantity else labels).add(case.baseline.column)
    return Needs(frozenset(numbers), frozenset(moments), frozenset(labels - numbers - moments), others=False)


def several(given: str | Iterable[str] | None) -> list[str]:
    names = [given] if isinstance(given, str) else list(() if given is None else given)
    if not all(isinstance(name, str) for name in names):
        raise InputError("Give the names of columns. To value an array, add it to the table first.")
    return list(dict.fromkeys(names))
