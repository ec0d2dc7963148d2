"""Helpers for programs and plugins."""

from ge.files import read_text, write_atomically
from ge.utils._array_files import read_arrays, read_inputs, write_arrays
from ge.utils._samples import sample_inputs
from ge.utils.ge_utils import GeUtils

__all__ = [
    "GeUtils",
    "read_arrays",
    "read_inputs",
    "read_text",
    "sample_inputs",
    "write_arrays",
    "write_atomically",
]
