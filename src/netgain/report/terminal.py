"""A summary as text for a terminal. Users' text is never markup, and never a control sequence."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from netgain.errors import printable
from netgain.report.outline import lead, outline
from netgain.report.sections import Record, Section

WIDEST = 110


def as_text(summary: Record) -> str:
    return "\n".join(text for text, _, _ in _lines(lead(summary), outline(summary)))


def show(summary: Record) -> None:
    console = Console(highlight=False)
    for text, style, is_prose in _lines(lead(summary), outline(summary)):
        # A table is never wrapped or cut, since that would garble its figures.
        wrap = is_prose and console.is_terminal
        console.print(
            Text(text, style), soft_wrap=not wrap, width=min(console.width, WIDEST) if wrap else None
        )


def _lines(opening: Sequence[str], sections: Sequence[Section]) -> Iterator[tuple[str, str, bool]]:
    for position, sentence in enumerate(opening):
        yield printable(sentence), "" if position else "bold", True
    for section in sections:
        yield "", "", False
        yield printable(section.title), "bold cyan", True
        rows = [[printable(cell) for cell in row] for row in section.table]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        for position, (name, *cells) in enumerate(rows):
            figures = (
                " " * (width - cell_len(cell)) + cell for cell, width in zip(cells, widths[1:], strict=True)
            )
            line = "  ".join(["", name + " " * (widths[0] - cell_len(name)), *figures])
            yield line.rstrip(), "" if position else "dim", False
        for note in section.notes:
            yield printable(note), "", True
