import json

import numpy as np
import polars as pl
import pytest
from engines.alike import ENGINES, INEXACT, agree, both, conclusions, history, inside
from tables import codes, only, payments, simple
from typer.testing import CliRunner

import netgain
from netgain import Case, InputError
from netgain.engines import backends, histogram, lazy_table

every_engine = pytest.mark.parametrize("engine", ENGINES)
TABLE = history()
REVIEW = {
    "approve": {"good": "0.02 * amount", "fraud": "-amount * where(country == 'dk', 2, 1)"},
    "review": {"good": "0.02 * amount - 2", "fraud": -2},
    "block": {"good": "-min(amount / 10, 8)", "fraud": 0},
}


def summed(table, case, engine="polars", **asked):
    return netgain.evaluate(inside(engine, table), case, in_memory=False, **asked)


def three_outcomes(rows=4_000):
    rng = np.random.default_rng(3)
    chances = rng.dirichlet([3, 1.5, 0.7], rows)
    level = (rng.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    said = chances**2 / (chances**2).sum(axis=1, keepdims=True)  # too sure of itself
    names = ["mild", "serious", "critical"]
    table = pl.DataFrame({"level": np.array(names)[level], "day": rng.integers(0, 90, rows)})
    costs = {"home": (0, 50, 300), "ward": (20, 20, 120), "icu": (60, 60, 60)}
    gain = {action: {n: -cost for n, cost in zip(names, row, strict=True)} for action, row in costs.items()}
    return table.with_columns(map(pl.Series, [f"p_{n}" for n in names], said.T)), {
        "outcome": "level",
        "gain": gain,
    }


@every_engine
def test_a_fixed_cutoff_earns_what_it_does_by_hand(engine):
    table = pl.DataFrame(
        {"amount": [100, 200, 300, 400], "fraud": [0, 0, 1, 0], "score": [0.1, 0.5, 0.9, 0.2]}
    )
    found = summed(table, simple(), engine, scores="score", rules=0.5).to_dict()
    assert found["candidates"][0]["gain"] == pytest.approx(2 + 8)
    assert found["baseline"]["gain"] == pytest.approx(2 + 4 - 294 + 8)
    assert found["perfect"]["gain"] == pytest.approx(14)
    assert found["method"]["engine"].lower() == engine


@every_engine
@pytest.mark.parametrize(
    ("changes", "by"),
    [
        ({}, "country"),
        ({"baseline": None, "columns": {"weight": "w", "group": "customer"}}, "amount"),
        ({"baseline": {"column": "today"}, "gain": REVIEW, "columns": {"time": "day"}}, "day"),
        ({"workload": {"rows_per_run": 1_000, "runs_per_year": 365, "years": 2}}, "w"),
    ],
)
def test_fixed_rules_and_saved_actions_give_the_summary_from_memory(engine, changes, by):
    asked = {"scores": "score", "decisions": "vendor", "rules": [0.3, "expected-gain"], "by": by}
    agree(*both(engine, TABLE, simple(**changes), **asked), skip=INEXACT)


@every_engine
@pytest.mark.parametrize("grid", [None, 0.01])
def test_forward_in_time_the_folds_and_so_the_tuned_cutoffs_are_those_from_memory(engine, grid):
    case = simple(columns={"time": "day", "weight": "w"})
    found, wanted = both(engine, TABLE, case, scores=["score", "x1"], rules="best-cutoff", grid=grid)
    agree(found, wanted, skip=INEXACT | {"cutoff_curve"})
    for one, other in zip(found["candidates"], wanted["candidates"], strict=True):
        assert one["uplift_low"] == pytest.approx(other["uplift_low"], rel=0.05)


@pytest.mark.parametrize("score", ["score", "x1", "coarse", "noise", "wild"])
def test_narrowing_finds_the_exact_best_cutoff(monkeypatch, score):
    monkeypatch.setattr(histogram, "VALUE_BY_VALUE", 20)
    monkeypatch.setattr(histogram, "BINS", 64)
    table = TABLE.with_columns(
        coarse=pl.col("score").round(2), noise=pl.col("amount").shuffle(1).sin(), wild=pl.col("score") ** 40
    )
    found = only(summed(table, simple(), scores=score, rules="best-cutoff"))["hindsight"]
    wanted = netgain.best_cutoff(table, simple(), score)
    assert found["cutoff"] == wanted.cutoff
    assert found["gain"] == pytest.approx(wanted.gain, rel=1e-9, abs=1e-8)


@every_engine
@pytest.mark.parametrize("score", ["inflated", "x1"])
def test_auto_calibrates_as_it_does_in_memory(engine, score):
    odds = 10 * pl.col("score") / (1 - pl.col("score"))
    table = history(12_000).with_columns(inflated=odds / (1 + odds))
    found, wanted = (
        s["candidates"][0] for s in both(engine, table, simple(columns={"time": "day"}), scores=score)
    )
    assert found["rule"] == wanted["rule"] == "calibrated expected gain"
    assert found["uplift"] == pytest.approx(wanted["uplift"], rel=0.01)
    assert found["metrics"]["roc_auc"] == pytest.approx(wanted["metrics"]["roc_auc"], abs=1e-3)


@every_engine
@pytest.mark.parametrize("rule", [0.7, "expected-gain"])
def test_scores_stored_in_32_bits_are_read_as_written(engine, rule):
    table = TABLE.with_columns(score=(pl.int_range(len(TABLE)) % 11 / 10).cast(pl.Float32))
    agree(*both(engine, table, simple(), scores="score", rules=rule), INEXACT)


@every_engine
def test_a_hundred_actions(engine):
    gain = {
        f"hold {n}": {0: f"0.02 * amount - {n * n / 500}", 1: f"-amount * {1 - n / 99}"} for n in range(100)
    }
    case = Case(outcome="fraud", gain=gain)
    agree(*both(engine, TABLE[:300], case, scores="score", rules="expected-gain"), INEXACT)


def test_a_rule_learned_across_folds_gets_the_wider_margin_that_it_has_in_memory(monkeypatch):
    def margin():
        (found,) = summed(TABLE, simple(), scores="score", rules="best-cutoff").to_dict()["candidates"]
        return found["uplift"] - found["uplift_low"]

    usual = margin()
    monkeypatch.setattr("netgain.evaluation.comparison.CROSS_FIT_MARGIN", 1.0)
    assert usual == pytest.approx(1.15 * margin())


def test_auto_takes_a_cutoff_when_the_score_already_allows_for_the_amounts():
    case = simple(gain={"approve": {"good": 0, "fraud": "-amount"}, "block": -5})
    table = payments(20_000).with_columns(amount=(pl.col("amount") / 50) ** 3)
    table = table.with_columns(worth=(pl.col("score") * pl.col("amount")).log())
    assert [s["candidates"][0]["rule"] for s in both("polars", table, case, scores="worth")] == [
        "tuned cut-off"
    ] * 2


@every_engine
def test_three_outcomes_and_three_actions(engine):
    table, keys = three_outcomes()
    agree(*both(engine, table, Case(**keys), scores="p_{outcome}", rules="expected-gain"), skip=INEXACT)
    found, wanted = both(engine, table, Case(**keys, columns={"time": "day"}), scores="p_{outcome}")
    assert found["candidates"][0]["rule"] == wanted["candidates"][0]["rule"] == "calibrated expected gain"
    assert found["candidates"][0]["gain"] == pytest.approx(wanted["candidates"][0]["gain"], rel=0.01)


@every_engine
@pytest.mark.parametrize("baseline", [None, 25, {"column": "usual"}])
def test_saved_quantities(engine, baseline):
    rng = np.random.default_rng(0)
    mean = rng.uniform(10, 40, 2_000)
    table = pl.DataFrame(
        {"demand": rng.poisson(mean), "ordered": mean.round() + 1, "usual": rng.integers(20, 30, 2_000)}
    )
    quantity = {"name": "order", "gain": "10 * min(order, demand) - 4 * order", "min": 0, "step": 1}
    case = Case(outcome="demand", quantity=quantity, baseline=baseline)
    agree(*both(engine, table, case, decisions="ordered"), skip=INEXACT | {"actions", "action_table", "plan"})
    result = summed(table, case, engine, decisions="ordered")
    assert "Fill rate" in result.to_text(details=True)
    assert "perfect foresight" in result.to_markdown()


@every_engine
@pytest.mark.parametrize("bounds", [{"max": 12}, {"min": 26}])
def test_saved_quantities_outside_the_bounds_are_ruled_out(engine, bounds):
    table = pl.DataFrame({"sold": np.random.default_rng(1).poisson(25, 900), "plan": [25, 25, 12] * 300})
    quantity = {"name": "order", "gain": "9 * min(order, sold) - 2 * order", **bounds}
    found, wanted = both(engine, table, Case(outcome="sold", baseline=4, quantity=quantity), decisions="plan")
    assert conclusions(found) == conclusions(wanted)
    assert found["verdict"]["reason"] == "ruled-out"
    assert found["candidates"][0]["ruled_out"].endswith("in 600 rows" if "max" in bounds else "in 900 rows")


@every_engine
@pytest.mark.parametrize(
    ("code", "changes", "score"),
    [
        ("unmatched-text", {"gain": REVIEW | {"block": "where(country == 'Sverige', 1, 0)"}}, "score"),
        ("miscalibrated", {}, "timid"),
        ("reversed-score", {}, "backwards"),
        ("dominant-action", {"gain": {"approve": {"good": 1, "fraud": 0}, "block": -1}}, "score"),
    ],
)
def test_the_checks_are_those_from_memory(engine, code, changes, score):
    coin = pl.Series(np.random.default_rng(0).random(len(TABLE)))
    table = TABLE.with_columns(timid=pl.col("score") ** 3, backwards=1 - pl.col("score"), coin=coin)
    found, wanted = both(engine, table, simple(**changes), scores=score, rules="expected-gain")
    assert conclusions(found) == conclusions(wanted)
    assert code in conclusions(found)[1]


@every_engine
def test_an_amount_known_later_is_estimated_from_earlier_rows(engine):
    table = TABLE.with_columns(loss=pl.when(pl.col("fraud") == 1).then(pl.col("amount")))
    gain = {"approve": {"good": 2, "fraud": "-min(loss, 90)"}, "block": 0}
    case = simple(gain=gain, columns={"known_later": ["loss"], "time": "day"})
    found, wanted = both(engine, table, case, scores="score", rules="expected-gain")
    assert found["candidates"][0]["uplift"] == pytest.approx(wanted["candidates"][0]["uplift"], rel=0.005)


def test_neither_engine_nor_order_changes_any_figure():
    asked = {"scores": "score", "rules": ["auto", "best-cutoff"], "by": "country"}
    table = TABLE.with_columns(
        pl.col("customer").str.slice(1).cast(int)
    )  # each engine hashes text its own way
    one = summed(table, simple(), "polars", **asked).to_dict()
    other = summed(table.sample(fraction=1, shuffle=True, seed=1), simple(), "duckdb", **asked).to_dict()
    agree(one, other, skip={"engine"}, rel=1e-6)
    assert (
        summed(TABLE, simple(), seed=1, **asked).table()["uplift_low"][0]
        != one["candidates"][0]["uplift_low"]
    )


@every_engine
@pytest.mark.parametrize("kind", ["distinct rows", "few distinct rows", "groups"])
def test_the_interval_is_as_wide_as_in_memory(engine, kind):
    table, case = payments(30_000), simple()
    by = "x2" if kind == "few distinct rows" else None  # rows that differ only there are alike all the same
    if kind == "few distinct rows":
        table = table.with_columns(amount=100, score=pl.col("score").round(1))
    if kind == "groups":
        table = pl.concat([payments(3_000).with_columns(customer=pl.format("c{}", pl.int_range(3_000)))] * 10)
        case = simple(columns={"group": "customer"})
    found, wanted = (s["candidates"][0] for s in both(engine, table, case, scores="score", rules=0.2, by=by))
    width = wanted["uplift_high"] - wanted["uplift_low"]
    assert found["uplift_high"] - found["uplift_low"] == pytest.approx(width, rel=0.12)


@pytest.mark.parametrize("roles", [{"group": "customer"}, {"group": "customer", "time": "day"}])
def test_a_group_never_trains_the_rule_that_judges_it(roles):
    """With one group, no rule has a row to learn from, and so none departs from the baseline."""
    table = TABLE.with_columns(customer=7)
    found = only(summed(table, simple(columns=roles), scores="score", rules="best-cutoff"))
    assert found["uplift"] == 0
    assert found["hindsight"]["gain"] > found["gain"]


def test_what_comes_back_does_not_grow_with_the_rows(monkeypatch):
    heights, collect = [], backends.Polars.collect
    monkeypatch.setattr(
        backends.Polars, "collect", lambda *given: heights.append(len(got := collect(*given))) or got
    )
    summed(payments(400_000), simple(), scores="score", rules=["auto", "best-cutoff"])
    assert max(heights) < 80_000


@every_engine
def test_odd_names_and_types(engine):
    names = {"amount": "a.b (€)*", "score": 'the "score"', "fraud": "Is Fraud?"}
    table = payments(500).select(
        pl.col("amount").cast(pl.Decimal(12, 2)),
        pl.col("score").cast(pl.Float32),
        pl.col("fraud") == 1,
        rows=1,
    )
    gain = {"approve": {"good": "0.02 * `a.b (€)*` * rows", "fraud": "-`a.b (€)*`"}, "block": 0}
    case = simple(outcome="is fraud?", gain=gain)
    agree(*both(engine, table.rename(names), case, scores='the "score"', rules=0.1), skip=INEXACT)


@every_engine
def test_outcomes_that_the_case_does_not_name_come_from_the_table(engine):
    table = TABLE.with_columns(
        fraud=pl.when(pl.col("fraud") == 1).then(pl.lit("Yes")).otherwise(pl.lit("no")).cast(pl.Categorical)
    )
    case = Case(outcome="fraud", gain={"approve": "1 - amount / 60", "block": 0})
    agree(*both(engine, table, case, scores="score", rules="expected-gain"), skip=INEXACT | {"cutoff_curve"})


def first(count, name, value):
    return pl.when(pl.int_range(pl.len()) < count).then(pl.lit(value)).otherwise(name).alias(name)


@every_engine
@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        (first(3, "amount", None), {}, "'amount' is blank or infinite in 3 rows"),
        (first(2, "amount", float("inf")), {}, "'amount' is blank or infinite in 2 rows"),
        (first(1, "score", float("nan")), {}, "'score' is blank or infinite in 1 row"),
        (first(4, "fraud", None), {}, "'fraud' is blank in 4 rows"),
        (first(5, "fraud", 2), {}, "holds '2' in 5 rows, which the case doesn't list among its outcomes"),
        (first(2, "vendor", "blok"), {}, "holds 'blok' in 2 rows.* Did you mean 'block'"),
        (first(2, "w", -1), {"columns": {"weight": "w"}}, "negative in 2 rows"),
        (pl.col("w") * 0, {"columns": {"weight": "w"}}, "zero in every row"),
        (first(2, "customer", " "), {"columns": {"group": "customer"}}, "'customer' is blank in 2 rows"),
        (first(2, "day", None), {"columns": {"time": "day"}}, "'day' is blank.* in 2 rows"),
        (pl.col("day").min(), {"columns": {"time": "day"}}, "holds a single moment"),
        (
            first(6, "amount", 0),
            {"gain": {"approve": "1 / amount", "block": 0}},
            "'1 / amount' has no finite value in 6",
        ),
        (pl.col("amount") * pl.col("fraud"), {}, "gives the outcome away"),
        (pl.when(pl.col("fraud") == 1).then("amount"), {}, "gives the outcome away"),
        (pl.col("amount").cast(pl.String), {}, "read from its text.*Cast it"),
        (pl.concat_list("amount"), {}, "holds lists"),
        (pl.col("amount"), {"columns": {"weight": "wt"}}, "no column 'wt'"),
        (pl.col("amount"), {"capacity": {"block": {"share": 0.01}}}, "capacity.*--in-memory"),
    ],
)
def test_bad_input_is_refused_with_its_count(engine, change, keys, message):
    with pytest.raises(InputError, match=message):
        summed(TABLE.with_columns(change), simple(**keys), engine, scores="score", decisions="vendor")


@every_engine
def test_no_rows(engine):
    with pytest.raises(InputError, match="no rows"):
        summed(TABLE.clear(), simple(), engine, scores="score")


def test_checks_that_aggregates_can_make():
    table = TABLE.with_columns(backwards=1 - pl.col("score"))
    assert "reversed-score" in codes(summed(table, simple(), scores="backwards", rules=0.5))
    heavy = payments(400).with_columns(
        amount=pl.col("amount") * (1 + 999 * (pl.col("score") == pl.col("score").max()))
    )
    assert {"few-outcomes", "few-rows-carry-uplift"} <= codes(
        summed(heavy, simple(), scores="score", rules=0.1)
    )
    same = summed(
        TABLE, simple(gain={"approve": "amount", "block": "amount"}), scores="score", rules="best-cutoff"
    )
    assert same.verdict.reason == "no-difference"
    assert only(same)["hindsight"]["cutoff"] is None


def test_what_needs_every_row_is_collected_while_that_is_wise(monkeypatch):
    case, relation = simple(capacity={"block": {"share": 0.02}}), inside("duckdb", TABLE)
    wanted = netgain.evaluate(TABLE, case, scores="score").table()
    assert netgain.evaluate(relation, case, scores="score").table().equals(wanted)
    monkeypatch.setattr(lazy_table, "LARGEST_COLLECTED", 1_000)
    with pytest.raises(InputError, match="inside DuckDB on 3,000 rows"):
        netgain.evaluate(relation, case, scores="score")
    assert netgain.evaluate(relation, case, scores="score", in_memory=True).table().equals(wanted)


def test_parquet_is_read_into_memory_until_it_is_large(tmp_path, monkeypatch):
    TABLE.write_parquet(tmp_path / "parts", partition_by="w")
    TABLE.write_parquet(tmp_path / "one.parquet")
    tables = (tmp_path / "parts", tmp_path / "one.parquet", TABLE.lazy())
    small = [netgain.evaluate(table, simple(), scores="score", rules=0.2, by="w") for table in tables]
    assert [len(result.ledger()) for result in small] == [3_000] * 3
    monkeypatch.setattr(lazy_table, "LARGEST_IN_MEMORY", 1_000)
    for table, wanted in zip(tables, small, strict=True):
        found = netgain.evaluate(table, simple(), scores="score", rules=0.2, by="w")
        assert found.to_dict()["method"]["engine"] == "Polars"
        agree(found.to_dict(), wanted.to_dict(), skip=INEXACT)
    with pytest.raises(InputError, match="--in-memory"):
        found.ledger()


@every_engine
@pytest.mark.parametrize(
    "segment",
    [
        pl.when(pl.col("x1") > 0).then("country"),
        pl.when(pl.col("x1") > 0).then("amount").otherwise(float("nan")),
        pl.when(pl.col("x1") > 0).then(pl.col("day").cast(pl.Datetime("ms", "Asia/Tokyo"))),
        pl.when(pl.col("x1") > 0).then(pl.col("x2") > 0),
        pl.lit(None, pl.String),
        pl.format("shop {}", (pl.int_range(pl.len()) + 1).sqrt().floor().cast(int)),
    ],
)
def test_segments_of_any_type_with_blanks(engine, segment):
    found, wanted = both(engine, TABLE.with_columns(s=segment), simple(), decisions="vendor", by="s")
    agree(found["segments"], wanted["segments"], skip=INEXACT)


@every_engine
def test_the_saved_fraud_scores_earn_what_they_do_in_memory(engine, shared):
    table = pl.read_parquet(shared / "data" / "fraud_test_scores.parquet")
    found, wanted = both(engine, table, shared / "cases" / "card_fraud.toml", scores="score", rules=0.5)
    agree(found, wanted, skip=INEXACT)


def test_a_damaged_part_is_named(tmp_path):
    TABLE.write_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.parquet").write_bytes(b"not parquet")
    with pytest.raises(InputError, match="Can't read"):
        netgain.evaluate(tmp_path, simple(), scores="score", in_memory=False)


def test_the_result_shows_itself_after_the_connection_has_closed():
    import duckdb

    with duckdb.connect() as connection:
        result = netgain.evaluate(
            connection.from_arrow(TABLE.to_arrow()), simple(gain=REVIEW), scores="score", by="country"
        )
    assert isinstance(result, netgain.Result)
    assert result.verdict.decision == "adopt"
    assert result.table()["name"].to_list() == ["score"]
    assert all("Adopt score" in shown for shown in (repr(result), result.to_html(), result.to_markdown()))


def test_the_command_line_streams_and_saves_a_policy(tmp_path, monkeypatch):
    from netgain.cli import app

    monkeypatch.chdir(tmp_path)
    TABLE.write_parquet("rows.parquet")
    (tmp_path / "case.toml").write_text(
        'outcome = "fraud"\n[gain]\napprove.0 = "0.02 * amount"\napprove.1 = "-amount"\nblock = 0\n'
    )
    line = (
        "evaluate rows.parquet case.toml --score score --rule best-cutoff --streamed --json --save p.netgain"
    )
    found = json.loads(CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout)
    assert found["method"]["engine"] == "Polars"
    with pytest.raises(InputError, match="A ledger has a line for each row"):
        CliRunner().invoke(app, [*line.split(), "--ledger", "ledger.csv"], catch_exceptions=False)
    decided = netgain.load("p.netgain").decide(TABLE)
    assert netgain.gain(decided, "case.toml") == pytest.approx(found["candidates"][0]["hindsight"]["gain"])
