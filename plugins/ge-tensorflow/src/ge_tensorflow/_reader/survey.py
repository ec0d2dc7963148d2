"""Checking a whole model before any of it is converted: its operators, and its size."""

from ge.error import GeError
from ge.graph import limits
from ge_tensorflow._reader.functions import Function, Node
from ge_tensorflow._registry import GROUP, converters_of

MAX_CALL_DEPTH = 64
"""Functions, branches and loops within one another."""

_HINTS = {
    ("Variable", "VariableV2", "VarHandleOp", "ReadVariableOp", "AssignVariableOp", "Assign"): (
        "The graph has variables, so it is not frozen. Freeze it with "
        "convert_variables_to_constants_v2, or in TensorFlow 1 with convert_variables_to_constants."
    ),
    ("Merge", "Switch", "Enter", "Exit", "NextIteration", "LoopCond"): (
        "Switch and Merge are read only as the whole loops and conditions that tf.while_loop and "
        "tf.cond make, and a tensor within a loop cannot be an output."
    ),
    ("DecodeWav", "AudioSpectrogram", "Mfcc", "DecodeJpeg", "DecodePng", "IteratorGetNext"): (
        "Read and decode the data outside the model, and freeze it with a Placeholder there."
    ),
}


def check_convertible(main: Function) -> None:
    """Raise one `GeError` that lists every unsupported operator, or says which limit is passed."""
    unsupported: dict[str, dict[Node, None]] = {}
    extents: dict[Function, tuple[int, int]] = {}

    def extent(function: Function, callers: tuple[Function, ...]) -> tuple[int, int]:
        """The number of its nodes once its calls are inlined, and the depth of those calls."""
        if function in callers:
            raise GeError(f"the function {function.name!r} calls itself", code="E16002")
        if function not in extents and len(callers) <= MAX_CALL_DEPTH:
            called = []
            for node in function.steps:
                if converters_of(node.op):
                    called += [extent(inner, (*callers, function)) for inner in node.functions]
                else:
                    unsupported.setdefault(node.op, {})[node] = None
            count = len(function.steps) + sum(count + 1 for count, _ in called)
            extents[function] = count, max((depth + 1 for _, depth in called), default=0)
        count, depth = extents.get(function, (0, 0))
        limits.check_count(len(callers) + depth, MAX_CALL_DEPTH, "it", "levels of calls or more")
        return count, depth

    count, _ = extent(main, ())
    limits.check_count(count, limits.MAX_NODES, "it", "nodes once its functions are inlined")
    if unsupported:
        raise GeError(_listing(unsupported), code="E16002")


def _listing(unsupported: dict[str, dict[Node, None]]) -> str:
    lines = [f"it has {_counted(len(unsupported), 'operator type')} with no converter:"]
    for op, nodes in unsupported.items():
        lines.append(f"  {op} ({_counted(len(nodes), 'node')}, such as {next(iter(nodes)).name!r})")
    lines += (hint for ops, hint in _HINTS.items() if not unsupported.keys().isdisjoint(ops))
    lines.append(
        "--out_nodes cuts off what follows the outputs that you need. To add a converter, use "
        f"ge_tensorflow.conversion.converter in a module that the entry-point group {GROUP} names."
    )
    return "\n".join(lines)


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"
