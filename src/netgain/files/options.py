"""The reader's options and results: how a file is written, which columns are needed, and the table read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from netgain.errors import Check, InputError

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
_VERBATIM = "(verbatim) "


@dataclass(frozen=True)
class Reading:
    """Options for reading a file; None means detect. Each is also the command-line option of the same name.

    >>> import netgain
    >>> netgain.Reading(decimal=",", dates="day-first", separator="tab").separator
    '\\t'
    """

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
        if self.separator in ("tab", "\\t"):  # a real tab is hard to type in a shell
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n'):
            raise InputError(
                f"--separator must be one character such as ';', or tab, not {self.separator!r}."
            )
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(
                f"--encoding {self.encoding!r} is unknown. Try utf-8, cp1252 or utf-16."
            ) from None


@dataclass(frozen=True)
class Needs:
    """What a case asks of a table. Each named column must exist. Blank cells come back null."""

    numbers: frozenset[str] = frozenset()  # any other cell is an error; a frame's NaN stays, as blank
    timestamps: frozenset[str] = frozenset()  # dates, or numbers; any other cell is an error
    labels: frozenset[str] = frozenset()  # never refused: plain numbers, booleans or stripped text
    texts: frozenset[str] = frozenset()  # those of `labels` whose text stays text, so that 1.10 is not 1.1
    lenient_numbers: frozenset[str] = frozenset()  # any other cell is null, and counted in a note
    lenient_timestamps: frozenset[str] = frozenset()
    present: frozenset[str] = frozenset()  # neither read nor returned, unless also named above
    verbatim: frozenset[str] = frozenset()  # returned as the text that they hold, under `verbatim(name)`
    others: bool = True  # whether to return every other column, typed by its content
    local_time: bool = (
        True  # whether times with a zone or an offset come as their clock showed them, or in UTC
    )

    @property
    def columns(self) -> frozenset[str]:
        """Those that are read by name."""
        return self.numbers | self.timestamps | self.labels | self.lenient_numbers | self.lenient_timestamps


@dataclass(frozen=True)
class Dialect:
    """How an input was written, for `decide` to write its output alike."""

    separator: str = ","
    decimal: str = "."
    encoding: str = "utf-8"
    is_all_text: bool = False  # even the numbers


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    notes: tuple[Check, ...] = ()
    offsets: Mapping[str, pl.Series] = field(default_factory=dict)  # from UTC, of the columns in local time


@dataclass(frozen=True)
class Source:
    """A table that has been opened, and whose cells have not been interpreted."""

    header: Sequence[str]  # as written: a name may be blank or repeated
    names: list[str]  # the header with every name made distinct
    parts: Callable[[list[str], bool], Iterator[Table]]  # (columns, in batches?) -> one frame or more
    typed: bool = True  # whether a column of text is meant as text
    index: frozenset[str] = frozenset()  # columns that are read only when named
    decimal: str | None = None  # the mark that the format suggests, which alone settles nothing
    separator: str | None = None  # of a CSV or TSV file
    encoding: str = "utf-8"  # likewise
    faults: Mapping[str, str] = field(default_factory=dict)  # why each of these columns can't be read
    library: str = ""  # "pandas" or "polars", if the user's table is one of theirs
    dtypes: Callable[[], Mapping[str, Any]] | None = None  # of a pandas frame's columns


def verbatim(name: str) -> str:
    """The name of a column's copy whose text is neither trimmed nor parsed."""
    return _VERBATIM + name


def strip_verbatim(name: str) -> str:
    return name.removeprefix(_VERBATIM)
