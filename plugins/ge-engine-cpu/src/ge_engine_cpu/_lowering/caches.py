"""Key-value caches: an input that comes back longer, as an output.

Both arrays are addressed as if the axis that grows were `CAPACITY` long, where that is more than
it is. So a caller may give the same roomy array for both, and the cache then grows in place.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ge import ops
from ge.engines import Segment
from ge.graph import Dims, Node, Value, dims
from ge.ops import library
from ge.ops.families import Concats
from ge_engine_cpu._tensors.buffers import Boundary
from ge_engine_cpu._tensors.sizes import CAPACITY
from ge_engine_cpu._tensors.views import View


class Cache(NamedTuple):
    past: Value
    present: Value
    axis: int

    def room(self, value: Value) -> Dims:
        """The shape of the array that holds `past` or `present`."""
        shape, axis = value.shape, self.axis
        return (*shape[:axis], dims.maximum(shape[axis], CAPACITY), *shape[axis + 1 :])

    def view(self, value: Value, number: int) -> View:
        """`past` or `present`, in the caller's array `number`."""
        room = self.room(value)
        return View.over(Boundary(value.dtype, dims.product(room), number), room).resized(
            value.shape
        )


def caches_of(segment: Segment) -> Iterator[Cache]:
    unclaimed, outputs = set(segment.inputs), set(segment.outputs)
    for node in segment.nodes:
        cache = _cache_of(node)
        if cache and cache.past in unclaimed and cache.present in outputs:
            unclaimed.remove(cache.past)
            yield cache


def _cache_of(node: Node) -> Cache | None:
    if not any(user.type == "NetOutput" for value in node.outputs for user, _ in value.uses):
        return None
    op = ops.bind(node)
    if isinstance(op, library.CacheAppend):
        cache = Cache(op.past, op.present, 2)
    elif isinstance(op, Concats) and len(op.x) == 2:
        cache = Cache(op.x[0], node.outputs[0], op.joined_axis)
    else:
        return None
    grows = not isinstance(cache.past.shape[cache.axis], int) and cache.axis < cache.past.rank - 1
    return cache if grows and cache.past.content is None else None
