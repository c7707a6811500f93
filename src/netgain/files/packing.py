"""The parts of a policy as JSON, NumPy arrays and plain text. Only the classes listed here are ever built."""

import io
import math
from dataclasses import fields
from typing import Any

import numpy as np

from netgain.appraise import promise, tally, yardstick
from netgain.decide import calibration, rules, spread
from netgain.learn import boosting, decider, dense, features, later, training
from netgain.learn.outcomes import blend, boosted, forest, linear, xgb
from netgain.learn.quantities import blend as demand_blend
from netgain.learn.quantities import linear as demand_linear
from netgain.learn.quantities import lineup as demand
from netgain.learn.quantities import series as demand_series
from netgain.learn.quantities import trees as demand_trees

# The names on the left, and the names of each class's fields, are the file format. A class may move or be
# renamed freely, and may gain a field that has a default.
KINDS: dict[str, type] = {
    "decider": decider.Decider,
    "saved-scores": decider.SavedScores,
    "predictor": training.Predictor,
    "features": features.Features,
    "category": features.Category,
    "later-amount": later.LaterAmount,
    "dense": dense.Dense,
    "linear": linear.Linear,
    "naive-bayes": linear.NaiveBayes,
    "lightgbm-trees": boosting.Trees,
    "boosted": boosted.Boosted,
    "forest": forest.Shares,
    "xgboost": xgb.XGBoosted,
    "blend": blend.Blend,
    "constant": demand.Unchanging,
    "distribution": demand.Distribution,
    "quantity-blend": demand_blend.Blend,
    "quantity-columns": demand_linear.Columns,
    "quantity-regression": demand_linear.Regression,
    "quantity-series": demand_series.Series,
    "quantity-trees": demand_trees.TreeMean,
    "calibration": calibration.Calibration,
    "spread": spread.Spread,
    "expected-gain": rules.ExpectedGain,
    "cutoff": rules.Cutoff,
    "as-forecast": rules.AsForecast,
    "promise": promise.Promise,
    "yardstick": yardstick.Yardstick,
    "standard": yardstick.Standard,
    "usual": tally.Usual,
}
_NAMES = {kind: name for name, kind in KINDS.items()}
LONG_TEXT = 1_000  # such as a booster, which gets a file that its own library can open


def pack(value: Any, members: dict[str, bytes]) -> Any:
    """`value` as JSON. Arrays and long texts are added to `members`, and the JSON names them."""
    if isinstance(value, np.ndarray | np.generic):  # a NumPy scalar keeps its type, which affects rounding
        np.save(content := io.BytesIO(), value, allow_pickle=False)
        return {"array": _added(members, content.getvalue(), "npy")}
    if isinstance(value, str) and len(value) > LONG_TEXT:
        return {"text": _added(members, value.encode(), "txt")}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple):
        return [pack(item, members) for item in value]
    packed = {field.name: pack(getattr(value, field.name), members) for field in fields(value)}
    return {"kind": _NAMES[type(value)], "fields": packed}


def unpack(value: Any, members: dict[str, bytes]) -> Any:
    match value:
        case {"array": name}:
            array = np.lib.format.read_array(io.BytesIO(members[name]), allow_pickle=False)
            return array if array.ndim else array[()]
        case {"text": name}:
            return members[name].decode()
        case {"float": text}:
            return float(text)
        case {"kind": kind, "fields": packed}:
            return KINDS[kind](**{name: unpack(item, members) for name, item in packed.items()})
        case list():
            return tuple(unpack(item, members) for item in value)
    return value


def _added(members: dict[str, bytes], content: bytes, suffix: str) -> str:
    members[name := f"parts/{len(members)}.{suffix}"] = content
    return name
