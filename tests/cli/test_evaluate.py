import json
import os
import subprocess
import sys

import pytest
from tables import payments
from typer.testing import CliRunner

import netgain
from netgain.cli import app, main

CASE = """
unit = "USD"
outcome = "fraud"
baseline = "approve"
[assumptions]
fee = 0.02
[gain]
approve = { 0 = "fee * amount", 1 = "(fee - 1) * amount" }
block = 0
[columns]
ignore = ["score"]
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    payments(1_000).write_csv(tmp_path / "data.csv")
    (tmp_path / "case.toml").write_text(CASE)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(folder, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["netgain", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(arguments, stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def run_apart(folder):
    """In a process of its own, which is slower."""

    def run(*arguments, **environment):
        command = [sys.executable, "-P", "-m", "netgain", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment)

    return run


def test_the_terminal_leads_with_the_verdict_and_json_has_the_same_figures(run, tmp_path):
    arguments = [
        "evaluate",
        "data.csv",
        "case.toml",
        "--score",
        "score",
        "--rule",
        "0.1",
        "--set",
        "fee=0.03",
    ]
    case = netgain.Case.from_toml(tmp_path / "case.toml").set(fee=0.03)
    result = netgain.evaluate(payments(1_000), case, scores="score", rules=0.1)
    shown, summary = run(*arguments).stdout, json.loads(run(*arguments, "--json").stdout)
    assert shown.splitlines()[0] == result.verdict.text == summary["verdict"]["text"]
    assert f"{summary['candidates'][0]['gain']:,.2f}" in shown
    assert summary["candidates"] == result.to_dict()["candidates"]
    assert (shown, run(*arguments, "--details").stdout) == tuple(
        f"{result.to_text(details=d)}\n" for d in (False, True)
    )


def test_compare_takes_a_users_module_and_keeps_progress_off_stdout(run_apart, tmp_path):
    (tmp_path / "mine.py").write_text("from sklearn.naive_bayes import GaussianNB\nmodel = GaussianNB()\n")
    done = run_apart(
        "compare", "data.csv", "case.toml", "--model", "mine:model", "--folds", 2, "--repeats", 2, "--json"
    )
    assert [candidate["name"] for candidate in json.loads(done.stdout)["candidates"]] == ["mine:model"]
    assert "4/4" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate", "data.csv", "case.toml", "--score", "scor"], "Did you mean 'score'"),
        (["evaluate", "nowhere.csv", "case.toml", "--score", "score"], "nowhere.csv"),
        (["evaluate", "case.toml", "data.csv", "--score", "score"], "is a table, not a case file"),
        (["evaluate", "data.csv", "case.toml", "--score", "score", "--set", "fee"], "--set fee=0.03"),
        (["evaluate", "data.csv", "case.toml", "--score", "score", "--ledger", "data.csv"], "over the input"),
        (["compare", "data.csv", "case.toml", "--model", "\x1b[2J", "--report", "memo.html"], "no model"),
    ],
)
def test_bad_input_exits_2_with_one_line_and_no_file(run, tmp_path, arguments, message):
    done = run(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert "\x1b" not in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["case.toml", "data.csv"]


def test_users_text_stays_text_in_any_terminal(run_apart, tmp_path):
    payments(300).rename({"score": "[red]\x1b[2J分"}).write_parquet(tmp_path / "odd.parquet")
    shown = run_apart(
        "evaluate", "odd.parquet", "case.toml", "--score", "[red]\x1b[2J分", PYTHONIOENCODING="ascii"
    ).stdout
    assert "[red]\\x1b[2J" in shown
    assert "\x1b" not in shown


def test_costs_prints_the_published_ratios(run, shared):
    columns = [
        "--name",
        "model",
        "--effect",
        "average_precision",
        "--upfront",
        "fit_ms",
        "--per-run",
        "score_ms",
    ]
    shown = run("costs", shared / "data/porto_seguro_model_costs.csv", *columns).stdout
    assert all(figure in shown for figure in ("907.06", "6,789.58", "40.6", "run 34", "run 36", "never"))


@pytest.mark.parametrize(("name", "credit"), [("marketing", "Moro"), ("perishables", "YAZ")])
def test_the_demo_finds_a_gain_and_credits_its_data(run, name, credit):
    shown = run("demo", name).stdout
    assert shown.startswith("Adopt ")
    assert credit in shown
    assert len(shown.splitlines()) <= 25


def test_importing_netgain_and_its_command_line_loads_nothing_heavy():
    code = "import sys, netgain.cli; print(*sys.modules)"
    loaded = set(
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.split()
    )
    assert not loaded & {"numpy", "polars", "pydantic", "scipy", "sklearn", "lightgbm", "altair", "pandas"}


@pytest.mark.parametrize("command", ["evaluate", "compare"])
def test_a_ledger_too_long_for_a_workbook_is_refused_before_the_work(folder, monkeypatch, command):
    monkeypatch.setattr("netgain.files.writers.EXCEL_ROWS", 900)
    monkeypatch.setattr(netgain, command, lambda *_, **__: pytest.fail("The work was started."))
    found = CliRunner().invoke(
        app, [command, "data.csv", "case.toml", "--score", "score", "--ledger", "l.xlsx"]
    )
    assert "900 rows" in str(found.exception)
