"""The exact best cut-off for many sets of rows at once, by the branch and bound of `search_cutoff`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from netgain.arrays import Flags, Floats
from netgain.decide.baseline import stated_action
from netgain.decide.cutoff_search import GivenAdvantage, bound_buckets, floor_to_grid, search_cutoff
from netgain.decide.direction import orient
from netgain.decide.rules import Cutoff
from netgain.engines.expressions import apply
from netgain.engines.folds import Folds
from netgain.engines.histogram import histogram
from netgain.engines.payoffs import Payoffs
from netgain.engines.query import float_literal
from netgain.engines.row_view import ScoreColumns

# The training rows of one of `Folds.fit_indices`, or else the judged rows; and one half of them, or else both.
Subset = tuple[int | None, int | None]
JUDGED: Subset = (None, None)


@dataclass(frozen=True)
class CutoffSearch:
    payoffs: Payoffs
    folds: Folds
    scores: ScoreColumns
    sides: Cutoff  # with the direction in which to search
    grid: float | None
    subsets: Sequence[Subset]
    marks: Sequence[float]  # other cut-offs whose gain must be exact

    def find_best(self, subset: Subset) -> tuple[Cutoff, float]:
        """The cut-off that earns most on these rows, and what it earns. It is NaN if none makes a difference."""
        lines = self._select(self._histogram, subset)
        lows, extra, passive_gain = self.sum_by_cell(subset)
        prefer_high = stated_action(self.payoffs.bound.case) != self.sides.above
        at, gain = search_cutoff(lows, GivenAdvantage(extra), prefer_high=prefer_high)
        at = at if lines["wins"].sum() or lines["extra"].sum() else math.nan
        at = orient(at, self.sides.is_reversed)
        return replace(self.sides, at=at, is_tuned=True, grid=self.grid), passive_gain + gain

    def sum_by_cell(self, subset: Subset) -> tuple[Floats, Floats, float]:
        """Each cell's lowest oriented score and what acting on it adds, and the gain of never acting."""
        cells = self._select(self._histogram, subset).group_by("cell", maintain_order=True)
        found = cells.agg(pl.col("low").min(), pl.col("extra", "passive_gain").sum())
        return found["low"].to_numpy(), found["extra"].to_numpy(), float(found["passive_gain"].sum())

    @cached_property
    def _histogram(self) -> pl.DataFrame:
        bound, score, bounds = self.payoffs.bound, self.scores.values[0], self.scores.bounds
        query = bound.query.copy()
        if self.sides.is_reversed:
            score, bounds = query.add_column(float_literal(0) - score), -bounds[::-1]
        if self.grid is not None:
            score = apply(query, partial(floor_to_grid, grid=self.grid), score)
            bounds = floor_to_grid(bounds, self.grid)
        above, below = (self.payoffs.by_action[side] for side in (self.sides.above, self.sides.below))
        extra = query.add_column((above - below) * bound.weight)
        wins = extra.clip(lower_bound=float_literal(0))
        sums = {"extra": extra, "wins": wins, "passive_gain": below * bound.weight}
        by = {**self.folds.keys, "half": self.folds.half}
        return histogram(query, score, bounds, bound.size, self._needs_split, by, sums)

    def _needs_split(self, found: pl.DataFrame, cells: pl.DataFrame) -> Flags:
        low, high = cells["cell"].to_numpy(), cells["high"].to_numpy()
        marks = orient(np.array([*self.marks, math.nan]), self.sides.is_reversed)
        needs_split = np.any([(low < mark) & (mark <= high) for mark in marks], axis=0)
        for subset in self.subsets:
            lines = self._select(found, subset)
            cell = np.searchsorted(low, lines["cell"])
            extra, wins = (np.bincount(cell, lines[n], len(low)).astype(float) for n in ("extra", "wins"))
            needs_split |= bound_buckets(extra, wins)[1] & ((wins > 0) | (extra < 0))
        return np.asarray(needs_split)

    def _select(self, found: pl.DataFrame, subset: Subset) -> pl.DataFrame:
        fit_index, half = subset
        fold, part, halves = (found[name].to_numpy() for name in ("fold", "last_fold", "half"))
        own = fold >= 0 if fit_index is None else self.folds.trains_on(part, fit_index)
        return found.filter(own if half is None else own & (halves == half))
