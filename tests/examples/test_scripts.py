"""Each script checks its own numbers; here it must also get as far as its last line of output."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
LAST_LINES = {
    "es/async_allocator.py": "[[16.0, 25.0, 36.0], [256.0, 625.0, 1296.0]]",
    "es/attributes.py": "sums: [[6], [15]]",
    "es/control_flow.py": "from -7: size, doubled past 100, runs = [7.0, 112.0, 2.0]",
    "es/dynamic_ports.py": "[5.0, 6.0, 3.0, 4.0, 1.0, 2.0] [9.0, 12.0]",
    "es/inputs.py": "rows [1, 0, 1]: [[5.0, 5.5], [0.0, 0.5], [5.0, 5.5]]",
    "es/optional_ports.py": "[[[4.0, 6.0]], [[4.0, 6.0]], [[104.0, 206.0]]]",
    "es/overloading.py": "[[0.0, 10.0",
    "es/transformer_block.py": "length 50:",
    "offline_compile/bundle.py": "after training: [",
    "offline_compile/single.py": "batch 4: [[",
}


@pytest.mark.parametrize("script", LAST_LINES)
def test_an_example_runs(script, capsys, monkeypatch):
    monkeypatch.syspath_prepend((EXAMPLES / script).parent)
    runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    assert capsys.readouterr().out.splitlines()[-1].startswith(LAST_LINES[script])


def test_no_example_is_left_out():
    scripts = [*EXAMPLES.glob("es/*.py"), *EXAMPLES.glob("offline_compile/*.py")]
    found = {path.relative_to(EXAMPLES).as_posix() for path in scripts}
    assert found - LAST_LINES.keys() == {"offline_compile/acl_runner.py"}
