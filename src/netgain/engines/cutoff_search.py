"""The exact best cut-off for many sets of rows at once, by the bucket and bound of `search_cutoff`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from netgain.arrays import Flags, Floats
from netgain.decide.advantage import Given
from netgain.decide.baseline import stated_action
from netgain.decide.cutoff_search import bounded, floor_to_grid, search_cutoff
from netgain.decide.rules import Cutoff
from netgain.engines.decisions import ScoreColumns
from netgain.engines.expressions import apply
from netgain.engines.folds import Folds
from netgain.engines.histogram import histogram
from netgain.engines.payoffs import Payoffs
from netgain.engines.query import float_literal

# Some of the rows: those that teach a pupil, or else the judged ones; and one half of them, or else both.
Subset = tuple[int | None, int | None]
JUDGED: Subset = (None, None)


@dataclass(frozen=True)
class Search:
    payoffs: Payoffs
    folds: Folds
    scored: ScoreColumns
    sides: Cutoff
    grid: float | None
    subsets: Sequence[Subset]
    marks: Sequence[float]  # other cut-offs whose gain must be exact

    def best(self, subset: Subset) -> tuple[Cutoff, float]:
        """The cut-off that earns most on these rows, and what it earns. It is NaN if none makes a difference."""
        lines = self._lines(self._histogram, subset)
        scores, extra, floor = self.sums(subset)
        reluctant = stated_action(self.payoffs.bound.case) != self.sides.above
        at, gain = search_cutoff(scores, Given(extra), reluctant=reluctant)
        at = at if lines["wins"].sum() or lines["extra"].sum() else math.nan
        return replace(self.sides, at=at, is_tuned=True, grid=self.grid), floor + gain

    def sums(self, subset: Subset) -> tuple[Floats, Floats, float]:
        """Each cell's lowest score and what acting on it adds, and the gain of never acting."""
        cells = self._lines(self._histogram, subset).group_by("cell", maintain_order=True)
        found = cells.agg(pl.col("low").min(), pl.col("extra", "floor").sum())
        return found["low"].to_numpy(), found["extra"].to_numpy(), float(found["floor"].sum())

    @cached_property
    def _histogram(self) -> pl.DataFrame:
        bound, score, ends = self.payoffs.bound, self.scored.values[0], self.scored.ends
        query = bound.query.copy()
        if self.grid is not None:
            score, ends = (
                query.add_column(apply(query, floor_to_grid, score, self.grid)),
                floor_to_grid(ends, self.grid),
            )
        above, below = (self.payoffs.by_action[side] for side in (self.sides.above, self.sides.below))
        extra = query.add_column((above - below) * bound.weight)
        sums = {
            "extra": extra,
            "wins": extra.clip(lower_bound=float_literal(0)),
            "floor": below * bound.weight,
        }
        by = {**self.folds.keys, "half": self.folds.half}
        return histogram(query, score, ends, bound.size, self._doubt, by, sums)

    def _doubt(self, found: pl.DataFrame, cells: pl.DataFrame) -> Flags:
        low, high = cells["cell"].to_numpy(), cells["high"].to_numpy()
        doubt = np.any([(low < mark) & (mark <= high) for mark in (*self.marks, math.nan)], axis=0)
        for subset in self.subsets:
            lines = self._lines(found, subset)
            cell = np.searchsorted(low, lines["cell"])
            extra, wins = (
                np.bincount(cell, lines[name], len(low)).astype(float) for name in ("extra", "wins")
            )
            doubt |= bounded(extra, wins)[1] & ((wins > 0) | (extra < 0))
        return np.asarray(doubt)

    def _lines(self, found: pl.DataFrame, subset: Subset) -> pl.DataFrame:
        fit_index, half = subset
        fold, part, halves = (found[name].to_numpy() for name in ("fold", "part", "half"))
        own = fold >= 0 if fit_index is None else self.folds.trains_on(part, fit_index)
        return found.filter(own if half is None else own & (halves == half))
