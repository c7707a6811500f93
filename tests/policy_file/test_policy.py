import io
import json
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from policies.make import ORDERS, PAYMENTS, table
from tables import payments, simple

import netgain
from netgain import Case, InputError
from netgain.learn.classification import models
from netgain.learn.regression import models as demand
from netgain.policy_file.archive import read_archive, write_archive
from netgain.policy_file.save_load import FORMAT
from netgain.policy_file.serialization import KINDS

FOLDER = Path(__file__).parents[1] / "policies"
KEPT = sorted(FOLDER.glob("format-*/*.policy"))
FEATURES = ["x", "z", "shop", "day", "amount"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("policy") / "p.policy"
    netgain.fit(payments().drop("score"), simple(), "logistic").save(path)
    return path


def rewritten(saved, path, change):
    """A policy whose contents were changed, with a checksum that matches them."""
    members = read_archive(saved)
    contents = json.loads(members["policy.json"])
    change(contents, members)
    write_archive(path, members | {"policy.json": json.dumps(contents).encode()})
    return path


@pytest.mark.parametrize(
    ("case", "model"),
    [*((PAYMENTS, model) for model in models.LEARNERS), *((ORDERS, model) for model in demand.LEARNERS)],
    ids=lambda value: value["outcome"] if isinstance(value, dict) else value,
)
def test_every_built_in_model_decides_the_same_once_loaded(case, model, tmp_path):
    policy = netgain.fit(table(300, seed=0).select(*FEATURES, case["outcome"]), Case(**case), model)
    replace(policy, _validation=None).save(tmp_path / "p")  # the promise would take five more fits
    new = table(300, seed=1)
    assert_frame_equal(netgain.load(tmp_path / "p").decide(new), policy.decide(new), check_exact=True)


@pytest.mark.parametrize("path", KEPT, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_policy_of_each_format_still_decides_as_it_did(path):
    then = json.loads((path.parent / "decided.json").read_text())[path.stem]
    policy = netgain.load(path)
    now = policy.decide(path.parent / "rows.csv")
    assert now["action"].to_list() == then["action"]
    assert now["expected_gain"].to_list() == pytest.approx(then["expected_gain"], rel=1e-5, abs=1e-5)
    assert repr(policy).startswith(policy.promise.text)


def test_the_kept_policies_cover_every_kind_of_part():
    texts = "".join(
        read_archive(path)["policy.json"].decode() for path in KEPT if path.parent.name == f"format-{FORMAT}"
    )
    assert [kind for kind in KINDS if f'"kind": "{kind}"' not in texts] == []


def test_a_new_process_decides_the_same_without_scikit_learn_or_pandas():
    """LightGBM imports scikit-learn wherever it finds it, so the models that don't use it go first."""
    script = """
import json, sys, pathlib
sys.modules.update(pandas=None, pyarrow=None)
import netgain
folder = pathlib.Path(sys.argv[1])
def decided(*names):
    return {n: netgain.load(folder / f"{n}.policy").decide(folder / "rows.csv")["action"].to_list() for n in names}
found = decided("scores", "logistic", "naive-bayes", "quantity-constant", "encoded")
assert "sklearn" not in sys.modules
sys.modules["sklearn"] = None
print(json.dumps(found | decided("auto", "tree", "xgboost", "quantity-auto", "later-amounts")))
"""
    folder = FOLDER / f"format-{FORMAT}"
    found = json.loads(
        subprocess.run([sys.executable, "-c", script, folder], check=True, stdout=subprocess.PIPE).stdout
    )
    then = json.loads((folder / "decided.json").read_text())
    assert found == {name: then[name]["action"] for name in found}
    assert len(found) == 10


def test_a_loaded_policy_keeps_its_summary_and_can_be_saved_again_or_sent_to_a_worker(saved, tmp_path):
    policy = netgain.load(saved)
    policy.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()
    assert pickle.loads(pickle.dumps(policy)).to_dict() == policy.to_dict()


def test_the_file_holds_no_training_row_and_no_rare_label(tmp_path):
    data = (
        payments(3_000)
        .drop("score")
        .with_columns(shop=pl.Series(["web", "store"] * 1_499 + ["Ada Lovelace", "web"]))
    )
    result = netgain.compare(data, simple(), "logistic", by="shop", repeats=1)
    result.policy().save(tmp_path / "p")
    members = read_archive(tmp_path / "p")
    assert b"lovelace" not in b"".join(members.values()).lower()
    *others, sketch = sorted(
        np.load(io.BytesIO(part)).size for name, part in members.items() if name.endswith("npy")
    )
    assert (max(others) < 50, sketch) == (
        True,
        3_000 // 8,
    )  # eight rows are summed in each of the sketch's counters
    probes = json.loads(members["policy.json"])["probes"]["columns"]
    assert len(probes["x1"]) == 64
    assert not {*probes["x1"]} & {*data["x1"]}


def test_a_policy_that_decides_its_probes_differently_is_refused(saved, tmp_path):
    def steeper(contents, members):
        name = contents["decider"]["fields"]["source"]["fields"]["model"]["fields"]["slopes"]["array"]
        np.save(content := io.BytesIO(), np.load(io.BytesIO(members[name])) * 1.01)
        members[name] = content.getvalue()

    with pytest.raises(InputError, match="no longer decides as it did"):
        netgain.load(rewritten(saved, tmp_path / "p", steeper))


def test_a_later_format_asks_for_an_upgrade(saved, tmp_path):
    with pytest.raises(InputError, match=r"format 99.*Upgrade netgain"):
        netgain.load(rewritten(saved, tmp_path / "p", lambda contents, _: contents.update(format=99)))


def test_only_listed_classes_and_plain_arrays_are_loaded(saved, tmp_path):
    def objects(_, members):
        np.save(content := io.BytesIO(), np.array([{}], object))
        members["parts/0.npy"] = content.getvalue()

    for change in (lambda contents, _: contents["decider"].update(kind="pathlib.Path"), objects):
        with pytest.raises(InputError, match="its parts don't fit together"):
            netgain.load(rewritten(saved, tmp_path / "p", change))


def test_your_own_estimator_decides_but_is_not_saved(tmp_path):
    from sklearn.linear_model import LogisticRegression

    policy = netgain.fit(payments().drop("score"), simple(), LogisticRegression())
    assert policy.decide({"x1": 4, "x2": 4, "amount": 10})["action"].item() == "block"
    with pytest.raises(InputError, match=r"evaluate .* --save"):
        policy.save(tmp_path / "p")
    assert not list(tmp_path.iterdir())


def test_a_payoff_that_has_no_value_in_some_made_up_rows_still_saves(tmp_path):
    data = payments().with_columns(limit=pl.col("amount") + 5)
    case = simple(gain={"approve": {"good": "log(limit - amount)", "fraud": "-amount"}, "block": 0})
    netgain.evaluate(data, case, scores="score").policy().save(tmp_path / "p")
    assert 10 < netgain.load(tmp_path / "p").probe_rows.height < 64


def test_probes_have_the_column_that_a_capacity_goes_by(tmp_path):
    case = simple(capacity={"block": {"count": 50, "per": "month"}})
    netgain.evaluate(payments().with_columns(month=pl.lit("May")), case, scores="score").policy().save(
        tmp_path / "p"
    )
    assert netgain.load(tmp_path / "p").probe_rows.height == 64


@pytest.mark.parametrize(("offset", "judged"), [(0, 20_000), (-7, 50_000)])
def test_a_promise_takes_more_folds_where_an_outcome_is_rare(offset, judged):
    policy = netgain.fit(payments(50_000, offset=offset).drop("score"), simple(), "naive-bayes")
    assert policy.promise.rows == judged


def test_the_promise_is_the_held_out_uplift_for_one_row(saved):
    policy = netgain.load(saved)
    (held_out,) = netgain.compare(payments().drop("score"), simple(), "logistic", repeats=1).to_dict()[
        "candidates"
    ]
    promise = policy.promise
    assert [promise.uplift_low, promise.uplift, promise.uplift_high] == pytest.approx(
        [held_out[key] / 2_000 for key in ("uplift_low", "uplift", "uplift_high")]
    )
    assert policy.to_dict()["verdict"]["text"] == promise.text
    assert "promises about" in promise.text


def test_no_gain_is_claimed_when_the_interval_includes_zero():
    policy = netgain.fit(payments(signal=0, offset=-4).drop("score"), simple(), "logistic")
    assert policy.promise.uplift_low <= 0
    assert "promises no gain" in policy.to_dict()["verdict"]["text"]


def test_a_time_budget_is_shared_among_all_fits(monkeypatch):
    budgets = []

    def learner(task):
        budgets.append(task.time_budget or 0)
        fit = models.LEARNERS["logistic"](task)
        return replace(fit, held_out=(np.arange(len(task.y)), fit.model.predict(task.x)))

    monkeypatch.setitem(models.LEARNERS, "auto", learner)
    steps = []
    policy = netgain.fit(
        payments().drop("score"), simple(), time_budget=10, progress=lambda *step: steps.append(step)
    )
    assert budgets == [5]
    assert policy.promise
    assert sum(budgets) == pytest.approx(10)
    assert (steps[0], steps[-1]) == ((0, 6), (6, 6))
