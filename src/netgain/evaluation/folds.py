"""From the argument `folds` to checked folds, and their description."""

from collections.abc import Callable
from datetime import datetime, timedelta
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netgain.arrays import Floats
from netgain.case.case import Case
from netgain.case.columns import to_time
from netgain.case.rows import Rows
from netgain.case.splits import Fold
from netgain.errors import InputError

FOLDS = 5
MOST_FOLDS = 1_000  # repeats included
NOTHING_LEARNED = "nothing was learned from these rows"


class Offsets(NamedTuple):
    """How far local time is ahead of UTC."""

    since: Floats  # rising times in UTC
    days: Floats


def check_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**30:
        raise InputError(f"The seed must be a whole number from 0 to {2**30 - 1:,}, and is {seed!r}.")


def make_folds(rows: Rows, folds: Any, repeats: int, seed: int) -> tuple[list[Fold], str]:
    """The folds and their description. `folds` is a number, a splitter, or pairs of train and test indices."""
    if not isinstance(folds, Integral):
        found = rows.splitter.split_by(folds, rows.outcome)
        maker = type(folds).__name__ if hasattr(folds, "split") else "your own"
        return found, f"{len(found)} folds of {maker}"
    check_folds(int(folds), repeats)
    found = rows.splitter.folds(int(folds), seed, repeats)
    if (lead := rows.case.lead_days) and rows.groups is None and not all(len(fold.train) for fold in found):
        raise InputError(
            f"The first third of the table is shorter than lead_days ({lead:g}), so nothing is known in time to learn "
            "from. Give a longer history."
        )
    if rows.time is not None and not all(len(fold.train) for fold in found):
        raise InputError(
            f"Every {rows.case.columns.group!r} that has a past also has a future, and a group never straddles "
            "a split, so nothing is left to learn from. Remove `group` if the same ones will recur."
        )
    kind = "stratified folds" if rows.case.outcome_names else "folds"
    return found, describe_folds(rows.case, len(found), repeats, kind)


def check_folds(folds: int, repeats: int) -> None:
    if folds < 2 or repeats < 1 or folds * repeats > MOST_FOLDS:
        raise InputError(
            f"Give at least 2 folds and 1 repeat, and at most {MOST_FOLDS:,} fits of the two together."
        )


def describe_folds(case: Case, folds: int, repeats: int, kind: str) -> str:
    if case.columns.time:
        if not folds:
            raise InputError(
                f"The column {case.columns.time!r} holds a single moment, so there is no past to learn from. "
                "Remove `time` from the case."
            )
        return f"{folds} steps forward in time, each trained on all earlier rows"
    groups = f", with each {case.columns.group!r} kept whole" if case.columns.group else ""
    return f"{folds // repeats} {kind}{f', repeated {repeats} times' if repeats > 1 else ''}{groups}"


def find_utc_offsets(table: pl.DataFrame, rows: Rows) -> Offsets | None:
    """From `rows.time`, which is in UTC, to the table's own column of local times."""
    if rows.time is None or not rows.case.columns.time:
        return None
    if not (offsets := to_time(table[rows.case.columns.time]) - rows.time).any():
        return None
    order = np.argsort(rows.time)
    return Offsets(rows.time[order], offsets[order])


def time_formatter(kind: pl.DataType | None, offsets: Offsets | None) -> Callable[[float], str]:
    """From a value of `rows.time` back to the way that a column of this type has it."""
    if kind is None or not kind.is_temporal():
        return lambda timestamp: f"{timestamp:,.15g}"
    form = "%Y-%m-%d" if kind == pl.Date else "%Y-%m-%d %H:%M"

    def write(days: float) -> str:
        if offsets:
            days += offsets.days[max(0, int(np.searchsorted(offsets.since, days, side="right")) - 1)]
        return (datetime(1970, 1, 1) + timedelta(seconds=round(days * 86_400))).strftime(form)

    return write
