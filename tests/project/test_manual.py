"""The Python blocks of a page run in order, as one program."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["running", "engines", "commands", "graph", "operators"])
def test_the_code_on_a_page_runs(page):
    text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    Path("page.py").write_text(code, encoding="utf-8")
    if page == "engines":  # what installing the page's package would do
        metadata = Path("page-1.dist-info")
        metadata.mkdir()
        (metadata / "METADATA").write_text("Name: page\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text("[ge.plugins]\npage = __main__\n")
    assert code
    subprocess.run([sys.executable, "page.py"], check=True)


def test_the_quickstart_takes_a_users_model():
    model = ROOT / "tests/data/onnx-cases/conv_bn_shared_weights/model.onnx"
    command = [sys.executable, ROOT / "examples/quickstart.py"]
    output = subprocess.check_output([*command, model], text=True)
    assert "ConvBatchnormFusionPass x2" in output
    assert "matches the host engine" in output
    failed = subprocess.run([*command, "absent.onnx"], capture_output=True, text=True)
    assert (failed.returncode, failed.stderr) == (1, "")
    assert "absent.onnx" in failed.stdout
