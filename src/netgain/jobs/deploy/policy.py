"""A trained policy: it decides new rows, remembers what it promised, and saves as one file."""

import copy
import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from netgain.appraise.promise import Promise
from netgain.case.case import Case
from netgain.check import Check
from netgain.errors import InputError
from netgain.files.sources import open_source
from netgain.files.tables import Reading, dialect_of, read_table
from netgain.files.writers import write_batches
from netgain.jobs.deploy import stored
from netgain.jobs.deploy.deciding import beside, decided, is_arrow, is_pandas, needs_of, surprises
from netgain.jobs.deploy.proof import Proof
from netgain.jobs.deploy.streaming import Totals, decided_batches
from netgain.jobs.inputs import Data
from netgain.jobs.shown import Shown
from netgain.learn.decider import Decider
from netgain.report.summary import json_ready

_UNSAID = Reading()


@dataclass(frozen=True, repr=False, eq=False)
class Policy(Shown):
    """A model with its rule and its case. `fit`, `Result.policy` and `load` make one."""

    case: Case
    name: str
    decider: Decider
    probe_rows: pl.DataFrame
    _proof: Proof | Callable[[], Proof] | None  # `fit` leaves it until it is asked for

    @cached_property
    def proof(self) -> Proof | None:
        return self._proof() if callable(self._proof) else self._proof

    @property
    def promise(self) -> Promise | None:
        """What it earned beyond the baseline on unseen rows. None once `set` has changed the economics."""
        return self.proof.promise if self.proof else None

    def decide(self, data: Data, *, one_at_a_time: bool | None = None, reading: Reading | None = None) -> Any:
        """The rows in order with all of their columns, then `action` and `expected_gain`.

        pandas and Arrow frames come back as such, and anything else as a Polars frame.

        Args:
            data: A frame, a path, a dict of one row or of columns, or a list of dicts.
            one_at_a_time: Under a capacity, decide each row by the stored prices instead of sharing the
                capacity among these rows. By default, only a lone row is decided so.
            reading: How to read a file that is ambiguous.
        """
        source = open_source(data, reading := reading or _UNSAID)
        table = read_table(source, needs_of(self.case, self.decider, source.names), reading)
        _warn(table.notes + surprises(self.case, self.decider, table.frame))
        alone = table.frame.height == 1 if one_at_a_time is None else one_at_a_time
        actions, expected = decided(self.case, self.decider, table.frame, one_at_a_time=alone)
        if not (is_pandas(data) or is_arrow(data)):
            parts = [part.frame for part in source.parts(source.names, False)]
            data = parts[0] if len(parts) == 1 else pl.concat(parts)
        return beside(data, self.case, actions, expected)

    def decide_batches(
        self, data: Data, *, one_at_a_time: bool | None = None, reading: Reading | None = None
    ) -> Iterator[pl.DataFrame]:
        """`decide` for a table larger than memory, as Polars frames. A capacity binds on the whole table."""
        for batch, notes in decided_batches(self.case, self.decider, data, reading or _UNSAID, one_at_a_time):
            _warn(notes)
            yield batch

    def decide_file(
        self,
        data: Data,
        out: str | os.PathLike[str],
        *,
        one_at_a_time: bool | None = None,
        reading: Reading | None = None,
    ) -> dict[str, Any]:
        """Write `decide_batches` to `out`, whole or not at all. Returns the totals, and any checks."""
        totals = Totals(self.case)
        source = open_source(data, reading := reading or _UNSAID)
        batches = decided_batches(self.case, self.decider, source, reading, one_at_a_time)
        dialect = dialect_of(source, reading)
        write_batches((totals.counted(*each) for each in batches), out, [data], dialect)
        return totals.to_dict()

    def set(self, **values: float) -> "Policy":
        """A copy that decides under other assumptions, without retraining. The promise doesn't carry over."""
        case = self.case.set(**values)
        if all(
            figure.value == self.case.assumptions[name].value for name, figure in case.assumptions.items()
        ):
            return replace(self, case=case, _proof=self.__dict__.get("proof", self._proof))
        return replace(self, case=case, decider=self.decider.under_other_assumptions(), _proof=None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the policy as one file, which holds neither code nor training rows."""
        stored.check_model(self.decider)
        stored.check_policy_name(path)
        stored.write(path, self.case, self.name, self.decider, self.probe_rows, self.proof)

    def to_dict(self) -> dict[str, Any]:
        """The summary of its trial on unseen rows, led by the promise."""
        if self.proof is None:
            raise InputError(
                "This policy has no promise, as its assumptions were changed. Fit it again with them."
            )
        summary, promise = copy.deepcopy(self.proof.summary), self.proof.promise
        verdict = summary["verdict"]
        is_mere_doubt = verdict["reason"] in ("shown", "unproven", "no-better")  # which the promise has said
        verdict["text"] = promise.text if is_mere_doubt else f"{promise.text} {verdict['text']}"
        return summary | {"policy": self.name, "promise": json_ready(asdict(promise))}

    def __repr__(self) -> str:
        return super().__repr__() if self.proof else f"The policy {self.name}, under changed assumptions."

    def _repr_html_(self) -> Any:
        return super()._repr_html_() if self.proof else None


def load(path: str | os.PathLike[str]) -> Policy:
    """A saved policy. No code in the file is run, and the policy must still decide its probe rows as it did."""
    return Policy(*stored.read(path))


def _warn(notes: tuple[Check, ...]) -> None:
    for note in notes:
        warnings.warn(note.message, stacklevel=3)
