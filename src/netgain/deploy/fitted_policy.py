"""All that is needed to decide new rows: where the scores come from, and the rule that acts on them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats, Ints
from netgain.case.case import Case
from netgain.case.rows import Rows
from netgain.decide import rationing
from netgain.decide.capacity import stated_limits
from netgain.decide.doubly_robust import keep_actions, list_kept_actions
from netgain.decide.problems import problem_of
from netgain.decide.rule_fitting import MemoryRuleData, OutOfFoldScores, RuleData, RuleKind, RuleSpec
from netgain.decide.rules import ExpectedGain, Rule
from netgain.decide.scores import Scores
from netgain.deploy.column_summary import ColumnSummary
from netgain.deploy.exploration import Exploration
from netgain.deploy.row_sketch import RowSketch
from netgain.errors import InputError
from netgain.files.options import verbatim
from netgain.inputs.recent_sales import RecentSales
from netgain.learn.delayed_amounts import DelayedAmount, forecast_delayed_amounts
from netgain.learn.features import Features
from netgain.learn.score_sources import Predictor, ScoreSource


class Decisions(NamedTuple):
    actions: Array
    expected_gain: Floats  # net of the scores' cost, times the row's weight
    propensity: Floats | None = None  # where rows were explored
    explored: int = 0
    exploration_cost: float = 0.0  # the expected gain that was given up for that
    wanted: Ints | None = None  # as in `Scores`. A row that isn't ready has no action yet
    planned: Array | None = None  # where rows were explored: the actions if none had been


@dataclass(frozen=True)
class FittedPolicy:
    source: ScoreSource
    pos_label: int = field(metadata={"key": "about"})
    takes_probabilities: bool
    rule_kind: RuleKind = field(metadata={"key": "recipe"})  # as it was asked for
    calibrator: ExpectedGain = field(metadata={"key": "belief"})  # gives the expected gain, whatever the rule
    own_rule: Rule | None  # unless it acts on the calibrator's forecast
    prefer: int  # the baseline's action, which wins ties
    prices: tuple[float, ...] = ()  # the shadow price of each limit, for lone rows and small batches
    amounts: tuple[DelayedAmount, ...] = ()
    amount_features: Features | None = None
    on_money: bool = False  # the model learned the payoff, and not only the outcome
    local_time: bool = False  # a policy from a file without this field was fitted on times in UTC
    training_rows: RowSketch | None = None
    columns: tuple[ColumnSummary, ...] = ()  # of those that a decision reads
    # Where the baseline takes one of these actions so does the policy, since its history showed no other there.
    kept_actions: tuple[int, ...] = ()

    @classmethod
    def fit(
        cls,
        source: ScoreSource,
        spec: RuleSpec,
        data: RuleData,
        prefer: int,
        amounts: tuple[DelayedAmount, ...],
    ) -> "FittedPolicy":
        """Fit the rule on `data`, whose one fold has every row."""
        (sample,), (rule,) = data.samples, spec.fit(data)
        calibrator, scores = spec.calibrator(rule, sample), sample.scores
        own = None if rule is calibrator else rule
        pos_label, takes_probabilities = scores.pos_label, scores.are_probabilities
        return cls(
            source,
            pos_label,
            takes_probabilities,
            spec.kind,
            calibrator,
            own,
            prefer,
            (),
            amounts,
            local_time=True,
        )

    @classmethod
    def fit_in_memory(
        cls,
        source: ScoreSource,
        spec: RuleSpec,
        sample: OutOfFoldScores,
        amounts: tuple[DelayedAmount, ...],
        table_weight: float,
        seed: int,
    ) -> "FittedPolicy":
        """`fit`, with a price for each limit. `sample` stands for part of a table of this total weight."""
        rows, case = sample.rows, sample.rows.case
        prefer = np.bincount(problem_of(case).baseline(rows)[1]).argmax() if case.actions and rows.size else 0
        fitted = cls.fit(source, spec, MemoryRuleData(case, [sample], seed), int(prefer), amounts)
        return fitted._with_prices(rows, sample.scores, rows.total_weight / table_weight)

    def with_history(self, table: pl.DataFrame, rows: Rows) -> "FittedPolicy":
        """With what it takes all of the rows to tell, those with hidden outcomes too."""
        if rows.log is None or rows.log.arm is None:
            return self
        fitted = replace(self, kept_actions=list_kept_actions(rows))
        return fitted._with_prices(*self.predict(table, rows), 1.0) if rows.case.capacity else fitted

    def _with_prices(self, rows: Rows, scores: Scores, share: float) -> "FittedPolicy":
        if not stated_limits(rows.case):
            return self
        return replace(
            self, prices=rationing.shadow_prices(rows, self.utility(rows, scores), self.prefer, share)
        )

    def sketch_training_rows(self, table: pl.DataFrame, case: Case) -> "FittedPolicy":
        needs = self.source.needs
        names = {*needs.numbers, *needs.lenient_numbers, *case.payoff_columns} - {*case.columns.known_later}
        return replace(self, training_rows=RowSketch.fit(table, names))

    @property
    def recent(self) -> RecentSales | None:
        return self.source.recent if isinstance(self.source, Predictor) else None

    def with_recent(self, table: pl.DataFrame, case: Case) -> "FittedPolicy":
        """Knowing the outcomes in `table` too, if its model reads recent sales."""
        if not (isinstance(self.source, Predictor) and self.source.recent):
            return self
        recent = self.source.recent.update(RecentSales.from_table(table, case))
        return replace(self, source=replace(self.source, recent=recent))

    @property
    def rule(self) -> Rule:
        return self.own_rule or self.calibrator

    @cached_property
    def typical_rows(self) -> pl.DataFrame:
        """The typical values of each column that the models read."""
        needs = self.source.needs
        names = {*needs.columns, *map(verbatim, needs.verbatim)}
        return pl.DataFrame([column.to_series() for column in self.columns if column.name in names])

    def predict(self, table: pl.DataFrame, rows: Rows) -> tuple[Rows, Scores]:
        """The rows with forecasts of their delayed amounts, and their scores."""
        x = self.amount_features.transform(table) if self.amount_features and self.amounts else None
        rows = forecast_delayed_amounts(rows, self.amounts, x)
        scores = self.source.predict(table, rows).to_scores(self.pos_label, rows.case)
        self.check_scores(scores.are_probabilities)
        return rows, replace(scores, pos_label=self.pos_label, are_probabilities=self.takes_probabilities)

    def check_scores(self, are_probabilities: bool) -> None:
        if self.takes_probabilities and not are_probabilities:
            raise InputError(
                "This policy was made for probabilities, and these scores are not: they lie outside 0 to 1, "
                "or don't add up to 1. Give scores of the kind that it was made with."
            )

    def utility(self, rows: Rows, scores: Scores) -> Floats:
        utility = self.rule.decision_function(rows, scores)
        if not self.kept_actions:
            return utility
        today = problem_of(rows.case).baseline(rows)[1]
        return keep_actions(utility, np.where(np.isin(today, self.kept_actions), today, -1))

    def decide(
        self,
        rows: Rows,
        scores: Scores,
        *,
        one_at_a_time: bool | None,
        exploration: Exploration | None = None,
    ) -> Decisions:
        problem, prefer = problem_of(rows.case), self.preferred_actions(rows)

        def choose(utility: Floats) -> Array:
            if stated_limits(rows.case):
                return rationing.choose_with_stored_prices(rows, utility, prefer, self.prices, one_at_a_time)
            return problem.choose_actions(rows, utility, prefer)

        def expect(actions: Array) -> Floats:
            if self.own_rule is None and utility.ndim == 2 and not self.kept_actions:  # it is expected gain
                expected = utility[np.arange(rows.size), actions]
            else:
                expected = problem.expected_gain(rows, self.calibrator.forecast(scores), actions)
            return rows.weighted(expected - scores.bill(rows))

        usual = choose(utility := self.utility(rows, scores))
        if exploration is None:
            return Decisions(usual, expect(usual), wanted=scores.wanted)
        actions, propensity, explored = exploration.apply(
            rows, self.calibrator.forecast(scores), utility, choose, usual
        )
        expected = expect(actions)
        cost = float((expect(usual) - expected).sum())
        return Decisions(actions, expected, propensity, explored, cost, planned=usual)

    def preferred_actions(self, rows: Rows) -> Ints | int:
        return self.prefer if rows.baseline_actions is None else rows.baseline_actions

    def without_payoff_tuning(self) -> "FittedPolicy":
        """Without the parts that were learned from the payoff, so that it can decide under other assumptions."""
        if self.on_money or self.rule_kind == "best-cutoff":
            part = "model was trained on money" if self.on_money else "cut-off was tuned on money"
            raise InputError(
                f"This policy's {part}, so it holds only for the assumptions that it was made with. "
                "Make it again with the new ones: pass --set to the command that saved it."
            )
        # What `auto` prefers to the calibrated forecast, it prefers for what it earned at the old figures.
        return replace(self, own_rule=None if self.rule_kind == "auto" else self.own_rule, prices=())
