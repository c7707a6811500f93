"""The policy file: what it holds, and the checks that it passes before it is trusted."""

import json
import os
from dataclasses import dataclass, fields, is_dataclass, replace

import polars as pl

from netgain._version import __version__
from netgain.case.case import Case
from netgain.deploy.column_summary import summarise_columns
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.errors import InputError
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.promise import Promise
from netgain.files.writers import TABLE_SUFFIXES
from netgain.learn.score_sources import Predictor
from netgain.learn.sklearn_adapter import SklearnModel
from netgain.monitoring.reference import Reference
from netgain.policy_file import self_check
from netgain.policy_file.archive import damaged, read_archive, write_archive
from netgain.policy_file.serialization import pack, unpack
from netgain.summary.schema import ComparisonSummary, PayoffSummary

FORMAT = 2  # each earlier format is this one without some parts and fields
CONTENTS = "policy.json"
OWN_MODEL = (
    "A policy with your own estimator can't be saved, since loading it would run code from the file. "
    "Write its scores to a column and save the rule with `netgain evaluate DATA CASE --score COLUMN --save "
    "POLICY`, which makes a policy that takes scores; or use a built-in model."
)
Place = str | os.PathLike[str]


@dataclass(frozen=True)
class Validation:
    """A policy's cross-validated results, as saved in its file. They hold nothing about any one row."""

    promise: Promise
    reference: Reference
    summary: PayoffSummary

    @classmethod
    def from_comparison(cls, comparison: Comparison, index: int, summary: ComparisonSummary) -> "Validation":
        assert summary["kind"] == "payoff"
        checks = [check for check in summary["checks"] if check["code"] != "segment-loses"]
        return cls(
            Promise.from_selection(comparison.selection, index),
            Reference.from_comparison(comparison, index),
            {**summary, "segments": None, "checks": checks},  # a segment may be one person
        )


def check_model(fitted: FittedPolicy) -> None:
    def holds_estimator(part: object) -> bool:
        if isinstance(part, SklearnModel):
            return True
        parts = [getattr(part, field.name) for field in fields(part)] if is_dataclass(part) else part
        return isinstance(parts, list | tuple) and any(map(holds_estimator, parts))

    if isinstance(fitted.source, Predictor) and holds_estimator(fitted.source.model):
        raise InputError(OWN_MODEL)


def check_policy_name(path: Place) -> None:
    if (name := str(path)).lower().endswith((*TABLE_SUFFIXES, ".toml", ".html", ".md", ".py")):
        raise InputError(
            f"Won't save a policy as {name}, which names another kind of file. End it in .policy."
        )


def write_policy(
    path: Place,
    case: Case,
    name: str,
    fitted: FittedPolicy,
    probe_rows: pl.DataFrame,
    validation: Validation | None,
) -> None:
    members: dict[str, bytes] = {}
    contents = {
        "format": FORMAT,
        "netgain": __version__,
        "name": name,
        "case": case.to_dict(),
        "decider": pack(fitted, members),
        "proof": None,
        "probes": self_check.record_decisions(case, fitted, probe_rows),
    }
    if validation:
        promise, reference = pack(validation.promise, members), pack(validation.reference, members)
        contents["proof"] = {"promise": promise, "yardstick": reference, "summary": validation.summary}
    write_archive(path, {CONTENTS: json.dumps(contents, indent=1, allow_nan=False).encode()} | members)


def read_policy(path: Place) -> tuple[Case, str, FittedPolicy, pl.DataFrame, Validation | None]:
    members = read_archive(path)
    try:
        contents = json.loads(members[CONTENTS])
        if contents["format"] not in range(1, FORMAT + 1):
            raise InputError(
                f"{path} has policy format {contents['format']}, from netgain {contents['netgain']}, and this "
                f"netgain reads formats up to {FORMAT}. Upgrade netgain."
            )
        case, fitted = Case(**contents["case"]), unpack(contents["decider"], members)
        if validation := contents["proof"]:
            promise, reference = (unpack(validation[key], members) for key in ("promise", "yardstick"))
            validation = Validation(promise, reference, validation["summary"])
        if changed := self_check.count_changed(case, fitted, contents["probes"]):
            raise InputError(
                f"{path} no longer decides as it did: {changed} of its probe rows come out differently. "
                f"Use netgain {contents['netgain']} and the libraries that it was saved with, or fit it again."
            )
        probes = self_check.read_probe_rows(contents["probes"])
        if not fitted.columns and probes.height:  # older files: probes are typical, but show no extremes
            fitted = replace(fitted, columns=summarise_columns(probes, probes.columns))
        return case, str(contents["name"]), fitted, probes, validation
    except InputError:
        raise
    except Exception as error:  # whatever the parts are, they fail here and not in the middle of a job
        sign = f"its parts don't fit together ({type(error).__name__}: {error})"
        raise damaged(path, sign[:200]) from error
