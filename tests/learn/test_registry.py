import json
import subprocess
import sys

import pytest
from tables import payments, simple

import netgain
from netgain.errors import InputError
from netgain.inputs.binding import bind
from netgain.learn.passthrough import UserTable
from netgain.learn.registry import resolve_models

OWN_MODULE = """
from sklearn.linear_model import LogisticRegression
from sibling import STRENGTH

class Own(LogisticRegression):
    def fit(self, X, y):
        import late_sibling
        return super().fit(X, y)

def make():
    return Own(C=STRENGTH)
"""
# -P keeps the current folder off the import path, as it is for a console script.
COMPARE = """
import json, sys, joblib, netgain
from tables import payments, simple
before = list(sys.path)
with joblib.parallel_config(n_jobs={workers}):
    result = netgain.compare(payments(600), simple(), "own:make", folds=2, repeats=1)
print(json.dumps([result.to_dict()["candidates"][0]["name"], before, sys.path]))
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_a_model_in_the_current_folder_trains_and_leaves_the_import_path_alone(tmp_path, workers):
    (tmp_path / "own.py").write_text(OWN_MODULE)
    (tmp_path / "sibling.py").write_text("STRENGTH = 0.5")
    (tmp_path / "late_sibling.py").write_text("")
    script = f"import sys; sys.path[:] = {[path for path in sys.path if path]!r}" + COMPARE.format(
        workers=workers
    )
    printed = subprocess.check_output([sys.executable, "-P", "-c", script], cwd=tmp_path)
    name, before, after = json.loads(printed)
    assert name == "own:make"
    assert after == before


def test_a_failed_import_leaves_the_import_path_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = list(sys.path)
    with pytest.raises(InputError, match="Can't load the model"):
        netgain.compare(payments(600), simple(), "nowhere:make")
    assert sys.path == before


def test_traits_follow_the_built_in_model_and_not_the_name_that_it_is_given():
    models = {"money-maker": "logistic", "plain": "Money_Linear", "best": "auto"}
    table = payments(10)
    specs = resolve_models(models, UserTable([], table, table, [], bind(table, simple()), 1), tune=True)
    assert [spec.trains_on_money for spec in specs] == [False, True, False]
    assert [spec.suits_payoff for spec in specs] == [False, True, True]
    assert [spec.search is not None for spec in specs] == [True, True, False]


@pytest.mark.parametrize("name", ["money-linear", "money-lightgbm", "money-xgboost"])
def test_training_on_money_needs_a_payoff(name):
    with pytest.raises(InputError, match=r"needs a case with \[gain\]"):
        netgain.compare(payments(600), netgain.Case(outcome=simple().outcome, effect="roc_auc"), name)
