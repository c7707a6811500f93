"""The tables of priced sources: what is bought for which rows, and the bill against its promise."""

from netgain.formatting import money, number, percent, precise
from netgain.report.sections import Section, tabulate
from netgain.summary import schema
from netgain.summary.lookup import find_leading_model


def tabulate_purchases(summary: schema.PayoffSummary) -> Section:
    if not (purchases := summary.get("purchases")):
        return Section("")
    leader, unit = find_leading_model(summary), summary["unit"]
    rows = (
        {
            "": ", then ".join(path["sources"]) or "nothing",
            "Rows": percent(path["share"]),
            "At stake": precise(path["stake"]),
        }
        for path in purchases["paths"]
    )
    bill, always = leader["bill"], purchases["bill_if_always"]
    saving = (
        f", which is {money(always - bill, unit)} less than always buying those"
        if always > 1.001 * bill
        else ""
    )
    return Section(
        f"What {leader['name']} buys", tabulate(rows), [f"Its bill is {money(bill, unit)}{saving}."]
    )


def tabulate_bill(summary: schema.MonitorSummary) -> Section:
    if "promised" not in summary:
        return Section("")
    lines = [
        *((str(period["period"]), period) for period in summary["periods"]),
        ("all", summary["total"]),
        ("promised", summary["promised"]),
    ]
    rows = (
        {"": name, "Bill": number(line["bill"])}
        | {f"{source} consulted": percent(share) for source, share in line["consulted"].items()}
        for name, line in lines
    )
    return Section("The bill against the promise", tabulate(rows, summary["by"]))
