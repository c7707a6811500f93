from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from policies.make import CLAIMS, ORDERS, table
from tables import codes, payments, simple

import netgain
from benchmarks.monitoring import DECAYING, SOUND, World, monitored
from netgain import Case, InputError

# Blocking a good payment forgoes 2% of it, and blocking a fraud saves 98%. The policy blocks above 0.02.
ROWS = pl.DataFrame(
    {
        "month": [1, 1, 1, 2, 2, 3],
        "amount": [100, 200, 300, 100, 50, 100],
        "score": [0.01, 0.5, 0.1, 0.0, 0.5, 0.1],
        "fraud": [0, 1, 0, 1, None, None],
    }
)
HIDING = simple(history={"hides": "block"})
WORKLOAD = {"rows_per_run": 100, "runs_per_year": 365, "price_per_hour": 1, "retrain_every_days": 90}


def of_scores(data=None, rule="expected-gain", **changes):
    data = payments(20_000, offset=-4.5) if data is None else data
    return netgain.evaluate(data, simple(**changes), scores="score", rules=rule).policy()


@pytest.fixture(scope="module")
def policy():
    return of_scores()


def stream(*changes, rows=8_000):
    """A month for each change, which is a function of that month's rows."""
    months = (
        change(payments(rows, seed=n, offset=-4.5)).with_columns(month=date(2025, n, 1))
        for n, change in enumerate(changes, 1)
    )
    return pl.concat(months)


def same(rows):
    return rows


def shuffled(rows):
    return rows.with_columns(pl.col("score").shuffle(0))


def flat(rows):
    return rows.with_columns(score=pl.col("score").mean())


def column(found, key):
    return [period[key] for period in found.to_dict()["periods"]]


def test_each_period_has_its_realised_and_expected_gain_with_pending_rows_apart(policy):
    found = netgain.monitor(ROWS, policy, by="month")
    assert found.table().select("period", "rows", "pending_rows").rows() == [(1, 3, 0), (2, 2, 1), (3, 1, 1)]
    assert column(found, "gain") == pytest.approx([2, -98, None])
    assert column(found, "baseline_gain") == pytest.approx([2 - 196 + 6, -98, None])
    assert column(found, "uplift") == pytest.approx([190, 0, None])
    assert column(found, "expected_gain") == pytest.approx([1, 2, 0])
    assert column(found, "expected_uplift") == pytest.approx([96 + 24, 24, 8])
    assert column(found, "pending_uplift") == pytest.approx([0, 24, 8])
    assert column(found, "promised_uplift") == pytest.approx([2 * policy.promise.uplift] * 3)


def test_the_three_causes_add_up_to_the_gap(policy):
    summary = netgain.monitor(ROWS, policy, by="month").to_dict()
    for line in [*summary["periods"], summary["total"]]:
        gap = (line["uplift"] or 0) + line["pending_uplift"] - line["promised_uplift"]
        assert line["volume_effect"] + line["amount_effect"] + line["model_effect"] == pytest.approx(gap)


def test_the_actions_in_the_table_are_the_ones_valued(policy):
    afresh = netgain.monitor(ROWS, policy, by="month").to_dict()
    assert netgain.monitor(policy.decide(ROWS), policy, by="month").to_dict()["periods"] == afresh["periods"]
    overruled = netgain.monitor(ROWS.with_columns(action=pl.lit("approve")), policy, by="month")
    assert column(overruled, "uplift") == [0, 0, None]


def test_a_column_named_action_that_the_case_reads_is_not_taken_for_decisions():
    today = {"action": pl.lit("approve")}
    policy = of_scores(payments().with_columns(**today), baseline={"column": "action"})
    assert column(netgain.monitor(ROWS.with_columns(**today), policy, by="month"), "uplift")[
        0
    ] == pytest.approx(190)
    decided = policy.decide(ROWS.with_columns(**today))
    assert column(netgain.monitor(decided, policy, by="month"), "uplift")[0] == pytest.approx(190)
    with pytest.raises(InputError, match="previous_action"):
        netgain.monitor(decided.drop("previous_action"), policy, by="month")


@pytest.mark.parametrize("rows", [ROWS.drop("fraud"), ROWS.with_columns(fraud=None)])
def test_without_outcomes_every_figure_is_a_forecast(policy, rows):
    found = netgain.monitor(rows, policy, by="month")
    assert (column(found, "gain"), column(found, "pending_gain")) == ([None] * 3, pytest.approx([1, 2, 0]))
    assert (found.to_dict()["verdict"]["decision"], codes(found)) == ("watch", {"no-outcomes"})


def test_a_weight_counts_as_copies():
    policy = of_scores(payments().with_columns(w=1), columns={"weight": "w"})
    weighted = netgain.monitor(ROWS.with_columns(w=3), policy, by="month")
    copied = netgain.monitor(pl.concat([ROWS] * 3), policy, by="month")
    for key in ("gain", "expected_gain", "promised_gain", "amount_effect", "model_effect"):
        assert column(weighted, key) == pytest.approx(column(copied, key))


def test_the_baseline_is_the_promises_and_is_not_picked_with_hindsight():
    policy = of_scores(payments(), baseline=None)
    assert policy.promise.baseline == "block"
    assert column(netgain.monitor(ROWS.with_columns(fraud=0), policy, by="month"), "baseline_gain") == [
        0,
        0,
        0,
    ]


def test_a_baseline_that_is_a_mix_stays_within_the_limits():
    policy = of_scores(
        payments(), baseline=None, capacity={"block": {"share": 0.5}, "approve": {"share": 0.9}}
    )
    rows = payments(1_000).with_columns(amount=100, fraud=0, month=1)
    assert column(netgain.monitor(rows, policy, by="month"), "baseline_gain") == pytest.approx([500 * 2])


def test_a_period_has_about_the_interval_that_evaluate_gives_its_rows(policy):
    rows = stream(same)
    (valued,) = netgain.evaluate(policy.decide(rows), simple(), decisions="action").to_dict()["candidates"]
    (period,) = netgain.monitor(rows, policy, by="month").to_dict()["periods"]
    assert period["uplift"] == pytest.approx(valued["uplift"])
    width = valued["uplift_high"] - valued["uplift_low"]
    assert period["uplift_high"] - period["uplift_low"] == pytest.approx(width, rel=0.2)


def test_volume_and_amounts_are_not_blamed_on_the_model(policy):
    def cheaper(rows):
        return rows.with_columns(pl.col("amount") / 4)

    found = netgain.monitor(
        stream(same, same, lambda rows: rows.head(10_000), cheaper, rows=40_000), policy, by="month"
    )
    shares = found.table().select(pl.col("^.*_effect$") / pl.col("promised_uplift")).to_numpy()
    assert shares[2:] == pytest.approx(np.array([[-0.75, 0, 0], [0, -0.75, 0]]), abs=0.05)
    assert found.to_dict()["verdict"]["decision"] == "on-track"


@pytest.mark.parametrize(("decay", "sign"), [(shuffled, "forecast"), (flat, "ranking")])
def test_a_model_that_is_wrong_or_merely_blind_raises_the_alarm(policy, decay, sign):
    found = netgain.monitor(stream(same, same, decay, decay), policy, by="month")
    summary = found.to_dict()
    assert (found.alarm, summary["verdict"]["decision"]) == (True, "retrain")
    assert column(found, "alarm") == [False, False, True, True]
    assert (summary["retraining"]["since"], sign in summary["retraining"]["signs"]) == ("2025-03", True)
    assert summary["total"]["model_effect"] < -2 * abs(summary["total"]["amount_effect"])


def test_an_alarm_ends_when_the_model_recovers(policy):
    found = netgain.monitor(stream(shuffled, same, same, same, same, same, same), policy, by="month")
    assert (found.alarm, found.verdict.split(":")[0]) == (False, "Watch")
    assert "2025-01" in found.verdict


def test_flat_forecasts_are_pointed_out_before_their_outcomes_arrive(policy):
    found = netgain.monitor(
        stream(same, lambda rows: flat(rows).with_columns(fraud=None)), policy, by="month"
    )
    assert (found.alarm, codes(found)) == (False, {"flat-forecasts"})


def test_outcomes_that_arrive_only_for_approved_rows_raise_no_alarm(policy):
    def unseen_if_blocked(rows):
        return rows.with_columns(fraud=pl.when(pl.col("score") < 0.02).then("fraud"))

    found = netgain.monitor(stream(*[unseen_if_blocked] * 4), policy, by="month", case=HIDING)
    assert not any(column(found, "alarm"))


@pytest.mark.parametrize(("seconds", "decision"), [(3_600, "retrain"), (3_600e6, "watch")])
def test_retraining_is_advised_when_it_pays_before_it_is_due(seconds, decision):
    policy = of_scores(
        workload=WORKLOAD | {"candidates": {"score": {"fit_seconds": seconds, "price_per_hour": 50}}}
    )
    summary = netgain.monitor(stream(same, shuffled), policy, by="month", every="month").to_dict()
    february, found = summary["periods"][1], summary["retraining"]
    assert february["planned_rows"] == pytest.approx(2_800)
    assert found["cost"] == pytest.approx(50 * seconds / 3_600)
    assert found["payback_days"] == pytest.approx(found["cost"] / (-february["model_effect"] / 28))
    assert (summary["verdict"]["decision"], summary["verdict"]["alarm"]) == (decision, True)


@pytest.mark.parametrize(
    ("values", "every", "periods"),
    [
        ([10, 2, 2.5], None, [2, 2.5, 10]),
        ([10, 2, 2.5], 5, [0, 10]),
        (["week 10", "Week 9", "week 9 "], None, ["Week 9", "week 10"]),
        (["Q1 2025", "Q4 2024", "Q2 2025"], None, ["Q4 2024", "Q1 2025", "Q2 2025"]),
        (["Nov", "Dec", "Jan"], None, ["Nov", "Dec", "Jan"]),
        (["2025-03-01", "2025-01-01", "2025-02-01"], None, ["2025-01", "2025-02", "2025-03"]),
        (["2025-01-08", "2025-01-06", "2025-04-01"], None, ["2025-01-06", "2025-01-08", "2025-04-01"]),
        (["2025-01-08", "2025-01-06", "2025-04-01"], "week", ["2025-01-06", "2025-03-31"]),
        (["2025-01-08", "2025-01-06", "2025-04-01"], "Quarter", ["2025-Q1", "2025-Q2"]),
    ],
)
def test_periods_are_put_in_order_of_time(policy, values, every, periods):
    rows = ROWS.head(3).with_columns(month=pl.Series(values, strict=False))
    assert column(netgain.monitor(rows, policy, by="month", every=every), "period") == periods


def test_many_dates_and_numbers_are_grouped(policy):
    rows = payments(1_200).with_columns(
        n=pl.int_range(1_200), day=pl.Series([date(2025, 1, 6) + timedelta(n // 12) for n in range(1_200)])
    )
    assert column(netgain.monitor(rows, policy, by="day"), "rows") == [84] * 14 + [24]
    assert column(netgain.monitor(rows, policy, by="n"), "rows") == [100] * 12
    with pytest.raises(InputError, match="1,200 periods"):
        netgain.monitor(rows, policy, by="n", every=1)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS, {"by": "mnth"}, "Did you mean 'month'"),
        (ROWS, {"by": "month", "every": "week"}, "a step above zero"),
        (ROWS, {"by": "fraud"}, "'fraud' is blank in 2 rows"),
        (ROWS.clear(), {"by": "month"}, "no rows"),
        (ROWS.drop("score"), {"by": "month"}, "no column 'score'"),
        (ROWS.with_columns(action=pl.lit("hold")), {"by": "month"}, "'hold'"),
        (
            ROWS.with_columns(fraud=pl.Series([None, 7, 0, 0, 0, None])),
            {"by": "month"},
            r"'7' in 1 row \(row 2\)",
        ),
    ],
)
def test_bad_input_is_named(policy, rows, options, message):
    with pytest.raises(InputError, match=message):
        netgain.monitor(rows, policy, **options)


def test_a_policy_without_a_promise_is_refused():
    with pytest.raises(InputError, match="no promise"):
        netgain.monitor(ROWS, of_scores(payments(), assumptions={"fee": 1}).set(fee=2), by="month")


def test_quantities_are_monitored():
    policy = netgain.fit(
        table(300, seed=0).select("x", "day", "demand"), Case(**ORDERS | {"baseline": 5}), "linear"
    )
    rows = {"x": [0, 0, 0], "day": [date(2025, 5, 1)] * 3, "demand": [8, 3, None], "action": [6, 6, 6]}
    (period,) = netgain.monitor(rows, policy, by="day").to_dict()["periods"]
    assert (period["gain"], period["baseline_gain"], period["pending_rows"]) == (36 + 6, 30 + 10, 1)


def test_an_amount_known_later_may_be_blank_while_its_outcome_is():
    case = Case(**CLAIMS | {"capacity": {}})
    policy = netgain.evaluate(table(300, seed=0), case, scores="score").policy()
    rows = {
        "n": [1] * 3,
        "amount": [50] * 3,
        "score": [0.0] * 3,
        "fraud": [1, None, 0],
        "loss": [70, None, None],
    }
    rows["action"] = ["approve"] * 3
    assert column(netgain.monitor(rows, policy, by="n"), "gain") == [-70 + 5]


def test_sound_streams_seldom_raise_the_alarm():
    worlds = [
        World(past=2_000, periods=8, rows=500),
        SOUND["stable, a promise from 500 rows"],
        World(periods=6, rows=500, offset=-6, tail=2),
    ]
    alarmed = [
        any(p["alarm"] for p in monitored(world, seed)["periods"]) for world in worlds for seed in range(8)
    ]
    assert np.mean(alarmed) <= 0.05


@pytest.mark.parametrize("name", ["three quarters stale", "three quarters blind, still calibrated"])
def test_decaying_streams_raise_it(name):
    assert all(monitored(DECAYING[name], seed)["verdict"]["alarm"] for seed in range(4))


def unknown_where_blocked(policy, rows):
    decided = policy.decide(rows)
    return decided.with_columns(fraud=pl.when(pl.col("action") == "approve").then("fraud"))


def test_with_no_outcome_where_it_acts_the_uplift_rests_on_the_forecast_and_says_so(policy):
    complete = stream(same, same, same)
    rows = unknown_where_blocked(policy, complete)
    with pytest.raises(InputError, match=r'\[history\] with hides = \["block"\]'):
        netgain.monitor(rows, policy, by="month")
    found = netgain.monitor(rows, policy, by="month", case=HIDING)
    total, blocked = found.to_dict()["total"], complete.filter(rows["action"] == "block")
    assert (found.alarm, codes(found)) == (False, {"unseen-uplift"})
    assert (total["pending_rows"], total["unmeasured_rows"]) == (0, blocked.height)
    assert total["uplift_low"] < ((blocked["fraud"] - 0.02) * blocked["amount"]).sum() < total["uplift_high"]


def test_a_ruined_book_is_priced_by_its_outcomes_though_no_uplift_can_be_seen(policy):
    def ruined(rows):
        return rows.with_columns(fraud=pl.col("fraud") | (pl.int_range(pl.len()) % 8 == 0).cast(int))

    rows = unknown_where_blocked(policy, stream(same, ruined, ruined))
    found = netgain.monitor(rows, policy, by="month", case=HIDING)
    retraining = found.to_dict()["retraining"]
    known = rows.filter(pl.col("month").dt.strftime("%Y-%m") >= retraining["since"]).drop_nulls("fraud")
    realised = ((0.02 - known["fraud"]) * known["amount"]).sum()
    assert found.alarm
    assert retraining["lost"] == pytest.approx(known["expected_gain"].sum() - realised)
    assert "less than it expected" in found.to_html()
