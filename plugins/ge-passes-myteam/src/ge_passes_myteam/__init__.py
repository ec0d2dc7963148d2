"""Importing this package registers its passes; the entry point in pyproject.toml does that."""

from .matmul_bias import MatMulBiasPass
from .swish import SwishPass

__all__ = ["MatMulBiasPass", "SwishPass"]
