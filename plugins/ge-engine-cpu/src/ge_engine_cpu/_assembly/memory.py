"""The lifetimes of temporaries, with a step writing over an operand that it is the last to read."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ge.graph import Dim
from ge.runtime import ArenaPlan, Block, plan_arena
from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._tensors.buffers import Buffer, Temporary
from ge_engine_cpu._tensors.formulas import Load
from ge_engine_cpu._tensors.sizes import typical


@dataclass(frozen=True)
class Memory:
    """The arena block that holds each temporary, the blocks' sizes, and their placement."""

    block_of: dict[Buffer, int]
    block_bytes: list[Dim]
    plan: ArenaPlan


def plan_memory(
    waves: Sequence[Sequence[Step]], scratch: Mapping[Step, Sequence[Buffer]], unshared: set[Step]
) -> Memory:
    """The steps of a wave may run at once. The results of `unshared` steps share no memory."""
    first: dict[Buffer, tuple[int, Step]] = {}
    last: dict[Buffer, int] = {}
    last_readers: dict[Buffer, set[Step]] = {}
    for time, wave in enumerate(waves):
        readers: dict[Buffer, set[Step]] = defaultdict(set)
        for step in wave:
            for view in step.reads:
                readers[view.buffer].add(step)
            for buffer in (*(view.buffer for view in (*step.reads, *step.writes)), *scratch[step]):
                if isinstance(buffer, Temporary):
                    first.setdefault(buffer, (time, step))
                    last[buffer] = time
        last_readers |= readers
    apart = {view.buffer for step in unshared for view in step.writes}
    writers = Counter(view.buffer for wave in waves for step in wave for view in step.writes)

    block_of: dict[Buffer, int] = {}
    block_bytes: list[Dim] = []
    blocks: list[Block] = []
    for buffer, (time, step) in first.items():
        sole_result = buffer is step.out.buffer and writers[buffer] == 1 and buffer not in apart
        donors = [
            donor
            for donor in (_overwritable(step) if sole_result else ())
            if donor in block_of and donor not in apart and last_readers[donor] == {step}
        ]
        if donors:
            number = block_of[buffer] = block_of[donors[0]]
            blocks[number] = blocks[number]._replace(last=last[buffer])
        else:
            block_of[buffer] = len(blocks)
            block_bytes.append(buffer.size * buffer.dtype.itemsize)
            lifetime = (0, len(waves)) if buffer in apart else (time, last[buffer])
            blocks.append(Block(typical(block_bytes[-1]), *lifetime))
    return Memory(block_of, block_bytes, plan_arena(blocks))


def kept_apart(steps: Sequence[Step], types: dict[str, str], everything: bool) -> set[Step]:
    """The steps of the nodes that `OP_NO_REUSE_MEM` lists, by name or by type."""
    listed = {name.strip() for name in os.environ.get("OP_NO_REUSE_MEM", "").split(",")}
    return {s for s in steps if everything or any({n, types[n]} & listed for n in s.nodes)}


def _overwritable(step: Step) -> list[Buffer]:
    """Buffers of which the step reads each element just where, and just before, it writes."""
    if not step.writes_each_element_once:
        return []
    out = step.out
    loads = [term.view for term in step.epilogue.terms if isinstance(term, Load)]
    reads = [view.buffer for view in step.reads]
    return [
        view.buffer
        for view in loads
        if (view.strides, view.offset, view.buffer.size)
        == (out.strides, out.offset, out.buffer.size)
        and view.dtype.itemsize == out.dtype.itemsize
        and reads.count(view.buffer) == loads.count(view)
    ]
