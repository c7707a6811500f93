"""What `decide` and `monitor` found, as sentences and tables."""

from collections.abc import Callable

from netgain.formatting import count, duration, money, number
from netgain.report.sections import Record, Section, interval, tabulate


def decided(totals: Record, path: str, *, has_promise: bool) -> list[str]:
    actions = ", ".join(f"{name} {size:,.10g}" for name, size in totals["actions"].items())
    return [
        f"Wrote {count(totals['rows'], 'row')} to {path}: {actions}.",
        f"They are expected to gain {money(totals['expected_gain'], totals['unit'])} in all.",
        *([] if has_promise else ["The assumptions were changed, so the policy's promise doesn't apply."]),
        *(f"{check['code']}: {check['message']}" for check in totals["checks"]),
    ]


def monitor_sections(summary: Record) -> list[Section]:
    lines = [*summary["periods"], *([summary["total"] | {"period": "all"}] * (len(summary["periods"]) > 1))]
    largest = max(
        abs(line[key] or 0) for line in lines for key in ("uplift", "expected_uplift", "promised_uplift")
    )

    def amount(key: str) -> Callable[[Record], str]:
        return lambda line: number(line[key], 10 if largest >= 1_000 else None)

    unit, method = f" in {summary['unit']}" if summary["unit"] else "", summary["method"]
    uplift = tabulate(
        lines,
        (summary["by"], lambda line: str(line["period"])),
        ("Rows", lambda line: f"{line['rows']:,}"),
        ("Pending", lambda line: f"{line['pending_rows']:,}" if line["pending_rows"] else ""),
        ("Promised", amount("promised_uplift")),
        ("Expected", amount("expected_uplift")),
        ("Realised", amount("uplift")),
        ("95% interval", lambda line: interval(line, "uplift")),
        ("To come", lambda line: amount("pending_uplift")(line) if line["pending_rows"] else ""),
        ("Alarm", lambda line: "yes" if line["alarm"] else ""),
    )
    gap = tabulate(
        lines,
        (summary["by"], lambda line: str(line["period"])),
        ("Volume", amount("volume_effect")),
        ("Amounts", amount("amount_effect")),
        ("Model", amount("model_effect")),
        ("Realised gain", amount("gain")),
        ("Expected gain", amount("expected_gain")),
    )
    how = (
        f"Promised is for {method['volume']}, and expected is what the model foresaw for these rows, with "
        f"actions {method['actions']}. Intervals resample {method['resampled']}."
    )
    waiting = ["Realised covers the rows that have an outcome. To come is expected of the rest."]
    luck = "Model includes luck, so only the alarm says that the model has got worse."
    return [
        Section(
            f"Uplift over {summary['promise']['baseline']}{unit}",
            uplift,
            [how, *waiting * bool(summary["pending_rows"])],
        ),
        Section(f"Gap from the promise, by cause{unit}", gap, [luck]),
        _retraining(summary),
    ]


def _retraining(summary: Record) -> Section:
    if (found := summary["retraining"]) is None:
        return Section("")
    table = tabulate(
        [found],
        ("Since", lambda r: str(r["since"])),
        ("Loss a period", lambda r: number(r["loss_a_period"], r["loss_a_period"])),
        ("Loss a year", lambda r: number(r["loss_a_year"], r["loss_a_year"])),
        ("Training time", lambda r: duration(r["training_seconds"])),
        ("Its cost", lambda r: number(r["cost"])),
        ("Repaid after", lambda r: count(max(1, round(r["payback_rows"])), "row")),
    )
    note = "This assumes that retraining on recent rows restores the promise."
    if found["is_shortfall"]:
        note = "The loss is how far the gain fell short of its forecast. Retraining may win back only a part."
    return Section("Retraining", table, [note])
