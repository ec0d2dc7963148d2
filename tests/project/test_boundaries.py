"""No distribution uses a private name of another."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCES = sorted([*ROOT.glob("packages/*/src"), *ROOT.glob("plugins/*/src")])


def is_private(name):
    return name.startswith("_") and not name.startswith("__")


def imported_names(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.parent.name)
def test_private_names_stay_at_home(source):
    def is_own(parts):
        return source.joinpath(*parts[: 2 if parts[0] == "ge" else 1]).exists()

    trespasses = []
    for path in source.rglob("*.py"):
        for name in imported_names(ast.parse(path.read_text(encoding="utf-8"))):
            parts = name.split(".")
            if (
                parts[0].startswith(("ge", "acl"))
                and not is_own(parts)
                and any(map(is_private, parts))
            ):
                trespasses.append(f"{path.relative_to(source)}: {name}")
    assert trespasses == []
