"""The one error for bad input, and the helpers that make its messages specific."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from netgain.summary import schema


class InputError(ValueError):
    """The input can't be used as given. The message names the cause and the remedy.

    >>> netgain.Case(outcome="fraud", gain={"approve": 1})
    Traceback (most recent call last):
    netgain.errors.InputError: [gain] has one action, so there is nothing to decide. Add another.
    """


def plain(name: object) -> str:
    """A name or label without the letter case and stray spaces that people don't mean."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split()).lower()


def printable(text: str) -> str:
    """With each control or reordering character written out as an escape."""
    hidden = ("Cc", "Cf", "Cs", "Zl", "Zp")
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in hidden else c for c in text)


def find(name: str, known: Iterable[str]) -> str | None:
    """`name` as `known` spells it, unless it is absent or several spellings fit."""
    names = list(known)
    if name in names:
        return name
    alike = [other for other in names if plain(other) == plain(name)]
    return alike[0] if len(alike) == 1 else None


def listing(names: Iterable[object], most: int = 12) -> str:
    shown = [repr(str(name)[:60]) for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest match, or else lists the choices."""
    spellings = {plain(other): other for other in known}
    if near := get_close_matches(plain(name)[:100], spellings, n=1):
        return f"Did you mean {spellings[near[0]]!r}?"
    return f"The choices are {listing(spellings.values())}." if spellings else "There are none."


def in_rows(positions: Sequence[int]) -> str:
    """'2 rows (3, 17)' for zero-based positions. People count from 1, below the header."""
    first = ", ".join(str(position + 1) for position in positions[:5])
    if len(positions) == 1:
        return f"1 row (row {first})"
    return f"{len(positions):,} rows (rows {first}{', ...' if len(positions) > 5 else ''})"


@dataclass(frozen=True)
class Check:
    code: str  # stable, and explained in the manual
    cause: str
    remedy: str = ""

    @property
    def message(self) -> str:
        return f"{self.cause} {self.remedy}".strip()

    def to_dict(self) -> schema.Check:
        return {"code": self.code, "cause": self.cause, "remedy": self.remedy, "message": self.message}
