"""The backend that `torch.compile` calls with each graph that it captures."""

import functools
import itertools
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.utils import make_boxed_func
from torch._guards import TracingContext
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ge.error import GeError, GeWarning
from ge.hooks import Options
from ge_torch import _options
from ge_torch._partition import Partition
from ge_torch._rules import decompositions
from ge_torch._runner import Runner
from ge_torch._upsampling import keep_upsampling_whole

_LARGE_TABLE = 2**20  # elements; a smaller one may hold positions, whose look-up folds
_graph_numbers = itertools.count()
_OWN_OPTIONS = [option.key for option in _options.ALL]
_reported: set[tuple[str, str | None]] = set()  # so that a recompilation does not warn again


def backend(
    module: fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, str] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What `backend="ge"` names. `options` are GE options, as `Session` takes them."""
    if mode is not None:
        raise GeError(f"the ge backend has no mode {mode!r}; leave it out, and use `options`")
    checked = Options(options)
    results = module.graph.output_node().all_input_nodes
    if any(getattr(node.meta.get("example_value"), "requires_grad", False) for node in results):
        _warn_of_gradients()
        return module.forward

    def leave_to_pytorch(aten: fx.GraphModule, inputs: Sequence[Any]) -> Any:
        _warn_of_gradients()  # they reach an input that is written in place
        return make_boxed_func(aten.forward)

    keep_upsampling_whole(module)
    names = [*map(_users_name, module.graph.find_nodes(op="placeholder"))]
    return aot_autograd(
        inference_compiler=functools.partial(_compile, checked, names),
        fw_compiler=leave_to_pytorch,
        decompositions=decompositions(),
    )(module, example_inputs)


backend.reset = _reported.clear  # type: ignore[attr-defined]  # `torch.compiler.reset` calls it


def _compile(
    options: Options, names: Sequence[str], module: fx.GraphModule, inputs: Sequence[Any]
) -> Any:
    """`module` is pure: AOTAutograd writes back the inputs that the program changes."""
    for key in options:
        if key.lower().startswith("ge.torch.") and key not in _OWN_OPTIONS:
            _warn(f"there is no option {key}; the backend has {' and '.join(_OWN_OPTIONS)}")
    placeholders = module.graph.find_nodes(op="placeholder")
    origins = {node: getattr(node.meta.get("desc"), "idx", None) for node in placeholders}
    partition = Partition(module, {n: names[i] for n, i in origins.items() if i is not None})
    for operator, node in partition.refused.items():
        if (place := (operator, node.stack_trace)) not in _reported:
            _warn(f"GE does not take {operator}, so that runs in PyTorch")
            _reported.add(place)
    weights = _weights(placeholders) if _options.PACK_WEIGHTS.is_on(options) else set()

    def make_runner(*translated: Any) -> Runner:
        return Runner(f"graph_{next(_graph_numbers)}", options, weights, *translated)

    return make_boxed_func(partition.assemble(make_runner).forward)


def _weights(placeholders: Sequence[fx.Node]) -> set[fx.Node]:
    """The parameters and buffers that are worth packing, and that the graph does not write."""
    facts = TracingContext.get().fw_metadata
    assert facts is not None
    return {
        placeholders[index]
        for index in facts.static_input_indices
        if not facts.input_info[index].mutates_data and not _is_large_table(placeholders[index])
    }


def _is_large_table(weight: fx.Node) -> bool:
    """Its rows are best read where they lie: that needs no copy, and no check for changes."""
    looked_up = all(user.target is torch.ops.aten.embedding.default for user in weight.users)
    return (
        bool(weight.users)
        and looked_up
        and statically_known_true(weight.meta["val"].numel() >= _LARGE_TABLE)
    )


def _users_name(placeholder: fx.Node) -> str:
    """`fc.weight` for `L['self']._modules['fc']._parameters['weight']`."""
    source = getattr(placeholder.meta.get("grapharg"), "source", None)
    words = re.findall(r"\w+", source.name)[1:] if source else []
    noise = ("self", "args", "kwargs", "_modules", "_parameters", "_buffers")
    return ".".join(word for word in words if word not in noise) or placeholder.name


def _warn_of_gradients() -> None:
    _warn(
        "this call needs gradients, so it runs in PyTorch and not in GE. For inference, call the "
        "model under torch.no_grad() or torch.inference_mode()"
    )


def _warn(message: str) -> None:
    warnings.warn(message, GeWarning, stacklevel=1)
