"""From a table to a policy's decisions, and from those to the caller's own kind of frame."""

import sys
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Array
from netgain.case.case import Case
from netgain.case.history import ACTION, CONSULT, EARLIER, EXPECTED_GAIN, EXPLAINING, PLANNED, PROPENSITY
from netgain.case.rows import Rows
from netgain.decide.problems import problem_of
from netgain.decide.scores import READY, Scores
from netgain.deploy.column_summary import find_outliers
from netgain.deploy.explanation import explain_actions
from netgain.deploy.exploration import Exploration
from netgain.deploy.fitted_policy import Decisions, FittedPolicy
from netgain.errors import Check, InputError, find, plain
from netgain.files.readers import Needs
from netgain.inputs.binding import bind
from netgain.inputs.required_columns import join_needs, required_columns

FEWEST_ROWS = 30  # from which a feature can be told to have changed
_REMEDY = (
    "Has it gone missing, or changed its unit or its codes? If the world has changed, fit the policy again."
)

Columns = dict[str, Array]  # text is held as objects


def columns_to_decide(
    case: Case,
    fitted: FittedPolicy,
    names: list[str],
    *,
    outcomes: bool = False,
    history: bool = True,
    actions: Iterable[str] = (),
) -> Needs:
    """The columns that the case and the source of scores read. `required_columns` explains the arguments."""
    if fitted.kept_actions and (today := case.baseline_column) and names and not find(today, names):
        raise InputError(
            f"This policy needs the column {today!r}, with the action that today's practice takes in each row. "
            f"Where that is {case.actions[fitted.kept_actions[0]]!r}, its history showed no other, so it keeps to "
            'that. If a rule decides it, fit again with baseline = { action = "...", when = "...", otherwise = "..." }.'
        )
    keeps = bool(fitted.kept_actions)
    needs = required_columns(case, names, outcomes=outcomes, actions=actions, baseline=keeps, history=history)
    needs = join_needs(needs, fitted.source.needs)
    if unbought := {name for name in case.paid_columns if not find(name, names)} - {case.baseline_column}:
        kinds = ("labels", "texts", "lenient_numbers", "lenient_timestamps")
        needs = replace(needs, **{kind: getattr(needs, kind) - unbought for kind in kinds})
    return replace(needs, local_time=fitted.local_time)


def score_table(case: Case, fitted: FittedPolicy, table: pl.DataFrame, start: int = 0) -> tuple[Rows, Scores]:
    """Rows whose outcomes are unknown, with their scores. `start` is the first one's place in its file."""
    if (baseline := case.baseline_column) in case.paid_columns:  # it can't break ties before it is paid for
        case = case.changed(baseline=None)
    elif baseline in table.columns and not fitted.kept_actions:
        # The baseline's action only breaks ties, and a new row may not have one yet.
        table = table.with_columns(fill_blanks(table[baseline], case.actions[fitted.prefer :]))
    rows = bind(table, case, outcomes=False, baseline_rule=bool(fitted.kept_actions), start=start)
    return fitted.predict(table, rows)


def fill_blanks(column: pl.Series, names: Sequence[str]) -> pl.Series:
    """A column of actions or outcomes with the first of their `names` in each blank, or with 0 for a quantity."""
    if not names:
        return column.fill_nan(None).fill_null(0)
    return column.cast(pl.String).fill_null(names[0]) if column.has_nulls() else column


def decide_table(
    case: Case,
    fitted: FittedPolicy,
    table: pl.DataFrame,
    start: int = 0,
    *,
    one_at_a_time: bool | None,
    exploration: Exploration | None = None,
) -> Decisions:
    if not table.height:
        none = Decisions(np.zeros(0, np.intp), np.zeros(0))
        return none._replace(propensity=np.zeros(0), planned=none.actions) if exploration else none
    if exploration and case.capacity and case.gain and not case.converts:  # holding back only frees room
        if one_at_a_time or (one_at_a_time is None and table.height == 1):
            raise InputError(
                "Stored prices leave no room for exploring. Decide the rows together (--together)."
            )
        one_at_a_time = False
    scored = score_table(case, fitted, table, start)
    return fitted.decide(*scored, one_at_a_time=one_at_a_time, exploration=exploration)


def name_decisions(case: Case, decisions: Decisions) -> Columns:
    actions, expected, propensity = decisions[:3]
    added = {ACTION: problem_of(case).decode_actions(actions), EXPECTED_GAIN: expected.astype(float)}
    if case.sources:
        wanted = np.full(len(actions), READY) if decisions.wanted is None else decisions.wanted
        # A capacity can only be shared out once every row is ready.
        is_ready = (wanted == READY).all() if case.capacity else wanted == READY
        consult = np.array([*case.sources, None, None], object)[wanted]
        action, gain = np.where(is_ready, added[ACTION], None), np.where(is_ready, expected, np.nan)  # type: ignore[call-overload]
        return {CONSULT: consult, ACTION: action, EXPECTED_GAIN: gain}
    if propensity is None or decisions.planned is None:
        return added
    return added | {PLANNED: problem_of(case).decode_actions(decisions.planned), PROPENSITY: propensity}


def explain_table(
    case: Case, fitted: FittedPolicy, table: pl.DataFrame, actions: Array, start: int = 0
) -> Columns:
    """The explanation's columns. None takes a name that the policy reads, or `monitor` would read it instead."""
    added = {f"p_{name}": np.zeros(0) for name in case.outcome_names} | {
        "runner_up": problem_of(case).decode_actions(actions),
        "margin": np.zeros(0),
        "reasons": np.zeros(0, object),
    }
    if table.height:
        columns = explain_actions(fitted, table, *score_table(case, fitted, table, start), actions)
        added = dict(zip(added, columns, strict=True))
    read = {*map(plain, [*table.columns, *case.payoff_columns, case.outcome])}
    return {EXPLAINING + name if plain(name) in read else name: values for name, values in added.items()}


def check_features(case: Case, fitted: FittedPolicy, table: pl.DataFrame) -> tuple[Check, ...]:
    return tuple(_check_shifts(case, fitted, table).values())


def check_batch(
    case: Case, fitted: FittedPolicy, table: pl.DataFrame, start: int = 0, told: Container[str] = ()
) -> dict[str, Check]:
    """A check for each column that is unlike training, as a whole or in one row, unless it was `told` before."""
    cause = "In row {:,}, {!r} is unlike what training saw: {:,.6g} is far outside its range."
    checks = {
        name: Check("unusual-feature", cause.format(start + row + 1, name, value), _REMEDY)
        for name, row, value in find_outliers(fitted.columns, table)
    }
    checks |= {} if start else _check_shifts(case, fitted, table)
    if fitted.recent and not start and (stale := fitted.recent.check_age(table)):
        checks[fitted.recent.time_column] = stale
    return {name: check for name, check in checks.items() if name not in told}


def _check_shifts(case: Case, fitted: FittedPolicy, table: pl.DataFrame) -> dict[str, Check]:
    # A few days of a series share their year, season and weather, so they are no sample of the past.
    if table.height < FEWEST_ROWS or (case.quantity and case.columns.time):
        return {}
    cause = "In nearly every row, {!r} is blank or unlike what training saw."
    unusual = fitted.source.find_unusual(table)
    return {name: Check("unusual-feature", cause.format(name), _REMEDY) for name in unusual}


# Narwhals has these two tests, but importing it takes 26 ms, a twelfth of all that `netgain decide` does.
def is_pandas(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def is_arrow(data: Any) -> bool:
    arrow = sys.modules.get("pyarrow")
    return arrow is not None and isinstance(data, arrow.Table | arrow.RecordBatch)


def append_columns(frame: Any, columns: Columns) -> Any:
    """A pandas, Arrow or Polars frame with these as its last columns. The frame itself is left alone."""
    names = frame.column_names if is_arrow(frame) else list(frame.columns)
    if CONSULT in columns and CONSULT in names:  # an earlier round of the same decision
        old = [name for name in columns if name in names]
        frame = (
            frame.drop_columns(old)
            if is_arrow(frame)
            else frame.drop(columns=old)
            if is_pandas(frame)
            else frame.drop(old)
        )
    if is_pandas(frame):
        moved = _free_names(frame.columns.tolist(), columns)
        return (frame.rename(columns=moved) if moved else frame).assign(**columns)
    # Plain Python text, since a call into Polars' thread pool can take longer than deciding a row does.
    added = [
        pl.Series(name, values.tolist(), pl.String)
        if values.dtype == object
        else pl.Series(name, values, nan_to_null=True)
        for name, values in columns.items()
    ]
    if not is_arrow(frame):
        return (frame.rename(moved) if (moved := _free_names(frame.columns, columns)) else frame).hstack(
            added
        )
    frame = frame.rename_columns(_free_names(frame.column_names, columns))
    for column in added:
        frame = frame.append_column(column.name, column.to_arrow())
    return frame


def _free_names(names: Iterable[Any], added: Iterable[str]) -> dict[str, str]:
    """A free name for each input column that has the name of an added one."""
    taken, moved = set(names), {}
    for name in sorted(taken.intersection(added)):
        moved[name] = name
        while moved[name] in taken:
            moved[name] = EARLIER + moved[name]
    return moved
