"""What drives the money: the gain that is lost when a model sees one feature shuffled."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from netgain.api.experiment import Experiment
from netgain.api.inputs import Data, Input
from netgain.arrays import Array
from netgain.case.binding import bind
from netgain.case.rows import Rows
from netgain.case.splits import Fold
from netgain.deploy.deciding import columns_to_decide
from netgain.deploy.fitted_policy import FittedPolicy, SavedScores
from netgain.errors import InputError
from netgain.evaluation.candidate import Candidate
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.ledger import Ledger, estimate_uplift
from netgain.files.readers import Reading, read_table
from netgain.learn.features import Features

if TYPE_CHECKING:
    from netgain.api.policy import Policy

SHUFFLED_ROWS, MOST_SHUFFLES = 20_000, 5  # a small table is shuffled several times, to steady the figure
SCHEMA = {
    "feature": pl.String,
    "importance": pl.Float64,
    "importance_low": pl.Float64,
    "importance_high": pl.Float64,
}

Part = tuple[FittedPolicy, pl.DataFrame, Rows]  # a policy, and the features and rows that it is judged on


def importance(
    policy: "Policy", data: Data, *, seed: int = 0, reading: Reading | None = None
) -> pl.DataFrame:
    """The gain on `data` that is lost without each feature, with its 95% interval, largest first.

    Give rows that the policy was not trained on, with their outcomes: on its own rows, a feature that was
    merely memorised counts too. Only the model sees the shuffled column, and the payoff keeps the true one.
    """
    source, fitted = Input.open(data, policy.case, reading), policy.fitted
    table = read_table(
        source.table, columns_to_decide(source.case, fitted, source.names, outcomes=True), source.reading
    ).frame
    rows = bind(table, source.case)
    held_out = HeldOutRows.from_folds(fitted.read(table, rows)[0], (), seed)
    return _ranked(held_out, [(fitted, table, rows)], _features(fitted))


def importance_over_folds(study: Experiment, folds: Sequence[Fold], candidate: Candidate) -> pl.DataFrame:
    """The same for a candidate of `compare`, which is trained once more on each fold of the first repeat."""
    assert candidate.rule_spec
    spec = next(spec for spec in study.specs if spec.name == candidate.model)
    judged, parts = np.zeros(study.rows.size, bool), list[Part]()
    for train, test in folds:
        if judged[test].any():
            break
        judged[test] = True
        past = replace(study, features=study.features[train], rows=study.rows.take(train))
        parts.append((past.train(spec, candidate.rule_spec), study.features[test], study.rows.take(test)))
    estimated = [fitted.read(table, rows)[0] for fitted, table, rows in parts]
    held_out = HeldOutRows.from_folds(study.rows, folds[: len(parts)], study.options.seed, estimated)
    return _ranked(held_out, parts, study.features.columns)


def _features(fitted: FittedPolicy) -> Sequence[str]:
    if isinstance(fitted.source, SavedScores):
        raise InputError(
            "This policy acts on saved scores, so it has no features. Train one with fit or compare."
        )
    seen = fitted.source.features
    return (
        [*seen.numbers, *seen.dates, *(c.name for c in seen.categories)]
        if isinstance(seen, Features)
        else seen.order
    )


def _ranked(held_out: HeldOutRows, parts: Sequence[Part], features: Sequence[str]) -> pl.DataFrame:
    rng = np.random.default_rng(held_out.seed)
    shuffles = min(MOST_SHUFFLES, -(-SHUFFLED_ROWS // held_out.size))

    def actions(*shuffled: str) -> Array:
        proposals = []
        for fitted, table, rows in parts:
            seen = table.with_columns(table[name][rng.permutation(table.height)] for name in shuffled)
            proposals.append(fitted.rule.decision_function(*fitted.read(seen, rows)))
        return held_out.choose_actions(np.concatenate(proposals))

    taken = actions()
    earned, lines = held_out.earned(taken), []
    for name in features:
        others = [actions(name) for _ in range(shuffles)]
        without = np.mean([held_out.earned(other) - earned for other in others], axis=0) + earned
        found = estimate_uplift([Ledger(held_out, taken, others[0], earned, without)])
        lines.append((name, *(float(figure[0]) for figure in (found.totals, *found.intervals()))))
    return pl.DataFrame(lines, SCHEMA, orient="row").sort("importance", descending=True, maintain_order=True)
