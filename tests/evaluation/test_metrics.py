import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from netgain.evaluation.metrics import score_confusion, score_ranking


@given(st.integers(0, 999), st.sampled_from([2, 3, 1_000]))
def test_ranking_metrics_are_those_of_scikit_learn(seed, levels):
    rng = np.random.default_rng(seed)
    scores, hit, weight = (
        rng.integers(levels, size=60) / 7,
        rng.random(60) < 0.3,
        rng.integers(3, size=60) / 2,
    )
    hit[:2], weight[:2] = (True, False), 1
    assert score_ranking(scores, hit, weight) == {
        "average_precision": pytest.approx(
            metrics.average_precision_score(hit, scores, sample_weight=weight)
        ),
        "roc_auc": pytest.approx(metrics.roc_auc_score(hit, scores, sample_weight=weight)),
    }


@given(st.integers(0, 999), st.sampled_from([2, 4]))
def test_metrics_of_a_confusion_table_are_those_of_scikit_learn(seed, size):
    counts = np.random.default_rng(seed).integers(3, size=size * size) * 1.5
    counts[0] += 1
    (said, true), pos_label = np.divmod(np.arange(size * size), size), seed % 2
    average = {"average": "binary", "pos_label": pos_label} if size == 2 else {"average": "macro"}
    known = metrics.precision_recall_fscore_support(
        true, said, sample_weight=counts, zero_division=0, **average
    )
    known = [*known[:3], metrics.matthews_corrcoef(true, said, sample_weight=counts)]
    assert list(score_confusion(counts.reshape(size, size), pos_label).values()) == pytest.approx(known)
