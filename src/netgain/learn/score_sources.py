"""Where a policy's scores come from: a fitted model, or columns that the table already holds."""

from dataclasses import dataclass

import polars as pl

from netgain.arrays import Floats
from netgain.learn.base import Model
from netgain.learn.features import Features
from netgain.learn.sklearn_adapter import Passthrough


@dataclass(frozen=True)
class Predictor:
    features: Features | Passthrough
    model: Model

    def predict(self, table: pl.DataFrame) -> Floats:
        return self.model.predict(self.features.transform(table))
