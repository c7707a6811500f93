"""All that is needed to decide new rows: where the scores come from, and the rule that acts on them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats, blocks
from netgain.case import payoff
from netgain.case.rows import Rows, numbers
from netgain.decide import capacity
from netgain.decide.baseline import baseline
from netgain.decide.recipes import Lesson, Recipe
from netgain.decide.rules import ExpectedGain, Rule
from netgain.decide.scores import Scores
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

    def predict(self, table: pl.DataFrame) -> Floats:
        columns = [numbers(table[name]) for name in self.columns]
        values = columns[0][:, None] if len(columns) == 1 else np.array(columns).T
        return from_quantiles(self.levels, values) if self.levels else values


@dataclass(frozen=True)
class Decider:
    source: Predictor | SavedScores
    about: int
    takes_probabilities: bool
    rule: Rule
    belief: ExpectedGain  # the calibrated forecast, which gives the expected gain whatever the rule
    prefer: int  # the baseline's action, which wins ties
    prices: tuple[float, ...] = ()  # of each capacity limit, for rows that come one at a time
    amounts: tuple[LaterAmount, ...] = ()
    amount_features: Features | None = None

    @classmethod
    def learn(
        cls,
        source: Predictor | SavedScores,
        lesson: Lesson,
        recipe: Recipe,
        table_weight: float,
        seed: int,
        amounts: tuple[LaterAmount, ...] = (),
        amount_features: Features | None = None,
    ) -> "Decider":
        rows, scores = lesson.rows, lesson.scores
        rule = recipe.learn(lesson, rows.case, seed)
        # Scores that the user asks to have taken at face value are taken so for the expected gain too.
        belief = (
            rule if recipe.kind == "expected-gain" and isinstance(rule, ExpectedGain) else lesson.calibrated
        )
        prefer = (
            int(np.bincount(baseline(rows)[1], minlength=1).argmax()) if rows.case.gain and rows.size else 0
        )
        prices: tuple[float, ...] = ()
        if rows.case.capacity:
            prices = capacity.prices(
                rows, rule.propose(rows, scores), prefer, rows.total_weight / table_weight
            )
        return cls(
            source,
            scores.about,
            scores.are_probabilities,
            rule,
            belief,
            prefer,
            prices,
            amounts,
            amount_features,
        )

    def read(self, table: pl.DataFrame, rows: Rows) -> tuple[Rows, Scores]:
        """The rows with their later amounts estimated, and their scores."""
        x = self.amount_features.matrix(table) if self.amount_features and self.amounts else None
        scores = Scores.of(self.source.predict(table), self.about, rows.case)
        if self.takes_probabilities and not scores.are_probabilities:
            raise InputError(
                "This policy was made for probabilities, and these scores are not: they lie outside 0 to 1, "
                "or don't add up to 1. Give scores of the kind that it was made with."
            )
        return estimated(rows, self.amounts, x), Scores(scores.values, self.about, self.takes_probabilities)

    def decide(self, rows: Rows, scores: Scores, *, one_at_a_time: bool) -> tuple[Array, Floats]:
        """Each row's action, and the gain that it is expected to bring."""
        proposal = self.rule.propose(rows, scores)
        if rows.case.quantity:
            return proposal, self.expected(rows, scores, proposal)
        prefer = self.prefer if rows.today is None else rows.today
        if one_at_a_time:
            actions: Array = capacity.at_prices(rows, proposal, prefer, self.prices)
        else:
            actions = capacity.settle(rows, proposal, prefer)
        if self.rule is self.belief:
            return actions, proposal[np.arange(rows.size), actions]
        return actions, self.expected(rows, scores, actions)

    def expected(self, rows: Rows, scores: Scores, actions: Array) -> Floats:
        """The expected gain of any actions, for a row of weight 1."""
        if not rows.case.quantity:
            return self.belief.propose(rows, scores)[np.arange(rows.size), actions]
        gain, values = payoff.quantity_gain(rows), self.belief.forecast(scores)
        parts = (
            np.broadcast_to(
                gain(part, actions[part, None, None], values[part, None]), values[part, None].shape
            )
            for part in blocks(rows.size, values.shape[1])
        )
        return np.concatenate([part.mean(axis=(1, 2)) for part in parts])
