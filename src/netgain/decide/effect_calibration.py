"""From saved uplift scores to a forecast of the outcome under each action."""

from dataclasses import dataclass, field

import numpy as np

from netgain.arrays import Floats
from netgain.case.rows import Rows

TRIMMED = 0.005  # of the scores at each end, so that a few wild ones don't set the slope


@dataclass(frozen=True)
class EffectCalibration:
    """A line in the scores for each action and outcome. With no lines, the scores are such forecasts already."""

    bounds: Floats = field(default_factory=lambda: np.zeros((2, 0)))  # the lowest and highest of each score
    lines: Floats | None = None  # the intercept and then a slope for each score, by actions by outcomes

    @classmethod
    def fit(cls, rows: Rows, scores: Floats) -> "EffectCalibration":
        """By least squares on the doubly robust estimates of each row's outcome under each action."""
        log = rows.log
        if scores.ndim == 3:
            return cls()
        assert log
        assert log.forecast is not None
        outcomes = np.arange(log.forecast.shape[2])
        shown = rows.outcome[:, None] == outcomes
        shown = np.c_[1 - rows.outcome, rows.outcome] if rows.case.has_numeric_outcome else shown
        weights = np.column_stack([log.inverse_propensity(arm) for arm in log.arm_of_action])
        estimates = log.forecast + weights[:, :, None] * (shown[:, None] - log.forecast)
        bounds = np.quantile(scores.reshape(rows.size, -1), [TRIMMED, 1 - TRIMMED], axis=0)
        root = np.sqrt(rows.weight)[:, None]
        lines = np.linalg.lstsq(cls(bounds)._design(scores) * root, estimates.reshape(rows.size, -1) * root)[
            0
        ]
        return cls(bounds, lines.reshape(-1, *estimates.shape[1:]))

    def values(self, scores: Floats) -> Floats:
        """Rows by actions by outcomes."""
        return scores if self.lines is None else np.asarray(np.tensordot(self._design(scores), self.lines, 1))

    def _design(self, scores: Floats) -> Floats:
        low, high = self.bounds
        scaled = (scores.reshape(len(scores), -1).clip(low, high) - low) / np.where(high > low, high - low, 1)
        return np.column_stack([np.ones(len(scores)), scaled])
