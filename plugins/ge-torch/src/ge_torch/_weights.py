"""Noticing that a weight is no longer what was packed.

PyTorch counts in-place writes in a tensor's version, but not those through `.data`, NumPy or
another process, and none at all to a tensor made in inference mode. Only reading shows those.

Holding a tensor does not hold its memory: `share_memory_` and `resize_` give its storage a new
block and free the old one. So a view that was taken earlier, here or as a constant of the compiled
model, may be read only after the weight has been found at the same address.
"""

import threading
import weakref
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
import xxhash

from ge.graph import Array
from ge_torch._tensors import check_storage, extent, to_array

_BYTES_PER_THREAD = 4 << 20  # less is hashed before a thread has started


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
        self._stamps = {slot: stamp(weight) for slot, weight in weights.items()}
        # Holding the storages also means that no new one can be taken for one of them.
        self._memories = {slot: _memory(weight) for slot, weight in weights.items()}
        self._hashed = [s for s, w in weights.items() if w.is_inference() or not trusts_versions]
        self._hashed.sort(key=lambda slot: -self._memories[slot].nbytes)
        self._digests = self._read(self._hashed)
        self._references = [
            weakref.ref(weight, lambda _, slot=slot: on_freed(slot))  # type: ignore[misc]
            for slot, weight in weights.items()
        ]

    def changed(self, args: Sequence[torch.Tensor]) -> list[int]:
        """The slots of the weights that have moved, or have been written."""
        stale = {slot for slot, old in self._stamps.items() if stamp(args[slot]) != old}
        digests = self._read([slot for slot in self._hashed if slot not in stale])
        return [*stale, *(slot for slot in digests if digests[slot] != self._digests[slot])]

    def _read(self, slots: Sequence[int]) -> dict[int, int]:
        """The digests. One core cannot draw all that memory delivers, so threads take turns."""
        digests, pending = {}, iter(slots)

        def work() -> None:
            for slot in pending:
                digests[slot] = _digest(self._memories[slot])

        size = sum(self._memories[slot].nbytes for slot in slots)
        count = min(torch.get_num_threads(), size // _BYTES_PER_THREAD) - 1
        helpers = [threading.Thread(target=work) for _ in range(count)]
        for helper in helpers:
            helper.start()
        work()
        for helper in helpers:
            helper.join()
        return digests


def stamp(tensor: torch.Tensor) -> tuple[int, ...]:
    """What PyTorch itself knows of a change: the storage, the address and the count of writes."""
    version = 0 if tensor.is_inference() else tensor._version
    return tensor.untyped_storage()._cdata, tensor.data_ptr(), version


def _memory(weight: torch.Tensor) -> Array:
    """A live view of the bytes from its first element to its last."""
    check_storage(weight)
    return to_array(weight.detach().as_strided([extent(weight)], [1])).view(np.uint8)


def _digest(memory: Array) -> int:
    digest = xxhash.xxh3_64()
    digest.update(memory.data)  # which lets other threads run
    return digest.intdigest()
