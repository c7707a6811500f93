"""From the columns that [history] names to a checked log of the actions that were taken."""

import numpy as np
import polars as pl

from netgain.arrays import Flags
from netgain.case.case import Case
from netgain.case.columns import to_floats
from netgain.case.history import ActionLog
from netgain.decide.problems import problem_of
from netgain.errors import InputError, in_rows


def bind_log(table: pl.DataFrame, case: Case, start: int = 0) -> ActionLog | None:
    if not (history := case.history) or not history.action:
        return None
    taken = problem_of(case).encode_actions(table[history.action], start)
    propensity = read_propensity(table, history.propensity, start)
    if case.quantity:
        return ActionLog(taken, propensity)
    return ActionLog.from_actions(case, taken, None if history.randomised else propensity)


def read_propensity(table: pl.DataFrame, name: str | None, start: int) -> np.ndarray:
    """A blank means that the row had no chance of another action, as in a period without exploration."""
    if name is None:
        return np.ones(table.height)
    values = np.nan_to_num(to_floats(table[name]), nan=1.0)
    if len(bad := np.flatnonzero((values <= 0) | (values > 1))):
        raise InputError(
            f"The propensity {name!r} is not above 0 and at most 1 in {in_rows((bad + start).tolist())}. "
            "It is the chance that the row had of the action that it got: write 0.02 for 2%."
        )
    return values


def fill_hidden(table: pl.DataFrame, case: Case, is_hidden: Flags) -> pl.DataFrame:
    """With the outcome of a random other row wherever it is hidden, so that splits and screening see no pattern.

    No gain depends on those cells, and no model is fitted on them.
    """
    if not is_hidden.any():
        return table
    if not len(shown := np.flatnonzero(~is_hidden & table[case.outcome].is_not_null().to_numpy())):
        raise InputError("No row has an outcome that its action left to be seen. Check `history.hides`.")
    source = np.where(
        is_hidden, np.random.default_rng(0).choice(shown, table.height), np.arange(table.height)
    )
    names = [case.outcome, *(name for name in case.columns.known_later if name in table.columns)]
    return table.with_columns(table[name].gather(source) for name in names)
