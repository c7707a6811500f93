"""What a comparison asks of its rows. `in_memory.py` and `engines/` answer, and all else is written once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from netgain.arrays import Array, Floats, Ints, PerRow
from netgain.case.case import Case
from netgain.decide.row_view import RowView
from netgain.decide.rule_fitting import RuleData, RuleSpec
from netgain.decide.rules import Cutoff, Rule
from netgain.decide.scores import Scores
from netgain.economics.resource_usage import Timing
from netgain.errors import InputError
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.ledger import Ledger

MOST_CANDIDATES = 200

# From rows and the action that a candidate takes in each, to the values to add up.
Summands = Callable[[RowView, PerRow], Mapping[str, PerRow]]
# From rising times to a period for each, and the periods' names.
ToPeriods = Callable[[Array], tuple[Ints, list[str]]]


@dataclass(frozen=True)
class Candidate:
    """A model with a rule, a column of saved actions, or a single action that is taken in every row."""

    name: str
    model: str  # the key of its scores or its saved actions
    rule_spec: RuleSpec | None = None
    rules: tuple[Rule, ...] = ()  # by fold
    is_trained: bool = False  # its model was fitted to this table
    timing: Timing | None = None
    action: int | None = None  # for a single action, which has no model

    @property
    def is_single_action(self) -> bool:
        return self.action is not None


def pair_with_rules(model: Candidate, specs: Sequence[RuleSpec], case: Case) -> list[Candidate]:
    """A candidate for each rule. An `effect` is measured on the scores, with no rule."""
    if case.effect:
        return [model]
    names = [f"{model.name} @ {spec.name}" for spec in specs] if len(specs) > 1 else [model.name]
    return [replace(model, name=name, rule_spec=spec) for name, spec in zip(names, specs, strict=True)]


def check_candidate_count(count: int) -> None:
    if count > MOST_CANDIDATES:
        raise InputError(f"That makes {count:,} candidates, and the limit is {MOST_CANDIDATES}.")


class CutoffGains(NamedTuple):
    action: int
    scores: Floats  # negated, if they were asked for in reverse
    extra: Floats  # what that action adds at each score
    passive_gain: float  # of never taking it


class ModelScores(Protocol):
    """One model's scores."""

    @property
    def held_out(self) -> HeldOutRows:
        """The judged rows. In an engine, a sketch of them that has only outcomes and weights."""

    @property
    def scores(self) -> Scores:
        """For each line of `held_out`."""

    @property
    def rule_data(self) -> RuleData: ...

    def best_cutoff(self, grid: float | None, *, is_reversed: bool) -> tuple[Cutoff, float]:
        """The cut-off that earns most on the judged rows, and what it earns."""

    def cutoff_gains(self, *, is_reversed: bool) -> CutoffGains | None: ...


class EvaluationSet(Protocol):
    """The judged rows, with every model's scores and every column of saved actions."""

    @property
    def engine(self) -> str | None:
        """Its name, or None in memory."""

    @property
    def held_out(self) -> HeldOutRows:
        """In an engine, a sketch with the payoff's columns. A capacity and an `effect` are only ever in memory."""

    @property
    def models(self) -> Mapping[str, ModelScores]: ...

    @property
    def saved(self) -> Mapping[str, PerRow]: ...

    @property
    def time(self) -> Array | None:
        """The judged rows' times, or a sketch of them."""

    @property
    def baseline_name(self) -> str: ...

    @property
    def gain_by_action(self) -> Floats:
        """What each named action earns if it is taken in every row."""

    def ledger(self, candidate: Candidate) -> Ledger: ...

    def segment(
        self, candidate: Candidate, ledger: Ledger, by: ToPeriods | None = None
    ) -> tuple[Ledger, Ints, list[str]]:
        """The ledger, each line's segment, and their names: by the column that the job names, or else by time."""

    def aggregate(
        self, candidate: Candidate, ledger: Ledger, summands: Summands, most_rows: int
    ) -> dict[str, Array]:
        """Sums by bucket over a stratified sample, whose weights stand for all of the judged rows."""

    def find_rows(self, flags: PerRow) -> str:
        """The flagged rows for a message, or an empty text if there are none."""

    def perfect_gain(self) -> float: ...
