import inspect

import pytest
from learn.training_data import drawn, make_data

from netgain.learn.classification.models import LEARNERS
from netgain.learn.classification.tuning import SPACES, sample_settings, tune


def test_every_learner_but_auto_has_settings_that_it_takes():
    assert set(SPACES) == set(LEARNERS) - {"auto"}
    for name in SPACES:
        for settings in sample_settings(name, seed=0):
            inspect.signature(LEARNERS[name]).bind(None, **settings)


@pytest.mark.parametrize("more", [{}, {"gains": None}], ids=["on money", "on log-loss"])
def test_a_penalty_is_heavy_for_noise_and_light_for_a_clean_signal(more):
    noise = drawn(300, lambda x: 0 * x[:, 0] - 3, width=60, **more)[0]
    signal = drawn(300, lambda x: 30 * x[:, 0], width=1, **more)[0]
    assert tune("logistic", noise)[1]["ridge"] >= 100
    assert tune("logistic", signal)[1]["ridge"] <= 1


def test_rows_that_cannot_be_split_keep_the_defaults():
    assert tune("logistic", make_data([[0]], [1]))[1] == {"ridge": 1}
