"""Finding attention among fused steps, whichever operators an exporter spelt it with."""

from collections import Counter
from collections.abc import Sequence

from ge_engine_cpu._codegen.values import F32
from ge_engine_cpu._kernels.attention import Attention
from ge_engine_cpu._kernels.product import Product
from ge_engine_cpu._kernels.rows import Softmax
from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._tensors.buffers import Temporary
from ge_engine_cpu._tensors.views import View


def with_attention(steps: Sequence[Step]) -> list[Step]:
    uses = Counter(view.buffer for step in steps for view in (*step.reads, *step.writes))
    writer = {step.out.buffer: step for step in steps}

    def private_writer(view: View) -> Step | None:
        """The step that writes just this view, for the sake of just this reading."""
        step = writer.get(view.buffer)
        private = (
            isinstance(view.buffer, Temporary) and uses[view.buffer] == 2 and view.dtype == F32
        )
        return step if private and step and step.out == view else None

    fused: dict[Step, Step | None] = {}
    for last in steps:
        if not isinstance(last, Product) or not _is_of_activations(last):
            continue
        if not isinstance(softmax := private_writer(last.a), Softmax):
            continue
        first = private_writer(softmax.x)
        if isinstance(first, Product) and _is_of_activations(first) and first not in fused:
            fused[first] = fused[softmax] = None
            fused[last] = Attention(
                out=last.out,
                epilogue=last.epilogue,
                nodes=first.nodes + softmax.nodes + last.nodes,
                queries=first.a,
                keys=_matrices(first),
                values=_matrices(last),
                before=first.epilogue,
                after=softmax.epilogue,
            )
    return [kept for step in steps if (kept := fused.get(step, step))]


def _is_of_activations(step: Product) -> bool:
    return not step.packed and step.a.rank == step.out.rank and step.a.dtype == F32


def _matrices(step: Product) -> View:
    """The right operand, with all the batch axes of the output."""
    shape = (*step.out.shape[:-2], *step.b.shape[-2:])
    return step.b.placed([*range(step.batch_rank), len(shape) - 2, len(shape) - 1], shape)
