"""Amounts, intervals and names as sentences give them, and the scaling of an amount to a year."""

import math
from dataclasses import dataclass, replace

from netgain.formatting import figure, money, number, precise, series
from netgain.summary.schema import ComparisonSummary, Estimate

WORKLOAD = {
    "rows_per_run": "decisions in a run",
    "runs_per_year": "runs a year",
    "years": "years in use",
    "retrain_every_days": "days between retrainings",
    "price_per_hour": "price of a computer hour",
}


@dataclass(frozen=True)
class Scale:
    """Formats amounts multiplied by `factor`, and rounded to two digits of their margin of error."""

    unit: str
    when: str  # what a scaled amount covers, such as "a year"
    margin: float | None  # before scaling
    factor: float = 1.0

    @classmethod
    def from_summary(cls, summary: ComparisonSummary) -> "Scale":
        """The memo's scale for totals over the judged rows. An effect is no total, so it is never scaled."""
        verdict, lifetime = summary["verdict"], summary["lifetime"]
        words = summary["case"].get("words", {})
        row = words.get("row", "case")
        when = f"on {summary['rows']:,} past {row if summary['rows'] == 1 else words.get('rows', f'{row}s')}"
        margin = half_width(verdict["uplift_low"], verdict["uplift_high"])
        if summary["kind"] == "effect":
            return cls("", when, margin)
        scale = cls(summary["unit"], when, margin)
        return scale.annualise(lifetime["rows_a_year"], summary["weight"]) if lifetime else scale

    def annualise(self, rows_a_year: float, weight: float) -> "Scale":
        """The scale that restates for a year what rows of this total `weight` earned."""
        return replace(self, when="a year", factor=rows_a_year / weight)

    @property
    def label(self) -> str:
        return f"{self.unit} {self.when}".strip()

    @property
    def within(self) -> float | None:
        return self.margin and self.margin * self.factor

    def number(self, value: float) -> str:
        return number(value * self.factor, self.within)

    def money(self, value: float) -> str:
        return money(value * self.factor, self.unit, self.within)

    def signed(self, value: float) -> str:
        return format_signed(value * self.factor, self.within)


def half_width(low: float | None, high: float | None) -> float | None:
    """An interval's margin of error, or None if it is unbounded."""
    return None if low is None or high is None or not math.isfinite(high - low) else (high - low) / 2


def format_signed(value: float, within: float | None) -> str:
    written = number(value, within)
    return f"+{written}" if value > 0 and written.strip("0.") else written


def format_bar_value(value: float, within: float | None) -> str:
    """With its sign, and always a digit: beside a bar that can be seen, 0 would read as a fault."""
    return format_signed(value, within and min(within, 10 * abs(value)))


def format_interval(low: float | None, high: float | None) -> str:
    """Both limits in full, as in a table. Blank if the interval is unbounded."""
    if low is None or high is None:
        return ""
    return f"{number(low, half_width(low, high))} to {number(high, half_width(low, high))}"


def format_range(first: float, last: float, within: float) -> str:
    """As in prose: "1.2 to 3.4 million"."""
    start, end = number(first, within), number(last, within)
    return f"{start.removesuffix(' million') if end.endswith(' million') else start} to {end}"


def format_ends(first: Estimate, last: Estimate) -> str:
    """Each as its own headline would give it."""
    return " to ".join(number(end["value"], end["margin"]) for end in (first, last))


def format_years(years: float) -> str:
    return f"{figure(years)} year{'' if years == 1 else 's'}"


def format_cost(value: float) -> str:
    """To three digits: part of a running cost is measured time, which varies."""
    return "under 0.01" if 0 < value < 0.01 else number(value, max(value, 1) / 10).removesuffix(".00")


def format_price(value: float, unit: str) -> str:
    return f"{precise(value)} {unit}".strip()


def humanise(name: str) -> str:
    """The name of an assumption, a workload figure or a metric, in plain words."""
    return WORKLOAD.get(name, name.replace(".per_row", "'s price for each decision").replace("_", " "))


def quote(*names: str) -> str:
    return series([f"“{name}”" for name in names])


def capitalise(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the other letters alone."""
    return text[:1].upper() + text[1:]
