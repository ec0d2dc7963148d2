"""Data buffers: an address and a size, which own nothing."""

from dataclasses import dataclass

from acl._handles import Handles
from acl._status import gives_bare, gives_code, natural


@dataclass
class DataBuffer:
    address: int = 0
    size: int = 0

    def point_at(self, address: int | None, size: int) -> None:
        self.address, self.size = natural(address or 0, "the address"), natural(size, "the size")


buffers = Handles[DataBuffer]("data buffer")


@gives_bare(0)
def create_data_buffer(ptr: int, size: int) -> int:
    """`(0, 0)` makes an output that `mdl.execute` allocates."""
    buffer = DataBuffer()
    buffer.point_at(ptr, size)
    return buffers.add(buffer)


@gives_code
def destroy_data_buffer(data_buffer: int) -> None:
    buffers.remove(data_buffer)


@gives_code
def update_data_buffer(data_buffer: int, ptr: int, size: int) -> None:
    buffers[data_buffer].point_at(ptr, size)


@gives_bare(0)
def get_data_buffer_addr(data_buffer: int) -> int:
    return buffers[data_buffer].address


@gives_bare(0)
def get_data_buffer_size(data_buffer: int) -> int:
    return buffers[data_buffer].size


get_data_buffer_size_v2 = get_data_buffer_size
