"""Writing a PyTorch module as an AIR file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import fx
from torch.export.graph_signature import InputKind, OutputKind

from ge.error import GeError
from ge.graph.dims import Unknown
from ge_torch._builder import Unsupported
from ge_torch._partition import is_bookkeeping
from ge_torch._rules import decompositions
from ge_torch._tensors import to_array
from ge_torch._translation import Translation, describe, size_symbols
from ge_torch._upsampling import keep_upsampling_whole


def export(
    model: torch.nn.Module,
    args: tuple[Any, ...],
    path: str | os.PathLike[str],
    *,
    kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
) -> None:
    """Write `model`, with its weights, to an `.air` file that `atc` compiles.

    `args`, `kwargs` and `dynamic_shapes` are those of `torch.export.export`. The tensors among the
    arguments become the inputs, and the tensors of the result the outputs, both in order.
    """
    with torch.no_grad():
        program = torch.export.export(model, args, kwargs, dynamic_shapes=dynamic_shapes)
        keep_upsampling_whole(program.graph_module)
        program = program.run_decompositions(decompositions())
    graph, signature = program.graph, program.graph_signature
    if written := [s.target for s in signature.output_specs if s.kind != OutputKind.USER_OUTPUT]:
        raise GeError(
            f"cannot export a model that writes to {', '.join(map(repr, written))}; call "
            "model.eval(), or return the new values"
        )
    specs = dict(zip(graph.find_nodes(op="placeholder"), signature.input_specs, strict=True))
    weights = {node: str(s.target) for node, s in specs.items() if s.kind != InputKind.USER_INPUT}
    translation = Translation(weights, (), size_symbols(graph))
    try:
        inputs = [translation.value(n) for n in specs if n not in weights and _is_tensor(n)]
    except (Unsupported, Unknown) as error:
        raise GeError(
            f"cannot export a model with these inputs: GE does not work {error}"
        ) from error
    _translate(graph, translation)
    results = [node for node in graph.output_node().args[0] if _is_tensor(node)]
    if not results:
        raise GeError("cannot export a model that returns no tensor")
    feeds = translation.finish([*map(translation.value, results)])
    state: dict[str, Any] = {**program.state_dict, **program.constants}
    constants = {f.value: to_array(state[weights[f.source]]) for f in feeds if f.source in weights}
    names = [f"output_{index}" for index in range(len(results))]
    translation.instantiate(Path(path).stem, inputs, constants, names).save_to_air(path)


def _translate(graph: fx.Graph, translation: Translation) -> None:
    refused: dict[str, None] = {}
    for node in graph.nodes:
        only_checks = node.target is torch.ops.aten._assert_tensor_metadata.default
        if node.op == "call_function" and not (only_checks or is_bookkeeping(node)):
            try:
                translation.add(node)
            except Unsupported as refusal:
                refused[describe(node, refusal)] = None
    if refused:
        raise GeError(
            f"cannot export the model: GE does not take {'; '.join(refused)}. "
            'torch.compile(model, backend="ge") runs such operators in PyTorch.'
        )


def _is_tensor(node: object) -> bool:
    return isinstance(node, fx.Node) and isinstance(node.meta.get("val"), torch.Tensor)
