import numpy as np
import polars as pl
import pytest
from tables import only

import netgain
from netgain import Case
from netgain.report.memo.context import list_risks
from netgain.report.memo.headline import write_headline

YEAR = {"rows_per_run": 2_000, "runs_per_year": 12, "years": 2}


def offers(**changes):
    """An offer costs its price, and wins 60 back from a customer who was about to leave."""
    keys = {"outcome": "left", "baseline": "offer", "assumptions": {"price": 12}}
    return Case(**keys | {"gain": {"offer": {0: "-price", 1: "60 - price"}, "wait": 0}} | changes)


def customers(rows=4_000, seed=0, signal=1.2):
    rng = np.random.default_rng(seed)
    risk = 1 / (1 + np.exp(2.4 - signal * rng.normal(size=rows)))
    return pl.DataFrame(
        {"risk": risk, "noise": rng.random(rows), "left": (rng.random(rows) < risk).astype(int)}
    )


def by_name(result):
    return {each["name"]: each for each in result.to_dict()["single_actions"]}


@pytest.mark.parametrize("in_memory", [True, False])
@pytest.mark.parametrize("rule", ["auto", "best-cutoff", 0.9])
def test_stopping_wins_over_a_score_that_knows_nothing(rule, in_memory):
    table = customers()
    result = netgain.evaluate(table, offers(), scores="noise", rules=rule, in_memory=in_memory)
    saved = 12 * table.height - 60 * table["left"].sum()
    assert (result.verdict.decision, result.verdict.choice) == ("adopt", "wait")
    assert result.verdict.text.startswith("Adopt 'wait' in every row")
    assert [(n, each["uplift"]) for n, each in by_name(result).items()] == [("wait", saved), ("offer", 0)]
    assert only(result)["name"] == "noise"


def test_a_good_model_is_bought_only_if_it_earns_more_than_stopping_after_its_cost():
    def choose(yearly):
        case = offers(workload=YEAR | {"candidates": {"risk": {"yearly": yearly}}})
        return netgain.evaluate(customers(), case, scores="risk")

    free = choose(0)
    lead = only(free)["uplift_a_year"] - by_name(free)["wait"]["uplift_a_year"]
    dear = choose(1.2 * lead)
    assert (free.verdict.choice, dear.verdict.choice) == ("risk", "wait")
    assert only(dear)["npv_low"] > 0  # it does beat today's practice
    assert by_name(dear)["wait"]["npv"] > only(dear)["npv"]
    headline = write_headline(dear.to_dict())
    assert (headline.decision, len(headline.facts)) == ("Choose “wait” for every case.", 2)  # and no cost
    assert "always wait" in dear.to_html()
    assert "always wait" in dear.to_markdown()


def test_stopping_appears_under_what_would_change_the_answer():
    summary = netgain.evaluate(customers(), offers(), scores="risk").to_dict()
    flip = summary["sensitivity"]["figures"][0]["flips"][-1]
    assert (flip["direction"], flip["choice"], flip["among_ties"]) == ("above", "wait", False)
    assert any("choose “wait” for every case" in risk for risk in list_risks(summary))
    assert (
        netgain.evaluate(customers(), offers().set(price=flip["at"] * 1.1), scores="risk").verdict.choice
        == "wait"
    )


def test_an_action_that_a_limit_forbids_is_no_candidate():
    case = offers(baseline="wait", capacity={"offer": {"share": 0.3}}).set(price=1)
    result = netgain.evaluate(customers(), case, scores="risk")
    offer = by_name(result)["offer"]
    assert (result.verdict.choice, offer["uplift"] > only(result)["uplift"]) == ("risk", True)
    assert "limit" in offer["ruled_out"]


def test_the_policy_and_the_ledger_are_still_the_models():
    result = netgain.evaluate(customers(), offers(), scores="noise", rules=0.9)
    assert (result.verdict.choice, result.policy().name) == ("wait", "noise")
    assert "Adopt 'wait' in every row" in repr(result.policy())
    assert result.ledger()["uplift"].sum() == pytest.approx(only(result)["uplift"])
    assert set(result.ledger("wait")["action"]) == {"wait"}


def test_a_score_may_have_an_actions_name():
    result = netgain.evaluate(customers().rename({"noise": "wait"}), offers(), scores="wait", rules=0.9)
    assert (result.verdict.choice, only(result)["name"]) == ("always wait", "wait")
    assert result.verdict.text.startswith("Adopt 'wait' in every row")


def test_among_many_actions_the_best_wins_and_all_are_listed():
    gain = {f"give {size}": {0: -size, 1: 22 * size**0.5 - size} for size in range(12)}
    table = customers()
    result = netgain.evaluate(table, offers(gain=gain, baseline="give 11"), scores="noise")
    totals = {
        f"give {size}": 22 * size**0.5 * table["left"].sum() - size * table.height for size in range(12)
    }
    assert {name: each["gain"] for name, each in by_name(result).items()} == pytest.approx(totals)
    assert result.verdict.choice == max(totals, key=totals.get)


@pytest.mark.parametrize(("forecast", "choice"), [("guess", "best constant order"), ("usual", "usual")])
def test_a_forecast_must_earn_more_than_the_best_constant_quantity(forecast, choice):
    rng = np.random.default_rng(0)
    usual = rng.uniform(20, 60, 900)
    table = pl.DataFrame({"sold": rng.poisson(usual), "usual": usual, "guess": rng.normal(40, 5, 900)})
    order = {"name": "order", "step": 1, "gain": "10 * min(order, sold) - 4 * order"}
    result = netgain.evaluate(table, Case(outcome="sold", baseline=9, quantity=order), scores=forecast)
    assert result.verdict.choice == choice
    constant = by_name(result)["best constant order"]
    assert constant["stock"]["mean_quantity"] == pytest.approx(np.quantile(table["sold"], 0.6), abs=1)
    assert "best constant order" in result.to_html()
