"""The compile cache.

An entry is found in two steps. The request (the source, options, plugins and engines) names a list
of the files and variables that its compilation read. The request and what those hold now name the
model.
"""

import warnings
from collections.abc import Callable

from ge.compiler._cache.code import local_modules
from ge.compiler._cache.digests import Uncacheable
from ge.compiler._cache.environment import variables_named_in
from ge.compiler._cache.keys import Request
from ge.compiler._cache.store import Dependencies, Store
from ge.error import GeError, GeWarning
from ge.graph import young_collections_only
from ge.hooks import Compilation, Model, ModelBuilt
from ge.hooks._provenance import Stamp, add_audit_hook, noting_reads, read_by_plugins, stamp
from ge.options import standard

__all__ = ["Store", "through_cache"]


def through_cache(source: object, compilation: Compilation, build: Callable[[], Model]) -> Model:
    """The model of an earlier, equal compilation; else what `build` gives, which is then kept."""
    store = Store(standard.CACHE_DIR.value(compilation.options))
    try:
        with young_collections_only():  # a process declares its operators here
            request = Request(source, compilation.options) if store.is_usable() else None
            found = _find(store, request) if request else None
    except Uncacheable:
        request = found = None
    if found is not None:
        compilation.emit(ModelBuilt(found))
        return found
    if request is None:
        return build()
    reads = {path: stamp(path) for path in request.source_files}
    add_audit_hook()
    with noting_reads(reads):
        model = build()
    try:
        _keep(store, request, model, reads | read_by_plugins)
    except Uncacheable:
        pass
    except (GeError, OSError) as error:
        warnings.warn(f"the compiled model was not cached: {error}", GeWarning, stacklevel=4)
    return model


def _find(store: Store, request: Request) -> Model | None:
    dependencies = store.dependencies_of(request.key)
    return None if dependencies is None else store.load(request.model_key(dependencies))


def _keep(store: Store, request: Request, model: Model, reads: dict[str, Stamp]) -> None:
    files = sorted({*reads, *local_modules(request.code)})
    dependencies = Dependencies(files, variables_named_in([*request.code, *files]))
    key = request.model_key(dependencies)
    if any(stamp(path) != before for path, before in reads.items()) or not request.still_holds():
        raise Uncacheable("something changed during the compilation")
    store.save(request.key, dependencies, key, model)
