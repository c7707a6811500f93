"""The ledger as an Excel workbook, whose totals are formulas over its rows."""

from os import PathLike
from typing import Any

import polars as pl

from netgain.case.case import Case
from netgain.files.atomic_write import atomic_write
from netgain.files.writers import fill_sheet, workbook
from netgain.report.appendix import describe_method, tabulate_payoff
from netgain.report.outline import write_opening
from netgain.summary.lookup import label_candidate, list_contenders
from netgain.summary.phrases import Scale
from netgain.summary.schema import ComparisonSummary

AMOUNT = "#,##0.00"


def write_workbook(
    summary: ComparisonSummary, ledger: pl.DataFrame, candidate: str, path: str | PathLike[str]
) -> None:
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
            style = styles["amount"] if name in ("baseline_gain", "gain", "uplift") else None
            rows.set_column(position, position, min(40, max(12, len(name) + 4)), style)
        fill_sheet(book, rows, [ledger])
        rows.autofilter(0, 0, ledger.height, ledger.width - 1)
        _write_summary(_Page(front, styles, 90), summary, ledger, candidate)
        _write_assumptions(_Page(assumptions, styles, 28), Case(**summary["case"]))


class _Page:
    """Writes a sheet from the top down. Text is always written as text, and never read as a formula."""

    def __init__(self, sheet: Any, styles: dict[str, Any], first_width: int) -> None:
        self.sheet, self.styles, self.row = sheet, styles, 0
        sheet.hide_gridlines(2)
        sheet.set_column(0, 0, first_width)
        sheet.set_column(1, 100, 24)

    def write_line(self, *cells: str | float | None, style: str = "") -> None:
        for column, cell in enumerate(cells):
            write = self.sheet.write_string if isinstance(cell, str) else self.sheet.write
            write(self.row, column, cell, self.styles.get(style))
        self.row += 1

    def write_amount(self, label: str, value: float, formula: str = "") -> str:
        """Returns the cell's address. A formula comes with its value, for viewers that don't calculate."""
        self.sheet.write_string(self.row, 0, label)
        if formula:
            self.sheet.write_formula(self.row, 1, formula, self.styles["amount"], value)
        else:
            self.sheet.write_number(self.row, 1, value, self.styles["amount"])
        self.row += 1
        return f"B{self.row}"


def _write_summary(page: _Page, summary: ComparisonSummary, ledger: pl.DataFrame, candidate: str) -> None:
    from xlsxwriter.utility import xl_range

    def write_total(label: str, name: str) -> str:
        column = ledger.columns.index(name)
        cells = xl_range(1, column, ledger.height, column)
        return page.write_amount(label, float(ledger[name].sum()), f"=SUM(Ledger!{cells})")

    verdict, measured = summary["verdict"], float(ledger["uplift"].sum())
    page.write_line(summary["title"] or "Ledger", style="title")
    for sentence in write_opening(summary):
        page.write_line(sentence, style="prose")
    page.write_line()
    page.write_line(f"Totals of the ledger, for {candidate}", summary["unit"], style="heading")
    gain = write_total("Gain", "gain")
    baseline_gain = write_total(f"Gain with {summary['today']}", "baseline_gain")
    uplift = page.write_amount("Uplift as measured", measured, f"={gain}-{baseline_gain}")
    if candidate == verdict["leader"]:
        allowance = round(measured - verdict["uplift"], 9)
        luck = page.write_amount("Allowance for the luck of being picked", allowance)
        fair = page.write_amount("Uplift in the verdict", verdict["uplift"], f"={uplift}-{luck}")
        if lifetime := summary["lifetime"]:
            factor = page.write_amount("Times these rows in a year", Scale.from_summary(summary).factor)
            page.write_amount("Uplift a year", lifetime["leader"]["uplift_a_year"], f"={fair}*{factor}")
    page.write_line()
    page.write_line("Every candidate, as measured", "Gain", "Uplift", "95% low", "95% high", style="heading")
    for each in list_contenders(summary):
        amounts = each["gain"], each["uplift"], each["uplift_low"], each["uplift_high"]
        page.write_line(label_candidate(summary, each["name"]), *amounts, style="amount")
    page.write_line()
    page.write_line("Method and checks", style="heading")
    checks = [(check["code"], check["message"]) for check in summary["checks"]]
    for label, text in [*describe_method(summary).items(), *checks]:
        page.write_line(f"{label}: {text}", style="prose")


def _write_assumptions(page: _Page, case: Case) -> None:
    page.write_line("The ledger was worked out with these figures. To change one, run again with --set.")
    page.write_line()
    page.write_line("Assumption", "Value", "Low", "High", style="heading")
    for name, stated in case.figures.items():
        page.write_line(name, stated.value, stated.low, stated.high)
    page.write_line()
    header, *cells = tabulate_payoff(case).table
    page.write_line("The payoff", *header[1:], style="heading")
    for row in cells:
        page.write_line(*row, style="prose")
