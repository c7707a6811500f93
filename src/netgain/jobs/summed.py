"""What `evaluate` returns for a table that stays in its engine."""

from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from netgain.appraise.verdict import Verdict
from netgain.engines.remote import NO_LEDGER
from netgain.engines.review import Review
from netgain.errors import InputError
from netgain.jobs.result import Result
from netgain.learn.decider import SavedScores
from netgain.report.summed import Setting, summed_summary, summed_verdict

if TYPE_CHECKING:
    from netgain.jobs.deploy.policy import Policy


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
        from netgain.appraise.promise import Promise
        from netgain.engines.watching import yardstick_of
        from netgain.jobs.deploy.policy import Policy
        from netgain.jobs.deploy.probes import made_up
        from netgain.jobs.deploy.proof import Proof

        review, index = self._comparison, self._index(candidate)
        decider, scores = self._deploy(index), review.candidates[index].scores
        assert scores is not None
        assert isinstance(decider.source, SavedScores)
        likeness, rng = review.limits.likeness, np.random.default_rng(0)
        # Probes draw each column apart from the others, so the stand-ins need not line up.
        typical = {name: values.tolist() for name, values in likeness.columns.items()}
        for name, values in zip(decider.source.columns, cycle(np.atleast_2d(scores.values.T))):
            typical[name] = rng.choice(values, likeness.size)
        probes = made_up(likeness.case, decider, pl.DataFrame(typical))
        promise, yardstick = Promise.of(review.standing, index), yardstick_of(review, index)
        proof = Proof.without_segments(promise, yardstick, self._summary)
        return Policy(likeness.case, review.names[index], decider, probes, proof)

    def _what_if(self) -> None:
        return None
