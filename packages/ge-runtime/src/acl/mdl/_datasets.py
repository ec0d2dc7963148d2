"""Datasets: the buffers of a run, in order, each with the shape that it holds."""

from dataclasses import dataclass, field

from acl._buffers import DataBuffer, buffers
from acl._handles import Handles
from acl._status import gives_bare, gives_code, item_at
from acl._tensor_descs import TensorDesc, tensor_descs
from ge.runtime.interface import Gear


@dataclass
class Slot:
    buffer_handle: int
    desc: TensorDesc | None = None
    desc_handle: int = 0  # made when it is first asked for, and released with the dataset

    @property
    def buffer(self) -> DataBuffer:
        return buffers[self.buffer_handle]

    def describe(self, desc: TensorDesc) -> None:
        self.desc = desc
        if self.desc_handle in tensor_descs.objects:
            tensor_descs.objects[self.desc_handle] = desc


@dataclass
class Dataset:
    slots: list[Slot] = field(default_factory=list)
    gear: Gear = ()


datasets = Handles[Dataset]("dataset")


def create_dataset() -> int:
    """The handle of a new, empty list of buffers."""
    return datasets.add(Dataset())


@gives_code
def destroy_dataset(dataset: int) -> None:
    """Its buffers stay. Returns `ret`."""
    for slot in datasets.remove(dataset).slots:
        tensor_descs.objects.pop(slot.desc_handle, None)


def add_dataset_buffer(dataset: int, data_buffer: int) -> tuple[int, int]:
    """Give `dataset` back even on failure: callers assign it, and then destroy it."""
    return dataset, _add_dataset_buffer(dataset, data_buffer)


def set_dataset_tensor_desc(dataset: int, tensor_desc: int, index: int) -> tuple[int, int]:
    """Say what shape an input has. The descriptor may then be destroyed."""
    return dataset, _set_dataset_tensor_desc(dataset, tensor_desc, index)


@gives_bare(0)
def get_dataset_num_buffers(dataset: int) -> int:
    """The number of buffers in a dataset. On failure, `0`."""
    return len(datasets[dataset].slots)


@gives_bare(0)
def get_dataset_buffer(dataset: int, index: int) -> int:
    """The handle of a dataset's buffer `index`. On failure, `0`."""
    return _slot(dataset, index).buffer_handle


@gives_bare(0)
def get_dataset_tensor_desc(dataset: int, index: int) -> int:
    """The dataset's own descriptor, which after a run has an output's real shape.

    On failure, `0`.
    """
    slot = _slot(dataset, index)
    if slot.desc is None:
        raise ValueError(f"buffer {index} has no descriptor: none was set, and no run wrote it")
    if slot.desc_handle not in tensor_descs.objects:
        slot.desc_handle = tensor_descs.add(slot.desc)
    return slot.desc_handle


@gives_code
def _add_dataset_buffer(dataset: int, data_buffer: int) -> None:
    buffers[data_buffer]
    datasets[dataset].slots.append(Slot(data_buffer))


@gives_code
def _set_dataset_tensor_desc(dataset: int, tensor_desc: int, index: int) -> None:
    _slot(dataset, index).describe(tensor_descs[tensor_desc])


def _slot(dataset: int, index: int) -> Slot:
    return item_at(datasets[dataset].slots, index, "buffer")
