"""The tables of a case file, and the translation of their faults into plain messages."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from netgain.case.formula import parse
from netgain.errors import InputError, find, suggest


def _as_formula(value: object) -> str:
    if isinstance(value, bool) or not (isinstance(value, str) or hasattr(value, "__float__")):
        raise InputError("Write a number, or a formula in quotes.")
    if str(value) in ("nan", "inf", "-inf"):
        raise InputError("Write a finite number.")
    return parse(str(value)).text


def listed(value: object) -> object:
    return value if isinstance(value, list | tuple | set | frozenset) else [value]


PER_ROW = ".per_row"  # after a candidate's name, it makes that of a figure

FormulaText = Annotated[str, BeforeValidator(_as_formula)]
Names = Annotated[tuple[str, ...], BeforeValidator(listed)]
Spellings = Annotated[tuple[str, ...], BeforeValidator(lambda given: [str(v) for v in listed(given)])]
Amount = Annotated[float, Field(ge=0)]


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        given = cls._spelled_out(given)
        if not isinstance(given, Mapping):
            return given
        keys = {key: find(str(key), cls.model_fields) for key in given}
        for key, known in keys.items():
            if known is None:
                raise InputError(f"There is no key {key!r}. {cls._advice(str(key))}")
        if len(set(keys.values())) < len(keys):
            raise InputError("A key is given twice, in different spellings. Keep one.")
        return {keys[key]: value for key, value in given.items()}

    @classmethod
    def _spelled_out(cls, given: Any) -> Any:
        return given

    @classmethod
    def _advice(cls, key: str) -> str:
        return suggest(key, cls.model_fields)


def explain(error: ValidationError) -> InputError:
    """The first fault, named by its place in the case file."""
    fault = error.errors()[0]
    place = ".".join(str(part) for part in fault["loc"] if isinstance(part, str) and part != "*")
    if fault["type"] == "missing":
        return InputError(f"The case needs `{place}`.")
    if fault["type"] == "value_error":
        problem = str(fault["ctx"]["error"])
    elif fault["type"] in ("model_type", "dict_type"):
        problem = f"Expected a table of keys and values, and found {str(fault['input'])[:60]!r}."
    else:
        problem = f"{fault['msg'].replace('Input', 'It')}, and is {str(fault['input'])[:60]!r}."
    return InputError(f"In `{place}`: {problem}" if place else problem)


class Figure(Schema):
    """A number that may be uncertain."""

    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def _spelled_out(cls, given: Any) -> Any:
        return given if isinstance(given, Mapping | Figure) else {"value": given}

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        low, high = self.range
        if not low <= self.value <= high:
            raise InputError(f"The value {self.value:g} must lie between low ({low:g}) and high ({high:g}).")
        return self

    @property
    def range(self) -> tuple[float, float]:
        return (self.value if self.low is None else self.low, self.value if self.high is None else self.high)

    def moved(self, value: float) -> dict[str, float | None]:
        low = None if self.low is None else min(self.low, value)
        return {"value": value, "low": low, "high": None if self.high is None else max(self.high, value)}


def _bounded(test: Any, words: str) -> AfterValidator:
    def check(figure: Figure) -> Figure:
        if not all(map(test, figure.range)):
            raise InputError(f"It must be {words}.")
        return figure

    return AfterValidator(check)


Positive = Annotated[Figure, _bounded(lambda value: value > 0, "above zero")]
Price = Annotated[Figure, _bounded(lambda value: value >= 0, "zero or more")]


class ColumnRoles(Schema):
    ignore: Names = ()
    time: str | None = None
    series: Names = ()  # together they name what a quantity is for, such as a store and a product
    group: str | None = None
    weight: str | None = None
    known_later: Names = ()
    trusted: Names = ()  # known when deciding, however much they look like an id or the outcome


class Words(Schema):
    """How the memo speaks of this case. No figure depends on it."""

    row: str | None = None  # such as "customer"
    rows: str | None = None  # unless it only adds an s
    too_much: str | None = None  # a quantity above the outcome
    too_little: str | None = None
    actions: dict[str, str] = {}  # each as a verb that takes the rows as its object, such as "lend to"
    columns: dict[str, str] = {}  # plain names for the baseline's, and for those that describe the rows


class History(Schema):
    """What the action that was taken did to the outcome."""

    action: str | None = None  # the column; without it, only tables that `decide` wrote have a history
    actions: dict[str, Spellings] = {}
    propensity: str | None = None
    randomised: bool = False
    hides: Names = ()
    changes: bool = False
    caps: bool = False

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if bool(self.hides) + self.changes + self.caps > 1:
            raise InputError("Give one of hides, changes and caps.")
        if self.propensity and self.randomised:
            raise InputError("Give propensity or randomised, not both.")
        if self.action is None and (self.propensity or self.randomised or self.actions):
            raise InputError('Name the column of actions that were taken, as in action = "decision".')
        return self


class PricedSource(Schema):
    """Columns that cost money to get for a row."""

    columns: Names = ()
    answer: str | None = None
    confidence: str | None = None
    price: FormulaText

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for name in (self.answer, self.confidence, *self.columns) if name))

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not self.names:
            raise InputError("Say what is bought: `columns`, or an `answer` with any `confidence`.")
        return self


class Budget(Schema):
    """The most that priced sources may cost, for each run or else for each `per`."""

    amount: Amount
    per: str | None = None

    @classmethod
    def _spelled_out(cls, given: Any) -> Any:
        return given if isinstance(given, Mapping | Budget) else {"amount": given}


class Answers(Schema):
    """What an action that names an outcome earns."""

    right: FormulaText
    wrong: FormulaText


class Column(Schema):
    column: str


class BaselineRule(Schema):
    """Today's practice as a rule: one action where a test holds, and another elsewhere."""

    action: str | float
    when: FormulaText
    otherwise: str | float

    @property
    def name(self) -> str:
        return (
            f"{self.action:g} if {self.when}"
            if isinstance(self.action, float)
            else f"{self.action} if {self.when}"
        )


class Quantity(Schema):
    name: str = "quantity"
    min: float | None = None
    max: float | None = None
    step: Annotated[float, Field(gt=0)] | None = None
    lead_days: Annotated[float, Field(gt=0)] | None = None  # outcomes this old are known when ordering
    gain: FormulaText

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise InputError(f"min ({self.min:g}) is above max ({self.max:g}).")
        return self


class Capacity(Schema):
    share: Annotated[float, Field(ge=0, le=1)] | None = None
    count: Amount | None = None
    budget: Amount | None = None
    cost: FormulaText | None = None
    per: str | None = None  # a column, or a calendar period of the time column

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.share, self.count, self.budget].count(None) != 2:
            raise InputError("A limit has one of share, count and budget. For several limits, write a list.")
        if (self.budget is None) != (self.cost is None):
            raise InputError('budget and cost go together, as in { budget = 5000, cost = "0.1 * Amount" }.')
        return self


class StatedCosts(Schema):
    """What one candidate costs beyond the compute that is measured here."""

    upfront: Amount = 0.0
    yearly: Amount = 0.0
    per_row: Price = Figure(value=0)
    fit_seconds: Amount | None = None
    predict_seconds: Amount | None = None
    price_per_hour: Amount | None = None

    @model_validator(mode="after")
    def _own_price(self) -> Self:
        if (self.fit_seconds, self.predict_seconds) != (None, None) and self.price_per_hour is None:
            raise InputError("Times from another machine need that machine's own price_per_hour beside them.")
        return self


Years = Annotated[Figure, _bounded(lambda value: 0 < value <= 100, "above 0 and at most 100")]
Rate = Annotated[Figure, _bounded(lambda v: 0 <= v < 1, "at least 0 and below 1: write 0.08 for 8% a year")]


class Workload(Schema):
    rows_per_run: Positive
    runs_per_year: Positive
    years: Years = Figure(value=1)
    retrain_every_days: Positive | None = None
    discount_rate: Rate = Figure(value=0)
    price_per_hour: Price | None = None
    start: date | None = None
    max_latency_ms: Amount | None = None
    max_memory_mb: Amount | None = None
    candidates: dict[str, StatedCosts] = {}
    machines: dict[str, Amount] = {}  # a price per hour for each kind of machine in a cluster

    @property
    def figures(self) -> dict[str, Figure]:
        fees = {
            name + PER_ROW: own.per_row for name, own in self.candidates.items() if any(own.per_row.range)
        }
        return {name: value for name, value in self if isinstance(value, Figure)} | fees
