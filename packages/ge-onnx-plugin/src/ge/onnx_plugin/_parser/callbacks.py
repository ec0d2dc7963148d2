"""Converting a node by the callbacks of a parser plugin."""

import base64
import itertools
import json
import traceback
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
from google.protobuf.message import Message

from ge import ops
from ge.error import GeError
from ge.graph import Graph, OperatorDraft, Value
from ge.hooks import describe_exception
from ge.onnx_plugin._node import OnnxNode
from ge.onnx_plugin._parser_plugins import Claim
from ge.onnx_plugin.conversion import Conversion

_SCALAR_KEYS = {1: "f", 2: "i", 3: "s"}  # by ONNX's number for the attribute's type


def convert_by_plugin(claim: Claim, origin_type: str, c: Conversion) -> Sequence[Value]:
    prototype = ops.lookup(claim.plugin.target, "the target of its plugin: ").prototype
    draft = _parsed(claim, origin_type, prototype, c)
    for role, ports, names in (
        ("input", draft.inputs, c.proto.input),
        ("output", draft.outputs, c.proto.output),
    ):
        if any(names[sum(ports.values()) :]):
            raise ValueError(
                f"it has {len(names)} {role}s, but the plugin's {draft.type} has ports for "
                f"{sum(ports.values())}. Add them with register_{role} or register_dynamic_{role}."
            )
    if "decompose" in claim.callbacks:
        return _decomposed(claim, draft, c)
    if prototype.subgraphs:
        raise ValueError(f"its target {draft.type} needs a graph: bind a decompose callback")
    inputs = iter(c.inputs)
    groups = {name: list(itertools.islice(inputs, count)) for name, count in draft.inputs.items()}
    operands = [
        groups[field.name] if field.kind == "dynamic" else next(iter(groups[field.name]), None)
        for field in prototype.inputs
    ]
    for name in groups.keys() - prototype.input_named.keys():
        if any(groups[name]):
            raise ValueError(f"{draft.type} has no input {name!r}, and nothing decomposes it")
    flags = (attr.name for attr in prototype.attrs if attr.type is bool)
    attrs = draft.attrs | {name: bool(draft.attrs[name]) for name in flags if _is_bit(draft, name)}
    counts = [draft.outputs[field.name] for field in prototype.dynamic_outputs]
    return c.node(draft.type, operands, attrs, main=True, outputs=counts).outputs


def _is_bit(draft: OperatorDraft, name: str) -> bool:
    """ONNX has no bools, so plugins relay 0 and 1."""
    return type(draft.attrs.get(name)) is int and draft.attrs[name] in (0, 1)


def _parsed(
    claim: Claim, origin_type: str, prototype: ops.Prototype, c: Conversion
) -> OperatorDraft:
    types = [value.type if value else None for value in c.inputs]
    draft = OperatorDraft(
        c.name,
        prototype.type,
        dict(prototype.defaults),
        {field.name: int(field.kind != "dynamic") for field in prototype.inputs},
        {field.name: int(field.kind != "dynamic") for field in prototype.outputs},
        types,
    )
    with draft.lent(writable=True) as target:
        if "parse_operator" in claim.callbacks:
            original = OperatorDraft(c.name, origin_type, _as_json(c.proto), input_types=types)
            with original.lent(writable=False) as source:
                _call(claim, "parse_operator", type(None), source, target)
        elif "parse_node" in claim.callbacks:
            _call(claim, "parse_node", type(None), OnnxNode._of(c, origin_type), target)
        elif not any(draft.outputs.values()):
            draft.inputs, draft.outputs = {"x": len(c.inputs)}, {"y": len(c.proto.output)}
    return draft


def _decomposed(claim: Claim, draft: OperatorDraft, c: Conversion) -> Sequence[Value]:
    with draft.lent(writable=False) as source:
        graph: Graph = _call(claim, "decompose", Graph, source)
    if len(graph.outputs) > sum(draft.outputs.values()) or any(
        c.proto.output[len(graph.outputs) :]
    ):
        raise ValueError(
            f"the graph from decompose has {len(graph.outputs)} outputs, where the node has "
            f"{len(c.proto.output)} and {sum(draft.outputs.values())} are registered"
        )
    try:
        nodes, results = c.graph.inline(graph, c.inputs, f"{c.name}/")
    except RuntimeError as error:
        raise ValueError(f"the graph from decompose does not fit the node: {error}") from error
    for node in nodes:
        c.adopt(node)
    return results


def _call(claim: Claim, kind: str, returns: type, *arguments: object) -> Any:
    callback = claim.callbacks[kind]
    try:
        result = callback(*arguments)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename == callback.__code__.co_filename]
        where = f"\n  {own[-1].filename}, line {own[-1].lineno}: {own[-1].line}" if own else ""
        raise GeError(f"its plugin's {kind} raised {describe_exception(error)}{where}") from error
    if not isinstance(result, returns):
        code, wanted = callback.__code__, "a Graph" if returns is Graph else "None"
        raise GeError(
            f"TypeError: its plugin's {kind} must return {wanted}, not {type(result).__name__} "
            f"({code.co_filename}, line {code.co_firstlineno})"
        )
    return result


def _as_json(node: onnx.NodeProto) -> dict[str, Any]:
    entries = [_mirror(attribute) for attribute in node.attribute]
    return {"attribute": json.dumps({"attribute": entries})} if entries else {}


def _mirror(message: Message) -> Mapping[str, Any]:
    """A message under ONNX's field names. `raw_data` is in base64, and `f` is text."""

    def plain(name: str, value: Any) -> Any:
        if isinstance(value, Message):
            return _mirror(value)
        if isinstance(value, bytes):
            return (base64.b64encode(value) if name == "raw_data" else value).decode(
                errors="replace"
            )
        return value if isinstance(value, str | int | float) else [plain(name, v) for v in value]

    fields = {field.name: plain(field.name, value) for field, value in message.ListFields()}
    if isinstance(message, onnx.AttributeProto) and (key := _SCALAR_KEYS.get(message.type)):
        fields[key] = f"{message.f:g}" if key == "f" else plain(key, getattr(message, key))
    return fields
