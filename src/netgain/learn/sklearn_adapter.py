"""Users' own scikit-learn estimators, as learners."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Floats
from netgain.learn.base import Fit, Learner, TrainingData
from netgain.learn.features import DenseEncoder

READS_COLUMNS = (
    "ColumnTransformer",
    "FunctionTransformer",
    "OneHotEncoder",
    "OrdinalEncoder",
    "TargetEncoder",
)


@dataclass(frozen=True)
class Passthrough:
    """The feature columns untouched, for an estimator that needs nothing done to them."""

    numbers: tuple[str, ...]
    dates: tuple[str, ...]
    labels: tuple[str, ...]
    order: tuple[str, ...]

    @classmethod
    def fit(cls, table: pl.DataFrame) -> "Passthrough":
        numbers = tuple(name for name, kind in table.schema.items() if kind.is_numeric())
        dates = tuple(name for name, kind in table.schema.items() if kind in (pl.Date, pl.Datetime))
        labels = tuple(name for name in table.columns if name not in numbers + dates)
        return cls(numbers, dates, labels, tuple(table.columns))

    @property
    def levels(self) -> tuple[int, ...]:
        return (0,) * len(self.order)

    def transform(self, table: pl.DataFrame) -> Any:
        return table.select([table.get_column(name) for name in self.order])


@dataclass(frozen=True)
class SklearnModel:
    estimator: Any
    dense: DenseEncoder | None
    form: str  # what the estimator is handed: "array", "pandas" or "polars"
    codes: tuple[int, ...]  # the outcome behind each class that it was fitted on; empty for a quantity
    outcomes: int

    def predict(self, x: Any) -> Floats:
        x = _convert_input(x, self.dense, self.form)
        if not self.outcomes:
            return np.asarray(self.estimator.predict(x), float).reshape(len(x), -1)
        if self.estimator is None:
            return np.tile(np.eye(self.outcomes)[self.codes[0]], (len(x), 1))
        return predict_class_scores(self.estimator, x, list(self.codes), self.outcomes)


def predict_class_scores(estimator: Any, x: Any, codes: list[int], outcomes: int) -> Floats:
    """Rows by outcomes, from the best that a classifier offers. `codes` has the outcome of each of its classes."""
    absent: Floats | float = 0.0
    if hasattr(estimator, "predict_proba"):
        found = np.asarray(estimator.predict_proba(x))
    elif hasattr(estimator, "decision_function"):
        found = np.asarray(estimator.decision_function(x))
        found = np.c_[-found, found] / 2 if found.ndim == 1 else found
        absent = found.min(axis=1, keepdims=True)
    else:
        found = np.reshape(estimator.predict(x), (-1, 1)) == getattr(estimator, "classes_", range(len(codes)))
    scores = np.full((len(found), outcomes), absent)
    scores[:, codes] = found
    return scores


def takes_raw_columns(estimator: Any, table: pl.DataFrame) -> bool:
    """Whether the estimator encodes the columns itself, or they are complete numbers already."""
    complete = all(c.dtype.is_numeric() and not c.null_count() and c.is_finite().all() for c in table)
    return complete or _prepares_columns(estimator)


def make_learner(estimator: Any, *, pos_label: int, frame: str) -> Learner:
    """`frame` is the kind of table that the user works with, if that is known."""
    is_frame = _prepares_columns(estimator) or hasattr(estimator, "steps") or _scores_money(estimator)
    frame = frame or ("pandas" if find_spec("pandas") else "polars")
    form = frame if is_frame else "array"
    return partial(_fit_estimator, estimator=estimator, pos_label=pos_label, form=form)


def run_search(search: Learner, data: TrainingData) -> tuple[Learner, dict[str, Any]]:
    """Run a scikit-learn search once, so that its winner can be timed without it."""
    model = search(data).model
    assert isinstance(model, SklearnModel)
    assert isinstance(search, partial)
    if model.estimator is None:
        return search, {}
    return partial(search, estimator=model.estimator.best_estimator_), model.estimator.best_params_


def is_search(estimator: Any) -> bool:
    refits = bool(getattr(estimator, "refit", False))
    return refits and hasattr(estimator, "estimator") and hasattr(estimator, "cv")


def _fit_estimator(data: TrainingData, *, estimator: Any, pos_label: int, form: str) -> Fit:
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    dense = None if isinstance(data.x, pl.DataFrame) else DenseEncoder.fit(data)
    # The outcome of interest is the last class, as settings such as class_weight and scale_pos_weight expect.
    present = np.flatnonzero(np.bincount(data.y)).tolist() if data.outcomes else []
    codes = sorted(present, key=lambda k: k == pos_label)
    if len(codes) == 1:
        return Fit(SklearnModel(None, dense, form, tuple(codes), data.outcomes))
    y = np.argsort(codes)[np.searchsorted(present, data.y)] if codes else data.y
    cloned = clone(estimator, safe=False)
    for part in _walk_estimators(cloned):
        if getattr(part, "random_state", 0) is None:
            part.random_state = data.seed
        if codes and _scores_money(part):
            part.scoring = part.scoring.for_classes(codes)
    last, key = cloned, "sample_weight"
    if hasattr(cloned, "steps"):
        last, key = cloned.steps[-1][1], f"{cloned.steps[-1][0]}__{key}"
    is_weighted = np.ptp(data.weight) > 0 and has_fit_parameter(last, "sample_weight")
    cloned.fit(_convert_input(data.x, dense, form), y, **({key: data.weight} if is_weighted else {}))
    if is_search(cloned) and np.isnan(getattr(cloned, "best_score_", 0)):
        raise ValueError(
            "its scoring failed for every setting. Pass error_score='raise' to the search to see why."
        )
    return Fit(SklearnModel(cloned, dense, form, tuple(codes), data.outcomes))


def _convert_input(x: Any, dense: DenseEncoder | None, form: str) -> Any:
    if dense is not None:
        return dense.transform(x)
    if form == "pandas":
        import pandas as pd

        return pd.DataFrame({column.name: column.to_numpy() for column in x})
    return x if form == "polars" else x.to_numpy(writable=True)


def _walk_estimators(estimator: Any) -> Iterator[Any]:
    yield estimator
    if hasattr(estimator, "get_params"):
        yield from (part for part in estimator.get_params(deep=True).values() if hasattr(part, "fit"))


def _scores_money(estimator: Any) -> bool:
    """Whether it is a search by `netgain.scorer`, which needs column names and the meaning of each class."""
    return hasattr(getattr(estimator, "scoring", None), "for_classes")


def _prepares_columns(estimator: Any) -> bool:
    return any(
        type(part).__name__ in READS_COLUMNS
        or isinstance(getattr(part, "categorical_features", None), list)
        or (hasattr(part, "transform") and not type(part).__module__.startswith("sklearn."))
        for part in _walk_estimators(estimator)
    )
