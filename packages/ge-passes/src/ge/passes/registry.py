"""The passes that decorators have registered in this process."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from ge.graph import expect
from ge.hooks import Origin, PassStage, note_registration
from ge.passes.base import DecomposePass, FusionBasePass, PatternFusionPass

__all__ = [
    "PassDescriptor",
    "clear_registered_passes",
    "get_registered_pass_by_descriptor_key",
    "get_registered_pass_dicts",
    "get_registered_passes",
    "register_decompose_pass",
    "register_fusion_pass",
]

PassClass = TypeVar("PassClass", bound=type[FusionBasePass])


@dataclass(frozen=True)
class PassDescriptor:
    """A registered pass: its name, class, module and stage.

    `descriptor_key` is `module:class:name`. `kind` is `fusion_base`, `pattern_fusion` or
    `decompose`, and `op_types` has the operator types of a `DecomposePass`.
    """

    descriptor_key: str
    pass_name: str
    module_name: str
    class_name: str
    stage: PassStage
    kind: str
    cls: type[FusionBasePass]
    op_types: list[str] = field(default_factory=list)


_descriptors: dict[str, PassDescriptor] = {}
declared: dict[str, PassDescriptor] = {}
"""Every registration by its key, those that were cleared too."""
origins: dict[type, Origin] = {}
"""The file or distribution of each pass that discovery has met."""
dormant: set[type] = set()
"""Passes whose plugin is no longer listed or enabled: they do not run, and their names are free."""


def register_fusion_pass(
    name: str, stage: PassStage, kind: str | None = None
) -> Callable[[PassClass], PassClass]:
    """A class decorator that makes a pass run, at `stage`, in every compilation of this process.

    Raises `ValueError` if `name` is empty or another class has it, and `TypeError` if the class is
    no `FusionBasePass`. `kind` only labels its `PassDescriptor`.
    """
    _check(name, stage)

    def register(cls: PassClass) -> PassClass:
        _require_base(cls, FusionBasePass)
        default = "pattern_fusion" if issubclass(cls, PatternFusionPass) else "fusion_base"
        _register(cls, name, stage, default if kind is None else expect(kind, str, "kind"), [])
        return cls

    return register


def register_decompose_pass(
    name: str, stage: PassStage, op_types: Iterable[str]
) -> Callable[[PassClass], PassClass]:
    """As `register_fusion_pass`, for a `DecomposePass` of the nodes whose type is in `op_types`."""
    _check(name, stage)
    listed = isinstance(op_types, Iterable) and not isinstance(op_types, str)
    types = list(op_types) if listed else []
    if not types or not all(isinstance(type, str) and type for type in types):
        raise ValueError(f"op_types must list operator types, as in ['Conv2D']; got {op_types!r}")

    def register(cls: PassClass) -> PassClass:
        _require_base(cls, DecomposePass)
        _register(cls, name, stage, "decompose", types)
        cls.op_types = list(types)  # type: ignore[attr-defined]
        return cls

    return register


def get_registered_passes() -> list[PassDescriptor]:
    """A descriptor for each registered pass, in the order of registration."""
    return list(_descriptors.values())


def get_registered_pass_dicts() -> list[dict[str, Any]]:
    """The descriptors as plain data: without the class, and with the stage's value."""
    return [
        {name: value for name, value in vars(found).items() if name != "cls"}
        | {"stage": found.stage.value, "op_types": list(found.op_types)}
        for found in get_registered_passes()
    ]


def get_registered_pass_by_descriptor_key(descriptor_key: str) -> PassDescriptor | None:
    """The pass whose key, `module:class:name`, is `descriptor_key`; None if there is none."""
    return next((d for d in get_registered_passes() if d.descriptor_key == descriptor_key), None)


def clear_registered_passes() -> None:
    """Forget all registrations. Built-in fusions are not among them."""
    _descriptors.clear()


def add_descriptor(descriptor: PassDescriptor) -> None:
    rival = _descriptors.get(descriptor.pass_name)
    if rival and rival.cls not in dormant and not _same_definition(rival.cls, descriptor.cls):
        raise ValueError(
            f"the pass name {descriptor.pass_name!r} is used by {rival.class_name} of "
            f"{origin_of(rival.cls)} and by {descriptor.class_name} of {origin_of(descriptor.cls)}"
        )
    _descriptors[descriptor.pass_name] = descriptor


def origin_of(cls: type) -> Origin:
    return origins.get(cls) or Origin(str(_file_of(cls) or cls.__module__))


def _check(name: str, stage: PassStage) -> None:
    if not expect(name, str, "name"):
        raise ValueError("a pass needs a name")
    expect(stage, PassStage, "stage")


def _require_base(cls: object, base: type) -> None:
    if not isinstance(cls, type) or not issubclass(cls, base):
        raise TypeError(f"{cls!r} must be a subclass of {base.__name__}")


def _register(
    cls: type[FusionBasePass], name: str, stage: PassStage, kind: str, op_types: list[str]
) -> None:
    key = f"{cls.__module__}:{cls.__name__}:{name}"
    descriptor = PassDescriptor(key, name, cls.__module__, cls.__name__, stage, kind, cls, op_types)
    add_descriptor(descriptor)
    note_registration(name)
    cls.__ge_pass_descriptor__ = declared[key] = descriptor


def _same_definition(a: type, b: type) -> bool:
    """Whether one class statement made both: its file was imported twice, or a cell ran again."""
    if a is b:
        return True
    if a.__qualname__ != b.__qualname__ or "<locals>" in a.__qualname__:
        return False
    return a.__module__ == b.__module__ or (_file_of(a) or a) == _file_of(b)


def _file_of(cls: type) -> Path | None:
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return Path(file).resolve() if file else None
