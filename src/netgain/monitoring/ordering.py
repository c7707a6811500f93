"""What the monitor needs for orders: the recent sales of each row, and the demand behind sold-out rows."""

from dataclasses import replace

import polars as pl

from netgain.case.rows import Rows
from netgain.decide.predictive_distribution import list_chances
from netgain.decide.scores import Scores
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.evaluation.sold_out import refuse_sales_above_stock
from netgain.inputs.action_log import bind_log
from netgain.inputs.recent_sales import RecentSales
from netgain.learn.lost_sales import condition_on_sales


def complete_orders(fitted: FittedPolicy, table: pl.DataFrame, rows: Rows, scores: Scores, seed: int) -> Rows:
    """`rows` with the rule of thumb that was known then, and with demand by the policy's own forecast.

    `table` has its pending outcomes blank, and `fitted` knows the others.
    """
    if (case := rows.case).lead_days:
        recent = fitted.recent or RecentSales.from_table(table, case)
        rows = replace(rows, rule_of_thumb=recent.apply_rule_of_thumb(table))
    if not case.is_capped:
        return rows
    rows = replace(rows, log=bind_log(table.fill_null(0), case))  # a pending row may have no stock yet
    refuse_sales_above_stock(rows)
    forecast = fitted.calibrator.forecast(scores)
    return condition_on_sales(rows, forecast, list_chances(forecast.shape[1]), seed)
