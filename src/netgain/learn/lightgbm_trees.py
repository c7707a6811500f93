"""Boosted trees, kept as LightGBM's own text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np

from netgain.arrays import Floats, count_threads, run_openmp
from netgain.errors import InputError
from netgain.learn.base import TrainingData
from netgain.learn.bit_slicing import BitSlicedTrees

THREADED_CELLS = 2_000_000  # on fewer, threads gain little, and stall if the machine is busy
FEW_ROWS = 32  # on fewer, LightGBM is about as quick as bit slicing, which takes milliseconds to set up


def import_lightgbm() -> Any:
    """The library, loaded on first use."""
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            "LightGBM can't load, most likely because the system's OpenMP library is missing. Install it "
            "with `brew install libomp` on macOS, `apt-get install libgomp1` on Debian and Ubuntu, or "
            f"`dnf install libgomp` on Fedora. The system said: {error}"
        ) from error
    return lightgbm


@dataclass(frozen=True)
class Trees:
    """A LightGBM model of any kind."""

    text: str

    @classmethod
    def fit(
        cls, data: TrainingData, label: Floats, rounds: int, start: Floats | None = None, **settings: Any
    ) -> "Trees":
        """Train on `data` with LightGBM's own `settings`. `start` is left out of the trees."""
        settings = {**configure_determinism(data), **settings}
        rows = make_dataset(data, label, start, settings)
        return cls(import_lightgbm().train(settings, rows, rounds).model_to_string())

    @classmethod
    def from_weighted_sum(cls, parts: Sequence[tuple["Trees", float]]) -> "Trees":
        """One model whose output is the weighted sum of several, so that a prediction is a single call."""
        first = parts[0][0]
        head = re.sub(r"tree_sizes=.*\n", "", first.text[: first.text.index("Tree=0")])
        bodies = "".join(_scale_leaves(trees.text, factor) for trees, factor in parts)
        numbers = count()
        bodies = re.sub(r"Tree=\d+", lambda _: f"Tree={next(numbers)}", bodies)
        return cls(f"{head}{bodies}end of trees\n\npandas_categorical:null\n")

    @cached_property
    def booster(self) -> Any:
        return run_openmp(partial(import_lightgbm().Booster, model_str=self.text))

    @cached_property
    def bit_sliced(self) -> BitSlicedTrees | None:
        return BitSlicedTrees.from_text(self.text)

    @cached_property
    def size(self) -> int:
        return self.text.count("\nTree=")

    def predict(self, x: Floats) -> Floats:
        """The raw output, rows by outputs. Bit slicing and LightGBM give the same bits, so size alone chooses."""
        if len(x) >= FEW_ROWS and self.bit_sliced:
            return self.bit_sliced.predict(x)
        predict = partial(self.booster.predict, x, raw_score=True)
        is_few = len(x) <= 256  # waking threads takes longer than a few rows do
        raw = predict(num_threads=1) if is_few else run_openmp(partial(predict, num_threads=count_threads()))
        return np.asarray(raw).reshape(len(x), self.booster.num_model_per_iteration())


def _scale_leaves(text: str, factor: float) -> str:
    def scale(line: re.Match[str]) -> str:
        return "leaf_value=" + " ".join(repr(float(leaf) * float(factor)) for leaf in line[1].split())

    return re.sub(r"leaf_value=(.*)", scale, text[text.index("Tree=0") : text.index("end of trees")])


def make_dataset(data: TrainingData, label: Floats, start: Floats | None, settings: dict[str, Any]) -> Any:
    initial = None if start is None else np.repeat(start, len(label))
    categorical = np.flatnonzero(data.levels).tolist()
    return import_lightgbm().Dataset(
        data.x,
        label,
        weight=data.weight,
        init_score=initial,
        categorical_feature=categorical,
        params=settings,
    )


def configure_determinism(data: TrainingData) -> dict[str, Any]:
    """LightGBM settings for silent training that gives the same trees for the same seed."""
    return {
        "seed": data.seed % 2**31,
        "num_threads": data.threads if len(data.y) * len(data.levels) > THREADED_CELLS else 1,
        "deterministic": True,
        "force_col_wise": True,  # otherwise it times both layouts and keeps the faster
        "feature_pre_filter": False,
        "bin_construct_sample_cnt": 50_000,  # plenty for 255 bins, and sorting more takes a third of a fit
        "verbosity": -1,
    }
