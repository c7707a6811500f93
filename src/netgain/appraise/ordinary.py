"""The textbook metrics. They are scikit-learn's to the last digits, which takes longer to load than a whole job."""

import math

import numpy as np

from netgain.arrays import Flags, Floats


def of_confusion(counts: Floats, about: int) -> dict[str, float]:
    """From predicted by true outcomes: for `about` among two, or averaged evenly over more."""
    right, said, true, size = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    parts = {"precision": said, "recall": true, "f1": (said + true) / 2}
    shares = {name: right / np.where(whole > 0, whole, 1) for name, whole in parts.items()}
    found = {name: float(own[about] if len(own) == 2 else own.mean()) for name, own in shares.items()}
    spread = math.sqrt(max(0, size**2 - said @ said)) * math.sqrt(max(0, size**2 - true @ true))
    return found | {"mcc": float(right.sum() * size - said @ true) / spread if spread else 0.0}


def of_ranking(scores: Floats, hit: Flags, weight: Floats) -> dict[str, float]:
    """The rows must have weight on both sides of `hit`."""
    order = np.argsort(scores)[::-1]
    falling, hit, weight = scores[order], hit[order], weight[order]
    ends = np.append(falling[1:] != falling[:-1], True)
    hits, others = (np.cumsum(weight * side)[ends] for side in (hit, ~hit))
    new_hits = np.diff(hits, prepend=0) / hits[-1]
    beaten = others[-1] - others + np.diff(others, prepend=0) / 2
    return {
        "average_precision": float(new_hits @ (hits / np.maximum(hits + others, 1e-300))),
        "roc_auc": float(new_hits @ beaten / others[-1]),
    }
