"""Candidates side by side in an engine: the counterpart of `Comparison`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import narwhals as nw
import numpy as np

from netgain.appraise.candidate import Candidate
from netgain.appraise.comparison import crossed
from netgain.appraise.standing import Entrant, Standing
from netgain.decide.rules import Rule
from netgain.engines.acting import acted
from netgain.engines.folds import Folds
from netgain.engines.ledgers import Decided, SummedLedger, evidence_of
from netgain.engines.lessons import Model
from netgain.engines.payoffs import Limits, Payoffs
from netgain.learn.decider import Decider, SavedScores


@dataclass(frozen=True)
class Review:
    payoffs: Payoffs
    limits: Limits
    folds: Folds
    models: Mapping[str, Model]
    saved: Mapping[str, nw.Expr]  # actions, by candidate
    untaught: Sequence[Candidate]
    seed: int

    @cached_property
    def rules(self) -> list[list[Rule]]:
        """By candidate, and then by pupil."""
        return [self.models[c.model].rules(c.recipe) if c.recipe else [] for c in self.untaught]

    @cached_property
    def candidates(self) -> list[Candidate]:
        """With each fold's rule, and the scores of its model's stand-in rows."""
        return [
            replace(c, scores=self.models[c.model].judged[1], rules=tuple(rules[:-1] or rules))
            if rules
            else c
            for c, rules in zip(self.untaught, self.rules, strict=True)
        ]

    @property
    def names(self) -> list[str]:
        return [candidate.name for candidate in self.untaught]

    def decider(self, index: int, source: SavedScores) -> Decider:
        """The candidate as it is learned from every row."""
        candidate, ledger = self.candidates[index], self.ledgers[index]
        assert candidate.recipe
        lesson, rule = self.models[candidate.model].lessons[-1], self.rules[index][-1]
        prefer = int(np.bincount(ledger.baseline_actions, ledger.trial.share).argmax())
        return Decider.of(source, lesson, candidate.recipe, rule, prefer, self.payoffs.amounts[-1])

    def decided(self, index: int) -> Decided:
        candidate, fold, today = self.candidates[index], self.folds.fold, self.limits.today
        sheet = self.payoffs.bound.sheet.where(fold >= 0)
        if candidate.recipe:
            scored, cells = self.models[candidate.model].scored, self.payoffs.foreseen(sheet, fold)
            action = acted(sheet, candidate.rules, fold, scored, cells, today)
        else:
            action = self.saved[candidate.name]
        return Decided(self.payoffs, self.folds, sheet, action, today, self.seed)

    @cached_property
    def ledgers(self) -> list[SummedLedger]:
        return [self.decided(index).ledger() for index in range(len(self.candidates))]

    @cached_property
    def standing(self) -> Standing:
        trial, floor = self.ledgers[0].trial, float(self.ledgers[0].baseline_gain.sum())
        entrants, found = tuple(Entrant(c.name, c.model) for c in self.candidates), evidence_of(self.ledgers)
        if self.folds.count > 1 and self.folds.moments is None:
            found = crossed(found, self.candidates, trial.case)
        name = self.limits.baseline_name
        return Standing(trial.case, entrants, found, name, floor, trial.size, trial.counted.total_weight)
