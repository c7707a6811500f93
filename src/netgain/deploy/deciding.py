"""From a table to a policy's decisions, and from those to the caller's own kind of frame."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from netgain.api.inputs import required_columns
from netgain.arrays import Array, Floats
from netgain.case.binding import bind
from netgain.case.case import Case
from netgain.case.rows import Rows
from netgain.decide.scores import Scores
from netgain.deploy.fitted_policy import FittedPolicy, SavedScores
from netgain.errors import Check
from netgain.files.readers import Needs
from netgain.learn.features import Features

ACTION, EXPECTED_GAIN = "action", "expected_gain"
FEWEST_ROWS = 30  # from which a feature can be told to have changed
EARLIER = "previous_"  # put before an input column that has one of those two names


def columns_to_decide(case: Case, fitted: FittedPolicy, names: list[str], *, outcomes: bool = False) -> Needs:
    """The columns that deciding reads. A feature keeps the type that it had in training."""
    needs, source = required_columns(case, names, outcomes=outcomes), fitted.source
    if isinstance(source, SavedScores):
        return replace(needs, numbers=needs.numbers | {*source.columns})
    features = source.features
    labels = [c.name for c in features.categories] if isinstance(features, Features) else features.labels
    return replace(
        needs,
        labels=needs.labels | {*labels},
        lenient_numbers=frozenset(features.numbers),
        lenient_timestamps=frozenset(features.dates),
    )


def scored(case: Case, fitted: FittedPolicy, table: pl.DataFrame, start: int = 0) -> tuple[Rows, Scores]:
    """Rows whose outcomes are unknown, with their scores. `start` is the first one's place in its file."""
    today = case.baseline_column
    if today and today in table.columns and (case.quantity or table[today].has_nulls()):
        # Today's action only breaks ties, and a new row may not have one yet.
        usual = case.actions[fitted.prefer] if case.gain else 0
        table = table.with_columns(
            (table[today].cast(pl.String) if case.gain else table[today].fill_nan(None)).fill_null(usual)
        )
    return fitted.read(table, bind(table, case, outcomes=False, start=start))


def decided(
    case: Case, fitted: FittedPolicy, table: pl.DataFrame, start: int = 0, *, one_at_a_time: bool
) -> tuple[Array, Floats]:
    if not table.height:
        return np.zeros(0, np.intp), np.zeros(0)
    return fitted.decide(*scored(case, fitted, table, start), one_at_a_time=one_at_a_time)


def check_features(case: Case, fitted: FittedPolicy, table: pl.DataFrame) -> tuple[Check, ...]:
    features = None if isinstance(fitted.source, SavedScores) else fitted.source.features
    # A few days of a series share their year, season and weather, so they are no sample of the past.
    if (
        not isinstance(features, Features)
        or table.height < FEWEST_ROWS
        or (case.quantity and case.columns.time)
    ):
        return ()
    remedy = "Has it gone missing, or changed its unit or its codes? If the world has changed, fit the policy again."
    return tuple(
        Check(
            "unusual-feature", f"In nearly every row, {name!r} is blank or unlike what training saw.", remedy
        )
        for name in features.find_unusual(table)
    )


def is_pandas(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def is_arrow(data: Any) -> bool:
    arrow = sys.modules.get("pyarrow")
    return arrow is not None and isinstance(data, arrow.Table | arrow.RecordBatch)


def append_decisions(frame: Any, case: Case, actions: Array, expected: Floats) -> Any:
    """A pandas, Arrow or Polars frame with the decisions as its last columns. The frame itself is left alone."""
    # Plain Python names, since a call into Polars' thread pool can take longer than deciding a row does.
    action = (
        np.array(case.actions, object)[actions]
        if case.gain
        else actions.astype(np.int64 if _is_whole(case) else float)
    )
    if is_pandas(frame):
        moved = _renamed(frame.columns.tolist())
        return (frame.rename(columns=moved) if moved else frame).assign(
            **{ACTION: action, EXPECTED_GAIN: expected}
        )
    named = pl.Series(ACTION, action.tolist(), pl.String) if case.gain else pl.Series(ACTION, action)
    added = [named, pl.Series(EXPECTED_GAIN, expected, pl.Float64)]
    if not is_arrow(frame):
        return (frame.rename(moved) if (moved := _renamed(frame.columns)) else frame).hstack(added)
    frame = frame.rename_columns(_renamed(frame.column_names))
    for column in added:
        frame = frame.append_column(column.name, column.to_arrow())
    return frame


def _is_whole(case: Case) -> bool:
    quantity = case.quantity
    return bool(quantity and quantity.step and quantity.step % 1 == (quantity.min or 0) % 1 == 0)


def _renamed(names: Iterable[Any]) -> dict[str, str]:
    taken, moved = set(names), {}
    for name in sorted(taken & {ACTION, EXPECTED_GAIN}):
        moved[name] = name
        while moved[name] in taken:
            moved[name] = EARLIER + moved[name]
    return moved
