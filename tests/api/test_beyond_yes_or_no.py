"""Capacity, many outcomes, quantities and amounts known only later, through the public jobs."""

import numpy as np
import polars as pl
import pytest
from tables import TABLES, only, payments, simple

import netgain
from netgain import Case, InputError

STOCK = {
    "outcome": "demand",
    "quantity": {"name": "order", "min": 0, "step": 1, "gain": "10 * min(order, demand) - 4 * order"},
}
DEMAND = pl.DataFrame({"demand": np.tile([10, 20, 30, 40], 50)})
PAYMENTS = payments(2_000).with_columns(
    at=pl.datetime(2024, 1, 1) + pl.duration(minutes=7 * pl.int_range(2_000))
)


def load(shared, name):
    return pl.read_parquet(shared / f"data/{TABLES[name]}.parquet"), Case.from_toml(
        shared / f"cases/{name}.toml"
    )


def limited(limit, rule="expected-gain", **keys):
    return netgain.evaluate(PAYMENTS, simple(capacity={"block": limit}, **keys), scores="score", rules=rule)


@pytest.mark.parametrize("name", TABLES)
def test_every_shared_case_runs_through_compare_fit_and_decide(shared, name):
    table, case = load(shared, name)
    table = table.gather_every(1 + table.height // 6_000)
    model = "linear" if case.quantity else "logistic"
    result = netgain.compare(table, case, model, folds=2, repeats=1)
    assert repr(result).startswith(result.verdict.text)
    if not case.effect:
        new = table.drop(case.outcome, *case.columns.known_later)
        assert netgain.fit(table, case, model).decide(new)["expected_gain"].is_finite().sum() == table.height


def test_a_share_goes_to_the_rows_where_it_earns_most():
    result = limited({"share": 0.05})
    saving = ((PAYMENTS["score"] - 0.02) * PAYMENTS["amount"]).to_numpy()
    assert {*np.flatnonzero(result.ledger()["action"] == "block")} == {*np.argsort(-saving)[:100]}
    (use,) = result.to_dict()["capacity"]
    assert (use["used"], use["worth_of_one_more"]) == (100, pytest.approx(np.sort(saving)[-101]))
    curve = {point["multiple"]: point["gain"] for point in use["curve"]}
    assert curve[2] == pytest.approx(only(limited({"share": 0.1}))["gain"])
    assert curve[0] == pytest.approx(result.to_dict()["baseline"]["gain"])


@pytest.mark.parametrize("rule", ["expected-gain", 0.01])
def test_a_count_for_each_day_and_a_budget_hold_together(rule):
    limits = [{"count": 5, "per": "day"}, {"budget": 3_000, "cost": "amount"}]
    blocked = limited(limits, rule, columns={"time": "at"}).ledger().filter(action="block")
    assert blocked["at"].dt.date().value_counts()["count"].max() == 5
    assert 2_500 < blocked["amount"].sum() <= 3_000


def test_the_default_baseline_and_perfect_foresight_obey_the_limit():
    summary = limited({"count": 3}, baseline=None).to_dict()
    saved = 0.98 * PAYMENTS.filter(fraud=1)["amount"].top_k(3).sum()
    assert summary["baseline"]["name"] == "approve"
    assert summary["perfect"]["gain"] == pytest.approx(summary["baseline"]["gain"] + saved)


@pytest.mark.parametrize("rule", ["expected-gain", "auto"])
def test_tied_rows_do_not_share_a_capacity_by_their_order_in_the_file(rule):
    table = PAYMENTS.with_columns(score=0.3, amount=100.0)
    case = simple(capacity={"block": {"share": 0.05}})
    first, last = (
        only(netgain.evaluate(table.sort("fraud", descending=way), case, scores="score", rules=rule))[
            "uplift"
        ]
        for way in (True, False)
    )
    assert max(first, last) < 2_000  # foresight would earn 9,800
    assert first == last or rule == "auto"


def test_a_yearly_figure_does_not_outgrow_a_daily_count():
    workload = {"rows_per_run": 50_000, "runs_per_year": 365}
    result = limited({"count": 5, "per": "day"}, columns={"time": "at"}, workload=workload)
    assert only(result)["uplift_a_year"] == pytest.approx(only(result)["uplift"] / 10 * 365)  # ten days
    assert result.to_dict()["capacity"][0]["worth_of_one_more"] > 0


def test_limits_that_cannot_all_be_met_are_an_error():
    case = simple(capacity={"block": {"share": 0.1}, "approve": {"share": 0.5}})
    with pytest.raises(InputError, match="approve: 50% of rows"):
        netgain.evaluate(PAYMENTS, case, scores="score")


def test_saved_actions_that_break_a_limit_are_ruled_out():
    table = PAYMENTS.with_columns(
        done=pl.when(pl.col("score") > 0.02).then(pl.lit("block")).otherwise(pl.lit("approve"))
    )
    verdict = netgain.evaluate(table, simple(capacity={"block": {"share": 0.01}}), decisions="done").verdict
    assert (verdict.decision, verdict.reason) == ("keep", "ruled-out")


def test_fetal_care_keeps_both_limits_and_beats_beds_by_most_likely_class(shared):
    table, case = load(shared, "fetal_care")
    result = netgain.compare(table, case, "lightgbm", repeats=2)
    assert only(result)["actions"]["admit"] <= 0.07 * 2_126
    assert only(result)["actions"]["monitor"] <= 0.15 * 2_126

    (model,) = result._comparison.evaluation_set.models.values()
    first = model.held_out.repeat == 0
    chances, outcome = model.scores.values[first], model.held_out.lines.outcome[first]
    actions = np.zeros(len(outcome), int)
    for level, beds in ((2, int(0.07 * 2_126)), (1, int(0.15 * 2_126))):
        likely = np.flatnonzero(chances.argmax(axis=1) == level)
        actions[likely[np.argsort(-chances[likely, level])[:beds]]] = level
    payoff = np.array([[0, -10, -100], [-2, -2, -32], [-10, -10, -10]])
    assert only(result)["gain"] > payoff[actions, outcome].sum()


@pytest.mark.parametrize("file", ["ktas_triage.parquet", "as_saved/ktas_raw_export.csv"])
def test_no_model_beats_the_nurses(shared, file):
    summary = netgain.compare(
        shared / "data" / file, shared / "cases/emergency_triage.toml", "linear", repeats=1
    ).to_dict()
    assert (summary["baseline"]["gain"], summary["verdict"]["decision"]) == (-794, "keep")


def test_the_donors_gift_values_decisions_and_never_makes_them(shared):
    summary = netgain.compare(*load(shared, "donor_mailing"), "logistic", folds=3, repeats=1).to_dict()
    assert (round(summary["baseline"]["gain"], 2), round(summary["perfect"]["gain"], 2)) == (
        10_788.54,
        72_375.46,
    )
    assert 10_788.54 < summary["candidates"][0]["gain"] < 20_000


def test_a_later_amount_may_be_blank_only_where_it_is_not_used():
    case = simple(
        gain={"approve": {"good": 1, "fraud": "-loss"}, "block": 0}, columns={"known_later": "loss"}
    )
    table = pl.DataFrame({"fraud": [0, 1, 1], "loss": [None, 5.0, None], "score": 0.5})
    with pytest.raises(InputError, match=r"'loss' is blank or infinite in 1 row \(row 3\)"):
        netgain.evaluate(table, case, scores="score")


def test_the_best_order_is_not_the_mean_demand():
    decided = netgain.fit(DEMAND, Case(**STOCK), "constant").decide(DEMAND[:2])
    assert (decided["action"][0], decided["expected_gain"][0]) == (30, pytest.approx(105, abs=1))


def test_saved_orders_report_waste_lost_sales_and_fill_rate():
    result = netgain.evaluate(DEMAND.with_columns(order=30), Case(**STOCK, baseline=25), decisions="order")
    assert (
        only(result)["gain"],
        result.to_dict()["baseline"]["gain"],
        result.to_dict()["perfect"]["gain"],
    ) == (21_000, 20_000, 30_000)
    assert only(result)["stock"] == {"mean_quantity": 30, "waste": 1_500, "lost_sales": 500, "fill_rate": 0.9}


def test_saved_orders_outside_the_allowed_range_are_ruled_out():
    result = netgain.evaluate(
        DEMAND.with_columns(order=pl.col("demand") - 11), Case(**STOCK), decisions="order"
    )
    assert "min and max in 50 rows" in only(result)["ruled_out"]


def test_saved_quantiles_and_point_forecasts_become_the_best_order():
    rng = np.random.default_rng(0)
    mean = rng.uniform(80, 120, 3_000)
    table = pl.DataFrame(
        {
            "demand": rng.normal(mean, 10).round(),
            "mean": mean,
            "q10": mean - 12.8,
            "q50": mean,
            "q90": mean + 12.8,
        }
    )
    case = Case(outcome="demand", quantity=STOCK["quantity"] | {"gain": "10 * min(order, demand) - order"})
    result = netgain.evaluate(table, case, scores=["q{level}", "mean"], rules=["auto", "as-forecast"])
    for name, margin in (("q{level} @ auto", 12.8), ("mean @ auto", 12.8), ("mean @ as-forecast", 0)):
        assert np.mean(result.ledger(name)["action"].to_numpy() - mean) == pytest.approx(margin, abs=1.2)


def test_each_rows_own_price_sets_its_order():
    table = DEMAND.with_columns(price=np.repeat([4.5, 100], 100), guess=25)
    case = Case(
        outcome="demand", quantity=STOCK["quantity"] | {"gain": "price * min(order, demand) - 4 * order"}
    )
    orders = netgain.evaluate(table, case, scores="guess").ledger().group_by("price").agg(pl.median("action"))
    assert dict(orders.iter_rows()) == {4.5: 10, 100: 40}


def test_with_time_no_order_is_learned_from_the_future(shared):
    table, case = load(shared, "perishable_steak")
    boom = table.with_columns(steak=pl.col("steak") + 500 * (pl.int_range(765) >= 700))
    calm, booming = (netgain.compare(each, case, ["auto", "constant"]) for each in (table, boom))
    for name in ("auto", "constant"):
        assert calm.ledger(name)["action", "baseline_action"].equals(
            booming.ledger(name)["action", "baseline_action"]
        )
