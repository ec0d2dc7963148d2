"""docs/operators.md lists the declarations. Renew it: `python -m tests.ops.test_reference_page`."""

import inspect
import itertools
from pathlib import Path

from ge import ops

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


def listing():
    published = (cls for cls in ops.operators().values() if cls.published)
    ordered = sorted(published, key=lambda cls: (cls.__module__, cls.__name__))
    text = ""
    for module, members in itertools.groupby(ordered, inspect.getmodule):
        title = module.__name__.rpartition(".")[2].replace("_", " ").capitalize()
        text += (
            f"\n### {title}\n\n{module.__doc__}\n\n| Type | Signature | Meaning |\n|---|---|---|\n"
        )
        text += "".join(map(row, members))
    return text


def test_the_listing_is_current():
    assert PAGE.read_text("utf-8").partition(MARK)[2] == listing(), __doc__


if __name__ == "__main__":
    prose = PAGE.read_text("utf-8").partition(MARK)[0]
    PAGE.write_text(prose + MARK + listing(), "utf-8", newline="\n")
