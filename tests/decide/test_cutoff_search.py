import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import payments, simple

import netgain
from netgain.case import payoff
from netgain.decide.cutoff_search import GivenAdvantage, floor_to_grid, search_cutoff

SHAPES = {
    "uniform": lambda rng, n: rng.random(n),
    "negative": lambda rng, n: rng.normal(-3, 5, n),
    "crowded near zero": lambda rng, n: rng.random(n) ** 30,
    "ties": lambda rng, n: rng.integers(-20, 20, n) / 7,
    "many ties": lambda rng, n: rng.integers(0, 3_000, n) / 7,
    "constant": lambda rng, n: np.full(n, 0.25),
    "signed zeros": lambda rng, n: rng.choice([-0.0, 0.0, 1e-320, -1.0], n),
    "huge": lambda rng, n: rng.uniform(-1, 1, n) * 1.7e308,
    "one outlier": lambda rng, n: np.r_[1e12, rng.random(n - 1)],
    "neighbours": lambda rng, n: 1 + rng.integers(50, size=n) * 2.0**-52,
}


def by_sorting(scores, extra, prefer_high):
    levels, level = np.unique(scores, return_inverse=True)
    gains = np.r_[np.cumsum(np.bincount(level, extra)[::-1])[::-1], 0]
    best = np.flatnonzero(gains == gains.max())[-1 if prefer_high else 0]
    return np.r_[levels, math.inf][best], gains.max()


@pytest.mark.parametrize("shape", SHAPES)
@given(st.integers(0, 999), st.sampled_from([1, 7, 9_000, 40_000]), st.floats(-0.2, 1.2), st.booleans())
def test_the_fast_path_equals_a_plain_sort(shape, seed, size, turning_point, prefer_high):
    rng = np.random.default_rng(seed)
    scores = SHAPES[shape](rng, size)
    rank = np.argsort(np.argsort(scores)) / size
    wins = rng.random(size) < 0.5 + (seed % 3) * (rank - turning_point)
    extra = np.where(wins, 1.0, -1.0) * rng.integers(0, 4, size) * (rng.random(size) < (1, 0.01)[seed % 2])
    with np.errstate(over="ignore"):
        found = search_cutoff(scores, GivenAdvantage(extra), prefer_high=prefer_high)
    np.testing.assert_equal(found, by_sorting(scores, extra, prefer_high) if extra.any() else (math.nan, 0))


@pytest.mark.parametrize("rows", [50, 700_000])
def test_best_cutoff_on_a_weighted_table_equals_a_plain_sort(rows):
    table = payments(rows).with_columns(w=pl.int_range(rows) % 4)
    found = netgain.best_cutoff(table, simple(columns={"weight": "w"}))
    approved = ((0.02 - table["fraud"]) * table["amount"] * table["w"]).to_numpy()
    cutoff, extra = by_sorting(table["score"].to_numpy(), -approved, prefer_high=True)
    assert (found.cutoff, found.above) == (cutoff, "block")
    assert found.gain == pytest.approx(approved.sum() + extra)


PAYOFFS = {
    "a fixed cost": ("-3", lambda a: -3 + 0 * a, True),
    "a share and a fixed cost": ("(4 - amount) / 50 - 1", lambda a: (4 - a) / 50 - 1, True),
    "a cap": ("-min(amount, 20) / 10", lambda a: -np.minimum(a, 20) / 10, False),
    "a square": ("-amount * amount / 900", lambda a: -a * a / 900, False),
    "a test of equality": ("-1 - 9 * (amount == 12)", lambda a: -1 - 9 * (a == 12), False),
    "an amount as a test": ("where(amount, -2, 5)", lambda a: np.where(a, -2, 5), False),
}


@pytest.mark.parametrize("refunds", [0, 0.2])
@pytest.mark.parametrize("name", PAYOFFS)
def test_pricing_sums_of_amounts_equals_a_formula_for_each_row(name, refunds):
    formula, by_hand, is_linear = PAYOFFS[name]
    rng, size = np.random.default_rng(0), 60_000
    score = rng.random(size) ** 3
    fraud = (rng.random(size) < score).astype(int)
    amount = rng.integers(0, 99, size) * rng.choice([1.0, -1.0], size, p=[1 - refunds, refunds])
    case = simple(gain={"approve": {0: "0.02 * amount", 1: "-amount"}, "block": formula})
    assert (payoff.linear_coefficients(case) is not None) == is_linear

    found = netgain.best_cutoff({"score": score, "amount": amount, "fraud": fraud}, case)
    approved = np.where(fraud, -amount, 0.02 * amount)
    cutoff, extra = by_sorting(score, by_hand(amount) - approved, prefer_high=True)
    assert (found.cutoff, found.gain) == (cutoff, pytest.approx(approved.sum() + extra, rel=1e-11))


@pytest.mark.parametrize("formula", ["amount / 0", "log(amount - 5)"])
def test_a_gain_with_no_value_is_refused_in_a_large_table_too(formula):
    with pytest.raises(netgain.InputError, match="no finite value in"):
        netgain.best_cutoff(payments(50_000), simple(gain={"approve": "amount", "block": formula}))


def test_when_every_action_earns_the_same_no_cutoff_is_named():
    found = netgain.best_cutoff(payments(100), simple(gain={"approve": "amount", "block": "amount"}))
    assert found.cutoff is None


def test_a_grid_holds_the_round_values_that_people_write():
    scores = np.array([0.07, 0.0699999, 0.29, 0.57, 0.58, -0.001])
    assert floor_to_grid(scores, 0.01).tolist() == [0.07, 0.06, 0.29, 0.57, 0.58, -0.01]


def test_a_cell_that_is_a_bare_column_leaves_that_column_whole():
    rng = np.random.default_rng(0)
    score, value = rng.beta(0.5, 8, 50_000), rng.integers(50, 300, 50_000).astype(float)
    leaves = rng.random(50_000) < score
    gain = {"skip": {0: "value", 1: 0}, "call": {0: "value - 3", 1: "value / 2 - 3"}}
    table = {"y": leaves.astype(int), "value": value, "score": score}
    found = netgain.best_cutoff(table, netgain.Case(outcome="y", gain=gain))
    cutoff, extra = by_sorting(score, leaves * value / 2 - 3, prefer_high=True)
    assert (found.cutoff, found.gain) == (cutoff, value @ ~leaves + extra)
