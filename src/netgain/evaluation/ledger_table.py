"""The ledger as a table: one line for each judged row."""

from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Array
from netgain.errors import InputError
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.details import RunInfo


def ledger_table(comparison: Comparison, context: RunInfo, index: int) -> pl.DataFrame:
    """With repeats, a row's gain is its mean over them, and `agreement` is how often its usual action was taken."""
    case, held_out = comparison.case, comparison.held_out
    if case.effect:
        raise InputError("A ledger lists gains, and a case with `effect` has none. Write a [gain] table.")
    ledger = comparison.ledgers[index]

    def named(values: Array, names: tuple[str, ...]) -> Any:
        return pl.Series(names).gather(values) if names else values

    lines = pl.DataFrame(
        {
            "row": np.asarray(held_out.lines.position) + 1,
            "outcome": named(held_out.lines.outcome, case.outcome_names),
            "baseline_action": named(ledger.baseline_actions, case.actions),
            "action": named(ledger.actions, case.actions),
            "baseline_gain": ledger.baseline_gain,
            "gain": ledger.gain,
        }
    )
    if held_out.row is not None:
        lines = (
            lines.with_columns(agreement=pl.len().over("row", "action") / pl.len().over("row"))
            .sort("agreement", descending=True, maintain_order=True)
            .group_by("row")
            .agg(
                pl.first("outcome", "baseline_action", "action", "agreement"), pl.sum("baseline_gain", "gain")
            )
        )
    lines = lines.sort("row").with_columns(uplift=pl.col("gain") - pl.col("baseline_gain"))
    roles = (case.columns.time, case.columns.group, case.columns.weight, *case.payoff_columns)
    sources = {name: context.table[name] for name in roles if name}
    sources |= {} if context.segments is None else {context.segments.name: context.segments}
    given = [column.gather(lines["row"] - 1) for name, column in sources.items() if name not in lines.columns]
    return lines.select("row", *given, pl.exclude("row"))
