"""The reference that the monitor holds a policy to: statistics of the rows that its promise was made on."""

import math
from dataclasses import dataclass, field

import numpy as np

from netgain.arrays import Floats, PerRow
from netgain.decide.baseline import FIXED_MIX, SeriesConstants
from netgain.decide.problems import QuantityProblem
from netgain.decide.row_view import RowView
from netgain.decide.rule_fitting import RULE_FIT_ROWS
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.confidence_intervals import UpliftEstimates
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.monitoring.statistics import ReferenceForecasts, Statistics, row_statistics

PROMISE_TAIL = 0.01  # the chance that luck raised a reference ratio by more than its margin


@dataclass(frozen=True)
class ReferenceRatio:
    """A ratio of two sums on the promise's rows, and its one-sided margin of error."""

    ratio: float
    margin: float = field(metadata={"key": "doubt"})

    @classmethod
    def from_sums(cls, numerator: Floats, denominator: Floats, stake: float) -> "ReferenceRatio":
        if not (total := float(denominator.sum())) > 0:
            return cls(0.0, math.inf)
        ratio = float(numerator.sum()) / total
        return cls(ratio, lower_margin(numerator - ratio * denominator, stake, PROMISE_TAIL) / total)


@dataclass(frozen=True)
class Reference:
    """Amounts are for one row of weight 1. `Statistics` explains the sums."""

    baseline: float | None  # the action's index or the quantity, unless it varies from row to row
    forecasts: ReferenceForecasts = field(metadata={"key": "usual"})
    headroom: float = field(metadata={"key": "opening"})
    reference_headroom: float = field(metadata={"key": "potential"})
    covariance_stake: float = field(metadata={"key": "surprise"})  # what one more rare outcome adds to it
    money: ReferenceRatio  # unexpected uplift over headroom
    forecast: ReferenceRatio  # covariance over forecast variance: the calibration slope
    ranking: ReferenceRatio  # covariance over outcome variance: the share of variance explained
    constants: SeriesConstants | None = None  # where the baseline is each series' best constant

    @classmethod
    def from_comparison(cls, comparison: Comparison, index: int) -> "Reference":
        """For one candidate, from the judged rows, each with its own fold's rule and forecast."""
        data, selection = comparison.evaluation_set, comparison.selection
        candidate, ledger = comparison.candidates[index], comparison.ledgers[index]
        model = data.models[candidate.model]
        assert candidate.rule_spec
        calibrators = list(map(candidate.rule_spec.calibrator, candidate.rules, model.rule_data.samples))
        sample = model.held_out.view(model.scores, RULE_FIT_ROWS)[1]
        forecasts = ReferenceForecasts.from_rows(sample.rows, np.array(sample.forecast(calibrators)).T)

        def summands(view: RowView, action: PerRow) -> dict[str, PerRow]:
            found = row_statistics(view, action, view.forecast(calibrators), forecasts)
            size = np.abs(found.covariance)
            square = size * size / np.where(view.weight > 0, view.weight, 1.0)
            return found._asdict() | {"size": size, "square": square}

        found = data.aggregate(candidate, ledger, summands, RULE_FIT_ROWS)
        covariance_stake = float(found.pop("square").sum() / (found.pop("size").sum() or 1))
        sums, stake = Statistics(**found), covariance_stake * selection.weight / selection.rows
        typical_loss = selection.estimates.stakes[0, index]
        varies = (
            selection.case.baseline_column
            or selection.case.baseline_rule
            or selection.baseline_name == FIXED_MIX
        )
        return cls(
            None if varies else float(ledger.baseline_actions[-1]),
            forecasts,
            float(sums.headroom.sum() / sums.weight.sum()),
            float(sums.reference_headroom.sum() / sums.weight.sum()),
            covariance_stake,
            ReferenceRatio.from_sums(sums.unexpected_uplift, sums.headroom, typical_loss),
            ReferenceRatio.from_sums(sums.covariance, sums.forecast_variance, stake),
            ReferenceRatio.from_sums(
                sums.covariance + sums.pending_forecast_variance, sums.outcome_variance, stake
            ),
            _fit_constants(data.held_out),
        )


def _fit_constants(held_out: HeldOutRows) -> SeriesConstants | None:
    case = held_out.case
    if (
        not case.quantity
        or case.baseline is not None
        or case.lead_days
        or not (case.columns.series or case.capacity)
    ):
        return None
    return QuantityProblem(case).fit_constants(held_out.training[-1] if held_out.training else held_out.lines)


def lower_margin(parts: Floats, stake: float, tail: float) -> float:
    """How far luck may have raised the sum of these buckets. `stake` is what one rare event would take off it."""
    return -float(UpliftEstimates.from_buckets(0, parts - parts.mean(), (stake, stake)).intervals(tail)[0][0])
