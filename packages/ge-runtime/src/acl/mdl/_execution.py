"""Running a model on the memory that datasets point at."""

import math
from collections.abc import Mapping, Sequence

from acl._status import AclError, Code, gives_code
from acl._tensor_descs import TensorDesc, type_code
from acl.mdl._datasets import Dataset, Slot, datasets
from acl.mdl._gears import gear_to_run
from acl.mdl._loading import models
from acl.rt._streams import stream_of
from ge.graph import Array
from ge.runtime import _addresses
from ge.runtime._memory import bytes_of
from ge.runtime.interface import Port, Shape, is_known


@gives_code
def execute(model_id: int, inputs: int, outputs: int) -> None:
    """An output whose buffer is `(0, 0)` gets memory, which the caller frees with `rt.free`.

    Returns `ret`.
    """
    _Run(model_id, inputs, outputs, may_allocate=True)()


@gives_code
def execute_async(model_id: int, inputs: int, outputs: int, stream: int) -> None:
    """Addresses, shapes and the gear are taken now; the data is read when its turn comes.

    Returns `ret`.
    """
    stream_of(stream).submit(_Run(model_id, inputs, outputs, may_allocate=False))


class _Run:
    """Checked as far as it can be, and holding all that it needs, whatever is released since."""

    def __init__(self, model_id: int, inputs: int, outputs: int, may_allocate: bool) -> None:
        self._model, self._interface = _, interface = models[model_id]
        if (port := interface.unaddressable) is not None:
            problem = f"{port.name!r} is {port.type}, which no buffer can hold; use ge.runtime.load"
            raise AclError(Code.UNSUPPORTED_TYPE, problem)
        fed = datasets[inputs] if inputs or interface.inputs else Dataset()
        filled = datasets[outputs] if outputs or interface.outputs else Dataset()
        _check_count(fed, interface.inputs, "inputs", Code.INPUTS_MISMATCH)
        _check_count(filled, interface.outputs, "outputs", Code.OUTPUTS_MISMATCH)
        sizes = interface.gears.get(gear_to_run(interface, fed))
        self._inputs = [
            _input(port, slot, sizes)
            for port, slot in zip(interface.model_inputs, fed.slots, strict=False)
        ]
        self._outputs = [
            _Output(port, slot, may_allocate)
            for port, slot in zip(interface.outputs, filled.slots, strict=True)
        ]

    def __call__(self) -> None:
        results = self._model.run(self._inputs)
        for output, result in zip(self._outputs, results, strict=True):
            output.check_room(result.shape)  # of every one, before any is written
        for output, result in zip(self._outputs, results, strict=True):
            output.write(result)
        self._interface.current_shapes = [result.shape for result in results]


class _Output:
    def __init__(self, port: Port, slot: Slot, may_allocate: bool) -> None:
        self._port, self._slot, self._buffer = port, slot, slot.buffer
        self._memory: Array | None = None
        if self._buffer.address or not may_allocate:
            self._memory = self._buffer.view_up_to(self._buffer.size)
        self.check_room(port.shape())

    def check_room(self, shape: Shape) -> None:
        if self._memory is not None and self._memory.size < self._port.bytes_of(shape):
            problem = _too_small("output", self._port, shape, self._memory.size)
            raise AclError(Code.OUTPUTS_MISMATCH, problem)

    def write(self, result: Array) -> None:
        if self._memory is None:
            self._buffer.point_at(_addresses.allocate(result.nbytes), result.nbytes)
            self._memory = _addresses.view(self._buffer.address, result.nbytes)
        self._memory[: result.nbytes] = bytes_of(result)
        self._slot.describe(
            TensorDesc(type_code(result.dtype), result.shape, self._port.format.value)
        )


def _input(port: Port, slot: Slot, sizes: Mapping[str, int] | None) -> Array:
    shape = _shape_fed(port, slot.desc, sizes)
    needed = port.bytes_of(shape)
    memory = slot.buffer.view_up_to(needed)
    if memory.size < needed:
        raise AclError(Code.INPUTS_MISMATCH, _too_small("input", port, shape, memory.size))
    return memory.view(port.dtype).reshape(shape)


def _shape_fed(port: Port, desc: TensorDesc | None, sizes: Mapping[str, int] | None) -> Shape:
    own = port.shape()
    if desc is None or (is_known(own) and desc.element_count == math.prod(own)):
        shape = port.shape(sizes)
    else:
        shape = desc.dims
    if not is_known(shape):
        raise AclError(
            Code.BAD_SHAPE,
            f"input {port.name!r} is {port.type}; give its real shape with set_dataset_tensor_desc",
        )
    return shape


def _too_small(side: str, port: Port, shape: Shape, room: int) -> str:
    needs = f"of shape {list(shape)} needs {port.bytes_of(shape)} bytes"
    return f"{side} {port.name!r} {needs}, but its buffer has {room}"


def _check_count(dataset: Dataset, ports: Sequence[Port], what: str, code: Code) -> None:
    if len(dataset.slots) != len(ports):
        names = [port.name for port in ports]
        problem = f"the model has the {what} {names}, but the dataset {len(dataset.slots)} buffers"
        raise AclError(code, problem)
