"""What a forecast expects actions to earn, be they named actions or quantities. For rows of weight 1."""

import numpy as np

from netgain.arrays import Array, Floats, blocks
from netgain.case import payoff
from netgain.case.rows import Rows
from netgain.decide.quantity_search import best_quantity


def expected_gain(rows: Rows, forecast: Floats, actions: Array) -> Floats:
    if not rows.case.quantity:
        return payoff.expected(rows, forecast)[np.arange(rows.size), actions]
    gain, expected = payoff.quantity_gain(rows), np.empty(rows.size)
    for part in blocks(rows.size, forecast.shape[1]):
        values = forecast[part, None]
        gains = np.broadcast_to(gain(part, actions[part, None, None], values), values.shape)
        expected[part] = gains.mean(axis=(1, 2))
    return expected


def opening(rows: Rows, forecast: Floats, baseline: Array) -> Floats:
    """How much more than the baseline's quantity the best one is expected to earn."""
    quantity = rows.case.quantity
    assert quantity
    best = best_quantity(payoff.quantity_gain(rows), forecast, quantity.min, quantity.max, quantity.step)
    return np.maximum(best[1] - expected_gain(rows, forecast, baseline), 0)
