"""How a policy fared on rows that it wasn't fitted on."""

from dataclasses import dataclass
from typing import Any

from netgain.evaluation.comparison import Comparison
from netgain.evaluation.promise import Promise
from netgain.monitoring.reference import Reference


@dataclass(frozen=True)
class Validation:
    """It holds nothing about any one row."""

    promise: Promise
    reference: Reference
    summary: dict[str, Any]

    @classmethod
    def of(cls, comparison: Comparison, index: int, summary: dict[str, Any]) -> "Validation":
        promise, reference = (
            Promise.from_selection(comparison.selection, index),
            Reference.of(comparison, index),
        )
        return cls.without_segments(promise, reference, summary)

    @classmethod
    def without_segments(
        cls, promise: Promise, reference: Reference, summary: dict[str, Any]
    ) -> "Validation":
        checks = [check for check in summary["checks"] if check["code"] != "segment-loses"]
        general = summary | {"segments": None, "checks": checks}  # a segment may be one person
        return cls(promise, reference, general)
