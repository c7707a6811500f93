"""Amounts that are known only after the decision, and so have to be forecast before it."""

from dataclasses import dataclass, replace

import numpy as np

from netgain.arrays import Floats
from netgain.case.rows import Rows
from netgain.case.splits import Splitter
from netgain.inputs.binding import delayed_amounts, has_outcome
from netgain.learn.base import Model, TrainingData

SLICES = 7  # equal parts of a forecast's 49 values: enough for a formula with a cap or a deductible


@dataclass(frozen=True)
class DelayedAmount:
    column: str
    outcome: int
    model: Model


def fit_delayed_amounts(rows: Rows, data: TrainingData | None = None) -> tuple[DelayedAmount, ...]:
    """Fit a model of each amount on the rows that had its outcome. Without features, it is a constant."""
    if not rows.case.columns.known_later:
        return ()
    from netgain.learn.regression.models import LEARNERS

    learn = LEARNERS["auto" if data else "constant"]
    no_features = np.empty((rows.size, 0), np.float32)
    data = data or TrainingData(no_features, (), rows.outcome, 0, rows.weight, rows.splitter)
    data = replace(data, outcomes=0, gains=None, splitter=replace(data.splitter, strata=None))
    amounts = []
    for column, outcome in delayed_amounts(rows.case):
        seen = np.flatnonzero(has_outcome(rows, outcome) & (rows.weight > 0))
        own = replace(data, y=rows.columns[column])
        fit = learn(own.take(seen)) if len(seen) else LEARNERS["constant"](_nothing())
        amounts.append(DelayedAmount(column, outcome, fit.model))
    return tuple(amounts)


def forecast_delayed_amounts(rows: Rows, amounts: tuple[DelayedAmount, ...], x: Floats | None = None) -> Rows:
    """The rows, with a few equally likely values of each amount, predicted from the features `x`."""

    def values(model: Model) -> Floats:
        found = model.predict(np.empty((1, 0), np.float32) if x is None else x)
        slices = np.array_split(found, min(SLICES, found.shape[1]), axis=1)
        return np.broadcast_to(np.stack([s.mean(axis=1) for s in slices], axis=1), (rows.size, len(slices)))

    forecasts = {(amount.column, amount.outcome): values(amount.model) for amount in amounts}
    return replace(rows, delayed_forecasts=forecasts) if amounts else rows


def _nothing() -> TrainingData:
    """With no row to learn from, the amount is taken to be zero."""
    return TrainingData(np.empty((1, 0), np.float32), (), np.zeros(1), 0, np.ones(1), Splitter(1))
