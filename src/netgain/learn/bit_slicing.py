"""Bit slicing: a booster's trees applied to many rows at a time, with one bit for each row.

Walking a tree mispredicts a branch at many nodes. Here each distinct test is made once for all rows, the rows in a
leaf are a string of bits, and a node splits that string with an AND.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from netgain.arrays import Array, Flags, Floats, Ints, blockwise

MOST_LEAVES = 64  # the work grows with a tree's leaves, and that of walking it only with their depth
ROWS_AT_A_TIME, BITS_AT_A_TIME, CELLS_AT_A_TIME = 16_384, 1 << 23, 1 << 17
CATEGORICAL, BLANK_GOES_LEFT, HAS_BLANKS = 1, 2, 8  # bits of LightGBM's decision type


class _Test(NamedTuple):
    threshold: float
    blank_goes_right: bool
    categories: bytes  # a bit for each that goes left; empty for a number


@dataclass(frozen=True)
class _NumberTests:
    thresholds: Floats  # one column
    blank_goes_right: Flags

    @classmethod
    def from_tests(cls, tests: list[_Test]) -> "_NumberTests":
        thresholds, blank_goes_right, _ = zip(*tests, strict=True)
        return cls(_floor_to_float32(np.array(thresholds))[:, None], np.array(blank_goes_right))

    def apply(self, values: Floats) -> Array:
        """Tests by packed rows: whether each goes right."""
        goes_right = np.packbits(values > self.thresholds, axis=1)
        if (is_blank := np.isnan(values)).any():
            goes_right[self.blank_goes_right] |= np.packbits(is_blank)
        return goes_right


@dataclass(frozen=True)
class _CategoryTests:
    goes_right: Array  # packed tests by codes; the last code is for a blank, and any other
    size: int

    @classmethod
    def from_tests(cls, tests: list[_Test]) -> "_CategoryTests":
        width = 1 + max(len(test.categories) for test in tests)
        packed = np.array([list(test.categories.ljust(width, b"\0")) for test in tests], np.uint8)
        goes_right = np.unpackbits(~packed, axis=1, bitorder="little")
        return cls(np.packbits(goes_right, axis=0, bitorder="little"), len(tests))

    def apply(self, values: Floats) -> Array:
        last = self.goes_right.shape[1] - 1
        codes = np.where(values >= 0, np.minimum(values, last), last).astype(np.intp)
        by_row = self.goes_right.take(codes, axis=1)
        by_test = np.hstack([np.packbits(by_row & 1 << bit, axis=1) for bit in range(8)])
        return by_test.reshape(8 * len(by_row), -1)[: self.size]


@dataclass(frozen=True)
class BitSlicedTrees:
    """A tree starts as leaf 0. Its node `n` moves the rows that go right from one leaf to the new leaf `n + 1`."""

    features: dict[int, _NumberTests | _CategoryTests]
    tests: Ints  # nodes by trees: a place among the tests of all features, from 1. No row passes test 0
    split_leaves: Ints  # nodes by trees
    leaves: Floats  # trees by leaves
    outputs: int

    @classmethod
    def from_text(cls, text: str) -> "BitSlicedTrees | None":
        """From LightGBM's text. None if a tree has too many leaves."""
        head, *trees = (
            dict(line.split("=", 1) for line in part.splitlines() if "=" in line)
            for part in text[: text.index("end of trees")].split("\nTree=")
        )
        if (most := max(int(tree["num_leaves"]) for tree in trees)) > MOST_LEAVES:
            return None
        tests, split_leaves = np.zeros((2, most - 1, len(trees)), np.intp)
        leaves = np.zeros((len(trees), most))
        nodes = defaultdict[int, dict[_Test, list[tuple[int, int]]]](dict)
        for number, tree in enumerate(trees):
            leaf_of = {0: 0, ~0: 0}  # LightGBM numbers its nodes from 0 up, and its leaves from -1 down
            for node, (feature, test, left, right) in enumerate(_parse_nodes(tree)):  # children come later
                split_leaves[node, number] = leaf_of[left] = leaf_of[node]
                leaf_of[right] = node + 1
                nodes[feature].setdefault(test, []).append((node, number))
            for leaf, value in enumerate(tree["leaf_value"].split()):
                leaves[number, leaf_of[~leaf]] = float(value)
        for place, alike in enumerate((alike for own in nodes.values() for alike in own.values()), 1):
            for at in alike:
                tests[at] = place
        features = {
            feature: (_CategoryTests if next(iter(own)).categories else _NumberTests).from_tests(list(own))
            for feature, own in nodes.items()
        }
        return cls(features, tests, split_leaves, leaves, int(head["num_tree_per_iteration"]))

    def predict(self, x: Floats) -> Floats:
        """Rows by outputs, from float32. Trees are added in order, which gives LightGBM's sum to the last bit."""
        return np.concatenate(blockwise(lambda part: self._predict_block(x[part]), len(x), ROWS_AT_A_TIME))

    def _predict_block(self, x: Floats) -> Floats:
        results = [tests.apply(np.ascontiguousarray(x[:, n])) for n, tests in self.features.items()]
        goes_right = np.vstack([np.zeros(-(-len(x) // 8), np.uint8), *results])
        (count, leaves), rows = self.leaves.shape, 8 * goes_right.shape[1]
        # Trees are split in large groups and added up in small ones. Both hold whole rounds, of a tree for each output.
        few = min(self.outputs * (1 + CELLS_AT_A_TIME // rows // self.outputs), count)
        many = min(few * (1 + BITS_AT_A_TIME // (few * rows * leaves)), count)
        # Fresh memory for each group would cost more than the arithmetic does.
        in_leaf = np.empty((leaves, many, rows // 8), np.uint8)
        places, values = np.empty((few, rows), np.intp), np.empty((few, rows))
        total = np.zeros((self.outputs, rows))
        for trees in np.split(np.arange(count), range(many, count, many)):
            digits = self._find_leaves(trees, goes_right, in_leaf[:, : len(trees)])
            for start in range(0, len(trees), few):
                size = len(trees[some := slice(start, start + few)])
                leaf = np.zeros((size, rows), np.uint8)
                for digit in digits:
                    leaf += leaf
                    leaf += np.unpackbits(digit[some], axis=1)
                np.add(leaf, leaves * trees[some, None], out=places[:size])
                self.leaves.take(places[:size], out=values[:size], mode="clip")
                values[: self.outputs] += total
                values[:size].reshape(-1, *total.shape).sum(axis=0, out=total)
        return total.T[: len(x)]

    def _find_leaves(self, trees: Ints, goes_right: Array, in_leaf: Array) -> list[Array]:
        """The binary digits of each row's leaf, highest first, as trees by packed rows. It overwrites `in_leaf`."""
        count, each = len(in_leaf), np.arange(len(trees))
        in_leaf[0] = 255
        for moved, tests, leaf in zip(
            in_leaf[1:], self.tests[:, trees], self.split_leaves[:, trees], strict=True
        ):
            np.bitwise_and(before := in_leaf[leaf, each], goes_right[tests], out=moved)
            before ^= moved
            in_leaf[leaf, each] = before
        powers = reversed(range((count - 1).bit_length()))
        return [
            reduce(np.bitwise_or, (in_leaf[n] for n in range(count) if n >> power & 1)) for power in powers
        ]


def _floor_to_float32(values: Floats) -> Floats:
    """The largest float32 that is no greater than each."""
    with np.errstate(over="ignore"):
        near = values.astype(np.float32)
        return np.where(near > values, np.nextafter(near, np.float32(-np.inf)), near)


def _parse_nodes(tree: dict[str, str]) -> Iterator[tuple[int, _Test, int, int]]:
    """Each node's feature, test and children."""
    keys = "split_feature", "decision_type", "left_child", "right_child", "cat_boundaries", "cat_threshold"
    *nodes, ends, words = (list(map(int, tree.get(key, "").split())) for key in keys)
    categories = np.array(words, "<u4").tobytes()
    for at, feature, kind, left, right in zip(map(float, tree["threshold"].split()), *nodes, strict=True):
        if kind & CATEGORICAL:
            test = _Test(0, True, categories[4 * ends[int(at)] : 4 * ends[int(at) + 1]])
        else:  # a blank counts as 0 where training saw none
            test = _Test(at, not kind & BLANK_GOES_LEFT if kind & HAS_BLANKS else at < 0, b"")
        yield feature, test, left, right
