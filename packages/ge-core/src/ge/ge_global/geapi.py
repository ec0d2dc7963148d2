"""Initialisation, which comes before any `Session`."""

from ge.error import GeError
from ge.ge_global._operators import find_operators
from ge.graph import expect
from ge.options import Options

__all__ = ["GeApi", "global_options"]

_options: Options | None = None


class GeApi:
    """Starts and stops the engine for `Session`. `ge.compiler.compile` needs neither call."""

    @classmethod
    def ge_initialize(cls, config: dict[str, str]) -> int:
        """Set the options that every session starts from, and return 0.

        A second call replaces them. Raises `TypeError` unless `config` is a non-empty dict of `str`
        to `str`.
        """
        global _options
        if not expect(config, dict, "config"):
            raise TypeError('config must not be empty; {"ge.graphRunMode": "0"} will do')
        _options = Options(config)
        find_operators()
        return 0

    @classmethod
    def ge_finalize(cls) -> int:
        """Undo `ge_initialize`, and return 0. Live sessions can run nothing until the next one."""
        global _options
        _options = None
        return 0


def global_options() -> Options:
    """What `ge_initialize` was given; `GeError` if the engine is not initialised."""
    if _options is None:
        raise GeError("the engine is not initialised; call GeApi.ge_initialize first")
    return _options
