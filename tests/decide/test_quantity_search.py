import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netgain.decide.quantity_search import best_quantity, round_to_grid
from netgain.errors import InputError

DEMAND = np.array([[10.0, 20, 30, 40]])


def newsvendor(price=10, cost=4, salvage=0):
    return lambda _, q, d: price * np.minimum(q, d) - cost * q + salvage * np.maximum(q - d, 0)


def tiers(q, size):
    return np.where(q >= 1.7 * size, 2.5, np.where(q >= 0.9 * size, 3.7, 4)) * q


# Each takes the quantity, the outcome and the rough size of demand.
FORMULAS = {
    "plain": lambda q, d, size: 10 * np.minimum(q, d) - 4 * q,
    "fixed charge": lambda q, d, size: 10 * np.minimum(q, d) - 4 * q - 4 * size * (q > 0),
    "discount tiers": lambda q, d, size: 10 * np.minimum(q, d) - tiers(q, size),
    "twice the demand": lambda q, d, size: -np.abs(q - 2 * d),
    "smooth and far": lambda q, d, size: -((q - 3.3 * d) ** 2),
    "all or nothing": lambda q, d, size: np.where(q <= d, q, 0),
    "bonus for enough": lambda q, d, size: np.where(q >= d, 3 * size, 0) - q,
    "undefined at first": lambda q, d, size: d * np.log(q - size / 3) - q,
}


@pytest.mark.parametrize("limits", [(0, None, 1), (None, None, None), (0, 100, 5), (0, 1e12, None)])
def test_four_equally_likely_demands_call_for_thirty(limits):
    assert np.ravel(best_quantity(newsvendor(), DEMAND, *limits)).tolist() == [30, 105]


@pytest.mark.parametrize("name", FORMULAS)
@given(
    seed=st.integers(0, 10**6),
    size=st.sampled_from([3, 40, 700]),
    count=st.sampled_from([1, 4, 25]),
    step=st.sampled_from([1, 6]),
    bounded=st.booleans(),
)
def test_the_search_equals_brute_force(name, seed, size, count, step, bounded):
    values = np.sort(np.random.default_rng(seed).uniform(0, 2 * size, (2, count)))
    grid = np.arange(0, (3 if bounded else 8) * size + 1, step, dtype=float)
    with np.errstate(all="ignore"):
        table = FORMULAS[name](grid[None, :, None], values[:, None], size).mean(axis=2)
    quantity, gain = best_quantity(
        lambda _, q, d: FORMULAS[name](q, d, size), values, 0, 3 * size if bounded else None, step
    )
    assert gain == pytest.approx(np.nanmax(table, axis=1), rel=1e-9)
    assert gain == pytest.approx(table[[0, 1], np.searchsorted(grid, quantity)])


@pytest.mark.parametrize("step", [None, 1])
def test_a_row_gets_the_same_answer_alone_as_in_a_batch(step):
    rng = np.random.default_rng(0)
    values = np.sort(rng.gamma(3, 10 ** rng.uniform(-1, 4, (1200, 1)), (1200, 9)))
    price = rng.uniform(5, 20, (1200, 1, 1))

    def decide(some):
        def gain(rows, q, d):
            return price[some][rows] * np.minimum(q, d) - tiers(q, 100)

        return np.array(best_quantity(gain, values[some], 0, None, step))

    together = decide(slice(None))
    for row in range(0, 1200, 57):
        assert (decide([row])[:, 0] == together[:, row]).all()


@pytest.mark.parametrize("step", [None, 1])
def test_ties_go_to_the_smallest_quantity(step):
    demand = DEMAND * 1000
    assert best_quantity(newsvendor(0.6, 0.3), demand, 0, None, step)[0] == 20_000
    assert best_quantity(newsvendor(0.7, 0.3, salvage=0.3), demand, 0, None, step)[0] == 40_000
    assert best_quantity(lambda _, q, d: np.minimum(q - 777, 0), demand, 0, None, step)[0] == 777
    assert best_quantity(lambda *_: np.float64(5), demand, 2, None, step)[0] == 2


def test_without_a_step_a_tier_is_hit_exactly_and_a_smooth_peak_closely():
    def discounted(_, q, d):
        return 10 * np.minimum(q, d) - np.where(q >= 47, 2, 4) * q

    assert np.ravel(best_quantity(discounted, DEMAND, 0, None, None)).tolist() == [47, 156]
    assert best_quantity(lambda _, q, d: -((q + d) ** 2), DEMAND, None, None, None)[0] == pytest.approx(-25)


def test_the_best_quantity_may_be_far_from_a_forecast_of_nothing():
    assert best_quantity(lambda _, q, d: -np.abs(q - d - 54_321), np.zeros((1, 1)), 0, None, 1)[0] == 54_321


def test_gain_without_end_asks_for_a_bound():
    with pytest.raises(InputError, match="Add `max`"):
        best_quantity(newsvendor(salvage=5), DEMAND, 0, None, 1)
    with pytest.raises(InputError, match="Add `min`"):
        best_quantity(newsvendor(price=3), DEMAND, None, None, 1)
    assert best_quantity(newsvendor(salvage=5), DEMAND, 0, 1e10, 1)[0] == 1e10


def test_a_formula_that_is_nowhere_defined_names_the_row():
    with pytest.raises(InputError, match=r"no value .*row 2"):
        best_quantity(lambda _, q, d: np.log(d) - q, np.array([[1.0], [0.0]]), 0, None, 1)


def test_no_rows_give_no_quantities():
    assert best_quantity(newsvendor(), np.empty((0, 4)), 0, None, 1)[0].shape == (0,)


def test_the_grid_counts_from_the_minimum_and_stays_below_the_maximum():
    assert round_to_grid(np.array([-4, 6.9, 7.1, 99]), 1, 12, 4).tolist() == [1, 5, 9, 9]
    assert round_to_grid(np.array([-0.26, 0.29, 5]), None, 0.7, 0.1).tolist() == [-0.3, 0.3, 0.7]
    assert round_to_grid(np.array([-1.5, 2.25]), 0, None, None).tolist() == [0, 2.25]
