"""The operators of `ai.onnx.ml` that prepare features."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ge.graph import Array
from ge.onnx_plugin._kernels.common import (
    Attributes,
    Kernel,
    as_rows,
    choice,
    require_length,
    vector,
)

_LABEL_TYPES = {"string": object, "int64": np.int64, "float": np.float32}


def scaler(attrs: Attributes) -> Kernel:
    offset, scale = vector(attrs, "offset", np.float32), vector(attrs, "scale", np.float32)

    def kernel(x: Array) -> Array:
        y = x if x.dtype == np.float64 else x.astype(np.float32)
        y = y - _per_feature("offset", offset, x) if offset.size else y
        y = y * _per_feature("scale", scale, x) if scale.size else y
        return y.astype(np.float32)

    return kernel


def imputer(attrs: Attributes) -> Kernel:
    def kernel(x: Array) -> Array:
        kind = "float" if x.dtype.kind == "f" else "int64"
        name, replaced = f"imputed_value_{kind}s", attrs[f"replaced_value_{kind}"]
        missing = np.isnan(x) if math.isnan(replaced) else x == replaced
        return np.where(missing, _per_feature(name, vector(attrs, name, x.dtype), x), x)

    return kernel


def _per_feature(name: str, values: Array, x: Array) -> Array:
    """One value for all features, or one for each, shaped to broadcast with `x`."""
    if len(values) == 1:
        return values.reshape(())
    require_length(name, values, 1, x.shape[1] if x.ndim > 1 else x.size)
    return np.resize(values, x.shape[1:]) if x.ndim > 2 else values


def normalizer(attrs: Attributes) -> Kernel:
    norm = choice(attrs, "norm", ("MAX", "L1", "L2"))

    def kernel(x: Array) -> Array:
        rows = as_rows(x).astype(np.float64)
        if norm == "MAX":
            size = np.fmax.reduce(rows, axis=1, keepdims=True, initial=-np.inf)
        else:
            size = np.linalg.norm(rows, int(norm[1]), axis=1, keepdims=True)
        return np.asarray(rows / np.where(size == 0, 1, size), np.float32).reshape(x.shape)

    return kernel


def binarizer(attrs: Attributes) -> Kernel:
    return lambda x: (x > attrs["threshold"]).astype(x.dtype)


def array_feature_extractor(attrs: Attributes) -> Kernel:
    def kernel(x: Array, indices: Array) -> Array:
        rows = np.atleast_2d(x)
        if ((indices < 0) | (indices >= rows.shape[-1])).any():
            raise ValueError(f"an index is outside the {rows.shape[-1]} features")
        return rows[..., indices.ravel()]

    return kernel


def feature_vectorizer(attrs: Attributes) -> Kernel:
    widths = vector(attrs, "inputdimensions", np.int64)

    def fitted(x: Array, width: int) -> Array:
        rows = np.atleast_2d(x)
        rows = rows.reshape(len(rows), math.prod(rows.shape[1:]))[:, :width]
        return np.pad(rows.astype(np.float32), [(0, 0), (0, width - rows.shape[1])])

    def kernel(*inputs: Array) -> Array:
        require_length("inputdimensions", widths, len(inputs))
        return np.concatenate([*map(fitted, inputs, widths)], axis=1)

    return kernel


def one_hot_encoder(attrs: Attributes) -> Kernel:
    categories = attrs.get("cats_strings") or attrs.get("cats_int64s")
    if not categories:
        raise ValueError("it has no categories")
    encode = _lookup(categories, np.arange(len(categories)), -1)

    def kernel(x: Array) -> Array:
        if (x.dtype == object) != isinstance(categories[0], str):
            raise ValueError("its input and its categories must both be text, or both numbers")
        columns = np.asarray(encode(x if x.dtype == object else x.astype(np.int64)))
        if not attrs["zeros"] and (columns < 0).any():
            raise ValueError(f"{x[columns < 0].tolist()[0]!r} is not one of its categories")
        return np.asarray(columns[..., None] == np.arange(len(categories)), np.float32)

    return kernel


def category_mapper(attrs: Attributes) -> Kernel:
    names, numbers = vector(attrs, "cats_strings", object), vector(attrs, "cats_int64s", np.int64)
    return _two_way_lookup(attrs, names, require_length("cats_int64s", numbers, len(names)))


def label_encoder(attrs: Attributes) -> Kernel:
    if "classes_strings" in attrs:  # version 1
        names = vector(attrs, "classes_strings", object)
        return _two_way_lookup(attrs, names, np.arange(len(names), dtype=np.int64))
    keys, values = _labels(attrs, "keys"), _labels(attrs, "values")
    require_length("the list of values", values, len(keys))
    kind = {"O": "string", "f": "float"}.get(values.dtype.kind, "int64")
    default = np.ravel(attrs.get("default_tensor", attrs[f"default_{kind}"]))[0]
    # Of equal keys, the first counts.
    return _lookup(keys[::-1].tolist(), values[::-1], default)


def _labels(attrs: Attributes, role: str) -> Array:
    if f"{role}_tensor" in attrs:
        return np.ravel(attrs[f"{role}_tensor"])
    for kind, dtype in _LABEL_TYPES.items():
        if f"{role}_{kind}s" in attrs:
            return vector(attrs, f"{role}_{kind}s", dtype)
    raise ValueError(f"it has no {role}")


def _two_way_lookup(attrs: Attributes, names: Array, numbers: Array) -> Kernel:
    encode = _lookup(names.tolist(), numbers, attrs["default_int64"])
    decode = _lookup(numbers.tolist(), names, attrs["default_string"])
    return lambda x: encode(x) if x.dtype == object else decode(x)


def _lookup(keys: Iterable[Any], values: Array, default: Any) -> Kernel:
    """Map each element to its value. NaN is a key like any other."""
    positions = {key if key == key else None: position for position, key in enumerate(keys)}
    table = np.append(values, np.array([default], values.dtype))

    def kernel(x: Array) -> Array:
        found = [positions.get(key if key == key else None, -1) for key in x.ravel().tolist()]
        return table[found].reshape(x.shape)

    return kernel
