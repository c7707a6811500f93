"""What `evaluate` returns for a table that stays in its engine."""

from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from netgain.api.result import Result
from netgain.deploy.fitted_policy import SavedScores
from netgain.engines.evaluation_set import Review
from netgain.engines.lazy_table import NO_LEDGER
from netgain.errors import InputError
from netgain.evaluation.summed import Setting, summed_summary, summed_verdict
from netgain.evaluation.verdict import Verdict

if TYPE_CHECKING:
    from netgain.api.policy import Policy


@dataclass(frozen=True, repr=False, eq=False)
class SummedResult(Result):
    _comparison: Review  # type: ignore[assignment]
    _context: Setting  # type: ignore[assignment]

    @cached_property
    def verdict(self) -> Verdict:
        return summed_verdict(self._comparison)

    @cached_property
    def _summary(self) -> dict[str, Any]:
        return summed_summary(self._comparison, self._context, self.verdict)

    def ledger(self, candidate: str | None = None) -> pl.DataFrame:
        raise InputError(NO_LEDGER)

    def policy(self, candidate: str | None = None) -> "Policy":
        from netgain.api.policy import Policy
        from netgain.evaluation.promise import Promise
        from netgain.monitoring.engine_statistics import yardstick_of
        from netgain.policy_file.self_check import make_probe_rows
        from netgain.policy_file.validation import Validation

        review, index = self._comparison, self._index(candidate)
        fitted, scores = self._deploy(index), review.candidates[index].scores
        assert scores is not None
        assert isinstance(fitted.source, SavedScores)
        likeness, rng = review.limits.likeness, np.random.default_rng(0)
        # Probes draw each column apart from the others, so the stand-ins need not line up.
        typical = {name: values.tolist() for name, values in likeness.columns.items()}
        for name, values in zip(fitted.source.columns, cycle(np.atleast_2d(scores.values.T))):
            typical[name] = rng.choice(values, likeness.size)
        probes = make_probe_rows(likeness.case, fitted, pl.DataFrame(typical))
        promise, reference = Promise.from_selection(review.selection, index), yardstick_of(review, index)
        validation = Validation.without_segments(promise, reference, self._summary)
        return Policy(likeness.case, review.names[index], fitted, probes, validation)

    def _what_if(self) -> None:
        return None
