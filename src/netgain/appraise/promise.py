"""What a policy earned on rows that it wasn't fitted on."""

import math
from dataclasses import dataclass

from netgain.appraise.standing import Standing
from netgain.appraise.verdict import baseline_phrase
from netgain.appraise.words import count, money, number


@dataclass(frozen=True)
class Promise:
    """Amounts are for one row of weight 1, and the interval is a 95% one."""

    rows: int
    baseline: str
    baseline_gain: float
    uplift: float
    uplift_low: float
    uplift_high: float
    training_seconds: float | None
    training_cost: float | None  # of one training, where the workload prices the machine's time
    text: str

    @classmethod
    def of(cls, standing: Standing, index: int) -> "Promise":
        speed = standing.entrants[index].speed
        if index == standing.choice.leader:
            totals = [standing.promise, standing.choice.low, standing.choice.high]
        else:
            totals = [part[index] for part in (standing.evidence.totals, *standing.evidence.intervals())]
        floor, uplift, low, high = (
            float(total / standing.weight) for total in (standing.baseline_gain, *totals)
        )
        seconds = speed.training_seconds if speed else None
        cost = standing.bills[index].training if standing.bills else 0.0
        text = _in_words(standing, index, uplift, low, high)
        return cls(
            standing.rows, standing.baseline_name, floor, uplift, low, high, seconds, cost or None, text
        )


def _in_words(standing: Standing, index: int, uplift: float, low: float, high: float) -> str:
    scale = standing.life.rows_a_year if standing.life else 1_000
    span, today = "a year" if standing.life else "for every 1,000 rows", baseline_phrase(standing)
    name, judged = standing.names[index], count(standing.rows, "unseen row")
    within = (high - low) * scale / 2
    if not math.isfinite(within):
        return f"The policy {name} promises no gain over {today}: {judged} can't show one."
    limits = f"{number(low * scale, within)} to {money(high * scale, standing.case.unit, within)}"
    if low <= 0:
        return (
            f"The policy {name} promises no gain over {today}: judged on {judged}, "
            f"the difference is {limits} {span} (95% interval)."
        )
    about = money(uplift * scale, standing.case.unit, within)
    return (
        f"The policy {name} promises about {about} more than {today} {span} "
        f"(95% interval {limits}, judged on {judged})."
    )
