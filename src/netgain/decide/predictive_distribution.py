"""From a model's scores to the likely values of a quantity: the counterpart of calibration.

A forecast is the means of slices of its distribution, in rising order. The slices are equally likely, except in
a forecast of `WITH_TAILS` values, whose outer two are halved again and again for service levels such as 99.9%.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from statistics import NormalDist

import numpy as np

from netgain.arrays import Floats, Ints

VALUES = 49  # in a forecast; with 50, a round critical ratio would fall on the edge between two of them
LEVELS = (np.arange(VALUES) + 0.5) / VALUES
HALVINGS = 8
_TAIL = 0.5 ** np.arange(HALVINGS, 0, -1) / VALUES
EDGES = np.r_[0, _TAIL, np.arange(1, VALUES) / VALUES, 1 - _TAIL[::-1], 1]
WITH_TAILS = len(EDGES) - 1
FEW_ERRORS = 5  # fewer say nothing of a distribution
MAX_ERROR = (
    8  # times the error that one row in 200 exceeds: none counts for more, such as a sale on a closed day
)
ROWS_PER_KNOT = 250
FEWEST_ROWS_PER_KNOT = 40
MOST_KNOTS = 16
FEW_TO_CORRECT = 40
MOST_TO_CORRECT = 2_000  # two numbers need no more rows than this
RUNS = 8


@dataclass(frozen=True)
class PredictiveDistribution:
    """What held-out rows showed about a model's errors. The defaults leave scores as they are."""

    # A point forecast f becomes f + (|f| + offset) ** power * errors, with errors interpolated between knots.
    knots: Floats = field(default_factory=lambda: np.zeros(1))
    errors: Floats = field(default_factory=lambda: np.zeros((1, 1)))  # knots by values
    offset: float = 1.0
    power: float = 0.0
    whole: bool = False  # the outcome is a count
    # A distribution moves by `shift` standard deviations, and widens by `stretch` about its mean.
    shift: float = 0.0
    stretch: float = 1.0
    signed: bool = True  # values may be negative

    @classmethod
    def fit(cls, scores: Floats, outcome: Floats, weight: Floats) -> "PredictiveDistribution":
        """Fit to held-out scores: one column of point forecasts, or several of equally likely values."""
        counted = weight > 0
        scores, outcome, weight = scores[counted], outcome[counted].astype(float), weight[counted]
        if len(outcome) < FEW_ERRORS:
            return cls()
        fit = _fit_residuals if scores.shape[1] == 1 else _fit_shift_and_stretch
        return fit(scores.astype(float), outcome, weight)

    def values(self, scores: Floats) -> Floats:
        """Rows by likely values, in rising order."""
        if scores.shape[1] == 1:
            place = np.interp(scores[:, 0], self.knots, np.arange(len(self.knots)))
            below, above = np.floor(place).astype(int), np.ceil(place).astype(int)
            errors = self.errors[below] + (place - below)[:, None] * (self.errors[above] - self.errors[below])
            values: Floats = scores + (np.abs(scores) + self.offset) ** self.power * errors
            values = np.rint(values) if self.whole else values
        else:
            deviation = scores - average(scores)[:, None]
            values = scores + self.shift * np.sqrt(variance(scores))[:, None] + (self.stretch - 1) * deviation
        return values if self.signed else np.maximum(values, 0)


def list_chances(count: int) -> Floats:
    """The probability of each of a forecast's `count` values."""
    return np.diff(EDGES) if count == WITH_TAILS else np.full(count, 1 / count)


def average(values: Floats) -> Floats:
    """The expectation over a forecast's values, or over any function of them, which lie along the last axis."""
    if values.shape[-1] != WITH_TAILS:
        return np.asarray(values.mean(axis=-1))
    return np.asarray(np.einsum("...v,v", values, list_chances(WITH_TAILS)))


def variance(values: Floats) -> Floats:
    return average((values - average(values)[:, None]) ** 2)


def equal_mass_means(sample: Floats, weight: Floats) -> Floats:
    return slice_means(sample, weight, np.linspace(0, 1, VALUES + 1))


def slice_means(sample: Floats, weight: Floats, edges: Floats = EDGES) -> Floats:
    """A weighted sample as the means of its slices. Unlike quantiles, they keep a heavy tail's mean."""
    order = np.argsort(sample)
    sample, share = sample[order].astype(float), weight[order] / weight.sum(dtype=float)
    cumulative = np.cumsum(share)
    means = np.diff(np.interp(edges, np.r_[0, cumulative], np.r_[0, np.cumsum(sample * share)])) / np.diff(
        edges
    )
    # Each mean is held between its slice's ends, so a slice of equal values is that value exactly.
    first, last = (sample[np.searchsorted(cumulative, at)] for at in (edges[:-1] + 1e-6, edges[1:] - 1e-6))
    return np.asarray(np.clip(means, first, last))


def from_quantiles(levels: Sequence[float], columns: Floats) -> Floats:
    """Equally likely values from saved quantiles, rows by levels. Crossing quantiles are put in order."""
    quantiles = np.sort(np.asarray(columns, float))
    if len(levels) == 1:
        return np.repeat(quantiles, 2, axis=1)  # a lone column would be read as a forecast of the mean
    saved = np.clip(np.sort(levels), 1e-6, 1 - 1e-6)
    # The value that a critical ratio equal to a saved level picks is that very quantile.
    wanted = LEVELS.copy()
    wanted[np.ceil(np.round(saved * VALUES, 9)).astype(int) - 1] = saved
    # Straight lines on the normal scale, which give tails beyond the outer levels too.
    known, asked = (np.array([NormalDist().inv_cdf(level) for level in part]) for part in (saved, wanted))
    below = np.clip(np.searchsorted(known, asked, side="right") - 1, 0, len(known) - 2)
    along = (asked - known[below]) / (known[below + 1] - known[below])
    values: Floats = quantiles[:, below] + along * (quantiles[:, below + 1] - quantiles[:, below])
    return np.where(quantiles[:, :1] >= 0, np.maximum(values, 0), values)


def _fit_residuals(scores: Floats, outcome: Floats, weight: Floats) -> PredictiveDistribution:
    """The empirical distribution of scaled residuals, in bands of the point forecast."""
    forecast = scores[:, 0]
    error = outcome - forecast
    offset = 0.02 * float(np.average(np.abs(forecast), weights=weight)) or 1.0
    size = np.abs(forecast) + offset

    def negative_log_posterior(power: float) -> float:
        """Of Laplace errors that grow with this power, plus a prior for the square root that counts have."""
        scale = np.average(np.abs(error) / size**power, weights=weight) + 1e-300
        per_row = np.log(scale) + power * np.average(np.log(size), weights=weight)
        return float(len(error) * per_row + 4 * (power - 0.5) ** 2)

    power = min(np.linspace(0, 1, 11).tolist(), key=negative_log_posterior)
    error /= size**power
    most = MAX_ERROR * np.quantile(np.abs(error), 0.995, method="higher")
    error = error.clip(-most, most)
    # The shape changes with the forecast too: small counts are skewed, and large ones are not.
    members, pooled = _cut_into_bands(forecast, offset), _extend_tails(slice_means(error, weight), len(error))
    return PredictiveDistribution(
        knots=np.array([np.average(forecast[rows], weights=weight[rows]) for rows in members]),
        errors=np.array([_borrow_tails(slice_means(error[rows], weight[rows]), pooled) for rows in members]),
        offset=offset,
        power=power,
        whole=bool((outcome == np.rint(outcome)).all()),
        signed=bool(outcome.min() < 0),
    )


def _cut_into_bands(forecast: Floats, offset: float) -> list[Ints]:
    """The rows of each band of forecasts. A band ends once it has its share of them, or the forecast has trebled."""
    order = np.argsort(forecast, kind="stable")
    rising, starts = forecast[order], [0]
    rows = len(order) // min(MOST_KNOTS, max(1, len(order) // ROWS_PER_KNOT))
    while (least := starts[-1] + FEWEST_ROWS_PER_KNOT) < len(order):
        typical = rising[least - FEWEST_ROWS_PER_KNOT // 2]
        trebled = np.searchsorted(rising, typical + 2 * (abs(typical) + offset))
        last = min(max(trebled, least), starts[-1] + rows, len(order)) - 1
        if (end := int(np.searchsorted(rising, rising[last], side="right"))) > len(
            order
        ) - FEWEST_ROWS_PER_KNOT:
            break
        starts.append(end)
    return np.split(order, starts[1:])


def _extend_tails(values: Floats, rows: int) -> Floats:
    """The slices of a sample, going on as an exponential tail where they are thinner than one of its rows."""
    values = values.copy()
    for side in (values, values[::-1]):
        # In such a tail, each halving adds the same amount. The outer four and two 49ths show it.
        wide, narrow = (
            np.average(side[:n], weights=np.diff(EDGES[: n + 1])) for n in (HALVINGS + 4, HALVINGS + 2)
        )
        for place in reversed(np.flatnonzero(np.diff(EDGES[: HALVINGS + 1]) * rows < 1)):
            side[place] = side[place + 1] + narrow - wide
    return np.sort(values)


def _borrow_tails(own: Floats, pooled: Floats) -> Floats:
    """A band has too few rows to show its tails. It takes those of all bands, scaled to its own outer slices."""
    own, tail, outer = own.copy(), slice(HALVINGS + 1), slice(HALVINGS + 1, HALVINGS + 5)
    for side, shared in ((own, pooled), (own[::-1], pooled[::-1])):
        reach, shared_reach = (each[outer].mean() - each[WITH_TAILS // 2] for each in (side, shared))
        if reach and shared_reach:
            side[tail] = side[outer.start] + (shared[tail] - shared[outer.start]) * reach / shared_reach
    return own


def _fit_shift_and_stretch(scores: Floats, outcome: Floats, weight: Floats) -> PredictiveDistribution:
    """The location and scale of least pinball loss, by pattern search, if they clearly beat no change."""
    if len(outcome) < FEW_TO_CORRECT:
        return PredictiveDistribution()
    signed = bool(outcome.min() < 0)
    some = np.linspace(0, len(outcome) - 1, min(len(outcome), MOST_TO_CORRECT)).astype(int)
    scores, outcome, weight = scores[some], outcome[some], weight[some]
    chances = list_chances(scores.shape[1])
    levels = np.cumsum(chances) - chances / 2

    def loss(candidate: PredictiveDistribution) -> Floats:
        """Pinball loss over all levels: the regret of ordering, averaged over critical ratios."""
        short = outcome[:, None] - candidate.values(scores)
        return np.asarray(weight * average(short * (levels - (short < 0))))

    best = as_is = PredictiveDistribution(signed=signed)
    for stride in (1, 1, 1, 0.5, 0.25, 0.125, 0.0625):
        nearby = (
            PredictiveDistribution(shift=best.shift + move, stretch=best.stretch * 2**widen, signed=signed)
            for move, widen in product((0, -stride, stride), repeat=2)
        )
        best = min(nearby, key=lambda candidate: float(loss(candidate).sum()))
    # Neighbouring rows share a season or a shop, so the evidence is counted in runs of rows.
    before = loss(as_is)
    saving = np.array([run.sum() for run in np.array_split(before - loss(best), RUNS)])
    is_clear = saving.mean() > 3 * saving.std(ddof=1) / np.sqrt(RUNS) and saving.sum() > 0.01 * before.sum()
    return best if is_clear else as_is
