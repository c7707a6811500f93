import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, ShuffleSplit, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from tables import codes, only, payments, simple
from xgboost import XGBClassifier

import netgain
from netgain import InputError

TABLE = payments(1_500).drop("score")
CASE = simple(columns={"ignore": ["amount"]})


def spy(log):
    class Spy(ClassifierMixin, BaseEstimator):
        def fit(self, x, y):
            log.append(np.asarray(x))
            self.model_ = LogisticRegression().fit(x, y)
            return self

        def predict_proba(self, x):
            return self.model_.predict_proba(x)

        def predict(self, x):
            return self.model_.predict(x)

    return Spy()


def messy(table):
    index = pl.int_range(pl.len())
    return table.with_columns(
        x1=pl.when(index % 9 > 0).then("x1"),
        x2=pl.col("x2").round().clip(-1, 1).cast(pl.String),
        day=pl.date(2024, 1, 1) + pl.duration(days=index % 50),
        flag=index % 2 == 0,
    )


def test_the_gain_is_that_of_scikit_learns_own_out_of_fold_scores():
    folds = StratifiedKFold(4, shuffle=True, random_state=1)
    result = netgain.compare(TABLE, CASE, {"mine": LogisticRegression()}, rules="expected-gain", folds=folds)
    x, y, amount = TABLE["x1", "x2"].to_numpy(), TABLE["fraud"].to_numpy(), TABLE["amount"].to_numpy()
    chance = cross_val_predict(LogisticRegression(), x, y, cv=folds, method="predict_proba")[:, 1]
    assert only(result)["gain"] == pytest.approx(((0.02 - y) * amount)[chance < 0.02].sum())


def test_a_payoff_column_need_not_be_a_feature_even_in_a_grid_search():
    log = []
    search = GridSearchCV(
        make_pipeline(StandardScaler(), spy(log)), {"standardscaler__with_mean": [True, False]}, cv=2
    )
    candidate = only(netgain.compare(TABLE, CASE, {"search": search}, folds=2, repeats=1))
    assert {x.shape[1] for x in log} == {2}
    assert candidate["uplift_low"] > 0
    assert candidate["timing"]["search"]["seconds"] > 0
    assert list(candidate["timing"]["settings"][0]) == ["standardscaler__with_mean"]


@pytest.mark.parametrize("labels", [("good", "bad"), (2, 1)])
def test_a_search_by_money_inside_compare_does_not_depend_on_the_labels(labels):
    def settings(table, case):
        search = GridSearchCV(
            LogisticRegression(), {"C": [1e-6, 1]}, scoring=netgain.scorer(case, table), cv=2
        )
        return only(netgain.compare(table, case, search, folds=2, repeats=1))["timing"]["settings"]

    table = TABLE.with_columns(pl.col("fraud").replace_strict(dict(enumerate(labels))))
    case = simple(outcomes=dict(zip(("good", "fraud"), labels, strict=True)), columns=CASE.columns)
    assert settings(table, case) == settings(TABLE, CASE) == [{"C": 1}] * 2


def test_every_candidate_sees_the_same_folds_of_a_splitter_that_reshuffles():
    first, second = [], []
    netgain.compare(TABLE, CASE, {"a": spy(first), "b": spy(second)}, folds=ShuffleSplit(3, test_size=0.3))
    assert len(first) >= 3
    assert all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def test_more_rules_and_cutoffs_need_no_more_fits():
    few, many = [], []
    netgain.compare(TABLE, CASE, spy(few), rules=0.5, repeats=1)
    netgain.compare(
        TABLE, CASE, spy(many), rules=["auto", "best-cutoff", *np.linspace(0.1, 0.9, 9)], repeats=1
    )
    assert len(few) == len(many)


def test_a_folds_outcomes_never_reach_its_own_decisions():
    folds = [(np.arange(500, 1_500), np.arange(500))]
    flipped = TABLE.with_columns(
        fraud=pl.when(pl.int_range(1_500) < 500).then(1 - pl.col("fraud")).otherwise("fraud")
    )
    honest, poisoned = (
        netgain.compare(table, CASE, ["auto", "logistic"], rules=["auto", "best-cutoff"], folds=folds)
        for table in (TABLE, flipped)
    )
    for name in honest.table()["name"]:
        assert honest.ledger(name)["action"].equals(poisoned.ledger(name)["action"])


def test_pipelines_margins_and_bare_estimators_all_work_on_a_messy_table():
    own = make_column_transformer((OneHotEncoder(), make_column_selector("x2")))
    models = {
        "pipeline": make_pipeline(StandardScaler(), LogisticRegression()),
        "margin": LinearSVC(),
        "lightgbm": LGBMClassifier(n_estimators=20, verbosity=-1),
        "xgboost": XGBClassifier(n_estimators=10),
        "prepares": make_pipeline(own, LogisticRegression()),
        "path": "sklearn.naive_bayes:GaussianNB",
    }
    table = netgain.compare(messy(TABLE).to_pandas(), CASE, models, repeats=1, folds=3).table()
    assert dict(zip(table["name"], table["roc_auc"] > 0.6, strict=True)) == dict.fromkeys(models, True)


@pytest.mark.parametrize(
    "model", ["naive-bayes", "logistic", "tree", "forest", "lightgbm", "xgboost", "auto"]
)
def test_each_built_in_model_earns_on_numbers_categories_dates_and_gaps(model):
    case = simple(gain={"approve": {"good": "0.2 * amount", "fraud": "-amount"}, "block": 0})
    table = messy(payments(1_500, offset=-2).drop("score"))
    assert netgain.compare(table, case, model, folds=2, repeats=1).verdict.decision == "adopt"


def test_repeats_add_no_rows_so_they_do_not_narrow_the_interval():
    def width(repeats):
        candidate = only(netgain.compare(TABLE, CASE, LogisticRegression(), folds=2, repeats=repeats))
        assert sum(candidate["actions"].values()) == 1_500
        return candidate["uplift_high"] - candidate["uplift_low"]

    assert width(25) == pytest.approx(width(1), rel=0.15)


def test_with_repeats_the_ledger_still_has_one_line_a_row():
    result = netgain.compare(TABLE, CASE, "logistic", repeats=3)
    assert result.ledger()["row"].to_list() == list(range(1, 1_501))
    assert result.ledger()["gain"].sum() == pytest.approx(only(result)["gain"])


@pytest.mark.parametrize(
    ("columns", "message"), [({}, "no rows to learn from"), ({"time": "x1"}, "Remove `group`")]
)
def test_a_split_that_leaves_nothing_to_learn_from_is_refused(columns, message):
    with pytest.raises(InputError, match=message):
        netgain.compare(TABLE.with_columns(shop=1), simple(columns={"group": "shop"} | columns))


def test_a_holdout_table_is_all_that_is_judged():
    later = payments(700, seed=1).drop("score")
    summary = netgain.compare(
        TABLE, CASE, "logistic", holdout=later.select(reversed(later.columns))
    ).to_dict()
    assert summary["rows"] == 700
    assert summary["baseline"]["gain"] == pytest.approx(((0.02 - later["fraud"]) * later["amount"]).sum())
    with pytest.raises(InputError, match="also in the hold-out"):
        netgain.compare(TABLE, CASE, "logistic", holdout=TABLE)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("baseline", ["approve", "block"])
def test_on_200_rows_of_noise_with_10_positives_no_gain_is_claimed(seed, baseline):
    table = payments(200, seed).drop("score").with_columns(fraud=pl.int_range(200).shuffle(seed) < 10)
    case = simple(
        baseline=None, gain={"approve": {"good": 1, "fraud": -19 - (baseline == "block")}, "block": 0}
    )
    assert netgain.compare(table, case, repeats=1).verdict.decision == "keep"


def test_repeated_rows_do_not_inflate_maternal_health(shared):
    levels = ["low risk", "mid risk", "high risk"]
    case = netgain.Case(outcome="RiskLevel", gain={a: {k: int(a == k) for k in levels} for a in levels})
    table = pl.read_parquet(shared / "data/maternal_health.parquet")
    honest = netgain.compare(table, case, "lightgbm", repeats=1)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    stamped = table.with_columns(at=np.random.default_rng(0).random(1_014))
    results = [honest, netgain.compare(stamped, case, "lightgbm", folds=folds)]
    x, y = table.drop("RiskLevel").to_numpy(), table["RiskLevel"].to_numpy()
    leaky = np.mean(cross_val_predict(DecisionTreeClassifier(random_state=0), x, y, cv=folds) == y)
    assert max(only(result)["gain"] for result in results) / 1_014 < 0.72 < 0.8 < leaky
    assert all("repeated-rows" in codes(result) for result in results)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"models": "logistc"}, "Did you mean 'logistic'"),
        (TABLE, {"models": "nowhere:model"}, "Can't load the model"),
        (TABLE, {"models": LinearRegression()}, "needs a classifier"),
        (TABLE, {"models": DummyClassifier(strategy="constant")}, "'DummyClassifier' failed"),
        (TABLE, {"folds": 1}, "at least 2 folds"),
        (TABLE.drop("x1", "x2"), {}, "No column is left"),
        (TABLE.with_columns(fraud=0), {}, "nothing to learn"),
        (TABLE.rename({"amount": "amounts"}), {}, "Did you mean 'amounts'"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(InputError, match=message):
        netgain.compare(table, CASE, **options)


class CollapsesOnFewerRows(LogisticRegression):
    """As XGBoost can on a rare outcome."""

    def fit(self, X, y):
        super().fit(X, y)
        if len(y) < 3_000:
            self.coef_[:], self.intercept_[:] = 0, -80
        return self


def test_an_inner_fit_that_collapses_does_not_teach_the_rule():
    past, new = payments(4_000).drop("score"), payments(4_000, seed=1)
    sound, shaky = (
        netgain.fit(past, simple(), model, rule=rule).decide(new)["action"]
        for model, rule in ((LogisticRegression(), "expected-gain"), (CollapsesOnFewerRows(), "auto"))
    )
    assert 0.05 < (sound == "block").mean() < 0.8
    assert (shaky == sound).mean() > 0.97


def test_repeats_stop_once_they_cannot_change_the_verdict():
    def count_repeats(table, **options):
        split = netgain.compare(table, simple(baseline=None), "logistic", **options).to_dict()["method"][
            "split"
        ]
        return 3 if "repeated 3 times" in split else 1

    clear, doubtful = payments(6_000).drop("score"), payments(1_500, seed=3).drop("score")
    assert (count_repeats(clear), count_repeats(clear, repeats=3), count_repeats(doubtful)) == (1, 3, 3)


def test_folds_side_by_side_give_the_figures_of_one_thread(monkeypatch):
    def compare():
        return netgain.compare(payments(1_500), simple(), ["lightgbm", "auto"], repeats=1).table()

    alone = compare()
    monkeypatch.setattr("netgain.arrays._count_cores", lambda: 3)
    together = compare()
    assert together["gain"].to_list() == alone["gain"].to_list()
    assert (together["fit_seconds"] > alone["fit_seconds"] / 4).all()
