"""Categories with many levels as one number: the sum of their levels' random effects on the outcome."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints, blocks
from netgain.case.splits import Fold
from netgain.learn.categories import SIGNIFICANT, Category, sum_by
from netgain.learn.targets import Targets

MOST_LEVELS = 200_000
MOST_SLOPES = 4
SEARCHED_ROWS = 20_000  # for slopes
MOST_DEVIATIONS = 3  # a number further from its mean is clipped
PASSES = 3
MIN_RIDGE, MAX_STEP = 0.25, 1.5  # in log-odds; they keep a level with one outcome from running away


class Term(NamedTuple):
    """A coefficient for each of `size` codes: an effect of its own, or the slope of a number."""

    codes: Ints
    size: int
    factor: Floats | None = None  # the number, standardised, as one column

    def take(self, rows: Ints) -> "Term":
        return Term(self.codes[rows], self.size, None if self.factor is None else self.factor[rows])

    def scale(self, values: Floats) -> Floats:
        return values if self.factor is None else values * self.factor


@dataclass(frozen=True)
class RandomSlope:
    """A number whose effect differs between the levels of a category, as an amount's may between merchants."""

    category: int  # its place in the encoder
    number: str
    centre: float
    scale: float

    def standardise(self, table: pl.DataFrame) -> Floats:
        scaled = (table.get_column(self.number).to_numpy().astype(float) - self.centre) / self.scale
        return np.where(np.isfinite(scaled), scaled.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS), 0)[:, None]


@dataclass(frozen=True)
class TargetEncoder:
    """One sum for all the categories. Given a column for each, a model would learn their noise."""

    categories: tuple[Category, ...]
    slopes: tuple[RandomSlope, ...] = ()
    # For each category and then each slope: the levels, any other value and a blank, by the targets' columns.
    effects: tuple[Floats, ...] = ()

    @classmethod
    def fit_transform(
        cls, table: pl.DataFrame, names: Sequence[str], numbers: Sequence[str], targets: Targets
    ) -> tuple["TargetEncoder", Floats]:
        """The encoder of the columns `names` for new rows, and the cross-fitted encoding of these."""
        encoder = cls(tuple(Category.fit(table[name], MOST_LEVELS) for name in names))
        terms = encoder._make_terms(table)
        some = np.arange(0, table.height, 1 + table.height // SEARCHED_ROWS)
        others = pl.DataFrame([table[name][some] for name in numbers if name not in names])
        slopes = _find_slopes([term.take(some) for term in terms], others, targets.take(some))
        encoder = replace(encoder, slopes=slopes)
        terms = encoder._add_slopes(terms, table)

        def encode(fold: Fold, known: Targets) -> Floats:
            effects = estimate_effects([term.take(fold.train) for term in terms], known)
            return _add_effects(effects, (term.take(fold.test) for term in terms))

        effects = tuple(each.astype(np.float32) for each in estimate_effects(terms, targets))
        return replace(encoder, effects=effects), targets.cross_fit(encode)

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.categories]

    @property
    def width(self) -> int:
        return int(self.effects[0].shape[1])

    def transform(self, table: pl.DataFrame) -> Floats:
        return _add_effects(self.effects, self._add_slopes(self._make_terms(table), table))

    def _make_terms(self, table: pl.DataFrame) -> list[Term]:
        return [Term(c.find_positions(table.get_column(c.name)), len(c.levels) + 2) for c in self.categories]

    def _add_slopes(self, terms: list[Term], table: pl.DataFrame) -> list[Term]:
        return terms + [terms[each.category]._replace(factor=each.standardise(table)) for each in self.slopes]


def estimate_effects(terms: Sequence[Term], targets: Targets) -> list[Floats]:
    """Each term's coefficients, codes by the targets' columns; for flags, in log-odds.

    They are shrunk by empirical Bayes, and fitted together by backfitting, so that a town and its region don't
    count twice. Slopes are departures from a slope for all rows, which is left for the model to learn again.
    """
    from scipy.special import expit, logit

    weight, is_logistic = targets.weight[:, None], targets.are_flags
    mean = targets.mean.clip(1e-9, 1 - 1e-9) if is_logistic else targets.mean
    shared = [Term(0 * term.codes, 1, term.factor) for term in terms if term.factor is not None]
    # A variance is at least its standard error, or a weak category would come and go from fold to fold.
    ridges = [np.ones(len(mean)) for _ in shared]
    ridges += [targets.noise / np.maximum(*_estimate_variance(term, targets)) for term in terms]
    if is_logistic:
        ridges = [np.maximum(each * mean * (1 - mean), MIN_RIDGE) for each in ridges]
    effects: list[Floats] = [np.zeros((term.size, len(mean))) for term in (*shared, *terms)]
    total = np.tile(logit(mean) if is_logistic else mean, (len(weight), 1))
    for _ in range(PASSES):
        for term, own, ridge in zip((*shared, *terms), effects, ridges, strict=True):
            fitted = expit(total) if is_logistic else total
            curvature = weight * fitted * (1 - fitted) if is_logistic else weight
            gradient = sum_by(term.codes, term.size, term.scale(weight * (targets.values - fitted)))
            hessian = sum_by(term.codes, term.size, term.scale(term.scale(curvature)))
            step = (gradient - ridge * own) / (hessian + ridge)
            step = step.clip(-MAX_STEP, MAX_STEP) if is_logistic else step
            own += step
            total += term.scale(step.take(term.codes, axis=0))
    return effects[len(shared) :]


def _estimate_variance(term: Term, targets: Targets) -> tuple[Floats, Floats]:
    """The variance of a term's coefficients, as the covariance of rows that share a code; and its standard error."""
    from scipy.sparse import csc_array

    if term.factor is not None:
        targets = replace(targets, values=(targets.values - targets.mean) * term.factor)
    weight, residuals, rows = targets.weight[:, None], targets.residuals, len(term.codes)
    # For many columns, a sparse product is far quicker than `sum_by`.
    by_code = csc_array((np.ones(rows), term.codes, np.arange(rows + 1)), (term.size, rows))
    weights, squared_weights, sums, squares = (
        by_code @ x for x in (weight, weight**2, residuals, residuals**2)
    )
    pairs = [sums**2 - squares, weights**2 - squared_weights]
    products, pair_weight = ((each / (weights + 1)).sum(axis=0) for each in pairs)
    error = targets.noise * np.sqrt(2 * np.count_nonzero(weights)) / weights.sum()
    return products / (pair_weight + 1), error


def _find_slopes(terms: list[Term], numbers: pl.DataFrame, targets: Targets) -> tuple[RandomSlope, ...]:
    """The pairs of a category and a number whose slopes differ most plainly, if well beyond chance."""
    if not targets.weight.any():
        return ()
    plain = replace(targets, are_flags=False)
    left = replace(plain, values=targets.values - _add_effects(estimate_effects(terms, plain), terms))
    slopes, evidence = [], {}
    for column in numbers:
        known = (values := column.to_numpy().astype(float))[np.abs(values) < 1e30]
        if len(known) and known.std():
            slopes.append(RandomSlope(0, column.name, float(known.mean()), float(known.std())))
    for block in blocks(len(slopes), 1 + left.values.size // 8):
        some = slopes[block]
        products = replace(
            left, values=np.hstack([(left.values - left.mean) * s.standardise(numbers) for s in some])
        )
        scores = np.array([np.divide(*_estimate_variance(term, products)) for term in terms])
        scores = scores.T.reshape(len(some), -1, len(terms)).max(axis=1)
        for number, place in np.argwhere(scores > SIGNIFICANT).tolist():
            evidence[replace(some[number], category=place)] = scores[number, place]
    return tuple(sorted(evidence, key=lambda slope: -evidence[slope])[:MOST_SLOPES])


def _add_effects(effects: Iterable[Floats], terms: Iterable[Term]) -> Floats:
    return np.asarray(sum(term.scale(own[term.codes]) for own, term in zip(effects, terms, strict=True)))
