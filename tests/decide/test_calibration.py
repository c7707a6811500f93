import numpy as np
import pytest

from netgain.decide.calibration import Calibration
from netgain.decide.scores import Scores

RNG = np.random.default_rng(0)
LOGIT = RNG.normal(-3, 1.5, 60_000)
TRUTH = 1 / (1 + np.exp(-LOGIT))
OUTCOME = (RNG.random(len(TRUTH)) < TRUTH).astype(int)
ONES = np.ones(len(TRUTH))


def test_good_probabilities_are_left_alone():
    assert Calibration.fit(Scores(TRUTH, 1, True), OUTCOME, ONES).changes_nothing


@pytest.mark.parametrize(
    "scores",
    [
        Scores(1 / (1 + np.exp(-LOGIT - np.log(10))), 1, True),
        Scores(1 / (1 + np.exp(-3 * LOGIT)), 1, True),
        Scores(1 - TRUTH, 1, True),
        Scores(1 - TRUTH, 0, True),
        Scores(600 - 40 * LOGIT, 1, False),
        Scores(1 / (1 + np.exp(-np.where(LOGIT > -1.5, 3 * LOGIT + 3, LOGIT))), 1, True),
    ],
    ids=["resampled", "overconfident", "reversed", "other outcome", "points", "bent"],
)
def test_distorted_scores_come_back_to_the_true_chance(scores):
    found = Calibration.fit(scores, OUTCOME, ONES).probabilities(scores)
    assert np.abs(found[:, 1] - TRUTH).mean() < 0.004
    assert found.sum(axis=1) == pytest.approx(1)


def test_weights_restore_a_thinned_outcome():
    weight = np.where(OUTCOME == 1, 1.0, 5.0)
    scores = Scores(TRUTH, 1, True)
    found = Calibration.fit(scores, OUTCOME, weight).probabilities(scores)[:, 1]
    assert np.abs(found - 1 / (1 + 5 * np.exp(-LOGIT))).mean() < 0.002


def test_many_outcomes_are_calibrated_together():
    truth = RNG.dirichlet([4, 2, 1, 0.5], 20_000)
    outcome = (RNG.random((len(truth), 1)) > truth.cumsum(axis=1)).sum(axis=1)
    bent = truth**2 * [1, 1, 4, 9]
    scores = Scores(bent / bent.sum(axis=1, keepdims=True), are_probabilities=True)
    assert (
        np.abs(Calibration.fit(scores, outcome, ONES[:20_000]).probabilities(scores) - truth).mean() < 0.006
    )
