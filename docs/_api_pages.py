"""The API reference as Markdown: an index, and a page for each module that has public names."""

from collections import defaultdict
from functools import cache

import griffe

from docs import _api

_INDEX = """# All public names

Every name here [is promised to stay](../compatibility.md#what-is-promised-to-stay). The
[operator reference](../operators.md) has the functions of `ge.es.all` and the classes of
`ge.ops.library`.
"""
_ONE_LINE = 70  # characters; longer parameter lists are broken up, and longer values left out


@cache
def pages() -> dict[str, str]:
    """The text of each page, by its path on the site."""
    names = defaultdict(list)
    for name in _api.public_names():
        names[name.module].append(name)
    found = {"api/index.md": _INDEX}
    for module in sorted(names, key=lambda module: (not module.startswith("ge."), module)):
        about = _api.source()[module].docstring.value
        entries = map(_entry, names[module])
        found[f"api/{module}.md"] = "\n\n".join([f"# {module}", about, *entries])
        links = ", ".join(f"[`{n.short}`]({module}.md#{n.short.strip('_')})" for n in names[module])
        found["api/index.md"] += f"\n## {module}\n\n{about.splitlines()[0]}\n\n{links}\n"
    return found


def _entry(name: _api.Name) -> str:
    item = name.definition
    parts = [_section("##", name.short, item)]
    if others := name.paths[1:]:
        parts.append(f"Also importable as {', '.join(f'`{path}`' for path in others)}.")
    if item.is_class:
        members = _api.members(item)
        described = {key: m for key, m in members.items() if _api.is_method(m) or m.docstring}
        if fields := [_declaration(key, members[key]) for key in members if key not in described]:
            parts.append("Members: " + ", ".join(f"`{field}`" for field in fields) + ".")
        parts += [_section("###", f"{name.short}.{key}", described[key]) for key in described]
    return "\n\n".join(parts)


def _section(level: str, title: str, item: griffe.Object) -> str:
    declaration = _declaration(title.rpartition(".")[2], item)
    text = _api.docstring(item) or ""
    return f"{level} `{title}` {{ #{title.strip('_')} }}\n\n```python\n{declaration}\n```\n\n{text}"


def _declaration(name: str, item: griffe.Object) -> str:
    if item.is_function:
        decorators = "".join(f"@{kind} " for kind in item.labels & {"classmethod", "staticmethod"})
        returns = f" -> {item.returns}" * bool(item.returns)
        return f"{decorators}{name}({_parameters(item)}){returns}"
    if item.is_class:
        bases = [str(base) for base in item.bases if not str(base).startswith("_")]
        header = f"class {name}" + f"({', '.join(bases)})" * bool(bases)
        init = item.all_members.get("__init__")
        return f"{header}\n{name}({_parameters(init)})" if init and init.is_function else header
    value = str(item.value or "")
    is_shown = "instance-attribute" not in item.labels and 0 < len(value) <= _ONE_LINE
    return name + f": {item.annotation}" * bool(item.annotation) + f" = {value}" * is_shown


def _parameters(function: griffe.Function) -> str:
    kinds, texts = griffe.ParameterKind, []
    for parameter in function.parameters:
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(parameter.kind, "")
        if parameter.kind is kinds.keyword_only and not any(text[0] == "*" for text in texts):
            texts.append("*")
        if parameter.name not in ("self", "cls"):
            annotation = f": {parameter.annotation}" * bool(parameter.annotation)
            default = f" = {parameter.default}" * (parameter.default is not None and not stars)
            texts.append(f"{stars}{parameter.name}{annotation}{default}")
    if len(", ".join(texts)) <= _ONE_LINE:
        return ", ".join(texts)
    return "\n" + "".join(f"    {text},\n" for text in texts)
