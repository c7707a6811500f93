"""Money from targeting where the action changes the outcome: netgain beside the S-learner, causalml and EconML.

    OMP_NUM_THREADS=1 python benchmarks/effects.py judging|tuning|experiments [--data ../shared]

On generators, each method is trained once on 10,000 logged rows with their true propensities, and picks an arm for
each of 10,000 new rows. The measure is its share of the oracle's gain over the best single action, from the true
means. Seconds are the CPU time of a fit. Each peer runs on its defaults, and again smoothed, which suits faint effects
better. EconML's first stage is always the smoothed LightGBM. netgain was tuned on the `tuning` generators alone.
It needs `pip install causalml econml`.
"""

import argparse
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
import polars as pl
from causalml.inference.meta import BaseXClassifier, BaseXRegressor
from econml.dml import CausalForestDML
from econml.policy import DRPolicyForest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import KFold

import netgain

ROWS, NEW_ROWS = 10_000, 10_000
# The outcome's column and price, the arm's column, and each action's label there and its cost.
EXPERIMENTS = {
    "starbucks_promotion": ("purchase", 10, "Promotion", {"nothing": ("No", 0), "promote": ("Yes", 0.15)}),
    "hillstrom_email": (
        "spend",
        0.4,
        "segment",
        {"nothing": ("No E-Mail", 0), "mens": ("Mens E-Mail", 0.25), "womens": ("Womens E-Mail", 0.25)},
    ),
}


class Log(NamedTuple):
    x: np.ndarray
    arm: np.ndarray
    y: np.ndarray
    propensities: np.ndarray  # rows by arms
    new_propensities: np.ndarray  # the X-learner needs them to predict
    costs: np.ndarray  # of each arm, in units of the outcome


def draw_features(rng, width):
    """Correlated columns with a mean of 0 and a variance of 1. Every fourth is skewed, and every fifth a flag."""
    x = 0.9 * rng.normal(size=(ROWS + NEW_ROWS, width)) + 0.45 * rng.normal(size=(ROWS + NEW_ROWS, 1))
    x[:, 3::4] = np.exp(0.6 * x[:, 3::4])
    x[:, 4::5] = x[:, 4::5] > 0.4
    return ((x - x.mean(axis=0)) / x.std(axis=0)).T


def two_arms(treated):
    return np.c_[1 - treated, treated]


def flags(rng, chances):
    return chances, (rng.random(chances.shape) < chances).astype(int)


def amounts(rng, chances, sizes):
    """Mostly zero, and otherwise log-normal."""
    spent = sizes * rng.lognormal(-0.32, 0.8, chances.shape)
    return chances * sizes, spent * (rng.random(chances.shape) < chances)


def noisy(rng, means, spread):
    return means, means + spread * rng.standard_t(5, means.shape)


# A generator returns the features, the propensities, and each arm's true mean and drawn outcome.


def segment(rng):
    x = draw_features(rng, 20)
    base = expit(-2.2 + 0.6 * x[0] + 0.4 * np.abs(x[1]) - 0.3 * x[2] * x[4])
    lift = 0.1 * (x[5] > 0.3) * (x[6] < 0.5) * (1 - base)
    return x, [0.5, 0.5], *flags(rng, np.c_[base, base + lift])


def retention(rng):
    x = draw_features(rng, 12)
    risk = 0.8 * x[0] - 0.5 * x[1] + 0.4 * np.maximum(x[3], 0)
    stays = 1.2 - risk
    lift = 0.3 + 0.3 * x[2] - 0.4 * x[4].clip(0)
    return x, two_arms(expit(risk - 0.7).clip(0.05, 0.95)), *flags(rng, expit(np.c_[stays, stays + lift]))


def channels(rng):
    x = draw_features(rng, 10)
    base = -1.6 + 0.5 * x[0] + 0.4 * np.sin(2 * x[1]) + 0.2 * x[3]
    lifts = np.c_[0 * base, 0.3 + 0.35 * np.tanh(2 * x[2]), 0.1 + 0.5 * (x[5] > 0) - 0.15 * x[2]]
    return x, [1 / 3] * 3, *flags(rng, expit(base[:, None] + lifts))


def basket(rng):
    x = draw_features(rng, 15)
    base = -1.3 + 0.5 * x[0] - 0.3 * x[1] ** 2 + 0.3 * x[4]
    lifts = np.c_[0 * base, 0.1 + 0.6 * (x[2] > 0.5) + 0.15 * x[6]]
    return (
        x,
        [0.5, 0.5],
        *amounts(rng, expit(base[:, None] + lifts), 40 * np.exp(0.25 * x[3, :, None].clip(max=3))),
    )


def usage(rng):
    x = draw_features(rng, 12)
    base = 2 * np.sin(x[0] * x[1]) + np.maximum(x[2], 0) ** 2 + x[3] + 0.5 * x[4]
    lift = 0.5 + 0.3 * x[0] + 0.5 * np.abs(x[5])
    return x, two_arms(expit(0.5 * base - 0.5).clip(0.05, 0.95)), *noisy(rng, np.c_[base, base + lift], 3)


def plans(rng):
    x = draw_features(rng, 10)
    base = 10 + 2 * x[0] + x[1] * x[2] + np.abs(x[3])
    lifts = np.c_[0 * base, 1 + 0.25 * x[:8].T @ rng.normal(size=8), 1 + 1.5 * (x[1] > 0) * (x[6] > 0)]
    chances = 0.05 + 0.85 * softmax(np.c_[0 * base, 0.7 * x[0], 0.7 * x[1]], axis=1)
    return x, chances, *noisy(rng, base[:, None] + lifts, 4)


def coupon(rng):
    x = draw_features(rng, 25)
    base = -2.5 + 0.5 * x[1] + 0.3 * x[3] - 0.4 * (x[7] > 0) + 0.3 * np.tanh(x[0] * x[2])
    lift = 0.7 * np.exp(-(x[10] ** 2)) + 0.4 * (x[9] > 0) - 0.1
    return x, [0.3, 0.7], *flags(rng, expit(np.c_[base, base + lift]))


def collections(rng):
    x = draw_features(rng, 15)
    base = -0.3 - 0.7 * x[3].clip(max=3) + 0.5 * x[0] + 0.4 * x[1] * (x[4] > 0)
    lift = 0.25 + 0.5 * (x[0] < 0) * (x[5] > -0.5) - 0.5 * (x[6] > 0.8)
    called = np.where(x[3] + 0.5 * x[5] > 0.2, 0.85, 0.15)  # a rule, with exceptions at random
    return x, two_arms(called), *flags(rng, expit(np.c_[base, base + lift]))


def offers(rng):
    x = draw_features(rng, 12)
    base = -1 + 0.25 * x[:9].T @ rng.normal(size=9) + 0.3 * np.abs(x[2])
    lifts = np.c_[0 * base, 0.3 + 0.25 * x[0] - 0.2 * x[7], 0.2 + 0.6 * (x[1] + x[5] > 0.7)]
    return x, [0.2, 0.4, 0.4], *flags(rng, expit(base[:, None] + lifts))


def donations(rng):
    x = draw_features(rng, 20)
    base = expit(-1 + 0.6 * x[0] + 0.3 * x[9] - 0.3 * np.abs(x[1]))
    chances = np.c_[base, base + 0.15 * (1 - base) * expit(3 * x[5])]
    sizes = 25 * np.exp(0.2 * x[2, :, None] + np.c_[0 * base, 0.15 * (x[4] > 0)])
    return x, [0.5, 0.5], *amounts(rng, chances, sizes)


def visits(rng):
    x = draw_features(rng, 10)
    base = 0.3 + 0.4 * np.tanh(x[0] + x[1]) + 0.2 * x[3].clip(max=3) + 0.2 * np.cos(2 * x[2])
    means = np.exp(np.c_[base, base + 0.15 + 0.1 * x[5] + 0.12 * np.tanh(x[0] * x[6])])
    counts = rng.poisson(means * rng.gamma(2, 0.5, means.shape))
    return x, two_arms(expit(x[0] + 0.5 * x[5]).clip(0.05, 0.95)), means, counts.astype(float)


def discounts(rng):
    x = draw_features(rng, 15)
    base = -0.8 + 0.5 * x[0] + 0.3 * x[1] * x[2] + 0.2 * x[7]
    response = 0.3 - 0.25 * x[5].clip(-1.5, 1.5) + 0.3 * (x[8] > 0.5)
    chances = 0.05 + 0.85 * softmax(np.c_[0.6 * x[0], 0 * base, -0.6 * x[0] + 0.4 * x[5]], axis=1)
    buys = expit(base[:, None] + response[:, None] * [0, 1, 1.7])
    return x, chances, *amounts(rng, buys, 60 * np.exp(0.2 * x[6, :, None]))


# In each set: sparse effects, confounded logging and three arms, first with two outcomes and then with a number.
GENERATORS = {
    "tuning": [segment, retention, channels, basket, usage, plans],
    "judging": [coupon, collections, offers, donations, visits, discounts],
}


def generate(generator, seed):
    """A log, new rows, and the true gain of each arm on those. An arm costs 80% of its average effect."""
    rng = np.random.default_rng(seed)
    x, propensities, means, drawn = generator(rng)
    propensities = np.broadcast_to(propensities, means.shape)
    arm = (rng.random((ROWS, 1)) > propensities.cumsum(axis=1)[:ROWS, :-1]).sum(axis=1)
    costs = 0.8 * (means - means[:, :1]).mean(axis=0)
    log = Log(x.T[:ROWS], arm, drawn[np.arange(ROWS), arm], propensities[:ROWS], propensities[ROWS:], costs)
    return log, x.T[ROWS:], means[ROWS:] - costs


def share_of_oracle(gains, chosen):
    single = gains.mean(axis=0).max()
    return (gains[np.arange(len(gains)), chosen].mean() - single) / (gains.max(axis=1).mean() - single)


# A method trains on a log, and returns a function from rows to arms.


def netgain_auto(log):
    names = [f"arm {arm}" for arm in range(len(log.costs))]
    table = pl.DataFrame(log.x).with_columns(
        y=log.y, arm=np.take(names, log.arm), chance=log.propensities[np.arange(ROWS), log.arm]
    )
    gains = [{0: -c, 1: 1 - c} if log.y.dtype.kind == "i" else f"y - {c}" for c in log.costs.tolist()]
    history = {"action": "arm", "propensity": "chance", "changes": True}
    policy = netgain.fit(
        table, netgain.Case(outcome="y", gain=dict(zip(names, gains, strict=True)), history=history)
    )
    return lambda new: np.searchsorted(names, policy.decide(pl.DataFrame(new))["action"].to_numpy())


class KnownPropensities(ClassifierMixin, BaseEstimator):
    """Hands EconML the true propensities, which are the last columns of what it is given."""

    def fit(self, x, arm):
        self.classes_ = np.unique(arm)
        return self

    def predict_proba(self, x):
        return x[:, -len(self.classes_) :]

    def predict(self, x):
        return self.predict_proba(x).argmax(axis=1)


def booster(smooth, kind=LGBMRegressor):
    settings = {"num_leaves": 8, "learning_rate": 0.05, "min_child_samples": 100} if smooth else {}
    return kind(verbose=-1, n_jobs=1, **settings)


def forest_settings(smooth):
    return {"min_samples_leaf": 50 if smooth else 5, "n_jobs": 1, "random_state": 0}


def best_arm(log, effects):
    return (np.c_[np.zeros(len(effects)), effects] - log.costs).argmax(axis=1)


def s_learner(log, smooth):
    arms, is_binary = np.eye(len(log.costs))[:, 1:], log.y.dtype.kind == "i"
    model = booster(smooth, LGBMClassifier if is_binary else LGBMRegressor).fit(
        np.c_[log.x, arms[log.arm]], log.y
    )

    def choose(new):
        means = [model.booster_.predict(np.c_[new, np.tile(arm, (len(new), 1))]) for arm in arms]
        return (np.transpose(means) - log.costs).argmax(axis=1)

    return choose


def x_learner(log, smooth):
    def against_control(chances):
        return {arm: chances[:, arm] / (chances[:, arm] + chances[:, 0]) for arm in range(1, len(log.costs))}

    if log.y.dtype.kind == "i":
        model = BaseXClassifier(booster(smooth, LGBMClassifier), booster(smooth))
    else:
        model = BaseXRegressor(booster(smooth))
    model.fit(log.x, log.arm, log.y, p=against_control(log.propensities))
    return lambda new: best_arm(log, model.predict(new, p=against_control(log.new_propensities)))


def causal_forest(log, smooth):
    model = CausalForestDML(
        model_y=booster(True), model_t=KnownPropensities(), discrete_treatment=True, **forest_settings(smooth)
    )
    model.fit(log.y, log.arm, X=log.x, W=log.propensities)
    return lambda new: best_arm(log, model.const_marginal_effect(new))


def policy_forest(log, smooth):
    model = DRPolicyForest(
        model_regression=booster(True), model_propensity=KnownPropensities(), **forest_settings(smooth)
    )
    model.fit(log.y - log.costs[log.arm], log.arm, X=log.x, W=log.propensities)
    return model.predict


PEERS = {
    "S-learner, LightGBM": s_learner,
    "causalml X-learner": x_learner,
    "EconML CausalForestDML": causal_forest,
    "EconML DRPolicyForest": policy_forest,
}
METHODS = {"netgain auto": netgain_auto}
METHODS |= {name: partial(peer, smooth=False) for name, peer in PEERS.items()}
METHODS |= {f"{name}, smoothed": partial(peer, smooth=True) for name, peer in PEERS.items()}


def compare_on_generators(generators, seeds):
    shares, seconds = np.zeros((2, len(METHODS), len(generators), len(seeds)))
    for (g, generator), (s, seed) in product(enumerate(generators), enumerate(seeds)):
        log, new, gains = generate(generator, seed)
        for m, method in enumerate(METHODS.values()):
            start = process_time()
            choose = method(log)
            seconds[m, g, s] = process_time() - start
            shares[m, g, s] = share_of_oracle(gains, choose(new))
    print(f"{'':33}", *(f"{each.__name__:>11}" for each in generators), "        mean  CPU s")
    for name, own, times in zip(METHODS, shares, seconds, strict=True):
        error = own.mean(axis=0).std(ddof=1) / np.sqrt(len(seeds))
        cells = (f"{share:11.2f}" for share in own.mean(axis=1))
        print(f"{name:33}", *cells, f" {own.mean():.2f} ± {error:.2f} {times.mean():6.2f}")


def cross_validate(name, shared):
    """Money for 1,000 rows over the best single action, by inverse propensity weighting centred on the arms' means."""
    outcome, price, column, actions = EXPERIMENTS[name]
    table = pl.read_parquet(shared / "data" / f"{name}.parquet")
    chosen, single_folds = np.empty(table.height, object), 0
    for train, test in KFold(5, shuffle=True, random_state=42).split(chosen):
        policy = netgain.fit(table[train], shared / "cases" / "history" / f"{name}.toml")
        chosen[test] = policy.decide(table[test].drop(outcome, column))["action"].to_numpy()
        single_folds += len(set(chosen[test])) == 1
    values = {}
    for action, (label, cost) in actions.items():
        taken, gain = (table[column] == label).to_numpy(), price * table[outcome].to_numpy() - cost
        values[action] = gain[taken].mean() + taken * (gain - gain[taken].mean()) / taken.mean()
    uplift = 1_000 * (
        sum(own * (chosen == action) for action, own in values.items()) - max(values.values(), key=np.mean)
    )
    error = uplift.std() / np.sqrt(table.height)
    print(f"{name}: {uplift.mean():.1f} ± {error:.1f}, with one action for all in {single_folds} of 5 folds")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*GENERATORS, "experiments"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.part == "experiments":
        for name in EXPERIMENTS:
            cross_validate(name, options.data)
    else:
        first = 100 if options.part == "judging" else 0
        compare_on_generators(GENERATORS[options.part], range(first, first + options.seeds))


if __name__ == "__main__":
    main()
