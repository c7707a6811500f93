"""The memo in a browser. Every test here also fails on a console message or a request: see `opened`."""

import json
import re
import shutil
import subprocess
from itertools import pairwise

import memos
import polars as pl
import pytest
from memos import PRICED, page_of, scored, screening
from PIL import Image
from tables import simple
from typer.testing import CliRunner

import netgain
from netgain.cli import app
from netgain.formatting import number
from netgain.report.memo.drawing import Exhibit, Row, draw_bars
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
JARGON = r"\b(fold|precision|recall|probabilit|threshold|uplift|baseline|row|policy|calibrat)"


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


def yearly(summary):
    leader = summary["lifetime"]["leader"]
    return number(leader["uplift_a_year"], (leader["uplift_a_year_high"] - leader["uplift_a_year_low"]) / 2)


@pytest.mark.parametrize("result", CHARTS)
def test_the_first_screen_is_plain_and_whole_and_everything_fits_a_phone(opened, result):
    page = opened(page_of(result))
    assert not re.search(JARGON, page.inner_text("#summary"), re.IGNORECASE)
    assert page.evaluate("summary.getBoundingClientRect().bottom") <= 800
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.eval_on_selector_all(".scroll", "all => all.every(t => t.scrollWidth <= t.clientWidth)")
    assert page.eval_on_selector("td", "cell => getComputedStyle(cell, '::before').content") != '""'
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


def test_a_mail_preview_with_no_scripts_loses_only_the_controls(opened):
    page, preview = opened(page_of(screening)), opened(page_of(screening), java_script_enabled=False)
    assert page.is_visible("#what-if")
    assert preview.is_hidden("#what-if")
    assert preview.is_visible("#bridge svg")
    assert all(preview.inner_text(part) == page.inner_text(part) for part in ("#summary", "#appendix"))


def test_firefox_draws_the_headline_and_the_charts(tmp_path):
    if (firefox := shutil.which("firefox-esr")) is None:
        pytest.skip("needs Firefox on the PATH: apt-get install firefox-esr")
    (page := tmp_path / "memo.html").write_text(page_of(screening), "utf-8")
    options = [
        "--headless",
        "--profile",
        tmp_path,
        "--window-size=1200,1500",
        "--screenshot",
        tmp_path / "shot.png",
    ]
    subprocess.run([firefox, *options, page.as_uri()], check=True, capture_output=True, timeout=120)

    def count_pixels(box, colour):
        return {
            c: n for n, c in Image.open(tmp_path / "shot.png").convert("RGB").crop(box).getcolors(10**6)
        }.get(colour, 0)

    assert count_pixels((0, 0, 1200, 150), (0x1D, 0x5F, 0x8F)) > 500  # the headline's blue
    assert (
        count_pixels((0, 400, 1200, 1000), (0xF4, 0xF6, 0xF8)) > 50_000
    )  # the controls, which a script shows
    assert count_pixels((0, 900, 600, 1500), (0xC4, 0x62, 0x1D)) > 200  # the bridge's losses


def test_every_control_holds_and_together_they_give_what_set_gives(opened, command):
    page = opened(page_of(screening))
    stated, controls, options = page.inner_text("#summary"), page.locator("input").all(), []
    for control in controls:
        control.fill("0")
        options.append(
            f"--set={control.get_attribute('data-name')}={control.get_attribute('aria-valuetext')}"
        )
    assert [control.input_value() for control in controls] == ["0"] * 3
    words = write_headline(json.loads(command(*options, "--json")) | {"sensitivity": None})
    shown = page.inner_text("#summary")
    assert all(
        text in shown for text in (words.decision, words.finding, *(fact.value for fact in words.facts))
    )
    assert "What would change the answer" not in shown  # that is for the stated figures
    assert page.inner_text("#moved").count(" is ") == 3

    page.emulate_media(media="print")
    assert (page.inner_text("#summary"), page.is_hidden("#what-if")) == (stated, True)
    page.emulate_media(media="screen")
    page.click("text=Reset")
    page.wait_for_selector("#headline")
    assert page.inner_text("#summary") == stated


def test_a_slider_has_its_name_and_its_value(opened):
    slider = opened(page_of(screening)).get_by_role("slider", name="goodwill", exact=True)
    assert slider.get_attribute("aria-valuetext") == "2"


def test_in_print_no_page_is_nearly_empty_and_no_title_is_parted_from_its_chart(opened):
    if (pdftotext := shutil.which("pdftotext")) is None:
        pytest.skip("needs pdftotext on the PATH: apt-get install poppler-utils")
    printed = opened(page_of(screening)).pdf(format="A4")
    text = subprocess.run(
        [pdftotext, "-raw", "-", "-"], input=printed, capture_output=True, check=True
    ).stdout
    sheets = text.decode().split("\f")[:-1]
    assert min(map(len, sheets[:-1])) > 1_000
    sheets = ["".join(sheet.split()) for sheet in sheets]
    for title, inside in (("Theevidence", "Gainafterthechange"), ("Itpaysforitselfin", "Runs,at365ayear")):
        assert inside in next(sheet for sheet in sheets if title in sheet)


def test_long_labels_are_legible_and_distinct(opened):
    stems = ["a long name of a region " * 2, "WWMM WAREHOUSE " * 4, "東京都の新規顧客向け" * 5, "x" * 400]
    rows = [Row(stem + end, "+1,234,567", [(0, 1, "red")]) for stem in stems for end in "12"]
    page = opened(
        f"<meta charset=utf-8><link rel=icon href=data:,>{Exhibit('', '', draw_bars(rows, '')).to_svg()}"
    )
    texts = page.eval_on_selector_all(
        ".role-mark text", "all => all.map(t => [t.textContent, t.getBoundingClientRect().toJSON()])"
    )
    labels, values = texts[:8], texts[8:]
    assert [text[-1] for text, _ in labels] == [*"12"] * 4
    assert all(label["right"] < value["left"] for (_, label), (_, value) in zip(labels, values, strict=True))
    assert all(above["bottom"] < below["top"] for (_, above), (_, below) in pairwise(labels))


def test_python_the_command_line_the_json_and_the_reports_agree(opened, command, tmp_path):
    result, memo, short = screening(), tmp_path / "memo.html", tmp_path / "memo.md"
    summary = json.loads(command("--json", "--report", memo))
    for key in ("verdict", "candidates", "baseline", "lifetime"):
        assert summary[key] == result.to_dict()[key]
    page, terminal = opened(memo.read_text("utf-8")), command("--report", short)
    assert write_headline(result.to_dict()).finding in page.inner_text("#headline")
    gains = [f"{candidate['gain']:,.2f}" for candidate in summary["candidates"]]
    for text in (page.inner_text("main"), terminal, short.read_text("utf-8"), repr(result)):
        assert all(figure in text for figure in (result.verdict.text, f"{yearly(summary)} USD", *gains))
    assert f"{yearly(summary)} USD more a year" in page.inner_text("#headline .finding")


def test_the_appendix_lets_an_analyst_repeat_the_result(opened):
    appendix, method = opened(page_of(screening)).inner_text("#appendix"), screening().to_dict()["method"]
    wanted = ["(fee - 1) * amount", "ROC AUC", "Calibration", "Seed", f"netgain {netgain.__version__}"]
    assert all(
        text in appendix for text in (*wanted, method["fingerprint"], method["hardware"], method["split"])
    )


def test_the_page_holds_no_rows_and_does_not_grow_with_them():
    table = scored(30_000).with_columns(customer=pl.lit("Ada Lovelace"), marker=987_654.321)
    case = simple(**PRICED | {"assumptions": {"fee": 0.02, "goodwill": 2}, "workload": None})
    results = (netgain.evaluate(rows, case, scores="score", rules=0.1) for rows in (table[:1_000], table))
    small, large = (result.to_html() for result in results)
    assert len(large) < 1.2 * len(small) < 200_000
    assert not any(text in large for text in ("Lovelace", "987654", "987,654"))


def test_a_notebook_shows_the_memo_in_a_frame(opened):
    frame = opened(screening()._repr_html_()).frames[1]
    assert frame.inner_text("h1") == "Payment screening"
    assert frame.locator("svg").count() == len(CHARTS[screening].split())


def test_the_demo_writes_its_memo_and_says_where(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(netgain, "compare", lambda *_, **__: memos.review(), raising=False)
    assert "netgain-demo.html" in CliRunner().invoke(app, ["demo"], catch_exceptions=False).stdout
    assert (tmp_path / "netgain-demo.html").read_text("utf-8") == page_of(memos.review)
