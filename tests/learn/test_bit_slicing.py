import subprocess
import sys

import lightgbm
import numpy as np
import pytest
from tables import payments, simple

import netgain
from netgain.learn.bit_slicing import BitSlicedTrees
from netgain.learn.lightgbm_trees import Trees

SETTINGS = {
    "stumps": {"num_leaves": 2},
    "the most leaves": {"num_leaves": 64, "min_data_in_leaf": 2},
    "three outcomes": {"objective": "multiclass", "num_class": 3, "num_leaves": 9},
    "a forest": {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5, "num_leaves": 20},
    "one category at a time": {"max_cat_to_onehot": 200},
    "no split": {"min_data_in_leaf": 5_000},
}


def features(rng, rows):
    x = np.c_[rng.normal(size=(rows, 3)), rng.integers(-2, 3, rows), rng.integers(70, size=rows)]
    x[rng.random(rows) < 0.2, 1] = np.nan
    return x.astype(np.float32)


def trained(settings):
    rng = np.random.default_rng(0)
    x = features(rng, 3_000)
    y = ((x[:, 0] > 0.3).astype(int) + np.isnan(x[:, 1]) + (x[:, 1] > 1) + x[:, 3] + x[:, 4] % 7) % 3
    rows = lightgbm.Dataset(x, y, categorical_feature=[4], params={"verbosity": -1})
    return lightgbm.train({"verbosity": -1, "min_data_per_group": 5} | settings, rows, 20)


@pytest.mark.parametrize("rows", [1, 2, 3_001, 16_385])
@pytest.mark.parametrize("name", SETTINGS)
def test_bit_slicing_gives_lightgbms_own_output_to_the_last_bit(name, rows):
    booster, rng = trained(SETTINGS[name]), np.random.default_rng(1)
    sliced, x = BitSlicedTrees.from_text(booster.model_to_string()), features(rng, rows)
    x[rng.random(x.shape) < 0.05] = np.nan  # also where training saw no blank
    x[rng.random(rows) < 0.05, 4] = 500  # a category that it never saw
    for feature, tests in sliced.features.items():
        if feature != 4:  # values on both sides of each threshold
            edges = np.r_[tests.thresholds, np.nextafter(tests.thresholds, np.float32(np.inf))][:, 0]
            edges = edges[(np.abs(edges) > 1e-30) & (np.abs(edges) < 1e30)][: rows // 2]
            x[: len(edges), feature] = edges
    np.testing.assert_array_equal(sliced.predict(x), booster.predict(x, raw_score=True).reshape(rows, -1))


def test_trees_with_many_leaves_are_walked():
    booster = trained({"num_leaves": 65, "min_data_in_leaf": 2})
    trees, x = Trees(booster.model_to_string()), features(np.random.default_rng(1), 5_000)
    assert trees.bit_sliced is None
    np.testing.assert_array_equal(trees.predict(x)[:, 0], booster.predict(x))


def test_deciding_a_file_does_not_wait_for_lightgbm_to_load(tmp_path):
    payments(500).write_parquet(tmp_path / "new.parquet")
    netgain.fit(payments(500), simple(), "lightgbm").save(tmp_path / "p.policy")
    script = "import netgain, sys; netgain.load('p.policy').decide('new.parquet'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert "netgain.learn.bit_slicing" in loaded
    assert not {"lightgbm", "sklearn"} & {*loaded}
