"""Which actions can be the best one, from the payoff alone."""

from collections.abc import Iterator

import numpy as np

from netgain.arrays import Flags, Floats, blocks
from netgain.case import payoff
from netgain.case.rows import Rows

MOST_PROGRAMMES = 300  # linear ones, for all actions together


def find_dominance(rows: Rows) -> tuple[list[bool], list[bool]]:
    """For each action: whether it is best in every row under every outcome, and whether another always beats it."""
    size = len(rows.case.actions)
    at_least = np.ones((size, size), bool)
    for gains in _payoffs_by_block(rows):
        for one, other in zip(*np.nonzero(at_least & ~np.eye(size, dtype=bool)), strict=True):
            at_least[one, other] = (gains[:, one] >= gains[:, other]).all()
        if at_least.sum() == size:
            break
    return [bool(row.all()) for row in at_least], [bool(row.any()) for row in at_least.T & ~at_least]


def find_never_best(rows: Rows) -> Iterator[int]:
    """The actions that are proved to beat the others under no forecast in any row.

    By the minimax theorem that holds in a row just when some mix of the others earns as much under every outcome.
    A mix that is found for one row usually serves for many.
    """
    sample = payoff.matrix(rows.sample(200, seed=0)[1])
    _, actions, outcomes = sample.shape
    forecasts = np.random.default_rng(0).dirichlet(np.full(outcomes, 0.3), 4_000 // actions)
    programmes = iter(range(MOST_PROGRAMMES))

    def is_never_best(action: int) -> bool:
        others = [other for other in range(actions) if (sample[:, other] != sample[:, action]).any()]
        mixes: list[Floats] = []
        for gains in _payoffs_by_block(rows):
            leads = gains[:, others] - gains[:, [action]]
            leads /= np.abs(leads).max(axis=(1, 2), keepdims=True).clip(1e-300)
            for mix in mixes:
                leads = leads[~_is_enough(mix, leads)]
            while len(leads):
                if next(programmes, None) is None or not _is_enough(mix := _best_mix(leads[0]), leads[:1])[0]:
                    return False
                mixes.append(mix)
                leads = leads[~_is_enough(mix, leads)]
        return True

    if np.ptp(sample, axis=1).any():
        yield from filter(
            is_never_best, np.setdiff1d(range(actions), (sample @ forecasts.T).argmax(axis=1)).tolist()
        )


def _is_enough(mix: Floats, leads: Floats) -> Flags:
    """In each row: whether the mix of actions is behind under no outcome."""
    return np.asarray((mix @ leads >= -1e-9).all(axis=1))


def _best_mix(leads: Floats) -> Floats:
    """The mix of actions (rows) whose least lead over the outcomes (columns) is greatest."""
    from scipy.optimize import linprog

    actions, outcomes = leads.shape
    least = np.r_[np.zeros(actions), 1]
    below_each = np.column_stack([-leads.T, np.ones(outcomes)])
    bounds = [*[(0, 1)] * actions, (None, None)]
    return np.asarray(linprog(-least, below_each, np.zeros(outcomes), [1 - least], [1], bounds).x[:-1])


def _payoffs_by_block(rows: Rows) -> Iterator[Floats]:
    actions = len(rows.case.actions)
    for part in blocks(rows.size, max(1, actions * actions * len(rows.case.outcome_names) // 8)):
        yield payoff.matrix(rows.take(part))
