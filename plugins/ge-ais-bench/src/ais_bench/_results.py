"""Result files. Post-processing scripts open them by name, so the names are an interface."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ais_bench._samples import Sample
from ge.error import GeError, GeWarning
from ge.files import write_atomically
from ge.graph import Array, is_float


@dataclass(frozen=True)
class ResultFolder:
    path: str
    format: str  # BIN, NPY or TXT
    batch_axis: int

    def save(
        self, samples: Sequence[Sample], count: int, outputs: Sequence[Array]
    ) -> list[dict[str, list[str]]]:
        """Split a batch of `count` among its real samples, and give the summary's entries."""
        shares = [self._split(output, index, count) for index, output in enumerate(outputs)]
        entries = []
        for position, sample in enumerate(samples):
            names = (f"{_stem(sample)}_{i}.{self.format.lower()}" for i in range(len(outputs)))
            paths = [os.path.join(self.path, name) for name in names]
            for path, parts in zip(paths, shares, strict=True):
                with write_atomically(path) as file:
                    self._write(file, parts[position])
            entries.append({"infiles": list(sample), "outfiles": paths})
        return entries

    def _split(self, output: Array, index: int, count: int) -> list[Array]:
        axis = self.batch_axis
        if count == 1 or output.ndim == 0:
            return [output] * count
        if not -output.ndim <= axis < output.ndim or output.shape[axis] % count:
            raise GeError(
                f"output {index} has the shape {list(output.shape)}, which cannot be split along "
                f"axis {axis} among the batch's {count} files; see --output_batchsize_axis"
            )
        return np.split(output, count, axis)

    def _write(self, file: BinaryIO, array: Array) -> None:
        if self.format == "BIN":
            file.write(array.tobytes())
        elif self.format == "NPY":
            np.save(file, array)
        elif array.size:
            rows = array.reshape(-1, array.shape[-1] if array.ndim else 1)
            value = "%f " if is_float(array.dtype) else "%d "
            np.savetxt(file, rows, fmt=value, delimiter="")


def warn_of_overwrites(samples: Sequence[Sample]) -> None:
    first_with: dict[str, Sample] = {}
    for sample in samples:
        if (earlier := first_with.setdefault(_stem(sample), sample)) != sample:
            message = (
                f"the results of {sample[0]!r} replace those of {earlier[0]!r}, since a result's "
                "name ends at the first dot of its input's; rename the files to keep both"
            )
            warnings.warn(message, GeWarning, stacklevel=1)
            return


def _stem(sample: Sample) -> str:
    return Path(sample[0]).name.partition(".")[0]
