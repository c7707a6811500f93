"""A case bound to a table in an engine: the checked expressions that every figure is summed from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import narwhals as nw
import numpy as np
import polars as pl

from netgain.appraise.words import count
from netgain.arrays import Floats
from netgain.case import faults
from netgain.case.case import Case
from netgain.case.formula import Formula
from netgain.case.rows import later_amounts
from netgain.engines import draws
from netgain.engines.arithmetic import expression, labelled
from netgain.engines.columns import Columns, refuse_blank
from netgain.engines.sheet import Sheet, number, pick_number, whole


@dataclass(frozen=True)
class Bound:
    case: Case
    columns: Columns
    numbers: Mapping[str, nw.Expr]
    texts: Mapping[str, nw.Expr]  # the labels that formulas compare
    actions: Mapping[str, nw.Expr]  # saved ones, and the baseline's: an action's index or a quantity
    outcome: nw.Expr  # an outcome's index or a quantity
    is_settled: nw.Expr  # false where the outcome is yet to arrive, and `outcome` is a stand-in
    draw: nw.Expr  # a pseudo-random number for each row
    group: nw.Expr | None  # and one for each group
    survey: pl.DataFrame  # a line for each stratum

    @property
    def sheet(self) -> Sheet:
        return self.columns.sheet

    @property
    def size(self) -> int:
        return int(self.survey["rows"].sum())

    @property
    def weight(self) -> nw.Expr:
        name = self.case.columns.weight
        return self.numbers[name] if name and name in self.numbers else number(1)

    @property
    def stratum(self) -> nw.Expr:
        return whole(0) if self.case.quantity else self.outcome

    def ends(self, name: str) -> Floats:
        return np.array([self.survey[f"low {name}"].min(), self.survey[f"high {name}"].max()], float)

    def value(self, sheet: Sheet, formula: Formula, **others: nw.Expr) -> nw.Expr:
        values: dict[str, nw.Expr | float] = {**self.numbers, **self.texts, **self.case.assumed, **others}
        return expression(sheet, formula, values, frozenset(self.texts))

    def thinned(self, most: int) -> tuple[Sheet, nw.Expr]:
        """About `most` rows of each outcome, and the weight at which they stand for all."""
        sizes = np.ones(max(1, len(self.case.outcome_names)))
        sizes[self.survey["stratum"]] = self.survey["rows"]
        factor = pick_number(self.stratum, np.maximum(sizes / most, 1))
        return self.sheet.where(self.draw * factor < draws.PRIME), self.weight * factor


def bind(
    columns: Columns,
    case: Case,
    numbers: Iterable[str],
    saved: Sequence[str],
    seed: int,
    *,
    pending: bool = False,
) -> Bound:
    """Convert and survey the columns. `refuse_gaps` must pass before any figure is trusted."""
    sheet, roles = columns.sheet, case.columns
    texts = {
        name: labelled(sheet, columns.raw(name))
        for name, kind in case.payoff_columns.items()
        if kind is str or (kind is object and not columns.is_number(name))
    }
    values = {
        name: columns.numbers(name) if name in columns.stored else nw.lit(None, nw.Float64)
        for name in sorted({*numbers, *case.payoff_columns} - {*texts})
    }
    is_settled = nw.lit(True)
    decided = sorted({*saved, *([case.baseline_column] if case.baseline_column else [])})
    if case.quantity:
        outcome, actions = values[case.outcome], {name: values[name] for name in decided}
    else:
        outcome = whole(-1)
        if case.outcome in columns.stored:
            outcome = columns.encoded(case.outcome, case.outcome_choices, may_be_blank=pending)
        if pending:
            is_settled, outcome = sheet.let_each([outcome >= 0, outcome.clip(lower_bound=0)])
        actions = {name: columns.encoded(name, case.action_choices) for name in decided}

    words = [word for value in values.values() for word in draws.of_number(value)]
    words += [word for text in texts.values() for word in draws.of_text(sheet, text)]
    words += [] if case.quantity else [outcome, *actions.values()]
    group, is_ungrouped = (
        group_words(columns, roles.group) if roles.group and roles.group in columns.stored else ([], None)
    )
    words += group
    by_group = draws.drawn(sheet, group, seed) if group else None
    draw = draws.drawn(sheet, words, seed)
    bound = Bound(case, columns, values, texts, actions, outcome, is_settled, draw, by_group, pl.DataFrame())

    gaps = {f"blank {name}": value.is_null() for name, value in values.items()}
    gaps |= {f"blank {n}": values[n].is_null() & is_settled for n in roles.known_later if n in values}
    gaps |= {} if is_ungrouped is None else {"ungrouped": is_ungrouped}
    slots = sheet.tally(
        {"stratum": bound.stratum, "slot": draw % draws.SLOTS},
        gaps | {"negative": bound.weight < 0},
        {f"low {name}": value for name, value in values.items()},
        {f"high {name}": value for name, value in values.items()},
    )
    if slots.is_empty():
        raise faults.no_rows()
    if any(draws.is_lumpy(part["rows"].to_numpy()) for part in slots.partition_by("stratum")):
        # Rows that are alike would share a fold and a bucket, which would skew rules and widen ranges.
        copy = sheet.natively(partial(sheet.engine.numbered, order=list(columns.stored.values())), draw)
        bound = replace(bound, draw=draws.drawn(sheet, [draw, *draws.of_whole(copy)], seed))
    lows, highs = pl.selectors.starts_with("low "), pl.selectors.starts_with("high ")
    survey = slots.drop("slot").group_by("stratum").agg(lows.min(), highs.max(), (~lows & ~highs).sum())
    return replace(bound, survey=survey.sort("stratum"))


def refuse_gaps(bound: Bound) -> None:
    case, survey = bound.case, bound.survey
    for name in bound.numbers:
        needed = survey
        if name in case.columns.known_later:
            outcomes = [outcome for column, outcome in later_amounts(case) if column == name]
            needed = survey.filter(pl.col("stratum").is_in(outcomes))
        refuse_blank(name, int(needed[f"blank {name}"].sum()), "blank or infinite")
    if case.columns.group and bound.group is not None:
        refuse_blank(case.columns.group, int(survey["ungrouped"].sum()))
    if (weight := case.columns.weight) and weight in bound.numbers:
        if negative := int(survey["negative"].sum()):
            raise faults.negative_weight(weight, count(negative, "row"))
        if not bound.ends(weight).any():
            raise faults.no_weight(weight)


def group_words(columns: Columns, name: str) -> tuple[list[nw.Expr], nw.Expr]:
    """The words that a group's number is drawn from, and whether it is blank."""
    kind = columns.types[name]
    if kind.is_integer() and kind not in (nw.UInt64, nw.Int128, nw.UInt128):
        return draws.of_whole(columns.raw(name).fill_null(0)), columns.raw(name).is_null()
    if kind.is_float() or columns.is_moment(name):
        value = columns.numbers(name)
        return draws.of_number(value), value.is_null()
    text = columns.sheet.let(
        columns.raw(name).cast(nw.String).fill_null("").str.strip_chars().str.to_lowercase()
    )
    return draws.of_text(columns.sheet, text), text == ""
