"""Exploration: a random share of the rows gets another action, so that the next cycle can value it."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from netgain.arrays import Array, Floats
from netgain.case.case import Case
from netgain.case.rows import Rows
from netgain.decide.doubly_robust import keep_actions
from netgain.decide.problems import problem_of
from netgain.errors import InputError

ROUNDS = 8  # of sharing out a capacity again, for the rows that the explored ones displaced


@dataclass(frozen=True)
class Exploration:
    share: float
    seed: int

    @classmethod
    def from_arguments(cls, case: Case, share: float | None, seed: int) -> "Exploration | None":
        if share is None:
            return None
        if not (isinstance(share, Real) and 0 <= share <= 1):
            raise InputError(f"The share to explore must be from 0 to 1: write 0.05 for 5%, not {share!r}.")
        if not (case.history or case.converts):
            raise InputError(
                "Exploring teaches something only where an action hides, changes or caps the outcome. "
                "Say which in the case, with [history] or [converts], and fit the policy again."
            )
        return cls(float(share), int(seed))

    def for_lone_row(self, cells: object) -> "Exploration":
        """A service decides every row as the first of its batch, so all of its cells go into the seed."""
        return Exploration(self.share, self.seed ^ zlib.crc32(repr(cells).encode()))

    def apply(
        self, rows: Rows, forecast: Floats, utility: Floats, choose: Callable[[Floats], Array], actions: Array
    ) -> tuple[Array, Floats, int]:
        """The actions once some rows are explored, the chance that each row had of its own, and how many were.

        `choose` turns utilities into actions within the capacity, and gave `actions` for `utility`.
        """
        problem, draw = problem_of(rows.case), self._draw(rows, forecast)
        is_drawn, pick = draw < self.share, np.minimum(draw / (self.share or 1), 0.999)
        forced, is_forced = actions, np.zeros(rows.size, bool)
        for _ in range(ROUNDS):
            others, count = problem.find_alternatives(rows, actions, forecast, pick)
            if not (is_new := is_drawn & ~is_forced & (others != actions)).any():
                break
            actions = forced = np.where(is_new, others, np.where(is_forced, forced, actions))
            is_forced |= is_new
            if rows.case.capacity and utility.ndim == 2:  # what they use, or leave, moves other rows
                actions = choose(keep_actions(utility, np.where(is_forced, forced, -1)))
        is_explored = is_forced & (actions == forced)
        if (is_forced & ~is_explored).sum() > 1 + is_forced.sum() / 20:
            raise InputError("The rows to explore don't fit within the capacity. Explore a smaller share.")
        could_be = problem.find_alternatives(rows, actions, forecast, pick)[0] != actions
        return (
            actions,
            np.where(is_explored, self.share / count, 1 - self.share * could_be),
            int(is_explored.sum()),
        )

    def _draw(self, rows: Rows, forecast: Floats) -> Floats:
        """From 0 to 1, by SplitMix64 on each row's place and forecast.

        So it doesn't depend on how a file is cut into batches, and one seed doesn't pick the same places every day.
        """
        level = forecast.reshape(rows.size, -1)[:, -1].astype(np.float32).view(np.uint32) >> 8
        start = np.random.default_rng(self.seed).integers(2**63, dtype=np.uint64)
        bits = start + (np.asarray(rows.position, np.uint64) << 24 | level) * np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits = (bits ^ bits >> shift) * np.uint64(factor)
        return np.asarray(((bits ^ bits >> 31) >> 11) / 2**53)
