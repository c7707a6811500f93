import json
from datetime import date
from fractions import Fraction

import numpy as np
import numpy_financial as npf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netgain.economics.break_even import Cadence, cumulative_cost, find_break_even
from netgain.economics.frontier import Option
from netgain.errors import InputError

options = st.builds(Option, st.just("o"), st.integers(1, 4), st.integers(0, 20), st.integers(0, 5))
BUY, RENT = Option("buy", 1, 100, 0), Option("rent", 1, 0, 10)


def running_cost(option, rate, runs=120):
    totals = [Fraction(option.upfront)]
    for run in range(1, runs):
        totals.append(totals[-1] + option.per_run / (1 + rate) ** run)
    return np.array(totals)


@given(options, options, st.sampled_from([Fraction(0), Fraction(37, 1000), Fraction(29, 100)]))
def test_crossings_agree_with_running_totals(challenger, incumbent, rate):
    found = find_break_even(challenger, incumbent, Cadence(1, discount_rate=float(rate)))
    json.dumps(found, allow_nan=False)
    mine, theirs = running_cost(challenger, rate), running_cost(incumbent, rate)
    for suffix, extra in [
        ("", mine - theirs),
        ("_per_effect", mine / challenger.effect - theirs / incumbent.effect),
    ]:
        behind = extra > 0
        assert found["run" + suffix] == (None if behind[-1] else behind.sum())
        overtaken = behind[-1] and extra[0] < 0
        assert found["ahead_until" + suffix] == (behind.argmax() - 1 if overtaken else None)


@pytest.mark.parametrize("rate", [0, 1e-12, 0.08])
def test_cumulative_cost_is_the_present_value(rate):
    monthly = (1 + rate) ** (1 / 12) - 1
    expected = [npf.npv(monthly, [50] + [7] * runs) for runs in (0, 1, 30)]
    found = cumulative_cost(Option("a", 1, 50, 7), np.array([0, 1, 30]), Cadence(12, discount_rate=rate))
    assert found == pytest.approx(expected)


def test_discounting_delays_the_crossing_and_can_prevent_it():
    runs = [find_break_even(BUY, RENT, Cadence(1, discount_rate=rate))["run"] for rate in (0, 0.05, 0.1, 0.2)]
    assert runs == [10, 15, None, None]  # at 10%, endless rent is worth just the price


def test_rounding_does_not_add_a_run():
    assert find_break_even(Option("a", 1, 0.9, 0.2), Option("b", 1, 0.6, 0.3), Cadence())["run"] == 3


def test_the_crossing_is_dated_and_set_against_the_lifetime():
    found = find_break_even(BUY, RENT, Cadence(365, 10, start=date(2030, 1, 25)))
    assert (found["days"], found["date"], found["before_retraining"]) == (10, "2030-02-04", True)
    assert find_break_even(BUY, RENT, Cadence(365, 9))["before_retraining"] is False
    assert find_break_even(RENT, BUY, Cadence(365, 9))["before_retraining"] is False
    assert find_break_even(BUY, RENT, Cadence(365))["before_retraining"] is None


def test_a_crossing_beyond_the_calendar_has_no_date():
    found = find_break_even(Option("a", 1, 1e12), RENT, Cadence(1, start=date(2030, 1, 1)))
    assert (found["run"], found["date"]) == (10**11, None)


def test_no_crossing_per_effect_where_the_ratio_has_no_meaning():
    lower = find_break_even(BUY, RENT, Cadence(), lower_is_better=True)
    useless = find_break_even(BUY, Option("rent", 0, 0, 10), Cadence())
    for found in (lower, useless):
        assert (found["run"], found["run_per_effect"], found["has_per_effect"]) == (10, None, False)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"runs_per_year": 0}, "runs_per_year is 0"),
        ({"runs_per_year": 1, "lifetime_days": float("nan")}, "lifetime_days is nan"),
        ({"runs_per_year": 1, "discount_rate": -0.1}, "discount_rate is -0.1"),
        ({"discount_rate": 0.1}, "Give runs_per_year too"),
    ],
)
def test_a_cadence_that_makes_no_sense_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Cadence(**settings)
