import pytest
from memos import bakery, options, screening, unpriced, watched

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
        as_text(summary)


def test_a_null_figure_leaves_its_cell_blank():
    summary = screening().to_dict()
    first, second = summary["candidates"]
    first |= {"uplift_low": None, "uplift_high": None}
    lines = as_text(summary).splitlines()
    header = next(n for n, line in enumerate(lines) if "95% interval" in line)
    assert [line.split()[0] for line in lines[header + 1 : header + 3]] == [first["name"], second["name"]]
    assert [" to " in line for line in lines[header + 1 : header + 3]] == [False, True]
