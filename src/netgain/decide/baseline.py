"""The best that can be done without telling rows apart: the default baseline."""

from dataclasses import dataclass

import numpy as np

from netgain.arrays import Array, Floats, Ints, blocks
from netgain.case import payoff
from netgain.case.case import Case
from netgain.case.labels import label
from netgain.case.rows import Rows
from netgain.decide.capacity import exceeds, limits
from netgain.decide.predictive_distribution import equal_mass_means
from netgain.decide.quantity_search import best_quantity
from netgain.decide.rationing import allocate_actions

FIXED_MIX, RULE_OF_THUMB = "best fixed mix", "mean of the last four such weekdays"
SERIES_ROWS = 99  # that stand for a series in the search for its best constant


@dataclass(frozen=True)
class SeriesConstants:
    series: Ints  # rising
    quantities: Floats
    otherwise: float  # for a new series

    def look_up(self, rows: Rows) -> Floats:
        if rows.series is None or not len(self.series):
            return np.full(rows.size, self.otherwise)
        at = np.searchsorted(self.series, rows.series).clip(max=len(self.series) - 1)
        return np.where(self.series[at] == rows.series, self.quantities[at], self.otherwise)


def stated_action(case: Case) -> int | None:
    """The index of the action that `baseline` names, if it names one."""
    return case.action_index.get(label(case.baseline)) if isinstance(case.baseline, str | float) else None


def best_single_action(rows: Rows, gains: Floats) -> int | None:
    """The action of highest total in `gains` (rows by actions) that the limits allow in every row, if any."""
    means = rows.weight @ gains / (rows.total_weight or 1)
    for limit in limits(rows):
        if exceeds(limit, taken=True):
            means[limit.action] = -np.inf
    return None if np.isneginf(means).all() else int(means.argmax())


def best_fixed_mix(rows: Rows, gains: Floats) -> Array:
    """The best actions within the limits, for someone who knows only each action's mean gain."""
    order = np.random.default_rng(0).permutation(rows.size)  # the table may be sorted by outcome
    means = np.average(gains, axis=0, weights=rows.weight)
    return allocate_actions(rows.take(order), np.tile(means, (rows.size, 1)), 0)[np.argsort(order)]


def best_constants(rows: Rows, low: float | None, high: float | None, step: float | None) -> SeriesConstants:
    """The quantity that earns most in each series, over a systematic sample of its rows by outcome."""
    overall = best_constant(rows, low, high, step)
    if rows.series is None:
        return SeriesConstants(np.zeros(0, np.int64), np.zeros(0), overall)
    rows = rows.take(np.flatnonzero(rows.weight))
    assert rows.series is not None
    assert rows.case.quantity
    order = np.lexsort((rows.outcome, rows.series))
    series, starts = np.unique(rows.series[order], return_index=True)
    running = np.cumsum(rows.weight[order])
    edges = np.r_[0, running][np.r_[starts, rows.size], None]
    levels = (np.arange(SERIES_ROWS) + 0.5) / SERIES_ROWS
    picks = order[np.searchsorted(running, edges[:-1] + levels * np.diff(edges, axis=0))]
    name, formula = rows.case.quantity.name, rows.case.formulas["quantity.gain"]

    def gain(part: slice, quantity: Floats, outcome: Floats) -> Floats:
        values = payoff.formula_values(rows, picks[part, None])
        return np.asarray(formula(values | {name: quantity, rows.case.outcome: outcome}))

    return SeriesConstants(series, best_quantity(gain, rows.outcome[picks], low, high, step)[0], overall)


def best_constant(rows: Rows, low: float | None, high: float | None, step: float | None) -> float:
    """The one quantity that earns most over all of the rows."""
    _, rows = rows.sample(200_000, seed=0)
    gain = payoff.quantity_gain(rows, hindsight=True)

    def total(_: slice, choices: Floats, __: Floats) -> Floats:
        sums = np.zeros(choices.shape[1])
        for part in blocks(rows.size, len(sums)):
            outcome = rows.outcome[part, None, None]
            gains = np.broadcast_to(gain(part, choices, outcome), (len(outcome), len(sums), 1))
            sums += rows.weight[part] @ gains[..., 0]
        return sums[None, :, None]

    values = equal_mass_means(rows.outcome, rows.weight)[None]
    return float(best_quantity(total, values, low, high, step)[0][0])
