import json
from dataclasses import replace
from fractions import Fraction
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from netgain.economics.frontier import Option, analyse_options

figures = st.lists(st.tuples(st.integers(-3, 9), st.integers(0, 12)), min_size=1, max_size=7)
tables = figures.map(lambda rows: [Option(f"o{i}", *row) for i, row in enumerate(rows)])


def by_name(options, **settings):
    return {record["name"]: record for record in analyse_options(options, **settings)}


def test_the_dearer_of_two_equal_effects_is_dominated():
    first, second = analyse_options([Option("a", 2, 6.5), Option("b", 2, 13.0)])
    assert (first["ratio"], first["dominated"], first["dominance"]) == (3.25, False, None)
    assert (second["dominated"], second["dominance"], second["dominated_by"]) == (True, "strict", ["a"])
    assert (second["effect_to_match_ratio"], second["cost_to_match_ratio"]) == (4, 6.5)


def test_an_option_beaten_by_a_mix_is_left_out_of_the_incremental_ratios():
    found = by_name([Option("high", 5, 30), Option("low", 1, 10), Option("middle", 2, 20)])
    middle, high = found["middle"], found["high"]
    assert (middle["dominance"], middle["dominated_by"]) == ("extended", ["low", "high"])
    assert middle["incremental_ratio"] is None
    assert (middle["effect_to_reach_frontier"], middle["cost_to_reach_frontier"]) == (3, 15)
    assert (high["incremental_ratio"], high["incremental_to"]) == (5, "low")


def test_rounding_makes_no_option_dominated():
    same = [Option("a", 1, 0.1, 0.2), Option("b", 1, 0.3)]
    in_line = [Option("a", 0.1, 1), Option("b", 0.2, 2), Option("c", 0.3, 3)]
    assert not any(record["dominated"] for record in analyse_options(same) + analyse_options(in_line))


def test_lower_is_better_has_a_price_for_each_unit_avoided_and_no_ratio():
    found = by_name([Option("a", 9, 10), Option("b", 5, 30), Option("c", 12, 20)], lower_is_better=True)
    assert [record["ratio"] for record in found.values()] == [None] * 3
    assert found["b"]["incremental_ratio"] == 5
    assert (found["c"]["dominated_by"], found["c"]["effect_to_reach_frontier"]) == (["a"], 7)


def test_an_effect_of_zero_or_less_has_no_ratio():
    records = analyse_options([Option("none", 0, 0), Option("harm", -1, 5), Option("good", 2, 8)])
    assert [record["ratio"] for record in records] == [None, None, 4]
    assert records[1]["effect_to_match_ratio"] == 1.25


@given(tables, st.booleans())
def test_price_ranges_name_the_options_of_highest_net_benefit(options, lower):
    records = analyse_options(options, lower_is_better=lower)
    json.dumps(records, allow_nan=False)
    pairs = [(a, b) for a, b in permutations(options, 2) if a.effect != b.effect]
    turns = {abs(Fraction(a.upfront - b.upfront, a.effect - b.effect)) for a, b in pairs} | {Fraction(1)}
    ever = set()
    for price in (turn + nudge for turn in turns for nudge in (0, Fraction(1, 1000), Fraction(-1, 1000))):
        if price > 0:
            net = {o.name: price * (-o.effect if lower else o.effect) - o.upfront for o in options}
            best = {name for name in net if net[name] == max(net.values())}
            assert best == {
                r["name"]
                for r in records
                if not r["dominated"] and r["best_from_price"] <= float(price) <= (r["best_to_price"] or 1e9)
            }
            ever |= best
    assert {r["name"] for r in records if not r["dominated"]} <= ever | {
        o.name for o in options if o.upfront == min(other.upfront for other in options)
    }


@given(tables)
def test_catching_up_takes_just_what_is_stated(options):
    record = analyse_options(options)[0]

    def changed(**change):
        return analyse_options([replace(options[0], **change), *options[1:]])[0]

    if record["dominated"]:
        effect, cost = record["effect_to_reach_frontier"], record["cost_to_reach_frontier"]
        assert not changed(effect=effect + 1e-6)["dominated"]
        assert changed(effect=effect - 1e-6)["dominated"]
        assert not changed(upfront=cost - 1e-6)["dominated"]
        assert changed(upfront=cost + 1e-6)["dominated"]
    if record["times_best_ratio"]:
        best = min(o.upfront / o.effect for o in options if o.effect > 0)
        assert changed(effect=record["effect_to_match_ratio"])["ratio"] == pytest.approx(best)
        assert changed(upfront=record["cost_to_match_ratio"])["ratio"] == pytest.approx(best)
