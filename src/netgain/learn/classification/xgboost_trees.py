"""Boosted trees from XGBoost, which is an extra."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from netgain.arrays import Floats, count_threads, run_openmp
from netgain.errors import InputError
from netgain.learn.base import Fit, TrainingData
from netgain.learn.classification.bagging import FOLDS, PATIENCE, downsample_majority
from netgain.learn.classification.losses import Loss, base_logits, make_log_loss, make_money_loss, softmax

MOST_ROUNDS = 300


def import_xgboost() -> Any:
    """The library, loaded on first use."""
    try:
        import xgboost
    except ImportError as error:
        raise InputError("XGBoost is not installed. Install it with: pip install xgboost") from error
    return xgboost


@dataclass(frozen=True)
class XGBoostClassifier:
    text: str  # XGBoost's JSON
    start: Floats

    @classmethod
    def from_booster(cls, booster: Any, start: Floats) -> "XGBoostClassifier":
        return cls(booster.save_raw("json").decode(), start)

    @cached_property
    def booster(self) -> Any:
        load = partial(
            import_xgboost().Booster, {"nthread": count_threads()}, model_file=bytearray(self.text.encode())
        )
        return run_openmp(load)

    def predict(self, x: Floats) -> Floats:
        margins = run_openmp(partial(self.booster.inplace_predict, x, predict_type="margin"))
        return softmax(margins.reshape(len(x), len(self.start)) + self.start)


def fit_xgboost(
    data: TrainingData,
    *,
    rounds: int = 100,
    rate: float = 0.1,
    depth: int = 6,
    ridge: float = 10,
    features: float = 1,
) -> Fit:
    start = base_logits(data.y, data.outcomes, data.weight)
    booster = _boost(data, make_log_loss(data), start, rounds, _configure(rate, depth, ridge, features))
    return Fit(XGBoostClassifier.from_booster(booster, start))


def fit_money_xgboost(
    data: TrainingData, *, rate: float = 0.2, depth: int = 3, ridge: float = 10, features: float = 0.5
) -> Fit:
    """Trees boosted on smoothed money, for as many rounds as raise money on an inner fold."""
    _, data = downsample_majority(data)
    loss, settings, rounds = make_money_loss(data), _configure(rate, depth, ridge, features), 1
    start = base_logits(data.y, data.outcomes, data.weight)
    if folds := data.make_folds(FOLDS):
        train, test = folds[-1]
        held_out = loss.take(test).for_early_stopping()

        def metric(margins: Floats, _: Any) -> tuple[str, float]:
            return "regret", held_out.total(margins.reshape(-1, len(start)) + start)

        evals = [(_make_dmatrix(data.take(test)), "held")]
        stopping = {"evals": evals, "custom_metric": metric, "early_stopping_rounds": PATIENCE}
        booster = _boost(data.take(train), loss.take(train), start, MOST_ROUNDS, settings, **stopping)
        rounds = booster.best_iteration + 1
    return Fit(XGBoostClassifier.from_booster(_boost(data, loss, start, rounds, settings), start))


def _configure(rate: float, depth: int, ridge: float, features: float) -> dict[str, Any]:
    return {"eta": rate, "max_depth": depth, "lambda": ridge, "colsample_bytree": features}


def _make_dmatrix(data: TrainingData) -> Any:
    kinds = ["c" if levels else "q" for levels in data.levels]
    xgboost = import_xgboost()
    return xgboost.DMatrix(data.x, feature_types=kinds, enable_categorical=True, nthread=data.threads)


def _boost(
    data: TrainingData, loss: Loss, start: Floats, rounds: int, settings: dict[str, Any], **options: Any
) -> Any:
    def objective(margins: Floats, _: Any) -> tuple[Floats, Floats]:
        terms = loss(margins.reshape(-1, len(start)) + start)
        return np.ascontiguousarray(terms.gradient), np.ascontiguousarray(terms.hessian)

    settings = {
        **settings,
        "num_target": len(start),
        "base_score": 0,  # the trees hold only the change from `start`
        "max_delta_step": 2,
        "min_child_weight": 0.1,
        "disable_default_eval_metric": True,
        "seed": data.seed,
        "nthread": data.threads,
    }
    rows = _make_dmatrix(data)
    return import_xgboost().train(settings, rows, rounds, obj=objective, verbose_eval=False, **options)
