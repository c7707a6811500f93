from dataclasses import replace

import numpy as np
import pytest
from learn.effects.experiments import make_experiment

from netgain.learn.effects.models import LEARNERS

pytestmark = pytest.mark.parametrize("name", LEARNERS)


def with_blanks_and_categories(data):
    x = data.x.copy()
    x[::3, 0], x[:, 1], x[:, 2] = np.nan, np.arange(len(x)) % 5, np.nan
    return replace(data, x=x, levels=(0, 6, 0))


AWKWARD = {
    "thirty rows": lambda data: data.take(np.arange(30)),
    "one row": lambda data: data.take(np.arange(1)),
    "no features": lambda data: replace(data, x=data.x[:, :0], levels=()),
    "constant features": lambda data: replace(data, x=0 * data.x),
    "blanks and categories": with_blanks_and_categories,
    "an absent arm": lambda data: data.take(np.flatnonzero(data.arm != 1)),
    "one arm": lambda data: data.take(np.flatnonzero(data.arm == 2)),
    "one outcome": lambda data: replace(data, y=0 * data.y),
    "no propensities": lambda data: replace(data, propensities=np.eye(3)[data.arm]),
    "an arm without weight": lambda data: replace(data, weight=1.5 * (data.arm > 0)),
    "time": lambda data: replace(data, splitter=replace(data.splitter, time=np.arange(len(data.y)))),
    "one group": lambda data: replace(data, splitter=replace(data.splitter, groups=0 * data.arm)),
}


@pytest.mark.parametrize("outcomes", [0, 2, 3])
@pytest.mark.parametrize("change", AWKWARD)
def test_awkward_tables_give_shares_for_each_arm(name, change, outcomes):
    data, _ = make_experiment(150, lambda x: np.c_[0 * x[:, 0], x[:, 0] > 0, x[:, 0] < 0] * 0.7 + 0.1)
    data = AWKWARD[change](replace(data, outcomes=outcomes, y=data.y if outcomes else data.y * 7.5))
    model = LEARNERS[name](data).model
    shares = model.predict(data.x)
    assert shares.shape == (len(data.y), 3, outcomes or 2)
    np.testing.assert_allclose(shares.sum(axis=2), 1)
    assert not outcomes or shares.min() >= 0
    assert model.predict(data.x[:0]).shape == (0, 3, outcomes or 2)


@pytest.mark.parametrize("is_number", [False, True])
def test_the_better_arm_is_found_on_each_side(name, is_number):
    data, truth = make_experiment(
        3_000, lambda x: 0.5 + 0.3 * np.tanh(2 * x[:, :1]) * [-1, 1], is_number=is_number
    )
    found = LEARNERS[name](data).model.predict(data.x)[..., 1]
    assert (found.argmax(axis=1) == truth.argmax(axis=1)).mean() > 0.8
    np.testing.assert_allclose(found.mean(axis=0), truth.mean(axis=0), atol=0.04)


def test_weights_count(name):
    data, _ = make_experiment(2_000, lambda x: np.full((len(x), 2), 0.5))
    data = replace(data, x=0 * data.x, weight=np.where((data.arm == 1) & (data.y == 1), 2, 2 / 3))
    found = LEARNERS[name](data).model.predict(data.x)[..., 1]
    np.testing.assert_allclose(found.mean(axis=0), [0.5, 0.75], atol=0.03)
