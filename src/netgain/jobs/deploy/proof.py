"""How a policy fared on rows that it wasn't fitted on."""

from dataclasses import dataclass
from typing import Any

from netgain.appraise.comparison import Comparison
from netgain.appraise.promise import Promise
from netgain.appraise.yardstick import Yardstick


@dataclass(frozen=True)
class Proof:
    """It holds nothing about any one row."""

    promise: Promise
    yardstick: Yardstick
    summary: dict[str, Any]

    @classmethod
    def of(cls, comparison: Comparison, index: int, summary: dict[str, Any]) -> "Proof":
        promise, yardstick = Promise.of(comparison.standing, index), Yardstick.of(comparison, index)
        return cls.without_segments(promise, yardstick, summary)

    @classmethod
    def without_segments(cls, promise: Promise, yardstick: Yardstick, summary: dict[str, Any]) -> "Proof":
        checks = [check for check in summary["checks"] if check["code"] != "segment-loses"]
        general = summary | {"segments": None, "checks": checks}  # a segment may be one person
        return cls(promise, yardstick, general)
