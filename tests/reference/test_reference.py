"""Stored results, which catch numerical drift and changed wording.

After a change that is meant to move them: `NETGAIN_STORE_REFERENCE=1 pytest tests/reference -m ""`, and read the diff.
"""

import json
import os
import re
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from engines.alike import agree
from policies.make import export
from tables import TABLES

import netgain
from netgain.learn import timing
from netgain.report.memo.drawing import Exhibit

HERE = Path(__file__).parent
POLICIES = sorted((HERE.parent / "policies").glob("format-*/*.policy"))
# What depends on the machine, the libraries or today's date.
UNSTABLE = {"peak_bytes", "model_bytes", "hardware", "versions", "fingerprint"}
UNSTABLE |= {"date", "date_per_effect", "payback_date"}


@pytest.fixture(autouse=True)
def steady_clock(monkeypatch):
    """Every timed step takes one second, so that running costs repeat."""
    clock = SimpleNamespace(perf_counter=count().__next__, process_time=count().__next__)
    monkeypatch.setattr(timing, "time", clock)


def stable(value):
    if isinstance(value, dict):
        return {key: stable(item) for key, item in value.items() if key not in UNSTABLE}
    if isinstance(value, list):
        return [stable(item) for item in value]
    return float(f"{value:.9g}") if isinstance(value, float) else value


def assert_as_stored(record, name):
    found, path = stable(record), HERE / f"{name}.json"
    if os.environ.get("NETGAIN_STORE_REFERENCE"):
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(found.items()))
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    agree(found, json.loads(path.read_text()), rel=1e-6)


def inputs(shared, name):
    return shared / "data" / f"{TABLES[name]}.parquet", netgain.Case.from_toml(
        shared / "cases" / f"{name}.toml"
    )


@pytest.mark.parametrize("name", TABLES)
def test_a_shared_case_with_a_quick_model(shared, name):
    data, case = inputs(shared, name)
    if name == "job_scheduling":
        result = netgain.evaluate(data, case, scores="{outcome}", rules=["auto", "expected-gain"])
    elif name == "card_fraud":
        scores = shared / "data" / "fraud_test_scores.parquet"
        result = netgain.evaluate(
            scores, case, scores="score", rules=["auto", "best-cutoff", 0.5], by="Amount"
        )
    else:
        result = netgain.compare(data, case, "constant" if case.quantity else "tree", folds=3, repeats=1)
    assert_as_stored(result.to_dict(), f"quick/{name}")


@pytest.mark.slow
@pytest.mark.parametrize("name", TABLES)
def test_a_shared_case_with_the_default_models(shared, name):
    assert_as_stored(netgain.compare(*inputs(shared, name), folds=3, repeats=1).to_dict(), f"default/{name}")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["marketing", "perishables"])
def test_the_demo(name):
    data, case, _ = netgain.example(name)
    assert_as_stored(netgain.compare(data, case, repeats=1).to_dict(), f"default/demo_{name}")


def rendered(result):
    """The terminal's text, the Markdown, and the words of the memo outside its charts."""
    with pytest.MonkeyPatch.context() as patch:  # drawing is slow, and has its own tests
        patch.setattr(Exhibit, "to_svg", lambda _: "")
        page = re.sub(r"<(style|script)\b.*?</\1>", "", result.to_html(), flags=re.DOTALL)
    memo = " ".join(re.sub(r"<[^>]*>", " ", page).split())
    return {"text": result.to_text(details=True), "markdown": result.to_markdown(), "memo": memo}


@pytest.mark.parametrize("path", POLICIES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_policy_renders_and_monitors(path):
    policy = netgain.load(path)
    rows = export(600, seed=2)
    rows = rows.unique(["day", "shop"], keep="first", maintain_order=True) if policy.case.lead_days else rows
    monitoring = netgain.monitor(rows, policy, by="day", every="quarter")
    record = {"policy": rendered(policy), "monitor": monitoring.to_dict(), "shown": rendered(monitoring)}
    assert_as_stored(record, f"policies/{path.parent.name}-{path.stem}")
