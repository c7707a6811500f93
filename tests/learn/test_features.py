"""The columns that people have: large categories, codes written as numbers, free text, and codes for unknown."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import netgain
from netgain.api.inputs import Input
from netgain.case.splits import Splitter
from netgain.evaluation.screening import screen
from netgain.learn.categories import holds_codes
from netgain.learn.classification.models import LEARNERS
from netgain.learn.features import Features
from netgain.learn.missing_codes import MissingCodes
from netgain.learn.target_encoding import Term, estimate_effects
from netgain.learn.targets import Targets
from netgain.learn.text import is_free_text

CASE = netgain.Case(outcome="lost", gain={"ship": {0: 3, 1: -9}, "hold": 0})
FILLER = [f"w{n}" for n in range(300)]


def make_targets(y, outcomes=2, weight=None, groups=None, time=None):
    weight = np.ones(len(y)) if weight is None else weight
    return Targets.from_outcome(np.asarray(y), outcomes, weight, Splitter(len(y), None, groups, time), 0)


def write_notes(rng, marks):
    return [" ".join([*rng.choice(FILLER, 6), mark]) for mark in marks]


def orders(rows, seed, kind):
    """One column that tells the risky rows, and which those are."""
    rng = np.random.default_rng(seed)
    seller = rng.integers(0, 400, rows)
    risky = (np.random.default_rng(9).random(400) < 0.4)[seller]
    column = {
        "seller": [f"s{n}" for n in seller],
        "route": seller,
        "remark": write_notes(rng, np.where(risky, "Damaged!", "fine")),
        "age": np.where(risky, rng.uniform(50, 80, rows), rng.uniform(20, 40, rows)).round(),
    }[kind]
    if kind == "age":
        column[~risky & (rng.random(rows) < 0.3)] = 999
    lost = (rng.random(rows) < np.where(risky, 0.6, 0.05)).astype(int)
    return pl.DataFrame({kind: column, "lost": lost}), risky


@pytest.mark.parametrize("kind", ["seller", "route", "remark", "age"])
def test_a_saved_linear_policy_finds_the_risky_rows(kind, tmp_path):
    (past, _), (new, risky) = orders(8_000, 0, kind), orders(1_000, 1, kind)
    netgain.fit(past, CASE, "logistic").save(tmp_path / "a.policy")
    policy = netgain.load(tmp_path / "a.policy")
    decided = policy.decide(new)
    assert ((decided["action"] == "hold").to_numpy() == risky).mean() > 0.96
    alone = [policy.decide(row)["expected_gain"][0] for row in new.head(5).to_dicts()]
    assert alone == pytest.approx(decided["expected_gain"].head(5).to_list(), abs=1e-5)
    assert policy.decide({kind: None})["action"][0] in ("ship", "hold")


@pytest.mark.parametrize("kind", ["seller", "remark"])
@pytest.mark.parametrize("split", ["rows", "groups", "time", "both"])
def test_an_encoding_never_reads_its_own_row_its_group_or_the_future(kind, split):
    table, _ = orders(3_000, 2, kind)
    y, row = table["lost"].to_numpy(), 1_700
    groups = np.arange(3_000) % 750 if split in ("groups", "both") else None
    time = np.arange(3_000) // 7 if split in ("time", "both") else None
    hidden = np.arange(3_000) == row
    hidden |= groups is not None and groups == groups[row]
    hidden |= time is not None and time >= time[row]

    def encode(y):
        features = table.select(kind)
        targets = make_targets(y, groups=groups, time=time)
        return Features.fit(features).add_encoders(features, targets).x[row, -1]

    assert encode(np.where(hidden, 1 - y, y)) == encode(y)
    assert encode(np.where(hidden, y, 1 - y)) != encode(y)


def test_levels_are_shrunk_as_the_true_variances_say():
    rng = np.random.default_rng(3)
    codes = np.repeat(np.arange(4_000), 8)
    y = rng.normal(0, 1, 4_000)[codes] + rng.normal(0, 4, len(codes))
    means = y.reshape(-1, 8).mean(axis=1) - y.mean()
    effects = estimate_effects([Term(codes, 4_001)], make_targets(y, 0))[0][:, 0]
    assert effects[:-1] == pytest.approx(means * 8 / (8 + 16), rel=0.15)
    assert effects[-1] == 0


def test_a_level_has_its_weighted_mean():
    codes, y = np.repeat([0, 1], 2_000), np.tile([0, 1], 2_000)
    weight = np.where(codes == y, 1.6, 0.4)
    effects = estimate_effects([Term(codes, 2)], make_targets(y, weight=weight))[0][:, 0]
    assert effects == pytest.approx(np.log([1 / 4, 4]), abs=0.01)


def test_a_category_that_repeats_another_does_not_count_twice():
    codes, y = np.repeat([0, 1], 2_000), np.repeat([10.0, 30.0], 2_000) + np.tile([-1, 1], 2_000)
    effects = estimate_effects([Term(codes, 2)] * 2, make_targets(y, 0))
    assert sum(effects)[:, 0] == pytest.approx([-10, 10], abs=0.01)


@pytest.mark.parametrize(
    ("model", "shape"), [("logistic", np.positive), ("auto", lambda x: np.abs(x) - 0.67)]
)
def test_levels_that_matter_only_together_with_a_number_are_found(model, shape):
    rng = np.random.default_rng(10)
    depot, x = rng.integers(0, 24, 7_000), rng.normal(size=7_000)
    risky = (shape(x) > 0) == depot % 2
    lost = (rng.random(7_000) < np.where(risky, 0.5, 0.05)).astype(int)
    table = pl.DataFrame({"depot": [f"d{n}" for n in depot], "x": x, "lost": lost})
    actions = netgain.fit(table[:6_000], CASE, model).decide(table[6_000:])["action"]
    assert ((actions == "hold").to_numpy() == risky[6_000:]).mean() > 0.9


@pytest.mark.parametrize("model", LEARNERS)
def test_every_model_learns_from_a_large_category_alone(model):
    (past, _), (new, risky) = orders(5_000, 11, "seller"), orders(500, 12, "seller")
    actions = netgain.fit(past, CASE, model).decide(new)["action"]
    assert ((actions == "hold").to_numpy() == risky).mean() > 0.85


def test_each_of_three_outcomes_gets_a_column():
    seller = np.random.default_rng(4).integers(0, 60, 1_500)
    table = pl.DataFrame({"seller": seller.astype(str)})
    features, x, _ = Features.fit(table).add_encoders(table, make_targets(seller % 3, 3))
    assert (x[:, -3:].argmax(axis=1) == seller % 3).all()
    assert (features.transform(table)[:, -3:].argmax(axis=1) == seller % 3).all()


@pytest.mark.parametrize("kind", ["seller", "remark"])
def test_a_quantity_is_ordered_by_seller_or_by_text(kind):
    (past, was_large), (new, is_large) = orders(4_000, 5, kind), orders(500, 6, kind)
    past = past.select(kind, sold=np.random.default_rng(0).poisson(np.where(was_large, 30, 10)))
    case = netgain.Case(outcome="sold", quantity={"name": "q", "min": 0, "gain": "2 * min(q, sold) - q"})
    ordered = netgain.fit(past, case, "linear").decide(new)["action"].to_numpy()
    assert np.abs(ordered - np.where(is_large, 30, 10)).mean() < 2


def test_numbered_sellers_are_codes_even_where_most_have_no_bad_row():
    rng = np.random.default_rng(14)
    seller = rng.integers(0, 2_000, 60_000)
    chance = np.where(rng.random(2_000) < 0.1, 0.2, 0.005)[seller]
    assert holds_codes(pl.Series(seller), make_targets(rng.random(len(seller)) < chance))


def test_a_measurement_in_whole_numbers_is_not_taken_for_codes():
    rng = np.random.default_rng(7)
    age = rng.integers(18, 90, 50_000)
    for chance in (0.2, 0.003, age / 100, np.where(age > 60, 0.7, 0.05)):
        assert not holds_codes(pl.Series(age), make_targets(rng.random(len(age)) < chance))


@pytest.mark.parametrize(
    ("usual", "added", "codes"),
    [
        (range(18, 90), [999] * 9, [999]),
        (range(14), [96] * 3 + [98] * 40, [96, 98]),
        (range(300, 850), [-9999] * 20 + [9999] * 20 + [0] * 20, [-9999, 0, 9999]),
        (range(0, 90_000, 100), [-1] * 30, [-1]),
        (range(18, 90), [400, 700, 5_000], []),
        (range(-2, 9), [], []),
        (range(2), [], []),
    ],
)
def test_codes_for_unknown_are_far_out_and_recur(usual, added, codes):
    assert MissingCodes.fit(pl.Series([*usual] * 10 + added)).values.tolist() == codes


def test_names_ids_and_long_labels_are_not_free_text():
    assert is_free_text(pl.Series(write_notes(np.random.default_rng(0), ["ok"] * 200)))
    assert is_free_text(pl.Series([f"荷物が届かない{n}" for n in range(200)]))
    for cells in ("Ann Lee{}", "{}-41d4-a716-4466-55440000", "moved to a new address"):
        assert not is_free_text(pl.Series([cells.format(n) for n in range(200)]))


def test_text_that_tells_the_outcome_is_left_out():
    table, _ = orders(1_500, 8, "age")
    marks = np.where(table["lost"], np.resize(["refunded", "chargeback"], 1_500), "")
    table = table.with_columns(remark=pl.Series(write_notes(np.random.default_rng(0), marks)))
    checks = netgain.compare(table, CASE, "logistic", folds=2, repeats=1).to_dict()["checks"]
    assert [check["code"] for check in checks if "'remark'" in check["cause"]] == ["leaky-feature"]


def test_a_categorical_of_numbers_is_decided_alike_as_plain_numbers():
    rng = np.random.default_rng(9)
    depot = rng.integers(0, 8, 1_200)
    lost = (rng.random(1_200) < np.where(depot % 2, 0.6, 0.05)).astype(int)
    past = pd.DataFrame({"depot": depot, "lost": lost}).astype("category")
    decided = netgain.fit(past, CASE, "logistic").decide(pl.DataFrame({"depot": np.arange(8.0)}))
    assert decided["action"].to_list() == ["ship", "hold"] * 4


def test_a_users_estimator_still_gets_a_categorical_of_numbers_as_it_was():
    rng = np.random.default_rng(13)
    depot = rng.integers(0, 8, 600)
    past = pd.DataFrame({"depot": pd.Categorical(depot), "lost": (rng.random(600) < 0.1 + depot % 2 / 2) * 1})
    columns = make_column_transformer((OneHotEncoder(categories=[list(range(8))]), ["depot"]))
    policy = netgain.fit(past, CASE, make_pipeline(columns, LogisticRegression()))
    assert policy.decide(pd.DataFrame({"depot": range(8)}))["action"].to_list() == ["ship", "hold"] * 4


@pytest.mark.parametrize("sellers", [4_000, 120_000])
def test_screening_keeps_a_column_of_very_many_sellers(sellers):
    rng = np.random.default_rng(0)
    seller = rng.integers(0, sellers, 15 * 4_000 + sellers)
    lost = (rng.random(len(seller)) < np.where(seller % 2, 0.2, 0.03)).astype(int)
    table, rows, _ = Input.open(pl.DataFrame({"seller_id": seller, "lost": lost}), CASE, None).load(
        features=True
    )
    assert screen(table, rows).features.columns == ["seller_id"]
