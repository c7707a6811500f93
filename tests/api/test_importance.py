import json

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from tables import payments, simple
from typer.testing import CliRunner

import netgain
from netgain import Case, InputError
from netgain.cli import app

TRAIN, TEST = (payments(4_000, seed).drop("score") for seed in (0, 1))


def test_the_payoff_keeps_the_true_amounts():
    blind = make_pipeline(make_column_transformer(("passthrough", ["x1", "x2"])), LogisticRegression())
    found = netgain.importance(netgain.fit(TRAIN.to_pandas(), simple(), blind), TEST)
    assert found["feature"].to_list() == ["x1", "x2", "amount"]
    assert found.row(2) == ("amount", 0, 0, 0)


def test_a_lone_feature_is_worth_its_lead_over_acting_at_random():
    case = simple(columns={"ignore": ["x2", "amount"]})
    policy = netgain.fit(TRAIN, case, "logistic")
    approved = (policy.decide(TEST)["action"] == "approve").to_numpy()
    earned = (TEST["amount"] * (0.02 - TEST["fraud"])).to_numpy()
    ((_, figure, low, high),) = netgain.importance(policy, TEST).rows()
    lead = earned[approved].sum() - approved.mean() * earned.sum()
    assert figure == pytest.approx(lead, rel=0.15)
    assert 0 < low < lead < high


def test_compare_reports_it_for_the_leader_on_unseen_rows(tmp_path):
    TRAIN.with_columns(noise=np.random.default_rng(5).normal(size=4_000)).write_parquet(
        tmp_path / "t.parquet"
    )
    (tmp_path / "c.toml").write_text(
        'outcome = "fraud"\n[gain]\napprove = { 0 = "0.02 * amount", 1 = "-amount" }\nblock = 0\n'
        "[capacity]\nblock = { share = 0.3 }"
    )
    command = ["compare", str(tmp_path / "t.parquet"), str(tmp_path / "c.toml"), "--model", "logistic"]
    found = json.loads(CliRunner().invoke(app, [*command, "--importance", "--json"]).stdout)["importance"]
    assert found[0]["feature"] == "x1"
    assert found[0]["importance_low"] > 0
    noise = next(line for line in found if line["feature"] == "noise")
    assert noise["importance_low"] <= 0 <= noise["importance_high"]


def test_it_serves_a_quantity_and_shows_in_the_terminal():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"heat": rng.random(400), "noise": rng.random(400)})
    table = table.with_columns(demand=rng.poisson(5 + 40 * table["heat"].to_numpy()))
    case = Case(outcome="demand", quantity={"gain": "10 * min(quantity, demand) - 4 * quantity"})
    result = netgain.compare(table, case, "linear", repeats=1, importance=True)
    assert [line["feature"] for line in result.to_dict()["importance"]] == ["heat", "noise"]
    assert "What drives the gain of linear" in repr(result)


def test_it_needs_a_payoff():
    with pytest.raises(InputError, match="Importance needs a payoff"):
        netgain.compare(TRAIN, Case(outcome="fraud", effect="roc_auc"), importance=True)
