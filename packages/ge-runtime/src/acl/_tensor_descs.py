"""Tensor descriptors. Their codes for types and formats are those of `ge.graph`."""

import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass

from acl._handles import Handles
from acl._status import gives_bare, gives_code, gives_pair, item_at
from ge.graph import DataType, DType, to_data_type, to_dtype

UNDEFINED = -1


@dataclass(frozen=True)
class TensorDesc:
    data_type: int
    dims: tuple[int, ...]
    format: int

    @property
    def element_count(self) -> int:
        return 0 if any(size < 0 for size in self.dims) else math.prod(self.dims)


tensor_descs = Handles[TensorDesc]("tensor descriptor")


def type_code(dtype: DType) -> int:
    data_type = to_data_type(dtype)
    return UNDEFINED if data_type is DataType.DT_UNDEFINED else data_type.value


@gives_bare(0)
def data_type_size(data_type: int) -> int:
    """Bytes an element; 0 for a type that has no fixed size. On failure, `0`."""
    if data_type == DataType.DT_COMPLEX32:
        return 4
    if data_type in (UNDEFINED, DataType.DT_UNDEFINED, DataType.DT_STRING):
        return 0
    return to_dtype(data_type).itemsize


@gives_bare(0)
def create_tensor_desc(data_type: int, dims: Iterable[int], format: int) -> int:
    """A model reads only `dims`, so the other two may be any integers. On failure, `0`."""
    sizes = tuple(map(operator.index, dims))
    return tensor_descs.add(TensorDesc(operator.index(data_type), sizes, operator.index(format)))


@gives_code
def destroy_tensor_desc(desc: int) -> None:
    """Release a descriptor. Returns `ret`."""
    tensor_descs.remove(desc)


@gives_bare(0)
def get_tensor_desc_size(desc: int) -> int:
    """The tensor's bytes, or 0 if a size varies. On failure, `0`."""
    return tensor_descs[desc].element_count * data_type_size(tensor_descs[desc].data_type)


@gives_bare(0)
def get_tensor_desc_element_count(desc: int) -> int:
    """The number of elements, or 0 if a size varies. On failure, `0`."""
    return tensor_descs[desc].element_count


@gives_bare(0)
def get_tensor_desc_num_dims(desc: int) -> int:
    """The number of axes. On failure, `0`."""
    return len(tensor_descs[desc].dims)


@gives_bare(-1)
def get_tensor_desc_dim(desc: int, index: int) -> int:
    """The size of axis `index`. On failure, `-1`."""
    return item_at(tensor_descs[desc].dims, index, "axis")


@gives_pair(int)
def get_tensor_desc_dim_v2(desc: int, index: int) -> int:
    """The size of axis `index`. Returns `(result, ret)`."""
    return item_at(tensor_descs[desc].dims, index, "axis")


@gives_bare(UNDEFINED)
def get_tensor_desc_type(desc: int) -> int:
    """The number of the descriptor's element type. On failure, `-1`."""
    return tensor_descs[desc].data_type


@gives_bare(UNDEFINED)
def get_tensor_desc_format(desc: int) -> int:
    """The number of the descriptor's format. On failure, `-1`."""
    return tensor_descs[desc].format
