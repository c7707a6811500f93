"""The one place that writes amounts, shares and times for people to read."""

import math
from collections.abc import Sequence


def count_decimals(value: float, within: float | None) -> int:
    """To the cent, or to two digits of `within`: an amount is no more exact than its interval is narrow."""
    if within and math.isfinite(within):
        decimals = 1 - math.floor(math.log10(abs(within)))
        return 2 if decimals == 1 else min(decimals, 12)
    return 2 if abs(value) >= 1 or value == 0 else min(max(2, 2 - math.floor(math.log10(abs(value)))), 12)


def round_to_total(parts: Sequence[float], total: float, within: float) -> list[float]:
    """The parts as `number` shows them, with the rounding error in the largest, so that they add up to `total`."""
    rounded = [round(part, count_decimals(part, within)) for part in parts]
    rounded[max(range(len(parts)), key=lambda n: abs(parts[n]))] += total - sum(rounded)
    return rounded


def number(value: float, within: float | None = None) -> str:
    decimals = count_decimals(value, within)
    rounded = round(value, decimals) + 0.0  # adding zero turns -0 into 0
    if within and abs(rounded) >= 1e6 and decimals <= -4:
        power, name = (9, "billion") if abs(rounded) >= 1e9 and decimals <= -7 else (6, "million")
        return f"{rounded / 10**power:,.{max(0, decimals + power)}f} {name}"
    return f"{rounded:,.{max(0, decimals)}f}"


def money(value: float, unit: str, within: float | None = None) -> str:
    return f"{number(value, within)} {unit}".strip()


def figure(value: float) -> str:
    """An assumption, or any other number that needs only its leading digits."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def precise(value: float) -> str:
    """A cost that was given, not estimated: to the cent, or to four digits if it is small."""
    return number(value).removesuffix(".00") if abs(value) >= 1 else f"{value:.4g}"


def percent(share: float) -> str:
    return f"{share:,.1%}" if 0 < abs(share) < 0.2 else f"{share:,.0%}"


def duration(seconds: float) -> str:
    for size, name in ((3600, "h"), (60, "min"), (1, "s"), (1e-3, "ms")):
        if seconds >= size * (2 if size > 1 else 1):
            return f"{figure(seconds / size)} {name}"
    return f"{figure(seconds * 1e6)} µs"


def span(days: float) -> str:
    for size, name in ((365, "year"), (365 / 12, "month"), (7, "week")):
        if days >= 2 * size:
            return f"{days / size:.0f} {name}s"
    return "a day" if days <= 1 else f"{math.ceil(days)} days"


def count(size: float, noun: str) -> str:
    return f"{size:,.0f} {noun}{'' if size == 1 else 's'}"


def series(names: Sequence[str], most: int = 4, joint: str = "and") -> str:
    shown = [*names[: most - 1], f"{len(names) - most + 1} others"] if len(names) > most else list(names)
    return f" {joint} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
