import numpy as np
import polars as pl
import pytest

import netgain
from netgain.decide.direction import detect_reversal
from netgain.decide.scores import Scores

GAIN = {"ship": {0: "0.3 * price", 1: "-price"}, "hold": 0}
CASE = netgain.Case(outcome="returned", baseline="ship", gain=GAIN)
LIMITED = CASE.changed(capacity={"hold": {"share": 0.07}})
RULES = ["auto", "best-cutoff", "expected-gain"]


def orders(size=2_500, seed=4):
    """Whole points of risk, with many ties, and probabilities that are too bold."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=size)
    return pl.DataFrame(
        {
            "risk": np.round(400 + 6 * x),
            "p": np.round(1 / (1 + np.exp(1.5 - 2.5 * x)), 3),
            "price": rng.lognormal(3, 0.8, size).round(2),
            "returned": (rng.random(size) < 1 / (1 + np.exp(1.5 - 1.2 * x - 0.3 * x * x))).astype(int),
            "buyer": rng.integers(0, size // 2, size),
        }
    )


def candidates(result):
    return {each["name"]: each for each in result.to_dict()["candidates"]}


def assert_alike(found, wanted):
    for name, each in candidates(wanted).items():
        mirror = candidates(found)[name]
        assert mirror["gain"] == pytest.approx(each["gain"], rel=1e-9)
        assert mirror["metrics"] == pytest.approx(each["metrics"], rel=1e-3)
        assert mirror.get("hindsight", {}).get("gain") == pytest.approx(each.get("hindsight", {}).get("gain"))


@pytest.mark.parametrize("case", [CASE, LIMITED], ids=["free", "limited"])
@pytest.mark.parametrize(
    ("score", "top", "rules"), [("risk", 0, RULES), ("risk", 850, RULES), ("p", 1, RULES[:2])]
)
def test_a_score_and_its_mirror_image_earn_and_decide_alike(case, score, top, rules, tmp_path):
    tables = orders(), orders().with_columns((top - pl.col(score)).alias(score))
    wanted, found = (netgain.evaluate(table, case, scores=score, rules=rules) for table in tables)
    assert_alike(found, wanted)
    new = orders(800, seed=5)
    mirrored = new.with_columns((top - pl.col(score)).alias(score))
    for name in candidates(wanted):
        found.policy(name).save(tmp_path / "mirror.policy")
        loaded = netgain.load(tmp_path / "mirror.policy")
        assert (
            loaded.decide(mirrored)["action"].to_list() == wanted.policy(name).decide(new)["action"].to_list()
        )


@pytest.mark.parametrize("grid", [None, 5])
@pytest.mark.parametrize("in_memory", [True, False])
def test_so_do_their_cutoff_curves_and_monitors_in_memory_and_in_an_engine(in_memory, grid):
    tables = orders(), orders().with_columns(risk=850 - pl.col("risk"))
    case = CASE.changed(columns={"group": "buyer"})  # which gives both tables the same folds in an engine
    asked = {"scores": "risk", "rules": "best-cutoff", "grid": grid, "in_memory": in_memory}
    wanted, found = (netgain.evaluate(table, case, **asked) for table in tables)
    assert_alike(found, wanted)
    if grid is None:
        curve, mirror = (result.to_dict()["cutoff_curve"] for result in (wanted, found))
        assert mirror["hindsight"]["reversed"]
        assert "reversed" not in curve["hindsight"]
        for mark in ("hindsight", "chosen"):
            assert mirror[mark]["cutoff"] == 850 - curve[mark]["cutoff"]
            assert mirror[mark]["gain"] == pytest.approx(curve[mark]["gain"])
    monitored = [
        netgain.monitor(table.with_columns(week=1), result.policy(), by="week", in_memory=in_memory).table()
        for table, result in zip(tables, (wanted, found), strict=True)
    ]
    assert monitored[1]["gain"][0] == pytest.approx(monitored[0]["gain"][0])


def test_calibrated_rules_are_alike_in_an_engine():
    table = orders().with_columns(points=850 - pl.col("risk"), q=1 - pl.col("p"))
    result = netgain.evaluate(table, CASE, scores=["risk", "points", "p", "q"], in_memory=False)
    gains = {name: each["gain"] for name, each in candidates(result).items()}
    assert (gains["points"], gains["q"]) == pytest.approx((gains["risk"], gains["p"]))


@pytest.mark.parametrize("grid", [None, 1, 5])
@pytest.mark.parametrize("size", [2_500, 70_000])
def test_the_best_cutoff_of_points_says_which_action_is_above_it(grid, size):
    table = orders(size).with_columns(points=850 - pl.col("risk"))
    wanted, found = (netgain.best_cutoff(table, CASE, score, grid=grid) for score in ("risk", "points"))
    assert (found.above, found.below) == ("ship", "hold")
    shipped = table.filter(pl.col("points") >= found.cutoff)
    assert found.gain == pytest.approx((shipped["price"] * (0.3 - 1.3 * shipped["returned"])).sum())
    assert found.gain == pytest.approx(wanted.gain)


def test_a_fixed_cutoff_and_probabilities_at_face_value_are_not_turned_and_the_check_says_so():
    table = orders().with_columns(p=1 - pl.col("p"))
    result = netgain.evaluate(table, CASE, scores="p", rules=[0.5, "expected-gain", "auto"])
    fixed, raw, auto = (
        next(each for name, each in candidates(result).items() if rule in name)
        for rule in ("0.5", "expected", "auto")
    )
    assert fixed["actions"]["hold"] == (table["p"] >= 0.5).sum()
    assert raw["actions"]["hold"] == (table["p"] > 0.3 / 1.3).sum()
    assert auto["metrics"]["roc_auc"] == pytest.approx(1 - fixed["metrics"]["roc_auc"])
    assert auto["metrics"]["roc_auc"] > 0.7
    (check,) = (check for check in result.to_dict()["checks"] if check["code"] == "reversed-score")
    assert "Under auto it was turned round" in str(check)
    assert "Under 0.5 and expected-gain it was not" in str(check)


def test_noise_is_seldom_turned_round():
    rng = np.random.default_rng(0)
    draws = ((Scores(rng.integers(0, 9, 300) * 1.0), rng.random(300) < 0.2) for _ in range(1_000))
    assert sum(detect_reversal(scores, outcome, None) for scores, outcome in draws) <= 15


def test_rows_without_weight_have_no_say_in_the_direction():
    outcome = np.tile([0, 1], 200)
    scores = Scores(np.where(np.arange(400) < 100, -1.0, 1.0) * outcome)
    assert not detect_reversal(scores, outcome, None)
    assert detect_reversal(scores, outcome, (np.arange(400) < 100) * 1.0)
