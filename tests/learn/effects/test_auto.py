from dataclasses import replace

import numpy as np
import pytest
from learn.effects.experiments import make_experiment
from scipy.special import expit

from netgain.case.splits import Splitter
from netgain.learn.effects.auto import fit_auto


def confounded(x):
    return 0.05 + 0.9 * expit(x[:, :1] * [-2, 2])


def predict_effects(data):
    means = fit_auto(data).model.predict(data.x)[..., 1]
    return means[:, 1:] - means[:, :1]


@pytest.mark.parametrize("is_number", [False, True])
def test_equal_effects_come_out_exactly_equal_in_most_confounded_logs(is_number):
    def means(x):
        return 0.8 * expit(3 * x[:, :1] * np.abs(x[:, 1:2]) - 1) + [0, 0.2]

    found = [predict_effects(make_experiment(1_500, means, confounded, is_number, n)[0]) for n in range(8)]
    assert sum(np.ptp(effects) < 1e-12 for effects in found) >= 6
    assert np.mean(found) == pytest.approx(0.2, abs=0.025)


def test_an_effect_in_the_middle_of_a_column_is_found_in_a_confounded_log():
    data, truth = make_experiment(
        5_000, lambda x: 0.6 * expit(2 * x[:, :1]) + (np.abs(x[:, 1:2]) < 0.7) * [0, 0.3], confounded
    )
    assert np.abs(predict_effects(data)[:, 0] - (truth[:, 1] - truth[:, 0])).mean() < 0.07


def test_one_of_ten_arms_helps_half_of_the_rows():
    data, truth = make_experiment(4_000, lambda x: (x[:, :1] > 0) * np.eye(10)[7], is_number=True)
    assert np.abs(predict_effects(data) - truth[:, 1:]).mean() < 0.06


def test_an_arm_with_one_row_in_fifty_is_learned():
    data, truth = make_experiment(
        6_000, lambda x: x[:, :1] + np.sign(x[:, 1:2]) * [0, 0.5], lambda x: [0.98, 0.02], is_number=True
    )
    assert ((predict_effects(data)[:, 0] > 0) == (truth[:, 1] > truth[:, 0])).mean() > 0.9


def test_each_of_three_outcomes_has_its_own_effect():
    data, truth = make_experiment(4_000, lambda x: 0.3 + (x[:, :1] > 0) * [0, 0.4])
    is_third = np.random.default_rng(1).random(4_000) < 0.25
    shares = fit_auto(replace(data, y=np.where(is_third, 2, data.y), outcomes=3)).model.predict(data.x)
    expected = np.stack([0.75 * (1 - truth), 0.75 * truth, 0.25 + 0 * truth], axis=2)
    assert np.abs(np.diff(shares - expected, axis=1)).mean() < 0.03


def test_copies_of_a_row_in_one_group_are_no_evidence():
    def count_equal(grouped):
        rows = np.arange(3_000) // 10
        splitter = Splitter(3_000, groups=rows if grouped else None)
        logs = (make_experiment(300, lambda x: 0 * x[:, :2] + 0.5, seed=n)[0].take(rows) for n in range(4))
        return sum(np.ptp(predict_effects(replace(log, splitter=splitter))) < 1e-12 for log in logs)

    assert count_equal(grouped=True) >= 3
    assert count_equal(grouped=False) == 0


def test_with_no_time_left_only_the_glm_is_tried():
    data, _ = make_experiment(2_000, lambda x: expit(x[:, :1] * [-1, 1]))
    model = fit_auto(replace(data, time_budget=0.0)).model
    assert model.means[0].parts == ()
    assert (model.predict(data.x)[..., 1].argmax(axis=1) == (data.x[:, 0] > 0)).mean() > 0.9
