"""ONNX's tensors as read-only arrays, external data included."""

import math
import os
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from ge.error import GeError
from ge.graph import Array
from ge.graph.limits import check_tensor
from ge.onnx_plugin._parser.files import IN_MODEL_FILE
from ge.onnx_plugin._types import element_type

_PACKED_BITS = {
    "int2": 2,
    "uint2": 2,
    "int4": 4,
    "uint4": 4,
    "float4_e2m1fn": 4,
    "float6_e2m3fn": 6,
    "float6_e3m2fn": 6,
}


class TensorReader:
    """External data cannot leave the folder of `model`, which is None for a model in memory."""

    def __init__(self, model: Path | None) -> None:
        self._model = model

    def read(self, tensor: onnx.TensorProto | onnx.SparseTensorProto) -> Array:
        named = tensor.values if isinstance(tensor, onnx.SparseTensorProto) else tensor
        try:
            check_tensor(element_type(named.data_type), tensor.dims, f"the tensor {named.name!r}")
            if isinstance(tensor, onnx.SparseTensorProto):
                array = self._densified(tensor)
            elif tensor.data_location == onnx.TensorProto.EXTERNAL:
                array = self._external(tensor)
            else:
                array = numpy_helper.to_array(tensor)
        except (ValueError, TypeError, IndexError, OverflowError, MemoryError) as error:
            raise GeError(f"the tensor {named.name!r} is damaged: {error}", code="E10041") from None
        array = array.astype(object) if array.dtype.kind in "UT" else array
        array.flags.writeable = False
        return array

    def _densified(self, tensor: onnx.SparseTensorProto) -> Array:
        values, indices = self.read(tensor.values), self.read(tensor.indices)
        dense = np.zeros(tuple(tensor.dims), values.dtype)
        if indices.ndim == 1:
            dense.reshape(-1)[indices] = values
        else:
            dense[tuple(indices.T)] = values
        return dense

    def _external(self, tensor: onnx.TensorProto) -> Array:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        own_file = self._model if IN_MODEL_FILE in entries else None
        path = own_file or self._locate(tensor.name, entries.get("location", ""))
        dtype, offset = element_type(tensor.data_type), int(entries.get("offset", 0))
        bits = _PACKED_BITS.get(dtype.name, dtype.itemsize * 8)
        length = (math.prod(tensor.dims) * bits + 7) // 8
        if offset < 0:
            raise ValueError(f"its offset is {offset}")
        if int(entries.get("length", length)) != length:
            raise ValueError(f"its shape needs {length} bytes, not {entries['length']}")
        try:
            if offset + length > (size := path.stat().st_size):
                raise GeError(
                    f"{path} is cut short: the tensor {tensor.name!r} ends at byte "
                    f"{offset + length} of {size}. Fetch or export it again.",
                    code="E13003",
                )
            # Read, not mapped: exporting again to the same path must not change a live model.
            data = np.fromfile(path, np.uint8, length, offset=offset)
        except OSError as error:
            raise GeError(
                f"cannot read {path}, which holds the tensor {tensor.name!r}: "
                f"{error.strerror or error}. Keep a model's external data beside it.",
                code="E10410" if isinstance(error, FileNotFoundError) else "E13001",
            ) from error
        if bits >= 8 and sys.byteorder == "little":
            return data.view(dtype).reshape(tuple(tensor.dims))
        inner = onnx.TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=bytes(data))
        return numpy_helper.to_array(inner)

    def _locate(self, name: str, location: str) -> Path:
        if self._model is None:
            raise GeError(
                f"the tensor {name!r} is stored in {location!r}, and a model in memory has no "
                "folder. Compile the model's path, or load it with its external data.",
                code="E13000",
            )
        path = (self._model.parent / location).resolve()
        # A hub's cache links a model and its data into one other folder, so that counts too.
        folders = (self._model.parent.resolve(), self._model.resolve().parent)
        leaves = Path(location).anchor or Path(os.path.normpath(location)).parts[:1] == ("..",)
        if not location or leaves or not any(map(path.is_relative_to, folders)):
            raise GeError(
                f"the tensor {name!r} is said to be in {location!r}, which is no file in the "
                "model's folder. External data must lie beside the model or below it.",
                code="E13000",
            )
        return self._model.parent / location  # unresolved, so the compile cache sees a link change
