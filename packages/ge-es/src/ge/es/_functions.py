"""The function of each operator, derived from its declaration."""

from __future__ import annotations

import collections
import functools
import inspect
import keyword
from collections.abc import Callable
from typing import Any, NamedTuple, get_args

from ge import ops
from ge.es.graph_builder import GraphBuilder
from ge.es.tensor_holder import TensorHolder
from ge.es.tensor_like import convert_to_tensor_holder, resolve_builder
from ge.graph import Graph, Value, expect

ALIASES = {"Matmul": "MatMul"}
_WITHOUT_FUNCTION = frozenset(
    {"Variable", "Switch", "StreamSwitch", "Merge", "StreamMerge"}
    | {"Enter", "Exit", "LoopCond", "NextIteration"}
)
_REQUIRED: Any = inspect.Parameter.empty
_INPUT_ANNOTATIONS = {
    "required": "Operand",
    "optional": "Operand | None",
    "dynamic": "Sequence[Operand]",
}


class Parameter(NamedTuple):
    name: str
    field: Any  # the declaration that it stands for
    annotation: str
    default: Any = _REQUIRED


def names() -> list[str]:
    """All that `resolve` knows."""
    declared = {n: cls for n, cls in ops.operators().items() if n not in _WITHOUT_FUNCTION}
    results = [f"{name}Output" for name, cls in declared.items() if len(cls.prototype.outputs) > 1]
    return sorted([*declared, *results, *(a for a in ALIASES if ALIASES[a] in declared)])


def resolve(name: str) -> Any:
    """An operator's function, or the class of its several outputs; None if there is none."""
    if name in _WITHOUT_FUNCTION:
        return None
    if operator := ops.find(name) or ops.find(ALIASES.get(name, name)):
        return _function(operator.prototype, operator.__doc__)
    operator = ops.find(name.removesuffix("Output"))
    if operator is None or len(operator.prototype.outputs) < 2:
        return None
    return _result_class(operator.prototype)


def parameters(prototype: ops.Prototype) -> list[Parameter]:
    """Inputs, the count of a dynamic output, subgraphs, attributes: the positional order."""
    found = []
    for port in prototype.inputs:
        default = None if port.kind == "optional" else _REQUIRED
        found.append(Parameter(identifier(port.name), port, _INPUT_ANNOTATIONS[port.kind], default))
    found += [
        Parameter(f"{o.name}_num", o, "int") for o in prototype.outputs if o.kind == "dynamic"
    ]
    for slot in prototype.subgraphs:
        annotation = "Sequence[Graph]" if slot.kind == "dynamic" else "Graph"
        found.append(Parameter(identifier(slot.name), slot, annotation))
    for attr in prototype.attrs:
        default = _REQUIRED if attr.required else attr.default
        annotation = _annotation(attr.type) + " | None" * (default is None)
        found.append(Parameter(identifier(attr.name), attr, annotation, default))
    return found


def signature(prototype: ops.Prototype) -> inspect.Signature:
    """As near as Python can say it: a call may also give the keyword-only part by position."""
    listed = parameters(prototype)
    optional = next((i for i, p in enumerate(listed) if p.default is not _REQUIRED), len(listed))
    keywords = next(
        (i for i, p in enumerate(listed) if i > optional and p.default is _REQUIRED), None
    )
    if keywords is None:
        keywords = len(listed)
    else:
        keywords = min(keywords, len(listed) - len(prototype.attrs))
    listed += [
        Parameter("owner_builder", None, "GraphBuilder | None", None),
        Parameter("node_name", None, "str | None", None),
    ]
    kinds = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
    return inspect.Signature(
        [
            inspect.Parameter(
                p.name, kinds[i >= keywords], default=p.default, annotation=p.annotation
            )
            for i, p in enumerate(listed)
        ],
        return_annotation=_result_annotation(prototype),
    )


def identifier(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def output_annotation(output: ops.Output) -> str:
    return "list[TensorHolder]" if output.kind == "dynamic" else "TensorHolder"


def _result_annotation(prototype: ops.Prototype) -> str:
    if len(prototype.outputs) > 1:
        return f"{prototype.type}Output"
    return output_annotation(prototype.outputs[0]) if prototype.outputs else "TensorHolder"


def _annotation(attr_type: Any) -> str:
    item = get_args(attr_type)
    return f"Sequence[{_annotation(item[0])}]" if item else attr_type.__name__


@functools.cache
def _result_class(prototype: ops.Prototype) -> Any:
    fields = [identifier(output.name) for output in prototype.outputs]
    return collections.namedtuple(f"{prototype.type}Output", fields, module="ge.es.all")


@functools.cache
def _function(prototype: ops.Prototype, doc: str | None) -> Callable[..., Any]:
    type = prototype.type
    listed = {parameter.name: parameter for parameter in parameters(prototype)}
    required = {name for name, parameter in listed.items() if parameter.default is _REQUIRED}
    inputs, counts, slots, attrs = (
        [(name, parameter.field) for name, parameter in listed.items() if parameter.field in fields]
        for fields in (prototype.inputs, prototype.outputs, prototype.subgraphs, prototype.attrs)
    )

    def function(
        *args: Any,
        owner_builder: GraphBuilder | None = None,
        node_name: str | None = None,
        **keywords: Any,
    ) -> Any:
        given = dict(zip(listed, args, strict=False))
        if len(args) > len(listed):
            raise TypeError(f"{type}() takes {len(listed)} arguments, not {len(args)}")
        for key, argument in keywords.items():
            if (name := identifier(key)) in given:
                raise TypeError(f"{type}() got {key!r} twice")
            if name not in listed:
                raise TypeError(f"{type}() has no argument {key!r}; it has {', '.join(listed)}")
            given[name] = argument
        if missing := [n for n in listed if n in required and given.get(n) is None]:
            raise TypeError(f"{type}() needs {', '.join(map(repr, missing))}")
        if owner_builder is not None:
            expect(owner_builder, GraphBuilder, "owner_builder")

        operands = [given.get(name) for name, _ in inputs]
        builder = resolve_builder(*operands, owner_builder=owner_builder)
        builder._require_open()
        count = _count(given[counts[0][0]], counts[0][0]) if counts else 1
        subgraphs = [
            expect(graph, Graph, name)
            for name, slot in slots
            for graph in (_listed(given[name], name) if slot.kind == "dynamic" else [given[name]])
        ]
        first = builder._add_op(
            type,
            [_connect(x, port, builder) for x, (_, port) in zip(operands, inputs, strict=True)],
            {attr.name: given[name] for name, attr in attrs if given.get(name) is not None},
            count,
            subgraphs,
            node_name,
        )
        return _result(prototype, first, count) if counts or len(prototype.outputs) > 1 else first

    function.__name__ = function.__qualname__ = type
    function.__module__, function.__doc__ = "ge.es.all", doc
    function.__signature__ = signature(prototype)  # type: ignore[attr-defined]
    return function


def _connect(
    operand: Any, port: ops.InputField[Any], builder: GraphBuilder
) -> Value | list[Value] | None:
    if port.kind == "dynamic":
        return [convert_to_tensor_holder(x, builder).value for x in _listed(operand, port.name)]
    return None if operand is None else convert_to_tensor_holder(operand, builder).value


def _listed(items: Any, name: str) -> list[Any]:
    return list(items) if isinstance(items, tuple) else expect(items, list, name)


def _count(count: int, name: str) -> int:
    if expect(count, int, name) < 0:
        raise ValueError(f"{name} must not be negative; got {count}")
    return count


def _result(prototype: ops.Prototype, first: TensorHolder, count: int) -> Any:
    holders = map(first.get_owner_builder().wrap, first.node.outputs)
    fields = [
        [next(holders) for _ in range(count)] if output.kind == "dynamic" else next(holders)
        for output in prototype.outputs
    ]
    return fields[0] if len(fields) == 1 else _result_class(prototype)(*fields)
