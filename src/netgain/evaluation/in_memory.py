"""An evaluation set whose rows are in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from netgain.arrays import Array, Flags, Floats, Ints, renumber
from netgain.case.case import Case
from netgain.decide.cutoff_search import ActionAdvantage
from netgain.decide.direction import orient
from netgain.decide.rule_fitting import MemoryRuleData, OutOfFoldScores
from netgain.decide.rules import Cutoff, Rule
from netgain.decide.scores import Scores
from netgain.evaluation.evaluation_set import Candidate, CutoffGains, Summands, ToPeriods
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.ledger import Ledger
from netgain.evaluation.segments import to_segments


@dataclass(frozen=True)
class MemoryScores:
    held_out: HeldOutRows
    scores: Scores
    samples: Sequence[OutOfFoldScores]  # by fold

    @cached_property
    def rule_data(self) -> MemoryRuleData:
        return MemoryRuleData(self.held_out.case, self.samples, self.held_out.seed)

    def decision_function(self, rules: Sequence[Rule]) -> Floats:
        return self.held_out.view(self.scores)[1].decision_function(rules)

    def best_cutoff(self, grid: float | None, *, is_reversed: bool) -> tuple[Cutoff, float]:
        held_out = self.held_out
        rule, gain = Cutoff.tune(held_out.counted, self.scores, grid, is_reversed=is_reversed)
        if held_out.case.capacity:
            gain = float(held_out.gain(held_out.choose_actions(self.decision_function([rule]))).sum())
        return rule, gain - self._total_cost

    def cutoff_gains(self, *, is_reversed: bool) -> CutoffGains:
        rows = self.held_out.counted
        sides = Cutoff.at_score(rows, self.scores.pos_label, 0)
        extra, passive_gain = ActionAdvantage(rows, sides.above, sides.below).by_row(slice(None))
        scores = orient(self.scores.values, is_reversed)
        return CutoffGains(sides.above, scores, extra, passive_gain - self._total_cost)

    @property
    def _total_cost(self) -> float:
        rows = self.held_out.counted
        return 0.0 if self.scores.purchases is None else float(np.sum(rows.weight * self.scores.bill(rows)))


@dataclass(frozen=True)
class InMemory:
    held_out: HeldOutRows
    models: Mapping[str, MemoryScores]
    saved: Mapping[str, Array] = field(default_factory=dict)
    purchases: Mapping[str, Array] = field(
        default_factory=dict
    )  # for those of `saved` that needed priced sources
    segments: pl.Series | None = None  # a value for each row of the table
    engine = None

    @property
    def time(self) -> Array | None:
        return self.held_out.lines.time

    @property
    def baseline_name(self) -> str:
        return self.held_out.baseline[0]

    @cached_property
    def gain_by_action(self) -> Floats:
        return np.array([self.held_out.gain(a).sum() for a in range(len(self.held_out.case.actions))])

    def ledger(self, candidate: Candidate) -> Ledger:
        if candidate.action is not None:
            return Ledger.from_actions(self.held_out, self.held_out.take_single_action(candidate.action))
        if (model := self.models.get(candidate.model)) is None:
            actions = self.held_out.lines.restrict(self.saved[candidate.model])
            return Ledger.from_actions(
                self.held_out, np.asarray(actions), self.purchases.get(candidate.model)
            )
        actions = self.held_out.choose_actions(model.decision_function(candidate.rules))
        return Ledger.from_actions(self.held_out, actions, model.scores.purchases)

    def segment(
        self, candidate: Candidate, ledger: Ledger, by: ToPeriods | None = None
    ) -> tuple[Ledger, Ints, list[str]]:
        if by and self.time is not None:
            return ledger, *by(self.time)
        assert self.segments is not None
        return ledger, *to_segments(self.segments.gather(np.asarray(self.held_out.lines.position)))

    def aggregate(
        self, candidate: Candidate, ledger: Ledger, summands: Summands, most_rows: int
    ) -> dict[str, Array]:
        index, view = self.held_out.view(self.models[candidate.model].scores, most_rows)
        values = summands(replace(view, baseline=ledger.baseline_actions[index]), ledger.actions[index])
        bucket = renumber(self.held_out.bucket[index])
        return {name: np.bincount(bucket, np.broadcast_to(v, len(bucket))) for name, v in values.items()}

    def find_rows(self, flags: Flags) -> str:
        return self.held_out.lines.describe(flags) if flags.any() else ""

    def perfect_gain(self) -> float:
        return self.held_out.perfect_gain()

    def with_case(self, case: Case) -> "InMemory":
        return self.with_held_out(self.held_out.with_case(case))

    def with_held_out(self, held_out: HeldOutRows) -> "InMemory":
        models = {name: replace(model, held_out=held_out) for name, model in self.models.items()}
        return replace(self, held_out=held_out, models=models)

    def subsample(self, lines: Ints, factor: Floats) -> "InMemory":
        """Some of the lines, each standing for `factor` of them."""
        held_out = self.held_out.subsample(lines, factor)
        models = {n: MemoryScores(held_out, m.scores.take(lines), m.samples) for n, m in self.models.items()}
        saved, purchases = (
            {name: own[lines] for name, own in each.items()} for each in (self.saved, self.purchases)
        )
        return InMemory(held_out, models, saved, purchases)
