"""QuickScorer (Lucchese and others, 2015): a booster as look-up tables, for many rows at a time.

Walking a tree mispredicts a branch at many nodes. Here each tree's leaves are bits, and a feature's value looks up a
bitmask of the leaves that it leaves possible, in all trees at once. The AND over all features leaves exactly one.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from netgain.arrays import Array, Flags, Floats, Ints, blockwise

MOST_LEAVES = 64
MOST_BYTES_A_TREE = 600  # that a row looks up; past this, walking the tree is quicker
MOST_BYTES = 200_000_000
ROWS_AT_A_TIME, CELLS_AT_A_TIME = 16_384, 1 << 18
CATEGORICAL, BLANK_GOES_LEFT, HAS_BLANKS = 1, 2, 8  # bits of LightGBM's decision type


class _Node(NamedTuple):
    tree: int
    left: int  # the leaves on each side, as bits
    right: int
    kind: int
    threshold: float
    categories: Flags  # those that go left


@dataclass(frozen=True)
class _FeatureTable:
    index: int
    edges: Floats | None  # the highest value of each bin; None for a category, whose code is its bin
    bitmasks: Array  # bins by trees; the last bin is for a blank

    @classmethod
    def from_nodes(cls, index: int, nodes: list[_Node], trees: int, bits: np.dtype[Any]) -> "_FeatureTable":
        tree, left, right, kind, threshold, categories = zip(*nodes, strict=True)
        edges = None
        if kind[0] & CATEGORICAL:
            goes_left = np.zeros((len(nodes), max(map(len, categories)) + 1), bool)
            for line, own in zip(goes_left, categories, strict=True):
                line[: len(own)] = own
        else:
            at, kinds = _floor_to_float32(np.array(threshold)), np.array(kind)
            edges = np.unique(np.append(at, np.float32(np.inf)))
            # A blank counts as 0 where training saw none.
            blank = np.where(kinds & HAS_BLANKS, kinds & BLANK_GOES_LEFT > 0, at >= 0)
            goes_left = np.column_stack([edges <= at[:, None], blank])
        excluded = np.where(goes_left, np.array(right, bits)[:, None], np.array(left, bits)[:, None])
        users, firsts = np.unique(tree, return_index=True)
        bitmasks = np.full((excluded.shape[1], trees), np.iinfo(bits).max, bits)
        bitmasks[:, users] = ~np.bitwise_or.reduceat(excluded, firsts).T
        return cls(index, edges, bitmasks)

    def find_bins(self, x: Floats) -> Ints:
        values, last = np.ascontiguousarray(x[:, self.index]), len(self.bitmasks) - 1
        if self.edges is None:
            return np.where(values >= 0, np.minimum(values, last), last).astype(np.intp)
        # Comparing with every edge is quicker than a search, which has to guess too.
        reached = (values <= self.edges[:, None]).view(np.uint8)
        return np.asarray(last - reached.sum(axis=0, dtype=np.min_scalar_type(last)))


@dataclass(frozen=True)
class QuickScorer:
    features: list[_FeatureTable]
    leaves: Floats  # trees by leaves
    bits: np.dtype[Any]
    outputs: int

    @classmethod
    def from_text(cls, text: str) -> "QuickScorer | None":
        """From LightGBM's text. None if it is too large for tables."""
        head, *bodies = text[: text.index("end of trees")].split("\nTree=")
        if (most := max(map(int, re.findall(r"\nnum_leaves=(\d+)", text)))) > MOST_LEAVES:
            return None
        leaves, nodes = np.zeros((len(bodies), most)), defaultdict(list)
        for number, body in enumerate(bodies):
            tree = dict(line.split("=") for line in body.splitlines()[1:] if line)
            leaves[number, : int(tree["num_leaves"])] = tree["leaf_value"].split()
            for feature, node in _parse_nodes(number, tree):
                nodes[feature].append(node)
        bits = np.min_scalar_type(2**most - 1)
        bins = sum(max(256, *(len(node.categories) for node in own)) for own in nodes.values())
        if len(nodes) * bits.itemsize > MOST_BYTES_A_TREE or bins * len(bodies) * bits.itemsize > MOST_BYTES:
            return None
        features = [_FeatureTable.from_nodes(index, own, len(bodies), bits) for index, own in nodes.items()]
        return cls(features, leaves, bits, int(re.findall(r"num_tree_per_iteration=(\d+)", head)[0]))

    def predict(self, x: Floats) -> Floats:
        """Rows by outputs, from float32. Trees are added in order, which gives LightGBM's sum to the last bit."""
        return np.concatenate(blockwise(lambda part: self._predict_block(x[part]), len(x), ROWS_AT_A_TIME))

    def _predict_block(self, x: Floats) -> Floats:
        trees, width = self.leaves.shape
        pieces = 1 + len(x) * trees // CELLS_AT_A_TIME
        rows = max(2, -(-len(x) // pieces))  # NumPy would add up a lone row in another order
        bins = np.zeros((len(self.features), pieces * rows), np.uint16)
        for own, feature in zip(bins, self.features, strict=True):
            own[: len(x)] = feature.find_bins(x)

        # Fresh memory for each piece would cost more than the arithmetic does.
        left, other = np.empty((2, rows, trees), self.bits)
        places, values = np.empty((trees, rows), np.intp), np.empty((trees, rows))
        sums, before = [], width * np.arange(trees)[:, None] - 1
        for piece in np.split(bins, pieces, axis=1):
            left.fill(np.iinfo(self.bits).max)
            for own, feature in zip(piece, self.features, strict=True):
                left &= feature.bitmasks.take(own, axis=0, out=other, mode="clip")
            left ^= np.subtract(left, 1, out=other)  # the leaf's bit and all below it
            np.add(np.bitwise_count(left).T, before, out=places)
            self.leaves.take(places, out=values, mode="clip")
            sums.append(values.reshape(-1, self.outputs, rows).sum(axis=0).T)
        return np.concatenate(sums)[: len(x)]


def _floor_to_float32(values: Floats) -> Floats:
    """The largest float32 that is no greater than each."""
    with np.errstate(over="ignore"):
        near = values.astype(np.float32)
        return np.where(near > values, np.nextafter(near, np.float32(-np.inf)), near)


def _parse_nodes(number: int, tree: dict[str, str]) -> list[tuple[int, _Node]]:
    """A tree's nodes, each with the feature that it tests."""
    keys = "split_feature", "decision_type", "left_child", "right_child", "cat_boundaries", "cat_threshold"
    feature, kind, lefts, rights, ends, words = (list(map(int, tree.get(key, "").split())) for key in keys)
    categories = np.unpackbits(np.array(words, "<u4").view(np.uint8), bitorder="little").view(bool)
    below, found = {~leaf: 1 << leaf for leaf in range(len(feature) + 1)}, []
    for node, at in reversed(list(enumerate(map(float, tree["threshold"].split())))):  # children come later
        left, right = below[lefts[node]], below[rights[node]]
        below[node] = left | right
        own = slice(32 * ends[int(at)], 32 * ends[int(at) + 1]) if kind[node] & CATEGORICAL else slice(0)
        found.append((feature[node], _Node(number, left, right, kind[node], at, categories[own])))
    return found
