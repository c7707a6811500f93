import pickle

import numpy as np
import optuna
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    TunedThresholdClassifierCV,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from tables import payments, simple

import netgain
from netgain import Case, InputError

FOUR = {"x": [5.0, 6.0, 7.0, 8.0], "amount": [100, 200, 300, 400], "fraud": [0, 0, 1, 0]}
HALVES = [([1, 3], [0, 2]), ([0, 2], [1, 3])]
INDEXES = [[0, 1, 2, 3], [3, 0, 2, 1], [7, 7, 1, 1]]
APPROVE_ALL = DummyClassifier(strategy="constant", constant=0)
PAYMENTS = payments(1_500).to_pandas().sample(frac=1, random_state=0)


def by_hand(rows, blocked):
    return float((np.where(rows["fraud"], -0.98, 0.02) * rows["amount"].to_numpy())[~blocked].sum())


def folds_of(x, y, scoring):
    return cross_validate(APPROVE_ALL, x, y, cv=HALVES, scoring=scoring, error_score="raise")["test_score"]


@pytest.mark.parametrize("table", [*(pd.DataFrame(FOUR, index) for index in INDEXES), pl.DataFrame(FOUR)])
def test_amounts_stay_with_their_rows(table):
    assert folds_of(table[["x", "amount"]], table["fraud"], netgain.scorer(simple())) == pytest.approx(
        [-292, 12]
    )
    for x in (table[["x"]], table[["x"]].to_numpy(), table[["x"]].to_numpy().astype("float32")):
        assert folds_of(x, table["fraud"], netgain.scorer(simple(), table)) == pytest.approx([-292, 12])


def test_a_reset_index_is_not_taken_for_the_rows_own():
    x = PAYMENTS.reset_index(drop=True)
    model = LogisticRegression().fit(x[["x1", "x2"]], x["fraud"])
    scorer = netgain.scorer(simple(), PAYMENTS)
    blocked = model.predict_proba(x[["x1", "x2"]])[:, 1] > 0.02
    assert scorer(model, x[["x1", "x2"]], x["fraud"]) == pytest.approx(by_hand(x, blocked))
    with pytest.raises(InputError, match="matches no row of `data`"):
        scorer(model, 2 * x[["x1", "x2"]], x["fraud"])


def test_rescaled_features_are_found_by_their_index():
    table = pd.DataFrame(FOUR, INDEXES[1])
    scorer = netgain.scorer(simple(), table.sort_index())
    assert folds_of(table[["x"]] / 10, table["fraud"], scorer) == pytest.approx([-292, 12])


def test_rows_that_cannot_be_told_apart_are_refused():
    table = pl.DataFrame(FOUR | {"x": [1, 1, 1, 2]})
    with pytest.raises(InputError, match="several rows of `data` that differ in 'amount'"):
        folds_of(table[["x"]], table["fraud"], netgain.scorer(simple(), table))
    with pytest.raises(InputError, match="'amount', which X lacks"):
        folds_of(table[["x"]], table["fraud"], netgain.scorer(simple()))


def test_a_grid_search_uses_a_payoff_column_that_is_no_feature():
    x, y, folds = PAYMENTS[["x1", "x2"]], PAYMENTS["fraud"], KFold(3)
    scorer = pickle.loads(pickle.dumps(netgain.scorer(simple(), PAYMENTS)))
    search = GridSearchCV(LogisticRegression(), {"C": [1e-6, 1]}, scoring=scorer, cv=folds).fit(x, y)
    earned = []
    for train, test in folds.split(x):
        chance = LogisticRegression().fit(x.iloc[train], y.iloc[train]).predict_proba(x.iloc[test])[:, 1]
        earned.append(by_hand(PAYMENTS.iloc[test], chance > 0.02))
    assert (search.best_params_, search.best_score_) == ({"C": 1}, pytest.approx(np.mean(earned)))


@pytest.mark.parametrize("rule", ["expected-gain", "smoothed"])
def test_optuna_tunes_on_it(rule):
    def earned(trial):
        model = LogisticRegression(C=trial.suggest_categorical("C", [1e-6, 1.0]))
        scorer = netgain.scorer(simple(), PAYMENTS, rule)
        return cross_val_score(model, PAYMENTS[["x1", "x2"]], PAYMENTS["fraud"], scoring=scorer, cv=3).mean()

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.GridSampler({"C": [1e-6, 1.0]}))
    study.optimize(earned, n_trials=2)
    assert study.best_params == {"C": 1.0}


def test_smoothed_gain_counts_a_row_at_its_break_even_half_for_each_action():
    model = DummyClassifier().fit(np.zeros((50, 1)), [1] + [0] * 49)
    table = pl.DataFrame(FOUR)
    assert netgain.scorer(simple(), rule="smoothed")(model, table, table["fraud"]) == pytest.approx(-280 / 2)


@pytest.mark.parametrize(("data", "jobs"), [(None, None), (PAYMENTS, None), (None, 2)])
def test_permuting_an_amount_does_not_scramble_what_is_earned(data, jobs):
    x, y = PAYMENTS[["x1", "x2", "amount"]], PAYMENTS["fraud"]
    blind = make_column_transformer(("passthrough", ["x1", "x2"]))
    model, scorer = make_pipeline(blind, LogisticRegression()).fit(x, y), netgain.scorer(simple(), data)
    found = permutation_importance(model, x, y, scoring=scorer, n_repeats=2, n_jobs=jobs, random_state=0)
    assert found.importances_mean[0] > 1_000
    assert not found.importances[2].any()


def test_a_permuted_sample_is_found_by_its_index():
    sample = PAYMENTS.head(500)
    x = sample[["x1", "amount"]].assign(amount=sample["amount"].to_numpy()[::-1])
    earned = netgain.scorer(simple(), PAYMENTS)(APPROVE_ALL.fit(x, sample["fraud"]), x, sample["fraud"])
    assert earned == pytest.approx(by_hand(sample, np.zeros(500, bool)))


def test_permutation_works_on_a_polars_frame():
    table = payments(500)
    x, y = table[["x1", "amount"]], table["fraud"]
    model = DummyClassifier(strategy="constant", constant=0).fit(x.to_pandas(), y)
    assert not permutation_importance(model, x, y, scoring=netgain.scorer(simple())).importances.any()


class OnlyPredicts(ClassifierMixin, BaseEstimator):
    def predict(self, x):
        return (x["x1"] > 1).astype(int)


def test_each_kind_of_classifier_acts_by_its_rule():
    x, y = PAYMENTS[["x1", "x2"]], PAYMENTS["fraud"]
    logistic, ridge = LogisticRegression().fit(x, y), RidgeClassifier(class_weight="balanced").fit(x, y)
    for model, rule, blocked in [
        (logistic, 0.1, logistic.predict_proba(x)[:, 1] >= 0.1),
        (logistic, "predict", logistic.predict(x) == 1),
        (ridge, "expected-gain", ridge.predict(x) == 1),
        (ridge, -0.3, ridge.decision_function(x) >= -0.3),
        (OnlyPredicts(), "expected-gain", x["x1"].to_numpy() > 1),
    ]:
        assert netgain.scorer(simple(), PAYMENTS, rule)(model, x, y) == pytest.approx(
            by_hand(PAYMENTS, blocked)
        )


def test_weights_and_capacity_count():
    table = pl.DataFrame(FOUR | {"w": [3, 1, 1, 1]})
    model = APPROVE_ALL.fit(table, table["fraud"])
    assert netgain.scorer(simple(columns={"weight": "w"}))(model, table, table["fraud"]) == pytest.approx(
        -276
    )
    assert netgain.scorer(simple(capacity={"approve": {"count": 1}}))(model, table, table["fraud"]) == 8


def test_a_regressor_orders_its_forecast():
    case = Case(outcome="demand", quantity={"step": 1, "gain": "10 * min(quantity, demand) - 4 * quantity"})
    x, y = np.zeros((4, 1)), [10, 20, 30, 40]
    assert netgain.scorer(case)(DummyRegressor(strategy="constant", constant=30.2).fit(x, y), x, y) == 4 * 105


def test_what_a_scorer_cannot_do_honestly_is_refused():
    with pytest.raises(InputError, match="MoneyClassifier, which learns its own rule"):
        netgain.scorer(simple(), rule="best-cutoff")
    table = pl.DataFrame(FOUR)
    with pytest.raises(InputError, match="'amount', which is known only later"):
        folds_of(table, table["fraud"], netgain.scorer(simple(columns={"known_later": "amount"})))


def test_a_tool_that_cannot_take_the_scorer_is_told_what_to_use():
    x, y, gain = PAYMENTS[["x1", "amount"]], PAYMENTS["fraud"], netgain.scorer(simple())
    with pytest.raises(InputError, match=r"Use netgain\.MoneyClassifier"):
        TunedThresholdClassifierCV(LogisticRegression(), scoring=gain, cv=2).fit(x, y)
    with pytest.raises(InputError, match="bins in place of 'amount'"):
        HistGradientBoostingClassifier(early_stopping=True, scoring=gain).fit(x, y)
    with pytest.raises(InputError, match="without make_scorer"):
        make_scorer(gain)(LogisticRegression().fit(x, y), x, y)
