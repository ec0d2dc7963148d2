"""Listing a model's gears, and choosing one."""

import operator
from typing import Any

from acl._status import AclError, Code, gives_code, gives_pair
from acl.mdl._datasets import Dataset, datasets
from acl.mdl._descriptions import Dims, described, dims_entry
from acl.mdl._loading import models
from ge.graph import Array
from ge.runtime import _addresses
from ge.runtime.interface import GEAR_DTYPE, GEAR_INPUT, Gear, Interface

_FLAGS = {
    "batch": "--dynamic_batch_size",
    "image": "--dynamic_image_size",
    "dims": "--dynamic_dims",
}


def gear_to_run(interface: Interface, inputs: Dataset) -> Gear:
    """What the gear input holds; if a script wiped that, what it chose; else the largest."""
    if not interface.gears:
        return ()
    held = tuple(_gear_input(interface, inputs).tolist())
    return next(g for g in (held, inputs.gear, interface.largest_gear) if g in interface.gears)


@gives_pair(lambda: {"batchCount": 0, "batch": []})
def get_dynamic_batch(desc: int) -> dict[str, Any]:
    """The sizes of `--dynamic_batch_size`, as a dict with `batchCount` and `batch`.

    Returns `(result, ret)`.
    """
    batches = [batch for (batch,) in _gears_of(described(desc), "batch")]
    return {"batchCount": len(batches), "batch": batches}


@gives_pair(lambda: {"hwCount": 0, "hw": []})
def get_dynamic_hw(desc: int, index: int) -> dict[str, Any]:
    """The sizes of `--dynamic_image_size`, as a dict with `hwCount` and `hw`.

    Returns `(result, ret)`.
    """
    sizes = [*map(list, _gears_of(described(desc), "image"))]
    return {"hwCount": len(sizes), "hw": sizes}


@gives_pair(int)
def get_input_dynamic_gear_count(desc: int, index: int) -> int:
    """The number of gears of `--dynamic_dims`. Returns `(result, ret)`."""
    return len(_gears_of(described(desc), "dims"))


@gives_pair(list)
def get_input_dynamic_dims(desc: int, index: int, gear_count: int) -> list[Dims]:
    """For each gear, every size of every input, in one list. Returns `(result, ret)`."""
    interface = described(desc)
    gears = _gears_of(interface, "dims")
    if gear_count < len(gears):
        raise ValueError(f"the model has {len(gears)} gears, not {gear_count}")
    return [dims_entry("", _all_sizes(interface, gear)) for gear in gears]


@gives_code
def set_dynamic_batch_size(model_id: int, dataset: int, index: int, batch_size: int) -> None:
    """Choose the batch size for runs on `dataset`. `index` is that of the gear input.

    Returns `ret`.
    """
    _choose(_geared(model_id, "batch"), datasets[dataset], index, (operator.index(batch_size),))


@gives_code
def set_dynamic_hw_size(model_id: int, dataset: int, index: int, height: int, width: int) -> None:
    """Choose the image size for runs on `dataset`. `index` is that of the gear input.

    Returns `ret`.
    """
    gear = (operator.index(height), operator.index(width))
    _choose(_geared(model_id, "image"), datasets[dataset], index, gear)


@gives_code
def set_input_dynamic_dims(model_id: int, dataset: int, index: int, dims: Dims) -> None:
    """`dims["dims"]` has every size of every input, the fixed ones too. Returns `ret`."""
    interface = _geared(model_id, "dims")
    if "dims" not in dims:
        raise ValueError('dims must be a dict like {"dimCount": 2, "dims": [1, 8]}')
    sizes = tuple(map(operator.index, dims["dims"]))[: dims.get("dimCount") or None]
    gears = {_all_sizes(interface, gear): gear for gear in interface.gears}
    if sizes not in gears:
        raise _not_a_gear(sizes, list(gears))
    _choose(interface, datasets[dataset], index, gears[sizes])


def _gears_of(interface: Interface, kind: str) -> list[Gear]:
    return list(interface.gears) if interface.gear_kind == kind else []


def _geared(model_id: int, kind: str) -> Interface:
    interface = models[model_id].interface
    if interface.gear_kind != kind:
        raise AclError(Code.NOT_DYNAMIC, f"the model was not compiled with {_FLAGS[kind]}")
    return interface


def _all_sizes(interface: Interface, gear: Gear) -> tuple[int, ...]:
    sizes = interface.gears[gear]
    return tuple(size for port in interface.model_inputs for size in port.shape(sizes))


def _choose(interface: Interface, inputs: Dataset, index: int, gear: Gear) -> None:
    if index != len(interface.model_inputs):
        raise ValueError(f"{GEAR_INPUT} is input {len(interface.model_inputs)}, not {index}")
    if gear not in interface.gears:
        raise _not_a_gear(gear, list(interface.gears))
    _gear_input(interface, inputs)[:] = inputs.gear = gear
    interface.choose(gear)


def _not_a_gear(given: Gear, gears: list[Gear]) -> AclError:
    listed = [*map(list, gears)]
    return AclError(Code.NOT_A_GEAR, f"{list(given)} is none of the compiled gears {listed}")


def _gear_input(interface: Interface, inputs: Dataset) -> Array:
    index, port = len(interface.model_inputs), interface.inputs[-1]
    if index >= len(inputs.slots) or not inputs.slots[index].buffer.address:
        problem = f"the dataset has no memory for input {index}, {GEAR_INPUT}"
        raise AclError(Code.BAD_GEAR_ADDRESS, problem)
    buffer, needed = inputs.slots[index].buffer, port.bytes_of(port.shape())
    if buffer.size < needed:
        problem = f"{GEAR_INPUT} needs {needed} bytes, but its buffer has {buffer.size}"
        raise AclError(Code.BAD_GEAR_LENGTH, problem)
    return _addresses.view(buffer.address, needed).view(GEAR_DTYPE)
