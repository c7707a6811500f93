"""A plan of priced sources as a source of scores, within the case's budget."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints
from netgain.case.rows import Rows
from netgain.decide.scores import WAITING
from netgain.files.options import Needs
from netgain.learn.score_sources import Prediction
from netgain.learn.sources.plan import SourcePlan


@dataclass(frozen=True)
class Consulter:
    plan: SourcePlan
    budget: float | None = None  # for a row of weight 1, on average

    @property
    def needs(self) -> Needs:
        return self.plan.needs

    @property
    def feature_names(self) -> Sequence[str]:
        return self.plan.feature_names

    def predict(self, table: pl.DataFrame, rows: Rows) -> Prediction:
        found = self.plan.consult(table, rows, self._find_limit(rows))
        return Prediction(found.probabilities, found.order, np.where(found.waiting, WAITING, found.wanted))

    def find_unusual(self, table: pl.DataFrame) -> list[str]:
        return self.plan.free.find_unusual(table)

    def _find_limit(self, rows: Rows) -> tuple[Ints, Floats] | None:
        """A batch has the whole budget for each of its periods. Rows that are judged have their share of it."""
        stated, together = rows.case.budget, np.zeros(rows.size, np.intp)
        if stated is None or self.budget is None or rows.scope == "runs":  # a log shows what was bought
            return None
        if rows.scope == "workload":
            return together, np.array([self.budget * rows.total_weight])
        period = rows.periods[stated.per] if stated.per else together
        return period, np.full(period.max() + 1, stated.amount)


def find_budget_per_row(rows: Rows) -> float | None:
    """From all of a table's rows. Without a workload, they are one run."""
    stated, workload = rows.case.budget, rows.case.workload
    if stated is None:
        return None
    if not stated.per:
        return stated.amount / (workload.rows_per_run.value if workload else rows.total_weight)
    if workload and stated.per in rows.periods_a_year:
        rows_a_year = workload.rows_per_run.value * workload.runs_per_year.value
        return stated.amount * rows.periods_a_year[stated.per] / rows_a_year
    return stated.amount * len(np.unique(rows.periods[stated.per])) / rows.total_weight
