"""All that is needed to decide new rows: where the scores come from, and the rule that acts on them."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats, Ints
from netgain.case.binding import numbers
from netgain.case.rows import Rows
from netgain.decide import capacity
from netgain.decide.baseline import baseline
from netgain.decide.expectation import expected_gain
from netgain.decide.recipes import Lesson, Recipe
from netgain.decide.rules import ExpectedGain, Rule
from netgain.decide.scores import Scores, as_written
from netgain.decide.spread import from_quantiles
from netgain.errors import InputError
from netgain.learn.features import Features
from netgain.learn.later import LaterAmount, estimated
from netgain.learn.training import Predictor


@dataclass(frozen=True)
class SavedScores:
    """Scores that some other system computes, and the table already holds."""

    columns: tuple[str, ...]
    levels: tuple[float, ...] = ()  # where the columns are quantiles

    def predict(self, table: pl.DataFrame, start: int = 0) -> Floats:
        columns = [numbers(table[name], start) for name in self.columns]
        columns = [
            as_written(c) if table[n].dtype == pl.Float32 else c
            for n, c in zip(self.columns, columns, strict=True)
        ]
        values = columns[0][:, None] if len(columns) == 1 else np.array(columns).T
        return from_quantiles(self.levels, values) if self.levels else values


@dataclass(frozen=True)
class Decider:
    source: Predictor | SavedScores
    about: int
    takes_probabilities: bool
    recipe: str  # the kind of rule that was asked for
    belief: ExpectedGain  # the calibrated forecast, which gives the expected gain whatever the rule
    own_rule: Rule | None  # unless it acts on that belief
    prefer: int  # the baseline's action, which wins ties
    prices: tuple[float, ...] = ()  # of each capacity limit, for rows that come one at a time
    amounts: tuple[LaterAmount, ...] = ()
    amount_features: Features | None = None
    on_money: bool = False  # the model learned the payoff, and not only the outcome

    @property
    def rule(self) -> Rule:
        return self.own_rule or self.belief

    @property
    def acts_on_belief(self) -> bool:
        return self.own_rule is None

    @classmethod
    def learn(
        cls,
        source: Predictor | SavedScores,
        lesson: Lesson,
        recipe: Recipe,
        table_weight: float,
        seed: int,
        amounts: tuple[LaterAmount, ...] = (),
    ) -> "Decider":
        rows, scores = lesson.rows, lesson.scores
        rule = recipe.learn(lesson, rows.case, seed)
        prefer = np.bincount(baseline(rows)[1], minlength=1).argmax() if rows.case.gain and rows.size else 0
        decider = cls.of(source, lesson, recipe, rule, int(prefer), amounts)
        if rows.case.capacity:
            merit, share = rule.propose(rows, scores), rows.total_weight / table_weight
            decider = replace(decider, prices=capacity.prices(rows, merit, decider.prefer, share))
        return decider

    @classmethod
    def of(
        cls,
        source: Predictor | SavedScores,
        lesson: Lesson,
        recipe: Recipe,
        rule: Rule,
        prefer: int,
        amounts: tuple[LaterAmount, ...],
    ) -> "Decider":
        belief, scores = recipe.belief(rule, lesson), lesson.scores
        own = None if rule is belief else rule
        return cls(
            source, scores.about, scores.are_probabilities, recipe.kind, belief, own, prefer, (), amounts
        )

    def read(self, table: pl.DataFrame, rows: Rows) -> tuple[Rows, Scores]:
        """The rows with their later amounts estimated, and their scores."""
        x = self.amount_features.matrix(table) if self.amount_features and self.amounts else None
        source, start = self.source, int(rows.position[0])
        values = source.predict(table, start) if isinstance(source, SavedScores) else source.predict(table)
        scores = Scores.of(values, self.about, rows.case)
        self.check_scores(scores.are_probabilities)
        return estimated(rows, self.amounts, x), Scores(scores.values, self.about, self.takes_probabilities)

    def check_scores(self, are_probabilities: bool) -> None:
        if self.takes_probabilities and not are_probabilities:
            raise InputError(
                "This policy was made for probabilities, and these scores are not: they lie outside 0 to 1, "
                "or don't add up to 1. Give scores of the kind that it was made with."
            )

    def decide(self, rows: Rows, scores: Scores, *, one_at_a_time: bool) -> tuple[Array, Floats]:
        """Each row's action, and the gain that it is expected to bring, times the row's weight."""
        proposal = self.rule.propose(rows, scores)
        actions: Array = proposal
        if rows.case.gain and one_at_a_time:
            if rows.case.capacity and not self.prices:
                raise InputError(
                    "The prices that ration a capacity among lone rows hold only for the assumptions that the "
                    "policy was fitted with. Decide the rows together, or fit again with the new assumptions."
                )
            actions = capacity.at_prices(rows, proposal, self.preferred(rows), self.prices)
        elif rows.case.gain:
            actions = capacity.settle(rows, proposal, self.preferred(rows))
        if rows.case.gain and self.acts_on_belief:
            return actions, rows.weighted(proposal[np.arange(rows.size), actions])
        return actions, rows.weighted(expected_gain(rows, self.belief.forecast(scores), actions))

    def preferred(self, rows: Rows) -> Ints | int:
        return self.prefer if rows.today is None else rows.today

    def under_other_assumptions(self) -> "Decider":
        """Without the parts that were learned from the payoff, if it can do without them."""
        if self.on_money or self.recipe == "best-cutoff":
            part = "model was trained on money" if self.on_money else "cut-off was tuned on money"
            raise InputError(
                f"This policy's {part}, so it holds only for the assumptions that it was made with. "
                "Make it again with the new ones: pass --set to the command that saved it."
            )
        # What `auto` prefers to the calibrated forecast, it prefers for what it earned at the old figures.
        return replace(self, own_rule=None if self.recipe == "auto" else self.own_rule, prices=())
