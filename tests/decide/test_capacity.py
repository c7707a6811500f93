"""A limit binds on each run or period of the workload, and the yearly figure is what deciding them earns."""

import numpy as np
import polars as pl
import pytest

import netgain
from netgain import InputError
from netgain.report.memo.headline import write_headline

GAIN = {"ship": {0: 0, 1: "-value"}, "inspect": -1}
ROWS = 24_000


def parcels(size, a_day=100, seed=0, *, weekdays=False):
    """`risk` is the true chance of damage. Outcomes are drawn by systematic sampling, which leaves little luck."""
    rng, day = np.random.default_rng(seed), np.arange(size) // a_day
    risk, value = rng.beta(1, 4, size), rng.uniform(20, 200, size)
    order = np.lexsort((risk, value // 10))
    damaged = np.diff(np.cumsum(risk[order]).round(), prepend=0)[np.argsort(order)]
    return pl.DataFrame(
        {
            "risk": risk,
            "value": value,
            "damaged": damaged.astype(int),
            "depot": rng.integers(4, size=size),
            "sent": np.datetime64("2024-01-01") + (day // 5 * 7 + day % 5 if weekdays else day),
        }
    )


def limited(limit, run=None, runs=365, *, timed=True, **keys):
    stated = {"outcome": "damaged", "gain": GAIN, "baseline": "ship", "capacity": {"inspect": limit}}
    stated |= {"workload": {"rows_per_run": run, "runs_per_year": runs}} if run else {}
    return netgain.Case(**stated | ({"columns": {"time": "sent"}} if timed else {}) | keys)


def evaluate(table, case):
    return netgain.evaluate(table, case, scores="risk", rules="expected-gain")


def yearly(result):
    return next(c for c in result.to_dict()["candidates"] if c["name"] == "risk")["uplift_a_year"]


def inspected(decided):
    return decided.filter(pl.col("action") == "inspect")


def simulate_year(policy, run, runs, a_day):
    """The expected uplift of a year of calls to `decide`, from up to 400 of them on new rows."""
    calls = min(runs, 400, 40_000 // run)
    chosen = inspected(pl.concat(map(policy.decide, parcels(run * calls, a_day, seed=1).iter_slices(run))))
    return (chosen["risk"] * chosen["value"] - 1).sum() * runs / calls


BUDGET = {"budget": 30, "cost": "value / 20"}


@pytest.mark.parametrize(
    ("limit", "run", "runs", "a_day"),
    [
        ({"count": 3}, 25, 365, 25),
        ({"count": 30}, 700, 52, 100),
        (BUDGET, 60, 365, 60),
        ({"count": 4, "per": "day"}, 30, 365, 30),
        ({"count": 4, "per": "day"}, 70, 365, 70),
        ({"count": 12, "per": "day"}, 250, 365, 250),
        ({"count": 6, "per": "day"}, 420, 52, 60),  # a run spans several periods
        ({"count": 90, "per": "month"}, 40, 365, 40),  # a period spans several runs
        ({"count": 4, "per": "sent"}, 30, 365, 30),
        ({"count": 2, "per": "depot"}, 50, 365, 50),
        (BUDGET | {"per": "day"}, 40, 365, 40),
        (BUDGET | {"per": "day"}, 160, 365, 160),
        ({"share": 0.06}, 30, 365, 30),  # 1.8 rows round down to 1
        ({"share": 0.06}, 15, 365, 15),
        ({"share": 0.06, "per": "day"}, 105, 52, 15),
        ({"share": 0.06, "per": "week"}, 30, 365, 30),
    ],
    ids=str,
)
def test_the_yearly_figure_is_what_a_year_of_deciding_earns(limit, run, runs, a_day):
    result = evaluate(parcels(ROWS), limited(limit, run, runs))
    assert yearly(result) == pytest.approx(simulate_year(result.policy(), run, runs, a_day), rel=0.1)


def test_lone_rows_use_up_a_daily_count_at_the_workloads_volume():
    result = evaluate(parcels(ROWS), limited({"count": 10, "per": "day"}, run=1, runs=50 * 365))
    chosen = inspected(result.policy().decide(parcels(50 * 365, 50, seed=1), one_at_a_time=True))
    assert chosen.height == pytest.approx(10 * 365, rel=0.05)
    assert yearly(result) == pytest.approx((chosen["risk"] * chosen["value"] - 1).sum(), rel=0.06)


def test_the_stored_price_of_a_count_uses_it_up_in_a_run():
    policy = evaluate(parcels(ROWS), limited({"count": 4}, run=40, timed=False)).policy()
    decided = policy.decide(parcels(10_000, seed=1), one_at_a_time=True)
    assert inspected(decided).height == pytest.approx(1_000, rel=0.1)


def test_days_without_rows_bring_no_allowance():
    result = evaluate(
        parcels(5_200, 20, weekdays=True), limited({"count": 2, "per": "day"}, run=20, runs=260)
    )
    assert result.to_dict()["capacity"][0]["used"] == 2 * 260


def test_days_that_a_thin_table_misses_by_chance_bring_theirs():
    thin = parcels(73_000).sample(600, seed=0)
    allowed = evaluate(thin, limited({"count": 10, "per": "day"}, run=100)).to_dict()["capacity"][0][
        "allowed"
    ]
    assert allowed == pytest.approx(60, rel=0.15)  # 600 rows are six days' worth


def test_runs_are_not_cut_in_the_order_of_the_file():
    table, case = parcels(4_000), limited({"count": 2}, run=20, timed=False)
    assert yearly(evaluate(table.sort("damaged"), case)) == yearly(evaluate(table, case))
    by_outcome, as_it_came = (
        netgain.best_cutoff(t, case, "risk").gain for t in (table.sort("damaged"), table)
    )
    assert by_outcome == pytest.approx(as_it_came, rel=0.05)


def test_a_table_smaller_than_a_run_has_its_part_of_the_count():
    (use,) = evaluate(parcels(1_000), limited({"count": 80}, run=4_000)).to_dict()["capacity"]
    assert use["used"] == use["allowed"] == 20


def test_heavy_rows_are_not_barred_from_a_small_allowance():
    whole = parcels(ROWS)
    kept = whole.filter((pl.col("damaged") == 1) | (pl.int_range(ROWS) % 8 == 0))
    sample = kept.with_columns(stands_for=8 - 7 * pl.col("damaged"))
    weighted = limited({"count": 6}, run=60, columns={"weight": "stands_for"})
    truth = yearly(evaluate(whole, limited({"count": 6}, run=60)))
    assert yearly(evaluate(sample, weighted)) == pytest.approx(truth, rel=0.1)


def test_a_count_per_column_needs_to_know_which_rows_came_together():
    table, limit = parcels(2_000), {"count": 2, "per": "depot"}
    with pytest.raises(InputError, match=r"per depot.*`time`"):
        evaluate(table, limited(limit, run=100, timed=False))
    with pytest.raises(InputError, match="single row"):
        evaluate(table, limited(limit, run=1))
    accepted = evaluate(table, limited(limit, run=100, timed=False, accept=["unknown-runs"]))
    assert accepted.to_dict()["capacity"][0]["used"] == 2 * 4 * 20
    assert evaluate(table, limited(limit, run=2_000, timed=False)).to_dict()["capacity"][0]["used"] == 2 * 4


@pytest.mark.parametrize(
    ("limit", "run", "every", "is_broken"),
    [
        ({"count": 5}, 100, 20, False),  # runs cut at random would break it
        ({"count": 5}, 100, 19, True),
        ({"count": 5, "per": "day"}, 400, 20, False),  # it kept to the limit on the days that there were
        ({"count": 5, "per": "day"}, 100, 19, True),
        ({"count": 3_000}, 10_000, 1, True),  # one action for all fits the table, and not a run
        ({"share": 0.05}, 30, 20, False),
    ],
)
def test_saved_actions_break_a_limit_only_on_average(limit, run, every, is_broken):
    done = np.where(np.arange(2_000) % every, "ship", "inspect")
    case = limited(limit, run, timed="per" in limit)
    result = netgain.evaluate(parcels(2_000).with_columns(done=done), case, decisions="done")
    saved = next(c for c in result.to_dict()["candidates"] if c["name"] == "done")
    assert bool(saved["ruled_out"]) == is_broken


def test_a_share_is_priced_only_in_periods_too_small_for_it():
    policy = evaluate(parcels(5_000), limited({"share": 0.04, "per": "day"})).policy()
    busy, quiet = parcels(1_000, 100, seed=1), parcels(6_000, 10, seed=2)[1_000:]
    new = pl.concat([busy, quiet])
    decided = policy.decide(new)
    assert inspected(decided[:1_000])["sent"].value_counts()["count"].to_list() == [4] * 10
    assert inspected(decided[1_000:]).height == pytest.approx(200, rel=0.25)
    assert pl.concat(policy.decide_batches(new)).equals(decided)
    assert inspected(policy.decide(new, one_at_a_time=False)).height == 40
    assert inspected(pl.concat(policy.decide_batches(new, one_at_a_time=False))).height == 40


def test_other_limits_stay_hard_beside_a_priced_share():
    policy = evaluate(parcels(5_000), limited([{"share": 0.05}, {"count": 1}], run=10)).policy()
    alarming = parcels(10).with_columns(risk=0.95, value=200)
    assert inspected(policy.decide(alarming)).height == 1


def test_a_share_of_nothing_stays_hard():
    policy = evaluate(parcels(500), limited({"share": 0})).policy()
    with pytest.warns(UserWarning, match="far outside"):
        assert inspected(policy.decide(parcels(10).with_columns(risk=0.99, value=9_000))).is_empty()


def test_a_small_batch_is_refused_once_the_prices_are_out_of_date():
    policy = evaluate(parcels(2_000), limited({"count": 60, "per": "month"}, run=20)).policy()
    busier = policy.set(rows_per_run=200)
    assert busier.promise is None
    with pytest.raises(InputError, match="together"):
        busier.decide(parcels(200))
    assert inspected(busier.decide(parcels(200), one_at_a_time=False)).height == 60


def test_the_monitor_decides_each_run_afresh():
    policy, new = evaluate(parcels(5_000), limited({"count": 3}, run=100)).policy(), parcels(3_000, seed=1)
    decided = pl.concat(map(policy.decide, new.iter_slices(100)))
    afresh, given = (netgain.monitor(rows, policy, by="sent").to_dict()["periods"] for rows in (new, decided))
    assert [period["uplift"] for period in afresh] == pytest.approx([period["uplift"] for period in given])


@pytest.mark.parametrize("name", ["rows_per_run", "runs_per_year"])
def test_sensitivity_to_the_volume_agrees_with_setting_it(name):
    table, case = parcels(4_000), limited({"count": 3, "per": "day"}, run=700, runs=52)
    varied = next(f for f in evaluate(table, case).to_dict()["sensitivity"]["figures"] if f["name"] == name)
    direct = evaluate(table, case.set(**{name: varied["high"]})).to_dict()["sensitivity"]["value"]
    assert varied["at_high"] == pytest.approx(direct)


def test_the_memos_control_for_the_volume_agrees_with_setting_it():
    table, case = parcels(4_000), limited({"count": 3}, run=100)
    what_if = evaluate(table, case)._what_if()
    fewer = what_if.stops["rows_per_run"][0]
    assert fewer < 100
    shown = what_if.headlines[tuple((what_if.stated | {"rows_per_run": fewer}).values())]
    direct = evaluate(table, case.set(rows_per_run=fewer)).to_dict()
    assert shown == write_headline(direct | {"sensitivity": None})


def test_repeats_of_a_comparison_each_have_the_whole_allowance():
    case = limited({"count": 2}, run=50, timed=False)
    result = netgain.compare(parcels(2_000).drop("sent"), case, "logistic", folds=3, repeats=2)
    (use,) = result.to_dict()["capacity"]
    assert (use["used"], use["allowed"]) == pytest.approx((80, 80))
