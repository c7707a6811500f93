"""A titled table with its notes: the unit that every text rendering lays out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

MOST_SHOWN = 12


@dataclass(frozen=True)
class Section:
    title: str
    table: list[list[str]] = field(default_factory=list)  # the header first; the first column holds names
    notes: list[str] = field(default_factory=list)
    fine_print: list[str] = field(default_factory=list)  # notes that only the details show


def tabulate(rows: Iterable[dict[str, str]], corner: str = "") -> list[list[str]]:
    """A table from each row's cells by column title. A column of blanks is left out.

    The title "" marks the column of names, which is headed `corner`.
    """
    rows = list(rows)
    titles = dict.fromkeys(title for row in rows for title in row)
    shown = [title for title in titles if any(row.get(title) for row in rows)]
    if not shown:
        return []
    return [[title or corner for title in shown], *([row.get(title, "") for title in shown] for row in rows)]


def format_optional(value: float | None, write: Callable[[float], str]) -> str:
    """The cell for a figure that may be null."""
    return "" if value is None else write(value)
