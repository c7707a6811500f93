"""The tables on what candidates take to run, and whether they repay it."""

from netgain.formatting import count, duration, figure, number, percent, precise, series, span
from netgain.report.sections import Section, format_optional, tabulate
from netgain.summary import schema
from netgain.summary.lookup import label_candidate, list_contenders
from netgain.summary.phrases import format_interval, format_years


def tabulate_investment(summary: schema.PayoffSummary) -> Section:
    lifetime = summary["lifetime"]
    if lifetime is None:
        return Section("")
    table = tabulate(
        {
            "": label_candidate(summary, candidate["name"]),
            "Uplift a year": f"{candidate['uplift_a_year']:,.0f}",
            "Lifetime cost": number(candidate["cost"]["present_value"]),
            "Net present value": f"{candidate['npv']:,.0f}",
            "95% interval": format_interval(candidate["npv_low"], candidate["npv_high"]),
            "Return": format_optional(candidate["roi"], lambda roi: f"{figure(roi)} x"),
            "Payback": _format_payback(candidate),
        }
        for candidate in list_contenders(summary)
    )
    notes = [
        f"{count(lifetime['runs'], 'run')} of {count(lifetime['rows_per_run'], 'row')}, with "
        f"{count(lifetime['retrainings'], 'retraining')}, discounted at {percent(lifetime['discount_rate'])} a year."
    ]
    if len(list_contenders(summary)) > 1:
        leader, npv = label_candidate(summary, summary["verdict"]["leader"]), lifetime["leader"]["npv"]
        notes.append(f"Less the luck of being picked, {leader} is worth {npv:,.0f}.")
    return Section(f"Over {format_years(lifetime['years'])}", table, notes)


def _format_payback(appraisal: schema.Appraisal) -> str:
    days = appraisal["payback_days"]
    return "" if not appraisal["cost"]["present_value"] else "never" if days is None else span(days)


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
            "Fit CPU": duration(timing["fit"]["cpu_seconds"]),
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


def tabulate_options(options: list[schema.Option], unit: str | None) -> Section:
    def to_row(option: schema.Option) -> dict[str, str]:
        is_behind = (option["times_best_ratio"] or 1) > 1
        mix = "a mix of " if option["dominance"] == "extended" else ""
        return {
            "": option["name"],
            "Effect": f"{option['effect']:.4g}",
            "Cost": precise(option["cost"]),
            "Per effect": format_optional(option["ratio"], precise),
            "Incremental": format_optional(option["incremental_ratio"], precise),
            "Effect to match": format_optional(option["effect_to_match_ratio"], figure) if is_behind else "",
            "Cost to match": format_optional(option["cost_to_match_ratio"], precise) if is_behind else "",
            "Dominated by": mix + series(option["dominated_by"], most=2),
        }

    options = sorted(options, key=lambda option: option["cost"])
    notes = [
        f"If a unit of effect is worth more than {precise(option['incremental_ratio'])}, "
        f"{option['name']} is a better buy than {option['incremental_to']}."
        for option in options
        if option["incremental_ratio"] is not None
    ]
    title = f"Cost-effectiveness, in {unit}" if unit else "Cost-effectiveness"
    return Section(title, tabulate(map(to_row, options)), notes)


def tabulate_break_even(summary: schema.EffectSummary | schema.CostsSummary) -> Section:
    """Against the option that is cheapest to start with. The JSON has every pair."""
    if len(summary["options"]) < 2:
        return Section("")
    first = min(summary["options"], key=lambda option: option["upfront"])["name"]
    rows = []
    for pair in summary["break_even"]:
        if pair["incumbent"] == first:
            ratio = _format_crossing(schema.get_crossing_per_effect(pair)) if pair["has_per_effect"] else ""
            name, in_cost = pair["challenger"], _format_crossing(pair)
            rows.append({"": name, "In cost": in_cost, "In cost per effect": ratio})
    return Section(f"Break-even against {first}", tabulate(rows))


def _format_crossing(crossing: schema.Crossing) -> str:
    if crossing["run"] is None:
        return "never"
    when = ", ".join(filter(None, [span(crossing["days"]) if crossing["days"] else None, crossing["date"]]))
    late = ", too late: it is retrained first" if crossing["before_retraining"] is False else ""
    return f"run {crossing['run']:,}" + (f" ({when})" if when else "") + late
