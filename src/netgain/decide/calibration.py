"""From scores to probabilities that can be multiplied by money.

Each outcome's logit becomes `shift[outcome] + curve(logit)`. The curve is the identity, a line, or a line
with bends. Each extra number must pay for itself in likelihood, so good probabilities are left alone.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.decide.scores import Scores

FARTHEST = 36.0  # the logit beyond which a float64 probability is 0 or 1
BINS_PER_LOGIT = 64
FEWEST_ROWS = 20  # with fewer, one surprise would overrule the model
RARE_PER_BEND = 30
MOST_BENDS = 3


@dataclass(frozen=True)
class Calibration:
    shifts: Floats
    slopes: Floats = field(
        default_factory=lambda: np.ones(1)
    )  # the first slope, then its change at each bend
    bends: Floats = field(default_factory=lambda: np.zeros(0))
    from_probabilities: bool = True
    centre: float = 0.0  # scores that aren't probabilities are standardised instead
    scale: float = 1.0

    @classmethod
    def learn(cls, scores: Scores, outcome: Ints, weight: Floats) -> "Calibration":
        outcomes = 2 if scores.values.ndim == 1 else scores.values.shape[1]
        start = cls(np.zeros(outcomes), from_probabilities=scores.are_probabilities)
        if scores.are_probabilities and np.count_nonzero(weight) < FEWEST_ROWS:
            return start
        if not weight.any():
            return replace(start, slopes=np.zeros(1))
        if not scores.are_probabilities:
            low, centre, high = np.quantile(scores.values, [0.05, 0.5, 0.95])
            scale = float(high - low) / 4 or float(np.ptp(scores.values)) or 1.0
            start = replace(start, slopes=np.zeros(1), centre=float(centre), scale=scale)
        logits = start.logits(scores)
        rare = outcome != np.bincount(outcome, weight).argmax()
        # The rarer outcomes hold the evidence, so each of their rows counts as one observation.
        weight = weight / (weight[rare].mean() if weight[rare].any() else weight.mean())
        bends = min(MOST_BENDS, int(rare.sum()) // RARE_PER_BEND) if logits.ndim == 1 else 0
        places = np.quantile(logits[rare], np.arange(1, bends + 1) / (bends + 1)) if bends else np.zeros(0)
        table, counts = _tabulated(logits, outcome, weight, scores)

        shapes = [_fitted(start, table, counts, free=0), _fitted(start, table, counts, free=1)]
        if len(places):
            bent = replace(start, bends=places, slopes=np.r_[start.slopes, np.zeros(len(places))])
            shapes.append(_fitted(bent, table, counts, free=len(bent.slopes)))
        sizes = [outcomes - 1, outcomes, outcomes + len(places)][: len(shapes)]
        if scores.are_probabilities:
            shapes, sizes = [start, *shapes], [0, *sizes]
        price = 1.5 + 0.25 * np.log1p(
            rare.sum()
        )  # of one more number, in log-likelihood: between AIC and BIC
        merits = [
            shape.likelihood(table, counts) - price * size if shape.keeps_order else -np.inf
            for shape, size in zip(shapes, sizes, strict=True)
        ]
        return shapes[int(np.argmax(merits))]

    @property
    def changes_nothing(self) -> bool:
        return self.from_probabilities and not self.shifts.any() and self.slopes.tolist() == [1]

    @property
    def keeps_order(self) -> bool:
        slopes = np.cumsum(self.slopes)
        return bool((slopes >= 0).all() or (slopes <= 0).all())

    def probabilities(self, scores: Scores) -> Floats:
        if self.changes_nothing:
            return scores.probabilities()
        bent = self.curve(self.logits(scores))
        if bent.ndim == 2:
            return np.exp(_log_softmax(bent + self.shifts))
        against = self.shifts[1 - scores.about] - self.shifts[scores.about] + self.curve(np.zeros(1)) - bent
        odds = np.exp(np.clip(against, -700, 700))
        own = 1 / (1 + odds)
        return scores.beside(odds * own, own)

    def logits(self, scores: Scores) -> Floats:
        values = scores.values.astype(np.float64, copy=False)
        with np.errstate(divide="ignore", over="ignore"):
            if not self.from_probabilities:
                logits = (values - self.centre) / self.scale
            else:
                logits = np.log(values / (1 - values) if values.ndim == 1 else values)
        return np.clip(logits, -FARTHEST, FARTHEST)

    def basis(self, logits: Floats) -> list[Floats]:
        return [logits, *(np.maximum(logits - bend, 0) for bend in self.bends)]

    def curve(self, logits: Floats) -> Floats:
        return np.asarray(sum(s * part for s, part in zip(self.slopes, self.basis(logits), strict=True)))

    def likelihood(self, logits: Floats, counts: Floats) -> float:
        return float((counts * _log_softmax(self.curve(logits) + self.shifts)).sum())


def _tabulated(logits: Floats, outcome: Ints, weight: Floats, scores: Scores) -> tuple[Floats, Floats]:
    """Logits and outcome counts, both rows by outcomes. Lone scores are pooled, so that size costs little."""
    if logits.ndim == 2:
        every = max(1, logits.size // 100_000)
        counts = np.zeros(logits[::every].shape)
        counts[np.arange(len(counts)), outcome[::every]] = weight[::every]
        return logits[::every], counts
    bins = np.rint((logits + FARTHEST) * BINS_PER_LOGIT).astype(np.intp)
    pooled = np.bincount(2 * bins + outcome, weight, minlength=2 * bins.max() + 2).reshape(-1, 2)
    used = np.flatnonzero(pooled.any(axis=1))
    return scores.beside(0.0, used / BINS_PER_LOGIT - FARTHEST), pooled[used].astype(float)


def _fitted(start: Calibration, logits: Floats, counts: Floats, free: int) -> Calibration:
    """Newton's method on the shifts and the first `free` slopes, with a weak pull towards `start`."""
    outcomes, size = len(start.shifts), counts.sum(axis=1, keepdims=True)
    basis = np.stack(start.basis(logits))[:free]
    pull = np.r_[np.full(outcomes, 0.02), np.full(free, 0.5)]

    def moved(by: Floats) -> Calibration:
        slopes = start.slopes + np.r_[by[outcomes:], np.zeros(len(start.slopes) - free)]
        return replace(start, shifts=by[:outcomes], slopes=slopes)

    def merit(by: Floats) -> float:
        return moved(by).likelihood(logits, counts) - float(pull @ by**2) / 2

    by = np.zeros(outcomes + free)
    best = merit(by)
    for _ in range(50):
        now = moved(by)
        chance = np.exp(_log_softmax(now.curve(logits) + now.shifts))
        due = size * chance
        centred = basis - (basis * chance).sum(axis=2, keepdims=True)
        gradient = np.r_[(counts - due).sum(axis=0), (centred * counts).sum(axis=(1, 2))] - pull * by
        cross = (centred * due).sum(axis=1)
        curvature = np.block(
            [
                [np.diag(due.sum(axis=0)) - due.T @ chance, cross.T],
                [cross, np.einsum("ank,bnk->ab", centred * due, centred)],
            ]
        )
        step = np.linalg.solve(curvature + np.diag(pull), gradient)
        if step @ gradient < 1e-3:
            break
        while (reached := merit(by + step)) < best and np.abs(step).max() > 1e-9:
            step /= 2
        by, best = by + step, reached
    return moved(by)


def _log_softmax(logits: Floats) -> Floats:
    columns = np.asfortranarray(logits)  # NumPy is slow to reduce along a short contiguous axis
    columns = columns - columns.max(axis=1, keepdims=True)
    return np.asarray(columns - np.log(np.exp(columns).sum(axis=1, keepdims=True)))
