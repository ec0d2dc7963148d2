"""Noticing that a weight is no longer what was packed.

PyTorch counts in-place writes in a tensor's version, but not those through `.data`, NumPy or
another process. Reading every weight at each call would cost as much as the model, so the small
ones are compared whole and the large ones at some places.
"""

import weakref
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch

from ge.graph import Array
from ge_torch._tensors import to_array

_WHOLE_BYTES = 512 * 1024  # for all the weights of a graph together
_SAMPLES = 64


def watchable(weights: Mapping[int, torch.Tensor]) -> dict[int, torch.Tensor]:
    """Those in which every in-place write shows. A tensor made in inference mode has no version."""
    whole = _compared_whole(weights)
    return {slot: w for slot, w in weights.items() if slot in whole or not w.is_inference()}


def _compared_whole(weights: Mapping[int, torch.Tensor]) -> set[int]:
    """The smallest of `weights`."""
    slots, total = set(), 0
    for slot, weight in sorted(weights.items(), key=lambda item: item[1].nbytes):
        total += weight.nbytes
        if total <= _WHOLE_BYTES:
            slots.add(slot)
    return slots


class Snapshot:
    """The state of some of a call's arguments. `on_freed` gets the slot of one that is freed."""

    def __init__(
        self, weights: Mapping[int, torch.Tensor], on_freed: Callable[[int], None]
    ) -> None:
        whole = _compared_whole(weights)
        self._records = []
        self._references = []
        for slot, weight in weights.items():
            # The probe also keeps the memory, so that no other tensor can come to have its address.
            probe = _probe(weight, slot in whole)
            counted = not weight.is_inference()
            version = counted and weight._version
            record = slot, weight.data_ptr(), counted, version, probe, probe.tobytes()
            self._records.append(record)
            self._references.append(weakref.ref(weight, lambda _, slot=slot: on_freed(slot)))  # type: ignore[misc]

    def changed(self, args: Sequence[torch.Tensor]) -> list[int]:
        return [
            slot
            for slot, address, counted, version, probe, content in self._records
            if args[slot].data_ptr() != address
            or (counted and args[slot]._version != version)
            or probe.tobytes() != content
        ]


def _probe(weight: torch.Tensor, whole: bool) -> Array:
    """A live view of all the elements, or of some that are spread evenly through the memory."""
    if whole:
        return to_array(weight)
    last = sum((size - 1) * step for size, step in zip(weight.shape, weight.stride(), strict=True))
    # A step that shares no factor with the sizes meets other columns in each row.
    step = max(last // _SAMPLES, 1)
    while np.gcd(step, weight.numel()) != 1:
        step -= 1
    return to_array(weight.detach().as_strided([last // step + 1], [step]))
