"""The compiled model of a session, which is compiled again when a run needs more freedom.

ONNX Runtime lets a run feed an input that has a default, feed a scalar input with any rank, and
give axes of one name different sizes. Few runs do, and assuming that none does gives better code.
"""

import contextlib
import functools
import threading
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ge.compiler import compile
from ge.error import GeError, InputError
from ge.hooks import Model
from ge.options import standard
from ge_ort._declarations import Declarations, NodeArg
from ge_ort._options import GraphOptimizationLevel, SessionOptions
from ge_ort._source_edits import ZipMap, with_any_rank, without_zip_maps
from ge_ort.capi import onnxruntime_pybind11_state as errors

Shapes = Mapping[str, Sequence[int]]

_KEPT_EXACT_MODELS = 8
_ERRORS_BY_CODE: dict[str | None, type[GeError]] = {
    "E10410": errors.NoSuchFile,
    "E10041": errors.InvalidProtobuf,
    "E16004": errors.InvalidProtobuf,
    "E16001": errors.InvalidGraph,
    "E16002": errors.InvalidGraph,
    "E10055": errors.NotImplemented,
}


class Program:
    def __init__(self, source: Path | bytes, options: SessionOptions) -> None:
        self._source, self._version = source, _version_of(source)
        self._threads = int(options.intra_op_num_threads)
        self._options = {standard.FRAMEWORK.key: "ONNX"}
        if options.graph_optimization_level == GraphOptimizationLevel.ORT_DISABLE_ALL:
            self._options[standard.OO_LEVEL.key] = "O1"
        self._options |= {k: v for k, v in options._entries.items() if k.startswith("ge.")}
        self.maps: dict[str, ZipMap] = {}
        try:
            self.model = self._compile(())
        except errors.InvalidGraph as error:
            if "::ZipMap" not in str(error):  # looking first would import onnx for every model
                raise
            (self._source, self.maps), self._version = without_zip_maps(source), None
            self.model = self._compile(())
        self.declared = Declarations(self.model, options, self.maps)
        self.feedable = {e.name: e for e in self.declared.inputs + self.declared.defaults}
        self._freed: Shapes = {}
        self._exact = functools.lru_cache(_KEPT_EXACT_MODELS)(self._compile)
        self._lock = threading.Lock()

    def run(self, feeds: Mapping[str, Any]) -> list[Any]:
        """Raises `InputError` or another `GeError`."""
        if self.declared.has_overrides:
            self._check_fixed_sizes(self._shapes(feeds))
        try:
            return self.model.run(feeds)
        except InputError:
            shapes = self._shapes(feeds)
            defaults = {entry.name for entry in self.declared.defaults} & shapes.keys()
            clashing = self._with_clashing_sizes(shapes)
            scalars = self._scalars_with_axes(shapes)
            if not (defaults or clashing or scalars) or feeds.keys() - self.feedable.keys():
                raise
        self._check_fixed_sizes(shapes)
        self._free(defaults | clashing, shapes)
        try:
            return self.model.run(feeds)
        except InputError:
            if not (clashing or scalars):
                raise
        # The compiler keeps sizes equal where it must, to fuse; yet one of them may broadcast.
        # And a scalar that is fed with axes gives them to what is computed from it.
        exact = {n: [size or -1 for size in shape] for n, shape in shapes.items() if shape}
        return self._exact(_frozen({**self._freed, **exact})).run(feeds)

    def _free(self, names: Collection[str], shapes: Shapes) -> None:
        with self._lock:
            if new := [name for name in names if name not in self._freed]:
                freed = {**self._freed, **{n: self._free_shape(n, shapes[n]) for n in new}}
                self.model, self._freed = self._compile(_frozen(freed)), freed

    def _free_shape(self, name: str, fed: Sequence[int]) -> list[int]:
        declared = (
            [None] * len(fed) if name in self.declared.unranked else self.feedable[name].shape
        )
        return [size if isinstance(size, int) and size else -1 for size in declared]

    def _shapes(self, feeds: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
        """Of the feeds that are for tensors."""
        shapes = {}
        for name, entry in self.feedable.items():
            if name in feeds and entry.type.startswith("tensor"):
                with contextlib.suppress(ValueError):  # a ragged list, which the run reports
                    shapes[name] = np.shape(feeds[name])
        return shapes

    def _with_clashing_sizes(self, shapes: Shapes) -> set[str]:
        """The inputs that have an axis whose name stands for several sizes in this run."""
        sizes: dict[str, set[int]] = {}
        for name, shape in shapes.items():
            for axis, size in zip(self.feedable[name].shape, shape, strict=False):
                if isinstance(axis, str):
                    sizes.setdefault(axis, set()).add(size)
        clashing = {axis for axis, found in sizes.items() if len(found) > 1}
        return {name for name in shapes if clashing.intersection(self.feedable[name].shape)}

    def _scalars_with_axes(self, shapes: Shapes) -> set[str]:
        scalars = {n for n, shape in shapes.items() if shape and not self.feedable[n].shape}
        return scalars - self.declared.unranked

    def _check_fixed_sizes(self, shapes: Shapes) -> None:
        for name, shape in shapes.items():
            entry = self.feedable[name]
            if entry.shape and not _fits(entry, shape):
                raise InputError(
                    f"input {name!r} has shape {list(shape)}, but the model takes {entry.shape}"
                )

    def _compile(self, shapes: Sequence[tuple[str, Sequence[int]]]) -> Model:
        source, options = self._source, dict(self._options)
        if shapes:
            if _version_of(self._source) != self._version:
                raise errors.Fail(
                    "these inputs need the model to be compiled again, but its file has changed "
                    "or gone. Keep the file, or give the session its bytes"
                )
            if scalars := self._scalars_with_axes(dict(shapes)):
                source = with_any_rank(source, scalars)
            listed = (f"{name}:{','.join(map(str, shape))}" for name, shape in shapes)
            options[standard.INPUT_SHAPE.key] = ";".join(listed)
        try:
            model = compile(source, options, cache=True)
        except GeError as error:
            raise _ERRORS_BY_CODE.get(error.code, errors.Fail)(str(error)) from error
        if self._threads > 0 and self._threads != model.threads:
            model.threads = self._threads
        return model


def _frozen(shapes: Shapes) -> tuple[tuple[str, tuple[int, ...]], ...]:
    return tuple((name, tuple(shapes[name])) for name in sorted(shapes))


def _fits(entry: NodeArg, shape: Sequence[int]) -> bool:
    pairs = zip(entry.shape, shape, strict=False)
    return len(entry.shape) == len(shape) and all(a == b for a, b in pairs if isinstance(a, int))


def _version_of(source: Path | bytes) -> tuple[int, int] | None:
    with contextlib.suppress(OSError, ValueError):
        if isinstance(source, Path):
            return (status := source.stat()).st_size, status.st_mtime_ns
    return None
