"""What drives the money: the gain that is lost when a model sees one feature shuffled."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from netgain.appraise.candidate import Candidate
from netgain.appraise.ledger import Ledger, evidence
from netgain.appraise.trial import Trial
from netgain.arrays import Array
from netgain.case.binding import bind
from netgain.case.rows import Rows
from netgain.case.splits import Fold
from netgain.errors import InputError
from netgain.files.tables import Reading, read_table
from netgain.jobs.deploy.deciding import needs_of
from netgain.jobs.inputs import Data, Input
from netgain.jobs.study import Study
from netgain.learn.decider import Decider, SavedScores
from netgain.learn.features import Features

if TYPE_CHECKING:
    from netgain.jobs.deploy.policy import Policy

SHUFFLED_ROWS, MOST_SHUFFLES = 20_000, 5  # a small table is shuffled several times, to steady the figure
SCHEMA = {
    "feature": pl.String,
    "importance": pl.Float64,
    "importance_low": pl.Float64,
    "importance_high": pl.Float64,
}

Part = tuple[Decider, pl.DataFrame, Rows]  # a policy, and the features and rows that it is judged on


def importance(
    policy: "Policy", data: Data, *, seed: int = 0, reading: Reading | None = None
) -> pl.DataFrame:
    """The gain on `data` that is lost without each feature, with its 95% interval, largest first.

    Give rows that the policy was not trained on, with their outcomes: on its own rows, a feature that was
    merely memorised counts too. Only the model sees the shuffled column, and the payoff keeps the true one.
    """
    source, decider = Input.of(data, policy.case, reading), policy.decider
    table = read_table(
        source.table, needs_of(source.case, decider, source.names, outcomes=True), source.reading
    ).frame
    rows = bind(table, source.case)
    trial = Trial.of(decider.read(table, rows)[0], (), seed)
    return _ranked(trial, [(decider, table, rows)], _features(decider))


def importance_over_folds(study: Study, folds: Sequence[Fold], candidate: Candidate) -> pl.DataFrame:
    """The same for a candidate of `compare`, which is trained once more on each fold of the first repeat."""
    assert candidate.recipe
    entry = next(entry for entry in study.entries if entry.name == candidate.model)
    judged, parts = np.zeros(study.rows.size, bool), list[Part]()
    for train, test in folds:
        if judged[test].any():
            break
        judged[test] = True
        past = replace(study, features=study.features[train], rows=study.rows.take(train))
        parts.append((past.train(entry, candidate.recipe), study.features[test], study.rows.take(test)))
    estimated = [decider.read(table, rows)[0] for decider, table, rows in parts]
    trial = Trial.of(study.rows, folds[: len(parts)], study.settings.seed, estimated)
    return _ranked(trial, parts, study.features.columns)


def _features(decider: Decider) -> Sequence[str]:
    if isinstance(decider.source, SavedScores):
        raise InputError(
            "This policy acts on saved scores, so it has no features. Train one with fit or compare."
        )
    seen = decider.source.features
    return (
        [*seen.numbers, *seen.dates, *(c.name for c in seen.categories)]
        if isinstance(seen, Features)
        else seen.order
    )


def _ranked(trial: Trial, parts: Sequence[Part], features: Sequence[str]) -> pl.DataFrame:
    rng = np.random.default_rng(trial.seed)
    shuffles = min(MOST_SHUFFLES, -(-SHUFFLED_ROWS // trial.size))

    def actions(*shuffled: str) -> Array:
        proposals = []
        for decider, table, rows in parts:
            seen = table.with_columns(table[name][rng.permutation(table.height)] for name in shuffled)
            proposals.append(decider.rule.propose(*decider.read(seen, rows)))
        return trial.settle(np.concatenate(proposals))

    taken = actions()
    earned, lines = trial.earned(taken), []
    for name in features:
        others = [actions(name) for _ in range(shuffles)]
        without = np.mean([trial.earned(other) - earned for other in others], axis=0) + earned
        found = evidence([Ledger(trial, taken, others[0], earned, without)])
        lines.append((name, *(float(figure[0]) for figure in (found.totals, *found.intervals()))))
    return pl.DataFrame(lines, SCHEMA, orient="row").sort("importance", descending=True, maintain_order=True)
