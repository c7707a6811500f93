"""One of the things that are compared, and what it does with the judged rows."""

from dataclasses import dataclass, replace

import numpy as np

from netgain.arrays import Array, Floats
from netgain.case.case import Case
from netgain.case.rows import RowIndex
from netgain.decide.rule_fitting import OutOfFoldScores, RuleSpec, retune_rule
from netgain.decide.rules import Rule
from netgain.decide.scores import Scores
from netgain.economics.resource_usage import Timing
from netgain.evaluation.held_out_rows import HeldOutRows


@dataclass(frozen=True)
class Candidate:
    """A model with a rule, or a column of saved actions."""

    name: str
    model: str
    scores: Scores | None = None  # by line
    saved: Array | None = None  # by line
    rule_spec: RuleSpec | None = None
    out_of_fold_scores: tuple[OutOfFoldScores, ...] = ()  # by fold
    rules: tuple[Rule, ...] = ()  # by fold
    timing: Timing | None = None

    def learns(self, case: Case) -> bool:
        """Whether its model or its rule was fitted to the table."""
        if self.scores is None or self.timing is not None:
            return self.timing is not None
        return self.rule_spec is not None and self.rule_spec.needs_fitting(case, self.scores)

    def taught(self, held_out: HeldOutRows) -> "Candidate":
        """With each fold's rule learned from that fold's lesson."""
        if self.rule_spec is None:
            return self
        return replace(
            self,
            rules=tuple(
                self.rule_spec.fit(each, held_out.case, held_out.seed) for each in self.out_of_fold_scores
            ),
        )

    def retuned(self, case: Case) -> "Candidate":
        pairs = zip(self.rules, self.out_of_fold_scores, strict=True)
        return replace(self, rules=tuple(retune_rule(rule, out_of_fold, case) for rule, out_of_fold in pairs))

    def take(self, lines: RowIndex) -> "Candidate":
        scores = None if self.scores is None else self.scores.take(lines)
        return replace(self, scores=scores, saved=None if self.saved is None else self.saved[lines])

    def proposal(self, held_out: HeldOutRows) -> Floats:
        assert self.scores is not None
        folds = [
            (part, rule)
            for part, rule in zip(held_out.folds, self.rules, strict=True)
            if part.stop > part.start
        ]
        parts = [
            rule.decision_function(held_out.lines.take(part), self.scores.take(part)) for part, rule in folds
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def actions(self, held_out: HeldOutRows) -> Array:
        return self.saved if self.saved is not None else held_out.choose_actions(self.proposal(held_out))
