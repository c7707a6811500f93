import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tables import payments, simple

import netgain
from netgain import Case, InputError

GAIN = {"approve": {"good": "0.1 * amount", "fraud": "-0.9 * amount"}, "block": 0}
TODAY = {"action": "approve", "when": "points >= 630", "otherwise": "block"}
QUICK = {"folds": 3, "repeats": 1}


def desk(rows=3_000, seed=0):
    """`points` is a scorecard that sees only `x1`, and is higher for good payments."""
    return payments(rows, seed).with_columns(
        points=(650 - 30 * pl.col("x1")).round(),
        vendor=pl.when(pl.col("x2") > 1).then(pl.lit("block")).otherwise(pl.lit("approve")),
    )


TABLE = desk()
LIVE = netgain.fit(payments(3_000, seed=1).drop("score"), simple(gain=GAIN), "logistic")


def earned(approves, table=TABLE):
    return table.select((pl.col("amount") * (0.1 - pl.col("fraud")) * approves).sum()).item()


def gains(summary):
    return {each["name"]: each["gain"] for each in summary["candidates"]}


def test_one_command_values_scores_actions_a_policy_and_a_model_against_a_rule(tmp_path):
    TABLE.write_csv(tmp_path / "t.csv")
    LIVE.save(tmp_path / "live.policy")
    (tmp_path / "c.toml").write_text(
        'outcome = "fraud"\noutcomes = { good = 0, fraud = 1 }\n'
        'baseline = { action = "approve", when = "points >= 630", otherwise = "block" }\n'
        '[gain]\napprove = { good = "0.1 * amount", fraud = "-0.9 * amount" }\nblock = 0\n'
    )
    arguments = "compare t.csv c.toml --model logistic --score points --score score --decision vendor"
    arguments += (
        " --policy live.policy --score-for points=good --rule 615 --rule score=0.1 --repeats 2 --json"
    )
    run = subprocess.run(
        [sys.executable, "-m", "netgain", *arguments.split()], cwd=tmp_path, capture_output=True, check=True
    )
    summary = json.loads(run.stdout)
    found = gains(summary)
    assert found.pop("logistic") > summary["baseline"]["gain"]
    assert found == pytest.approx(
        {
            "points": earned(pl.col("points") >= 615),
            "score": earned(pl.col("score") < 0.1),
            "vendor": earned(pl.col("vendor") == "approve"),
            "live": earned(LIVE.decide(TABLE)["action"] == "approve"),
        }
    )
    assert summary["baseline"] == {
        "name": "approve if points >= 630",
        "gain": pytest.approx(earned(pl.col("points") >= 630)),
    }
    assert summary["method"]["features"] == ["x1", "x2", "amount"]


def test_a_saved_score_earns_in_compare_what_it_earns_in_evaluate_and_can_be_saved():
    case, table = simple(gain=GAIN), TABLE.drop("vendor", "score")
    result = netgain.compare(table, case, "logistic", scores="points", **QUICK)
    alone = netgain.evaluate(table, case, scores="points", folds=3)
    assert gains(result.to_dict())["points"] == pytest.approx(gains(alone.to_dict())["points"])
    assert result.policy("points").decide(table).equals(alone.policy().decide(table))


@pytest.mark.parametrize("in_memory", [True, False])
def test_each_score_has_its_own_direction_and_cutoff(in_memory):
    result = netgain.evaluate(
        TABLE,
        simple(gain=GAIN, baseline=TODAY),
        scores=["points", "score"],
        rules=[600, 0.2],
        score_for={"points": "good"},
        in_memory=in_memory,
    )
    summary = result.to_dict()
    wanted = {"points": earned(pl.col("points") >= 600), "score": earned(pl.col("score") < 0.2)}
    assert gains(summary) == pytest.approx(wanted)
    assert summary["baseline"]["gain"] == pytest.approx(earned(pl.col("points") >= 630))
    assert "reversed-score" not in {check["code"] for check in summary["checks"]}
    assert all(0.1 < each["metrics"]["average_precision"] < 0.7 for each in summary["candidates"])  # of fraud


def test_with_two_candidates_the_verdict_says_which_is_better_and_by_how_much():
    workload = {
        "rows_per_run": 3_000,
        "runs_per_year": 1,
        "years": 1,
        "candidates": {"score": {"upfront": 100}, "vendor": {}},
    }
    result = netgain.evaluate(
        TABLE, simple(gain=GAIN, workload=workload), scores="score", decisions="vendor", rules=0.1
    )
    lead = earned(pl.col("score") < 0.1) - earned(pl.col("vendor") == "approve") - 100
    assert result.verdict.lead["difference"] == pytest.approx(lead)
    assert "Of the two candidates, score earns about" in result.verdict.text
    assert "more than “vendor”, after costs (likely" in result.to_html()


@pytest.mark.parametrize(
    "overlap",
    [
        lambda past: past,
        lambda past: past.sample(900, seed=0).with_columns(pl.col("x1").cast(pl.Float32)),
        lambda past: pl.concat([past[:1_500], desk(2_000, seed=7)]),
    ],
    ids=["the table", "a part", "a mix"],
)
def test_a_policy_is_not_judged_on_its_training_rows(overlap):
    table, case = overlap(desk(seed=1)), simple(gain=GAIN)
    with pytest.raises(InputError, match=r"live was trained on about .* --holdout"):
        netgain.compare(table, case, "logistic", policies={"live": LIVE}, **QUICK)
    result = netgain.compare(table, case, "logistic", policies=LIVE, holdout=TABLE)
    assert gains(result.to_dict())["logistic (deployed)"] == pytest.approx(
        earned(LIVE.decide(TABLE)["action"] == "approve")
    )


def test_fresh_rows_are_not_taken_for_training_rows():
    sketch = LIVE.fitted.training_rows
    assert not any(
        sketch.count_shared(payments(rows, seed)) for seed in range(2, 102) for rows in (20, 2_000)
    )
    coarse = [payments(5_000, seed).select(pl.col("x1", "x2", "amount").round(0)) for seed in range(2)]
    assert not type(sketch).fit(coarse[0], coarse[0].columns).count_shared(coarse[1])


def test_a_policy_keeps_its_own_assumptions_and_limits():
    limited = simple(
        gain=GAIN, capacity={"block": {"count": 5}}, workload={"rows_per_run": 100, "runs_per_year": 30}
    )
    policy = netgain.fit(payments(3_000, seed=1).drop("score"), limited, "logistic")
    result = netgain.compare(TABLE, simple(), "logistic", policies={"old": policy}, **QUICK)
    assert 135 <= (result.ledger("old")["action"] == "block").sum() <= 150


def test_a_policy_needs_no_column_of_todays_rule_but_its_monitor_does():
    policy = netgain.evaluate(TABLE, simple(gain=GAIN, baseline=TODAY), scores="score", rules=0.1).policy()
    later = desk(seed=2).with_columns(month=1)
    assert policy.decide(later.drop("points")).height == 3_000
    uplift = earned(pl.col("score") < 0.1, later) - earned(pl.col("points") >= 630, later)
    for in_memory in (True, False):
        total = netgain.monitor(later, policy, by="month", in_memory=in_memory).to_dict()["total"]
        assert total["uplift"] == pytest.approx(uplift)


def test_todays_rule_may_read_text_and_assumptions_and_choose_a_quantity():
    table = pl.DataFrame({"sold": [3, 9, 4, 8], "day": ["Mon", "Sat", "Tue", "Sat"], "plan": 5})
    order = {"name": "order", "gain": "10 * min(order, sold) - 4 * order"}
    case = Case(
        outcome="sold", quantity=order, baseline={"action": 8, "when": "day == 'sat'", "otherwise": 4}
    )
    for in_memory in (True, False):
        assert (
            netgain.evaluate(table, case, decisions="plan", in_memory=in_memory).to_dict()["baseline"]["gain"]
            == 134
        )
    case = simple(
        gain=GAIN,
        baseline=TODAY | {"when": "points >= bar"},
        assumptions={"bar": {"value": 630, "low": 600, "high": 660}},
    )
    (bar,) = netgain.evaluate(TABLE, case, scores="score", rules=0.1).to_dict()["sensitivity"]["figures"]
    assert bar["at_low"] == pytest.approx(earned(pl.col("score") < 0.1) - earned(pl.col("points") >= 600))


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({"baseline": TODAY | {"otherwise": "refuse"}}, {}, "no action 'refuse'"),
        ({"baseline": TODAY | {"when": "fraud == 0"}}, {}, "unknown when deciding"),
        ({"baseline": TODAY | {"when": "piont >= 630"}}, {}, "Did you mean 'points'"),
        ({"baseline": {"action": "approve", "when": "points > 1"}}, {}, "otherwise"),
        ({}, {"score_for": {"piont": "good"}}, "Did you mean 'points'"),
        ({}, {"rules": {"piont": 630}}, "Did you mean 'points'"),
        ({"gain": {"pass": GAIN["approve"], "block": 0}, "baseline": None}, {"policies": LIVE}, "approve"),
    ],
)
def test_what_cannot_be_meant_is_refused(changes, options, cause):
    with pytest.raises(InputError, match=cause):
        netgain.compare(TABLE, simple(**changes), "logistic", scores="points", **options, **QUICK)


def test_a_policy_of_format_1_can_be_a_candidate():
    path = Path(__file__).parents[1] / "policies/format-1/scores.policy"
    policy = netgain.load(path)
    table = policy.probe_rows.with_columns(
        pl.Series(policy.case.outcome, np.arange(policy.probe_rows.height) % 3 == 0),
        x=pl.int_range(pl.len()) % 7,
    )
    case = policy.case.changed(columns={}, workload=None)
    ledger = netgain.compare(table, case, "logistic", policies=path, folds=2, repeats=1).ledger("scores")
    assert ledger["action"].to_list() == policy.decide(table)["action"].to_list()
