"""Ledgers whose every line is the sum of many rows that were decided alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import narwhals as nw
import numpy as np
import polars as pl

from netgain.arrays import Array, Ints
from netgain.case.case import Case
from netgain.case.payoff import stakes
from netgain.case.rows import Rows
from netgain.engines.expressions import apply
from netgain.engines.folds import Folds
from netgain.engines.payoffs import Payoffs, refuse_overflow, refuse_undefined, undefined
from netgain.engines.query import Named, Query, float_literal
from netgain.evaluation.confidence_intervals import UpliftEstimates
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.ledger import Ledger, estimate_uplift

SUMS = ("rows", "weight", "floor", "uplift", "loss", "win", "loss squared", "win squared")


@dataclass(frozen=True)
class SummedTrial(HeldOutRows):
    """A line's `share` is its number of rows, and its weight their mean weight."""

    @cached_property
    def size(self) -> int:
        assert self.share is not None
        return round(float(self.share.sum()))


@dataclass(frozen=True)
class SummedLedger(Ledger):
    sums: pl.DataFrame

    @classmethod
    def from_sums(cls, sums: pl.DataFrame, case: Case, seed: int) -> "SummedLedger":
        def column(name: str) -> Array:
            return sums[name].to_numpy() if name in sums.columns else np.zeros(len(sums), int)

        rows, weight, floor = column("rows"), column("weight"), column("floor")
        outcome, action, today = (
            column(name) / np.where(weight, weight, rows) if case.quantity else column(name)
            for name in ("outcome", "action", "today")
        )
        lines = Rows(case, len(sums), range(len(sums)), {}, outcome, weight / rows)
        bucket = np.unique(column("bucket"), return_inverse=True)[1]
        held_out = SummedTrial(lines, (slice(0, len(sums)),), seed, bucket, share=rows.astype(float))
        return cls(held_out, action, today, floor + column("uplift"), floor, sums)

    def take(self, lines: Ints) -> "SummedLedger":
        return self.from_sums(self.sums[lines], self.held_out.case, self.held_out.seed)

    def stakes(self) -> tuple[float, float]:
        loss, win = (
            float(self.sums[f"{n} squared"].sum()) / (float(self.sums[n].sum()) or 1) for n in ("loss", "win")
        )
        return loss, win


def evidence_of(ledgers: Sequence[SummedLedger]) -> UpliftEstimates:
    """Each candidate has lines of its own, so they are first added up by the buckets that all of them share."""
    held_out = ledgers[0].held_out
    totals = (each.sums.group_by("bucket", maintain_order=True).agg(pl.col(SUMS).sum()) for each in ledgers)
    return estimate_uplift([SummedLedger.from_sums(sums, held_out.case, held_out.seed) for sums in totals])


@dataclass(frozen=True)
class Decided:
    """What one candidate does in each judged row."""

    payoffs: Payoffs
    folds: Folds
    query: Query
    action: nw.Expr
    today: nw.Expr
    seed: int

    def ledger(self) -> SummedLedger:
        """By bucket, action and outcome."""
        bound, action, today = self.payoffs.bound, self.action, self.today
        lines = {"outcome": bound.outcome, "action": action, "today": today}
        if not bound.case.quantity:
            return self.by(lines)
        # Within these cells, waste and shortage are linear, so mean quantities give their exact totals.
        signs = [action > today, action < today, action > bound.outcome, today > bound.outcome]
        by = {
            f"sign {n}": sign
            for n, sign in enumerate([*signs, self._measures["uplift"] > 0, bound.weight > 0])
        }
        weight = (
            nw.when(bound.weight > 0).then(bound.weight).otherwise(float_literal(1))
        )  # weightless rows count
        return self.by(by, {name: value * weight for name, value in lines.items()})

    def by(self, keys: Named, others: Named | None = None) -> SummedLedger:
        case, measures = self.payoffs.bound.case, self._measures
        sums = self.query.aggregate(
            {"bucket": self.folds.bucket, **keys},
            {**measures, **(others or {}), "fault": undefined(measures["uplift"])},
            highs={"largest": measures["uplift"]},
        )
        refuse_undefined(case.formulas.get("quantity.gain"), int(sums["fault"].sum()))
        refuse_overflow([float(sums[name].sum()) for name in SUMS])
        return SummedLedger.from_sums(sums, case, self.seed)

    @cached_property
    def _measures(self) -> Named:
        payoffs, query, weight = self.payoffs, self.query, self.payoffs.bound.weight
        gain, floor = query.add_columns([payoffs.earned(query, each) for each in (self.action, self.today)])
        cells = payoffs.foreseen(query, self.folds.fold)
        loss, win = query.add_columns(
            each * weight for each in apply(query, stakes, cells, self.action, self.today)
        )
        return {
            "weight": weight,
            "floor": floor * weight,
            "uplift": query.add_column((gain - floor) * weight),
            "loss": loss,
            "win": win,
            "loss squared": loss * loss,
            "win squared": win * win,
        }
