"""A case bound to a table in an engine: the checked expressions that every figure is summed from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np
import polars as pl

from netgain.arrays import Floats, PerRow
from netgain.case import messages
from netgain.case.case import Case
from netgain.case.formula import Formula, parse
from netgain.decide.problems import problem_of
from netgain.engines import hashing
from netgain.engines.columns import EngineColumns, refuse_blank
from netgain.engines.expressions import as_expr, to_formula_values, to_labels
from netgain.engines.query import Query, float_literal, int_literal, pick_number
from netgain.formatting import count
from netgain.inputs.binding import delayed_amounts
from netgain.inputs.population import find_outcome_weights


@dataclass(frozen=True)
class BoundTable:
    case: Case
    columns: EngineColumns
    numbers: Mapping[str, nw.Expr]
    texts: Mapping[str, nw.Expr]  # the labels that formulas compare
    actions: Mapping[str, nw.Expr]  # saved ones, and the baseline's: an action's index or a quantity
    outcome: nw.Expr  # an outcome's index or a quantity
    is_settled: nw.Expr  # false where the outcome is yet to arrive, and `outcome` is a placeholder
    row_hash: nw.Expr  # a pseudo-random number from each row's values
    group: nw.Expr | None  # and one for each group
    survey: pl.DataFrame  # a line for each stratum
    has_alike_rows: bool = False  # many rows share their `row_hash` with others
    outcome_weights: Floats | None = None  # from `population`

    @property
    def query(self) -> Query:
        return self.columns.query

    @property
    def size(self) -> int:
        return int(self.survey["rows"].sum())

    @property
    def weight(self) -> nw.Expr:
        name = self.case.columns.weight
        weight = self.numbers[name] if name and name in self.numbers else float_literal(1)
        return (
            weight
            if self.outcome_weights is None
            else weight * pick_number(self.outcome, self.outcome_weights)
        )

    @property
    def stratum(self) -> nw.Expr:
        return self.outcome if self.case.outcome_names else int_literal(0)

    def sum_by_outcome(self, name: str) -> Floats:
        """The rows, or their weight."""
        return np.bincount(self.survey["stratum"], self.survey[name], len(self.case.outcome_names)).astype(
            float
        )

    def weigh_to_population(self) -> "BoundTable":
        if not self.case.population:
            return self
        return replace(self, outcome_weights=find_outcome_weights(self.case, self.sum_by_outcome("weight")))

    @property
    def baseline(self) -> nw.Expr | None:
        """Today's action, where a column or a rule gives it."""
        if (rule := self.case.baseline_rule) is None:
            return self.actions[self.case.baseline_column] if self.case.baseline_column else None
        action, otherwise = map(
            float_literal if self.case.quantity else int_literal,
            problem_of(self.case).encode_rule_actions(rule),
        )
        return nw.when(self.evaluate(self.query, parse(rule.when)) != 0).then(action).otherwise(otherwise)

    def bounds(self, name: str) -> Floats:
        return np.array([self.survey[f"low {name}"].min(), self.survey[f"high {name}"].max()], float)

    def formula_values(self, query: Query, **others: nw.Expr) -> dict[str, PerRow]:
        values = {**self.numbers, **self.texts, **self.case.assumed, **others}
        return to_formula_values(query, values, self.texts)

    def evaluate(self, query: Query, formula: Formula, **others: nw.Expr) -> nw.Expr:
        return as_expr(formula(self.formula_values(query, **others)))

    def action_value(self, query: Query, action: nw.Expr | int) -> nw.Expr:
        given = to_formula_values(query, {"action": action, "outcome": self.outcome})
        taken = action if isinstance(action, int) else given["action"]
        values = self.formula_values(query)
        return as_expr(problem_of(self.case).action_value(taken, given["outcome"], values))

    def subsample(self, most: int) -> tuple[Query, nw.Expr]:
        """About `most` rows of each outcome, and the weight at which they stand for all."""
        factor = pick_number(self.stratum, np.maximum(self.sum_by_outcome("rows") / most, 1))
        return self.query.filter(self.row_hash * factor < hashing.PRIME), self.weight * factor


def bind(
    columns: EngineColumns,
    case: Case,
    numbers: Iterable[str],
    saved: Sequence[str],
    seed: int,
    *,
    pending: bool = False,
) -> BoundTable:
    """Convert and survey the columns. `refuse_gaps` must pass before any figure is trusted."""
    query, roles = columns.query, case.columns
    read = case.payoff_columns | case.baseline_rule_columns
    texts = {
        name: to_labels(query, columns.raw(name))
        for name, kind in read.items()
        if kind is str or (kind is object and not columns.is_number(name))
    }
    values = {
        name: columns.numbers(name) if name in columns.stored else nw.lit(None, nw.Float64)
        for name in sorted({*numbers, *read} - {*texts})
    }
    is_settled = nw.lit(True)
    decided = sorted({*saved, *([case.baseline_column] if case.baseline_column else [])})
    if case.quantity:
        outcome, actions = values[case.outcome], {name: values[name] for name in decided}
        codes = []
    else:
        outcome = int_literal(-1)
        if case.outcome in columns.stored:
            on_blank = None if pending else messages.blank_outcome if case.gain else messages.blank
            outcome = columns.encode(case.outcome, case.outcome_choices, on_blank)
        if pending:
            is_settled, outcome = query.add_columns([outcome >= 0, outcome.clip(lower_bound=0)])
        actions = {name: columns.encode(name, case.action_choices) for name in decided}
        codes = [outcome, *actions.values()]

    words = [word for value in values.values() for word in hashing.float_words(value)]
    words += [word for text in texts.values() for word in hashing.text_words(query, text)]
    words += codes
    group, is_ungrouped = list[nw.Expr](), None
    if roles.group and roles.group in columns.stored:
        group, is_ungrouped = group_words(columns, roles.group)
    words += group
    by_group = hashing.hash_words(query, group, seed) if group else None
    row_hash = hashing.hash_words(query, words, seed)
    bound = BoundTable(
        case, columns, values, texts, actions, outcome, is_settled, row_hash, by_group, pl.DataFrame()
    )

    gaps = {f"blank {name}": value.is_null() for name, value in values.items()}
    gaps |= {f"blank {n}": values[n].is_null() & is_settled for n in roles.known_later if n in values}
    gaps |= {} if is_ungrouped is None else {"ungrouped": is_ungrouped}
    slots = query.aggregate(
        {"stratum": bound.stratum, "slot": row_hash % hashing.SLOTS},
        gaps | {"negative": bound.weight < 0} | ({"weight": bound.weight} if case.population else {}),
        {f"low {name}": value for name, value in values.items()},
        {f"high {name}": value for name, value in values.items()},
    )
    if slots.is_empty():
        raise messages.no_rows()
    has_alike_rows = any(
        hashing.is_overdispersed(part["rows"].to_numpy()) for part in slots.partition_by("stratum")
    )
    lows, highs = pl.selectors.starts_with("low "), pl.selectors.starts_with("high ")
    survey = slots.drop("slot").group_by("stratum").agg(lows.min(), highs.max(), (~lows & ~highs).sum())
    return replace(bound, survey=survey.sort("stratum"), has_alike_rows=has_alike_rows)


def refuse_gaps(bound: BoundTable) -> None:
    case, survey = bound.case, bound.survey
    for name in bound.numbers:
        needed = survey
        if name in case.columns.known_later:
            outcomes = [outcome for column, outcome in delayed_amounts(case) if column == name]
            needed = survey.filter(pl.col("stratum").is_in(outcomes))
        refuse_blank(name, int(needed[f"blank {name}"].sum()), "blank or infinite")
    if case.columns.group and bound.group is not None:
        refuse_blank(case.columns.group, int(survey["ungrouped"].sum()))
    if (weight := case.columns.weight) and weight in bound.numbers:
        if negative := int(survey["negative"].sum()):
            raise messages.negative_weight(weight, count(negative, "row"))
        if not bound.bounds(weight).any():
            raise messages.no_weight(weight)


def group_words(columns: EngineColumns, name: str) -> tuple[list[nw.Expr], nw.Expr]:
    """The words that a group's hash is made from, and whether it is blank."""
    kind = columns.types[name]
    if kind.is_integer() and kind not in (nw.UInt64, nw.Int128, nw.UInt128):
        return hashing.integer_words(columns.raw(name).fill_null(0)), columns.raw(name).is_null()
    if kind.is_float() or columns.is_timestamp(name):
        value = columns.numbers(name)
        return hashing.float_words(value), value.is_null()
    text = columns.raw(name).cast(nw.String).fill_null("")
    text = columns.query.add_column(text.str.strip_chars().str.to_lowercase())
    return hashing.text_words(columns.query, text), text == ""
