"""The Python on these pages runs, block after block, and asserts its own results."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import acl
from tests.acl.client import build

DOCS = Path(__file__).parents[2] / "docs"


def test_the_code_on_the_pages_runs():
    build("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    pages = [(DOCS / f"{p}.md").read_text("utf-8") for p in ("acl", "sessions", "custom-operators")]
    blocks = re.findall(r"```python\n(.*?)```", "".join(pages), re.DOTALL)
    assert len(blocks) >= len(pages)
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], check=True)


@pytest.mark.parametrize("module", [acl, acl.rt, acl.mdl, acl.util])
def test_every_function_of_acl_is_listed(module):
    words = set(re.findall(r"`(?:acl\.)?(\w+)`", (DOCS / "acl.md").read_text("utf-8")))
    words |= {a + b for a in words for b in words if a.endswith("_") or b.startswith("_")}
    assert set(module.__all__) - words == set()
