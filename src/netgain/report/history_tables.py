"""The tables of a history: who is swapped in and out, and what the actions convert."""

from netgain.formatting import number, percent
from netgain.report.sections import Section, format_optional, tabulate
from netgain.summary import schema
from netgain.summary.lookup import find_leading_model
from netgain.summary.phrases import format_interval


def tabulate_swaps(summary: schema.PayoffSummary) -> Section:
    if "history" not in summary:
        return Section("")
    swaps = summary["history"]["swaps"]

    def to_row(swap: schema.Swap) -> dict[str, str]:
        is_swapped, shares = swap["baseline"] != swap["action"], [*swap["outcomes"].items()][1:4]
        return {
            "": f"{swap['baseline']} to {swap['action']}" if is_swapped else f"{swap['action']} either way",
            "Rows": f"{swap['rows']:,}",
            **{f"Share {outcome}": f"{share:.1%}" for outcome, share in shares},
            "Uplift": number(swap["uplift"]) if is_swapped else "",
            "95% interval": "unproven"
            if not swap["is_proven"]
            else format_interval(swap["uplift_low"], swap["uplift_high"]) * is_swapped,
        }

    notes = ["Gains are doubly robust estimates, since no row shows what every action would have earned."]
    if not all(swap["is_proven"] for swap in swaps):
        notes.append("An unproven swap is not made, and not counted. Its uplift is only a forecast.")
    title = f"Swaps from the baseline to {find_leading_model(summary)['name']}"
    return Section(title, tabulate(map(to_row, swaps)), notes)


def tabulate_conversions(conversions: list[schema.Conversion]) -> Section:
    def to_row(each: schema.Conversion) -> dict[str, str]:
        low, high = each["low"], each["high"]
        return {
            "": f"{each['action']}: {each['from']} to {each['to']}",
            "Assumed": format_optional(each["assumed"], percent),
            "Measured": format_optional(each["measured"], percent) or "no control rows",
            "95% interval": "" if low is None or high is None else f"{percent(low)} to {percent(high)}",
        }

    return Section("What the actions convert", tabulate(map(to_row, conversions)))
