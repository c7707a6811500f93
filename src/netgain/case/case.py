"""The case: the economics of a decision, stated once."""

import tomllib
from collections.abc import Iterable, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from netgain.case.formula import Formula, is_linear_in, parse, substitute
from netgain.case.labels import Choices, index_labels, label
from netgain.case.schema import (
    PER_ROW,
    Amount,
    Answers,
    BaselineRule,
    Budget,
    Capacity,
    Column,
    ColumnRoles,
    Figure,
    FormulaText,
    History,
    Names,
    PricedSource,
    Quantity,
    Schema,
    Spellings,
    Words,
    Workload,
    explain,
    listed,
)
from netgain.errors import Check, InputError, find, listing, suggest

MAX_FILE_BYTES = 1_000_000
MAX_CHOICES = 100  # actions, and outcomes
MAX_SOURCES = 8
ANY = "*"  # stands for every outcome that an action's other cells don't name
# The checks that stop a run, unless the case lists them under `accept`.
REFUSALS = (
    "baseline-over-limit",
    "no-hidden-rows",
    "rescaled-amounts",
    "sold-out",
    "unknown-runs",
    "unmatched-text",
    "unpriced-candidates",
    "unstated-history",
    "unused-costs",
    "unweighted-model",
    "wrong-propensities",
)

Share = Annotated[float, Field(gt=0, lt=1)]


def _with_text_keys(given: Any) -> Any:
    return {str(key): value for key, value in given.items()} if isinstance(given, Mapping) else given


Rates = Annotated[dict[str, FormulaText], BeforeValidator(_with_text_keys)]


class Conversion(NamedTuple):
    """An action turns a share of the rows that would have had one outcome into rows with another."""

    action: int
    source: int
    target: int
    rate: Formula


class Case(Schema):
    """What each action earns under each outcome, and what the columns mean.

    The keywords are the keys of a case file:

    >>> case = Case(outcome="fraud", gain={"approve": {0: "0.02 * amount", 1: "-amount"}, "block": 0})
    >>> case.actions
    ('approve', 'block')
    """

    title: str = ""
    unit: str = ""
    outcome: str
    outcomes: dict[str, Spellings] = {}
    population: Annotated[dict[str, Share], BeforeValidator(_with_text_keys)] = {}
    baseline: Column | BaselineRule | str | float | None = None
    min_worthwhile: Amount = 0.0
    not_counted: Names = ()
    accept: Names = ()
    assumptions: dict[str, Figure] = {}
    gain: dict[str, dict[str, FormulaText]] = {}
    converts: dict[str, Annotated[dict[str, Rates], BeforeValidator(_with_text_keys)]] = {}
    answers: Answers | None = None  # until the outcomes are known; it is then part of `gain`
    quantity: Quantity | None = None
    effect: str | None = None
    columns: ColumnRoles = ColumnRoles()
    history: History | None = None
    sources: dict[str, PricedSource] = {}
    budget: Budget | None = None
    capacity: dict[str, Annotated[tuple[Capacity, ...], BeforeValidator(listed)]] = {}
    workload: Workload | None = None
    words: Words = Words()

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError as error:
            raise explain(error) from None

    @classmethod
    def from_toml(cls, path: str | PathLike[str]) -> "Case":
        if Path(path).suffix.lower() in (".csv", ".tsv", ".gz", ".parquet", ".xlsx", ".jsonl"):
            raise InputError(f"{path} is a table, not a case file. Give the table first, and then the case.")
        try:
            with Path(path).open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
            if len(content) > MAX_FILE_BYTES:
                raise InputError(f"A case file may have {MAX_FILE_BYTES:,} bytes. Is this the table?")
            return cls(**tomllib.loads(content.decode("utf-8-sig")))
        except OSError as error:
            raise InputError(f"Can't read the case file {path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise InputError(f"The case file {path} is not UTF-8 text. Save it as UTF-8.") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"The case file {path} is not valid TOML: {error}. "
                "Text and formulas go in straight quotes, and numbers have a decimal point."
            ) from None

    def to_dict(self) -> dict[str, Any]:
        """The keywords that rebuild this case."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def set(self, **values: float) -> "Case":
        """A copy with other values for some assumptions or workload figures, or for min_worthwhile."""
        keys = self.to_dict()
        spare = ["retrain_every_days", "price_per_hour"] if self.workload else []
        for written, value in values.items():
            name = find(written, known := [*self.figures, *spare, "min_worthwhile"])
            if name is None:
                raise InputError(f"There is no assumption {written!r} to set. {suggest(written, known)}")
            table = keys["assumptions"] if name in self.assumptions else keys
            if table is keys and name != "min_worthwhile":
                table = keys["workload"]
            moved = self.figures[name].moved(value) if name in self.figures else value
            if name.endswith(PER_ROW) and name not in self.assumptions:
                table, name = table["candidates"][name.removesuffix(PER_ROW)], "per_row"
            table[name] = moved
        return Case(**keys)

    def changed(self, **keys: Any) -> "Case":
        """A copy with some keys of the case file replaced."""
        return Case(**self.to_dict() | keys)

    def refuse_unless_accepted(self, check: Check) -> Check:
        """Stop the run, unless `accept` has the check's code. It is then shown with the result."""
        if not find(check.code, self.accept):
            raise InputError(
                f'{check.message} If that is as it should be, add accept = ["{check.code}"] to the case.'
            )
        return check

    @property
    def baseline_column(self) -> str | None:
        return self.baseline.column if isinstance(self.baseline, Column) else None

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

    @cached_property
    def population_shares(self) -> dict[int, float]:
        """`population`, by the outcome's index."""
        shares = {}
        for key, share in self.population.items():
            if (index := self.find_outcome(key)) is None:
                hint = suggest(key, self.outcome_names)
                raise InputError(f"In `population`: there is no outcome {key!r}. {hint}")
            if index in shares:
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
        def find_outcome(written: str) -> int:
            if (index := self.find_outcome(written)) is None:
                hint = suggest(written, self.outcome_names)
                raise InputError(f"In `converts`: there is no outcome {written!r}. {hint}")
            return index

        return tuple(
            Conversion(
                self.find_action(action, "converts"), find_outcome(source), find_outcome(target), parse(rate)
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

    @classmethod
    def _advice(cls, key: str) -> str:
        for table, section in (("columns", ColumnRoles), ("workload", Workload), ("words", Words)):
            if key in section.model_fields:
                return f"It belongs under [{table}]."
        return super()._advice(key)

    @classmethod
    def _spelled_out(cls, given: Any) -> Any:
        """`answers` as cells of `gain`, once the outcomes are known."""
        if not isinstance(given, Mapping) or not given.get("answers"):
            return given
        outcomes, gain = given.get("outcomes"), given.get("gain") or {}
        if not (outcomes and isinstance(outcomes, Mapping) and isinstance(gain, Mapping)):
            return given
        try:
            answers = Answers.model_validate(given["answers"])
        except ValidationError:
            return given  # the field's own validation names the fault
        if twice := {*map(label, outcomes)} & {*map(label, gain)}:
            raise InputError(f"[answers] already has an action {min(twice)!r}. Rename the one under [gain].")
        cells = {str(name): {ANY: answers.wrong, name: answers.right} for name in outcomes}
        return {**given, "answers": None, "gain": cells | {**gain}}

    @field_validator("gain", mode="before")
    @classmethod
    def _one_table_an_action(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        table: dict[str, dict[str, Any]] = {}
        for key, value in given.items():
            if isinstance(value, Mapping):
                table.setdefault(str(key), {}).update({str(k): v for k, v in value.items()})
            else:  # Python has no dotted keys, so "approve.fraud" stands for one
                action, _, outcome = str(key).partition(".")
                table.setdefault(action, {})[outcome or ANY] = value
        return table

    @field_validator("baseline", mode="before")
    @classmethod
    def _column_or_value(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and set(given) == set(BaselineRule.model_fields):
            parse(str(given["when"]))
        elif isinstance(given, Mapping) and (
            set(given) != {"column"} or not isinstance(given["column"], str)
        ):
            raise InputError(
                'Write an action, a quantity, { column = "name" }, or a rule such as '
                '{ action = "lend", when = "points >= 630", otherwise = "refuse" }.'
            )
        return given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if [bool(self.gain or self.answers), bool(self.quantity), self.effect is not None].count(True) != 1:
            raise InputError("A case has exactly one of [gain], [quantity] and effect.")
        if self.answers:  # the rest is checked once a table has shown the outcomes
            return self
        if max(len(self.actions), len(self.outcome_names)) > MAX_CHOICES:
            raise InputError(f"A case may have {MAX_CHOICES} actions and {MAX_CHOICES} outcomes.")
        if len(self.actions) == 1:
            raise InputError("[gain] has one action, so there is nothing to decide. Add another.")
        if (self.quantity or self.has_numeric_outcome) and self.outcomes:
            raise InputError("The formulas read the outcome as a number, so remove `outcomes`.")
        _ = self.cells, self.action_index, self.outcome_index
        self._check_names()
        self._check_baseline()
        self._check_population()
        self._check_history()
        self._check_ordering()
        self._check_sources()
        return self

    def _check_sources(self) -> None:
        if not self.sources:
            if self.budget:
                raise InputError("`budget` limits what [sources] cost. To limit an action, use [capacity].")
            return
        if not self.gain or self.history or self.converts:
            raise InputError("[sources] go with [gain] or [answers], on a table with no history.")
        if len(self.sources) > MAX_SOURCES:
            raise InputError(f"A case may have {MAX_SOURCES} sources. Join those that are bought together.")
        taken = dict.fromkeys({*self.payoff_columns} - {*self.columns.known_later}, "is read by the payoff")
        taken |= {self.outcome: "is the outcome"}
        for source, own in self.sources.items():
            if twice := next((name for name in own.names if name in taken), None):
                raise InputError(
                    f"In `sources.{source}`: {twice!r} {taken[twice]}, so it can't be bought here."
                )
            taken |= dict.fromkeys(own.names, f"comes with {source!r}")

    def _check_history(self) -> None:
        history = self.history
        for action, source, target, rate in self.conversions:
            shares = [c.rate for c in self.conversions if (c.action, c.source) == (action, source)]
            total = sum(each(self.assumed) for each in shares if each.names <= self.assumed.keys())
            is_negative = rate.names <= self.assumed.keys() and not rate(self.assumed) >= 0
            if source == target or is_negative or total > 1:
                raise InputError(
                    f"In `converts.{self.actions[action]}`: give the share, from 0 to 1, of one outcome that "
                    "becomes another, as in offer.leaves.stays = 0.25."
                )
        if history is None:
            return
        if not (history.hides or history.changes or history.caps or self.converts):
            raise InputError("[history] must say what the action did to the outcome: hides, changes or caps.")
        if not (self.quantity if history.caps else self.gain):
            raise InputError("In `history`: caps goes with [quantity], and hides and changes with [gain].")
        for text in (cells[ANY] for cells in self.gain.values() if self.has_numeric_outcome):
            if not is_linear_in(parse(text), self.outcome):
                raise InputError(
                    f"The formula {text!r} must be linear in {self.outcome!r}, whose mean is what models learn. "
                    "Work any cap or step out in the table, and make that column the outcome."
                )
        if history.hides and self.converts:
            raise InputError("A case has `history.hides` or [converts], not both.")
        for name in history.actions:
            self.find_action(name, "history.actions")
        if self.gain and len({self.find_action(n, "history.hides") for n in history.hides}) == len(self.gain):
            raise InputError("In `history.hides`: every action hides the outcome, so none is ever seen.")
        if history.action and self.population:
            raise InputError("With [history], give a sample's weights as `columns.weight`, not `population`.")

    def _check_ordering(self) -> None:
        roles = self.columns
        if not self.quantity:
            if roles.series:
                raise InputError("`columns.series` goes with [quantity]. To keep rows together, use `group`.")
            return
        if (self.lead_days or self.capacity) and not roles.time:
            subject = "`quantity.lead_days`" if self.lead_days else "A limit on a quantity"
            raise InputError(f'{subject} needs the column of dates, as in time = "date" under [columns].')
        for name in roles.series:
            if find(name, [self.outcome, roles.time or self.outcome]):
                raise InputError(f"In `columns.series`: {name!r} is the outcome or the time. Remove it.")
        for name, limits in self.capacity.items():
            if not find(name, [self.quantity.name]) or any(limit.share is not None for limit in limits):
                raise InputError(
                    f"A limit on a quantity is a count or a budget, as in {self.quantity.name} = "
                    '{ count = 300, per = "day" }.'
                )
        for place, formula in self.formulas.items():
            if place.startswith("capacity") and (own := formula.names & {self.outcome, self.quantity.name}):
                raise InputError(f"`{place}` is the cost of one unit, so it can't use {min(own)!r}.")

    def _check_names(self) -> None:
        if wrong := next((name for name in self.words.actions if name not in self.actions), None):
            raise InputError(
                f"In `words.actions`: there is no action {wrong!r}. {suggest(wrong, self.actions)}"
            )
        for code in self.accept:
            if not find(code, REFUSALS):
                raise InputError(f"In `accept`: there is no refusal {code!r}. {suggest(code, REFUSALS)}")
        for action in () if self.quantity else self.capacity:
            if not self.gain:
                raise InputError("[capacity] limits the actions of [gain], or a [quantity].")
            self.find_action(action, "capacity")
        if self.workload and (twice := {*self.assumptions} & {*Workload.model_fields}):
            raise InputError(f"The assumption {min(twice)!r} has the name of a workload figure. Rename it.")
        if self.quantity and self.quantity.name not in (names := self.formulas["quantity.gain"].names):
            raise InputError(
                f"`quantity.gain` doesn't use {self.quantity.name!r}, the name of the quantity. "
                f"{suggest(self.quantity.name, names)}"
            )
        for place, formula in self.formulas.items():
            is_allowed = self.quantity or (self.has_numeric_outcome and place.startswith("gain."))
            if not is_allowed and any(find(name, [self.outcome]) for name in formula.names):
                raise InputError(
                    f"`{place}` reads the outcome column {self.outcome!r}, which is unknown when deciding. "
                    "Write one cell for each outcome instead."
                )
            if place.startswith("capacity") and (later := formula.names & {*self.columns.known_later}):
                raise InputError(f"`{place}` uses {min(later)!r}, which is unknown when deciding.")
        for name in self.columns.known_later:
            if name not in self.payoff_columns and (meant := find(name, self.payoff_columns)):
                raise InputError(f"In `columns.known_later`: write {meant!r}, as the formulas do.")

    def _check_baseline(self) -> None:
        if self.baseline is None or isinstance(self.baseline, Column):
            return
        if self.effect:
            raise InputError("With `effect` there are no actions, so remove `baseline`.")
        rule = self.baseline_rule
        for action in (rule.action, rule.otherwise) if rule else [self.baseline]:
            if self.quantity and isinstance(action, str):
                raise InputError(
                    'With [quantity], `baseline` is a number, { column = "name" } or a rule with numbers.'
                )
            if self.gain:
                self.find_action(str(action), "baseline")
        unknown = [self.outcome, *self.columns.known_later, *([self.quantity.name] if self.quantity else [])]
        for name in sorted(parse(rule.when).names) if rule else ():
            if find(name, unknown):
                raise InputError(f"`baseline.when` uses {name!r}, which is unknown when deciding.")

    def _check_population(self) -> None:
        if self.population and self.quantity:
            raise InputError(
                "`population` gives shares of named outcomes. For a quantity, use `columns.weight`."
            )
        if not (self.population and self.outcome_names):
            return
        total, is_complete = (
            sum(self.population.values()),
            len(self.population_shares) == len(self.outcome_names),
        )
        if abs(total - 1) > 0.01 if is_complete else total >= 1:
            room = "" if is_complete else ", which leaves none for the other outcomes"
            raise InputError(
                f"The shares in `population` add up to {total:g}{room}. All outcomes' shares make 1."
            )
        if not self.workload and any(c.per and c.share is None for cs in self.capacity.values() for c in cs):
            raise InputError(
                "A sampled table doesn't show how many rows a period really has, which a count or a budget "
                "depends on. Add [workload], or state the limit as a share."
            )
