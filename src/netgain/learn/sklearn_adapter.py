"""Users' own scikit-learn estimators, as learners."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netgain.arrays import Floats
from netgain.case.labels import label
from netgain.case.splits import subsample_indices
from netgain.errors import Check, InputError, find, listing
from netgain.learn import estimator_parts as parts
from netgain.learn.base import Fit, Learner, TrainingData
from netgain.learn.estimator_parts import WeightRoute
from netgain.learn.features import DenseEncoder
from netgain.learn.passthrough import FrameFormat, Passthrough, UserTable

TRIAL_ROWS = 300
ARRAY = FrameFormat("numpy")


@dataclass(frozen=True)
class SklearnModel:
    estimator: Any
    form: DenseEncoder | FrameFormat
    codes: tuple[int, ...]  # the outcome behind each of its classes; empty for a quantity
    outcomes: int

    def predict(self, x: Any) -> Floats:
        x = _convert_input(x, self.form)
        if not self.outcomes:
            return np.asarray(self.estimator.predict(x), float).reshape(len(x), -1)
        if self.estimator is None:
            return np.tile(np.eye(self.outcomes)[self.codes[0]], (len(x), 1))
        return predict_class_scores(self.estimator, x, list(self.codes), self.outcomes)


@dataclass(frozen=True)
class EstimatorLearner:
    """Fits a copy of the estimator on the user's own frame and labels.

    One that refuses those, as XGBoost does labels of text, gets the next of `forms`, or classes numbered from 0.
    """

    estimator: Any
    forms: Sequence[FrameFormat]
    labels: Sequence[Any]  # for each outcome
    outcome_index: Mapping[str, int]
    pos_label: int
    route: WeightRoute | None

    def __call__(self, data: TrainingData) -> Fit:
        forms = self.forms if isinstance(data.x, pl.DataFrame) else [DenseEncoder.fit(data)]
        present = np.flatnonzero(np.bincount(data.y)).tolist() if data.outcomes else []
        if len(present) == 1 and not parts.is_frozen(self.estimator):
            return Fit(SklearnModel(None, forms[0], tuple(present), data.outcomes))
        # The outcome of interest is the last class, as settings such as scale_pos_weight expect.
        numbered = sorted(present, key=lambda k: k == self.pos_label)
        is_numbered = [self.labels[k] for k in numbered] == list(range(len(numbered)))
        is_trained = any(map(parts.is_frozen, parts.walk(self.estimator)))
        errors = []
        for form, codes in product(forms, [None] if is_numbered or is_trained else [None, numbered]):
            try:
                return Fit(self._fit(data, form, present, codes))
            except Exception as error:
                errors.append(error)
        raise errors[0]

    def search(self, data: TrainingData) -> tuple[Learner, dict[str, Any]]:
        """Run a scikit-learn search once, so that its winner can be timed without it."""
        model = self(data).model
        assert isinstance(model, SklearnModel)
        if model.estimator is None:
            return self, {}
        best = model.estimator.best_estimator_
        return replace(
            self, estimator=best, route=parts.find_weight_route(best)
        ), model.estimator.best_params_

    def _fit(
        self,
        data: TrainingData,
        form: DenseEncoder | FrameFormat,
        present: list[int],
        codes: list[int] | None,
    ) -> SklearnModel:
        """`codes` has the outcome behind each class, if classes are to be numbered."""
        from sklearn import config_context

        model = _copy_unfitted(self.estimator)
        for part in parts.walk(model):
            if not parts.is_frozen(part) and getattr(part, "random_state", 0) is None:
                part.random_state = data.seed
            if codes and hasattr(getattr(part, "scoring", None), "for_classes"):  # a netgain.scorer
                part.scoring = part.scoring.for_classes(codes)
        classes = [codes.index(k) if codes else self.labels[k] for k in present]
        x = _convert_input(data.x, form)
        y = np.array(classes)[np.searchsorted(present, data.y)] if present else data.y
        if self.route and self.route.keyword and np.ptp(data.weight) > 0:
            with config_context(enable_metadata_routing=self.route.uses_routing):
                if self.route.uses_routing:
                    parts.request_weights(model)
                model.fit(x, y, **{self.route.keyword: data.weight})
        else:
            model.fit(x, y)
        if parts.is_search(model) and np.isnan(getattr(model, "best_score_", 0)):
            raise ValueError(
                "its scoring failed for every setting. Pass error_score='raise' to the search to see why."
            )
        own = dict(zip(classes, present, strict=True))
        found = getattr(model, "classes_", sorted(classes)) if present else ()
        outcomes = [own.get(value, self.outcome_index.get(label(value))) for value in found]
        if None in outcomes:
            raise ValueError(
                f"its classes are {listing(found)}, and the table's outcomes are {listing(classes)}. "
                "List both spellings of each under `outcomes` in the case."
            )
        return SklearnModel(model, form, tuple(k for k in outcomes if k is not None), data.outcomes)


class Adapted(NamedTuple):
    learner: EstimatorLearner
    passthrough: Passthrough | None  # None if it needs the columns encoded
    checks: tuple[Check, ...]


def adapt(name: str, estimator: Any, user: UserTable) -> Adapted:
    """A learner for the estimator, with the columns that it gets."""
    case, checks = user.rows.case, []
    route = parts.find_weight_route(estimator)
    if route is None and np.ptp(user.rows.weight) > 0:
        cause = f"The rows have weights, and the model {name!r} would train without them."
        unweighted = parts.find_unweighted(estimator) or [type(estimator).__name__]
        remedy = f"Replace {unweighted[0]} with an estimator that takes sample_weight, or passes it on."
        checks.append(case.refuse_unless_accepted(Check("unweighted-model", cause, remedy)))

    trained = parts.find_trained_part(estimator)
    known = None if trained is None else parts.list_trained_columns(trained)
    names = _match_columns(name, known, user) if known else _choose_columns(estimator, user)
    if not known and (count := getattr(trained, "n_features_in_", 0)) and count != len(names):
        raise InputError(
            f"The model {name!r} was trained on {count} columns whose names it doesn't know, and the features are "
            f"{listing(names)}. Give just its columns, in its order, and `ignore` any other under [columns]."
        )
    passthrough, own = user.select(names), user.frame_format
    dtypes = {key: own.dtypes[column] for key, column in names.items() if column in own.dtypes}
    form = ARRAY if trained is not None and not known else FrameFormat(own.library, dtypes)
    learner = EstimatorLearner(estimator, [form], user.labels, case.outcome_index, user.pos_label, route)
    if not names:
        return Adapted(learner, None, tuple(checks))
    if parts.prepares_columns(estimator):
        return Adapted(learner, passthrough, tuple(checks))
    x = passthrough.transform(user.columns)
    if all(c.dtype.is_numeric() and not c.has_nulls() and c.is_finite().all() for c in x):
        return Adapted(replace(learner, forms=[form, ARRAY]), passthrough, tuple(checks))
    if not (failure := _try_columns(learner, x, user)):
        return Adapted(learner, passthrough, tuple(checks))
    cause = (
        f"The model {name!r} can't take the columns as they are ({failure}), so it got them filled, "
        "standardised and one-hot encoded."
    )
    remedy = "To prepare them in your own way, put it in a pipeline after a ColumnTransformer."
    return Adapted(learner, None, (*checks, Check("encoded-columns", cause, remedy)))


def predict_class_scores(estimator: Any, x: Any, codes: list[int], outcomes: int) -> Floats:
    """Rows by outcomes, from the best that a classifier offers. `codes` has the outcome of each of its classes."""
    if hasattr(estimator, "predict_proba"):
        found = np.asarray(estimator.predict_proba(x))
    elif hasattr(estimator, "decision_function"):
        found = np.asarray(estimator.decision_function(x))
        found = np.c_[-found, found] / 2 if found.ndim == 1 else found
        scores = np.full((len(found), outcomes), found.min(axis=1, keepdims=True))
        np.maximum.at(scores.T, codes, found.T)
        return scores
    else:
        found = np.reshape(estimator.predict(x), (-1, 1)) == getattr(estimator, "classes_", range(len(codes)))
    return np.asarray(found @ np.eye(outcomes)[codes])  # several classes may spell one outcome


def _choose_columns(estimator: Any, user: UserTable) -> dict[str, str]:
    """The features, and of the text that looks like ids, what the estimator names or may read as free text."""
    named, prepares = parts.list_named_columns(estimator), parts.prepares_columns(estimator)

    def is_wanted(name: str) -> bool:
        has_words = user.table[name].str.contains(" ", literal=True).mean()
        return name in named or (prepares and not named and isinstance(has_words, float) and has_words > 0.5)

    chosen = {*user.features.columns, *filter(is_wanted, user.ids)}
    return {name: name for name in user.table.columns if name in chosen}


def _match_columns(model: str, known: list[str], user: UserTable) -> dict[str, str]:
    """From each column that a trained model knows to the table's."""
    usable = [*user.features.columns, *user.ids]
    respelt = {name.replace(" ", "_"): name for name in usable}  # as LightGBM records them
    found = {name: find(name, usable) or respelt.get(name) for name in known}
    if missing := [name for name, column in found.items() if column is None]:
        raise InputError(
            f"The model {model!r} was trained on {listing(missing)}, which the features lack. Add it to the "
            "table, or if it is known when deciding, list it as `trusted` under [columns] and give it no other role."
        )
    return {name: str(column) for name, column in found.items()}


def _try_columns(learner: EstimatorLearner, x: Any, user: UserTable) -> str:
    """Why the estimator fails on a few rows as they are, among them a blank of each column. Empty if it doesn't."""
    rows = user.rows
    odd = [(~c.is_finite() if c.dtype.is_float() else c.is_null()).fill_null(True).arg_max() for c in x]
    kept = np.union1d(subsample_indices(rows.splitter, TRIAL_ROWS, 0)[0], np.array(odd, np.intp))
    some, outcomes = rows.take(kept), len(rows.case.outcome_names)
    y = some.outcome.astype(np.intp) if outcomes else some.outcome
    data = TrainingData(x[kept], (0,) * x.width, y, outcomes, np.ones(len(kept)), some.splitter)
    try:
        with warnings.catch_warnings(action="ignore"):
            learner(data).model.predict(data.x)
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        return f"{type(error).__name__}: {first_line[:100].rstrip('.')}"
    return ""


def _copy_unfitted(estimator: Any) -> Any:
    from sklearn.base import clone

    try:
        return clone(estimator, safe=False)
    except RuntimeError:  # CatBoost copies its `cat_features`, which `clone` takes for a fault
        return copy.deepcopy(estimator)


def _convert_input(x: Any, form: DenseEncoder | FrameFormat) -> Any:
    return form.transform(x) if isinstance(form, DenseEncoder) else form.convert(x)
