"""Families: operator types that share one meaning.

`isinstance(ge.ops.bind(node), Transposes)` matches every twin, and the family's properties read
its operands whether a twin carries them as inputs or as attributes.
"""

from ge.ops._library._windows import Window
from ge.ops._library.channel_norms import BatchNorms, GroupNorms, InstanceNorm
from ge.ops._library.control_flow import Branches
from ge.ops._library.conversions import Casts
from ge.ops._library.convolutions import Convolutions
from ge.ops._library.gathers import Gathers
from ge.ops._library.joins import Concats, Splits
from ge.ops._library.layer_norms import LayerNorms, RmsNorm, Softmaxes
from ge.ops._library.padding import Pads
from ge.ops._library.pools import AveragePools, MaxPools, Pools
from ge.ops._library.products import GEMM, MatrixProducts
from ge.ops._library.reductions import Reductions
from ge.ops._library.repetition import Broadcasts, Fills, Tiles
from ge.ops._library.shapes import Reshapes
from ge.ops._library.slices import Slices, Span
from ge.ops._library.structure import Identities
from ge.ops._library.transposed_convolutions import TransposedConvolutions
from ge.ops._library.transposition import Transposes

__all__ = [
    "GEMM",
    "AveragePools",
    "BatchNorms",
    "Branches",
    "Broadcasts",
    "Casts",
    "Concats",
    "Convolutions",
    "Fills",
    "Gathers",
    "GroupNorms",
    "Identities",
    "InstanceNorm",
    "LayerNorms",
    "MatrixProducts",
    "MaxPools",
    "Pads",
    "Pools",
    "Reductions",
    "Reshapes",
    "RmsNorm",
    "Slices",
    "Softmaxes",
    "Span",
    "Splits",
    "Tiles",
    "TransposedConvolutions",
    "Transposes",
    "Window",
]
