"""The exhibits that show gains with their likely ranges: by candidate, by segment and by period."""

from collections.abc import Sequence

from netgain.report.memo.drawing import BAD, GOOD, MOST_ROWS, PLAIN, Exhibit, Row, draw_bars
from netgain.report.sections import MOST_SHOWN
from netgain.summary import schema
from netgain.summary.phrases import Scale, format_bar_value, half_width, humanise, quote


def list_shown(summary: schema.ComparisonSummary) -> list[schema.Candidate]:
    """The best few candidates, and the leader wherever it ranks."""
    leader = summary["verdict"]["leader"]
    return [c for rank, c in enumerate(summary["candidates"]) if rank < MOST_ROWS or c["name"] == leader]


def draw_candidates(summary: schema.ComparisonSummary) -> Exhibit:
    verdict, scale, tried = summary["verdict"], Scale.from_summary(summary), summary["candidates"]
    leader, tied = verdict["leader"], verdict["tied_with"]
    rows, shown = [], list_shown(summary)
    for c in shown:
        remark = " (ruled out)" if c["ruled_out"] else " (a tie)" if c["name"] in tied else ""
        rows.append(_make_interval_row(c["name"] + remark, c, scale.factor, is_main=c["name"] == leader))
    if verdict["decision"] == "keep":
        finding = "No option is shown to be worth the change"
    elif tied:
        finding = f"{quote(leader, *tied)} are too close to call"
    elif len(tried) == 1:
        finding = "Even the low end of the range is a gain"
    else:
        finding = f"Of the {len(tried)} options, {quote(leader)} is the one to take"
    caption = "The dot is what was measured and the line its likely range."
    measured = next(c["uplift"] for c in tried if c["name"] == leader)
    if scale.number(measured) != scale.number(verdict["uplift"]):
        caption += " The headline is lower, since the winner has had some luck."
    if len(shown) < len(tried):
        caption += f" The appendix lists all {len(tried)}."
    if summary["kind"] == "effect":
        return Exhibit(finding, caption, draw_bars(rows, f"Lead in {humanise(summary['effect']['name'])}"))
    return Exhibit(finding, caption, draw_bars(rows, f"Extra gain, {scale.label}"))


def draw_segments(summary: schema.PayoffSummary) -> Exhibit | None:
    found = summary["segments"]
    return _draw_breakdown(summary, found["rows"], f"groups by {found['by']}") if found else None


def draw_periods(summary: schema.PayoffSummary) -> Exhibit | None:
    return _draw_breakdown(summary, summary["periods"], "periods") if summary["periods"] else None


def _draw_breakdown(summary: schema.PayoffSummary, slices: Sequence[schema.Segment], noun: str) -> Exhibit:
    largest = sorted(slices, key=lambda each: -abs(each["uplift"]))[:MOST_SHOWN]
    ahead = sum(each["uplift"] > 0 for each in slices)
    winning = sum((each["uplift_low"] or 0) > 0 for each in slices)
    share = "all" if ahead == len(slices) else f"{ahead} of"
    finding = f"The change is ahead in {share} {len(slices)} {noun}"
    if losing := sum((each["uplift_high"] or 0) < 0 for each in slices):
        finding += f", and clearly behind in {losing}"
    elif winning < ahead:
        finding += f", clearly so in {winning}" if winning else ", though none is proof by itself"
    caption = (
        "The dot is what was measured and the line its likely range. One that crosses zero is undecided."
    )
    caption += f" These are the {MOST_SHOWN} that matter most." * (len(slices) > MOST_SHOWN)
    rows = [_make_interval_row(each["segment"], each) for each in slices if each in largest]
    axis = f"Extra gain on past decisions, {summary['unit']}".strip(", ")
    return Exhibit(finding, caption, draw_bars(rows, axis))


def _make_interval_row(label: str, record: schema.Uplift, factor: float = 1, is_main: bool = False) -> Row:
    uplift, low, high = record["uplift"], record["uplift_low"], record["uplift_high"]
    within = half_width(low, high)
    if low is None or high is None:
        low = high = uplift
    colour = GOOD if within is not None and low > 0 else BAD if within is not None and high < 0 else PLAIN
    text = format_bar_value(uplift * factor, within and within * factor)
    return Row(label, text, [(low * factor, high * factor, colour)], uplift * factor, is_main)
