"""`IOBinding`: inputs and outputs that are named once, for many runs."""

import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ge.graph import Array
from ge_ort._options import RunOptions
from ge_ort._values import OrtValue, as_dtype, unwrapped, warn_of_device
from ge_ort.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

if TYPE_CHECKING:
    from ge_ort._session import InferenceSession


class IOBinding:
    """Bound memory is read, or written, at each `InferenceSession.run_with_iobinding`."""

    def __init__(self, session: "InferenceSession") -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._destinations: dict[str, OrtValue | None] = {}
        self._results: list[OrtValue] | None = None

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        """Feed an array."""
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        """Feed a value."""
        self._inputs[name] = ortvalue

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """Feed the memory at an address, which the caller must keep alive."""
        self._inputs[name] = _array_at(name, device_type, element_type, shape, buffer_ptr)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Ask for an output: in new memory, or at `buffer_ptr`, which needs a type and a shape."""
        if buffer_ptr is None:
            warn_of_device(device_type)
            self._destinations[name] = None
        elif element_type is None or shape is None:
            raise ValueError(f"output {name!r}: buffer_ptr needs element_type and shape")
        else:
            array = _array_at(name, device_type, element_type, shape, buffer_ptr)
            self._destinations[name] = OrtValue(array)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """Ask for an output in the memory of `ortvalue`."""
        self._destinations[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        """The last run's outputs, in the order of binding. Raises `Fail` before the first run."""
        if self._results is None:
            raise Fail("there are no outputs before run_with_iobinding")
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[Any]:
        """As `get_outputs`, as new arrays."""
        return [v.numpy().copy() if v.is_tensor() else unwrapped(v) for v in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        """Forget every input."""
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        """Forget every output."""
        self._destinations.clear()
        self._results = None

    def synchronize_inputs(self) -> None:
        """No effect on a CPU."""

    def synchronize_outputs(self) -> None:
        """No effect on a CPU."""

    def _run(self, run_options: RunOptions | None) -> None:
        if not self._destinations:
            raise InvalidArgument("no output is bound; call bind_output first")
        results = self._session._run([*self._destinations], self._inputs, run_options)
        pairs = list(zip(self._destinations.items(), results, strict=True))
        for (name, bound), result in pairs:
            if bound and (bound.numpy().dtype, bound.numpy().shape) != (result.dtype, result.shape):
                raise InvalidArgument(
                    f"output {name!r} is {result.dtype}{list(result.shape)}, but is bound to "
                    f"{bound.numpy().dtype}{bound.shape()}"
                )
        for (_, bound), result in pairs:
            if bound:
                bound.update_inplace(result)
        self._results = [bound or OrtValue(result) for (_, bound), result in pairs]


def _array_at(
    name: str, device_type: str, element_type: Any, shape: Sequence[int], address: int
) -> Array:
    dtype, count = as_dtype(element_type), math.prod(shape)
    if device_type.lower() != "cpu":
        raise InvalidArgument(f"{name!r} is in {device_type} memory, and ge_ort has only the CPU's")
    if dtype.hasobject or min(shape, default=0) < 0 or (count and not address):
        raise InvalidArgument(f"{name!r}: cannot bind {dtype}{list(shape)} at {address:#x}")
    if not count:
        return np.empty(shape, dtype)
    memory = (ctypes.c_char * (count * dtype.itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype).reshape(shape)
