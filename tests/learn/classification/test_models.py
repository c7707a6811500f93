import dataclasses
import subprocess
import sys

import numpy as np
import pytest
from learn.training_data import drawn, make_data, share_of_possible

from netgain.errors import InputError
from netgain.learn.classification.models import LEARNERS

each_learner = pytest.mark.parametrize("name", LEARNERS)


@pytest.fixture(autouse=True)
def _needs_xgboost(request):
    if "xgboost" in request.node.name:
        pytest.importorskip("xgboost")


def awkward_tasks():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(40, 3)), np.arange(40) % 2
    with_missing = np.c_[np.where(x[:, 0] > 0, np.nan, x[:, 1]), np.full(40, np.nan), np.where(y, np.nan, 1)]
    return {
        "one row": make_data(x[:1], y[:1]),
        "two rows": make_data(x[:2], y[:2]),
        "one outcome present": make_data(x, 0 * y),
        "absent and lone outcomes": make_data(x, np.r_[3, y[1:]], outcomes=4),
        "constant columns": make_data(0 * x, y),
        "gaps": make_data(with_missing, y, levels=(0, 0, 3)),
        "wide": make_data(rng.normal(size=(12, 300)), y[:12]),
        "zero weights": make_data(x, y, weight=2.0 * y),
        "nothing at stake": make_data(x, y, gains=np.zeros((40, 2, 2))),
        "one group": make_data(x, y, groups=0 * y),
        "one moment": make_data(x, y, time=0 * y),
        "huge numbers": make_data(x * 1e30, y, amount=np.full(40, 1e15)),
    }


@each_learner
def test_awkward_tables_give_probabilities_in_silence(name, capfd):
    for kind, data in awkward_tasks().items():
        model = LEARNERS[name](data).model
        new = np.vstack([data.x, np.full_like(data.x[:1], np.nan), np.full_like(data.x[:1], 2)])
        chances = model.predict(new)
        assert chances.shape == (len(new), data.outcomes), kind
        assert (chances > 0).all(), kind
        np.testing.assert_allclose(chances.sum(axis=1), 1, err_msg=kind)
    assert capfd.readouterr() == ("", "")


@each_learner
def test_it_earns_most_of_what_is_possible_on_new_rows(name):
    new, truth = drawn(5000, seed=1)
    model = LEARNERS[name](drawn(800)[0]).model
    assert share_of_possible(new, truth, model.predict(new.x)) > 0.75


@each_learner
def test_it_learns_three_outcomes_from_unordered_categories(name):
    code, outcome = np.arange(600) % 4, np.array([2, 0, 1, 0])
    data = make_data(code[:, None], outcome[code], outcomes=3, levels=(5,))
    chances = LEARNERS[name](data).model.predict(data.x[:4])
    assert (chances @ data.gains[0].T).argmax(axis=1).tolist() == [2, 0, 1, 0]


@each_learner
def test_weights_count_as_copies(name):
    """One row in ten is positive, below the break-even of a fifth; weighted, they are half."""
    y = np.arange(400) % 10 == 0
    data = make_data(np.zeros((400, 1)), y, weight=np.where(y, 5, 5 / 9))
    chance = LEARNERS[name](data).model.predict(data.x[:1])[0, 1]
    assert chance > 0.45 if "money" in name else chance == pytest.approx(0.5, abs=0.02)


def rebuilt(value):
    """A copy made from fields alone, as loading a saved policy makes it."""
    if dataclasses.is_dataclass(value):
        return type(value)(**{f.name: rebuilt(getattr(value, f.name)) for f in dataclasses.fields(value)})
    if isinstance(value, tuple):
        return tuple(map(rebuilt, value))
    assert value is None or type(value) in (np.ndarray, str, int, float, bool)
    return value


@each_learner
def test_the_same_seed_gives_the_same_plain_model_on_any_threads(name):
    data = drawn(200)[0]
    first, second = (LEARNERS[name](dataclasses.replace(data, threads=n)).model for n in (1, 2))
    np.testing.assert_array_equal(first.predict(data.x), rebuilt(second).predict(data.x))
    np.testing.assert_allclose(first.predict(data.x[:1]), first.predict(data.x)[:1], rtol=1e-4)


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "money-lightgbm", "money-xgboost", "auto"])
def test_a_booster_starts_from_the_base_rate_and_is_read_as_a_probability(name):
    """With nothing to split on, 1% stays near 1%. From zero it would be a half, and read raw, below 0."""
    data = make_data(np.zeros((2000, 1)), np.arange(2000) % 100 == 0, amount=np.full(2000, 100.0))
    assert LEARNERS[name](data).model.predict(data.x[:1])[0, 1] == pytest.approx(0.01, rel=0.1)


def test_boosting_does_not_diverge_on_a_rare_outcome():
    data, truth = drawn(20_000, lambda x: 3 * x[:, 0] - 10)
    assert np.abs(LEARNERS["lightgbm"](data).model.predict(data.x)[:, 1] - truth).mean() < truth.mean()


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(InputError, match="pip install xgboost"):
        LEARNERS["xgboost"](drawn(50)[0])


def test_missing_openmp_says_how_to_install_it(monkeypatch, tmp_path):
    (tmp_path / "lightgbm.py").write_text("raise OSError('libgomp.so.1: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    with pytest.raises(InputError, match="brew install libomp"):
        LEARNERS["lightgbm"](drawn(50)[0])


def test_the_lineup_loads_nothing_heavy():
    code = "import sys, netgain.learn.classification.tuning; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"lightgbm", "scipy", "sklearn", "xgboost"} & set(loaded.split())
