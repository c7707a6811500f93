"""Training other libraries' models on money: sample weights, and an objective for LightGBM and XGBoost."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from netgain.api.inputs import CaseLike, Data, Input
from netgain.arrays import Array, Floats, Ints
from netgain.case import payoff
from netgain.case.rows import Rows
from netgain.decide.baseline import stated_action
from netgain.decide.problems import problem_of
from netgain.decide.rationing import choose_actions
from netgain.errors import InputError
from netgain.evaluation.leakage import refuse_leaky_payoff
from netgain.files.readers import Reading, read_table
from netgain.files.sources import open_source
from netgain.inputs.binding import bind
from netgain.inputs.required_columns import required_columns
from netgain.learn.base import TrainingData
from netgain.learn.classification.losses import Loss, base_logits, make_money_loss, softmax, stake_weights
from netgain.learn.delayed_amounts import DelayedAmount, fit_delayed_amounts, forecast_delayed_amounts

METRIC = "gain_forgone"
LEAF_BOUNDS = {"reg_lambda": 10, "max_delta_step": 2}  # without them, a leaf of rare rows runs away


def sample_weights(data: Data, case: CaseLike, *, reading: Reading | None = None) -> Floats:
    """For `sample_weight=`: the gap between each row's best and worst action, scaled to a mean of 1.

    A classifier trained with them leans towards costly outcomes, so its scores are not probabilities.

    >>> import netgain
    >>> case = netgain.Case(outcome="fraud", gain={"approve": {"0": 1, "1": "-amount"}, "block": 0})
    >>> netgain.sample_weights({"amount": [5, 8, 4], "fraud": [0, 0, 1]}, case).tolist()
    [0.5, 0.5, 2.0]
    """
    rows = _rows(data, case, reading)
    return stake_weights(rows.weighted(problem_of(rows.case).gain_by_action(rows)))


def objective(data: Data, case: CaseLike, *, reading: Reading | None = None) -> "Objective":
    """What LightGBM or XGBoost needs to maximise the gain of these training rows.

    >>> import lightgbm, netgain, polars as pl
    >>> case = netgain.Case(outcome="fraud", gain={"approve": {"0": 1, "1": -5}, "block": 0})
    >>> table = pl.DataFrame({"amount": [5, 50] * 50, "fraud": [0, 1] * 50})
    >>> objective, X = netgain.objective(table, case), table[["amount"]].to_numpy()
    >>> booster = lightgbm.train(objective.lightgbm | {"verbosity": -1}, lightgbm.Dataset(X, objective.labels))
    >>> objective.decide(table[:2], booster.predict(X[:2], raw_score=True)).tolist()
    ['approve', 'block']
    """
    rows = _rows(data, case, reading)
    amounts, y = fit_delayed_amounts(rows), rows.outcome.astype(np.intp)
    outcomes, weight = len(rows.case.outcome_names), rows.relative_weight
    gains = payoff.matrix(forecast_delayed_amounts(rows, amounts))
    no_features = np.empty((rows.size, 0), np.float32)
    loss = make_money_loss(TrainingData(no_features, (), y, outcomes, weight, rows.splitter, gains))
    return Objective(rows, base_logits(y, outcomes, weight), loss, amounts, reading or Reading())


@dataclass(frozen=True, repr=False, eq=False)
class Objective:
    """The booster's raw output is the change from `start`, the base rate. Every method here adds that itself."""

    _rows: Rows
    start: Floats
    _loss: Loss
    _amounts: tuple[DelayedAmount, ...]
    _reading: Reading

    def __call__(self, first: Any, second: Any) -> tuple[Floats, Floats]:
        """Gradient and hessian. It takes the arguments of either library, native or wrapped."""
        raw = _get_raw_scores(first, second, self._rows)
        loss = self._loss(self._logits(raw, self._rows))
        return tuple(np.ascontiguousarray(part).reshape(raw.shape) for part in loss[1:])  # type: ignore[return-value]

    def __deepcopy__(self, _: object) -> "Objective":
        return self  # it never changes, and LightGBM would copy all of its rows along with the settings

    @property
    def labels(self) -> Ints:
        """The training rows' outcomes as 0, 1, 2 and so on, which both libraries accept."""
        return self._loss.y

    @property
    def lightgbm(self) -> dict[str, Any]:
        """Settings for `lightgbm.train` or `LGBMClassifier`."""
        return {"objective": self, "num_class": len(self.start), "metric": "None", **LEAF_BOUNDS}

    @property
    def xgboost(self) -> dict[str, Any]:
        """Settings for `xgboost.train` or `XGBClassifier`, under which a margin starts at zero."""
        many = {"objective": "multi:softmax", "num_class": len(self.start)}
        kind = many if len(self.start) > 1 else {"objective": "binary:logistic"}
        bounds = {**LEAF_BOUNDS, "min_child_weight": 0.1}
        return {**kind, "base_score": 0.5, "disable_default_eval_metric": True, **bounds}

    def lightgbm_metric(self, data: Data) -> Callable[[Any, Any], tuple[str, float, bool]]:
        """For `feval` or `eval_metric`: how much less than perfect foresight the rows of `data` earn."""
        forgone = self._make_metric(data)
        return lambda first, second: (METRIC, forgone(first, second), False)

    def xgboost_metric(self, data: Data) -> Callable[[Any, Any], Any]:
        """The same, for `custom_metric` or `eval_metric`. Less is better, as XGBoost assumes."""
        forgone = self._make_metric(data)

        def gain_forgone(first: Any, second: Any) -> Any:
            return (METRIC, forgone(first, second)) if _is_native(second) else forgone(first, second)

        return gain_forgone

    def decide(self, data: Data, raw: Any) -> Array:
        """Each row's action, from `predict(X, raw_score=True)` or `predict(X, output_margin=True)`."""
        case, source = self._rows.case, open_source(data, self._reading)
        needs = required_columns(case, source.names, outcomes=False)
        rows = bind(read_table(source, needs, self._reading).frame, case, outcomes=False)
        return np.asarray(np.array(case.actions)[self._actions(rows, np.asarray(raw))])

    def _logits(self, raw: Array, rows: Rows) -> Floats:
        if raw.size != rows.size * len(self.start):
            raise InputError(
                f"Expected {len(self.start)} raw score(s) for each of {rows.size:,} rows, and got the shape "
                f"{raw.shape}. Use the objective's settings, and predict with raw_score or output_margin."
            )
        return np.asarray(raw.reshape(rows.size, -1) + self.start)

    def _actions(self, rows: Rows, raw: Array) -> Array:
        proba = softmax(self._logits(raw, rows))
        utilities = payoff.expected(forecast_delayed_amounts(rows, self._amounts), proba)
        return choose_actions(rows, utilities, stated_action(rows.case) or 0)

    def _make_metric(self, data: Data) -> Callable[[Any, Any], float]:
        rows = _rows(data, self._rows.case, self._reading)
        earned = rows.weighted(problem_of(rows.case).gain_by_action(rows))
        best = earned[np.arange(rows.size), problem_of(rows.case).perfect_actions(rows)].sum()

        def forgone(first: Any, second: Any) -> float:
            actions = self._actions(rows, _get_raw_scores(first, second, rows))
            return float(best - earned[np.arange(rows.size), actions].sum())

        return forgone


def _rows(data: Data, case: CaseLike, reading: Reading | None) -> Rows:
    source = Input.open(data, case, reading)
    if not source.case.gain:
        raise InputError("Training on money needs a case with [gain]. For a quantity, use netgain.fit.")
    table, rows, _ = source.load(roles=False)
    refuse_leaky_payoff(table, rows)
    return rows


def _is_native(second: Any) -> bool:
    return hasattr(second, "get_label")


def _get_raw_scores(first: Any, second: Any, rows: Rows) -> Array:
    """The booster's output, once its labels show that its rows are `rows`, in their order."""
    raw, labels = (first, second.get_label()) if _is_native(second) else (second, first)
    labels, written = np.asarray(labels), np.zeros(len(rows.case.outcome_names))
    if np.array_equal(labels, rows.outcome):
        return np.asarray(raw)
    if len(labels) == rows.size:
        written[rows.outcome] = labels
    if len(labels) != rows.size or (written[rows.outcome] != labels).any():
        raise InputError(
            f"The booster's {len(labels):,} rows are not the {rows.size:,} that this was made for, in their "
            "order. Make an objective for each training table and a metric for its one validation table."
        )
    return np.asarray(raw)
