"""Ordering several products from recent sales, under sold-out days and a shared limit."""

import itertools
import json
import tomllib
from datetime import date

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import netgain
from netgain import Case, InputError
from netgain.cli import app
from netgain.inputs.binding import bind
from netgain.inputs.recent_sales import LEVEL, RecentSales

GAIN = "3 * min(bake, sold) - bake"
CAPS = {"action": "baked", "caps": True}


def case(lead=1, gain=GAIN, series="loaf", **keys):
    quantity = {"name": "bake", "min": 0, "step": 1, "lead_days": lead, "gain": gain}
    return Case(outcome="sold", quantity=quantity, columns={"time": "day", "series": series}, **keys)


def bakery(days=140, sizes=(8, 30, 90), step=1, level=lambda day: 1):
    day, loaf = np.indices((days, len(sizes))).reshape(2, -1)
    mean = np.array(sizes)[loaf] * np.where(day * step % 7 == 5, 1.6, 1) * level(day)
    return pl.DataFrame(
        {
            "day": np.datetime64("2024-01-01") + day * step,
            "loaf": np.array(["rye", "spelt", "white"])[loaf],
            "sold": np.random.default_rng(0).poisson(mean),
        }
    )


def stocked(table, share=1.0):
    """What the till shows if each product is baked to about this share of its mean demand."""
    noise = pl.Series(np.random.default_rng(1).uniform(0.8, 1.2, table.height))
    baked = (share * pl.col("sold").mean().over("loaf") * noise).ceil()
    return table.with_columns(baked=baked).with_columns(sold=pl.min_horizontal("sold", "baked"))


def profit(order, demand):
    return float((3 * np.minimum(order, demand) - np.asarray(order)).sum())


@pytest.fixture(scope="module")
def policy():
    return netgain.fit(bakery()[:360], case())


@pytest.mark.parametrize("lead", [1, 3])
def test_no_order_depends_on_an_outcome_inside_its_lead(lead):
    table = stocked(bakery(90), 1.1)
    fitted, today = netgain.fit(table[:210], case(lead, history=CAPS)), table[240:243].select("day", "loaf")

    def decide(first_scrambled):
        is_late = pl.int_range(pl.len()) >= 3 * first_scrambled
        return fitted.decide(
            today, recent=table.with_columns(sold=pl.when(is_late).then(0).otherwise("sold"))
        )

    assert decide(81 - lead).equals(decide(90))
    assert not decide(80 - lead).equals(decide(90))


def test_folds_leave_the_lead_between_training_and_judging():
    rows = bind(bakery(60), case(4))
    assert {rows.time[test].min() - rows.time[train].max() for train, test in rows.splitter.folds(3, 0)} == {
        4
    }


def test_a_saved_policy_knows_its_last_days_and_warns_once_they_are_old(policy, tmp_path):
    table = bakery()
    policy.save(tmp_path / "p.policy")
    loaded, tomorrow = netgain.load(tmp_path / "p.policy"), table[360:363]
    assert loaded.decide(tomorrow).equals(policy.decide(tomorrow, recent=table))
    assert len(loaded.fitted.recent.time) < 360
    with pytest.warns(UserWarning, match="20 days before these rows.*--recent"):
        loaded.decide(table[-3:])


def test_recent_sales_that_would_go_unused_are_refused(policy):
    table = bakery()
    with pytest.raises(InputError, match="'day' holds numbers, but held dates"):
        policy.decide(table[-3:], recent=table.with_columns(pl.col("day").cast(int) + 25_569))
    with pytest.raises(InputError, match="no rows"):
        policy.decide(table[-3:], recent=table[:0])


def test_orders_follow_a_level_that_training_never_saw():
    table = bakery(260, level=lambda day: np.exp(np.sin(day / 12) / 3) * np.where(day < 200, 1, 3))
    late = table[-60:]
    orders = netgain.fit(table[:540], case()).decide(late.drop("sold"), recent=table)["action"]
    assert profit(orders, late["sold"]) > 0.85 * profit(late["sold"], late["sold"])


@pytest.mark.parametrize(("start", "slope"), [(0, 0), (100, 2)])
def test_a_level_that_never_falls_is_still_followed(start, slope):
    table = bakery(60, sizes=(1,)).with_columns(sold=start + slope * pl.int_range(60))
    orders = netgain.fit(table[:-1], case()).decide(table[-1:])["action"]
    assert orders[0] == pytest.approx(start + 59 * slope, rel=0.1)


def test_a_new_product_starts_at_the_others_mean_and_then_follows_its_own_sales(policy):
    days = bakery()[360:].filter(loaf="rye").with_columns(loaf=pl.lit("bun"), sold=400)
    orders = policy.decide(days.drop("sold"), recent=pl.concat([bakery(), days], how="vertical_relaxed"))[
        "action"
    ]
    assert 20 < orders[0] < 100
    assert orders[-7:].median() == pytest.approx(400, rel=0.25)


def test_closed_and_missing_days_leave_the_level_alone():
    table, is_holiday = bakery(70), pl.col("day").is_between(date(2024, 3, 1), date(2024, 3, 8))
    closed = table.with_columns(sold=pl.when(is_holiday).then(0).otherwise("sold"))
    after_closed, after_missing = (
        RecentSales.from_table(each, case()).compute_features(table[-3:])
        for each in (closed, table.filter(~is_holiday))
    )
    assert after_closed.equals(after_missing)
    assert after_closed[LEVEL].to_list() == pytest.approx([8.8, 33, 99], rel=0.25)


@pytest.mark.parametrize(("step", "back"), [(1, [7, 14, 21, 28]), (7, [1, 2, 3, 4]), (30, [1, 2, 3, 4])])
def test_the_baseline_is_the_mean_of_the_last_four_such_weekdays(step, back):
    table = bakery(50, step=step).with_columns(mine=20)
    result = netgain.evaluate(table, case(step), decisions="mine")
    thumb = table.select(pl.mean_horizontal(pl.col("sold").shift(n).over("loaf").alias(str(n)) for n in back))
    assert result.to_dict()["today"] == "the mean of the last four such weekdays"
    assert result.ledger()["baseline_action"][-60:].to_list() == np.rint(thumb.to_series()[-60:]).to_list()


def test_without_a_lead_the_baseline_is_each_series_own_constant():
    table = bakery(99).with_columns(mine=20, margin=pl.col("loaf").replace_strict({"rye": 1.5}, default=5.0))
    summary = netgain.evaluate(
        table, case(None, "margin * min(bake, sold) - bake"), decisions="mine"
    ).to_dict()
    best = (
        max((own["margin"] * np.minimum(own["sold"], order) - order).sum() for order in range(200))
        for own in table.partition_by("loaf")
    )
    assert summary["baseline"]["gain"] == pytest.approx(sum(best))


def test_series_are_found_where_the_case_names_none_and_the_monitor_keeps_their_constants():
    table = bakery(120)
    found = netgain.fit(table[:270], case(None, series=[]), "linear")
    assert found.case.columns.series == ("loaf",)
    (period,) = netgain.monitor(table[270:], found, by="day", every="year").to_dict()["periods"]
    assert period["baseline_gain"] > 0.8 * profit(table["sold"][270:], table["sold"][270:])


def test_the_monitor_orders_from_the_outcomes_in_its_table(policy):
    table = bakery()
    later = table[360:].with_columns(sold=pl.when(pl.col("day") < pl.col("day").max()).then("sold"))
    orders = policy.decide(later, recent=later)["action"]
    (period,) = netgain.monitor(later, policy, by="day", every="year").to_dict()["periods"]
    assert period["gain"] == pytest.approx(profit(orders[:-3], table["sold"][360:-3]))


@pytest.mark.parametrize(("start", "slope"), [(30, 0.5), (500, -0.45)])
def test_a_trend_does_not_start_again_at_new_year(start, slope):
    table = bakery(745, sizes=(1,), level=lambda day: start + slope * day)
    orders = netgain.fit(table[:731], case(None), "linear").decide(table[731:])["action"]
    assert orders.mean() == pytest.approx(table["sold"][731:].mean(), rel=0.15)


def test_a_service_level_of_999_in_1000_is_met():
    demand = np.random.default_rng(0).exponential(50, (2, 6_000)).round()
    quantity = {"min": 0, "gain": "-999 * max(need - quantity, 0) - max(quantity - need, 0)"}
    fitted = netgain.fit(
        {"need": demand[0], "x": demand[1]}, Case(outcome="need", quantity=quantity), "linear"
    )
    assert fitted.decide({"x": demand[1, :50]})["action"].mean() == pytest.approx(50 * np.log(1000), rel=0.15)


@pytest.mark.parametrize(
    "test", ["bake == 777", "bake == 7 * crate", "bake / crate == 7", "776 < bake < 778"]
)
def test_a_price_that_holds_at_one_quantity_is_found(test):
    table = bakery(40, sizes=(600,)).with_columns(crate=111)
    pallet = case(None, f"3 * min(bake, sold) - where({test}, 0.5, 1) * bake")
    assert set(netgain.fit(table, pallet, "constant").decide(table)["action"]) == {777}


def test_demand_is_learned_and_valued_from_sales_that_sold_out():
    table = bakery(200)
    sales = stocked(table, 0.95)
    result = netgain.compare(sales, case(history=CAPS, baseline={"column": "baked"}), "linear", folds=2)
    ledger, (own,) = result.ledger(), result.to_dict()["candidates"]
    judged = slice(-ledger.height, None)

    def uplift(demand):
        return profit(ledger["action"], demand[judged]) - profit(sales["baked"][judged], demand[judged])

    assert own["uplift_low"] < uplift(table["sold"]) < own["uplift_high"]
    assert own["uplift"] == pytest.approx(uplift(table["sold"]), rel=0.3)
    assert own["floor"]["uplift"] == pytest.approx(uplift(sales["sold"]))
    assert own["floor"]["uplift"] < 0 < own["uplift"]
    assert "lost-sales" in {check["code"] for check in result.to_dict()["checks"]}


def test_an_order_within_the_stock_is_valued_exactly():
    table = bakery(60)
    sales = stocked(table).with_columns(fewer=pl.col("baked") - 2)
    (own,) = netgain.evaluate(sales, case(history=CAPS), decisions="fewer").to_dict()["candidates"]
    assert own["gain"] == pytest.approx(profit(sales["fewer"], table["sold"]))


def test_exploring_orders_more_and_the_monitor_reads_the_orders_as_the_stock():
    table = bakery(160)
    fitted = netgain.fit(stocked(table)[:300], case(history=CAPS), "linear")
    later, recent = table[300:], table.with_columns(baked=999)
    usual, explored = (fitted.decide(later, recent=recent, explore=share) for share in (None, 0.3))
    is_more = explored["action"] > usual["action"]
    assert 0.2 < is_more.mean() < 0.4
    assert explored["propensity"].to_list() == pytest.approx(np.where(is_more, 0.3, 0.7))
    till = explored.with_columns(sold=pl.min_horizontal("sold", "action"))
    watched = netgain.monitor(till, fitted, by="day", every="year")
    assert watched.table()["gain"].sum() == pytest.approx(profit(explored["action"], later["sold"]))
    assert not watched.alarm
    named = netgain.monitor(till.with_columns(baked="action"), fitted, by="day", every="year")
    assert named.table().equals(watched.table())


@pytest.mark.parametrize(
    ("table", "keys", "message"),
    [
        (stocked(bakery(40)), {}, r"stops at 'baked'.*\[history\]"),
        (bakery(40).with_columns(baked=20), {"history": CAPS}, "above the stock"),
        (stocked(bakery(40), 0.05), {"history": CAPS}, "Nearly every row"),
        (bakery(40), {"lead": 20}, "longer history"),
        (pl.concat([bakery(40)] * 2), {}, "one row for each 'day'"),
        (bakery(40), {"capacity": {"oven": {"count": 9}}}, "bake = "),
    ],
)
def test_what_would_mislead_is_refused(table, keys, message):
    with pytest.raises(InputError, match=message):
        netgain.fit(table, case(**keys), "linear")


@pytest.mark.parametrize("limit", [{"count": 19, "per": "day"}, {"budget": 9.5, "cost": 0.5}])
def test_one_limit_is_shared_out_by_marginal_gain(limit):
    table = bakery(1, sizes=(1, 1, 1)).with_columns(price=pl.Series([9, 3, 5]))
    days = pl.concat(
        table.with_columns(day=pl.col("day") + pl.duration(days=n), sold=n + 1) for n in range(49)
    )
    oven = case(None, "price * min(bake, sold) - bake", capacity={"bake": limit})
    days = days.with_columns(sold=(pl.col("sold") + 6) // 7 * 2)  # 2, 4 and so on to 14, equally often
    decided = netgain.fit(days, oven, "constant", rule="expected-gain").decide(days[:6])

    def worth(orders):
        return sum(
            p * np.minimum(q, range(2, 15, 2)).mean() - q for p, q in zip((9, 3, 5), orders, strict=True)
        )

    best = max(worth(each) for each in itertools.product(range(15), repeat=3) if sum(each) <= 19)
    assert [worth(decided["action"][day : day + 3]) for day in (0, 3)] == pytest.approx([best, best])


def test_the_baseline_and_every_candidate_keep_to_the_limit():
    oven = case(capacity={"bake": {"count": 100, "per": "day"}})
    result = netgain.compare(bakery(45), oven, ["mean-forecast", "linear"], folds=2)
    for name in ("mean-forecast", "linear"):
        totals = result.ledger(name).select("action", "baseline_action").to_numpy().sum(axis=0)
        assert totals.tolist() == [100 * 30] * 2
    (use,) = result.to_dict()["capacity"]
    assert (use["used"], use["allowed"]) == (3_000, 3_000)
    assert 1 < use["worth_of_one_more"] <= 2


def test_init_finds_the_series_the_lead_and_the_stock():
    table = pl.concat(stocked(bakery(30)).with_columns(shop=number) for number in (1, 2))
    written = tomllib.loads(netgain.template(table, "perishables"))
    assert written["columns"]["series"] == ["loaf", "shop"]
    assert (written["quantity"]["lead_days"], written["history"]) == (1, CAPS)
    assert tomllib.loads(netgain.template(bakery(30, step=7), "perishables"))["quantity"]["lead_days"] == 7


def test_decide_prints_an_order_sheet(policy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    policy.save("p.policy")
    bakery()[:-3].write_csv("till.csv")
    (tomorrow := bakery()[-3:].drop("sold")).write_csv("tomorrow.csv")
    command = ["decide", "tomorrow.csv", "p.policy", "--recent", "till.csv", "--out", "sheet.csv"]
    orders = policy.decide(tomorrow, recent=bakery())["action"].to_list()
    lines = [line.split() for line in CliRunner().invoke(app, command).stdout.splitlines()[:4]]
    assert lines == [
        ["day", "loaf", "bake"],
        *(["2024-05-19", n, str(q)] for n, q in zip(tomorrow["loaf"], orders, strict=True)),
    ]
    sheet = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["sheet"]
    assert [line["action"] for line in sheet] == orders


def test_products_that_nearly_always_sell_out_prove_no_more_than_the_floor():
    table = stocked(bakery(240), 0.62)
    assert 0.93 < (table["sold"] == table["baked"]).mean() < 0.99
    result = netgain.compare(table, case(baseline={"column": "baked"}, history=CAPS), "linear", folds=2)
    (found,) = result.to_dict()["candidates"]
    assert found["uplift_low"] < found["floor"]["uplift"] + 0.2 * (found["uplift"] - found["floor"]["uplift"])


def test_a_week_that_two_folds_divide_has_one_allowance():
    table, weekly = bakery(), case(capacity={"bake": {"count": 500, "per": "week"}})
    ledger = netgain.compare(table, weekly, "linear", folds=4).ledger()
    assert ledger.group_by(pl.col("day").dt.truncate("1w")).agg(pl.sum("action"))["action"].max() == 500
