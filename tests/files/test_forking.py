import subprocess
import sys

import pytest
from tables import payments, simple

import netgain

WORKER = """
import multiprocessing, sys
import lightgbm, numpy as np, polars, xgboost, netgain
from netgain.files import forking

forking.PATIENCE = {patience}
{before}

def work():
    try:
        policies = map(netgain.load, ["lightgbm.policy", "xgboost.policy"])
        inputs = ["rows.csv", dict(x1=0, x2=0, amount=5)]
        print([len(policy.decide(rows)) for policy in policies for rows in inputs])
    except netgain.InputError as error:
        print(error)

worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
worker.start()
worker.join(25)
sys.exit(worker.exitcode != 0)
"""
BOOSTS = "lightgbm.train({'verbosity': -1}, lightgbm.Dataset(np.eye(300), np.arange(300)), 2)"
BOOSTS += "; xgboost.train({}, xgboost.DMatrix(np.eye(300), np.arange(300)), 2)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("fork"), payments(2_000, offset=-2).drop("score")
    for model in ("lightgbm", "xgboost"):
        netgain.fit(table, simple(), model).save(folder / f"{model}.policy")
    table.write_csv(folder / "rows.csv")
    return folder


@pytest.mark.parametrize(
    ("before", "patience", "said"),
    [
        ("", 20, "[2000, 1, 2000, 1]"),
        (BOOSTS, 20, "[2000, 1, 2000, 1]"),
        ("netgain.load('lightgbm.policy').decide('rows.csv')", 0.3, "was forked after Polars"),
        ("polars.read_csv('rows.csv').sort('amount')", 0.3, "was forked after Polars"),
    ],
    ids=["only imports", "OpenMP", "a policy", "the user's own Polars"],
)
def test_a_forked_worker_decides_or_is_told_why_not(folder, before, patience, said, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    script = WORKER.format(before=before, patience=patience)
    assert said in subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True)
