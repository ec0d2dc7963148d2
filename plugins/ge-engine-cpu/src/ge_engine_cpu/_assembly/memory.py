"""The lifetimes of temporaries, with a step writing over an operand that it is the last to read."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ge.graph import Dim
from ge.runtime import ArenaPlan, Block, plan_arena
from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._tensors.buffers import Buffer, Temporary
from ge_engine_cpu._tensors.formulas import Load
from ge_engine_cpu._tensors.views import typical


@dataclass(frozen=True)
class Memory:
    block_of: dict[Buffer, int]
    block_bytes: list[Dim]
    plan: ArenaPlan


def plan_memory(
    steps: Sequence[Step], scratch: Sequence[Sequence[Buffer]], unshared: set[Step]
) -> Memory:
    """`scratch` has each step's own buffers. The results of `unshared` steps share no memory."""
    first: dict[Buffer, int] = {}
    last: dict[Buffer, int] = {}
    for time, step in enumerate(steps):
        for buffer in (*(view.buffer for view in (*step.reads, step.out)), *scratch[time]):
            if isinstance(buffer, Temporary):
                first.setdefault(buffer, time)
                last[buffer] = time
    for buffer in {step.out.buffer for step in unshared} & first.keys():
        first[buffer], last[buffer] = 0, len(steps)

    writers = Counter(step.out.buffer for step in steps)
    block_of: dict[Buffer, int] = {}
    block_bytes: list[Dim] = []
    blocks: list[Block] = []
    for buffer, time in first.items():
        step = steps[time]
        sole_result = buffer is step.out.buffer and writers[buffer] == 1 and step not in unshared
        donors = (
            (b for b in _overwritable(step) if last.get(b) == time) if sole_result else iter(())
        )
        if (donor := next(donors, None)) is not None:
            number = block_of[buffer] = block_of[donor]
            blocks[number] = blocks[number]._replace(last=last[buffer])
        else:
            block_of[buffer] = len(blocks)
            block_bytes.append(buffer.size * buffer.dtype.itemsize)
            blocks.append(Block(typical(block_bytes[-1]), time, last[buffer]))
    return Memory(block_of, block_bytes, plan_arena(blocks))


def kept_apart(steps: Sequence[Step], types: dict[str, str], everything: bool) -> set[Step]:
    """The steps of the nodes that `OP_NO_REUSE_MEM` lists, by name or by type."""
    listed = {name.strip() for name in os.environ.get("OP_NO_REUSE_MEM", "").split(",")}
    return {s for s in steps if everything or any({n, types[n]} & listed for n in s.nodes)}


def _overwritable(step: Step) -> list[Buffer]:
    """Buffers of which the step reads each element just where, and just before, it writes."""
    out = step.out
    loads = [term.view for term in step.epilogue.terms if isinstance(term, Load)]
    reads = [view.buffer for view in step.reads]
    return [
        view.buffer
        for view in loads
        if step.reads_in_place
        and (view.strides, view.offset, view.buffer.size)
        == (out.strides, out.offset, out.buffer.size)
        and view.dtype.itemsize == out.dtype.itemsize
        and reads.count(view.buffer) == loads.count(view)
    ]
