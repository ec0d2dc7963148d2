"""A loaded model that runs on buffers of bytes, and times its runs."""

import os
import time
import warnings
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import ge.runtime
from aclruntime._shapes import ChosenShapes, Shape, is_known, parse_shapes
from aclruntime._tensor import Tensor, adopt, as_array, dtype, dtype_of
from ge.error import GeError, GeWarning, printable
from ge.graph import Array
from ge.hooks import KernelTiming
from ge.runtime.interface import Interface, Port

DEBUG, INFO = 1, 2


@dataclass
class session_options:
    """`loop` is the runs of each call. With a `log_level` of 1, loading prints the tensors."""

    log_level: int = INFO
    loop: int = 1
    acl_json_path: str = ""


@dataclass(frozen=True)
class tensor_desc:
    """An input or output, under `acl`'s name. A size that is not known is 0."""

    name: str
    shape: list[int]
    """With -1 where it varies."""
    datatype: dtype
    format: int
    """`acl`'s number: 0 is NCHW, 1 NHWC and 2 ND."""
    size: int
    """Bytes in the largest gear."""
    realsize: int
    """Bytes in the shape that is chosen."""


@dataclass
class RunTimes:
    """`exec_time_list` has the milliseconds of each run."""

    exec_time_list: list[float] = field(default_factory=list)


class InferenceSession:
    """The `.om` file at `path`. Every `device_id` is this CPU.

    Raises `RuntimeError` if the file does not load, or has a type that no `Tensor` holds.
    """

    def __init__(
        self, path: str | os.PathLike[str], device_id: int, options: session_options | None = None
    ) -> None:
        self._options = replace(options or session_options())
        self._device_id, self._times = device_id, RunTimes()
        self._loaded: ge.runtime.Model | None = ge.runtime.load(path)
        self._interface = Interface(self._loaded)
        if port := self._interface.unaddressable:
            raise GeError(f"{port.name!r} is {port.type}, which no buffer holds; use ge.runtime")
        self._shapes = ChosenShapes(self._interface)
        tensors = {"input": self.get_inputs(), "output": self.get_outputs()}
        if self._options.acl_json_path:
            message = f"the settings in {self._options.acl_json_path} have no effect on a CPU"
            warnings.warn(message, GeWarning, stacklevel=2)
        if self._options.log_level <= DEBUG:
            for side, descs in tensors.items():
                for index, desc in enumerate(descs):
                    text = f"{desc.name}, {desc.datatype.name}{desc.shape}, {desc.size} bytes"
                    print(printable(f"[DEBUG] {side} {index}: {text}"))

    def options(self) -> session_options:
        """The session's own options. A change of `loop` counts from the next run."""
        return self._options

    def get_inputs(self) -> list[tensor_desc]:
        """The inputs in order, without the gear input."""
        return [*map(self._described, self._interface.model_inputs, self._shapes.inputs)]

    def get_outputs(self) -> list[tensor_desc]:
        """The outputs in order. Without gears, a `realsize` that varies is the last run's."""
        return [*map(self._described, self._interface.outputs, self._shapes.outputs)]

    def run(
        self, output_names: Sequence[str], feeds: Sequence[Any] | Mapping[str, Any]
    ) -> list[Tensor]:
        """Run `loop` times on `feeds`, in order or by name, and give the outputs that are named.

        A feed counts only as bytes, which are read in the input's type and chosen shape. Raises
        `RuntimeError` if their number is wrong, or no shape is chosen.
        """
        model, arrays = self._model, self._arrays(feeds)
        wanted = [*map(self._output_index, output_names)]
        if self._options.loop < 1:
            raise GeError(f"loop is {self._options.loop}, but must be at least 1")
        for _ in range(self._options.loop):
            start = time.perf_counter()
            results = model.run(arrays)
            self._times.exec_time_list.append((time.perf_counter() - start) * 1000)
        self._shapes.outputs = [result.shape for result in results]
        return [adopt(results[index], self._device_id) for index in wanted]

    def set_staticbatch(self) -> None:
        """Forget the shapes that were chosen. Batch and image gears go back to the largest."""
        self._shapes.reset()

    def set_dynamic_batchsize(self, batch_size: int) -> None:
        """Choose a gear of `--dynamic_batch_size`. Raises `RuntimeError` if there is none such."""
        self._shapes.choose_gear("batch", (batch_size,))

    def set_dynamic_hw(self, height: int, width: int) -> None:
        """Choose a gear of `--dynamic_image_size`. Raises `RuntimeError` if there is none such."""
        self._shapes.choose_gear("image", (height, width))

    def set_dynamic_shape(self, text: str) -> None:
        """Choose shapes such as `name:1,80;other:1,4`. Raises `RuntimeError` if they do not fit."""
        self._shapes.choose_by_name(parse_shapes(text))

    def set_dynamic_dims(self, text: str) -> None:
        """As `set_dynamic_shape`: with gears, the shapes must form one."""
        self.set_dynamic_shape(text)

    def set_custom_outsize(self, sizes: Sequence[int]) -> None:
        """This does nothing, since each output gets the memory that it needs."""

    def sumary(self) -> RunTimes:
        """An object whose `exec_time_list` has the milliseconds of each run so far."""
        return self._times

    def reset_sumaryinfo(self) -> None:
        """Start a new list of times."""
        self._times = RunTimes()

    summary, reset_summaryinfo = sumary, reset_sumaryinfo

    def free_resource(self) -> None:
        """Unload the model. A later run raises `RuntimeError`."""
        self._loaded = None

    @staticmethod
    def finalize() -> None:
        """This does nothing, since the process has no device to give back."""

    @property
    def _model(self) -> ge.runtime.Model:
        if self._loaded is None:
            raise GeError("the model was unloaded by free_resource; open a new session")
        return self._loaded

    def _take_shapes_from(self, feeds: Sequence[Any]) -> None:
        self._shapes.choose_like([array.shape for array in self._in_order(feeds)])

    def _input_shapes(self) -> list[Shape]:
        for port, shape in zip(self._interface.model_inputs, self._shapes.inputs, strict=True):
            if not is_known(shape):
                flag = "dymDims" if self._interface.gears else "dymShape"
                raise GeError(
                    f"input {port.name!r} is {port.type}, and no shape is chosen: give "
                    f'--{flag} to the command, or mode="{flag.lower()}" to infer'
                )
        return self._shapes.inputs

    def _profile(self, feeds: Sequence[Any]) -> list[KernelTiming]:
        return self._model.profile(self._arrays(feeds))

    def _arrays(self, feeds: Sequence[Any] | Mapping[str, Any]) -> list[Array]:
        ports = self._interface.model_inputs
        return [*map(_reinterpreted, self._in_order(feeds), ports, self._input_shapes())]

    def _in_order(self, feeds: Sequence[Any] | Mapping[str, Any]) -> list[Array]:
        names = [port.name for port in self._interface.model_inputs]
        if isinstance(feeds, Mapping):
            if feeds.keys() != set(names):
                raise GeError(f"the model has the inputs {names}, but the feeds are {[*feeds]}")
            feeds = [feeds[name] for name in names]
        if not isinstance(feeds, Sized):
            raise GeError(f"the feeds must be a list, not a {type(feeds).__name__}")
        if len(feeds) != len(names):
            raise GeError(f"the model has the inputs {names}, but there are {len(feeds)} feeds")
        return [*map(as_array, feeds)]

    def _output_index(self, name: str) -> int:
        ports = self._interface.outputs
        for names in ([port.name for port in ports], [port.tensor_name for port in ports]):
            if name in names:
                return names.index(name)
        raise GeError(f"the model has no output {name!r}; it has {[port.name for port in ports]}")

    def _described(self, port: Port, shape: Shape) -> tensor_desc:
        return tensor_desc(
            port.name,
            list(port.source_shape()),
            dtype_of(port.dtype, repr(port.name)),
            port.format.value,
            port.bytes_of(self._interface.largest_shape(port)),
            port.bytes_of(shape),
        )


def _reinterpreted(feed: Array, port: Port, shape: Shape) -> Array:
    if feed.nbytes != port.bytes_of(shape):
        raise GeError(
            f"input {port.name!r}, {port.dtype}{list(shape)}, takes {port.bytes_of(shape)} bytes, "
            f"but its feed, {feed.dtype}{list(feed.shape)}, has {feed.nbytes}"
        )
    data = np.ravel(feed).view(np.uint8)
    return (data != 0 if port.dtype == bool else data.view(port.dtype)).reshape(shape)
