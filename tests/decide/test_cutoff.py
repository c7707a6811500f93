import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import payments, simple

import netgain
from netgain.decide.cutoff import best_cut, snapped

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


def by_sorting(scores, extra, reluctant):
    levels, level = np.unique(scores, return_inverse=True)
    gains = np.r_[np.cumsum(np.bincount(level, extra)[::-1])[::-1], 0]
    best = np.flatnonzero(gains == gains.max())[-1 if reluctant else 0]
    return np.r_[levels, math.inf][best], gains.max()


@pytest.mark.parametrize("shape", SHAPES)
@given(st.integers(0, 999), st.sampled_from([1, 7, 9_000, 40_000]), st.floats(-0.2, 1.2), st.booleans())
def test_the_fast_path_equals_a_plain_sort(shape, seed, size, turning_point, reluctant):
    rng = np.random.default_rng(seed)
    scores = SHAPES[shape](rng, size)
    rank = np.argsort(np.argsort(scores)) / size
    wins = rng.random(size) < 0.5 + (seed % 3) * (rank - turning_point)
    extra = np.where(wins, 1.0, -1.0) * rng.integers(0, 4, size) * (rng.random(size) < (1, 0.01)[seed % 2])
    assert best_cut(scores, extra, reluctant=reluctant) == by_sorting(scores, extra, reluctant)


@pytest.mark.parametrize("rows", [50, 700_000])
def test_best_cutoff_on_a_weighted_table_equals_a_plain_sort(rows):
    table = payments(rows).with_columns(w=pl.int_range(rows) % 4)
    found = netgain.best_cutoff(table, simple(columns={"weight": "w"}))
    approved = ((0.02 - table["fraud"]) * table["amount"] * table["w"]).to_numpy()
    cutoff, extra = by_sorting(table["score"].to_numpy(), -approved, reluctant=True)
    assert (found.cutoff, found.above) == (cutoff, "block")
    assert found.gain == pytest.approx(approved.sum() + extra)


def test_when_every_action_earns_the_same_no_cutoff_is_named():
    found = netgain.best_cutoff(payments(100), simple(gain={"approve": "amount", "block": "amount"}))
    assert found.cutoff is None


def test_a_grid_holds_the_round_values_that_people_write():
    scores = np.array([0.07, 0.0699999, 0.29, 0.57, 0.58, -0.001])
    assert snapped(scores, 0.01).tolist() == [0.07, 0.06, 0.29, 0.57, 0.58, -0.01]
