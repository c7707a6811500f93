"""Which measure picks better settings in inner folds: raw money, smoothed money or log-loss?

Every measure chooses among the same trials. Its choice is refitted, and judged on the outer fold by the
share of headroom, as in money.py. The standard error is of the difference from raw money, over outer folds.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from money import LAST_LOOK, TABLES, Problem, line
from sklearn.model_selection import StratifiedKFold

from netgain.case.splits import Splitter
from netgain.learn.base import TrainingData
from netgain.learn.classification.bagging import downsample_majority
from netgain.learn.classification.models import LEARNERS
from netgain.learn.classification.tuning import (
    SPACES,
    predict_out_of_fold,
    sample_settings,
    sum_log_loss,
    sum_smoothed_regret,
)


def earned(data, chances):
    actions = np.einsum("iak,ik->ia", data.gains, chances).argmax(axis=1)
    return data.weight @ data.gains[np.arange(len(actions)), actions, data.y]


MEASURES = {
    "Raw money": lambda data, chances: -earned(data, chances),
    **{f"Smoothed money, sharpness {s}": partial(sum_smoothed_regret, sharpness=s) for s in (1, 2, 4, 8)},
    "Log-loss": sum_log_loss,
    "No tuning": lambda data, chances: 0,  # the defaults come first, and win the tie
}


def make_data(problem):
    columns = [c.rank("dense") - 1 if c.dtype == pl.String else c for c in problem.features]
    levels = tuple(c.n_unique() if c.dtype == pl.String else 0 for c in problem.features)
    x, rows = pl.DataFrame(columns).to_numpy().astype(np.float32), len(problem.y)
    return TrainingData(x, levels, problem.y, 2, np.ones(rows), Splitter(rows, problem.y), problem.gains)


def gains_of_choices(name, past, future):
    """What the choice of each measure earns on the future rows."""
    learners = [partial(LEARNERS[name], **settings) for settings in sample_settings(name, past.seed)]
    judged = [predict_out_of_fold(learner, downsample_majority(past)[1]) for learner in learners]
    choices = [np.argmin([sum(m(*fold) for fold in trial) for trial in judged]) for m in MEASURES.values()]
    gains = {
        choice: earned(future, learners[choice](past).model.predict(future.x)) for choice in set(choices)
    }
    return [gains[choice] for choice in choices]


def shares(problem, models, seed):
    """Outer folds by models by measures. Each is scaled so that their mean is the share of headroom."""
    data, single = make_data(problem), problem.earned.sum(axis=0).argmax()
    headroom = (problem.earned.max(axis=1) - problem.earned[:, single]).sum() / 5
    found = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(data.y, data.y):
        gains = np.array([gains_of_choices(name, data.take(train), data.take(test)) for name in models])
        found.append((gains - problem.earned[test, single].sum()) / headroom)
    return found


def main():
    cases = [name for name in TABLES if name not in LAST_LOOK]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared"), help="holds data/ and cases/")
    parser.add_argument("--seed", type=int, default=0, help="of the outer folds")
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--models", nargs="+", choices=SPACES, default=["logistic", "tree", "lightgbm"])
    options = parser.parse_args()
    found = np.array(
        [shares(Problem.load(c, options.data), options.models, options.seed) for c in options.cases]
    )

    line("Measure", *options.models, "Mean", "Standard error")
    line(*["---"] * (len(options.models) + 3))
    for index, title in enumerate(MEASURES):
        own = found[..., index]
        leads = (own - found[..., 0]).mean(axis=2)
        error = np.sqrt(leads.var(axis=1, ddof=1).mean() / leads.size)
        line(title, *(f"{share:.3f}" for share in (*own.mean(axis=(0, 1)), own.mean())), f"{error:.3f}")


if __name__ == "__main__":
    main()
