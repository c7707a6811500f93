import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from tables import codes, only, payments, simple

import netgain
from netgain import Case, InputError

EVERYONE = payments(150_000, offset=-5)
FRAUDS, OTHERS = (EVERYONE.filter(fraud=value) for value in (1, 0))
SAMPLE = pl.concat([FRAUDS, OTHERS[: FRAUDS.height]]).sample(fraction=1, shuffle=True, seed=0)
REAL = {"fraud": EVERYONE["fraud"].mean()}
YEAR = {"rows_per_run": EVERYONE.height, "runs_per_year": 1}


def earned_a_year(policy):
    blocked = policy.decide(EVERYONE).filter(action="block")
    return (blocked["amount"] * (blocked["fraud"] - 0.02)).sum()


@pytest.mark.parametrize("in_memory", [True, False])
def test_the_figures_are_those_of_weights_worked_out_by_hand(in_memory):
    table = SAMPLE[:1_001].with_columns(w=1 + pl.col("x1").abs())
    bad = table["fraud"].to_numpy() == 1
    w = table["w"].to_numpy()
    weight = w * w.sum() * np.where(bad, 0.03 / w[bad].sum(), 0.97 / w[~bad].sum())
    uplift = (weight * table["amount"].to_numpy() * (bad - 0.02))[table["score"].to_numpy() >= 0.05].sum()
    case = simple(population={1: 0.03}, columns={"weight": "w"})
    result = netgain.evaluate(table, case, scores="score", rules=0.05, in_memory=in_memory)
    assert (only(result)["uplift"], result.to_dict()["weight"]) == pytest.approx((uplift, w.sum()))


@pytest.mark.parametrize(
    "job",
    [
        lambda case: netgain.compare(SAMPLE.drop("score"), case, "logistic", repeats=1),
        lambda case: netgain.evaluate(SAMPLE, case, scores="x1"),
        lambda case: netgain.evaluate(SAMPLE, case, scores="x1", in_memory=False),
    ],
    ids=["compare", "evaluate", "engine"],
)
def test_a_balanced_table_needs_the_population_and_then_promises_what_the_policy_earns(job):
    with pytest.raises(InputError, match=r"population = \{ fraud = "):
        job(simple(workload=YEAR))
    assert "balanced-table" in codes(job(simple()))
    result = job(simple(workload=YEAR, population=REAL))
    assert (
        only(result)["uplift_a_year_low"]
        < earned_a_year(result.policy())
        < only(result)["uplift_a_year_high"]
    )
    assert only(result)["uplift_a_year"] == pytest.approx(earned_a_year(result.policy()), rel=0.1)


def test_a_balanced_table_that_has_lost_a_row_is_refused_too():
    with pytest.raises(InputError, match="population"):
        netgain.evaluate(SAMPLE[1:], simple(workload=YEAR), scores="score")


def test_equal_shares_can_be_stated():
    assert netgain.evaluate(SAMPLE, simple(workload=YEAR, population={"good": 0.5}), scores="score").verdict


def test_a_hold_out_table_is_weighed_by_its_own_mix():
    later, table = EVERYONE[:30_000].drop("score"), SAMPLE.drop("score")
    case = simple(population={"fraud": later["fraud"].mean()})
    summary = netgain.compare(
        table,
        case,
        "logistic",
        holdout=payments(30_000, 1, offset=-5).with_columns(later["fraud"]).drop("score"),
    ).to_dict()
    amount = payments(30_000, 1, offset=-5)["amount"]
    assert summary["baseline"]["gain"] == pytest.approx((amount * (0.02 - later["fraud"])).sum())


def test_live_rows_are_not_weighed():
    policy = netgain.evaluate(SAMPLE, simple(population=REAL), scores="score").policy()
    live = payments(5_000, seed=3, offset=-3).with_columns(month=1)
    approved = policy.decide(live).filter(action="approve")
    gain = (approved["amount"] * (0.02 - approved["fraud"])).sum()
    assert netgain.monitor(live, policy, by="month").to_dict()["total"]["gain"] == pytest.approx(gain)


@pytest.mark.parametrize("limit", [{"share": 0.002}, {"count": 300}, {"budget": 900, "cost": 3}])
@pytest.mark.parametrize("levels", [1, 5, 10**6])
def test_a_limit_does_not_pick_rows_by_the_weight_that_their_outcome_gave_them(limit, levels):
    noise = np.random.default_rng(levels).integers(levels, size=SAMPLE.height) / levels
    gain = {"approve": {"good": 0, "fraud": -500}, "review": -3}
    case = simple(gain=gain, capacity={"review": limit}, population=REAL, workload=YEAR)
    result = netgain.evaluate(SAMPLE.with_columns(noise=noise), case, scores="noise")
    reviewed = result.ledger().filter(action="review")
    assert (reviewed["outcome"] == "fraud").sum() <= 3 * (reviewed["outcome"] == "good").sum() + 6
    assert reviewed.height > 0


def test_outcomes_that_are_left_out_share_the_rest():
    table = pl.DataFrame({"kind": ["a"] * 10 + ["b"] * 30 + ["c"] * 60, "did": "go"})
    case = Case(
        outcome="kind", population={"c": 0.2}, gain={"go": {"a": 1, "b": 100, "c": 10_000}, "stay": 0}
    )
    assert netgain.gain(table, case, "did") == pytest.approx(20 + 60 * 100 + 20 * 10_000)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"population": {"fruad": 0.1}}, "Did you mean 'fraud'"),
        ({"population": {"fraud": 1.7}}, "population"),
        ({"population": {"fraud": 0.1, "good": 0.5}}, "add up to 0.6"),
        ({"population": {"fraud": 0.1, "1": 0.1}}, "twice"),
        ({"population": REAL, "capacity": {"block": {"count": 5, "per": "day"}}}, r"Add \[workload\]"),
    ],
)
def test_a_population_that_cannot_be_meant_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        simple(**changes)


def test_a_share_needs_rows_to_stand_for_it():
    with pytest.raises(InputError, match="no row of the table has that outcome"):
        netgain.best_cutoff(OTHERS, simple(population=REAL))


def test_the_scorer_values_a_sampled_fold_at_the_real_shares():
    x, y = SAMPLE.select("x1", "x2", "amount"), SAMPLE["fraud"].to_numpy()
    model = LogisticRegression().fit(x, y)
    weight = np.where(y, 2 * 0.01, 2 * 0.99)
    earned = (weight * x["amount"].to_numpy() * (0.02 - y))[model.predict_proba(x)[:, 1] < 0.9].sum()
    assert netgain.scorer(simple(population={1: 0.01}), rule=0.9)(model, x, y) == pytest.approx(earned)
