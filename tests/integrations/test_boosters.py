import inspect

import lightgbm as lgb
import numpy as np
import polars as pl
import pytest
import xgboost as xgb
from tables import payments, simple

import netgain
from netgain import Case, InputError

REVIEW = simple(gain=simple().gain | {"review": {"good": "0.02 * amount - 0.5", "fraud": -0.5}})
CARE = Case(
    outcome="level",
    gain={"home": {0: 0, 1: -50, 2: -300}, "ward": {0: -20, 1: -20, 2: -200}, "intensive": -100, "wait": -90},
)


def table(seed):
    rows = payments(4_000, seed, signal=2, offset=-5)
    return rows.with_columns(level=(pl.col("x1") > 0.5).cast(int) + (pl.col("x1") > 1.5))


TRAIN, VALID = table(0), table(1)
X, NEW = (rows[["x1", "x2"]].to_numpy() for rows in (TRAIN, VALID))


def native_lightgbm(goal, y, new_y, rounds):
    log, valid = {}, lgb.Dataset(NEW, new_y)
    booster = lgb.train(
        goal.lightgbm | {"verbosity": -1},
        lgb.Dataset(X, y),
        rounds,
        [valid],
        feval=goal.lightgbm_metric(VALID),
        callbacks=[lgb.record_evaluation(log)],
    )
    return booster.predict(NEW, raw_score=True), log["valid_0"]["gain_forgone"][-1]


def wrapped_lightgbm(goal, y, new_y, rounds):
    model = lgb.LGBMClassifier(n_estimators=rounds, verbosity=-1, n_jobs=1, **goal.lightgbm)
    is_recent = "eval_X" in inspect.signature(model.fit).parameters
    valid = {"eval_X": NEW, "eval_y": new_y} if is_recent else {"eval_set": [(NEW, new_y)]}
    model.fit(X, y, **valid, eval_metric=goal.lightgbm_metric(VALID))
    return model.booster_.predict(NEW, raw_score=True), model.evals_result_["valid_0"]["gain_forgone"][-1]


def native_xgboost(goal, y, new_y, rounds):
    log, valid = {}, xgb.DMatrix(NEW, new_y)
    booster = xgb.train(
        goal.xgboost,
        xgb.DMatrix(X, y),
        rounds,
        obj=goal,
        evals=[(valid, "valid")],
        custom_metric=goal.xgboost_metric(VALID),
        evals_result=log,
        verbose_eval=False,
    )
    return booster.predict(valid, output_margin=True), log["valid"]["gain_forgone"][-1]


def wrapped_xgboost(goal, y, new_y, rounds):
    settings = goal.xgboost | {"objective": goal, "eval_metric": goal.xgboost_metric(VALID)}
    model = xgb.XGBClassifier(n_estimators=rounds, **settings)
    model.fit(X, y, eval_set=[(NEW, new_y)], verbose=False)
    return model.predict(NEW, output_margin=True), model.evals_result()["validation_0"]["gain_forgone"][-1]


BOOSTERS = [native_lightgbm, wrapped_lightgbm, native_xgboost, wrapped_xgboost]


def earned(case, actions):
    return netgain.gain(VALID.with_columns(action=pl.Series(np.broadcast_to(actions, VALID.height))), case)


@pytest.mark.parametrize("boost", BOOSTERS)
@pytest.mark.parametrize(
    ("case", "foresight"),
    [(simple(), ["approve", "block"]), (REVIEW, ["approve", "block"]), (CARE, ["home", "ward", "wait"])],
)
def test_a_booster_earns_and_its_metric_is_the_gain_forgone(boost, case, foresight):
    goal = netgain.objective(TRAIN, case)
    raw, forgone = boost(goal, goal.labels, VALID[case.outcome].to_numpy(), 30)
    gain = earned(case, goal.decide(VALID.drop(case.outcome), raw))
    perfect = earned(case, np.array(foresight)[VALID[case.outcome]])
    single = max(earned(case, action) for action in case.actions)
    assert forgone == pytest.approx(perfect - gain, abs=1e-3)
    assert gain - single > 0.15 * (perfect - single)


@pytest.mark.parametrize("boost", BOOSTERS)
def test_a_booster_starts_from_the_base_rate_and_is_read_on_that_scale(boost):
    case = Case(outcome="fraud", gain={"pass": {0: 0, 1: -7}, "act": {0: -1, 1: 0}})
    goal, frauds = netgain.objective(TRAIN, case), TRAIN["fraud"].sum()
    assert goal.start == pytest.approx([np.log((frauds + 0.5) / (4_000 - frauds + 0.5))])
    raw, _ = boost(goal, goal.labels, VALID["fraud"].to_numpy(), 1)
    assert abs(np.median(raw)) < 0.4
    # Read as log-odds of an even start, or as probabilities, these would act on all rows or on none.
    break_even = np.log(1 / 7) - goal.start[0]
    assert goal.decide(VALID.head(3), [0, break_even - 0.01, break_even + 0.01]).tolist() == [
        "pass",
        "pass",
        "act",
    ]


def test_rows_in_another_order_are_refused():
    goal = netgain.objective(TRAIN, simple())
    with pytest.raises(InputError, match="in their order"):
        xgb.train(goal.xgboost, xgb.DMatrix(X[::-1], goal.labels[::-1]), 1, obj=goal)
    with pytest.raises(InputError, match="raw_score or output_margin"):
        goal.decide(VALID, np.zeros((VALID.height, 2)))


def test_sample_weights_are_the_stakes_times_the_rows_own_weight():
    rows = {"amount": [100, 200, 300, 0], "fraud": [0, 0, 1, 0], "w": [3, 1, 1, 1]}
    weights = netgain.sample_weights(rows, simple(columns={"weight": "w"}))
    np.testing.assert_allclose(weights, np.array([6, 4, 294, 0]) / 76)
