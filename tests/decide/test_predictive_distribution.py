from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netgain.decide.predictive_distribution import (
    LEVELS,
    VALUES,
    WITH_TAILS,
    PredictiveDistribution,
    average,
    equal_mass_means,
    from_quantiles,
    variance,
)
from netgain.decide.quantity_search import best_quantity

NORMAL = np.array([NormalDist().inv_cdf(level) for level in LEVELS])


def learn(scores, outcome):
    return PredictiveDistribution.fit(scores, outcome, np.ones(len(outcome)))


def test_errors_grow_with_the_forecast():
    rng = np.random.default_rng(0)
    mean = 10 ** rng.uniform(1, 4, 8000)
    spread = learn(mean[:, None], mean * (1 + 0.2 * rng.normal(size=8000)))
    forecasts = np.array([[30.0], [3000], [30_000]])
    assert spread.values(forecasts)[:, 13:53] == pytest.approx(forecasts * (1 + 0.2 * NORMAL[5:45]), rel=0.06)
    assert spread.errors.size <= 20 * WITH_TAILS


def test_a_biased_point_forecast_is_corrected_and_may_be_negative():
    rng = np.random.default_rng(0)
    mean = rng.uniform(-50, 50, 400)
    values = learn(mean[:, None] + 7, rng.normal(mean, 2)).values(np.array([[-13.0]]))
    assert (average(values)[0], variance(values)[0] ** 0.5) == pytest.approx((-20, 2), abs=0.3)


def test_small_counts_stay_whole_and_are_often_zero():
    rng = np.random.default_rng(0)
    mean = rng.uniform(0.1, 6, 6000)
    values = learn(mean[:, None], rng.poisson(mean)).values(np.array([[0.5]]))
    assert (values % 1 == 0).all()
    assert set(values[0, :-4]) <= {0, 1, 2, 3, 4}  # all but the top 0.13%
    assert average(values == 0)[0] == pytest.approx(np.exp(-0.5), abs=0.1)


@pytest.mark.parametrize(("bias", "width"), [(3, 2), (0, 0.5), (-2, 6)])
def test_a_distribution_that_is_clearly_wrong_is_corrected(bias, width):
    rng = np.random.default_rng(0)
    mean = rng.uniform(50, 90, 3000)
    scores = mean[:, None] + bias + width * NORMAL
    values = learn(scores, rng.normal(mean, 2)).values(scores)
    assert values[0] == pytest.approx(mean[0] + 2 * NORMAL, abs=0.5)


@pytest.mark.parametrize(("rows", "bias"), [(0, 0), (10, 3), (100, 0), (3000, 0)])
def test_a_distribution_is_left_alone_without_clear_evidence(rows, bias):
    scores = np.tile(50 + bias + NORMAL, (3000, 1))
    spread = learn(scores[:rows], np.random.default_rng(0).normal(50, 1, rows))
    assert (spread.values(scores) == scores).all()


@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.floats(0, 1e6), st.integers(0, 3)), max_size=60))
def test_values_rise_and_are_finite(rows):
    forecast, outcome, weight = np.array(rows, float).reshape(-1, 3).T
    values = PredictiveDistribution.fit(forecast[:, None], outcome, weight).values(
        np.array([[0.0], [5], [1e7]])
    )
    assert np.isfinite(values).all()
    assert (np.diff(values, prepend=0) >= 0).all()


def test_a_sample_keeps_its_weights_and_its_heavy_tail():
    assert equal_mass_means(np.array([7, 2, 99]), np.array([6.0, 1, 0])).tolist() == [2] * 7 + [7] * 42
    assert equal_mass_means(np.r_[np.ones(999), 1e6], np.ones(1000)).mean() == pytest.approx(1000.999)


@pytest.mark.parametrize("ratio", [0.05, 0.1, 0.5, 0.625, 0.9, 0.99])
def test_a_critical_ratio_at_a_saved_level_orders_that_quantile(ratio):
    saved = {0.05: 3, 0.1: 4, 0.5: 20, 0.625: 21, 0.9: 70, 0.99: 200}
    values = from_quantiles(list(saved), np.array([list(saved.values())]))
    order, _ = best_quantity(lambda _, q, d: np.minimum(q, d) - (1 - ratio) * q, values, 0, None, None)
    assert order == pytest.approx(saved[ratio])


def test_crossing_quantiles_are_put_in_order_and_tails_stop_at_zero():
    values = from_quantiles([0.9, 0.1, 0.5], np.array([[10.0, 1, 12]]))
    assert values.shape == (1, VALUES)
    assert values[0, [0, 4, 24, 44]] == pytest.approx([0, 1, 10, 12])
    assert (np.diff(values) >= 0).all()


def test_a_lone_quantile_is_the_only_value_even_after_a_spread_is_learned():
    saved = np.arange(10.0, 30)[:, None]
    values = from_quantiles([0.9], saved)
    assert (learn(values, saved[:, 0] - 5).values(values) == saved).all()
