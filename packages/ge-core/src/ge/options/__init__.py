"""Options: the text that a user gives by key, and the records that say what a key means.

`ge.options.standard` has the records of the published options.
"""

from ge.options._mapping import Options
from ge.options._option import Option
from ge.options._values import (
    FILE,
    TEXT,
    TRUE_OR_FALSE,
    WHOLE_NUMBER,
    ZERO_OR_ONE,
    Values,
    matching,
    one_of,
)

__all__ = [
    "FILE",
    "TEXT",
    "TRUE_OR_FALSE",
    "WHOLE_NUMBER",
    "ZERO_OR_ONE",
    "Option",
    "Options",
    "Values",
    "matching",
    "one_of",
]
