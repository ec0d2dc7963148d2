"""Options that change a model's inputs and outputs."""

import warnings

from ge.compiler._boundary._aipp import insert_aipp
from ge.compiler._boundary._aipp_file import read_aipp_file
from ge.compiler._boundary._gears import read_gears
from ge.compiler._boundary._names import NameNotFound, entries, inputs_by_name, no_such_input
from ge.compiler._boundary._outputs import cast, choose_outputs, read_output_types
from ge.compiler._boundary._shapes import read_input_shapes, set_input_shapes
from ge.error import GeError, GeWarning
from ge.graph import DataType, Graph, TensorType, Value, to_data_type, to_dtype
from ge.options import Options, standard


def apply_input_shapes(graph: Graph, options: Options) -> None:
    """Retype the inputs as `ge.inputShape` and the gear options say.

    The compiler does so after parsing. A parser that infers as it goes may do it sooner, as soon
    as the graph has its `Data` nodes: a second time changes nothing but to rejoin sizes that
    inference has shown to belong together.
    """
    named, inputs = read_input_shapes(options), inputs_by_name(graph)
    for name in named:
        if name not in inputs:
            raise no_such_input(graph, name, "--input_shape")
    shapes = {inputs[name]: shape for name, shape in named.items()}
    set_input_shapes(graph, shapes, read_gears(options, named), _layout(options))


def shaped_inputs(options: Options) -> list[str]:
    """The names of the inputs that `ge.inputShape` lists. Raises `GeError` if it does not parse."""
    return list(read_input_shapes(options))


class Boundary:
    """The options, read at once so that a slip is reported before a large model is opened."""

    def __init__(self, options: Options) -> None:
        self._layout = _layout(options)
        self._shapes = read_input_shapes(options)
        self._gears = read_gears(options, self._shapes)
        self._half_inputs = entries(standard.INPUT_FP16_NODES.value(options))
        self._out_nodes = entries(standard.OUT_NODES.value(options))
        self._output_types = read_output_types(standard.OUTPUT_TYPE.value(options))
        aipp_file = standard.INSERT_OP_CONF.value(options)
        self._aipp = read_aipp_file(aipp_file) if aipp_file else []
        if self._aipp and self._gears and self._gears.kind == "dims":
            raise GeError("--insert_op_conf cannot be used with --dynamic_dims", code="E10047")

    def apply(self, graph: Graph, *, names_must_match: bool = True) -> None:
        """Recipes for AIR files name things that the file lacks, so there a miss only warns."""
        indexes = [value.node.attrs.get("index") for value in graph.inputs]
        if indexes != list(range(len(indexes))):
            raise GeError(f"the inputs of graph {graph.name!r} have indexes {indexes}, not 0..n-1")

        inputs = inputs_by_name(graph)

        def missed(error: NameNotFound) -> None:
            if names_must_match:
                raise error
            warnings.warn(f"{error}; ignored, as for any AIR file", GeWarning, stacklevel=2)

        def found(name: str, flag: str) -> Value | None:
            if name not in inputs:
                missed(no_such_input(graph, name, flag))
            return inputs.get(name)

        try:
            choose_outputs(graph, self._out_nodes, self._output_types)
        except NameNotFound as error:
            missed(error)
            choose_outputs(graph, [], self._output_types)
        shapes = {v: s for name, s in self._shapes.items() if (v := found(name, "--input_shape"))}
        set_input_shapes(graph, shapes, self._gears, self._layout)
        halves = {v: None for name in self._half_inputs if (v := found(name, "--input_fp16_nodes"))}
        for config in self._aipp:
            insert_aipp(graph, config, self._layout, halves)
        for value in halves:
            _feed_as_half(value)


def _layout(options: Options) -> str:
    return standard.INPUT_FORMAT.given(options).upper()


def _feed_as_half(value: Value) -> None:
    own_type = value.type
    if not isinstance(own_type, TensorType) or own_type.dtype.kind == "O":
        problem = f"--input_fp16_nodes: input {value.node.name!r} is {own_type}, not numbers"
        raise GeError(problem, code="E10017")
    value.type = TensorType(to_dtype(DataType.DT_FLOAT16), own_type.shape)
    if own_type.dtype != value.dtype:
        value.replace_uses(cast(value, to_data_type(own_type.dtype)))
