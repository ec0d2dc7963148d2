"""Linear models and support vector machines."""

import itertools
from collections.abc import Callable

import numpy as np

from ge.graph import Array
from ge.onnx_plugin._kernels.common import (
    Attributes,
    Kernel,
    as_rows,
    choice,
    class_labels,
    for_both_classes,
    logistic,
    post_transform,
    require_length,
    transformed,
    vector,
)


def linear_regressor(attrs: Attributes) -> Kernel:
    transform = post_transform(attrs)
    weights = _matrix(attrs, "coefficients", attrs["targets"])
    bias = require_length("intercepts", vector(attrs, "intercepts"), len(weights), 0)
    bias = bias if bias.size else np.zeros(1)
    return lambda x: transformed(_dot(x, weights) + bias, transform).astype(np.float32)


def linear_classifier(attrs: Attributes) -> Kernel:
    labels, bias = class_labels(attrs, "classlabels_ints"), vector(attrs, "intercepts")
    bias = bias if bias.size else np.zeros(len(labels))
    require_length("the list of labels", labels, max(len(bias), 2))
    transform = post_transform(attrs, is_binary=len(bias) == 1)
    weights = _matrix(attrs, "coefficients", len(bias))

    def kernel(x: Array) -> tuple[Array, Array]:
        scores = (_dot(x, weights) + bias).astype(np.float32)
        if len(weights) > 1:
            return labels[scores.argmax(1)], transformed(scores, transform)
        second = (scores[:, 0] > 0).astype(np.intp)
        return labels[second], for_both_classes(scores[:, 0], transform, is_probability=True)

    return kernel


def svm_regressor(attrs: Attributes) -> Kernel:
    coefficients, rho = (
        vector(attrs, "coefficients"),
        require_length("rho", vector(attrs, "rho"), 1),
    )
    if count := attrs["n_supports"]:
        require_length("coefficients", coefficients, count)
    features = _similarities(attrs, count) if count else as_rows

    def kernel(x: Array) -> Array:
        y = _dot(features(x), coefficients[None]) + rho
        return np.asarray(np.where(y > 0, 1, -1) if attrs["one_class"] else y, np.float32)

    return kernel


def svm_classifier(attrs: Attributes) -> Kernel:
    """With support vectors, each pair of classes has a decision value, which casts one vote."""
    counts = vector(attrs, "vectors_per_class", np.int64)
    if not counts.sum():
        return _linear_svm_classifier(attrs)
    labels = class_labels(attrs, "classlabels_ints")
    require_length("vectors_per_class", counts, max(len(labels), 2))
    pairs = np.array([*itertools.combinations(range(len(labels)), 2)])
    rho = require_length("rho", vector(attrs, "rho"), len(pairs))
    slope = require_length("prob_a", vector(attrs, "prob_a"), len(pairs), 0)
    shift = require_length("prob_b", vector(attrs, "prob_b"), len(slope))
    transform = post_transform(attrs, is_binary=len(labels) == 2 and not slope.size)
    similarities = _similarities(attrs, counts.sum())
    coefficients = _matrix(attrs, "coefficients", len(labels) - 1)
    require_length("a row of coefficients", coefficients[0], counts.sum())
    spans = [slice(end - count, end) for count, end in zip(counts, counts.cumsum(), strict=True)]

    def kernel(x: Array) -> tuple[Array, Array]:
        k = similarities(x)
        decisions = np.tile(rho, (len(k), 1))
        votes = np.zeros((len(k), len(labels)), np.int64)
        for decision, (i, j) in zip(decisions.T, pairs, strict=True):
            decision += k[:, spans[i]] @ coefficients[j - 1, spans[i]]
            decision += k[:, spans[j]] @ coefficients[i, spans[j]]
            votes[np.arange(len(k)), np.where(decision > 0, i, j)] += 1
        if slope.size:
            shares = np.clip(logistic(-(decisions * slope + shift)), 1e-7, 1 - 1e-7)
            scores = transformed(_coupled(shares, pairs, len(labels)), transform)
        elif len(labels) == 2:
            scores = for_both_classes(
                decisions[:, 0], transform, is_probability=transform != "NONE"
            )
        else:
            scores = transformed(decisions, transform)
        return labels[votes.argmax(1)], scores.astype(np.float32)

    return kernel


def _linear_svm_classifier(attrs: Attributes) -> Kernel:
    transform = post_transform(attrs)
    labels, rho = class_labels(attrs, "classlabels_ints"), vector(attrs, "rho")
    weights = _matrix(attrs, "coefficients", len(labels))
    if not rho.size:
        raise ValueError("it has no rho")

    def kernel(x: Array) -> tuple[Array, Array]:
        scores = (_dot(x, weights) + rho[0]).astype(np.float32)
        winners, best = scores.argmax(1), scores.max(1)
        if len(labels) == 2:  # ONNX Runtime's rule, in which any high score means the second class
            winners = np.where(best >= 0.5 if weights.min() >= 0 else best > 0, 1, winners)
        return labels[winners], transformed(scores, transform)

    return kernel


def _coupled(shares: Array, pairs: Array, classes: int) -> Array:
    """Class probabilities from pairwise ones: the second method of Wu, Lin and Weng (2004).

    It stops when libsvm does, which is early enough to show in the third digit.
    """
    r = np.zeros((len(shares), classes, classes))
    r[:, pairs[:, 0], pairs[:, 1]], r[:, pairs[:, 1], pairs[:, 0]] = shares, 1 - shares
    q = np.eye(classes) * (r * r).sum(1)[:, None] - r * r.transpose(0, 2, 1)
    p = np.full((len(shares), classes), 1 / classes)
    for _ in range(100):
        gradient = np.einsum("nij,nj->ni", q, p)
        error = np.abs(gradient - (p * gradient).sum(1, keepdims=True)).max(1)
        if not (active := error >= 0.005 / classes).any():
            break
        for i in range(classes):
            gradient = np.einsum("nij,nj->ni", q, p)
            p[:, i] += active * ((p * gradient).sum(1) - gradient[:, i]) / q[:, i, i]
            p /= p.sum(1, keepdims=True)
    return p


def _similarities(attrs: Attributes, count: int) -> Callable[[Array], Array]:
    """The SVM's kernel function, between each sample and each support vector."""
    kind = choice(attrs, "kernel_type", ("LINEAR", "POLY", "RBF", "SIGMOID"))
    vectors = _matrix(attrs, "support_vectors", count)
    parameters = require_length("kernel_params", vector(attrs, "kernel_params"), 3, 0)
    gamma, offset, degree = parameters if parameters.size else np.zeros(3)

    def similarities(x: Array) -> Array:
        dot = _dot(x, vectors)
        if kind == "RBF":
            own = np.square(as_rows(x), dtype=np.float64).sum(1, keepdims=True)
            return np.asarray(np.exp(-gamma * (own - 2 * dot + np.square(vectors).sum(1))))
        if kind == "POLY":
            return np.asarray((gamma * dot + offset) ** degree)
        return np.tanh(gamma * dot + offset) if kind == "SIGMOID" else dot

    return similarities


def _matrix(attrs: Attributes, name: str, rows: int) -> Array:
    elements = vector(attrs, name)
    if rows < 1 or not elements.size or elements.size % rows:
        raise ValueError(f"the {elements.size} entries of {name} do not make {rows} rows")
    return elements.reshape(rows, -1)


def _dot(x: Array, weights: Array) -> Array:
    rows = as_rows(x)
    if rows.shape[1] != weights.shape[1]:
        raise ValueError(f"it takes {weights.shape[1]} features, not {rows.shape[1]}")
    return np.asarray(rows @ weights.T)
