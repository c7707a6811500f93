import pytest
from tables import payments, simple

import netgain
from netgain import InputError

TABLE = payments(600, offset=-2).drop("score")


@pytest.fixture(scope="module")
def policy():
    return netgain.fit(TABLE, simple(), "logistic")


def test_a_european_file_stays_european_so_that_it_reads_back_alike(policy, tmp_path):
    rows = "".join(f"1;0;{amount} €;0\n" for amount in ("22.201", "1.500", "950"))
    (tmp_path / "in.csv").write_text(f"x1;x2;amount;fraud\n{rows}", "utf-8")
    policy.decide_file(tmp_path / "in.csv", tmp_path / "out.csv", reading=netgain.Reading(decimal=","))
    first = (tmp_path / "out.csv").read_text("utf-8").splitlines()[1].split(";")
    assert (first[2], "," in first[-1], "." in first[-1]) == ("22.201 €", True, False)
    approved = netgain.evaluate(tmp_path / "out.csv", simple(), decisions="action").to_dict()["baseline"][
        "gain"
    ]
    assert approved == pytest.approx(0.02 * (22_201 + 1_500 + 950))


@pytest.mark.parametrize("x1", [TABLE["x1"] * 100 + 500, None], ids=["another unit", "blank"])
def test_a_feature_that_has_changed_its_meaning_is_named(policy, x1):
    with pytest.warns(UserWarning, match="'x1' is blank or outside its range"):
        policy.decide(TABLE.with_columns(x1=x1))


def test_a_policy_is_never_saved_over_a_table(policy, tmp_path):
    (tmp_path / "past.csv").write_text("kept")
    with pytest.raises(InputError, match="another kind of file"):
        policy.save(tmp_path / "past.csv")
    assert (tmp_path / "past.csv").read_text() == "kept"
