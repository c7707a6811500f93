"""The ledger as a table: one line for each judged row."""

from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Array
from netgain.case.history import HIDDEN
from netgain.case.payoff import price_purchases
from netgain.decide.problems import problem_of
from netgain.errors import InputError
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.in_memory import InMemory

NO_LEDGER = (
    "A ledger has a line for each row, and these rows stay out of memory. Save the policy and let `decide` "
    "write each row's action, or pass --in-memory (in_memory=True in Python)."
)


def tabulate_ledger(comparison: Comparison, table: pl.DataFrame | None, index: int) -> pl.DataFrame:
    """With repeats, a row's gain is its mean over them, and `agreement` is how often its usual action was taken."""
    case, data = comparison.case, comparison.evaluation_set
    problem_of(case).require_payoff("A ledger")
    if table is None or not isinstance(data, InMemory):
        raise InputError(NO_LEDGER)
    ledger, held_out = comparison.ledgers[index], data.held_out

    def decode(values: Array, names: tuple[str, ...]) -> Any:
        return pl.Series(names).gather(values) if names else values

    lines = pl.DataFrame(
        {
            "row": np.asarray(held_out.lines.position) + 1,
            "outcome": decode(held_out.lines.outcome, case.outcome_names),
            "baseline_action": decode(ledger.baseline_actions, case.actions),
            "action": decode(ledger.actions, case.actions),
            "baseline_gain": ledger.baseline_gain,
            "gain": ledger.gain,
        }
    )
    if ledger.purchases is not None:
        lines = lines.with_columns(
            bill=held_out.counted.weighted(price_purchases(held_out.lines, ledger.purchases))
        )
    if (log := held_out.lines.log) and log.arm is not None:  # gains are then estimates, right only in sum
        outcome = pl.when(pl.Series(log.arm != HIDDEN)).then("outcome")
        lines = lines.with_columns(outcome, taken=decode(log.taken, case.actions), propensity=log.propensity)
    if held_out.row is not None:
        lines = lines.with_columns(agreement=pl.len().over("row", "action") / pl.len().over("row"))
        by_row = lines.sort("agreement", descending=True, maintain_order=True).group_by("row")
        amounts = [name for name in ("baseline_gain", "gain", "bill") if name in lines.columns]
        lines = by_row.agg(pl.exclude(amounts).first(), pl.sum(*amounts))
    lines = lines.sort("row").with_columns(uplift=pl.col("gain") - pl.col("baseline_gain"))
    roles = (case.columns.time, case.columns.group, case.columns.weight, *case.payoff_columns)
    sources = {name: table[name] for name in roles if name}
    sources |= {} if data.segments is None else {data.segments.name: data.segments}
    given = [column.gather(lines["row"] - 1) for name, column in sources.items() if name not in lines.columns]
    return lines.select("row", *given, pl.exclude("row"))
