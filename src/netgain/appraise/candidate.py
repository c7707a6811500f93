"""One of the things that are compared, and what it does with the judged rows."""

from dataclasses import dataclass, replace

import numpy as np

from netgain.appraise.speed import Speed
from netgain.appraise.trial import Trial
from netgain.arrays import Array, Floats
from netgain.case.case import Case
from netgain.case.rows import Selection
from netgain.decide.recipes import Lesson, Recipe, relearned
from netgain.decide.rules import Rule
from netgain.decide.scores import Scores


@dataclass(frozen=True)
class Candidate:
    """A model with a rule, or a column of saved actions."""

    name: str
    model: str
    scores: Scores | None = None  # by line
    saved: Array | None = None  # by line
    recipe: Recipe | None = None
    lessons: tuple[Lesson, ...] = ()  # by fold
    rules: tuple[Rule, ...] = ()  # by fold
    speed: Speed | None = None

    def learns(self, case: Case) -> bool:
        """Whether its model or its rule was fitted to the table."""
        if self.scores is None or self.speed is not None:
            return self.speed is not None
        return self.recipe is not None and self.recipe.needs_lesson(case, self.scores)

    def taught(self, trial: Trial) -> "Candidate":
        """With each fold's rule learned from that fold's lesson."""
        if self.recipe is None:
            return self
        return replace(
            self, rules=tuple(self.recipe.learn(each, trial.case, trial.seed) for each in self.lessons)
        )

    def retuned(self, case: Case) -> "Candidate":
        pairs = zip(self.rules, self.lessons, strict=True)
        return replace(self, rules=tuple(relearned(rule, lesson, case) for rule, lesson in pairs))

    def take(self, lines: Selection) -> "Candidate":
        scores = None if self.scores is None else self.scores.take(lines)
        return replace(self, scores=scores, saved=None if self.saved is None else self.saved[lines])

    def proposal(self, trial: Trial) -> Floats:
        assert self.scores is not None
        folds = [
            (part, rule) for part, rule in zip(trial.folds, self.rules, strict=True) if part.stop > part.start
        ]
        parts = [rule.propose(trial.lines.take(part), self.scores.take(part)) for part, rule in folds]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def actions(self, trial: Trial) -> Array:
        return self.saved if self.saved is not None else trial.settle(self.proposal(trial))
