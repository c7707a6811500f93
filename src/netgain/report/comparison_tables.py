"""The tables of a comparison: gains, actions, ordinary metrics and sensitivity."""

from netgain.evaluation.segments import OTHERS
from netgain.formatting import count, figure, money, number, series
from netgain.report.sections import MOST_SHOWN, Section, format_optional, tabulate
from netgain.summary import schema
from netgain.summary.action import Words
from netgain.summary.lookup import (
    find_ends,
    find_leading_model,
    has_material_costs,
    label_candidate,
    list_contenders,
)
from netgain.summary.phrases import capitalise, format_ends, format_interval
from netgain.summary.wording import NO_FLIP, word_chance_right, word_flips

METRICS: dict[schema.Metric, str] = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "mcc": "Matthews",
    "average_precision": "Avg precision",
    "roc_auc": "ROC AUC",
    "mean_absolute_error": "Mean abs. error",
}


def tabulate_gains(summary: schema.PayoffSummary) -> Section:
    unit, baseline, contenders = summary["unit"], summary["baseline"], list_contenders(summary)
    has_rivals, is_costly = len(contenders) > 1, has_material_costs(summary)
    rows = [
        {
            "": label_candidate(summary, candidate["name"]),
            "Gain": number(candidate["gain"]),
            "Bill": format_optional(candidate.get("bill"), number),
            "Uplift": number(candidate["uplift"]),
            "95% interval": format_interval(candidate["uplift_low"], candidate["uplift_high"]),
            "Lift": format_optional(candidate["lift"], "{:.2%}".format),
            "Best": f"{candidate['chance_best']:.0%}" if has_rivals else "",
            "Net present value": f"{candidate['npv']:,.0f}" if is_costly else "",
        }
        for candidate in contenders
    ]
    rows.append({"": f"{baseline['name']} (baseline)", "Gain": number(baseline["gain"])})
    if (perfect := summary["perfect"]["gain"]) is not None:
        rows.append({"": "perfect foresight", "Gain": number(perfect)})
    notes, doubts = _describe_method(summary)
    if has_rivals:
        net = " after its running cost, which also sets the order" if summary["lifetime"] else ""
        notes.append(f"Best is the chance of being the best candidate{net}.")
    for candidate in summary["candidates"]:
        if found := candidate.get("hindsight"):
            at = "no cut-off" if found["cutoff"] is None else f"a cut-off of {found['cutoff']:.8g}"
            at += ", acting at or below it" if found.get("reversed") and found["cutoff"] is not None else ""
            doubts.append(
                f"In hindsight, {candidate['model']} earns most with {at}: {money(found['gain'], unit)}. "
                "That was tuned on these very rows, so don't promise it."
            )
    title = f"Gain{f' in {unit}' if unit else ''} on {count(summary['rows'], 'row')}"
    return Section(title, tabulate(rows), doubts, notes)


def tabulate_effects(summary: schema.EffectSummary) -> Section:
    effect, baseline = summary["effect"], summary["baseline"]
    rows = [
        {
            "": candidate["name"],
            "Effect": f"{candidate['effect']:.4f}",
            "Lead over no model": f"{candidate['uplift']:.4f}",
            "95% interval": format_interval(candidate["uplift_low"], candidate["uplift_high"]),
            "Best": f"{candidate['chance_best']:.0%}",
        }
        for candidate in summary["candidates"]
    ]
    rows.append({"": baseline["name"], "Effect": f"{baseline['effect']:.4f}"})
    title = effect["name"] + (" (lower is better)" if effect["lower_is_better"] else "")
    notes, doubts = _describe_method(summary)
    return Section(title, tabulate(rows), doubts, notes)


def _describe_method(summary: schema.ComparisonSummary) -> tuple[list[str], list[str]]:
    """The fine print, and the candidates that are ruled out."""
    method = summary["method"]
    rows = count(summary["rows"], "row")
    if summary["rows"] < method["table_rows"]:
        rows = f"{summary['rows']:,} of {count(method['table_rows'], 'row')}"
    when = f", from {method['judged_from']} to {method['judged_to']}" if method["judged_from"] else ""
    scope = f"Every figure covers the same {rows}{when}: {method['split']}."
    notes = [f"{scope} Intervals resample {method['resampled']}."]
    if len(list_contenders(summary)) > 1:
        figures = f"The figure in the verdict, and the interval of {_label_leader(summary)},"
        notes.append(f"{figures} allow for its having been picked.")
    ruled_out = (c for c in summary["candidates"] if c["ruled_out"])
    return notes, [f"{candidate['name']} is ruled out: {candidate['ruled_out']}." for candidate in ruled_out]


def _label_leader(summary: schema.ComparisonSummary) -> str:
    return label_candidate(summary, summary["verdict"]["leader"])


def tabulate_capacity(summary: schema.PayoffSummary) -> Section:
    def to_row(limit: schema.CapacityUse) -> dict[str, str]:
        gains = {point["multiple"]: point["gain"] for point in limit["curve"]}  # of the sizes that can be met
        return {
            "": limit["limit"],
            "Used": f"{limit['used']:,.0f} of {int(limit['allowed'] + 1e-6):,}",
            "One more is worth": format_optional(limit["worth_of_one_more"], number),
            "Gain at half": format_optional(gains.get(0.5), number),
            "Gain at double": format_optional(gains.get(2), number),
        }

    table = tabulate(map(to_row, summary["capacity"]))
    return Section(f"Capacity, for {find_leading_model(summary)['name']}", table)


def tabulate_segments(summary: schema.PayoffSummary) -> Section:
    if summary["segments"] is None:
        return Section("")
    table = tabulate(
        {
            "": segment["segment"],
            "Rows": f"{segment['rows']:,}",
            "Uplift": number(segment["uplift"]),
            "95% interval": format_interval(segment["uplift_low"], segment["uplift_high"]),
        }
        for segment in summary["segments"]["rows"]
    )
    pooled = ["A group that is small, or may be one person, is pooled."] * any(
        row[0] == OTHERS for row in table
    )
    return Section(f"{_label_leader(summary)}, by {summary['segments']['by']}", table, pooled)


def tabulate_importance(summary: schema.PayoffSummary) -> Section:
    if not summary["importance"]:
        return Section("")
    table = tabulate(
        {
            "": feature["feature"],
            "Gain lost": number(feature["importance"]),
            "95% interval": format_interval(feature["importance_low"], feature["importance_high"]),
        }
        for feature in summary["importance"][:MOST_SHOWN]
    )
    note = (
        "The gain that is lost on unseen rows when the model sees a feature shuffled. The payoff keeps the true "
        "values. Features that carry the same information cover for each other, so the figures don't add up."
    )
    best_first = [find_leading_model(summary), *summary["candidates"]]
    trained = next((each for each in best_first if "timing" in each), best_first[0])
    return Section(f"What drives the gain of {trained['name']}", table, [note])


def tabulate_actions(summary: schema.PayoffSummary) -> Section:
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
    return Section(f"Actions of {_label_leader(summary)} against outcomes: rows (gain)", table)


def tabulate_metrics(summary: schema.PayoffSummary) -> Section:
    if "history" in summary:
        return Section("")
    rows, words = [], Words.from_case(summary["case"])
    for candidate in summary["candidates"]:
        row = {"": candidate["name"]}
        for metric, title in METRICS.items():  # saved actions have no scores to rank, and so no ROC AUC
            row[title] = format_optional(candidate["metrics"].get(metric), "{:.3f}".format)
        rows.append(row | _format_stock(candidate["stock"], words) if "quantity" in summary["case"] else row)
    if "quantity" in summary["case"]:
        rows.append({"": "baseline", **_format_stock(summary["baseline"]["stock"], words)})
    over = " of net present value" if summary["lifetime"] else ""
    picks: dict[str, list[schema.MetricChoice]] = {}
    for pick in summary["choosing_by"]:
        picks.setdefault(pick["choice"] if pick["cost"] > 0 else "", []).append(pick)
    notes = []
    for name, alike in picks.items():
        metrics = series([METRICS[pick["metric"]] for pick in alike], most=7, joint="or")
        loss = f"picks {name}, and costs {money(alike[0]['cost'], summary['unit'])}{over}"
        notes.append(f"Choosing by {metrics} {loss if name else 'costs nothing here'}.")
    outcome = summary["method"]["scored_outcome"]
    title = f"Ordinary metrics, for the outcome {outcome}" if outcome else "Ordinary metrics"
    return Section(title, tabulate(rows), notes)


def _format_stock(stock: schema.Stock, words: Words) -> dict[str, str]:
    return {
        "Mean quantity": figure(stock["mean_quantity"]),
        capitalise(words.too_much): figure(stock["waste"]),
        capitalise(words.too_little): figure(stock["lost_sales"]),
        "Fill rate": format_optional(stock["fill_rate"] if words.is_stock else None, "{:.1%}".format),
    }


def tabulate_sensitivity(summary: schema.PayoffSummary, *, details: bool) -> Section:
    study = summary["sensitivity"]
    if study is None:
        return Section("")
    within = max(varied["swing"] for varied in study["figures"]) / 10
    measure = "Net present value" if study["measure"] == "npv" else "Uplift"
    shown = [f for f in study["figures"][:MOST_SHOWN] if f["swing"] > within / 100 or f["is_ranged"]]
    table = tabulate(
        {
            "": varied["name"],
            "Range": f"{figure(varied['low'])} to {figure(varied['high'])}{'' if varied['is_ranged'] else '*'}",
            measure: format_ends(*find_ends(varied)),
            "Worth knowing": format_optional(
                worth if (worth := varied["worth_knowing"] or 0) > within / 100 else None,
                lambda v: number(v, within),
            ),
        }
        for varied in shown
    )
    findings = word_flips(summary)[: None if details else 3] or [NO_FLIP]
    if study["chance_right"] is not None:
        findings.append(word_chance_right(study["chance_right"]))
    notes = [finding.terminal for finding in findings]
    if not details:
        return Section("What would change the answer", notes=notes)
    if "baseline" not in summary["case"]:
        notes.append("The baseline is chosen afresh under each value, so the uplift can fall both ways.")
    if not all(varied["is_ranged"] for varied in shown):
        notes.append("* No range was stated, so this is a fifth either way.")
    return Section("What would change the answer", table, notes)
