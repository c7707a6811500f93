"""Today's practice, and perfect foresight: the floor and the ceiling of every comparison."""

import numpy as np

from netgain.arrays import Array, Floats, blocks
from netgain.case import payoff
from netgain.case.case import Case
from netgain.case.labels import label
from netgain.case.rows import Rows
from netgain.case.schema import Column
from netgain.decide.capacity import choose_actions, exceeds, limits
from netgain.decide.predictive_distribution import equal_mass_means
from netgain.decide.quantity_search import best_quantity

MIX = "best fixed mix"


def stated_action(case: Case) -> int | None:
    if case.baseline is None or isinstance(case.baseline, Column) or not case.gain:
        return None
    return case.action_index[label(case.baseline)]


def baseline(rows: Rows, past: Rows | None = None) -> tuple[str, Array]:
    """The baseline's name and its actions. By default, the best that can be done without telling rows apart.

    A default quantity is learned from `past` where there is one, since its level may drift.
    """
    case = rows.case
    if isinstance(case.baseline, Column):
        assert rows.baseline_actions is not None
        return case.baseline.column, rows.baseline_actions
    if case.quantity:
        if case.baseline is None:
            return f"best constant {case.quantity.name}", np.full(rows.size, _best_constant(past or rows))
        return f"{case.quantity.name} {float(case.baseline):g}", np.full(rows.size, float(case.baseline))
    action = stated_action(case)
    if action is None:
        means = rows.weight @ payoff.by_action(rows) / (rows.total_weight or 1)
        for limit in limits(rows):
            if exceeds(limit, taken=True):
                means[limit.action] = -np.inf
        if np.isneginf(means).all():
            return MIX, best_fixed_mix(rows, payoff.by_action(rows))
        action = int(means.argmax())
    return case.actions[action], np.full(rows.size, action, np.int8)


def perfect(rows: Rows) -> Array:
    """The actions of someone who knew every outcome, within the same limits."""
    if quantity := rows.case.quantity:
        gain = payoff.quantity_gain(rows, hindsight=True)
        return best_quantity(gain, rows.outcome[:, None], quantity.min, quantity.max, quantity.step)[0]
    return choose_actions(rows, payoff.by_action(rows), 0)


def best_fixed_mix(rows: Rows, gains: Floats) -> Array:
    """The best actions within the limits, for someone who knows only each action's mean gain."""
    order = np.random.default_rng(0).permutation(rows.size)  # the table may be sorted by outcome
    means = np.average(gains, axis=0, weights=rows.weight)
    return choose_actions(rows.take(order), np.tile(means, (rows.size, 1)), 0)[np.argsort(order)]


def _best_constant(rows: Rows) -> float:
    quantity = rows.case.quantity
    assert quantity
    _, rows = rows.sample(200_000, seed=0)
    gain = payoff.quantity_gain(rows, hindsight=True)

    def total(_: slice, choices: Floats, __: Floats) -> Floats:
        sums = np.zeros(choices.shape[1])
        for part in blocks(rows.size, len(sums)):
            outcome = rows.outcome[part, None, None]
            sums += (
                rows.weight[part]
                @ np.broadcast_to(gain(part, choices, outcome), (len(outcome), len(sums), 1))[..., 0]
            )
        return sums[None, :, None]

    values = equal_mass_means(rows.outcome, rows.weight)[None]
    return float(best_quantity(total, values, quantity.min, quantity.max, quantity.step)[0][0])
