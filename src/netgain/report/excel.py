"""The ledger as an Excel workbook, whose totals are formulas over its rows."""

from os import PathLike
from typing import Any

import polars as pl

from netgain.case.case import Case
from netgain.files.atomic_write import atomic_write
from netgain.files.writers import fill_sheet, workbook
from netgain.report.appendix import method, payoff
from netgain.report.memo.phrases import Scale
from netgain.report.outline import lead
from netgain.report.sections import Record

AMOUNT = "#,##0.00"


def write_workbook(summary: Record, ledger: pl.DataFrame, candidate: str, path: str | PathLike[str]) -> None:
    with atomic_write(path) as draft, workbook(draft) as book:
        front, assumptions, rows = (book.add_worksheet(name) for name in ("Summary", "Assumptions", "Ledger"))
        styles = {
            "title": book.add_format({"bold": True, "font_size": 15}),
            "heading": book.add_format({"bold": True, "bottom": 1}),
            "prose": book.add_format({"text_wrap": True, "valign": "top"}),
            "amount": book.add_format({"num_format": AMOUNT}),
        }
        rows.freeze_panes(1, 0)
        rows.set_row(0, None, styles["heading"])
        for position, name in enumerate(ledger.columns):
            is_amount = name in ("baseline_gain", "gain", "uplift")
            rows.set_column(
                position, position, min(40, max(12, len(name) + 4)), styles["amount"] if is_amount else None
            )
        fill_sheet(book, rows, [ledger])
        rows.autofilter(0, 0, ledger.height, ledger.width - 1)
        _summary(_Page(front, styles, 90), summary, ledger, candidate)
        _assumptions(_Page(assumptions, styles, 28), Case(**summary["case"]))


class _Page:
    """Writes a sheet from the top down. Text is always written as text, and never read as a formula."""

    def __init__(self, sheet: Any, styles: dict[str, Any], first_width: int) -> None:
        self.sheet, self.styles, self.row = sheet, styles, 0
        sheet.hide_gridlines(2)
        sheet.set_column(0, 0, first_width)
        sheet.set_column(1, 100, 24)

    def line(self, *cells: str | float | None, style: str = "") -> None:
        for column, cell in enumerate(cells):
            write = self.sheet.write_string if isinstance(cell, str) else self.sheet.write
            write(self.row, column, cell, self.styles.get(style))
        self.row += 1

    def amount(self, label: str, value: float, formula: str = "") -> str:
        """Returns the cell's address. A formula comes with its value, for viewers that don't calculate."""
        self.sheet.write_string(self.row, 0, label)
        if formula:
            self.sheet.write_formula(self.row, 1, formula, self.styles["amount"], value)
        else:
            self.sheet.write_number(self.row, 1, value, self.styles["amount"])
        self.row += 1
        return f"B{self.row}"


def _summary(page: _Page, summary: Record, ledger: pl.DataFrame, candidate: str) -> None:
    from xlsxwriter.utility import xl_range

    def total(label: str, name: str) -> str:
        column = ledger.columns.index(name)
        return page.amount(
            label, float(ledger[name].sum()), f"=SUM(Ledger!{xl_range(1, column, ledger.height, column)})"
        )

    verdict, measured = summary["verdict"], float(ledger["uplift"].sum())
    page.line(summary["title"] or "Ledger", style="title")
    for sentence in lead(summary):
        page.line(sentence, style="prose")
    page.line()
    page.line(f"Totals of the ledger, for {candidate}", summary["unit"], style="heading")
    gain, floor = total("Gain", "gain"), total(f"Gain with {summary['today']}", "baseline_gain")
    uplift = page.amount("Uplift as measured", measured, f"={gain}-{floor}")
    if candidate == verdict["leader"]:
        luck = page.amount("Allowance for the luck of being picked", round(measured - verdict["uplift"], 9))
        fair = page.amount("Uplift in the verdict", verdict["uplift"], f"={uplift}-{luck}")
        if life := summary["lifetime"]:
            factor = page.amount("Times these rows in a year", Scale.from_summary(summary).factor)
            page.amount("Uplift a year", life["leader"]["uplift_a_year"], f"={fair}*{factor}")
    page.line()
    page.line("Every candidate, as measured", "Gain", "Uplift", "95% low", "95% high", style="heading")
    for each in summary["candidates"]:
        page.line(
            each["name"],
            *(each[key] for key in ("gain", "uplift", "uplift_low", "uplift_high")),
            style="amount",
        )
    page.line()
    page.line("Method and checks", style="heading")
    for label, text in [*method(summary).items(), *((c["code"], c["message"]) for c in summary["checks"])]:
        page.line(f"{label}: {text}", style="prose")


def _assumptions(page: _Page, case: Case) -> None:
    page.line("The ledger was worked out with these figures. To change one, run again with --set.")
    page.line()
    page.line("Assumption", "Value", "Low", "High", style="heading")
    for name, stated in case.figures.items():
        page.line(name, stated.value, stated.low, stated.high)
    page.line()
    header, *cells = payoff(case).table
    page.line("The payoff", *header[1:], style="heading")
    for row in cells:
        page.line(*row, style="prose")
