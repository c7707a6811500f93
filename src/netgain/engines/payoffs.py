"""What each action earns, as expressions: in the event, and as far as it can be known when deciding."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import narwhals as nw
import numpy as np

from netgain.arrays import Floats
from netgain.case import messages
from netgain.case.formula import Formula
from netgain.case.rows import Rows
from netgain.engines.binding import BoundTable
from netgain.engines.folds import Folds
from netgain.engines.query import Query, pick, pick_number
from netgain.formatting import count
from netgain.learn.delayed_amounts import DelayedAmount, forecast_delayed_amounts

Cells = list[list[nw.Expr]]  # by action and then by outcome


class PayoffTotals(NamedTuple):
    cells: Floats  # actions by outcomes, over all rows
    by_action: Floats  # over the judged rows
    perfect: float


@dataclass(frozen=True)
class Payoffs:
    bound: BoundTable
    cells: Cells
    by_action: list[nw.Expr]  # each named action's value, as a column
    amounts: list[tuple[DelayedAmount, ...]]  # as each of `Folds.fit_indices` forecasts them

    @classmethod
    def bind(cls, bound: BoundTable, amounts: list[tuple[DelayedAmount, ...]]) -> "Payoffs":
        query, case = bound.query, bound.case
        formulas = list(dict.fromkeys(formula for row in case.cells for formula in row))
        values = query.add_columns([bound.evaluate(query, formula) for formula in formulas])
        columns = dict(zip(formulas, values, strict=True))
        by_action = query.add_columns([bound.action_value(query, a) for a in range(len(case.actions))])
        return cls(bound, [[columns[formula] for formula in row] for row in case.cells], by_action, amounts)

    def action_value(self, query: Query, action: nw.Expr) -> nw.Expr:
        return pick(action, self.by_action) if self.by_action else self.bound.action_value(query, action)

    def forecast_cells(self, query: Query, fit_index: nw.Expr | int) -> Cells:
        """The cells, averaged over the forecast of each amount that is known only later."""
        row = Rows(self.bound.case, 1, range(1), {}, np.zeros(1))
        forecasts = [forecast_delayed_amounts(row, own).delayed_forecasts for own in self.amounts]

        def cell(formula: Formula, outcome: int, otherwise: nw.Expr) -> nw.Expr:
            names = [name for name, own in forecasts[0] if own == outcome and name in formula.names]
            if not names:
                return otherwise
            draws = max(each[name, outcome].shape[1] for each in forecasts for name in names)

            def gain(draw: int) -> nw.Expr:
                by_fit = {n: [np.resize(each[n, outcome], draws)[draw] for each in forecasts] for n in names}
                amounts = {name: pick_number(fit_index, values) for name, values in by_fit.items()}
                return self.bound.evaluate(query, formula, **amounts)

            return query.add_column(reduce(add, map(gain, range(draws))) / draws)

        return [
            [cell(formula, outcome, own[outcome]) for outcome, formula in enumerate(row)]
            for row, own in zip(self.bound.case.cells, self.cells, strict=True)
        ]

    def total(self, folds: Folds) -> PayoffTotals:
        """The weighted totals for named actions, in one pass that also refuses an undefined formula."""
        case, query = self.bound.case, self.bound.query.copy()
        cells = [cell for row in self.forecast_cells(query, folds.count) for cell in row]
        formulas = [formula for row in case.cells for formula in row]
        gains = [*cells, *self.by_action, nw.max_horizontal(self.by_action)]
        faults = {f"fault {n}": is_undefined(cell) for n, cell in enumerate(cells)}
        faults["fault"] = is_undefined(*self.by_action)
        sums = {f"gain {n}": gain * self.bound.weight for n, gain in enumerate(gains)}
        found = query.aggregate({"judged": folds.fold >= 0}, sums | faults)
        for formula, fault in zip([*formulas, None], faults, strict=True):
            refuse_undefined(formula, int(found[fault].sum()))
        everywhere, judged = (part.select(list(sums)).to_numpy().sum(axis=0) for part in (found, found[-1:]))
        refuse_overflow(everywhere)
        by_cell = everywhere[: len(cells)].reshape(len(case.actions), -1)
        return PayoffTotals(by_cell, judged[len(cells) : -1], float(judged[-1]))


def is_undefined(*gains: nw.Expr) -> nw.Expr:
    return nw.any_horizontal((~gain.is_finite().fill_null(False) for gain in gains), ignore_nulls=False)


def refuse_undefined(formula: Formula | None, rows: int) -> None:
    if rows:
        raise messages.undefined(formula.text if formula else None, count(rows, "row"))


def refuse_overflow(sums: Sequence[float] | Floats) -> None:
    if not np.isfinite(sums).all():
        raise messages.too_large()
