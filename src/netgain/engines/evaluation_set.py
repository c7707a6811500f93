"""An evaluation set whose rows stay in their engine."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import narwhals as nw

from netgain.arrays import Array, Floats, Ints
from netgain.case.case import Case
from netgain.case.formula import Values
from netgain.decide.problems import problem_of
from netgain.engines.expressions import Value, as_expr
from netgain.engines.folds import Folds
from netgain.engines.histogram import find_edges
from netgain.engines.ledger import AggregatedLedger
from netgain.engines.model_scores import EngineScores
from netgain.engines.payoffs import Payoffs, PayoffTotals
from netgain.engines.query import Query, count_edges_below, int_literal
from netgain.engines.row_view import EngineView
from netgain.engines.segments import to_segment_expression
from netgain.evaluation.evaluation_set import Candidate, Summands, ToPeriods
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.ledger import Ledger
from netgain.formatting import count


@dataclass(frozen=True)
class InEngine:
    payoffs: Payoffs
    totals: PayoffTotals | None  # for named actions
    folds: Folds
    held_out: HeldOutRows
    models: Mapping[str, EngineScores]
    saved: Mapping[str, Value]
    by: str | None

    @property
    def engine(self) -> str:
        return self.payoffs.bound.query.engine.name

    @property
    def formula_values(self) -> Values:
        return self.payoffs.bound.formula_values(self.payoffs.bound.query)

    @property
    def time(self) -> Floats | None:
        return self.folds.timestamps

    @property
    def baseline_name(self) -> str:
        return self._baseline[0]

    def ledger(self, candidate: Candidate) -> AggregatedLedger:
        return self._sum_ledger(candidate, self._baseline[1])

    def rebase(self, candidate: Candidate, ledger: Ledger) -> tuple[str, Ledger]:
        name, baseline = self._find_baseline(self.held_out.case.changed(baseline=None))
        return name, ledger if name == self.baseline_name else self._sum_ledger(candidate, baseline)

    def segment(
        self, candidate: Candidate, ledger: Ledger, by: ToPeriods | None = None
    ) -> tuple[Ledger, Ints, list[str]]:
        bound = self.payoffs.bound
        if by and self.time is not None and bound.case.columns.time:
            codes, names = by(self.time)
            segment = count_edges_below(bound.numbers[bound.case.columns.time], find_edges(self.time, codes))
        else:
            segment, names = to_segment_expression(bound.columns, str(self.by), self.folds.fold >= 0)
        finer = self._sum_ledger(candidate, self._baseline[1], segment=segment)
        return finer, finer.sums["segment"].to_numpy(), names

    def aggregate(
        self, candidate: Candidate, ledger: Ledger, summands: Summands, most_rows: int
    ) -> dict[str, Array]:
        view, action = self._decide(candidate, self._baseline[1], *self.payoffs.bound.subsample(most_rows))
        sums = summands(view, action)
        found = view.aggregate({"bucket": self.folds.bucket}, sums)
        return {name: found[name].to_numpy() for name in sums}

    def find_rows(self, flags: Value) -> str:
        rows = flags.query.filter(flags.expr & (self.folds.fold >= 0)).aggregate()["rows"].sum()
        return count(float(rows), "row") if rows else ""

    def perfect_gain(self) -> float:
        """The best quantity is searched for in each row, so that is done on the sketch."""
        return self.totals.perfect if self.totals else self.held_out.perfect_gain()

    def find_usual_action(self) -> int:
        """The baseline's commonest action."""
        found = self.payoffs.bound.query.aggregate({"action": self._baseline[1]}, commonest=1)
        return int(found["action"][0])

    @cached_property
    def _baseline(self) -> tuple[str, nw.Expr]:
        return self._find_baseline(self.held_out.case)

    def _find_baseline(self, case: Case) -> tuple[str, nw.Expr]:
        if case.baseline_column:
            return case.baseline_column, self.payoffs.bound.actions[case.baseline_column]
        if case.baseline is None and self.totals:  # exact totals tell a close call better than the sketch
            action = int(self.totals.by_action.argmax())
            return case.actions[action], int_literal(action)
        name, actions = problem_of(case).baseline(self.held_out.lines.with_case(case))
        return name, as_expr(actions[0])

    def _sum_ledger(self, candidate: Candidate, baseline: nw.Expr, **keys: nw.Expr) -> AggregatedLedger:
        view, action = self._decide(candidate, baseline, self.payoffs.bound.query, self.payoffs.bound.weight)
        keys = {"bucket": self.folds.bucket, **keys}
        return AggregatedLedger.from_view(view, action, keys, self.held_out.seed)

    def _decide(
        self, candidate: Candidate, baseline: nw.Expr, query: Query, weight: nw.Expr
    ) -> tuple[EngineView, Value]:
        """The judged rows of `query`, and the candidate's action in each."""
        query, model = query.filter(self.folds.fold >= 0), self.models.get(candidate.model)
        scores = model.columns if model else None
        view = EngineView(self.payoffs, query, scores, self.folds.fold, baseline, weight)
        if model:
            return view, view.decide(candidate.rules, view.baseline)
        return view, Value(query, self.saved[candidate.model].expr)
