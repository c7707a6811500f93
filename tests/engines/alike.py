"""Tables in each engine, and ways to hold their results against those from memory."""

import math
from datetime import date, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
from tables import payments

import netgain

ENGINES = ["polars", "duckdb"]


def inside(engine, table):
    if engine == "polars":
        return table.lazy()
    return duckdb.connect(config={"threads": 1}).from_arrow(table.to_arrow())


def history(rows=3_000, seed=0, **how):
    """Payments with all that a case may give a role to."""
    rng = np.random.default_rng(seed + 100)
    return payments(rows, seed, **how).with_columns(
        w=pl.Series(rng.integers(0, 4, rows)),
        day=pl.Series([date(2025, 1, 1) + timedelta(int(n)) for n in rng.integers(0, 180, rows)]),
        customer=pl.Series([f"c{n}" for n in rng.integers(0, rows // 4, rows)]),
        country=pl.Series(rng.choice(["NO", " no", "SE", "Dk ", "DK"], rows)),
        today=pl.when(pl.col("x2") > 1.5).then(pl.lit("Block")).otherwise(pl.lit("approve")),
        vendor=pl.when(pl.col("x1") > 1).then(pl.lit("block")).otherwise(pl.lit("APPROVE ")),
    )


def both(engine, table, case, **asked):
    """The summaries from the engine and from memory."""
    summed = netgain.evaluate(inside(engine, table), case, in_memory=False, **asked)
    return summed.to_dict(), netgain.evaluate(table, case, **asked).to_dict()


def conclusions(summary):
    """What must be the same wherever the rows are, though the figures in its sentences differ by chance."""
    verdict = {key: summary["verdict"][key] for key in ("decision", "choice", "reason", "leader")}
    return verdict, [check["code"] for check in summary["checks"]]


def agree(found, wanted, skip=(), rel=1e-9, place=""):
    """The same keys throughout, and the same values to nine digits except under keys with an ending to skip."""
    if isinstance(wanted, dict):
        assert found.keys() == wanted.keys(), place
        if "candidates" in wanted and "verdict" in wanted:
            assert conclusions(found) == conclusions(wanted)
        for key in (key for key in wanted if key not in skip and key.rpartition("_")[2] not in skip):
            agree(found[key], wanted[key], skip, rel, f"{place}.{key}")
    elif isinstance(wanted, list):
        assert len(found) == len(wanted), place
        for n, (one, other) in enumerate(zip(found, wanted, strict=True)):
            agree(one, other, skip, rel, f"{place}[{n}]")
    elif isinstance(wanted, float) and math.isfinite(wanted):
        assert found == pytest.approx(wanted, rel=rel, abs=1e-8), place
    else:
        assert found == wanted, place


# What depends on how rows fall into buckets, what is worked out from rounded values, and what takes rows.
BY_CHANCE = {"low", "high", "chance_best", "verdict", "checks"}  # `agree` still compares their conclusions
ROUNDED = {"roc_auc", "average_precision", "calibration", "choosing_by", "points"}
UNSUMMED = {"sensitivity", "traits", "fingerprint", "engine", "versions"}
INEXACT = BY_CHANCE | ROUNDED | UNSUMMED
