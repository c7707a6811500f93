"""From a model's scores to the equally likely values of a quantity: the counterpart of calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from statistics import NormalDist

import numpy as np

from netgain.arrays import Floats

VALUES = 49  # in a forecast; with 50, a round critical ratio would fall on the edge between two of them
LEVELS = (np.arange(VALUES) + 0.5) / VALUES
FEW_ERRORS = 5  # fewer say nothing of a distribution
MAX_ERROR = 20  # no error counts for more than this many average ones, such as a sale on a closed day
ROWS_PER_KNOT = 250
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
        """Rows by equally likely values, in rising order."""
        if scores.shape[1] == 1:
            place = np.interp(scores[:, 0], self.knots, np.arange(len(self.knots)))
            below, above = np.floor(place).astype(int), np.ceil(place).astype(int)
            errors = self.errors[below] + (place - below)[:, None] * (self.errors[above] - self.errors[below])
            values: Floats = scores + (np.abs(scores) + self.offset) ** self.power * errors
            values = np.rint(values) if self.whole else values
        else:
            deviation = scores - scores.mean(axis=1, keepdims=True)
            values = scores + self.shift * scores.std(axis=1, keepdims=True) + (self.stretch - 1) * deviation
        return values if self.signed else np.maximum(values, 0)


def equal_mass_means(sample: Floats, weight: Floats) -> Floats:
    """A weighted sample as the means of equal slices. Unlike quantiles, they keep a heavy tail's mean."""
    order = np.argsort(sample)
    sample, share = sample[order].astype(float), weight[order] / weight.sum(dtype=float)
    cumulative, edges = np.cumsum(share), np.linspace(0, 1, VALUES + 1)
    means = np.diff(np.interp(edges, np.r_[0, cumulative], np.r_[0, np.cumsum(sample * share)])) * VALUES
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
    most = MAX_ERROR * np.average(np.abs(error), weights=weight)
    error = error.clip(-most, most)
    # The shape changes with the forecast too: small counts are skewed, and large ones are not.
    bands = min(MOST_KNOTS, max(1, len(error) // ROWS_PER_KNOT))
    band = np.searchsorted(np.sort(forecast)[np.arange(bands) * len(error) // bands], forecast, side="right")
    members = [band == each for each in np.unique(band)]
    return PredictiveDistribution(
        knots=np.array([np.average(forecast[rows], weights=weight[rows]) for rows in members]),
        errors=np.array([equal_mass_means(error[rows], weight[rows]) for rows in members]),
        offset=offset,
        power=power,
        whole=bool((outcome == np.rint(outcome)).all()),
        signed=bool(outcome.min() < 0),
    )


def _fit_shift_and_stretch(scores: Floats, outcome: Floats, weight: Floats) -> PredictiveDistribution:
    """The location and scale of least pinball loss, by pattern search, if they clearly beat no change."""
    if len(outcome) < FEW_TO_CORRECT:
        return PredictiveDistribution()
    signed = bool(outcome.min() < 0)
    some = np.linspace(0, len(outcome) - 1, min(len(outcome), MOST_TO_CORRECT)).astype(int)
    scores, outcome, weight = scores[some], outcome[some], weight[some]
    levels = (np.arange(scores.shape[1]) + 0.5) / scores.shape[1]

    def loss(candidate: PredictiveDistribution) -> Floats:
        """Pinball loss over all levels: the regret of ordering, averaged over critical ratios."""
        short = outcome[:, None] - candidate.values(scores)
        return np.asarray(weight * (short * (levels - (short < 0))).mean(axis=1))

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
