"""A ridge GLM of the outcome under each arm. It needs neither LightGBM nor scikit-learn, so it loads quickly."""

from dataclasses import dataclass

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.learn.base import Fit, TrainingData
from netgain.learn.classification.linear import LinearClassifier, fit_lbfgs
from netgain.learn.classification.losses import Loss, LossTerms, base_logits, log_loss, softmax
from netgain.learn.features import DenseEncoder, DesignMatrix

RIDGE = 10.0  # on the slopes that the arms share
OWN_SCALE = 0.3  # an arm's own terms are expected to be this much smaller than the shared ones
NUMBER_SCALE = (
    0.4  # of a number's standard deviation: the unit in which RIDGE means what it does for log-odds
)


@dataclass(frozen=True)
class LinearEffects:
    linear: LinearClassifier  # its outputs are each arm's logits, or each arm's mean of a number
    arms: int
    outcomes: int

    def predict(self, x: Floats) -> Floats:
        scores = self.linear.logits(x).reshape(-1, len(self.linear.start) // self.arms)
        shares = softmax(scores) if self.outcomes else mean_to_shares(scores[:, 0])
        return shares.reshape(len(x), self.arms, shares.shape[1])


def mean_to_shares(mean: Floats) -> Floats:
    """A number as the weights of the two outcomes 0 and 1, along a new last axis."""
    return np.stack([1 - mean, mean], axis=-1)


def get_arms(data: TrainingData) -> tuple[Ints, int]:
    """Each row's arm, and the number of arms, some of which may have no row."""
    assert data.arm is not None
    assert data.propensities is not None
    return data.arm, data.propensities.shape[1]


@dataclass(frozen=True, kw_only=True)
class _ArmLoss(Loss):
    """Log-loss or squared error of the sum of two outputs: the shared one, which is first, and the row's arm's."""

    arm: Ints
    is_number: bool

    def __call__(self, logits: Floats) -> LossTerms:
        rows = np.arange(len(logits))
        parts = logits.reshape(len(rows), -1, self.offset.shape[1])
        total = self.offset + parts[:, 0] + OWN_SCALE * parts[rows, 1 + self.arm]
        if not self.is_number:
            value, slope, _ = log_loss(total, self.y)
        else:
            error = NUMBER_SCALE * total - self.y[:, None]
            value, slope = error[:, 0] ** 2 / 2, NUMBER_SCALE * error
        gradient = np.zeros(parts.shape)
        gradient[:, 0] = slope * self.weight[:, None]
        gradient[rows, 1 + self.arm] = OWN_SCALE * gradient[:, 0]
        return LossTerms(value * self.weight, gradient.reshape(logits.shape), np.zeros(0))


def fit_linear_effects(data: TrainingData) -> Fit:
    """Logistic or linear regression with a main effect of each arm, and more strongly penalised interactions."""
    arm, arms = get_arms(data)
    if data.outcomes:
        y, start, unit = data.y, base_logits(data.y, data.outcomes, data.weight), 1.0
    else:
        mean = np.average(data.y, weights=data.weight)
        spread = np.sqrt(np.average((data.y - mean) ** 2, weights=data.weight)) or 1.0
        y, start, unit = (data.y - mean) / spread, np.array([mean]), NUMBER_SCALE * spread
    offset = start[None] * bool(data.outcomes)  # a number is already centred
    loss = _ArmLoss(y, data.weight, offset, arm=arm, is_number=not data.outcomes)
    dense = DenseEncoder.fit(data)
    design = DesignMatrix.from_features(dense, data.x)
    slopes, intercepts = fit_lbfgs(design, [loss], np.zeros((1 + arms) * len(start)), RIDGE, steps=100)
    shared, own = np.hsplit(unit * np.vstack([intercepts, slopes]), [len(start)])
    terms = np.tile(shared, arms) + OWN_SCALE * own
    linear = LinearClassifier(dense, terms[1:], terms[0] + np.tile(start, arms))
    return Fit(LinearEffects(linear, arms, data.outcomes))
