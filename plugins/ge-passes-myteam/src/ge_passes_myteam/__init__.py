"""Importing this package registers its passes; the entry point in pyproject.toml does that."""

from .add_norm import AddNormPass
from .attention import AttentionPass
from .matmul_bias import MatMulBiasPass
from .projections import MergeQkvPass, SwiGluPass
from .rms_norm import RmsNormPass
from .rotary import RotaryPass
from .swish import SwishPass

__all__ = [
    "AddNormPass",
    "AttentionPass",
    "MatMulBiasPass",
    "MergeQkvPass",
    "RmsNormPass",
    "RotaryPass",
    "SwiGluPass",
    "SwishPass",
]
