"""`compare` on a real Dask cluster: two worker processes on loopback."""

import joblib
import polars as pl
import pytest
from distributed import Client, LocalCluster
from engines.alike import agree
from sklearn.tree import DecisionTreeClassifier
from tables import payments, simple

import netgain
from netgain import InputError

TABLE = payments(1_500).drop("score")
TIMED = {"seconds", "timing", "costs", "hardware", "versions"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path_factory.mktemp("dask")),
    )
    with cluster, Client(cluster) as connected:
        yield connected


def test_a_cluster_gives_the_figures_of_a_plain_run_and_both_workers_take_part(client):
    asked = {
        "models": {
            "logistic": "logistic",
            "lightgbm": "lightgbm",
            "mine": DecisionTreeClassifier(max_depth=3),
        },
        "folds": 4,
    }
    with joblib.parallel_config(backend="dask"):
        found = netgain.compare(TABLE, simple(), **asked).to_dict()
    wanted = netgain.compare(TABLE, simple(), **asked).to_dict()
    for key in ("baseline", "candidates", "differences", "action_table"):
        agree(found[key], wanted[key], skip=TIMED)
    assert all(candidate["fit_seconds"] > 0 for candidate in found["candidates"])
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_the_table_is_sent_once(client, monkeypatch):
    sent, pickled = [], pl.DataFrame.__getstate__
    monkeypatch.setattr(pl.DataFrame, "__getstate__", lambda self: sent.append(self.height) or pickled(self))
    with joblib.parallel_config(backend="dask"):
        netgain.compare(TABLE, simple(), models=["logistic"], folds=6)
    assert sent == [TABLE.height]


def test_a_model_that_fails_on_a_worker_is_named(client):
    with joblib.parallel_config(backend="dask"), pytest.raises(InputError, match="mine"):
        netgain.compare(TABLE, simple(), models={"mine": DecisionTreeClassifier(max_depth=-1)}, folds=2)
