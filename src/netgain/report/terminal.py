"""A summary as text for a terminal. Users' text is never markup, and never a control sequence."""

from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from netgain.errors import printable
from netgain.formatting import count, money
from netgain.report.outline import build_outline, list_checks, write_opening
from netgain.summary import schema

WIDEST = 110


def as_text(summary: schema.Summary, *, details: bool = False) -> str:
    return "\n".join(text for text, _, _ in _lay_out(summary, details))


def show(summary: schema.Summary, *, details: bool = False) -> None:
    console = Console(highlight=False)
    for text, style, is_prose in _lay_out(summary, details):
        # A table is never wrapped or cut, since that would garble its figures.
        wrap = is_prose and console.is_terminal
        width = min(console.width, WIDEST) if wrap else None
        console.print(Text(text, style), soft_wrap=not wrap, width=width)


def describe_decisions(totals: schema.DecisionTotals, path: str, *, has_promise: bool) -> list[str]:
    """What `decide` wrote, line by line."""
    actions = ", ".join(f"{name} {size:,.10g}" for name, size in totals["actions"].items())
    explored = []
    if trial := totals.get("exploration"):
        cost = f"{'cost' if trial['cost'] >= 0 else 'add'} {money(abs(trial['cost']), totals['unit'])}"
        explored = [
            f"{count(trial['rows'], 'row')} got another action at random, which is expected to {cost}."
        ]
    return [
        *_lay_out_sheet(totals),
        f"Wrote {count(totals['rows'], 'row')} to {path}: {actions}.",
        f"They are expected to gain {money(totals['expected_gain'], totals['unit'])} in all.",
        *explored,
        *(
            f"{count(rows, 'row')} must consult {name} first: fill in its columns there, and decide again."
            for name, rows in totals.get("consult", {}).items()
            if rows
        ),
        *([] if has_promise else ["The assumptions were changed, so the policy's promise doesn't apply."]),
        *list_checks(totals).notes,
    ]


def _lay_out_sheet(totals: schema.DecisionTotals) -> list[str]:
    if not (sheet := totals.get("sheet")):
        return []
    rows = [[*sheet[0]["row"], *totals["actions"]]]
    rows += [[*line["row"].values(), f"{line['action']:,.10g}"] for line in sheet]
    rows = [[printable(cell) for cell in row] for row in rows]
    *widths, last = (max(map(cell_len, column)) for column in zip(*rows, strict=True))
    lines = ["  ".join([*map(set_cell_size, labels, widths), amount.rjust(last)]) for *labels, amount in rows]
    rest = totals["rows"] - len(sheet)
    return [*lines, *([f"and {count(rest, 'more row')}"] if rest else []), ""]


def _lay_out(summary: schema.Summary, details: bool) -> Iterator[tuple[str, str, bool]]:
    """Each line's text, its Rich style, and whether it is prose."""
    for position, sentence in enumerate(write_opening(summary)):
        yield printable(sentence), "" if position else "bold", True
    for section in build_outline(summary, details=details):
        yield "", "", False
        yield printable(section.title), "bold cyan", True
        # Padded here, as Rich's Table takes 115 ms against 3.5 ms for a year of daily periods.
        rows = [[printable(cell) for cell in row] for row in section.table]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        for position, (name, *cells) in enumerate(rows):
            figures = (" " * (w - cell_len(cell)) + cell for cell, w in zip(cells, widths[1:], strict=True))
            line = "  ".join(["", name + " " * (widths[0] - cell_len(name)), *figures])
            yield line.rstrip(), "" if position else "dim", False
        for note in section.notes + (section.fine_print if details else []):
            yield printable(note), "", True
