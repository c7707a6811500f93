"""Finding candidates in a summary, which lists the single actions apart."""

from netgain.summary import schema


def list_contenders(summary: schema.ComparisonSummary) -> list[schema.Candidate]:
    """The candidates and the single actions that the verdict chose among, best first."""
    singles = [each for each in summary.get("single_actions", ()) if each["is_contender"]]
    if not singles:
        return summary["candidates"]
    found = [*singles, *summary["candidates"]]
    return sorted(found, key=lambda each: (bool(each["ruled_out"]), -each.get("npv", each["uplift"])))


def find_leader(summary: schema.ComparisonSummary) -> schema.Candidate:
    return next(each for each in list_contenders(summary) if each["name"] == summary["verdict"]["leader"])


def find_leading_model(summary: schema.ComparisonSummary) -> schema.Candidate:
    """The leader, unless that is a single action."""
    leader = find_leader(summary)
    return summary["candidates"][0] if find_single_action(summary, leader["name"]) else leader


def find_single_action(summary: schema.ComparisonSummary, name: str) -> str | None:
    """The action that is taken in every row, if that is what the name stands for."""
    return next((each["action"] for each in summary.get("single_actions", ()) if each["name"] == name), None)


def label_candidate(summary: schema.ComparisonSummary, name: str) -> str:
    """Its name in a table or a chart."""
    action = find_single_action(summary, name)
    return name if action is None or "quantity" in summary["case"] else f"always {action}"


def find_ends(varied: schema.VariedFigure) -> list[schema.Estimate]:
    """The verdict's net figure at each end of a figure's range. An older policy has only what was measured."""
    measured = [
        schema.Estimate(value=at, margin=varied["swing"] / 2) for at in (varied["at_low"], varied["at_high"])
    ]
    return [end["net"] for end in varied.get("at_ends", ())] or measured


def has_negligible_cost(summary: schema.ComparisonSummary, appraisal: schema.Appraisal) -> bool:
    """Whether all that it costs is computer time, too little for a payback or a return to mean anything."""
    cost, is_stated = appraisal["cost"]["present_value"], summary["case"]["workload"].get("candidates")
    return cost <= max(
        1e-3 * abs(appraisal["npv"]) * (not is_stated), 1.0 * (not appraisal["cost"]["upfront"])
    )


def has_material_costs(summary: schema.ComparisonSummary) -> bool:
    return any("cost" in each and not has_negligible_cost(summary, each) for each in summary["candidates"])


def is_model_adopted(summary: schema.ComparisonSummary) -> bool:
    verdict = summary["verdict"]
    return verdict["decision"] == "adopt" and not find_single_action(summary, verdict["choice"])
