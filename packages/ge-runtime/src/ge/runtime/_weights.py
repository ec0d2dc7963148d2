"""A model's weights, each held once, in the layout that an engine wants."""

import math

from ge.graph import Array, DType, Format, Node, Tensor
from ge.hooks import WeightLayout
from ge.runtime._checksum import fingerprint
from ge.runtime._memory import aligned_copy, bytes_of


class Weights:
    """Once a constant is laid out, the graph gets its elements back from that copy, on demand."""

    def __init__(self) -> None:
        self._laid_out: dict[tuple[Node, WeightLayout], Array] = {}
        self._distinct: dict[bytes, Array] = {}  # two branches may each have a node for one weight
        self.stored: dict[Node, tuple[WeightLayout, Array]] = {}
        """The copy that the file keeps of each constant that was laid out."""

    def laid_out(self, node: Node, layout: WeightLayout) -> Array:
        if (node, layout) not in self._laid_out:
            old, is_first = node.attrs["value"], node not in self.stored
            data = bytes_of(aligned_copy(layout.apply(old.numpy())))
            data = self._distinct.setdefault(fingerprint(data), data)
            self.adopt(node, layout, data)
            if is_first:
                node.set_attr("value", tensor_in(layout, data, old.dtype, old.shape, old.format))
        return self._laid_out[node, layout]

    def adopt(self, node: Node, layout: WeightLayout, data: Array) -> None:
        """Take `data` as the bytes of the constant `node` in `layout`."""
        tensor = node.attrs["value"]
        if data.nbytes != math.prod(layout.shapes(tensor.shape)[-1]) * tensor.dtype.itemsize:
            raise ValueError(f"{node} has {data.nbytes} bytes")  # a kernel would read past them
        self._laid_out[node, layout] = data
        self.stored.setdefault(node, (layout, data))


def tensor_in(
    layout: WeightLayout, data: Array, dtype: DType, shape: list[int], format: Format
) -> Tensor:
    """A tensor whose elements are the bytes `data` in `layout`."""

    def read() -> Array:
        array = layout.invert(data.view(dtype), shape)
        return (
            array if array.flags.c_contiguous and not array.flags.writeable else aligned_copy(array)
        )

    return Tensor.deferred(read, dtype, shape).set_format(format)
