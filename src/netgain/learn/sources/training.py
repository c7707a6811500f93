"""Fitting the plans of a case with priced sources: fixed sets, a confidence cascade, and buying by expected gain."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints
from netgain.case import payoff
from netgain.case.case import Case
from netgain.case.rows import Rows
from netgain.errors import InputError, suggest
from netgain.learn.base import Model, TrainingData
from netgain.learn.classification.linear import fit_logistic
from netgain.learn.classification.losses import base_rates
from netgain.learn.classification.trees import fit_lightgbm
from netgain.learn.features import Encoded, Features
from netgain.learn.sources.coverage import weigh_complete_rows
from netgain.learn.sources.plan import (
    Purchase,
    SourcePlan,
    Stage,
    choose_source,
    describe_state,
    predict_worth,
)
from netgain.learn.sources.prices import PriceForecast, find_filled, fit_small_trees, read_bill
from netgain.learn.sources.probabilities import (
    Evidence,
    SourceEncoder,
    combine_terms,
    cross_fit,
    fit_conditional_logit,
    gather_terms,
    read_answers,
)
from netgain.learn.targets import Targets

NO_SOURCE, BEST_SET, CASCADE, AUTO, AS_IT_IS = "no source", "best fixed set", "cascade", "auto", " as it is"
INNER_FOLDS = 5
MOST_ROWS = 30_000  # on which sets are weighed and purchases learned
THRESHOLDS = 20
SIGNIFICANT = 2.5  # standard errors
LEARNERS = (partial(fit_logistic, ridge=3), partial(fit_lightgbm, rounds=40, rate=0.25, leaves=4, ridge=3))

Set = tuple[int, ...]  # of sources, in rising order
Purchases = dict[Set, tuple[Purchase, ...]]


def list_models(case: Case) -> list[str]:
    as_it_is = (name + AS_IT_IS for name, source in case.sources.items() if source.answer)
    names = [NO_SOURCE, *case.sources, *as_it_is, BEST_SET, CASCADE, AUTO]
    if twice := [name for name in case.sources if names.count(name) > 1]:
        raise InputError(f"In `sources`: {twice[0]!r} is also the name of a model. Rename the source.")
    return names


class _FittedSet(NamedTuple):
    stage: Stage
    probabilities: Floats  # these are all out of fold, for the held-out rows
    gains: Floats  # of the action that they lead to: rows by outcomes
    earned: Floats  # by that action under the real outcome
    fit: Floats  # the log of that outcome's probability


class SourceTrainer:
    """Training rows, and the work on them that all plans share.

    Classifiers learn from every row that has their columns. Plans are chosen on the held-out rows: those that
    have every source and an out-of-fold prediction. `budget` caps their mean bill, for a row of weight 1.
    """

    def __init__(
        self,
        table: pl.DataFrame,
        rows: Rows,
        free: list[str],
        seed: int = 0,
        threads: int = 1,
        budget: float | None = None,
    ) -> None:
        case, filled, factor = rows.case, find_filled(table, rows), weigh_complete_rows(table, rows, free)
        self.case, self.budget, self._filled = case, np.inf if budget is None else budget, filled
        self._folds = rows.splitter.folds(INNER_FOLDS, seed)
        tested = np.isin(np.arange(rows.size), [row for fold in self._folds for row in fold.test.tolist()])
        usable = np.flatnonzero(tested & (factor * rows.weight > 0))
        if not len(usable):
            raise InputError("A split leaves no rows to learn from. Give more rows, groups or moments.")
        some, held = replace(rows, weights=rows.weight * factor).take(usable).sample(MOST_ROWS, seed)
        self._held, self._weight = usable[some], held.weight / held.weight.mean()
        self._y, self._gains = held.outcome.astype(np.intp), payoff.matrix(held)

        y, outcomes = rows.outcome.astype(np.intp), len(case.outcome_names)
        weight = rows.weight / rows.weight.mean()
        targets = Targets.from_outcome(rows.outcome, outcomes, weight, rows.splitter, seed)
        # Free text and large categories are also encoded by whether each source answers right.
        flags = [targets.values]
        for source, has in zip(case.sources.values(), filled.T, strict=True):
            if source.answer:
                is_right = read_answers(table[source.answer], case) == y
                flags.append(np.where(has, is_right, is_right[has].mean()))
        self._free, x, _ = _encode(table, free, replace(targets, values=np.column_stack(flags)))
        self._data = TrainingData(
            x, self._free.levels, y, outcomes, weight, rows.splitter, None, seed, threads
        )
        self._prior = base_rates(y, outcomes, weight)

        self._encoders, self._evidence, self._forecasts = [], [], []
        for name, has in zip(case.sources, filled.T, strict=True):
            encoder, evidence = self._fit_encoder(table, name, replace(targets, weight=weight * has))
            bought = np.flatnonzero(has)
            self._forecasts.append(
                PriceForecast.fit(table[bought], rows.take(bought), name, self._data.take(bought))
            )
            self._encoders.append(encoder)
            self._evidence.append(evidence)
        table, x = table[self._held], x[self._held]
        self._prices = np.column_stack([each.predict(table, held, x)[0] for each in self._forecasts])
        self._bills = np.column_stack([read_bill(table, held, name) for name in case.sources])
        self.mean_prices = self._weight @ self._bills / len(x)  # of each source, for a row of weight 1
        self._fitted: dict[Set, _FittedSet] = {}
        self._classifiers: dict[Set, list[tuple[Model, Floats]]] = {}

    def fit(self, name: str) -> SourcePlan:
        """The plan of one of `list_models`. A single source whose price is over the budget is never bought."""
        if name not in (names := list_models(self.case)):
            raise InputError(f"There is no model {name!r} for a case with [sources]. {suggest(name, names)}")
        if name == AUTO:
            return self._fit_auto()
        if name == CASCADE:
            return self._make_plan(self._fit_cascade())
        if name == BEST_SET:
            return self._make_plan(self._buy_always(max(filter(self._fits, self._sets), key=self._net)))
        chosen = tuple(n for n, source in enumerate(self.case.sources) if name in (source, source + AS_IT_IS))
        plan = self._make_plan(self._buy_always(chosen if self._fits(chosen) else ()))
        return replace(plan, takes_answer=name not in (NO_SOURCE, *self.case.sources))

    def _fit_encoder(
        self, table: pl.DataFrame, name: str, targets: Targets
    ) -> tuple[SourceEncoder, Evidence]:
        source = self.case.sources[name]
        stated = (
            table[source.confidence]
            if source.answer and source.confidence
            else pl.Series([], dtype=pl.Float64)
        )
        confidence = source.confidence if stated.dtype.is_numeric() and stated.is_finite().any() else None
        features, x, _ = _encode(
            table, [n for n in source.names if n not in (source.answer, confidence)], targets
        )
        data = replace(self._data, weight=targets.weight)
        return SourceEncoder(features, source.answer, confidence).fit_answers(
            table, self.case, data, self._folds, x
        )

    def _join(self, sources: Set) -> TrainingData:
        """The free features and those of the sources, with no weight on a row that lacks one."""
        x = np.hstack([self._data.x, *(self._evidence[source].x for source in sources)])
        levels = sum((self._encoders[source].levels for source in sources), self._data.levels)
        weight = self._data.weight * self._filled[:, list(sources)].all(axis=1)
        return replace(self._data, x=x, levels=levels, weight=weight)

    def _fit_set(self, sources: Set) -> _FittedSet:
        if sources in self._fitted:
            return self._fitted[sources]
        with_columns = tuple(source for source in sources if self._encoders[source].features.names)
        if with_columns not in self._classifiers:
            data = self._join(with_columns)
            self._classifiers[with_columns] = [
                cross_fit(each, data, self._folds) for each in LEARNERS if data.levels
            ]
        fits, held = self._classifiers[with_columns], self._held
        answers = [self._evidence[source].terms.take(held, axis=2) for source in sources]
        terms = gather_terms(self._prior, len(held), [scores[held] for _, scores in fits], answers)
        coefficients = fit_conditional_logit(terms, self._y, self._weight)
        probabilities, rows = combine_terms(terms, coefficients), np.arange(len(held))
        gains = self._gains[rows, np.einsum("nak,nk->na", self._gains, probabilities).argmax(axis=1)]
        stage = Stage(sources, tuple(model for model, _ in fits), coefficients)
        real = gains[rows, self._y], np.log(probabilities[rows, self._y])
        return self._fitted.setdefault(sources, _FittedSet(stage, probabilities, gains, *real))

    def _mean(self, values: Floats) -> float:
        return float(self._weight @ values) / len(values)

    def _price(self, sources: Set) -> float:
        return float(self.mean_prices[list(sources)].sum())

    def _fits(self, sources: Set) -> bool:
        return self._price(sources) <= self.budget * (1 + 1e-9)

    def _net(self, sources: Set) -> float:
        return self._mean(self._fit_set(sources).earned) - self._price(sources)

    @cached_property
    def _sets(self) -> list[Set]:
        """The sets that plans choose among, smaller ones first: all of them up to four sources.

        Beyond that, forward selection extends only two sets of each size: that of the highest net gain, and
        that which adds most gain for its price.
        """
        count, start = len(self._encoders), self._net(())
        sets: list[Set] = [()]
        best = sets
        for _ in range(count):
            best = sorted(
                {_add(each, source) for each in best for source in range(count) if source not in each}
            )
            sets = sets + best
            if count > 4:
                thrifty = max(
                    best, key=lambda each: (self._net(each) - start) / max(self._price(each), 1e-30)
                )
                best = [max(best, key=self._net), thrifty]
        return sets

    def _list_next(self, sources: Set) -> list[int]:
        return [n for n in range(len(self._encoders)) if n not in sources and _add(sources, n) in self._sets]

    @cached_property
    def _offers(self) -> dict[Set, list[int]]:
        """The sets that `auto` can reach, smaller ones first, and the sources that it may buy next.

        A source is on offer if it lowers the log-loss beyond chance, now or after further purchases. One that
        tells nothing would seem worth as much as those that can follow it, and be bought for a small error.
        """

        def is_informative(sources: Set, source: int) -> bool:
            lead = self._weight * (self._fit_set(_add(sources, source)).fit - self._fit_set(sources).fit)
            return bool(lead.sum() > SIGNIFICANT * np.sqrt(np.square(lead).sum()))

        steps = [(each, n) for each in self._sets for n in self._list_next(each) if is_informative(each, n)]
        offers: dict[Set, list[int]] = {}
        reached: set[Set] = {()}
        for sources in self._sets:
            if sources in reached:
                informative = {source for later, source in steps if {*sources} <= {*later}}
                offers[sources] = [source for source in self._list_next(sources) if source in informative]
                reached |= {_add(sources, source) for source in offers[sources]}
        return offers

    def _buy_always(self, sources: Set) -> Purchases:
        queue = sorted(sources, key=lambda source: self.mean_prices[source])
        return {tuple(sorted(queue[:n])): (Purchase(source),) for n, source in enumerate(queue)}

    def _make_plan(self, purchases: Purchases, shadow_price: float = 1.0) -> SourcePlan:
        reached: list[Set] = [()]
        for sources in reached:
            reached += sorted(
                {_add(sources, each.source) for each in purchases.get(sources, ())} - {*reached}
            )
        stages = tuple(replace(self._fit_set(s).stage, purchases=purchases.get(s, ())) for s in reached)
        used = {source for sources in reached for source in sources}
        encoders = tuple(each if n in used else None for n, each in enumerate(self._encoders))
        prices = tuple(each if n in used else None for n, each in enumerate(self._forecasts))
        return SourcePlan(self._free, self._prior, encoders, prices, stages, shadow_price)

    def _fit_cascade(self) -> Purchases:
        """Three nested sets, and a threshold on the highest probability after each of the first two."""

        def extend(chain: list[Set]) -> Iterator[list[Set]]:
            onward = (
                [_add(chain[-1], source) for source in self._list_next(chain[-1])] if len(chain) < 3 else []
            )
            yield from (
                (longer for sources in onward for longer in extend([*chain, sources])) if onward else [chain]
            )

        chains = [chain for start in self._sets if len(start) <= 1 for chain in extend([start])]
        return max(map(self._tune_thresholds, chains), key=lambda tuned: tuned[0])[1]

    def _tune_thresholds(self, chain: list[Set]) -> tuple[float, Purchases]:
        """The best net gain within the budget over a grid of thresholds, by cumulative sums over its cells."""
        shape, cell = (THRESHOLDS + 1,) * 2, np.zeros(len(self._y), np.intp)
        net, bill = np.full(shape, self._net(chain[0])), np.full(shape, self._price(chain[0]))
        steps = []
        for axis, (before, after) in enumerate(pairwise(chain)):
            (source,), confidence = {*after} - {*before}, self._fit_set(before).probabilities.max(axis=1)
            grid = np.r_[0, np.quantile(confidence, np.arange(1, THRESHOLDS) / THRESHOLDS), np.inf]
            cell += np.searchsorted(grid, confidence, "right") * (1 if axis else len(grid))
            price = self._bills[:, source]
            added = self._fit_set(after).earned - self._fit_set(before).earned - price
            for total, values in ((net, added), (bill, price)):
                sums = np.bincount(cell, self._weight * values, total.size).reshape(shape)
                total += sums.cumsum(axis=0).cumsum(axis=1) / len(cell)
            steps.append((before, source, grid))
        net[bill > self.budget * (1 + 1e-9)] = -np.inf
        purchases = self._buy_always(chain[0])
        for (before, source, grid), place in zip(steps, np.unravel_index(net.argmax(), shape), strict=False):
            purchases[before] = (Purchase(source, below=float(grid[place])),) if place else ()
        return float(net.max()), purchases

    def _fit_auto(self) -> SourcePlan:
        """With a budget, the purchases are learned again at the shadow price that the last ones needed."""
        shadow_price, found = 1.0, []
        for _ in range(3):
            purchases, worths = self._learn_purchases(shadow_price)
            follow = partial(self._follow, worths)
            shadow_price = _find_least(lambda price: follow(price)[1] <= self.budget)  # noqa: B023
            found.append((follow(shadow_price)[0], purchases, shadow_price))
            if found[0][2] == 1:
                break
        return self._make_plan(*max(found, key=lambda each: each[0])[1:])

    def _learn_purchases(self, shadow_price: float) -> tuple[Purchases, dict[Set, Floats]]:
        """Backward induction with fitted values, from the largest set down; and the worths, rows by sources.

        Actions are valued under the probabilities of the best-informed set. Real outcomes are so noisy that
        the trees would learn to buy by chance.
        """
        rows, prices = np.arange(len(self._y)), shadow_price * self._prices
        informed = max(map(self._fit_set, self._offers), key=lambda each: self._mean(each.fit)).probabilities
        values: dict[Set, Floats] = {}
        purchases, worths = Purchases(), {}
        for sources, offered in reversed(self._offers.items()):
            fitted = self._fit_set(sources)
            values[sources] = now = np.einsum("nk,nk->n", fitted.gains, informed)
            if not offered:
                continue
            data = self._join(sources).take(self._held)
            perfect, state = describe_state(
                fitted.probabilities, self._gains, self._prices[:, offered], data.x
            )
            levels = data.levels + (0,) * (state.shape[1] - len(data.levels))
            data = replace(data, x=state, levels=levels, weight=self._weight * perfect)
            added, worth = np.zeros((2, *prices.shape))
            for source in offered:
                added[:, source] = values[_add(sources, source)] - now
                share = np.divide(added[:, source], perfect, out=np.zeros(len(rows)), where=perfect > 0)
                trees = fit_small_trees(data, share)
                worth[:, source] = predict_worth(trees, perfect, state)
                purchases[sources] = (*purchases.get(sources, ()), Purchase(source, trees))
            choice, worths[sources] = choose_source(worth, prices), worth
            values[sources] = now + np.where(
                choice >= 0, (added - shadow_price * self._bills)[rows, choice], 0
            )
        return purchases, worths

    def _follow(self, worths: dict[Set, Floats], shadow_price: float) -> tuple[float, float]:
        """The mean net gain and bill of the held-out rows, if each buys by these worths."""
        at: dict[Set, Ints] = {(): np.arange(len(self._y))}
        earned, bill = np.zeros((2, len(self._y)))
        for sources, offered in self._offers.items():
            rows = at[sources]
            earned[rows] = self._fit_set(sources).earned[rows]
            for source in offered:
                buying = rows[
                    choose_source(worths[sources][rows], shadow_price * self._prices[rows]) == source
                ]
                bill[buying] += self._bills[buying, source]
                at[_add(sources, source)] = np.r_[at.get(_add(sources, source), buying[:0]), buying]
        return self._mean(earned - bill), self._mean(bill)


def _add(sources: Set, source: int) -> Set:
    return tuple(sorted((*sources, source)))


def _encode(table: pl.DataFrame, names: list[str], targets: Targets) -> Encoded:
    return Features.fit(table.select(names)).add_encoders(table, targets)


def _find_least(is_enough: Callable[[float], bool]) -> float:
    """The least shadow price from 1 up that is enough, by bisection of its logarithm."""
    if is_enough(1.0):
        return 1.0
    low, high = 0.0, 64.0
    for _ in range(16):
        middle = (low + high) / 2
        low, high = (low, middle) if is_enough(2**middle) else (middle, high)
    return float(2**high)
