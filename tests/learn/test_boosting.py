import numpy as np
import pytest
from learn.tasks import drawn

from netgain.learn.lightgbm_trees import Trees


@pytest.mark.parametrize("settings", [{}, {"objective": "multiclass", "num_class": 3}])
def test_summed_trees_predict_the_weighted_sum(settings):
    data = drawn(300)[0]
    first, second = (Trees.grow(data, data.y, rounds, num_leaves=rounds, **settings) for rounds in (3, 7))
    expected = 0.25 * first.predict(data.x) + 2 * second.predict(data.x)
    np.testing.assert_allclose(Trees.summed([(first, 0.25), (second, 2)]).predict(data.x), expected)
