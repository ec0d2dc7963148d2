"""Noticing that a weight is no longer what was packed.

PyTorch counts in-place writes in a tensor's version, but not those through `.data`, NumPy or
another process, and none at all to a tensor made in inference mode. Only reading shows those.
"""

import weakref
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
import xxhash

from ge.graph import Array
from ge_torch._tensors import to_array


class Snapshot:
    """The state of some of a call's arguments. `on_freed` gets the slot of one that is freed.

    With `trusts_versions`, a weight that has a version is not read again.
    """

    def __init__(
        self,
        weights: Mapping[int, torch.Tensor],
        on_freed: Callable[[int], None],
        trusts_versions: bool,
    ) -> None:
        self._records = []
        self._references = []
        for slot, weight in weights.items():
            # Holding the memory also means that no other tensor can come to have its address.
            memory = _memory(weight)
            digest = None if trusts_versions and not weight.is_inference() else _digest(memory)
            self._records.append((slot, stamp(weight), memory, digest))
            self._references.append(weakref.ref(weight, lambda _, slot=slot: on_freed(slot)))  # type: ignore[misc]

    def changed(self, args: Sequence[torch.Tensor]) -> list[int]:
        return [
            slot
            for slot, old_stamp, memory, digest in self._records
            if stamp(args[slot]) != old_stamp or (digest is not None and _digest(memory) != digest)
        ]


def stamp(tensor: torch.Tensor) -> tuple[int, int]:
    """What PyTorch itself knows of a change."""
    return tensor.data_ptr(), 0 if tensor.is_inference() else tensor._version


def _memory(weight: torch.Tensor) -> Array:
    """A live view of the bytes from its first element to its last."""
    last = sum((size - 1) * step for size, step in zip(weight.shape, weight.stride(), strict=True))
    return to_array(weight.detach().as_strided([last + 1 if weight.numel() else 0], [1])).view(
        np.uint8
    )


def _digest(memory: Array) -> int:
    return xxhash.xxh3_64_intdigest(memory.data)
