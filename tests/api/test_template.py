import re
import tomllib
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import payments
from typer.testing import CliRunner

import netgain
from netgain import Case, InputError
from netgain.cli import app

TABLE = payments(400, offset=-2).drop("score")
EVENTS = ["fraud", "credit", "churn", "marketing"]


def case_for(table, name, **options):
    return Case(**tomllib.loads(netgain.template(table, name, **options)))


def shop():
    rng = np.random.default_rng(0)
    guests = rng.poisson(60, 200) * rng.integers(1, 3, 200)
    days = [date(2024, 1, 1) + timedelta(n) for n in range(200)]
    demand = rng.binomial(guests, 0.5)
    columns = {"Day": days, "Unit price": rng.choice([3.0, 4.0], 200), "soups": rng.binomial(guests, 0.3)}
    return pl.DataFrame(columns | {"order": rng.random(200), "Units sold": demand})


@pytest.mark.parametrize(
    ("name", "table", "model"),
    [
        *((name, TABLE, "logistic") for name in EVENTS),
        ("churn", TABLE.rename({"amount": "MonthlyCharges"}), "logistic"),
        (
            "triage",
            TABLE.with_columns(severity=(pl.col("x1") + pl.col("fraud")).round().clip(0, 2)),
            "logistic",
        ),
        ("perishables", shop(), "linear"),
        ("perishables", shop().drop("Unit price", "Day"), "linear"),
    ],
)
def test_each_template_runs_as_it_stands_and_with_its_options_switched_on(name, table, model):
    text = netgain.template(table, name)
    case = Case(**tomllib.loads(text))
    assert netgain.compare(table, case, model, folds=2, repeats=1).verdict.decision in ("adopt", "keep")
    assert all(figure.range[0] < figure.range[1] for figure in case.assumptions.values())
    assert len(re.findall(r"high = [\d.]+ }  # PLACEHOLDER", text)) == len(case.assumptions)
    options = re.sub(r"(?m)^# (?=\[\w+\]$|[\w\"]+ = )", "", text[text.index("[assumptions]") :])
    fuller = Case(**tomllib.loads(text[: text.index("[assumptions]")] + options))
    assert fuller.workload
    assert fuller.capacity or fuller.quantity.max


def test_the_roles_of_columns_are_guessed():
    table = TABLE.rename({"amount": "Amount (USD)", "fraud": "isFraud"}).with_columns(
        ref=pl.int_range(400),
        refunded=pl.col("isFraud") == 1,
        born=pl.date(1980, 1, 1) + pl.duration(days=pl.int_range(400)),
        paid_on=pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(400) // 4),
    )
    case = case_for(table, "fraud")
    assert (case.outcome, case.outcomes) == ("isFraud", {"legit": ("0",), "fraud": ("1",)})
    assert case.gain["approve"]["legit"] == "margin * `Amount (USD)`"
    assert (case.columns.ignore, case.columns.time) == (("ref", "refunded"), "paid_on")


@pytest.mark.parametrize(
    ("name", "column", "rare", "common", "event"),
    [
        ("credit", "loan_status", "Fully Paid", "Charged Off", "Charged Off"),
        ("credit", "repaid", "no", "yes", "no"),
        ("credit", "class", 2, 1, "2"),
        ("churn", "Churn", False, True, "True"),
        ("fraud", "label", "fraud", "not fraud", "fraud"),
    ],
)
def test_the_event_is_told_by_its_words_or_else_its_rarity(name, column, rare, common, event):
    table = TABLE.select(pl.Series(column, [rare if flag else common for flag in TABLE["fraud"]]), "x1")
    assert list(case_for(table, name).outcomes.values())[1] == (event,)


@pytest.mark.parametrize("levels", [["5", "4", "1"], ["1", "2", "3"], ["Low", "Medium", "High"]])
def test_levels_run_from_mild_to_severe(levels):
    table = pl.DataFrame({"x": np.arange(90) % 7, "triage": np.repeat(levels, [30, 50, 10])})
    case = case_for(table, "triage")
    assert list(case.actions) == levels
    assert case.gain[levels[0]][levels[2]] == "-2 * too_low"


def test_what_is_known_only_afterwards_is_kept_from_the_decision():
    gifts = TABLE.rename({"fraud": "responded"}).with_columns(
        amount=pl.when(pl.col("responded") == 1).then("amount")
    )
    case = case_for(gifts, "marketing")
    assert case.columns.known_later == ("amount",) == tuple(case.payoff_columns)
    assert case_for(gifts.with_columns(duration="x1"), "marketing").columns.ignore == ("duration",)
    assert case_for(shop(), "perishables").columns.ignore == ("soups",)


NAMES = st.text(st.characters(codec="utf-8"), max_size=6) | st.sampled_from(
    ['"', "\\", "`", "'''", "\n[gain]\n", "{{ 1 }}", "#", "\x7f", "\u202e", "] + 1"]
)


@settings(max_examples=40)
@given(NAMES)
def test_any_column_name_stays_text(odd):
    names = {"fraud": f"y{odd}.", "amount": f"amount {odd}.", "x1": f"x{odd}.", "x2": "margin"}
    table = TABLE.rename(names).with_columns(pl.int_range(400).alias(f"id {odd}."))
    case = case_for(table, "fraud", outcome=names["fraud"])
    assert (case.outcome, case.columns.ignore) == (names["fraud"], (f"id {odd}.",))
    assert list(case.payoff_columns) == ([] if "`" in odd else [names["amount"]])
    assert netgain.gain(table.with_columns(action=pl.lit("block")), case) == -5 * (400 - TABLE["fraud"].sum())


def test_an_outcome_that_cannot_be_told_is_asked_for():
    with pytest.raises(InputError, match=r"--outcome .* It could be 'a', 'b'"):
        netgain.template(TABLE.select(a="fraud", b=pl.col("x1") > 0, x="x2"), "fraud")
    with pytest.raises(InputError, match="'x1' has 400 different values"):
        netgain.template(TABLE, "fraud", outcome="x1")
    with pytest.raises(InputError, match="Did you mean 'churn'"):
        netgain.template(TABLE, "chrun")


def test_the_command_prints_or_writes_and_never_overwrites(tmp_path):
    data, out = tmp_path / "payments.csv", tmp_path / "case.toml"
    TABLE.write_csv(data)
    command = ["init", str(data), "--template", "fraud"]
    assert CliRunner().invoke(app, command).stdout == netgain.template(data, "fraud")
    assert "netgain compare" in CliRunner().invoke(app, [*command, "--out", str(out)]).stdout
    assert Case.from_toml(out).outcome == "fraud"
    out.write_text("mine")
    assert "Won't write over" in str(CliRunner().invoke(app, [*command, "--out", str(out)]).exception)
    assert out.read_text() == "mine"


def test_a_draft_takes_the_tables_currency_and_its_result_says_that_it_is_a_draft(tmp_path):
    TABLE.with_columns(pl.format("{} €", pl.col("amount").round(1))).write_csv(path := tmp_path / "in.csv")
    case = case_for(path, "fraud")
    assert case.unit == "EUR"
    assert "still has placeholders" in repr(netgain.compare(path, case, "logistic", repeats=1))


def test_a_column_name_with_any_character_is_valid_toml():
    name = 'fraud "a\\b"\t\x7f\x01 é 😀'
    table = pl.DataFrame({"amount": np.arange(40.0) % 7 + 1, name: [0, 0, 0, 1] * 10})
    assert tomllib.loads(netgain.template(table, "fraud", outcome=name))["outcome"] == name
