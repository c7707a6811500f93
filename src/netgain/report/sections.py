"""A titled table with its notes: the unit that every text rendering lays out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from netgain.formatting import number

Record = dict[str, Any]

Column = tuple[str, Callable[[Record], str]]

MOST_SHOWN = 12


@dataclass(frozen=True)
class Section:
    title: str
    table: list[list[str]] = field(default_factory=list)  # the header first; the first column holds names
    notes: list[str] = field(default_factory=list)


def tabulate(records: Sequence[Record], *columns: Column) -> list[list[str]]:
    """A figure that a record lacks is left blank, and a column with no figures is left out."""

    def cell(write: Callable[[Record], str], record: Record) -> str:
        try:
            return write({key: value for key, value in record.items() if value is not None})
        except KeyError:
            return ""

    filled = [[title, *(cell(write, record) for record in records)] for title, write in columns]
    return [list(row) for row in zip(*(column for column in filled if any(column[1:])), strict=True)]


def interval(record: Record, key: str, write: Callable[[float, float], str] = number) -> str:
    low, high = record[f"{key}_low"], record[f"{key}_high"]
    return f"{write(low, (high - low) / 2)} to {write(high, (high - low) / 2)}"
