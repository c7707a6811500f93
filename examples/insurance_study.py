"""Which claims model is worth its running time? A cost-effectiveness study, with a grid search first.

Each search runs within the training rows of each fold. Its winner is then timed alone, and the search's own
time is shown apart. The table needs a column `target`, as Porto Seguro's public insurance data has.

    python examples/insurance_study.py TABLE [REPEATS]
"""

import sys

from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import netgain

CASE = netgain.Case(
    title="Which claims model to run",
    unit="USD",
    outcome="target",
    effect="average_precision",
    workload={"rows_per_run": 120_000, "runs_per_year": 365, "retrain_every_days": 90, "price_per_hour": 0.4},
)
GRIDS = {
    "naive-bayes": (GaussianNB(), {"var_smoothing": [1e-9, 1e-3]}),
    "logistic": (
        make_pipeline(StandardScaler(), LogisticRegression()),
        {"logisticregression__C": [0.001, 0.1]},
    ),
    "tree": (DecisionTreeClassifier(), {"max_depth": [3, 6]}),
    "lightgbm": (LGBMClassifier(learning_rate=0.03, verbosity=-1), {"num_leaves": [4, 16]}),
}

if __name__ == "__main__":
    models = {name: GridSearchCV(*grid, scoring=CASE.effect, cv=3) for name, grid in GRIDS.items()}
    print(netgain.compare(sys.argv[1], CASE, models, repeats=int(sys.argv[2]) if sys.argv[2:] else 1))
