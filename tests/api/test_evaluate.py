import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import codes, only, payments, simple

import netgain
from netgain import Case, InputError

FOUR = {"amount": [100.0, 200, 300, 400], "fraud": [0, 0, 1, 0], "score": [0.0, 0, 0, 0]}


@pytest.fixture
def fraud(shared):
    return shared / "data/fraud_test_scores.parquet", shared / "cases/card_fraud.toml"


def test_card_fraud_to_the_cent(fraud):
    summary = netgain.evaluate(*fraud, scores="score", rules=[0.5, "expected-gain", "best-cutoff"]).to_dict()
    found = {candidate["name"]: candidate for candidate in summary["candidates"]}
    assert round(summary["baseline"]["gain"], 2) == 83_544.26
    assert round(summary["perfect"]["gain"], 2) == 98_123.30
    assert (round(found["score @ 0.5"]["gain"], 2), round(found["score @ 0.5"]["lift"], 5)) == (
        94_543.09,
        0.13165,
    )
    assert round(found["score @ expected-gain"]["gain"], 2) == 94_863.77
    hindsight = found["score @ best-cutoff"]["hindsight"]
    assert (round(hindsight["gain"], 2), round(hindsight["cutoff"], 9)) == (94_879.81, 0.027662264)


def test_a_cutoff_tuned_on_the_judged_rows_is_only_hindsight(fraud):
    tuned = only(netgain.evaluate(*fraud, scores="score", rules="best-cutoff", grid=0.01))
    assert (round(tuned["hindsight"]["gain"], 2), tuned["hindsight"]["cutoff"]) == (94_865.50, 0.03)
    assert tuned["gain"] < tuned["hindsight"]["gain"] - 50


def test_a_cutoff_tuned_on_noise_claims_nothing():
    table = payments(600, signal=0, offset=-3.9).with_columns(score=pl.col("x1"))
    result = netgain.evaluate(table, simple(), scores="score", rules="best-cutoff")
    assert only(result)["hindsight"]["gain"] > only(result)["gain"]
    assert result.verdict.decision == "keep"


def test_job_scheduling_with_four_actions_and_outcomes(shared):
    paths = shared / "data/hpc_cv.parquet", shared / "cases/job_scheduling.toml"
    result = netgain.evaluate(*paths, scores="{outcome}", rules="expected-gain")
    assert (result.to_dict()["baseline"]["gain"], only(result)["gain"]) == (-2_463, -1_638)


@pytest.mark.parametrize("index", [[3, 1, 0, 2], [7, 7, 7, 7]])
def test_amounts_stay_with_their_rows(index):
    table = pd.DataFrame(FOUR | {"fold": list("abab"), "done": ["approve"] * 4}, index=index)
    segments = netgain.evaluate(table, simple(), decisions="done", by="fold").to_dict()["segments"]["rows"]
    assert [segment["gain"] for segment in segments] == pytest.approx([-292, 12])


def test_when_every_action_earns_the_same_the_result_says_so():
    case = simple(gain={"approve": "amount", "block": "amount"})
    result = netgain.evaluate(payments(200), case, scores="score", rules="best-cutoff")
    assert "makes no difference" in result.verdict.text
    assert only(result)["hindsight"]["cutoff"] is None
    assert only(result)["actions"] == {"approve": 200, "block": 0}


@pytest.mark.parametrize("floor", [0, -5])
def test_without_a_positive_baseline_the_uplift_has_no_percentage(floor):
    case = simple(gain={"approve": floor, "block": {"good": floor - 1, "fraud": floor + 10}})
    table = pl.DataFrame({"fraud": [1, 1, 0, 0] * 10, "score": [0.9, 0.9, 0.9, 0.1] * 10})
    result = netgain.evaluate(table, case, scores="score", rules=0.5)
    assert (only(result)["uplift"], only(result)["lift"]) == (190, None)
    assert "%" not in result.verdict.text


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("amount", [1.0, None, 3, None]),
        ("amount", [1.0, np.inf, 3, np.nan]),
        ("fraud", [0, None, 1, None]),
        ("score", [0.1, None, 0.1, np.nan]),
    ],
)
def test_a_blank_is_named_by_column_count_and_rows(column, cells):
    with pytest.raises(InputError, match=rf"'{column}' is blank.* 2 rows \(rows 2, 4\)"):
        netgain.evaluate(pl.DataFrame(FOUR | {column: cells}), simple(), scores="score")


def test_a_zero_amount_is_an_ordinary_row():
    result = netgain.evaluate(pl.DataFrame(FOUR | {"amount": [0.0, 200, 0, 400]}), simple(), scores="score")
    assert (result.to_dict()["rows"], only(result)["gain"]) == (4, 12)


def test_the_default_rule_does_not_act_on_a_resampled_models_score():
    rng = np.random.default_rng(0)
    score = rng.choice([0.01, 0.1, 0.6], 40_000)
    truth = score / (score + 10 * (1 - score))  # trained on a tenth of the good payments: 0.1 means 0.011
    table = pl.DataFrame({"score": score, "fraud": rng.random(len(score)) < truth, "amount": 100.0})
    result = netgain.evaluate(table, simple(), scores="score")
    assert ((result.ledger()["action"] == "block").to_numpy() == (score == 0.6)).all()
    assert "miscalibrated" in codes(netgain.evaluate(table, simple(), scores="score", rules="expected-gain"))


@pytest.mark.parametrize("rule", ["auto", "expected-gain"])
def test_the_best_action_need_not_match_the_likeliest_outcome(rule):
    gain = {
        "home": {"mild": 0, "serious": -50, "critical": -1000},
        "ward": {"mild": -20, "serious": -20, "critical": -200},
        "intensive": -100,
    }
    table = pl.DataFrame({"y": ["mild"], "p_mild": 0.6, "p_serious": 0.3, "p_critical": 0.1})
    result = netgain.evaluate(table, Case(outcome="y", gain=gain), scores="p_{outcome}", rules=rule)
    decided = result.policy().decide(table)
    assert result.ledger()["action"].to_list() == decided["action"].to_list() == ["ward"]
    assert decided["expected_gain"][0] == pytest.approx(-38)


@pytest.mark.parametrize("rule", ["auto", "expected-gain", 0.15])
@pytest.mark.parametrize("flip_actions", [1, -1])
@pytest.mark.parametrize("flip_outcomes", [1, -1])
def test_the_order_of_actions_and_outcomes_changes_nothing(rule, flip_actions, flip_outcomes):
    cells = {"act": [(0, -1), (1, 0)], "pass": [(0, 0), (1, -7)]}
    gain = {action: dict(own[::flip_outcomes]) for action, own in list(cells.items())[::flip_actions]}
    table = pl.DataFrame({"y": [0, 1], "score": [0.2, 0.1]})
    result = netgain.evaluate(table, Case(outcome="y", gain=gain), scores="score", rules=rule)
    assert result.ledger()["action"].to_list() == ["act", "pass"]


@pytest.mark.parametrize("baseline", ["approve", "block"])
def test_between_equal_actions_the_baselines_wins(baseline):
    table = pl.DataFrame({"fraud": [0, 1], "amount": [0.0, 0], "score": [0.9, 0.0]})
    result = netgain.evaluate(table, simple(baseline=baseline), scores="score", rules="expected-gain")
    assert only(result)["actions"][baseline] == 2


@pytest.mark.parametrize("kind", [pl.Float64, pl.Float32])
def test_a_cutoff_acts_on_scores_at_or_above_it(kind):
    table = pl.DataFrame(FOUR | {"score": [0.69, 0.7, 0.71, 0]}).cast({"score": kind, "fraud": pl.UInt64})
    actions = netgain.evaluate(table, simple(), scores="score", rules=0.7).ledger()["action"]
    assert actions.to_list() == ["approve", "block", "block", "approve"]


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from([0.05, "expected-gain"]))
def test_row_order_and_copies_in_place_of_weights_change_no_fixed_gain(seed, rule):
    table = payments(150, seed).with_columns(w=pl.int_range(150) % 4)
    copies = table[np.repeat(np.arange(150), table["w"])].sample(fraction=1, shuffle=True, seed=seed)
    weighted = netgain.evaluate(table, simple(columns={"weight": "w"}), scores="score", rules=rule)
    plain = netgain.evaluate(copies, simple(), scores="score", rules=rule)
    assert weighted.ledger()["gain"].sum() == pytest.approx(plain.ledger()["gain"].sum())


def test_the_same_seed_gives_the_same_figures():
    runs = [
        netgain.evaluate(payments(3_000), simple(), scores="score", rules="best-cutoff", seed=s)
        for s in (1, 1, 2)
    ]
    assert runs[0].to_dict() == runs[1].to_dict() != runs[2].to_dict()


def test_auto_takes_a_cutoff_when_the_score_already_allows_for_the_amount():
    case = simple(gain={"approve": {"good": 0, "fraud": "-amount"}, "block": -10})
    table = payments(20_000).with_columns(amount=pl.col("amount") ** 2 / 50)
    table = table.with_columns(loss=(pl.col("score") * pl.col("amount")).log())
    assert only(netgain.evaluate(table, case, scores="loss"))["rule"] == "tuned cut-off"


def test_a_score_that_is_no_probability_is_calibrated_first():
    table = payments(8_000).with_columns(margin=(pl.col("score") / (1 - pl.col("score"))).log() * 7 + 30)
    result = netgain.evaluate(table, simple(), scores=["score", "margin"], rules="expected-gain")
    assert result.table()["uplift"].min() > 0.97 * result.table()["uplift"].max()
    assert "not-probabilities" in codes(result)


@pytest.mark.parametrize(
    "spelled",
    [
        ["No", "no ", "YES", "no"],
        [False, False, True, False],
        [0.0, 0, 1, 0],
        ["good", "Good", "fraud", "good"],
    ],
)
def test_outcomes_may_be_spelled_as_people_do(spelled):
    result = netgain.evaluate(pl.DataFrame(FOUR | {"fraud": spelled}), simple(), scores="score", rules=0.5)
    assert only(result)["gain"] == pytest.approx(-280)


def test_a_lone_score_for_other_labels_must_say_its_outcome():
    case, table = (
        simple(outcomes={"good": "ok", "fraud": "bad"}),
        pl.DataFrame(FOUR | {"fraud": ["ok", "ok", "bad", "ok"]}),
    )
    with pytest.raises(InputError, match="--score-for"):
        netgain.evaluate(table, case, scores="score")
    assert (
        only(netgain.evaluate(table, case, scores="score", score_for="good", rules=0.5))["actions"]["block"]
        == 4
    )


def test_text_columns_steer_a_formula():
    case = simple(gain={"approve": "where(land == 'SE', 1, 10) + 100 * (land != home)", "block": 0})
    table = pl.DataFrame(
        {"fraud": [0, 1, 0], "land": ["se", "NA", None], "home": ["SE", "DK", "DK"], "action": "approve"}
    )
    assert netgain.gain(table, case) == 1 + 110 + 110


@pytest.mark.parametrize(
    ("table", "case", "options", "message"),
    [
        (FOUR, simple(), {"scores": "scor"}, "no column 'scor'. Did you mean 'score'"),
        (
            FOUR,
            simple(gain={"approve": "amont", "block": 0}),
            {},
            "`gain.approve` uses 'amont'.*Did you mean 'amount'",
        ),
        (FOUR, simple(assumptions={"fee": 1}, gain={"approve": "fe", "block": 0}), {}, "Did you mean 'fee'"),
        (FOUR, simple(assumptions={"amount": 1}), {}, "both an assumption and a column"),
        (
            FOUR,
            simple(gain={"approve": "1 / (amount - 200)", "block": 0}),
            {},
            r"no finite value in 1 row \(row 2\)",
        ),
        (FOUR | {"fraud": [0, 2, 1, 2]}, simple(), {}, r"holds '2' in 2 rows \(rows 2, 4\)"),
        (FOUR | {"w": [1, -1, 1, 1]}, simple(columns={"weight": "w"}), {}, "negative in 1 row"),
        (FOUR | {"d": ["aprove"] * 4}, simple(), {"decisions": "d"}, "Did you mean 'approve'"),
        (FOUR, simple(), {"rules": "best-cutof"}, "Did you mean 'best-cutoff'"),
        (FOUR, simple(), {"scores": []}, "nothing to value"),
        (FOUR, simple(), {"grid": 0}, "grid"),
        (FOUR, simple(), {"seed": -1, "rules": 0.5}, "seed"),
        ({name: [] for name in FOUR}, simple(), {}, "no rows"),
    ],
)
def test_bad_input_is_named(table, case, options, message):
    with pytest.raises(InputError, match=message):
        netgain.evaluate(pl.DataFrame(table), case, **{"scores": "score"} | options)


def test_with_time_every_total_covers_the_same_later_rows():
    table = payments(900).with_columns(day=pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(900) // 10))
    summary = netgain.evaluate(
        table, simple(columns={"time": "day"}), scores="score", rules=["auto", 0.5]
    ).to_dict()
    later = table[300:]
    assert (summary["rows"], summary["method"]["judged_from"]) == (600, "2024-01-31")
    assert summary["baseline"]["gain"] == pytest.approx(((0.02 - later["fraud"]) * later["amount"]).sum())
    assert all(sum(candidate["actions"].values()) == 600 for candidate in summary["candidates"])


def test_the_ledger_adds_up_to_the_summary():
    result = netgain.evaluate(payments(500), simple(), scores="score")
    ledger, summary = result.ledger(), result.to_dict()
    assert ledger["row"].to_list() == list(range(1, 501))
    assert ledger["amount"].equals(payments(500)["amount"])
    assert ledger["gain"].sum() == pytest.approx(only(result)["gain"])
    assert sum(step["uplift"] for step in summary["bridge"]) == pytest.approx(ledger["uplift"].sum())
    assert sum(cell["gain"] for cell in summary["action_table"]) == pytest.approx(only(result)["gain"])


def test_a_strange_outcome_is_answered_with_the_cases_own_spellings():
    case = netgain.Case(outcome="y", outcomes={"left": "Yes", "stayed": "No"}, gain={"a": 1, "b": 0})
    with pytest.raises(netgain.InputError, match=r"holds 'perhaps' in 1 row .* are 'Yes', 'No'"):
        netgain.gain({"y": ["yes", "perhaps"], "action": ["a", "b"]}, case)
