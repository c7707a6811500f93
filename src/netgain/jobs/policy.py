"""A trained policy: it decides new rows, and remembers what it promised."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from netgain.appraise.checks import Check
from netgain.appraise.comparison import Comparison
from netgain.case.case import Case
from netgain.case.rows import bind
from netgain.decide.recipes import Recipe
from netgain.files.tables import Needs, Reading, column_names, read_table
from netgain.jobs.inputs import Data, case_needs
from netgain.learn.decider import Decider, SavedScores
from netgain.learn.features import Features


@dataclass(frozen=True)
class Promise:
    """What a policy earned on rows that it wasn't fitted on. Amounts are for one row of weight 1."""

    rows: int
    baseline: str
    baseline_gain: float
    uplift: float
    uplift_low: float
    uplift_high: float
    training_seconds: float | None


def promise_of(comparison: Comparison, index: int) -> Promise:
    standing, speed = comparison.standing, comparison.candidates[index].speed
    if index == standing.choice.leader:
        uplifts = [standing.promise, standing.choice.low, standing.choice.high]
    else:
        uplifts = [part[index] for part in (comparison.evidence.totals, *comparison.evidence.intervals())]
    floor, uplift, low, high = (
        float(value) / standing.weight for value in (comparison.standing.baseline_gain, *uplifts)
    )
    seconds = speed.training_seconds if speed else None
    return Promise(
        comparison.trial.size, comparison.standing.baseline_name, floor, uplift, low, high, seconds
    )


@dataclass(frozen=True, repr=False, eq=False)
class Policy:
    case: Case
    name: str
    _recipe: Recipe
    _decider: Decider
    _assess: Callable[[], Promise]
    checks: tuple[Check, ...] = ()

    @cached_property
    def promise(self) -> Promise:
        return self._assess()

    def decide(
        self, data: Data, *, one_at_a_time: bool | None = None, reading: Reading | None = None
    ) -> pl.DataFrame:
        """The rows in order, with their `action` and `expected_gain`."""
        reading = reading or Reading()
        table = read_table(data, self._needs(column_names(data, reading)), reading).frame
        rows, scores = self._decider.read(table, bind(table, self.case, outcomes=False))
        alone = rows.size == 1 if one_at_a_time is None else one_at_a_time
        actions, expected = self._decider.decide(rows, scores, one_at_a_time=alone)
        action = pl.Series(self.case.actions).gather(actions) if self.case.gain else actions
        return table.with_columns(
            action=pl.Series(action), expected_gain=pl.Series(np.asarray(rows.weighted(expected)))
        )

    def _needs(self, names: list[str]) -> Needs:
        needs, source = case_needs(self.case, names, outcomes=False), self._decider.source
        if isinstance(source, SavedScores):
            return replace(needs, numbers=needs.numbers | {*source.columns})
        features = source.features
        labels = [c.name for c in features.categories] if isinstance(features, Features) else features.labels
        return replace(
            needs,
            labels=needs.labels | {*labels},
            lenient_numbers=frozenset(features.numbers),
            lenient_moments=frozenset(features.dates),
        )
