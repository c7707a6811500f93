"""What the top of every memo is made of."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from netgain.summary.phrases import format_range

Tone = Literal["go", "hold", "act"]


class Fact(NamedTuple):
    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Headline:
    tone: Tone
    decision: str
    finding: str
    option: str = ""  # which option this is about, and any other small print
    facts: tuple[Fact, ...] = ()
    next_step: str = ""


def state_range(low: float | None, high: float | None, factor: float = 1) -> Fact:
    if low is None or high is None:
        return Fact("Likely range", "Not known", "too few cases for a range")
    limits = format_range(low * factor, high * factor, (high - low) * factor / 2)
    return Fact("Likely range", limits, "95% sure to lie in this range")
