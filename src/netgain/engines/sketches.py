"""Sketches: rows rebuilt from counts of rounded values, so that what is fitted in memory can use an engine's."""

from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np
import polars as pl

from netgain.arrays import Array, Ints
from netgain.case.rows import Rows
from netgain.engines.binding import BoundTable
from netgain.engines.folds import Folds
from netgain.engines.query import Named, float_literal, floor_to_int

PAYOFF_ROWS = 30_000  # of each outcome
QUANTITY_ROWS = 200_000
BINS_PER_LOG = 1_024  # whole numbers up to a thousand keep a cell each


@dataclass(frozen=True)
class Sketch:
    table: pl.DataFrame  # the rounded values
    rows: Rows
    keys: pl.DataFrame

    def training_rows(self, folds: Folds, fit_index: int) -> Ints:
        return np.flatnonzero(folds.trains_on(self.keys["last_fold"].to_numpy(), fit_index))


def sketch_rows(bound: BoundTable, most: int, keys: Named, values: Named, bins: Named) -> Sketch:
    """For about `most` rows of each outcome. Values that share a cell of `bins` come back as its middle."""
    query, weight = bound.subsample(most)
    by = {**keys, "stratum": bound.stratum, **{f"bin {n}": bins.get(n, v) for n, v in values.items()}}
    lows, highs = ({f"{end} {name}": values[name] for name in bins} for end in ("low", "high"))
    cells = query.aggregate(by, {"weight": weight}, lows, highs)
    lines = cells[np.repeat(np.arange(len(cells)), cells["rows"])]

    def middle(name: str) -> pl.Series:
        if name not in bins:
            return lines[f"bin {name}"]
        # One middle for all outcomes and folds, or rounding would rank one outcome above another.
        both_ends = pl.col(f"low {name}").min() / 2 + pl.col(f"high {name}").max() / 2
        return lines.select(both_ends.over(f"bin {name}")).to_series()

    table = pl.DataFrame({name: middle(name) for name in values} or None, height=len(lines))
    weights = lines["weight"].to_numpy() / lines["rows"].to_numpy()
    rows = Rows(bound.case, len(lines), range(len(lines)), {}, lines["stratum"].to_numpy(), weights)
    return Sketch(table, rows, lines.select(list(keys)))


def sketch_outcomes(bound: BoundTable) -> Rows:
    """About as many rows as tell which outcome is the rarer."""
    counts = np.ceil(bound.survey["rows"].to_numpy() * min(1, QUANTITY_ROWS / bound.size)).astype(int)
    outcome = np.repeat(bound.survey["stratum"].to_numpy(), counts)
    return Rows(bound.case, len(outcome), range(len(outcome)), {}, outcome)


def sketch_payoff(bound: BoundTable, keys: Named) -> Sketch:
    """The columns that formulas read, with the outcome."""
    case = bound.case
    numeric_outcome = [] if case.outcome_names else [case.outcome]
    available = {**bound.numbers, **bound.texts}
    values = {
        name: available[name]
        for name in (*case.payoff_columns, *case.baseline_rule_columns, *numeric_outcome)
    }
    bins = {name: log_bins(v, 1e-9, BINS_PER_LOG) for name, v in values.items() if name not in bound.texts}
    found = sketch_rows(bound, QUANTITY_ROWS if numeric_outcome else PAYOFF_ROWS, keys, values, bins)
    columns: dict[str, Array] = {name: found.table[name].to_numpy() for name in values}
    outcome = columns.pop(case.outcome, found.rows.outcome)
    return replace(found, rows=replace(found.rows, columns=columns, outcome=outcome))


def log_bins(value: nw.Expr, scale: float, bins: int) -> nw.Expr:
    """Bins that are even within `scale` of zero, and widen in proportion beyond it. Zero has its own."""
    relative = value.abs().clip(upper_bound=float_literal(1e200)) * float_literal(1 / scale)
    size = floor_to_int((relative + 1).log() * bins) + 1
    return size * ((value > 0).cast(nw.Int64) - (value < 0).cast(nw.Int64))
