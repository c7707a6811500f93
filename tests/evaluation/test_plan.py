import numpy as np
import polars as pl
import pytest
from tables import payments, simple

import netgain
from netgain.summary.action import word_action

FLAT = {"approve": {"good": 0, "fraud": -90}, "block": {"good": -10, "fraud": 0}}


def test_traits_are_groups_from_the_safe_features_and_name_no_person():
    rng = np.random.default_rng(0)
    kind, age = rng.choice(["card", "wire", "cash", "app"], 3_000), rng.integers(20, 60, 3_000)
    fraud = rng.random(3_000) < np.where(kind == "wire", 0.6, 0.01)
    table = {"kind": kind, "age": age, "fraud": fraud * 1, "later": kind == "wire"}
    table["agent_name"] = np.where(kind == "wire", "Ada", "Bo")
    case = simple(gain=FLAT, columns={"ignore": ["later"]})
    (trait,) = netgain.compare(table, case, "logistic", folds=2, repeats=1).to_dict()["traits"]
    assert trait == {
        "column": "kind",
        "test": "wire",
        "share": pytest.approx((kind == "wire").mean()),
        "mean": pytest.approx(1),
    }


def test_shares_are_of_the_population_and_not_of_the_sample():
    table = {"fraud": [1, 0] * 200, "new": ["block", "approve"] * 200}
    summary = netgain.evaluate(
        table, simple(gain=FLAT, population={"fraud": 0.02}), decisions="new"
    ).to_dict()
    assert word_action(summary) == "Choose “block” for about one case in 50, instead of none."


def test_an_order_gives_its_usual_range():
    table = {"sold": [*range(1, 100)] * 3, "new": [*range(1, 100)] * 3}
    quantity = {"name": "order", "gain": "3 * min(order, sold) - order"}
    case = netgain.Case(outcome="sold", baseline=50, quantity=quantity, words={"row": "day"})
    said = word_action(netgain.evaluate(table, case, decisions="new").to_dict())
    assert said == "Let the model set the order for each day: usually 10 to 90, instead of a fixed 50."


def test_an_action_that_is_named_after_an_outcome_is_an_answer():
    table = {"topic": ["a", "b"] * 200, "new": ["a", "b", "a", "b", "ask", "b", "a", "ask"] * 50}
    case = netgain.Case(outcome="topic", answers={"right": 1, "wrong": -5}, gain={"ask": 0})
    said = word_action(netgain.evaluate(table, case, decisions="new").to_dict())
    assert said == "Choose “ask” for about one case in four, instead of every case."


@pytest.mark.parametrize(
    "score", [pl.col("score"), 600 - 40 * pl.col("score").log()], ids=["chance", "points"]
)
@pytest.mark.parametrize("rule", ["expected-gain", "best-cutoff"])
def test_the_saved_rule_gives_the_cutoff_at_which_decide_really_acts(score, rule):
    table = payments(3_000).with_columns(score=score)
    policy = netgain.evaluate(table, simple(gain=FLAT), scores="score", rules=rule).policy()
    saved = policy.to_dict()["saved_rule"]
    near = policy.decide({"score": [saved["cutoff"] * 0.9999, saved["cutoff"] * 1.0001]})["action"].to_list()
    assert near == (["block", "approve"] if saved["is_reversed"] else ["approve", "block"])
    assert f"“block” for each case whose score is {saved['cutoff']:,.6g} or" in repr(policy)


def test_a_saved_rule_with_amounts_has_no_one_cutoff_and_names_its_limit():
    case = simple(capacity={"block": {"share": 0.05}})
    text = repr(netgain.evaluate(payments(), case, scores="score").policy())
    assert "no one cut-off, since that depends on its “amount”" in text
    assert "within the limit (block: 5" in text
