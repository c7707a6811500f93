import pickle

import numpy as np
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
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


@pytest.mark.parametrize("step", [StandardScaler(), MinMaxScaler(), FunctionTransformer(np.arcsinh)])
def test_amounts_that_a_pipeline_rescaled_are_refused(step):
    money = MoneyClassifier(LogisticRegression(), CASE)
    for last in (money, GridSearchCV(money, {"rule": ["auto"]}, cv=2, error_score="raise")):
        with pytest.raises(InputError, match="'amount', and they have been rescaled"):
            make_pipeline(clone(step).set_output(transform="pandas"), last).fit(X.to_pandas(), Y)


def test_amounts_that_were_standardised_beforehand_are_refused():
    with pytest.raises(InputError, match="rescaled-amounts"):
        MoneyClassifier(LogisticRegression(), CASE).fit(
            X.select((pl.all() - pl.all().mean()) / pl.all().std()), Y
        )


@pytest.mark.parametrize("weigh", [False, True])
def test_routing_changes_nothing_in_a_pipeline_that_leaves_the_amounts_alone(weigh):
    scale = make_column_transformer(
        (StandardScaler(), ["x1", "x2"]), remainder="passthrough", verbose_feature_names_out=False
    ).set_output(transform="pandas")
    inner = make_pipeline(StandardScaler(), LogisticRegression())
    model = make_pipeline(scale, MoneyClassifier(inner, CASE, weigh=weigh))
    found = []
    for routing in (False, True):
        with config_context(enable_metadata_routing=routing):
            found.append(
                cross_val_score(
                    model, X.to_pandas(), Y.to_numpy(), cv=2, params={}, error_score="raise"
                ).tolist()
            )
    assert found[0] == pytest.approx(found[1])
    assert sum(found[0]) > 0


def test_a_score_can_be_weighted():
    model = MoneyClassifier(LogisticRegression(), CASE).fit(X, Y)
    assert model.score(X, Y, np.arange(4_000) < 900) == pytest.approx(model.score(X[:900], Y[:900]))


def test_numbered_classes_give_probabilities_but_no_actions():
    case = Case(outcome="kind", gain={"pass": {"ok": 0, "bad": -7}, "act": {"ok": -1, "bad": 0}})
    model, named = MoneyClassifier(LogisticRegression(), case), np.where(Y, "bad", "ok")
    halves = [(np.arange(2_000), np.arange(2_000, 4_000)), (np.arange(2_000, 4_000), np.arange(2_000))]
    found = cross_val_predict(model, X.to_pandas(), named, cv=halves, method="predict_proba")
    np.testing.assert_allclose(found[2_000:], model.fit(X[:2_000], named[:2_000]).predict_proba(X[2_000:]))
    with pytest.raises(InputError, match="the case's outcomes are 'bad', 'ok'"):
        model.fit(X, Y).predict(X)


def test_without_a_case_the_estimator_still_gets_the_labels():
    model = MoneyClassifier(LogisticRegression(class_weight={"b": 3, "a": 1})).fit(X, np.where(Y, "b", "a"))
    assert model.estimator_.classes_.tolist() == ["a", "b"]
