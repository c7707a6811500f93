import itertools
from dataclasses import replace

import numpy as np
import pytest
from learn.training_data import drawn, earned, make_data, share_of_possible

from netgain.learn.classification import auto, bagging
from netgain.learn.classification.auto import fit_auto
from netgain.learn.classification.linear import fit_logistic, fit_money_linear


def test_it_matches_a_linear_model_where_the_truth_is_linear():
    def logit(x):
        return x.sum(axis=1) / 2 - 2

    data, (new, truth) = drawn(600, logit, 10)[0], drawn(10_000, logit, 10, seed=1)
    ours, line = (
        share_of_possible(new, truth, f(data).model.predict(new.x)) for f in (fit_auto, fit_logistic)
    )
    assert ours > line - 0.03


@pytest.mark.parametrize("more", [{}, {"gains": None}], ids=["with a payoff", "without"])
def test_it_finds_true_probabilities_that_no_line_can(more):
    def logit(x):
        return 3 * np.sign(x[:, 0] * x[:, 1]) - 2

    new, truth = drawn(2000, logit, 2, seed=1)
    chances = fit_auto(drawn(2000, logit, 2, **more)[0]).model.predict(new.x)
    assert np.abs(chances[:, 1] - truth).mean() < 0.06


@pytest.mark.parametrize(("rows", "positives"), [(200, 10), (1500, 150)])
def test_on_noise_it_stays_near_the_base_rate(rows, positives):
    rng = np.random.default_rng(0)
    errors = []
    for _ in range(4):
        fit = fit_auto(make_data(rng.normal(size=(rows, 10)), np.arange(rows) < positives))
        errors.append(
            np.abs(fit.model.predict(rng.normal(size=(500, 10)))[:, 1] * rows / positives - 1).mean()
        )
    assert np.mean(errors) < 0.15


def test_held_out_scores_come_from_models_that_did_not_see_the_rows():
    """Each group has its own random outcome, which only a model that saw the group could know."""
    group = np.arange(600) // 10
    y = np.random.default_rng(0).integers(2, size=60)[group]
    rows, chances = fit_auto(make_data(group[:, None], y, levels=(60,), groups=group)).held_out
    assert rows.tolist() == list(range(600))
    assert (chances.argmax(axis=1) == y).mean() < 0.7


def test_thinning_keeps_probabilities_true_and_the_held_out_rows_representative(monkeypatch):
    monkeypatch.setattr(bagging, "COMMON_ROWS", 0)
    monkeypatch.setattr(bagging, "COMMON_RATIO", 4)
    monkeypatch.setattr(auto, "HELD_OUT_ROWS", 10_000)
    data, truth = drawn(20_000, lambda x: x[:, 0] - 4.5)
    assert len(bagging.downsample_majority(data)[0]) < 2500
    fit = fit_auto(data)
    rows, chances = fit.held_out
    assert len(rows) == pytest.approx(10_000, rel=0.05)
    for rate in (data.y[rows].mean(), chances[:, 1].mean(), fit.model.predict(data.x)[:, 1].mean()):
        assert rate == pytest.approx(truth.mean(), rel=0.2)


def test_with_time_the_final_model_has_seen_the_latest_rows():
    """A second signal appears only in the last sixth, on which no forward fold trains."""
    time = np.arange(1200)
    x = np.random.default_rng(0).integers(2, size=(1200, 2)) * np.c_[np.ones(1200), time >= 1000]
    fit = fit_auto(make_data(x, x.any(axis=1), time=time))
    assert fit.held_out[0].min() == 400
    neither, late = fit.model.predict(np.array([[0, 0], [0, 1]], np.float32))[:, 1]
    assert late > 0.5 > neither


def test_a_larger_budget_tries_more_candidates(monkeypatch):
    """On a clock that ticks once for each finished candidate."""
    tried, calibrate = [], auto.calibrate
    monkeypatch.setattr("time.monotonic", lambda: len(tried))
    monkeypatch.setattr(auto, "calibrate", lambda *given: tried.append(1) or calibrate(*given))
    counts = []
    for budget in (0.001, 8, None):
        tried.clear()
        fit_auto(drawn(100, time_budget=budget)[0])
        counts.append(len(tried))
    assert counts == [1, 7, 5]


def test_without_a_budget_the_clock_changes_nothing(monkeypatch):
    data = drawn(200)[0]
    first = fit_auto(data).model.predict(data.x)
    monkeypatch.setattr("time.monotonic", itertools.count(step=1000).__next__)
    np.testing.assert_array_equal(fit_auto(data).model.predict(data.x), first)


def test_the_currency_changes_nothing():
    data = drawn(300)[0]
    in_cents = replace(data, gains=data.gains * 128)
    np.testing.assert_allclose(
        *(fit_auto(each).model.predict(data.x) for each in (data, in_cents)), atol=1e-3
    )


def test_a_line_trained_on_money_serves_the_rows_that_hold_the_money():
    """The feature points one way on many small amounts, and the other way on a few large ones."""
    rng = np.random.default_rng(0)
    x, large = rng.normal(size=(2000, 1)), np.arange(2000) < 400
    y = (x[:, 0] > 0) == large
    data = make_data(x, y, gains=np.where(large, 100, 1)[:, None, None] * np.eye(2))
    on_money, on_likelihood = (
        earned(data, f(data).model.predict(data.x)) for f in (fit_money_linear, fit_logistic)
    )
    assert on_money > 38_000
    assert on_likelihood < 4000
