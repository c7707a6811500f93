"""An evaluation set whose rows stay in their engine, prepared from saved scores and actions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import cycle
from numbers import Integral

import narwhals as nw
import numpy as np
import polars as pl

from netgain.arrays import Array, Floats, Ints
from netgain.decide.problems import problem_of
from netgain.decide.rule_fitting import RuleSpec, assign_rules
from netgain.decide.scores import Scores
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.engines import sketches
from netgain.engines.binding import BoundTable, bind, refuse_gaps
from netgain.engines.columns import EngineColumns
from netgain.engines.duplicates import find_copies, number_alike_rows
from netgain.engines.expressions import Value, as_expr
from netgain.engines.folds import Folds
from netgain.engines.histogram import find_edges
from netgain.engines.lazy_table import LazyTable
from netgain.engines.ledger import AggregatedLedger
from netgain.engines.model_scores import EngineRuleData, EngineScores
from netgain.engines.payoffs import Payoffs, PayoffTotals
from netgain.engines.query import Query, count_edges_below, floor_to_int, int_literal
from netgain.engines.recurrence import group_recurring
from netgain.engines.row_view import EngineView, ScoreColumns
from netgain.engines.segments import to_segment_expression
from netgain.evaluation.evaluation_set import Candidate, Summands, ToPeriods
from netgain.evaluation.folds import NOTHING_LEARNED, Offsets, check_folds, describe_folds, time_formatter
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.leakage import refuse_leaky_payoff
from netgain.evaluation.ledger import Ledger
from netgain.evaluation.mistakes import check_balance, check_baseline, check_quoted_text
from netgain.evaluation.recurrence import list_person_ids
from netgain.evaluation.saved_scores import Prepared, Request
from netgain.evaluation.score_columns import resolve_pos_labels
from netgain.evaluation.summary import RunInfo
from netgain.files.options import Needs
from netgain.formatting import count
from netgain.learn.delayed_amounts import fit_delayed_amounts, forecast_delayed_amounts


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
    def time(self) -> Floats | None:
        return self.folds.timestamps

    @property
    def baseline_name(self) -> str:
        return self._baseline[0]

    @property
    def gain_by_action(self) -> Floats:
        return self.totals.by_action if self.totals else np.zeros(0)

    def ledger(self, candidate: Candidate) -> AggregatedLedger:
        return self._sum_ledger(candidate, self._baseline[1])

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
        case = self.held_out.case
        if (stated := self.payoffs.bound.baseline) is not None:
            name = case.baseline_rule.name if case.baseline_rule else str(case.baseline_column)
            return name, self.payoffs.bound.query.add_column(stated)
        if case.baseline is None and self.totals:  # exact totals tell a close call better than the sketch
            action = int(self.totals.by_action.argmax())
            return case.actions[action], int_literal(action)
        name, actions = problem_of(case).baseline(self.held_out.lines)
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
        if candidate.action is not None:
            return view, Value(query, query.add_column(int_literal(candidate.action)))
        if model:
            return view, view.decide(candidate.rules, view.baseline)
        return view, Value(query, self.saved[candidate.model].expr)


def prepare_in_engine(
    request: Request, table: LazyTable, needs: Needs, in_memory: bool | None
) -> Prepared | None:
    """None if the job needs every row, and the table is small enough to collect."""
    case, seed = request.case, request.seed
    people = list_person_ids(case, table.names)
    columns = EngineColumns.select(table, [*needs.columns, *people, *([request.by] if request.by else [])])
    for obstacle, remedy in _find_obstacles(request, columns, needs):
        table.allow_collecting(obstacle, remedy, in_memory)
        return None
    bound = bind(columns, case, needs.numbers | needs.timestamps, list(request.saved.values()), seed)
    _refuse_blank_giveaways(bound)
    refuse_gaps(bound)
    copies = find_copies(bound, seed) if request.scores else []
    bound = bound if copies else number_alike_rows(bound, seed)
    bound, recurring = group_recurring(bound.weigh_to_population(), people, seed)
    balance = list(check_balance(case, bound.sum_by_outcome("rows")))
    pos_label, own = resolve_pos_labels(
        case, request.score_for, request.scores, sketches.sketch_outcomes(bound)
    )
    scores = {n: ScoreColumns.from_columns(bound, s.columns, own[n]) for n, s in request.scores.items()}
    extremes = {n: Scores(s.bounds, s.pos_label, s.are_probabilities) for n, s in scores.items()}
    rules = assign_rules(request.rule_specs, {name: each.range for name, each in extremes.items()})
    if request.needs_folds(extremes, rules):
        check_folds(request.folds, 1)
        folds = Folds.assign(bound, int(request.folds))
        split = describe_folds(case, folds.count, 1, "random folds")
    else:
        folds, split = Folds.assign(bound, 0), NOTHING_LEARNED

    sketch = sketches.sketch_payoff(bound, folds.keys)
    if scores:
        refuse_leaky_payoff(sketch.table, sketch.rows)
    training = (sketch.rows.take(sketch.training_rows(folds, index)) for index in folds.fit_indices)
    payoffs = Payoffs.bind(bound, [fit_delayed_amounts(rows) if case.actions else () for rows in training])
    totals = payoffs.total(folds) if case.actions else None
    rows = forecast_delayed_amounts(sketch.rows, payoffs.amounts[-1])
    models = {
        n: EngineScores(payoffs, totals.cells, folds, s, rules[n], seed) for n, s in scores.items() if totals
    }
    saved = {name: Value(bound.query, bound.actions[column]) for name, column in request.saved.items()}
    data = InEngine(payoffs, totals, folds, HeldOutRows.from_rows(rows, seed), models, saved, request.by)
    checks = (
        *check_quoted_text(rows, partial(_occurs, bound)),
        *balance,
        *check_baseline(rows),
        *recurring,
        *copies,
    )

    def refit(model: str, spec: RuleSpec) -> tuple[FittedPolicy, pl.DataFrame]:
        source, every_row = request.scores[model], EngineRuleData(models[model], [folds.count])
        fitted = FittedPolicy.fit(source, spec, every_row, data.find_usual_action(), payoffs.amounts[-1])
        # Probes draw each column apart from the others, so the two sketches need not line up.
        rng = np.random.default_rng(0)
        typical = {name: values.tolist() for name, values in rows.columns.items()}
        for name, values in zip(source.columns, cycle(models[model].scores.columns)):
            typical[name] = rng.choice(values, rows.size)
        return fitted, pl.DataFrame(typical)

    kind = columns.polars_type(case.columns.time) if case.columns.time else None
    format_time = time_formatter(kind, _find_utc_offsets(columns, case.columns.time))
    return Prepared(
        data, RunInfo("evaluate", split, None, bound.size, pos_label, checks, format_time), refit, rules
    )


def _find_utc_offsets(columns: EngineColumns, time: str | None) -> Offsets | None:
    """The first time on each day at which each offset is seen."""
    if not (time and columns.has_zone(time)):
        return None
    columns = replace(columns, query=columns.query.copy())
    utc, local = columns.numbers(time), columns.numbers(time, local_time=True)
    keys = {"day": floor_to_int(utc), "minutes": floor_to_int((local - utc) * 1_440 + 0.5)}
    found = columns.query.aggregate(keys, lows={"since": utc}).sort("since")
    return Offsets(found["since"].to_numpy(), found["minutes"].to_numpy() / 1_440)


def _occurs(bound: BoundTable, name: str, text: str) -> bool:
    flags = bound.formula_values(bound.query)[name] == text
    return bool(bound.query.filter(as_expr(flags)).aggregate()["rows"].sum())


def _find_obstacles(request: Request, columns: EngineColumns, needs: Needs) -> Iterator[tuple[str, str]]:
    """What can't be done from aggregates, each with its remedy."""
    if request.case.effect:
        yield "An `effect` is measured on the rows together", "Write a [gain] table, or take a sample."
    if request.case.history_column:
        yield "A [history] is valued with a model of the outcome", "Take a sample or a period."
    if request.case.sources:
        yield "The bill of [sources] is worked out row by row", "Take a sample or a period."
    if request.case.capacity:
        yield "A capacity is shared out among the rows", "Take a sample or a period, or remove [capacity]."
    for name in sorted(needs.numbers | needs.timestamps):
        if not (columns.is_number(name) or (name in needs.timestamps and columns.is_timestamp(name))):
            columns.raw(name)
            yield f"The column {name!r} has to be read from its text", "Cast it to a number or a date first."
    if request.case.columns.series or request.case.lead_days:
        yield "Each series has a baseline of its own", "Take fewer series or a shorter period."
    if request.case.quantity and request.scores:
        yield "The best quantity is searched for in each row", "Value saved quantities with --decision."
    if not isinstance(request.folds, Integral):
        yield "A splitter picks rows by their position", "Give a number of folds."


def _refuse_blank_giveaways(bound: BoundTable) -> None:
    """An amount that is blank under just one outcome is no gap in the data, and has a better remedy."""
    case = bound.case
    amounts = {*case.payoff_columns} & {*bound.numbers} - {*case.columns.known_later}
    if case.outcome_names and any(bound.survey[f"blank {name}"].sum() for name in amounts):
        sketch = sketches.sketch_payoff(bound, {})
        refuse_leaky_payoff(sketch.table, sketch.rows)
