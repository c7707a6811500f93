"""Choosing a rule for a given estimator: MoneyClassifier beside scikit-learn's TunedThresholdClassifierCV.

Both wrap the same estimator, on their defaults and the same five folds, and both are told the true gains.
A cell is the share of headroom, as in money.py, with the seconds that the five fits took in brackets.
"""

import argparse
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl
import sklearn
from lightgbm import LGBMClassifier
from money import LAST_LOOK, TABLES, Problem, line
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import StratifiedKFold, TunedThresholdClassifierCV
from xgboost import XGBClassifier

import netgain

ESTIMATORS = {
    "logistic": lambda threads: LogisticRegression(max_iter=1000),
    "lightgbm": lambda threads: LGBMClassifier(n_jobs=threads, verbosity=-1),
    "xgboost": lambda threads: XGBClassifier(n_jobs=threads),
}


def tuned_threshold(estimator, problem, train, test, x, new):
    def earned(_, acts, extra):
        return extra @ acts

    with sklearn.config_context(enable_metadata_routing=True):
        model = TunedThresholdClassifierCV(
            estimator, scoring=make_scorer(earned).set_score_request(extra=True)
        )
        extra, start = np.diff(problem.earned[train])[:, 0], perf_counter()
        model.fit(x, problem.y[train], extra=extra)
        return perf_counter() - start, model.predict(new)


def money_classifier(estimator, problem, train, test, x, new):
    """The estimator gets the same encoded features, and the payoff's columns ride along as ignored ones."""
    amounts = list(problem.case.payoff_columns)
    case = problem.case.changed(columns={"ignore": amounts})
    x, new = (
        pl.DataFrame(part, orient="row").with_columns(problem.frame[name][rows] for name in amounts)
        for part, rows in ((x, train), (new, test))
    )
    start = perf_counter()
    model = netgain.MoneyClassifier(estimator, case).fit(x, problem.y[train])
    return perf_counter() - start, model.predict(new) == problem.actions[1]


def measure(method, estimator, problem, seed):
    actions, seconds = np.empty(len(problem.y), int), 0.0
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(problem.y, problem.y):
        try:
            spent, actions[test] = method(estimator, problem, train, test, *problem.encoded(train, test))
        except ValueError as error:
            if "constant predictions" not in str(error):  # scikit-learn's refusal, when a fit has diverged
                raise
            return np.nan, np.nan
        seconds += spent
    return problem.share_of_headroom(actions), seconds


def main():
    names = [name for name in TABLES if name not in LAST_LOOK]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared"), help="holds data/ and cases/")
    parser.add_argument("--seed", type=int, default=42, help="of the folds")
    parser.add_argument("--cases", nargs="+", choices=names, default=names)
    parser.add_argument("--estimators", nargs="+", choices=ESTIMATORS, default=list(ESTIMATORS))
    parser.add_argument("--threads", type=int, help="for the boosters; by default, all")
    options = parser.parse_args()
    problems = [Problem.load(name, options.data) for name in options.cases]

    line("Estimator", "Rule chosen by", *options.cases, "Mean", "Seconds")
    line(*["---"] * (len(problems) + 4))
    for name in options.estimators:
        estimator = ESTIMATORS[name](options.threads)
        ours, theirs = (
            np.array([measure(method, estimator, each, options.seed) for each in problems]).T
            for method in (money_classifier, tuned_threshold)
        )
        both = np.isfinite(theirs[0])  # the totals cover only the cases that the peer gets through
        for title, (shares, seconds) in (("TunedThresholdClassifierCV", theirs), ("MoneyClassifier", ours)):
            cells = (f"{share:.3f} ({spent:.1f})" for share, spent in zip(shares, seconds, strict=True))
            line(name, title, *cells, f"{shares[both].mean():.3f}", f"{seconds[both].sum():.1f}")


if __name__ == "__main__":
    main()
