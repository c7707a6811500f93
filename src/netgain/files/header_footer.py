"""Find the table in a sheet or a text file: below any title, above any totals, without empty rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import median_high

import polars as pl

from netgain.errors import Check, InputError, listing
from netgain.files.amounts import is_amount
from netgain.files.column_profile import SAMPLE
from netgain.files.dates import is_date
from netgain.files.options import Table

HEADER_ROWS = 100  # rows in which the header is sought
IS_BLANK_ROW = pl.all_horizontal(pl.all().cast(pl.String).str.strip_chars().fill_null("") == "")
_FOOTER_ROWS = 10  # rows in which totals and footnotes are sought
_TOTAL = re.compile(
    r"(?i)(?:(?:grand|sub|overall)[- ]?)?(?:totals?|totale|totaal|totalt|sum|summe|summa|suma|somme|gesamt|"
    r"gesamtergebnis|gesamtsumme|toplam|razem|итого|合计|合計)(?: général| general| geral| ?\(.*\))? ?:?"
)


def find_header(rows: Sequence[Sequence[str]]) -> tuple[int, tuple[Check, ...]]:
    """The position of the first row that spans the table, and a note on what stands above it."""
    every = ([place for place, cell in enumerate(row) if cell.strip()] for row in rows)
    filled = {at: places for at, places in enumerate(every) if places}
    if not filled:
        raise InputError("The table is empty. It needs a row of column names, with rows of data below.")
    body = list(filled.values())[len(filled) // 2 :]
    reach, count = median_high(places[-1] for places in body), median_high(map(len, body))
    reach = max(reach, any(len(places) > 1 for places in filled.values()))  # even above sparse rows
    at = next(at for at, places in filled.items() if places[-1] >= reach and 2 * len(places) >= count)
    above = [row for row in filled if row < at]
    has_values = any(is_amount(cell.strip()) or is_date(cell.strip()) for cell in rows[at])
    if above and has_values and 2 * len(filled[above[-1]]) >= count:  # the data is wider than its header
        at = above.pop()
    if not above:
        return at, ()
    return at, (_note_skipped("above the header", [_join_cells(rows[row]) for row in above]),)


def deduplicate_names(header: Sequence[str]) -> list[str]:
    """Names for a header in which some may be blank or repeated."""
    taken = set(header)
    if len(taken) == len(header) and "" not in taken:
        return list(header)
    seen, names = Counter[str](), []
    for position, written in enumerate(header, 1):
        seen[written] += 1
        name = written
        if not written or seen[written] > 1:
            name = f"{written} ({seen[written]})" if written else f"column {position}"
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(name)
    return names


def trim_rows(parts: Iterable[Table], columns: list[str], earlier: tuple[Check, ...] = ()) -> Iterator[Table]:
    """These columns of the parts, without empty rows and the footer. The last part carries every note."""
    held, top, empty, notes = None, None, 0, list(earlier)
    for part in parts:
        frame = _drop_empty_rows(part.frame)
        empty += part.frame.height - frame.height
        notes += part.notes
        if held is not None and frame.height > _FOOTER_ROWS and held.height >= SAMPLE:
            top = held.head(SAMPLE) if top is None else top
            yield Table(held.select(columns))
            held = None
        held = frame if held is None else pl.concat([held, frame])
    assert held is not None
    footer = _find_footer(held, held.head(SAMPLE) if top is None else top)
    if empty:
        notes.append(Check("skipped-lines", f"Skipped {empty:,} empty {'row' if empty == 1 else 'rows'}."))
    if footer:
        notes.append(_note_skipped("of totals or remarks below the table", footer))
    yield Table(held.head(held.height - len(footer)).select(columns), tuple(notes))


def _drop_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    first = frame.to_series()
    if not first.has_nulls() and not (first.dtype == pl.String and (first < "!").any()):
        return frame
    return frame.filter(~IS_BLANK_ROW)


def _find_footer(frame: pl.DataFrame, top: pl.DataFrame) -> list[str]:
    """The last rows, as text, where they are a labelled total or a lone remark."""
    if frame.width == 1:
        return []
    rows = frame.tail(min(_FOOTER_ROWS, max(frame.height - 1, 0))).cast(pl.String).rows()
    size = 0
    for depth, row in enumerate(reversed(rows), 1):
        (at, label), *rest = [(at, cell.strip()) for at, cell in enumerate(row) if cell and cell.strip()]
        above = top.to_series(at).head(frame.height - depth).cast(pl.String)
        if _TOTAL.fullmatch(label) and row[at] not in above:
            if not all(is_amount(cell) or _TOTAL.fullmatch(cell) or cell == "-" for _, cell in rest):
                break
            size = depth
        elif rest or at or frame.width == 2 or " " not in label or is_date(label):
            break
        elif not above.head(max(1, len(above) // 2)).str.contains(r"\pL \pL").any():
            size = depth  # below names, a lone phrase may be one more name
    return [_join_cells(row) for row in rows[len(rows) - size :]]


def _join_cells(row: Iterable[str | None]) -> str:
    return " ".join(cell.strip() for cell in row if cell and cell.strip())


def _note_skipped(where: str, lines: list[str]) -> Check:
    count = "1 row" if len(lines) == 1 else f"{len(lines)} rows"
    return Check("skipped-lines", f"Skipped {count} {where}: {listing(lines, 3)}.")
