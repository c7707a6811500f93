from dataclasses import replace

import pytest
from tables import only, payments, simple

import netgain
from netgain.learn.score_sources import SavedScores

TABLE = payments(500).with_columns(w=2.0)
FEES = 0.001 * TABLE["amount"].to_numpy()


class Priced(SavedScores):
    """Scores that cost a thousandth of the amount."""

    def predict(self, table, start=0):
        return super().predict(table, start)._replace(cost=0.001 * table["amount"].to_numpy())


@pytest.mark.parametrize("rule", [0.1, "auto"])
def test_what_scores_cost_comes_off_the_gain(monkeypatch, rule):
    case = simple(columns={"weight": "w"})
    free = netgain.evaluate(TABLE, case, scores="score", rules=rule)
    monkeypatch.setattr("netgain.evaluation.score_columns.SavedScores", Priced)
    priced = netgain.evaluate(TABLE, case, scores="score", rules=rule)
    assert only(priced)["uplift"] == pytest.approx(only(free)["uplift"] - 2 * FEES.sum())
    hindsight = [each.to_dict()["cutoff_curve"]["hindsight"]["gain"] for each in (free, priced)]
    assert hindsight[0] - hindsight[1] == pytest.approx(2 * FEES.sum())
    assert (free.ledger()["gain"] - priced.ledger()["gain"]).to_numpy() == pytest.approx(2 * FEES)


@pytest.mark.parametrize("capacity", [{}, {"block": {"share": 0.05}}])
def test_what_scores_cost_comes_off_the_expected_gain(capacity):
    free = netgain.evaluate(TABLE, simple(capacity=capacity), scores="score").policy()
    priced = replace(free, fitted=replace(free.fitted, source=Priced(("score",))))
    for decided in (priced.decide(TABLE), next(priced.decide_batches(TABLE))):
        assert (free.decide(TABLE)["expected_gain"] - decided["expected_gain"]).to_numpy() == pytest.approx(
            FEES
        )
