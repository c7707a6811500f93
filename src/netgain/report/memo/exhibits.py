"""Which exhibits each kind of memo has. One with nothing to show is left out."""

from collections.abc import Callable, Sequence

from netgain.report.memo import charts, cost_charts, monitor_charts, range_charts
from netgain.report.memo.drawing import Exhibit
from netgain.report.sections import Record

_BY_KIND: dict[str, Sequence[Callable[[Record], Exhibit | None]]] = {
    "payoff": (
        charts.bridge,
        range_charts.candidates,
        charts.cutoff,
        charts.capacity,
        charts.stock,
        charts.tornado,
        cost_charts.payback,
        cost_charts.frontier,
        range_charts.segments,
        range_charts.periods,
        charts.calibration,
    ),
    "effect": (range_charts.candidates, cost_charts.frontier, cost_charts.payback),
    "costs": (cost_charts.frontier, cost_charts.break_even),
    "monitor": (monitor_charts.promise, monitor_charts.forecast, monitor_charts.shortfall),
}


def exhibits(summary: Record) -> dict[str, Exhibit]:
    drawn = ((draw.__name__, draw(summary)) for draw in _BY_KIND[summary["kind"]])
    return {name: exhibit for name, exhibit in drawn if exhibit}
