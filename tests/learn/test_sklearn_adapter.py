"""A user's estimator earns in `compare` what it earns when scikit-learn runs it on the same folds."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    HistGradientBoostingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from tables import codes, only
from xgboost import XGBClassifier

import netgain
from netgain import InputError

FOLDS = KFold(2)
GAIN = {"ship": {"paid": "0.3 * price", "lost": "-price"}, "hold": 0}
CASE = netgain.Case(outcome="end", gain=GAIN, baseline="ship")


def orders(rows=700, seed=0):
    rng = np.random.default_rng(seed)
    age, depot, is_rushed = rng.normal(size=rows), rng.choice([30, 10, 20], rows), rng.random(rows) < 0.3
    region = rng.choice([" north", " south", "east "], rows)
    logit = age + 1.5 * (depot == 20) + 1.5 * is_rushed + 1.5 * (region == " south") - 3.5
    return pd.DataFrame(
        {
            "account age": age,
            "price": rng.uniform(5, 90, rows).round(2),
            "depot": pd.Categorical(depot, [30, 10, 20]),
            "region": region,
            "visits": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "note": [f"{'rush' if rush else 'plain'} order {n}" for n, rush in enumerate(is_rushed)],
            "end": np.where(rng.random(rows) < 1 / (1 + np.exp(-logit)), "lost", "paid"),
        }
    )


TABLE, NUMBERS = orders(), ["account age", "price"]


def earned(table, model, columns, weight=1):
    lost = model.predict_proba(table[columns])[:, list(model.classes_).index("lost")]
    gain = np.where(table["end"] == "lost", -1, 0.3) * table["price"] * weight
    return gain[lost < 0.3 / 1.3].sum()


def by_hand(make, columns, keyword=None, weight=None):
    total = 0
    for train, test in FOLDS.split(TABLE):
        past, weights = TABLE.iloc[train], {keyword: weight[train]} if keyword else {}
        model = make().fit(past[columns], past["end"], **weights)
        total += earned(TABLE.iloc[test], model, columns, weight[test] if keyword else 1)
    return pytest.approx(total)


def compare(table, model, case=CASE):
    return netgain.compare(table, case, {"mine": model}, rules="expected-gain", folds=FOLDS)


def encoding(*steps):
    return make_pipeline(make_column_transformer(*steps), LogisticRegression())


def catboost(**settings):
    return CatBoostClassifier(
        15, depth=3, random_state=0, verbose=0, allow_writing_files=False, thread_count=1, **settings
    )


ESTIMATORS = {
    "by dtype": (
        lambda: encoding((OneHotEncoder(), make_column_selector(dtype_include="category"))),
        ["depot"],
    ),
    "text": (lambda: encoding((CountVectorizer(min_df=5), "note")), ["note"]),
    "untrimmed text": (
        lambda: encoding((OneHotEncoder(categories=[[" north", " south", "east "]]), ["region"])),
        ["region"],
    ),
    "imputer": (
        lambda: make_pipeline(SimpleImputer(strategy="constant", fill_value=9), LogisticRegression()),
        ["visits"],
    ),
    "by label": (lambda: LogisticRegression(class_weight={"lost": 2, "paid": 1}), []),
    "by name": (
        lambda: HistGradientBoostingClassifier(max_iter=9, monotonic_cst={"price": 1}),
        ["depot", "visits"],
    ),
    "lightgbm": (lambda: LGBMClassifier(n_estimators=9, verbosity=-1), ["depot", "visits"]),
    "catboost": (lambda: catboost(cat_features=["depot", "region"]), ["depot", "region", "visits"]),
    "tuner": (lambda: TunedThresholdClassifierCV(LogisticRegression(), cv=2), []),
}


@pytest.mark.parametrize(("make", "more"), ESTIMATORS.values(), ids=ESTIMATORS)
def test_it_earns_what_it_earns_in_scikit_learn(make, more):
    result = compare(TABLE[[*NUMBERS, *more, "end"]], make())
    assert only(result)["gain"] == by_hand(make, [*NUMBERS, *more])
    assert "encoded-columns" not in codes(result)


@pytest.mark.parametrize(
    ("make", "columns"),
    [
        (LogisticRegression, ["price", "account age"]),
        (ESTIMATORS["untrimmed text"][0], ["region", "price"]),
        (ESTIMATORS["text"][0], ["note"]),
        (ESTIMATORS["lightgbm"][0], ["depot", "account age"]),
        (ESTIMATORS["catboost"][0], ["region", "account age", "depot"]),
    ],
)
def test_a_trained_model_gets_the_columns_that_it_knows(make, columns):
    past, new = orders(seed=1), orders(seed=2)
    model = make().fit(past[columns], past["end"])
    assert only(compare(TABLE, FrozenEstimator(model)))["gain"] == pytest.approx(
        earned(TABLE, model, columns)
    )
    decided = netgain.fit(TABLE, CASE, FrozenEstimator(model), rule="expected-gain").decide(new)
    assert netgain.gain(decided, CASE, "action") == pytest.approx(earned(new, model, columns))


def test_a_trained_model_that_does_not_fit_the_table_is_refused():
    model = LogisticRegression().fit(TABLE[NUMBERS], TABLE["end"])
    with pytest.raises(InputError, match="trained on 'price', which the features lack"):
        compare(TABLE, FrozenEstimator(model), CASE.changed(columns={"ignore": ["price"]}))
    with pytest.raises(InputError, match="2 columns whose names it doesn't know"):
        compare(TABLE, FrozenEstimator(LogisticRegression().fit(TABLE[NUMBERS].to_numpy(), TABLE["end"])))
    with pytest.raises(InputError, match="its classes are '3', '4'"):
        compare(
            TABLE, FrozenEstimator(LogisticRegression().fit(TABLE[NUMBERS], 3 + (TABLE["end"] == "lost")))
        )


def test_untrimmed_text_reaches_it_from_a_holdout_file_and_is_shuffled_for_importance(tmp_path):
    make, new = ESTIMATORS["untrimmed text"][0], orders(seed=3)
    new.to_csv(tmp_path / "new.csv", index=False)
    result = netgain.compare(
        TABLE, CASE, make(), rules="expected-gain", holdout=tmp_path / "new.csv", importance=True
    )
    model = make().fit(TABLE[["region"]], TABLE["end"])
    assert only(result)["gain"] == pytest.approx(earned(new, model, ["region"]))
    assert [each["feature"] for each in result.to_dict()["importance"] if each["importance"]] == ["region"]


def test_untrimmed_text_is_named_among_the_reasons():
    policy = netgain.fit(TABLE, CASE, ESTIMATORS["untrimmed text"][0](), rule="expected-gain")
    assert policy.decide(TABLE.head(9), explain=True)["reasons"].str.startswith("region (").all()


def test_a_trained_model_without_names_gets_an_array():
    model = LogisticRegression().fit(TABLE[NUMBERS].to_numpy(), TABLE["end"])
    named = LogisticRegression().fit(TABLE[NUMBERS], TABLE["end"])
    found = only(compare(TABLE[[*NUMBERS, "end"]], FrozenEstimator(model)))["gain"]
    assert found == pytest.approx(earned(TABLE, named, NUMBERS))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_it_is_handed_the_very_frame_that_the_user_gave(library):
    rng, seen = np.random.default_rng(0), []
    few = rng.integers(0, 4, len(TABLE))
    x = TABLE.drop(columns=["end", "note"]).assign(
        small=few.astype("int8"),
        nullable=pd.array(np.where(few, few, None), "Int32"),
        single=few.astype("float32") / 3,
        flag=few > 1,
        written=np.array(["2024-01-05", "2024-03-01", "2023-02-02", "2024-07-09"])[few],
        local=pd.Timestamp("2024-05-01", tz="Europe/Oslo") + pd.to_timedelta(few, "h"),
        wait=pd.to_timedelta(few, "min"),
        grade=pd.Categorical.from_codes(few - 1, ["low", "mid", "high"], ordered=True),
        words=pd.Series(np.where(few, "a", None), dtype="string"),
    )
    x = (
        x
        if library == "pandas"
        else pl.from_pandas(x).with_columns(
            pl.col("grade").cast(pl.String).cast(pl.Enum(["low", "mid", "high"]))
        )
    )
    spy = FunctionTransformer(lambda frame: seen.append(frame) or frame[["price"]])
    model = make_pipeline(spy, LogisticRegression())
    table = (
        x.assign(end=TABLE["end"])
        if library == "pandas"
        else x.with_columns(end=TABLE["end"].to_numpy().astype(str))
    )
    for fit in (
        lambda: netgain.fit(table, CASE, model),
        lambda: netgain.MoneyClassifier(model, CASE).fit(x, TABLE["end"]),
    ):
        seen.clear()
        fit()
        assert seen[0].equals(x)
        assert list(seen[0].dtypes) == list(x.dtypes)


class ReadsArrays(ClassifierMixin, BaseEstimator):
    def fit(self, x, y):
        self.model_ = LogisticRegression().fit(x[:, :2], y)
        self.classes_ = self.model_.classes_[::-1]
        return self

    def predict_proba(self, x):
        return self.model_.predict_proba(x[:, :2])[:, ::-1]


def test_one_that_refuses_frames_or_labels_gets_arrays_or_numbered_classes():
    table = TABLE[[*NUMBERS, "end"]]
    assert only(compare(table, ReadsArrays()))["gain"] == by_hand(LogisticRegression, NUMBERS)
    numbered = table.assign(end=(table["end"] == "lost").astype(int))
    case, model = CASE.changed(outcomes={"paid": 0, "lost": 1}), XGBClassifier(n_estimators=5)
    assert only(compare(table, model))["gain"] == pytest.approx(only(compare(numbered, model, case))["gain"])


def test_encoding_for_an_estimator_is_reported():
    assert "encoded-columns" in codes(compare(TABLE, LogisticRegression()))


WEIGHT = np.where(TABLE["account age"] * (TABLE["end"] == "lost") > 0.5, 1.0, 6.0)
WEIGHTED = TABLE[[*NUMBERS, "end"]].assign(w=WEIGHT), CASE.changed(columns={"weight": "w"})


def scaled():
    return make_pipeline(StandardScaler(), LogisticRegression())


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        scaled(),
        make_pipeline(FunctionTransformer(), scaled()),
        VotingClassifier([("a", scaled()), ("b", scaled())], voting="soft"),
        GridSearchCV(scaled(), {"logisticregression": [LogisticRegression()]}, scoring="neg_log_loss", cv=2),
        GridSearchCV(VotingClassifier([("a", scaled())], voting="soft"), {"flatten_transform": [True]}, cv=2),
        TunedThresholdClassifierCV(scaled(), cv=2),
    ],
    ids=["pipeline", "nested", "vote", "search", "search of a vote", "tuner"],
)
def test_weights_reach_a_model_at_any_depth(model, routing):
    expected = by_hand(scaled, NUMBERS, "logisticregression__sample_weight", WEIGHT)
    with config_context(enable_metadata_routing=routing):
        assert only(compare(WEIGHTED[0], model, WEIGHTED[1]))["gain"] == expected


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), n_estimators=5, random_state=0),
        CalibratedClassifierCV(LogisticRegression(), cv=2),
        StackingClassifier([("a", LogisticRegression())], LogisticRegression(), cv=2),
        StackingClassifier([("a", LogisticRegression())], cv=2),
        VotingClassifier([("a", catboost())], voting="soft"),
    ],
    ids=["boosting", "calibration", "stack", "default stack", "catboost"],
)
def test_an_ensemble_is_weighted_as_by_its_own_argument(model, routing):
    expected = by_hand(lambda: clone(model), NUMBERS, "sample_weight", WEIGHT)
    with config_context(enable_metadata_routing=routing):
        assert only(compare(WEIGHTED[0], model, WEIGHTED[1]))["gain"] == expected


def test_a_model_that_cannot_take_the_weights_of_a_population_is_refused():
    model = VotingClassifier([("a", scaled()), ("b", make_pipeline(KNeighborsClassifier()))], voting="soft")
    table, case = TABLE[[*NUMBERS, "end"]], CASE.changed(population={"lost": 0.1})
    with pytest.raises(InputError, match=r"would train without them\. Replace KNeighborsClassifier"):
        compare(table, model, case)
    assert "unweighted-model" in codes(compare(table, model, case.changed(accept=["unweighted-model"])))


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_by_money_is_weighted_too(routing):
    table, case = WEIGHTED
    scoring = netgain.scorer(case, table)
    search = GridSearchCV(scaled(), {"logisticregression__C": [1e-7, 1]}, scoring=scoring, cv=2)
    expected = by_hand(lambda: clone(search), NUMBERS, "logisticregression__sample_weight", WEIGHT)
    with config_context(enable_metadata_routing=routing):
        assert only(compare(table, search, case))["gain"] == expected
