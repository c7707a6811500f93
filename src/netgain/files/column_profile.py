"""Profile a column of text: which of its cells have each flag. The profiles of batches can be merged."""

import re
from dataclasses import dataclass, field

import polars as pl

from netgain.case.labels import distinct
from netgain.errors import in_rows

# Flags of cells. A cell that fits only one convention has that convention, such as "day-first", as a flag.
PARSED = "parsed"
UNPARSED = "unparsed"
INVALID = "invalid"  # unparsed, and no placeholder
WORDY = "wordy"  # invalid, and not just a word or two for a blank, such as "not stated"
VARIED = "varied"  # parsed, in a column with too many values for codes
AMBIGUOUS = "ambiguous"  # has a different value under each convention
LIKELY = "likely "  # before a convention: fits both, but is hardly ever written in the other

# What people and programs write for a missing number or date. Spreadsheet errors start with '#'.
PLACEHOLDER = re.compile(
    r"(?i)^(?:n[./]?a\.?|na[nt]|<na>|null|none|nil|missing|unknown|\\n|#[^0-9]+(?:/0!)?|\W*)$"
)
MAX_CODES = 20  # numbers with more distinct values than this are no codes
MAX_BLANK_WORDS = 3
SAMPLE = 100  # cells that are looked at one by one, to spare whole columns needless work


@dataclass(frozen=True)
class Matches:
    """The cells that share a flag: how many, the first positions, and the first cell."""

    count: int
    rows: tuple[int, ...] = ()
    example: str = ""

    def __str__(self) -> str:
        where = in_rows(self.rows).replace(f"{len(self.rows):,}", f"{self.count:,}", 1)
        return f"{'' if self.count == 1 else 'cells like '}{self.example[:60]!r} in {where}"


Profile = dict[str, Matches]


@dataclass(frozen=True)
class ParsedColumn:
    """A column read as one kind of value. `values` is null where a cell is blank or unreadable."""

    values: pl.Series
    profile: Profile
    alternatives: dict[str, pl.Series] = field(default_factory=dict)  # by convention, where that changes them


def find_matches(text: pl.Series, masks: dict[str, pl.Series]) -> Profile:
    """The profile of `text` from a boolean mask for each flag, without flags that no cell has."""
    profile = {}
    for flag, mask in masks.items():
        if mask.any():
            rows = mask.arg_true()
            profile[flag] = Matches(len(rows), tuple(rows.head(6)), text[rows[0]].strip())
    return profile


def count_parsed(text: pl.Series, values: pl.Series) -> Profile:
    """Flag the cells as parsed, unparsed or invalid, by the nulls in `values`."""
    profile = {PARSED: Matches(values.count())}
    if values.null_count() > text.null_count():
        unparsed = values.is_null() & text.is_not_null()
        invalid = unparsed & ~text.str.contains(PLACEHOLDER.pattern)
        profile |= find_matches(text, {UNPARSED: unparsed, INVALID: invalid})
        if not are_words_for_blank(text.filter(invalid).unique().head(SAMPLE).to_list()):
            profile[WORDY] = profile[INVALID]
    if values.drop_nulls().head(100 * SAMPLE).n_unique() > MAX_CODES:
        profile[VARIED] = profile[PARSED]
    return profile


def are_words_for_blank(cells: list[str]) -> bool:
    """Whether cells among numbers are so few words that they say only that the number is missing."""
    words = {cell.strip().casefold() for cell in cells}
    return len(words) <= MAX_BLANK_WORDS and not any(map(str.isdigit, "".join(words)))


def merge_profiles(earlier: Profile, later: Profile, offset: int) -> Profile:
    """The profile of two batches together, of which the later starts at row `offset`."""
    profile = dict(earlier)
    for flag, new in later.items():
        old = earlier.get(flag, Matches(0, (), new.example))
        rows = (*old.rows, *(row + offset for row in new.rows))
        profile[flag] = Matches(old.count + new.count, rows[:6], old.example)
    return profile


def strip_whitespace(text: pl.Series) -> pl.Series:
    """Text without the spaces around it, and null where nothing is left."""
    # A lone row or a column of few labels is 3 to 10 times as quick to look over as to copy.
    few = distinct(text) if len(text) > SAMPLE and text.head(SAMPLE).n_unique() < SAMPLE // 4 else text
    if len(few) <= SAMPLE and all(cell is None or (cell and cell == cell.strip()) for cell in few.to_list()):
        return text
    text = text.str.strip_chars()
    blank = text == ""
    return text.set(blank, None) if blank.any() else text


def mask_digits(text: pl.Series) -> pl.Series:
    """Each cell with every digit as 9. A column has few shapes, so Python can afford to study each."""
    return text.str.replace_many(list("012345678"), ["9"] * 9)
