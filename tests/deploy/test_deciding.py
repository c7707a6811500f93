from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from tables import payments, simple

import netgain
from netgain import InputError
from netgain.decide.rules import Cutoff
from netgain.files import frames

FEE = {
    "assumptions": {"fee": 0.02},
    "gain": {"approve": {"good": "fee * amount", "fraud": "(fee - 1) * amount"}, "block": 0},
}
# Approving 100 earns 2 - 100 p, so it is right below a chance of 0.02.
ROWS = {"id": ["007", "008", "009"], "amount": [100, 100, 50], "score": [0.01, 0.03, 0.0]}
ACTIONS, GAINS = ["approve", "block", "approve"], [1, 0, 1]


def of_scores(rule="expected-gain", data=None, **changes):
    data = payments() if data is None else data
    return netgain.evaluate(data, simple(**FEE | changes), scores="score", rules=rule).policy()


@pytest.fixture(scope="module")
def policy():
    return of_scores()


@pytest.fixture(scope="module")
def trained():
    data = payments().drop("score").with_columns(shop=pl.Series(["web", "store"] * 1_000))
    return netgain.fit(data, simple(), "logistic")


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(frames, "BATCH_CELLS", 1)  # which makes them 1,000 rows


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (pl.DataFrame, pl.DataFrame),
        (pl.LazyFrame, pl.DataFrame),
        (dict, pl.DataFrame),
        (lambda rows: pl.DataFrame(rows).to_dicts(), pl.DataFrame),
        (pd.DataFrame, pd.DataFrame),
        (pa.table, pa.Table),
        (pa.record_batch, pa.RecordBatch),
        (lambda rows: pa.table(rows).to_reader(), pl.DataFrame),
    ],
)
def test_rows_come_back_in_the_callers_kind_of_frame(policy, make, kind):
    decided = policy.decide(make(ROWS))
    assert type(decided) is kind
    assert pl.DataFrame(decided).to_dict(as_series=False) == ROWS | {
        "action": ACTIONS,
        "expected_gain": pytest.approx(GAINS),
    }


def test_a_pandas_frame_keeps_its_index_and_is_left_alone(policy):
    frame = pd.DataFrame(ROWS, index=[7, 7, 2])
    decided = policy.decide(frame)
    assert (decided.index.tolist(), decided["action"].tolist()) == ([7, 7, 2], ACTIONS)
    assert frame.columns.tolist() == list(ROWS)
    assert policy.decide(frame.iloc[[1]])["action"].to_dict() == {7: "block"}


def test_a_files_cells_are_kept_as_written(policy, tmp_path):
    (path := tmp_path / "in.csv").write_text("id;Amount;score\n007;1.000,00;0,01\n")
    assert policy.decide(path).row(0) == ("007", "1.000,00", "0,01", "approve", pytest.approx(10))


def test_plain_decimals_in_a_file_stay_text_too(policy, tmp_path):
    (path := tmp_path / "in.csv").write_text("amount,score\n100.50,0.010\n")
    assert policy.decide(path).row(0)[:3] == ("100.50", "0.010", "approve")


def test_too_many_rows_for_a_workbook_are_refused_before_any_is_decided(policy, tmp_path, monkeypatch):
    monkeypatch.setattr("netgain.files.writers.EXCEL_ROWS", 4)
    assert policy.decide_file(ROWS, tmp_path / "fits.xlsx")["rows"] == 3
    (path := tmp_path / "in.csv").write_text("amount,score\n" + "oops,0.1\n" * 4)
    with pytest.raises(InputError, match="at most 4 rows"):
        policy.decide_file(path, tmp_path / "out.xlsx")


def test_a_text_files_plain_numbers_are_numbers_in_a_workbook(policy, tmp_path):
    cells = {"007": "007", "-12": -12, "1.250": "1.250", "+4712": "+4712", "5%": 0.05, "1" * 16: "1" * 16}
    rows = "".join(f"{cell};1.000,50;0,01\n" for cell in cells)
    (path := tmp_path / "in.csv").write_text(f"2024;Amount;score\n{rows}")
    policy.decide_file(path, tmp_path / "out.xlsx")
    written = [row[:3] for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active.values]
    assert written == [("2024", "Amount", "score"), *((cell, 1000.5, 0.01) for cell in cells.values())]


@pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame, pa.table])
def test_earlier_decisions_are_kept_under_another_name(policy, make):
    decided = pl.DataFrame(policy.decide(policy.decide(make(ROWS | {"action": ["a", "b", "c"]}))))
    assert decided.columns[3:] == [
        "previous_action",
        "previous_previous_action",
        "previous_expected_gain",
        "action",
        "expected_gain",
    ]
    assert decided["previous_action"].to_list() == ["a", "b", "c"]


def test_no_rows_give_no_decisions(trained, tmp_path):
    empty = pl.DataFrame(schema={"x1": float, "x2": float, "amount": float, "shop": str})
    assert trained.decide(empty).schema == {**empty.schema, "action": pl.String, "expected_gain": pl.Float64}
    assert trained.decide(empty.to_pandas()).shape == (0, 6)
    empty.write_csv(tmp_path / "in.csv")
    assert (
        of_scores(capacity={"block": {"count": 1}}).decide_file(
            pl.DataFrame(ROWS).clear(), tmp_path / "o.csv"
        )["rows"]
        == 0
    )
    trained.decide_file(tmp_path / "in.csv", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "x1,x2,amount,shop,action,expected_gain\n"


def test_order_case_and_extra_columns_make_no_difference(trained):
    row = {"x1": 0.3, "x2": -1.0, "amount": 20, "shop": "web"}
    other = {"note": [1, 2], "Shop": " WEB", "amount": "20", "X2": -1, "x1": 0.3, "fraud": "?"}
    assert trained.decide([other])["expected_gain"].item() == trained.decide(row)["expected_gain"].item()


def test_unseen_categories_and_blank_features_are_decided(trained):
    rows = [{"x1": x1, "x2": None, "amount": 20, "shop": shop} for x1 in (-3, 3) for shop in ("moon", None)]
    assert trained.decide(rows)["action"].to_list() == ["approve", "approve", "block", "block"]


def test_an_unreadable_feature_is_blank_but_not_in_silence(trained):
    with pytest.warns(UserWarning, match="'x2' has 'broken' in 1 row"):
        decided = trained.decide({"x1": 3, "x2": "broken", "amount": 20, "shop": "web"})
    assert decided["action"].item() == "block"


def test_a_missing_column_and_a_blank_amount_are_named(trained):
    with pytest.raises(InputError, match="no column 'x2'"):
        trained.decide({"x1": 1, "amount": 20, "shop": "web"})
    with pytest.raises(InputError, match="'amount' is blank"):
        trained.decide({"x1": 1, "x2": 1, "amount": None, "shop": "web"})


def test_todays_action_breaks_ties_and_may_be_blank():
    policy = of_scores(data=payments().with_columns(today=pl.lit("approve")), baseline={"column": "today"})
    rows = {"amount": [0, 0, 0], "score": [0.5] * 3, "today": ["block", "approve", None]}
    assert policy.decide(rows)["action"].to_list() == ["block", "approve", "approve"]


def test_a_lone_row_goes_by_the_stored_price_and_a_batch_by_the_limit():
    policy, new = of_scores(capacity={"block": {"share": 0.01}}), payments(3_000, seed=1)
    together, by_price = policy.decide(new)["action"], policy.decide(new, one_at_a_time=True)["action"]
    assert (together == "block").sum() == 30
    assert 10 < (by_price == "block").sum() < 60
    some = [*(by_price == "block").arg_true()[:5], *range(20)]
    assert [policy.decide(new[n])["action"].item() for n in some] == by_price.gather(some).to_list()
    assert policy.decide(new[some[0]], one_at_a_time=False)["action"].item() == "approve"
    assert next(policy.decide_batches(new[some[0]]))["action"].item() == "block"


@pytest.mark.parametrize("rule", ["expected-gain", 0.05])
@pytest.mark.parametrize(
    "limit",
    [
        None,
        {"count": 40},
        {"count": 0},
        {"share": 0.02, "per": "shop"},
        {"count": 3, "per": "week"},
        [{"budget": 900, "cost": "amount"}, {"count": 5, "per": "shop"}],
    ],
)
@pytest.mark.usefixtures("small_batches")
def test_a_capacity_binds_on_the_whole_table_and_not_on_each_batch(limit, rule):
    def dated(rows):  # each batch meets other shops and weeks, and in another order
        return rows.with_columns(
            shop=pl.Series([["c", "B", "b ", "a", "C"][n * 5 // len(rows)] for n in range(len(rows))]),
            day=pl.Series([date(2025, 1, 1) + timedelta(n // 60) for n in range(len(rows))]),
            w=1 + pl.int_range(pl.len()) % 2,
        )

    columns = {"time": "day", "weight": "w"}
    policy = of_scores(rule, dated(payments()), columns=columns, capacity={"block": limit} if limit else {})
    new = dated(payments(3_500, seed=1))
    batches = list(policy.decide_batches(new))
    assert len(batches) == 4
    assert_frame_equal(pl.concat(batches), policy.decide(new))


@pytest.mark.parametrize(
    ("capacity", "is_exact"),
    [
        ({"block": {"share": 0.02, "per": "shop"}}, True),
        ({"block": {"count": 40}, "review": {"count": 10, "per": "shop"}}, True),
        ({"block": {"budget": 5_000, "cost": "amount"}}, False),
    ],
)
@pytest.mark.usefixtures("small_batches")
def test_sharing_a_capacity_in_rounds_loses_next_to_nothing(capacity, is_exact, monkeypatch):
    monkeypatch.setattr("netgain.deploy.batches.ROUND", 100)
    gain = FEE["gain"] | {"review": {"good": "fee * amount - 1", "fraud": "-0.2 * amount"}}
    data = payments(5_000).with_columns(shop=pl.int_range(pl.len()) // 700)
    policy = of_scores(data=data, gain=gain, capacity=capacity)
    streamed, whole = pl.concat(policy.decide_batches(data)), policy.decide(data)
    assert streamed["expected_gain"].sum() == pytest.approx(
        whole["expected_gain"].sum(), rel=1e-9 if is_exact else 1e-3
    )
    assert is_exact or streamed.filter(action="block")["amount"].sum() <= 5_000


def test_a_capacity_that_no_row_wants_changes_nothing():
    rows = pl.DataFrame(ROWS).filter(pl.col("score") < 0.02)
    assert (
        next(of_scores(capacity={"block": {"count": 1}}).decide_batches(rows))["action"].to_list()
        == ["approve"] * 2
    )


@pytest.mark.parametrize("column", ["amount", "score", "shop"])
@pytest.mark.usefixtures("small_batches")
def test_a_fault_late_in_a_file_names_its_row_and_leaves_the_old_output(column, tmp_path):
    data = payments(3_000).with_columns(shop=pl.lit("web"))
    policy = of_scores(data=data, capacity={"block": {"count": 5, "per": "shop"}})
    (out := tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(InputError, match=f"'{column}' is blank.*row 2501"):
        policy.decide_file(data.with_columns(data[column].clone().scatter(2_500, None)), out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_file_gets_its_totals(policy, tmp_path):
    totals = policy.decide_file(ROWS, tmp_path / "out.parquet")
    assert (totals["rows"], totals["actions"]) == (3, {"approve": 2, "block": 1})
    assert totals["expected_gain"] == pytest.approx(2)
    assert pl.read_parquet(tmp_path / "out.parquet")["action"].to_list() == ACTIONS


def test_another_assumption_moves_the_decisions_and_ends_the_promise(policy, tmp_path):
    policy.set(fee=0.05).save(tmp_path / "p")
    changed = netgain.load(tmp_path / "p")
    assert changed.decide(ROWS)["expected_gain"].to_list() == pytest.approx([4, 2, 2.5])
    assert changed.promise is None
    assert "changed assumptions" in repr(changed)
    assert policy.set(fee=0.02).promise == policy.promise
    with pytest.raises(InputError, match="Did you mean 'fee'"):
        policy.set(fees=1)


def test_a_fixed_cut_off_stays_and_one_that_auto_chose_gives_way():
    assert of_scores(0.02).set(fee=0.5).decide(ROWS)["action"].to_list() == ACTIONS
    auto = of_scores("auto")
    chose_cutoff = replace(auto, fitted=replace(auto.fitted, own_rule=Cutoff(0.02, 1, 0, is_tuned=True)))
    assert chose_cutoff.decide(ROWS)["action"].to_list() == ACTIONS
    assert chose_cutoff.set(fee=0.5).decide(ROWS)["action"].to_list() == ["approve"] * 3


def test_what_was_learned_from_the_old_assumptions_is_refused():
    with pytest.raises(InputError, match=r"cut-off was tuned on money.*--set"):
        of_scores("best-cutoff").set(fee=0.03)
    with pytest.raises(InputError, match="model was trained on money"):
        netgain.fit(payments().drop("score"), simple(**FEE), {"mine": "money-linear"}).set(fee=0.03)
    limited = of_scores(capacity={"block": {"count": 1}}).set(fee=0.001)
    assert np.sum(limited.decide(ROWS)["action"].to_numpy() == "block") == 1
    with pytest.raises(InputError, match="Decide the rows together"):
        limited.decide(pl.DataFrame(ROWS)[0])
