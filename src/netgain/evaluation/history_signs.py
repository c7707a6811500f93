"""Signs that a past action hid or changed the outcomes, in a table whose case doesn't say so."""

import re
from collections.abc import Collection, Iterable, Iterator

import numpy as np
import polars as pl

from netgain.arrays import Array
from netgain.case import payoff
from netgain.case.case import Case
from netgain.case.labels import label, map_labels
from netgain.case.rows import Rows
from netgain.errors import Check, find
from netgain.evaluation.association import SCREENED_ROWS, rank_values
from netgain.evaluation.balance import Balance
from netgain.evaluation.column_names import has_word

ARM = (
    r"treat(ment|ed)?|arm|variant|control|hold ?out|placebo|experiment\w*|(test|ab|a b) (group|cell)|ab test"
)
# A name has to say nothing more: `radiation_treatment` and `cruise_control` are ordinary features.
ARM_ALONE = rf"^((is|in|was|ab|test|campaign|experiment) )?({ARM})( (group|flag|arm|cell|id|name))?$"
CONTROL = r"no|not|none|nothing|skip|control|hold ?out|placebo|untreated|0"
DECISION = r"decision|action|approved|accepted|declined|rejected|refused|blocked|contacted|mailed|offered"
MOST_ARMS, FEWEST_ROWS = 5, 200
# The rows that would have had an outcome by chance, before it counts that none did. After an action that is meant
# for that outcome few will do. Otherwise today's practice may simply be good.
FEWEST_MISSED, FEWEST_AVOIDED = 12, 40
AFTERWARDS = (
    0.25  # the share of the columns that may differ between random arms, being recorded after the action
)


def list_suspects(case: Case, names: Iterable[str]) -> list[str]:
    """The columns whose names say that they may hold a past action."""
    is_open = case.gain and not case.history_column
    return [
        name
        for name in names
        if is_open and name != case.outcome and has_word(name, f"{ARM_ALONE}|{DECISION}")
    ]


def check_history_signs(
    table: pl.DataFrame, rows: Rows, candidates: Collection[str] = ()
) -> tuple[Check, ...]:
    """`candidates` are the columns of actions that are to be valued, which may well be perfect."""
    case = rows.case
    if rows.log or not case.gain:
        return ()
    apart = [case.outcome, *case.columns.trusted, *case.columns.known_later, *case.paid_columns]
    columns = [column for column in table if not find(column.name, apart) and has_few_values(column)]
    found = (
        check for column in columns for check in _check_outcomes(column, rows, column.name in candidates)
    )
    check = next(found, None)
    names = [c.name for c in columns if c.name not in (case.baseline_column, *candidates)]
    others = table.drop(case.outcome, *case.columns.known_later, strict=False)
    if check is None and (random := find_random_arm(others, names, case.actions)):
        arm = random[0]
        cause = f"{arm!r} looks like the arm of an experiment, so each outcome holds only for the action that it got."
        remedy = f'Add [history] to the case, with action = "{arm}", changes = true and randomised = true.'
        check = Check("unstated-history", cause, remedy)
    return () if check is None else (case.refuse_unless_accepted(check),)


def find_random_arm(
    table: pl.DataFrame, names: Iterable[str], actions: Iterable[str]
) -> tuple[str, list[str]] | None:
    """A column that is named, or has values, like an arm or an action, and that the other columns don't predict.

    With it come the few columns that do differ between its arms.
    """
    stems = "|".join(
        rf"{re.escape(word[:5])}\w*" for a in actions for word in re.findall("[a-z]{4,}", a.lower())
    )
    if table.height < FEWEST_ROWS:
        return None
    for name in filter(lambda name: has_few_values(table[name]), names):
        values = [str(value) for value in table[name].drop_nulls().unique()]
        is_named = has_word(name, ARM_ALONE) or any(has_word(value, ARM) for value in values)
        if not (is_named or (stems and table.width > 3 and _names_treatment(name, values, stems))):
            continue
        some = table.sample(min(table.height, SCREENED_ROWS), seed=0)
        is_in = (ranks := rank_values(some[name])) == np.unique(ranks)[:, None]
        balance = Balance.from_arms(is_in, np.broadcast_to(is_in.mean(axis=1, keepdims=True), is_in.shape))
        later = [column.name for column in some.drop(name) if balance.differs(column)]
        if len(is_in) > 1 and len(later) <= AFTERWARDS * (table.width - 1):
            return name, later
    return None


def _names_treatment(name: str, values: list[str], stems: str) -> bool:
    """As `promotion` with yes and no does, or a value such as "no e-mail". `voice_mail_plan` doesn't."""
    is_alone = has_word(name, rf"^((is|was|got|sent|received) )?(e ?)?({stems})( (sent|group|flag))?$")
    has_control = any(has_word(label(value), CONTROL) for value in values)
    return (is_alone and has_control) or any(has_word(value, rf"^no (e ?)?({stems})$") for value in values)


def has_few_values(column: pl.Series) -> bool:
    is_label = not (column.dtype.is_temporal() or column.dtype.is_nested())
    return is_label and column.head(100).n_unique() <= MOST_ARMS and 2 <= column.n_unique() <= MOST_ARMS


def _check_outcomes(column: pl.Series, rows: Rows, is_candidate: bool) -> Iterator[Check]:
    """Whether an outcome never follows one of the column's values."""
    case, index = rows.case, rows.case.action_choices.index
    values = sorted({label(value) for value in column.drop_nulls().unique()})
    holds_actions = all(value in index for value in values) and not {*values} <= case.outcome_index.keys()
    if not (holds_actions or column.name == case.baseline_column or has_word(column.name, DECISION)):
        return
    codes: Array = map_labels(column, lambda value: [*values, value].index(value), np.intp)
    outcomes = len(case.outcome_names)
    counts = np.bincount(codes * outcomes + rows.outcome, minlength=(len(values) + 1) * outcomes)
    counts = counts.reshape(-1, outcomes)[:-1]
    by_chance = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / rows.size
    is_perfect = ((counts > 0).sum(axis=1) <= 1).all()  # a copy of the outcome, which screening leaves out
    for value, outcome in np.argwhere((counts == 0) & (by_chance >= FEWEST_MISSED)):
        action = index.get(values[value]) if holds_actions else None
        is_clear = (
            outcomes == 2 and by_chance[value, outcome] >= FEWEST_AVOIDED and not (is_candidate or is_perfect)
        )
        if is_clear or (action is not None and _is_meant_for(rows, action, outcome)):
            written = "an action" if action is None else f'"{case.actions[action]}"'
            cause = (
                f"Where {column.name!r} is {values[value]!r}, the outcome is never {case.outcome_names[outcome]!r}, "
                "as if that action hid it."
            )
            remedy = (
                f'Keep those rows, and add [history] with action = "{column.name}" and hides = [{written}].'
            )
            yield Check("unstated-history", cause, remedy)


def _is_meant_for(rows: Rows, action: int, outcome: int) -> bool:
    """Whether it is the best action under that outcome."""
    if rows.case.columns.known_later:
        return False
    return bool(payoff.totals(rows.sample(SCREENED_ROWS, 0)[1])[:, outcome].argmax() == action)
