"""Finding attention among fused steps, whichever operators an exporter spelt it with."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ge.graph import dims
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.values import F32
from ge_engine_cpu._kernels.attention import Attention
from ge_engine_cpu._kernels.decoding import PartialAttention
from ge_engine_cpu._kernels.product import Product
from ge_engine_cpu._kernels.rows import Softmax
from ge_engine_cpu._kernels.step import Map, Step
from ge_engine_cpu._tensors.buffers import Temporary
from ge_engine_cpu._tensors.formulas import RESULT, Apply, Conversion, Formula, Load
from ge_engine_cpu._tensors.views import View, moved_view


def with_attention(steps: Sequence[Step]) -> list[Step]:
    uses = Counter(view.buffer for step in steps for view in (*step.reads, *step.writes))
    writer = {step.out.buffer: step for step in steps}

    def only_writer(view: View) -> Step | None:
        """The step that writes this view's buffer, for the sake of just this reading."""
        private = isinstance(view.buffer, Temporary) and uses[view.buffer] == 2
        return writer.get(view.buffer) if private else None

    def private_writer(view: View) -> Step | None:
        step = only_writer(view)
        return step if step and step.out == view and view.dtype == F32 else None

    fused: dict[Step, Step | None] = {}

    def grouped(attention: Attention) -> Attention:
        copies = [only_writer(view) for view in (attention.keys, attention.values)]
        if found := _without_repeated_heads(attention, *copies):
            fused.update(dict.fromkeys(filter(None, copies)))
        return found or attention

    for last in steps:
        if isinstance(last, Attention):
            fused[last] = grouped(last)
        if not isinstance(last, Product) or not _is_of_activations(last):
            continue
        written = only_writer(last.a)
        softmax = _seen_as(written, last.a) if isinstance(written, Softmax) else None
        if written is None or softmax is None:
            continue
        first = private_writer(softmax.x)
        if isinstance(first, Product) and _is_of_activations(first) and first not in fused:
            fused[first] = fused[written] = None
            attention = Attention(
                out=last.out,
                epilogue=last.epilogue,
                nodes=first.nodes + softmax.nodes + last.nodes,
                queries=first.a,
                keys=_matrices(first),
                values=_matrices(last),
                before=first.epilogue,
                after=_without_idle_casts(softmax.epilogue),
            )
            fused[last] = grouped(attention)
    return [kept for step in steps if (kept := fused.get(step, step))]


def with_partial_attention(steps: Sequence[Step]) -> list[Step]:
    """Before each attention that may be a decoding step, put the step that reads its cache."""
    split: list[Step] = []
    for step in steps:
        if isinstance(step, Attention) and (partial := PartialAttention.of(step)):
            split += [partial, replace(step, partials=partial.out)]
        else:
            split.append(step)
    return split


def _seen_as(softmax: Softmax, shares: View) -> Softmax | None:
    """With `shares` as its result. Converting an old opset flattens the rows around a softmax."""
    out = softmax.out
    if out == shares:
        return softmax
    same_rows = (out.shape[-1], out.strides[-1]) == (shares.shape[-1], shares.strides[-1])
    if not (same_rows and out.is_whole and shares.is_whole):
        return None
    if not all(moved_view(view, out, shares) for view in (softmax.x, *softmax.epilogue.views)):
        return None
    return softmax.with_views(lambda view: moved_view(view, out, shares) or view)


def _without_repeated_heads(
    step: Attention, key_copy: Step | None, value_copy: Step | None
) -> Attention | None:
    """Grouped-query attention, where an exporter has copied each head of the cache for each head of
    its group. With the heads split as [key head, group], the cache can be read where it lies."""
    if not (isinstance(key_copy, Map) and isinstance(value_copy, Map)) or step.out.rank < 3:
        return None
    sources = [_copied(copy.epilogue) for copy in (key_copy, value_copy)]
    if sources[0] is None or sources[1] is None:
        return None
    repeats = [
        n for n, stride in zip(sources[0].shape, sources[0].strides, strict=True) if stride == 0
    ]
    batch, group = step.out.shape[:-2], dims.product(repeats)
    axis = max((n for n, size in enumerate(batch) if size != 1), default=0)  # that of the heads
    if group == 1 or step.out.shape[axis] % group != 0:
        return None
    grouped = step.with_views(lambda view: view.split(axis, view.shape[axis] // group, group))
    keys, values = (
        moved_view(source, copy.out, view) if copy.out.is_whole and view.is_whole else None
        for source, copy, view in (
            (sources[0], key_copy, grouped.keys),
            (sources[1], value_copy, grouped.values),
        )
    )
    nodes = key_copy.nodes + value_copy.nodes + step.nodes
    return replace(grouped, keys=keys, values=values, nodes=nodes) if keys and values else None


def _copied(formula: Formula) -> View | None:
    """The view that `formula` loads, if it does no more than widen that."""
    while isinstance(formula, Apply) and isinstance(formula.function, Conversion):
        (source,) = formula.arguments
        is_own_type = isinstance(source, Load) and source.view.dtype == formula.function.dtype
        if formula.function.dtype != F32 and not is_own_type:
            return None
        formula = source
    return (
        formula.view
        if isinstance(formula, Load) and in_registers(formula.view.dtype) == F32
        else None
    )


def _without_idle_casts(after: Formula) -> Formula:
    """`RESULT` itself, if the shares are only cast to float32. That spares a pass over them."""
    terms = (term for term in after.terms if term is not RESULT)
    idle = all(isinstance(term, Apply) and term.function == Conversion(F32) for term in terms)
    return RESULT if idle else after


def _is_of_activations(step: Product) -> bool:
    return not step.packed and step.a.rank == step.out.rank and step.a.dtype == F32


def _matrices(step: Product) -> View:
    """The right operand, with all the batch axes of the output."""
    shape = (*step.out.shape[:-2], *step.b.shape[-2:])
    return step.b.placed([*range(step.batch_rank), len(shape) - 2, len(shape) - 1], shape)
