"""What `evaluate` returns for a table that stays in its engine."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from netgain.appraise.verdict import Verdict
from netgain.engines.review import Review
from netgain.errors import InputError
from netgain.jobs.result import Result
from netgain.learn.decider import SavedScores
from netgain.report.summed import Setting, summed_summary, summed_verdict

if TYPE_CHECKING:
    from netgain.jobs.policy import Policy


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
        raise InputError(
            "A ledger has a line for each row, and these rows stayed in their engine. Save the policy and "
            "let `decide` write each row's action, or pass --in-memory (in_memory=True in Python)."
        )

    def policy(self, candidate: str | None = None) -> "Policy":
        from netgain.appraise.promise import Promise
        from netgain.engines.watching import yardstick_of
        from netgain.jobs.policy import Policy, Proof
        from netgain.jobs.probes import made_up

        review, index = self._comparison, self._index(candidate)
        decider, scores = self._deploy(index), review.candidates[index].scores
        assert scores is not None
        assert isinstance(decider.source, SavedScores)
        likeness, rng = review.limits.likeness, np.random.default_rng(0)
        columns = np.resize(scores.values.T, (len(decider.source.columns), len(scores.values)))
        table = pl.DataFrame(
            [pl.Series(name, values.tolist()) for name, values in likeness.columns.items()]
            + [
                pl.Series(name, rng.choice(v, likeness.size))
                for name, v in zip(decider.source.columns, columns, strict=True)
                if name not in likeness.columns
            ]
        )
        proof = Proof.without_segments(
            Promise.of(review.standing, index), yardstick_of(review, index), self._summary
        )
        return Policy(
            likeness.case, review.names[index], decider, made_up(likeness.case, decider, table), proof
        )

    def _what_if(self) -> None:
        return None
