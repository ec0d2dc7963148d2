"""The class of every built-in operator, for rule tables and type annotations.

`library.Cumsum` is always the built-in declaration, even if a plugin declares a `Cumsum`.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ge.ops._library.activations import *  # noqa: F403
    from ge.ops._library.adaptive_pools import *  # noqa: F403
    from ge.ops._library.arithmetic import *  # noqa: F403
    from ge.ops._library.attention import *  # noqa: F403
    from ge.ops._library.block_quantization import *  # noqa: F403
    from ge.ops._library.channel_norms import *  # noqa: F403
    from ge.ops._library.control_flow import *  # noqa: F403
    from ge.ops._library.conversions import *  # noqa: F403
    from ge.ops._library.convolutions import *  # noqa: F403
    from ge.ops._library.decoding import *  # noqa: F403
    from ge.ops._library.devices import *  # noqa: F403
    from ge.ops._library.dynamic_recurrent import *  # noqa: F403
    from ge.ops._library.einsum import *  # noqa: F403
    from ge.ops._library.functions import *  # noqa: F403
    from ge.ops._library.gathers import *  # noqa: F403
    from ge.ops._library.joins import *  # noqa: F403
    from ge.ops._library.layer_norms import *  # noqa: F403
    from ge.ops._library.logic import *  # noqa: F403
    from ge.ops._library.lookups import *  # noqa: F403
    from ge.ops._library.onnx_attention import *  # noqa: F403
    from ge.ops._library.onnx_casting import *  # noqa: F403
    from ge.ops._library.onnx_layers import *  # noqa: F403
    from ge.ops._library.onnx_pooling import *  # noqa: F403
    from ge.ops._library.onnx_quantization import *  # noqa: F403
    from ge.ops._library.onnx_sequences import *  # noqa: F403
    from ge.ops._library.onnx_signal import *  # noqa: F403
    from ge.ops._library.onnx_tensors import *  # noqa: F403
    from ge.ops._library.ordering import *  # noqa: F403
    from ge.ops._library.padding import *  # noqa: F403
    from ge.ops._library.pools import *  # noqa: F403
    from ge.ops._library.products import *  # noqa: F403
    from ge.ops._library.quantization import *  # noqa: F403
    from ge.ops._library.randomness import *  # noqa: F403
    from ge.ops._library.rearrangement import *  # noqa: F403
    from ge.ops._library.recurrent import *  # noqa: F403
    from ge.ops._library.reductions import *  # noqa: F403
    from ge.ops._library.repetition import *  # noqa: F403
    from ge.ops._library.resizing import *  # noqa: F403
    from ge.ops._library.sampling import *  # noqa: F403
    from ge.ops._library.scatters import *  # noqa: F403
    from ge.ops._library.shapes import *  # noqa: F403
    from ge.ops._library.signal import *  # noqa: F403
    from ge.ops._library.slices import *  # noqa: F403
    from ge.ops._library.structure import *  # noqa: F403
    from ge.ops._library.suppression import *  # noqa: F403
    from ge.ops._library.transformer_blocks import *  # noqa: F403
    from ge.ops._library.transposed_convolutions import *  # noqa: F403
    from ge.ops._library.transposition import *  # noqa: F403
    from ge.ops._library.variables import *  # noqa: F403
else:
    from ge.ops._library import declare_all
    from ge.ops._registry import built_in_operators

    declare_all()
    globals().update(built_in_operators)
    __all__ = sorted(built_in_operators)
