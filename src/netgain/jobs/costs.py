"""Cost-effectiveness and break-even for any table of options, with no model in sight."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import date
from itertools import permutations
from typing import Any

import numpy as np
import polars as pl

from netgain.appraise.breakeven import Cadence, break_even
from netgain.appraise.frontier import Option, cost_effectiveness
from netgain.appraise.words import figure, precise
from netgain.errors import InputError, in_rows, listing, plain
from netgain.files.tables import Needs, Note, Reading, read_table
from netgain.jobs.shown import Shown

MOST_OPTIONS = 200  # every ordered pair gets a break-even
LARGEST = 1e50  # with its inverse, the range within which no ratio of figures overflows

Record = dict[str, Any]


@dataclass(frozen=True, repr=False)
class CostStudy(Shown):
    options: tuple[Option, ...]
    runs: float
    lower_is_better: bool
    cadence: Cadence
    notes: tuple[Note, ...] = ()  # on how the table was read

    def table(self) -> pl.DataFrame:
        """One row for each option."""
        records = cost_effectiveness(self.options, self.runs, self.lower_is_better)
        text = dict.fromkeys(["name", "dominance", "incremental_to"], pl.String)
        types: Record = text | {"dominated": pl.Boolean, "dominated_by": pl.List(pl.String)}
        return pl.DataFrame(records, schema={key: types.get(key, pl.Float64) for key in records[0]})

    def to_dict(self) -> Record:
        options = cost_effectiveness(self.options, self.runs, self.lower_is_better)
        pairs = [
            break_even(*pair, self.cadence, self.lower_is_better) for pair in permutations(self.options, 2)
        ]
        start = self.cadence.start
        return {
            "kind": "costs",
            "runs": self.runs,
            "lower_is_better": self.lower_is_better,
            "cadence": asdict(self.cadence) | {"start": start and start.isoformat()},
            "options": options,
            "break_even": pairs,
            "verdict": _verdict(options, pairs),
            "checks": [asdict(note) for note in (*self.notes, *self._checks(options))],
        }

    def _checks(self, options: list[Record]) -> Iterator[Note]:
        if self.lower_is_better:
            yield Note(
                "no-ratio",
                "Lower is better, so cost per unit of effect has no meaning. Use the incremental ratios.",
            )
        elif unrated := [option["name"] for option in options if option["ratio"] is None]:
            yield Note(
                "no-ratio", f"No cost per unit of effect for {listing(unrated)}: the effect is not above 0."
            )
        days, lifetime = self.cadence.days(self.runs), self.cadence.lifetime_days
        if days and lifetime and days > lifetime:
            yield Note(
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
    lower_is_better: bool = False,
    runs_per_year: float | None = None,
    lifetime_days: float | None = None,
    discount_rate: float = 0.0,
    start: date | str | None = None,
    reading: Reading | None = None,
) -> CostStudy:
    """Compare the options in `table`, a path or a frame with one row for each.

    `name`, `effect`, `upfront` and `per_run` name its columns. An option's cost is its upfront cost plus
    `runs` runs, undiscounted. The cadence, `runs_per_year` to `start`, discounts and dates each break-even.
    """
    if not 0 <= runs <= LARGEST:
        raise InputError(f"runs is {runs}. Give the number of runs to cost: zero or more.")
    cadence = Cadence(
        runs_per_year, lifetime_days, discount_rate, _day(start) or (date.today() if runs_per_year else None)
    )
    cost_columns = [upfront] if per_run is None else [upfront, per_run]
    needs = Needs(numbers=frozenset([effect, *cost_columns]), labels=frozenset([name]), others=False)
    read = read_table(table, needs, reading or Reading())
    if not 0 < read.frame.height <= MOST_OPTIONS:
        raise InputError(
            f"The table has {read.frame.height:,} rows. Give 1 to {MOST_OPTIONS} options, one a row."
        )
    figures = [_figures(read.frame[effect], signed=True), *(_figures(read.frame[c]) for c in cost_columns)]
    options = tuple(map(Option, _names(read.frame[name]), *figures))
    return CostStudy(options, np.asarray(runs).item(), lower_is_better, cadence, read.notes)


def _day(start: date | str | None) -> date | None:
    try:
        return None if start is None else date.fromisoformat(str(start).split(" ")[0])
    except ValueError:
        raise InputError(f"start is {start!r}. Write it as year-month-day, such as 2030-01-31.") from None


def _names(column: pl.Series) -> list[str]:
    names = column.cast(pl.String).fill_null("").to_list()
    if blank := [row for row, name in enumerate(names) if not name.strip()]:
        raise InputError(f"Column {column.name!r} is blank in {in_rows(blank)}. Give every option a name.")
    times = Counter(map(plain, names))
    if repeated := dict.fromkeys(name for name in names if times[plain(name)] > 1):
        raise InputError(
            f"Column {column.name!r} repeats {listing(repeated)}. Give each option its own name."
        )
    return names


def _figures(column: pl.Series, *, signed: bool = False) -> list[float]:
    values = column.cast(pl.Float64).to_numpy()
    size = np.abs(values)
    for bad, fault, remedy in (
        (~np.isfinite(values), "blank or infinite", "Give every option a number, and 0 for none."),
        ((values < 0) & (not signed), "negative", "A cost is zero or more: count a saving in the effect."),
        ((size > LARGEST) | ((size > 0) & (size < 1 / LARGEST)), "too large or small", "Use another unit."),
    ):
        if bad.any():
            raise InputError(
                f"Column {column.name!r} is {fault} in {in_rows(np.flatnonzero(bad).tolist())}. {remedy}"
            )
    return [float(value) for value in values]


def _verdict(options: list[Record], pairs: list[Record]) -> Record:
    """The lowest cost per unit of effect; where that has no meaning, the cheapest that nothing dominates."""
    efficient = [option for option in options if not option["dominated"]]
    if rated := [option for option in efficient if option["ratio"] is not None]:
        best = min(rated, key=lambda option: (option["ratio"], -option["effect"]))
        text = f"{best['name']} is the best value, at {precise(best['ratio'])} for each unit of effect"
    else:
        best = min(efficient, key=lambda option: option["cost"])
        text = f"{best['name']} is the cheapest sound option, at {precise(best['cost'])}"
    if step := next((option for option in efficient if option["incremental_to"] == best["name"]), None):
        price = precise(step["incremental_ratio"])
        text += f"; the next step up, {step['name']}, costs {price} for each unit gained."
    else:
        text += "; no option has a better effect."
    if pairs and any(option["per_run"] for option in options):
        text += " " + _overtaking([pair for pair in pairs if pair["incumbent"] == best["name"]], bool(rated))
    return {"choice": best["name"], "text": text}


def _overtaking(pairs: list[Record], per_effect: bool) -> str:
    """A sentence on the first challenger to break even, by the measure that chose the incumbent."""
    suffix, measure = ("_per_effect", " for each unit of effect") if per_effect else ("", "")
    later = [pair for pair in pairs if pair["run" + suffix]]
    if not later:
        return f"No other option becomes cheaper{measure} with more runs."
    first = min(later, key=lambda pair: pair["run" + suffix])
    run, days, day, in_time = (first[key + suffix] for key in ("run", "days", "date", "before_retraining"))
    when = f", on {day}" if day else f", on day {math.ceil(days):,}" if days else ""
    lifetime = {None: "", True: ", within its lifetime", False: ", too late for its lifetime"}[in_time]
    return f"{first['challenger']} breaks even with it{measure} at run {run:,}{when}{lifetime}."
