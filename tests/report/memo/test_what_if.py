"""The controls, the thresholds, the tornado, the appendix and `--set` give one answer."""

from itertools import product

import pytest
from memos import PRICED, scored
from tables import simple

import netgain
from netgain.evaluation import sensitivity
from netgain.formatting import number
from netgain.report.memo.context import list_risks
from netgain.report.memo.headline import write_headline
from netgain.report.memo.page import draw_exhibits

GAIN = {"skip": 0, "call": {"good": "-call_cost", "fraud": "amount * share - call_cost"}}
CASES = {
    "a workload": simple(**PRICED),
    "a fee for each row": simple(
        workload=PRICED["workload"] | {"candidates": {"score": {"per_row": 0.8}, "rough": {"per_row": 30}}},
        gain={"approve": {"good": "0.1 * amount", "fraud": "-amount"}, "block": 0},
    ),
    "the best single action": simple(
        gain=GAIN,
        baseline=None,
        assumptions={"call_cost": {"value": 4, "low": 0.001, "high": 90}, "share": 0.9, "unused": 1},
    ),
}


def evaluated(case):
    return netgain.evaluate(scored(1_500), case, scores=["score", "rough"], folds=2)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_every_stop_of_every_control_agrees_with_set_the_thresholds_and_the_tornado(case, monkeypatch):
    summary, what_if = (result := evaluated(case)).to_dict(), result._what_if()
    figures = {each["name"]: each for each in summary["sensitivity"]["figures"]}
    tornado, appendix = str(draw_exhibits(summary)["tornado"].chart), result.to_text(details=True)
    assert what_if.is_exact
    assert list(what_if.headlines) == list(product(*what_if.stops.values()))
    assert "unused" not in what_if.stops
    monkeypatch.setattr(
        "netgain.evaluation.summary.analyse_sensitivity", lambda _: None
    )  # not read in a rerun
    flipped = 0
    for name, stops in what_if.stops.items():
        varied, worths = figures[name], {}
        for stop in stops:
            rerun = evaluated(case.set(**{name: stop})).to_dict()
            shown = what_if.headlines[tuple((what_if.stated | {name: stop}).values())]
            assert shown == write_headline(rerun)

            passed = [
                f
                for f in varied["flips"]
                if min(stop, varied["value"]) < f["at"] < max(stop, varied["value"])
            ]
            said = max(passed, key=lambda flip: abs(flip["at"] - varied["value"]), default=summary["verdict"])
            assert said["decision"] == rerun["verdict"]["decision"]
            tied = rerun["verdict"]["tied_with"] if said["decision"] == "adopt" else []
            assert said["choice"] in (rerun["verdict"]["choice"], *tied)
            flipped += bool(passed)

            figure, own = (
                ("npv", rerun["lifetime"]["leader"]) if case.workload else ("uplift", rerun["verdict"])
            )
            worths[stop] = number(own[figure], (own[f"{figure}_high"] - own[f"{figure}_low"]) / 2)
        ends = f"{worths[varied['low']]} to {worths[varied['high']]}"
        assert ends in appendix
        assert ends in tornado or not (varied["is_ranged"] or varied["flips"])
    assert flipped >= (2 if case.assumptions else 1)


def test_a_threshold_names_the_action_and_a_far_one_is_left_out():
    summary = evaluated(CASES["the best single action"]).to_dict()
    assert any("is above" in risk and "choose “skip” for every case" in risk for risk in list_risks(summary))
    for varied in summary["sensitivity"]["figures"]:
        varied["flips"] = [
            flip | {"at": varied["value"] / 1_000, "in_range": False} for flip in varied["flips"]
        ]
    assert list_risks(summary)[0].startswith("No single assumption")


def test_past_its_budget_the_page_says_that_its_controls_are_estimates(monkeypatch):
    monkeypatch.setattr(sensitivity, "MOST_REFITTED", 0)
    assert (
        "these are estimates"
        in evaluated(
            simple(assumptions={"fee": 2}, gain=GAIN | {"call": {0: "-fee", 1: 50}}, baseline=None)
        ).to_html()
    )


def test_a_rule_of_thumb_is_named_as_a_rule_and_not_as_one_action():
    days = {"day": [*range(400)], "sold": [10, 30] * 200, "today": [40] * 400, "new": [10, 30] * 200}
    quantity = {"name": "order", "lead_days": 1, "gain": "3 * min(order, sold) - order"}
    workload = {"rows_per_run": 1, "runs_per_year": 365, "candidates": {"new": {"upfront": 1e5}}}
    keys = {"baseline": {"column": "today"}, "columns": {"time": "day"}, "workload": workload}
    result = netgain.evaluate(days, netgain.Case(outcome="sold", quantity=quantity, **keys), decisions="new")
    assert result.verdict.text.startswith("Adopt the mean of the last four such weekdays: ")
    assert write_headline(result.to_dict()).decision == "Use the mean of the last four such weekdays."
