import pytest
from tables import only, payments, simple

import netgain

TABLE = payments(500).with_columns(w=2.0)
FEES = 0.001 * TABLE["amount"].to_numpy()
PRICED = {"vendor": {"columns": "score", "price": "0.001 * amount"}}


@pytest.mark.parametrize("rule", [0.1, "auto"])
def test_what_scores_cost_comes_off_the_gain(rule):
    case = simple(columns={"weight": "w"})
    free = netgain.evaluate(TABLE, case, scores="score", rules=rule)
    priced = netgain.evaluate(TABLE, case.changed(sources=PRICED), scores="score", rules=rule)
    assert only(priced)["uplift"] == pytest.approx(only(free)["uplift"] - 2 * FEES.sum())
    hindsight = [each.to_dict()["cutoff_curve"]["hindsight"]["gain"] for each in (free, priced)]
    assert hindsight[0] - hindsight[1] == pytest.approx(2 * FEES.sum())
    assert (free.ledger()["gain"] - priced.ledger()["gain"]).to_numpy() == pytest.approx(2 * FEES)


@pytest.mark.parametrize("capacity", [{}, {"block": {"share": 0.05}}])
def test_what_scores_cost_comes_off_the_expected_gain(capacity):
    free = netgain.evaluate(TABLE, simple(capacity=capacity), scores="score").policy()
    priced = netgain.evaluate(TABLE, simple(capacity=capacity, sources=PRICED), scores="score").policy()
    for decided in (priced.decide(TABLE), next(priced.decide_batches(TABLE))):
        assert (free.decide(TABLE)["expected_gain"] - decided["expected_gain"]).to_numpy() == pytest.approx(
            FEES
        )
