from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import KFold
from tables import codes, payments, simple

import netgain
from benchmarks import screening
from netgain import InputError
from netgain.api.inputs import Input
from netgain.evaluation.screening import screen

ROWS = 2_400
TABLE = payments(ROWS, offset=-1.5).drop("score")
QUICK = {"folds": 2, "repeats": 1}


def screened(table, case=None, **columns):
    return screen(*Input.open(table, case or simple(columns=columns), None).load(features=True)[:2])


def found(result):
    return {check.code for check in result.checks}


def visits(each):
    """Patients whose outcome is their own, and who each row is."""
    rng, people = np.random.default_rng(each), ROWS // each
    who = rng.permutation(ROWS) % people
    own = {"age": rng.integers(20, 90, people), "height": rng.integers(150, 200, people)}
    own |= {"weight": rng.integers(50, 110, people), "fraud": rng.permutation(people) % 3 // 2}
    return pl.DataFrame(own)[who].hstack(TABLE.drop("fraud")), who


def is_kept_whole(who, rows):
    return all(not {*who[train]} & {*who[test]} for train, test in rows.splitter.folds(3, seed=1))


@pytest.mark.parametrize("each", [2, 12, 100])
@pytest.mark.parametrize(("name", "is_text"), [("PatientNo", False), ("member", True), ("col4", True)])
def test_a_recurring_id_is_kept_whole_and_is_no_feature(each, name, is_text):
    table, who = visits(each)
    result = screened(table.with_columns(pl.Series(name, [f"p{k}" for k in who] if is_text else who)))
    assert is_kept_whole(who, result.rows)
    assert result.rows.groups.max() + 1 == ROWS // each
    assert result.features.columns == ["age", "height", "weight", "x1", "x2", "amount"]
    assert "recurring-rows" in found(result)


@pytest.mark.parametrize("each", [2, 12, 60])
def test_people_with_no_id_are_found_by_their_attributes(each):
    table, who = visits(each)
    result = screened(table)
    assert is_kept_whole(who, result.rows)
    assert (found(result), result.features.width) == ({"recurring-rows"}, 6)


@pytest.mark.parametrize("blank", [None, "guest"])
def test_rows_without_an_id_stand_alone(blank):
    ids = [blank if row < 800 else f"u{row // 4}" for row in range(ROWS)]
    assert screened(TABLE.with_columns(user=pl.Series(ids))).rows.groups.max() + 1 == 800 + 400


def test_several_ids_are_joined():
    row = pl.int_range(ROWS)
    groups = screened(TABLE.with_columns(card_no=row // 2, client=row % 1_200)).rows.groups
    assert set(np.bincount(groups)) == {4}


def test_ids_that_link_every_row_are_refused():
    table, who = visits(12)
    table = table.with_columns(account=pl.int_range(ROWS) // 3, patient=who)
    with pytest.raises(InputError, match="as `group`"):
        screened(table)
    assert is_kept_whole(who, screened(table, group="patient").rows)


@pytest.mark.parametrize(
    ("name", "roles"), [("patient", {"trusted": "patient"}), ("patient", {"time": "x1"}), ("shop_id", {})]
)
def test_what_will_be_seen_again_is_spread_over_folds(name, roles):
    table, who = visits(6)
    result = screened(table.with_columns(pl.Series(name, who)), **roles)
    assert result.rows.groups is None
    assert name in result.features


def test_the_overrule_that_the_check_names_works():
    table, _ = visits(12)
    remedy = screened(table).checks[0].remedy
    assert (
        screened(table, trusted=[name for name in table.columns if f'"{name}"' in remedy]).rows.groups is None
    )


def test_saved_scores_of_recurring_people_get_the_interval_of_a_stated_group():
    table, who = visits(40)
    table = table.with_columns(client_ref=who)
    cases = simple(), simple(columns={"group": "client_ref"}), simple(columns={"trusted": "client_ref"})
    verdicts = [netgain.evaluate(table, case, scores="x1", rules=-9.0).verdict for case in cases]
    unasked, stated, by_row = (verdict.uplift_high - verdict.uplift_low for verdict in verdicts)
    assert unasked == stated > 3 * by_row


DAY = np.random.default_rng(1).integers(500, size=ROWS)
DATES = (pl.Series(DAY, dtype=pl.Int32) + 18_000).cast(pl.Date)


def with_risk(risk):
    return TABLE.with_columns(fraud=(np.random.default_rng(2).random(ROWS) < risk).astype(int))


WAVES = with_risk(np.random.default_rng(3).uniform(0, 0.6, 50)[DAY // 10])


def test_a_date_that_the_outcome_drifts_with_gives_the_result_of_a_stated_time():
    table = WAVES.with_columns(paid_on=DATES)
    cases = simple(), simple(columns={"time": "paid_on"})
    unasked, stated = (netgain.compare(table, case, "logistic", **QUICK) for case in cases)
    assert unasked.ledger().equals(stated.ledger())
    assert codes(unasked) - codes(stated) == {"drifting-outcome"}


@pytest.mark.parametrize("when", [DATES, DAY], ids=["date", "counter"])
def test_a_policy_keeps_the_time_that_was_found(when, tmp_path):
    table = WAVES.with_columns(period=when).sort("period")
    netgain.fit(table, simple(), "logistic").save(tmp_path / "found.policy")
    policy = netgain.load(tmp_path / "found.policy")
    stated = netgain.fit(table, simple(columns={"time": "period"}), "logistic")
    assert policy.case.columns.time == "period"
    assert policy.decide(table).equals(stated.decide(table))


@pytest.mark.parametrize(
    "table",
    [
        WAVES.with_columns(week_number=DAY // 7),
        WAVES.with_columns(written=DATES.dt.strftime("%d %b %Y")),
        WAVES.with_columns(n=DAY).sort("n"),
        WAVES.with_columns(opened=DATES),
        WAVES.with_columns(date=DATES.clone().scatter(0, None)),
        WAVES.with_columns(client=pl.int_range(ROWS) // 3, date=DATES),
    ],
    ids=["counter", "text", "in order", "personal", "blank", "with groups"],
)
def test_drift_is_refused_where_the_time_is_not_plain(table):
    name = table.columns[-1]
    with pytest.raises(InputError, match=f'time = "{name}"'):
        screened(table)
    assert name in screened(table, trusted=name).features


def test_a_splitter_that_mixes_drifting_days_is_refused():
    with pytest.raises(InputError, match='time = "date"'):
        netgain.compare(WAVES.with_columns(date=DATES), simple(), "logistic", folds=KFold(2))


@pytest.mark.parametrize(
    "table",
    [
        with_risk(DAY / 600).with_columns(date_of_birth=DATES),
        with_risk(DAY / 600).with_columns(joined=DATES),
        with_risk(DAY / 600).with_columns(d=pl.lit(date(1940, 1, 1)) + pl.duration(days=pl.Series(40 * DAY))),
        with_risk(DAY / 600).with_columns(days_overdue=DAY).sort("days_overdue"),
        with_risk(0.1 + 0.4 * (DAY % 7 == 2)).with_columns(date=DATES),
        with_risk(DAY % 24 / 30).with_columns(hour=DAY % 24),
    ],
    ids=["birth", "tenure", "a lifetime", "sorted", "weekday", "hour"],
)
def test_a_pattern_that_will_hold_stays_a_feature(table):
    result = screened(table)
    assert (found(result), result.rows.time, result.features.width) == (set(), None, 4)


HALF = pl.int_range(ROWS) % 2 == 0


@pytest.mark.parametrize("outcome", [0, 1])
@pytest.mark.parametrize(
    ("after", "otherwise"),
    [
        (DATES, None),
        (DATES, date(9999, 12, 31)),
        (pl.format("E{}", pl.Series(DAY % 90)), pl.lit("none")),
        (True, False),
        (pl.col("amount"), 0),
        (-1, pl.Series(DAY % 6)),
    ],
    ids=["date", "far date", "reason", "flag", "amount", "code"],
)
def test_a_column_that_marks_half_of_an_outcome_is_left_out(outcome, after, otherwise):
    table = TABLE.with_columns(
        note=pl.when(HALF & (pl.col("fraud") == outcome)).then(after).otherwise(otherwise)
    )
    result = screened(table)
    assert (found(result), result.features.columns) == ({"leaky-feature"}, ["x1", "x2", "amount"])


def test_a_partial_leak_of_a_rare_outcome_among_several_is_left_out():
    table = TABLE.with_columns(fraud=pl.when(pl.int_range(ROWS) < 14).then(2).otherwise("fraud"))
    table = table.with_columns(refund=pl.col("amount") * (HALF & (pl.col("fraud") == 2)))
    case = netgain.Case(outcome="fraud", gain={"pay": {0: 1, 1: -1, 2: -5}, "hold": 0})
    assert screened(table, case).features.columns == ["x1", "x2", "amount"]


def test_a_payoff_column_that_leaks_in_part_is_refused():
    table = TABLE.with_columns(pl.col("amount") * pl.col("fraud") * (pl.int_range(ROWS) % 3 == 0))
    with pytest.raises(InputError, match="known_later"):
        screened(table)


def test_strong_honest_features_stay():
    table = payments(ROWS, signal=6, offset=-1)
    table = table.with_columns(grade=(5 * pl.col("score")).round(), alert=pl.col("score") > 0.5)
    assert found(screened(table)) == set()


def test_sound_tables_are_left_alone():
    assert [complaint for seed in range(40) for complaint in screening.find_complaints(seed)] == []
