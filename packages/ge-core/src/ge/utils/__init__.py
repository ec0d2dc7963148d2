"""The published `GeUtils`. The other names here have their homes in `ge.files` and `ge.samples`."""

from ge.files import read_text, write_atomically
from ge.samples import read_inputs, sample_inputs, write_arrays
from ge.utils.ge_utils import GeUtils

__all__ = [
    "GeUtils",
    "read_inputs",
    "read_text",
    "sample_inputs",
    "write_arrays",
    "write_atomically",
]
