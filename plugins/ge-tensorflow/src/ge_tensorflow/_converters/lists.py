"""TensorFlow 1's TensorArray and TensorFlow 2's TensorList.

A TensorArray operator takes the `flow` of the write before it, so the flow stands for the array.
"""

from dataclasses import replace

import numpy as np

from ge.graph import DType
from ge.ops import Term
from ge_tensorflow._converters._common import reshaped
from ge_tensorflow._tensor_lists import ItemShape, TensorList
from ge_tensorflow.conversion import Conversion, Results, converter


def _list(c: Conversion, index: int) -> TensorList:
    operand = c.operands[index]
    if not isinstance(operand, TensorList):
        raise ValueError(f"its input {index} is a tensor, not a list")
    return operand


def _stated_shape(x: Term) -> ItemShape:
    """An `element_shape` input: a scalar for any rank, or sizes with -1 for any size."""
    if x.value.content is None or x.rank == 0:
        return None
    return tuple(None if size == -1 else size for size in x.value.content.tolist())


def _unwritten(dtype: DType, shape: ItemShape, length: Term, grows: bool = False) -> TensorList:
    return TensorList(dtype, shape, length.reshape().value, grows=grows)


def _counts_up_to(indices: Term, count: Term) -> bool:
    """Whether `indices` is surely 0, 1, ... up to but without `count`."""
    known, node = count.value.content, indices.value.node
    if indices.value.constant is not None:
        return known is not None and _is_range(indices.value.constant.tolist(), known.item())
    if node.type != "Range":
        return False
    start, limit, step = (value and value.content for value in node.inputs)
    same_limit = node.inputs[1] is count.value or (known is not None and limit == known)
    return bool(start == 0 and step == 1 and same_limit)


def _is_range(items: list[int], count: object) -> bool:
    return len(items) == count and items == list(range(len(items)))


def _scattered(c: Conversion, old: TensorList, indices: Term, items: Term) -> TensorList:
    if _counts_up_to(indices, old.size(c)):
        return replace(TensorList.of(c, items), grows=old.grows)
    stacked = old.expecting(items.shape[1:]).stacked(c)
    if old.grows:
        missing = c.Maximum(c.Maximum(indices.max(), -1) + 1 - old.size(c), 0)
        amounts = [0, missing, *[0, 0] * (items.rank - 1)]
        stacked = c.Pad(stacked, reshaped(c, c.term(amounts), [items.rank, 2]))
    stacked = c.TensorScatterUpdate(stacked, c.Unsqueeze(indices, axes=[1]), items)
    return replace(TensorList.of(c, stacked), grows=old.grows)


def _gathered(c: Conversion, source: TensorList, indices: Term) -> Term:
    stacked = source.stacked(c)
    return stacked if _counts_up_to(indices, source.size(c)) else c.GatherV2(stacked, indices, 0)


def _concatenated(c: Conversion, source: TensorList) -> list[Term]:
    """The items joined, and their lengths if all are known to have the same."""
    if source.is_sequence and not c.can_compute((source.item_shape or [None])[0]):
        return [c.OnnxConcatFromSequence(source.items, axis=0)]
    stacked = source.stacked(c)
    count, length, *rest = stacked.shape
    return [stacked.reshape(count * length, *rest), c.Fill([count], c.term(length, np.int64))]


def _split(c: Conversion, x: Term, lengths: Term) -> TensorList:
    items = c.OnnxSplitToSequence(x, lengths).value
    return TensorList(x.dtype, (None, *x.shape[1:]), c.Size(lengths).value, items)


# TensorArray


@converter("TensorArrayV3", outputs=["handle", "flow"])
def array(c: Conversion) -> Results:
    stated = c.attrs.get("element_shape")
    shape = stated and tuple(None if size < 0 else size for size in stated)
    grows = c.attrs.get("dynamic_size", False)
    return c.constant(0), _unwritten(c.attrs["dtype"], shape, c.x, grows)


@converter("TensorArrayReadV3")
def array_read(c: Conversion) -> Results:
    return _list(c, 2).item(c, c.input(1))


@converter("TensorArrayWriteV3")
def array_write(c: Conversion) -> Results:
    return _list(c, 3).with_item(c, c.input(1), c.input(2))


@converter("TensorArrayScatterV3")
def array_scatter(c: Conversion) -> Results:
    return _scattered(c, _list(c, 3), c.input(1), c.input(2))


@converter("TensorArrayGatherV3")
def array_gather(c: Conversion) -> Results:
    return _gathered(c, _list(c, 2), c.input(1))


@converter("TensorArrayConcatV3", outputs=["value", "lengths"])
def array_concat(c: Conversion) -> Results:
    return _concatenated(c, _list(c, 1))


@converter("TensorArraySplitV3")
def array_split(c: Conversion) -> Results:
    return replace(_split(c, c.input(1), c.input(2)), grows=_list(c, 3).grows)


@converter("TensorArraySizeV3")
def array_size(c: Conversion) -> Results:
    return _list(c, 1).size(c)


# TensorList


@converter("TensorListReserve")
def reserve(c: Conversion) -> Results:
    return _unwritten(c.attrs["element_dtype"], _stated_shape(c.x), c.input(1))


@converter("EmptyTensorList")
def empty(c: Conversion) -> Results:
    return _unwritten(c.attrs["element_dtype"], _stated_shape(c.x), c.constant(0, np.int32))


@converter("TensorListFromTensor")
def from_tensor(c: Conversion) -> Results:
    return TensorList.of(c, c.x)


@converter("TensorListGetItem")
def get_item(c: Conversion) -> Results:
    return _list(c, 0).expecting(_stated_shape(c.input(2))).item(c, c.input(1))


@converter("TensorListSetItem")
def set_item(c: Conversion) -> Results:
    grows = c.attrs.get("resize_if_index_out_of_bounds", False)
    return replace(_list(c, 0), grows=grows).with_item(c, c.input(1), c.input(2))


@converter("TensorListPushBack")
def push_back(c: Conversion) -> Results:
    return _list(c, 0).appended(c, c.input(1))


@converter("TensorListPopBack", outputs=["output_handle", "tensor"])
def pop_back(c: Conversion) -> Results:
    old = _list(c, 0).as_sequence(c)
    rest = replace(old, length=None, items=c.OnnxSequenceErase(old.items).value)
    return rest, old.item(c, old.size(c) - 1)


@converter("TensorListStack")
def stack(c: Conversion) -> Results:
    return _list(c, 0).expecting(_stated_shape(c.input(1))).stacked(c)


@converter("TensorListGather")
def gather(c: Conversion) -> Results:
    return _gathered(c, _list(c, 0).expecting(_stated_shape(c.input(2))), c.input(1))


@converter("TensorListScatter", "TensorListScatterV2")
def scatter(c: Conversion) -> Results:
    length = c.Maximum(c.input(3), 0) if c.type.endswith("V2") else c.constant(0, np.int32)
    return _scattered(c, _unwritten(c.x.dtype, None, length, grows=True), c.input(1), c.x)


@converter("TensorListScatterIntoExistingList")
def scatter_into(c: Conversion) -> Results:
    return _scattered(c, replace(_list(c, 0), grows=True), c.input(2), c.input(1))


@converter("TensorListConcat", "TensorListConcatV2", outputs=["tensor", "lengths"])
def concat(c: Conversion) -> Results:
    return _concatenated(c, _list(c, 0))


@converter("TensorListSplit")
def split(c: Conversion) -> Results:
    return _split(c, c.x, c.input(2))


@converter("TensorListLength")
def length(c: Conversion) -> Results:
    return _list(c, 0).size(c)
