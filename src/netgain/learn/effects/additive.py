"""A sparse additive regression for faint signals, where trees would mostly fit noise.

Each column is cut at its deciles, and has either no effect or one of a few shapes (a spike-and-slab prior). The fit
is the posterior mean, by variational backfitting (Carbonetto and Stephens, 2012).
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.learn.base import Fit, TrainingData
from netgain.learn.features import DenseEncoder, DesignMatrix

BINS, SWEEPS = 10, 3
EXPECTED = 4  # columns with an effect, before any is seen
SIZES = np.array([0.05, 0.1, 0.2, 0.4])[:, None]  # equally likely standard deviations of a column's effect
_EDGE = np.arange(1, BINS)[:, None]
_MIDDLES = np.array([NormalDist().inv_cdf((place + 0.5) / BINS) for place in range(BINS)])
_PAST = _MIDDLES - (_MIDDLES[_EDGE - 1] + _MIDDLES[_EDGE]) / 2  # each edge's distance to each bin
# By bins: a line, and at each edge a step, a hinge that rises, one that levels off, and a V.
SHAPES = np.vstack([_MIDDLES, _PAST > 0, np.maximum(_PAST, 0), np.minimum(_PAST, 0), np.abs(_PAST)])
SHAPE_PRIOR = np.r_[1, np.repeat([1, 0.5, 0.5, 0.5], BINS - 1) / (BINS - 1)] / 3.5


@dataclass(frozen=True)
class AdditiveModel:
    dense: DenseEncoder
    edges: Floats  # dense columns by the edges between bins
    heights: Floats  # dense columns by bins

    def predict(self, x: Floats) -> Floats:
        bins = map(_find_bins, DesignMatrix.from_features(self.dense, x).numbers.T, self.edges)
        return sum(map(np.take, self.heights, bins), np.zeros(len(x)))[:, None]


def fit_additive(data: TrainingData) -> Fit:
    """Weighted least squares with no intercept, for a `y` whose noise has a variance of about 1 / weight."""
    dense = DenseEncoder.fit(data)
    columns = DesignMatrix.from_features(dense, data.x).numbers.T
    ordered = np.sort(columns[:, :: 1 + len(data.y) // 5_000], axis=1)
    # Below the highest value, so that a flag which is nearly always set still has two bins.
    edges = np.minimum(ordered[:, _EDGE[:, 0] * ordered.shape[1] // BINS], ordered[:, -1:] - 1e-3)
    bins = list(map(_find_bins, columns, edges))
    residual = data.weight * data.y
    counts, squares = (
        np.reshape([np.bincount(own, values, BINS) for own in bins], (-1, BINS, 1))
        for values in (data.weight, residual**2)
    )
    total = data.weight.sum() or 1.0
    shapes = SHAPES - SHAPES @ counts / total  # columns by shapes by bins
    shapes /= np.sqrt(shapes**2 @ counts / total + 1e-9)
    # The sandwich variance, where it is larger, keeps a few huge outcomes from passing for an effect.
    variances = np.maximum(shapes**2 @ squares, residual @ residual + 1e-9)[..., 0] / total**2
    heights, included = np.zeros((len(bins), BINS)), np.zeros(len(bins))
    for _ in range(SWEEPS):
        prior_odds = (EXPECTED + included.sum()) / (1 + len(bins) - included.sum())
        for column, own in enumerate(bins):
            sums = np.bincount(own, residual, BINS) + counts[column, :, 0] * heights[column]
            slopes, included[column] = _shrink(shapes[column] @ sums / total, variances[column], prior_odds)
            change = slopes @ shapes[column] - heights[column]
            heights[column] += change
            residual -= data.weight * change.take(own)
    return Fit(AdditiveModel(dense, edges, heights))


def _shrink(slopes: Floats, variances: Floats, prior_odds: float) -> tuple[Floats, float]:
    """From each shape's least-squares slope to its posterior mean, and the chance that the column has any effect."""
    kept = SIZES**2 / (SIZES**2 + variances)
    log_factors = (kept * slopes**2 / variances - np.log1p(SIZES**2 / variances)) / 2  # Bayes factors
    top = max(log_factors.max(), 0)
    odds = prior_odds * SHAPE_PRIOR / len(SIZES) * np.exp(log_factors - top)
    posterior = odds / (odds.sum() + np.exp(-top))
    return (posterior * kept).sum(axis=0) * slopes, float(posterior.sum())


def _find_bins(column: Floats, edges: Floats) -> Ints:
    return np.asarray((column > edges[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8))
