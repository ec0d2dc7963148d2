"""Testing passes: apply them, count operators, check equivalence, and fuzz."""

from ge.testing._applying import Applied, apply_passes, trace
from ge.testing._fuzzing import Fuzzed, FuzzFailure, fuzz_pass
from ge.testing._verdicts import VerificationError

__all__ = [
    "Applied",
    "FuzzFailure",
    "Fuzzed",
    "VerificationError",
    "apply_passes",
    "fuzz_pass",
    "trace",
]
