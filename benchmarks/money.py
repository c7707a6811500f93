"""Money on unseen rows: netgain's default beside its peers, on the same five folds.

The measure is the share of headroom: (gain - gain of the best single action) / (gain with perfect
foresight - the same), over all test folds together. Seconds cover training and deciding on all five.
The peers run on their defaults, with numbers standardised and categories one-hot encoded.
"""

import argparse
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import netgain

AMOUNT, LIMIT, VALUE = pl.col("Amount"), pl.col("LIMIT_BAL"), pl.col("Customer Value")
# For each case: its file, the value of its rarer outcome, and the gain of two actions (leave the row, act on
# it) under two outcomes (common, rare). The gains are restated here, so that netgain isn't its own judge.
TABLES = {
    "card_fraud": (
        "creditcard",
        1,
        {"approve": (0.02 * AMOUNT, -0.98 * AMOUNT), "block": (-0.02 * AMOUNT,) * 2},
    ),
    "card_fraud_alerts": ("creditcard", 1, {"approve": (0, -AMOUNT), "alert": (-10, -10)}),
    "bank_marketing": (
        "bank_marketing",
        "yes",
        {"skip": (0, 0), "call": (-1, 0.02463333 * 0.25 * pl.col("balance").clip(0) - 1)},
    ),
    "tv_churn": (
        "tv_churn",
        1,
        {
            "nothing": (0, -pl.col("lifetime_value")),
            "offer": (-pl.col("offer_cost_if_staying"), -pl.col("offer_cost_if_leaving")),
        },
    ),
    "vub_credit": (
        "vub_credit",
        1,
        {"lend": (0, -0.75 * pl.col("credit_line")), "refuse": (-pl.col("lost_profit"), 0)},
    ),
    "taiwan_credit": ("taiwan_credit", 1, {"lend": (0.15 * LIMIT, -0.6 * LIMIT), "refuse": (0, 0)}),
    "german_credit": ("german_credit", 2, {"accept": (0, -5), "refuse": (-1, 0)}),
    "iranian_churn": ("iranian_churn", 1, {"nothing": (0, -VALUE), "offer": (-10, -10 - 0.7 * VALUE)}),
}
# No setting of netgain was chosen on these two.
LAST_LOOK = {
    "german_credit": {
        "outcome": "class",
        "outcomes": {"good": 1, "bad": 2},
        "gain": {"accept": {"good": 0, "bad": -5}, "refuse": {"good": -1, "bad": 0}},
    },
    "iranian_churn": {  # an offer costs 10, and keeps three in ten of those who would leave
        "outcome": "Churn",
        "outcomes": {"stays": 0, "leaves": 1},
        "gain": {
            "nothing": {"stays": 0, "leaves": "-`Customer Value`"},
            "offer": {"stays": -10, "leaves": "-10 - 0.7 * `Customer Value`"},
        },
    },
}


@dataclass(frozen=True)
class Problem:
    frame: pl.DataFrame
    case: netgain.Case
    actions: list[str]
    y: np.ndarray
    gains: np.ndarray  # rows by actions by outcomes

    @classmethod
    def load(cls, name, shared):
        file, rare, payoff = TABLES[name]
        frame = pl.read_parquet(shared / "data" / f"{file}.parquet")
        if name in LAST_LOOK:
            case = netgain.Case(**LAST_LOOK[name])
        else:
            case = netgain.Case.from_toml(next((shared / "cases").rglob(f"{name}.toml")))
        gains = [
            [frame.with_columns(cell=cell)["cell"].to_numpy() for cell in row] for row in payoff.values()
        ]
        y = (frame[case.outcome] == rare).to_numpy().astype(int)
        return cls(frame, case, list(payoff), y, np.array(gains, float).transpose(2, 0, 1))

    @property
    def features(self):
        return self.frame.drop(self.case.outcome, *self.case.columns.ignore)

    @property
    def earned(self):
        """Rows by actions."""
        return self.gains[np.arange(len(self.y)), :, self.y]

    def share_of_headroom(self, actions):
        earned = self.earned
        single = earned.sum(axis=0).max()
        return (earned[np.arange(len(actions)), actions].sum() - single) / (earned.max(axis=1).sum() - single)

    def encoded(self, train, test):
        features = self.features
        text = [name for name, kind in features.schema.items() if kind == pl.String]
        encode = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), text), remainder=StandardScaler()
        )
        return encode.fit_transform(features[train]), encode.transform(features[test])


def xgboost_at_half(problem, train, test):
    x, new = problem.encoded(train, test)
    return XGBClassifier().fit(x, problem.y[train]).predict(new)


def xgboost_tuned(problem, train, test):
    """The cut-off, in steps of 0.01, that earns most over five inner folds."""
    x, new = problem.encoded(train, test)
    y, scores = problem.y[train], np.empty(len(train))
    for inner, held in StratifiedKFold(5, shuffle=True, random_state=0).split(x, y):
        scores[held] = XGBClassifier().fit(x[inner], y[inner]).predict_proba(x[held])[:, 1]
    extra = np.diff(problem.earned[train])[:, 0]
    cutoff = max(np.arange(1, 100) / 100, key=lambda at: extra @ (scores >= at))
    return XGBClassifier().fit(x, y).predict_proba(new)[:, 1] >= cutoff


def expected_gain(model, problem, train, test):
    x, new = problem.encoded(train, test)
    chances = model.fit(x, problem.y[train]).predict_proba(new)
    return np.einsum("iak,ik->ia", problem.gains[test], chances).argmax(axis=1)


def empulse(model, problem, train, test):
    from empulse import models

    x, new = problem.encoded(train, test)
    gains = problem.gains[train]
    (tn, fn), (fp, tp) = (-gains).transpose(1, 2, 0)
    fitted = getattr(models, model)().fit(x, problem.y[train], tn_cost=tn, fn_cost=fn, fp_cost=fp, tp_cost=tp)
    return fitted.predict(new)


def netgain_auto(problem, train, test):
    policy = netgain.fit(problem.frame[train], problem.case)
    actions = policy.decide(problem.frame[test].drop(problem.case.outcome))["action"]
    return (actions == problem.actions[1]).to_numpy()


METHODS = {
    "xgboost": ("XGBoost at 0.5", xgboost_at_half),
    "tuned": ("XGBoost, cut-off tuned by inner 5-fold", xgboost_tuned),
    "calibrated": (
        "Calibrated XGBoost, expected gain per row",
        partial(expected_gain, CalibratedClassifierCV(XGBClassifier(), cv=3)),
    ),
    "logistic": (
        "Logistic, expected gain per row",
        partial(expected_gain, LogisticRegression(max_iter=1000)),
    ),
    "csboost": ("Empulse CSBoost", partial(empulse, "CSBoostClassifier")),
    "cslogit": ("Empulse CSLogit", partial(empulse, "CSLogitClassifier")),
    "netgain": ("netgain", netgain_auto),
}


def measure(method, problem, seed):
    """The share of headroom, and the seconds."""
    folds = list(StratifiedKFold(5, shuffle=True, random_state=seed).split(problem.y, problem.y))
    actions, start = np.empty(len(problem.y), int), perf_counter()
    for train, test in folds:
        actions[test] = method(problem, train, test)
    return problem.share_of_headroom(actions), perf_counter() - start


def line(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared"), help="holds data/ and cases/")
    parser.add_argument("--seed", type=int, default=42, help="of the folds")
    parser.add_argument("--cases", nargs="+", choices=TABLES, default=list(TABLES)[:5])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--last-look", action="store_true", help=f"run {' and '.join(LAST_LOOK)} instead")
    options = parser.parse_args()
    names = list(LAST_LOOK) if options.last_look else options.cases
    problems = [Problem.load(name, options.data) for name in names]

    line("Method", *names, "Mean", "Seconds")
    line(*["---"] * (len(names) + 3))
    peers = []
    for key in options.methods:
        title, method = METHODS[key]
        shares, seconds = np.array([measure(method, problem, options.seed) for problem in problems]).T
        cells = (f"{share:.3f} ({spent:.1f})" for share, spent in zip(shares, seconds, strict=True))
        line(title, *cells, f"{shares.mean():.3f}", f"{seconds.sum():.1f}")
        peers += [shares] if key != "netgain" else []
    if peers:
        best = np.max(peers, axis=0)
        line("Best peer, chosen with hindsight", *(f"{share:.3f}" for share in [*best, best.mean()]), "")


if __name__ == "__main__":
    main()
