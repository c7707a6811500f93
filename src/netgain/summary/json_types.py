"""From computed values to those that JSON has."""

import math
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def to_json_types(value: T) -> T:
    """The same structure in plain Python values. JSON has no infinity, so a figure with no finite value is None."""
    return _convert(value)  # type: ignore[no-any-return]


def _convert(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _convert(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_convert(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return value + 0.0 if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else repr(value)
