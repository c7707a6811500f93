"""The case: the economics of a decision, stated once."""

import tomllib
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, model_validator

from netgain.case.definition import Definition
from netgain.case.schema import (
    PER_ROW,
    explain,
)
from netgain.case.validation import validate_case
from netgain.errors import Check, InputError, find, suggest

MAX_FILE_BYTES = 1_000_000


class Case(Definition):
    """What each action earns under each outcome, and what the columns mean.

    The keywords are the keys of a case file:

    >>> case = Case(outcome="fraud", gain={"approve": {0: "0.02 * amount", 1: "-amount"}, "block": 0})
    >>> case.actions
    ('approve', 'block')
    """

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

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        validate_case(self)
        return self
