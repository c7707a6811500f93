"""A fitted plan of which source to consult next, and following it through a table."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from netgain.arrays import Flags, Floats, Ints, sum_ahead
from netgain.case import payoff
from netgain.case.rows import Rows
from netgain.files.options import Needs
from netgain.learn.base import Model
from netgain.learn.features import Features
from netgain.learn.lightgbm_trees import Trees
from netgain.learn.sources.prices import PriceForecast, find_filled, read_bill
from netgain.learn.sources.probabilities import SourceEncoder, combine_terms, gather_terms, read_answers


@dataclass(frozen=True)
class Purchase:
    """A source that a row may buy next."""

    source: int
    share: Trees | None = None  # what it gains, net of later prices, as a share of perfect information
    below: float = np.inf  # without those trees, it is bought if the highest probability is below this


@dataclass(frozen=True)
class Stage:
    """What is known once a set of sources has been consulted, in whatever order."""

    sources: tuple[int, ...]
    classifiers: tuple[Model, ...]  # of the free features, and those of the sources that have columns
    coefficients: Floats
    purchases: tuple[Purchase, ...] = ()


@dataclass(frozen=True)
class Consultation:
    probabilities: Floats  # rows by outcomes, from what was consulted so far
    order: Ints  # rows by sources: 1 for the first that a row consulted, and 0 for those that it didn't
    wanted: Ints  # the source to consult next, whose cells are blank; or else -1
    waiting: Flags  # under a limit, rows that may yet want a source, depending on what other rows are told

    @property
    def consulted(self) -> Flags:
        return self.order > 0


@dataclass(frozen=True)
class SourcePlan:
    """Stages from no source onwards. A row buys the source whose worth most exceeds its price, until none does."""

    free: Features
    prior: Floats
    encoders: tuple[SourceEncoder | None, ...]  # for each of the case's sources; None if it is never bought
    prices: tuple[PriceForecast | None, ...]
    stages: tuple[Stage, ...]  # smaller sets first
    shadow_price: float = 1.0  # what a unit of the bill counts as; more than 1 where a budget binds
    takes_answer: bool = False  # as it is

    @property
    def needs(self) -> Needs:
        """A column keeps the type that it had in training."""
        encoders, prices = [e for e in self.encoders if e], [p for p in self.prices if p]
        features = [self.free, *(each.features for each in encoders)]
        priced = {name for each in prices for name in (*each.known, *dict(each.draws))}
        texts = {name for each in prices for name in each.texts}
        numbers = {name for each in features for name in each.numbers} | priced - texts
        numbers |= {each.confidence for each in encoders if each.confidence}
        dates = frozenset(name for each in features for name in each.dates)
        labels = frozenset({*self.feature_names, *texts} - numbers - dates)
        kept = labels - {each.answer for each in encoders}  # an answer is read as the outcome is
        return Needs(labels=labels, texts=kept, lenient_numbers=frozenset(numbers), lenient_timestamps=dates)

    @property
    def feature_names(self) -> list[str]:
        paid = (n for e in self.encoders if e for n in (e.answer, e.confidence, *e.features.names) if n)
        return list(dict.fromkeys([*self.free.names, *paid]))

    def consult(
        self, table: pl.DataFrame, rows: Rows, limit: tuple[Ints, Floats] | None = None
    ) -> Consultation:
        """Follow each row until it can act or needs a source whose cells are blank.

        `limit` is each row's period, and the most that each period may spend. Rows then buy in rounds, and a
        round starts only once the one before is filled in, so that the same rows buy however many calls it takes.
        """
        filled, free, gains = find_filled(table, rows), self.free.transform(table), payoff.matrix(rows)
        unbought = sorted((self.needs.columns & rows.case.paid_columns) - {*table.columns})
        table = table.with_columns(pl.Series(n, [None] * rows.size, pl.Float64) for n in unbought)
        prices, highest, bills = np.zeros((3, *filled.shape))
        for source, forecast in enumerate(self.prices):
            if forecast:
                prices[:, source], highest[:, source] = forecast.predict(table, rows, free)
                bills[:, source] = read_bill(table, rows, forecast.source) if limit else 0
        bills = np.where(bills >= 0, bills, highest)

        probabilities, order = np.empty((rows.size, len(self.prior))), np.zeros(filled.shape, np.int8)
        choice, worth, wanted = np.full(rows.size, -1), np.zeros(rows.size), np.full(rows.size, -1)
        moved = np.arange(rows.size)
        while len(moved):
            sets = (order[moved] > 0) @ (1 << np.arange(len(self.encoders)))
            for stage in self.stages:
                if len(at := moved[sets == sum(1 << source for source in stage.sources)]):
                    probabilities[at], x = self._predict(stage, table[at], rows, free[at])
                    choice[at], worth[at] = self._choose(stage, probabilities[at], gains[at], prices[at], x)
            buying = np.flatnonzero(choice >= 0)
            if limit:
                spent = np.bincount(
                    limit[0], rows.weight * np.where(order, bills, 0).sum(axis=1), len(limit[1])
                )
                price, most = prices[buying, choice[buying]], highest[buying, choice[buying]]
                is_last = order[buying].max(axis=1) + 1 == len(self.stages[-1].sources)
                left = (limit[1] - spent)[limit[0][buying]]
                fits, goes = _ration(rows, buying, limit[0], left, worth[buying], price, most, is_last)
                choice[buying[~fits]], buying = -1, buying[goes]
            is_filled = filled[buying, choice[buying]]
            blank, moved = buying[~is_filled], buying[is_filled]
            wanted[blank], choice[blank] = choice[blank], -1
            if limit and len(blank):
                break
            order[moved, choice[moved]] = order[moved].max(axis=1) + 1
        return Consultation(probabilities, order, wanted, choice >= 0)

    def _predict(self, stage: Stage, table: pl.DataFrame, rows: Rows, free: Floats) -> tuple[Floats, Floats]:
        """The probabilities and the features of rows that have paid for the stage's sources."""
        encoders = [encoder for source in stage.sources if (encoder := self.encoders[source])]
        evidence = [encoder.transform(table, rows.case, free) for encoder in encoders]
        x = np.hstack([free, *(own.x for e, own in zip(encoders, evidence, strict=True) if e.features.names)])
        classified = [classifier.predict(x) for classifier in stage.classifiers]
        terms = gather_terms(self.prior, len(x), classified, [each.terms for each in evidence])
        probabilities = combine_terms(terms, stage.coefficients)
        if self.takes_answer and encoders:
            answers = read_answers(table[str(encoders[0].answer)], rows.case)
            gave = answers < len(self.prior)
            probabilities[gave] = np.eye(len(self.prior))[answers[gave]]
        return probabilities, np.hstack([free, *(each.x for each in evidence)])

    def _choose(
        self, stage: Stage, probabilities: Floats, gains: Floats, prices: Floats, x: Floats
    ) -> tuple[Ints | int, Floats | float]:
        """Each row's next source or -1, and what that is worth."""
        if not stage.purchases:
            return -1, 0.0
        perfect, state = describe_state(
            probabilities, gains, prices[:, [p.source for p in stage.purchases]], x
        )
        if not (first := stage.purchases[0]).share:
            return np.where(probabilities.max(axis=1) < first.below, first.source, -1), perfect
        worths = np.zeros(prices.shape)
        for purchase in stage.purchases:
            assert purchase.share
            worths[:, purchase.source] = predict_worth(purchase.share, perfect, state)
        choice = choose_source(worths, self.shadow_price * prices)
        return choice, worths[np.arange(len(x)), choice]


def describe_state(probabilities: Floats, gains: Floats, prices: Floats, x: Floats) -> tuple[Floats, Floats]:
    """Each row's expected value of perfect information, and the features that a purchase's trees read.

    `prices` are those of the sources on offer. Money enters only as ratios, so the trees hold at other stakes.
    """
    expected, stake = (
        np.einsum("nak,nk->na", gains, probabilities),
        payoff.find_largest_stakes(gains).clip(1e-30),
    )
    second, best = np.sort(expected, axis=1)[:, -2:].T
    perfect = (np.einsum("nk,nk->n", gains.max(axis=1), probabilities) - best).clip(0)
    ratios = [perfect / stake, (best - second) / stake, np.log(stake / prices.sum(axis=1).clip(1e-30))]
    return perfect, np.column_stack([x, *ratios, probabilities]).astype(np.float32)


def predict_worth(share: Trees, perfect: Floats, state: Floats) -> Floats:
    return np.asarray(share.predict(state)[:, 0] * perfect)


def choose_source(worths: Floats, prices: Floats) -> Ints:
    surplus = worths - prices
    return np.where(surplus.max(axis=1) > 0, surplus.argmax(axis=1), -1)


def _ration(
    rows: Rows,
    buying: Ints,
    period: Ints,
    left: Floats,
    worth: Floats,
    price: Floats,
    most: Floats,
    is_last: Flags,
) -> tuple[Flags, Flags]:
    """Of the rows `buying`: which fit in what their period has `left`, and which go now, by worth for the price.

    Each sets aside the `most` that it may be billed, and at least twice its price if another purchase may follow.
    So a round leaves money for next steps, which may be worth more than the first steps of the rows that wait.
    """
    weight, left = rows.weight[buying], left * (1 + 1e-12)
    fits = weight * most <= left
    arrival = np.argsort(rows.arrival_order)[buying]
    queue = np.lexsort((arrival, -worth / price.clip(1e-30), period[buying]))
    reserved = fits * weight * np.maximum(most, np.where(is_last, 0, 2 * price))
    ahead = sum_ahead(reserved, period[buying], queue)
    return fits, fits & (ahead + weight * most <= left)
