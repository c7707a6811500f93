import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from netgain import InputError
from netgain.case.splits import Splitter, subsample_indices

SEEDS = st.integers(0, 10_000)


@given(SEEDS, st.integers(1, 200), st.integers(2, 7))
def test_each_repeat_judges_every_row_once_and_spreads_each_outcome(seed, size, count):
    strata = np.random.default_rng(seed).choice(3, size, p=[0.8, 0.15, 0.05])
    folds = Splitter(size, strata).folds(count, seed, repeats=2)
    assert np.bincount(np.concatenate([fold.test for fold in folds])).tolist() == [2] * size
    assert all(sorted([*train, *test]) == list(range(size)) for train, test in folds)
    assert np.ptp([np.bincount(strata[fold.test], minlength=3) for fold in folds], axis=0).max() <= 1


@given(SEEDS)
def test_a_group_never_straddles_a_split(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(20, size=150)
    for time in (None, groups + rng.integers(3, size=150)):
        folds = Splitter(150, rng.integers(2, size=150), groups, time).folds(4, seed)
        assert folds
        assert all(not {*groups[train]} & {*groups[test]} for train, test in folds)


@given(SEEDS)
def test_with_time_only_the_past_trains(seed):
    time = np.random.default_rng(seed).integers(30, size=200)
    folds = Splitter(200, time=time).folds(5, seed, repeats=3)
    assert len(folds) == 5
    assert all(time[train].max() < time[test].min() for train, test in folds)


def test_a_splitter_may_not_break_the_case():
    groups, y = np.arange(40) % 8, np.zeros(40)
    assert len(Splitter(40, groups=groups).split_by(GroupKFold(4), y)) == 4
    assert len(Splitter(40, time=np.arange(40)).split_by(TimeSeriesSplit(3), y)) == 3
    with pytest.raises(InputError, match="group on both sides"):
        Splitter(40, groups=groups).split_by(KFold(4), y)
    with pytest.raises(InputError, match="later than"):
        Splitter(40, time=np.arange(40)).split_by(KFold(4), y)
    with pytest.raises(InputError, match="also trains on"):
        Splitter(40).split_by([(np.arange(30), np.arange(20, 40))], y)


def test_thinning_keeps_the_rare_and_weights_up_the_common():
    strata = (np.arange(100_000) % 1_000 == 0).astype(int)
    kept, factor = subsample_indices(Splitter(100_000, strata), 2_000, seed=0)
    assert strata[kept].sum() == 100
    assert 1_800 < len(kept) < 2_200
    assert np.bincount(strata[kept], factor) == pytest.approx([99_900, 100])
