"""What a policy earned on rows that it wasn't fitted on."""

from dataclasses import asdict, dataclass
from typing import cast

from netgain.evaluation.selection import Selection
from netgain.evaluation.verdict import describe_baseline
from netgain.formatting import count
from netgain.summary import schema
from netgain.summary.json_types import to_json_types
from netgain.summary.phrases import Scale, half_width


@dataclass(frozen=True)
class Promise:
    """A policy's uplift on unseen rows. Amounts are for one row of weight 1, and the interval is a 95% one."""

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
        timing = selection.candidates[index].timing
        if index == selection.choice.leader:
            totals = [selection.promise, selection.choice.low, selection.choice.high]
        else:
            totals = [each[index] for each in (selection.estimates.totals, *selection.estimates.intervals())]
        uplift, low, high = (float(total / selection.weight) for total in totals)
        baseline, baseline_gain = selection.baseline_name, float(selection.baseline_gain / selection.weight)
        seconds = timing.training_seconds if timing else None
        cost = selection.costs[index].training if selection.costs else 0.0
        text = _word_promise(selection, index, uplift, low, high)
        return cls(selection.rows, baseline, baseline_gain, uplift, low, high, seconds, cost or None, text)

    def to_dict(self) -> schema.Promise:
        return cast(schema.Promise, to_json_types(asdict(self)))


def _word_promise(selection: Selection, index: int, uplift: float, low: float, high: float) -> str:
    scale = Scale(selection.case.unit, "for every 1,000 rows", half_width(low, high), factor=1_000)
    if selection.schedule:
        scale = scale.annualise(selection.schedule.rows_a_year, weight=1)
    name, today = selection.names[index], describe_baseline(selection)
    judged = count(selection.rows, "unseen row")
    if scale.margin is None:
        return f"The policy {name} promises no gain over {today}: {judged} can't show one."
    limits = f"{scale.number(low)} to {scale.money(high)}"
    if low <= 0:
        return (
            f"The policy {name} promises no gain over {today}: judged on {judged}, "
            f"the difference is {limits} {scale.when} (95% interval)."
        )
    return (
        f"The policy {name} promises about {scale.money(uplift)} more than {today} {scale.when} "
        f"(95% interval {limits}, judged on {judged})."
    )
