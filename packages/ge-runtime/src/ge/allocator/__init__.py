"""Supplying the memory that a session's asynchronous runs write their outputs to."""

from ge.allocator.allocator import Allocator, MemBlock

__all__ = ["Allocator", "MemBlock"]
