"""What was done in each row before its outcome was recorded, and with what chance."""

from dataclasses import dataclass, replace

from netgain.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class ActionLog:
    taken: Array  # an action's index, or a quantity
    propensity: Floats  # of the action taken; 1 where the table gives none
    # Cross-fitted, for what the table doesn't show. Rows by arms by outcomes, or rows by equally likely values.
    forecast: Floats | None = None

    def take(self, rows: Ints | slice) -> "ActionLog":
        forecast = None if self.forecast is None else self.forecast[rows]
        return replace(self, taken=self.taken[rows], propensity=self.propensity[rows], forecast=forecast)
