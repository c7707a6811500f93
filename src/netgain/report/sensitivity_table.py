"""What would change the answer, in words."""

from collections.abc import Iterator

from netgain.formatting import figure, number
from netgain.report.sections import MOST_SHOWN, Record, Section, tabulate


def flips(summary: Record) -> list[tuple[Record, Record]]:
    """Where the verdict changes, nearest risks first. A swap between tied candidates is no news."""
    found = [
        (f, flip) for f in summary["sensitivity"]["figures"] for flip in f["flips"] if not flip["among_ties"]
    ]

    def distance(stated: Record, flip: Record) -> tuple[bool, float]:
        at, value = flip["at"], stated["value"]
        return not flip["in_range"], abs(at - value) / (abs(at) + abs(value))

    return sorted(found, key=lambda pair: distance(*pair))


def flip_sentences(summary: Record) -> Iterator[str]:
    for stated, flip in flips(summary):
        inside = " That is within its stated range." if flip["in_range"] else ""
        yield (
            f"If {stated['name']} is {flip['direction']} {figure(flip['at'])} (it is taken to be "
            f"{figure(stated['value'])}), {flip['decision'].replace('keep', 'keep to')} {flip['choice']}.{inside}"
        )


def sensitivity_section(summary: Record) -> Section:
    study = summary["sensitivity"]
    if study is None:
        return Section("")
    within = max(stated["swing"] for stated in study["figures"]) / 10
    table = tabulate(
        [
            stated
            for stated in study["figures"][:MOST_SHOWN]
            if stated["swing"] > within / 100 or stated["is_ranged"]
        ],
        ("", lambda stated: stated["name"]),
        (
            "Range",
            lambda stated: (
                f"{figure(stated['low'])} to {figure(stated['high'])}{'' if stated['is_ranged'] else '*'}"
            ),
        ),
        (
            "Net present value" if study["measure"] == "npv" else "Uplift",
            lambda stated: f"{number(stated['at_low'], within)} to {number(stated['at_high'], within)}",
        ),
        ("Worth knowing", lambda stated: number(stated["worth_knowing"], within)),
    )
    notes = list(flip_sentences(summary)) or [
        "No single figure overturns the verdict, over the values tried."
    ]
    if study["chance_right"] is not None:
        notes.append(
            f"With all of the stated ranges varied at once, the verdict holds in {study['chance_right']:.0%} of draws."
        )
    if "baseline" not in summary["case"]:
        notes.append("The baseline is chosen afresh under each value, so the uplift can fall both ways.")
    if any(row[1].endswith("*") for row in table):
        notes.append("* No range was stated, so this is a fifth either way.")
    return Section("What would change the answer", table, notes)
