import polars as pl
import pytest
from memos import PRICED, scored, screening, watched
from tables import simple

import netgain
from netgain.report.memo import what_if
from netgain.report.memo.headline import list_omissions, list_risks, write_headline
from netgain.report.memo.page import draw_exhibits

FLAT = {"approve": {"good": 0, "fraud": -100}, "block": -10}


def blocking(frauds, goods, rows=1_000, columns=("acts",), **changes):
    """Blocking a fraud gains 90 over approving it, and blocking a good payment loses 10."""
    table = pl.DataFrame({"fraud": [1] * frauds + [0] * (rows - frauds)})
    acts = pl.Series(["block"] * (frauds + goods) + ["approve"] * (rows - frauds - goods))
    table = table.with_columns(**dict.fromkeys(columns, acts))
    return netgain.evaluate(table, simple(**{"gain": FLAT} | changes), decisions=columns)


def workload(**upkeep):
    return {"rows_per_run": 1_000, "runs_per_year": 12, "years": 2, "candidates": {"acts": upkeep}}


def test_the_facts_are_those_worked_by_hand():
    # 100 x 90 - 100 x 10 = 8,000 a month, less 1,000 to run: 21,000 is repaid in three months.
    words = write_headline(blocking(100, 100, workload=workload(upfront=21_000, yearly=12_000)).to_dict())
    gain, _, cost, payback = words.facts
    assert words.finding == "It earns about 96,000 USD more a year than today's practice (approve)."
    assert gain[1:] == ("+96,000", "USD a year, before costs")
    assert cost[1:] == ("12,000", "USD a year, and 21,000 to set up")
    assert payback[1:] == ("In 3 months", "worth 147,000 USD over 2 years, after costs")


@pytest.mark.parametrize(
    ("arguments", "reason", "says"),
    [
        ({"frauds": 3, "goods": 10}, "unproven", "could be luck"),
        ({"frauds": 10, "goods": 500}, "no-better", "about 4,100 USD less"),
        ({"frauds": 100, "goods": 100, "min_worthwhile": 50}, "too-small", "too small to matter"),
        ({"frauds": 100, "goods": 100, "workload": workload(upfront=1e6)}, "too-costly", "doesn't repay"),
        ({"frauds": 100, "goods": 100, "gain": {"approve": 1, "block": 1}}, "no-difference", "no difference"),
        ({"frauds": 100, "goods": 100, "capacity": {"block": {"count": 5}}}, "ruled-out", "stated limit"),
    ],
)
def test_keep_gives_its_reason_and_has_a_memo(arguments, reason, says):
    result = blocking(**arguments)
    words = write_headline(result.to_dict())
    assert result.verdict.reason == reason
    assert words.decision.startswith("Keep to today's practice (approve)")
    assert says in words.finding
    assert draw_exhibits(result.to_dict())["candidates"].finding in result.to_html()


def test_a_tie_is_in_the_first_line():
    words = write_headline(blocking(100, 100, columns=("one", "two")).to_dict())
    assert words.decision == "Adopt the proposal, one of 2 that tie."
    assert "can't tell it from “two”" in words.option


def test_a_monitor_says_what_to_do_and_since_when():
    assert write_headline(watched(fading=False).to_dict()).decision == "Carry on."
    words = write_headline(watched().to_dict())
    assert words.decision == "Rebuild it on recent data."
    assert "from month 5 on" in words.finding


def test_a_single_row_has_no_range():
    result = blocking(1, 0, rows=1)
    assert write_headline(result.to_dict()).facts[1].value == "Not known"
    assert "too few decisions for a range" in result.to_html()


def test_what_would_change_the_answer_and_what_was_left_out():
    # The gain is 100 x (100 - price) - 100 x price, so it is gone at a price of 50.
    priced = {
        "gain": FLAT | {"block": "-block_price"},
        "assumptions": {"block_price": {"value": 10, "high": 80}},
    }
    summary = blocking(100, 100, not_counted=["angry customers"], **priced).to_dict()
    at = summary["sensitivity"]["figures"][0]["flips"][-1]["at"]
    assert 35 < at < 50
    assert list_risks(summary)[0] == (
        f"If “block price” is above {at:.3g} (assumed: 10), make no change. That is within its stated range."
    )
    assert list_omissions(summary)[:2] == ["Angry customers.", "The cost of building and running it."]


def test_the_bridge_runs_from_today_to_the_gain_after_running_cost():
    result = blocking(100, 100, workload=workload(yearly=12_000))
    bridge = draw_exhibits(result.to_dict())["bridge"]
    assert bridge.finding == "Better decisions bring in 108,000 USD, and worse ones give back 12,000"
    steps = [(step["x"], step["x2"]) for step in bridge.chart.layer[1].data.to_dict()["values"]]
    assert steps == [(0, 108_000), (108_000, 96_000), (96_000, 84_000), (0, 84_000)]


def test_charts_are_valid_altair_objects_with_their_findings_and_save_as_images(tmp_path):
    charts = screening().charts()
    assert " ".join(charts["payback"].to_dict()["title"]["text"]).startswith("It pays for itself in")
    for suffix, start in ((".png", b"\x89PNG"), (".svg", b"<svg")):
        charts["bridge"].save(path := tmp_path / f"bridge{suffix}")
        assert path.read_bytes().startswith(start)


def test_past_its_budget_a_what_if_is_marked_as_an_estimate(monkeypatch):
    result = netgain.evaluate(scored(), simple(**PRICED | {"workload": None}), scores="score")
    exact = result._what_if()
    assert len(exact.headlines) == len(exact.levels["fee"]) * len(exact.levels["goodwill"])
    assert not exact.estimates
    monkeypatch.setattr(what_if, "WORK", 0)
    rough = result._what_if()
    assert rough.estimates == {setting for setting in exact.headlines if len(setting) == 1}
    assert rough.headlines.keys() == {(), *rough.estimates}
    assert "This is an estimate." in result.to_html()
