"""What the kernels share: reading attributes, and the transforms of a model's scores."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from ge.graph import Array

Attributes: TypeAlias = Mapping[str, Any]
Kernel: TypeAlias = Callable[..., Array | tuple[Array, ...]]


def vector(attrs: Attributes, name: str, dtype: npt.DTypeLike = np.float64) -> Array:
    """A list attribute, or its twin `<name>_as_tensor`. Empty if the node has neither."""
    return np.asarray(attrs.get(f"{name}_as_tensor", attrs.get(name, ())), dtype).ravel()


def choice(attrs: Attributes, name: str, choices: Collection[Any]) -> Any:
    if attrs.get(name) not in choices:
        raise ValueError(f"{name} is {attrs.get(name)!r}, not one of {list(choices)}")
    return attrs[name]


def require_length(name: str, array: Array, *lengths: int) -> Array:
    if len(array) not in lengths:
        wanted = " or ".join(map(str, dict.fromkeys(lengths)))
        raise ValueError(f"{name} has {len(array)} entries, not {wanted}")
    return array


def class_labels(attrs: Attributes, integers: str) -> Array:
    """A classifier's labels: text, or else the attribute that `integers` names."""
    if attrs.get("classlabels_strings"):
        return vector(attrs, "classlabels_strings", object)
    if not attrs.get(integers):
        raise ValueError("it has no class labels")
    return vector(attrs, integers, np.int64)


def as_rows(x: Array) -> Array:
    """One row of features for each sample. A vector is one sample."""
    if x.ndim not in (1, 2):
        raise ValueError(f"its input must have rank 1 or 2, not {x.ndim}")
    return np.atleast_2d(x)


def logistic(x: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -x)))


def _softmax(x: Array) -> Array:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True))


def _softmax_of_nonzero(x: Array) -> Array:
    powers = np.exp(x - x.max(-1, keepdims=True)) * (np.abs(x) > 1e-7)
    return np.asarray(powers / powers.sum(-1, keepdims=True))


def _probit(x: Array) -> Array:
    """By Winitzki's approximation of the inverse error function, as in ONNX Runtime."""
    a, centred = 0.147, 2 * x - 1
    logarithm = np.log(1 - centred * centred)
    shift = 2 / (np.pi * a) + logarithm / 2
    return np.asarray(np.sign(centred) * np.sqrt(2 * (np.sqrt(shift**2 - logarithm / a) - shift)))


TRANSFORMS: Mapping[str, Callable[[Array], Array]] = {  # in the order of TreeEnsemble's numbers
    "NONE": lambda x: x,
    "SOFTMAX": _softmax,
    "LOGISTIC": logistic,
    "SOFTMAX_ZERO": _softmax_of_nonzero,
    "PROBIT": _probit,
}


def transformed(scores: Array, transform: str) -> Array:
    """Apply `post_transform` to each row. A single score gets only PROBIT."""
    return TRANSFORMS[transform](scores) if scores.shape[1] > 1 or transform == "PROBIT" else scores


def for_both_classes(score: Array, transform: str, *, is_probability: bool) -> Array:
    """Two columns from the one score of a binary classifier, which is the second class's."""
    if is_probability and transform != "LOGISTIC":
        return np.stack([1 - score, score], axis=1)
    both = np.stack([-score, score], axis=1)
    return logistic(both) if transform == "LOGISTIC" else both


def post_transform(attrs: Attributes, *, is_binary: bool = False) -> str:
    """`is_binary` says that the node is a classifier with one score for two classes."""
    transform: str = choice(attrs, "post_transform", TRANSFORMS)
    if is_binary and transform == "PROBIT":
        raise NotImplementedError("PROBIT on the single score of a binary classifier")
    return transform
