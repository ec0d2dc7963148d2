"""Data buffers: an address and a size, and what is known of the memory there."""

from dataclasses import dataclass

from acl._handles import Handles
from acl._status import gives_bare, gives_code, natural
from ge.graph import Array
from ge.runtime import _addresses


@dataclass
class DataBuffer:
    address: int = 0
    size: int = 0
    region: _addresses.Region | None = None  # a buffer can outlast our list of recent regions

    def point_at(self, address: int | None, size: int) -> None:
        self.address, self.size = natural(address or 0, "the address"), natural(size, "the size")
        self.region = _addresses.region_at(self.address)

    def view_up_to(self, size: int) -> Array:
        """`size` bytes, or fewer if the buffer or its memory ends sooner."""
        return _addresses.view_up_to(self.address, min(size, self.size), self.region)


buffers = Handles[DataBuffer]("data buffer")


@gives_bare(0)
def create_data_buffer(ptr: int, size: int) -> int:
    """`(0, 0)` makes an output that `mdl.execute` allocates. On failure, `0`."""
    buffer = DataBuffer()
    buffer.point_at(ptr, size)
    return buffers.add(buffer)


@gives_code
def destroy_data_buffer(data_buffer: int) -> None:
    """Release a buffer, but not the memory that it points at. Returns `ret`."""
    buffers.remove(data_buffer)


@gives_code
def update_data_buffer(data_buffer: int, ptr: int, size: int) -> None:
    """Make a buffer point at `size` bytes at `ptr`. Returns `ret`."""
    buffers[data_buffer].point_at(ptr, size)


@gives_bare(0)
def get_data_buffer_addr(data_buffer: int) -> int:
    """The address that a buffer points at. On failure, `0`."""
    return buffers[data_buffer].address


@gives_bare(0)
def get_data_buffer_size(data_buffer: int) -> int:
    """A buffer's size in bytes. On failure, `0`."""
    return buffers[data_buffer].size


get_data_buffer_size_v2 = get_data_buffer_size
