"""What a caller says about a table, and what it gets back."""

from dataclasses import dataclass

import polars as pl

from netgain.errors import InputError

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"


@dataclass(frozen=True)
class Reading:
    """What the user may say about a file. Each is also the command-line option of the same name."""

    sheet: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    separator: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.dates not in (None, DAY_FIRST, MONTH_FIRST):
            raise InputError(f"--dates must be {DAY_FIRST} or {MONTH_FIRST}, not {self.dates!r}.")


@dataclass(frozen=True)
class Needs:
    """What a case asks of a table. Each named column must exist. Blank cells come back null."""

    numbers: frozenset[str] = frozenset()  # any other cell is an error
    moments: frozenset[str] = frozenset()  # dates, or numbers; any other cell is an error
    labels: frozenset[str] = frozenset()  # never refused: plain numbers, booleans or stripped text
    lenient_numbers: frozenset[str] = frozenset()  # any other cell is null, and counted in a note
    lenient_moments: frozenset[str] = frozenset()
    present: frozenset[str] = frozenset()  # neither read nor returned, unless also named above
    others: bool = True  # whether to return every other column, typed by its content


@dataclass(frozen=True)
class Note:
    code: str
    message: str


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    notes: tuple[Note, ...] = ()
