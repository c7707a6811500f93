import lightgbm
import numpy as np
import pytest
from learn.training_data import drawn

from netgain.learn.lightgbm_trees import Trees


@pytest.mark.parametrize("settings", [{}, {"objective": "multiclass", "num_class": 3}])
def test_summed_trees_predict_the_weighted_sum(settings):
    data = drawn(300)[0]
    first, second = (Trees.fit(data, data.y, rounds, num_leaves=rounds, **settings) for rounds in (3, 7))
    expected = 0.25 * first.predict(data.x) + 2 * second.predict(data.x)
    np.testing.assert_allclose(
        Trees.from_weighted_sum([(first, 0.25), (second, 2)]).predict(data.x), expected
    )


@pytest.mark.parametrize(("rows", "unused"), [(1, "bit_sliced"), (100, "booster")])
def test_the_size_of_a_call_alone_chooses_how_it_is_scored(rows, unused, monkeypatch):
    data = drawn(3_000)[0]
    trees = Trees.fit(data, data.y, 5)
    expected = lightgbm.Booster(model_str=trees.text).predict(data.x[:rows])
    with monkeypatch.context() as patch:
        patch.setattr(Trees, unused, property(lambda _: pytest.fail(f"The {unused} was used.")))
        for _ in range(40):
            np.testing.assert_array_equal(trees.predict(data.x[:rows])[:, 0], expected)
