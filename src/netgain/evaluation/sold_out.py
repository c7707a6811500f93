"""Sales that were capped by the stock: noticing them, and how much of an uplift rests on the model of lost sales."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from netgain.arrays import Floats
from netgain.case.columns import to_floats
from netgain.case.rows import Rows
from netgain.errors import Check, InputError, find
from netgain.evaluation.confidence_intervals import UpliftEstimates
from netgain.evaluation.ledger import Ledger
from netgain.summary import schema

# The relative standard error that is allowed for in the value of lost sales. No table can measure it, since it is
# an error in what no row shows. benchmarks/perishables.py has the coverage that it gives.
MODEL_ERROR = 0.15
# In a series that has stock left over less often than this, the error grows, until the interval reaches the floor.
SELDOM_LEFT, MOST_ERROR = 0.2, 0.5
OFTEN, FEWEST = 0.1, 10  # the share and the number of rows at the stock, from which sales are taken as capped
SLIPS = 0.01  # the share of rows above the stock that may be slips of the pen


def check_sold_out(table: pl.DataFrame, rows: Rows) -> Iterator[Check]:
    case = rows.case
    if not case.quantity or case.is_capped:
        return
    others = table.select(
        name for name in table.columns if not find(name, [case.outcome, *case.columns.known_later])
    )
    if name := find_stock_column(others, rows.outcome, case.baseline_column):
        share = np.mean(to_floats(table[name]) == rows.outcome)
        cause = (
            f"{case.outcome!r} stops at {name!r} in {share:.0%} of the rows, as sales do when the stock runs out. "
            "Orders learned from them would be too small."
        )
        remedy = f'Add [history] with action = "{name}" and caps = true.'
        yield case.refuse_unless_accepted(Check("sold-out", cause, remedy))


def find_stock_column(table: pl.DataFrame, sales: Floats, today: str | None = None) -> str | None:
    """One that the sales often meet and hardly ever pass. A mere copy of them counts only as `today`'s orders."""
    sales = sales[:: (every := 1 + len(sales) // 50_000)]
    for name in (name for name, kind in table.schema.items() if kind.is_numeric()):
        stock = to_floats(table[name].gather_every(every))
        meets = ((sales == stock) & (sales > 1)).sum()
        is_often = meets >= max(FEWEST, OFTEN * np.count_nonzero(sales))
        # A ceiling that is merely the top of a small count is met less often than the value below it.
        is_piled = meets > 1.2 * ((sales == stock - 1) & (sales > 0)).sum()
        if (
            is_often
            and is_piled
            and (sales > stock).mean() <= SLIPS
            and ((sales < stock).any() or name == today)
        ):
            return name
    return None


def refuse_sales_above_stock(rows: Rows) -> None:
    if rows.case.is_capped and rows.log and (is_above := rows.outcome > rows.log.taken).any():
        assert rows.case.history
        raise InputError(
            f"{rows.case.outcome!r} is above the stock {rows.case.history.action!r} in {rows.describe(is_above)}. "
            "With `caps`, the stock is all that could be sold: add any that was carried over or delivered later."
        )


def value_without_lost_sales(ledger: Ledger) -> tuple[Floats, Floats]:
    """Each line's gain and uplift if demand was just what was sold."""
    held_out, log = ledger.held_out, ledger.held_out.lines.log
    assert log
    as_sold = replace(
        held_out,
        lines=replace(held_out.lines, outcome=np.minimum(held_out.lines.outcome, log.taken), log=None),
    )
    gain = ledger.gain + as_sold.gain(ledger.actions) - held_out.gain(ledger.actions)
    return gain, gain - as_sold.gain(ledger.baseline_actions)


def allow_for_model_error(estimates: UpliftEstimates, ledgers: Sequence[Ledger]) -> UpliftEstimates:
    """With the doubt about lost sales, which is shared by all rows and so doesn't shrink with their number."""
    if not ledgers[0].held_out.case.is_capped:
        return estimates
    rows = ledgers[0].held_out.lines
    assert rows.log
    left_over = rows.average_by_series(rows.outcome < rows.log.taken)
    error = np.minimum(MODEL_ERROR * np.maximum(1, SELDOM_LEFT / left_over.clip(1e-9)), MOST_ERROR)
    modelled = np.array([error @ (each.uplift - value_without_lost_sales(each)[1]) for each in ledgers])
    return replace(estimates, repeat_covariance=estimates.repeat_covariance + np.outer(modelled, modelled))


def describe_floor(ledger: Ledger) -> schema.Floor:
    rows, (gain, uplift) = ledger.held_out.counted, value_without_lost_sales(ledger)
    assert rows.log
    return {
        "gain": float(gain.sum()),
        "uplift": float(uplift.sum()),
        "sold_out_share": float(np.average(rows.outcome >= rows.log.taken, weights=rows.weight)),
    }
