import numpy as np
import polars as pl
import pytest
from tables import codes, payments, simple

import netgain
from netgain import Case, InputError
from netgain.report.memo.headline import write_headline

QUICK = {"folds": 3, "repeats": 1}
SOURCES = {
    "small": {"answer": "small", "confidence": "small_sure", "price": "fee"},
    "large": {"answer": "large", "confidence": "large_sure", "price": "billed"},
}
KEYS = {
    "outcome": "truth",
    "answers": {"right": "stake", "wrong": 0},
    "sources": SOURCES,
    "assumptions": {"fee": 0.01},
}
CASE = Case(**KEYS)
COLUMNS = {"small": ["small", "small_sure"], "large": ["large", "large_sure", "billed"]}


def questions(rows, seed=0):
    rng, letters = np.random.default_rng(seed), np.array(["a", "b", "c"])
    truth = rng.choice(3, rows, p=[0.4, 0.35, 0.25])
    columns = {
        "truth": letters[truth],
        "stake": rng.lognormal(0, 1, rows),
        "billed": rng.uniform(0.1, 0.3, rows),
    }
    for name, skill in (("small", 0.8), ("large", 3.0)):
        columns[f"{name}_sure"] = sure = skill + 1.5 * rng.normal(size=rows)
        is_wrong = rng.random(rows) > 1 / (1 + np.exp(-sure))
        columns[name] = letters[(truth + is_wrong * rng.integers(1, 3, rows)) % 3]
    return pl.DataFrame(columns)


def ask(policy, table):
    """Decide from the free columns, and fill in only what is asked for."""
    decided = policy.decide(table.drop(*COLUMNS["small"], *COLUMNS["large"]))
    while decided["consult"].is_not_null().any():
        assert decided.filter(pl.col("consult").is_not_null())["action"].is_null().all()
        decided = decided.with_columns(
            pl.when(consult=source)
            .then(table[name])
            .otherwise(decided.get_column(name, default=None))
            .alias(name)
            for source, names in COLUMNS.items()
            for name in names
        )
        decided = policy.decide(decided)
    return decided


def bill(decided):
    return 0.01 * decided["small"].count() + decided["billed"].sum()


@pytest.fixture(scope="module")
def result():
    return netgain.compare(questions(2_000), CASE, **QUICK)


def test_each_candidate_is_valued_net_of_its_bill(result):
    table, summary = questions(2_000), result.to_dict()
    found = {each["name"]: each for each in summary["candidates"]}
    right = (table["stake"] * (table["large"] == table["truth"])).sum()
    assert found["large as it is"]["gain"] == pytest.approx(right - table["billed"].sum())
    assert (found["small"]["bill"], found["small"]["consulted"]) == (
        pytest.approx(20),
        {"small": 1, "large": 0},
    )
    assert (len(found), result.verdict.choice) == (8, "auto")
    assert result.ledger()["bill"].sum() == pytest.approx(found["auto"]["bill"])
    assert summary["purchases"]["bill_if_always"] == pytest.approx(20 + table["billed"].sum())
    stakes = {tuple(path["sources"]): path["stake"] for path in summary["purchases"]["paths"]}
    assert stakes["small", "large"] > stakes["small",]
    assert "less than always buying" in result.to_html()


def test_a_price_that_is_an_assumption_moves_the_gain():
    summary = netgain.compare(questions(600), CASE, "small", **QUICK).to_dict()
    (fee,) = summary["sensitivity"]["figures"]
    assert fee["at_low"] - fee["at_high"] == pytest.approx(600 * (fee["high"] - fee["low"]))


def test_a_saved_answer_or_a_baseline_pays_for_its_source():
    table = questions(500)
    summary = netgain.evaluate(table, CASE.changed(baseline={"column": "large"}), decisions="small").to_dict()
    small, large = ((table["stake"] * (table[name] == table["truth"])).sum() for name in ("small", "large"))
    assert summary["candidates"][0]["gain"] == pytest.approx(small - 5)
    assert summary["baseline"]["gain"] == pytest.approx(large - table["billed"].sum())


def test_a_policy_asks_until_it_can_act_and_reads_nothing_unpaid(result, tmp_path):
    result.policy().save(tmp_path / "ask.policy")
    policy, new = netgain.load(tmp_path / "ask.policy"), questions(1_000, seed=1)
    decided, others = ask(policy, new), questions(1_000, seed=2)
    assert 0.1 < decided["large"].count() / 1_000 < 0.7
    assert [name for name in decided.columns if "previous" in name] == []
    scrambled = new.with_columns(
        decided[name].fill_null(others[name]) for names in COLUMNS.values() for name in names
    )
    assert policy.decide(scrambled, explain=True)["action"].equals(decided["action"])
    assert ask(policy.set(fee=50), new)["small"].count() == 0

    new.select("stake").write_csv(tmp_path / "new.csv")
    totals = policy.decide_file(tmp_path / "new.csv", tmp_path / "first.csv")
    assert sum(totals["consult"].values()) + sum(totals["actions"].values()) == 1_000
    assert policy.decide({"stake": 2.0})["consult"][0] in SOURCES

    summary = netgain.monitor(
        decided.with_columns(week=pl.int_range(1_000) // 500), policy, by="week"
    ).to_dict()
    total, earned = summary["total"], (decided["stake"] * (decided["action"] == decided["truth"])).sum()
    assert (total["bill"], total["gain"]) == pytest.approx((bill(decided), earned - bill(decided)))
    assert total["consulted"] == pytest.approx(summary["promised"]["consulted"], abs=0.1)
    assert f"Its sources have cost {bill(decided):.0f} in all" in write_headline(summary).option


def test_a_budget_limits_the_bill_of_each_period():
    days = {"day": pl.int_range(pl.len()) // 200}
    case = CASE.changed(budget={"amount": 6, "per": "day"}, columns={"ignore": "day"})
    policy = netgain.fit(questions(2_000).with_columns(**days), case)
    assert policy.to_dict()["candidates"][0]["bill"] <= 60
    decided = ask(policy, questions(600, seed=1).with_columns(**days))
    assert all(3 < bill(day) <= 6 for day in decided.partition_by("day"))
    assert decided["action"].is_not_null().all()


def test_a_table_with_gaps_is_used_only_if_every_kind_of_row_had_a_chance():
    table = questions(3_000)

    def keep(test):
        return table.with_columns(pl.when(test).then(name) for name in COLUMNS["large"])

    result = netgain.compare(keep(pl.int_range(3_000) % 3 == 0), CASE, "large as it is", **QUICK)
    (found,), right = (
        result.to_dict()["candidates"],
        (table["stake"] * (table["large"] == table["truth"])).sum(),
    )
    assert ("partly-bought" in codes(result), result.to_dict()["rows"]) == (True, 1_000)
    assert found["gain"] == pytest.approx(right - table["billed"].sum(), rel=0.1)
    with pytest.raises(InputError, match="hardly ever bought"):
        netgain.compare(keep(pl.col("small_sure") < 0), CASE, **QUICK)


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"sources": {"one": {"columns": "stake", "price": 1}}}, "read by the payoff"),
        ({"sources": {"one": {"columns": "smal", "price": 1}}}, "Did you mean 'small'"),
        ({"sources": {"one": {"price": 1}}}, "Say what is bought"),
        ({"sources": {"one": {"answer": "small", "price": -1}}}, "negative"),
        ({"sources": {}, "budget": 5}, "budget"),
    ],
)
def test_a_mistake_in_the_sources_is_named(change, word):
    with pytest.raises(InputError, match=word):
        netgain.compare(questions(200), Case(**KEYS | change), **QUICK)


def test_a_fee_for_each_row_is_a_running_cost_and_its_break_even_price_is_found():
    table, workload = payments(5_000), {"rows_per_run": 100, "runs_per_year": 50}
    case = simple(baseline=None, workload=workload | {"candidates": {"score": {"per_row": 0.1}}})
    result = netgain.evaluate(table, case, scores="score", rules=0.02)
    summary = result.to_dict()
    (found,), fee = (
        summary["candidates"],
        next(f for f in summary["sensitivity"]["figures"] if f["name"] == "score.per_row"),
    )
    assert (found["npv"], summary["options"][0]["per_run"]) == pytest.approx((found["uplift"] - 500, 10))
    assert fee["flips"][0]["at"] == pytest.approx(found["uplift_low"] / 5_000, rel=0.02)
    dearer = case.set(**{"score.per_row": 1.05 * fee["flips"][0]["at"]})
    assert netgain.evaluate(table, dearer, scores="score", rules=0.02).verdict.choice != "score"
