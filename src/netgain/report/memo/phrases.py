"""Turns of phrase that the first screen and the exhibits share."""

from collections.abc import Sequence
from dataclasses import dataclass

from netgain.formatting import count, figure, money, number, series
from netgain.report.sections import Record

WORKLOAD = {
    "rows_per_run": "decisions in a run",
    "runs_per_year": "runs a year",
    "years": "years in use",
    "retrain_every_days": "days between rebuilds",
    "price_per_hour": "price of a computer hour",
}


@dataclass(frozen=True)
class Scale:
    """Restates an amount on the judged rows as the headline does: for a year, if there is a workload."""

    factor: float
    within: float | None
    unit: str
    when: str

    @classmethod
    def from_summary(cls, summary: Record) -> "Scale":
        verdict, is_money = summary["verdict"], summary["kind"] == "payoff"
        life = summary["lifetime"] if is_money else None
        factor = life["rows_a_year"] / summary["weight"] if life else 1.0
        within = margin(verdict["uplift_low"], verdict["uplift_high"])
        when = "a year" if life else f"on {count(summary['rows'], 'past decision')}"
        return cls(factor, within and within * factor, summary["unit"] if is_money else "", when)

    @property
    def measure(self) -> str:
        return f"{self.unit} {self.when}".strip()

    def number(self, value: float) -> str:
        return number(value * self.factor, self.within)

    def money(self, value: float) -> str:
        return money(value * self.factor, self.unit, self.within)

    def signed(self, value: float) -> str:
        return signed(value * self.factor, self.within)


def margin(low: float | None, high: float | None) -> float | None:
    return None if low is None or high is None else (high - low) / 2


def signed(value: float, within: float | None) -> str:
    written = number(value, within)
    return f"+{written}" if value > 0 and written.strip("0.") else written


def part(value: float, within: float | None) -> str:
    """With its sign, and always a digit: beside a bar that can be seen, 0 would read as a fault."""
    return signed(value, within and min(within, 10 * abs(value)))


def stretch(first: float, last: float, within: float) -> str:
    start, end = number(first, within), number(last, within)
    return f"{start.removesuffix(' million') if end.endswith(' million') else start} to {end}"


def likely(low: float | None, high: float | None, factor: float = 1) -> str:
    if low is None or high is None:
        return "Not known"
    return stretch(low * factor, high * factor, (high - low) * factor / 2)


def spoken(name: str) -> str:
    return WORKLOAD.get(name, name.replace("_", " "))


def quoted(names: Sequence[str]) -> str:
    return series([f"“{name}”" for name in names])


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def years(life: Record) -> str:
    return f"{figure(life['years'])} year{'s' * (life['years'] != 1)}"


def cost(value: float) -> str:
    """To three digits: part of a running cost is measured time, which varies."""
    return "under 0.01" if 0 < value < 0.01 else number(value, max(value, 1) / 10).removesuffix(".00")
