"""What a table with a history shows: the swap table, what is unproven, the trial to settle it, and conversion rates."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netgain.arrays import Array, Floats, Ints
from netgain.case.case import Case
from netgain.decide.conversions import TERMS, find_conversion_terms
from netgain.decide.doubly_robust import DoublyRobust, find_unsupported
from netgain.errors import Check
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.confidence_intervals import UpliftEstimates
from netgain.evaluation.in_memory import InMemory
from netgain.evaluation.ledger import Ledger, estimate_uplift
from netgain.evaluation.selection import POWER
from netgain.evaluation.verdict import Trial
from netgain.formatting import percent
from netgain.summary import schema

SMALLEST_EFFECT = 0.02  # standard deviations; a trial is not sized to show less
MOST_SHARE, MOST_SWAPS = 0.5, 16


@dataclass(frozen=True)
class HistoryFindings:
    """For the leading model."""

    comparison: Comparison

    @classmethod
    def from_comparison(cls, comparison: Comparison) -> "HistoryFindings | None":
        log = comparison.evaluation_set.held_out.lines.log
        return cls(comparison) if log and log.arm is not None else None

    @cached_property
    def _ledger(self) -> Ledger:
        return self.comparison.ledgers[self.comparison.selection.leading_model]

    @cached_property
    def _wanted(self) -> Array:
        """The actions that it would take if it didn't have to keep to what was done."""
        data, lines = self.comparison.evaluation_set, self._ledger.held_out.lines
        assert isinstance(data, InMemory)
        assert lines.log
        if lines.log.kept is None:
            return self._ledger.actions
        free = replace(data.held_out, lines=replace(lines, log=replace(lines.log, kept=None)))
        candidate = self.comparison.candidates[self.comparison.selection.leading_model]
        return data.with_held_out(free).ledger(candidate).actions

    @cached_property
    def trial(self) -> Trial | None:
        """Large enough to show the gain that the forecast expects of the unproven rows, four times in five."""
        held_out, actions = self._ledger.held_out, self._ledger.actions
        rows, case = held_out.counted, held_out.case
        unsupported, estimator = find_unsupported(rows), DoublyRobust(rows)
        if not unsupported.any():
            return None
        each, gains = np.arange(rows.size), estimator.forecast
        is_doubted = self._wanted != actions
        if not (is_doubted.any() or case.has_effects):
            return None
        is_doubted = is_doubted if is_doubted.any() else unsupported
        runner_up = np.where(np.arange(gains.shape[1]) == actions[:, None], -np.inf, gains).argmax(axis=1)
        others = np.where(self._wanted != actions, self._wanted, runner_up)
        extra, weight = gains[each, others] - gains[each, actions], rows.weight
        mean = np.average(extra[is_doubted], weights=weight[is_doubted] + 1e-300)
        variance = estimator.compare(others, actions).variance + (extra - mean) ** 2
        spread = math.sqrt(np.average(variance[is_doubted], weights=weight[is_doubted] + 1e-300))
        needed = ((1.96 + POWER) / max(mean / (spread or 1), SMALLEST_EFFECT)) ** 2
        # Exploring reaches all of the unsupported rows alike, and only some are those in doubt.
        counts = np.ones(rows.size) if held_out.count is None else held_out.count
        share = needed / counts[is_doubted].sum()
        tried = float(f"{max(share * counts[unsupported | is_doubted].sum(), 30):.2g}")
        loss = np.maximum(-extra, 0)[unsupported] @ weight[unsupported] / counts[unsupported].sum()
        share = min(tried / counts[unsupported | is_doubted].sum(), MOST_SHARE)
        return Trial(float(f"{share:.2g}"), int(tried), float(tried * loss))

    def summarise(self) -> schema.History:
        held_out = self._ledger.held_out
        terms = find_conversion_terms(held_out.counted).items()
        sums: dict[str, Array] = {name: np.bincount(held_out.bucket, values) for name, values in terms}
        return {
            "swaps": list(self._tabulate_swaps()),
            "conversions": measure_conversions(held_out.case, sums),
        }

    def _tabulate_swaps(self) -> Iterator[schema.Swap]:
        """The rows by the baseline's action and the wanted one. The commonest pairs are shown."""
        ledger, actions = self._ledger, self.comparison.case.actions
        is_unproven = self._wanted != ledger.actions
        cell = (ledger.baseline_actions.astype(np.intp) * len(actions) + self._wanted) * 2 + is_unproven
        sizes = np.bincount(cell, ledger.held_out.count)
        for code in np.sort(
            np.argsort(-sizes, kind="stable")[: min(MOST_SWAPS, np.count_nonzero(sizes))]
        ).tolist():
            lines, (before, after) = np.flatnonzero(cell == code), divmod(code // 2, len(actions))
            part, uplift = ledger.take(lines), (0.0, 0.0, 0.0)
            if code % 2:
                gains = DoublyRobust(rows := part.held_out.counted).forecast
                uplift = float(rows.weight @ (gains[:, after] - gains[:, before])), -np.inf, np.inf
            elif before != after:
                estimates = estimate_uplift([part])
                uplift = estimates.totals[0], *(limit[0] for limit in estimates.intervals())
            yield {
                "baseline": actions[before],
                "action": actions[after],
                "rows": round(sizes[code]),
                "is_proven": not code % 2,
                "outcomes": self._share_outcomes(lines),
                "uplift": uplift[0],
                "uplift_low": uplift[1],
                "uplift_high": uplift[2],
            }

    def _share_outcomes(self, lines: Ints) -> dict[str, float]:
        """Each outcome's share where no action alters it, such as a bad rate. Empty if no row shows it."""
        rows = self._ledger.held_out.counted.take(lines)
        assert rows.log
        weight, names = rows.weight * rows.log.inverse_propensity(0), rows.case.outcome_names
        if rows.case.has_effects or not weight.any():
            return {}
        return dict(zip(names, np.bincount(rows.outcome, weight, len(names)) / weight.sum(), strict=True))


def measure_conversions(case: Case, sums: Mapping[str, Floats]) -> list[schema.Conversion]:
    """From each term's sums by bucket. A rate is a ratio of two sums, with its interval by the delta method."""
    found: list[schema.Conversion] = []
    for number, (action, source, target, rate) in enumerate(case.conversions):
        converted, convertible, assumed, controls = (sums[f"{term} {number}"] for term in TERMS)
        size, figures = float(convertible.sum()), [math.nan] * 3
        if size > 0 and controls.any():
            ratio = float(converted.sum()) / size
            residuals = (converted - ratio * convertible) / size
            estimates = UpliftEstimates.from_buckets(ratio, residuals, (0.0, 0.0))
            figures = [ratio, *(float(limit[0]) for limit in estimates.intervals())]
        is_constant = rate.names <= case.assumed.keys()
        found.append(
            {
                "action": case.actions[action],
                "from": case.outcome_names[source],
                "to": case.outcome_names[target],
                "assumed": float(rate(case.assumed))
                if is_constant
                else float(assumed.sum()) / (size or math.nan),
                "measured": figures[0],
                "low": figures[1],
                "high": figures[2],
            }
        )
    return found


def check_conversions(conversions: list[schema.Conversion]) -> Iterator[Check]:
    for each in conversions:
        assumed, measured, low, high = each["assumed"], each["measured"], each["low"], each["high"]
        if (
            assumed is None
            or measured is None
            or low is None
            or high is None
            or not (assumed < low or assumed > high)
        ):
            continue
        cause = (
            f"Against the control rows, {each['action']!r} turns {percent(measured)} of {each['from']!r} into "
            f"{each['to']!r} (likely {percent(low)} to {percent(high)}), where the case assumes {percent(assumed)}."
        )
        remedy = "Put the measured rate in the case, and fit again."
        yield Check("converts-fewer" if assumed > high else "converts-more", cause, remedy)
