import re

import numpy as np
import polars as pl
import pytest
from memos import scored, screening
from tables import simple

import netgain
from netgain.report.memo.context import list_context, list_omissions, list_risks
from netgain.report.memo.headline import write_headline
from netgain.report.memo.page import draw_exhibits

FLAT = {"approve": {"good": 0, "fraud": -100}, "block": -10}


def blocking(frauds, goods, rows=1_000, columns=("acts",), **changes):
    """Blocking a fraud gains 90 over approving it, and blocking a good payment loses 10."""
    table = pl.DataFrame({"fraud": [1] * frauds + [0] * (rows - frauds)})
    acts = pl.Series(["block"] * (frauds + goods) + ["approve"] * (rows - frauds - goods))
    table = table.with_columns(**dict.fromkeys(columns, acts))
    return netgain.evaluate(
        table, simple(**{"gain": FLAT, "accept": "unstated-history"} | changes), decisions=columns
    )


def list_bars(exhibit):
    return [(round(bar["x"]), round(bar["x2"])) for bar in exhibit.chart["layer"][1]["data"]["values"]]


def workload(**upkeep):
    return {"rows_per_run": 1_000, "runs_per_year": 12, "years": 2, "candidates": {"acts": upkeep}}


def test_the_facts_are_those_worked_by_hand():
    # 100 x 90 - 100 x 10 = 8,000 a month, less 1,000 to run: 21,000 is repaid in three months.
    words = write_headline(blocking(100, 100, workload=workload(upfront=21_000, yearly=12_000)).to_dict())
    gain, _, cost, payback = words.facts
    assert words.finding == "It earns about 96,000 USD more a year than today's practice (approve)."
    assert gain[1:] == ("+96,000", "USD a year, before costs")
    assert cost[1:] == ("21,000", "USD to set up, then 12,000 a year")
    assert payback[1:] == ("In 3 months", "worth 147,000 USD over 2 years, after costs")


@pytest.mark.parametrize(
    ("arguments", "reason", "says"),
    [
        ({"frauds": 3, "goods": 10}, "unproven", "could be luck"),
        ({"frauds": 10, "goods": 500}, "no-better", "about 4,100 USD less"),
        ({"frauds": 100, "goods": 100, "min_worthwhile": 50}, "too-small", "too small to matter"),
        ({"frauds": 100, "goods": 100, "workload": workload(upfront=1e6)}, "too-costly", "doesn't repay"),
        ({"frauds": 100, "goods": 100, "gain": {"approve": 1, "block": 1}}, "no-difference", "no difference"),
        ({"frauds": 100, "goods": 100, "capacity": {"block": {"count": 5}}}, "ruled-out", "stated limit"),
    ],
)
def test_keep_gives_its_reason(arguments, reason, says):
    result = blocking(**arguments)
    words = write_headline(result.to_dict())
    assert result.verdict.reason == reason
    assert words.decision.startswith("Change nothing")
    assert says in words.finding
    assert (
        draw_exhibits(result.to_dict())["candidates"].finding == "No option is shown to be worth the change"
    )


def test_the_first_line_is_the_action_in_the_cases_words_and_a_tie_follows():
    named = {"row": "payment", "actions": {"block": "stop"}}
    words = write_headline(blocking(150, 100, columns=("one", "two"), words=named).to_dict())
    assert words.decision == "Stop about one payment in four, instead of none."
    assert "“two” would do about as well" in words.option


def test_a_model_too_dear_to_repay_its_set_up_has_one_story():
    # 96,000 a year is real, and 200,000 over two years is more.
    summary = blocking(100, 100, workload=workload(upfront=200_000)).to_dict()
    exhibits, words = draw_exhibits(summary), write_headline(summary)
    assert summary["verdict"]["tied_with"] == ["acts"]
    assert "That is real" in words.finding
    assert "tie" not in f"{words} {exhibits['candidates']}"
    assert list_bars(exhibits["bridge"])[-2:] == [(96_000, -4_000), (0, -4_000)]


def test_negligible_computer_time_gives_the_most_that_it_may_cost_and_no_return():
    result = blocking(100, 100, workload=workload(fit_seconds=1, price_per_hour=0.4))
    label, value, note = write_headline(result.to_dict()).facts[-1]
    assert (label, value, "negligible" in note) == ("Worth paying up to", "192,000", True)
    assert not re.search("Return|Payback", result.to_text(details=True))
    assert "payback" not in draw_exhibits(result.to_dict())


def test_a_limit_whose_doubling_adds_little_gives_the_amount():
    # Amounts of a million blur the uplift. Doubling the 50 reviews catches 50 more frauds of 60, whatever the blur.
    table = pl.DataFrame({"fraud": [1] * 100 + [0] * 900, "amount": [1e6] * 50 + [60.0] * 950})
    gain = {"approve": {"good": 0, "fraud": "-amount"}, "review": {"good": -1, "fraud": 0}}
    case = simple(gain=gain, capacity={"review": {"count": 50}}, columns={"trusted": "amount"})
    result = netgain.evaluate(
        table.with_columns(p=pl.col("fraud") * 1.0), case, scores="p", rules="expected-gain"
    )
    assert "would add about 3,000 USD" in draw_exhibits(result.to_dict())["capacity"].finding


@pytest.mark.parametrize("by", ["customer", "who"])
def test_small_groups_are_pooled_and_never_named(by):
    table = scored().with_columns(pl.format("Person {}", pl.int_range(pl.len()) % 100).alias(by))
    table = table.with_columns(
        pl.when(pl.int_range(pl.len()) < 500).then(pl.lit("walk-in")).otherwise(by).alias(by)
    )
    summary = netgain.evaluate(table, simple(), scores="score", rules=0.1, by=by).to_dict()
    sizes = {row["segment"]: row["rows"] for row in summary["segments"]["rows"]}
    assert sizes == ({"(all others)": 3_000} if by == "customer" else {"walk-in": 500, "(all others)": 2_500})
    assert "Person" not in str(summary)


def test_a_model_that_is_worse_than_none_is_no_best_buy():
    table = scored(600).with_columns(wild=pl.col("score").reverse() ** 4)
    costs = {"score": {"upfront": 500}, "wild": {"upfront": 1}}
    case = netgain.Case(outcome="fraud", effect="log_loss", workload=workload() | {"candidates": costs})
    summary = netgain.evaluate(table, case, scores=["score", "wild"]).to_dict()
    assert [option["dominated_by"] for option in summary["options"]] == [[], ["no model"]]
    assert "wild" not in draw_exhibits(summary)["frontier"].finding
    assert write_headline(summary).decision == "Use the model “score”."
    assert "in log loss (lower is better)" in write_headline(summary).finding


def test_costs_has_one_pair_and_one_break_even_throughout():
    # For each parcel: (100 + 10 n) / 50 against (1,000 + 4 n) / 100, which meet at n = 50.
    table = {
        "name": ["nothing", "van", "robot"],
        "parcels": [0, 50, 100],
        "once": [0, 100, 1_000],
        "each": [0, 10, 4],
    }
    study = netgain.costs(
        table, name="name", effect="parcels", upfront="once", per_run="each", runs=20, unit="EUR"
    )
    words, chart = write_headline(study.to_dict()), draw_exhibits(study.to_dict())["break_even"]
    assert (
        words.option
        == f"{chart.finding}."
        == "“robot” breaks even with “van” in cost for each unit of parcels at run 50."
    )
    assert "Break-even: run 50" in str(chart.chart)
    assert re.search(r"Break-even against van\n.*\n.*\n  robot .* run 50$", repr(study), re.MULTILINE)
    assert words.facts[2] == ("Cost per unit", "6", "EUR for each unit of parcels")


def lending(**history):
    rng = np.random.default_rng(0)
    debt, savings = rng.normal(size=(2, 3_000))
    bad = rng.random(3_000) < 1 / (1 + np.exp(2 - debt + 1.5 * savings))
    table = {"debt": debt, "savings": savings, "bad": bad * 1, "done": np.where(debt < 0, "lend", "refuse")}
    gain = {"lend": {0: 15, 1: -80}, "refuse": 0}
    return table, netgain.Case(outcome="bad", gain=gain, history={"action": "done"} | history)


def test_the_trial_is_the_next_step_of_a_policy_and_the_swaps_have_a_chart():
    summary = netgain.fit(*lending(hides="refuse"), "logistic").to_dict()
    step, swaps = write_headline(summary).next_step, draw_exhibits(summary)["swaps"]
    assert "choose “lend” for a random" in step
    assert (
        f"that would get “refuse”, until that makes at least {summary['verdict']['trial']['rows']:,}." in step
    )
    assert re.search(r"From “refuse” to “lend”.*\(unproven\)", str(swaps.chart))


def test_without_randomisation_the_trial_is_the_whole_answer():
    summary = netgain.compare(*lending(changes=True), "linear", folds=2, repeats=1).to_dict()
    words = write_headline(summary)
    assert words.decision == "Run a trial before you change anything."
    assert [fact.label for fact in words.facts] == ["Size of the trial", "Its expected cost"]
    assert not draw_exhibits(summary)
    assert "no change can be valued" in summary["verdict"]["text"]


def test_the_memo_says_what_is_bought_for_whom_and_what_that_saves():
    # A check reveals the fraud for 5, which only the one payment in four of 1,000 is worth.
    fraud = np.random.default_rng(0).random(1_200) < 0.2
    table = {"fraud": fraud * 1, "check": fraud * 1.0, "amount": [1_000.0, 1.0, 2.0, 3.0] * 300}
    gain = {"approve": {"good": 0, "fraud": "-amount"}, "block": {"good": "-amount", "fraud": 0}}
    case = simple(sources={"bureau": {"columns": ["check"], "price": 5}}, baseline="approve", gain=gain)
    summary = netgain.compare(table, case, "auto", folds=2, repeats=1).to_dict()
    (heading, points), *_ = list_context(summary).items()
    assert write_headline(summary).decision == "Buy “bureau” for about one case in four."
    assert (heading, points[0]) == ("Who gets “bureau” most often", "100% of cases whose “amount” is over 3.")
    assert "The bill is 1,500 on" in points[-1].replace(" USD", "")
    assert "4,500 USD less than buying for every case" in points[-1]


def test_a_single_row_has_no_range():
    result = blocking(1, 0, rows=1)
    assert write_headline(result.to_dict()).facts[1].value == "Not known"
    assert "too few cases for a range" in result.to_html()


def test_what_would_change_the_answer_and_what_was_left_out():
    # The gain is 100 x (100 - price) - 100 x price, so it is gone at a price of 50.
    priced = {
        "gain": FLAT | {"block": "-block_price"},
        "assumptions": {"block_price": {"value": 10, "high": 80}},
    }
    summary = blocking(100, 100, not_counted=["angry customers"], **priced).to_dict()
    at = summary["sensitivity"]["figures"][0]["flips"][-1]["at"]
    assert 35 < at < 50
    assert list_risks(summary)[0] == (
        f"If “block price” is above {at:.3g} (assumed: 10), choose “approve” for every case. "
        "That is within its stated range."
    )
    assert list_omissions(summary)[:2] == ["Angry customers.", "The cost of building and running a model."]


def test_the_bridge_runs_from_today_to_the_gain_after_running_cost():
    result = blocking(100, 100, workload=workload(yearly=12_000))
    bridge = draw_exhibits(result.to_dict())["bridge"]
    assert bridge.finding == "Better decisions bring in 108,000 USD, and worse ones give back 12,000"
    steps = list_bars(bridge)
    assert steps == [(0, 108_000), (108_000, 96_000), (96_000, 84_000), (0, 84_000)]


def test_charts_are_valid_altair_objects_with_their_findings_and_save_as_images(tmp_path):
    charts = screening().charts()
    assert " ".join(charts["payback"].to_dict()["title"]["text"]).startswith("It pays for itself in")
    for suffix, start in ((".png", b"\x89PNG"), (".svg", b"<svg")):
        charts["bridge"].save(path := tmp_path / f"bridge{suffix}")
        assert path.read_bytes().startswith(start)
