"""From a table to a policy's decisions, and from those to the caller's own kind of frame."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats
from netgain.case.case import Case
from netgain.case.rows import Rows, bind
from netgain.case.sections import Column
from netgain.decide.scores import Scores
from netgain.files.tables import Needs
from netgain.jobs.inputs import case_needs
from netgain.learn.decider import Decider, SavedScores
from netgain.learn.features import Features

ACTION, EXPECTED_GAIN = "action", "expected_gain"
EARLIER = "previous_"  # put before an input column that has one of those two names


def needs_of(case: Case, decider: Decider, names: list[str], *, outcomes: bool = False) -> Needs:
    """The columns that deciding reads. A feature keeps the type that it had in training."""
    needs, source = case_needs(case, names, outcomes=outcomes), decider.source
    if isinstance(source, SavedScores):
        return replace(needs, numbers=needs.numbers | {*source.columns})
    features = source.features
    labels = [c.name for c in features.categories] if isinstance(features, Features) else features.labels
    return replace(
        needs,
        labels=needs.labels | {*labels},
        lenient_numbers=frozenset(features.numbers),
        lenient_moments=frozenset(features.dates),
    )


def scored(case: Case, decider: Decider, table: pl.DataFrame, start: int = 0) -> tuple[Rows, Scores]:
    """Rows whose outcomes are unknown, with their scores. `start` is the first one's place in its file."""
    today = case.baseline.column if isinstance(case.baseline, Column) else None
    if today and today in table.columns and table[today].has_nulls():
        # Today's action only breaks ties, and a new row may not have one yet.
        usual = case.actions[decider.prefer] if case.gain else 0
        table = table.with_columns(
            (table[today].cast(pl.String) if case.gain else table[today]).fill_null(usual)
        )
    return decider.read(table, bind(table, case, outcomes=False, start=start))


def decided(
    case: Case, decider: Decider, table: pl.DataFrame, start: int = 0, *, one_at_a_time: bool
) -> list[pl.Series]:
    if not table.height:
        return decisions(case, np.zeros(0, np.intp), np.zeros(0))
    return decisions(case, *decider.decide(*scored(case, decider, table, start), one_at_a_time=one_at_a_time))


def decisions(case: Case, actions: Array, expected: Floats) -> list[pl.Series]:
    action = (
        pl.Series(ACTION, case.actions).gather(actions)
        if case.gain
        else pl.Series(ACTION, actions, pl.Float64)
    )
    return [action, pl.Series(EXPECTED_GAIN, expected, pl.Float64)]


def is_pandas(data: Any) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def is_arrow(data: Any) -> bool:
    arrow = sys.modules.get("pyarrow")
    return arrow is not None and isinstance(data, arrow.Table | arrow.RecordBatch)


def beside(frame: Any, added: list[pl.Series]) -> Any:
    """A pandas, Arrow or Polars frame with the decisions as its last columns. The frame itself is left alone."""
    if is_arrow(frame):
        frame = frame.rename_columns(_renamed(frame.column_names))
        for column in added:
            frame = frame.append_column(column.name, column.to_arrow())
        return frame
    moved = _renamed(frame.columns)
    if not is_pandas(frame):
        return (frame.rename(moved) if moved else frame).hstack(added)
    pandas = sys.modules["pandas"]
    new = pandas.DataFrame({column.name: column.to_numpy() for column in added}, index=frame.index)
    return pandas.concat([frame.rename(columns=moved) if moved else frame, new], axis=1)


def _renamed(names: Iterable[Any]) -> dict[str, str]:
    taken, moved = set(names), {}
    for name in sorted(taken & {ACTION, EXPECTED_GAIN}):
        moved[name] = name
        while moved[name] in taken:
            moved[name] = EARLIER + moved[name]
    return moved
