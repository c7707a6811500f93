import numpy as np
import polars as pl
import pytest
from tables import only, payments, simple

import netgain
from netgain import Case
from netgain.evaluation.sensitivity import Scenarios

GAIN = {"approve": {"good": 0, "fraud": "-amount"}, "block": "-fee - spare"}
FIGURES = {"fee": {"value": 10, "low": 2, "high": 30}, "spare": {"value": 0.1, "low": 0, "high": 0.2}}


def evaluated(case, rows=5_000, **options):
    return netgain.evaluate(payments(rows), case, scores="score", **options)


@pytest.mark.parametrize("rule", [0.1, "expected-gain", "best-cutoff"])
def test_the_swing_is_what_setting_each_end_gives_with_the_policy_decided_again(rule):
    case = simple(gain=GAIN, assumptions=FIGURES)
    fee, spare = evaluated(case, rules=rule).to_dict()["sensitivity"]["figures"]
    ends = [only(evaluated(case.set(fee=value), rules=rule))["uplift"] for value in (2, 30)]
    assert (fee["name"], spare["name"]) == ("fee", "spare")
    assert [fee["at_low"], fee["at_high"]] == pytest.approx(ends)


def test_the_verdict_flips_where_it_is_said_to():
    case = simple(gain=GAIN, assumptions=FIGURES)
    below, above = evaluated(case, rules=0.1).to_dict()["sensitivity"]["figures"][0]["flips"]

    def choose_around(flip):
        return [
            evaluated(case.set(fee=flip["at"] * nudge), rules=0.1).verdict.choice for nudge in (0.99, 1.01)
        ]

    assert (choose_around(above), above["direction"], above["in_range"]) == (
        ["score", "approve"],
        "above",
        True,
    )
    assert (choose_around(below), below["direction"], below["choice"]) == (
        ["block", "score"],
        "below",
        "block",
    )


def test_a_workload_figure_flips_the_verdict_too():
    workload = {"rows_per_run": 1_000, "runs_per_year": 12, "candidates": {"score": {"upfront": 10_000}}}
    summary = evaluated(simple(workload=workload, baseline=None), rules=0.02).to_dict()
    (flip,) = next(f for f in summary["sensitivity"]["figures"] if f["name"] == "runs_per_year")["flips"]
    assert flip["at"] == pytest.approx(10_000 / (summary["candidates"][0]["uplift_low"] / 5), rel=0.02)


def test_the_chance_of_being_right_and_the_worth_of_knowing_match_the_integrals():
    # Acting earns `margin` in each of 100 rows. It is a triangle on -1 to 3 with its peak at 1, so it is
    # negative with a chance of 1/8, and its expected shortfall is 1/24.
    figures = {"margin": {"value": 1, "low": -1, "high": 3}, "idle": {"value": 1, "low": 0, "high": 2}}
    case = Case(
        outcome="y", baseline="wait", assumptions=figures, gain={"wait": "idle", "act": "margin + idle"}
    )
    table = pl.DataFrame({"y": np.arange(100) % 2, "new": "act"})
    study = netgain.evaluate(table, case, decisions="new").to_dict()["sensitivity"]
    assert study["chance_right"] == pytest.approx(7 / 8, abs=0.02)
    assert study["worth_knowing_all"] == pytest.approx(100 / 24, rel=0.1)
    assert [figure["worth_knowing"] for figure in study["figures"]] == pytest.approx([100 / 24, 0], abs=0.8)


def test_on_a_large_table_a_sample_says_how_much_the_figures_move():
    case = simple(gain=GAIN, assumptions=FIGURES)
    sampled = Scenarios(
        evaluated(case, 60_000, rules="expected-gain")._comparison, most_lines=12_000
    ).select_at(fee=20)
    exact = evaluated(case.set(fee=20), 60_000, rules="expected-gain").verdict
    assert sampled.estimates.totals[0] == pytest.approx(exact.uplift, rel=0.03)
