"""Running an `.om` file on arrays. Every failure is a `RuntimeError`."""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from aclruntime import InferenceSession, Tensor, session_options, tensor_desc
from aclruntime._session import DEBUG, INFO, RunTimes
from aclruntime._tensor import as_array
from ge.error import GeError
from ge.graph import Array

__all__ = ["InferSession", "MemorySummary", "MultiDeviceSession"]

_MODES = ("static", "dymshape", "dymdims", "dymbatch", "dymhw")

_Feeds = Sequence[Any]
_Sizes = int | Sequence[int]


class MemorySummary:
    """The milliseconds that all sessions took to take in feeds and to hand out results."""

    _to_device: list[float] = []
    _to_host: list[float] = []

    @staticmethod
    def get_H2D_time_list() -> list[float]:
        """One entry for each call that took feeds."""
        return list(MemorySummary._to_device)

    @staticmethod
    def get_D2H_time_list() -> list[float]:
        """One entry for each call that gave arrays."""
        return list(MemorySummary._to_host)

    get_h2d_time_list, get_d2h_time_list = get_H2D_time_list, get_D2H_time_list

    @staticmethod
    def reset() -> None:
        """Empty both lists."""
        MemorySummary._to_device.clear()
        MemorySummary._to_host.clear()


class InferSession:
    """The model at `model_path`, which each call runs `loop` times. `debug` prints its tensors.

    Every `device_id` is this CPU. `session` is the `aclruntime.InferenceSession` beneath.
    """

    def __init__(
        self,
        device_id: int,
        model_path: str | os.PathLike[str],
        acl_json_path: str | None = None,
        debug: bool = False,
        loop: int = 1,
    ) -> None:
        self.device_id, self.model_path, self.loop = device_id, model_path, loop
        options = session_options(DEBUG if debug else INFO, loop, acl_json_path or "")
        self.session = InferenceSession(model_path, device_id, options)
        self.outputs_names = [desc.name for desc in self.get_outputs()]

    def infer(
        self,
        feeds: _Feeds,
        mode: str = "static",
        custom_sizes: _Sizes = 100000,
        out_array: bool = True,
    ) -> list[Any]:
        """Run on one feed for each input, and give new arrays, or `Tensor`s without `out_array`.

        A feed is an array, a NumPy scalar, or a tensor of PyTorch or `aclruntime`, and counts only
        as bytes. In the `mode` "static" the shapes are those last chosen; in "dymshape", "dymdims",
        "dymbatch" and "dymhw" they are the feeds'. `custom_sizes` is not needed.
        """
        if mode.replace("dyn", "dym", 1) not in _MODES:
            raise GeError(f"the mode is {mode!r}, not one of {list(_MODES)}")
        if mode != "static":
            self.session._take_shapes_from(feeds)
        return self.run(feeds, out_array)

    def run(self, feeds: _Feeds | Mapping[str, Any], out_array: bool = False) -> list[Any]:
        """Run in the shapes last chosen, and give `Tensor`s, or arrays with `out_array`."""
        with _timed(MemorySummary._to_device):
            arrays = self.session._arrays(feeds)
        tensors = self.session.run(self.outputs_names, arrays)
        if not out_array:
            return tensors
        with _timed(MemorySummary._to_host):
            return [*map(np.asarray, tensors)]

    def infer_pipeline(
        self, feeds_list: Sequence[_Feeds], mode: str = "static", custom_sizes: _Sizes = 100000
    ) -> list[list[Array]]:
        """The results of `infer` for each list of feeds."""
        return [self.infer(feeds, mode) for feeds in feeds_list]

    def infer_iteration(
        self,
        feeds: _Feeds,
        in_out_list: Sequence[int] | None = None,
        iteration_times: int = 1,
        mode: str = "static",
        custom_sizes: _Sizes = 100000,
    ) -> list[Array]:
        """Run `iteration_times` times, and give the last results.

        After each run, input i becomes output `in_out_list[i]`, or stays as it is if that is -1.
        """
        sources, count = in_out_list or [-1] * len(feeds), len(self.outputs_names)
        if len(sources) != len(feeds) or not all(-1 <= source < count for source in sources):
            problem = f"in_out_list needs a number from -1 to {count - 1} for each of the feeds"
            raise GeError(f"{problem}, but is {list(sources)}")
        if iteration_times < 1:
            raise GeError(f"iteration_times is {iteration_times}, but must be at least 1")
        for _ in range(iteration_times):
            results = self.infer(feeds, mode)
            feeds = [old if i < 0 else results[i] for old, i in zip(feeds, sources, strict=True)]
        return results

    def get_inputs(self) -> list[tensor_desc]:
        """The inputs in order, without the gear input."""
        return self.session.get_inputs()

    def get_outputs(self) -> list[tensor_desc]:
        """The outputs in order."""
        return self.session.get_outputs()

    def set_loop_count(self, loop: int) -> None:
        """Run the model `loop` times in each call."""
        self.loop = self.session.options().loop = loop

    def set_staticbatch(self) -> None:
        """Forget the shapes that were chosen."""
        self.session.set_staticbatch()

    def set_dynamic_batchsize(self, dymBatch: int) -> None:
        """Choose a gear of `--dynamic_batch_size`."""
        self.session.set_dynamic_batchsize(dymBatch)

    def set_dynamic_hw(self, w: int, h: int) -> None:
        """Choose a gear of `--dynamic_image_size`. Despite its name, `w` is the height."""
        self.session.set_dynamic_hw(w, h)

    def set_dynamic_dims(self, dym_dims: str) -> None:
        """Choose a gear of `--dynamic_dims` by whole shapes, such as `name:1,80;other:1,4`."""
        self.session.set_dynamic_dims(dym_dims)

    def set_dynamic_shape(self, dym_shape: str) -> None:
        """Choose the inputs' shapes, such as `name:1,80;other:1,4`."""
        self.session.set_dynamic_shape(dym_shape)

    def set_custom_outsize(self, custom_sizes: Sequence[int]) -> None:
        """This does nothing, since each output gets the memory that it needs."""

    def create_tensor_from_arrays_to_device(self, arrays: Any) -> Tensor:
        """A copy of one array, on this session's device."""
        tensor = Tensor(arrays)
        tensor.to_device(self.device_id)
        return tensor

    def convert_tensors_to_host(self, tensors: Sequence[Tensor]) -> None:
        """Move each tensor to the host, in place."""
        for tensor in tensors:
            tensor.to_host()

    def convert_tensors_to_arrays(self, tensors: Sequence[Tensor]) -> list[Array]:
        """A copy of each tensor as an array."""
        return [as_array(tensor).copy() for tensor in tensors]

    def sumary(self) -> RunTimes:
        """An object whose `exec_time_list` has the milliseconds of each run so far."""
        return self.session.sumary()

    def reset_sumaryinfo(self) -> None:
        """Start a new list of times."""
        self.session.reset_sumaryinfo()

    summary, reset_summaryinfo = sumary, reset_sumaryinfo

    def free_resource(self) -> None:
        """Unload the model. A later run raises `RuntimeError`."""
        self.session.free_resource()

    @staticmethod
    def finalize() -> None:
        """This does nothing, since the process has no device to give back."""


class MultiDeviceSession:
    """As `InferSession`, with feeds by device. The devices are one CPU, so they take turns."""

    def __init__(
        self,
        model_path: str | os.PathLike[str],
        acl_json_path: str | None = None,
        debug: bool = False,
        loop: int = 1,
    ) -> None:
        self._session = InferSession(0, model_path, acl_json_path, debug, loop)

    def infer(
        self,
        device_feeds: Mapping[int, Sequence[_Feeds]],
        mode: str = "static",
        custom_sizes: _Sizes = 100000,
    ) -> dict[int, list[list[Array]]]:
        """For each device, the results of each of its lists of feeds."""
        run = self._session.infer_pipeline
        return {device: run(feeds_list, mode) for device, feeds_list in device_feeds.items()}

    infer_pipeline = infer


@contextlib.contextmanager
def _timed(times: list[float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    times.append((time.perf_counter() - start) * 1000)
