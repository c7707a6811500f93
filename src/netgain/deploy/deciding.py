"""From a table to a policy's decisions, and from those to the caller's own kind of frame."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats
from netgain.case.case import Case
from netgain.case.rows import Rows
from netgain.decide.problems import problem_of
from netgain.decide.scores import Scores
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.errors import Check
from netgain.files.readers import Needs
from netgain.inputs.binding import bind
from netgain.inputs.required_columns import join_needs, required_columns

ACTION, EXPECTED_GAIN = "action", "expected_gain"
FEWEST_ROWS = 30  # from which a feature can be told to have changed
EARLIER = "previous_"  # put before an input column that has one of those two names


def columns_to_decide(
    case: Case, fitted: FittedPolicy, names: list[str], *, outcomes: bool = False, actions: Iterable[str] = ()
) -> Needs:
    """The columns that the case and the source of scores read. `required_columns` explains the arguments."""
    needs = join_needs(required_columns(case, names, outcomes=outcomes, actions=actions), fitted.source.needs)
    return replace(needs, local_time=fitted.local_time)


def score_table(case: Case, fitted: FittedPolicy, table: pl.DataFrame, start: int = 0) -> tuple[Rows, Scores]:
    """Rows whose outcomes are unknown, with their scores. `start` is the first one's place in its file."""
    if (baseline := case.baseline_column) in table.columns:
        # The baseline's action only breaks ties, and a new row may not have one yet.
        table = table.with_columns(fill_blanks(table[baseline], case.actions[fitted.prefer :]))
    return fitted.predict(table, bind(table, case, outcomes=False, start=start))


def fill_blanks(column: pl.Series, names: Sequence[str]) -> pl.Series:
    """A column of actions or outcomes with the first of their `names` in each blank, or with 0 for a quantity."""
    if not names:
        return column.fill_nan(None).fill_null(0)
    return column.cast(pl.String).fill_null(names[0]) if column.has_nulls() else column


def decide_table(
    case: Case, fitted: FittedPolicy, table: pl.DataFrame, start: int = 0, *, one_at_a_time: bool | None
) -> tuple[Array, Floats]:
    """Each row's action and expected gain."""
    if not table.height:
        return np.zeros(0, np.intp), np.zeros(0)
    return fitted.decide(*score_table(case, fitted, table, start), one_at_a_time=one_at_a_time)


def check_features(case: Case, fitted: FittedPolicy, table: pl.DataFrame) -> tuple[Check, ...]:
    # A few days of a series share their year, season and weather, so they are no sample of the past.
    if table.height < FEWEST_ROWS or (case.quantity and case.columns.time):
        return ()
    cause = "In nearly every row, {!r} is blank or unlike what training saw."
    remedy = "Has it gone missing, or changed its unit or its codes? If the world has changed, fit the policy again."
    unusual = fitted.source.find_unusual(table)
    return tuple(Check("unusual-feature", cause.format(name), remedy) for name in unusual)


# Narwhals has these two tests, but importing it takes 26 ms, a twelfth of all that `netgain decide` does.
def is_pandas(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def is_arrow(data: Any) -> bool:
    arrow = sys.modules.get("pyarrow")
    return arrow is not None and isinstance(data, arrow.Table | arrow.RecordBatch)


def append_decisions(frame: Any, case: Case, actions: Array, expected: Floats) -> Any:
    """A pandas, Arrow or Polars frame with the decisions as its last columns. The frame itself is left alone."""
    # Plain Python names, since a call into Polars' thread pool can take longer than deciding a row does.
    action = problem_of(case).decode_actions(actions)
    if is_pandas(frame):
        moved = _free_names(frame.columns.tolist())
        frame = frame.rename(columns=moved) if moved else frame
        return frame.assign(**{ACTION: action, EXPECTED_GAIN: expected})
    named = pl.Series(ACTION, action.tolist(), pl.String) if case.actions else pl.Series(ACTION, action)
    added = [named, pl.Series(EXPECTED_GAIN, expected, pl.Float64)]
    if not is_arrow(frame):
        return (frame.rename(moved) if (moved := _free_names(frame.columns)) else frame).hstack(added)
    frame = frame.rename_columns(_free_names(frame.column_names))
    for column in added:
        frame = frame.append_column(column.name, column.to_arrow())
    return frame


def _free_names(names: Iterable[Any]) -> dict[str, str]:
    """A free name for each input column that has the name of a decision's."""
    taken, moved = set(names), {}
    for name in sorted(taken & {ACTION, EXPECTED_GAIN}):
        moved[name] = name
        while moved[name] in taken:
            moved[name] = EARLIER + moved[name]
    return moved
