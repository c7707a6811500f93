import json
from datetime import datetime

import polars as pl
import pytest

from netgain.api.costs import costs
from netgain.errors import InputError


@pytest.fixture
def porto(shared):
    path = shared / "data" / "porto_seguro_model_costs.csv"
    columns = {"name": "model", "effect": "average_precision", "upfront": "fit_ms", "per_run": "score_ms"}
    return lambda **settings: costs(path, **columns, **settings).to_dict()


def against_naive_bayes(summary, name):
    pairs = {(pair["challenger"], pair["incumbent"]): pair for pair in summary["break_even"]}
    return pairs[name, "gaussian_nb"]


def study(changes=(), **settings):
    table = {"plan": ["rent", "buy"], "good": [2.0, 4.0], "setup": [0.0, 100.0], "each": [10.0, 0.0]}
    frame = pl.DataFrame(table | dict(changes))
    return costs(
        frame, **{"name": "plan", "effect": "good", "upfront": "setup", "per_run": "each"} | settings
    )


def test_porto_seguro_costs_per_point_of_precision(porto):
    summary = porto()
    options = {option["name"]: option for option in summary["options"]}
    assert options["gaussian_nb"]["ratio"] == pytest.approx((4243.83 + 590.82) / 5.33, rel=1e-14)
    assert [round(options[name]["ratio"], 2) for name in ("gaussian_nb", "lightgbm")] == [907.06, 6789.58]
    assert round(options["lightgbm"]["times_best_ratio"], 1) == 7.5
    assert round(options["lightgbm"]["effect_to_match_ratio"], 1) == 40.6
    assert [name for name in options if not options[name]["dominated"]] == [
        "gaussian_nb",
        "logistic",
        "lightgbm",
    ]
    assert summary["verdict"] == {
        "choice": "gaussian_nb",
        "text": "gaussian_nb is the best value, at 907.06 for each unit of average precision; "
        "the next step up, logistic, costs 63,545.57 for each unit gained. "
        "logistic breaks even with gaussian_nb in cost for each unit of average precision at run 34.",
    }


def test_porto_seguro_break_even(porto):
    summary = porto()
    assert len(summary["break_even"]) == 8 * 7
    lightgbm, logistic = (against_naive_bayes(summary, name) for name in ("lightgbm", "logistic"))
    assert (lightgbm["run"], lightgbm["run_per_effect"]) == (None, None)
    assert (logistic["run"], logistic["run_per_effect"]) == (36, 34)
    assert [porto(runs=runs)["verdict"]["choice"] for runs in (33, 34)] == ["gaussian_nb", "logistic"]


def test_porto_seguro_logistic_pays_if_run_daily_and_not_if_run_monthly(porto):
    monthly = against_naive_bayes(porto(runs_per_year=12, lifetime_days=365), "logistic")
    assert (monthly["before_retraining"], monthly["before_retraining_per_effect"]) == (False, False)
    daily = against_naive_bayes(porto(runs_per_year=365, lifetime_days=365), "logistic")
    assert (daily["days"], daily["days_per_effect"], daily["before_retraining"]) == (36, 34, True)
    discounted = against_naive_bayes(porto(runs_per_year=12, discount_rate=0.08), "logistic")
    assert discounted["run"] == 41


@pytest.mark.parametrize("start", ["2030-01-01", datetime(2030, 1, 1, 9)])
def test_the_summary_is_json_and_dates_the_break_even(start):
    summary = study(runs_per_year=365, lifetime_days=3, start=start).to_dict()
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert summary["verdict"]["text"].endswith("at run 5, on 2030-01-06, too late for its lifetime.")


def test_the_table_holds_the_summary_options():
    for result in (study(), study(lower_is_better=True)):
        assert result.table().to_dicts() == result.to_dict()["options"]
        assert result.table().schema["ratio"] == pl.Float64


def test_lower_is_better_chooses_the_cheapest_and_prices_the_step():
    summary = study({"good": [4.0, 2.0]}, lower_is_better=True).to_dict()
    assert summary["verdict"]["text"] == (
        "rent is the cheapest sound option, at 10; the next step up, buy, costs 45 for each unit gained. "
        "buy breaks even with rent in total cost at run 10."
    )
    assert [check["code"] for check in summary["checks"]] == ["no-ratio"]


def test_one_option_with_no_running_cost():
    frame = pl.DataFrame({"n": [7], "e": [2], "c": [6.5]})
    summary = costs(frame, name="n", effect="e", upfront="c").to_dict()
    assert (summary["verdict"]["choice"], summary["break_even"]) == ("7", [])


def test_runs_beyond_one_lifetime_are_pointed_out():
    for runs, codes in [(12, []), (13, ["runs-outlast-lifetime"])]:
        checks = study(runs=runs, runs_per_year=12, lifetime_days=365).to_dict()["checks"]
        assert [check["code"] for check in checks] == codes


@pytest.mark.parametrize(
    ("changes", "settings", "message"),
    [
        ({"setup": [1.0, None]}, {}, r"'setup' is blank or infinite in 1 row \(row 2\)"),
        ({"good": [float("inf"), 1.0]}, {}, r"'good' .*row 1"),
        ({"each": [-1.0, 1.0]}, {}, "'each' is negative"),
        ({"good": [1e-300, 1.0]}, {}, "Use another unit"),
        ({"plan": ["buy", "Buy "]}, {}, "repeats 'buy'"),
        ({"plan": ["buy", None]}, {}, "Give every option a name"),
        ({}, {"effect": "goood"}, "Did you mean 'good'"),
        ({}, {"runs": -1}, "runs is -1"),
        ({}, {"runs_per_year": 1, "start": "1/2/2030"}, "year-month-day"),
    ],
)
def test_bad_input_is_refused_with_its_cause(changes, settings, message):
    with pytest.raises(InputError, match=message):
        study(changes, **settings)


def test_too_many_options_are_refused():
    with pytest.raises(InputError, match="201 rows"):
        costs(pl.DataFrame({"n": range(201), "x": 1.0}), name="n", effect="x", upfront="x")
