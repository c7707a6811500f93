import re

import pytest
from memos import bakery, options, screening, unpriced, watched

import netgain
from netgain.report.terminal import as_text


@pytest.mark.parametrize(
    ("result", "records", "key"),
    [
        (screening, "candidates", "uplift_low"),
        (screening, "candidates", "npv"),
        (bakery, "candidates", "stock"),
        (unpriced, "candidates", "chance_best"),
        (options, "options", "times_best_ratio"),
        (options, "break_even", "run"),
        (watched, "periods", "model_effect"),
    ],
)
def test_a_missing_key_is_an_error_and_not_a_lost_column(result, records, key):
    summary = result().to_dict()
    for record in summary[records]:
        record["renamed"] = record.pop(key)
    with pytest.raises(KeyError, match=key):
        as_text(summary, details=True)


def test_a_null_figure_leaves_its_cell_blank():
    summary = screening().to_dict()
    first, second = summary["candidates"]
    first |= {"uplift_low": None, "uplift_high": None}
    lines = as_text(summary).splitlines()
    header = next(n for n, line in enumerate(lines) if "95% interval" in line)
    assert [line.split()[0] for line in lines[header + 1 : header + 3]] == [first["name"], second["name"]]
    assert [" to " in line for line in lines[header + 1 : header + 3]] == [False, True]


def test_the_terminal_is_short_and_the_details_have_the_rest():
    short, full = repr(screening()), screening().to_text(details=True)
    titles = ["Ordinary metrics", "Over 3 years", "Intervals resample"]
    assert [(title in short, title in full) for title in titles] == [(False, True)] * 3
    assert short.index("Adopt") < short.index("Gain in USD") < short.index("What would change the answer")


def test_triage_does_not_speak_of_stock():
    table = {"needed": [1, 2, 3, 3] * 10, "nurse": [2, 2, 2, 3] * 10, "new": [1, 2, 3, 3] * 10}
    quantity = {"name": "level", "gain": "-5 * max(level - needed, 0) - max(needed - level, 0)"}
    case = netgain.Case(outcome="needed", baseline={"column": "nurse"}, quantity=quantity)
    plain, worded = (
        netgain.evaluate(table, case.changed(words=words), decisions="new")
        for words in ({}, {"too_much": "under-triage", "too_little": "over-triage"})
    )
    assert not re.search("waste|lost sales|fill rate|excess", plain.to_html(), re.IGNORECASE)
    assert re.search(r"Under-triage +Over-triage\n", worded.to_text(details=True))
    assert re.search("Waste +Lost sales +Fill rate", bakery().to_text(details=True))
