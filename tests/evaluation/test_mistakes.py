import numpy as np
import polars as pl
import pytest
from tables import codes, payments, simple

import netgain
from netgain import Case, InputError
from netgain.evaluation.dominance import find_never_best
from netgain.inputs.binding import bind

TABLE = payments(3_000, signal=2.5, offset=-4.5).with_columns(
    channel=pl.when(pl.col("x1") > 0).then(pl.lit("Online")).otherwise(pl.lit("Tier 1")), rough=pl.col("x2")
)
YEAR = {"rows_per_run": 900, "runs_per_year": 52}
JOBS = {
    "evaluate": lambda case: netgain.evaluate(TABLE, case, scores="score"),
    "engine": lambda case: netgain.evaluate(TABLE, case, scores="score", in_memory=False),
    "compare": lambda case: netgain.compare(TABLE, case, "logistic", folds=2, repeats=1),
    "fit": lambda case: netgain.fit(TABLE, case, "logistic"),
}


def insured_where(test, **changes):
    gain = {"approve": {"good": "0.02 * amount", "fraud": f"where({test}, 0, -amount)"}, "block": 0}
    return simple(gain=gain, **changes)


def priced(**candidates):
    return simple(workload=YEAR | {"candidates": candidates})


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(
    "test", ["channel == 'Onlnie'", "channel == 'web'", "channel != 'Onlin' and channel != 'Tier 1'"]
)
def test_a_misspelt_text_stops_the_run_unless_it_is_accepted(job, test):
    with pytest.raises(InputError, match=r'in no row.*accept = \["unmatched-text"\]'):
        JOBS[job](insured_where(test))
    assert "unmatched-text" in codes(JOBS[job](insured_where(test, accept="unmatched-text")))


@pytest.mark.parametrize("job", ["evaluate", "engine"])
@pytest.mark.parametrize("other", ["Tier 2", "Post"])
def test_a_text_for_rows_to_come_is_only_named(job, other):
    assert "unmatched-text" in codes(JOBS[job](insured_where(f"channel == 'online' or channel == '{other}'")))


@pytest.mark.parametrize("in_memory", [True, False])
def test_a_text_in_one_row_of_many_is_found(in_memory):
    table = payments(60_000).with_columns(channel=pl.Series(["Online"] * 59_999 + ["Onlined"]))
    found = netgain.evaluate(
        table, insured_where("channel == 'Onlined'"), scores="score", rules=0.1, in_memory=in_memory
    )
    assert "unmatched-text" not in codes(found)


def test_a_part_of_a_table_need_not_have_the_text_but_may_not_misspell_it():
    assert netgain.best_cutoff(TABLE, insured_where("channel == 'Post'")).gain > 0
    with pytest.raises(InputError, match="Did you mean 'online'"):
        netgain.best_cutoff(TABLE, insured_where("channel == 'Onlnie'"))


@pytest.mark.parametrize("job", JOBS)
def test_costs_for_a_misspelt_candidate_stop_the_run(job):
    with pytest.raises(InputError, match=r'logisitc.*accept = \["unused-costs"\]'):
        JOBS[job](priced(logisitc={"yearly": 9}))


@pytest.mark.parametrize("job", JOBS)
def test_a_case_may_price_what_another_run_compares(job):
    assert "unused-costs" in codes(JOBS[job](priced(rough={"yearly": 9}, lightgbm={"yearly": 90})))


def test_a_candidate_without_costs_is_not_adopted_over_one_that_has_them():
    def evaluate(case):
        return netgain.evaluate(TABLE, case.changed(baseline=None), scores=["score", "rough"])

    with pytest.raises(InputError, match=r'score = \{\}.*accept = \["unpriced-candidates"\]'):
        evaluate(priced(rough={"upfront": 50}))
    assert evaluate(priced(rough={"upfront": 50}, score={})).verdict.choice == "score"
    loses_anyway = evaluate(priced(score={"upfront": 50}))
    assert (loses_anyway.verdict.choice, "unpriced-candidates" in codes(loses_anyway)) == ("score", True)


@pytest.mark.parametrize("job", ["evaluate", "compare", "fit"])
def test_a_baseline_that_breaks_a_limit_stops_the_run(job):
    limited = {"capacity": {"block": {"count": 40}}}
    with pytest.raises(InputError, match=r'block: 40 rows.*accept = \["baseline-over-limit"\]'):
        JOBS[job](simple(baseline="block", **limited))
    assert "baseline-over-limit" in codes(
        JOBS[job](simple(baseline="block", accept="baseline-over-limit", **limited))
    )
    assert "baseline-over-limit" not in codes(JOBS[job](simple(**limited)))


@pytest.mark.parametrize("in_memory", [True, False])
def test_a_baseline_quantity_outside_the_bounds_is_named(in_memory):
    case = Case(
        outcome="amount", baseline=90, quantity={"max": 60, "gain": "2 * min(quantity, amount) - quantity"}
    )
    assert "baseline-over-limit" in codes(netgain.evaluate(TABLE, case, decisions="x1", in_memory=in_memory))


def test_costs_for_a_rule_that_is_not_tried_stop_the_run():
    with pytest.raises(InputError, match=r"Did you mean 'score @ 0\.2'"):
        netgain.evaluate(TABLE, priced(**{"score @ 0.3": {"yearly": 9}}), scores="score", rules=[0.2, "auto"])


def test_accept_takes_only_the_codes_of_refusals():
    with pytest.raises(InputError, match="Did you mean 'unused-costs'"):
        simple(accept="unused-cost")


@pytest.mark.parametrize("seed", range(12))
def test_never_best_agrees_with_a_fine_grid_of_forecasts(seed):
    rng = np.random.default_rng(seed)
    outcomes = 2 + seed % 2
    fixed, slope = rng.integers(-9, 10, (2, 7, outcomes))
    gain = {f"a{a}": {k: f"{fixed[a, k]} + {slope[a, k]} * size" for k in range(outcomes)} for a in range(7)}
    size = rng.uniform(0, 0.5, 40)
    rows = bind(pl.DataFrame({"size": size, "y": np.arange(40) % outcomes}), Case(outcome="y", gain=gain))
    steps = np.indices([201] * (outcomes - 1)).reshape(outcomes - 1, -1).T
    forecasts = np.column_stack([steps, 200 - steps.sum(axis=1)])[steps.sum(axis=1) <= 200]
    best = ((fixed + slope * size[:, None, None]) @ forecasts.T).argmax(axis=1)
    assert set(find_never_best(rows)) == set(range(7)) - set(best.ravel())


def test_an_action_that_is_best_in_one_row_and_a_narrow_band_is_not_called_never_best():
    gain = {"yes": {0: 1, 1: -1}, "no": {0: -1, 1: 1}, "hedge": "edge"}
    table = pl.DataFrame({"y": np.arange(50_000) % 2, "edge": np.r_[np.full(49_999, -0.1), 1e-5]})
    case = Case(outcome="y", gain=gain)
    assert list(find_never_best(bind(table, case))) == []
    assert list(find_never_best(bind(table[:-1], case))) == [2]
