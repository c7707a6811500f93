"""Which candidate to take, if any."""

import math
from dataclasses import dataclass

import numpy as np

from netgain.appraise.evidence import TAIL, Evidence
from netgain.arrays import Flags, Floats, Ints

POWER = 0.84  # standard errors to spare, for more rows to settle a question four times in five


@dataclass(frozen=True)
class Terms:
    """What candidates must earn, in the units of their uplift."""

    bar: float  # a difference up to this doesn't matter
    handicap: Floats  # each candidate's running cost
    price: Floats  # orders the candidates when a cheaper one is as good
    allowed: Flags
    doubt_favours_cheaper: bool = (
        False  # where the benefit has no price, it must be shown before it is paid for
    )


@dataclass(frozen=True)
class Choice:
    leader: int  # the one to adopt, or else the one that came closest
    adopt: bool
    low: float  # the leader's limits, which allow for its having been picked
    high: float
    rivals: tuple[int, ...]  # those that can't be told from the leader
    passed_over: int | None = None  # one that earned more, but not enough more to pay for

    @property
    def option(self) -> int | None:
        return self.leader if self.adopt else None


def choose(evidence: Evidence, terms: Terms) -> Choice:
    net = evidence.totals - terms.handicap
    field = np.flatnonzero(terms.allowed if terms.allowed.any() else ~terms.allowed)
    field = field[np.argsort(-net[field], kind="stable")]
    best = int(field[0])
    least_lead, most_lead = _leads(evidence, terms, best, field)
    contenders = field[least_lead <= terms.bar]
    low, high = evidence.intervals(evidence.winners_tail(contenders))

    close = net[best] - net[field] < terms.bar
    as_good = contenders if terms.doubt_favours_cheaper else field[close]
    cheaper = sorted((c for c in as_good if terms.price[c] < terms.price[best]), key=lambda c: terms.price[c])
    rounding = 1e-9 * np.abs(evidence.totals)
    shown = terms.allowed & (low - terms.handicap > terms.bar + rounding)
    leader = int(next((c for c in [*cheaper, *contenders] if shown[c]), best))

    least, most = (least_lead, most_lead) if leader == best else _leads(evidence, terms, leader, field)
    is_tied = (least <= 0) & (most >= 0)
    is_tied[0] = least_lead[field == leader][0] <= 0  # against the best, as its own lead was judged
    rivals = tuple(int(c) for c in field[is_tied] if c != leader)
    passed_over = best if leader in cheaper else None
    return Choice(leader, bool(shown[leader]), float(low[leader]), float(high[leader]), rivals, passed_over)


def rows_to_settle(rows: int, lead: float, margin: float) -> int | None:
    """How many more rows it would take for a margin, which shrinks with their square root, to fit in a lead."""
    if lead <= 0 or not math.isfinite(margin):
        return None
    more = rows * ((margin * (1 + POWER / 1.96) / lead) ** 2 - 1)
    return int(float(f"{max(more, 1):.2g}"))


def _leads(evidence: Evidence, terms: Terms, one: int, others: Ints) -> tuple[Floats, Floats]:
    """The limits of one candidate's lead over each of the others. They hold together, as it was picked."""
    if len(others) == 1:
        return np.zeros(1), np.zeros(1)
    low, high = evidence.between(np.full(len(others), one), others).intervals(TAIL / (len(others) - 1))
    extra_cost = terms.handicap[one] - terms.handicap[others]
    return low - extra_cost, high - extra_cost
