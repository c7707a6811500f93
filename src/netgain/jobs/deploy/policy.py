"""A trained policy: it decides new rows, remembers what it promised, and saves as one file."""

import copy
import json
import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

import netgain
from netgain.appraise.comparison import Comparison
from netgain.appraise.promise import Promise
from netgain.appraise.yardstick import Yardstick
from netgain.case.case import Case
from netgain.check import Check
from netgain.errors import InputError
from netgain.files.archive import damaged, read_archive, write_archive
from netgain.files.sources import open_source
from netgain.files.tables import Reading, dialect_of, read_table
from netgain.files.writers import TABLE_SUFFIXES, write_batches
from netgain.jobs.deploy import probes
from netgain.jobs.deploy.deciding import beside, decided, is_arrow, is_pandas, needs_of, surprises
from netgain.jobs.deploy.streaming import Totals, decided_batches
from netgain.jobs.inputs import Data
from netgain.jobs.shown import Shown
from netgain.learn.decider import Decider, SavedScores
from netgain.learn.foreign import Foreign
from netgain.report.summary import json_ready

FORMAT = 1
CONTENTS = "policy.json"
OWN_MODEL = (
    "A policy with your own estimator can't be saved, since loading it would run code from the file. "
    "Write its scores to a column and save the rule with `netgain evaluate DATA CASE --score COLUMN --save "
    "POLICY`, which makes a policy that takes scores; or use a built-in model."
)
_UNSAID = Reading()


@dataclass(frozen=True)
class Proof:
    """How a policy fared on rows that it wasn't fitted on. It holds nothing about any one row."""

    promise: Promise
    yardstick: Yardstick
    summary: dict[str, Any]

    @classmethod
    def of(cls, comparison: Comparison, index: int, summary: dict[str, Any]) -> "Proof":
        promise, yardstick = Promise.of(comparison.standing, index), Yardstick.of(comparison, index)
        return cls.without_segments(promise, yardstick, summary)

    @classmethod
    def without_segments(cls, promise: Promise, yardstick: Yardstick, summary: dict[str, Any]) -> "Proof":
        checks = [check for check in summary["checks"] if check["code"] != "segment-loses"]
        general = summary | {"segments": None, "checks": checks}  # a segment may be one person
        return cls(promise, yardstick, general)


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
        batches = decided_batches(self.case, self.decider, data, reading or _UNSAID, one_at_a_time)
        dialect = dialect_of(open_source(data, reading or _UNSAID), reading or _UNSAID)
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
        from netgain.files.packing import pack

        source = self.decider.source
        if not isinstance(source, SavedScores) and isinstance(source.model, Foreign):
            raise InputError(OWN_MODEL)
        check_policy_name(path)
        members: dict[str, bytes] = {}
        proof = self.proof
        contents = {
            "format": FORMAT,
            "netgain": netgain.__version__,
            "name": self.name,
            "case": self.case.to_dict(),
            "decider": pack(self.decider, members),
            "proof": proof
            and {
                "promise": pack(proof.promise, members),
                "yardstick": pack(proof.yardstick, members),
                "summary": proof.summary,
            },
            "probes": probes.recorded(self.case, self.decider, self.probe_rows),
        }
        write_archive(path, {CONTENTS: json.dumps(contents, indent=1, allow_nan=False).encode()} | members)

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


def check_policy_name(path: str | os.PathLike[str]) -> None:
    if (name := str(path)).lower().endswith((*TABLE_SUFFIXES, ".toml", ".html", ".md", ".py")):
        raise InputError(
            f"Won't save a policy as {name}, which names another kind of file. End it in .policy."
        )


def load(path: str | os.PathLike[str]) -> Policy:
    """A saved policy. No code in the file is run, and the policy must still decide its probe rows as it did."""
    from netgain.files.packing import unpack

    members = read_archive(path)
    try:
        contents = json.loads(members[CONTENTS])
        if contents["format"] != FORMAT:
            raise InputError(
                f"{path} has policy format {contents['format']}, from netgain {contents['netgain']}, and this "
                f"netgain reads format {FORMAT}. Upgrade netgain."
            )
        case, decider, proof = (
            Case(**contents["case"]),
            unpack(contents["decider"], members),
            contents["proof"],
        )
        if proof:
            proof = Proof(
                unpack(proof["promise"], members), unpack(proof["yardstick"], members), proof["summary"]
            )
        if changed := probes.changed(case, decider, contents["probes"]):
            raise InputError(
                f"{path} no longer decides as it did: {changed} of its probe rows come out differently. "
                f"Use netgain {contents['netgain']} and the libraries that it was saved with, or fit it again."
            )
        return Policy(case, str(contents["name"]), decider, probes.rows_of(contents["probes"]), proof)
    except InputError:
        raise
    except Exception as error:  # whatever the parts are, they fail here and not in the middle of a job
        raise damaged(
            path, f"its parts don't fit together ({type(error).__name__}: {error})"[:200]
        ) from error


def _warn(notes: tuple[Check, ...]) -> None:
    for note in notes:
        warnings.warn(note.message, stacklevel=3)
