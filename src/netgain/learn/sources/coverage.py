"""Training tables in which a source was bought for only some rows.

Only a row with every source shows what any plan would have done. Such rows stand for the others by inverse
probability weighting. That is sound if purchases went by chance and by what the table shows (missing at random),
and if every kind of row had some chance.
"""

from functools import partial

import numpy as np
import polars as pl

from netgain.arrays import Flags, Floats
from netgain.case.rows import Rows
from netgain.case.splits import Splitter
from netgain.errors import Check, InputError
from netgain.learn.base import TrainingData
from netgain.learn.classification.trees import fit_lightgbm
from netgain.learn.features import Features
from netgain.learn.sources.prices import find_filled
from netgain.learn.sources.probabilities import cross_fit

FEWEST_ROWS = 50
LEAST_CHANCE = 0.01
MOST_UNCOVERED = 0.05  # the share of rows that may have had less of a chance
SIGNIFICANT = 4.0  # standard errors
REMEDY = (
    "Buy every source for a random share of all rows, such as 10%, or leave that source out of [sources]."
)


def check_coverage(table: pl.DataFrame, rows: Rows, free: list[str]) -> tuple[Check, ...]:
    """Refuse a table that can't show what each source is worth, and say so if only some rows can be judged."""
    filled = find_filled(table, rows)
    if (complete := np.asarray(filled.all(axis=1))).all():
        return ()
    rarest = list(rows.case.sources)[filled.sum(axis=0).argmin()]
    if complete.sum() < FEWEST_ROWS:
        raise InputError(
            f"Only {complete.sum():,} rows have every source, and {FEWEST_ROWS} are needed to compare them: "
            f"{rarest!r} is blank most often. {REMEDY}"
        )
    chances = _estimate_chances(table, rows, free, filled)
    for name, (offered, chance) in chances.items():
        floor = min(LEAST_CHANCE, chance[offered].mean() / 4)
        if (uncovered := rows.weight @ (offered & (chance < floor)) / rows.total_weight) > MOST_UNCOVERED:
            raise InputError(
                f"The source {name!r} was hardly ever bought for rows of some kinds, {uncovered:.0%} of the "
                f"table, so nothing shows what it is worth there. {REMEDY}"
            )
    factor = _invert(chances, complete, rows)
    # Every row has its outcome, so the weighted rows can be tested against the whole table.
    flags = rows.outcome[:, None] == np.arange(len(rows.case.outcome_names))
    gaps = (flags - rows.weight @ flags / rows.total_weight) * (rows.weight * (factor - 1))[:, None]
    if (np.abs(gaps.sum(axis=0)) > SIGNIFICANT * np.sqrt(np.square(gaps).sum(axis=0))).any():
        raise InputError(
            f"The rows that have {rarest!r} differ in their outcomes by more than the table's columns explain, "
            f"so they can't stand for the rest. {REMEDY}"
        )
    cause = (
        f"{complete.sum():,} of {rows.size:,} rows have every source. Gains are measured on those, weighted by "
        "their estimated chance of that, which assumes that purchases went by chance and by the table's columns."
    )
    return (
        Check("partly-bought", cause, "Buy every source for more rows, at random, to narrow the intervals."),
    )


def weigh_complete_rows(table: pl.DataFrame, rows: Rows, free: list[str]) -> Floats:
    """A factor for each row's weight: 0 if it lacks a source, and otherwise how many rows it stands for."""
    filled = find_filled(table, rows)
    if not rows.weight @ (complete := np.asarray(filled.all(axis=1))):
        raise InputError(f"A split leaves no rows that have every source. {REMEDY}")
    return _invert(_estimate_chances(table, rows, free, filled), complete, rows)


def _estimate_chances(
    table: pl.DataFrame, rows: Rows, free: list[str], filled: Flags
) -> dict[str, tuple[Flags, Floats]]:
    """For each source with gaps: the rows that have all more common sources, and their chance of having this one.

    It is learned out of fold from those sources and the free and payoff columns, unless a constant does as well.
    """
    known, offered, chances = [*free, *rows.case.payoff_columns], np.ones(rows.size, bool), {}
    known = [name for name in known if name not in rows.case.columns.known_later]
    for source in np.argsort(-filled.sum(axis=0), kind="stable"):
        name, has = list(rows.case.sources)[source], filled[:, source]
        if not has[offered].all():
            chance, features = (
                np.full(rows.size, has[offered].mean()),
                Features.fit(table.select(*dict.fromkeys(known))),
            )
            if features.levels:
                y, weight = has.astype(np.intp), offered.astype(float)
                splitter = Splitter(rows.size, y, rows.groups)
                data = TrainingData(features.transform(table), features.levels, y, 2, weight, splitter)
                learner = partial(fit_lightgbm, leaves=4, rate=0.2, rounds=40, ridge=1)
                learned = cross_fit(learner, data, splitter.folds(5, 0))[1][:, 1]
                chance = max(chance, learned, key=lambda p: weight @ np.log(np.where(has, p, 1 - p)))
            chances[name] = offered, chance
        known, offered = [*known, *rows.case.source_columns[name]], offered & has
    return chances


def _invert(chances: dict[str, tuple[Flags, Floats]], complete: Flags, rows: Rows) -> Floats:
    factor = complete / np.prod([chance.clip(LEAST_CHANCE) for _, chance in chances.values()], axis=0)
    return np.asarray(factor * rows.total_weight / (rows.weight @ factor))
