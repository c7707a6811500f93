import numpy as np
import pytest
from learn.tasks import task_of

from netgain.learn.classification.losses import likelihood


@pytest.mark.parametrize("heed", [0, 0.5, 1])
def test_heeding_the_stakes_leaves_the_true_probability_as_the_optimum(heed):
    """Weighted, a fifth of the rows are positive at both amounts."""
    y, weight = np.array([0, 1, 0, 1]), np.array([1.6, 0.4, 1.6, 0.4])
    goal = likelihood(task_of(np.zeros((4, 1)), y, weight=weight, amount=np.array([3, 3, 900, 900])), heed)
    gradient = goal(np.full((4, 1), np.log(0.2 / 0.8))).gradient
    np.testing.assert_allclose(gradient.reshape(2, 2).sum(axis=1), 0, atol=1e-12)
    assert (goal.weight[3] > 10 * goal.weight[1]) == (heed > 0)
