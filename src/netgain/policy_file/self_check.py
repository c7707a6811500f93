"""Probe rows: synthetic rows, with the decisions that they got when a policy was saved. Loading decides them again."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats
from netgain.case.case import Case
from netgain.decide.capacity import stated_limits
from netgain.deploy.deciding import columns_to_decide, decide_table
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.errors import InputError, find
from netgain.files.readers import Needs
from netgain.learn.categories import Category
from netgain.learn.score_sources import SavedScores
from netgain.learn.text import Vocabulary, is_free_text, split_words

PROBES = 64
SAMPLED_ROWS = 20_000  # enough to show each column's range
TOLERANCE = 1e-5  # machines may round a float32 sum differently


def make_probe_rows(case: Case, fitted: FittedPolicy, table: pl.DataFrame) -> pl.DataFrame:
    """Each column is drawn apart from the others, within its usual range, so no row is one of the table's."""
    periods = [name for name in table.columns if find(name, case.capacity_periods)]
    today = [case.baseline_column] if fitted.kept_actions and case.baseline_column else []
    needs = columns_to_decide(
        case, fitted, [*periods, *today, *case.paid_columns, *case.price_columns]
    )  # no weight
    rng = np.random.default_rng(0)
    table = table.gather_every(1 + table.height // SAMPLED_ROWS)
    names = sorted(needs.columns)
    found = {name: table[column] for name in names if (column := find(name, table.columns))}
    drawn = [_draw_column(column.alias(name), needs, rng) for name, column in found.items()]
    probes = pl.DataFrame(drawn or None, height=PROBES)
    source = fitted.source
    probes = probes.with_columns(pl.Series(name, rng.choice(case.actions, PROBES)) for name in today)
    if isinstance(source, SavedScores) and fitted.takes_probabilities and len(source.columns) > 1:
        chances = rng.dirichlet(np.ones(len(source.columns)), PROBES)
        probes = probes.with_columns(map(pl.Series, source.columns, chances.T))
    return probes


def record_decisions(case: Case, fitted: FittedPolicy, probes: pl.DataFrame) -> dict[str, Any]:
    """As JSON. A probe row for which the payoff has no value, such as a share of nothing, is left out."""
    probes = probes[[row for row in range(probes.height) if _is_usable(case, fitted, probes[row])]]
    actions, expected = _decide(case, fitted, probes)
    dates = [name for name, kind in probes.schema.items() if kind.is_temporal()]
    columns = probes.with_columns(pl.col(pl.Datetime).dt.to_string("iso:strict")).to_dict(as_series=False)
    decisions = {"actions": actions.tolist(), "expected_gain": expected.tolist()}
    return {"columns": columns, "dates": dates, **decisions}


def read_probe_rows(record: dict[str, Any]) -> pl.DataFrame:
    columns = [
        pl.Series(name, [cell and datetime.fromisoformat(cell) for cell in cells], pl.Datetime("us"))
        if name in record["dates"]
        else pl.Series(name, cells)
        for name, cells in record["columns"].items()
    ]
    return pl.DataFrame(columns or None, height=len(record["actions"]))


def count_changed(case: Case, fitted: FittedPolicy, record: dict[str, Any]) -> int:
    """How many of the recorded rows are now decided or valued differently."""
    decided = _decide(case, fitted, read_probe_rows(record))
    pairs = zip(decided, (record["actions"], record["expected_gain"]), strict=True)
    alike = [np.isclose(now, then, TOLERANCE, TOLERANCE * np.abs(then).mean()) for now, then in pairs if then]
    return int((~np.all(alike, axis=0)).sum())


def _decide(case: Case, fitted: FittedPolicy, probes: pl.DataFrame) -> tuple[Array, Floats]:
    prices = fitted.prices or (0.0,) * len(stated_limits(case))  # `set` discards the prices
    return decide_table(case, replace(fitted, prices=prices), probes, one_at_a_time=True)[:2]


def _is_usable(case: Case, fitted: FittedPolicy, probe: pl.DataFrame) -> bool:
    try:
        with np.errstate(all="ignore"):
            return bool(np.isfinite(_decide(case, fitted, probe)).all())
    except InputError:
        return False


def _draw_column(column: pl.Series, needs: Needs, rng: np.random.Generator) -> pl.Series:
    name, is_date = column.name, column.dtype.is_temporal()
    is_number = column.dtype.is_numeric() or column.dtype == pl.Boolean
    if is_free_text(column):
        words = [*Vocabulary.fit(split_words(column)).words, "unseen"]
        drawn = pl.Series(name, [" ".join(cell) for cell in rng.choice(words, (PROBES, 8))])
    elif not (is_date or is_number):
        drawn = pl.Series(name, rng.choice([*Category.fit(column).levels, "unseen"], PROBES))
    else:
        numbers = column.cast(pl.Datetime("us")).dt.epoch("d") if is_date else column
        values = numbers.cast(pl.Float64).to_numpy()
        values = values[np.isfinite(values)]
        # Along the line between rounded deciles: near to the real values, without being them.
        deciles = np.quantile(values if len(values) else [0], np.linspace(0.02, 0.98, 11))
        marks = [float(f"{mark:.5g}") for mark in deciles]
        drawn = pl.Series(name, np.interp(rng.uniform(0, 10, PROBES), np.arange(11), marks))
        if is_date:
            drawn = drawn.cast(pl.Int32).cast(pl.Date).cast(pl.Datetime("us"))
    is_strict = name in needs.numbers | needs.timestamps | needs.labels
    may_be_blank = name in needs.lenient_numbers | needs.lenient_timestamps and not is_strict
    return drawn.scatter(int(rng.integers(PROBES)), None) if may_be_blank else drawn
