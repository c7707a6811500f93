"""Candidates side by side: what each did on the judged rows, and what it earned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netgain.case.case import Case
from netgain.decide.baseline import stated_action
from netgain.decide.problems import problem_of
from netgain.errors import find
from netgain.evaluation.breakdown import sum_by_segment
from netgain.evaluation.column_names import names_a_person
from netgain.evaluation.confidence_intervals import UpliftEstimates
from netgain.evaluation.effect import estimate_effects
from netgain.evaluation.evaluation_set import Candidate, EvaluationSet
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.ledger import Ledger, estimate_uplift
from netgain.evaluation.segments import pool_small_segments
from netgain.evaluation.selection import Selection
from netgain.evaluation.sold_out import allow_for_model_error
from netgain.summary.schema import Segments

# In cross-validation each row also trains the folds that judge the others, so luck in the table is counted
# twice. On pure noise that spreads a learner's uplift about this much more than resampling shows.
CROSS_FIT_MARGIN = 1.15
MOST_SINGLE_ACTIONS = 3  # each needs a ledger, so only the best are candidates


@dataclass(frozen=True)
class Comparison:
    evaluation_set: EvaluationSet
    candidates: tuple[Candidate, ...]  # those that were asked for, and then the single actions
    by: str | None = None  # the column to break the leader's uplift down by

    @classmethod
    def fit(cls, data: EvaluationSet, candidates: Sequence[Candidate], by: str | None = None) -> "Comparison":
        return cls(data, (*fit_rules(data, candidates), *_pick_single_actions(data, candidates)), by)

    @property
    def case(self) -> Case:
        return self.evaluation_set.held_out.case

    @property
    def has_history(self) -> bool:
        """Whether named actions hid or changed outcomes. No row then says which action was right."""
        log = self.evaluation_set.held_out.lines.log
        return log is not None and log.arm is not None

    @property
    def names(self) -> list[str]:
        return [candidate.name for candidate in self.candidates]

    @property
    def models(self) -> tuple[Candidate, ...]:
        """The candidates that were asked for."""
        return tuple(candidate for candidate in self.candidates if not candidate.is_single_action)

    @cached_property
    def ledgers(self) -> list[Ledger]:
        return [self.evaluation_set.ledger(candidate) for candidate in self.candidates]

    @property
    def judged(self) -> HeldOutRows:
        """Lines whose counts and weights are exact, in an engine too."""
        return self.ledgers[0].held_out if self.evaluation_set.engine else self.evaluation_set.held_out

    @property
    def leader(self) -> tuple[Candidate, Ledger]:
        index = self.selection.choice.leader
        return self.candidates[index], self.ledgers[index]

    @cached_property
    def perfect_gain(self) -> float | None:
        return None if self.case.effect or self.has_history else self.evaluation_set.perfect_gain()

    @cached_property
    def segments(self) -> Segments | None:
        if self.by is None:
            return None
        ledger, segment, names = self.evaluation_set.segment(*self.leader)
        rows, are_people = np.bincount(segment, ledger.held_out.count, len(names)), names_a_person(self.by)
        pooled = pool_small_segments(segment, names, rows, are_people=are_people)
        return {"by": self.by, "rows": sum_by_segment(ledger, *pooled)}

    @cached_property
    def selection(self) -> Selection:
        data, held_out, name = self.evaluation_set, self.judged, "no model"
        if self.case.effect:
            scores = [data.models[candidate.model].scores for candidate in self.candidates]
            gain, estimates = estimate_effects(held_out, scores)
        else:
            name = data.baseline_name
            gain, estimates = float(self.ledgers[0].baseline_gain.sum()), estimate_uplift(self.ledgers)
            estimates = allow_for_model_error(estimates, self.ledgers)
        return Selection(
            case=self.case,
            candidates=self.candidates,
            estimates=self._widen(estimates),
            baseline_name=name,
            baseline_gain=gain,
            rows=held_out.size,
            weight=held_out.counted.total_weight,
            violations=tuple(map(self._find_violation, self.candidates)),
        )

    def _widen(self, estimates: UpliftEstimates) -> UpliftEstimates:
        """The lower margins of the candidates that were cross-fitted."""

        def is_cross_fitted(candidate: Candidate) -> bool:
            model = self.evaluation_set.models.get(candidate.model)
            if model is None or len(model.held_out.folds) == 1 or self.evaluation_set.time is not None:
                return False
            spec = candidate.rule_spec
            return candidate.is_trained or (spec is not None and spec.needs_fitting(self.case, model.scores))

        factors = np.where(list(map(is_cross_fitted, self.candidates)), CROSS_FIT_MARGIN, 1.0)
        return replace(estimates, margin_factor=factors)

    def _find_violation(self, candidate: Candidate) -> str | None:
        data = self.evaluation_set
        if (saved := data.saved.get(candidate.model)) is None:
            return None
        return problem_of(self.case).find_violation(data.held_out.counted, saved, data.find_rows)


def fit_rules(data: EvaluationSet, candidates: Sequence[Candidate]) -> Iterator[Candidate]:
    """Each candidate, with its rule for each fold."""
    for each in candidates:
        yield (
            replace(each, rules=each.rule_spec.fit(data.models[each.model].rule_data))
            if each.rule_spec
            else each
        )


def find_single_action_violation(data: EvaluationSet, action: int) -> str | None:
    log = data.held_out.lines.log
    if log and log.kept is not None and ((log.kept >= 0) & (log.kept != action)).any():
        return "the table can't value it in every row"
    return problem_of(data.held_out.case).find_violation(
        data.held_out.counted, np.int8(action), data.find_rows
    )


def name_single_actions(case: Case, others: Sequence[Candidate]) -> list[str]:
    """Each goes by its action's name, unless another candidate has that."""
    taken = [candidate.name for candidate in others]
    return [f"always {name}" if find(name, taken) else name for name in problem_of(case).single_actions]


def _pick_single_actions(data: EvaluationSet, others: Sequence[Candidate]) -> list[Candidate]:
    """Those that might beat a stated baseline. The default baseline is itself the best of them."""
    case = data.held_out.case
    if case.baseline is None:
        return []
    names = name_single_actions(case, others)
    if case.quantity:  # a constant is learned, which takes folds
        return [Candidate(names[0], model="", action=0)] if data.held_out.training or case.lead_days else []
    best_first = np.argsort(-data.gain_by_action, kind="stable").tolist()
    actions = [
        a for a in best_first if a != stated_action(case) and not find_single_action_violation(data, a)
    ]
    if (today := stated_action(case)) is not None and (data.engine or not case.assumptions):
        # Nothing will be varied, so one that is behind stays behind, and needs no pass over the rows.
        actions = [action for action in actions if data.gain_by_action[action] > data.gain_by_action[today]]
    return [Candidate(names[action], model="", action=action) for action in actions[:MOST_SINGLE_ACTIONS]]
