import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from tables import payments, simple

import netgain
from netgain import Case, InputError, MoneyClassifier

TRAIN, TEST = payments(4_000).drop("score"), payments(4_000, seed=1)
X, Y, NEW = TRAIN.drop("fraud"), TRAIN["fraud"], TEST.drop("fraud", "score")
CASE = simple(columns={"ignore": "amount"})
BY_TRUE_CHANCE = (
    TEST.filter(pl.col("score") <= 0.02).select((pl.col("amount") * (0.02 - pl.col("fraud"))).sum()).item()
)


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")  # from the check's own y of NaN
def test_it_passes_the_estimator_checks():
    results = check_estimator(MoneyClassifier(LogisticRegression()), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("estimator", [LogisticRegression(), None])
def test_it_decides_as_a_policy_does(estimator):
    model = pickle.loads(pickle.dumps(MoneyClassifier(estimator, CASE).fit(X.to_pandas(), Y)))
    actions = netgain.fit(TRAIN, CASE, estimator or "auto").decide(NEW)["action"]
    assert model.predict(NEW).tolist() == actions.to_list()
    earned = netgain.gain(TEST.with_columns(actions), CASE)
    assert model.score(NEW, TEST["fraud"]) == pytest.approx(earned)
    assert netgain.scorer(CASE)(model, NEW, TEST["fraud"]) == pytest.approx(earned)


@pytest.mark.parametrize(
    ("estimator", "weigh"),
    [
        (LogisticRegression(class_weight="balanced"), False),
        (RidgeClassifier(), False),
        (make_pipeline(StandardScaler(), LogisticRegression()), True),
    ],
)
def test_scores_that_are_no_probabilities_are_calibrated(estimator, weigh):
    model = MoneyClassifier(estimator, CASE, weigh=weigh).fit(X, Y)
    assert model.predict_proba(NEW)[:, 1].mean() == pytest.approx(TEST["score"].mean(), rel=0.15)
    assert model.score(NEW, TEST["fraud"]) > 0.8 * BY_TRUE_CHANCE > 0


def test_weighing_passes_the_stakes_to_the_estimator():
    inner = MoneyClassifier(LogisticRegression(), CASE, weigh=True).fit(X, Y).estimator_
    stakes = X["amount"].to_numpy() * np.where(Y, 0.98, 0.02)
    by_hand = LogisticRegression().fit(X.drop("amount").to_numpy(), Y, stakes / stakes.mean())
    np.testing.assert_allclose(inner.intercept_, by_hand.intercept_, rtol=1e-4)
    with pytest.raises(InputError, match="KNeighborsClassifier takes no sample_weight"):
        MoneyClassifier(KNeighborsClassifier(), CASE, weigh=True).fit(X, Y)


def test_the_estimator_sees_only_the_features():
    roles = {"ignore": ["note", "dropped already"], "weight": "w", "known_later": "amount"}
    x = X.with_columns(note=Y, w=2.0, amount=pl.col("amount") * (1 + Y))
    model = MoneyClassifier(LogisticRegression(), simple(columns=roles)).fit(x, Y)
    assert model.estimator_.n_features_in_ == 2
    assert model.predict(x).tolist() == model.predict(x[["x2", "x1"]]).tolist()


def test_probabilities_follow_the_order_of_the_classes():
    case = Case(outcome="kind", gain={"pass": {"ok": 0, "bad": -7}, "act": {"ok": -1, "bad": 0}})
    model = MoneyClassifier(LogisticRegression(), case, "expected-gain").fit(
        X.to_numpy(), np.where(Y, "bad", "ok")
    )
    assert model.classes_.tolist() == ["bad", "ok"]
    chance = model.predict_proba(NEW.to_numpy())[:, 0]
    assert np.corrcoef(chance, TEST["score"])[0, 1] > 0.95
    assert (model.predict(NEW.to_numpy()) == np.where(chance > 1 / 8, "act", "pass")).all()


def test_a_search_reaches_nested_settings_and_scores_in_money():
    grid = {"estimator__C": [1.0], "rule": [0.5, "auto"]}
    search = GridSearchCV(MoneyClassifier(LogisticRegression(), CASE), grid, cv=2).fit(
        X.to_pandas(), Y.to_numpy()
    )
    assert search.best_params_ == {"estimator__C": 1.0, "rule": "auto"}
    assert netgain.scorer(CASE)(search, NEW, TEST["fraud"]) == pytest.approx(search.score(NEW, TEST["fraud"]))


@pytest.mark.parametrize(("offset", "halves"), [(-4.5, 2), (-1, 1)])
def test_the_rule_costs_a_second_half_sized_fit_only_where_an_outcome_is_scarce(offset, halves):
    sizes = []

    class Counting(LogisticRegression):
        def fit(self, x, y):
            sizes.append(len(y))
            return super().fit(x, y)

    MoneyClassifier(Counting(), CASE, "best-cutoff").fit(X, payments(4_000, offset=offset)["fraud"])
    assert sizes == [4_000] + [2_000] * halves
