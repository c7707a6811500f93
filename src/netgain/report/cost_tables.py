"""The tables on what candidates take to run, and whether they repay it."""

from netgain.formatting import count, duration, figure, number, percent, precise, series, span
from netgain.report.sections import Section, format_optional, tabulate
from netgain.summary import schema
from netgain.summary.lookup import has_negligible_cost, label_candidate, list_contenders
from netgain.summary.phrases import format_interval, format_price, format_years, half_width, humanise


def tabulate_investment(summary: schema.PayoffSummary) -> Section:
    lifetime = summary["lifetime"]
    if lifetime is None:
        return Section("")
    table = tabulate(
        {
            "": label_candidate(summary, candidate["name"]),
            "Uplift a year": f"{candidate['uplift_a_year']:,.0f}",
            "Net present value": f"{candidate['npv']:,.0f}",
            "95% interval": format_interval(candidate["npv_low"], candidate["npv_high"]),
        }
        | ({} if has_negligible_cost(summary, candidate) else _format_cost_and_payback(candidate))
        for candidate in list_contenders(summary)
    )
    notes = [
        f"{count(lifetime['runs'], 'run')} of {count(lifetime['rows_per_run'], 'row')}, with "
        f"{count(lifetime['retrainings'], 'retraining')}, discounted at {percent(lifetime['discount_rate'])} a year."
    ]
    own, leader = lifetime["leader"], label_candidate(summary, summary["verdict"]["leader"])
    npv = number(own["npv"], half_width(own["npv_low"], own["npv_high"]))
    if len(list_contenders(summary)) > 1:
        notes.append(f"Less the luck of being picked, {leader} is worth {npv}.")
    if own["cost"]["has_compute"] and own["npv"] > 0 and has_negligible_cost(summary, own):
        notes.append(f"Its computer time is negligible, so the change pays if all else costs under {npv}.")
    return Section(f"Over {format_years(lifetime['years'])}", table, notes)


def _format_cost_and_payback(appraisal: schema.Appraisal) -> dict[str, str]:
    return {
        "Lifetime cost": number(appraisal["cost"]["present_value"]),
        "Return": format_optional(appraisal["roi"], lambda roi: f"{figure(roi)} x"),
        "Payback": format_optional(appraisal["payback_days"], span) or "never",
    }


def tabulate_timing(summary: schema.ComparisonSummary) -> Section:
    timings = {each["model"]: each["timing"] for each in summary["candidates"] if "timing" in each}
    if not timings:
        return Section("")
    # Shown, but never ranked by: the quickest way to earn a little is seldom the way to earn most.
    is_in_time = summary["kind"] == "payoff" and summary["cost_unit"] == "seconds"
    ratios = {option["name"]: option["ratio"] for option in summary["options"] if is_in_time}
    table = tabulate(
        {
            "": model,
            "Fit": _format_seconds(timing["fit"]),
            "Fit CPU": duration(cpu)
            if (cpu := timing["fit"]["cpu_seconds"]) != timing["fit"]["seconds"]
            else "",
            "Search": _format_seconds(timing["search"]),
            "Predict": _format_seconds(timing["predict"]),
            "Memory": f"{max(timing['fit']['peak_bytes'], timing['predict']['peak_bytes']) / 1e6:,.0f} MB",
            "Model": format_optional(timing["model_bytes"], lambda size: f"{figure(size / 1e3)} kB"),
            "Time per 1,000 gained": format_optional(ratios.get(model), lambda each: duration(1_000 * each)),
        }
        for model, timing in timings.items()
    )
    note = (
        f"Means over folds with their standard errors, preprocessing included, on {summary['method']['hardware']}. "
        f"Predict is one batch of {count(round(next(iter(timings.values()))['batch_rows']), 'row')}."
    )
    return Section("Time and memory", table, [note])


def _format_seconds(usage: schema.Usage) -> str:
    seconds, error = usage["seconds"], usage["seconds_error"]
    return (duration(seconds) + (f" ±{error / seconds:.0%}" if error else "")) if seconds else ""


def _name_measure(summary: schema.EffectSummary | schema.CostsSummary) -> str:
    return humanise(summary["measure"] if summary["kind"] == "costs" else summary["effect"]["name"])


def tabulate_options(summary: schema.EffectSummary | schema.CostsSummary) -> Section:
    measure, unit = (
        _name_measure(summary),
        summary["unit"] if summary["kind"] == "costs" else summary["cost_unit"],
    )

    def to_row(option: schema.Option) -> dict[str, str]:
        is_behind = (option["times_best_ratio"] or 1) > 1
        mix = "a mix of " if option["dominance"] == "extended" else ""
        return {
            "": option["name"],
            f"Effect ({measure})": f"{option['effect']:.4g}",
            "Cost": precise(option["cost"]),
            "Per unit": format_optional(option["ratio"], precise),
            "Incremental": format_optional(option["incremental_ratio"], precise),
            "Effect to match": format_optional(option["effect_to_match_ratio"], figure) if is_behind else "",
            "Cost to match": format_optional(option["cost_to_match_ratio"], precise) if is_behind else "",
            "Dominated by": mix + series(option["dominated_by"], most=2),
        }

    options = sorted(summary["options"], key=lambda option: option["cost"])
    notes = [
        f"If a unit of {measure} is worth more than {format_price(option['incremental_ratio'], unit or '')}, "
        f"{option['name']} is a better buy than {option['incremental_to']}."
        for option in options
        if option["incremental_ratio"] is not None
    ]
    title = f"Cost-effectiveness, in {unit}" if unit else "Cost-effectiveness"
    return Section(title, tabulate(map(to_row, options)), notes)


def tabulate_break_even(summary: schema.EffectSummary | schema.CostsSummary) -> Section:
    """Against the best value, or among models the cheapest to start with. The JSON has every pair."""
    if len(summary["options"]) < 2:
        return Section("")
    first = min(summary["options"], key=lambda option: option["upfront"])["name"]
    first = summary["verdict"]["choice"] if summary["kind"] == "costs" else first
    rows = []
    for pair in summary["break_even"]:
        if pair["incumbent"] == first:
            ratio = _format_crossing(schema.get_crossing_per_effect(pair)) if pair["has_per_effect"] else ""
            name, in_cost = pair["challenger"], _format_crossing(pair)
            rows.append(
                {
                    "": name,
                    "In total cost": in_cost,
                    f"In cost for each unit of {_name_measure(summary)}": ratio,
                }
            )
    return Section(f"Break-even against {first}", tabulate(rows))


def _format_crossing(crossing: schema.Crossing) -> str:
    if crossing["run"] is None:
        return "never"
    if not crossing["run"]:
        return "cheaper throughout"
    when = ", ".join(filter(None, [span(crossing["days"]) if crossing["days"] else None, crossing["date"]]))
    late = ", too late: it is retrained first" if crossing["before_retraining"] is False else ""
    return f"run {crossing['run']:,}" + (f" ({when})" if when else "") + late
