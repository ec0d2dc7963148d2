"""Compiling graphs to `.om` files, alone or as a bundle that shares variables."""

from ge.offline_compile._bundle import load_bundle
from ge.offline_compile.offline_compile import (
    GraphWithOptions,
    ModelBuffer,
    build_finalize,
    build_initialize,
    build_model,
    bundle_build_model,
    bundle_save_model,
    save_model,
)

__all__ = [
    "GraphWithOptions",
    "ModelBuffer",
    "build_finalize",
    "build_initialize",
    "build_model",
    "bundle_build_model",
    "bundle_save_model",
    "load_bundle",
    "save_model",
]
