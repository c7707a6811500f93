import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from netgain.case.splits import Splitter
from netgain.decide.predictive_distribution import average, variance
from netgain.learn.base import TrainingData
from netgain.learn.regression.models import FIRST_ROWS, LEARNERS
from netgain.learn.regression.series import SeriesEncoder

auto = LEARNERS["auto"]


def make_data(x, y, levels=None, time=None, weight=None):
    x = np.asarray(x, np.float32)
    weight = np.ones(len(y)) if weight is None else weight
    return TrainingData(
        x, levels or (0,) * x.shape[1], np.asarray(y, float), 0, weight, Splitter(len(y), time=time)
    )


def shops(days=240):
    """Four numbered stores of very different size and two products; the first store closes on Sundays."""
    rng = np.random.default_rng(0)
    day, store, product = np.indices((days, 4, 2)).reshape(3, -1)
    offer = rng.random(len(day)) < 0.3
    mean = np.array([30, 4, 900, 100])[store] * (1 + 2 * product) * np.where(offer, 1.5, 1)
    mean *= np.where(day % 7 == 6, np.array([0, 1, 2, 0.5])[store], 1)
    x = np.column_stack([day, day % 7, offer, 10 * store + 3, product])
    return make_data(x, rng.poisson(mean), (0, 7, 0, 0, 2), day.astype(float)), mean


def test_importing_the_learners_loads_nothing_heavy():
    code = "import sys, netgain.learn.regression.models; assert not {'lightgbm', 'sklearn', 'scipy'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_constant_forecast_is_the_weighted_sample():
    data = make_data(np.zeros((2, 1)), [10, 20], weight=np.array([1, 6]) / 3.5)
    assert LEARNERS["constant"](data).model.predict(data.x).tolist() == [[10] * 15 + [20] * 50] * 2


def test_stores_and_products_are_found_and_offers_are_not():
    data, _ = shops()
    assert sorted(SeriesEncoder.fit(data).features) == [3, 4]
    assert not len(SeriesEncoder.fit(data.take(np.arange(0, len(data.y), 8))).features)


@pytest.mark.parametrize("name", ["linear", "auto"])
def test_series_of_every_size_are_forecast_with_their_own_spread(name):
    data, mean = shops()
    past, future = np.flatnonzero(data.splitter.time < 200), data.splitter.time >= 200
    values = LEARNERS[name](data.take(past)).model.predict(data.x[future])
    assert average(values) == pytest.approx(mean[future], rel=0.15, abs=1)
    is_open = mean[future] > 0
    assert (data.y[future] <= values[:, 52])[is_open].mean() == pytest.approx(0.9, abs=0.06)
    assert (values[~is_open, 37] == 0).all()


@pytest.mark.parametrize("name", ["mean-forecast", "forest", "lightgbm"])
def test_mean_models_give_one_column_close_to_the_mean(name):
    data, mean = shops()
    scores = LEARNERS[name](data).model.predict(data.x)
    assert scores.shape == (len(mean), 1)
    assert np.abs(scores[:, 0] - mean).mean() < 0.2 * mean.mean()


def test_a_new_store_is_forecast_like_a_middling_one():
    data, _ = shops()
    unseen = np.array([[240, 2, 0, 77, 0], [240, 2, 0, np.nan, 0]], np.float32)
    assert (np.abs(np.log(average(auto(data).model.predict(unseen)) / 57)) < 1).all()


def test_a_blank_store_is_a_store_and_exact_data_is_forecast_exactly():
    data, mean = shops()
    data = replace(data, x=np.where((data.x == 23) & (np.arange(5) == 3), np.nan, data.x), y=mean)
    assert auto(data).model.predict(data.x[-56:])[:, 32] == pytest.approx(mean[-56:], rel=0.01, abs=0.1)


def test_one_freak_outcome_leaves_the_other_series_alone():
    data, mean = shops()
    data.y[1001] = 999_999
    others = np.flatnonzero(data.x[:, 3] != data.x[1001, 3])[-42:]
    assert auto(data).model.predict(data.x[others])[:, 32] == pytest.approx(mean[others], rel=0.2, abs=1.5)


def test_rare_large_amounts_are_no_freaks():
    data = make_data(np.zeros((3000, 1)), 1000.0 * (np.arange(3000) % 300 == 0))
    assert average(auto(data).model.predict(data.x[:1])).mean() == pytest.approx(10 / 3, rel=0.1)


def test_the_forecast_follows_the_latest_level():
    day = np.arange(400.0)
    y = np.random.default_rng(0).poisson(np.where(day < 340, 100, 60))
    data = make_data(day[:, None] % 7, y, (7,), day)
    assert average(auto(data).model.predict(data.x[:7])).mean() == pytest.approx(60, abs=5)


def test_a_level_that_has_always_swung_back_is_expected_to_again():
    day = np.arange(800.0)
    y = np.random.default_rng(0).poisson(np.where(day // 50 % 2, 120, 80))
    data = make_data(day[:, None], y, time=day)
    assert average(auto(data).model.predict(data.x[-1:] + 100)).mean() == pytest.approx(100, abs=8)


def test_held_out_forecasts_know_nothing_of_later_rows():
    data, _ = shops()
    changed = replace(data, y=np.where(data.splitter.time >= 230, 5 * data.y, data.y))
    (rows, before), (_, after) = (LEARNERS["linear"](each).held_out for each in (data, changed))
    assert data.splitter.time[rows].min() >= 80
    assert average(after).mean() == pytest.approx(average(before).mean(), rel=0.05)


def test_effects_add_where_the_quantity_is_often_negative():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (500, 2))
    values = auto(make_data(x, rng.normal(30 * x[:, 0], 2))).model.predict(np.array([[-0.5, 0]], np.float32))
    assert (average(values)[0], variance(values)[0] ** 0.5) == pytest.approx((-15, 2), abs=1)


def test_trees_find_an_interaction_that_the_regression_misses():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (1500, 2))
    data = make_data(x, rng.poisson(np.where(x[:, 0] == x[:, 1], 40, 10)))
    corners = np.array([[0, 0], [0, 1]], np.float32)
    assert average(auto(data).model.predict(corners)) == pytest.approx([40, 10], abs=2)


def test_a_few_heavy_tailed_amounts_are_forecast_near_their_mean():
    rng = np.random.default_rng(0)
    data = make_data(rng.normal(size=(12, 30)), rng.lognormal(3, 1, 12))
    means = average(auto(data).model.predict(rng.normal(size=(50, 30)).astype(np.float32)))
    assert means == pytest.approx(data.y.mean(), rel=0.3)


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("rows", [1, 2, 7, 40])
@pytest.mark.parametrize("value", [0, 6, -2.5])
def test_tiny_constant_data_gives_that_constant(name, rows, value):
    x = np.column_stack([np.arange(rows), np.full(rows, np.nan), np.zeros(rows)])
    for features, time in ((x, None), (x, np.arange(rows) // 2.0), (x, np.zeros(rows)), (x[:, :0], None)):
        data = make_data(features, np.full(rows, value), (0, 0, 1)[: features.shape[1]], time)
        assert LEARNERS[name](data).model.predict(data.x) == pytest.approx(value, abs=0.01)


def test_rows_without_weight_teach_nothing_and_a_seed_repeats_exactly():
    data, _ = shops(60)
    counted = np.arange(len(data.y)) % 5 > 0
    padded = auto(replace(data, y=np.where(counted, data.y, 1e6), weight=counted * 1.0))
    plain = auto(data.take(np.flatnonzero(counted)))
    assert (padded.model.predict(data.x) == plain.model.predict(data.x)).all()
    assert counted[padded.held_out[0]].all()


def test_a_spent_time_budget_keeps_only_the_latest_rows():
    data, _ = shops(1000)
    rows, _ = LEARNERS["linear"](replace(data, time_budget=1e-9)).held_out
    assert len(data.y) - FIRST_ROWS <= rows.min() < rows.max() == len(data.y) - 1
    assert len(LEARNERS["linear"](replace(data, time_budget=1e9)).held_out[0]) > 5000
