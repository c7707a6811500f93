"""Results whose memos many tests read. Each is worked out once."""

from functools import cache

import numpy as np
import polars as pl
from tables import payments, simple

import netgain

PRICED = {
    "title": "Payment screening",
    "assumptions": {
        "fee": {"value": 0.02, "low": 0.01, "high": 0.03},
        "goodwill": {"value": 2, "low": 0, "high": 100},
    },
    "gain": {
        "approve": {"good": "fee * amount", "fraud": "(fee - 1) * amount"},
        "block": {"good": "-goodwill", "fraud": 0},
    },
    "not_counted": ["customers who leave after a refusal"],
    "workload": {
        "rows_per_run": 500,
        "runs_per_year": 365,
        "years": 3,
        "retrain_every_days": 365,
        "candidates": {"score": {"upfront": 120_000, "yearly": 30_000}, "rough": {"upfront": 50_000}},
    },
}


def scored(rows=3_000):
    table = payments(rows)
    return table.with_columns(rough=1 / (1 + (2.5 - pl.col("x2")).exp()))


@cache
def screening():
    return netgain.evaluate(scored(), simple(**PRICED), scores=["score", "rough"], by="amount")


@cache
def review():
    gain = {"approve": {"good": 0, "fraud": "-amount"}, "review": -3}
    case = simple(gain=gain, capacity={"review": {"share": 0.02}}, columns={"time": "day"})
    return netgain.evaluate(scored().with_row_index("day"), case, scores="score")


@cache
def bakery():
    rng = np.random.default_rng(0)
    usual = rng.uniform(20, 80, 300)
    table = pl.DataFrame({"forecast": usual, "demand": rng.poisson(usual)})
    quantity = {"name": "order", "min": 0, "step": 1, "gain": "10 * min(order, demand) - 4 * order"}
    case = netgain.Case(outcome="demand", quantity=quantity, words={"row": "day"})
    return netgain.evaluate(table, case, scores="forecast")


@cache
def unpriced():
    case = netgain.Case(outcome="fraud", unit="USD", effect="roc_auc", workload=PRICED["workload"])
    return netgain.evaluate(scored(600), case, scores=["score", "rough"])


@cache
def options():
    table = pl.DataFrame(
        {"name": ["rent", "buy", "lease"], "good": [2, 4, 1], "once": [0, 100, 50], "each": [10, 0, 8]}
    )
    return netgain.costs(table, name="name", effect="good", upfront="once", per_run="each")


@cache
def watched(fading=True):
    """Six months, and in the last two the scores mean nothing if it is fading."""
    table = payments(12_000, seed=1).with_columns(month=pl.int_range(pl.len()) // 2_000 + 1)
    lost = pl.when((pl.col("month") > 4) & fading).then(pl.col("score").reverse()).otherwise("score")
    return netgain.monitor(table.with_columns(score=lost), screening().policy(), by="month")


@cache
def page_of(result):
    return result().to_html()
