from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import sklearn
from learn.effects.experiments import make_experiment
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from netgain.learn.base import Fit
from netgain.learn.effects.meta_learners import s_learner, t_learner
from netgain.learn.passthrough import FrameFormat
from netgain.learn.sklearn_adapter import EstimatorLearner


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("meta_learner", [s_learner, t_learner])
def test_a_pipeline_that_picks_its_columns_still_tells_arms_apart(meta_learner, library):
    data, truth = make_experiment(2_000, lambda x: x[:, :1] + [0, 1, 3], is_number=True)
    data = replace(data, x=pl.DataFrame(data.x, ["age", "income", "visits"]))
    columns = make_column_transformer(
        (make_column_transformer((StandardScaler(), ["age"])), ["age", "income"])
    )
    # scikit-learn 1.6 itself can't pick columns from a frame of Polars 2.
    forms = [FrameFormat("pandas" if sklearn.__version__.startswith("1.6.") else library)]
    base = EstimatorLearner(make_pipeline(columns, LinearRegression()), forms, (), {}, 0, None)
    found = meta_learner(base)(data).model.predict(data.x)
    np.testing.assert_allclose(found[..., 1], truth, atol=0.15)
    assert len(columns.transformers) == 1


def test_equally_likely_values_count_as_their_mean():
    class Spread:
        def predict(self, x):
            return np.tile([1.0, 2.0, 9.0], (len(x), 1))

    data, _ = make_experiment(20, lambda x: x[:, :2], is_number=True)
    found = t_learner(lambda _: Fit(Spread()))(data).model.predict(data.x[:1])
    assert found.tolist() == [[[-3, 4], [-3, 4]]]
