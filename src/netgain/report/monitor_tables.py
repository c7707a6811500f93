"""The tables of a monitor: each period against the promise, and whether retraining pays."""

from netgain.formatting import count, duration, number
from netgain.report.sections import Section, format_optional, tabulate
from netgain.summary import schema
from netgain.summary.phrases import format_interval


def tabulate_periods(summary: schema.MonitorSummary, most: int | None) -> tuple[Section, Section]:
    """The uplift of each period, or of the last few, and its gap from the promise by cause."""
    periods = summary["periods"][-most:] if most else list(summary["periods"])
    if len(periods) > 1:
        periods.append({**summary["total"], "period": "all", "alarm": False, "is_open": False})
    uplifts_of_all = ((p["uplift"] or 0, p["expected_uplift"], p["due_uplift"]) for p in periods)
    largest = max(abs(uplift or 0) for own in uplifts_of_all for uplift in own)

    def amount(value: float | None) -> str:
        return "" if value is None else number(value, 10 if largest >= 1_000 else None)

    uplifts = (
        {
            "": str(period["period"]),
            "Rows": f"{period['rows']:,}",
            "Pending": f"{period['pending_rows']:,}" if period["pending_rows"] else "",
            "Promised": amount(None if period["uplift"] is None else period["due_uplift"]),
            "Expected": amount(
                None if period["uplift"] is None else period["expected_uplift"] - period["pending_uplift"]
            ),
            "Realised": amount(period["uplift"]),
            "95% interval": format_interval(period["uplift_low"], period["uplift_high"]),
            "To come": amount(period["pending_uplift"]) if period["pending_rows"] else "",
            "Alarm": "yes" if period["alarm"] else "open" if period["is_open"] else "",
        }
        for period in periods
    )
    gaps = (
        {
            "": str(period["period"]),
            "Amounts": amount(period["amount_effect"]),
            "Model": amount(period["model_effect"]),
            "Actions": amount(period["action_effect"]) if summary["total"].get("action_effect") else "",
            "Exploring": amount(period["exploration_effect"])
            if summary["total"].get("exploration_effect")
            else "",
            "Volume": amount(period["volume_effect"]),
            "Realised gain": amount(period["gain"]),
            "Expected gain": amount(period["expected_gain"]),
        }
        for period in periods
    )
    unit, method = f" in {summary['unit']}" if summary["unit"] else "", summary["method"]
    notes = [
        "Promised, expected and realised cover the same rows: those with an outcome. Expected is what the model "
        f"foresaw, with actions {method['actions']}. Intervals resample {method['resampled']}."
    ]
    luck = "Model includes luck, so only the alarm says that the model has got worse."
    luck += f" Volume is no part of the gap: it sets the number of rows against {method['volume']}."
    by, baseline = summary["by"], summary["promise"]["baseline"]
    main = Section(f"Uplift over {baseline}{unit}", tabulate(uplifts, by), fine_print=notes)
    return main, Section(f"Gap from the promise, by cause{unit}", tabulate(gaps, by), [luck])


def tabulate_retraining(retraining: schema.Retraining | None) -> Section:
    if retraining is None:
        return Section("")
    row = {
        "Since": str(retraining["since"]),
        "Model's loss a period": number(retraining["loss_a_period"], retraining["loss_a_period"]),
        "A year": format_optional(retraining["loss_a_year"], lambda loss: number(loss, loss)),
        "Training time": format_optional(retraining["training_seconds"], duration),
        "Its cost": format_optional(retraining["cost"], number),
        "Repaid after": format_optional(retraining["payback_rows"], lambda n: count(max(1, round(n)), "row")),
    }
    note = "This assumes that retraining on recent rows restores the promise."
    if retraining["is_shortfall"]:
        note = "The loss is how far the gain fell short of its forecast. Retraining may win back only a part."
    return Section("Retraining", tabulate([row]), [note])
