"""Permutation importance: the gain that is lost when a model sees one feature shuffled."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from netgain.api.experiment import Experiment
from netgain.api.inputs import Data, Input
from netgain.api.policy import Policy
from netgain.arrays import Array
from netgain.case.rows import Rows
from netgain.case.splits import Fold
from netgain.deploy.deciding import columns_to_decide
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.errors import InputError
from netgain.evaluation.evaluation_set import Candidate
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.history import prepare_history
from netgain.evaluation.ledger import Ledger, estimate_uplift
from netgain.files.options import strip_verbatim
from netgain.files.readers import Reading, read_table
from netgain.inputs.binding import bind
from netgain.inputs.population import weigh_to_population
from netgain.learn.lost_sales import estimate_demand, select_known_columns
from netgain.learn.passthrough import drop_verbatim
from netgain.learn.score_sources import SavedScores
from netgain.summary.schema import Importance

SHUFFLED_ROWS, MOST_SHUFFLES = 20_000, 5  # a small table is shuffled several times, to steady the figure

Part = tuple[FittedPolicy, pl.DataFrame, Rows]  # a policy, and the features and rows that it is judged on


def importance(policy: Policy, data: Data, *, seed: int = 0, reading: Reading | None = None) -> pl.DataFrame:
    """The gain on `data` that is lost without each feature, with its 95% interval, largest first.

    Give rows that the policy was not trained on, with their outcomes: on its own rows, a feature that was
    merely memorised counts too. Only the model sees the shuffled column, and the payoff keeps the true one.

    >>> data, case, _ = netgain.example("perishables")
    >>> days = pl.read_parquet(data)
    >>> netgain.importance(netgain.fit(days[:600], case, "linear"), days[600:]).columns
    ['feature', 'importance', 'importance_low', 'importance_high']
    """
    source, fitted = Input.open(data, policy.case, reading), policy.fitted
    if isinstance(fitted.source, SavedScores):
        raise InputError(
            "This policy acts on saved scores, so it has no features. Train one with fit or compare."
        )
    needs = columns_to_decide(source.case, fitted, source.names, outcomes=True)
    table = read_table(source.table, needs, source.reading).frame
    known = pl.DataFrame([table[name] for name in fitted.source.feature_names] or None, height=table.height)
    rows = prepare_history(known, weigh_to_population(bind(table, source.case)), seed, {})[0]
    fitted = fitted.with_recent(table, source.case)
    if source.case.is_capped:
        rows = estimate_demand(select_known_columns(table, source.case), rows, seed)
    held_out = HeldOutRows.from_rows(fitted.predict(table, rows)[0], seed)
    found = _permute(held_out, [(fitted, table, rows)], fitted.source.feature_names)
    return pl.DataFrame(found, dict.fromkeys(Importance.__annotations__, pl.Float64) | {"feature": pl.String})


def permute_over_folds(
    experiment: Experiment, folds: Sequence[Fold], candidate: Candidate
) -> list[Importance]:
    """The same for a candidate of `compare`, which is trained once more on each fold of the first repeat."""
    assert candidate.rule_spec
    features = experiment.features
    rows = estimate_demand(drop_verbatim(features), experiment.rows, experiment.options.seed)
    judged, parts = np.zeros(rows.size, bool), list[Part]()
    for train, test in folds:
        if judged[test].any():
            break
        judged[test] = True
        past = replace(experiment, features=features[train], rows=rows.take(train))
        parts.append((past.refit(candidate.model, candidate.rule_spec)[0], features[test], rows.take(test)))
    tests = [fitted.predict(table, test)[0] for fitted, table, test in parts]
    held_out = HeldOutRows.from_folds(rows, folds[: len(parts)], experiment.options.seed, tests)
    return _permute(held_out, parts, experiment.feature_names)


def _permute(held_out: HeldOutRows, parts: Sequence[Part], features: Sequence[str]) -> list[Importance]:
    rng = np.random.default_rng(held_out.seed)
    shuffles = min(MOST_SHUFFLES, -(-SHUFFLED_ROWS // held_out.size))

    def decide(*shuffled: str) -> Array:
        utilities = []
        for fitted, table, rows in parts:
            orders = {name: rng.permutation(table.height) for name in shuffled}
            copies = ((column, strip_verbatim(column.name)) for column in table)
            seen = table.with_columns(column[orders[name]] for column, name in copies if name in orders)
            utilities.append(fitted.rule.decision_function(*fitted.predict(seen, rows)))
        return held_out.choose_actions(np.concatenate(utilities))

    gain, found = held_out.gain(actions := decide()), []
    for name in features:
        others = [decide(name) for _ in range(shuffles)]
        without = np.mean([held_out.gain(other) - gain for other in others], axis=0) + gain
        estimates = estimate_uplift([Ledger(held_out, actions, others[0], gain, without)])
        total, low, high = (float(figure[0]) for figure in (estimates.totals, *estimates.intervals()))
        found.append(Importance(feature=name, importance=total, importance_low=low, importance_high=high))
    return sorted(found, key=lambda each: -each["importance"])
