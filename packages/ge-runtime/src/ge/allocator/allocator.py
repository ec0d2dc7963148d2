"""An allocator, and the blocks that it hands out."""

from abc import ABC, abstractmethod

from ge.graph import expect

__all__ = ["Allocator", "MemBlock"]


class MemBlock:
    """`size` bytes at the real address `addr`. Raises `ValueError` if either is negative."""

    def __init__(self, addr: int, size: int) -> None:
        self._addr, self._size = expect(addr, int, "addr"), expect(size, int, "size")
        if addr < 0 or size < 0:
            raise ValueError(f"addr and size cannot be negative; got {addr} and {size}")

    @property
    def addr(self) -> int:
        """The address of the first byte."""
        return self._addr

    @property
    def size(self) -> int:
        """The number of bytes."""
        return self._size

    def __repr__(self) -> str:
        return f"MemBlock(addr={self._addr:#x}, size={self._size})"


class Allocator(ABC):
    """Supplies the memory of a stream's outputs; see `Session.register_external_allocator`."""

    @abstractmethod
    def malloc(self, size: int) -> MemBlock:
        """A block of at least `size` bytes, or `MemoryError`. Called once for each output."""

    @abstractmethod
    def free(self, block: MemBlock) -> None:
        """Take a block back, once its tensor has moved to the host or is gone.

        It may be called on any thread.
        """
