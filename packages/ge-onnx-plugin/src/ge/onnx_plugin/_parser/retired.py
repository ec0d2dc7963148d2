"""Schemas of the experimental operators that ONNX has dropped and ONNX Runtime still runs."""

from typing import Any, NamedTuple

from onnx import helper
from onnx.defs import OpSchema

_FLOATS, _INTS = OpSchema.AttrType.FLOATS, OpSchema.AttrType.INTS


class _Retired(NamedTuple):
    attributes: dict[str, Any]  # the default of each, or its type if it has none
    inputs: int = 1
    optional_inputs: int = 0
    last_opset: int = 9


_RETIRED = {
    "Affine": _Retired({"alpha": 1.0, "beta": 0.0}),
    "Crop": _Retired({"border": _INTS, "scale": _INTS}),
    "DynamicSlice": _Retired({}, inputs=3, optional_inputs=1),
    "ImageScaler": _Retired({"scale": 1.0, "bias": _FLOATS}),
    "MeanVarianceNormalization": _Retired(
        {"across_channels": 0, "normalize_variance": 1}, last_opset=8
    ),
    "ParametricSoftplus": _Retired({"alpha": 1.0, "beta": 1.0}),
    "Scale": _Retired({"scale": 1.0}),
    "ScaledTanh": _Retired({"alpha": 1.0, "beta": 1.0}),
    "ThresholdedRelu": _Retired({"alpha": 1.0}),
}


def retired_schema(type: str, opset: int) -> OpSchema | None:
    """None unless the default domain had an experimental operator `type` in that opset."""
    retired = _RETIRED.get(type)
    if retired is None or opset > retired.last_opset:
        return None
    option = OpSchema.FormalParameterOption
    options = [option.Single] * retired.inputs + [option.Optional] * retired.optional_inputs
    return OpSchema(
        type,
        "",
        1,
        inputs=[
            OpSchema.FormalParameter(f"x{index}", "tensor(float)", param_option=option)
            for index, option in enumerate(options)
        ],
        outputs=[OpSchema.FormalParameter("y", "tensor(float)")],
        attributes=[
            OpSchema.Attribute(name, default, required=False)
            if isinstance(default, OpSchema.AttrType)
            else OpSchema.Attribute(name, helper.make_attribute(name, default))
            for name, default in retired.attributes.items()
        ],
    )
