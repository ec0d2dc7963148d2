"""Testing passes and operators: apply, count, check equivalence, and fuzz."""

from ge.testing._applying import Applied, apply_passes, trace
from ge.testing._fuzzing import Fuzzed, FuzzFailure, fuzz_pass
from ge.testing._operators import Drawn, check_operator
from ge.testing._pattern_code import pattern_code
from ge.testing._verdicts import VerificationError

__all__ = [
    "Applied",
    "Drawn",
    "FuzzFailure",
    "Fuzzed",
    "VerificationError",
    "apply_passes",
    "check_operator",
    "fuzz_pass",
    "pattern_code",
    "trace",
]
