"""Cost-effectiveness and break-even for any table of options, with no model in sight."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import permutations
from typing import Any

import numpy as np
import polars as pl

from netgain.api.display import Displayable
from netgain.economics.break_even import Cadence, find_break_even
from netgain.economics.frontier import Option, analyse_options
from netgain.errors import Check, InputError, in_rows, listing, plain
from netgain.files.readers import Needs, Reading, read_table
from netgain.formatting import figure
from netgain.summary import schema
from netgain.summary.phrases import humanise
from netgain.summary.wording import word_costs

MOST_OPTIONS = 200  # every ordered pair gets a break-even
LARGEST = 1e50  # with its inverse, the range within which no ratio of figures overflows


@dataclass(frozen=True, repr=False)
class CostStudy(Displayable):
    """What `costs` returns."""

    options: tuple[Option, ...]
    runs: float
    lower_is_better: bool
    cadence: Cadence
    notes: tuple[Check, ...] = ()  # on how the table was read
    measure: str = "effect"
    unit: str = ""

    def table(self) -> pl.DataFrame:
        """One row for each option."""
        records = analyse_options(self.options, self.runs, self.lower_is_better)
        text = dict.fromkeys(["name", "dominance", "incremental_to"], pl.String)
        types: dict[str, Any] = text | {"dominated": pl.Boolean, "dominated_by": pl.List(pl.String)}
        return pl.DataFrame(records, schema={key: types.get(key, pl.Float64) for key in records[0]})

    def to_dict(self) -> schema.CostsSummary:
        options = analyse_options(self.options, self.runs, self.lower_is_better)
        cadence, pairs = self.cadence, permutations(self.options, 2)
        break_even = [find_break_even(*pair, cadence, self.lower_is_better) for pair in pairs]
        return {
            "kind": "costs",
            "runs": self.runs,
            "measure": self.measure,
            "unit": self.unit,
            "lower_is_better": self.lower_is_better,
            "cadence": {
                "runs_per_year": cadence.runs_per_year,
                "lifetime_days": cadence.lifetime_days,
                "discount_rate": cadence.discount_rate,
                "start": cadence.start.isoformat() if cadence.start else None,
            },
            "options": options,
            "break_even": break_even,
            "verdict": word_costs(options, break_even, humanise(self.measure), self.unit),
            "checks": [note.to_dict() for note in (*self.notes, *self._run_checks(options))],
        }

    def _run_checks(self, options: list[schema.Option]) -> Iterator[Check]:
        if self.lower_is_better:
            cause = "Lower is better, so cost per unit of effect has no meaning. Use the incremental ratios."
            yield Check("no-ratio", cause)
        elif unrated := [option["name"] for option in options if option["ratio"] is None]:
            cause = f"No cost per unit of effect for {listing(unrated)}: the effect is not above 0."
            yield Check("no-ratio", cause)
        days, lifetime = self.cadence.days(self.runs), self.cadence.lifetime_days
        if days and lifetime and days > lifetime:
            yield Check(
                "runs-outlast-lifetime",
                f"{figure(self.runs)} runs take longer than the lifetime of {figure(lifetime)} days, "
                "but each upfront cost is counted once. Give the runs of one lifetime.",
            )


def costs(
    table: Any,
    *,
    name: str,
    effect: str,
    upfront: str,
    per_run: str | None = None,
    runs: float = 1,
    unit: str = "",
    lower_is_better: bool = False,
    runs_per_year: float | None = None,
    lifetime_days: float | None = None,
    discount_rate: float = 0.0,
    start: date | str | None = None,
    reading: Reading | None = None,
) -> CostStudy:
    """Compare the options in `table`, a path or a frame with one row for each.

    `name`, `effect`, `upfront` and `per_run` name its columns. An option's cost is its upfront cost plus
    `runs` runs, undiscounted, and `unit` names what it is counted in. The cadence, `runs_per_year` to `start`,
    discounts and dates each break-even.

    >>> import netgain
    >>> options = {"name": ["rent", "buy"], "served": [50, 50], "once": [0, 100], "each": [10, 2]}
    >>> study = netgain.costs(options, name="name", effect="served", upfront="once", per_run="each", runs=20)
    >>> study.table().select("name", "cost", "dominated").rows()
    [('rent', 200.0, True), ('buy', 140.0, False)]
    """
    if not 0 <= runs <= LARGEST:
        raise InputError(f"runs is {runs}. Give the number of runs to cost: zero or more.")
    first_day = _parse_start(start) or (date.today() if runs_per_year else None)
    cadence = Cadence(runs_per_year, lifetime_days, discount_rate, first_day)
    cost_columns = [upfront] if per_run is None else [upfront, per_run]
    needs = Needs(numbers=frozenset([effect, *cost_columns]), labels=frozenset([name]), others=False)
    read = read_table(table, needs, reading or Reading())
    if not 0 < (height := read.frame.height) <= MOST_OPTIONS:
        raise InputError(f"The table has {height:,} rows. Give 1 to {MOST_OPTIONS} options, one a row.")
    effects = _read_figures(read.frame[effect], signed=True)
    amounts = [_read_figures(read.frame[column]) for column in cost_columns]
    options = tuple(map(Option, _read_names(read.frame[name]), effects, *amounts))
    return CostStudy(options, np.asarray(runs).item(), lower_is_better, cadence, read.notes, effect, unit)


def _parse_start(start: date | str | None) -> date | None:
    try:
        return None if start is None else date.fromisoformat(str(start).split(" ")[0])
    except ValueError:
        raise InputError(f"start is {start!r}. Write it as year-month-day, such as 2030-01-31.") from None


def _read_names(column: pl.Series) -> list[str]:
    names = column.cast(pl.String).fill_null("").to_list()
    if blank := [row for row, name in enumerate(names) if not name.strip()]:
        raise InputError(f"Column {column.name!r} is blank in {in_rows(blank)}. Give every option a name.")
    times = Counter(map(plain, names))
    if twins := dict.fromkeys(name for name in names if times[plain(name)] > 1):
        raise InputError(f"Column {column.name!r} repeats {listing(twins)}. Give each option its own name.")
    return names


def _read_figures(column: pl.Series, *, signed: bool = False) -> list[float]:
    values = column.cast(pl.Float64).to_numpy()
    size = np.abs(values)
    for bad, fault, remedy in (
        (~np.isfinite(values), "blank or infinite", "Give every option a number, and 0 for none."),
        ((values < 0) & (not signed), "negative", "A cost is zero or more: count a saving in the effect."),
        ((size > LARGEST) | ((size > 0) & (size < 1 / LARGEST)), "too large or small", "Use another unit."),
    ):
        if bad.any():
            where = in_rows(np.flatnonzero(bad).tolist())
            raise InputError(f"Column {column.name!r} is {fault} in {where}. {remedy}")
    return [float(value) for value in values]
