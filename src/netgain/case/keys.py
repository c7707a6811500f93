"""The keys of a case file, and the short forms in which they may be written."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError, field_validator

from netgain.case.formula import parse
from netgain.case.labels import label
from netgain.case.schema import (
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
    listed,
)
from netgain.errors import InputError

ANY = "*"  # stands for every outcome that an action's other cells don't name

Share = Annotated[float, Field(gt=0, lt=1)]


def _with_text_keys(given: Any) -> Any:
    return {str(key): value for key, value in given.items()} if isinstance(given, Mapping) else given


Rates = Annotated[dict[str, FormulaText], BeforeValidator(_with_text_keys)]


class CaseKeys(Schema):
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
