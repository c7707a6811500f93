"""Real summaries have exactly the keys and types that the schema declares."""

import runpy
import typing
from functools import cache
from pathlib import Path

import memos
import polars as pl
import pytest
import typing_extensions
from engines.alike import ENGINES, history, inside
from policies.make import ORDERS, export, table
from pydantic import TypeAdapter, ValidationError
from tables import payments, simple

import netgain
from netgain.summary import schema

POLICIES = sorted((Path(__file__).parents[1] / "policies").glob("format-*/*.policy"))


@cache
def adapter(name):
    with pytest.MonkeyPatch.context() as patch:  # before Python 3.12, pydantic reads only the backport
        patch.setattr(typing, "TypedDict", typing_extensions.TypedDict)
        return TypeAdapter(runpy.run_path(schema.__file__)[name])


def validate(summary):
    name = f"{summary['kind'].title()}Summary" if "kind" in summary else "DecisionTotals"
    assert adapter(name).validate_python(summary, strict=True, extra="forbid") == summary


def trained():
    case = simple(workload=memos.PRICED["workload"] | {"price_per_hour": 2, "candidates": {}})
    return netgain.compare(payments(600), case, ["logistic", "tree"], folds=2, repeats=1, importance=True)


def tuned():
    return netgain.evaluate(memos.scored(), simple(), scores="score", rules=["best-cutoff", 0.5])


def one_row():
    case = simple(workload=memos.PRICED["workload"] | {"candidates": {}})
    return netgain.evaluate(pl.DataFrame({"fraud": [1], "amount": [9], "a": ["block"]}), case, decisions="a")


def dated_options():
    options = pl.DataFrame({"name": ["rent", "buy"], "good": [2, 4], "once": [0, 100], "each": [10, 0]})
    columns = {"name": "name", "effect": "good", "upfront": "once", "per_run": "each"}
    return netgain.costs(options, **columns, runs_per_year=12, lifetime_days=365)


MEMOS = [memos.screening, memos.review, memos.bakery, memos.unpriced, memos.options, memos.watched]


@pytest.mark.parametrize("result", [*MEMOS, trained, tuned, one_row, dated_options])
def test_a_result_in_memory(result):
    validate(result().to_dict())


@pytest.mark.parametrize("engine", ENGINES)
def test_a_result_in_an_engine(engine):
    case = simple(columns={"time": "day"})
    asked = {"scores": "score", "rules": ["auto", "best-cutoff"], "by": "country", "in_memory": False}
    validate(netgain.evaluate(inside(engine, history()), case, **asked).to_dict())
    orders = inside(engine, table(300, seed=0))
    validate(netgain.evaluate(orders, netgain.Case(**ORDERS), decisions="amount", in_memory=False).to_dict())


@pytest.mark.parametrize("path", POLICIES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_policy_with_its_decisions_and_its_monitor(path, tmp_path):
    policy, rows = netgain.load(path), export(200, seed=2)
    rows = rows.unique(["day", "shop"], keep="first", maintain_order=True) if policy.case.lead_days else rows
    validate(policy.to_dict())
    validate(policy.decide_file(rows.head(12), tmp_path / "decided.csv"))
    validate(netgain.monitor(rows, policy, by="day", every="month").to_dict())


def test_a_renamed_key_is_both_missing_and_extra():
    summary = memos.bakery().to_dict()
    summary["candidates"][0]["low"] = summary["candidates"][0].pop("uplift_low")
    with pytest.raises(ValidationError) as caught:
        validate(summary)
    assert {fault["type"] for fault in caught.value.errors()} == {"missing", "extra_forbidden"}
