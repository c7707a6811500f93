from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import milp

from netgain.decide.allocation import Limit, allocate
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


def total(utility, actions):
    return utility[np.arange(len(utility)), actions].sum(axis=-1)


def brute_force(utility, limits):
    every = np.array(list(product(range(utility.shape[1]), repeat=len(utility))))
    return total(utility, every[within(every, limits)]).max(initial=-np.inf)


def random_problem(seed, rows=None, equal_use=False):
    """A mix of ties, weights, budgets, free rows, periods, scales and limits on any or every action."""
    rng = np.random.default_rng(seed)
    rows, width = rows or rng.integers(1, 8), rng.integers(2, 5)
    utility = rng.integers(-2, 3, (rows, width)) if rng.random() < 0.5 else rng.normal(size=(rows, width))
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
    return utility * weight[:, None] * 10.0 ** rng.choice([-7, 0, 0, 8]), limits, prefer


seeds = st.integers(0, 2**32)


@settings(max_examples=400)
@given(seeds)
def test_small_problems_equal_brute_force(seed):
    utility, limits, prefer = random_problem(seed)
    best = brute_force(utility, limits)
    if best == -np.inf:
        with pytest.raises(InputError, match="can't all be met"):
            allocate(utility, limits, prefer)
        return
    result = allocate(utility, limits, prefer)
    tolerance = 1e-9 * np.abs(utility).max()
    assert within(result.actions, limits)
    assert total(utility, result.actions) == pytest.approx(best, abs=tolerance)
    assert 0 <= result.gap <= tolerance


def integer_program(utility, limits):
    rows, width = utility.shape
    constraints = [(np.kron(np.eye(rows), np.ones(width)), 1, 1)]
    for limit in limits:
        periods = np.arange(len(limit.allowed))[:, None] == (0 if limit.period is None else limit.period)
        constraints.append(
            (np.kron(periods * limit.use, np.eye(width)[limit.action]), -np.inf, limit.allowed)
        )
    scaled = utility.ravel() / np.abs(utility).max() * 1e3
    result = milp(-scaled, integrality=1, bounds=(0, 1), constraints=constraints, options={"node_limit": 200})
    return None if result.x is None else result.x.reshape(rows, width).argmax(axis=1)


@settings(max_examples=40)
@given(seeds, st.sampled_from([20, 60]))
def test_no_allocation_beats_the_gap(seed, rows):
    utility, limits, prefer = random_problem(seed, rows)
    rival = integer_program(utility, limits)
    assume(rival is not None and within(rival, limits))
    result = allocate(utility, limits, prefer)
    assert within(result.actions, limits)
    assert total(utility, result.actions) + result.gap >= total(utility, rival) - 1e-9 * np.abs(utility).max()


def counted_problem(seed):
    """Counts on different actions over the same periods, with action 0 unlimited."""
    rng = np.random.default_rng(seed)
    rows, width, periods = rng.integers(1, 60), rng.integers(2, 8), rng.integers(1, 4)
    utility = rng.normal(size=(rows, width)).round(rng.choice([0, 9]))
    period = rng.integers(0, periods, rows)
    limited = range(1, rng.integers(2, width + 1))
    return utility, [count(a, rows, *rng.integers(0, 6, periods), period=period) for a in limited]


@given(seeds)
def test_a_price_is_the_gain_from_one_more_place_under_up_to_four_limits(seed):
    utility, limits = counted_problem(seed)
    limits = limits[:4]
    result = allocate(utility, limits, 0)
    assert result.gap == 0
    for index, limit in enumerate(limits):
        more = replace(limit, allowed=limit.allowed + (np.arange(len(limit.allowed)) == 0))
        actions = allocate(utility, [*limits[:index], more, *limits[index + 1 :]], 0).actions
        gain = total(utility, actions) - total(utility, result.actions)
        assert result.prices[index][0] == pytest.approx(gain, abs=1e-8)


@given(seeds)
def test_prices_decide_each_row_as_the_batch_does_up_to_ties(seed):
    utility, limits = counted_problem(seed)
    result, net = allocate(utility, limits, 0), utility.copy()
    for limit, price in zip(limits, result.prices, strict=True):
        net[:, limit.action] -= price[limit.period] * limit.use
    assert total(net, result.actions) == pytest.approx(net.max(axis=1).sum(), abs=1e-8)


def test_a_budget_is_not_spent_greedily_and_is_priced_in_its_own_unit():
    utility = np.array([[0, 66.0], [0, 50], [0, 50]])
    result = allocate(utility, [Limit(1, np.array([6.0, 5, 5]), np.array([10.0]))], 0)
    assert (result.actions.tolist(), result.prices[0].tolist(), result.gap) == ([0, 1, 1], [10], 0)


def test_equal_rows_are_served_by_preference_and_then_in_order():
    result = allocate(np.tile([0.0, 1.0], (5, 1)), [count(1, 5, 3)], np.array([0, 0, 0, 0, 1]))
    assert result.actions.tolist() == [1, 1, 0, 0, 1]


@given(seeds)
def test_a_row_has_its_preferred_action_unless_that_loses_utility_or_has_no_room(seed):
    utility, limits, prefer = random_problem(seed)
    assume(brute_force(utility, limits) > -np.inf)
    actions = allocate(utility, limits, prefer).actions
    for row, favourite in enumerate(np.broadcast_to(prefer, len(utility))):
        if favourite != actions[row] and utility[row, favourite] == utility[row, actions[row]]:
            assert not within(np.where(np.arange(len(utility)) == row, favourite, actions), limits)


@pytest.mark.parametrize(
    ("use", "allowed", "served"),
    [
        ([0.1] * 5, 0.3, 3),
        ([0.1, 0.2, 0.4], 0.3, 2),
        ([0.1, 0.2 + 1e-9], 0.3, 1),
        ([1.0] * 99, 0.29 * 100, 29),
    ],
)
def test_rounding_neither_costs_a_place_nor_gives_one(use, allowed, served):
    utility = np.tile([0.0, 1.0], (len(use), 1))
    assert allocate(utility, [Limit(1, np.array(use), np.array([allowed]))], 0).actions.sum() == served


def test_a_huge_period_does_not_blur_a_small_one():
    limit = Limit(1, np.array([1e17, 0.5, 0.75]), np.array([1e17, 1.0]), np.array([0, 1, 1]))
    assert allocate(np.array([[0, 1.0], [0, 1], [0, 2]]), [limit], 0).actions.tolist() == [1, 0, 1]


def test_each_of_many_periods_serves_its_best_rows():
    gain = np.random.default_rng(0).random((3000, 10))
    limit = count(1, gain.size, *[3] * 3000, period=np.arange(gain.size) // 10)
    result = allocate(np.column_stack([np.zeros(gain.size), gain.ravel()]), [limit], 0)
    fourth = np.sort(gain)[:, -4]
    assert np.array_equal(result.actions.reshape(gain.shape), gain > fourth[:, None])
    assert np.array_equal(result.prices[0], fourth)


def test_identical_rows_fill_two_limits_exactly():
    rows = 100_000
    result = allocate(np.tile([0.0, 1, 3], (rows, 1)), [count(1, rows, 15_000), count(2, rows, 7_000)], 0)
    assert np.bincount(result.actions).tolist() == [78_000, 15_000, 7_000]
    assert np.concatenate(result.prices) == pytest.approx([1, 3])
    assert result.gap == 0


def test_a_large_problem_with_mixed_limits_is_within_a_hair_of_its_bound_and_repeats(capfd):
    rng, rows = np.random.default_rng(1), 20_000
    utility = rng.normal(size=(rows, 3))
    daily = count(2, rows, *[40] * 30, period=rng.integers(0, 30, rows))
    limits = [daily, Limit(1, rng.lognormal(size=rows), np.array([900.0])), count(1, rows, 1_500)]
    result = allocate(utility, limits, 0)
    assert within(result.actions, limits)
    assert result.gap < 1e-4 * total(utility, result.actions)
    assert np.array_equal(result.actions, allocate(np.asfortranarray(utility), limits, 0).actions)
    assert capfd.readouterr() == ("", "")


def test_no_rows_and_no_ceiling_are_ordinary():
    assert allocate(np.zeros((0, 2)), [count(1, 0, 3)], 0).actions.tolist() == []
    result = allocate(np.array([[0, 1.0, 2], [0, 1, 3]]), [count(1, 2, np.inf), count(2, 2, 1)], 0)
    assert result.actions.tolist() == [1, 2]


def test_limits_that_cannot_all_be_met_are_named():
    limits = [count(0, 1000, 600, name="home"), count(1, 1000, 399, name="ward")]
    with pytest.raises(InputError, match="'home', 'ward' can't all be met"):
        allocate(np.random.default_rng(0).random((1000, 2)), limits, 0)


@pytest.mark.parametrize(
    ("utility", "use", "allowed", "message"),
    [
        (1, -1, 1, r"'ward' is blank, infinite or negative in 1 row \(row 2\)"),
        (1, np.nan, 1, "'ward' is blank, infinite or negative"),
        (1, 1, -1, "'ward' is blank or negative"),
        (np.nan, 1, 1, "expected gain is blank or infinite"),
    ],
)
def test_bad_figures_are_refused(utility, use, allowed, message):
    limit = Limit(1, np.array([1.0, use]), np.array([allowed]), name="ward")
    with pytest.raises(InputError, match=message):
        allocate(np.array([[0, 1.0], [0, utility]]), [limit], 0)
