import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from learn.training_data import make_data

from netgain.learn.classification.losses import (
    Loss,
    base_logits,
    log_loss,
    make_log_loss,
    regrets,
    smoothed_regret,
    softmax,
    stake_weights,
    to_logits,
)


@st.composite
def problems(draw):
    """Logits, outcomes and gains."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    actions, outcomes = draw(st.integers(2, 4)), draw(st.integers(2, 4))
    logits = to_logits(rng.normal(size=(6, outcomes)))
    return logits, rng.integers(outcomes, size=6), rng.normal(size=(6, actions, outcomes))


def slope(function, logits, column):
    step = 1e-6 * np.eye(logits.shape[1])[column]
    return (function(logits + step) - function(logits - step)) / 2e-6


@given(problems(), st.sampled_from([1, 4]))
def test_gradients_match_finite_differences(problem, sharpness):
    logits, y, gains = problem
    for loss in (lambda z: log_loss(z, y), lambda z: smoothed_regret(z, y, regrets(gains), sharpness)):
        numeric = [slope(lambda z, f=loss: f(z).value, logits, k) for k in range(logits.shape[1])]
        np.testing.assert_allclose(loss(logits).gradient.T, numeric, atol=1e-6)
        assert (loss(logits).hessian >= 0).all()


@given(problems())
def test_the_curvature_of_log_loss_matches_finite_differences(problem):
    logits, y, _ = problem
    numeric = slope(lambda z: log_loss(z, y).gradient[:, 0], logits, 0)
    np.testing.assert_allclose(log_loss(logits, y).hessian[:, 0], numeric, atol=1e-6)


@given(problems())
def test_sharp_smoothed_regret_is_that_of_the_action_of_highest_expected_gain(problem):
    logits, y, gains = problem
    rows = np.arange(len(y))
    action = np.einsum("iak,ik->ia", gains, softmax(logits)).argmax(axis=1)
    forgone = gains[rows, :, y].max(axis=1) - gains[rows, action, y]
    np.testing.assert_allclose(smoothed_regret(logits, y, regrets(gains), 1e7).value, forgone, atol=1e-6)


@given(problems())
def test_a_hopeless_action_changes_nothing(problem):
    logits, y, gains = problem
    more = np.concatenate([gains, gains[:, :1] - 1e9], axis=1)
    with_it, without = (smoothed_regret(logits, y, regrets(each), 2).value for each in (more, gains))
    np.testing.assert_allclose(with_it, without, atol=1e-6)


def test_two_by_two_is_a_sigmoid_around_the_break_even():
    """A miss costs 7 and a false alarm 1, so odds of 1:7 are a toss-up and odds of 3:7 act 3 times in 4."""
    gains = np.tile([[0, -7], [-1, 0]], (4, 1, 1))
    logits = np.log([[1 / 7], [1 / 7], [3 / 7], [3 / 7]])
    loss = smoothed_regret(logits, np.array([0, 1, 0, 1]), regrets(gains))
    np.testing.assert_allclose(loss.value, [1 / 2, 7 / 2, 3 / 4, 7 / 4])


@pytest.mark.parametrize("sharpness", [1, 6, 1e7])
def test_the_closed_form_for_two_by_two_agrees_with_the_general_one(sharpness):
    rng = np.random.default_rng(0)
    regret = regrets(rng.integers(-2, 3, (400, 2, 2)))  # with ties, and with actions that are always best
    logits, y = rng.normal(0, 3, (400, 1)), rng.integers(2, size=400)
    logits[:40] *= 1e6
    closed = Loss(y, np.ones(400), np.zeros((400, 1)), regret, sharpness)(logits)
    general = smoothed_regret(logits, y, regret, sharpness)
    np.testing.assert_allclose(closed.value, general.value, atol=1e-12)
    np.testing.assert_allclose(closed.gradient, general.gradient, atol=1e-12)
    np.testing.assert_allclose(2 * closed.hessian, general.hessian + general.hessian.mean(), atol=1e-12)


def test_extreme_logits_and_rows_with_nothing_at_stake_stay_finite():
    gains = np.array([[[0, -7], [-1, 0]], [[0, 0], [0, 0]], [[1, 1], [0, 0]]])
    loss = smoothed_regret(np.array([[-1e6], [0], [1e6]]), np.array([1, 0, 1]), regrets(gains))
    np.testing.assert_allclose(loss.value, [7, 0, 0], atol=1e-9)
    np.testing.assert_allclose(loss.gradient, 0, atol=1e-9)


def test_stake_weights_follow_what_the_decision_can_change():
    earned = np.array([[2.0, 0, 1], [-196, 0, -5], [3, 3, 3]])
    np.testing.assert_allclose(stake_weights(earned), np.array([2, 196, 0]) / 66)
    assert stake_weights(0 * earned).tolist() == [1, 1, 1]


def test_base_logits_are_the_weighted_log_odds():
    assert base_logits(np.array([0, 1]), 2, np.array([99.5, 0.5])) == pytest.approx([np.log(0.01)])


@pytest.mark.parametrize("stake_power", [0, 0.5, 1])
def test_weighting_by_the_stakes_leaves_the_true_probability_as_the_optimum(stake_power):
    """Weighted, a fifth of the rows are positive at both amounts."""
    y, weight = np.array([0, 1, 0, 1]), np.array([1.6, 0.4, 1.6, 0.4])
    loss = make_log_loss(
        make_data(np.zeros((4, 1)), y, weight=weight, amount=np.array([3, 3, 900, 900])), stake_power
    )
    gradient = loss(np.full((4, 1), np.log(0.2 / 0.8))).gradient
    np.testing.assert_allclose(gradient.reshape(2, 2).sum(axis=1), 0, atol=1e-12)
    assert (loss.weight[3] > 10 * loss.weight[1]) == (stake_power > 0)
