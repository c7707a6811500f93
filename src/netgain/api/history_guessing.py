"""Guess from a table whether a past action hid or changed its outcomes."""

from typing import NamedTuple

import polars as pl

from netgain.api.role_guessing import count_values
from netgain.case.labels import label
from netgain.evaluation.column_names import has_word
from netgain.evaluation.history_signs import CONTROL, find_random_arm, has_few_values


class GuessedHistory(NamedTuple):
    column: str
    passive: list[str]  # its values for the control, or for the action that hides the outcome
    active: list[str]
    is_experiment: bool
    later: list[str]  # the columns that differ between random arms, and so were recorded afterwards


def guess_hiding(table: pl.DataFrame, names: list[str], outcome: str) -> GuessedHistory | None:
    """A column whose values tell the rows with a blank outcome from the rest."""
    is_blank = table[outcome].is_null()
    for name in names if is_blank.any() else ():
        if name != outcome and not table[name].has_nulls() and has_few_values(table[name]):
            hiding, showing = (list(count_values(table[name].filter(side))) for side in (is_blank, ~is_blank))
            if {*map(label, hiding)}.isdisjoint(map(label, showing)):
                return GuessedHistory(name, hiding, showing, False, [])
    return None


def guess_experiment(
    table: pl.DataFrame, names: list[str], outcome: str, actions: list[str]
) -> GuessedHistory | None:
    """A column of random arms. Its control is the value that is named like one, or else the commonest."""
    complete = [name for name in names if name != outcome and not table[name].has_nulls()]
    if (found := find_random_arm(table.drop(outcome), complete, actions)) is None:
        return None
    values = list(count_values(table[found[0]]))
    control = next((value for value in values if has_word(label(value), CONTROL)), values[0])
    return GuessedHistory(
        found[0], [control], [value for value in values if value != control], True, found[1]
    )
