"""Return codes, and the decorators that turn a function that raises into one that gives a code."""

import functools
import logging
import operator
import threading
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, ParamSpec, SupportsIndex, TypeVar

from ge.error import GeError, InputError
from ge.runtime._addresses import BadAddress

P = ParamSpec("P")
T = TypeVar("T")

logger = logging.getLogger("acl")
_recent = threading.local()


class Code(IntEnum):
    BAD_ARGUMENT = 100000
    INITIALISED_TWICE = 100002
    BAD_FILE = 100003
    UNPARSABLE_FILE = 100006
    BAD_MODEL_ID = 100011
    INPUTS_MISMATCH = 100017
    OUTPUTS_MISMATCH = 100018
    NOT_DYNAMIC = 100019
    UNSUPPORTED_TYPE = 100026
    FINALISED_TWICE = 100037
    BAD_RUNTIME_ARGUMENT = 107000
    BAD_DEVICE = 107001
    NO_CONTEXT = 107002
    STREAM_SUBSCRIPTION = 107011
    THREAD_SUBSCRIPTION = 107012
    NO_CALLBACK_THREAD = 107015
    BAD_HANDLE = 107017
    TIMED_OUT = 107019
    BAD_GEAR_ADDRESS = 145011
    BAD_GEAR_LENGTH = 145012
    NOT_A_GEAR = 145013
    BAD_SHAPE = 145021
    OUT_OF_MEMORY = 207001
    INTERNAL = 500000
    EXECUTION_FAILED = 500002
    REPORT_TIMED_OUT = 507012
    LOAD_FAILED = 545001


_CODE_OF_EXCEPTION: list[tuple[Any, Code]] = [
    (BadAddress, Code.BAD_RUNTIME_ARGUMENT),
    (InputError, Code.BAD_SHAPE),
    (GeError, Code.EXECUTION_FAILED),
    (MemoryError, Code.OUT_OF_MEMORY),
    (TypeError | ValueError | OverflowError, Code.BAD_ARGUMENT),
    (Exception, Code.INTERNAL),
]

# Scripts print only the number, which for these would leave their users guessing.
_WORTH_LOGGING = {
    Code.BAD_FILE,
    Code.UNPARSABLE_FILE,
    Code.LOAD_FAILED,
    Code.INPUTS_MISMATCH,
    Code.OUTPUTS_MISMATCH,
    Code.UNSUPPORTED_TYPE,
    Code.BAD_SHAPE,
    Code.EXECUTION_FAILED,
    Code.INTERNAL,
}


class AclError(Exception):
    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code


def get_recent_err_msg() -> str | None:
    """Why this thread's last failed call failed. Reading it clears it."""
    return vars(_recent).pop("message", None)


def gives_code(function: Callable[P, None]) -> Callable[P, int]:
    """`ret = call(...)`"""
    return _guarded(function, lambda _: 0, lambda code: code)


def gives_pair(blank: Any) -> Callable[[Callable[P, T]], Callable[P, tuple[T, int]]]:
    """`result, ret = call(...)`. After a failure the result is a new `blank()`."""
    return lambda function: _guarded(function, lambda got: (got, 0), lambda code: (blank(), code))


def gives_numbers(
    count: int,
) -> Callable[[Callable[P, tuple[int, ...]]], Callable[P, tuple[int, ...]]]:
    """`first, second, ..., ret = call(...)`. After a failure the `count` numbers are 0."""
    return lambda function: _guarded(
        function, lambda got: (*got, 0), lambda code: (*[0] * count, code)
    )


def gives_bare(blank: Any) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """`result = call(...)`, which is `blank` after a failure."""
    return lambda function: _guarded(function, lambda got: got, lambda code: blank)


def natural(number: SupportsIndex, what: str) -> int:
    """`number` as a plain integer; scripts pass NumPy's too."""
    if (value := operator.index(number)) < 0:
        raise ValueError(f"{what} is {value}, but cannot be negative")
    return value


def item_at(items: Sequence[T], index: int, what: str) -> T:
    if natural(index, "the index") >= len(items):
        raise ValueError(f"there is no {what} {index}: the count is {len(items)}")
    return items[index]


def _guarded(
    function: Callable[P, T], succeeded: Callable[[T], Any], failed: Callable[[int], Any]
) -> Callable[P, Any]:
    @functools.wraps(function)
    def call(*args: P.args, **keywords: P.kwargs) -> Any:
        try:
            return succeeded(function(*args, **keywords))
        except Exception as error:
            return failed(_record(function.__name__.lstrip("_"), error))

    return call


def _record(call: str, error: Exception) -> int:
    if isinstance(error, AclError):
        code = error.code
    else:
        code = next(code for kind, code in _CODE_OF_EXCEPTION if isinstance(error, kind))
    _recent.message = f"{call} failed with {code.value}: {str(error) or type(error).__name__}"
    level = logging.ERROR if code in _WORTH_LOGGING else logging.DEBUG
    logger.log(level, "acl: %s", _recent.message, exc_info=code is Code.INTERNAL)
    return code.value
