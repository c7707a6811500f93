"""A ledger whose every line is the sum of many rows that were decided alike."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats, Ints, PerRow
from netgain.case.case import Case
from netgain.case.payoff import stakes
from netgain.case.rows import Rows
from netgain.engines.expressions import Value
from netgain.engines.payoffs import is_undefined, refuse_overflow, refuse_undefined
from netgain.engines.query import Named
from netgain.engines.row_view import EngineView
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.ledger import Ledger


@dataclass(frozen=True)
class AggregatedLedger(Ledger):
    """A line's weight is the mean of its rows', and so are its outcome and actions where they are quantities."""

    sums: pl.DataFrame

    @classmethod
    def from_view(cls, view: EngineView, action: Value, keys: Named, seed: int) -> "AggregatedLedger":
        """A line for each action, outcome and value of `keys`, which include the bucket."""
        case, baseline = view.payoffs.bound.case, view.baseline
        weight: PerRow = view.weight
        baseline_gain = view.action_value(baseline)
        uplift = ((view.action_value(action) - baseline_gain) * weight).materialize()
        loss, win = ((each * weight).materialize() for each in stakes(view.cells, action, baseline))
        sums = {"weight": weight, "baseline_gain": baseline_gain * weight, "uplift": uplift}
        sums |= {"loss": loss, "win": win, "loss squared": loss * loss, "win squared": win * win}
        sums["fault"] = Value(view.query, is_undefined(uplift.expr))
        lines = by = {"outcome": view.outcome, "action": action, "baseline": baseline}
        if case.quantity:  # in these cells waste and shortage are linear, so means give their exact totals
            signs = [action > baseline, action < baseline, action > view.outcome, baseline > view.outcome]
            by = {f"sign {n}": sign for n, sign in enumerate([*signs, uplift > 0, weight > 0])}
            sums |= {name: value * np.where(weight > 0, weight, 1.0) for name, value in lines.items()}
        found = view.aggregate({**keys, **{n: v.expr for n, v in by.items()}}, sums, {"largest": uplift.expr})
        refuse_undefined(case.formulas.get("quantity.gain"), int(found["fault"].sum()))
        refuse_overflow([float(found[name].sum()) for name in sums])
        return cls.from_sums(found, case, seed)

    @classmethod
    def from_sums(cls, sums: pl.DataFrame, case: Case, seed: int) -> "AggregatedLedger":
        rows, weight, baseline_gain = (sums[name].to_numpy() for name in ("rows", "weight", "baseline_gain"))

        def mean(column: pl.Series) -> Array:
            return column.to_numpy() if case.actions else column.to_numpy() / np.where(weight, weight, rows)

        outcome, action, baseline = map(mean, sums.select("outcome", "action", "baseline"))
        lines = Rows(case, len(sums), range(len(sums)), {}, outcome, weight / rows)
        bucket = np.unique(sums["bucket"], return_inverse=True)[1]
        held_out = HeldOutRows(lines, (slice(0, len(sums)),), seed, bucket, rows.astype(float))
        return cls(held_out, action, baseline, baseline_gain + sums["uplift"].to_numpy(), baseline_gain, sums)

    @property
    def has_exact_actions(self) -> bool:
        return bool(self.held_out.case.actions)

    def take(self, lines: Ints) -> "AggregatedLedger":
        return self.from_sums(self.sums[lines], self.held_out.case, self.held_out.seed)

    def largest_uplifts(self) -> Floats:
        return self.sums["largest"].to_numpy()

    def stakes(self) -> tuple[float, float]:
        total = self.sums.select("loss", "win", "loss squared", "win squared").sum().row(0, named=True)
        return total["loss squared"] / (total["loss"] or 1), total["win squared"] / (total["win"] or 1)
