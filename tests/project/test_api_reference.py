"""Every public name has a docstring, and a place in the API reference."""

import inspect

from docs import _api, _api_pages
from ge.ops import library
from tests.releases.surface import public_modules

ROOTS = ("ge", "acl", "aclruntime", "ais_bench", "ge_engine_cpu", "ge_ort", "ge_tensorflow")


def documented_items():
    """Each public name, and each method and property of a public class."""
    for name in _api.public_names():
        yield name.module, name.paths[0], name.definition
        if name.definition.is_class:
            for member, item in _api.members(name.definition).items():
                if _api.is_method(item):
                    yield name.module, f"{name.paths[0]}.{member}", item


def test_every_public_name_has_a_docstring():
    bare = [path for _, path, item in documented_items() if not _api.docstring(item)]
    assert not bare, "\n".join(bare)


def test_every_public_name_is_in_the_reference():
    pages = _api_pages.pages()
    for module, path, _ in documented_items():
        anchor = path.removeprefix(f"{module}.").strip("_")
        assert f"{{ #{anchor} }}" in pages[f"api/{module}.md"], path


def test_the_reference_has_what_the_installed_modules_export():
    """The reference is made from the source text, which could miss a name that code adds."""
    described = {path for name in _api.public_names() for path in name.paths}
    exported = {
        f"{module.__name__}.{name}"
        for module in public_modules(ROOTS)
        for name in vars(module).get("__all__", ())
        if not inspect.ismodule(getattr(module, name))
    }
    assert {"ge.compiler.compile", "acl.mdl.execute", "ge_ort.InferenceSession"} <= exported
    operators = {f"ge.ops.library.{name}" for name in library.__all__}  # in docs/operators.md
    assert exported - described - operators == set()
    assert [name for name in library.__all__ if not getattr(library, name).__doc__] == []
