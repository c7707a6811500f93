"""The sections on what candidates take to run, and whether they repay it."""

from collections.abc import Callable

from netgain.formatting import count, duration, figure, number, percent, precise, series, span
from netgain.report.sections import Record, Section, interval, tabulate


def investment_section(summary: Record) -> Section:
    life = summary["lifetime"]
    if life is None:
        return Section("")
    table = tabulate(
        summary["candidates"],
        ("", lambda c: c["name"]),
        ("Uplift a year", lambda c: f"{c['uplift_a_year']:,.0f}"),
        ("Lifetime cost", lambda c: number(c["cost"]["present_value"])),
        ("Net present value", lambda c: f"{c['npv']:,.0f}"),
        ("95% interval", lambda c: interval(c, "npv")),
        ("Return", lambda c: f"{figure(c['roi'])} x"),
        ("Payback", lambda c: _payback(c) if c["cost"]["present_value"] else ""),
    )
    note = (
        f"{count(life['runs'], 'run')} of {count(life['rows_per_run'], 'row')}, with "
        f"{count(life['retrainings'], 'retraining')}, discounted at {percent(life['discount_rate'])} a year."
    )
    verdict, notes = summary["verdict"], [note]
    if len(summary["candidates"]) > 1:
        notes.append(
            f"Less the luck of being picked, {verdict['leader']} is worth {life['leader']['npv']:,.0f}."
        )
    return Section(f"Over {figure(life['years'])} year{'s' * (life['years'] != 1)}", table, notes)


def _payback(candidate: Record) -> str:
    return span(candidate["payback_days"]) if "payback_days" in candidate else "never"


def timing_section(summary: Record) -> Section:
    timed = list(
        {
            c["model"]: c["timing"] | {"name": c["model"]} for c in summary["candidates"] if "timing" in c
        }.values()
    )
    if not timed:
        return Section("")
    # Shown, but never ranked by: the quickest way to earn a little is seldom the way to earn most.
    is_in_time = summary["kind"] == "payoff" and summary["cost_unit"] == "seconds"
    ratios = {o["name"]: o["ratio"] for o in summary["options"] if is_in_time and o["ratio"] is not None}

    def mean(stage: str) -> Callable[[Record], str]:
        def write(timing: Record) -> str:
            seconds, error = timing[stage]["seconds"], timing[stage]["seconds_error"]
            return (duration(seconds) + (f" ±{error / seconds:.0%}" if error else "")) if seconds else ""

        return write

    table = tabulate(
        timed,
        ("", lambda timing: timing["name"]),
        ("Fit", mean("fit")),
        ("Fit CPU", lambda timing: duration(timing["fit"]["cpu_seconds"])),
        ("Search", mean("search")),
        ("Predict", mean("predict")),
        (
            "Memory",
            lambda timing: f"{max(timing[s]['peak_bytes'] for s in ('fit', 'predict')) / 1e6:,.0f} MB",
        ),
        ("Model", lambda timing: f"{figure(timing['model_bytes'] / 1e3)} kB"),
        ("Time per 1,000 gained", lambda timing: duration(1_000 * ratios[timing["name"]])),
    )
    note = (
        f"Means over folds with their standard errors, preprocessing included, on {summary['method']['hardware']}. "
        f"Predict is one batch of {count(round(timed[0]['batch_rows']), 'row')}."
    )
    return Section("Time and memory", table, [note])


def options_section(summary: Record, unit: str | None) -> Section:
    def standing(option: Record) -> str:
        if option["dominated"]:
            return (
                f"{'a mix of ' * (option['dominance'] == 'extended')}{series(option['dominated_by'], most=2)}"
            )
        return ""

    options = sorted(summary["options"], key=lambda option: option["cost"])
    table = tabulate(
        options,
        ("", lambda option: option["name"]),
        ("Effect", lambda option: f"{option['effect']:.4g}"),
        ("Cost", lambda option: precise(option["cost"])),
        ("Per effect", lambda option: precise(option["ratio"])),
        ("Incremental", lambda option: precise(option["incremental_ratio"])),
        (
            "Effect to match",
            lambda o: figure(o["effect_to_match_ratio"]) if o["times_best_ratio"] > 1 else "",
        ),
        ("Cost to match", lambda o: precise(o["cost_to_match_ratio"]) if o["times_best_ratio"] > 1 else ""),
        ("Dominated by", standing),
    )
    notes = [
        f"If a unit of effect is worth more than {precise(option['incremental_ratio'])}, "
        f"{option['name']} is a better buy than {option['incremental_to']}."
        for option in options
        if option["incremental_ratio"] is not None
    ]
    return Section(f"Cost-effectiveness{f', in {unit}' if unit else ''}", table, notes)


def break_even_section(summary: Record) -> Section:
    """Against the option that is cheapest to start with. The JSON has every pair."""
    if len(summary["options"]) < 2:
        return Section("")
    first = min(summary["options"], key=lambda option: option["upfront"])["name"]

    def when(suffix: str) -> Callable[[Record], str]:
        def write(pair: Record) -> str:
            if suffix and not pair["has_per_effect"]:
                return ""
            if f"run{suffix}" not in pair:
                return "never"
            timing = [span(pair[f"days{suffix}"])] if pair.get(f"days{suffix}") else []
            timing += [pair[f"date{suffix}"]] if f"date{suffix}" in pair else []
            late = (
                ", too late: it is retrained first" if pair.get(f"before_retraining{suffix}") is False else ""
            )
            return f"run {pair[f'run{suffix}']:,}" + (f" ({', '.join(timing)})" if timing else "") + late

        return write

    pairs = [pair for pair in summary["break_even"] if pair["incumbent"] == first]
    table = tabulate(
        pairs,
        ("", lambda p: p["challenger"]),
        ("In cost", when("")),
        ("In cost per effect", when("_per_effect")),
    )
    return Section(f"Break-even against {first}", table)
