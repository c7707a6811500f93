"""What a team already has, to set against models that are trained: saved scores, saved actions and policies."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from netgain.api.inputs import Input, as_names
from netgain.arrays import Array, Ints
from netgain.case.case import Case
from netgain.case.payoff import flag_sources
from netgain.case.rows import Rows
from netgain.decide.problems import problem_of
from netgain.decide.rule_fitting import RuleSpec
from netgain.decide.scores import READY
from netgain.deploy.deciding import columns_to_decide, score_table
from netgain.deploy.recent import read_recent
from netgain.errors import InputError, find
from netgain.evaluation.evaluation_set import Candidate, pair_with_rules
from netgain.evaluation.saved_scores import flag_purchases
from netgain.evaluation.score_columns import resolve_score_columns
from netgain.evaluation.summary import fingerprint
from netgain.files.readers import read_table
from netgain.formatting import count
from netgain.learn.score_sources import SavedScores

if TYPE_CHECKING:
    from netgain.api.policy import Policy

Policies = Any  # a `Policy` or the path of one; several; or a mapping from names to them


class Decided(NamedTuple):
    actions: Mapping[str, Array] = {}
    purchases: Mapping[str, Array] = {}  # of those that consult priced sources


@dataclass(frozen=True)
class Incumbents:
    """Each by its name as a candidate."""

    scores: Mapping[str, SavedScores] = field(default_factory=dict)
    decisions: Mapping[str, str] = field(default_factory=dict)  # the column of each
    policies: Mapping[str, "Policy"] = field(default_factory=dict)

    @classmethod
    def resolve(
        cls,
        source: Input,
        scores: str | Iterable[str] | None,
        decisions: str | Iterable[str] | None,
        policies: Policies,
    ) -> "Incumbents":
        sources = {name: resolve_score_columns(name, source.case, source.names) for name in as_names(scores)}
        saved = {f"{name} (as decided)" if name in sources else name: name for name in as_names(decisions)}
        deployed: dict[str, Policy] = {}
        for name, policy in _load_policies(policies):
            deployed[choose_free_name(name, "deployed", [*sources, *saved, *deployed])] = policy
        if saved or deployed:
            problem_of(source.case).require_payoff("A column of actions" if saved else "A policy")
        return cls(sources, saved, deployed)

    @property
    def score_columns(self) -> list[str]:
        return [name for source in self.scores.values() for name in source.columns]

    def list_candidates(self, rules: Mapping[str, Sequence[RuleSpec]], case: Case) -> list[Candidate]:
        """Each score with each of its `rules`, and then the decisions and the policies."""
        scored = [
            c for name in self.scores for c in pair_with_rules(Candidate(name, name), rules[name], case)
        ]
        return scored + [Candidate(name, name) for name in (*self.decisions, *self.policies)]

    def list_outputs(self, case: Case, names: list[str]) -> list[str]:
        """The columns that hold their scores and actions, which a challenger has to do without."""
        sources = (policy.fitted.source for policy in self.policies.values())
        read = [name for each in sources if isinstance(each, SavedScores) for name in each.columns]
        kept = [*case.payoff_columns, *case.columns.trusted, case.columns.time or ""]
        outputs = [*self.score_columns, *self.decisions.values(), *read]
        return [name for name in names if find(name, outputs) and not find(name, kept)]

    def decide(self, source: Input, table: pl.DataFrame, rows: Rows, judged: Ints) -> Decided:
        """What each column of decisions and each policy does, for every row of `table`.

        `source` holds its last rows, among which are the `judged` ones. Policies decide only those.
        """
        found = {name: problem_of(rows.case).encode_actions(table[c]) for name, c in self.decisions.items()}
        purchases = flag_purchases(rows, self.decisions)
        for name, policy in self.policies.items():
            actions, bought = _replay_policy(name, policy, source, table, rows, judged)
            if bought is not None:
                purchases[name] = np.zeros((rows.size, bought.shape[1]), bought.dtype)
                purchases[name][judged] = bought
            found[name] = np.zeros(rows.size, actions.dtype)
            found[name][judged] = actions
        return Decided(found, purchases)

    def renamed(self, taken: Iterable[str]) -> "Incumbents":
        """With other names for those that a model to train has taken."""
        names = list(taken)
        return Incumbents(
            {choose_free_name(n, "saved", names): each for n, each in self.scores.items()},
            {choose_free_name(n, "as decided", names): each for n, each in self.decisions.items()},
            {choose_free_name(n, "deployed", names): each for n, each in self.policies.items()},
        )


def choose_free_name(name: str, remark: str, taken: list[str]) -> str:
    while find(name, taken):
        name = f"{name} ({remark})"
    return name


def _load_policies(given: Policies) -> list[tuple[str, "Policy"]]:
    if given is None:
        return []
    from netgain.api.policy import Policy, load

    listed = [given] if isinstance(given, Policy | str | PathLike) else given
    named = listed.items() if isinstance(listed, Mapping) else ((None, each) for each in listed)
    found = []
    for name, each in named:
        if not isinstance(each, Policy | str | PathLike):
            raise InputError(f"Expected a Policy or the path of one, and got {type(each).__name__}.")
        own, policy = (each.name, each) if isinstance(each, Policy) else (Path(each).stem, load(each))
        found.append((own if name is None else str(name), policy))
    return found


def _replay_policy(
    name: str, policy: "Policy", source: Input, table: pl.DataFrame, rows: Rows, judged: Ints
) -> tuple[Array, Array | None]:
    """The actions and any purchases of a policy, by its own case, in the `judged` rows, in that order."""
    own, fitted = policy.case, policy.fitted
    if own.sources and [*own.sources] != [*rows.case.sources]:
        raise InputError(
            f"The policy {name} has other [sources] than this case, so its bill can't be worked out."
        )
    if own.budget:  # the rows stand for its workload, and are not one batch
        own = own.changed(budget=None)
    try:
        if fitted.recent:
            fitted = read_recent(own, fitted, table, source.reading)
        frame = read_table(source.table, columns_to_decide(own, fitted, source.names), source.reading).frame
        bound, scores = score_table(own, fitted, frame)
    except InputError as error:
        raise InputError(f"For the policy {name}: {error}") from None
    index, rows, problem = judged - (rows.size - frame.height), rows.take(judged), problem_of(own)
    _refuse_training_rows(name, policy, table[-frame.height :], frame[index])
    bound = bound.take(index)
    if own.capacity:  # the rows stand for its workload, as in any valuation, and are not one batch
        bound = replace(bound, scope="workload", weights=rows.weights, time=rows.time, outcome=rows.outcome)
    utility = fitted.utility(bound, scores.take(index))
    actions = problem.choose_actions(bound, utility, fitted.preferred_actions(bound))
    if scores.wanted is not None and (scores.wanted[index] != READY).any():
        raise InputError(
            f"The policy {name} wants sources that are blank in these rows. Judge it on complete ones."
        )
    paid = flag_sources(rows.case, fitted.source.needs.columns)
    bought = scores.take(index).purchases if own.sources or paid is None else np.tile(paid, (rows.size, 1))
    return _translate_actions(name, policy, rows, actions), bought


def _translate_actions(name: str, policy: "Policy", rows: Rows, actions: Array) -> Array:
    if bool(policy.case.quantity) != bool(rows.case.quantity):
        raise InputError(f"Of the policy {name} and this case, only one decides a quantity.")
    if rows.case.quantity:
        return actions
    taken = np.unique(actions)
    names = pl.Series(f"the actions of the policy {name}", [policy.case.actions[action] for action in taken])
    return np.asarray(problem_of(rows.case).encode_actions(names)[np.searchsorted(taken, actions)])


def _refuse_training_rows(name: str, policy: "Policy", table: pl.DataFrame, judged: pl.DataFrame) -> None:
    sketch, where = policy.fitted.training_rows, ""
    if sketch and (shared := sketch.count_shared(judged)):
        where = f"about {count(round(shared, 2 - len(str(shared))), 'row')} of these {judged.height:,}"
    elif policy.validation and policy.validation.summary["method"]["fingerprint"] == fingerprint(table):
        where = "this very table"
    if where:
        raise InputError(
            f"The policy {name} was trained on {where}, which would flatter it. Compare on rows that it hasn't "
            "seen: give a table of later rows, or those as --holdout."
        )
