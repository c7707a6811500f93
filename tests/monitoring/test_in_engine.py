from dataclasses import asdict
from functools import cache

import numpy as np
import polars as pl
import pytest
from engines.alike import ENGINES, agree, history, inside
from tables import simple

import netgain
from netgain import Case, InputError
from netgain.engines import backends

every_engine = pytest.mark.parametrize("engine", ENGINES)
PAST = history(4_000).with_columns(score=pl.col("score").sqrt())
LATER = history(4_000, seed=1).with_columns(
    score=pl.col("score").sqrt(),
    fraud=pl.when(pl.col("day").dt.month() < 6).then("fraud"),
    quarter=pl.format("Q{} 2025", pl.col("day").dt.quarter()),
)
BY_CHANCE = {"low", "high", "text", "versions"}


@cache
def policy(kind):
    if kind == "model":
        return netgain.fit(PAST.select("x1", "x2", "amount", "fraud"), simple(), model="logistic")
    if kind == "roles":
        case = simple(baseline={"column": "today"}, columns={"weight": "w", "group": "customer"})
        return netgain.evaluate(PAST, case, scores="score", rules="best-cutoff").policy()
    return netgain.evaluate(PAST, simple(columns={"time": "day"}), scores="score").policy()


def watch_both(engine, table, watched, **asked):
    found = netgain.monitor(inside(engine, table), watched, in_memory=False, **asked).to_dict()
    wanted = netgain.monitor(table, watched, **asked).to_dict()
    agree(found, wanted, skip=BY_CHANCE)
    return found, wanted


@every_engine
@pytest.mark.parametrize(
    ("kind", "asked"),
    [
        ("scores", {"by": "day"}),
        ("scores", {"by": "quarter"}),
        ("roles", {"by": "day", "every": "week"}),
        ("roles", {"by": "x1", "every": 2}),
        ("scores", {"by": "amount"}),
        ("model", {"by": "day", "every": "month"}),
    ],
)
def test_each_period_has_the_figures_from_memory(engine, kind, asked, monkeypatch):
    monkeypatch.setattr(backends, "BATCH_ROWS", 1_500)
    watch_both(engine, LATER, policy(kind), **asked)


@every_engine
@pytest.mark.parametrize("kind", ["scores", "model"])
def test_the_actions_taken_are_valued_and_outcomes_may_all_be_pending(engine, kind):
    taken = LATER.with_columns(action="vendor")
    watch_both(engine, taken, policy(kind), by="quarter")
    found, _ = watch_both(engine, taken.drop("fraud"), policy(kind), by="quarter")
    assert [period["gain"] for period in found["periods"]] == [None, None]


def test_a_policy_that_takes_scores_moves_no_rows(monkeypatch):
    monkeypatch.delattr(backends.DuckDB, "batches")
    assert len(netgain.monitor(inside("duckdb", LATER), policy("scores"), by="quarter").table()) == 2


def test_a_forecast_of_a_quantity_is_streamed():
    rng = np.random.default_rng(0)
    mean = rng.uniform(10, 40, 600)
    table = pl.DataFrame({"demand": rng.poisson(mean), "forecast": mean, "week": np.arange(600) // 200})
    quantity = {
        "name": "order",
        "gain": "10 * min(order, demand) - 4 * order",
        "min": 0,
        "max": 60,
        "step": 1,
    }
    ordering = netgain.evaluate(table, Case(outcome="demand", quantity=quantity), scores="forecast").policy()
    watch_both("duckdb", table, ordering, by="week")


def test_a_capacity_takes_the_rows_unless_the_actions_are_given():
    limited = netgain.evaluate(PAST, simple(capacity={"block": {"share": 0.02}}), scores="score").policy()
    with pytest.raises(InputError, match=r"capacity.*`action`"):
        netgain.monitor(LATER.lazy(), limited, by="quarter", in_memory=False)
    watch_both("polars", limited.decide(LATER), limited, by="quarter")
    collected = netgain.monitor(inside("duckdb", LATER), limited, by="quarter")
    assert collected.table().equals(netgain.monitor(LATER, limited, by="quarter").table())


def test_a_policy_made_in_an_engine_is_held_to_the_same_standards_and_raises_the_alarm(tmp_path):
    case = simple(columns={"time": "day"})
    made = netgain.evaluate(PAST.lazy(), case, scores="score", in_memory=False).policy()
    made.save(tmp_path / "policy")
    found, wanted = (
        netgain.load(tmp_path / "policy").validation.reference,
        policy("scores").validation.reference,
    )
    agree(asdict(found), asdict(wanted), skip={"forecasts"}, rel=0.05)
    stream = history(20_000, seed=2).with_columns(score=pl.col("score").sqrt())
    assert not netgain.monitor(inside("duckdb", stream), made, by="day").alarm
    assert netgain.monitor(
        inside("duckdb", stream.with_columns(pl.col("score").shuffle(0))), made, by="day"
    ).alarm


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (pl.col("score") * 3, "made for probabilities"),
        (pl.when(pl.int_range(pl.len()) > 1).then("day"), "'day' is blank in 2 rows"),
        (pl.when(pl.int_range(pl.len()) > 2).then("amount"), "'amount' is blank or infinite in 3 rows"),
        (pl.col("fraud") * 2, "holds '2'"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        netgain.monitor(LATER.with_columns(change).lazy(), policy("scores"), by="day", in_memory=False)
