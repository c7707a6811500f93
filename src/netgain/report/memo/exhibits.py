"""Which exhibits each kind of memo has. One with nothing to show is left out."""

from collections.abc import Callable, Sequence

from netgain.report.memo import cost_charts, gain_charts, monitor_charts, range_charts
from netgain.report.memo.drawing import Exhibit
from netgain.report.sections import Record

_BY_KIND: dict[str, Sequence[Callable[[Record], Exhibit | None]]] = {
    "payoff": (
        gain_charts.bridge,
        range_charts.candidates,
        gain_charts.cutoff,
        gain_charts.capacity,
        gain_charts.stock,
        gain_charts.tornado,
        cost_charts.payback,
        cost_charts.frontier,
        range_charts.segments,
        range_charts.periods,
        gain_charts.calibration,
    ),
    "effect": (range_charts.candidates, cost_charts.frontier, cost_charts.payback),
    "costs": (cost_charts.frontier, cost_charts.break_even),
    "monitor": (monitor_charts.promise, monitor_charts.forecast, monitor_charts.shortfall),
}


def exhibits(summary: Record) -> dict[str, Exhibit]:
    drawn = ((draw.__name__, draw(summary)) for draw in _BY_KIND[summary["kind"]])
    return {name: exhibit for name, exhibit in drawn if exhibit}
