"""The verdict on a table of options, in words."""

import math

from netgain.formatting import precise
from netgain.report.sections import Record


def cost_verdict(options: list[Record], pairs: list[Record]) -> Record:
    """The lowest cost per unit of effect; where that has no meaning, the cheapest that nothing dominates."""
    efficient = [option for option in options if not option["dominated"]]
    if rated := [option for option in efficient if option["ratio"] is not None]:
        best = min(rated, key=lambda option: (option["ratio"], -option["effect"]))
        text = f"{best['name']} is the best value, at {precise(best['ratio'])} for each unit of effect"
    else:
        best = min(efficient, key=lambda option: option["cost"])
        text = f"{best['name']} is the cheapest sound option, at {precise(best['cost'])}"
    if step := next((option for option in efficient if option["incremental_to"] == best["name"]), None):
        price = precise(step["incremental_ratio"])
        text += f"; the next step up, {step['name']}, costs {price} for each unit gained."
    else:
        text += "; no option has a better effect."
    if pairs and any(option["per_run"] for option in options):
        text += " " + _overtaking([pair for pair in pairs if pair["incumbent"] == best["name"]], bool(rated))
    return {"choice": best["name"], "text": text}


def _overtaking(pairs: list[Record], per_effect: bool) -> str:
    """A sentence on the first challenger to break even, by the measure that chose the incumbent."""
    suffix, measure = ("_per_effect", " for each unit of effect") if per_effect else ("", "")
    later = [pair for pair in pairs if pair["run" + suffix]]
    if not later:
        return f"No other option becomes cheaper{measure} with more runs."
    first = min(later, key=lambda pair: pair["run" + suffix])
    run, days, day, in_time = (first[key + suffix] for key in ("run", "days", "date", "before_retraining"))
    when = f", on {day}" if day else f", on day {math.ceil(days):,}" if days else ""
    lifetime = {None: "", True: ", within its lifetime", False: ", too late for its lifetime"}[in_time]
    return f"{first['challenger']} breaks even with it{measure} at run {run:,}{when}{lifetime}."
