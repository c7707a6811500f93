import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from tables import codes

import netgain
from benchmarks.history import (
    LEND,
    MAIL,
    applicants,
    customers,
    lend_and_explore,
    lending,
    mailing,
    worth_of_lending,
)
from netgain import Case, InputError
from netgain.report.memo.headline import write_headline

QUICK = {"folds": 3, "repeats": 1}
OFFERS = {
    "outcome": "bad",
    "outcomes": {"stays": 0, "leaves": 1},
    "baseline": "nothing",
    "assumptions": {"rate": 0.4},
    "gain": {"nothing": {"stays": "amount", "leaves": 0}, "offer": {"stays": "amount - 4", "leaves": -4}},
    "converts": {"offer": {"leaves": {"stays": "rate"}}},
}


def loans(rows, share, seed=0):
    rng = np.random.default_rng(seed)
    return lend_and_explore(rng, applicants(rng, rows), share)


def people(rows, seed):
    return applicants(np.random.default_rng(seed), rows).select("x", "z", "amount", "bad")


def trial(rows=6_000, **shape):
    return customers(np.random.default_rng(3), rows, **shape)


def test_with_no_features_an_experiment_is_valued_by_its_arms_means():
    table = trial().with_columns(always=pl.lit("mail"))
    rates = dict(table.group_by("taken").agg(pl.mean("bought")).iter_rows())
    summary = netgain.evaluate(
        table.select("taken", "bought", "always"), mailing(baseline="skip"), decisions="always"
    ).to_dict()
    (found,) = summary["candidates"]
    assert found["uplift"] / table.height == pytest.approx(20 * (rates["mail"] - rates["skip"]) - 1, abs=0.01)
    assert (summary["perfect"]["gain"], found["metrics"], summary["action_table"]) == (None, {}, [])


def test_the_actions_that_were_taken_earn_what_they_earned():
    table = trial(2_000)
    (found,) = netgain.evaluate(table, mailing(), decisions="taken").to_dict()["candidates"]
    assert found["gain"] == pytest.approx(20 * table["bought"].sum() - (table["taken"] == "mail").sum())


@pytest.mark.parametrize(("rule", "sign"), [("auto", 1), ("auto", -1), ("best-cutoff", -1), (0.05, 1)])
def test_an_uplift_score_from_a_confounded_log_is_valued_rightly(rule, sign):
    table = trial(20_000, confounded=True).with_columns(pl.col("uplift") * sign)
    result = netgain.evaluate(table, mailing(True, baseline="skip"), scores="uplift", rules=rule)
    truth = ((20 * table["effect"] - 1) * (result.ledger()["action"] == "mail")).sum()
    assert result.verdict.decision == "adopt"
    assert result.verdict.uplift_low < truth < result.verdict.uplift_high


def test_a_model_learns_who_is_moved_and_follows_new_prices():
    table = trial(12_000).select("x", "z", "w", "taken", "bought")
    policy, new = netgain.fit(table, mailing(), "linear"), trial(2_000)
    decided = policy.decide(new, explain=True)
    assert ((decided["action"] == "mail") == (new["x"] > 0)).mean() > 0.75
    assert (policy.set(worth=2).decide(new)["action"] == "skip").all()


def test_three_arms_with_a_numeric_outcome_a_capacity_and_an_estimator():
    rng = np.random.default_rng(0)
    x, arm = rng.normal(size=4_000), rng.choice(["none", "a", "b"], 4_000)
    spend = 10 + 4 * x * (arm == "a") - 4 * x * (arm == "b") + rng.normal(size=4_000)
    case = Case(
        outcome="spend",
        gain={"none": "0.5 * spend", "a": "0.5 * spend - 1", "b": "0.5 * spend - 1"},
        history={"action": "arm", "changes": True, "randomised": True},
        capacity={"a": {"share": 0.1}},
    )
    result = netgain.compare({"x": x, "arm": arm, "spend": spend}, case, ["t-learner"], **QUICK)
    best = np.maximum(-2 * x - 1, 0).sum() + (2 * np.sort(x)[-400:] - 1).sum()
    assert result.to_dict()["candidates"][0]["actions"]["a"] == 400
    assert result.verdict.uplift == pytest.approx(best, rel=0.15)
    with pytest.raises(InputError, match="linear in"):
        case.changed(gain={"none": "min(spend, 12)", "a": "spend - 1", "b": "spend - 1"})


def test_a_users_estimator_is_an_s_learner_and_a_t_learner(tmp_path):
    table = trial(1_500).select("x", "z", "taken", "bought")
    result = netgain.compare(table, mailing(), {"mine": LogisticRegression()}, **QUICK)
    assert sorted(result.table()["name"]) == ["mine S-learner", "mine T-learner"]
    with pytest.raises(InputError, match="own estimator"):
        netgain.fit(table, mailing(), LogisticRegression()).save(tmp_path / "own.policy")


def test_without_randomisation_nothing_is_adopted_and_a_trial_is_proposed():
    table = trial(confounded=True).select("x", "z", "taken", "bought")
    result = netgain.compare(
        table, mailing(history={"action": "taken", "changes": True}), ["linear"], **QUICK
    )
    assert (result.verdict.decision, result.verdict.uplift, "no-exploration" in codes(result)) == (
        "keep",
        0,
        True,
    )
    assert 0 < result.verdict.trial.share <= 0.5 < result.verdict.trial.rows
    assert "--explore" in result.verdict.text


@pytest.mark.parametrize(
    ("change", "history", "word"),
    [
        ({}, {"randomised": True}, "differs between the actions"),
        ({"chance": pl.lit(0.2)}, {"propensity": "chance"}, "off"),
        ({"chance": pl.col("chance") * 100}, {"propensity": "chance"}, "0.02 for 2%"),
        ({"opened": pl.col("taken") == "mail"}, {"propensity": "chance"}, "'opened' was recorded after"),
    ],
)
def test_propensities_that_the_table_refutes_are_refused(change, history, word):
    table = trial(confounded=True).drop("effect", "uplift").with_columns(**change)
    with pytest.raises(InputError, match=word):
        netgain.fit(table, mailing(history={"action": "taken", "changes": True} | history), "linear")


def test_what_a_hidden_cell_holds_changes_nothing():
    table = loans(3_000, 0.1)
    found = [
        netgain.evaluate(
            table.with_columns(pl.col("bad").cast(str).fill_null(cell)), lending(), scores="score"
        ).verdict
        for cell in ("0", "1", "not known")
    ]
    assert found[0] == found[1] == found[2]


def test_without_exploration_a_policy_only_withdraws_approvals(tmp_path):
    table, new = loans(8_000, 0).drop("chance", "score"), applicants(np.random.default_rng(1), 50_000)
    case = lending(baseline="lend", history={"action": "old", "hides": "refuse"})
    result = netgain.compare(table.drop("taken"), case, "logistic", **QUICK)
    swaps = {(s["baseline"], s["action"]): s for s in result.to_dict()["history"]["swaps"]}
    out = table.filter(result.ledger()["uplift"] != 0)
    assert {"baseline-as-done", "no-exploration"} <= codes(result)
    assert (swaps["refuse", "lend"]["is_proven"], swaps["refuse", "lend"]["outcomes"]) == (False, {})
    assert swaps["lend", "refuse"]["outcomes"]["1"] == pytest.approx(out["bad"].mean())
    assert result.verdict.uplift == pytest.approx(((out["bad"] - 0.2) * out["amount"]).sum())
    assert "unproven" in repr(result)
    assert "trial" in result.to_html()

    result.policy().save(tmp_path / "loans.policy")
    policy = netgain.load(tmp_path / "loans.policy")
    is_lent = policy.decide(new)["action"] == "lend"
    assert not (is_lent & (new["old"] == "refuse")).any()
    assert (
        -worth_of_lending(new.filter(~is_lent & (new["old"] == "lend"))).sum() / new.height
        > policy.promise.uplift_low
    )
    with pytest.raises(InputError, match="needs the column 'old'"):
        policy.decide(new.drop("old"))


def test_duckdb_gives_the_figures_of_memory_or_refuses():
    table = loans(2_000, 0.1)
    in_memory = netgain.evaluate(table, lending(), scores="score").verdict
    with duckdb.connect() as connection:
        relation = connection.from_arrow(table.to_arrow())
        assert netgain.evaluate(relation, lending(), scores="score").verdict == in_memory
        with pytest.raises(InputError, match="history"):
            netgain.evaluate(relation, lending(), scores="score", in_memory=False)
    with pytest.raises(InputError, match="history"):
        netgain.best_cutoff(table, lending())


@pytest.mark.parametrize("cell", [None, 0])
@pytest.mark.parametrize("in_memory", [True, False])
def test_refusals_that_the_case_does_not_mention_stop_the_run(cell, in_memory):
    table = (
        loans(3_000, 0)
        .drop("old")
        .rename({"taken": "decision"})
        .with_columns(bad=pl.col("bad").fill_null(pl.lit(cell)))
    )
    with pytest.raises(InputError, match=r"\[history\]") as error:
        netgain.evaluate(table, Case(outcome="bad", gain=LEND), scores="score", in_memory=in_memory)
    assert "remove" not in str(error.value)


def test_a_random_arm_stops_the_run_and_a_treatment_that_was_chosen_does_not():
    case = Case(outcome="bought", assumptions={"worth": 20}, gain=MAIL | {"skip": 0})
    random, chosen = (
        trial(confounded=way).select("x", "z", "w", "bought", variant="taken") for way in (False, True)
    )
    with pytest.raises(InputError, match='action = "variant", changes = true'):
        netgain.fit(random, case, "logistic")
    assert "variant" in netgain.fit(chosen, case, "logistic").fitted.source.feature_names


@pytest.fixture(scope="module")
def lender():
    return netgain.fit(
        people(4_000, 0), Case(outcome="bad", gain=LEND, history={"hides": "refuse"}), "logistic"
    )


def test_exploring_lends_to_a_share_of_the_refused_and_says_what_it_costs(lender, tmp_path):
    new = people(20_000, 1)
    usual, explored = lender.decide(new), lender.decide(new, explore=0.1)
    is_refused, is_other = usual["action"] == "refuse", usual["action"] != explored["action"]
    assert explored["propensity"].to_list() == np.where(is_other, 0.1, np.where(is_refused, 0.9, 1)).tolist()
    assert is_other.sum() == pytest.approx(0.1 * is_refused.sum(), rel=0.1)
    new.write_csv(tmp_path / "new.csv")
    totals = lender.decide_file(tmp_path / "new.csv", tmp_path / "out.csv", explore=0.1)["exploration"]
    assert pl.read_csv(tmp_path / "out.csv")["action"].equals(explored["action"])
    assert totals == {
        "share": 0.1,
        "rows": is_other.sum(),
        "cost": pytest.approx((usual["expected_gain"] - explored["expected_gain"]).sum()),
    }
    assert not lender.decide(new, explore=0.1, seed=1)["action"].equals(explored["action"])


def test_lone_rows_that_differ_only_in_their_id_are_explored_at_the_stated_rate(lender):
    rows = ({"id": n, "x": 2.0, "z": 1.0, "amount": 50.0} for n in range(300))
    assert 60 < sum(lender.decide(row, explore=0.3)["action"][0] == "lend" for row in rows) < 120


def test_exploring_keeps_to_a_capacity_and_its_log_feeds_the_next_comparison():
    case = Case(outcome="bad", gain=LEND, history={"hides": "refuse"}, capacity={"lend": {"share": 0.3}})
    log = netgain.fit(people(3_000, 0), case, "logistic").decide(people(20_000, 1), explore=0.1, explain=True)
    is_lent = log["action"] == "lend"
    assert is_lent.sum() == 6_000
    assert (is_lent / log["propensity"]).sum() == pytest.approx(20_000, rel=0.05)
    summary = netgain.compare(
        log.with_columns(bad=pl.when(is_lent).then("bad")), case, "logistic", **QUICK
    ).to_dict()
    assert (summary["method"]["features"], summary["verdict"]["trial"]) == (["x", "z", "amount"], None)


def test_exploring_needs_something_to_learn():
    with pytest.raises(InputError, match=r"\[history\]"):
        netgain.fit(people(300, 0), Case(outcome="bad", gain=LEND), "logistic").decide(
            people(5, 1), explore=0.1
        )


def test_an_assumed_conversion_earns_what_the_same_payoff_written_out_earns():
    table = people(2_000, 0).with_columns(score=pl.col("x"))
    written = OFFERS["gain"] | {"offer": {"stays": "amount - 4", "leaves": "0.4 * amount - 4"}}
    cases = Case(**OFFERS), Case(**OFFERS | {"converts": {}, "gain": written})
    assumed, plain = (netgain.evaluate(table, case, scores="score").verdict.uplift for case in cases)
    assert assumed == pytest.approx(plain)


@pytest.fixture(scope="module")
def retainer():
    return netgain.fit(people(6_000, 0), Case(**OFFERS), "logistic")


def campaign(policy, rate, explore, decay=False):
    """The log of four months, and what the offers really earned."""
    rows = people(30_000, 1).with_columns(month=pl.int_range(30_000) // 7_500)
    rows = (
        rows.with_columns(pl.when(pl.col("month") > 1).then(pl.col("bad").shuffle(0)).otherwise("bad"))
        if decay
        else rows
    )
    log = policy.decide(rows, explore=explore)
    is_offered = log["action"] == "offer"
    is_saved = is_offered & (log["bad"] == 1) & pl.Series(np.random.default_rng(2).random(30_000) < rate)
    return log.with_columns(pl.col("bad") * ~is_saved), log["amount"].filter(
        is_saved
    ).sum() - 4 * is_offered.sum()


@pytest.mark.parametrize(
    ("rate", "decay", "decision", "checks"),
    [
        (0, False, "watch", {"converts-fewer", "behind-baseline"}),
        (0.4, False, "on-track", set()),
        (0.8, False, "on-track", {"converts-more"}),
        (0.4, True, "retrain", set()),
    ],
)
def test_the_monitor_tells_an_offer_that_fails_from_a_model_that_decays(
    retainer, rate, decay, decision, checks
):
    log, truth = campaign(retainer, rate, 0.15, decay)
    found = netgain.monitor(log, retainer, by="month")
    summary = found.to_dict()
    total, (conversion,) = summary["total"], summary["conversions"]
    assert (summary["verdict"]["decision"], found.alarm, codes(found)) == (decision, decay, checks)
    assert total["uplift_low"] < truth < total["uplift_high"]
    assert conversion["low"] < rate < conversion["high"] < conversion["low"] + 0.3
    assert ("retraining it won't help" in write_headline(summary).option) == (rate == 0)


def test_without_control_rows_the_monitor_says_what_it_assumes(retainer):
    log, truth = campaign(retainer, 0, None)
    found = netgain.monitor(log, retainer, by="month")
    summary = found.to_dict()
    assert summary["total"]["uplift_low"] < truth < summary["total"]["uplift_high"]
    assert (summary["conversions"][0]["measured"], "unseen-uplift" in codes(found), found.alarm) == (
        None,
        True,
        False,
    )
    assert "action" in found.to_html()


def test_retraining_on_offers_that_saved_nobody_keeps_to_doing_nothing(retainer):
    result = netgain.compare(campaign(retainer, 0, 0.3)[0], Case(**OFFERS), "logistic", **QUICK)
    assert (result.verdict.decision, "converts-fewer" in codes(result)) == ("keep", True)


def test_outcomes_that_are_off_only_where_the_policy_acts_stop_the_monitor(retainer):
    baked = Case(
        outcome="bad", baseline="nothing", gain={"nothing": 0, "offer": {0: -4, 1: "0.4 * amount - 4"}}
    )
    policy = netgain.fit(people(6_000, 0), baked, "logistic")
    log, truth = campaign(policy, 0.4, None)
    with pytest.raises(InputError, match=r"\[converts\]"):
        netgain.monitor(log, policy, by="month")
    cash = baked.changed(
        gain={"nothing": {0: "amount", 1: 0}, "offer": {0: "amount - 4", 1: -4}},
        converts={"offer": {1: {0: 0.4}}},
    )
    total = netgain.monitor(log, policy, by="month", case=cash).to_dict()["total"]
    assert total["uplift_low"] < truth < total["uplift_high"]


def test_a_learned_effect_is_monitored_against_its_explored_rows():
    policy = netgain.fit(
        trial(12_000).select("x", "z", "w", "taken", "bought"), mailing(baseline="skip"), "linear"
    )
    rng = np.random.default_rng(5)
    log = policy.decide(customers(rng, 40_000).drop("taken"), explore=0.2).with_columns(
        month=pl.int_range(40_000) // 10_000
    )
    is_mailed, base = (
        (log["action"] == "mail").cast(int),
        0.8 / (1 + np.exp(2.4 - 0.7 * log["z"] - 0.4 * log["w"].abs())),
    )
    for works in (1, 0):
        bought = pl.Series(rng.random(40_000)) < base + works * is_mailed * log["effect"]
        found = netgain.monitor(log.with_columns(bought=bought), policy, by="month")
        total = found.to_dict()["total"]
        assert (
            total["uplift_low"] < (is_mailed * (20 * works * log["effect"] - 1)).sum() < total["uplift_high"]
        )
        assert found.alarm != works
    with pytest.raises(InputError, match="follow from the actions in 'taken'"):
        netgain.monitor(log.with_columns(bought=bought).rename({"action": "taken"}), policy, by="month")


def test_a_period_whose_bad_outcomes_are_still_to_come_is_open(lender):
    log = lender.decide(people(12_000, 1)).with_columns(month=pl.int_range(12_000) // 3_000)
    has_arrived = (pl.col("action") == "lend") & ((pl.col("month") < 2) | (pl.col("bad") == 1))
    found = netgain.monitor(log.with_columns(bad=pl.when(has_arrived).then("bad")), lender, by="month")
    assert (found.table()["is_open"].to_list(), found.alarm) == ([False, False, True, True], False)


@pytest.mark.parametrize("template", ["marketing", "churn", "credit"])
def test_init_spots_an_experiment_or_refusals(template, tmp_path):
    table = trial(2_000).select("x", "z", "w", "bought", variant=pl.col("taken").replace({"skip": "control"}))
    outcome, wanted = "bought", {"action": "variant", "changes": True, "randomised": True}
    if template == "credit":
        table, outcome = loans(2_000, 0).select("x", "z", "amount", "bad", status="taken"), "bad"
        wanted = {"action": "status", "hides": ["refuse"]}
    (path := tmp_path / "case.toml").write_text(netgain.template(table, template, outcome=outcome))
    summary = netgain.compare(table, path, "logistic", **QUICK).to_dict()
    assert summary["case"]["history"].items() >= wanted.items()


def test_a_feature_that_merely_mentions_an_action_is_no_experiment():
    table = trial(2_000).select("x", "z", "w", "bought", voice_mail_plan=pl.col("taken") == "mail")
    case = Case(outcome="bought", assumptions={"worth": 20}, gain=MAIL | {"skip": 0})
    assert "voice_mail_plan" in netgain.fit(table, case, "logistic").fitted.source.feature_names
    with pytest.raises(InputError, match="experiment"):
        netgain.fit(table.rename({"voice_mail_plan": "mailed"}), case, "logistic")


def test_a_table_of_approved_loans_alone_is_refused():
    with pytest.raises(InputError, match="Put them back"):
        netgain.fit(loans(1_000, 0).filter(taken="lend"), lending(), "logistic")


def test_an_experiment_with_no_features_still_gets_a_verdict():
    result = netgain.compare(
        trial().select("taken", "bought"), mailing(baseline="skip").set(worth=60), **QUICK
    )
    assert (result.verdict.decision, result.verdict.choice) == ("adopt", "mail")


def test_the_policy_in_use_can_be_the_next_cycles_baseline(lender):
    new = people(12_000, 1).with_columns(month=pl.int_range(12_000) // 4_000)
    log = lender.decide(new, explore=0.2)
    assert log["planned_action"].equals(lender.decide(new)["action"])
    seen = pl.when(pl.col("action") == "lend").then("bad")
    case = lender.case.changed(baseline={"column": "planned_action"})
    second = netgain.fit(log.with_columns(bad=seen).drop("month"), case, "logistic")
    verdict = second.to_dict()["verdict"]  # both models are right, so the second has nothing to add
    assert (verdict["decision"], verdict["uplift_low"] < 0 < verdict["uplift_high"]) == ("keep", True)
    with pytest.raises(InputError, match="Decide with the earlier policy first"):
        netgain.monitor(second.decide(new, explore=0.2), second, by="month")
    both = second.decide(lender.decide(new), explore=0.2).with_columns(bad=seen)
    assert netgain.monitor(both, second, by="month").to_dict()["total"]["exploration_effect"] < 0


def test_the_monitor_blames_no_amounts_where_a_policy_can_only_withdraw_approvals():
    case = Case(
        outcome="bad",
        gain=LEND,
        baseline={"action": "lend", "when": "x < 0", "otherwise": "refuse"},
        history={"action": "taken", "hides": "refuse"},
    )
    past = people(8_000, 0).with_columns(
        taken=pl.when(pl.col("x") < 0).then(pl.lit("lend")).otherwise(pl.lit("refuse"))
    )
    policy = netgain.fit(past, case, "logistic")
    for scale in (1, 2):
        log = policy.decide(people(8_000, 1).with_columns(pl.col("amount") * scale, month=1))
        total = netgain.monitor(log, policy, by="month").to_dict()["total"]
        assert total["amount_effect"] / total["promised_uplift"] == pytest.approx(scale - 1, abs=0.1)


def test_an_explained_log_keeps_a_feature_that_is_named_like_its_explanation():
    case = Case(outcome="bad", gain=LEND, history={"hides": "refuse"})
    first = netgain.fit(people(4_000, 0).rename({"x": "margin"}), case, "logistic")
    new = people(8_000, 1).rename({"x": "margin"})
    plain, explained = (
        netgain.fit(first.decide(new, explore=0.2, explain=e), case, "logistic") for e in (False, True)
    )
    assert plain.decide(new).equals(explained.decide(new))


def test_an_estimator_that_is_named_by_its_path_learns_effects_too():
    table = trial(2_000).select("x", "z", "w", "taken", "bought")
    named, given = (
        netgain.fit(table, mailing(), m)
        for m in ("sklearn.linear_model:LogisticRegression", LogisticRegression())
    )
    assert named.decide(table).equals(given.decide(table))
