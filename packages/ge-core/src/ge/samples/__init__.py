"""Sample data for a model: seeded inputs, and arrays in NumPy's files."""

from ge.samples._array_files import read_arrays, read_inputs, write_arrays
from ge.samples._seeding import sample_inputs

__all__ = ["read_arrays", "read_inputs", "sample_inputs", "write_arrays"]
