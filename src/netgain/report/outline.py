"""Which sentences and tables each kind of summary has. The terminal, Markdown and the memo lay them out."""

from netgain.report import comparison_tables, cost_tables, history_tables, monitor_tables, purchase_tables
from netgain.report.sections import Section
from netgain.summary import schema


def write_opening(summary: schema.Summary) -> list[str]:
    """The verdict, and what it doesn't count."""
    sentences = [summary["verdict"]["text"]]
    if (summary["kind"] == "payoff" or summary["kind"] == "effect") and summary["not_counted"]:
        sentences.append(f"Not counted: {'; '.join(summary['not_counted'])}.")
    return sentences


def build_outline(summary: schema.Summary) -> list[Section]:
    """All that follows the opening, most important first. A section with nothing to show is left out."""
    if summary["kind"] == "costs":
        options = cost_tables.tabulate_options(summary["options"], unit=None)
        sections = [options, cost_tables.tabulate_break_even(summary)]
    elif summary["kind"] == "monitor":
        retraining = monitor_tables.tabulate_retraining(summary["retraining"])
        sections = [
            *monitor_tables.tabulate_periods(summary),
            history_tables.tabulate_conversions(summary["conversions"]),
            purchase_tables.tabulate_bill(summary),
            retraining,
        ]
    elif summary["kind"] == "effect":
        sections = [
            comparison_tables.tabulate_effects(summary),
            cost_tables.tabulate_timing(summary),
            cost_tables.tabulate_options(summary["options"], summary["cost_unit"]),
            cost_tables.tabulate_break_even(summary),
        ]
    else:
        sections = [
            comparison_tables.tabulate_gains(summary),
            purchase_tables.tabulate_purchases(summary),
            history_tables.tabulate_swaps(summary),
            history_tables.tabulate_conversions(
                summary["history"]["conversions"] if "history" in summary else []
            ),
            cost_tables.tabulate_investment(summary),
            comparison_tables.tabulate_capacity(summary),
            comparison_tables.tabulate_segments(summary),
            comparison_tables.tabulate_importance(summary),
            comparison_tables.tabulate_actions(summary),
            comparison_tables.tabulate_metrics(summary),
            cost_tables.tabulate_timing(summary),
            comparison_tables.tabulate_sensitivity(summary),
        ]
    return [section for section in (*sections, list_checks(summary)) if section.table or section.notes]


def list_checks(summary: schema.Summary | schema.DecisionTotals) -> Section:
    return Section("Checks", notes=[f"{check['code']}: {check['message']}" for check in summary["checks"]])
