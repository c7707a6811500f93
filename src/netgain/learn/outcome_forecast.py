"""The cross-fitted forecast of the outcome that a doubly robust value starts from."""

from dataclasses import replace

import numpy as np
import polars as pl

from netgain.arrays import Floats
from netgain.case.rows import Rows
from netgain.learn.base import TrainingData
from netgain.learn.classification.linear import fit_logistic
from netgain.learn.effects.linear import fit_linear_effects
from netgain.learn.features import Features

FOLDS = 4
MOST_ROWS = 40_000  # to fit on. The forecast only narrows an interval, so a quick one will do


def cross_fit_outcomes(table: pl.DataFrame, rows: Rows, seed: int) -> Floats:
    """Rows by arms by outcomes, by a ridge regression on the columns of `table` that didn't see the row."""
    log, case = rows.log, rows.case
    assert log
    assert log.chances is not None
    features = Features.fit(table)
    x, levels = features.transform(table), features.levels
    if log.chances.shape[1] <= 2:  # then it doesn't depend on the draw, and sums up what the old policy knew
        x, levels = np.c_[x, log.chances[:, 0] > 0.5].astype(np.float32), (*levels, 0)
    splitter = replace(rows.splitter, time=None)
    y = rows.outcome.astype(np.intp) if case.outcome_names else rows.outcome
    weight = rows.relative_weight
    data = TrainingData(x, levels, y, len(case.outcome_names), weight, splitter, seed=seed)
    data = replace(data, arm=log.arm, propensities=log.chances) if case.has_effects else data
    teaches = np.zeros(rows.size, bool)
    teaches[rows.observed[0]] = True
    teaches &= weight > 0
    # Every row of a rare arm is kept, as there may be few.
    teaches &= np.random.default_rng(seed).random(rows.size) * log.propensity * teaches.sum() < MOST_ROWS
    arms, outcomes = len(case.actions) if case.has_effects else 1, len(case.cells[0])
    forecast = np.full((rows.size, arms, outcomes), 1 / outcomes)
    for train, test in splitter.folds(FOLDS, seed):
        if len(train := train[teaches[train]]):
            model = (fit_linear_effects if case.has_effects else fit_logistic)(data.take(train)).model
            forecast[test] = model.predict(x[test]).reshape(len(test), arms, outcomes)
    return forecast
