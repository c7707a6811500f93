"""The monitor's statistics for a policy that consults priced sources."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from netgain.arrays import Ints, PerRow
from netgain.case.case import Case
from netgain.case.payoff import flag_sources, price_purchases
from netgain.decide.row_view import MemoryView
from netgain.summary import schema

BILL = "bill"


def deduct_bill(view: MemoryView, statistics: Mapping[str, PerRow]) -> dict[str, PerRow]:
    """The gains among the rows' `statistics`, net of what the policy asked for; with its bill and each source's use."""
    rows, case, purchases = view.rows, view.rows.case, view.scores.purchases
    bill, today = rows.weight * view.scores.bill(rows), np.zeros(rows.size)
    if (paid := flag_sources(case, [case.baseline_column, *case.baseline_rule_columns])) is not None:
        today = rows.weight * price_purchases(rows, paid)
    costs = {"expected_gain": bill, "expected_uplift": bill - today}
    costs |= {"gain": bill * view.is_settled, "baseline_gain": today * view.is_settled}
    costs |= {"pending_gain": bill * ~view.is_settled, "pending_uplift": (bill - today) * ~view.is_settled}
    used = (
        0.0 if purchases is None else rows.weight * (purchases[:, n] > 0) for n in range(len(case.sources))
    )
    found = {name: statistics[name] - cost for name, cost in costs.items()}
    return found | {BILL: bill} | {f"consulted {n}": own for n, own in enumerate(used)}


def sum_bill(sums: pl.DataFrame, case: Case, periods: Ints) -> schema.Bill:
    if not case.sources:
        return {}
    total = sums.filter(pl.col("period").is_in(periods.tolist())).sum().row(0, named=True)
    shares = {name: total[f"consulted {n}"] / (total["weight"] or 1) for n, name in enumerate(case.sources)}
    return {"bill": total[BILL], "consulted": shares}
