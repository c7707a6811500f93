import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from tables import codes, only, payments, simple

import netgain
from netgain import InputError

TABLE = payments(3_000, offset=-2.5)
DEAR = {"approve": {"good": "0.1 * amount", "fraud": "-0.9 * amount"}, "block": 0}
ROOT = Path(__file__).parents[2]


def evaluated(table=TABLE, case=None, **options):
    return netgain.evaluate(table, case or simple(), **{"scores": "score"} | options)


def compared(table, **columns):
    return netgain.compare(
        table.drop("score"), simple(columns=columns, baseline=None), "logistic", repeats=1, folds=2
    )


def test_a_sound_comparison_raises_no_check():
    assert codes(evaluated(case=simple(baseline=None))) == codes(compared(TABLE)) == set()


@pytest.mark.parametrize(
    ("code", "table", "changes"),
    [
        ("few-outcomes", TABLE[:100], {}),
        ("few-groups", TABLE.with_columns(g=pl.int_range(3_000) % 6), {"columns": {"group": "g"}}),
        ("few-rows-carry-uplift", TABLE.with_columns(pl.col("amount") ** 4), {}),
        ("reversed-score", TABLE.with_columns(score=1 - pl.col("score")), {}),
        ("miscalibrated", TABLE.with_columns(pl.col("score") / 20), {}),
        ("repeated-rows", pl.concat([TABLE, TABLE]), {}),
        ("dominant-action", TABLE, {"gain": {"approve": {"good": "amount", "fraud": 0}, "block": 0}}),
        ("no-difference", TABLE, {"gain": {"approve": 1, "block": 1}}),
        ("never-best", TABLE, {"gain": {"approve": {0: 1, 1: -1}, "block": {0: -1, 1: 1}, "hedge": -0.1}}),
    ],
)
def test_each_check_fires_on_its_cause(code, table, changes):
    assert code in codes(evaluated(table, simple(**changes)))


@pytest.mark.parametrize(
    "leak",
    [
        pl.col("fraud"),
        pl.col("fraud") + pl.col("x1") / 100,
        pl.when(pl.col("fraud") == 1).then("amount"),
        pl.col("fraud") * pl.col("x1"),
        pl.col("fraud").replace_strict({0: "paid", 1: "charged back"}),
    ],
    ids=["copy", "blurred", "blank", "zero", "text"],
)
def test_a_feature_that_gives_the_outcome_away_is_left_out(leak):
    result = compared(TABLE.with_columns(status=leak))
    assert codes(result) == {"leaky-feature"}
    assert only(result)["gain"] == only(compared(TABLE))["gain"]


def test_a_trusted_column_is_used_after_all():
    result = compared(TABLE.with_columns(status="fraud"), trusted=["status"])
    assert only(result)["gain"] == pytest.approx(result.to_dict()["perfect"]["gain"])


@pytest.mark.parametrize(
    "identifier",
    [
        pl.int_range(3_000).alias("n"),
        pl.format("T{}", pl.int_range(3_000)).alias("ref"),
        (pl.int_range(3_000) // 3).alias("customer_id"),
    ],
)
def test_an_id_is_left_out(identifier):
    result = compared(TABLE.sort("fraud").with_columns(identifier))
    recurs = identifier.meta.output_name() == "customer_id"
    assert codes(result) == {"id-feature"} | ({"recurring-rows"} if recurs else set())
    assert result.to_dict()["method"]["features"] == ["x1", "x2", "amount"]


@pytest.mark.parametrize("otherwise", [None, 0])
def test_a_payoff_column_that_gives_the_outcome_away_is_refused_with_the_line_to_add(otherwise):
    table = TABLE.with_columns(loss=pl.when(pl.col("fraud") == 1).then("amount").otherwise(otherwise))
    gain = {"approve": {"good": 5, "fraud": "-loss"}, "block": 0}
    for job in (evaluated, netgain.compare):
        with pytest.raises(InputError, match=re.escape('known_later = ["loss"]')):
            job(table, simple(gain=gain))
    declared = evaluated(table, simple(gain=gain, columns={"known_later": "loss"}), rules="expected-gain")
    assert (
        declared.to_dict()["baseline"]["gain"]
        < only(declared)["gain"]
        < 0.7 * declared.to_dict()["perfect"]["gain"]
    )


def test_coarse_columns_that_repeat_by_chance_are_not_copies():
    assert codes(compared(TABLE.with_columns(pl.col("x1", "x2").round(), amount=50.0))) == set()


def test_rows_of_the_same_product_are_not_copies():
    product = np.random.default_rng(0).integers(150, size=3_000)
    table = TABLE[product].select("score", amount=50.0, list_price="x1", fraud=pl.col("score") > 0.1)
    assert "repeated-rows" not in codes(
        compared(table.with_columns(product=product), trusted=["product", "list_price"])
    )


def test_copies_are_found_although_one_column_differs():
    table = pl.concat(TABLE[:500].with_columns(export=pl.lit(day)) for day in ("Mon", "Tue", "Wed"))
    assert "1,000 rows repeat" in compared(table).to_dict()["checks"][0]["message"]


def test_a_measurement_that_the_table_is_sorted_by_is_no_id():
    table = TABLE.sort("x1").with_columns(wealth_index=(pl.col("x1") * 1e7).cast(int))
    assert codes(compared(table)) == set()


def test_a_claim_that_is_mostly_there_after_any_accident_is_refused():
    kind = (pl.col("fraud") * (1 + pl.int_range(3_000) % 2)).alias("kind")
    table = TABLE.select("x1", kind, claim=pl.col("fraud") * pl.col("amount") * (pl.col("x2") > -0.5))
    case = netgain.Case(outcome="kind", gain={"insure": {0: 5, 1: "-claim", 2: "-claim"}, "refuse": 0})
    with pytest.raises(InputError, match="known_later"):
        netgain.compare(table, case)


def test_a_gain_overall_does_not_hide_a_loss_in_one_segment():
    north = pl.int_range(3_000) < 600
    table = TABLE.with_columns(
        region=pl.when(north).then(pl.lit("north")).otherwise(pl.lit("South")), fraud=pl.col("fraud") * ~north
    )
    result = evaluated(table, simple(gain=DEAR), rules=0.05, by="region")
    segments = {row["segment"]: row for row in result.to_dict()["segments"]["rows"]}
    assert segments["north"]["uplift"] == pytest.approx(
        -0.1 * table[:600].filter(pl.col("score") >= 0.05)["amount"].sum()
    )
    assert segments["north"]["uplift"] + segments["South"]["uplift"] == pytest.approx(only(result)["uplift"])
    assert (result.verdict.decision, "segment-loses" in codes(result)) == ("adopt", True)


def test_ordinary_metrics_are_scikit_learns_and_choosing_by_them_is_priced():
    summary = evaluated(rules=[0.02, 0.3]).to_dict()
    cheap, tidy = summary["candidates"]
    y, flagged = TABLE["fraud"].to_numpy(), TABLE["score"].to_numpy() >= 0.3
    assert tidy["metrics"] == pytest.approx(
        {
            "precision": metrics.precision_score(y, flagged),
            "recall": metrics.recall_score(y, flagged),
            "f1": metrics.f1_score(y, flagged),
            "mcc": metrics.matthews_corrcoef(y, flagged),
            "average_precision": metrics.average_precision_score(y, TABLE["score"]),
            "roc_auc": metrics.roc_auc_score(y, TABLE["score"]),
        }
    )
    assert {"metric": "f1", "choice": tidy["name"], "cost": cheap["uplift"] - tidy["uplift"]} in summary[
        "choosing_by"
    ]


def test_every_check_has_an_entry_in_the_manual():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    raised = set(re.findall(r'\b(?:Check|Note)\(\s*"([a-z_-]+)"', source))
    assert len(raised) > 15
    assert (
        raised - set(re.findall(r"^\| `([a-z-]+)`", (ROOT / "docs/checks.md").read_text(), re.MULTILINE))
        == set()
    )
