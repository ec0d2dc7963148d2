"""The public surface of the installed release, as data: names, signatures, hooks and flags.

At each release, run this file with that release installed, and keep what it prints:

    python tests/releases/surface.py > tests/data/release-VERSION/surface.json
"""

import contextlib
import enum
import importlib
import importlib.util
import inspect
import io
import json
import pkgutil
import re
from pathlib import Path

ROOTS = ("ge", "acl", "aclruntime", "ais_bench", "ge_ort")
ROOTS += ("ge_engine_cpu", "ge_onnx_contrib", "ge_tensorflow", "ge_torch")
_SPECIAL = ("__call__", "__iter__", "__len__", "__getitem__", "__enter__", "__array__", "__bytes__")


def public_modules(roots=ROOTS):
    pending = [name for name in roots if importlib.util.find_spec(name)]
    while pending:
        module = importlib.import_module(pending.pop())
        yield module
        children = pkgutil.iter_modules(getattr(module, "__path__", ()), f"{module.__name__}.")
        pending += [child.name for child in children if "._" not in child.name]


def public_names(module):
    if "__getattr__" in vars(module) and "__all__" not in vars(module):  # operator functions
        return [name for name in dir(module) if not name.startswith("_")]
    if "__all__" in vars(module):
        return module.__all__
    own = [n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
    return [name for name in own if not name.startswith("_")]


def members(cls):
    ours = [base for base in cls.__mro__ if base.__module__.partition(".")[0] in ROOTS]
    names = {name for base in ours for name in vars(base)}
    return sorted(name for name in names if not name.startswith("_") or name in _SPECIAL)


def describe(item):
    """A callable's parameters, each as `name`, `name=default` and so on; an enum member's value."""
    if isinstance(item, enum.Enum):
        return repr(item.value)
    if not callable(item) or isinstance(item, enum.EnumType):
        return None
    try:
        parameters = inspect.signature(item).parameters.values()
    except ValueError:  # a class that takes a built-in one's arguments
        return None
    return [_parameter(parameter) for parameter in parameters]


def _parameter(parameter):
    """`/name` is positional only, and `:name` keyword only."""
    text = ["/", "", "*", ":", "**"][parameter.kind] + parameter.name
    if parameter.default is parameter.empty:
        return text
    is_plain = isinstance(parameter.default, str | int | float | tuple | list | enum.Enum | None)
    return f"{text}={parameter.default!r}" if is_plain else f"{text}=..."


def python_names():
    found, seen = {}, {}
    for module in sorted(public_modules(), key=lambda module: module.__name__):
        for name in sorted(public_names(module)):
            item = getattr(module, name)
            is_repeat = callable(item) and id(item) in seen  # its first name has the details
            found[f"{module.__name__}:{name}"] = None if is_repeat else describe(item)
            seen[id(item)] = item
            if inspect.isclass(item) and not is_repeat:
                for member in members(item):
                    found[f"{module.__name__}:{name}.{member}"] = describe(
                        getattr(item, member, None)
                    )
    return found


def hooks():
    from ge.hooks import _specs

    return {name: describe(spec) for name, spec in vars(_specs).items() if name.startswith("ge_")}


def flags():
    from ge import cli, pyatc

    def help_of(main, *words):
        with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
            main(args=[*words, "--help"])
        return out.getvalue()

    texts = {"atc": help_of(pyatc.main)}
    for command in re.findall(r"^    (\w+) ", help_of(cli.main), re.MULTILINE):
        texts[f"ge {command}"] = help_of(cli.main, command)
    return {
        name: sorted(set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", t))) for name, t in texts.items()
    }


def operators():
    from ge import ops

    return sorted(ops.operators())


def read(folder):
    return json.loads(Path(folder, "surface.json").read_text(encoding="utf-8"))


if __name__ == "__main__":
    parts = {"names": python_names(), "hooks": hooks(), "flags": flags()}
    blocks = [f'"operators": {json.dumps(operators())}']
    for title, part in parts.items():  # an entry to a line
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in part.items())
        blocks.append(f'"{title}": {{\n{lines}\n}}')
    print("{\n" + ",\n".join(blocks) + "\n}")
