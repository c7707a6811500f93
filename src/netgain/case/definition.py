"""What the keys of a case imply: its actions, its outcomes, the cells of its payoff, and the columns that they read."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from netgain.case.formula import Formula, parse, substitute
from netgain.case.keys import ANY, CaseKeys
from netgain.case.labels import Choices, index_labels, label
from netgain.case.schema import (
    BaselineRule,
    Column,
    Figure,
)
from netgain.errors import InputError, listing, suggest


class Conversion(NamedTuple):
    """An action turns a share of the rows that would have had one outcome into rows with another."""

    action: int
    source: int
    target: int
    rate: Formula


class Definition(CaseKeys):
    @property
    def baseline_column(self) -> str | None:
        return self.baseline.column if isinstance(self.baseline, Column) else None

    @property
    def history_column(self) -> str | None:
        """The column of the actions that were taken."""
        return self.history.action if self.history else None

    @property
    def lead_days(self) -> float | None:
        return self.quantity.lead_days if self.quantity else None

    @property
    def is_capped(self) -> bool:
        """Whether the table holds the stock, and sales in place of demand."""
        return bool(self.history and self.history.caps and self.history.action)

    @property
    def baseline_rule(self) -> BaselineRule | None:
        return self.baseline if isinstance(self.baseline, BaselineRule) else None

    @cached_property
    def baseline_rule_columns(self) -> dict[str, type]:
        """The columns that its test reads, typed as `payoff_columns` are. Only a valuation needs them."""
        return self._type_columns([parse(self.baseline_rule.when)] if self.baseline_rule else [])

    @cached_property
    def all_formulas(self) -> dict[str, Formula]:
        return self.formulas | (
            {"baseline.when": parse(self.baseline_rule.when)} if self.baseline_rule else {}
        )

    @cached_property
    def capacity_periods(self) -> tuple[str, ...]:
        """The `per` of each limit that has one, and the time if a quantity is limited."""
        periods = [c.per for limits in self.capacity.values() for c in limits]
        periods += [self.budget.per] if self.budget else []
        periods += [self.columns.time] if self.quantity and self.capacity else []
        return tuple(dict.fromkeys(per for per in periods if per))

    @cached_property
    def figures(self) -> dict[str, Figure]:
        return self.assumptions | (self.workload.figures if self.workload else {})

    @cached_property
    def assumed(self) -> dict[str, Any]:
        """As NumPy's floats, with which a division by zero is not an exception."""
        return {name: np.float64(figure.value) for name, figure in self.assumptions.items()}

    @cached_property
    def actions(self) -> tuple[str, ...]:
        return tuple(self.gain)

    @cached_property
    def outcome_values(self) -> dict[str, tuple[str, ...]]:
        """Each outcome's name, and how the table writes it. Empty for a quantity, or until a table is seen."""
        named = {label(key): key for cells in reversed(self.gain.values()) for key in cells if key != ANY}
        return self.outcomes or {name: (name,) for name in named.values()}

    @cached_property
    def outcome_names(self) -> tuple[str, ...]:
        return tuple(self.outcome_values)

    @cached_property
    def outcome_index(self) -> dict[str, int]:
        """From a label in the table to its outcome. The table may also use an outcome's name."""
        by_name = {label(name): position for position, name in enumerate(self.outcome_names)}
        return by_name | index_labels(self.outcome_values.values(), "outcomes")

    def find_outcome(self, written: object) -> int | None:
        """An outcome as a case or an option gives it: by its name, or else as the table writes it."""
        by_name = {label(name): index for index, name in enumerate(self.outcome_names)}
        return (self.outcome_index | by_name).get(label(written))

    def _require_outcome(self, written: str, place: str) -> int:
        if (index := self.find_outcome(written)) is None:
            hint = suggest(written, self.outcome_names)
            raise InputError(f"In `{place}`: there is no outcome {written!r}. {hint}")
        return index

    @cached_property
    def population_shares(self) -> dict[int, float]:
        """`population`, by the outcome's index."""
        shares = {}
        for key, share in self.population.items():
            if (index := self._require_outcome(key, "population")) in shares:
                raise InputError(f"In `population`: the outcome {key!r} is given twice.")
            shares[index] = share
        return shares

    @cached_property
    def action_index(self) -> dict[str, int]:
        return index_labels(([action] for action in self.actions), "actions")

    @cached_property
    def outcome_choices(self) -> Choices:
        written = [spelling for spellings in self.outcome_values.values() for spelling in spellings]
        return Choices("outcomes", self.outcome_index, written)

    @cached_property
    def action_choices(self) -> Choices:
        """An action that is named after an outcome may be written as that outcome is."""
        outcomes = {text: label(self.outcome_names[index]) for text, index in self.outcome_index.items()}
        index = self.action_index
        alike = {text: index[name] for text, name in outcomes.items() if name in index}
        logged = self.history.actions if self.history else {}
        alike |= {label(text): index[label(name)] for name, spellings in logged.items() for text in spellings}
        return Choices("actions", index | alike if logged else alike | index, self.actions)

    @cached_property
    def cells(self) -> tuple[tuple[Formula, ...], ...]:
        """The payoff, by action and then by the outcome that a row would have if nothing converted it."""
        texts = [[cell.text for cell in cells] for cells in self.cash_cells]
        for action, source, target, rate in self.conversions:
            before, after = (self.cash_cells[action][outcome].text for outcome in (source, target))
            texts[action][source] = f"({texts[action][source]}) + ({rate.text}) * (({after}) - ({before}))"
        return tuple(tuple(map(parse, cells)) for cells in texts)

    @cached_property
    def cash_cells(self) -> tuple[tuple[Formula, ...], ...]:
        """The payoff, by action and then by the outcome that followed it.

        Where the outcome is a number y, the formulas are linear in it. So y is taken as a mixture of the
        two outcomes 0 and 1, with the weights 1 - y and y.
        """
        if not self.has_numeric_outcome:
            return tuple(self._cells_of(action) for action in self.actions)
        formulas = (parse(cells[ANY]) for cells in self.gain.values())
        return tuple(tuple(substitute(formula, self.outcome, y) for y in (0, 1)) for formula in formulas)

    @property
    def has_effects(self) -> bool:
        """Whether what each action does to the outcome is to be learned from the table."""
        return bool(self.history and self.history.action and self.history.changes and not self.converts)

    @cached_property
    def has_numeric_outcome(self) -> bool:
        """Whether named actions earn by an outcome that is a number, such as what a customer spends."""
        cells = [(key, text) for own in self.gain.values() for key, text in own.items()]
        is_allowed = self.has_effects and all(key == ANY for key, _ in cells)
        return bool(is_allowed and any(self.outcome in parse(text).names for _, text in cells))

    @cached_property
    def conversions(self) -> tuple[Conversion, ...]:
        return tuple(
            Conversion(
                self.find_action(action, "converts"),
                self._require_outcome(source, "converts"),
                self._require_outcome(target, "converts"),
                parse(rate),
            )
            for action, by_source in self.converts.items()
            for source, rates in by_source.items()
            for target, rate in rates.items()
        )

    def find_action(self, written: str, place: str) -> int:
        if (index := self.action_index.get(label(written))) is None:
            raise InputError(
                f"In `{place}`: there is no action {written!r}. {suggest(written, self.actions)}"
            )
        return index

    @cached_property
    def paid_columns(self) -> frozenset[str]:
        return frozenset(name for names in self.source_columns.values() for name in names)

    @cached_property
    def price_columns(self) -> dict[str, type]:
        """The columns that the sources' prices read, each as float or str."""
        prices = [parse(source.price) for source in self.sources.values()]
        texts = {name for price in prices for name in price.texts}
        names = {name for price in prices for name in price.names} - {*self.assumptions}
        return {name: str if name in texts else float for name in sorted(names)}

    @cached_property
    def source_columns(self) -> dict[str, tuple[str, ...]]:
        """For each priced source, the columns that are known only once it is paid for: its own, and its bill."""
        read = {name: parse(source.price).names for name, source in self.sources.items()}
        free = {*self.assumptions, *self.payoff_columns, *self.columns.trusted}
        return {
            name: tuple(dict.fromkeys([*source.names, *sorted(read[name] - free.union(*others))]))
            for name, source in self.sources.items()
            for others in [[names for other, names in read.items() if other != name]]
        }

    @cached_property
    def formulas(self) -> dict[str, Formula]:
        """Every formula that a decision needs, by its place in the case file."""
        texts = {
            f"gain.{action}" + ("" if key == ANY else f".{key}"): text
            for action, cells in self.gain.items()
            for key, text in cells.items()
        }
        for action, by_source in self.converts.items():
            for source, rates in by_source.items():
                texts |= {f"converts.{action}.{source}.{target}": rate for target, rate in rates.items()}
        if self.quantity:
            texts["quantity.gain"] = self.quantity.gain
        for action, limits in self.capacity.items():
            texts |= {f"capacity.{action}[{n + 1}].cost": c.cost for n, c in enumerate(limits) if c.cost}
        return {place: parse(text) for place, text in texts.items()}

    @cached_property
    def payoff_columns(self) -> dict[str, type]:
        """The columns that formulas read: each as float, as str, or as object where either will do."""
        return self._type_columns(self.formulas.values())

    def _type_columns(self, read: Iterable[Formula]) -> dict[str, type]:
        own = {*self.assumptions, *((self.quantity.name, self.outcome) if self.quantity else ())}
        own |= {self.outcome} if self.has_numeric_outcome else set()
        formulas = self.all_formulas.values()
        numbers, texts = {n for f in formulas for n in f.numbers}, {n for f in formulas for n in f.texts}
        if both := texts & (numbers | own | {*self.columns.known_later}):
            raise InputError(f"{min(both)!r} is used both as a number and as text.")
        names = sorted({name for formula in read for name in formula.names} - own)
        numbers |= {*self.columns.known_later}
        return {name: float if name in numbers else str if name in texts else object for name in names}

    def _cells_of(self, action: str) -> tuple[Formula, ...]:
        by_name = index_labels(([name] for name in self.outcome_names), "outcomes")
        found: dict[int, str] = {}
        for key, text in self.gain[action].items():
            position = by_name.get(label(key), self.outcome_index.get(label(key)))
            if position is None and key != ANY:
                hint = suggest(key, self.outcomes)
                raise InputError(f"In `gain.{action}`: there is no outcome {key!r}. {hint}")
            if position in found:
                raise InputError(f"In `gain.{action}`: the outcome {key!r} is given twice.")
            if position is not None:
                found[position] = text
        texts = [found.get(position, self.gain[action].get(ANY)) for position in by_name.values()]
        if None in texts:
            missing = self.outcome_names[texts.index(None)]
            raise InputError(
                f"The cell `gain.{action}.{missing}` is missing: say what {action!r} earns when the outcome is "
                f"{missing!r}. It has cells for {', '.join(map(repr, self.gain[action])) or 'no outcome'}. "
                f"The actions are {listing(self.actions)}."
            )
        return tuple(parse(str(text)) for text in texts)
