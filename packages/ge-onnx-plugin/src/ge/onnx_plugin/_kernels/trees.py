"""Ensembles of decision trees, in ONNX's two encodings."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ge.graph import Array
from ge.onnx_plugin._kernels.common import (
    TRANSFORMS,
    Attributes,
    Kernel,
    as_rows,
    choice,
    class_labels,
    for_both_classes,
    post_transform,
    require_length,
    transformed,
    vector,
)

# In the order of TreeEnsemble's numbers.
_MODES = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER")
_COMPARISONS = (np.less_equal, np.less, np.greater_equal, np.greater, np.equal, np.not_equal)
_AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
_MEMBER = _MODES.index("MEMBER")
_ELEMENTS_AT_ONCE = 2**20


@dataclass
class _Forest:
    """Branches are numbered from 0, and leaves from -1 downwards, so `~node` is a leaf's index."""

    roots: Array
    features: Array
    modes: Array
    thresholds: Array
    missing_is_true: Array
    children: Array  # for each branch: where false leads, and where true does
    members: Array  # of all sets, as `branch + 1j * value`
    weights: Array  # for each leaf and target; NaN where the leaf has none

    def __post_init__(self) -> None:
        count = len(self.modes)
        for column in (self.features, self.thresholds, self.missing_is_true, self.children):
            require_length("one of its lists of nodes", column, count)
        nodes = np.append(self.roots, self.children)
        if not self.roots.size or nodes.max() >= count or ~nodes.min() >= len(self.weights):
            raise ValueError("it has no tree, or refers to a node that it does not have")
        if (self.features < 0).any() or (self.modes > _MEMBER).any():
            raise ValueError("a node has a negative feature or an unknown mode")
        level = self.roots
        for _ in range(count + 1):
            if not (level := np.unique(self.children[level[level >= 0]])).size:
                return
        raise ValueError("a tree has a cycle")

    def scores(self, x: Array, aggregate: str) -> Array:
        """For each sample and target; NaN where no leaf that was reached has a weight."""
        combine = {"MIN": np.fmin, "MAX": np.fmax}.get(aggregate)
        parts = [np.empty((0, self.weights.shape[1]))]
        for rows in self._batches(as_rows(x)):
            weights = self.weights[self._leaves(rows)]
            if combine:
                parts.append(combine.reduce(weights, axis=1))
            else:
                parts.append(np.where(np.isnan(weights).all(1), np.nan, np.nansum(weights, 1)))
        return np.concatenate(parts) / (len(self.roots) if aggregate == "AVERAGE" else 1)

    def _batches(self, x: Array) -> Iterator[Array]:
        if (needed := self.features.max(initial=-1) + 1) > x.shape[1]:
            raise ValueError(f"it needs {needed} features, not {x.shape[1]}")
        x = x if x.dtype == np.float64 else x.astype(np.float32)
        step = max(_ELEMENTS_AT_ONCE // (len(self.roots) * self.weights.shape[1]), 1)
        return (x[start : start + step] for start in range(0, len(x), step))

    def _leaves(self, x: Array) -> Array:
        """Walk all samples down all trees together, one level at a time."""
        nodes = np.tile(self.roots, len(x))
        walking = np.flatnonzero(nodes >= 0)
        while walking.size:
            branches = nodes[walking]
            values = x[walking // len(self.roots), self.features[branches]]
            nodes[walking] = self.children[branches, self._holds(branches, values).astype(np.intp)]
            walking = walking[nodes[walking] >= 0]
        return ~nodes.reshape(len(x), -1)

    def _holds(self, branches: Array, values: Array) -> Array:
        modes, thresholds = self.modes[branches], self.thresholds[branches].astype(values.dtype)
        holds: Array = np.isnan(values) & self.missing_is_true[branches]
        for mode in np.flatnonzero(np.bincount(modes)):
            if mode == _MEMBER:
                holds |= (modes == mode) & np.isin(branches + 1j * values, self.members)
            else:
                holds |= (modes == mode) & _COMPARISONS[mode](values, thresholds)
        return holds


def tree_ensemble(attrs: Attributes) -> Kernel:
    aggregate = _AGGREGATES[choice(attrs, "aggregate_function", range(len(_AGGREGATES)))]
    transform = [*TRANSFORMS][choice(attrs, "post_transform", range(len(TRANSFORMS)))]

    def children(side: str) -> Array:
        nodes = vector(attrs, f"nodes_{side}nodeids", np.int64)
        return np.where(vector(attrs, f"nodes_{side}leafs", bool), ~nodes, nodes)

    modes, values = vector(attrs, "nodes_modes", np.int64), vector(attrs, "membership_values")
    ends = np.isnan(values)  # of each set
    owners = np.flatnonzero(modes == _MEMBER)[np.cumsum(ends)[~ends]]
    targets, weights = vector(attrs, "leaf_targetids", np.int64), vector(attrs, "leaf_weights")
    leaves = np.arange(len(weights))
    forest = _Forest(
        roots=vector(attrs, "tree_roots", np.int64),
        features=vector(attrs, "nodes_featureids", np.int64),
        modes=modes,
        thresholds=vector(attrs, "nodes_splits"),
        missing_is_true=_missing_is_true(attrs, len(modes)),
        children=np.stack([children("false"), children("true")], axis=1),
        members=owners + 1j * values[~ends],
        weights=_table((len(leaves), attrs.get("n_targets", 0)), leaves, targets, weights),
    )
    return lambda x: transformed(_or_zero(forest.scores(x, aggregate)), transform).astype(x.dtype)


def tree_ensemble_regressor(attrs: Attributes) -> Kernel:
    aggregate = choice(attrs, "aggregate_function", _AGGREGATES)
    transform, count = post_transform(attrs), attrs.get("n_targets", 0)
    forest = _forest_by_ids(attrs, "target", count)
    base = require_length("base_values", vector(attrs, "base_values"), count, 0)

    def kernel(x: Array) -> Array:
        scores = _or_zero(forest.scores(x, aggregate)) + (base if base.size else 0)
        return transformed(scores, transform).astype(np.float32)

    return kernel


def tree_ensemble_classifier(attrs: Attributes) -> Kernel:
    labels, base = class_labels(attrs, "classlabels_int64s"), vector(attrs, "base_values")
    forest = _forest_by_ids(attrs, "class", len(labels))
    if len(labels) == 2 and len(set(attrs["class_ids"])) == 1:
        return _binary_classifier(attrs, forest, labels, base)
    transform = post_transform(attrs)
    require_length("base_values", base, len(labels), 0)

    def kernel(x: Array) -> tuple[Array, Array]:
        scores = forest.scores(x, "SUM")
        scores = (_or_zero(scores) + base if base.size else scores).astype(np.float32)
        winners = np.where(np.isnan(scores), -np.inf, scores).argmax(1)
        return labels[winners], transformed(_or_zero(scores), transform)

    return kernel


def _binary_classifier(attrs: Attributes, forest: _Forest, labels: Array, base: Array) -> Kernel:
    """The leaves have one weight, which speaks for the second class. Exporters give it the id 0."""
    is_usual = attrs["class_ids"][0] == 0
    if len(base) > is_usual:
        raise NotImplementedError("base_values for a class that no leaf has a weight for")
    transform = post_transform(attrs, is_binary=is_usual)
    is_probability = bool(vector(attrs, "class_weights").min() >= 0)

    def kernel(x: Array) -> tuple[Array, Array]:
        columns = _or_zero(forest.scores(x, "SUM"))
        score = (columns.sum(1) + base.sum()).astype(np.float32)
        second = (score > (0.5 if is_probability else 0)).astype(np.intp)
        if is_usual:
            return labels[second], for_both_classes(score, transform, is_probability=is_probability)
        return labels[second], transformed(columns, transform).astype(np.float32)

    return kernel


def _forest_by_ids(attrs: Attributes, kind: str, targets: int) -> _Forest:
    """From the older encoding, in which a node is known by its tree's id and its own."""
    names, trees = attrs.get("nodes_modes", ()), attrs.get("nodes_treeids", ())
    is_branch = np.array([name != "LEAF" for name in names], bool)
    modes = {f"BRANCH_{name}": mode for mode, name in enumerate(_MODES[:_MEMBER])}
    if unknown := set(names) - {"LEAF", *modes}:
        raise ValueError(f"{min(unknown)!r} is no mode of a node")

    def of_branches(name: str, column: Array) -> Array:
        return require_length(name, column, len(names))[is_branch]

    numbers = np.where(is_branch, np.cumsum(is_branch) - 1, -np.cumsum(~is_branch))
    ids = zip(trees, attrs.get("nodes_nodeids", ()), strict=True)
    by_id = dict(zip(ids, numbers.tolist(), strict=True))

    def numbered(tree_ids: Array, node_ids: Array) -> Array:
        keys = zip(tree_ids.tolist(), node_ids.tolist(), strict=True)
        try:
            return np.array([by_id[key] for key in keys], np.int64)
        except KeyError as error:
            raise ValueError("tree {} has no node {}".format(*error.args[0])) from None

    def integers(name: str) -> Array:
        return vector(attrs, name, np.int64)

    owners = of_branches("nodes_treeids", integers("nodes_treeids"))
    sides = ("nodes_falsenodeids", "nodes_truenodeids")
    children = [numbered(owners, of_branches(side, integers(side))) for side in sides]
    weighted = numbered(integers(f"{kind}_treeids"), integers(f"{kind}_nodeids"))
    weights = require_length(f"{kind}_weights", vector(attrs, f"{kind}_weights"), len(weighted))
    columns = require_length(f"{kind}_ids", integers(f"{kind}_ids"), len(weighted))
    on_leaf = weighted < 0  # old exporters also put weights on branches, where they mean nothing
    shape = (len(names) - len(owners), targets)
    return _Forest(
        roots=numbers[np.unique(trees, return_index=True)[1]],
        features=of_branches("nodes_featureids", integers("nodes_featureids")),
        modes=np.array([modes[name] for name in names if name != "LEAF"], np.int64),
        thresholds=of_branches("nodes_values", vector(attrs, "nodes_values")),
        missing_is_true=_missing_is_true(attrs, len(names))[is_branch],
        children=np.stack(children, axis=1),
        members=np.empty(0),
        weights=_table(shape, ~weighted[on_leaf], columns[on_leaf], weights[on_leaf]),
    )


def _missing_is_true(attrs: Attributes, count: int) -> Array:
    name = "nodes_missing_value_tracks_true"
    flags = require_length(name, vector(attrs, name, bool), count, 0)
    return flags if flags.size else np.zeros(count, bool)


def _table(shape: tuple[int, int], leaves: Array, targets: Array, weights: Array) -> Array:
    if not targets.size or targets.min() < 0 or targets.max() >= shape[1]:
        raise ValueError(f"its leaves must have weights, for targets below {shape[1]}")
    table = np.full(shape, np.nan)
    table[leaves, targets] = 0
    np.add.at(table, (leaves, targets), weights)
    return table


def _or_zero(scores: Array) -> Array:
    return np.where(np.isnan(scores), 0, scores)
