"""The best that can be done without telling rows apart: the default baseline."""

import numpy as np

from netgain.arrays import Array, Floats, blocks
from netgain.case import payoff
from netgain.case.case import Case
from netgain.case.labels import label
from netgain.case.rows import Rows
from netgain.decide.capacity import exceeds, limits
from netgain.decide.predictive_distribution import equal_mass_means
from netgain.decide.quantity_search import best_quantity
from netgain.decide.rationing import allocate_actions

FIXED_MIX = "best fixed mix"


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
