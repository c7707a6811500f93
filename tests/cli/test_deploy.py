import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from tables import payments

import netgain
from netgain.cli import main

CASE = """
unit = "USD"
outcome = "fraud"
baseline = "approve"
assumptions.fee = 0.02
gain = { approve.0 = "fee * amount", approve.1 = "(fee - 1) * amount", block = 0 }
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices and limits")
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    payments().write_csv(folder / "data.csv")
    (folder / "case.toml").write_text(CASE)
    netgain.evaluate(folder / "data.csv", folder / "case.toml", scores="score").policy().save(
        folder / "p.policy"
    )
    return folder


@pytest.fixture
def run(inputs, tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds a table, its case and a policy. Gives status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)

    def run(command):
        monkeypatch.setattr(sys, "argv", ["netgain", *command.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capsys.readouterr()

    return run


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_fit_leads_with_the_promise_and_agrees_with_python(run, tmp_path):
    status, out, err = run(
        "fit data.csv case.toml --save new.policy --model logistic --set fee=0.03 --report r.html"
    )
    promise = netgain.fit("data.csv", netgain.Case.from_toml("case.toml").set(fee=0.03), "logistic").promise
    assert (status, out.splitlines()[0]) == (0, promise.text)
    assert "Training" in err
    assert netgain.load("new.policy").promise.uplift == promise.uplift
    assert "logistic" in (tmp_path / "r.html").read_text()


def test_fit_gives_the_usual_json(run):
    summary = json.loads(run("fit data.csv case.toml --save new.policy --model logistic --json")[1])
    assert summary["verdict"]["decision"] == "adopt"
    assert summary["candidates"][0]["uplift"] == pytest.approx(summary["promise"]["uplift"] * summary["rows"])


@pytest.mark.parametrize("command", ["fit", "compare"])
def test_your_own_model_is_refused_before_it_is_trained(run, command):
    status, _, err = run(f"{command} data.csv case.toml --save new.policy --model sklearn.svm:SVC")
    assert (status, len(err.splitlines())) == (2, 1)
    assert "netgain evaluate" in err


@pytest.mark.parametrize("twice", ["--model logistic --model tree", "--rule auto --rule 0.5"])
def test_fit_refuses_a_second_model_or_rule(run, twice):
    status, _, err = run(f"fit data.csv case.toml --save new.policy {twice}")
    assert (status, "one model and one rule" in err) == (2, True)


def test_saving_what_the_verdict_is_against_says_so(run):
    payments(signal=0, offset=-4).write_csv("noise.csv")
    assert (
        "not shown to be worth using" in run("evaluate noise.csv case.toml --score score --save k.policy")[1]
    )
    assert (
        "not shown to be worth using"
        not in run("evaluate data.csv case.toml --score score --save k.policy")[1]
    )


def test_decide_writes_what_python_returns(run):
    status, out, _ = run("decide data.csv p.policy --out out.csv --set fee=0.1")
    wanted = netgain.load("p.policy").set(fee=0.1).decide(payments())
    assert pl.read_csv("out.csv").equals(wanted)
    assert status == 0
    assert f"block {(wanted['action'] == 'block').sum()}" in out
    assert "promise doesn't apply" in out
    assert json.loads(run("decide data.csv p.policy --out out.csv --json")[1])["rows"] == 2_000


@pytest.mark.parametrize(
    "harm", [lambda b: b[: len(b) // 2], lambda b: b[:300] + bytes([b[300] ^ 1]) + b[301:]]
)
def test_a_damaged_policy_gives_one_line_and_changes_nothing(run, tmp_path, harm):
    (tmp_path / "out.csv").write_text("earlier")
    (tmp_path / "p.policy").write_bytes(harm((tmp_path / "p.policy").read_bytes()))
    before = files(tmp_path)
    status, out, err = run("decide data.csv p.policy --out out.csv")
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert "cut short or altered" in err
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    "command", ["decide data.csv p.policy --out data.csv", "fit data.csv case.toml --save case.toml"]
)
def test_no_input_is_written_over(run, tmp_path, command):
    before = files(tmp_path)
    assert "over the input" in run(command)[2]
    assert files(tmp_path) == before


@on_posix
@pytest.mark.parametrize(
    "command",
    [
        "decide data.csv p.policy --out out.csv",
        "decide data.csv p.policy --out out.parquet",
        "evaluate data.csv case.toml --score score --save p.policy",
    ],
)
@pytest.mark.usefixtures("run")
def test_a_full_disk_gives_one_line_and_changes_nothing(tmp_path, command):
    (tmp_path / command.split()[-1]).touch()
    before = files(tmp_path)
    script = "import resource, netgain.cli; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)); netgain.cli.main()"
    done = subprocess.run(
        [sys.executable, "-B", "-c", script, *command.split()], capture_output=True, text=True
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "Nothing was changed" in done.stderr
    assert files(tmp_path) == before


@on_posix
@pytest.mark.usefixtures("run")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_or_a_scheduler_s_stop_gives_one_line_and_changes_nothing(tmp_path, stop):
    payments(300_000).write_parquet("large.parquet")
    (tmp_path / "out.xlsx").write_text("earlier")  # the slowest format to write, so it can't finish first
    before = files(tmp_path)
    # A test runner in the background hands down an interrupt that is ignored.
    script = "import signal, netgain.cli; signal.signal(signal.SIGINT, signal.default_int_handler); netgain.cli.main()"
    command = [sys.executable, "-c", script, "decide", "large.parquet", "p.policy", "--out", "out.xlsx"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(tmp_path.glob("*.part")):
            time.sleep(0.01)
        time.sleep(0.5)
        process.send_signal(stop)
        assert process.communicate()[1] == "netgain: Interrupted. No file was left half written.\n"
    assert process.returncode == 128 + stop
    assert files(tmp_path) == before


@on_linux
@pytest.mark.parametrize("options", ["", "--json"])
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.usefixtures("run")
def test_a_full_disk_on_stdout_gives_one_line(options, unbuffered, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    command = f"-m netgain evaluate data.csv case.toml --score score {options}"
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, *command.split()], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "No space left" in done.stderr


@on_linux
@pytest.mark.usefixtures("run")
def test_the_memo_is_written_under_a_limit_on_address_space(tmp_path):
    script = "import resource, netgain.cli; resource.setrlimit(resource.RLIMIT_AS, (8 << 30,) * 2); netgain.cli.main()"
    command = "evaluate data.csv case.toml --score score --report memo.html"
    subprocess.run([sys.executable, "-c", script, *command.split()], capture_output=True, check=True)
    memo = (tmp_path / "memo.html").read_text("utf-8")
    assert "Appendix for the analyst" in memo
    assert "limit on address space" in memo


def test_decide_explains_as_python_does(run):
    assert run("decide data.csv p.policy --out out.csv --explain")[0] == 0
    assert pl.read_csv("out.csv").equals(netgain.load("p.policy").decide(payments(), explain=True))


def test_monitor_fails_only_on_an_alarm_and_only_if_asked(run, tmp_path):
    sound = payments(12_000, seed=1).with_columns(week=pl.int_range(pl.len()) // 3_000)
    sound.write_parquet("sound.parquet")
    sound.with_columns(pl.col("score").shuffle(0)).write_parquet("stale.parquet")
    run("decide stale.parquet p.policy --out decided.csv")
    assert run("monitor sound.parquet p.policy --by week --fail-on-alarm")[0] == 0
    status, out, _ = run("monitor decided.csv p.policy --by week --report r.html")
    assert (status, out.split(":")[0]) == (0, "Retrain")
    assert "got worse" in (tmp_path / "r.html").read_text()
    status, out, _ = run("monitor decided.csv p.policy --by week --fail-on-alarm --json")
    assert (status, json.loads(out)) == (1, netgain.monitor("decided.csv", "p.policy", by="week").to_dict())
