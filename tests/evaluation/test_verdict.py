import numpy as np
import polars as pl
import pytest
from tables import only, payments, simple

import netgain
from benchmarks import trust
from netgain import Case

EVEN = {"outcome": "y", "baseline": "wait", "gain": {"wait": 0, "act": {0: -1, 1: 1}}}


def acts(wins, losses, rows):
    """A candidate that acts `wins` times rightly and `losses` times wrongly."""
    y = np.arange(rows) < rows // 2
    act = (np.arange(rows) < wins) | (np.arange(rows) >= rows - losses)
    return pl.DataFrame({"y": y, "new": np.where(act, "act", "wait")})


def verdict(table, **keys):
    return netgain.evaluate(table, Case(**EVEN | keys), decisions=table.drop("y").columns).verdict


@pytest.mark.parametrize(
    "name",
    [name for name in trust.STUDIES if not any(word in name for word in ("rule auto", "among", "trained"))],
)
def test_simulations_with_a_known_truth(name):
    """A quick version of benchmarks/trust.py, with room for the noise of fewer draws."""
    draws, (_, least, most) = 100, trust.STUDIES[name]
    assert least - 0.04 <= trust.share(name, draws) <= most + 0.02


def test_the_interval_is_the_textbook_one_where_that_applies():
    found = verdict(acts(3_000, 2_000, 10_000))
    margin = 1.96 * np.sqrt(10_000 * (0.5 - 0.1**2))
    assert (found.decision, found.choice, found.uplift) == ("adopt", "new", 1_000)
    assert (1_000 - found.uplift_low, found.uplift_high - 1_000) == pytest.approx((margin, margin), rel=0.08)


def test_a_real_gain_below_the_bar_is_too_small_to_matter():
    found = verdict(acts(3_000, 2_000, 10_000), min_worthwhile=0.2)
    assert (found.decision, found.choice) == ("keep", "wait")
    assert "real but too small to matter" in found.text


def test_a_large_unproven_gain_says_how_many_rows_would_settle_it():
    found = verdict(acts(60, 45, 300))
    assert (found.decision, found.reason, found.tied_with) == ("keep", "unproven", ["new"])
    assert f"{found.more_rows:,} more rows" in found.text
    times = round(1 + found.more_rows / 300)
    assert verdict(acts(60 * times, 45 * times, 300 * times)).decision == "adopt"


def test_the_winner_among_equals_is_judged_on_rows_that_did_not_pick_it():
    measured, promised = [], []
    for seed in range(30):
        result = netgain.evaluate(
            table := trust.tosses(20, rows=400)(np.random.default_rng(seed)),
            Case(**EVEN),
            decisions=table.columns[1:],
        )
        promised.append(result.verdict.uplift)
        measured.append(result.ledger()["uplift"].sum())
    assert np.mean(measured) > 14
    assert abs(np.mean(promised)) < 6


def test_ties_chances_and_paired_differences():
    table = payments(6_000).with_columns(twin="score", poor=pl.col("score").shuffle(0))
    summary = netgain.evaluate(table, simple(), scores=["poor", "score", "twin"], rules=0.02).to_dict()
    assert (summary["verdict"]["choice"], summary["verdict"]["tied_with"]) == ("score", ["twin"])
    assert [candidate["chance_best"] for candidate in summary["candidates"]] == [0.5, 0.5, 0]
    same, apart, _ = summary["differences"]
    assert (same["low"], same["high"], apart["second"]) == (0, 0, "poor")
    assert 0 < apart["low"] < apart["difference"] < apart["high"]


@pytest.mark.parametrize("role", ["group", "time"])
def test_rows_that_vary_together_are_resampled_together(role):
    table = (
        acts(30, 20, 100)
        .sample(fraction=1, shuffle=True, seed=0)
        .with_row_index("unit")[np.repeat(np.arange(100), 25)]
    )
    alone, together = (
        netgain.evaluate(table, Case(**EVEN, columns=columns), decisions="new").verdict
        for columns in ({}, {role: "unit"})
    )
    assert (together.uplift_high - together.uplift_low) / (
        alone.uplift_high - alone.uplift_low
    ) == pytest.approx(5, rel=0.3)


def test_one_row_has_no_interval_and_proves_nothing():
    result = netgain.evaluate(pl.DataFrame({"y": [1], "new": ["act"]}), Case(**EVEN), decisions="new")
    assert (only(result)["uplift"], only(result)["uplift_low"], result.verdict.decision) == (1, None, "keep")


def test_a_lead_that_is_only_the_luck_of_the_pick_is_not_called_unproven():
    rng, found = np.random.default_rng(0), []
    for _ in range(12):
        guesses = {f"guess {n}": rng.choice(["act", "wait"], 400) for n in range(6)}
        found.append(verdict(pl.DataFrame({"y": np.arange(400) < 185, **guesses})))
    assert any(each.uplift < 0 for each in found)
    assert all(each.uplift > 0 for each in found if each.reason == "unproven" or each.more_rows)


def test_only_the_limits_that_are_worth_most_are_resized():
    worth = {"a": 1, "b": 50, "c": 2, "d": 30, "e": 10}
    gain = {"wait": 0} | {name: {0: 0, 1: value} for name, value in worth.items()}
    case = Case(**EVEN | {"gain": gain, "capacity": {name: {"share": 0.05} for name in worth}})
    score = np.random.default_rng(0).random(600)
    table = {"score": score, "y": np.random.default_rng(1).random(600) < score}
    limits = netgain.evaluate(table, case, scores="score", rules="expected-gain").to_dict()["capacity"]
    assert [limit["action"] for limit in limits if limit["curve"]] == ["b", "d", "e"]
