"""A summary as sentences and tables, which the terminal, Markdown and the memo's appendix lay out."""

from collections.abc import Callable

from netgain.formatting import count, figure, money, number, series
from netgain.report.cost_tables import break_even_section, investment_section, options_section, timing_section
from netgain.report.monitor_tables import monitor_sections
from netgain.report.sections import MOST_SHOWN, Record, Section, interval, tabulate
from netgain.report.sensitivity_table import sensitivity_section

METRICS = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "mcc": "Matthews",
    "average_precision": "Avg precision",
    "roc_auc": "ROC AUC",
    "mean_absolute_error": "Mean abs. error",
}


def outline(summary: Record) -> list[Section]:
    """All but the verdict's text, most important first."""
    if summary["kind"] == "costs":
        sections = [options_section(summary, ""), break_even_section(summary)]
    elif summary["kind"] == "monitor":
        sections = monitor_sections(summary)
    elif summary["kind"] == "effect":
        sections = [
            _effects(summary),
            timing_section(summary),
            options_section(summary, summary["cost_unit"]),
            break_even_section(summary),
        ]
    else:
        parts = (
            _gains,
            investment_section,
            _capacity,
            _segments,
            _drivers,
            _actions,
            _metrics,
            timing_section,
            sensitivity_section,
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
    as_names = len(summary["candidates"]) > 1
    net = " after its running cost, which also sets the order" if summary["lifetime"] else ""
    table = tabulate(
        [*summary["candidates"], *ends],
        ("", lambda c: c["name"]),
        ("Gain", lambda c: number(c["gain"])),
        ("Uplift", lambda c: number(c["uplift"])),
        ("95% interval", lambda c: interval(c, "uplift")),
        ("Lift", lambda c: f"{c['lift']:.2%}"),
        ("Best", lambda c: f"{c['chance_best']:.0%}" if as_names else ""),
    )
    notes = _method(summary) + [f"Best is the chance of being the best candidate{net}."] * as_names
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
    case = summary["case"]
    corner = f"{case['quantity'].get('name', 'quantity')} by {case['outcome']}" if "quantity" in case else ""
    table = [[corner, *outcomes], *([action, *row.values()] for action, row in cells.items())]
    return Section(f"Actions of {summary['verdict']['leader']} against outcomes: rows (gain)", table)


def _metrics(summary: Record) -> Section:
    def metric(key: str) -> Callable[[Record], str]:
        return lambda candidate: f"{candidate['metrics'][key]:.3f}"

    baseline = [summary["baseline"] | {"name": "baseline"}] if "stock" in summary["baseline"] else []
    table = tabulate(
        summary["candidates"] + baseline,
        ("", lambda c: c["name"]),
        *((title, metric(key)) for key, title in METRICS.items()),
        ("Mean quantity", lambda c: figure(c["stock"]["mean_quantity"])),
        ("Waste", lambda c: figure(c["stock"]["waste"])),
        ("Lost sales", lambda c: figure(c["stock"]["lost_sales"])),
        ("Fill rate", lambda c: "" if c["stock"]["fill_rate"] is None else f"{c['stock']['fill_rate']:.1%}"),
    )
    over = " of net present value" if summary["lifetime"] else ""
    picks: dict[str, list[Record]] = {}
    for pick in summary["choosing_by"]:
        picks.setdefault(pick["choice"] if pick["cost"] > 0 else "", []).append(pick)
    notes = [
        f"Choosing by {series([METRICS[pick['metric']] for pick in alike], most=7, joint='or')} "
        + (
            f"picks {name}, and costs {money(alike[0]['cost'], summary['unit'])}{over}."
            if name
            else "costs nothing here."
        )
        for name, alike in picks.items()
    ]
    outcome = summary["method"]["scored_outcome"]
    return Section(f"Ordinary metrics{f', for the outcome {outcome}' if outcome else ''}", table, notes)
