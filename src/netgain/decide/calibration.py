"""Platt scaling with optional hinges: from scores to probabilities that can be multiplied by money.

Each outcome's logit becomes `shift[outcome] + curve(logit)`. The curve is the identity, a line, or a line
with bends, chosen by penalised likelihood, so that good probabilities are left alone.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add

import numpy as np

from netgain.arrays import Floats, Ints, PerRow, materialize
from netgain.decide.direction import detect_reversal
from netgain.decide.scores import Scores, order_by_outcome, to_probabilities

MAX_LOGIT = 36.0  # the logit beyond which a float64 probability is 0 or 1
BINS_PER_LOGIT = 64
FEWEST_ROWS = 20  # with fewer, one unlikely outcome would overrule the model
RARE_PER_BEND = 30
MOST_BENDS = 3


@dataclass(frozen=True)
class Calibration:
    shifts: Floats
    # The first slope, and then its change at each bend.
    slopes: Floats = field(default_factory=lambda: np.ones(1))
    bends: Floats = field(default_factory=lambda: np.zeros(0))
    from_probabilities: bool = True
    centre: float = 0.0  # scores that aren't probabilities are standardised instead
    scale: float = (
        1.0  # negative for a score that runs the other way, which is then fitted as its mirror image
    )

    @classmethod
    def fit(cls, scores: Scores, outcome: Ints, weight: Floats) -> "Calibration":
        """Fit each curve to held-out scores, and keep the monotonic one of highest penalised likelihood."""
        outcomes = 2 if scores.values.ndim == 1 else scores.values.shape[1]
        sign = -1.0 if detect_reversal(scores, outcome, weight) else 1.0
        start = cls(np.zeros(outcomes), from_probabilities=scores.are_probabilities, scale=sign)
        if scores.are_probabilities and np.count_nonzero(weight) < FEWEST_ROWS:
            return start
        if not weight.any():
            return replace(start, slopes=np.zeros(1))
        if not scores.are_probabilities:
            low, centre, high = np.quantile(scores.values, [0.05, 0.5, 0.95])
            scale = float(high - low) / 4 or float(np.ptp(scores.values)) or 1.0
            start = replace(start, slopes=np.zeros(1), centre=float(centre), scale=sign * scale)
        logits = start.logits(scores.values, is_lone=scores.values.ndim == 1)
        rare = outcome != np.bincount(outcome, weight).argmax()
        # The rarer outcomes hold the evidence, so each of their rows counts as one observation.
        weight = weight / (weight[rare].mean() if weight[rare].any() else weight.mean())
        bends = min(MOST_BENDS, int(rare.sum()) // RARE_PER_BEND) if logits.ndim == 1 else 0
        places = np.quantile(logits[rare], np.arange(1, bends + 1) / (bends + 1)) if bends else np.zeros(0)
        table, counts = _tabulate(logits, outcome, weight, scores)

        curves = [_fit_newton(start, table, counts, free=0), _fit_newton(start, table, counts, free=1)]
        if len(places):
            bent = replace(start, bends=places, slopes=np.r_[start.slopes, np.zeros(len(places))])
            curves.append(_fit_newton(bent, table, counts, free=len(bent.slopes)))
        sizes = [outcomes - 1, outcomes, outcomes + len(places)][: len(curves)]
        if scores.are_probabilities:
            curves, sizes = [start, *curves], [0, *sizes]
        # The penalty for one more parameter, in log-likelihood, lies between those of AIC and BIC.
        penalty = 1.5 + 0.25 * np.log1p(rare.sum())
        penalised = [
            shape.log_likelihood(table, counts) - penalty * size if shape.keeps_order else -np.inf
            for shape, size in zip(curves, sizes, strict=True)
        ]
        return curves[int(np.argmax(penalised))]

    @property
    def changes_nothing(self) -> bool:
        is_identity = not self.shifts.any() and self.slopes.tolist() == [1] and self.scale == 1
        return self.from_probabilities and is_identity

    @property
    def keeps_order(self) -> bool:
        slopes = np.cumsum(self.slopes)
        return bool((slopes >= 0).all() or (slopes <= 0).all())

    def probabilities(self, scores: Scores) -> Floats:
        if self.changes_nothing:
            return scores.probabilities()
        return np.array(self.transform(scores.columns, scores.pos_label)).T

    def transform(self, scores: Sequence[PerRow], pos_label: int) -> list[PerRow]:
        """Each outcome's probability. In an engine, this calibration's own numbers may differ by row too."""
        bent = [self.curve(materialize(self.logits(score, is_lone=len(scores) == 1))) for score in scores]
        if len(bent) == 1:
            against = self.shifts[1 - pos_label] - self.shifts[pos_label] + self.curve(0.0) - bent[0]
            odds = materialize(np.exp(_clip(against, 700.0)))
            own = materialize(1.0 / (1 + odds))
            return order_by_outcome(odds * own, own, pos_label)
        shifted = [materialize(each + shift) for each, shift in zip(bent, self.shifts, strict=True)]
        top = materialize(reduce(np.maximum, shifted))
        return to_probabilities([materialize(np.exp(each - top)) for each in shifted], pos_label)

    def logits(self, scores: PerRow, *, is_lone: bool) -> PerRow:
        if self.from_probabilities:
            return log_odds(scores, is_lone=is_lone) * self.scale
        with np.errstate(over="ignore"):
            return _clip((scores - self.centre) / self.scale, MAX_LOGIT)

    def basis(self, logits: PerRow) -> list[PerRow]:
        return [logits, *(np.maximum(logits - bend, 0.0) for bend in self.bends)]

    def curve(self, logits: PerRow) -> PerRow:
        terms = zip(self.slopes, self.basis(logits), strict=True)
        return reduce(add, (slope * part for slope, part in terms))

    def log_likelihood(self, logits: Floats, counts: Floats) -> float:
        return float((counts * _log_softmax(self.curve(logits) + self.shifts)).sum())


def log_odds(probability: PerRow, *, is_lone: bool) -> PerRow:
    """Against the other outcome, for a lone score. Otherwise, up to a term that all outcomes share."""
    least = math.exp(-MAX_LOGIT)
    own = np.maximum(probability, least)
    return np.log(own / np.maximum(1 - probability, least) if is_lone else own)


def _clip(values: PerRow, limit: float) -> PerRow:
    return np.minimum(np.maximum(values, -limit), limit)


def _tabulate(logits: Floats, outcome: Ints, weight: Floats, scores: Scores) -> tuple[Floats, Floats]:
    """Logits and outcome counts, both rows by outcomes. Lone scores are pooled, so that size costs little."""
    if logits.ndim == 2:
        every = max(1, logits.size // 100_000)
        counts = np.zeros(logits[::every].shape)
        counts[np.arange(len(counts)), outcome[::every]] = weight[::every]
        return logits[::every], counts
    bins = np.rint((logits + MAX_LOGIT) * BINS_PER_LOGIT).astype(np.intp)
    pooled = np.bincount(2 * bins + outcome, weight, minlength=2 * bins.max() + 2).reshape(-1, 2)
    used = np.flatnonzero(pooled.any(axis=1))
    centres = order_by_outcome(np.zeros(len(used)), used / BINS_PER_LOGIT - MAX_LOGIT, scores.pos_label)
    return np.array(centres).T, pooled[used].astype(float)


def _fit_newton(start: Calibration, logits: Floats, counts: Floats, free: int) -> Calibration:
    """Newton's method on the shifts and the first `free` slopes, with a weak L2 penalty towards `start`."""
    outcomes, size = len(start.shifts), counts.sum(axis=1, keepdims=True)
    basis = np.stack(start.basis(logits))[:free]
    l2 = np.r_[np.full(outcomes, 0.02), np.full(free, 0.5)]

    def with_params(params: Floats) -> Calibration:
        slopes = start.slopes + np.r_[params[outcomes:], np.zeros(len(start.slopes) - free)]
        return replace(start, shifts=params[:outcomes], slopes=slopes)

    def objective(params: Floats) -> float:
        return with_params(params).log_likelihood(logits, counts) - float(l2 @ params**2) / 2

    params = np.zeros(outcomes + free)
    best = objective(params)
    for _ in range(50):
        now = with_params(params)
        proba = np.exp(_log_softmax(now.curve(logits) + now.shifts))
        expected = size * proba
        centred = basis - (basis * proba).sum(axis=2, keepdims=True)
        gradient = np.r_[(counts - expected).sum(axis=0), (centred * counts).sum(axis=(1, 2))] - l2 * params
        cross = (centred * expected).sum(axis=1)
        of_shifts = np.diag(expected.sum(axis=0)) - expected.T @ proba
        of_slopes = np.einsum("ank,bnk->ab", centred * expected, centred)
        hessian = np.block([[of_shifts, cross.T], [cross, of_slopes]])
        step = np.linalg.solve(hessian + np.diag(l2), gradient)
        if step @ gradient < 1e-3:
            break
        while (reached := objective(params + step)) < best and np.abs(step).max() > 1e-9:
            step /= 2
        params, best = params + step, reached
    return with_params(params)


def _log_softmax(logits: Floats) -> Floats:
    columns = np.asfortranarray(logits)  # NumPy is slow to reduce along a short contiguous axis
    columns = columns - columns.max(axis=1, keepdims=True)
    return np.asarray(columns - np.log(np.exp(columns).sum(axis=1, keepdims=True)))
