"""What was done in each row before its outcome was recorded, and with what chance.

Actions after which a row would have the same outcome share an *arm*. Under `changes` each action has its own.
Otherwise arm 0 has the outcome that nothing altered, and only an action that converts outcomes has another.
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from netgain.arrays import Array, Floats, Ints
from netgain.case.case import Case

# The columns that `decide` writes.
ACTION, EXPECTED_GAIN, PROPENSITY, CONSULT = "action", "expected_gain", "propensity", "consult"
PLANNED = "planned_action"  # where rows are explored: what the policy itself would have done
EARLIER = "previous_"  # put before an input column that has the name of an added one
EXPLAINING = "decision_"  # put before a column of the explanation whose name the policy reads
HIDDEN = FREE = -1


@dataclass(frozen=True)
class ActionLog:
    taken: Array  # an action's index, or a quantity
    propensity: Floats  # of the action taken; 1 where the table gives none
    # Cross-fitted, for what the table doesn't show. Rows by arms by outcomes, or rows by equally likely values.
    forecast: Floats | None = None
    # For named actions:
    arm: Ints | None = None  # whose outcome the row shows, or HIDDEN
    chances: Floats | None = None  # of showing each arm's: rows by arms
    kept: Ints | None = None  # the action that any policy must keep to, for want of evidence; or FREE
    arm_of_action: tuple[int, ...] = ()

    @classmethod
    def from_actions(
        cls, case: Case, taken: Ints, propensity: Floats | None, control: int = 0
    ) -> "ActionLog":
        """Without `propensity`, actions were dealt at random in the shares that `taken` has.

        Under `changes`, `control` is the action that gets arm 0.
        """
        arms, hiding = list_arms(case, control), list_hiding_actions(case)
        shown = np.array([HIDDEN if action in hiding else arm for action, arm in enumerate(arms)], np.int8)
        arm, each = shown[taken], np.arange(max(arms) + 1)
        if propensity is None:
            shares = np.bincount(taken, minlength=len(arms)) / len(taken)
            propensity = shares[taken]
            chances = np.broadcast_to(shares @ (shown[:, None] == each), (len(taken), len(each)))
        else:  # only the chance of the action taken is logged, so the other arms share the rest
            rest = (1 - propensity) / max(1, len(each) + bool(hiding) - 1)
            chances = np.where(arm[:, None] == each, propensity[:, None], rest[:, None])
        return cls(taken, propensity, arm=arm, chances=chances, arm_of_action=arms)

    def take(self, rows: Ints | slice) -> "ActionLog":
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        taken = {name: part[rows] for name, part in parts.items() if isinstance(part, np.ndarray)}
        return replace(self, **taken)  # type: ignore[arg-type]

    def inverse_propensity(self, arm: int) -> Floats:
        """One over the chance of showing this arm's outcome, in the rows that did; and 0 in the rest."""
        assert self.chances is not None
        return np.divide(1.0, self.chances[:, arm], out=np.zeros(len(self.taken)), where=self.arm == arm)


def list_hiding_actions(case: Case) -> list[int]:
    return [case.find_action(name, "history.hides") for name in (case.history.hides if case.history else ())]


def list_arms(case: Case, control: int = 0) -> tuple[int, ...]:
    """Each action's arm."""
    actions = range(len(case.actions))
    apart = sorted({conversion.action for conversion in case.conversions})
    if not apart and case.history and case.history.changes:
        apart = [action for action in actions if action != control]
    return tuple(1 + apart.index(action) if action in apart else 0 for action in actions)


def read_as_decided(case: Case, names: list[str]) -> Case:
    """The case, with `decide`'s own columns as its history if a table with these column `names` has them.

    A column that the case names comes first, unless the table has propensities from exploring.
    """
    history = case.history
    if not (history or case.converts) or ACTION not in names or {EXPECTED_GAIN, PROPENSITY}.isdisjoint(names):
        return case
    if history and history.action in names and not {EXPECTED_GAIN, PROPENSITY} <= {*names}:
        return case
    kinds = history.model_dump(include={"hides", "changes", "caps"}) if history else {}
    propensity = PROPENSITY if PROPENSITY in names else None
    return case.changed(history=kinds | {"action": ACTION, "propensity": propensity})


def list_decided_columns(case: Case, names: list[str]) -> list[str]:
    """Those of `names` that `decide` wrote, in a table that is its log. They are no features."""
    added = {PLANNED}
    if case.history_column == ACTION or (case.sources and CONSULT in names):
        added |= {ACTION, EXPECTED_GAIN, PROPENSITY, CONSULT}
        if {"runner_up", EXPLAINING + "runner_up"} & {*names}:
            explained = ("runner_up", "margin", "reasons", *(f"p_{name}" for name in case.outcome_names))
            added |= {EXPLAINING + name if EXPLAINING + name in names else name for name in explained}
    return [name for name in names if name.replace(EARLIER, "") in added and name not in case.payoff_columns]
