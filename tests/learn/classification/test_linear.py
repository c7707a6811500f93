import numpy as np
from learn.training_data import drawn
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from netgain.learn.classification.linear import fit_logistic, fit_naive_bayes


def test_plain_models_agree_with_scikit_learn():
    data = drawn(2000, weight=np.linspace(0.5, 1.5, 2000))[0]
    for ours, theirs in ((fit_logistic, LogisticRegression()), (fit_naive_bayes, GaussianNB())):
        expected = theirs.fit(data.x, data.y, sample_weight=data.weight).predict_proba(data.x)
        np.testing.assert_allclose(ours(data).model.predict(data.x), expected, atol=0.01)
