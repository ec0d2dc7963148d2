"""From a segment to an artifact: lowering, fusion, memory and object code."""

from ge.hooks import Artifact, Options, Segment
from ge.options import standard
from ge_engine_cpu._assembly.assembler import assemble
from ge_engine_cpu._assembly.attention import with_attention, with_partial_attention
from ge_engine_cpu._assembly.fusion import (
    fuse,
    with_borders,
    without_dead_steps,
    without_output_copies,
)
from ge_engine_cpu._assembly.memory import kept_apart
from ge_engine_cpu._assembly.row_chains import with_row_chains
from ge_engine_cpu._assembly.streams import schedule
from ge_engine_cpu._assembly.tied_weights import with_tied_weights
from ge_engine_cpu._kernels.decoder_product import DecoderProduct
from ge_engine_cpu._lowering import Lowering, lower_segment
from ge_engine_cpu._target import Target
from ge_engine_cpu._tensors.sizes import tuning_for


def build(segment: Segment, target: Target, bfloat16: bool, options: Options) -> Artifact:
    with tuning_for(segment.typical_sizes):
        steps, results = lower_segment(Lowering(target, bfloat16), segment)
        steps = without_output_copies(with_attention(fuse(without_dead_steps(steps))))
        steps = with_tied_weights(with_partial_attention(steps))
        steps = with_row_chains(with_borders(steps))
        if results.caches:
            steps = [DecoderProduct.of(step) or step for step in steps]
        types = {node.name: node.type for node in segment.nodes}
        unshared = kept_apart(steps, types, standard.DISABLE_REUSE_MEMORY.is_on(options))
        return assemble(segment, schedule(steps, _most_streams(options)), results, target, unshared)


def _most_streams(options: Options) -> int:
    if standard.SINGLE_STREAM.is_on(options):
        return 1
    _, _, count = standard.MULTI_STREAM_MODE.given(options).partition(":")
    return max(int(count), 1) if count.strip().isdecimal() else 64
