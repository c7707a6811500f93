"""All that is needed to decide new rows: where the scores come from, and the rule that acts on them."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats, Ints
from netgain.case.binding import numbers
from netgain.case.rows import Rows
from netgain.decide import capacity
from netgain.decide.baseline import baseline
from netgain.decide.expectation import expected_gain
from netgain.decide.predictive_distribution import from_quantiles
from netgain.decide.rule_fitting import OutOfFoldScores, RuleSpec
from netgain.decide.rules import ExpectedGain, Rule
from netgain.decide.scores import Scores, round_float32
from netgain.errors import InputError
from netgain.learn.delayed_amounts import DelayedAmount, forecast_delayed_amounts
from netgain.learn.features import Features
from netgain.learn.score_sources import Predictor


@dataclass(frozen=True)
class SavedScores:
    """Scores that some other system computes, and the table already holds."""

    columns: tuple[str, ...]
    levels: tuple[float, ...] = ()  # where the columns are quantiles

    def predict(self, table: pl.DataFrame, start: int = 0) -> Floats:
        columns = [numbers(table[name], start) for name in self.columns]
        columns = [
            round_float32(c) if table[n].dtype == pl.Float32 else c
            for n, c in zip(self.columns, columns, strict=True)
        ]
        values = columns[0][:, None] if len(columns) == 1 else np.array(columns).T
        return from_quantiles(self.levels, values) if self.levels else values


@dataclass(frozen=True)
class FittedPolicy:
    source: Predictor | SavedScores
    pos_label: int = field(metadata={"key": "about"})
    takes_probabilities: bool
    rule_kind: str = field(metadata={"key": "recipe"})  # as it was asked for
    calibrator: ExpectedGain = field(metadata={"key": "belief"})  # gives the expected gain, whatever the rule
    own_rule: Rule | None  # unless it acts on that belief
    prefer: int  # the baseline's action, which wins ties
    prices: tuple[float, ...] = ()  # of each capacity limit, for rows that come one at a time
    amounts: tuple[DelayedAmount, ...] = ()
    amount_features: Features | None = None
    on_money: bool = False  # the model learned the payoff, and not only the outcome

    @property
    def rule(self) -> Rule:
        return self.own_rule or self.calibrator

    @property
    def acts_on_calibrator(self) -> bool:
        return self.own_rule is None

    @classmethod
    def fit(
        cls,
        source: Predictor | SavedScores,
        out_of_fold: OutOfFoldScores,
        rule_spec: RuleSpec,
        table_weight: float,
        seed: int,
        amounts: tuple[DelayedAmount, ...] = (),
    ) -> "FittedPolicy":
        rows, scores = out_of_fold.rows, out_of_fold.scores
        rule = rule_spec.fit(out_of_fold, rows.case, seed)
        prefer = np.bincount(baseline(rows)[1], minlength=1).argmax() if rows.case.gain and rows.size else 0
        fitted = cls.from_rule(source, out_of_fold, rule_spec, rule, int(prefer), amounts)
        if rows.case.capacity:
            utility, share = rule.decision_function(rows, scores), rows.total_weight / table_weight
            fitted = replace(fitted, prices=capacity.prices(rows, utility, fitted.prefer, share))
        return fitted

    @classmethod
    def from_rule(
        cls,
        source: Predictor | SavedScores,
        out_of_fold: OutOfFoldScores,
        rule_spec: RuleSpec,
        rule: Rule,
        prefer: int,
        amounts: tuple[DelayedAmount, ...],
    ) -> "FittedPolicy":
        calibrator, scores = rule_spec.calibrator(rule, out_of_fold), out_of_fold.scores
        own = None if rule is calibrator else rule
        return cls(
            source,
            scores.pos_label,
            scores.are_probabilities,
            rule_spec.kind,
            calibrator,
            own,
            prefer,
            (),
            amounts,
        )

    def read(self, table: pl.DataFrame, rows: Rows) -> tuple[Rows, Scores]:
        """The rows with their later amounts estimated, and their scores."""
        x = self.amount_features.transform(table) if self.amount_features and self.amounts else None
        source, start = self.source, int(rows.position[0])
        values = source.predict(table, start) if isinstance(source, SavedScores) else source.predict(table)
        scores = Scores.from_array(values, self.pos_label, rows.case)
        self.check_scores(scores.are_probabilities)
        return forecast_delayed_amounts(rows, self.amounts, x), Scores(
            scores.values, self.pos_label, self.takes_probabilities
        )

    def check_scores(self, are_probabilities: bool) -> None:
        if self.takes_probabilities and not are_probabilities:
            raise InputError(
                "This policy was made for probabilities, and these scores are not: they lie outside 0 to 1, "
                "or don't add up to 1. Give scores of the kind that it was made with."
            )

    def decide(self, rows: Rows, scores: Scores, *, one_at_a_time: bool) -> tuple[Array, Floats]:
        """Each row's action, and the gain that it is expected to bring, times the row's weight."""
        proposal = self.rule.decision_function(rows, scores)
        actions: Array = proposal
        if rows.case.gain and one_at_a_time:
            if rows.case.capacity and not self.prices:
                raise InputError(
                    "The prices that ration a capacity among lone rows hold only for the assumptions that the "
                    "policy was fitted with. Decide the rows together, or fit again with the new assumptions."
                )
            actions = capacity.at_prices(rows, proposal, self.preferred(rows), self.prices)
        elif rows.case.gain:
            actions = capacity.choose_actions(rows, proposal, self.preferred(rows))
        if rows.case.gain and self.acts_on_calibrator:
            return actions, rows.weighted(proposal[np.arange(rows.size), actions])
        return actions, rows.weighted(expected_gain(rows, self.calibrator.forecast(scores), actions))

    def preferred(self, rows: Rows) -> Ints | int:
        return self.prefer if rows.baseline_actions is None else rows.baseline_actions

    def without_payoff_tuning(self) -> "FittedPolicy":
        """Without the parts that were learned from the payoff, if it can do without them."""
        if self.on_money or self.rule_kind == "best-cutoff":
            part = "model was trained on money" if self.on_money else "cut-off was tuned on money"
            raise InputError(
                f"This policy's {part}, so it holds only for the assumptions that it was made with. "
                "Make it again with the new ones: pass --set to the command that saved it."
            )
        # What `auto` prefers to the calibrated forecast, it prefers for what it earned at the old figures.
        return replace(self, own_rule=None if self.rule_kind == "auto" else self.own_rule, prices=())
