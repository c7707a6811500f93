import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from netgain.decide.argmax import best_action


@given(st.integers(0, 2**32), st.sampled_from([1, 2, 3, 5, 300]), st.sampled_from("CF"), st.booleans())
def test_best_action_breaks_ties_by_preference_then_index(seed, width, order, per_row):
    rng = np.random.default_rng(seed)
    utility = np.array(rng.integers(-2, 2, (30, width)), float, order=order)
    prefer = rng.integers(0, width, 30) if per_row else int(rng.integers(width))
    pairs = zip(utility.tolist(), np.broadcast_to(prefer, 30), strict=True)
    assert best_action(utility, prefer).tolist() == [
        p if m[p] == max(m) else m.index(max(m)) for m, p in pairs
    ]


def test_best_action_takes_rounding_for_a_tie_and_no_more():
    utility = np.array([[0.1 + 0.2, 0.3, -np.inf], [0.3 + 1e-9, 0.3, -1e15], [-np.inf, -np.inf, np.inf]])
    assert best_action(utility, 1).tolist() == [1, 0, 2]
