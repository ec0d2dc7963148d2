"""The shapes in which a model's inputs are read, for feeds count only as bytes."""

import math
from collections.abc import Mapping, Sequence

from ge.error import GeError
from ge.graph import TensorType
from ge.graph.limits import MAX_TENSOR_BYTES
from ge.runtime.interface import Interface, Port

Shape = tuple[int, ...]

_ATC_FLAGS = {"batch": "--dynamic_batch_size", "image": "--dynamic_image_size"}


class ChosenShapes:
    """`inputs` and `outputs` have a shape for each port, with -1 where it is still open."""

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self.reset()

    def reset(self) -> None:
        """Choose the largest gear, as `acl` does. With `--dynamic_dims` there is no default."""
        interface = self._interface
        has_default = interface.gear_kind in _ATC_FLAGS
        self._use(interface.gears[interface.largest_gear] if has_default else None)

    def choose_gear(self, kind: str, gear: tuple[int, ...]) -> None:
        gears = self._interface.gears
        if self._interface.gear_kind != kind:
            raise GeError(f"the model was not compiled with {_ATC_FLAGS[kind]}")
        if gear not in gears:
            raise GeError(f"{_listed([gear])} is none of the compiled gears {_listed([*gears])}")
        self._use(gears[gear])

    def choose_by_name(self, shapes: Mapping[str, Shape]) -> None:
        """An input whose shape is fixed may be left out."""
        ports = self._interface.model_inputs
        names = [port.name for port in ports]
        if unknown := shapes.keys() - names:
            raise GeError(f"the model has no input {min(unknown)!r}; its inputs are {names}")
        for port in ports:
            if port.name not in shapes and not is_known(port.shape()):
                raise GeError(f"no shape is given for input {port.name!r}, which is {port.type}")
        self._choose([shapes.get(port.name, port.shape()) for port in ports])

    def choose_like(self, shapes: Sequence[Shape]) -> None:
        """Take the feeds' shapes for the inputs that vary."""
        fixed = [port.shape() for port in self._interface.model_inputs]
        self._choose([a if is_known(a) else b for a, b in zip(fixed, shapes, strict=True)])

    def _choose(self, shapes: list[Shape]) -> None:
        ports, gears = self._interface.model_inputs, self._interface.gears.values()
        for port, shape in zip(ports, shapes, strict=True):
            if not _fits(port, shape):
                raise GeError(f"input {port.name!r} is {port.type}, so it cannot be {list(shape)}")
            if math.prod(size or 1 for size in shape) > MAX_TENSOR_BYTES:
                raise GeError(f"the shape {list(shape)} is too large for input {port.name!r}")
        if not gears:
            self._use(None)
            self.inputs = shapes
            return
        offered = [[port.shape(sizes) for port in ports] for sizes in gears]
        if shapes not in offered:
            choices = " or ".join(map(_listed, offered))
            raise GeError(f"the shapes {_listed(shapes)} are no compiled gear; use {choices}")
        self._use([*gears][offered.index(shapes)])

    def _use(self, sizes: Mapping[str, int] | None) -> None:
        self.inputs = [port.shape(sizes) for port in self._interface.model_inputs]
        self.outputs = [port.shape(sizes) for port in self._interface.outputs]


def parse_shapes(text: str) -> dict[str, Shape]:
    """`name:1,80;other:1,4`. A name may hold colons."""
    shapes = {}
    for name, sizes in split_entries(text):
        if not all(size.isdecimal() for size in sizes):
            raise GeError(f"the shape of {name!r} in {text!r} must be whole numbers, such as 1,80")
        shapes[name] = tuple(map(int, sizes))
    return shapes


def split_entries(text: str) -> list[tuple[str, list[str]]]:
    """Each name in `name:a,b;other:c`, with its items."""
    entries = [entry.rpartition(":") for entry in text.split(";") if entry.strip()]
    names = [name.strip() for name, _, _ in entries]
    if not entries or not all(names) or len(set(names)) < len(names):
        raise GeError(f"{text!r} must name each input once, as in 'name:1,80;other:1,4'")
    items = [[item.strip() for item in s.split(",")] if s.strip() else [] for *_, s in entries]
    return list(zip(names, items, strict=True))


def is_known(shape: Shape) -> bool:
    return min(shape, default=0) >= 0


def _fits(port: Port, shape: Shape) -> bool:
    if isinstance(port.type, TensorType) and port.type.shape is None:
        return True
    own = port.shape()
    return len(own) == len(shape) and all(a in (b, -1) for a, b in zip(own, shape, strict=True))


def _listed(shapes: Sequence[Shape]) -> str:
    return ";".join(",".join(map(str, shape)) for shape in shapes)
