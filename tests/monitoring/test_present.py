"""A monitor starts with now."""

import re
from functools import cache

import numpy as np
import polars as pl
from tables import payments, simple

import netgain
from netgain.report.memo.headline import write_headline
from netgain.report.memo.page import draw_exhibits

CASE = simple(gain={"approve": {"good": "0.1 * amount", "fraud": "-amount"}, "block": 0})


@cache
def policy():
    return netgain.evaluate(payments(30_000), CASE, scores="score", rules="expected-gain").policy()


def monitored(months, changed, change):
    tables = (payments(1_500, seed=n).with_columns(month=n) for n in range(1, months + 1))
    table = pl.concat(change(rows) if rows["month"][0] in changed else rows for rows in tables)
    summary = netgain.monitor(table, policy(), by="month").to_dict()
    return summary, write_headline(summary), table


def scrambled(rows):
    return rows.with_columns(pl.col("score").shuffle(0))


def amounts(text):
    return [float(each.replace(",", "")) for each in re.findall(r"[+-]?\d[\d,.]*", text)]


def test_a_loss_in_the_last_months_outweighs_all_earlier_gains():
    summary, words, table = monitored(
        36, range(33, 37), lambda rows: rows.with_columns(fraud=pl.col("fraud") * 0)
    )
    blocked = table.filter(pl.col("month") > 32, pl.col("score") > 1 / 11)
    assert summary["total"]["uplift"] > 0
    assert (summary["verdict"]["advice"], summary["now"]["since"]) == ("go-back", 33)
    assert np.isclose(summary["now"]["uplift"], -0.1 * blocked["amount"].sum())
    assert words.decision == "Stop using the model: it now loses money."
    assert re.match(r"Since month 33 it has earned [\d,]+ USD less", words.finding)


def test_one_bad_month_is_that_month():
    summary, words, _ = monitored(20, [4], scrambled)
    assert [period["period"] for period in summary["periods"] if period["alarm"]] == [4]
    assert "fell short in month 4, and has recovered" in words.option


def test_good_months_after_a_bad_year_are_a_recovery():
    summary, words, _ = monitored(31, range(1, 13), scrambled)
    assert (summary["verdict"]["alarm"], summary["now"]["state"], summary["now"]["since"]) == (
        False,
        "recovered",
        13,
    )
    assert words.decision == "Carry on: the model pays."
    assert "month 1 to 12" in words.option


def test_open_months_count_in_neither_the_promise_nor_the_result():
    summary, words, _ = monitored(8, [7, 8], lambda rows: rows.with_columns(fraud=pl.lit(None, pl.Int64)))
    _, likely, promised, _ = words.facts
    low, high = amounts(likely.value)
    assert np.isclose(summary["now"]["due_uplift"], 9_000 * summary["promise"]["uplift"])
    assert low < amounts(promised.value)[0] < high
    assert words.finding.endswith("in line with its promise.")
    assert list(draw_exhibits(summary)) == ["promise"]


def test_a_decayed_models_figures_reconcile():
    def half_scrambled(rows):
        return pl.concat([rows[:750], scrambled(rows[750:])])

    summary, words, _ = monitored(12, range(7, 13), half_scrambled)
    earned, _, promised, shortfall = (amounts(fact.value)[0] for fact in words.facts)
    exhibits = draw_exhibits(summary)
    layers = (layer["data"]["values"] for layer in exhibits["shortfall"].chart["layer"])
    *parts, together = {
        row["label"]: amounts(row["text"])[0] for rows in layers for row in rows if "text" in row
    }.values()
    assert (summary["verdict"]["advice"], summary["now"]["since"]) == ("retrain", 7)
    assert promised - earned == shortfall == -together == -sum(parts)
    assert all(parts)
    gap = f"{words.facts[-1].value} USD short"
    assert all(
        gap in text for text in (words.finding, exhibits["promise"].finding, summary["verdict"]["text"])
    )


def test_where_the_uplift_cant_be_seen_the_memo_claims_no_gain():
    rows = policy().decide(payments(6_000, seed=1).with_columns(month=pl.int_range(6_000) // 2_000))
    rows = rows.with_columns(fraud=pl.when(pl.col("action") == "approve").then("fraud"))
    case = CASE.changed(history={"hides": "block"})
    words = write_headline(netgain.monitor(rows, policy(), by="month", case=case).to_dict())
    assert (words.decision, words.facts[0].label) == (
        "Carry on: there is no sign of trouble.",
        "Extra gain, as forecast",
    )
    assert "decide a random few cases the other way" in words.next_step
