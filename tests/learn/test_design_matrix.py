import numpy as np
from learn.training_data import make_data

from netgain.learn.features import MOST_CATEGORIES, DenseEncoder


def test_numbers_are_standardised_gaps_flagged_and_categories_spread():
    x = [[1, 7, 0], [3, 7, 1], [np.nan, 7, 1]]
    dense = DenseEncoder.fit(make_data(x, [0, 1, 0], levels=(0, 0, 3)))
    new = np.array([[4, 9, 1], [np.nan, 7, 0], [2, 7, 2], [2, 7, np.nan]], np.float32)
    assert dense.transform(new).tolist() == [[2, 0, 1, 0], [0, 1, 0, 1], [0, 0, 0, 0], [0, 0, 0, 0]]


def test_only_the_commonest_categories_get_a_column():
    x = np.r_[np.arange(1000), 999][:, None]
    data = make_data(x, np.zeros(1001), levels=(1000,))
    columns = DenseEncoder.fit(data).transform(data.x)
    assert columns.shape[1] == MOST_CATEGORIES
    assert columns[-1].sum() == 1
