"""The policy file: what it holds, and the checks that it passes before it is trusted."""

import json
import os

import polars as pl

import netgain
from netgain.case.case import Case
from netgain.errors import InputError
from netgain.files.archive import damaged, read_archive, write_archive
from netgain.files.packing import pack, unpack
from netgain.files.writers import TABLE_SUFFIXES
from netgain.jobs.deploy import probes
from netgain.jobs.deploy.proof import Proof
from netgain.learn.decider import Decider, SavedScores
from netgain.learn.foreign import Foreign

FORMAT = 1
CONTENTS = "policy.json"
OWN_MODEL = (
    "A policy with your own estimator can't be saved, since loading it would run code from the file. "
    "Write its scores to a column and save the rule with `netgain evaluate DATA CASE --score COLUMN --save "
    "POLICY`, which makes a policy that takes scores; or use a built-in model."
)
Place = str | os.PathLike[str]


def check_model(decider: Decider) -> None:
    if not isinstance(decider.source, SavedScores) and isinstance(decider.source.model, Foreign):
        raise InputError(OWN_MODEL)


def check_policy_name(path: Place) -> None:
    if (name := str(path)).lower().endswith((*TABLE_SUFFIXES, ".toml", ".html", ".md", ".py")):
        raise InputError(
            f"Won't save a policy as {name}, which names another kind of file. End it in .policy."
        )


def write(
    path: Place, case: Case, name: str, decider: Decider, probe_rows: pl.DataFrame, proof: Proof | None
) -> None:
    members: dict[str, bytes] = {}
    contents = {
        "format": FORMAT,
        "netgain": netgain.__version__,
        "name": name,
        "case": case.to_dict(),
        "decider": pack(decider, members),
        "proof": None,
        "probes": probes.recorded(case, decider, probe_rows),
    }
    if proof:
        promise, yardstick = pack(proof.promise, members), pack(proof.yardstick, members)
        contents["proof"] = {"promise": promise, "yardstick": yardstick, "summary": proof.summary}
    write_archive(path, {CONTENTS: json.dumps(contents, indent=1, allow_nan=False).encode()} | members)


def read(path: Place) -> tuple[Case, str, Decider, pl.DataFrame, Proof | None]:
    members = read_archive(path)
    try:
        contents = json.loads(members[CONTENTS])
        if contents["format"] != FORMAT:
            raise InputError(
                f"{path} has policy format {contents['format']}, from netgain {contents['netgain']}, and this "
                f"netgain reads format {FORMAT}. Upgrade netgain."
            )
        case, decider = Case(**contents["case"]), unpack(contents["decider"], members)
        if proof := contents["proof"]:
            proof = Proof(
                unpack(proof["promise"], members), unpack(proof["yardstick"], members), proof["summary"]
            )
        if changed := probes.changed(case, decider, contents["probes"]):
            raise InputError(
                f"{path} no longer decides as it did: {changed} of its probe rows come out differently. "
                f"Use netgain {contents['netgain']} and the libraries that it was saved with, or fit it again."
            )
        return case, str(contents["name"]), decider, probes.rows_of(contents["probes"]), proof
    except InputError:
        raise
    except Exception as error:  # whatever the parts are, they fail here and not in the middle of a job
        raise damaged(
            path, f"its parts don't fit together ({type(error).__name__}: {error})"[:200]
        ) from error
