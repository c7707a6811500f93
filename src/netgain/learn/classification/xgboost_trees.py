"""Boosted trees from XGBoost, which is an extra."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from netgain.arrays import THREADS, Floats
from netgain.errors import InputError
from netgain.learn.base import Fit, TrainingData
from netgain.learn.classification.bagging import FOLDS, PATIENCE, thinned
from netgain.learn.classification.losses import Loss, likelihood, money_loss
from netgain.learn.classification.objectives import base_logits, probabilities

MOST_ROUNDS = 300


def xgboost() -> Any:
    """The library, loaded on first use."""
    try:
        import xgboost
    except ImportError as error:
        raise InputError("XGBoost is not installed. Install it with: pip install xgboost") from error
    return xgboost


@dataclass(frozen=True)
class XGBoosted:
    text: str  # XGBoost's JSON
    start: Floats

    @cached_property
    def booster(self) -> Any:
        return xgboost().Booster({"nthread": THREADS}, model_file=bytearray(self.text.encode()))

    def predict(self, x: Floats) -> Floats:
        moves = self.booster.inplace_predict(x, predict_type="margin")
        return probabilities(moves.reshape(len(x), len(self.start)) + self.start)


def boosted_xgboost(
    data: TrainingData,
    *,
    rounds: int = 100,
    rate: float = 0.1,
    depth: int = 6,
    ridge: float = 10,
    features: float = 1,
) -> Fit:
    start = base_logits(data.y, data.outcomes, data.weight)
    return _fit(
        data, _boost(data, likelihood(data), start, rounds, _shape(rate, depth, ridge, features)), start
    )


def money_xgboost(
    data: TrainingData, *, rate: float = 0.2, depth: int = 3, ridge: float = 10, features: float = 0.5
) -> Fit:
    """Trees boosted on smoothed money, for as many rounds as raise money on an inner fold."""
    _, data = thinned(data)
    goal, settings, rounds = money_loss(data), _shape(rate, depth, ridge, features), 1
    start = base_logits(data.y, data.outcomes, data.weight)
    for train, test in [fold for fold in data.splitter.folds(FOLDS, data.seed) if len(fold.train)][-1:]:
        judge = goal.take(test).as_judge()
        held_out = _boost(
            data.take(train),
            goal.take(train),
            start,
            MOST_ROUNDS,
            settings,
            evals=[(_matrix(data.take(test)), "held")],
            custom_metric=lambda moves, _, j=judge: (
                "regret",
                j.total(moves.reshape(-1, len(start)) + start),
            ),
            early_stopping_rounds=PATIENCE,
        )
        rounds = held_out.best_iteration + 1
    return _fit(data, _boost(data, goal, start, rounds, settings), start)


def _shape(rate: float, depth: int, ridge: float, features: float) -> dict[str, Any]:
    return {"eta": rate, "max_depth": depth, "lambda": ridge, "colsample_bytree": features}


def _matrix(data: TrainingData) -> Any:
    kinds = ["c" if levels else "q" for levels in data.levels]
    return xgboost().DMatrix(data.x, feature_types=kinds, enable_categorical=True, nthread=data.threads)


def _boost(
    data: TrainingData, goal: Loss, start: Floats, rounds: int, settings: dict[str, Any], **watch: Any
) -> Any:
    def slopes(moves: Floats, _: Any) -> tuple[Floats, Floats]:
        loss = goal(moves.reshape(-1, len(start)) + start)
        return np.ascontiguousarray(loss.gradient), np.ascontiguousarray(loss.curvature)

    settings = {
        **settings,
        "num_target": len(start),
        "base_score": 0,  # the trees hold only the moves from `start`
        "max_delta_step": 2,
        "min_child_weight": 0.1,
        "disable_default_eval_metric": True,
        "seed": data.seed,
        "nthread": data.threads,
    }
    return xgboost().train(settings, _matrix(data), rounds, obj=slopes, verbose_eval=False, **watch)


def _fit(data: TrainingData, booster: Any, start: Floats) -> Fit:
    return Fit(XGBoosted(booster.save_raw("json").decode(), start))
