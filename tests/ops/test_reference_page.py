"""docs/operators.md lists the declarations. Renew it: `python -m tests.ops.test_reference_page`."""

import inspect
import itertools
from pathlib import Path

from ge import ops
from ge.graph import STRUCTURAL_TYPES
from ge.ops import library
from ge_engine_cpu._lowering.plugin_rules import plugin_rules
from ge_engine_cpu._lowering.rules import rules
from tests.ops.exporting import export_listing, without_a_way

PAGE = Path(__file__).parents[2] / "docs/operators.md"
MARK = "<!-- Generated from the declarations: python -m tests.ops.test_reference_page -->\n"
SUFFIXES = {"required": "", "optional": "?", "dynamic": "..."}


def row(cls):
    def ports(fields):
        return [field.name + SUFFIXES[field.kind] for field in fields]

    prototype = cls.prototype
    attrs = [a.name if a.required else f"{a.name}={shown(a.default)}" for a in prototype.attrs]
    groups = ports(prototype.inputs + prototype.subgraphs), attrs
    parameters = "; ".join(", ".join(group) for group in groups).removesuffix("; ")
    signature = f"({parameters}) -> {', '.join(ports(prototype.outputs))}".removesuffix(" -> ")
    fields = (getattr(cls, name, None) for name in cls.device_only)
    refused = ", ".join(f"`{field.name}`" for field in fields if field)
    meaning = cls.__doc__ + (f" Device only: {refused}." if refused else "")
    return f"| **{prototype.type}** | `{signature}` | {meaning} |\n"


def shown(default):
    return getattr(default, "name", None) or repr(default).replace(" ", "")


def has_native_code(cls):
    """By a kernel, by its expansion, or because inference computes it from sizes."""
    has_kernel = cls in rules or plugin_rules.find(cls) is not None
    return has_kernel or cls.is_composite or cls in (library.Shape, library.Size, library.Rank)


def on_the_host():
    """The operators that can be left in a compiled model, and that only the host runs."""
    resolved_at_compile_time = {*STRUCTURAL_TYPES, "FileConstant", "NoOp", "PartitionedCall"}
    return [
        cls
        for name, cls in sorted(ops.operators().items())
        if cls.__module__.startswith("ge.") and name not in resolved_at_compile_time
        if hasattr(cls, "reference") and not has_native_code(cls)
    ]


def host_listing():
    by_reason = {}
    for cls in on_the_host():
        by_reason.setdefault(cls.why_not_native, []).append(f"`{cls.__name__}`")
    rows = "".join(f"| {', '.join(names)} | {reason} |\n" for reason, names in by_reason.items())
    count = len(on_the_host())
    return f"""
### Without native code

These {count} operators always run on the host engine. Every other one that can run has a kernel or
an expansion, though not for every form and type: `ge inspect` says why a node is on the host.

| Operators | Why |
|---|---|
{rows}"""


def listing():
    published = (cls for cls in ops.operators().values() if cls.published)
    ordered = sorted(published, key=lambda cls: (cls.__module__, cls.__name__))
    text = host_listing() + export_listing()
    for module, members in itertools.groupby(ordered, inspect.getmodule):
        title = module.__name__.rpartition(".")[2].replace("_", " ").capitalize()
        text += (
            f"\n### {title}\n\n{module.__doc__}\n\n| Type | Signature | Meaning |\n|---|---|---|\n"
        )
        text += "".join(map(row, members))
    return text


def test_few_operators_lack_native_code_and_each_says_why():
    assert not [cls.__name__ for cls in on_the_host() if not cls.why_not_native]
    assert len(on_the_host()) < 30


def test_every_operator_that_can_run_can_be_exported_or_says_why_not():
    assert not without_a_way()


def test_the_listing_is_current():
    assert PAGE.read_text("utf-8").partition(MARK)[2] == listing(), __doc__


if __name__ == "__main__":
    prose = PAGE.read_text("utf-8").partition(MARK)[0]
    PAGE.write_text(prose + MARK + listing(), "utf-8", newline="\n")
