"""Converting the nodes of a function, one after another."""

from collections.abc import Sequence
from typing import Any

from ge.error import GeError, PluginError
from ge.graph import Value
from ge.graph.dims import Unknown
from ge.ops import Term
from ge_tensorflow._building import Region
from ge_tensorflow._control_flow import Operand
from ge_tensorflow._reader.functions import Function, Node, Tensor
from ge_tensorflow._registry import converters_of
from ge_tensorflow._tensor_lists import TensorList
from ge_tensorflow.conversion import Conversion

# What converting a node with the wrong inputs or attributes ends in.
_NODE_FAULTS = (GeError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError)


class NodeError(GeError):
    """A failure to convert a node. `needs_shapes` says that knowing more shapes might mend it."""

    needs_shapes = False


def call(
    function: Function, region: Region, arguments: Sequence[Operand], caller: str = ""
) -> list[Operand]:
    """Add the nodes of `function` to `region`, and give its results."""
    if len(arguments) != len(function.parameters):
        counts = f"{len(function.parameters)} arguments, not {len(arguments)}"
        raise ValueError(f"the function {function.name!r} takes {counts}")
    operands = dict(zip(function.parameters, arguments, strict=True))
    prefix = f"{caller}/" if function.has_own_names else ""

    def operand(tensor: Tensor) -> Operand:
        if tensor not in operands:
            node = f"node {prefix + tensor.node!r} ({function.nodes[tensor.node].op})"
            raise NodeError(f"{node} gives no output {tensor.port}", code="E16001")
        return operands[tensor]

    for node in function.steps:
        results = _convert(node, prefix + node.name, region, [*map(operand, node.inputs)])
        for port, result in enumerate(results):
            operands.setdefault(Tensor(node.name, port), result)
    return [*map(operand, function.results)]


def _convert(node: Node, name: str, region: Region, operands: list[Operand]) -> list[Operand]:
    subject, reason = f"node {name!r} ({node.op})", Exception()
    for converter in converters_of(node.op):
        c = Conversion(region, name, node.op, operands, node.attrs)
        try:
            results = _as_operands(converter.convert(c))
        except (NotImplementedError, Unknown) as declined:
            reason = declined  # the compiler drops any nodes that it has left behind
            continue
        except (NodeError, PluginError):
            raise
        except _NODE_FAULTS as error:
            is_attribute = isinstance(error, KeyError) and error.args[0] not in node.attrs
            problem = f"its attribute {error} is missing" if is_attribute else error
            code = getattr(error, "code", None) or "E14001"
            where = "" if str(problem).startswith(subject) else f"{subject}: "
            raise NodeError(f"{where}{problem}", code=code) from error
        if len(results) > 1 and not converter.outputs:
            raise PluginError(
                f"the converter of {node.op} in {converter.module} gives several results, so it "
                "must name them: @converter(..., outputs=[...])",
                code="E13029",
            )
        _name_results(c, results)
        return results
    why = f"it needs {reason} at compile time" if isinstance(reason, Unknown) else reason
    failure = NodeError(f"{subject}: this form is not supported: {why}", code="E16002")
    failure.needs_shapes = isinstance(reason, Unknown)
    raise failure


def _as_operands(results: object) -> list[Operand]:
    items = results if isinstance(results, list | tuple) else [results]
    operands: list[Any] = [item.value if isinstance(item, Term) else item for item in items]
    if not all(isinstance(operand, Value | TensorList) for operand in operands):
        raise TypeError(f"its converter must return terms, not {results!r}")
    return operands


def _name_results(c: Conversion, results: Sequence[Operand]) -> None:
    added = set(c.added)
    for port, result in enumerate(results):
        if isinstance(result, Value) and result.node in added and result.name is None:
            result.name = str(Tensor(c.name, port))
