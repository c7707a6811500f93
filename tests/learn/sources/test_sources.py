from dataclasses import fields, is_dataclass

import numpy as np
import polars as pl
import pytest

from netgain import Case, InputError
from netgain.api.inputs import Input
from netgain.case import payoff
from netgain.files.readers import Reading, read_table
from netgain.learn.sources.coverage import check_coverage, weigh_complete_rows
from netgain.learn.sources.training import SourceTrainer, list_models

CASE = Case(
    outcome="truth",
    assumptions={"rate": 0.001, "worth": 1},
    answers={"right": "worth * stake", "wrong": 0},
    sources={
        "small": {"answer": "small", "confidence": "sure", "price": 0.01},
        "large": {"answer": "large", "price": "rate * tokens"},
        "junk": {"columns": ["noise", "colour"], "price": 0.05},
    },
)
FREE = ["length"]
LETTERS = np.array(["a", "b", "c"])


def generate(size, seed):
    """`small` is right as often as `sure` says, and `large` 95% of the time, for about 0.15."""
    rng = np.random.default_rng(seed)
    truth, sure, length = rng.integers(3, size=size), rng.uniform(0.4, 1, size), rng.uniform(50, 250, size)

    def answer(accuracy):
        return LETTERS[np.where(rng.random(size) < accuracy, truth, (truth + rng.integers(1, 3, size)) % 3)]

    return pl.DataFrame(
        {
            "truth": LETTERS[truth],
            "stake": rng.lognormal(-0.5, 1, size),
            "length": length,
            "small": answer(sure),
            "sure": sure,
            "large": answer(0.95),
            "tokens": length * rng.uniform(0.9, 1.1, size),
            "noise": rng.normal(size=size),
            "colour": rng.choice(["red", "blue"], size),
        }
    )


def load(table, case=CASE):
    return Input.open(table, case, None).load(features=True)[:2]


def keep(table, case, flags):
    """The table with each source's cells blank, except where flagged (rows by sources)."""
    by_source = zip(case.source_columns.values(), np.transpose(flags), strict=True)
    return table.with_columns(
        pl.when(pl.Series(has)).then(n).alias(n) for names, has in by_source for n in names
    )


def net_gain(table, rows, found):
    action = payoff.expected(rows, found.probabilities).argmax(axis=1)
    earned = payoff.matrix(rows)[np.arange(rows.size), action, rows.outcome]
    return (earned - payoff.price_purchases(rows, found.consulted)).mean()


@pytest.fixture(scope="module")
def trainer():
    return SourceTrainer(*load(generate(3_000, 0)), FREE)


@pytest.fixture(scope="module")
def auto(trainer):
    return trainer.fit("auto")


@pytest.fixture(scope="module")
def new():
    return load(generate(6_000, 1))


def test_auto_comes_close_to_the_rule_that_knows_the_chances_and_beats_the_others(trainer, new):
    table, _ = new
    net = {name: net_gain(*new, trainer.fit(name).consult(*new)) for name in list_models(CASE)}
    stake, sure, length = (table[name].to_numpy() for name in ("stake", "sure", "length"))
    buys = stake * (0.95 - sure) > 0.001 * length
    is_right = np.where(buys, table["large"], table["small"]) == table["truth"].to_numpy()
    ideal = (stake * is_right - 0.01 - buys * 0.001 * table["tokens"].to_numpy()).mean()
    assert net["auto"] > ideal - 0.01
    assert net["auto"] > 0.02 + max(value for name, value in net.items() if name != "auto")
    assert net["cascade"] > net["best fixed set"] > net["no source"]


def test_a_source_of_noise_is_not_bought(auto, new):
    assert auto.consult(*new).consulted[:, 2].mean() < 0.01


def test_an_answer_is_taken_as_it_is_and_one_that_is_no_outcome_is_paid_for_and_ignored(trainer, new):
    table, rows = new
    table = table.with_columns(
        small=pl.when(pl.int_range(pl.len()) < 5).then(pl.lit("sorry")).otherwise("small")
    )
    found = trainer.fit("small as it is").consult(table, rows)
    taken = np.array(rows.case.actions)[payoff.expected(rows, found.probabilities).argmax(axis=1)]
    assert taken[5:].tolist() == table["small"][5:].to_list()
    assert found.probabilities[:5] == pytest.approx(1 / 3, abs=0.1)
    assert found.consulted.tolist() == [[True, False, False]] * rows.size


@pytest.mark.parametrize("name", ["auto", "cascade", "junk"])
@pytest.mark.parametrize("allowed", [None, 60.0])
def test_scrambling_the_cells_that_were_not_bought_changes_nothing(trainer, new, name, allowed):
    (table, rows), plan, other = new, trainer.fit(name), generate(6_000, 2)
    limit = allowed and (np.zeros(rows.size, int), np.array([allowed]))
    found = plan.consult(table, rows, limit)
    by_source = zip(CASE.source_columns.values(), found.consulted.T, strict=True)
    mixed = [table[n].zip_with(pl.Series(paid), other[n]) for names, paid in by_source for n in names]
    again = plan.consult(table.with_columns(mixed), rows, limit)
    assert np.array_equal(found.order, again.order)
    assert np.array_equal(found.probabilities, again.probabilities)


@pytest.mark.parametrize("allowed", [None, (5.0, 25.0, 1e6)])
def test_filling_in_what_is_wanted_ends_as_the_complete_table_does(auto, allowed):
    table, rows = load(generate(900, 3))
    limit = allowed and (np.arange(rows.size) % 3, np.array(allowed))
    bought, done = np.zeros((rows.size, 3), bool), np.zeros(rows.size, bool)
    part = table.select("stake", "length")
    while ((found := auto.consult(part, rows, limit)).wanted >= 0).any():
        assert (found.wanted[done] < 0).all()
        done = (found.wanted < 0) & ~found.waiting
        bought |= found.wanted[:, None] == np.arange(3)
        part = keep(table, CASE, bought)
    complete = auto.consult(table, rows, limit)
    assert bought.any()
    assert not found.waiting.any()
    assert np.array_equal(bought, complete.consulted)
    assert found.probabilities == pytest.approx(complete.probabilities, abs=1e-5)


def test_a_limit_caps_each_period_and_goes_to_the_rows_with_most_at_stake(auto, new):
    table, rows = new
    period, free = np.arange(rows.size) % 2, auto.consult(*new).consulted
    found = auto.consult(table, rows, (period, np.array([50.0, 1e6]))).consulted
    assert 49 < payoff.price_purchases(rows, found)[period == 0].sum() <= 50
    assert np.array_equal(found[period == 1], free[period == 1])
    stake, large = table["stake"].to_numpy()[period == 0], found[period == 0, 1]
    assert stake[large].mean() > 2 * stake[free[period == 0, 1] & ~large].mean()


def test_purchases_follow_prices_and_stakes_without_retraining(auto, new):
    table, rows = new

    def share(**values):
        return auto.consult(table, rows.with_case(rows.case.set(**values))).consulted[:, 1].mean()

    assert share(rate=1) == 0
    assert share(rate=0.003) + 0.1 < share() < share(worth=3) - 0.1
    assert share(rate=0.003, worth=3) == pytest.approx(share(), abs=0.1)


def test_a_bill_is_forecast_from_the_free_features(auto, new):
    table, rows = new
    expected, highest = auto.prices[1].predict(table.drop("tokens"), rows, auto.free.transform(table))
    assert np.abs(expected - 0.001 * table["length"].to_numpy()).mean() < 0.005
    assert highest == pytest.approx(0.275, abs=0.005)


def test_the_bill_counts_only_what_was_consulted_and_may_not_be_blank():
    _, rows = load(generate(30, 0).head(4).with_columns(tokens=pl.Series([100, None, 300, None])))
    consulted = np.array([[1, 1, 0], [1, 0, 1], [0, 1, 0], [0, 0, 0]], bool)
    assert payoff.price_purchases(rows, consulted) == pytest.approx([0.11, 0.06, 0.3, 0])
    with pytest.raises(InputError, match=r"'large'.*blank.*rows 2, 4"):
        payoff.price_purchases(rows, consulted | True)


def test_every_plan_keeps_to_a_budget_and_auto_uses_it(new):
    trainer = SourceTrainer(*load(generate(3_000, 0)), FREE, budget=0.03)
    bills = {
        n: payoff.price_purchases(new[1], trainer.fit(n).consult(*new).consulted).mean()
        for n in list_models(CASE)
    }
    assert max(bills.values()) < 0.033
    assert bills["auto"] > 0.027
    assert (bills["large"], bills["best fixed set"]) == pytest.approx((0, 0.01))


def test_a_person_as_the_last_resort_takes_the_place_of_a_dearer_source():
    table, rows = load(generate(2_000, 4), CASE.changed(gain={"ask": "worth * stake - 0.12"}))
    found = SourceTrainer(table, rows, FREE).fit("auto").consult(table, rows)
    is_large = (table["stake"].to_numpy() > 2) & (table["length"].to_numpy() > 130)  # billed over 0.12
    assert not found.consulted[is_large, 1].any()
    assert (payoff.expected(rows, found.probabilities).argmax(axis=1)[is_large] == 3).mean() > 0.8


def test_among_eight_sources_two_that_tell_something_are_found_without_every_subset():
    rng = np.random.default_rng(5)
    x = rng.normal(size=(8, 600))
    table = pl.DataFrame({f"x{n}": x[n] for n in range(8)} | {"y": (x[2] + x[6] > 0).astype(int)})
    sources = {f"s{n}": {"columns": [f"x{n}"], "price": 0.04} for n in range(8)}
    table, rows = load(table, Case(outcome="y", answers={"right": 1, "wrong": 0}, sources=sources))
    trainer = SourceTrainer(table, rows, [])
    assert trainer.fit("best fixed set").stages[-1].sources == (2, 6)
    shares = trainer.fit("auto").consult(table, rows).consulted.mean(axis=0)
    assert 1.4 < shares[[2, 6]].sum() < 1.95
    assert np.delete(shares, [2, 6]).sum() < 0.05
    assert len(trainer._fitted) < 70


def test_a_plan_holds_only_what_a_policy_file_can_and_reads_a_half_filled_file(auto, tmp_path):
    def check(value):
        if is_dataclass(value):
            value = tuple(getattr(value, field.name) for field in fields(value))
        if isinstance(value, tuple):
            return all(map(check, value))
        if isinstance(value, np.ndarray):
            return value.dtype != object
        return value is None or isinstance(value, str | int | float)

    assert check(auto)
    table, rows = load(generate(200, 6))
    part = keep(table, CASE, np.tile([True, False, False], (200, 1)))
    part.write_csv(tmp_path / "part.csv")
    read = read_table(tmp_path / "part.csv", auto.needs, Reading()).frame
    assert np.array_equal(auto.consult(read, rows).wanted, auto.consult(part, rows).wanted)


def test_a_source_may_not_have_the_name_of_a_model():
    with pytest.raises(InputError, match="Rename the source"):
        list_models(CASE.changed(sources={"auto": {"answer": "small", "price": 1}}))


def buy_large_where(table, flags):
    return load(keep(table, CASE, np.column_stack([flags | True, flags, flags | True])))


def test_rows_bought_by_a_rule_and_at_random_are_weighted_back_to_the_table(new):
    table = generate(4_000, 7)
    is_unsure = table["sure"].to_numpy() < 0.55
    bought = is_unsure | (np.random.default_rng(7).random(4_000) < 0.15)
    table, rows = buy_large_where(table, bought)
    assert [check.code for check in check_coverage(table, rows, FREE)] == ["partly-bought"]
    factor = weigh_complete_rows(table, rows, FREE)
    assert np.array_equal(factor > 0, bought)
    assert np.average(is_unsure, weights=factor) == pytest.approx(is_unsure.mean(), abs=0.03)
    trainer = SourceTrainer(table, rows, FREE)
    auto, fixed = (net_gain(*new, trainer.fit(name).consult(*new)) for name in ("auto", "best fixed set"))
    assert auto > fixed + 0.02


def test_a_complete_table_needs_no_weights(new):
    assert check_coverage(*new, FREE) == ()
    assert weigh_complete_rows(*new, FREE) == pytest.approx(1)


@pytest.mark.parametrize(
    ("chance", "reason"),
    [
        (pl.lit(0.01), "rows have every source"),
        (pl.col("sure") < 0.6, "hardly ever bought"),
        (0.2 + 0.6 * (pl.col("truth") == "a"), "differ in their outcomes"),
    ],
)
def test_purchases_that_cannot_stand_for_the_table_are_refused(chance, reason):
    table = generate(2_000, 8).with_columns(small=pl.lit("a"))
    chances = table.with_columns(chance=chance)["chance"].to_numpy()
    with pytest.raises(InputError, match=f"{reason}.*random share"):
        check_coverage(*buy_large_where(table, np.random.default_rng(8).random(2_000) < chances), FREE)
