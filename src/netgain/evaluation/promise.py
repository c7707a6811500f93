"""What a policy earned on rows that it wasn't fitted on."""

import math
from dataclasses import dataclass

from netgain.evaluation.selection import Selection
from netgain.evaluation.verdict import baseline_phrase
from netgain.formatting import count, money, number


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
    def from_selection(cls, selection: Selection, index: int) -> "Promise":
        timing = selection.entrants[index].timing
        if index == selection.choice.leader:
            totals = [selection.promise, selection.choice.low, selection.choice.high]
        else:
            totals = [part[index] for part in (selection.estimates.totals, *selection.estimates.intervals())]
        floor, uplift, low, high = (
            float(total / selection.weight) for total in (selection.baseline_gain, *totals)
        )
        seconds = timing.training_seconds if timing else None
        cost = selection.costs[index].training if selection.costs else 0.0
        text = _in_words(selection, index, uplift, low, high)
        return cls(
            selection.rows, selection.baseline_name, floor, uplift, low, high, seconds, cost or None, text
        )


def _in_words(selection: Selection, index: int, uplift: float, low: float, high: float) -> str:
    scale = selection.schedule.rows_a_year if selection.schedule else 1_000
    span, today = "a year" if selection.schedule else "for every 1,000 rows", baseline_phrase(selection)
    name, judged = selection.names[index], count(selection.rows, "unseen row")
    within = (high - low) * scale / 2
    if not math.isfinite(within):
        return f"The policy {name} promises no gain over {today}: {judged} can't show one."
    limits = f"{number(low * scale, within)} to {money(high * scale, selection.case.unit, within)}"
    if low <= 0:
        return (
            f"The policy {name} promises no gain over {today}: judged on {judged}, "
            f"the difference is {limits} {span} (95% interval)."
        )
    amount = money(uplift * scale, selection.case.unit, within)
    return (
        f"The policy {name} promises about {amount} more than {today} {span} "
        f"(95% interval {limits}, judged on {judged})."
    )
