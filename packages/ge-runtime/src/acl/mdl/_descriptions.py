"""Model descriptions, and the questions that they answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from acl._handles import Handles
from acl._status import gives_bare, gives_code, gives_pair, item_at
from acl._tensor_descs import UNDEFINED, type_code
from acl.mdl._loading import models
from ge.runtime.interface import Interface, Port


class Dims(TypedDict):
    name: str
    dimCount: int
    dims: list[int]


@dataclass
class _Description:
    interface: Interface | None = None


_descriptions = Handles[_Description]("model description")


def dims_entry(name: str = "", shape: Sequence[int] = ()) -> Dims:
    return {"name": name, "dimCount": len(shape), "dims": list(shape)}


def described(desc: int) -> Interface:
    if (interface := _descriptions[desc].interface) is None:
        raise ValueError("the description is empty; fill it with get_desc first")
    return interface


def create_desc() -> int:
    """The handle of an empty model description, for `get_desc` to fill."""
    return _descriptions.add(_Description())


@gives_code
def get_desc(desc: int, model_id: int) -> None:
    """Fill `desc` with the inputs and outputs of a loaded model. Returns `ret`."""
    _descriptions[desc].interface = models[model_id].interface


@gives_code
def destroy_desc(desc: int) -> None:
    """Release a model description. Returns `ret`."""
    _descriptions.remove(desc)


@gives_bare(0)
def get_num_inputs(desc: int) -> int:
    """With the gear input, if there is one. On failure, `0`."""
    return len(described(desc).inputs)


@gives_bare(0)
def get_num_outputs(desc: int) -> int:
    """The number of outputs. On failure, `0`."""
    return len(described(desc).outputs)


@gives_bare(0)
def get_input_size_by_index(desc: int, index: int) -> int:
    """Bytes: the most that gears or ranges allow, or 0 if nothing bounds them. On failure, `0`."""
    port = _input(desc, index)
    return port.bytes_of(described(desc).largest_shape(port))


@gives_bare(0)
def get_output_size_by_index(desc: int, index: int) -> int:
    """Bytes: the most that gears or ranges allow, or 0 if nothing bounds them. On failure, `0`."""
    port = _output(desc, index)
    return port.bytes_of(described(desc).largest_shape(port))


@gives_pair(dims_entry)
def get_input_dims(desc: int, index: int) -> Dims:
    """-1 where a size varies. Under AIPP, those of the source picture. Returns `(result, ret)`."""
    port = _input(desc, index)
    return dims_entry(port.name, port.source_shape())


@gives_pair(dims_entry)
def get_input_dims_v2(desc: int, index: int) -> Dims:
    """As `get_input_dims`, but their product is the input's size under AIPP too.

    Returns `(result, ret)`.
    """
    port = _input(desc, index)
    return dims_entry(port.name, port.shape())


@gives_pair(dims_entry)
def get_output_dims(desc: int, index: int) -> Dims:
    """With gears, the largest gear's; otherwise -1 where a size varies. Returns `(result, ret)`."""
    interface, port = described(desc), _output(desc, index)
    return dims_entry(port.name, interface.largest_shape(port) if interface.gears else port.shape())


@gives_pair(dims_entry)
def get_cur_output_dims(desc: int, index: int) -> Dims:
    """Those of the gear that was last chosen, or of the last run. Returns `(result, ret)`."""
    return dims_entry(_output(desc, index).name, described(desc).current_shapes[index])


@gives_bare(UNDEFINED)
def get_input_data_type(desc: int, index: int) -> int:
    """The number of the element type of input `index`. On failure, `-1`."""
    return type_code(_input(desc, index).dtype)


@gives_bare(UNDEFINED)
def get_output_data_type(desc: int, index: int) -> int:
    """The number of the element type of output `index`. On failure, `-1`."""
    return type_code(_output(desc, index).dtype)


@gives_bare(UNDEFINED)
def get_input_format(desc: int, index: int) -> int:
    """The number of the format of input `index`. On failure, `-1`."""
    return _input(desc, index).format.value


@gives_bare(UNDEFINED)
def get_output_format(desc: int, index: int) -> int:
    """The number of the format of output `index`. On failure, `-1`."""
    return _output(desc, index).format.value


@gives_bare("")
def get_input_name_by_index(desc: int, index: int) -> str:
    """The name of input `index`. On failure, `""`."""
    return _input(desc, index).name


@gives_bare("")
def get_output_name_by_index(desc: int, index: int) -> str:
    """The name of output `index`, as `node:index:tensor`. On failure, `""`."""
    return _output(desc, index).name


@gives_pair(int)
def get_input_index_by_name(desc: int, name: str) -> int:
    """The index of the input `name`. Returns `(result, ret)`."""
    return _index_named(described(desc).inputs, name)


@gives_pair(int)
def get_output_index_by_name(desc: int, name: str) -> int:
    """`name` is `node:index:tensor`, or only the tensor's. Returns `(result, ret)`."""
    return _index_named(described(desc).outputs, name)


@gives_bare("")
def get_tensor_real_name(desc: int, name: str) -> str:
    """No name is ever shortened, so each is the real one. On failure, `""`."""
    ports = [*described(desc).inputs, *described(desc).outputs]
    return ports[_index_named(ports, name)].name


def _input(desc: int, index: int) -> Port:
    return item_at(described(desc).inputs, index, "input")


def _output(desc: int, index: int) -> Port:
    return item_at(described(desc).outputs, index, "output")


def _index_named(ports: Sequence[Port], name: str) -> int:
    names = [port.name for port in ports]
    for candidates in (names, [port.tensor_name for port in ports]):
        if name in candidates:
            return candidates.index(name)
    raise ValueError(f"{name!r} is none of {names}")
