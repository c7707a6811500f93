"""A policy in the shape of a scikit-learn classifier."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from netgain.api.experiment import Experiment
from netgain.api.gain import gain
from netgain.api.inputs import CaseLike, Input, load_case
from netgain.arrays import Array, Floats
from netgain.case.case import Case
from netgain.case.labels import encode, label
from netgain.case.rows import Rows
from netgain.decide.rule_fitting import parse_rules
from netgain.decide.scores import Scores
from netgain.deploy.deciding import columns_to_decide, score_table
from netgain.errors import InputError, find, listing
from netgain.files.frames import series_from_values
from netgain.files.readers import read_table
from netgain.files.sources import open_source
from netgain.integrations.rescaling import refuse_rescaled_amounts
from netgain.integrations.row_lookup import as_frame, is_frame, with_outcome
from netgain.learn.base import Fit, Learner, TrainingData
from netgain.learn.classification.losses import stake_weights
from netgain.learn.estimator_parts import find_unweighted, find_weight_route
from netgain.learn.training import INNER_FOLDS, predict_fold

CLASS, ACTION, WEIGHT = "(class)", "(action)", "(weight)"  # names that no column of X has
ENOUGH_OF_EACH = 150  # rows of each outcome, which fix its log-odds to within about 0.08


class MoneyClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Any classifier with a rule that turns its scores into the actions that earn most.

    X holds the features and the columns that the case names. The estimator doesn't see those that the case
    keeps apart: ignored ones, the weight, the group and amounts known only later.

    Args:
        estimator: A classifier, or the name of a built-in model. By default, the model auto.
        case: A Case, or the path of one. Without it, each class is an action that earns 1 where it is right.
        rule: As for `netgain.fit`. It is learned from one or two more fits, each on half of the rows.
        weigh: Train with weights that follow each row's stake. The rule then recalibrates the scores.
        score_for: The outcome that a fixed cut-off is about, unless it is 1, true or yes.

    >>> import netgain, polars as pl
    >>> case = netgain.Case(outcome="fraud", gain={"approve": {"0": 1, "1": -5}, "block": 0})
    >>> X, y = pl.DataFrame({"amount": [5, 50] * 50}), [0, 1] * 50
    >>> netgain.MoneyClassifier("logistic", case).fit(X, y).predict(X[:2]).tolist()
    ['approve', 'block']
    """

    def __init__(
        self,
        estimator: Any = None,
        case: CaseLike | None = None,
        rule: str | float = "auto",
        *,
        weigh: bool = False,
        score_for: object = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.case = case
        self.rule = rule
        self.weigh = weigh
        self.score_for = score_for
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        frame = self._frame(X, reset=True)
        y = column_or_1d(validate_data(self, y=y, reset=False) if y is None else y, warn=True)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise InputError("y has only 1 class, so there is nothing to learn. Add rows with another.")
        case = self._case_for(frame)
        refuse_rescaled_amounts(frame, case)
        self._spellings = _decode_classes(self.classes_, case) if self.case is not None else None
        source = Input.open(with_outcome(frame, self._outcomes(y), case.outcome), case, None)
        given = (
            open_source(X, source.reading)
            if is_frame(X)
            else replace(source.table, library="numpy", dtypes=dict)
        )
        source = replace(source, table=replace(source.table, library=given.library, dtypes=given.dtypes))
        source.require_plain_table()
        table, rows, _ = source.load(features=True)
        # With no amounts a cut-off adds nothing, and predict would no longer be the likeliest class.
        rule = "expected-gain" if self.case is None and self.rule == "auto" else self.rule
        seed = self.random_state
        seed = seed if isinstance(seed, int) else int(check_random_state(seed).randint(2**31))
        models = {"estimator": "auto" if self.estimator is None else self.estimator}
        rules = parse_rules(rule, None, rows.case)
        classes = self.classes_.tolist() if self.case is None else ()
        experiment = Experiment.prepare(
            source, table, rows, models, rules, score_for=self.score_for, seed=seed, classes=classes
        )
        spec, rule_spec = experiment.specs[0], experiment.rules_for(experiment.specs[0])[0]
        assert spec.learner
        learner = spec.learner
        if self.weigh:
            self._check_takes_weights()
            learner = partial(_fit_with_stake_weights, learner)
            # Weighted scores are no probabilities, so they are never taken at face value.
            rule_spec = replace(rule_spec, kind="auto") if rule_spec.kind == "expected-gain" else rule_spec
        spec = replace(spec, learner=partial(_fit_with_one_holdout, learner))
        self.case_, self.policy_ = rows.case, experiment.train(spec, rule_spec)
        model = self.policy_.source.model  # type: ignore[attr-defined]
        self.estimator_ = getattr(model, "estimator", model)
        return self

    def predict(self, X: Any) -> Array:
        """Each row's action. Under a capacity the rows are one batch, as in `Policy.decide`."""
        rows, scores = self._read(X)
        if self._spellings is not None:
            raise InputError(
                f"y held {listing(self.classes_)}, and the case's outcomes are {listing(self._spellings)}. "
                "Fit it on those, or list both spellings of each under `outcomes` in the case."
            )
        actions = self.policy_.decide(rows, scores, one_at_a_time=None)[0]
        return np.asarray((self.classes_ if self.case is None else np.array(self.case_.actions))[actions])

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities behind the expected gain, with a column for each of `classes_`."""
        scores = self._read(X)[1]
        classes = series_from_values("y", self._outcomes(self.classes_).tolist())
        return self.policy_.calibrator.forecast(scores)[:, encode(classes, self.case_.outcome_choices)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The total gain of `predict`, in the case's unit. `sample_weight` takes the place of its weight column."""
        actions = self.predict(X)
        if self.case is None:
            return float(
                np.sum((actions == column_or_1d(y)) * (1 if sample_weight is None else sample_weight))
            )
        table = with_outcome(self._frame(X, reset=False), y, self.case_.outcome)
        table, case = table.with_columns(pl.Series(ACTION, actions)), self.case_
        if sample_weight is not None:
            table = table.with_columns(pl.Series(WEIGHT, np.asarray(sample_weight, float)))
            case = case.changed(columns=case.columns.model_dump() | {"weight": WEIGHT})
        return gain(table, case, ACTION)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _frame(self, x: Any, *, reset: bool) -> pl.DataFrame:
        """A frame's columns go by name, so those that only training needs may be absent later."""
        names = None if reset else getattr(self, "feature_names_in_", None)
        if is_frame(x) and reset:
            frame = as_frame(validate_data(self, x, skip_check_array=True))
            if self.case is not None and isinstance(x, pl.DataFrame):  # scikit-learn 1.6 misses its names
                self.feature_names_in_ = np.array(frame.columns, object)
            return frame
        if is_frame(x) and self.case is not None and names is not None:
            return as_frame(x)
        if names is not None and not is_frame(x) and np.shape(x)[1:] == (len(names),):
            return as_frame(x, names)  # scikit-learn's tools turn a Polars frame into an array
        checked = validate_data(self, x, reset=reset, skip_check_array=is_frame(x), ensure_all_finite=False)
        return as_frame(checked)

    def _case_for(self, frame: pl.DataFrame) -> Case:
        """The columns of X are the caller's choice, so none is left out for looking like an id or a leak."""
        if self.case is None:
            matches = {str(k): {str(k): 1, "*": 0} for k in range(len(self.classes_))}
            case = Case(outcome=CLASS, outcomes={k: k for k in matches}, gain=matches)
        else:
            case = load_case(self.case)
        if not case.gain:
            raise InputError("MoneyClassifier needs a case with [gain]. For a quantity, use netgain.fit.")
        features = [name for name in frame.columns if not find(name, case.payoff_columns)]
        roles = case.columns.model_dump() | {
            "ignore": [name for name in case.columns.ignore if find(name, frame.columns)],
            "trusted": [name for name in case.columns.trusted if find(name, frame.columns)] + features,
        }
        return case.changed(columns=roles)

    def _outcomes(self, y: Array) -> Array:
        if self._spellings is not None:
            return np.asarray(self._spellings[y])
        return np.searchsorted(self.classes_, y) if self.case is None else y

    def _check_takes_weights(self) -> None:
        if hasattr(self.estimator, "fit") and find_weight_route(self.estimator) is None:
            kinds = find_unweighted(self.estimator) or [type(self.estimator).__name__]
            raise InputError(f"{kinds[0]} takes no sample_weight. Leave out weigh=True.")

    def _read(self, x: Any) -> tuple[Rows, Scores]:
        check_is_fitted(self, "policy_")
        frame = self._frame(x, reset=False)
        table = read_table(frame, columns_to_decide(self.case_, self.policy_, frame.columns)).frame
        return score_table(self.case_, self.policy_, table)


def _decode_classes(classes: Array, case: Case) -> Array | None:
    """The case's outcomes in sorted order, if `classes` only numbers them, as `cross_val_predict` has it.

    That is a guess, which does for probabilities, since they follow the classes. It won't do for actions.
    """
    written = [spellings[0] for spellings in case.outcome_values.values()]
    is_known = all(label(value) in case.outcome_index for value in classes)
    if is_known or classes.dtype.kind != "i" or classes.tolist() != list(range(len(written))):
        return None
    is_numbers = all(text.removeprefix("-").isdecimal() for text in written)
    return np.array(sorted(map(int, written)) if is_numbers else sorted(written))


def _fit_with_one_holdout(learner: Learner, data: TrainingData) -> Fit:
    """Where half of the rows are enough to learn a rule from, the second inner fit is spared."""
    fit = learner(data)
    for fold in [] if fit.held_out else data.splitter.folds(INNER_FOLDS, data.seed)[-1:]:
        fewest = np.bincount(data.y[fold.test], minlength=data.outcomes).min()
        if len(fold.train) and fewest >= ENOUGH_OF_EACH:
            return Fit(fit.model, predict_fold(fold, learner, data, fit))
    return fit


def _fit_with_stake_weights(learner: Learner, data: TrainingData) -> Fit:
    assert data.gains is not None
    earned = data.gains[np.arange(len(data.y)), :, data.y]
    return learner(replace(data, weight=data.weight * stake_weights(earned)))
