"""What each action earns, as expressions: in the event, and as far as it can be known when deciding."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import narwhals as nw
import numpy as np

from netgain.arrays import Floats
from netgain.case import messages
from netgain.case.formula import Formula
from netgain.case.rows import Rows
from netgain.decide.baseline import baseline, stated_action
from netgain.engines.binding import BoundTable
from netgain.engines.folds import Folds
from netgain.engines.query import Query, float_literal, int_literal, pick, pick_number
from netgain.engines.sketches import Sketch
from netgain.formatting import count
from netgain.learn.delayed_amounts import DelayedAmount, fit_delayed_amounts, forecast_delayed_amounts

Cells = list[list[nw.Expr]]  # by action and then by outcome


@dataclass(frozen=True)
class Payoffs:
    bound: BoundTable
    cells: Cells
    by_action: list[nw.Expr]  # under the outcome that came about
    amounts: list[tuple[DelayedAmount, ...]]  # for each pupil

    @classmethod
    def bind(cls, bound: BoundTable, amounts: list[tuple[DelayedAmount, ...]]) -> "Payoffs":
        query, case = bound.query, bound.case
        formulas = list({id(formula): formula for row in case.cells for formula in row}.values())
        columns = dict(
            zip(map(id, formulas), query.add_columns([bound.value(query, f) for f in formulas]), strict=True)
        )
        cells = [[columns[id(formula)] for formula in row] for row in case.cells]
        by_action = query.add_columns(pick(bound.outcome, row) for row in cells)
        return cls(bound, cells, by_action, amounts)

    def earned(self, query: Query, action: nw.Expr | int) -> nw.Expr:
        """By an action's index, or a quantity, in a row of weight 1."""
        case = self.bound.case
        if case.quantity:
            assert isinstance(action, nw.Expr)
            return self.bound.value(query, case.formulas["quantity.gain"], **{case.quantity.name: action})
        return pick(action, self.by_action)

    def foreseen(self, query: Query, fit_index: nw.Expr | int) -> Cells:
        """With each amount that is known only later as this pupil estimates it."""
        row = Rows(self.bound.case, 1, range(1), {}, np.zeros(1))
        delayed_forecasts = [forecast_delayed_amounts(row, own).delayed_forecasts for own in self.amounts]

        def cell(formula: Formula, outcome: int, otherwise: nw.Expr) -> nw.Expr:
            names = [name for name, own in delayed_forecasts[0] if own == outcome and name in formula.names]
            if not names:
                return otherwise
            slices = max(each[name, outcome].shape[1] for each in delayed_forecasts for name in names)

            def given(name: str, n: int) -> nw.Expr:
                return pick_number(
                    fit_index, (np.resize(each[name, outcome], slices)[n] for each in delayed_forecasts)
                )

            gains = [
                self.bound.value(query, formula, **{m: given(m, n) for m in names}) for n in range(slices)
            ]
            return query.add_column(reduce(add, gains) / slices)

        return [
            [cell(formula, outcome, own[outcome]) for outcome, formula in enumerate(row)]
            for row, own in zip(self.bound.case.cells, self.cells, strict=True)
        ]


@dataclass(frozen=True)
class Limits:
    """The floor and the ceiling of every comparison, and the payoff's own totals."""

    baseline_name: str
    today: nw.Expr  # the baseline's action in each row
    perfect: float | None
    totals: Floats  # actions by outcomes
    likeness: Rows  # stand-ins, with the columns that formulas read

    @classmethod
    def of(cls, payoffs: Payoffs, folds: Folds, seen: Rows) -> "Limits":
        bound, case, likeness = (
            payoffs.bound,
            payoffs.bound.case,
            forecast_delayed_amounts(seen, payoffs.amounts[-1]),
        )
        column = case.baseline_column
        if case.quantity:
            name, (quantity, *_) = (column, [0]) if column else baseline(likeness)
            return cls(
                name,
                bound.actions[name] if column else float_literal(quantity),
                None,
                np.zeros((0, 0)),
                likeness,
            )

        query = bound.query.copy()
        cells = [cell for row in payoffs.foreseen(query, folds.count) for cell in row]
        places = [formula for row in case.cells for formula in row]
        gains = [*cells, *payoffs.by_action, nw.max_horizontal(payoffs.by_action)]
        gaps = {f"fault {n}": undefined(cell) for n, cell in enumerate(cells)}
        gaps["fault"] = nw.any_horizontal(map(undefined, payoffs.by_action), ignore_nulls=False)
        sums = {str(n): gain * bound.weight for n, gain in enumerate(gains)}
        found = query.aggregate({"judged": folds.fold >= 0}, sums | gaps)
        for formula, fault in zip([*places, None], gaps, strict=True):
            refuse_undefined(formula, int(found[fault].sum()))
        everywhere, judged = (part.select(list(sums)).to_numpy().sum(axis=0) for part in (found, found[-1:]))
        refuse_overflow(everywhere)

        action = stated_action(case)
        action = int(judged[len(cells) : -1].argmax()) if action is None else action
        today = bound.actions[column] if column else int_literal(action)
        totals = everywhere[: len(cells)].reshape(len(case.actions), -1)
        return cls(column or case.actions[action], today, float(judged[-1]), totals, likeness)


def amounts_of(seen: Sketch, folds: Folds) -> list[tuple[DelayedAmount, ...]]:
    """For each pupil. Saved quantities need none."""
    taught = (np.flatnonzero(folds.trains_on(seen.key("part"), fit_index)) for fit_index in folds.fit_indices)
    return [fit_delayed_amounts(seen.rows.take(own)) if seen.rows.case.gain else () for own in taught]


def undefined(gain: nw.Expr) -> nw.Expr:
    return ~gain.is_finite().fill_null(False)


def refuse_undefined(formula: Formula | None, rows: int) -> None:
    if rows:
        raise messages.undefined(formula.text if formula else None, count(rows, "row"))


def refuse_overflow(sums: Sequence[float] | Floats) -> None:
    if not np.isfinite(sums).all():
        raise messages.too_large()
