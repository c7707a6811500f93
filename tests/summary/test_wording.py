import numpy as np
import polars as pl
import pytest

import netgain
from netgain.report.memo.headline import write_headline

YEAR = {"rows_per_run": 10_000, "runs_per_year": 1}


def acting(wins, losses, **keys):
    """Of 10,000 rows, a candidate gains 1 on `wins` and loses 1 on `losses`."""
    row = np.arange(10_000)
    acts = (row < wins) | (row >= 10_000 - losses)
    table = pl.DataFrame({"y": row < 5_000, "new": np.where(acts, "act", "wait")})
    case = netgain.Case(
        outcome="y", baseline="wait", gain={"wait": 0, "act": {0: -1, 1: 1}}, population={1: 0.5}, **keys
    )
    return netgain.evaluate(table, case, decisions="new")


def finding(result):
    return write_headline(result.to_dict()).finding


@pytest.mark.parametrize(
    "bar", [{"min_worthwhile": 0.095}, {"workload": YEAR | {"candidates": {"new": {"upfront": 950}}}}]
)
def test_a_certain_lead_that_may_not_be_worthwhile_is_not_called_luck(bar):
    # The lead is 1,000, give or take 140, and has to pass 950.
    result = acting(3_000, 2_000, **bar)
    assert result.verdict.reason == "unproven"
    assert 0 < result.verdict.uplift_low < 950 < result.verdict.uplift
    assert "its lead over the 950 that it must earn to be worthwhile is unproven" in result.verdict.text
    assert "could be luck" not in finding(result)
    assert "may not be enough to be worthwhile" in finding(result)


def test_a_policy_says_that_its_certain_lead_may_not_be_worthwhile():
    row = np.arange(10_000)
    table = {"y": row < 5_000, "score": 1.0 * ((row < 3_000) | (row >= 8_000))}
    gain = {"wait": 0, "act": {0: -1, 1: 1}}
    case = netgain.Case(outcome="y", baseline="wait", gain=gain, min_worthwhile=0.095)
    policy = netgain.evaluate(table, case, scores="score", rules=0.5).policy()
    text = policy.to_dict()["verdict"]["text"]
    assert text.startswith(policy.promise.text)
    assert "the 950 that it must earn to be worthwhile is unproven" in text


def test_a_lead_whose_interval_holds_zero_could_be_luck():
    result = acting(2_050, 2_000)
    assert "so its lead is unproven" in result.verdict.text
    assert "could be luck" in finding(result)


@pytest.mark.parametrize(
    ("acts", "says"), [(0, "new, does exactly as well"), (50, "new, earns about 0 more")]
)
def test_a_candidate_that_earns_the_same_does_exactly_as_well(acts, says):
    result = acting(acts, acts)
    assert says in result.verdict.text
    assert finding(result) == "Nothing tried is shown to do better. The alternative does exactly as well."
