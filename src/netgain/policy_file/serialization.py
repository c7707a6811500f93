"""The parts of a policy as JSON, NumPy arrays and plain text. Only the classes listed here are ever built."""

import io
import math
from dataclasses import fields
from typing import Any

import numpy as np

from netgain.decide import baseline, calibration, effect_calibration, predictive_distribution, rules
from netgain.deploy import column_summary, fitted_policy, row_sketch
from netgain.evaluation import promise
from netgain.inputs import recent_sales
from netgain.learn import (
    categories,
    consulting,
    delayed_amounts,
    features,
    lightgbm_trees,
    missing_codes,
    score_sources,
    target_encoding,
    text,
)
from netgain.learn.classification import auto, linear, trees, xgboost_trees
from netgain.learn.effects import additive, meta_learners
from netgain.learn.effects import auto as effects_auto
from netgain.learn.effects import linear as effects_linear
from netgain.learn.regression import ensemble, relative, seasons, series
from netgain.learn.regression import linear as regression_linear
from netgain.learn.regression import models as regression_models
from netgain.learn.sources import plan, prices, probabilities
from netgain.monitoring import reference, statistics

# The names on the left, and the keys of each class's fields, are the file format. A field's key is its name,
# unless it has `metadata={"key": ...}`. A class may move or be renamed freely, and may gain a field with a default.
KINDS: dict[str, type] = {
    "decider": fitted_policy.FittedPolicy,
    "row-sketch": row_sketch.RowSketch,
    "column-summary": column_summary.ColumnSummary,
    "saved-scores": score_sources.SavedScores,
    "predictor": score_sources.Predictor,
    "recent-sales": recent_sales.RecentSales,
    "features": features.Features,
    "category": categories.Category,
    "target-encoder": target_encoding.TargetEncoder,
    "random-slope": target_encoding.RandomSlope,
    "text-encoder": text.TextEncoder,
    "vocabulary": text.Vocabulary,
    "missing-codes": missing_codes.MissingCodes,
    "later-amount": delayed_amounts.DelayedAmount,
    "dense": features.DenseEncoder,
    "linear": linear.LinearClassifier,
    "naive-bayes": linear.NaiveBayes,
    "lightgbm-trees": lightgbm_trees.Trees,
    "boosted": trees.BoostedClassifier,
    "forest": trees.ForestClassifier,
    "xgboost": xgboost_trees.XGBoostClassifier,
    "blend": auto.LogitEnsemble,
    "constant": regression_models.ConstantForecast,
    "distribution": regression_models.DistributionForecast,
    "quantity-blend": ensemble.ResidualEnsemble,
    "quantity-columns": regression_linear.SplineEncoder,
    "quantity-regression": regression_linear.HierarchicalRegression,
    "quantity-relative": relative.RelativeForecast,
    "quantity-cycle": seasons.YearlyCycle,
    "quantity-series": series.SeriesEncoder,
    "quantity-trees": ensemble.TreeRegressor,
    "consulter": consulting.Consulter,
    "source-plan": plan.SourcePlan,
    "source-stage": plan.Stage,
    "source-purchase": plan.Purchase,
    "source-encoder": probabilities.SourceEncoder,
    "price-forecast": prices.PriceForecast,
    "linear-effects": effects_linear.LinearEffects,
    "additive-effects": additive.AdditiveModel,
    "r-learner": effects_auto.RModel,
    "mean-effects": effects_auto.MeanEffects,
    "blended-effects": effects_auto.BlendedEffects,
    "s-learner": meta_learners.SModel,
    "t-learner": meta_learners.TModel,
    "effect-calibration": effect_calibration.EffectCalibration,
    "series-constants": baseline.SeriesConstants,
    "calibration": calibration.Calibration,
    "spread": predictive_distribution.PredictiveDistribution,
    "expected-gain": rules.ExpectedGain,
    "cutoff": rules.Cutoff,
    "as-forecast": rules.AsForecast,
    "promise": promise.Promise,
    "yardstick": reference.Reference,
    "standard": reference.ReferenceRatio,
    "usual": statistics.ReferenceForecasts,
}
_TAGS = {kind: name for name, kind in KINDS.items()}
LONG_TEXT = 1_000  # such as a booster, which gets a file that its own library can open


def pack(value: Any, members: dict[str, bytes]) -> Any:
    """`value` as JSON. Arrays and long texts are added to `members`, and the JSON names them."""
    if isinstance(value, np.ndarray | np.generic):  # a NumPy scalar keeps its type, which affects rounding
        np.save(content := io.BytesIO(), value, allow_pickle=False)
        return {"array": _add_member(members, content.getvalue(), "npy")}
    if isinstance(value, str) and len(value) > LONG_TEXT:
        return {"text": _add_member(members, value.encode(), "txt")}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple):
        return [pack(item, members) for item in value]
    packed = {key: pack(getattr(value, name), members) for key, name in _map_keys(type(value)).items()}
    return {"kind": _TAGS[type(value)], "fields": packed}


def unpack(value: Any, members: dict[str, bytes]) -> Any:
    """The inverse of `pack`."""
    match value:
        case {"array": name}:
            array = np.lib.format.read_array(io.BytesIO(members[name]), allow_pickle=False)
            return array if array.ndim else array[()]
        case {"text": name}:
            return members[name].decode()
        case {"float": written}:
            return float(written)
        case {"kind": kind, "fields": packed}:
            names = _map_keys(KINDS[kind])
            return KINDS[kind](**{names[key]: unpack(item, members) for key, item in packed.items()})
        case list():
            return tuple(unpack(item, members) for item in value)
    return value


def _map_keys(kind: type) -> dict[str, str]:
    """From each key in the file to the name of its field."""
    return {field.metadata.get("key", field.name): field.name for field in fields(kind)}


def _add_member(members: dict[str, bytes], content: bytes, suffix: str) -> str:
    members[name := f"parts/{len(members)}.{suffix}"] = content
    return name
