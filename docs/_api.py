"""The public names of every distribution, with their docstrings.

A name is public if a module lists it in `__all__`, and no part of that module's path starts with
an underscore. The site and the tests both read this file, so they see the same names.
"""

import inspect
import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import FunctionType, MethodType

import griffe

ROOT = Path(__file__).parents[1]
SOURCES = sorted([*ROOT.glob("packages/*/src"), *ROOT.glob("plugins/*/src")])


@dataclass
class Name:
    """A public object. `paths` are the ways to import it, of which the first is the usual one."""

    definition: griffe.Object
    paths: list[str]

    @property
    def module(self) -> str:
        return self.paths[0].rpartition(".")[0]

    @property
    def short(self) -> str:
        return self.paths[0].rpartition(".")[2]


@cache
def source() -> griffe.ModulesCollection:
    """Every distribution, read without importing it."""
    loader = griffe.GriffeLoader(search_paths=SOURCES, allow_inspection=False)
    for package in sorted({p.name for folder in SOURCES for p in folder.glob("[a-z]*/")}):
        loader.load(package, try_relative_path=False)
    return loader.modules_collection


@cache
def public_names() -> list[Name]:
    names: dict[str, Name] = {}
    for module in _public_modules(source().members.values()):
        for export in map(str, module.exports or ()):
            definition = _definition(module, export)
            if definition.is_module:  # or a function that hides the module in which it lies
                definition = definition.members.get(export)
            if definition is not None:
                name = names.setdefault(definition.path, Name(definition, []))
                name.paths.append(f"{module.path}.{export}")
    for name in names.values():
        name.paths.sort(key=lambda path: _distance(path, name.definition.path))
    return sorted(names.values(), key=lambda name: (name.module, name.paths[0].lower()))


def members(cls: griffe.Object) -> dict[str, griffe.Object]:
    """The public members of a class, without those that a public base class describes."""
    public = {name.definition.path for name in public_names()}
    described = {cls.path, *(base.path for base in cls.mro() if base.path not in public)}
    for base in cls.mro():
        if base.path in public:
            described -= {ancestor.path for ancestor in base.mro()}
    found = {name: _definition(cls, name) for name in cls.all_members if name[0] != "_"}
    return {name: member for name, member in found.items() if member.parent.path in described}


def docstring(item: griffe.Object) -> str | None:
    """What `help()` shows, even where the source does not spell it out beside the definition.

    A method may rely on the one that it overrides, and a function may come from a factory.
    """
    if item.docstring:
        return item.docstring.value
    if item.parent.is_class:
        for base in item.parent.mro():
            if (overridden := base.members.get(item.name)) and overridden.docstring:
                return overridden.docstring.value
    return inspect.getdoc(live) if (live := _assigned_code(item)) else None


def is_method(member: griffe.Object) -> bool:
    """Whether a member of a class is a method or a property, and not a field."""
    return member.is_function or "property" in member.labels or bool(_assigned_code(member))


def _assigned_code(item: griffe.Object) -> object | None:
    """The function, class or property that an assignment such as `free_host = free` binds."""
    is_assigned = item.is_attribute and item.labels & {"module-attribute", "class-attribute"}
    if not is_assigned or item.annotation or not isinstance(item.value, griffe.Expr):
        return None
    live = getattr(pkgutil.resolve_name(item.parent.path), item.name, None)
    return live if isinstance(live, FunctionType | MethodType | type | property) else None


def _public_modules(candidates) -> Iterator[griffe.Module]:
    for item in candidates:
        if not item.is_alias and item.is_module and not item.name.startswith("_"):
            yield item
            yield from _public_modules(item.members.values())


def _definition(owner: griffe.Object, name: str) -> griffe.Object:
    member = owner.all_members[name]
    return member.final_target if member.is_alias else member


def _distance(path: str, definition: str) -> tuple[bool, int, str]:
    """Sorts first the outermost module of the package that holds the definition."""
    module = path.rpartition(".")[0]
    return not f"{definition}.".startswith(f"{module}."), module.count("."), path
