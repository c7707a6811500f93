"""Confidence intervals for uplifts, by the studentised bootstrap, and the correction for the winner's curse."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from netgain.arrays import Floats, Ints, limit_blas

TAIL = 0.025
RESAMPLES = 2_000
HALVINGS = 200


@dataclass(frozen=True)
class UpliftEstimates:
    """Each candidate's total uplift, with all that its sampling error is worked out from."""

    totals: Floats  # each candidate's uplift
    bucket_residuals: Floats  # buckets by candidates: each bucket's uplift, less its even share of the total
    # The covariance that averaging over repeats removed. It is put back, since a deployed model is one draw.
    repeat_covariance: Floats
    stakes: Floats  # two rows: the typical loss and the typical win that one more rare outcome would bring
    seed: int
    margin_factor: Floats | float = 1.0  # widens each lower margin

    @classmethod
    def from_buckets(cls, total: float, residuals: Floats, stakes: tuple[float, float]) -> "UpliftEstimates":
        """For one total, with no repeats."""
        return cls(np.array([total]), residuals[:, None], np.zeros((1, 1)), np.array(stakes)[:, None], 0)

    @cached_property
    def covariance(self) -> Floats:
        size = len(self.bucket_residuals)
        squares = self.bucket_residuals.T @ self.bucket_residuals
        return squares * size / max(1, size - 1) + self.repeat_covariance

    @property
    def standard_errors(self) -> Floats:
        return np.sqrt(np.maximum(np.diag(self.covariance), 0))

    def intervals(self, tail: float = TAIL) -> tuple[Floats, Floats]:
        """Each uplift's limits. The lower leaves out `tail`, and the upper always 2.5%.

        Each side takes the wider of two margins. The studentised bootstrap follows the skew of heavy amounts.
        It can't see a loss that happened not to occur, so the other is a score interval, which allows for
        the rare losses or wins that the payoff makes possible.
        """
        from scipy.special import stdtrit

        size, standard_errors = len(self.bucket_residuals), self.standard_errors
        if size < 2:
            return np.full(len(standard_errors), -np.inf), np.full(len(standard_errors), np.inf)
        critical = stdtrit(size - 1, 1 - np.array([[tail], [TAIL]]))
        loss, win = self.stakes
        # One huge amount that might have been won shouldn't carry the upper limit far past all that was seen.
        unseen = np.minimum(critical, 4) ** 2 * np.array([loss, np.clip(standard_errors, win / 8, win)]) / 2
        score = unseen + np.hypot(unseen, critical * standard_errors)
        studentised = np.quantile(self._studentised, [1 - tail, TAIL], axis=1) * [[1], [-1]] * standard_errors
        below, above = np.maximum(score, studentised)
        return self.totals - below * self.margin_factor, self.totals + above

    def with_least_variance(self, least: Floats) -> "UpliftEstimates":
        """A few explored rows can agree by luck, and so show too little spread. Correlations stay as they are."""
        variance = np.diag(self.covariance)
        factors = np.sqrt(np.maximum(least / np.where(variance > 0, variance, np.inf), 1))
        added = self.covariance * (np.outer(factors, factors) - 1) + np.diag(least * (variance <= 0))
        return replace(self, repeat_covariance=self.repeat_covariance + added)

    def differences(self, first: Ints, second: Ints) -> "UpliftEstimates":
        """The paired differences, first less second."""
        repeats = self.repeat_covariance
        variances = repeats[first, first] + repeats[second, second] - 2 * repeats[first, second]
        residuals = self.bucket_residuals[:, first] - self.bucket_residuals[:, second]
        totals = self.totals[first] - self.totals[second]
        return UpliftEstimates(totals, residuals, np.diag(variances), np.zeros((2, len(totals))), self.seed)

    def sample_errors(self, count: int = RESAMPLES) -> Floats:
        """Draws from the normal approximation to the totals' errors: draws by candidates."""
        spread, axes = np.linalg.eigh(self.covariance)
        spread = np.where(spread > 1e-12 * spread.max(), spread, 0)
        return np.asarray(_draw_normals(count, len(spread), self.seed) @ (axes * np.sqrt(spread)) @ axes.T)

    def simultaneous_tail(self, rivals: Ints) -> float:
        """The tail to leave out of each lower limit, if all of the rivals' limits are to hold together (max-t)."""
        from scipy.special import ndtr

        rivals = rivals[self.standard_errors[rivals] > 0]
        if len(rivals) < 2:
            return TAIL
        luckiest = (self.sample_errors(4 * RESAMPLES)[:, rivals] / self.standard_errors[rivals]).max(axis=1)
        return float(np.clip(ndtr(-np.quantile(luckiest, 1 - TAIL)), TAIL / len(rivals), TAIL))

    def chance_of_best(self, running_cost: Floats) -> Floats:
        """Each candidate's chance of being the best. Equals share."""
        values = self.totals - running_cost + self.sample_errors()
        top = values.max(axis=1, keepdims=True)
        best = values >= top - 1e-9 * (np.abs(top) + self.standard_errors.max())
        return np.asarray((best / best.sum(axis=1, keepdims=True)).mean(axis=0))

    def winners_curse(self, running_cost: Floats) -> float:
        """How much less the winner earns when it is picked on half of the rows and judged on the other half."""
        size, net = len(self.bucket_residuals), self.totals - running_cost
        sides = _draw_halves(size, self.seed)
        with limit_blas(with_scipy=False):
            luck = sides @ self.bucket_residuals
        picked = (luck + np.outer(np.maximum(sides.mean(axis=1), 1e-9), net)).argmax(axis=1)
        elsewhere = net[picked] - 2 * luck[np.arange(len(sides)), picked]  # the two halves' luck cancels
        return max(0.0, float(net.max() - elsewhere.mean()))

    def shift(self, start: "UpliftEstimates", end: "UpliftEstimates") -> "UpliftEstimates":
        """These estimates, changed by as much as those from a sample of the rows changed from `start` to `end`."""
        totals = self.totals + end.totals - start.totals
        bucket_residuals = self.bucket_residuals + end.bucket_residuals - start.bucket_residuals
        return replace(self, totals=totals, bucket_residuals=bucket_residuals, stakes=end.stakes)

    @cached_property
    def _studentised(self) -> Floats:
        size = len(self.bucket_residuals)
        counts = _draw_resamples(size, self.seed)
        norms = np.maximum(np.linalg.norm(self.bucket_residuals, axis=0), 1e-300)
        unit = (self.bucket_residuals / norms).T.astype(np.float32)
        with limit_blas(with_scipy=False):
            sums, squares = np.split(np.concatenate([unit, unit**2]) @ counts, 2)
        # A resample that misses the few rows that matter has next to no spread, and would have no limit.
        return np.asarray(sums / np.sqrt(np.maximum((squares - sums**2 / size) * size / (size - 1), 0.1)))


@lru_cache(maxsize=4)
def _draw_resamples(size: int, seed: int) -> Floats:
    """How often each bucket is drawn: buckets by resamples."""
    drawn = np.random.default_rng(seed).integers(size, size=(RESAMPLES, size))
    drawn += size * np.arange(RESAMPLES)[:, None]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float32).T


@lru_cache(maxsize=4)
def _draw_halves(size: int, seed: int) -> Floats:
    """Which buckets are in each random half, and then in each one's other half."""
    halves = np.random.default_rng(seed).permuted(np.tile(np.arange(size) % 2.0, (HALVINGS, 1)), axis=1)
    return np.concatenate([halves, 1 - halves])


@lru_cache(maxsize=4)
def _draw_normals(count: int, width: int, seed: int) -> Floats:
    return np.random.default_rng(seed).standard_normal((count, width))
