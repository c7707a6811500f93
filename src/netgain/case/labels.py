"""Outcomes and actions as people spell them in a table."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl

from netgain.arrays import Array, Ints
from netgain.case import messages
from netgain.errors import InputError, in_rows, plain

TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
FEW_VALUES = 4
_WHOLE = re.compile(r"(-?[0-9]+)[.,]0*")


@dataclass(frozen=True)
class Choices:
    """What a column may hold."""

    kind: str
    index: Mapping[str, int]  # by label
    written: Sequence[str]  # as the case spells them


def label(value: object) -> str:
    """One spelling for values that mean the same: 1, 1.0, true and ' Yes'."""
    text = plain(value)
    return whole.group(1) if (whole := _WHOLE.fullmatch(text)) else TRUTH.get(text, text)


def index_labels(groups: Iterable[Iterable[object]], what: str) -> dict[str, int]:
    """From each label to the position of its group."""
    index: dict[str, int] = {}
    for position, values in enumerate(groups):
        for value in values:
            if index.setdefault(label(value), position) != position:
                raise InputError(f"Two {what} are both written {value!r}. Give each its own.")
    return index


def refuse_blanks(column: pl.Series, start: int = 0) -> None:
    if column.null_count() or (column.dtype.is_float() and column.is_nan().any()):
        blank = (column.fill_nan(None) if column.dtype.is_float() else column).is_null().arg_true()
        raise messages.blank(column.name, in_rows((blank + start).to_list()))


def encode(column: pl.Series, choices: Choices, start: int = 0) -> Ints:
    """Each row's position among the choices. A value that isn't there is an error."""
    index = choices.index
    refuse_blanks(column, start)
    if column.dtype.is_integer():
        values = column.to_numpy()
        high = int(values.view(f"u{values.itemsize}").max())  # without its sign, a negative is huge
        if all(index.get(str(value)) == value for value in range(high + 1)):
            return values.view(np.int64) if values.dtype == np.uint64 else values
    found = distinct(column)
    codes = [index.get(label(value)) for value in found.head(10_000)]
    if None in codes or len(codes) < len(found):
        strange = found.filter(pl.Series([label(value) not in index for value in found]))
        rows = (column.is_in(strange.implode()).arg_true() + start).to_list()
        raise messages.unlisted(column.name, strange, in_rows(rows), choices.kind, choices.written)
    return np.array(codes, np.int8).take(_find_positions(column, found))


def map_labels(column: pl.Series, convert: Callable[[str], object], dtype: type) -> Array:
    """`convert` applied to each value's label. A blank has the empty label."""
    is_short = len(column) <= 500  # then Python finds the distinct values sooner than Polars does
    found = column if is_short else distinct(column)
    cells = found.to_list()
    results = {cell: convert("" if cell is None else label(cell)) for cell in dict.fromkeys(cells)}
    converted: Array = np.array([results[cell] for cell in cells], dtype)
    return converted if is_short else converted.take(_find_positions(column, found))


def distinct(column: pl.Series) -> pl.Series:
    """In a long column with a handful of values, comparing with each makes `encode` five times as quick as hashing."""
    if len(column) > 20_000:
        seen = pl.concat([column.head(2_000), column.tail(2_000)]).unique(maintain_order=True)
        if len(seen) <= FEW_VALUES and not seen.null_count():
            matches = reduce(operator.or_, (column.eq_missing(value) for value in seen))
            return seen if matches.all() else seen.append(column.filter(~matches).unique(maintain_order=True))
    return column.unique(maintain_order=True)


def _find_positions(column: pl.Series, found: pl.Series) -> Ints:
    """Each row's position among the distinct values."""
    if len(found) > FEW_VALUES or found.null_count():
        return column.replace_strict(found, np.arange(len(found)), return_dtype=pl.Int32).to_numpy()
    places = np.zeros(len(column), np.int8)
    for place, value in list(enumerate(found))[1:]:
        places += (column == value).to_numpy() * np.int8(place)
    return places
