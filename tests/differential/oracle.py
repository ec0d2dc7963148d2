"""What a node should give, by ONNX Runtime, and how far from that a correct engine may be.

ONNX Runtime runs one operator at a time, with no optimisation. `If`, `Loop` and `Scan` are unrolled
here, so that the twin gets its noise in every turn.
"""

from collections import ChainMap
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
from onnx import helper

from tests.differential.cases import Case, subgraphs
from tests.differential.values import (
    BF16,
    F32,
    F64,
    FEEDS,
    I64,
    MOST_ELEMENTS,
    PRECISIONS,
    Unfit,
    Value,
    largest,
    need,
)

# A rounding error in an input can change the result of these by a whole step.
DISCONTINUOUS = {
    *("Floor", "Ceil", "Round", "Sign", "Mod", "ThresholdedRelu", "Hardmax", "NonZero"),
    *("Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal", "ArgMax", "ArgMin", "TopK"),
    *("QuantizeLinear", "DynamicQuantizeLinear"),
}
# These round nothing.
EXACT = {
    *("Reshape", "Transpose", "Slice", "Concat", "Split", "Pad", "Gather", "GatherElements"),
    *("Expand", "Tile", "Squeeze", "Unsqueeze", "Flatten", "Identity", "Where", "Trilu", "Cast"),
    *("Relu", "Abs", "Neg", "Max", "Min", "Clip", "MaxPool", "ReduceMax", "ReduceMin"),
    *("DepthToSpace", "SpaceToDepth"),
    *DISCONTINUOUS - {"DynamicQuantizeLinear"},
}


class Oracle:
    """Evaluates the nodes of one graph. Raises `Unfit` for one that would prove nothing."""

    def __init__(self, opset, numbers, allows_empty):
        self._opset, self._numbers, self._allows_empty = opset, numbers, allows_empty
        self._limit = 0  # that of the narrowest type so far

    def evaluate(self, node, scope):
        """The values of the outputs. `scope` has those of the inputs, by name."""
        control = {"If": self._if, "Loop": self._loop, "Scan": self._scan}
        results = control.get(node.op_type, self._operator)(node, scope)
        for value in results:
            need(len({array.ndim for array in value.data}) == 1 and value.rank <= 6)
            need(all(array.size <= MOST_ELEMENTS for array in value.data))
            need(value.is_filled or self._allows_empty)
        return [replace(v, name=name) for v, name in zip(results, node.output, strict=True)]

    def _operator(self, node, scope):
        inputs = {name: scope[name] for name in node.input if name}
        inputs_are_exact = all(value.exact for value in inputs.values())
        cast_to = _cast_target(node)
        truncates = cast_to is not None and cast_to not in PRECISIONS
        need(inputs_are_exact or not (node.op_type in DISCONTINUOUS or truncates))
        narrows = cast_to is not None and not np.can_cast(scope[node.input[0]].dtype, cast_to)
        is_exact = inputs_are_exact and node.op_type in EXACT and not narrows
        # The -inf of a mask may travel as far as the softmax.
        may_mask = node.op_type in ("Where", "Add") and not all(
            v.is_finite for v in inputs.values()
        )
        results = self._run(node, inputs)
        for value in results:
            for array in (*value.data, *value.twin):
                array = array.astype(F64)
                need(((np.abs(array) < 1e4) | (may_mask & (array == -np.inf))).all())
            if value.is_float and not is_exact:
                self._add_noise(value)
        return results

    def _add_noise(self, value):
        precision = PRECISIONS[value.dtype]

        def shaken(array):
            array, draw = array.astype(F64), self._numbers.uniform(-0.5, 0.5, array.shape)
            size = np.abs(np.where(np.isfinite(array), array, 0)) + 0.1 * largest(array)
            step = draw + np.copysign(0.5, draw)  # never so small that it rounds away
            return np.asarray(array + size * precision.noise * step).astype(value.dtype)

        value.exact, value.twin = False, [*map(shaken, value.twin)]
        self._limit = max(self._limit, precision.limit)
        for feed, array in enumerate(value.data):
            need(value.tolerance(feed) < self._limit * max(largest(array), 0.1))

    def _run(self, node, inputs):
        """ONNX Runtime has few bfloat16 kernels, so those run in float32 and are rounded."""
        cast_to = _cast_target(node)
        if cast_to != BF16 and all(value.dtype != BF16 for value in inputs.values()):
            return self._run_in_onnx_runtime(node, inputs)
        need(not node.domain and self._is_well_typed(node, inputs))
        if cast_to == BF16:
            node = helper.make_node("Cast", node.input, node.output, to=onnx.TensorProto.FLOAT)
        wide = {name: _converted(value, BF16, F32) for name, value in inputs.items()}
        results = self._run_in_onnx_runtime(node, wide)
        return results if cast_to == F32 else [_converted(v, F32, BF16) for v in results]

    def _is_well_typed(self, node, inputs):
        model = Case([node], list(node.output), inputs, self._opset).model()
        try:
            onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
        except onnx.shape_inference.InferenceError:
            return False
        return True

    def _run_in_onnx_runtime(self, node, inputs):
        model = Case([node], list(node.output), inputs, self._opset).model()
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.enable_mem_pattern = options.enable_mem_reuse = False
        fed = [value for value in inputs.values() if not value.constant]
        try:
            session = onnxruntime.InferenceSession(model.SerializeToString(), options)
            data = [session.run(None, {v.name: v.data[n] for v in fed}) for n in range(FEEDS)]
            twin = data
            if not all(value.exact for value in fed):
                twin = [session.run(None, {v.name: v.twin[n] for v in fed}) for n in range(FEEDS)]
        except Exception:  # its errors share no base class
            raise Unfit from None
        return [
            Value(name, [run[index] for run in data], [run[index] for run in twin])
            for index, name in enumerate(node.output)
        ]

    def _call(self, graph, arguments, scope):
        pairs = zip(graph.input, arguments, strict=True)
        own = {info.name: replace(v, name=info.name, constant=False) for info, v in pairs}
        scope = ChainMap(own, scope)
        for node in graph.node:
            own.update({value.name: value for value in self.evaluate(node, scope)})
        return [scope[output.name] for output in graph.output]

    def _if(self, node, scope):
        bodies = subgraphs(node)
        results = [self._call(bodies[name], [], scope) for name in ("else_branch", "then_branch")]
        taken = [int(flag.item()) for flag in scope[node.input[0]].data]
        return [_picked(pair, taken) for pair in zip(*results, strict=True)]

    def _loop(self, node, scope):
        most, condition, *state = (scope.get(name) for name in node.input)
        condition = condition or _everywhere(True)
        states, collected, turns = [state], [], [0] * FEEDS
        running = [bool(c and n > 0) for c, n in zip(condition.data, most.data, strict=True)]
        while not collected or any(running):  # one turn at least, for the collected shapes
            counter = _everywhere(len(collected), I64)
            arguments = counter, _everywhere(True), *states[-1]
            condition, *results = self._call(subgraphs(node)["body"], arguments, scope)
            states.append(results[: len(state)])
            collected.append(results[len(state) :])
            for feed in range(FEEDS):
                turns[feed] += running[feed]
                running[feed] &= bool(condition.data[feed] and turns[feed] < most.data[feed])
        finals = [_picked(history, turns) for history in zip(*states, strict=True)]
        return finals + [_stacked(history, turns) for history in zip(*collected, strict=True)]

    def _scan(self, node, scope):
        """For one state, one scanned input and one collected output."""
        state, x = (scope[name] for name in node.input)
        given = {a.name: a.ints[0] for a in node.attribute if a.ints}
        axis, turns = given["scan_input_axes"], x.shape[given["scan_input_axes"]]
        states, collected = [state], []
        for turn in range(max(turns)):
            place = -1 - turn if given["scan_input_directions"] else turn
            item = _mapped(x, lambda array, place=place: array.take(place, axis, mode="wrap"))
            state, result = self._call(subgraphs(node)["body"], [state, item], scope)
            need(state.shape == states[0].shape)
            states.append(state)
            collected.append(result)
        step, axis = 1 - 2 * given["scan_output_directions"], given["scan_output_axes"]
        y = _mapped(_stacked(collected, turns), lambda array: np.moveaxis(array[::step], 0, axis))
        return [_picked(states, turns), y]


def _cast_target(node):
    if node.op_type != "Cast":
        return None
    return helper.tensor_dtype_to_np_dtype(helper.get_node_attr_value(node, "to"))


def _mapped(value, function):
    data, twin = ([np.array(function(a), order="C") for a in x] for x in (value.data, value.twin))
    return replace(value, data=data, twin=twin)


def _converted(value, old, new):
    return _mapped(value, lambda array: array.astype(new)) if value.dtype == old else value


def _everywhere(scalar, dtype=None):
    data = [np.array(scalar, dtype)] * FEEDS
    return Value("", data, data)


def _picked(values, choices):
    """In each feed, the one of `values` that `choices` names."""
    need(len({(value.dtype, value.rank) for value in values}) == 1)
    data = [values[choice].data[feed] for feed, choice in enumerate(choices)]
    twin = [values[choice].twin[feed] for feed, choice in enumerate(choices)]
    return Value("", data, twin, all(value.exact for value in values))


def _stacked(values, counts):
    """In each feed, the first few of `values` along a new axis."""
    need(all(value.shape == values[0].shape for value in values))
    data = [np.stack([v.data[feed] for v in values])[:count] for feed, count in enumerate(counts)]
    twin = [np.stack([v.twin[feed] for v in values])[:count] for feed, count in enumerate(counts)]
    return Value("", data, twin, all(value.exact for value in values))
