"""How a node is spelt in opsets older than the one that export rules are written for.

Each function gets a `Call`. It changes that and returns None, or writes other nodes and returns
their results. What is merely missing from an opset needs no entry: `schemas.conform` reports it.
"""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ge.onnx_plugin._export.schemas import Call, NeedsOpset
from ge.ops import axis_of

if TYPE_CHECKING:
    from ge.onnx_plugin._export.writer import Writer

_Results: TypeAlias = str | Sequence[str] | None
_Respelling: TypeAlias = Callable[["Writer", Call], _Results]

_PLAIN_REDUCTIONS = ("ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum")
_REDUCTIONS = (*_PLAIN_REDUCTIONS, "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp")
_REDUCTIONS += ("ReduceSumSquare",)  # type: ignore[assignment]
# The opset in which these attributes became the inputs after the first.
_MOVED_TO_INPUTS = dict.fromkeys(_REDUCTIONS, (18, "axes")) | {
    "Clip": (11, "min max"),
    "DFT": (20, "dft_length axis"),
    "Pad": (11, "pads value"),
    "ReduceSum": (13, "axes"),
    "Slice": (10, "starts ends axes steps"),
    "Split": (13, "split"),
    "Squeeze": (13, "axes"),
    "TopK": (10, "k"),
    "Unsqueeze": (13, "axes"),
    "Upsample": (9, "scales"),
}
# The opset in which an attribute gained a value.
_NEW_CHOICES = {
    ("Pad", "mode", "wrap"): 19,
    ("Resize", "coordinate_transformation_mode", "half_pixel_symmetric"): 19,
    **{(t, "reduction", r): 18 for t in ("ScatterElements", "ScatterND") for r in ("max", "min")},
}
_RESPELLINGS: dict[str, list[tuple[int, _Respelling]]] = defaultdict(list)


def respell(w: Writer, call: Call) -> _Results:
    """Adapt `call` to the writer's opset, or write other nodes instead and give their results."""
    for opset, respelling in _RESPELLINGS.get(call.type, ()):
        if w.opset < opset and (results := respelling(w, call)) is not None:
            return results
    for name, value in call.attrs.items():
        if isinstance(value, str) and w.opset < (
            opset := _NEW_CHOICES.get((call.type, name, value), 0)
        ):
            raise NeedsOpset(f"{call.type} with {name} {value}", opset)
    _inputs_as_attributes(w, call)
    if w.opset < 11 and call.type not in ("Gather", "TopK"):
        _count_axes_from_the_front(w, call)
    return None


def _before(opset: int, *types: str) -> Callable[[_Respelling], _Respelling]:
    def register(respelling: _Respelling) -> _Respelling:
        for type in types:
            _RESPELLINGS[type].append((opset, respelling))
        return respelling

    return register


def _inputs_as_attributes(w: Writer, call: Call) -> None:
    opset, names = _MOVED_TO_INPUTS.get(call.type, (0, ""))
    if w.opset >= opset:
        return
    for port, name in enumerate(names.split()[: len(call.inputs) - 1], 1):
        if not call.inputs[port] or name == "dft_length":
            continue
        if (array := w.constant_of(call.inputs[port])) is None:
            raise NeedsOpset(f"{call.type} with computed {name}", opset)
        call.inputs[port] = ""
        if name == "steps":
            if (array != 1).any():
                raise NeedsOpset("Slice with steps", opset)
        elif name in ("min", "max", "value"):
            call.attrs[name] = float(array.item())
        elif array.size:
            call.attrs[name] = array.item() if name in ("k", "axis") else array.tolist()


def _count_axes_from_the_front(w: Writer, call: Call) -> None:
    for name in call.attrs.keys() & {"axis", "axes"}:
        if np.min(axes := call.attrs[name], initial=0) < 0:
            rank = _rank(w, call, 11) + (len(axes) if call.type == "Unsqueeze" else 0)
            call.attrs[name] = np.mod(axes, rank).tolist()


def _rank(w: Writer, call: Call, otherwise_opset: int) -> int:
    if (shape := w.shape_of(call.inputs[0])) is None:
        raise NeedsOpset(f"{call.type} of a tensor of unknown rank", otherwise_opset)
    return len(shape)


def _like_input(w: Writer, call: Call, number: float) -> str:
    return w.tensor(np.array(number, w.dtype_of(call.inputs[0])))


# Operators that were added later, as formulas


@_before(20, "Gelu")
def _gelu(w: Writer, call: Call) -> str:
    """In the order of PyTorch's exporter, which runtimes recognise."""
    x, number = call.inputs[0], functools.partial(_like_input, w, call)
    if call.attrs.get("approximate") == "tanh":
        cubic = w.Add(x, w.Mul(w.Pow(x, number(3)), number(0.044715)))
        step = w.Tanh(w.Mul(cubic, number(math.sqrt(2 / math.pi))))
    else:
        step = w.Erf(w.Div(x, number(math.sqrt(2))))
    return w.Mul(w.Mul(x, w.Add(step, number(1))), number(0.5))


@_before(14, "HardSwish")
def _hard_swish(w: Writer, call: Call) -> str:
    return w.Mul(x := call.inputs[0], w.HardSigmoid(x, alpha=1 / 6, beta=0.5))


@_before(12, "GreaterOrEqual", "LessOrEqual")
def _or_equal(w: Writer, call: Call) -> str:
    strict = w.node(call.type.removesuffix("OrEqual"), call.inputs)[0]
    return w.Or(strict, w.Equal(*call.inputs))


@_before(17, "LayerNormalization")
def _layer_norm(w: Writer, call: Call) -> list[str]:
    """In the order of PyTorch's exporter, which runtimes recognise."""
    (x, scale, *bias), axis = call.inputs, call.attrs["axis"]
    axes = list(range(axis - _rank(w, call, 17) if axis >= 0 else axis, 0))
    dtype = np.dtype(w.dtype_of(x))
    work = np.dtype(np.float64 if dtype == np.float64 else np.float32)
    x = w.cast(x, work)
    mean = w.ReduceMean(x, axes)
    centred = w.with_shape(w.Sub(x, mean), w.shape_of(x))
    squares = w.with_shape(w.Pow(centred, work.type(2)), w.shape_of(x))
    spread = w.Sqrt(w.Add(w.ReduceMean(squares, axes), work.type(call.attrs["epsilon"])))
    y = w.Mul(w.cast(w.Div(centred, spread), dtype), scale)
    statistics = (w.cast(found, np.float32) for found in (mean, w.Reciprocal(spread)))
    return [w.Add(y, *bias) if bias else y, *statistics][: call.outputs]


# Operators that changed


@_before(20, "ReduceMax", "ReduceMin")
def _reduce_bools(w: Writer, call: Call) -> str | None:
    x, *axes = call.inputs
    if w.dtype_of(x) != np.bool_:
        return None
    return w.cast(w.node(call.type, [w.cast(x, np.int32), *axes], **call.attrs)[0], np.bool_)


@_before(18, *_REDUCTIONS)
def _reduce(w: Writer, call: Call) -> str | None:
    if w.opset >= _MOVED_TO_INPUTS[call.type][0]:
        return None
    axes = w.constant_of(call.inputs[1]) if call.inputs[1:] else np.empty(0)
    if axes is not None and axes.size:
        call.attrs.pop("noop_with_empty_axes", None)
    elif axes is not None and call.attrs.get("noop_with_empty_axes"):
        return call.inputs[0] if call.type in _PLAIN_REDUCTIONS else None
    return None


@_before(20, "GridSample")
def _grid_sample(w: Writer, call: Call) -> None:
    if _rank(w, call, 20) != 4:
        raise NeedsOpset("GridSample of a volume", 20)
    mode = call.attrs["mode"]
    call.attrs["mode"] = mode if mode == "nearest" else f"bi{mode}"


@_before(19, "AveragePool")
@_before(18, "LpPool")
@_before(10, "MaxPool")
def _pool(w: Writer, call: Call) -> None:
    if set(call.attrs.get("dilations", ())) <= {1}:
        call.attrs.pop("dilations", None)


@_before(18, "Split")
def _split(w: Writer, call: Call) -> None:
    call.attrs.pop("num_outputs", None)  # rules ask only for equal parts


@_before(16, "RoiAlign")
def _roi_align(w: Writer, call: Call) -> None:
    if call.attrs.pop("coordinate_transformation_mode") != "output_half_pixel":
        raise NeedsOpset("RoiAlign with half_pixel", 16)


@_before(15, "Shape")
def _shape(w: Writer, call: Call) -> str | None:
    if not call.attrs:
        return None
    start, end = call.attrs.get("start", 0), call.attrs.get("end", np.iinfo(np.int64).max)
    return w.Slice(w.Shape(call.inputs[0]), [start], [end])


@_before(14, "Reshape")
def _reshape(w: Writer, call: Call) -> str | None:
    """A 0 in the target copies the input's size, so first give the input a 0 in those places."""
    x, shape = call.inputs
    known, length = w.constant_of(shape), w.shape_of(shape)
    if not call.attrs.pop("allowzero", 0) or (known is not None and known.all()):
        return None
    if not length or not isinstance(length[0], int):
        raise NeedsOpset("Reshape with allowzero", 14)
    flat = w.Reshape(x, [1] * (length[0] - 1) + [-1])
    return w.Reshape(w.Expand(flat, w.cast(w.cast(shape, np.bool_), np.int64)), shape)


@_before(13, "Softmax", "LogSoftmax")
def _softmax(w: Writer, call: Call) -> str | None:
    """It covered all axes from `axis` on."""
    if call.attrs["axis"] == -1:
        return None
    order = list(range(_rank(w, call, 13)))
    axis, last = axis_of(call.attrs["axis"], len(order)), order[-1]
    if axis == last:
        return None
    order[axis], order[last] = last, axis
    y = w.node(call.type, [w.transposed(call.inputs[0], order)], axis=last)[0]
    return w.transposed(y, order)


@_before(13, "Resize")
def _resize(w: Writer, call: Call) -> None:
    x, roi, scales, sizes = (*call.inputs, "", "")[:4]
    if w.opset >= 11:
        nothing = w.tensor(np.empty(0, np.float32))
        call.inputs = [x, roi or nothing, scales or nothing, sizes]
        return
    mode, factors = call.attrs["mode"], w.constant_of(scales)
    if (
        call.attrs["coordinate_transformation_mode"] != "asymmetric"
        or (mode != "linear" and (mode, call.attrs["nearest_mode"]) != ("nearest", "floor"))
        or call.attrs.get("antialias")
        or factors is None
        or factors.min() < 1
    ):
        raise NeedsOpset("this form of Resize", 11)
    call.type = "Resize" if w.opset == 10 else "Upsample"
    call.inputs, call.attrs = [x, scales], {"mode": mode}


@_before(11, "Gemm")
def _gemm(w: Writer, call: Call) -> None:
    if len(call.inputs) == 2:
        call.inputs.append(_like_input(w, call, 0))
