"""The keys of the compile cache."""

import sys
from pathlib import Path
from typing import Any

from ge.compiler._cache.code import (
    SEARCH_PATHS,
    are_installed,
    code_digest,
    installed_distributions,
    plugin_files,
)
from ge.compiler._cache.digests import Uncacheable, file_digest, json_digest
from ge.compiler._cache.environment import values_seen
from ge.compiler._cache.store import Dependencies
from ge.graph import Graph
from ge.hooks import Engine, EngineUnavailable, Options, Registry, plugins
from ge.hooks._discovery import disabled_distributions, plugin_entry_points
from ge.hooks._paths import listed_plugins
from ge.hooks._provenance import registered_by_program
from ge.options import standard

_CHANGE_NO_MODEL = (standard.CACHE_DIR.key, standard.SESSION_ID.key, standard.GRAPH_ID.key)


class Request:
    """All that is known of a compilation before it starts. Raises `Uncacheable`."""

    def __init__(self, source: object, options: Options) -> None:
        self.code = plugin_files()
        self.source_files = [str(source)] if isinstance(source, Path) else []
        self._setting = self._describe_setting()
        given = sorted(item for item in options.items() if item[0] not in _CHANGE_NO_MODEL)
        # The path decides which helpers such plugins import.
        path = [] if are_installed(self.code) else [str(Path(p).absolute()) for p in sys.path]
        self.key = json_digest([self._setting, path, given, _describe_source(source)])

    def model_key(self, dependencies: Dependencies) -> str:
        """With what the files and variables that the compilation reads hold now."""
        files, variables = dependencies
        digests = [(code_digest if path.endswith(".py") else file_digest)(path) for path in files]
        return json_digest([self.key, files, digests, variables, values_seen(variables)])

    def still_holds(self) -> bool:
        return self._describe_setting() == self._setting

    def _describe_setting(self) -> list[Any]:
        if registered_by_program:
            raise Uncacheable(f"the program has registered {registered_by_program[0]}")
        return [
            sys.version,
            installed_distributions(),
            sorted(disabled_distributions()),
            [[str(origin), e.group, e.name, e.value] for origin, e in plugin_entry_points()],
            [[*map(str, listed_plugins(variable))] for variable in SEARCH_PATHS],  # in order
            [[path, code_digest(path)] for path in self.code],
            _describe_engines(),
        ]


def _describe_source(source: Any) -> Any:
    if isinstance(source, Path):
        return {"path": str(source.absolute())}  # its content is in the model's key
    if isinstance(source, Graph | bytes):
        return source
    if type(source).__name__ != "ModelProto":
        raise Uncacheable(f"a {type(source).__name__} has no digest")
    try:
        return source.SerializeToString()
    except Exception as error:  # protobuf's implementations raise different kinds
        raise Uncacheable("the model is too large for protobuf") from error


def _describe_engines() -> list[tuple[str, str]]:
    engines = Registry[Engine]("engine")
    plugins().collect("ge_register_engines", engines)
    try:
        return [(engine.name, engine.cache_key()) for engine in engines]
    except EngineUnavailable as error:
        raise Uncacheable(str(error)) from error
