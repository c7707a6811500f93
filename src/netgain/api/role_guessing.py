"""Guess each column's role in a case from its name and contents."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from netgain.case.case import Case
from netgain.case.labels import label, map_labels
from netgain.case.rows import Rows
from netgain.evaluation.column_names import has_word, names_a_personal_date
from netgain.evaluation.leakage import screen_features
from netgain.files.amounts import detect_format
from netgain.files.options import Source
from netgain.inputs.binding import bind, list_outcomes

# Keywords are regular expressions for whole words of a name. Where there are several, the first that fits wins.
ANY_OUTCOME = r"target|label|class|outcomes?|^y$|result"
GOOD_OUTCOME = r"no[nt]?|legit\w*|genuine|good|repaid|paid|retained|stay\w*|active|renewed"
SEVERITY = (
    r"no|none|normal|non",
    r"low|mild|minor",
    r"mid|medium|moderate|suspect",
    r"high|serious|urgent",
    r"severe|critical|emergen\w+",
)
TIMESTAMP = r"dates?|time|timestamp|datetime|day|datum|created|issued"
KNOWN_BEFORE = (
    r"lag\w*|prev\w*|last|yesterday|mean|avg|forecast|planned|booked|"
    r"temp\w*|price|cost|id|store|product|day|week"
)
MIN_TIMESTAMPS, MAX_LEVELS, MIN_CORRELATION = 10, 12, 0.3


def match_names(names: Iterable[str], *keywords: str) -> list[str]:
    """The names that have the first keyword that any of them has."""
    names = list(names)
    matches = ([name for name in names if has_word(name, keyword)] for keyword in keywords)
    return next(filter(None, matches), [])


def is_complete(column: pl.Series) -> bool:
    return not column.null_count() and (not column.dtype.is_float() or column.is_finite().all())


def count_values(column: pl.Series) -> dict[str, int]:
    """Each value as a case file writes it, from the commonest to the rarest."""
    values = list_outcomes(column)
    counts = np.bincount(map_labels(column, [label(value) for value in values].index, np.intp))
    return {values[place]: int(counts[place]) for place in np.argsort(-counts, kind="stable")}


def sort_positive_last(name: str, values: list[str], keyword: str, event_is_good: bool) -> list[str]:
    """The positive label is the value with the keyword; or else yes, unless `name` negates it; or else the rarest."""
    named = [value for value in values if has_word(value, keyword) and not has_word(value, r"no[nt]?")]
    flags = {label(value): value for value in values}
    if not named and set(flags) == {"0", "1"}:
        named = [flags["0" if has_word(name, r"no[nt]?" if event_is_good else GOOD_OUTCOME) else "1"]]
    return sorted(values, key=lambda value: value == (named or values)[-1])


def sort_by_severity(values: list[str]) -> list[str]:
    """Sort by words or numbers. Scales run either way, so the rarer end is taken to be the severe one."""
    ranks = [next((n for n, words in enumerate(SEVERITY) if has_word(value, words)), -1) for value in values]
    if min(ranks) >= 0:
        return sorted(values, key=dict(zip(values, ranks, strict=True)).__getitem__)
    if not all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value) for value in values):
        return values
    rising = sorted(values, key=float)
    return rising if values.index(rising[0]) < values.index(rising[-1]) else rising[::-1]


def bind_outcome(table: pl.DataFrame, outcome: str, groups: list[list[str]]) -> Rows:
    """Bind the table to a case that has only an outcome: these groups of values, or else a number."""
    names = {f"group {number}": group for number, group in enumerate(groups)}
    return bind(table, Case(outcome=outcome, outcomes=names, effect="accuracy" if groups else "r2"))


def find_unsafe(table: pl.DataFrame, rows: Rows) -> dict[str, str]:
    """Each column that would inflate a result, with the code of its check."""
    names = [name for name in table.columns if name != rows.case.outcome]
    safe, checks = screen_features(table, names, rows)
    return {name: c.code for name, c in zip((n for n in names if n not in safe), checks, strict=True)}


def guess_timestamp(table: pl.DataFrame, names: Iterable[str]) -> str | None:
    usable = [name for name in names if is_complete(table[name]) and not names_a_personal_date(name)]
    dates = [name for name in usable if table[name].dtype in (pl.Date, pl.Datetime)]
    numbers = (name for name in usable if table[name].dtype.is_numeric())
    counters = [name for name in numbers if has_word(name, r"^(time|timestamp)$")]
    found = (*match_names(dates, TIMESTAMP), *dates, *counters)
    return next((name for name in found if table[name].n_unique() >= MIN_TIMESTAMPS), None)


def is_event_amount(column: pl.Series, rows: Rows) -> bool:
    """Whether it is an amount that only the rows with the event have."""
    if not column.dtype.is_numeric():
        return False
    values, happened = np.nan_to_num(column.cast(pl.Float64).to_numpy(), posinf=-1), rows.outcome == 1
    return bool(((values > 0) == happened).all() and np.ptp(values[happened]))


def find_correlated(table: pl.DataFrame, names: Iterable[str], rows: Rows) -> list[str]:
    """Numeric columns by falling Pearson correlation with the outcome, for a person to check for leakage."""
    numbers = [table[name].cast(pl.Float64) for name in names if table[name].dtype.is_numeric()]
    outcome = pl.Series(rows.outcome, dtype=pl.Float64)
    strength = {c.name: abs(pl.select(pl.corr(c, outcome)).item() or 0) for c in numbers}
    strong = [name for name in strength if strength[name] >= MIN_CORRELATION]
    return sorted(strong, key=strength.__getitem__, reverse=True)


def find_later(table: pl.DataFrame, names: Iterable[str], keyword: str, alongside: list[str]) -> list[str]:
    """Columns named like a consequence, and those of `alongside` that are counts: another product's demand."""
    counts = [n for n in alongside if table[n].dtype.is_integer() and table[n].n_unique() > MAX_LEVELS]
    return [n for n in names if (n in counts or has_word(n, keyword)) and not has_word(n, KNOWN_BEFORE)]


def guess_currency(source: Source) -> str | None:
    """The currency of the amounts in the first rows, if there is just one."""
    head = next(source.parts(source.names, True)).frame.head(20).select(pl.col(pl.String))
    formats = (detect_format(cell.strip()) for column in head for cell in column.drop_nulls())
    units = {found.unit for found in formats if found} - {"", "%"}
    return min(units) if len(units) == 1 else None
