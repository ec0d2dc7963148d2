"""Runs on a stream, and the tensors that they will fill."""

import functools
import math
import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Self

import numpy as np

from ge.allocator import Allocator, MemBlock
from ge.error import GeError
from ge.graph import Array, DType, Tensor, TensorType, dims
from ge.hooks import Model
from ge.runtime import _addresses
from ge.runtime._inputs import Signature
from ge.runtime._streams import Stream, wait_for

_Layout = tuple[DType, tuple[int, ...]]


class _Destination:
    """Where one output goes: a block of the allocator's, or else the result's own array."""

    def __init__(self, layout: _Layout, allocator: Allocator | None) -> None:
        self.dtype, self.shape = layout
        self._array: Array | None = None
        self._give_back: Callable[[], object] | None = None
        self._copy: Array | None = None
        self._lock = threading.Lock()
        size = math.prod(self.shape) * self.dtype.itemsize
        if allocator is not None and size and not self.dtype.hasobject:
            block = _malloc(allocator, size)
            self._give_back = give_back = weakref.finalize(self, allocator.free, block)
            give_back.atexit = False  # by then the allocator's own memory may be gone
            try:
                self._array = _view(block, size).view(self.dtype).reshape(self.shape)
            except _addresses.BadAddress as error:
                give_back()
                raise GeError(f"the allocator gave {block} for {size} bytes: {error}") from error

    def write(self, result: Array) -> None:
        if self._array is None:
            self._array = result
        else:
            self._array[...] = result

    def read(self) -> Array:
        """An array that stays valid when the block has gone back."""
        assert self._array is not None
        with self._lock:  # a later run may be reading while the caller moves it to the host
            if self._copy is None:
                self._copy = self._array if self._give_back is None else self._array.copy()
        return self._copy

    def release(self) -> None:
        if self._give_back is not None:
            self._give_back()


class _Result(Tensor):
    """An output on the device. Reading it waits for its run, and raises what that raised."""

    _destination: _Destination

    @classmethod
    def of(cls, destination: _Destination, run: Future[None] | None) -> Self:
        def read() -> Array:
            if run is not None:
                run.result()
            return destination.read()

        tensor = cls.deferred(read, destination.dtype, destination.shape).to_device()
        tensor._destination = destination
        return tensor

    def to_host(self) -> Self:
        self.numpy()
        self._destination.release()
        return super().to_host()


def stand_in(tensor: Tensor) -> Array:
    """An array with the type and shape of `tensor`, without waiting for a run that fills it."""
    if isinstance(tensor, _Result):
        return np.broadcast_to(np.zeros((), tensor.dtype), tensor.shape)
    return tensor.numpy()


def run_on_stream(
    model: Model,
    inputs: Sequence[Tensor],
    stand_ins: Sequence[Array],
    stream: Stream | None,
    allocator: Allocator | None,
) -> list[Tensor]:
    """A tensor has its shape from the start, so a run whose data decides one finishes first."""
    layouts = _foreseen_layouts(model, stand_ins)
    if stream is not None and layouts is not None:
        destinations = _destinations(layouts, allocator)
        run = stream.submit(functools.partial(_run_into, model, list(inputs), destinations))
        return [_Result.of(destination, run) for destination in destinations]
    if stream is not None:
        wait_for(stream.submit(lambda: None))
    results = [*map(np.asarray, model.run([tensor.numpy() for tensor in inputs]))]
    destinations = _destinations([(result.dtype, result.shape) for result in results], allocator)
    for destination, result in zip(destinations, results, strict=True):
        destination.write(result)
    return [_Result.of(destination, None) for destination in destinations]


def _run_into(model: Model, inputs: list[Tensor], destinations: list[_Destination]) -> None:
    results = model.run([tensor.numpy() for tensor in inputs])
    for destination, result in zip(destinations, results, strict=True):
        destination.write(result)


def _foreseen_layouts(model: Model, arrays: Sequence[Array]) -> list[_Layout] | None:
    if any(array.dtype != entry.dtype for array, entry in zip(arrays, model.inputs, strict=True)):
        return None  # the run itself says what is wrong, and should do so at once
    sizes, layouts = Signature(model.graph).sizes(arrays), []
    for wanted in (entry.type for entry in model.outputs):
        if not isinstance(wanted, TensorType) or wanted.shape is None:
            return None
        try:
            shape = tuple(dims.evaluate(dim, sizes) for dim in wanted.shape)
        except (KeyError, ZeroDivisionError):
            return None
        if any(size < 0 for size in shape):
            return None
        layouts.append((wanted.dtype, shape))
    return layouts


def _destinations(layouts: Sequence[_Layout], allocator: Allocator | None) -> list[_Destination]:
    made: list[_Destination] = []
    try:
        for layout in layouts:
            made.append(_Destination(layout, allocator))
    except BaseException:
        for destination in made:
            destination.release()
        raise
    return made


def _malloc(allocator: Allocator, size: int) -> MemBlock:
    try:
        block = allocator.malloc(size)
    except MemoryError as error:
        raise GeError(f"the allocator has no {size} bytes for an output: {error}") from error
    if not isinstance(block, MemBlock):
        raise GeError(f"the allocator's malloc must return a MemBlock, not {block!r}")
    return block


def _view(block: MemBlock, size: int) -> Array:
    if block.size < size:
        raise _addresses.BadAddress("it is too small")
    return _addresses.view(block.addr, size)
