import re
import runpy
import sys
from pathlib import Path

import pytest

from ge.compiler import optimize
from ge.es.all import Relu
from tests.hooks.distributions import write
from tests.passes.harness import rule, trace


def code_of(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    return re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", ["es.md", "passes.md"])
def test_the_assertions_on_a_page_hold(page):
    code = "\n".join(code_of(page))
    assert "assert " in code
    exec(code, {"__name__": "page"})


def test_the_tutorial(tmp_path, monkeypatch):
    module, test, model = code_of("tutorial.md")
    write(tmp_path / "my_passes.py", module)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        runpy.run_path(str(write(tmp_path / "test.py", test)))["test_silu_becomes_swish"]()
    finally:
        sys.modules.pop("my_passes", None)
    exec(model, {})
    assert [node.type for node in optimize("model.onnx").ops] == ["Swish", "Sigmoid", "Mul"]


def test_the_observer_of_the_hook_reference(install, capsys):
    install("printer", "ge.plugins", *code_of("hooks.md"))
    optimize(trace(lambda x: Relu(x)), passes=[rule(lambda x: Relu(x), lambda x: x * x)])
    assert "Mine ['Mul']" in capsys.readouterr().out
