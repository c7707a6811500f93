from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netgain.decide.allocation import Limit, allocate, best_action
from netgain.errors import InputError


def count(action, rows, *allowed, period=None, name=""):
    return Limit(action, np.ones(rows), np.array(allowed, float), period, name)


def within(actions, limits):
    """Whether each allocation (the last axis is rows) meets every limit."""
    ok = np.ones(actions.shape[:-1], bool)
    for limit in limits:
        period = np.zeros(len(limit.use), int) if limit.period is None else limit.period
        for index, allowed in enumerate(limit.allowed):
            ok &= (actions == limit.action) @ (limit.use * (period == index)) <= allowed * (1 + 2e-12)
    return ok


def total(merit, actions):
    return merit[np.arange(len(merit)), actions].sum(axis=-1)


def brute_force(merit, limits):
    every = np.array(list(product(range(merit.shape[1]), repeat=len(merit))))
    return total(merit, every[within(every, limits)]).max(initial=-np.inf)


def random_problem(seed, rows=None, equal_use=False):
    """A mix of ties, weights, budgets, free rows, periods, scales and limits on any or every action."""
    rng = np.random.default_rng(seed)
    rows, width = rows or rng.integers(1, 8), rng.integers(2, 5)
    merit = rng.integers(-2, 3, (rows, width)) if rng.random() < 0.5 else rng.normal(size=(rows, width))
    weights = [np.ones(rows), rng.integers(0, 4, rows), rng.uniform(0.1, 3, rows)]
    weight = weights[0 if equal_use else rng.integers(3)].astype(float)
    periods = [None, rng.integers(0, 2, rows), rng.integers(0, 3, rows)]
    usual = rng.integers(3)
    limits = []
    for action in (
        rng.permutation(width) if rng.random() < 0.3 else rng.integers(0, width, rng.integers(1, 4))
    ):
        kind = usual if equal_use or rng.random() < 0.7 else rng.integers(3)
        use = weight * rng.integers(0, 30, rows) / 10 if not equal_use and rng.random() < 0.3 else weight
        allowed = np.round(rng.uniform(0, 0.7, kind + 1) * use.sum() / (kind + 1), rng.integers(2))
        limits.append(Limit(int(action), use, allowed, periods[kind]))
    prefer = rng.integers(0, width, rows) if rng.random() < 0.5 else int(rng.integers(width))
    return merit * weight[:, None] * 10.0 ** rng.choice([-7, 0, 0, 8]), limits, prefer


seeds = st.integers(0, 2**32)


@settings(max_examples=400)
@given(seeds)
def test_small_problems_equal_brute_force(seed):
    merit, limits, prefer = random_problem(seed)
    best = brute_force(merit, limits)
    if best == -np.inf:
        with pytest.raises(InputError, match="can't all be met"):
            allocate(merit, limits, prefer)
        return
    result = allocate(merit, limits, prefer)
    tolerance = 1e-9 * np.abs(merit).max()
    assert within(result.actions, limits)
    assert total(merit, result.actions) == pytest.approx(best, abs=tolerance)
    assert 0 <= result.gap <= tolerance


@given(seeds, st.sampled_from([1, 2, 3, 5, 300]), st.sampled_from("CF"), st.booleans())
def test_best_action_breaks_ties_by_preference_then_index(seed, width, order, per_row):
    rng = np.random.default_rng(seed)
    merit = np.array(rng.integers(-2, 2, (30, width)), float, order=order)
    prefer = rng.integers(0, width, 30) if per_row else int(rng.integers(width))
    pairs = zip(merit.tolist(), np.broadcast_to(prefer, 30), strict=True)
    assert best_action(merit, prefer).tolist() == [p if m[p] == max(m) else m.index(max(m)) for m, p in pairs]
