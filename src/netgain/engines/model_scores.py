"""One model's scores in an engine: a sketch of them, and the sums that fitting a rule takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import narwhals as nw
import numpy as np

from netgain.arrays import Floats
from netgain.case.case import Case
from netgain.decide.calibration import BINS_PER_LOGIT, log_odds
from netgain.decide.rule_fitting import RULE_FIT_ROWS, OutOfFoldScores, RuleSpec, Summands
from netgain.decide.rules import Cutoff
from netgain.decide.scores import Scores
from netgain.engines.cutoff_search import JUDGED, CutoffSearch
from netgain.engines.expressions import Value, apply, as_expr
from netgain.engines.folds import Folds
from netgain.engines.histogram import quantile_sketch
from netgain.engines.payoffs import Payoffs
from netgain.engines.query import float_literal, floor_to_int, int_literal
from netgain.engines.row_view import EngineView, ScoreColumns
from netgain.engines.sketches import Sketch, log_bins, sketch_rows
from netgain.evaluation.evaluation_set import CutoffGains
from netgain.evaluation.held_out_rows import HeldOutRows

JOINT_ROWS = 60_000  # with a score for each outcome, cells are many, so fewer rows are sketched
JOINT_BINS_PER_LOGIT = 16


@dataclass(frozen=True)
class EngineScores:
    payoffs: Payoffs
    payoff_totals: Floats  # actions by outcomes
    folds: Folds
    columns: ScoreColumns
    rule_specs: Sequence[RuleSpec]  # every rule that will be fitted, so that one search serves them all
    seed: int

    @cached_property
    def held_out(self) -> HeldOutRows:
        rows = self.sketch.rows.take(slice(self._starts[0], None))
        starts = [start - self._starts[0] for start in self._starts]
        return HeldOutRows(rows, tuple(map(slice, starts, starts[1:])), self.seed, np.zeros(rows.size, int))

    @property
    def scores(self) -> Scores:
        return self.sketch_scores.take(slice(self._starts[0], None))

    @cached_property
    def rule_data(self) -> "EngineRuleData":
        return EngineRuleData(self, range(max(1, self.folds.count)))

    def best_cutoff(self, grid: float | None, *, is_reversed: bool) -> tuple[Cutoff, float]:
        return self.searches[is_reversed].find_best(JUDGED)

    def cutoff_gains(self, *, is_reversed: bool) -> CutoffGains | None:
        search = self.searches[is_reversed]
        return None if search.grid else CutoffGains(self.sides.above, *search.sum_by_cell(JUDGED))

    @cached_property
    def sides(self) -> Cutoff:
        return Cutoff.from_totals(self.payoff_totals, self.columns.pos_label, 0)

    @cached_property
    def searches(self) -> dict[bool, CutoffSearch]:
        """By whether the score is reversed. Each reads the table only once it is asked for a cut-off."""
        halves = (None, 0, 1) if any(spec.kind == "auto" for spec in self.rule_specs) else (None,)
        subsets = [JUDGED, *((fit_index, half) for fit_index in self.folds.fit_indices for half in halves)]
        grid = next((spec.grid for spec in self.rule_specs if spec.grid), None)
        marks = [0.5, *(spec.at for spec in self.rule_specs)]
        search = CutoffSearch(self.payoffs, self.folds, self.columns, self.sides, grid, subsets, marks)
        return {False: search, True: replace(search, sides=replace(self.sides, is_reversed=True))}

    @property
    def sketched_rows(self) -> int:
        """Of each outcome."""
        return RULE_FIT_ROWS if self._is_lone else JOINT_ROWS // len(self.columns.values)

    @cached_property
    def sketch(self) -> Sketch:
        """Outcomes with scores that are rounded on the scale of the logit, in the order of their folds."""
        bound, columns = self.payoffs.bound, self.columns
        fineness = BINS_PER_LOGIT if self._is_lone else JOINT_BINS_PER_LOGIT
        if columns.are_probabilities:
            logits = (apply(bound.query, partial(log_odds, is_lone=self._is_lone), v) for v in columns.values)
            bins = [floor_to_int(logit * fineness + 0.5) for logit in logits]
        else:
            typical = quantile_sketch(bound.query, columns.values[0], columns.bounds, bound.size)
            low, centre, high = np.quantile(typical, [0.05, 0.5, 0.95])
            scale = float(high - low) or float(np.ptp(typical)) or 1.0
            bins = [log_bins(value - float_literal(centre), scale, 16 * fineness) for value in columns.values]
        values = {str(n): value for n, value in enumerate(columns.values)}
        named_bins = dict(zip(values, bins, strict=True))
        return sketch_rows(bound, self.sketched_rows, self.folds.keys, values, named_bins)

    @cached_property
    def sketch_scores(self) -> Scores:
        values = self.sketch.table.to_numpy()
        values = values[:, 0] if self._is_lone else values
        return Scores(values, self.columns.pos_label, self.columns.are_probabilities)

    @cached_property
    def _starts(self) -> list[int]:
        """Where each fold starts in the sketch, and where the last ends."""
        folds = np.arange(max(1, self.folds.count) + 1)
        return list(np.searchsorted(self.sketch.keys["fold"], folds).tolist())

    @property
    def _is_lone(self) -> bool:
        return len(self.columns.values) == 1


@dataclass(frozen=True)
class EngineRuleData:
    model: EngineScores
    fit_indices: Sequence[int]

    @property
    def case(self) -> Case:
        return self.model.payoffs.bound.case

    @cached_property
    def samples(self) -> list[OutOfFoldScores]:
        sketch, scores = self.model.sketch, self.model.sketch_scores
        training = (sketch.training_rows(self.model.folds, index) for index in self.fit_indices)
        return [OutOfFoldScores(sketch.rows.take(own), scores.take(own)) for own in training]

    def cutoff_at(self, fold: int, at: float) -> Cutoff:
        return replace(self.model.sides, at=at)

    def tune_cutoff(self, fold: int, grid: float | None, half: int | None = None) -> Cutoff:
        search = self.model.searches[self.samples[fold].is_reversed]
        return search.find_best((self.fit_indices[fold], half))[0]

    def aggregate(self, summands: Summands) -> list[list[float]]:
        """In one pass for all folds, in each of which the other rows have no weight."""
        model, folds = self.model, self.model.folds
        query, weight = model.payoffs.bound.subsample(model.sketched_rows)
        values = []
        for fold, index in enumerate(self.fit_indices):
            own = weight * folds.trains_on(folds.last_fold, index).cast(nw.Float64)
            view = EngineView(model.payoffs, query, model.columns, index, int_literal(0), own)
            values.append(summands(fold, view, Value(query, folds.half == 1)))
        sums = {f"{fold} {n}": as_expr(v) for fold, own in enumerate(values) for n, v in enumerate(own)}
        found = query.aggregate(sums=sums).row(0, named=True) if sums else {}
        return [[found[f"{fold} {n}"] for n in range(len(own))] for fold, own in enumerate(values)]
