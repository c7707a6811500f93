"""Hierarchical ridge regression: slopes that many series share, and each series' departures from them.

Every slope has a normal prior whose variance is fitted by empirical Bayes (MacKay, "Bayesian interpolation",
1992), so nothing is tuned on folds: a feature counts, or differs by series, only as far as the rows show.
"""

from itertools import pairwise

import numpy as np

from netgain.arrays import Floats, Ints

PASSES = 6
PRIOR_SLOPE = 0.02  # a slope's size before any evidence, as a share of the mean
PRIOR_STRENGTH = 2  # how many well-measured slopes that guess is worth
OWN_CELLS = 3_000_000  # bounds memory: very many series depart in their first columns only
MIN_LOG_MEAN = -10.0  # the log of a mean that is as good as nothing


def fit_slopes(
    columns: Floats, family: Ints, y: Floats, weight: Floats, series: Ints, multiplies: bool
) -> tuple[Floats, Floats]:
    """Slopes for each series and lastly for a new one, and each row's fitted mean.

    Rows come sorted by series, and `y` has a size near 1. The first column is constant. Columns of one
    `family` share a prior. Where effects multiply, the slopes are of the mean's log.
    """
    rows, width = columns.shape
    count = int(series[-1]) + 1
    runs = [slice(*ends) for ends in pairwise(np.searchsorted(series, np.arange(count + 1)))]
    own = int(np.clip(OWN_CELLS // (count * width), 1, width)) if count > 1 else 0
    mean = (np.bincount(series, weight * y) / np.bincount(series, weight))[series] + 1e-3
    variance: Floats = np.r_[1.0, np.full(width - 1, 0.01)]
    own_variance, effective_parameters = variance[:own].copy(), 1.0
    target: Floats
    precision: Floats

    for _ in range(PASSES):
        # Newton's step as weighted least squares, for a variance that is constant or grows as mean ** 1.5:
        # between the noise of counting and noise in proportion.
        if multiplies:
            target, precision = np.log(mean) + 2 * (y - mean) / (y + mean), (y + mean) / (2 * np.sqrt(mean))
            scatter = (y - mean) ** 2 / (mean + 0.01) ** 1.5
        else:
            target, precision, scatter = y, np.ones(rows), (y - mean) ** 2
        noise = weight @ scatter / max(rows - effective_parameters, 1)
        noise += 1e-9 * rows  # exact data must stay solvable
        root = np.sqrt(weight * precision / noise)

        # Products of the columns with each other and, in the last place, with the target.
        total, products = np.zeros((width, width + 1)), np.empty((count, own, width + 1))
        for k, run in enumerate(runs):
            part = np.column_stack([columns[run], target[run]]) * root[run, None]
            product = (part.T @ part)[:-1]
            total += product
            products[k] = product[:own]

        for _ in range(2):
            variance[0] = 1e4  # the overall level is free
            own_covariance = np.linalg.inv(products[:, :, :own] + np.diag(1 / own_variance))
            own_solution = own_covariance @ products
            # What is left for the shared slopes once each series may depart from them.
            left = total - products.reshape(-1, width + 1)[:, :-1].T @ own_solution.reshape(-1, width + 1)
            covariance = np.linalg.inv(left[:, :-1] + np.diag(1 / variance))
            shared = covariance @ left[:, -1]
            departure = own_solution @ np.r_[-shared, 1]

            determined = 1 - covariance.diagonal() / variance
            own_determined = (1 - own_covariance.diagonal(axis1=1, axis2=2) / own_variance).sum(axis=0)
            effective_parameters = determined.sum() + own_determined.sum()
            variance = _update_prior(shared**2, determined, family)
            own_variance = _update_prior((departure**2).sum(axis=0), own_determined, family[:own])

        slopes = np.tile(shared, (count + 1, 1))
        slopes[:count, :own] += departure
        mean = np.concatenate([columns[run] @ slopes[k] for k, run in enumerate(runs)])
        if multiplies:
            mean = np.exp(mean.clip(MIN_LOG_MEAN, np.log(y.max() + 1)))
    return slopes, mean


def _update_prior(squares: Floats, determined: Floats, family: Ints) -> Floats:
    """MacKay's update of each prior variance: a family's squared slopes over its well-determined parameters."""
    evidence = np.bincount(family, determined.clip(0))[family]
    total = np.bincount(family, squares)[family]
    return (total + PRIOR_STRENGTH * PRIOR_SLOPE**2) / (evidence + PRIOR_STRENGTH)
