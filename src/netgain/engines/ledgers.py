"""Ledgers whose every line is the sum of many rows that were decided alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import narwhals as nw
import numpy as np
import polars as pl

from netgain.appraise.evidence import Evidence
from netgain.appraise.ledger import Ledger, evidence
from netgain.appraise.trial import Trial
from netgain.arrays import Array, Ints
from netgain.case.case import Case
from netgain.case.payoff import stakes
from netgain.case.rows import Rows
from netgain.engines.folds import Folds
from netgain.engines.payoffs import Payoffs, refuse_overflow, refuse_undefined, undefined
from netgain.engines.sheet import Named, Sheet, number
from netgain.engines.values import on

SUMS = ("rows", "weight", "floor", "uplift", "loss", "win", "loss squared", "win squared")


@dataclass(frozen=True)
class SummedTrial(Trial):
    """A line's `share` is its number of rows, and its weight their mean weight."""

    @cached_property
    def size(self) -> int:
        assert self.share is not None
        return round(float(self.share.sum()))


@dataclass(frozen=True)
class SummedLedger(Ledger):
    sums: pl.DataFrame

    @classmethod
    def of(cls, sums: pl.DataFrame, case: Case, seed: int) -> "SummedLedger":
        def column(name: str) -> Array:
            return sums[name].to_numpy() if name in sums.columns else np.zeros(len(sums), int)

        rows, weight, floor = column("rows"), column("weight"), column("floor")
        outcome, action, today = (
            column(name) / np.where(weight, weight, rows) if case.quantity else column(name)
            for name in ("outcome", "action", "today")
        )
        lines = Rows(case, len(sums), range(len(sums)), {}, outcome, weight / rows)
        bucket = np.unique(column("bucket"), return_inverse=True)[1]
        trial = SummedTrial(lines, (slice(0, len(sums)),), seed, bucket, share=rows.astype(float))
        return cls(trial, action, today, floor + column("uplift"), floor, sums)

    def take(self, lines: Ints) -> "SummedLedger":
        return self.of(self.sums[lines], self.trial.case, self.trial.seed)

    def stakes(self) -> tuple[float, float]:
        loss, win = (
            float(self.sums[f"{n} squared"].sum()) / (float(self.sums[n].sum()) or 1) for n in ("loss", "win")
        )
        return loss, win


def evidence_of(ledgers: Sequence[SummedLedger]) -> Evidence:
    """Each candidate has lines of its own, so they are first added up by the buckets that all of them share."""
    trial = ledgers[0].trial
    totals = (each.sums.group_by("bucket", maintain_order=True).agg(pl.col(SUMS).sum()) for each in ledgers)
    return evidence([SummedLedger.of(sums, trial.case, trial.seed) for sums in totals])


@dataclass(frozen=True)
class Decided:
    """What one candidate does in each judged row."""

    payoffs: Payoffs
    folds: Folds
    sheet: Sheet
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
        weight = nw.when(bound.weight > 0).then(bound.weight).otherwise(number(1))  # weightless rows count
        return self.by(by, {name: value * weight for name, value in lines.items()})

    def by(self, keys: Named, others: Named | None = None) -> SummedLedger:
        case, measures = self.payoffs.bound.case, self._measures
        sums = self.sheet.tally(
            {"bucket": self.folds.bucket, **keys},
            {**measures, **(others or {}), "fault": undefined(measures["uplift"])},
            highs={"largest": measures["uplift"]},
        )
        refuse_undefined(case.formulas.get("quantity.gain"), int(sums["fault"].sum()))
        refuse_overflow([float(sums[name].sum()) for name in SUMS])
        return SummedLedger.of(sums, case, self.seed)

    @cached_property
    def _measures(self) -> Named:
        payoffs, sheet, weight = self.payoffs, self.sheet, self.payoffs.bound.weight
        gain, floor = sheet.let_each([payoffs.earned(sheet, each) for each in (self.action, self.today)])
        cells = payoffs.foreseen(sheet, self.folds.fold)
        loss, win = sheet.let_each(
            each * weight for each in on(sheet, stakes, cells, self.action, self.today)
        )
        return {
            "weight": weight,
            "floor": floor * weight,
            "uplift": sheet.let((gain - floor) * weight),
            "loss": loss,
            "win": win,
            "loss squared": loss * loss,
            "win squared": win * win,
        }
