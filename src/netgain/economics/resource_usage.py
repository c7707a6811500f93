"""What a model was measured to take, in time and memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import Any

from netgain.summary import schema


@dataclass(frozen=True)
class Usage:
    """The wall time, CPU time and peak memory of one step."""

    seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_bytes: int = 0  # beyond what the process held before

    def __add__(self, later: "Usage") -> "Usage":
        peak = max(self.peak_bytes, later.peak_bytes)
        return Usage(self.seconds + later.seconds, self.cpu_seconds + later.cpu_seconds, peak)

    def __mul__(self, times: float) -> "Usage":
        return Usage(self.seconds * times, self.cpu_seconds * times, self.peak_bytes)


@dataclass(frozen=True)
class FoldTiming:
    """One model on one fold."""

    machine: str
    train_rows: int
    fit: Usage  # preprocessing included
    rule: Usage  # the extra fits that give the rule held-out scores
    search: Usage
    predict: Usage | None  # one batch, preprocessing included; not timed again on repeats
    batch_rows: float
    model_bytes: int | None
    settings: dict[str, Any] = field(default_factory=dict)
    preprocessing: Usage = Usage()  # the part of `fit` that all candidates share


@dataclass(frozen=True)
class Timing:
    """One model over all folds."""

    runs: tuple[FoldTiming, ...]
    table_rows: int

    @property
    def predictions(self) -> list[Usage]:
        return [run.predict for run in self.runs if run.predict]

    @property
    def predict_seconds(self) -> float:
        return fmean(usage.seconds for usage in self.predictions)

    @property
    def training_seconds(self) -> float:
        """The time to fit model and rule on the whole table, extrapolated linearly from each fold."""
        return fmean((r.fit + r.rule).seconds * self.table_rows / max(1, r.train_rows) for r in self.runs)

    @property
    def model_bytes(self) -> int | None:
        return max((run.model_bytes for run in self.runs if run.model_bytes is not None), default=None)

    @property
    def serving_bytes(self) -> int:
        return (self.model_bytes or 0) + max(usage.peak_bytes for usage in self.predictions)

    def to_dict(self) -> schema.Timing:
        return {
            "fit": _average([run.fit for run in self.runs]),
            "preprocessing": _average([run.preprocessing for run in self.runs]),
            "rule": _average([run.rule for run in self.runs]),
            "search": _average([run.search for run in self.runs]),
            "predict": _average(self.predictions),
            "batch_rows": fmean(run.batch_rows for run in self.runs if run.predict),
            "model_bytes": self.model_bytes,
            "settings": [run.settings for run in self.runs if run.settings],
        }


def _average(usages: Sequence[Usage]) -> schema.Usage:
    def standard_error(values: list[float]) -> float | None:
        return stdev(values) / math.sqrt(len(values)) if len(values) > 1 else None

    seconds, cpu_seconds = [usage.seconds for usage in usages], [usage.cpu_seconds for usage in usages]
    return {
        "peak_bytes": max(usage.peak_bytes for usage in usages),
        "seconds": fmean(seconds),
        "seconds_error": standard_error(seconds),
        "cpu_seconds": fmean(cpu_seconds),
        "cpu_seconds_error": standard_error(cpu_seconds),
    }
