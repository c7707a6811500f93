import time

import numpy as np
import numpy_financial as npf
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from tables import only, payments, simple

import netgain
from netgain import Case, InputError
from netgain.economics.resource_usage import FoldTiming, Usage
from netgain.learn.cross_validation import _keep_comparable

TABLE = payments(4_000)
# Blocking every payment earns less than approving every one.
GOODWILL = {
    "approve": {"good": "0.02 * amount", "fraud": "-0.98 * amount"},
    "block": {"good": -4, "fraud": 0},
}
MONTHLY = {
    "rows_per_run": 1_000,
    "runs_per_year": 12,
    "years": 3,
    "discount_rate": 0.08,
    "retrain_every_days": 365,
}


def evaluate_table(table=TABLE, scores="score", **keys):
    return netgain.evaluate(table, simple(**keys), scores=scores, rules=0.02)


def test_net_present_value_agrees_with_numpy_financial():
    costs = {
        "upfront": 9_000,
        "yearly": 1_200,
        "fit_seconds": 3_600,
        "predict_seconds": 36,
        "price_per_hour": 500,
    }
    found = only(evaluate_table(workload=MONTHLY | {"candidates": {"score": costs}, "start": "2025-01-01"}))
    rate, spent = 1.08 ** (1 / 12) - 1, np.r_[9_000, np.full(36, 100 + 5.0)]
    spent[[0, 12, 24]] += 500
    flows = {key: np.r_[0, np.full(36, found[key] / 4)] - spent for key in ("uplift", "uplift_low")}
    assert found["npv"] == pytest.approx(npf.npv(rate, flows["uplift"]))
    assert found["npv_low"] == pytest.approx(npf.npv(rate, flows["uplift_low"]))
    assert found["roi"] == pytest.approx(found["npv"] / npf.npv(rate, spent))
    assert found["uplift_a_year"] == pytest.approx(found["uplift"] * 3)
    assert found["payback_run"] == next(
        run for run in range(1, 37) if npf.npv(rate, flows["uplift"][: run + 1]) >= 0
    )
    assert found["payback_date"] > "2025-03-01"


def test_a_real_gain_that_does_not_repay_its_cost_is_kept_out():
    result = evaluate_table(
        workload=MONTHLY | {"candidates": {"score": {"yearly": 1e6}}}, not_counted=["goodwill"], gain=GOODWILL
    )
    assert (result.verdict.decision, result.verdict.reason, only(result)["payback_run"]) == (
        "keep",
        "too-costly",
        None,
    )
    assert "Not counted: goodwill" in repr(result)


def test_the_verdict_chooses_by_net_present_value_and_then_the_cheaper():
    table = TABLE.with_columns(score=pl.col("score") * 0.3, rough=pl.col("score") * 0.8)

    def choice(yearly, **keys):
        workload = MONTHLY | {"candidates": {"score": {"yearly": yearly}, "rough": {}}}
        return evaluate_table(
            table, ["score", "rough"], workload=workload, gain=GOODWILL, **keys
        ).verdict.choice

    assert [choice(1), choice(20_000), choice(1, min_worthwhile=0.8)] == ["score", "rough", "rough"]


def test_without_a_workload_times_are_shown_and_no_price_is_invented():
    summary = netgain.compare(TABLE.drop("score"), simple(), ["logistic", "naive-bayes"], repeats=1).to_dict()
    first = summary["candidates"][0]
    assert min(first["fit_seconds"], first["predict_seconds"], first["timing"]["fit"]["seconds_error"]) > 0
    assert first["timing"]["model_bytes"] > 100
    assert ("npv" in first, summary["cost_unit"]) == (False, "seconds")


@pytest.fixture
def clock(monkeypatch):
    """A clock that only a `Metered` model moves, so that nothing depends on the machine's speed."""
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr("netgain.learn.timing.Timer._read_queued", lambda _: 0.0)

    class Metered(LogisticRegression):
        def __init__(self, C=1.0, overhead=0.0):
            super().__init__(C=C)
            self.overhead = overhead

        def fit(self, x, y):
            now[0] += 2
            return super().fit(x, y)

        def predict_proba(self, x):
            now[0] += self.overhead + 1e-3 * len(x)
            return super().predict_proba(x)

    return Metered


def test_running_cost_uses_the_workloads_batch_size(clock):
    workload = {"rows_per_run": 1, "runs_per_year": 1e6, "price_per_hour": 3_600}
    found = only(netgain.compare(TABLE, simple(workload=workload), clock(overhead=0.5), repeats=1))
    assert (found["fit_seconds"], found["predict_seconds"], found["cost"]["per_run"]) == pytest.approx(
        (2, 0.501, 0.501)
    )


def test_a_limit_on_latency_rules_a_candidate_out(clock):
    workload = {"rows_per_run": 1, "runs_per_year": 1e6, "max_latency_ms": 100}
    models = {"slow": clock(overhead=0.5), "quick": clock(C=0.01)}
    result = netgain.compare(TABLE.drop("score"), simple(workload=workload, gain=GOODWILL), models, repeats=1)
    assert (result.verdict.choice, result.verdict.tied_with) == ("quick", [])
    assert "limit is 100 ms" in result.to_dict()["candidates"][1]["ruled_out"]


def test_the_best_ratio_does_not_outrank_the_most_money(clock):
    workload = {"rows_per_run": 100, "runs_per_year": 365, "price_per_hour": 1}
    models = {"cheap": clock(C=0.002), "strong": clock(overhead=60)}
    summary = netgain.compare(
        TABLE.drop("score"), simple(workload=workload, gain=GOODWILL), models, rules=0.03, repeats=1
    ).to_dict()
    assert min(summary["options"], key=lambda option: option["ratio"])["name"] == "cheap"
    assert summary["candidates"][0]["name"] == summary["verdict"]["choice"] == "strong"


def test_times_from_different_machines_are_compared_only_at_their_own_prices():
    def on(*machines):
        return [FoldTiming(name, 1, Usage(), Usage(), Usage(), Usage(1), 1, None) for name in machines]

    mixed = {"a": on("big", "small"), "b": on("small")}
    assert _keep_comparable(mixed, set()) == {"a": on("small"), "b": on("small")}
    assert _keep_comparable(mixed, {"big", "small"}) == mixed
    assert _keep_comparable({"a": on("big"), "b": on("small")}, {"big"}) == {}


@pytest.mark.parametrize(
    ("effect", "outcome", "model", "folds"),
    [
        ("average_precision", "fraud", LogisticRegression(), StratifiedKFold(3)),
        ("f1", "fraud", LogisticRegression(), StratifiedKFold(3)),
        ("neg_log_loss", "fraud", LogisticRegression(), StratifiedKFold(3)),
        ("neg_mean_absolute_error", "score", LinearRegression(), KFold(3)),
    ],
)
def test_an_effect_is_what_scikit_learn_measures(effect, outcome, model, folds):
    table = TABLE.select("x1", "x2", outcome)
    result = netgain.compare(
        table, Case(outcome=outcome, effect=effect.removeprefix("neg_")), model, folds=folds
    )
    scores = cross_val_score(
        clone(model), table[:, :2].to_numpy(), table[outcome].to_numpy(), cv=folds, scoring=effect
    )
    assert only(result)["effect"] == pytest.approx(abs(scores.mean()))
    assert (result.verdict.decision, only(result)["uplift_low"] > 0) == ("adopt", True)


def test_an_effects_interval_matches_its_spread_over_fresh_samples():
    case, tables = (
        Case(outcome="fraud", effect="average_precision"),
        [payments(2_000, seed) for seed in range(60)],
    )
    spread = np.std([average_precision_score(t["fraud"], t["score"]) - t["fraud"].mean() for t in tables])
    verdicts = [netgain.evaluate(table, case, scores="score").verdict for table in tables[:6]]
    assert np.mean([v.uplift_high - v.uplift_low for v in verdicts]) == pytest.approx(4.2 * spread, rel=0.3)


def test_a_clear_lead_that_is_too_small_to_matter_goes_to_the_cheaper():
    table = payments(20_000).with_columns(rough=pl.col("score") * (pl.col("x1").shuffle(0) / 2).exp())
    workload = MONTHLY | {"candidates": {"score": {"yearly": 100}, "rough": {}}}
    verdicts = [
        netgain.evaluate(
            table,
            Case(outcome="fraud", effect="roc_auc", workload=workload, min_worthwhile=bar),
            scores=["score", "rough"],
        ).verdict
        for bar in (0, 0.05)
    ]
    assert [verdict.choice for verdict in verdicts] == ["score", "rough"]
    assert "statistically clear but too small to matter" in verdicts[1].text


@pytest.mark.parametrize("effect", ["f1", "recall", "precision"])
def test_crying_wolf_at_random_does_not_beat_having_no_model(effect):
    table = TABLE.with_columns(noise=np.random.default_rng(1).random(4_000))
    assert (
        netgain.evaluate(table, Case(outcome="fraud", effect=effect), scores="noise").verdict.decision
        == "keep"
    )


def test_an_unknown_effect_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'average_precision'"):
        netgain.compare(TABLE, Case(outcome="fraud", effect="avg_precision"))
