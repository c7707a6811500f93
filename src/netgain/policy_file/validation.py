"""How a policy fared on rows that it wasn't fitted on."""

from dataclasses import dataclass

from netgain.evaluation.comparison import Comparison
from netgain.evaluation.promise import Promise
from netgain.monitoring.reference import Reference
from netgain.summary.schema import ComparisonSummary, PayoffSummary


@dataclass(frozen=True)
class Validation:
    """A policy's cross-validated results, as saved in its file. They hold nothing about any one row."""

    promise: Promise
    reference: Reference
    summary: PayoffSummary

    @classmethod
    def from_comparison(cls, comparison: Comparison, index: int, summary: ComparisonSummary) -> "Validation":
        assert summary["kind"] == "payoff"
        checks = [check for check in summary["checks"] if check["code"] != "segment-loses"]
        return cls(
            Promise.from_selection(comparison.selection, index),
            Reference.from_comparison(comparison, index),
            {**summary, "segments": None, "checks": checks},  # a segment may be one person
        )
