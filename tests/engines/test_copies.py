import numpy as np
import polars as pl
import pytest
from engines.alike import ENGINES, inside
from tables import codes, only, payments, simple

import netgain
from netgain.engines import duplicates

CASE = netgain.Case(
    outcome="broke", baseline="run", gain={"run": {0: 0, 1: "-cost"}, "service": "-0.2 * cost"}
)


def machines(size, digits=6, level=-1.5, slope=1.3, costs=5_000):
    rng = np.random.default_rng(8)
    score = (1 / (1 + np.exp(-level - slope * rng.normal(size=size)))).round(digits)
    return pl.DataFrame(
        {"score": score, "cost": rng.integers(50, 50 + costs, size), "broke": (rng.random(size) < score) * 1}
    )


def evaluate(engine, table):
    """The interval's width, and what the check of copies says."""
    summary = netgain.evaluate(
        inside(engine, table), CASE, scores="score", rules="best-cutoff", in_memory=False
    ).to_dict()
    (found,) = (each for each in summary["candidates"] if each["model"] == "score")
    said = [str(check) for check in summary["checks"] if check["code"] == "repeated-rows"]
    return found["uplift_high"] - found["uplift_low"], "".join(said)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("sampled", "count"), [(50_000, "12,000 rows"), (2_000, "About 12,000 rows")])
def test_five_copies_of_each_row_are_no_more_evidence_than_one(engine, sampled, count, monkeypatch):
    monkeypatch.setattr(duplicates, "SAMPLED_ROWS", sampled)
    table = machines(3_000)
    (once, silence), (five_times, said) = evaluate(engine, table), evaluate(engine, pl.concat([table] * 5))
    assert five_times == pytest.approx(5 * once, rel=0.05)
    assert count in said
    assert not silence


@pytest.mark.parametrize("engine", ENGINES)
def test_copies_are_found_under_a_score_of_few_values(engine, monkeypatch):
    monkeypatch.setattr(duplicates, "SAMPLED_ROWS", 1_000)
    assert evaluate(engine, pl.concat([machines(3_000, digits=1, costs=10**6)] * 4))[1]


@pytest.mark.parametrize(
    "how", [{"digits": 1, "costs": 3}, {"digits": 3, "costs": 100, "level": -6, "slope": 9}]
)
@pytest.mark.parametrize("sampled", [50_000, 2_000])
def test_rows_that_merely_look_alike_stay_independent(how, sampled, monkeypatch):
    monkeypatch.setattr(duplicates, "SAMPLED_ROWS", sampled)
    table = machines(30_000, **how)
    width, said = evaluate("polars", table)
    in_memory = netgain.evaluate(table, CASE, scores="score", rules="best-cutoff").to_dict()["candidates"][0]
    assert not said
    assert width == pytest.approx(in_memory["uplift_high"] - in_memory["uplift_low"], rel=0.2)


@pytest.mark.parametrize("sampled", [50_000, 3_000])
@pytest.mark.parametrize("nobody", [None, "guest"])
def test_a_recurring_customer_is_resampled_whole_as_in_memory(sampled, nobody, monkeypatch):
    monkeypatch.setattr("netgain.engines.recurrence.SAMPLED_ROWS", sampled)
    regulars = payments(1_500, offset=-2).with_columns(customer_id=pl.format("c{}", pl.int_range(1_500)))
    visits = pl.concat([regulars] * 8).with_columns(
        pl.col("amount", "score") * (1 - pl.int_range(12_000) / 1e6)
    )
    table = pl.concat(
        [visits, payments(6_000, seed=1, offset=-2).with_columns(customer_id=pl.lit(nobody, pl.String))]
    )

    def width(table, **options):
        result = netgain.evaluate(table, simple(), scores="score", rules=0.2, **options)
        return only(result)["uplift_high"] - only(result)["uplift_low"], "recurring-rows" in codes(result)

    (wanted, _), (found, is_named) = width(table), width(table, in_memory=False)
    assert (found, is_named) == (pytest.approx(wanted, rel=0.15), True)
    once, is_named = width(table.with_columns(customer_id=pl.int_range(18_000)), in_memory=False)
    assert (once < found / 1.8, is_named) == (True, False)
