"""What can be wrong with a table's cells, in the same words whether the rows are in memory or in an engine."""

from collections.abc import Collection, Iterable

from netgain.errors import InputError, listing, suggest

LARGEST = 1e100  # an interval needs the squares of gains


def no_rows() -> InputError:
    return InputError("The table has no rows.")


def blank(name: str, where: str, fault: str = "blank") -> InputError:
    return InputError(f"The column {name!r} is {fault} in {where}. Fill those cells, or remove the rows.")


def blank_outcome(name: str, where: str) -> InputError:
    """Such rows must not simply go: if an action hid their outcomes, the rest would mislead."""
    return InputError(
        f"The column {name!r} is blank in {where}. If an action hid the outcome, as refusing a loan does, keep the "
        'rows and add [history] to the case, with action = "its column" and hides = ["refuse"]. '
        "If the outcome is yet to come, use a period whose outcomes are all in."
    )


def unlisted(name: str, found: Collection[object], where: str, what: str, known: Iterable[str]) -> InputError:
    return InputError(
        f"The column {name!r} holds {listing(found, most=3)} in {where}, "
        f"which the case doesn't list among its {what}. {suggest(str(next(iter(found))), known)}"
    )


def negative_weight(name: str, where: str) -> InputError:
    return InputError(f"The weight {name!r} is negative in {where}.")


def no_weight(name: str) -> InputError:
    return InputError(f"The weight {name!r} is zero in every row.")


def undefined(formula: str | None, where: str) -> InputError:
    return InputError(
        f"The formula{f' {formula!r}' if formula else ''} has no finite value in {where}. "
        "Guard a division or a logarithm with where(...), or correct those rows."
    )


def too_large() -> InputError:
    return InputError("The gains are too large to add up. State them in a larger unit.")
