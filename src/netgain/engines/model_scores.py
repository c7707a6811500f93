"""One model's rules, learned for each fold from the other folds' aggregates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import narwhals as nw
import numpy as np

from netgain.decide.calibration import BINS_PER_LOGIT, Calibration, log_odds
from netgain.decide.rule_fitting import (
    FEWEST_TO_COMPARE,
    RULE_FIT_ROWS,
    OutOfFoldScores,
    RuleSpec,
    clear_winner,
    uncalibrated_rule,
)
from netgain.decide.rules import Cutoff, Rule
from netgain.decide.scores import Scores
from netgain.engines.cutoff_search import JUDGED, Search
from netgain.engines.decisions import ScoreColumns, action_expression
from netgain.engines.expressions import apply
from netgain.engines.folds import Folds
from netgain.engines.histogram import quantile_sketch
from netgain.engines.payoffs import Limits, Payoffs
from netgain.engines.query import float_literal, floor_to_int, int_literal
from netgain.engines.sketches import Sketch, log_bins, sketch_rows
from netgain.evaluation.held_out_rows import HeldOutRows

JOINT_ROWS = 60_000  # with a score for each outcome, cells are many, so fewer rows are tallied
JOINT_BINS_PER_LOGIT = 16


@dataclass(frozen=True)
class Model:
    payoffs: Payoffs
    limits: Limits
    folds: Folds
    scored: ScoreColumns
    rule_specs: Sequence[RuleSpec]
    seed: int

    def rules(self, rule_spec: RuleSpec) -> list[Rule]:
        """For each pupil."""
        if rule_spec.kind == "cutoff":
            return [replace(self.sides, at=rule_spec.at) for _ in self.folds.fit_indices]
        if rule_spec.kind == "best-cutoff":
            return [self.search.best((fit_index, None))[0] for fit_index in self.folds.fit_indices]
        if rule_spec.kind == "auto":
            return self._contest()
        return [
            rule_spec.fit(out_of_fold, self.payoffs.bound.case, self.seed)
            for out_of_fold in self.out_of_fold_scores
        ]

    @cached_property
    def sides(self) -> Cutoff:
        return Cutoff.from_totals(self.limits.totals, self.scored.pos_label, 0)

    @cached_property
    def search(self) -> Search:
        halves = (None, 0, 1) if any(rule_spec.kind == "auto" for rule_spec in self.rule_specs) else (None,)
        subsets = [JUDGED, *((fit_index, half) for fit_index in self.folds.fit_indices for half in halves)]
        grid = next((rule_spec.grid for rule_spec in self.rule_specs if rule_spec.grid), None)
        marks = [0.5, *(rule_spec.at for rule_spec in self.rule_specs)]
        return Search(self.payoffs, self.folds, self.scored, self.sides, grid, subsets, marks)

    @cached_property
    def out_of_fold_scores(self) -> list[OutOfFoldScores]:
        parts = self._tally.key("part")
        taught = (
            np.flatnonzero(self.folds.trains_on(parts, fit_index)) for fit_index in self.folds.fit_indices
        )
        return [OutOfFoldScores(self._tally.rows.take(own), self._scores.take(own)) for own in taught]

    @cached_property
    def judged(self) -> tuple[HeldOutRows, Scores]:
        """Stand-ins for the judged rows, for the metrics that ask only for scores and outcomes."""
        edges = np.searchsorted(self._tally.key("fold"), np.arange(max(1, self.folds.count) + 1))
        lines, starts = slice(int(edges[0]), None), (edges - edges[0]).tolist()
        rows = self._tally.rows.take(lines)
        folds = tuple(map(slice, starts, starts[1:]))
        return HeldOutRows(rows, folds, self.seed, np.zeros(rows.size, int)), self._scores.take(lines)

    @cached_property
    def _scores(self) -> Scores:
        values = self._tally.table.to_numpy()
        return Scores(
            values[:, 0] if self._is_lone else values, self.scored.pos_label, self.scored.are_probabilities
        )

    @property
    def _is_lone(self) -> bool:
        return len(self.scored.values) == 1

    @property
    def _most(self) -> int:
        return RULE_FIT_ROWS if self._is_lone else JOINT_ROWS // len(self.scored.values)

    @cached_property
    def _tally(self) -> Sketch:
        bound, scored = self.payoffs.bound, self.scored
        fineness = BINS_PER_LOGIT if self._is_lone else JOINT_BINS_PER_LOGIT
        if scored.are_probabilities:
            bins = [
                floor_to_int(apply(bound.query, partial(log_odds, is_lone=self._is_lone), v) * fineness + 0.5)
                for v in scored.values
            ]
        else:
            typical = quantile_sketch(bound.query, scored.values[0], scored.ends, bound.size)
            low, centre, high = np.quantile(typical, [0.05, 0.5, 0.95])
            scale = float(high - low) or float(np.ptp(typical)) or 1.0
            bins = [log_bins(value - float_literal(centre), scale, 16 * fineness) for value in scored.values]
        values = {str(n): value for n, value in enumerate(scored.values)}
        return sketch_rows(bound, self._most, self.folds.keys, values, dict(zip(values, bins, strict=True)))

    def _contest(self) -> list[Rule]:
        """What each rival earns beyond calibrated expected gain, on each pupil's own lesson."""
        payoffs, scored = self.payoffs, self.scored
        query, weight = payoffs.bound.subsample(self._most)
        raw = uncalibrated_rule(payoffs.bound.case)
        sums: dict[str, nw.Expr] = {}
        rivals: list[dict[str, Rule]] = [{} for _ in self.out_of_fold_scores]
        for fit_index, out_of_fold in enumerate(self.out_of_fold_scores):
            calibration, cells = out_of_fold.calibrated.calibration, payoffs.foreseen(query, fit_index)
            assert isinstance(calibration, Calibration)
            trials: list[tuple[Rule, list[Rule], nw.Expr | int]] = []
            if scored.are_probabilities and not calibration.changes_nothing:
                trials.append((raw, [raw], 0))
            if self._is_lone:  # each half, by the other's cut-off
                halves: list[Rule] = [self.search.best((fit_index, half))[0] for half in (1, 0)]
                trials.append((self.search.best((fit_index, None))[0], halves, self.folds.half))
            if out_of_fold.rows.size < FEWEST_TO_COMPARE or not trials:
                continue
            standard = payoffs.earned(
                query, action_expression(query, [out_of_fold.calibrated], 0, scored, cells, int_literal(0))
            )
            counted = weight * self.folds.trains_on(self.folds.part, fit_index).cast(nw.Float64)
            for rival, rules, index in trials:
                gain = payoffs.earned(
                    query, action_expression(query, rules, index, scored, cells, int_literal(0))
                )
                lead, key = query.add_column((gain - standard) * counted), str(len(sums))
                sums |= {key: lead, f"{key} squared": lead * lead}
                rivals[fit_index][key] = rival
        found = query.aggregate(sums=sums).row(0, named=True) if sums else {}
        return [
            clear_winner(
                out_of_fold.calibrated, [(r, found[k], found[f"{k} squared"]) for k, r in own.items()]
            )
            for out_of_fold, own in zip(self.out_of_fold_scores, rivals, strict=True)
        ]
