"""Whatever a title, column, candidate, action or category is called, it stays text."""

import csv
from functools import cache

import openpyxl
import polars as pl
import pytest
from markdown_it import MarkdownIt
from tables import payments

import netgain
from netgain.report.terminal import show

TAG = "</script><img src=x onerror=alert(1)>"
NAMES = [TAG, "=1+1", "[red]"]


@cache
def named(name):
    table = payments(600).with_columns(
        pl.col("score").alias(name),
        pl.when(pl.col("x1") > 0).then(pl.lit(name)).otherwise(pl.lit("plain")).alias(f"{name} kind"),
    )
    case = netgain.Case(
        title=name,
        unit=name,
        not_counted=[name],
        words={"row": name},
        outcome="fraud",
        outcomes={"good": 0, name: 1},
        baseline="approve",
        assumptions={f"{name} fee": {"value": 2, "low": 1, "high": 3}},
        gain={"approve": {"good": f"`{name} fee`", name: "-amount"}, name: {"good": 0, name: 0}},
    )
    return netgain.evaluate(table, case, scores=[name], by=f"{name} kind")


def test_in_the_page(opened):
    name = TAG
    page = opened(named(name).to_html())
    page.locator("input").fill("0")
    assert page.inner_text("h1") == name
    assert all(name in page.inner_text(part) for part in ("#other", "#moved", "#appendix"))
    assert name in page.text_content("#segments svg").replace("\N{WORD JOINER}", "")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def test_in_a_notebook(opened):
    assert opened(named(TAG)._repr_html_()).frames[1].inner_text("h1") == TAG
    assert all("<img" not in chart.to_json(ensure_ascii=False) for chart in named(TAG).charts().values())


@pytest.mark.parametrize("name", NAMES)
def test_in_the_workbook(tmp_path, name):
    named(name).save_ledger(path := tmp_path / "ledger.xlsx")
    for sheet in openpyxl.load_workbook(path):
        cells = [cell for row in sheet.iter_rows() for cell in row if name in str(cell.value)]
        assert {cell.data_type for cell in cells} == {"s"}


@pytest.mark.parametrize("name", NAMES)
def test_in_the_csv_ledger(tmp_path, name):
    named(name).save_ledger(path := tmp_path / "ledger.csv")
    cells = {cell for row in csv.reader(path.read_text("utf-8").splitlines()) for cell in row}
    assert ("'=1+1" if name == "=1+1" else name) in cells
    assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize("name", NAMES)
def test_in_the_terminal(capsys, name):
    show(named(name).to_dict())
    assert f"Adopt {name}: " in capsys.readouterr().out


@pytest.mark.parametrize("name", [*NAMES, "a|b *c* [d](e) @f"])
def test_in_markdown(name):
    blocks = MarkdownIt().enable("table").parse(named(name).to_markdown())
    inline = [token for block in blocks for token in block.children or []]
    assert {token.type for token in inline} == {"text", "strong_open", "strong_close"}
    assert [token.content for token in inline].count(name) == 2  # the title, and its row of the table
