"""Candidates side by side in an engine: the counterpart of `Comparison`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import narwhals as nw
import numpy as np

from netgain.decide.rules import Rule
from netgain.deploy.fitted_policy import FittedPolicy, SavedScores
from netgain.engines.decisions import action_expression
from netgain.engines.folds import Folds
from netgain.engines.ledgers import Decided, SummedLedger, evidence_of
from netgain.engines.model_scores import Model
from netgain.engines.payoffs import Limits, Payoffs
from netgain.evaluation.candidate import Candidate
from netgain.evaluation.comparison import crossed
from netgain.evaluation.selection import Entrant, Selection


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
        return [self.models[c.model].rules(c.rule_spec) if c.rule_spec else [] for c in self.untaught]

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

    def fitted(self, index: int, source: SavedScores) -> FittedPolicy:
        """The candidate as it is learned from every row."""
        candidate, ledger = self.candidates[index], self.ledgers[index]
        assert candidate.rule_spec
        out_of_fold, rule = self.models[candidate.model].out_of_fold_scores[-1], self.rules[index][-1]
        prefer = int(np.bincount(ledger.baseline_actions, ledger.held_out.share).argmax())
        return FittedPolicy.from_rule(
            source, out_of_fold, candidate.rule_spec, rule, prefer, self.payoffs.amounts[-1]
        )

    def decided(self, index: int) -> Decided:
        candidate, fold, today = self.candidates[index], self.folds.fold, self.limits.today
        query = self.payoffs.bound.query.filter(fold >= 0)
        if candidate.rule_spec:
            scored, cells = self.models[candidate.model].scored, self.payoffs.foreseen(query, fold)
            action = action_expression(query, candidate.rules, fold, scored, cells, today)
        else:
            action = self.saved[candidate.name]
        return Decided(self.payoffs, self.folds, query, action, today, self.seed)

    @cached_property
    def ledgers(self) -> list[SummedLedger]:
        return [self.decided(index).ledger() for index in range(len(self.candidates))]

    @cached_property
    def selection(self) -> Selection:
        held_out, floor = self.ledgers[0].held_out, float(self.ledgers[0].baseline_gain.sum())
        entrants, found = tuple(Entrant(c.name, c.model) for c in self.candidates), evidence_of(self.ledgers)
        if self.folds.count > 1 and self.folds.timestamps is None:
            found = crossed(found, self.candidates, held_out.case)
        name = self.limits.baseline_name
        return Selection(
            held_out.case, entrants, found, name, floor, held_out.size, held_out.counted.total_weight
        )
