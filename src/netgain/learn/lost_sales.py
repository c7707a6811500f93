"""The demand behind the sales of sold-out rows, by censored regression.

The square root of demand is taken as logistic around a mean, with a scale that grows with the series' level. Each
row says that it lay in some interval, which for a sold-out row has no upper end. The mean is a ridge regression
with boosted trees on top, both fitted to that likelihood (a Tobit model), and cross-fitted.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints
from netgain.case.case import Case
from netgain.case.rows import Rows
from netgain.case.splits import Splitter
from netgain.errors import InputError
from netgain.inputs.recent_sales import LEVEL, RecentSales
from netgain.learn.base import TrainingData
from netgain.learn.features import DenseEncoder, Features
from netgain.learn.lightgbm_trees import Trees
from netgain.learn.regression.seasons import drop_unproven_seasons

DRAWS = 8  # equally likely values of each row's demand
FOLDS = 3
MOST_ROWS = 30_000  # for one fit
FEWEST_SEEN = 10  # rows with stock left over
NEWTON_STEPS = 6
RIDGE = 400  # the precision of each slope, for a standardised feature, in units of the root of the level
ROUNDS = 50
MOST_SCALES = 3  # by which the mean may lie above the stock; a row then sells out 19 times in 20
FARTHEST = 1e-3  # no value lies further out in the tail than this share


@dataclass(frozen=True)
class _Intervals:
    """Where the root of each row's demand lay, in units of the root of its level."""

    low: Floats
    high: Floats
    size: Floats  # the root of the level
    weight: Floats

    def take(self, rows: Ints) -> "_Intervals":
        return _Intervals(self.low[rows], self.high[rows], self.size[rows], self.weight[rows])

    def differentiate(self, mean: Floats, scale: Floats) -> tuple[Floats, Floats]:
        """The gradient of the negative log likelihood in the mean, and its curvature, kept away from zero."""
        below, above = _expit((self.low - mean) / scale), _expit((self.high - mean) / scale)
        curvature = np.maximum(below * (1 - below) + above * (1 - above), 0.25 * np.abs(1 - below - above))
        return self.weight * (1 - below - above) / scale, self.weight * (curvature + 1e-6) / scale**2

    def fit_scale(self, mean: Floats) -> Floats:
        """Two terms, by maximum likelihood: the noise of counting, and noise in proportion to the level."""
        from scipy.optimize import minimize

        every = slice(None, None, 1 + len(mean) // 5_000)
        some, mean = self.take(np.arange(len(mean))[every]), mean[every]

        def loss(logs: Floats) -> float:
            scale = some.scale(np.exp(logs))
            chance = _expit((some.high - mean) / scale) - _expit((some.low - mean) / scale)
            return float(-some.weight @ np.log(chance + 1e-9))

        start = np.log([0.05 * float(np.median(some.size)), 0.05])
        return np.asarray(
            np.exp(minimize(loss, start, method="Nelder-Mead", options={"xatol": 0.02, "fatol": 0.05}).x)
        )

    def scale(self, terms: Floats) -> Floats:
        return np.asarray(np.hypot(terms[0] / self.size, terms[1]) + 1e-3)


def estimate_demand(table: pl.DataFrame, rows: Rows, seed: int) -> Rows:
    """Under `caps`, the rows with likely values of demand in `log.forecast`, given the features in `table`."""
    if not (rows.case.is_capped and rows.log):
        return rows
    stock = rows.log.taken
    sales = np.minimum(rows.outcome, stock)  # whatever an earlier estimate added
    if not (is_sold_out := sales >= stock).any():
        return with_demand(rows, sales[:, None])
    if (~is_sold_out).sum() < min(FEWEST_SEEN, rows.size / 4):
        raise InputError(
            "Nearly every row to learn from sold out, so the table can't show how high demand is. "
            "Stock more on some days, and add those."
        )
    is_whole = bool((sales == np.rint(sales)).all())
    half = 0.5 if is_whole else 1e-3 * sales.mean()
    level = _find_level(table, replace(rows, outcome=sales)) + half
    low = np.where(sales > half, np.sqrt((sales - half).clip(0) / level), -np.inf)
    high = np.where(is_sold_out, np.inf, np.sqrt((sales + half).clip(0) / level))
    seen = _Intervals(low, high, np.sqrt(level), rows.relative_weight)

    # Whoever chose the stock may have known more than the features do.
    table = pl.DataFrame([*table, pl.Series("(stock)", np.sqrt(stock.clip(0) / level))])
    features = Features.fit(table)
    data = TrainingData(
        features.transform(table), features.levels, sales, 0, seen.weight, rows.splitter, seed=seed
    )
    data, rng = drop_unproven_seasons(data), np.random.default_rng(seed)
    mean = np.empty(rows.size)
    for train, test in Splitter(rows.size).folds(FOLDS, seed):
        train = np.sort(rng.permutation(train)[:MOST_ROWS])
        mean[test] = _fit_and_predict(data.take(train), seen.take(train), data.x[test])
    scale = seen.scale(seen.fit_scale(mean))

    # Where rows nearly always sell out, any higher mean fits as well. The lowest is taken, which claims least.
    mean = np.minimum(mean, np.sqrt(stock.clip(0) / level) + MOST_SCALES * scale)
    out = np.flatnonzero(is_sold_out)
    # Beyond the stock, the tail is at most exponential, however far above the mean the stock was.
    beyond = _expit((mean - low) / scale)[out, None].clip(1e-12) * (1 - draw_levels(len(out), seed)).clip(
        FARTHEST
    )
    root = mean[out, None] + scale[out, None] * (np.log1p(-beyond.clip(max=1 - 1e-9)) - np.log(beyond))
    demand = level[out, None] * root.clip(0) ** 2
    values = np.repeat(sales[:, None], DRAWS, axis=1)
    values[out] = np.maximum(np.rint(demand) if is_whole else demand, sales[out, None])
    return with_demand(rows, values)


def select_known_columns(table: pl.DataFrame, case: Case) -> pl.DataFrame:
    """Features for a job that has screened none: the columns that it read and were known in time, and recent sales."""
    assert case.history
    later = [case.outcome, case.history.action, case.history.propensity, *case.columns.known_later]
    known = table.select(name for name in table.columns if name not in [*later, case.columns.group])
    return (
        known.hstack(RecentSales.from_table(table, case).compute_features(table)) if case.lead_days else known
    )


def condition_on_sales(rows: Rows, forecast: Floats, chances: Floats, seed: int) -> Rows:
    """`estimate_demand` from a forecast whose values have these `chances`: a sold-out row keeps those it allows."""
    assert rows.log
    sales, edges = rows.outcome[:, None], np.cumsum(chances)
    below = ((forecast < sales) @ chances)[:, None]
    at = np.searchsorted(edges, below + (1 - below) * draw_levels(rows.size, seed)).clip(max=len(edges) - 1)
    beyond = np.maximum(np.take_along_axis(forecast, at, axis=1), sales)
    return with_demand(rows, np.where(sales >= rows.log.taken[:, None], beyond, sales))


def with_demand(rows: Rows, values: Floats) -> Rows:
    """The first value is a random draw, and becomes the outcome for all that needs just one (stochastic imputation)."""
    assert rows.log
    return replace(rows, outcome=values[:, 0].copy(), log=replace(rows.log, forecast=values))


def draw_levels(count: int, seed: int) -> Floats:
    """Rows by `DRAWS` levels, evenly spaced from a random start, so that each alone is uniform."""
    return (np.random.default_rng(seed).random((count, 1)) + np.arange(DRAWS) / DRAWS) % 1


def _find_level(table: pl.DataFrame, rows: Rows) -> Floats:
    """The recent level where there is one, and otherwise the mean sales of the series."""
    level = rows.average_by_series(np.abs(rows.outcome))
    recent = table[LEVEL].to_numpy() if LEVEL in table.columns else level
    return np.where(np.isnan(recent), level, recent)


def _fit_and_predict(data: TrainingData, seen: _Intervals, x: Floats) -> Floats:
    encoder = DenseEncoder.fit(data)
    columns = np.column_stack([np.ones(len(data.y), np.float32), encoder.transform(data.x)])
    precision = np.r_[1e-3, np.full(columns.shape[1] - 1, RIDGE)]
    slopes, scale = np.r_[1.0, np.zeros(columns.shape[1] - 1)], np.full(len(data.y), 0.2)
    for step in range(NEWTON_STEPS):
        gradient, curvature = seen.differentiate(columns @ slopes, scale)
        hessian = columns.T @ (columns * curvature[:, None].astype(np.float32)) + np.diag(precision)
        slopes = slopes - np.linalg.solve(hessian, gradient @ columns + precision * slopes)
        if step % 2:
            scale = seen.scale(seen.fit_scale(columns @ slopes))
    linear = columns @ slopes
    settings: dict[str, Any] = {
        "num_leaves": 8,
        "min_data_in_leaf": 20,
        "extra_trees": True,
        "max_bin": 63,
        "learning_rate": 0.1,
    }
    trees = Trees.fit(
        data, data.y, ROUNDS, objective=lambda added, _: seen.differentiate(linear + added, scale), **settings
    )
    parts = (x[start : start + MOST_ROWS] for start in range(0, len(x), MOST_ROWS))
    return np.concatenate(
        [slopes[0] + encoder.transform(p) @ slopes[1:] + trees.predict(p)[:, 0] for p in parts]
    )


def _expit(values: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))
