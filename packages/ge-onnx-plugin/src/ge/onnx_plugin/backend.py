"""ONNX's standard backend interface.

    outputs = ge.onnx_plugin.backend.prepare(model).run(inputs)

Each function that compiles takes `options`, as for `ge.compiler.compile`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from ge.compiler import compile
from ge.error import GeError
from ge.hooks import Model
from ge.onnx_plugin._types import element_number

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


class BackendRep(base.BackendRep):
    """A prepared model. `model` is the compiled one."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._outputs = base.namedtupledict("Outputs", [output.name for output in model.outputs])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Take a list, a dict or one array; give a tuple that can also be indexed by name."""
        given = [inputs] if isinstance(inputs, np.ndarray) else inputs
        return self._outputs(*self.model.run(given))


class Backend(base.Backend):
    """The Graph Engine, for tools that take an ONNX backend. The module has its methods too."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Whether `device` is `CPU`, with or without a number."""
        return device.partition(":")[0].upper() == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether `device` is supported. Only `prepare` tells whether `model` compiles."""
        return cls.supports_device(device)

    @classmethod
    def prepare(
        cls,
        model: onnx.ModelProto,
        device: str = "CPU",
        options: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> BackendRep:
        """Compile `model` with `options`. Raises `GeError` if that fails, or for another device."""
        if not cls.supports_device(device):
            raise GeError(f"cannot run on {device!r}: the only device is 'CPU'", code="E10055")
        return BackendRep(compile(model, options))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[Any, tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """`opset_version` is that of the node's domain: by default the newest that onnx has."""
        names = list(filter(None, node.input))
        feeds = inputs if isinstance(inputs, Mapping) else dict(zip(names, inputs, strict=True))
        arrays = {name: np.asarray(feeds[name]) for name in names}
        graph = helper.make_graph(
            [node],
            node.op_type,
            [
                helper.make_tensor_value_info(name, element_number(array.dtype), array.shape)
                for name, array in arrays.items()
            ],
            [onnx.ValueInfoProto(name=name) for name in node.output if name],
        )
        newest = onnx.defs.C.schema_version_map().get(node.domain, (1, 1))[1]
        opset = helper.make_opsetid(node.domain, kwargs.pop("opset_version", newest))
        model = helper.make_model(graph, opset_imports=[opset])
        return cls.prepare(model, device, **kwargs).run(arrays)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
"""Compile an ONNX model as `prepare` does, run it once on `inputs`, and return the outputs."""
run_node = Backend.run_node
supports_device = Backend.supports_device
