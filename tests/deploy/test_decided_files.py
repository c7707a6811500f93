import openpyxl
import polars as pl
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
    with pytest.warns(UserWarning, match="'x1' is blank or unlike what training saw"):
        policy.decide(TABLE.with_columns(x1=x1))


def test_a_policy_is_never_saved_over_a_table(policy, tmp_path):
    (tmp_path / "past.csv").write_text("kept")
    with pytest.raises(InputError, match="another kind of file"):
        policy.save(tmp_path / "past.csv")
    assert (tmp_path / "past.csv").read_text() == "kept"


@pytest.mark.parametrize("in_memory", [True, False])
def test_a_category_whose_codes_are_all_new_is_named_by_decide_and_monitor(in_memory):
    past = TABLE.with_columns(job=pl.Series(["fixed", "freelance"] * 300))
    policy, recoded = netgain.fit(past, simple(), "logistic"), past.with_columns(pl.col("job").str.head(2))
    with pytest.warns(UserWarning, match="'job' is blank or unlike"):
        policy.decide(recoded)
    weeks = pl.concat([past.with_columns(week=1), recoded.with_columns(week=2)])
    found = netgain.monitor(weeks, policy, by="week", in_memory=in_memory)
    assert found.verdict.startswith("Watch: in nearly every row, 'job'")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_a_csv_goes_back_in_its_own_encoding_so_that_names_survive_a_wrong_guess(policy, tmp_path, encoding):
    lines = ["name;x1;x2;amount", "Muñoz;1;0;5", "Hélène;1;0;6", "Søren;1;0;7"]
    (tmp_path / "in.csv").write_text("\n".join(lines), encoding)
    policy.decide_file(tmp_path / "in.csv", tmp_path / "out.csv")
    assert [
        line.rsplit(";", 2)[0] for line in (tmp_path / "out.csv").read_text(encoding).splitlines()
    ] == lines
    assert (tmp_path / "out.csv").read_bytes()[:3] == (tmp_path / "in.csv").read_bytes()[:3]


def test_amounts_are_numbers_in_a_workbook_and_keep_their_currency(policy, tmp_path):
    (tmp_path / "in.csv").write_text("x1;x2;amount;skill\n1;0;1.100,50 €;PHP5\n", "utf-8")
    policy.decide_file(tmp_path / "in.csv", tmp_path / "out.xlsx")
    amount, skill = openpyxl.load_workbook(tmp_path / "out.xlsx").active["C2:D2"][0]
    assert (amount.value, amount.number_format, skill.value) == (1100.5, '#,##0.00 "EUR"', "PHP5")


def test_whole_orders_are_written_without_decimals(tmp_path):
    case = netgain.Case(outcome="sold", quantity={"name": "q", "step": 1, "gain": "3 * min(q, sold) - q"})
    netgain.fit({"sold": [4] * 40}, case, "constant").decide_file({"day": [1, 2]}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "1,4,8.0"


def test_a_table_in_the_place_of_the_policy_is_told_so(tmp_path):
    with pytest.raises(InputError, match="Give the table first"):
        netgain.load(tmp_path / "new.csv")


@pytest.mark.parametrize("trained_on", ["dates", "numbers"])
def test_dates_and_serial_numbers_are_not_taken_for_each_other(trained_on, tmp_path):
    days = pl.int_range(pl.len()) // 4
    table = payments(400).drop("score")
    forms = {
        "dates": table.with_columns(opened=(days + 20_000).cast(pl.Date)),
        "numbers": table.with_columns(opened=days + 45_569),
    }
    policy = netgain.fit(forms.pop(trained_on), simple(), "logistic")
    (other,) = forms.values()
    other.write_csv(tmp_path / "new.csv")
    for data in (other, other[0], tmp_path / "new.csv"):
        with pytest.raises(netgain.InputError, match=f"'opened' held {trained_on} in training"):
            policy.decide(data)


def test_codes_that_look_like_numbers_stay_the_codes_of_training(tmp_path):
    codes = [
        ("310.20", "V12")[n % 2] if bad else ("310.2", "E77")[n % 2] for n, bad in enumerate(TABLE["fraud"])
    ]
    table = TABLE.with_columns(code=pl.Series(codes))
    policy = netgain.fit(table, simple(columns={"trusted": ["code"]}), "logistic")
    new = table.filter(pl.col("code").str.starts_with("310"))
    new.write_csv(tmp_path / "new.csv")
    wanted = ["block" if code == "310.20" else "approve" for code in new["code"]]
    assert policy.decide(tmp_path / "new.csv")["action"].to_list() == wanted
    assert next(policy.decide_batches(tmp_path / "new.csv"))["action"].to_list() == wanted
