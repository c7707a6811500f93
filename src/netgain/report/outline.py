"""A summary as sentences and tables, which the terminal, Markdown and the memo's appendix lay out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from netgain.appraise.words import count, duration, figure, money, number, percent, precise, series, span

Record = dict[str, Any]
Column = tuple[str, Callable[[Record], str]]

METRICS = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "mcc": "Matthews",
    "average_precision": "Avg precision",
    "roc_auc": "ROC AUC",
    "mean_absolute_error": "Mean abs. error",
}
MOST_SHOWN = 12


@dataclass(frozen=True)
class Section:
    title: str
    table: list[list[str]] = field(default_factory=list)  # the header first; the first column holds names
    notes: list[str] = field(default_factory=list)


def tabulate(records: Sequence[Record], *columns: Column) -> list[list[str]]:
    """A figure that a record lacks is left blank, and a column with no figures is left out."""

    def cell(write: Callable[[Record], str], record: Record) -> str:
        try:
            return write({key: value for key, value in record.items() if value is not None})
        except KeyError:
            return ""

    filled = [[title, *(cell(write, record) for record in records)] for title, write in columns]
    return [list(row) for row in zip(*(column for column in filled if any(column[1:])), strict=True)]


def interval(record: Record, key: str, write: Callable[[float, float], str] = number) -> str:
    low, high = record[f"{key}_low"], record[f"{key}_high"]
    return f"{write(low, (high - low) / 2)} to {write(high, (high - low) / 2)}"


def outline(summary: Record) -> list[Section]:
    """All but the verdict's text, most important first."""
    if summary["kind"] == "costs":
        sections = [_options(summary, ""), _break_even(summary)]
    elif summary["kind"] == "monitor":
        from netgain.report.deployment import monitor_sections

        sections = monitor_sections(summary)
    elif summary["kind"] == "effect":
        sections = [
            _effects(summary),
            _timing(summary),
            _options(summary, summary["cost_unit"]),
            _break_even(summary),
        ]
    else:
        parts = (
            _gains,
            _investment,
            _capacity,
            _segments,
            _drivers,
            _actions,
            _metrics,
            _timing,
            _sensitivity,
        )
        sections = [part(summary) for part in parts]
    return [section for section in (*sections, checks(summary)) if section.table or section.notes]


def checks(summary: Record) -> Section:
    return Section("Checks", notes=[f"{check['code']}: {check['message']}" for check in summary["checks"]])


def lead(summary: Record) -> list[str]:
    unpriced = summary.get("not_counted")
    return [summary["verdict"]["text"], *([f"Not counted: {'; '.join(unpriced)}."] if unpriced else [])]


def _method(summary: Record) -> list[str]:
    method, verdict = summary["method"], summary["verdict"]
    rows = count(summary["rows"], "row")
    if summary["rows"] < method["table_rows"]:
        rows = f"{summary['rows']:,} of {count(method['table_rows'], 'row')}"
    when = f", from {method['judged_from']} to {method['judged_to']}" if method["judged_from"] else ""
    notes = [
        f"Every figure covers the same {rows}{when}: {method['split']}. Intervals resample {method['resampled']}."
    ]
    if len(summary["candidates"]) > 1:
        notes.append(
            f"The figure in the verdict, and the interval of {verdict['leader']}, allow for its having been picked."
        )
    ruled_out = (c for c in summary["candidates"] if c["ruled_out"])
    return notes + [f"{candidate['name']} is ruled out: {candidate['ruled_out']}." for candidate in ruled_out]


def _gains(summary: Record) -> Section:
    unit, baseline = summary["unit"], summary["baseline"]
    ends = [
        baseline | {"name": f"{baseline['name']} (baseline)"},
        *([summary["perfect"] | {"name": "perfect foresight"}] * (summary["perfect"]["gain"] is not None)),
    ]
    several = len(summary["candidates"]) > 1
    table = tabulate(
        [*summary["candidates"], *ends],
        ("", lambda c: c["name"]),
        ("Gain", lambda c: number(c["gain"])),
        ("Uplift", lambda c: number(c["uplift"])),
        ("95% interval", lambda c: interval(c, "uplift")),
        ("Lift", lambda c: f"{c['lift']:.2%}"),
        ("Best", lambda c: f"{c['chance_best']:.0%}" if several else ""),
    )
    notes = _method(summary) + ["Best is the chance of being the best candidate."] * several
    for candidate in summary["candidates"]:
        if found := candidate.get("hindsight"):
            at = "no cut-off" if found["cutoff"] is None else f"a cut-off of {found['cutoff']:.8g}"
            notes.append(
                f"In hindsight, {candidate['model']} earns most with {at}: {money(found['gain'], unit)}. "
                "That was tuned on these very rows, so don't promise it."
            )
    return Section(f"Gain{f' in {unit}' if unit else ''}", table, notes)


def _effects(summary: Record) -> Section:
    table = tabulate(
        [*summary["candidates"], summary["baseline"]],
        ("", lambda c: c["name"]),
        ("Effect", lambda c: f"{c['effect']:.4f}"),
        ("Lead over no model", lambda c: f"{c['uplift']:.4f}"),
        ("95% interval", lambda c: interval(c, "uplift")),
        ("Best", lambda c: f"{c['chance_best']:.0%}"),
    )
    effect = summary["effect"]
    return Section(
        f"{effect['name']}{' (lower is better)' * effect['lower_is_better']}", table, _method(summary)
    )


def _investment(summary: Record) -> Section:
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
        (
            "Return",
            lambda c: (
                percent(c["roi"])
                if abs(c["roi"]) < 10
                else f"{c['roi']:.3g} x"
                if abs(c["roi"]) < 1e3
                else f"{c['roi']:,.0f} x"
            ),
        ),
        ("Payback", lambda c: span(c["payback_days"]) if "payback_days" in c else "never"),
    )
    note = (
        f"{count(life['runs'], 'run')} of {count(life['rows_per_run'], 'row')}, with "
        f"{count(life['retrainings'], 'retraining')}, discounted at {percent(life['discount_rate'])} a year."
    )
    return Section(f"Over {figure(life['years'])} year{'s' * (life['years'] != 1)}", table, [note])


def _capacity(summary: Record) -> Section:
    def at(multiple: float) -> Callable[[Record], str]:
        return lambda limit: number({p["multiple"]: p["gain"] for p in limit["curve"]}[multiple])

    table = tabulate(
        summary["capacity"],
        ("", lambda limit: limit["limit"]),
        ("Used", lambda limit: f"{limit['used']:,.0f} of {int(limit['allowed'] + 1e-6):,}"),
        ("One more is worth", lambda limit: number(limit["worth_of_one_more"])),
        ("Gain at half", at(0.5)),
        ("Gain at double", at(2)),
    )
    return Section(f"Capacity, for {summary['verdict']['leader']}", table)


def _segments(summary: Record) -> Section:
    if summary["segments"] is None:
        return Section("")
    table = tabulate(
        summary["segments"]["rows"],
        ("", lambda segment: segment["segment"]),
        ("Rows", lambda segment: f"{segment['rows']:,}"),
        ("Uplift", lambda segment: number(segment["uplift"])),
        ("95% interval", lambda segment: interval(segment, "uplift")),
    )
    return Section(f"{summary['verdict']['leader']}, by {summary['segments']['by']}", table)


def _drivers(summary: Record) -> Section:
    if not summary["importance"]:
        return Section("")
    table = tabulate(
        summary["importance"][:MOST_SHOWN],
        ("", lambda driver: driver["feature"]),
        ("Gain lost", lambda driver: number(driver["importance"])),
        ("95% interval", lambda driver: interval(driver, "importance")),
    )
    note = (
        "The gain that is lost on unseen rows when the model sees a feature shuffled. The payoff keeps the true "
        "values. Features that carry the same information cover for each other, so the figures don't add up."
    )
    return Section(f"What drives the gain of {summary['verdict']['leader']}", table, [note])


def _actions(summary: Record) -> Section:
    cells: dict[str, dict[str, str]] = {}
    for cell in summary["action_table"]:
        written = f"{cell['rows']:,.0f} ({number(cell['gain']).removesuffix('.00')})"
        cells.setdefault(cell["action"], {})[cell["outcome"]] = written if cell["rows"] else "0"
    outcomes = list(next(iter(cells.values()), ()))
    if not cells or max(len(cells), len(outcomes)) > MOST_SHOWN:
        return Section("")
    table = [["", *outcomes], *([action, *row.values()] for action, row in cells.items())]
    return Section(f"Actions of {summary['verdict']['leader']} against outcomes: rows (gain)", table)


def _metrics(summary: Record) -> Section:
    def metric(key: str) -> Callable[[Record], str]:
        return lambda candidate: f"{candidate['metrics'][key]:.3f}"

    baseline = [summary["baseline"] | {"name": "baseline"}] if "stock" in summary["baseline"] else []
    table = tabulate(
        summary["candidates"] + baseline,
        ("", lambda c: c["name"]),
        *((title, metric(key)) for key, title in METRICS.items()),
        ("Waste", lambda c: figure(c["stock"]["waste"])),
        ("Lost sales", lambda c: figure(c["stock"]["lost_sales"])),
        ("Fill rate", lambda c: "" if c["stock"]["fill_rate"] is None else f"{c['stock']['fill_rate']:.1%}"),
    )
    picks: dict[str, list[Record]] = {}
    for pick in summary["choosing_by"]:
        picks.setdefault(pick["choice"] if pick["cost"] > 0 else "", []).append(pick)
    notes = [
        f"Choosing by {series([METRICS[pick['metric']] for pick in alike], most=7, joint='or')} "
        + (
            f"picks {name}, and costs {money(alike[0]['cost'], summary['unit'])}."
            if name
            else "costs nothing here."
        )
        for name, alike in picks.items()
    ]
    return Section("Ordinary metrics", table, notes)


def _timing(summary: Record) -> Section:
    timed = list(
        {
            c["model"]: c["timing"] | {"name": c["model"]} for c in summary["candidates"] if "timing" in c
        }.values()
    )
    if not timed:
        return Section("")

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
    )
    note = (
        f"Means over folds with their standard errors, preprocessing included, on {summary['method']['hardware']}. "
        f"Predict is one batch of {count(round(timed[0]['batch_rows']), 'row')}."
    )
    return Section("Time and memory", table, [note])


def flips(summary: Record) -> list[tuple[Record, Record]]:
    """Where the verdict changes, nearest risks first. A swap between tied candidates is no news."""
    found = [
        (f, flip) for f in summary["sensitivity"]["figures"] for flip in f["flips"] if not flip["among_ties"]
    ]
    return sorted(found, key=lambda pair: not pair[1]["in_range"])


def flip_sentences(summary: Record) -> Iterator[str]:
    for stated, flip in flips(summary):
        inside = " That is within its stated range." if flip["in_range"] else ""
        yield (
            f"If {stated['name']} is {flip['direction']} {figure(flip['at'])} (it is taken to be "
            f"{figure(stated['value'])}), {flip['decision'].replace('keep', 'keep to')} {flip['choice']}.{inside}"
        )


def _sensitivity(summary: Record) -> Section:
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
    if any(row[1].endswith("*") for row in table):
        notes.append("* No range was stated, so this is a fifth either way.")
    return Section("What would change the answer", table, notes)


def _options(summary: Record, unit: str | None) -> Section:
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


def _break_even(summary: Record) -> Section:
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
