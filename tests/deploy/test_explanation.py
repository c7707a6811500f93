import json
import re
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from tables import payments, simple

import netgain
from netgain.deploy import explanation
from netgain.files import frames

ADDED = ["action", "expected_gain", "p_good", "p_fraud", "runner_up", "margin", "reasons"]
OLD = Path(__file__).parents[1] / "policies" / "format-1"


def of_scores(case=None, data=None, rule="expected-gain"):
    data = payments() if data is None else data
    return netgain.evaluate(data, case or simple(), scores="score", rules=rule).policy()


def effects(reasons):
    return {name: float(size) for name, size in re.findall(r"(\w+) \(([-+][^)]+)\)", reasons)}


@pytest.fixture(scope="module")
def past():
    return payments(3_000, offset=-2.5).drop("score").with_columns(shop=pl.Series(["Web", "Store"] * 1_500))


@pytest.fixture(scope="module")
def trained(past):
    return netgain.fit(past, simple(), "logistic")


def test_the_margin_is_the_expected_gain_over_the_runner_up():
    gain = {**simple().to_dict()["gain"], "review": {"good": "0.02 * amount - 1", "fraud": -1}}
    rows = {"amount": [100, 100, 100], "score": [0.001, 0.2, 0.9]}
    got = of_scores(simple(gain=gain)).decide(rows, explain=True)
    assert got.columns == [*rows, *ADDED]
    p = got["p_fraud"].to_numpy()
    assert got["p_good"].to_numpy() == pytest.approx(1 - p)
    assert got["action"].to_list() == ["approve", "review", "block"]
    assert got["runner_up"].to_list() == ["review", "block", "review"]
    approve, review = 2 - 100 * p, 2 * (1 - p) - 1
    assert got["margin"].to_list() == pytest.approx([approve[0] - review[0], review[1], -review[2]])
    assert got["reasons"].to_list() == ["score"] * 3


def test_a_row_that_a_capacity_turns_away_has_a_margin_below_zero():
    policy = of_scores(simple(capacity={"block": {"count": 1}}))
    got = policy.decide({"amount": [100, 200], "score": [0.5, 0.5]}, explain=True)
    assert got["action"].to_list() == ["approve", "block"]
    assert got["runner_up"].to_list() == ["block", "approve"]
    p = got["p_fraud"][0]
    assert got["margin"].to_list() == pytest.approx([2 - 100 * p, 200 * p - 4])


def own_pipeline():
    columns = make_column_transformer((OneHotEncoder(), ["shop"]), remainder="passthrough")
    return make_pipeline(columns, LogisticRegression(max_iter=1_000))


@pytest.mark.parametrize("model", ["logistic", "lightgbm", "naive-bayes", "forest", "auto", own_pipeline()])
def test_the_first_reason_is_the_feature_that_sets_the_row_apart(past, model):
    rows = {"x1": [2.5, 0.4], "x2": [0.0, 2.0], "amount": [55, 55], "shop": ["Web", "Store"]}
    policy = netgain.fit(past.to_pandas(), simple(), model)
    got = policy.decide(rows, explain=True)
    assert_frame_equal(got[:, :6], policy.decide(rows))
    assert got["action"].to_list() == ["block", "block"]
    firsts = [next(iter(effects(text).items())) for text in got["reasons"]]
    assert [(name, size > 0) for name, size in firsts] == [("x1", True), ("x2", True)]


def test_an_effect_is_the_margin_less_its_mean_at_typical_values(past, trained):
    row = {"x1": 2.0, "x2": 1.0, "amount": 80.0, "shop": "Web"}
    typical = np.quantile(past["x1"], [0.1, 0.3, 0.5, 0.7, 0.9])
    chances = trained.decide([row, *(row | {"x1": x} for x in typical)], explain=True)["p_fraud"]
    found = effects(trained.decide(row, explain=True)["reasons"].item())
    assert found["x1"] == pytest.approx(80 * (chances[0] - chances[1:].mean()), rel=0.01)


@pytest.mark.parametrize("step", [2, None])
def test_a_quantity_is_set_against_its_neighbours(step):
    rng = np.random.default_rng(3)
    table = pl.DataFrame({"heat": rng.normal(size=900), "noise": rng.normal(size=900)})
    table = table.with_columns(sold=50 + 10 * table["heat"] + rng.normal(size=900))
    quantity = {"name": "order", "gain": "5 * min(order, sold) - 2 * order", "min": 0, "step": step}
    policy = netgain.fit(table, netgain.Case(outcome="sold", quantity=quantity), "linear")
    got = policy.decide({"heat": 2.0, "noise": 1.0}, explain=True).row(0, named=True)
    assert list(got)[2:] == ["action", "expected_gain", "runner_up", "margin", "reasons"]
    assert abs(got["runner_up"] - got["action"]) == pytest.approx(step or 7, rel=0.05)
    sold = 70 + rng.normal(size=100_000)
    own, other = (np.mean(5 * np.minimum(got[q], sold) - 2 * got[q]) for q in ("action", "runner_up"))
    assert got["margin"] == pytest.approx(own - other, abs=1.5)
    assert got["margin"] > 0
    assert next(iter(effects(got["reasons"]).items())) == ("heat", pytest.approx(20, abs=2))


@pytest.mark.parametrize("capacity", [{}, {"block": {"share": 0.05}}])
def test_batches_frames_and_saved_policies_explain_alike(past, capacity, monkeypatch, tmp_path):
    policy = netgain.fit(past, simple(capacity=capacity), "tree")
    whole = policy.decide(past, explain=True)
    assert policy.decide(past.to_pandas(), explain=True)["reasons"].to_list() == whole["reasons"].to_list()
    assert policy.decide(past.to_arrow(), explain=True)["margin"].to_pylist() == whole["margin"].to_list()
    assert_frame_equal(policy.decide(past.clear(), explain=True), whole.clear())
    monkeypatch.setattr(frames, "BATCH_CELLS", 1)
    monkeypatch.setattr(explanation, "CELLS", 300_000)
    policy.save(tmp_path / "p.policy")
    netgain.load(tmp_path / "p.policy").decide_file(past, tmp_path / "out.parquet", explain=True)
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), whole)


def test_an_explanation_leaves_the_columns_that_the_policy_reads_in_place():
    case = simple(gain={"approve": {"good": "margin", "fraud": "-amount"}, "block": 0})
    table = payments().with_columns(margin=0.05 * pl.col("amount"), reasons=pl.lit("mine"), week=1)
    policy = of_scores(case, table)
    got = policy.decide(table, explain=True)
    assert got["margin"].equals(table["margin"])
    assert {"decision_margin", "previous_reasons", "reasons"} < set(got.columns)
    plain, explained = (netgain.monitor(t, policy, by="week").to_dict() for t in (policy.decide(table), got))
    assert explained["total"] == plain["total"]


@pytest.mark.parametrize("path", sorted(OLD.glob("*.policy")), ids=lambda path: path.stem)
def test_a_policy_of_the_first_format_explains(path):
    policy = netgain.load(path)
    got = policy.decide(OLD / "rows.csv", explain=True)
    assert got["action"].equals(policy.decide(OLD / "rows.csv")["action"])
    assert (got["reasons"] != "").any() == (path.stem != "quantity-constant")


@pytest.mark.parametrize(("name", "value"), [("amount", 4e5), ("x2", -90.0)])
@pytest.mark.parametrize("rows", [1, 7, 2_500])
def test_one_row_far_outside_training_gets_a_warning(past, trained, name, value, rows, monkeypatch, tmp_path):
    new = past.head(rows).with_columns(past[name].head(rows).scatter(rows - 1, value))
    message = f"In row {rows:,}, '{name}' is unlike what training saw"
    with pytest.warns(UserWarning, match=message):
        trained.decide(new)
    monkeypatch.setattr(frames, "BATCH_CELLS", 1)
    (check,) = trained.decide_file(new, tmp_path / "out.csv")["checks"]
    assert (check["code"], check["cause"].startswith(message)) == ("unusual-feature", True)


def test_an_amount_that_is_no_feature_is_watched_too(tmp_path):
    of_scores().save(tmp_path / "p.policy")
    with pytest.warns(UserWarning, match="'amount' is unlike"):
        netgain.load(tmp_path / "p.policy").decide({"amount": 250_000, "score": 0.01})


def test_a_new_record_or_a_blank_gets_no_warning(past, trained):
    row = {"x1": None, "x2": past["x2"].min() * 1.5, "amount": past["amount"].max() * 2, "shop": "Kiosk"}
    assert "x2" in trained.decide(row, explain=True)["reasons"].item()


def test_the_file_keeps_no_label_or_amount_of_a_single_row(past, tmp_path):
    table = past.with_columns(
        pl.col("amount") + 1_000.001, shop=pl.format("person{}", pl.int_range(pl.len()) // 2)
    )
    netgain.fit(table, simple(), "tree").save(tmp_path / "p.policy")
    columns = json.loads(zipfile.ZipFile(tmp_path / "p.policy").read("policy.json"))["decider"]["fields"]
    kept = {column["fields"]["name"]: column["fields"] for column in columns["columns"]}
    assert "person" not in str(kept)
    assert not {*kept["x1"]["typical"], *kept["x1"]["bounds"]} & {*table["x1"]}


def test_a_pipeline_that_reads_text_is_explained(past):
    notes = [f" order {n} was {'disputed' if bad else 'fine'}" for n, bad in enumerate(past["fraud"])]
    table = past.with_columns(note=pl.Series(notes))
    columns = make_column_transformer((CountVectorizer(min_df=5), "note"), ("passthrough", ["x2"]))
    case = simple(columns={"trusted": ["note"]})
    policy = netgain.fit(table.to_pandas(), case, make_pipeline(columns, LogisticRegression()))
    got = policy.decide(table.filter(fraud=1)[0], explain=True)
    assert next(iter(effects(got["reasons"].item()))) == "note"
