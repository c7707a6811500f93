"""Which sentences and tables each kind of summary has. The terminal, Markdown and the memo lay them out."""

from netgain.report import comparison_tables, cost_tables, history_tables, monitor_tables, purchase_tables
from netgain.report.sections import MOST_SHOWN, Section
from netgain.summary import schema
from netgain.summary.action import word_action, word_rule
from netgain.summary.lookup import is_model_adopted


def write_opening(summary: schema.Summary) -> list[str]:
    """The verdict, the action that it comes to, and what it doesn't count."""
    sentences = [summary["verdict"]["text"]]
    if (
        summary["kind"] == "payoff"
        and is_model_adopted(summary)
        and summary.get("policy") in (None, summary["verdict"]["choice"])
    ):
        sentences.append(word_action(summary))
    if summary["kind"] == "payoff" and "saved_rule" in summary:
        sentences.append(word_rule(summary["saved_rule"], summary))
    if (summary["kind"] == "payoff" or summary["kind"] == "effect") and summary["not_counted"]:
        sentences.append(f"Not counted: {'; '.join(summary['not_counted'])}.")
    return sentences


def build_outline(summary: schema.Summary, *, details: bool = False) -> list[Section]:
    """All that follows the opening: the candidates, what was asked for, any `details`, and the doubts."""
    more: list[Section] = []
    if summary["kind"] == "costs":
        main = [cost_tables.tabulate_options(summary), cost_tables.tabulate_break_even(summary)]
    elif summary["kind"] == "monitor":
        uplifts, gaps = monitor_tables.tabulate_periods(summary, None if details else MOST_SHOWN)
        main = [uplifts, history_tables.tabulate_conversions(summary["conversions"])]
        more = [
            gaps,
            purchase_tables.tabulate_bill(summary),
            monitor_tables.tabulate_retraining(summary["retraining"]),
        ]
    elif summary["kind"] == "effect":
        main = [comparison_tables.tabulate_effects(summary), cost_tables.tabulate_options(summary)]
        more = [cost_tables.tabulate_timing(summary), cost_tables.tabulate_break_even(summary)]
    else:
        main = [
            comparison_tables.tabulate_gains(summary),
            purchase_tables.tabulate_purchases(summary),
            history_tables.tabulate_swaps(summary),
            history_tables.tabulate_conversions(
                summary["history"]["conversions"] if "history" in summary else []
            ),
            comparison_tables.tabulate_segments(summary),
            comparison_tables.tabulate_importance(summary),
        ]
        more = [
            cost_tables.tabulate_investment(summary),
            comparison_tables.tabulate_capacity(summary),
            comparison_tables.tabulate_actions(summary),
            comparison_tables.tabulate_metrics(summary),
            cost_tables.tabulate_timing(summary),
        ]
    doubts = [list_checks(summary)]
    if summary["kind"] == "payoff":
        doubts.insert(0, comparison_tables.tabulate_sensitivity(summary, details=details))
    return [
        section for section in (*main, *(more if details else ()), *doubts) if section.table or section.notes
    ]


def list_checks(summary: schema.Summary | schema.DecisionTotals) -> Section:
    return Section("Checks", notes=[f"{check['code']}: {check['message']}" for check in summary["checks"]])
