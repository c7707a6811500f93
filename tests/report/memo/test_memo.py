"""The memo in a browser. Every test here also fails on a console message or a request: see `opened`."""

import json
import re

import memos
import polars as pl
import pytest
from memos import PRICED, page_of, scored, screening
from tables import simple
from typer.testing import CliRunner

import netgain
from netgain.cli import app
from netgain.formatting import number
from netgain.report.memo.headline import write_headline

CASE = """
title = "Payment screening"
unit = "USD"
outcome = "fraud"
outcomes = { good = 0, fraud = 1 }
baseline = "approve"
not_counted = ["customers who leave after a refusal"]
[assumptions]
fee = { value = 0.02, low = 0.01, high = 0.03 }
goodwill = { value = 2, low = 0, high = 100 }
[gain]
approve = { good = "fee * amount", fraud = "(fee - 1) * amount" }
block = { good = "-goodwill", fraud = 0 }
[workload]
rows_per_run = 500
runs_per_year = 365
years = 3
retrain_every_days = 365
candidates = { score = { upfront = 120_000, yearly = 30_000 }, rough = { upfront = 50_000 } }
"""
CHARTS = {
    memos.screening: "bridge candidates cutoff tornado payback frontier segments calibration",
    memos.review: "bridge candidates capacity periods calibration",
    memos.bakery: "bridge candidates stock",
    memos.unpriced: "candidates frontier payback",
    memos.options: "frontier break_even",
    memos.watched: "promise shortfall",
}
JARGON = r"\b(model|train|retrain|fold|auc|precision|recall|probabilit|threshold|cut-off|uplift|baseline|row)"


@pytest.fixture
def command(tmp_path):
    scored().write_parquet(data := tmp_path / "payments.parquet")
    (case := tmp_path / "case.toml").write_text(CASE)

    def run(*options):
        arguments = [
            "evaluate",
            data,
            case,
            "--score",
            "score",
            "--score",
            "rough",
            "--by",
            "amount",
            *options,
        ]
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout

    return run


def move(page, name, value):
    control = page.locator(f"input[data-name={name}]")
    control.fill(str(control.get_attribute("data-values").split().index(value)))


def yearly(summary):
    leader = summary["lifetime"]["leader"]
    return number(leader["uplift_a_year"], (leader["uplift_a_year_high"] - leader["uplift_a_year_low"]) / 2)


@pytest.mark.parametrize("result", CHARTS)
def test_every_chart_draws_and_fits_a_phone(opened, result):
    page = opened(page_of(result), width=360)
    drawn = page.eval_on_selector_all(
        "figure",
        """figures => figures.map(f => ({
            name: f.id,
            marks: [...f.querySelectorAll('.role-mark > :is(path, line)')]
                .map(m => m.getBoundingClientRect()).filter(box => box.width + box.height > 8).length,
            smallest: Math.min(...[...f.querySelectorAll('text')].filter(t => t.textContent)
                .map(t => parseFloat(t.getAttribute('font-size')) * t.getScreenCTM().a || Infinity)),
        }))""",
    )
    assert [chart["name"] for chart in drawn] == CHARTS[result].split()
    assert all(chart["marks"] >= 2 and chart["smallest"] >= 9 for chart in drawn)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert not re.search(r"\b(NaN|None|undefined|null|inf)\b", page.inner_text("main"))


@pytest.mark.parametrize("result", CHARTS)
def test_the_first_screen_has_no_jargon_and_needs_no_scrolling(opened, result):
    first = opened(page_of(result)).locator("#summary")
    assert not re.search(JARGON, first.inner_text(), re.IGNORECASE)
    box = first.bounding_box()
    assert box["y"] + box["height"] <= 800


def test_without_scripts_and_in_print_only_the_controls_go(opened):
    page = opened(page_of(screening))
    words = page.inner_text("#headline")
    assert page.is_visible("#what-if")
    page.emulate_media(media="print")
    for still in (page, opened(page_of(screening), java_script_enabled=False)):
        assert still.inner_text("#headline") == words
        assert still.is_visible("#bridge svg")
        assert still.is_hidden("#what-if")


@pytest.mark.parametrize(
    "changes",
    [
        {"fee": "0.03"},
        {"rows_per_run": "50"},
        {"goodwill": "1", "years": "6"},
        {"fee": "0.01", "goodwill": "0"},
    ],
)
def test_moving_controls_gives_what_set_gives(opened, command, changes):
    page = opened(page_of(screening))
    stated = page.inner_text("#headline")
    for name, value in changes.items():
        move(page, name, value)
    options = [f"--set={name}={value}" for name, value in changes.items()]
    summary = json.loads(command(*options, "--json"))
    assert page.locator(".value").first.inner_text() == f"+{yearly(summary)}"
    assert page.locator("[data-slot]").all_text_contents() == write_headline(summary).words[1:]
    assert page.inner_text("#headline") != stated
    assert all(value in page.inner_text("#moved") for value in changes.values())
    page.click("text=Reset")
    assert page.inner_text("#headline") == stated
    assert page.is_hidden("#moved")


def test_a_control_can_flip_the_verdict(opened):
    page = opened(page_of(screening))
    assert page.inner_text("#headline h2").startswith("Adopt")
    move(page, "rows_per_run", "50")
    move(page, "years", "0.3")
    assert page.inner_text("#headline h2").startswith("Choose “block” every time")


def test_a_combination_that_is_not_stored_puts_the_earliest_control_back(opened):
    page = opened(page_of(screening))
    controls = page.locator("input").all()
    for control in controls:
        control.fill("0")
    assert controls[0].input_value() == controls[0].get_attribute("value")
    assert [control.input_value() for control in controls[-2:]] == ["0", "0"]


def test_python_the_command_line_the_json_and_the_reports_agree(opened, command, tmp_path):
    result, memo, short = screening(), tmp_path / "memo.html", tmp_path / "memo.md"
    summary = json.loads(command("--json", "--report", memo))
    for key in ("verdict", "candidates", "baseline", "lifetime"):
        assert summary[key] == result.to_dict()[key]
    page, terminal = opened(memo.read_text("utf-8")), command("--report", short)
    assert page.inner_text("#headline") == opened(page_of(screening)).inner_text("#headline")
    gains = [f"{candidate['gain']:,.2f}" for candidate in summary["candidates"]]
    for text in (page.inner_text("main"), terminal, short.read_text("utf-8"), repr(result)):
        assert all(figure in text for figure in (result.verdict.text, f"{yearly(summary)} USD", *gains))
    assert f"{yearly(summary)} USD more a year" in page.inner_text(".finding")


def test_the_appendix_lets_an_analyst_repeat_the_result(opened):
    appendix, method = opened(page_of(screening)).inner_text("#appendix"), screening().to_dict()["method"]
    wanted = ["(fee - 1) * amount", "ROC AUC", "Calibration", "Seed", f"netgain {netgain.__version__}"]
    assert all(
        text in appendix for text in (*wanted, method["fingerprint"], method["hardware"], method["split"])
    )


def test_the_page_holds_no_rows_and_does_not_grow_with_them():
    table = scored(30_000).with_columns(customer=pl.lit("Ada Lovelace"), marker=987_654.321)
    case = simple(**PRICED | {"assumptions": {"fee": 0.02, "goodwill": 2}, "workload": None})
    small, large = (netgain.evaluate(rows, case, scores="score").to_html() for rows in (table[:1_000], table))
    assert len(large) < 1.2 * len(small) < 200_000
    assert not any(text in large for text in ("Lovelace", "987654", "987,654"))


def test_a_notebook_shows_the_memo_in_a_frame(opened):
    frame = opened(screening()._repr_html_()).frames[1]
    assert frame.inner_text("h1") == "Payment screening"
    assert frame.locator("svg").count() == len(screening().charts())


def test_the_demo_writes_its_memo_and_says_where(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(netgain, "compare", lambda *_, **__: memos.review(), raising=False)
    assert "netgain-demo.html" in CliRunner().invoke(app, ["demo"], catch_exceptions=False).stdout
    assert (tmp_path / "netgain-demo.html").read_text("utf-8") == page_of(memos.review)
